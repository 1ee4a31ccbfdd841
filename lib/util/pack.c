#include "util/pack.h"

#include <stdlib.h>
#include <string.h>

void *pmc__pack_strings(const void *object, size_t size, const char **const *string_fields,
                        size_t field_count)
{
    size_t total_size = size;

    for (size_t i = 0; i < field_count; i++)
        total_size += *string_fields[i] ? strlen(*string_fields[i]) + 1 : 0;
    char *copy = malloc(total_size);
    if (!copy)
        return nullptr;

    char *end = mempcpy(copy, object, size);
    for (size_t i = 0; i < field_count; i++) {
        if (*string_fields[i]) {
            memcpy(copy + ((const char *)string_fields[i] - (const char *)object), (void *)&end,
                   sizeof end);
            end = stpcpy(end, *string_fields[i]) + 1;
        }
    }
    return copy;
}
