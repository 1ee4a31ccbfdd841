/* Packs a struct and its strings into one allocation, which a single free() releases. */
#ifndef PMC_LIB_UTIL_PACK_H
#define PMC_LIB_UTIL_PACK_H

#include <stddef.h>

/* Copies `object`, followed by the strings that its fields refer to. `string_fields` holds the
 * addresses of those fields; a null field stays null. Returns null if out of memory. */
void *pmc__pack_strings(const void *object, size_t size, const char **const *string_fields,
                        size_t field_count);

#endif
