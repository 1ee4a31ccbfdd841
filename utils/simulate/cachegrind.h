/* A parser for Cachegrind's output file. */
#ifndef PMC_UTILS_SIMULATE_CACHEGRIND_H
#define PMC_UTILS_SIMULATE_CACHEGRIND_H

#include <stdint.h>
#include <stdio.h>

enum cachegrind_column {
    CG_FETCHES,
    CG_FETCH_L1_MISSES,
    CG_FETCH_LL_MISSES,
    CG_READS,
    CG_READ_L1_MISSES,
    CG_READ_LL_MISSES,
    CG_WRITES,
    CG_WRITE_L1_MISSES,
    CG_WRITE_LL_MISSES,
    CG_CONDITIONAL,
    CG_CONDITIONAL_MISSES,
    CG_INDIRECT,
    CG_INDIRECT_MISSES,
    CG_COLUMN_COUNT
};

struct cachegrind_counts {
    uint64_t values[CG_COLUMN_COUNT];
};

/* The counts of one source line in one process. Valid during the call only. */
struct cachegrind_line {
    const char *function; /* null if unknown */
    const char *file;     /* null if unknown */
    unsigned number;
    struct cachegrind_counts counts;
};

typedef void cachegrind_line_fn(const struct cachegrind_line *line, void *context);

/* Adds the counts in `file` to `total`, and calls `on_line`, unless it is null, for each source
 * line. Returns null, or a static error message. */
const char *cachegrind_read(FILE *file, struct cachegrind_counts *total,
                            cachegrind_line_fn *on_line, void *context);

#endif
