#include "pmc_profile/perf_map.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_entry(const struct perf_map_entry *entry, void *)
{
    if (entry->start >= entry->end || !*entry->name || strchr(entry->name, '\n') ||
        strlen(entry->name) > PERF_MAP_MAX_LINE)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = size ? fmemopen((void *)data, size, "r") : nullptr;

    if (file) {
        perf_map_read(file, check_entry, nullptr);
        fclose(file);
    }
    return 0;
}
