/* Batches of threads begin and end regions, while the main thread reads the totals. */
#ifndef PMC_TESTS_REGION_SOAK_H
#define PMC_TESTS_REGION_SOAK_H

#include <stdint.h>

struct soak {
    int thread_count, batch_count;
    long iterations; /* per thread; each iteration makes four region calls */

    uint64_t calls;           /* the total that the regions report */
    long resident_kib[2];     /* halfway and at the end */
    long heap_bytes[2];       /* likewise */
    int descriptor_counts[2]; /* at the start and at the end */
};

/* Returns null or an error message. If regions count page-faults, it checks that total too. */
const char *run_soak(struct soak *soak);

#endif
