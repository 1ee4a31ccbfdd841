/* Each thread's block of counts, one for each of the program's counters. Blocks are never freed or
 * cleared: a new thread continues in the block of one that has exited. Readers therefore need no
 * lock, and the sum of all blocks is the total of the process. */
#ifndef PMC_COMPONENTS_APP_COUNTS_H
#define PMC_COMPONENTS_APP_COUNTS_H

#include "app/segment.h"

#include <pmcapi/counter.h>

struct count_block {
    uint64_t *counts; /* `storage`, or a part of the segment */
    struct count_block *next;
    unsigned references; /* its thread, and the sets that count that thread */
    /* If the counts are in the segment, this has the values that their previous process left. */
    uint64_t storage[PMC_MAX_COUNTERS];
};

/* Call it once, before any counter exists. New blocks go into `segment` unless it is null. */
[[nodiscard]] int pmc__counts_init(struct segment *segment);

/* Returns a new reference to the calling thread's block, or null if out of memory. */
struct count_block *pmc__counts_acquire(void);
void pmc__counts_release(struct count_block *block);

/* The total of the process. Adds to *flags. Async-signal-safe. */
uint64_t pmc__counts_sum(size_t index, uint64_t *flags);

#endif
