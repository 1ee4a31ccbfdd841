/* Loops that each isolate one kind of event, with counts that are known by construction. */
#ifndef PMC_TESTS_X86_WORKLOADS_H
#define PMC_TESTS_X86_WORKLOADS_H

#include <stddef.h>

/* What one iteration does, in addition to the DEC and JNZ of its loop. */
struct workload {
    const char *name;
    void (*run)(unsigned long iterations, char *memory, size_t stride);
    double instructions;
    double taken_branches, untaken_branches, unconditional_branches, mispredictions;
    enum access { NO_ACCESS, LOAD, STORE, READ_MODIFY_WRITE, LOAD_AND_STORE, FETCH } access;
    const struct access_pattern *pattern; /* of that access; null if it hits in L1 and the TLB */
    double single_flops, double_flops;
    enum simd_kind { NOT_PACKED, PACKED_ARITHMETIC, PACKED_FMA, PACKED_MOVE } simd_kind;
    bool needs_avx512;
};

/* Accesses to a few addresses at a stride that makes them conflict in one set of a cache or TLB. */
struct access_pattern {
    const char *name;
    size_t stride;
    unsigned missed_cache_levels;
    bool walks_page_table, misses_l1_tlb;
};

extern const struct workload workloads[];
extern const size_t workload_count;

/* Maps the memory that run_workload() needs. */
void prepare_workloads(void);
void run_workload(const struct workload *workload, unsigned long iterations);

#endif
