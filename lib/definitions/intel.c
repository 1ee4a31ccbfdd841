/* Intel, by microarchitecture. A code is cmask << 24 | edge << 18 | umask << 8 | event, with the
 * second umask of the newest cores at bit 40. */
#include "definitions/table.h"

#define ARITH(weight, kind, umask) TERM(weight, "FP_ARITH_INST_RETIRED." kind, (umask) << 8 | 0xc7)
#define FLOPS_TO_256 \
    ARITH(1, "SCALAR", 0x03), ARITH(2, "128B_PACKED_DOUBLE", 0x04), ARITH(4, "4_FLOPS", 0x18)
#define SINGLE_TO_256                                                      \
    ARITH(1, "SCALAR_SINGLE", 0x02), ARITH(4, "128B_PACKED_SINGLE", 0x08), \
        ARITH(8, "256B_PACKED_SINGLE", 0x20)
#define DOUBLE_TO_256                                                      \
    ARITH(1, "SCALAR_DOUBLE", 0x01), ARITH(2, "128B_PACKED_DOUBLE", 0x04), \
        ARITH(4, "256B_PACKED_DOUBLE", 0x10)
#define FLOPS_WITH_512 \
    SUM(FLOPS_TO_256, ARITH(8, "8_FLOPS", 0x60), ARITH(16, "512B_PACKED_SINGLE", 0x80))

#define NO_X87 "SSE and AVX, not x87"
#define MASKED "SSE and AVX, not x87; masked lanes count too"
#define FP_VECTORS "floating-point arithmetic only, and an FMA counts twice"
#define NO_L2_PREFETCH "without the L2's own prefetches"
#define PREFETCH_TOO "prefetches too"
#define RETIRED_LOADS "retired loads only"
#define NO_FLOP_EVENTS "this core has no event that counts floating-point operations"

#define NO_STALL_EVENTS "this core counts stalled slots, but not stalled cycles"
#define NO_NUMA_EVENTS "this core does not report which node's memory served a load"
#define FMA_TWICE "arithmetic only, and an FMA counts twice"
#define OWNERSHIP "requests for ownership of a line"
#define UNLISTED "by an event that LIKWID uses, and Intel does not list for this core"
#define MICRO_OPS "of micro-ops"

#define HALF(weight, kind, umask) TERM(weight, "FP_ARITH_INST_RETIRED2." kind, (umask) << 8 | 0xcf)
#define OPS(weight, kind, code) TERM(weight, "FP_ARITH_OPS_RETIRED." kind, code)
#define LINES(name, code) SUM(TERM(64, name, code))

#define FRONTEND_STALLS(width) \
    NATIVE("IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE", (width) << 24 | 0x019c)

// clang-format off
/* The events that all Intel cores have. */
static const struct table intel = {.parent = &pmc__common_table, .entries = ENTRIES(
    {"l1d-accesses", SAME_AS("loads-and-stores"), "retired loads and stores"},
    {"l3-accesses", NATIVE("LONGEST_LAT_CACHE.REFERENCE", 0x4f2e)},
    {"l3-misses", NATIVE("LONGEST_LAT_CACHE.MISS", 0x412e)},
    {"dtlb-misses", SUM(TERM(1, "DTLB_LOAD_MISSES.WALK_COMPLETED", 0x0e08),
                        TERM(1, "DTLB_STORE_MISSES.WALK_COMPLETED", 0x0e49))},
    {"itlb-misses", NATIVE("ITLB_MISSES.WALK_COMPLETED", 0x0e85)},
    {"unconditional-branches", SUM(NAMED(1, "branches"), NAMED(-1, "conditional-branches"))},
    {"untaken-branches", SUM(NAMED(1, "conditional-branches"), NAMED(-1, "taken-branches"))},
    {"PAPI_BR_PRC", SUM(NAMED(1, "conditional-branches"), NAMED(-1, "PAPI_BR_MSP"))},
)};

/* The performance cores. */

static const struct table haswell = {"haswell", "Intel Haswell", &intel, ENTRIES(
    {"loads", NATIVE("MEM_UOPS_RETIRED.ALL_LOADS", 0x81d0)},
    {"stores", NATIVE("MEM_UOPS_RETIRED.ALL_STORES", 0x82d0)},
    {"conditional-branches", NATIVE("BR_INST_RETIRED.CONDITIONAL", 0x01c4)},
    {"untaken-branches", NATIVE("BR_INST_RETIRED.NOT_TAKEN", 0x10c4)},
    {"taken-branches", SUM(NAMED(1, "conditional-branches"), NAMED(-1, "untaken-branches"))},
    {"l1d-misses", NATIVE("L1D.REPLACEMENT", 0x0151)},
    {"l1i-accesses", SUM(TERM(1, "ICACHE.HIT", 0x0180), TERM(1, "ICACHE.MISSES", 0x0280))},
    {"l1i-misses", NATIVE("ICACHE.MISSES", 0x0280)},
    {"l2-accesses", NATIVE("L2_RQSTS.ALL_DEMAND_REFERENCES", 0xe724), NO_L2_PREFETCH},
    {"l2-misses", NATIVE("L2_RQSTS.ALL_DEMAND_MISS", 0x2724), NO_L2_PREFETCH},
    {"l2i-accesses", NATIVE("L2_RQSTS.ALL_CODE_RD", 0xe424)},
    {"l2i-misses", NATIVE("L2_RQSTS.CODE_RD_MISS", 0x2424)},
    {"l2d-accesses", SUM(NAMED(1, "l2-accesses"), NAMED(-1, "l2i-accesses"))},
    {"l2d-misses", SUM(NAMED(1, "l2-misses"), NAMED(-1, "l2i-misses"))},
    {"stalled-cycles-frontend", FRONTEND_STALLS(4)},
    {"stalled-cycles-backend", NATIVE("CYCLE_ACTIVITY.STALLS_TOTAL", 0x040004a3),
     "cycles in which no micro-op executes, whatever the cause"},
    {"flops", OMITTED(NO_FLOP_EVENTS)},
    {"flops-sp", OMITTED(NO_FLOP_EVENTS)},
    {"flops-dp", OMITTED(NO_FLOP_EVENTS)},
    {"l2-read-bytes", SUM(NAMED(64, "l1-misses"))},
    {"l2-write-bytes", LINES("L2_TRANS.L1D_WB", 0x10f0)},
    {"l3-read-bytes", LINES("L2_LINES_IN.ALL", 0x07f1)},
    {"l3-write-bytes", LINES("L2_TRANS.L2_WB", 0x40f0)},
    {"local-memory-accesses", NATIVE("MEM_LOAD_UOPS_L3_MISS_RETIRED.LOCAL_DRAM", 0x01d3),
     RETIRED_LOADS},
    {"remote-memory-accesses", NATIVE("MEM_LOAD_UOPS_L3_MISS_RETIRED.REMOTE_DRAM", 0x04d3),
     RETIRED_LOADS},
    {"PAPI_BR_MSP", NATIVE("BR_MISP_RETIRED.CONDITIONAL", 0x01c5)},
    {"PAPI_L1_LDM", SAME_AS("PAPI_L2_DCR")},
    {"PAPI_L1_STM", SAME_AS("PAPI_L2_DCW")},
    {"PAPI_L2_DCR", NATIVE("L2_RQSTS.ALL_DEMAND_DATA_RD", 0xe124)},
    {"PAPI_L2_DCW", NATIVE("L2_RQSTS.ALL_RFO", 0xe224), OWNERSHIP},
    {"PAPI_L2_DCM", SUM(NAMED(1, "PAPI_L2_TCM"), NAMED(-1, "l2i-misses"))},
    {"PAPI_L2_ICH", SUM(NAMED(1, "l2i-accesses"), NAMED(-1, "l2i-misses"))},
    {"PAPI_L2_ICR", SAME_AS("l2i-accesses")},
    {"PAPI_L2_LDM", NATIVE("L2_RQSTS.DEMAND_DATA_RD_MISS", 0x2124)},
    {"PAPI_L2_STM", NATIVE("L2_RQSTS.RFO_MISS", 0x2224)},
    {"PAPI_L2_TCM", SAME_AS("l3-accesses"), PREFETCH_TOO},
    {"PAPI_L2_TCR", SUM(NAMED(1, "PAPI_L2_DCR"), NAMED(1, "l2i-accesses"))},
    {"PAPI_L2_TCW", SAME_AS("PAPI_L2_DCW")},
    {"PAPI_L3_DCA", SAME_AS("PAPI_L2_DCM")},
    {"PAPI_L3_DCR", SAME_AS("PAPI_L2_LDM")},
    {"PAPI_L3_DCW", SAME_AS("PAPI_L2_STM"), OWNERSHIP},
    {"PAPI_L3_ICA", SAME_AS("l2i-misses")},
    {"PAPI_L3_ICR", SAME_AS("l2i-misses")},
    {"PAPI_L3_LDM", NATIVE("MEM_LOAD_UOPS_RETIRED.L3_MISS", 0x20d1), RETIRED_LOADS},
    {"PAPI_L3_TCR", SUM(NAMED(1, "l3-accesses"), NAMED(-1, "PAPI_L2_STM")), PREFETCH_TOO},
    {"PAPI_L3_TCW", SAME_AS("PAPI_L3_DCW")},
    {"PAPI_CA_CLN", SAME_AS("PAPI_L2_STM"), "whatever the state of the line in other caches"},
    {"PAPI_CA_ITV", NATIVE("MEM_LOAD_UOPS_L3_HIT_RETIRED.XSNP_HITM", 0x04d2),
     "retired loads that another core served with a modified line"},
    {"PAPI_PRF_DM", NATIVE("L2_RQSTS.L2_PF_MISS", 0x3024), "the L2's own prefetches"},
    {"PAPI_MEM_WCY", NATIVE("RESOURCE_STALLS.SB", 0x08a2), "while the store buffer is full"},
    {"PAPI_STL_CCY", NATIVE("UOPS_RETIRED.STALL_CYCLES", 0x018001c2), MICRO_OPS},
    {"PAPI_FUL_CCY", NATIVE("UOPS_RETIRED.CYCLES_4_SLOTS", 0x040002c2), MICRO_OPS},
    {"PAPI_FUL_ICY", NATIVE("UOPS_ISSUED.CYCLES_4_UOPS", 0x0400010e), MICRO_OPS},
)};

#define ENTRIES_WITHOUT_AVX512                                                    \
    {"flops", SUM(FLOPS_TO_256, ARITH(8, "256B_PACKED_SINGLE", 0x20)), NO_X87},   \
    {"flops-sp", SUM(SINGLE_TO_256), NO_X87},                                     \
    {"flops-dp", SUM(DOUBLE_TO_256), NO_X87},                                     \
    {"vector-instructions", SUM(ARITH(1, "PACKED", 0x3c)), FP_VECTORS},           \
    {"PAPI_FP_INS", SUM(ARITH(1, "ALL", 0x3f)), FMA_TWICE},                       \
    {"PAPI_VEC_SP", SUM(ARITH(1, "ALL_PACKED_SINGLE", 0x28)), FMA_TWICE},         \
    {"PAPI_VEC_DP", SUM(ARITH(1, "ALL_PACKED_DOUBLE", 0x14)), FMA_TWICE}
#define ENTRIES_WITHOUT_NUMA                            \
    {"local-memory-accesses", OMITTED(NO_NUMA_EVENTS)}, \
    {"remote-memory-accesses", OMITTED(NO_NUMA_EVENTS)}

static const struct table broadwell = {"broadwell", "Intel Broadwell", &haswell, ENTRIES(
    ENTRIES_WITHOUT_AVX512,
)};

static const struct table skylake = {"skylake", "Intel Skylake", &broadwell, ENTRIES(
    {"loads", NATIVE("MEM_INST_RETIRED.ALL_LOADS", 0x81d0)},
    {"stores", NATIVE("MEM_INST_RETIRED.ALL_STORES", 0x82d0)},
    {"l1i-accesses",
     SUM(TERM(1, "ICACHE_64B.IFTAG_HIT", 0x0183), TERM(1, "ICACHE_64B.IFTAG_MISS", 0x0283))},
    {"l1i-misses", NATIVE("ICACHE_64B.IFTAG_MISS", 0x0283)},
    {"vector-instructions", SUM(ARITH(1, "VECTOR", 0xfc)), FP_VECTORS},
    {"l2-write-bytes", LINES("L2_TRANS.L1D_WB", 0x10f0), UNLISTED},
    {"l3-read-bytes", LINES("L2_LINES_IN.ALL", 0x1ff1)},
    {"PAPI_L3_LDM", NATIVE("MEM_LOAD_RETIRED.L3_MISS", 0x20d1), RETIRED_LOADS},
    {"PAPI_PRF_DM", NATIVE("L2_RQSTS.PF_MISS", 0x3824), "the L2's own prefetches"},
    {"PAPI_STL_CCY", NATIVE("UOPS_RETIRED.STALLS", 0x018002c2), MICRO_OPS},
    ENTRIES_WITHOUT_NUMA,
)};

/* Instructions come in five sizes, of 1, 2, 4, 8 and 16 operations, and a thread has four counters.
 * Umasks can be combined, and each size is a sum of some of four weights: 1, 7 - 5, 9 - 5, 1 + 7
 * and 7 + 9. */
static const struct table skylake_sp = {
    "skylake-sp", "Intel Skylake-SP and Cascade Lake", &skylake, ENTRIES(
    {"flops",
     SUM(ARITH(1, "1_8_FLOPS", 0x63), ARITH(7, "2_8_16_FLOPS", 0xe4), ARITH(9, "4_16_FLOPS", 0x98),
         ARITH(-5, "2_4_FLOPS", 0x1c)),
     MASKED},
    {"flops-sp", SUM(SINGLE_TO_256, ARITH(16, "512B_PACKED_SINGLE", 0x80)), MASKED},
    {"flops-dp", SUM(DOUBLE_TO_256, ARITH(8, "512B_PACKED_DOUBLE", 0x40)), MASKED},
    {"local-memory-accesses", NATIVE("MEM_LOAD_L3_MISS_RETIRED.LOCAL_DRAM", 0x01d3), RETIRED_LOADS},
    {"remote-memory-accesses", NATIVE("MEM_LOAD_L3_MISS_RETIRED.REMOTE_DRAM", 0x02d3),
     RETIRED_LOADS},
    {"PAPI_FP_INS", SUM(ARITH(1, "ALL", 0xff)), FMA_TWICE},
    {"PAPI_VEC_SP", SUM(ARITH(1, "ALL_PACKED_SINGLE", 0xa8)), FMA_TWICE},
    {"PAPI_VEC_DP", SUM(ARITH(1, "ALL_PACKED_DOUBLE", 0x54)), FMA_TWICE},
)};

/* Top-down uses general counters, not the metrics register: that has 8 bits of precision, needs a
 * system call, and is missing in most virtual machines. */
static const struct table ice_lake = {
    "ice-lake", "Intel Ice Lake-SP", &skylake_sp, ENTRIES(
    {"conditional-branches", NATIVE("BR_INST_RETIRED.COND", 0x11c4)},
    {"taken-branches", NATIVE("BR_INST_RETIRED.COND_TAKEN", 0x01c4)},
    {"untaken-branches", NATIVE("BR_INST_RETIRED.COND_NTAKEN", 0x10c4)},
    {"stalled-cycles-frontend", FRONTEND_STALLS(5)},
    {"flops", FLOPS_WITH_512, MASKED},
    {"pipeline-slots", NATIVE("TOPDOWN.SLOTS_P", 0x01a4)},
    {"retiring-slots", NATIVE("UOPS_RETIRED.SLOTS", 0x02c2)},
    {"frontend-bound-slots", SUM(TERM(1, "IDQ_UOPS_NOT_DELIVERED.CORE", 0x019c),
                                 TERM(-1, "INT_MISC.UOP_DROPPING", 0x100d))},
    {"backend-bound-slots", SUM(TERM(1, "TOPDOWN.BACKEND_BOUND_SLOTS", 0x02a4),
                                TERM(5, "INT_MISC.CLEARS_COUNT", 0x0104010d))},
    {"bad-speculation-slots",
     SUM(NAMED(1, "pipeline-slots"), NAMED(-1, "retiring-slots"), NAMED(-1, "frontend-bound-slots"),
         NAMED(-1, "backend-bound-slots"))},
    {"PAPI_BR_MSP", NATIVE("BR_MISP_RETIRED.COND", 0x11c5)},
    {"PAPI_CA_ITV", OMITTED(nullptr)},
    {"PAPI_PRF_DM", OMITTED(nullptr)},
    {"PAPI_FUL_CCY", OMITTED(nullptr)},
    {"PAPI_FUL_ICY", OMITTED(nullptr)},
)};

static const struct table ice_lake_client = {
    "ice-lake", "Intel Ice Lake to Rocket Lake", &ice_lake, ENTRIES(
    ENTRIES_WITHOUT_NUMA,
)};

static const struct table sapphire_rapids = {
    "sapphire-rapids", "Intel Sapphire to Granite Rapids", &ice_lake, ENTRIES(
    {"l1i-accesses", OMITTED("this core has no event for instruction cache hits")},
    {"l1i-misses", SAME_AS("l2i-accesses")},
    {"dtlb-misses", SUM(TERM(1, "DTLB_LOAD_MISSES.WALK_COMPLETED", 0x0e12),
                        TERM(1, "DTLB_STORE_MISSES.WALK_COMPLETED", 0x0e13))},
    {"itlb-misses", NATIVE("ITLB_MISSES.WALK_COMPLETED", 0x0e11)},
    {"stalled-cycles-frontend", FRONTEND_STALLS(6)},
    {"frontend-bound-slots",
     SUM(TERM(1, "IDQ_BUBBLES.CORE", 0x019c), TERM(-1, "INT_MISC.UOP_DROPPING", 0x10ad))},
    {"backend-bound-slots", NATIVE("TOPDOWN.BACKEND_BOUND_SLOTS", 0x02a4)},
    {"l2-write-bytes", LINES("L2_TRANS.L1D_WB", 0x1023), UNLISTED},
    {"l3-read-bytes", LINES("L2_LINES_IN.ALL", 0x1f25)},
    {"l3-write-bytes", LINES("L2_LINES_OUT.NON_SILENT", 0x0226)},
    /* With half precision, this sum would need nine of the eight counters. */
    {"flops", FLOPS_WITH_512, MASKED "; without half precision, which `flops-hp` counts, and AMX"},
    {"flops-hp",
     SUM(HALF(1, "SCALAR_HALF", 0x01), HALF(2, "COMPLEX_SCALAR_HALF", 0x02),
         HALF(8, "128B_PACKED_HALF", 0x04), HALF(16, "256B_PACKED_HALF", 0x08),
         HALF(32, "512B_PACKED_HALF", 0x10)),
     MASKED},
    {"vector-instructions", SUM(ARITH(1, "VECTOR", 0xfc), HALF(1, "VECTOR", 0x1c)), FP_VECTORS},
    {"PAPI_FP_INS", SUM(ARITH(1, "ALL", 0xff), HALF(1, "ALL", 0x1f)), FMA_TWICE},
    {"PAPI_VEC_HP", SUM(HALF(1, "VECTOR", 0x1c)), FMA_TWICE},
)};

/* The same core without AVX-512. */
static const struct table golden_cove = {
    "golden-cove", "Intel Golden Cove to Redwood Cove", &sapphire_rapids, ENTRIES(
    ENTRIES_WITHOUT_AVX512,
    ENTRIES_WITHOUT_NUMA,
    {"flops-hp", OMITTED("this core has no half-precision arithmetic")},
    {"PAPI_VEC_HP", OMITTED("this core has no half-precision arithmetic")},
)};

static const struct table lion_cove = {"lion-cove", "Intel Lion Cove", &golden_cove, ENTRIES(
    {"conditional-branches", NATIVE("BR_INST_RETIRED.COND", 0x100000011c4)},
    {"taken-branches", NATIVE("BR_INST_RETIRED.COND_TAKEN", 0x100000001c4)},
    {"l1d-misses", NATIVE("L1D.L0_REPLACEMENT", 0x0151), "of the first 48 KiB, Intel's L0"},
    {"l2-accesses", NATIVE("L2_RQSTS.REFERENCES", 0xff24), PREFETCH_TOO},
    {"l2-misses", NATIVE("L2_RQSTS.MISS", 0x3f24), PREFETCH_TOO},
    {"stalled-cycles-frontend", NATIVE("IDQ_BUBBLES.STARVATION_CYCLES", 0x0800019c)},
    {"frontend-bound-slots", NATIVE("IDQ_BUBBLES.CORE", 0x019c)},
    {"l2-read-bytes", SUM(TERM(64, "L1D.L1_REPLACEMENT", 0x0451), NAMED(64, "l1i-misses"))},
    {"PAPI_BR_MSP", NATIVE("BR_MISP_RETIRED.COND", 0x100000011c5)},
    {"l2-write-bytes", OMITTED("this core has no event for write-backs from the L1")},
    {"PAPI_MEM_WCY", OMITTED(nullptr)},
)};

static const struct table cougar_cove = {"cougar-cove", "Intel Cougar Cove", &lion_cove, ENTRIES(
    {"conditional-branches", NATIVE("BR_INST_RETIRED.COND", 0x07c4)},
    {"taken-branches", NATIVE("BR_INST_RETIRED.COND_TAKEN", 0x03c4)},
    {"untaken-branches", NATIVE("BR_INST_RETIRED.COND_NTAKEN", 0x04c4)},
    {"PAPI_BR_MSP", NATIVE("BR_MISP_RETIRED.COND", 0x07c5)},
)};

static const struct table coyote_cove = {
    "coyote-cove", "Intel Coyote Cove and Panther Cove", &cougar_cove, ENTRIES(
    {"flops",
     SUM(OPS(1, "1_FLOPS", 0x100000003c7), OPS(2, "2_FLOPS", 0x200000004c7),
         OPS(4, "4_FLOPS", 0x18c7), OPS(8, "8_FLOPS", 0x400000060c7),
         OPS(16, "16_FLOPS", 0x800000080c7), OPS(32, "32_FLOPS", 0x1000000000c7)),
     MASKED},
    {"flops-sp", SUM(SINGLE_TO_256, ARITH(16, "512B_PACKED_SINGLE", 0x80)), MASKED},
    {"flops-dp", SUM(DOUBLE_TO_256, ARITH(8, "512B_PACKED_DOUBLE", 0x40)), MASKED},
    {"flops-hp",
     SUM(OPS(1, "SCALAR_HALF", 0x100000000c7), OPS(2, "COMPLEX_SCALAR_HALF", 0x200000000c7),
         OPS(8, "128B_PACKED_HALF", 0x400000000c7), OPS(16, "256B_PACKED_HALF", 0x800000000c7),
         OPS(32, "512B_PACKED_HALF", 0x1000000000c7)),
     MASKED},
    {"vector-instructions", SUM(OPS(1, "VECTOR", 0x1c000000fcc7)), FP_VECTORS},
    {"PAPI_FP_INS", SUM(OPS(1, "SCALAR", 0x300000003c7), NAMED(1, "vector-instructions")),
     FMA_TWICE},
    {"PAPI_VEC_SP", SUM(OPS(1, "ALL_PACKED_SINGLE", 0xa8c7)), FMA_TWICE},
    {"PAPI_VEC_DP", SUM(OPS(1, "ALL_PACKED_DOUBLE", 0x54c7)), FMA_TWICE},
    {"PAPI_VEC_HP", SUM(OPS(1, "VECTOR_HALF", 0x1c00000000c7)), FMA_TWICE},
    {"l2-write-bytes", LINES("L2_TRANS.L1D_WB", 0x1023)},
    {"l3-read-bytes", LINES("L2_LINES_IN.ALL", 0x3f25)},
    {"PAPI_L3_LDM", OMITTED("this core has no event for loads that miss the L3")},
)};

/* The efficiency cores. */

static const struct table gracemont = {"gracemont", "Intel Gracemont", &intel, ENTRIES(
    {"loads", NATIVE("MEM_UOPS_RETIRED.ALL_LOADS", 0x81d0)},
    {"stores", NATIVE("MEM_UOPS_RETIRED.ALL_STORES", 0x82d0)},
    {"conditional-branches", NATIVE("BR_INST_RETIRED.COND", 0x7ec4)},
    {"taken-branches", NATIVE("BR_INST_RETIRED.COND_TAKEN", 0xfec4)},
    {"l1d-misses", NATIVE("MEM_LOAD_UOPS_RETIRED.L1_MISS", 0x08d1), RETIRED_LOADS},
    {"l1i-accesses", NATIVE("ICACHE.ACCESSES", 0x0380)},
    {"l1i-misses", NATIVE("ICACHE.MISSES", 0x0280)},
    {"l2-accesses", SUM(TERM(1, "L2_REQUEST.HIT", 0x0224), TERM(1, "L2_REQUEST.MISS", 0x0124))},
    {"l2-misses", NATIVE("L2_REQUEST.MISS", 0x0124)},
    {"flops", OMITTED(NO_FLOP_EVENTS)},
    {"flops-sp", OMITTED(NO_FLOP_EVENTS)},
    {"flops-dp", OMITTED(NO_FLOP_EVENTS)},
    {"pipeline-slots", SUM(NAMED(5, "cycles"))},
    {"retiring-slots", NATIVE("TOPDOWN_RETIRING.ALL", 0x00c2)},
    {"frontend-bound-slots", NATIVE("TOPDOWN_FE_BOUND.ALL", 0x0071)},
    {"backend-bound-slots", NATIVE("TOPDOWN_BE_BOUND.ALL", 0x0074)},
    {"bad-speculation-slots",
     SUM(NAMED(1, "pipeline-slots"), NAMED(-1, "retiring-slots"), NAMED(-1, "frontend-bound-slots"),
         NAMED(-1, "backend-bound-slots"))},
    {"stalled-cycles-frontend", OMITTED(NO_STALL_EVENTS), .replaces_generic = true},
    {"stalled-cycles-backend", OMITTED(NO_STALL_EVENTS), .replaces_generic = true},
    {"PAPI_BR_MSP", NATIVE("BR_MISP_RETIRED.COND", 0x7ec5)},
)};

static const struct table crestmont = {"crestmont", "Intel Crestmont", &gracemont, ENTRIES(
    {"l1d-misses", NATIVE("MEM_LOAD_UOPS_RETIRED.L1_MISS", 0x40d1), RETIRED_LOADS},
    {"flops", NATIVE("FP_FLOPS_RETIRED.ALL", 0x03c8)},
    {"flops-sp", NATIVE("FP_FLOPS_RETIRED.FP32", 0x02c8)},
    {"flops-dp", NATIVE("FP_FLOPS_RETIRED.FP64", 0x01c8)},
    {"pipeline-slots", SUM(NAMED(6, "cycles"))},
    {"retiring-slots", NATIVE("TOPDOWN_RETIRING.ALL_P", 0x0072)},
    {"bad-speculation-slots", NATIVE("TOPDOWN_BAD_SPECULATION.ALL_P", 0x0073)},
)};

static const struct table skymont = {"skymont", "Intel Skymont", &crestmont, ENTRIES(
    {"vector-instructions", NATIVE("FP_INST_RETIRED.PACKED", 0x3cc7), "floating point only"},
    {"pipeline-slots", SUM(NAMED(8, "cycles"))},
    {"retiring-slots", NATIVE("TOPDOWN_RETIRING.ALL_P", 0x02c2)},
    {"frontend-bound-slots", NATIVE("TOPDOWN_FE_BOUND.ALL_P", 0x019c)},
    {"backend-bound-slots", NATIVE("TOPDOWN_BE_BOUND.ALL_P", 0x02a4)},
)};

static const struct table darkmont = {"darkmont", "Intel Darkmont", &skymont, ENTRIES(
    {"conditional-branches", NATIVE("BR_INST_RETIRED.COND", 0x07c4)},
    {"taken-branches", NATIVE("BR_INST_RETIRED.COND_TAKEN", 0x03c4)},
    {"l2-accesses", NATIVE("L2_REQUEST.ALL", 0x1000000ff24), PREFETCH_TOO},
    {"l2-misses", NATIVE("L2_REQUEST.MISS", 0x10000007f24), PREFETCH_TOO},
    {"PAPI_BR_MSP", NATIVE("BR_MISP_RETIRED.COND", 0x07c5)},
)};

static const struct table arctic_wolf = {"arctic-wolf", "Intel Arctic Wolf", &darkmont, ENTRIES(
    {"l1d-misses", NATIVE("MEM_LOAD_UOPS_RETIRED.L1_MISS", 0x02d1), RETIRED_LOADS},
    {"l2-accesses", OMITTED("this core has no event for requests to the L2")},
    {"l2-misses", SAME_AS("l3-accesses"), PREFETCH_TOO},
    {"flops",
     SUM(TERM(1, "FP_FLOPS_RETIRED.SW_1X", 0x19c7), TERM(2, "FP_FLOPS_RETIRED.SW_2X", 0x1000000000c7),
         TERM(4, "FP_FLOPS_RETIRED.SW_4X", 0x800000004c7), TERM(8, "FP_FLOPS_RETIRED.SW_8X", 0x40c7)),
     "without most complex and dot-product instructions of half precision"},
    {"flops-sp", SUM(TERM(1, "FP_FLOPS_RETIRED.SCALAR_SP", 0x08c7),
                     TERM(4, "FP_FLOPS_RETIRED.PACKED_SP", 0x800000000c7))},
    {"flops-dp", SUM(TERM(1, "FP_FLOPS_RETIRED.SCALAR_DP", 0x10c7),
                     TERM(2, "FP_FLOPS_RETIRED.PACKED_DP", 0x1000000000c7))},
    {"vector-instructions", OMITTED("this core counts operations, but not instructions")},
    {"pipeline-slots",
     SUM(NAMED(1, "retiring-slots"), NAMED(1, "bad-speculation-slots"),
         NAMED(1, "frontend-bound-slots"), NAMED(1, "backend-bound-slots"))},
)};

/* The servers with efficiency cores. */

#define EFFICIENCY_CORE_NUMA_ENTRIES                                                           \
    {"local-memory-accesses", NATIVE("MEM_LOAD_UOPS_L3_MISS_RETIRED.LOCAL_DRAM", 0x01d3),      \
     RETIRED_LOADS},                                                                           \
    {"remote-memory-accesses",                                                                 \
     NATIVE("MEM_LOAD_UOPS_L3_MISS_RETIRED.REMOTE_DRAM_OR_NOFWD", 0x02d3), RETIRED_LOADS}

static const struct table sierra_forest = {"crestmont", "Intel Sierra Forest", &crestmont, ENTRIES(
    EFFICIENCY_CORE_NUMA_ENTRIES,
)};

static const struct table clearwater_forest = {
    "darkmont", "Intel Clearwater Forest", &darkmont, ENTRIES(
    EFFICIENCY_CORE_NUMA_ENTRIES,
)};
// clang-format on

#define ALDER_AND_RAPTOR_LAKE "intel-6-9[7a] intel-6-b[7af]"
#define METEOR_LAKE "intel-6-a[ac] intel-6-b5"
#define LUNAR_AND_ARROW_LAKE "intel-6-bd intel-6-c[56]"
#define PANTHER_LAKE "intel-6-cc intel-6-[de]5"
#define NOVA_LAKE "intel-12-0[13]"

const struct model pmc__intel_models[] = {
    {"intel-6-3[cf] intel-6-4[56]", nullptr, &haswell},
    {"intel-6-3d intel-6-4[7f] intel-6-56", nullptr, &broadwell},
    {"intel-6-[4589]e intel-6-a[56]", nullptr, &skylake},
    {"intel-6-55", nullptr, &skylake_sp},
    {"intel-6-6[ac]", nullptr, &ice_lake},
    {"intel-6-7[de] intel-6-8[cd] intel-6-a7", nullptr, &ice_lake_client},
    {"intel-6-[8c]f intel-6-a[de]", nullptr, &sapphire_rapids},
    {"intel-6-be", nullptr, &gracemont},
    {"intel-6-af", nullptr, &sierra_forest},
    {"intel-6-b6", nullptr, &crestmont},
    {"intel-6-dd", nullptr, &clearwater_forest},
    {"intel-6-d7", nullptr, &golden_cove},
    {"intel-13-01", nullptr, &coyote_cove},
    {ALDER_AND_RAPTOR_LAKE, "cpu_atom", &gracemont},
    {ALDER_AND_RAPTOR_LAKE, nullptr, &golden_cove},
    {METEOR_LAKE, "cpu_atom", &crestmont},
    {METEOR_LAKE, nullptr, &golden_cove},
    {LUNAR_AND_ARROW_LAKE, "cpu_lowpower", &crestmont},
    {LUNAR_AND_ARROW_LAKE, "cpu_atom", &skymont},
    {LUNAR_AND_ARROW_LAKE, nullptr, &lion_cove},
    {PANTHER_LAKE, "cpu_atom", &darkmont},
    {PANTHER_LAKE, nullptr, &cougar_cove},
    {NOVA_LAKE, "cpu_atom", &arctic_wolf},
    {NOVA_LAKE, nullptr, &coyote_cove},
    {0},
};
