/* Reference counts: the emulator's own user-mode totals for the calling guest thread. They involve
 * no counter, no event select register and no kernel code. A program reads one with RDPMC and
 * ECX = REFERENCE_SELECTOR | enum reference_cores << 8 | enum reference_event. */
#ifndef PMU_REFERENCE_ABI_H
#define PMU_REFERENCE_ABI_H

enum { REFERENCE_SELECTOR = 0x504d0000 };

/* The core types whose counts are included. A CPU that is not hybrid has performance cores. */
enum reference_cores { PERFORMANCE_CORES = 1, EFFICIENCY_CORES = 2, ALL_CORES = 3 };

enum reference_event {
    REFERENCE_INSTRUCTIONS,
    REFERENCE_CYCLES,
    REFERENCE_BRANCHES,
    REFERENCE_CONDITIONAL_BRANCHES,
    REFERENCE_BRANCH_MISSES,
    REFERENCE_LOADS,  /* instructions that read memory */
    REFERENCE_STORES, /* instructions that write memory */
    REFERENCE_EVENT_COUNT
};

#endif
