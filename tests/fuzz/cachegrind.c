#include "simulate/cachegrind.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_line(const struct cachegrind_line *line, void *sum)
{
    if (line->function && strchr(line->function, '\n'))
        abort();
    *(uint64_t *)sum += line->counts.values[CG_FETCHES];
}

/* A file that is accepted has a total that is the sum of its lines. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cachegrind_counts total = {};
    uint64_t sum = 0;
    FILE *file = size ? fmemopen((void *)data, size, "r") : nullptr;

    if (!file)
        return 0;
    if (!cachegrind_read(file, &total, add_line, &sum) && sum != total.values[CG_FETCHES])
        abort();
    fclose(file);
    return 0;
}
