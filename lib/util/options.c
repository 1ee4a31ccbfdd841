#include "util/options.h"

#include "util/error.h"

#include <string.h>

constexpr size_t MAX_OPTIONS_SIZE = 1024;

int pmc__copy_options(const char *function, void *copy, size_t size, const void *opts,
                      size_t default_size)
{
    memset(copy, 0, size);
    if (!opts)
        return 0;

    size_t caller_size = *(const size_t *)opts ? *(const size_t *)opts : default_size;
    if (caller_size < sizeof caller_size || caller_size > MAX_OPTIONS_SIZE)
        return pmc__fail(PMC_EINVAL, "%s: opts->size is %zu; set it to sizeof *opts", function,
                         caller_size);
    memcpy(copy, opts, caller_size < size ? caller_size : size);
    for (size_t offset = size; offset < caller_size; offset++)
        if (((const char *)opts)[offset])
            return pmc__fail(PMC_EINVAL,
                             "%s: opts sets a field at offset %zu, which this version of libpmcapi "
                             "does not have; install a newer one",
                             function, offset);
    return 0;
}
