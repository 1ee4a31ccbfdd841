/* The calling thread's last error. A message names the cause, then the smallest fix. */
#ifndef PMC_LIB_UTIL_ERROR_H
#define PMC_LIB_UTIL_ERROR_H

#include <pmcapi/base.h>

/* An argument may be pmc_last_error() itself, to add context. */
[[gnu::format(printf, 1, 2), gnu::cold]] void pmc__set_error(const char *format, ...);

/* Keeps only the pointer, so it is safe in a signal handler and allocates nothing. */
[[gnu::cold]] void pmc__set_error_static(const char *message);

/* Macros, so that compilers and analysers see that the result is `code`. */
#define pmc__fail(code, ...) (pmc__set_error(__VA_ARGS__), (code))
#define pmc__fail_static(code, message) (pmc__set_error_static(message), (code))
#define pmc__fail_memory() pmc__fail_static(PMC_ENOMEM, "out of memory")

/* 0, or PMC_EINVAL if `argument` is null. `function` is a string literal. Async-signal-safe. */
#define CHECK_NOT_NULL(function, argument) \
    ((argument) ? 0 : pmc__fail_static(PMC_EINVAL, function ": argument '" #argument "' is NULL"))

enum { MESSAGE_SIZE = 1024 };

/* Saves the last error around an operation that has a fallback, so that a success leaves no
 * message. */
struct saved_error {
    const char *message;
    char text[MESSAGE_SIZE];
};
void pmc__save_error(struct saved_error *saved);
void pmc__restore_error(const struct saved_error *saved);

/* For a failed system call: "WHAT: reason", with the code and the fix that fit `error`. */
[[gnu::cold]] int pmc__fail_errno(int error, const char *what);

#endif
