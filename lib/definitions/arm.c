/* Arm. A code is the event's number. */
#include "definitions/table.h"

#define SPECULATIVE "mispredicted paths count too"
#define READS "reads only"
#define MICRO_TLB "misses of the first-level TLB, which the second may serve"
#define PREDICATED "lanes that a predicate turns off count too"
#define NO_PRECISION "this core counts operations of all precisions together, as `flops`"
#define NO_FLOP_EVENTS "this core counts floating-point instructions, but not their operations"
#define UNIFIED "code too, because the L2's events do not separate it"
#define LINE_SIZE "for lines of 64 bytes"

// clang-format off
/* The events that both architectures require of any core with caches. */
static const struct table arm = {.parent = &pmc__common_table, .entries = ENTRIES(
    {"l1d-accesses", NATIVE("L1D_CACHE", 0x04)},
    {"l1d-misses", NATIVE("L1D_CACHE_REFILL", 0x03)},
    {"l1i-misses", NATIVE("L1I_CACHE_REFILL", 0x01)},
    {"loads", NATIVE("LD_RETIRED", 0x06)},
    {"stores", NATIVE("ST_RETIRED", 0x07)},
)};

/* Each of these is optional. The kernel lists those that a core has, and no other is used. */
static const struct table armv8 = {"armv8", "Arm architectural events", &arm, ENTRIES(
    {"branches", NATIVE("BR_RETIRED", 0x21)},
    {"l1i-accesses", NATIVE("L1I_CACHE", 0x14)},
    {"l2-accesses", NATIVE("L2D_CACHE", 0x16), "write-backs from the L1 too"},
    {"l2-misses", NATIVE("L2D_CACHE_REFILL", 0x17)},
    {"llc-accesses", NATIVE("LL_CACHE_RD", 0x36), READS},
    {"llc-misses", NATIVE("LL_CACHE_MISS_RD", 0x37), READS},
    {"dtlb-misses", NATIVE("DTLB_WALK", 0x34)},
    {"itlb-misses", NATIVE("ITLB_WALK", 0x35)},
    {"l2d-accesses", SAME_AS("l2-accesses"), UNIFIED},
    {"l2d-misses", SAME_AS("l2-misses"), UNIFIED},
    {"l2-read-bytes", SUM(NAMED(64, "l1-misses")), LINE_SIZE},
    {"l2-write-bytes", SUM(TERM(64, "L1D_CACHE_WB", 0x15)), LINE_SIZE},
    {"l3-read-bytes", SUM(NAMED(64, "l2-misses")), LINE_SIZE},
    {"l3-write-bytes", SUM(TERM(64, "L2D_CACHE_WB", 0x18)), LINE_SIZE},
    {"retired-branch-misses", NATIVE("BR_MIS_PRED_RETIRED", 0x22)},
    {"PAPI_BR_PRC", SUM(TERM(1, "BR_RETIRED", 0x21), NAMED(-1, "PAPI_BR_MSP"))},
    {"PAPI_L1_DCH", SUM(NAMED(1, "l1d-accesses"), NAMED(-1, "l1d-misses"))},
    {"PAPI_L1_ICH", SUM(NAMED(1, "l1i-accesses"), NAMED(-1, "l1i-misses"))},
    {"PAPI_L1_TCA", SUM(NAMED(1, "l1d-accesses"), NAMED(1, "l1i-accesses"))},
    {"PAPI_L1_TCH", SUM(NAMED(1, "PAPI_L1_DCH"), NAMED(1, "PAPI_L1_ICH"))},
    {"PAPI_L2_DCH", SUM(NAMED(1, "l2d-accesses"), NAMED(-1, "l2d-misses"))},
    {"PAPI_L2_TCH", SUM(NAMED(1, "l2-accesses"), NAMED(-1, "l2-misses"))},
)};

/* The events from 0x40 that Arm recommends, and that the kernel does not list. */
#define CACHE_DIRECTION_ENTRIES                                \
    {"PAPI_L1_DCR", NATIVE("L1D_CACHE_RD", 0x40)},             \
    {"PAPI_L1_DCW", NATIVE("L1D_CACHE_WR", 0x41)},             \
    {"PAPI_L2_DCR", SAME_AS("PAPI_L2_TCR"), UNIFIED},          \
    {"PAPI_L2_DCW", SAME_AS("PAPI_L2_TCW")},                   \
    {"PAPI_L2_TCR", NATIVE("L2D_CACHE_RD", 0x50)},             \
    {"PAPI_L2_TCW", NATIVE("L2D_CACHE_WR", 0x51)},             \
    {"PAPI_L2_LDM", NATIVE("L2D_CACHE_REFILL_RD", 0x52)},      \
    {"PAPI_L2_STM", NATIVE("L2D_CACHE_REFILL_WR", 0x53)}
#define BARRIERS SUM(TERM(1, "ISB_SPEC", 0x7c), TERM(1, "DSB_SPEC", 0x7d), TERM(1, "DMB_SPEC", 0x7e))
#define INTERRUPTS SUM(TERM(1, "EXC_IRQ", 0x86), TERM(1, "EXC_FIQ", 0x87))

static const struct table armv8_recommended = {.parent = &armv8, .entries = ENTRIES(
    CACHE_DIRECTION_ENTRIES,
    {"PAPI_FP_INS", NATIVE("VFP_SPEC", 0x75), "scalar only, and " SPECULATIVE},
    {"PAPI_INT_INS", NATIVE("DP_SPEC", 0x73), SPECULATIVE},
    {"PAPI_SYC_INS", BARRIERS, "barriers, and " SPECULATIVE},
    {"PAPI_HW_INT", INTERRUPTS},
)};

static const struct table ampere_one = {"ampere-one", "AmpereOne", &armv8_recommended, ENTRIES(
    {"vector-instructions", NATIVE("ASE_SPEC", 0x74), SPECULATIVE},
    {"flops", OMITTED(NO_FLOP_EVENTS)},
    {"flops-sp", OMITTED(NO_FLOP_EVENTS)},
    {"flops-dp", OMITTED(NO_FLOP_EVENTS)},
)};

static const struct table neoverse_n1 = {
    "neoverse-n1", "Arm Neoverse N1", &armv8_recommended, ENTRIES(
    {"loads", NATIVE("LD_SPEC", 0x70), SPECULATIVE},
    {"stores", NATIVE("ST_SPEC", 0x71), SPECULATIVE},
    {"vector-instructions", NATIVE("ASE_SPEC", 0x74), SPECULATIVE},
    {"flops", OMITTED(NO_FLOP_EVENTS)},
    {"flops-sp", OMITTED(NO_FLOP_EVENTS)},
    {"flops-dp", OMITTED(NO_FLOP_EVENTS)},
    {"l3-accesses", NATIVE("L3D_CACHE", 0x2b), "of the cluster's L3, not a system-level cache"},
    {"l3-misses", NATIVE("L3D_CACHE_REFILL", 0x2a), "of the cluster's L3, not a system-level cache"},
    {"PAPI_L3_DCA", SAME_AS("l3-accesses"), UNIFIED},
    {"PAPI_L3_DCM", SAME_AS("l3-misses"), UNIFIED},
)};

/* A scalable event counts as if vectors were 128 bits long. */
#define FLOPS(kind, code, length)                         \
    SUM(TERM(1, "FP_" kind "FIXED_OPS_SPEC", (code) + 1), \
        SVE_TERM(length, "FP_" kind "SCALE_OPS_SPEC", code))

/* Top-down analysis subtracts the slots lost to mispredictions from both kinds of stall. Retiring
 * is not a sum of events, so it is a metric in builtin.pmc. */
static const struct table neoverse_v1 = {"neoverse-v1", "Arm Neoverse V1", &neoverse_n1, ENTRIES(
    {"vector-instructions", SUM(TERM(1, "ASE_SPEC", 0x74), TERM(1, "SVE_INST_SPEC", 0x8006)),
     SPECULATIVE},
    {"flops", FLOPS("", 0x80c0, 2), SPECULATIVE ", and " PREDICATED},
    {"flops-sp", OMITTED(NO_PRECISION)},
    {"flops-dp", OMITTED(NO_PRECISION)},
    {"pipeline-slots", SUM(NAMED(8, "cycles"))},
    {"frontend-bound-slots",
     SUM(TERM(1, "STALL_SLOT_FRONTEND", 0x3e), TERM(-32, "BR_MIS_PRED", 0x10))},
    {"backend-bound-slots", NATIVE("STALL_SLOT_BACKEND", 0x3d)},
    {"ref-cycles", NATIVE("CNT_CYCLES", 0x4004)},
)};

static const struct table neoverse_v2 = {"neoverse-v2", "Arm Neoverse V2", &neoverse_v1, ENTRIES(
    {"flops", FLOPS("", 0x80c0, 1), SPECULATIVE ", and " PREDICATED},
    {"frontend-bound-slots",
     SUM(TERM(1, "STALL_SLOT_FRONTEND", 0x3e), TERM(-8, "BR_MIS_PRED", 0x10))},
    {"backend-bound-slots",
     SUM(TERM(1, "STALL_SLOT_BACKEND", 0x3d), TERM(-24, "BR_MIS_PRED", 0x10))},
    {"PAPI_FP_INS",
     SUM(TERM(1, "FP_HP_SPEC", 0x8014), TERM(1, "FP_SP_SPEC", 0x8018), TERM(1, "FP_DP_SPEC", 0x801c)),
     SPECULATIVE},
)};

static const struct table neoverse_n2 = {"neoverse-n2", "Arm Neoverse N2", &neoverse_v2, ENTRIES(
    {"pipeline-slots", SUM(NAMED(5, "cycles"))},
    {"frontend-bound-slots",
     OMITTED("before revision r0p3, STALL_SLOT_FRONTEND also counts cycles; the metrics that "
             "pmc_avail --import adds correct that")},
    {"backend-bound-slots",
     SUM(TERM(1, "STALL_SLOT_BACKEND", 0x3d), TERM(-15, "BR_MIS_PRED", 0x10))},
)};

/* These cores count the cycles that a flush costs. */
#define TOPDOWN_ENTRIES(width)                                                                   \
    {"pipeline-slots", SUM(NAMED(width, "cycles"))},                                             \
    {"frontend-bound-slots",                                                                     \
     SUM(TERM(1, "STALL_SLOT_FRONTEND", 0x3e), TERM(-(width), "STALL_FRONTEND_FLUSH", 0x8162))}, \
    {"backend-bound-slots", NATIVE("STALL_SLOT_BACKEND", 0x3d)}
#define MEMORY_STALLS \
    SUM(TERM(1, "STALL_FRONTEND_MEMBOUND", 0x8158), TERM(1, "STALL_BACKEND_MEMBOUND", 0x8164))

static const struct table neoverse_v3 = {"neoverse-v3", "Arm Neoverse V3", &neoverse_v2, ENTRIES(
    TOPDOWN_ENTRIES(10),
    {"PAPI_MEM_SCY", MEMORY_STALLS},
)};

static const struct table neoverse_n3 = {"neoverse-n3", "Arm Neoverse N3", &neoverse_v3, ENTRIES(
    TOPDOWN_ENTRIES(5),
    {"l2d-accesses", NATIVE("L2D_CACHE", 0x16), "write-backs from the L1 too"},
    {"l2d-misses", NATIVE("L2D_CACHE_REFILL", 0x17)},
    {"l2i-accesses", NATIVE("L2I_CACHE", 0x27)},
    {"l2i-misses", NATIVE("L2I_CACHE_REFILL", 0x28)},
    {"l2-accesses", SUM(NAMED(1, "l2d-accesses"), NAMED(1, "l2i-accesses"))},
    {"l2-misses", SUM(NAMED(1, "l2d-misses"), NAMED(1, "l2i-misses"))},
    {"PAPI_L2_DCR", NATIVE("L2D_CACHE_RD", 0x50)},
    {"PAPI_L2_TCR", SUM(NAMED(1, "PAPI_L2_DCR"), NAMED(1, "l2i-accesses"))},
)};

/* On A64FX, the _SPEC events count at commit. L2D_CACHE_REFILL counts twice when a demand access
 * and a prefetch miss on the same line; the other two events subtract the duplicates. */
static const struct table a64fx = {"a64fx", "Fujitsu A64FX", &armv8, ENTRIES(
    {"branches", NATIVE("BR_PRED", 0x12)},
    {"loads", NATIVE("LD_SPEC", 0x70)},
    {"stores", NATIVE("ST_SPEC", 0x71)},
    {"l2-misses", SUM(TERM(1, "L2D_CACHE_REFILL", 0x17), TERM(-1, "L2D_SWAP_DM", 0x325),
                      TERM(-1, "L2D_CACHE_MIBMCH_PRF", 0x326))},
    {"l2-accesses", NATIVE("L2D_CACHE", 0x16)},
    {"llc-accesses", SAME_AS("l2-accesses")},
    {"llc-misses", SAME_AS("l2-misses")},
    {"dtlb-misses", NATIVE("L2D_TLB_REFILL", 0x2d)},
    {"itlb-misses", NATIVE("L2I_TLB_REFILL", 0x2e)},
    {"vector-instructions", NATIVE("SIMD_INST_RETIRED", 0x8000)},
    {"flops", FLOPS("", 0x80c0, 4), PREDICATED},
    {"flops-sp", FLOPS("SP_", 0x80c4, 4), PREDICATED},
    {"flops-dp", FLOPS("DP_", 0x80c6, 4), PREDICATED},
    {"flops-hp", FLOPS("HP_", 0x80c2, 4), PREDICATED},
    {"l2-read-bytes", SUM(NAMED(256, "l1-misses"))},
    {"l2-write-bytes", SUM(TERM(256, "L1D_CACHE_WB", 0x15))},
    {"l3-read-bytes", SUM(NAMED(256, "l2-misses")), "from memory, because there is no L3"},
    {"l3-write-bytes", SUM(TERM(256, "L2D_CACHE_WB", 0x18)), "to memory, because there is no L3"},
    {"retired-branch-misses", NATIVE("BR_MIS_PRED", 0x10)},
    {"PAPI_BR_PRC", SUM(TERM(1, "BR_PRED", 0x12), NAMED(-1, "PAPI_BR_MSP"))},
    {"PAPI_FP_INS", NATIVE("FP_SPEC", 0x8010)},
    {"PAPI_FMA_INS", NATIVE("FP_FMA_SPEC", 0x8028)},
    {"PAPI_SYC_INS", BARRIERS, "barriers"},
    {"PAPI_HW_INT", INTERRUPTS},
    {"PAPI_PRF_DM",
     SUM(TERM(1, "L2D_CACHE_REFILL_PRF", 0x59), TERM(-1, "L2D_CACHE_MIBMCH_PRF", 0x326))},
    {"PAPI_MEM_SCY", NATIVE("LD_COMP_WAIT_L2_MISS", 0x180)},
    {"PAPI_STL_CCY", NATIVE("0INST_COMMIT", 0x190)},
    {"PAPI_FUL_CCY", NATIVE("4INST_COMMIT", 0x194)},
)};

static const struct table monaka = {"monaka", "Fujitsu Monaka", &armv8_recommended, ENTRIES(
    {"ref-cycles", NATIVE("CNT_CYCLES", 0x4004)},
    {"loads", NATIVE("LD_SPEC", 0x70)},
    {"stores", NATIVE("ST_SPEC", 0x71)},
    {"l3-accesses", NATIVE("L2D_CACHE_REFILL_L3D_CACHE", 0x390)},
    {"l3-misses", NATIVE("L2D_CACHE_REFILL_L3D_MISS", 0x396)},
    {"vector-instructions", NATIVE("SIMD_INST_RETIRED", 0x8000)},
    {"flops", FLOPS("", 0x80c0, 2), PREDICATED},
    {"flops-hp", FLOPS("HP_", 0x80c2, 2), PREDICATED},
    {"flops-sp", FLOPS("SP_", 0x80c4, 2), PREDICATED},
    {"flops-dp", FLOPS("DP_", 0x80c6, 2), PREDICATED},
    {"PAPI_FP_INS", NATIVE("FP_SPEC", 0x8010)},
    {"PAPI_FMA_INS", NATIVE("FP_FMA_SPEC", 0x8028)},
    {"PAPI_FML_INS", NATIVE("FP_MUL_SPEC", 0x802c)},
    {"PAPI_FDV_INS", NATIVE("FP_DIV_SPEC", 0x8020)},
    {"PAPI_FSQ_INS", NATIVE("FP_SQRT_SPEC", 0x8024)},
    {"PAPI_INT_INS", NATIVE("INT_SPEC", 0x8040)},
    {"PAPI_VEC_HP", NATIVE("ASE_SVE_FP_HP_SPEC", 0x8017)},
    {"PAPI_VEC_SP", NATIVE("ASE_SVE_FP_SP_SPEC", 0x801b)},
    {"PAPI_VEC_DP", NATIVE("ASE_SVE_FP_DP_SPEC", 0x801f)},
    {"PAPI_L1_LDM", NATIVE("L1D_CACHE_REFILL_DM_RD", 0x209)},
    {"PAPI_L1_STM", NATIVE("L1D_CACHE_REFILL_DM_WR", 0x20a)},
    {"PAPI_L3_DCA", SAME_AS("l3-accesses"), UNIFIED},
    {"PAPI_L3_DCR", SAME_AS("PAPI_L3_TCR"), UNIFIED},
    {"PAPI_L3_DCW", SAME_AS("PAPI_L3_TCW")},
    {"PAPI_L3_TCR", NATIVE("L3D_CACHE_RD", 0xa0)},
    {"PAPI_L3_TCW", SUM(NAMED(1, "l3-accesses"), NAMED(-1, "PAPI_L3_TCR"))},
    {"PAPI_L3_LDM", NATIVE("L2D_CACHE_REFILL_L3D_MISS_DM_RD", 0x398)},
    {"PAPI_L3_STM", NATIVE("L2D_CACHE_REFILL_L3D_MISS_DM_WR", 0x399)},
    {"PAPI_MEM_SCY", MEMORY_STALLS},
    {"PAPI_STL_CCY", NATIVE("0INST_COMMIT", 0x190)},
    {"PAPI_FUL_CCY", NATIVE("5INST_COMMIT", 0x195)},
)};

static const struct table armv7 = {.parent = &arm, .entries = ENTRIES(
    {"dtlb-misses", NATIVE("L1D_TLB_REFILL", 0x05), MICRO_TLB},
    {"itlb-misses", NATIVE("L1I_TLB_REFILL", 0x02), MICRO_TLB},
)};

static const struct table cortex_a8 = {"cortex-a8", "Arm Cortex-A8", &arm, ENTRIES(
    {"dtlb-misses", NATIVE("L1D_TLB_REFILL", 0x05)},
    {"itlb-misses", NATIVE("L1I_TLB_REFILL", 0x02)},
    {"l1i-accesses", NATIVE("L1_INST", 0x50)},
    {"l2-accesses", NATIVE("L2_ACCESS", 0x43)},
    {"l2-misses", NATIVE("L2_CACHE_MISS", 0x44)},
    {"llc-accesses", SAME_AS("l2-accesses")},
    {"llc-misses", SAME_AS("l2-misses")},
)};

static const struct table cortex_a9 = {"cortex-a9", "Arm Cortex-A9", &armv7, ENTRIES(
    {"loads", NATIVE("LD_RETIRED", 0x06), SPECULATIVE},
    {"stores", NATIVE("ST_RETIRED", 0x07), SPECULATIVE},
    {"l2-accesses", OMITTED("the L2 is outside this core")},
    {"l2-misses", OMITTED("the L2 is outside this core")},
    {"vector-instructions", NATIVE("NEON_EXECUTED_INST", 0x74), SPECULATIVE},
    {"PAPI_FP_INS", NATIVE("FP_EXECUTED_INST", 0x73), SPECULATIVE},
    {"PAPI_HW_INT", NATIVE("EXT_INTERRUPTS", 0x93)},
)};

static const struct table cortex_a15 = {"cortex-a15", "Arm Cortex-A15", &armv7, ENTRIES(
    {"loads", NATIVE("LD_SPEC", 0x70), SPECULATIVE},
    {"stores", NATIVE("ST_SPEC", 0x71), SPECULATIVE},
    {"l1i-accesses", NATIVE("L1I_CACHE", 0x14)},
    {"l2-accesses", NATIVE("L2D_CACHE", 0x16)},
    {"l2-misses", NATIVE("L2D_CACHE_REFILL", 0x17)},
    {"llc-accesses", SAME_AS("l2-accesses")},
    {"llc-misses", SAME_AS("l2-misses")},
    {"vector-instructions", NATIVE("ASE_SPEC", 0x74), SPECULATIVE},
    {"l2d-misses", SAME_AS("l2-misses"), UNIFIED},
    CACHE_DIRECTION_ENTRIES,
    {"PAPI_L2_DCH", SUM(NAMED(1, "l2-accesses"), NAMED(-1, "l2-misses")), UNIFIED},
    {"PAPI_FP_INS", NATIVE("VFP_SPEC", 0x75), "scalar only, and " SPECULATIVE},
    {"PAPI_TOT_IIS", NATIVE("INST_SPEC", 0x1b)},
)};
// clang-format on

const struct model pmc__arm_models[] = {
    {"arm-41-d0c", nullptr, &neoverse_n1},
    {"arm-41-d40", nullptr, &neoverse_v1},
    {"arm-41-d4f", nullptr, &neoverse_v2},
    {"arm-41-d49 arm-6d-d49", nullptr, &neoverse_n2},
    {"arm-41-d8[34]", nullptr, &neoverse_v3},
    {"arm-41-d8e", nullptr, &neoverse_n3},
    {"arm-46-001", nullptr, &a64fx},
    {"arm-46-003", nullptr, &monaka},
    {"arm-c0-ac[34]", nullptr, &ampere_one},
    {"arm-*", nullptr, &armv8},
    {"armv7_cortex_a8", nullptr, &cortex_a8},
    {"armv7_cortex_a9", nullptr, &cortex_a9},
    {"armv7_cortex_a15", nullptr, &cortex_a15},
    {0},
};
