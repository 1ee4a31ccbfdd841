/* A definitions file either loads, or fails with a message that starts with its name. */
#include "event/catalog.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct catalog *base;
    struct catalog *catalog;

    if (pmc__get_catalog(&base) != 0)
        abort();
    if (pmc__catalog_build(&catalog, base, "file", (const char *)data, size) == 0)
        pmc__catalog_free(catalog);
    else if (strncmp(pmc_last_error(), "file:", strlen("file:")) != 0)
        abort();
    return 0;
}
