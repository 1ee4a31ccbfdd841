/* Times the roofline kernels on a group of pinned threads. These functions exit on failure. */
#ifndef PMC_UTILS_PMC_AVAIL_ROOFLINE_MEASURE_H
#define PMC_UTILS_PMC_AVAIL_ROOFLINE_MEASURE_H

#include "pmc_avail/roofline_kernels.h"

#include <stdint.h>

/* The cache levels 1 to 3, and memory. */
constexpr size_t LEVEL_COUNT = 4;
constexpr size_t LEVEL_MEMORY = LEVEL_COUNT - 1;

struct roof {
    size_t core_count;
    double flops_per_second[PRECISION_COUNT];
    double bytes_per_second[LEVEL_COUNT]; /* 0 for a level that cannot be measured separately */
    /* For some rate, every sample shared a core with another program, so that rate is too low. */
    bool is_disturbed;
};

/* Stores each thread's working set for each level in `sizes`, or 0 where the level is absent or no
 * larger than the one before it. `capacities` are the bytes of each cache that one thread has to
 * itself. The working set for memory is at least `min_memory_bytes`. */
void choose_working_sets(const uint64_t capacities[LEVEL_MEMORY], uint64_t min_memory_bytes,
                         uint64_t sizes[LEVEL_COUNT]);

/* Runs one thread on each of the `cpus`, which belong to different cores. */
struct roof measure_roof(const struct vector_kernels *kernels, const int *cpus, size_t cpu_count);

#endif
