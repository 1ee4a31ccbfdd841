/* The cache and TLB model of one CPU. */
#ifndef PMU_CACHES_H
#define PMU_CACHES_H

#include "geometry.h"
#include "sources.h"

#include <stdint.h>

/* Each array holds sets of WAY_COUNT tags, the most recently used first. All zero is empty. */
struct caches {
    uint64_t l1_data[L1_LINE_COUNT], l1_code[L1_LINE_COUNT];
    uint64_t l2[L2_LINE_COUNT], l3[L3_LINE_COUNT];
    uint64_t data_tlb[L1_TLB_ENTRY_COUNT], code_tlb[L1_TLB_ENTRY_COUNT];
    uint64_t l2_tlb[L2_TLB_ENTRY_COUNT];
};

/* Both return the level that had the entry, and fill the levels that missed. */
enum level access_cache(struct caches *caches, enum requester requester, uint64_t address);
enum level access_tlb(struct caches *caches, enum requester requester, uint64_t address);

#endif
