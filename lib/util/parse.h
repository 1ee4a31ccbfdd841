/* Parsing of numbers and comparison of names. */
#ifndef PMC_LIB_UTIL_PARSE_H
#define PMC_LIB_UTIL_PARSE_H

#include <stdint.h>
#include <strings.h>

/* Case-insensitive equality. Most names differ in the first letter, which is cheaper to test. */
static inline bool is_same_name(const char *a, const char *b)
{
    enum { CASE_BIT = 'a' - 'A' };

    return (*a | CASE_BIT) == (*b | CASE_BIT) && strcasecmp(a, b) == 0;
}

/* Parses a decimal or 0x-prefixed number at the start of `string`. Returns a pointer past it, or
 * null if there is no number or it overflows. */
const char *pmc__parse_uint64(const char *string, uint64_t *number);

/* Parses the decimal digits at the start of `string`. Returns false if there are none. Unlike
 * strtoull(), it is async-signal-safe. */
static inline bool parse_decimal(const char *string, uint64_t *number)
{
    const char *digit = string;

    for (*number = 0; *digit >= '0' && *digit <= '9'; digit++)
        *number = *number * 10 + (uint64_t)(*digit - '0');
    return digit > string;
}

/* strtod() in the C locale, because the host program's locale may use a decimal comma. Returns
 * false if out of memory. `end` may be null. */
[[nodiscard]] bool pmc__parse_double(const char *string, char **end, double *number);

#endif
