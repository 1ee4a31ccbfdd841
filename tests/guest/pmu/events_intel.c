/* Intel's core events, with the codes, names and meanings of its perfmon tables for Skylake-SP and
 * Alder Lake. They are a second opinion on the library's presets: never copy an entry from there.
 *
 * NO_SOURCES marks an event that exists but never occurs in the model, which has only 4 KB pages,
 * no prefetcher and no machine clears. */
#include "events.h"

/* ADD SUB HADD HSUB ADDSUB MUL DIV MIN MAX SQRT RSQRT RCP count once; DPP and FMA count twice. */
#define FP_ARITH(umask, format) \
    {0xc7, umask, SIMD_FORMATS(format) & FP_ARITHMETIC, UNIT_FP_INSTRUCTIONS}

/* clang-format off */
#define TLB_MISS_EVENTS(code, requester)                            \
    {code, 0x02, MISSES(TLB, requester, 2)}, /* WALK_COMPLETED_4K */ \
    {code, 0x04, NO_SOURCES},                /* WALK_COMPLETED_2M_4M */ \
    {code, 0x08, NO_SOURCES},                /* WALK_COMPLETED_1G */ \
    {code, 0x20, HITS(TLB, requester, 2)}    /* STLB_HIT */

#define COMMON_EVENTS \
    {0x2e, 0x41, ALL_MISSES(3)},              /* LONGEST_LAT_CACHE.MISS */ \
    {0x2e, 0x4f, ALL_MISSES(2)},              /* LONGEST_LAT_CACHE.REFERENCE */ \
    {0x3c, 0x00, CYCLES},                     /* CPU_CLK_UNHALTED.THREAD_P */ \
    {0xc0, 0x00, INSTRUCTIONS},               /* INST_RETIRED.ANY_P */ \
    {0xc4, 0x00, ALL_BRANCHES},               /* BR_INST_RETIRED.ALL_BRANCHES */ \
    {0xc5, 0x00, MISPREDICTED(ALL_BRANCHES)}, /* BR_MISP_RETIRED.ALL_BRANCHES */ \
    {0xd0, 0x11, MISSES(TLB, LOAD, 2)},       /* MEM_INST_RETIRED.STLB_MISS_LOADS */ \
    {0xd0, 0x12, MISSES(TLB, STORE, 2)},      /* .STLB_MISS_STORES */ \
    {0xd0, 0x81, LOADS},                      /* .ALL_LOADS */ \
    {0xd0, 0x82, STORES},                     /* .ALL_STORES */ \
    {0xd1, 0x01, HITS(CACHE, LOAD, 1)},       /* MEM_LOAD_RETIRED.L1_HIT */ \
    {0xd1, 0x02, HITS(CACHE, LOAD, 2)},       /* .L2_HIT */ \
    {0xd1, 0x04, HITS(CACHE, LOAD, 3)},       /* .L3_HIT */ \
    {0xd1, 0x08, MISSES(CACHE, LOAD, 1)},     /* .L1_MISS */ \
    {0xd1, 0x10, MISSES(CACHE, LOAD, 2)}      /* .L2_MISS */

#define PERFORMANCE_CORE_EVENTS \
    COMMON_EVENTS, \
    {0x24, 0x21, MISSES(CACHE, LOAD, 2)},    /* L2_RQSTS.DEMAND_DATA_RD_MISS */ \
    {0x24, 0x22, MISSES(CACHE, STORE, 2)},   /* .RFO_MISS */ \
    {0x24, 0x24, MISSES(CACHE, FETCH, 2)},   /* .CODE_RD_MISS */ \
    {0x24, 0x28, NO_SOURCES},                /* prefetches that miss */ \
    {0x24, 0x30, NO_SOURCES}, \
    {0x24, 0xc1, HITS(CACHE, LOAD, 2)},      /* .DEMAND_DATA_RD_HIT */ \
    {0x24, 0xc2, HITS(CACHE, STORE, 2)},     /* .RFO_HIT */ \
    {0x24, 0xc4, HITS(CACHE, FETCH, 2)},     /* .CODE_RD_HIT */ \
    {0x24, 0xc8, NO_SOURCES},                /* prefetches that hit */ \
    {0x24, 0xd0, NO_SOURCES}, \
    {0x51, 0x01, DATA_MISSES(1)},            /* L1D.REPLACEMENT */ \
    {0x9c, 0x01, RETIRING_CYCLES | FRONTEND_STALLS, UNIT_IDLE_SLOTS}, /* IDQ_UOPS_NOT_DELIVERED.CORE */ \
    /* CYCLE_ACTIVITY.STALLS_TOTAL is defined with a counter mask of 4. */ \
    {0xa3, 0x04, CYCLES & ~ISSUING_CYCLES, UNIT_ALL_SLOTS}, \
    {0xc2, 0x02, RETIRING_CYCLES},           /* UOPS_RETIRED.SLOTS */ \
    {0xc4, 0x02, NEAR_CALLS},                /* BR_INST_RETIRED.NEAR_CALL */ \
    {0xc4, 0x08, BRANCHES(RETURN)},          /* .NEAR_RETURN */ \
    {0xc4, 0x10, BRANCHES(NOT_TAKEN)},       /* .COND_NTAKEN */ \
    {0xc4, 0x20, NEAR_TAKEN_BRANCHES},       /* .NEAR_TAKEN */ \
    {0xc4, 0x40, BRANCHES(FAR)},             /* .FAR_BRANCH */ \
    {0xc5, 0x02, MISPREDICTED(NEAR_CALLS)},  /* BR_MISP_RETIRED.NEAR_CALL */ \
    {0xc5, 0x08, MISPREDICTED(BRANCHES(RETURN))},    /* .RET */ \
    {0xc5, 0x20, MISPREDICTED(NEAR_TAKEN_BRANCHES)}, /* .NEAR_TAKEN */ \
    FP_ARITH(0x01, SCALAR_DOUBLE),           /* FP_ARITH_INST_RETIRED */ \
    FP_ARITH(0x02, SCALAR_SINGLE), \
    FP_ARITH(0x04, PACKED_128_DOUBLE), \
    FP_ARITH(0x08, PACKED_128_SINGLE), \
    FP_ARITH(0x10, PACKED_256_DOUBLE), \
    FP_ARITH(0x20, PACKED_256_SINGLE), \
    FP_ARITH(0x40, PACKED_512_DOUBLE), \
    FP_ARITH(0x80, PACKED_512_SINGLE), \
    {0xd1, 0x20, MISSES(CACHE, LOAD, 3)},    /* MEM_LOAD_RETIRED.L3_MISS */ \
    {0xd1, 0x40, NO_SOURCES}                 /* .FB_HIT */
/* clang-format on */

static const struct event_definition skylake_events[] = {
    PERFORMANCE_CORE_EVENTS,
    TLB_MISS_EVENTS(0x08, LOAD),                      /* DTLB_LOAD_MISSES */
    TLB_MISS_EVENTS(0x49, STORE),                     /* DTLB_STORE_MISSES */
    TLB_MISS_EVENTS(0x85, FETCH),                     /* ITLB_MISSES */
    {0x08, 0x01, MISSES(TLB, LOAD, 2)},               /* DTLB_LOAD_MISSES.MISS_CAUSES_A_WALK */
    {0x49, 0x01, MISSES(TLB, STORE, 2)},              /* DTLB_STORE_MISSES.MISS_CAUSES_A_WALK */
    {0x85, 0x01, MISSES(TLB, FETCH, 2)},              /* ITLB_MISSES.MISS_CAUSES_A_WALK */
    {0x0d, 0x01, RECOVERY_CYCLES},                    /* INT_MISC.RECOVERY_CYCLES */
    {0x0e, 0x01, ISSUING_CYCLES, UNIT_USED_SLOTS},    /* UOPS_ISSUED.ANY */
    {0x83, 0x01, HITS(CACHE, FETCH, 1)},              /* ICACHE_64B.IFTAG_HIT */
    {0x83, 0x02, MISSES(CACHE, FETCH, 1)},            /* .IFTAG_MISS */
    {0xa2, 0x01, BACKEND_STALLS},                     /* RESOURCE_STALLS.ANY */
    {0xc0, 0x01, INSTRUCTIONS},                       /* INST_RETIRED.PREC_DIST */
    {0xc4, 0x01, CONDITIONAL_BRANCHES},               /* BR_INST_RETIRED.CONDITIONAL */
    {0xc4, 0x04, ALL_BRANCHES},                       /* .ALL_BRANCHES_PEBS */
    {0xc5, 0x01, MISPREDICTED(CONDITIONAL_BRANCHES)}, /* BR_MISP_RETIRED.CONDITIONAL */
    {0xc5, 0x04, MISPREDICTED(ALL_BRANCHES)},         /* .ALL_BRANCHES_PEBS */
    {0xf1, 0x1f, ALL_MISSES(2)},                      /* L2_LINES_IN.ALL */
    {},
};

static const struct event_definition golden_cove_events[] = {
    PERFORMANCE_CORE_EVENTS,
    TLB_MISS_EVENTS(0x11, FETCH),                       /* ITLB_MISSES */
    TLB_MISS_EVENTS(0x12, LOAD),                        /* DTLB_LOAD_MISSES */
    TLB_MISS_EVENTS(0x13, STORE),                       /* DTLB_STORE_MISSES */
    {0x25, 0x1f, ALL_MISSES(2)},                        /* L2_LINES_IN.ALL */
    {0x3c, 0x01, CYCLES},                               /* CPU_CLK_UNHALTED.REF_TSC_P */
    {0xa4, 0x01, CYCLES, UNIT_ALL_SLOTS},               /* TOPDOWN.SLOTS_P */
    {0xa4, 0x02, BACKEND_STALLS, UNIT_ALL_SLOTS},       /* .BACKEND_BOUND_SLOTS */
    {0xa4, 0x04, MISSPECULATED_CYCLES, UNIT_ALL_SLOTS}, /* .BAD_SPEC_SLOTS */
    {0xa4, 0x08, MISSPECULATED_CYCLES, UNIT_ALL_SLOTS}, /* .BR_MISPREDICT_SLOTS */
    {0xa4, 0x10, BACKEND_STALLS, UNIT_ALL_SLOTS},       /* .MEMORY_BOUND_SLOTS */
    {0xad, 0x01, RECOVERY_CYCLES},                      /* INT_MISC.RECOVERY_CYCLES */
    {0xad, 0x10, NO_SOURCES},                           /* .UOP_DROPPING */
    {0xae, 0x01, ISSUING_CYCLES, UNIT_USED_SLOTS},      /* UOPS_ISSUED.ANY */
    {0xc4, 0x01, BRANCHES(TAKEN)},                      /* BR_INST_RETIRED.COND_TAKEN */
    {0xc4, 0x80, INDIRECT_BRANCHES},                    /* .INDIRECT */
    {0xc5, 0x01, MISPREDICTED(BRANCHES(TAKEN))},        /* BR_MISP_RETIRED.COND_TAKEN */
    {0xc5, 0x10, MISPREDICTED(BRANCHES(NOT_TAKEN))},    /* .COND_NTAKEN */
    {0xc5, 0x80, MISPREDICTED(INDIRECT_BRANCHES)},      /* .INDIRECT */
    {},
};

/* clang-format off */
/* BR_INST_RETIRED and BR_MISP_RETIRED, whose unit masks on Gracemont are not unions of bits. */
#define BRANCH_EVENTS(umask, branches) \
    {0xc4, umask, branches, .enumerated_bits = 0xff}, \
    {0xc5, umask, MISPREDICTED(branches), .enumerated_bits = 0xff}
/* clang-format on */

static const struct event_definition gracemont_events[] = {
    COMMON_EVENTS,
    {0x08, 0x0e, MISSES(TLB, LOAD, 2)},                 /* DTLB_LOAD_MISSES.WALK_COMPLETED */
    {0x49, 0x0e, MISSES(TLB, STORE, 2)},                /* DTLB_STORE_MISSES.WALK_COMPLETED */
    {0x85, 0x0e, MISSES(TLB, FETCH, 2)},                /* ITLB_MISSES.WALK_COMPLETED */
    {0x0e, 0x00, ISSUING_CYCLES, UNIT_USED_SLOTS},      /* UOPS_ISSUED.ANY */
    {0x24, 0x00, ALL_MISSES(1)},                        /* L2_REQUEST.ALL */
    {0x24, 0x01, ALL_MISSES(2)},                        /* .MISS */
    {0x24, 0x02, DATA_HITS(2) | HITS(CACHE, FETCH, 2)}, /* .HIT */
    {0x3c, 0x01, CYCLES},                               /* CPU_CLK_UNHALTED.REF_TSC_P */
    {0x71, 0x00, RETIRING_CYCLES | FRONTEND_STALLS, UNIT_IDLE_SLOTS}, /* TOPDOWN_FE_BOUND.ALL */
    {0x73, 0x00, MISSPECULATED_CYCLES, UNIT_ALL_SLOTS},            /* TOPDOWN_BAD_SPECULATION.ALL */
    {0x73, 0x01, NO_SOURCES},                                      /* .NUKE */
    {0x73, 0x02, NO_SOURCES},                                      /* .FASTNUKE */
    {0x73, 0x04, MISSPECULATED_CYCLES, UNIT_ALL_SLOTS},            /* .MISPREDICT */
    {0x74, 0x00, BACKEND_STALLS, UNIT_ALL_SLOTS},                  /* TOPDOWN_BE_BOUND.ALL */
    {0x80, 0x02, MISSES(CACHE, FETCH, 1)},                         /* ICACHE.MISSES */
    {0x80, 0x03, HITS(CACHE, FETCH, 1) | MISSES(CACHE, FETCH, 1)}, /* .ACCESSES */
    {0xc2, 0x00, RETIRING_CYCLES},                                 /* TOPDOWN_RETIRING.ALL */
    BRANCH_EVENTS(0x7e, CONDITIONAL_BRANCHES),                     /* COND */
    BRANCH_EVENTS(0x80, TAKEN_BRANCHES),                           /* TAKEN */
    BRANCH_EVENTS(0xbf, BRANCHES(FAR)),                            /* FAR_BRANCH */
    BRANCH_EVENTS(0xc0, NEAR_TAKEN_BRANCHES),                      /* NEAR_TAKEN */
    BRANCH_EVENTS(0xdf, BRANCHES(JUMP)),                           /* REL_JMP */
    BRANCH_EVENTS(0xeb, INDIRECT_BRANCHES),                        /* INDIRECT */
    BRANCH_EVENTS(0xef, BRANCHES(INDIRECT_JUMP)),                  /* INDIRECT_JMP */
    BRANCH_EVENTS(0xf7, BRANCHES(RETURN)),                         /* NEAR_RETURN */
    BRANCH_EVENTS(0xf9, NEAR_CALLS),                               /* NEAR_CALL */
    BRANCH_EVENTS(0xfb, BRANCHES(INDIRECT_CALL)),                  /* INDIRECT_CALL */
    BRANCH_EVENTS(0xfd, BRANCHES(CALL)),                           /* REL_CALL */
    BRANCH_EVENTS(0xfe, BRANCHES(TAKEN)),                          /* COND_TAKEN */
    {0xd1, 0x80, MISSES(CACHE, LOAD, 3)}, /* MEM_LOAD_UOPS_RETIRED.DRAM_HIT */
    {},
};

/* Skylake has 4 general counters for each thread when Hyper-Threading is on. */
const struct core_model skylake_server = {skylake_events, .pipeline_width = 4,
                                          .general_counter_count = 4, .fixed_counter_count = 3};
const struct core_model golden_cove = {golden_cove_events, .pipeline_width = 6,
                                       .general_counter_count = 8, .fixed_counter_count = 4};
const struct core_model gracemont = {gracemont_events, .pipeline_width = 5,
                                     .general_counter_count = 6, .fixed_counter_count = 3,
                                     .is_efficiency_core = true};
