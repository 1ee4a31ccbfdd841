/* Error handling, common options and allocation for the command-line tools. */
#ifndef PMC_UTILS_COMMON_TOOL_H
#define PMC_UTILS_COMMON_TOOL_H

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

constexpr int EXIT_USAGE = 2;

/* These print "PROGRAM: message" to stderr, with control characters other than newlines escaped.
 * The second then exits with EXIT_FAILURE, and the third calls tool_suggest_help(). */
[[gnu::format(printf, 1, 2)]] void tool_warn(const char *format, ...);
#define tool_fail(...) (tool_warn(__VA_ARGS__), exit(EXIT_FAILURE))
#define tool_fail_usage(...) (tool_warn(__VA_ARGS__), tool_suggest_help())

/* Prints a reference to --help, and exits with EXIT_USAGE. */
[[noreturn]] void tool_suggest_help(void);

/* The default case of a switch over the result of getopt_long(). It prints `help` for 'h' and the
 * version for 'V'. Any other `option` is a usage error that getopt_long() has already reported. */
[[noreturn]] void tool_handle_common_option(int option, const char *help);

/* Fails with pmc_last_error() if `result` is negative. */
void tool_check(int result);

/* Returns `memory`, or fails if it is nullptr. */
[[gnu::returns_nonnull]] void *tool_check_alloc(void *memory);

/* Returns `count` zeroed elements of `type`, or fails. `count` may be 0. */
#define TOOL_ALLOCATE(type, count) \
    ((type *)tool_check_alloc(calloc((size_t)(count) + 1, sizeof(type))))

/* Enlarges the heap `array` by one element, stores the last argument there and increments `count`.
 * It reallocates each time, so it suits short arrays. */
#define TOOL_APPEND(array, count, ...)                                              \
    ((array) = tool_check_alloc(reallocarray(array, (count) + 1, sizeof *(array))), \
     (array)[count] = (__VA_ARGS__), (count)++)

/* Like asprintf(). The caller frees the result. */
[[gnu::format(printf, 1, 2), gnu::returns_nonnull]] char *tool_format(const char *format, ...);

/* Appends to the heap string `*string`, which may be nullptr. */
[[gnu::format(printf, 2, 3)]] void tool_append_format(char **string, const char *format, ...);

/* Flushes `out`, and fails if any write to it failed. The message calls the stream `name`. */
void tool_flush(FILE *out, const char *name);

#endif
