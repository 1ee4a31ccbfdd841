/* No index file crashes the library. The header's file size is corrected, so that mutations get
 * past it. */
#include "fuzz/vendor_index_file.h"

#include <endian.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct vendor_index_header *copy = malloc(size + 1);

    if (!copy)
        return 0;
    memcpy(copy, data, size);
    if (size >= sizeof *copy)
        copy->file_size = htole32((uint32_t)size);
    use_index(copy, size);
    free(copy);
    return 0;
}
