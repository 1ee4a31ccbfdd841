/* IBM POWER. Bits 16 to 19 of a code name the one counter that can count it, or are 0 for any, so
 * the terms of a sum must differ there. */
#include "definitions/table.h"

#define DEMAND_LOADS "demand loads only"
#define SPECULATIVE "mispredicted paths count too"
#define ONE_COUNTER                                                                              \
    "its four events all need counter 4, so they cannot count together; the metric `flop-rate` " \
    "estimates them with PMC_MULTIPLEX"
#define NO_PRECISION "this core counts instructions of each precision, but not their operations"

// clang-format off
static const struct table power9 = {"power9", "IBM POWER9", &pmc__common_table, ENTRIES(
    {"loads", NATIVE("PM_LD_CMPL", 0x4003e)},
    {"stores", NATIVE("PM_ST_CMPL", 0x200f0)},
    {"l1d-accesses", SUM(TERM(1, "PM_LD_REF_L1", 0x100fc), NAMED(1, "stores"))},
    {"l1d-misses", SUM(NAMED(1, "PAPI_L1_LDM"), NAMED(1, "PAPI_L1_STM"))},
    {"l1i-accesses", SUM(TERM(1, "PM_INST_FROM_L1", 0x04080), NAMED(1, "l1i-misses"))},
    {"l1i-misses", NATIVE("PM_L1_ICACHE_MISS", 0x200fd)},
    {"l2-accesses", SAME_AS("PAPI_L1_LDM"), DEMAND_LOADS},
    {"l2-misses", NATIVE("PM_DATA_FROM_L2MISS", 0x200fe), DEMAND_LOADS},
    {"l2d-accesses", SAME_AS("l2-accesses")},
    {"l2d-misses", SAME_AS("l2-misses")},
    {"l3-accesses", SAME_AS("l2-misses")},
    {"l3-misses", NATIVE("PM_DATA_FROM_L3MISS", 0x300fe), DEMAND_LOADS},
    {"dtlb-misses", NATIVE("PM_DTLB_MISS", 0x300fc)},
    {"itlb-misses", NATIVE("PM_ITLB_MISS", 0x400fc), "a radix walk counts once per level"},
    {"vector-instructions", NATIVE("PM_VECTOR_FLOP_CMPL", 0x4d058), "floating point only"},
    {"flops", OMITTED(ONE_COUNTER)},
    {"flops-sp", OMITTED(NO_PRECISION)},
    {"flops-dp", OMITTED(NO_PRECISION)},
    {"conditional-branches",
     SUM(TERM(1, "PM_BR_CMPL", 0x4d05e), NAMED(-1, "unconditional-branches"))},
    {"unconditional-branches", NATIVE("PM_BR_UNCOND", 0x040a0)},
    {"taken-branches",
     SUM(TERM(1, "PM_BR_TAKEN_CMPL", 0x200fa), NAMED(-1, "unconditional-branches"))},
    {"untaken-branches", SUM(TERM(1, "PM_BR_CMPL", 0x4d05e), TERM(-1, "PM_BR_TAKEN_CMPL", 0x200fa))},
    {"stalled-cycles-frontend", SUM(NAMED(1, "cycles"), TERM(-1, "PM_1PLUS_PPC_DISP", 0x400f2)),
     "cycles in which no instruction is dispatched, whatever the cause"},
    {"l2i-misses", NATIVE("PM_INST_FROM_L2MISS", 0x1404e)},
    {"l2-read-bytes", SUM(NAMED(128, "PAPI_L1_LDM")), DEMAND_LOADS},
    {"l3-read-bytes", SUM(NAMED(128, "l2-misses"))},
    {"l3-write-bytes", SUM(TERM(128, "PM_L2_CASTOUT_MOD", 0x16082))},
    {"local-memory-accesses", NATIVE("PM_DATA_FROM_LMEM", 0x2c048), DEMAND_LOADS},
    {"remote-memory-accesses",
     SUM(TERM(1, "PM_DATA_FROM_RMEM", 0x3c04a), TERM(1, "PM_DATA_FROM_DMEM", 0x4c04c)),
     DEMAND_LOADS},
    {"PAPI_L1_DCR", NATIVE("PM_LD_REF_L1", 0x100fc)},
    {"PAPI_L1_DCW", SAME_AS("stores")},
    {"PAPI_L1_ICH", NATIVE("PM_INST_FROM_L1", 0x04080)},
    {"PAPI_L1_LDM", NATIVE("PM_LD_MISS_L1", 0x400f0)},
    {"PAPI_L1_STM", NATIVE("PM_ST_MISS_L1", 0x300f0)},
    {"PAPI_L2_DCR", SAME_AS("l2-accesses")},
    {"PAPI_L2_DCW", NATIVE("PM_L2_ST", 0x16880)},
    {"PAPI_L2_ICH", NATIVE("PM_INST_FROM_L2", 0x14042)},
    {"PAPI_L2_LDM", SAME_AS("l2-misses")},
    {"PAPI_L2_STM", NATIVE("PM_L2_ST_MISS", 0x26880)},
    {"PAPI_L3_DCM", SAME_AS("l3-misses")},
    {"PAPI_L3_DCR", SAME_AS("l3-accesses")},
    {"PAPI_L3_ICA", SAME_AS("l2i-misses")},
    {"PAPI_L3_ICH", NATIVE("PM_INST_FROM_L3", 0x44042)},
    {"PAPI_L3_ICM", NATIVE("PM_INST_FROM_L3MISS", 0x300fa)},
    {"PAPI_L3_LDM", SAME_AS("l3-misses")},
    {"PAPI_FP_INS", NATIVE("PM_FLOP_CMPL", 0x4505e)},
    {"PAPI_FMA_INS", NATIVE("PM_FMA_CMPL", 0x45054), "scalar only"},
    {"PAPI_INT_INS", NATIVE("PM_FXU_FIN", 0x40004), SPECULATIVE},
    {"PAPI_TOT_IIS", NATIVE("PM_INST_DISP", 0x200f2)},
    {"PAPI_FXU_IDL", NATIVE("PM_FXU_IDLE", 0x24052)},
    {"PAPI_HW_INT", NATIVE("PM_EXT_INT", 0x200f8)},
)};

static const struct table power10 = {"power10", "IBM POWER10", &power9, ENTRIES(
    {"itlb-misses", NATIVE("PM_ITLB_MISS", 0x400fc)},
    {"conditional-branches", NATIVE("PM_BR_COND_CMPL", 0x4e058)},
    {"unconditional-branches", NATIVE("PM_BR_TKN_UNCOND_FIN", 0x048b4), SPECULATIVE},
    {"taken-branches", SUM(TERM(1, "PM_BR_TKN_FIN", 0x040b4), NAMED(-1, "unconditional-branches"))},
    {"l2i-misses", NATIVE("PM_INST_FROM_L2MISS", 0x380000001c040)},
    {"l3-write-bytes", OMITTED(nullptr)},
    {"local-memory-accesses", NATIVE("PM_DATA_FROM_LMEM", 0x94040000001c040), DEMAND_LOADS},
    {"remote-memory-accesses", SUM(TERM(1, "PM_DATA_FROM_RMEM", 0xd4040000002c040),
                                   TERM(1, "PM_DATA_FROM_DMEM", 0xf4040000003c040)),
     DEMAND_LOADS},
    {"PAPI_L1_LDM", NATIVE("PM_LD_DEMAND_MISS_L1_FIN", 0x400f0)},
    {"PAPI_BR_MSP", SUM(TERM(1, "PM_MPRED_BR_TKN_COND_DIR", 0x040bc),
                        TERM(1, "PM_MPRED_BR_NTKN_COND_DIR", 0x048bc)), SPECULATIVE},
    {"PAPI_BR_PRC", SUM(TERM(1, "PM_PRED_BR_TKN_COND_DIR", 0x040b8),
                        TERM(1, "PM_PRED_BR_NTKN_COND_DIR", 0x048b8)), SPECULATIVE},
    /* The L2 runs at half the core's clock, and its events count pairs. */
    {"PAPI_L2_DCW", SUM(TERM(2, "PM_L2_ST", 0x16880))},
    {"PAPI_L2_STM", SUM(TERM(2, "PM_L2_ST_MISS", 0x26880))},
    {"PAPI_L2_ICH", NATIVE("PM_INST_FROM_L2", 0x300000001c040)},
    {"PAPI_L3_ICH", NATIVE("PM_INST_FROM_L3", 0x10300000001c040)},
    {"PAPI_FP_INS", NATIVE("PM_FLOP_CMPL", 0x100f4)},
    {"PAPI_INT_INS", NATIVE("PM_FXU_ISSUE", 0x40004), SPECULATIVE},
    {"PAPI_FXU_IDL", OMITTED(nullptr)},
)};
// clang-format on

const struct model pmc__power_models[] = {
    {"power9", nullptr, &power9},
    {"power1[01]", nullptr, &power10},
    {0},
};
