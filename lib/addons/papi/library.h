/* The global state of the PAPI add-on, and its error reporting. */
#ifndef PMC_LIB_ADDONS_PAPI_LIBRARY_H
#define PMC_LIB_ADDONS_PAPI_LIBRARY_H

#include "util/compiler.h"
#include "util/seqlock.h"

#include <papi/papi.h>
#include <pmcapi.h>
#include <stdio.h>

/* The function is never inlined, so that its caller needs no stack frame. */
#define SLOW_PATH [[gnu::cold, gnu::noinline]]

/* Declares a variable of this library. Hidden visibility saves the load from the GOT. */
#define HIDDEN_EXTERN [[gnu::visibility("hidden")]] extern

/* Atomically stores `value` in `pointer` if that is null, and returns whether it did. Readers need
 * an acquire load. */
#define PUBLISH_IF_NULL(pointer, value)                                                           \
    __atomic_compare_exchange_n(&(pointer), &(typeof(pointer)){}, value, false, __ATOMIC_ACQ_REL, \
                                __ATOMIC_ACQUIRE)

/* Copies `string` into a fixed-size array. Returns false if it had to be truncated. */
#define COPY_STRING(array, string) pmc__papi_copy_string(array, sizeof(array), string)
bool pmc__papi_copy_string(char *buffer, size_t size, const char *string);

/* The flags that PAPI_is_initialized() returns. */
HIDDEN_EXTERN int pmc__papi_init_level;

static inline bool pmc__papi_is_initialized(void)
{
    return READ_ONCE(pmc__papi_init_level);
}

/* Incremented by each PAPI_shutdown(), so that other threads can detect stale pointers. */
HIDDEN_EXTERN unsigned pmc__papi_epoch;

/* Protects the add-on's tables. It is never held across a call into libpmcapi. */
void pmc__papi_lock(void);
void pmc__papi_unlock(void);

/* These record an error for PAPI_perror(), apply the debug level and return the PAPI error code.
 * They are async-signal-safe. `cause` must stay valid until shutdown; if it is null, PAPI_perror()
 * prints PAPI_strerror(code). */
[[gnu::cold]] int pmc__papi_fail(int code, const char *cause);
[[gnu::cold]] int pmc__papi_fail_no_init(void);
[[gnu::cold]] int pmc__papi_fail_pmc(int pmc_error);

/* The result is valid until this thread's next call. Not async-signal-safe. */
[[gnu::cold, gnu::format(printf, 1, 2)]] const char *pmc__papi_format_cause(const char *format,
                                                                            ...);

/* Like pmc__papi_fail(), with a formatted cause. */
#define pmc__papi_failf(code, ...) pmc__papi_fail(code, pmc__papi_format_cause(__VA_ARGS__))

/* For use in a PAPI_ function. Not async-signal-safe. */
#define FAIL_NULL(name) pmc__papi_failf(PAPI_EINVAL, "%s: argument '" #name "' is NULL", __func__)

/* Like pmc__papi_fail(), but ignores the debug level. It is for negative results that are not usage
 * errors, such as a failed query or the end of an enumeration. */
int pmc__papi_record_error(int code, const char *cause);

int pmc__papi_set_debug(const PAPI_debug_option_t *debug);
PAPI_debug_option_t pmc__papi_get_debug(void);

#endif
