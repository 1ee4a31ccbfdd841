/* Options structs begin with their size, so that a caller may be older or newer than the library.
 */
#ifndef PMC_LIB_UTIL_OPTIONS_H
#define PMC_LIB_UTIL_OPTIONS_H

#include <stddef.h>

/* Fills *copy from *opts, which may be null. Fields that the caller's struct lacks become zero.
 * Returns PMC_EINVAL if the caller sets a field that this library lacks.
 *
 * `last_field` is the last field of the struct as it was first released, and never changes. A
 * caller that leaves opts->size at 0 has that struct, so nothing after the field may be read. */
#define COPY_OPTIONS(copy, opts, last_field)                \
    pmc__copy_options(__func__, copy, sizeof *(copy), opts, \
                      offsetof(typeof(*(copy)), last_field) + sizeof(copy)->last_field)

[[nodiscard]] int pmc__copy_options(const char *function, void *copy, size_t size, const void *opts,
                                    size_t default_size);

#endif
