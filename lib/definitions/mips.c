/* MIPS 74K. Codes from 0x80 need one of the two odd counters, the others one of the two even. */
#include "definitions/table.h"

// clang-format off
static const struct table mips_74k = {"mips-74k", "MIPS 74K", &pmc__common_table, ENTRIES(
    {"loads", NATIVE("LOAD_INSNS", 0x29)},
    {"stores", NATIVE("STORE_INSNS", 0xa9)},
    {"conditional-branches", NATIVE("COND_BRANCH_INSNS", 0x27)},
    {"l1d-accesses", NATIVE("DCACHE_ACCESSES", 0x97)},
    {"l1d-misses", NATIVE("DCACHE_MISSES", 0x98)},
    {"l1i-accesses", NATIVE("ICACHE_ACCESSES", 0x06)},
    {"l1i-misses", NATIVE("ICACHE_MISSES", 0x86)},
    {"l2-accesses", NATIVE("L2_CACHE_ACCESSES", 0x9c)},
    {"l2-misses", NATIVE("L2_CACHE_MISSES", 0x1d)},
    {"llc-accesses", SAME_AS("l2-accesses")},
    {"llc-misses", SAME_AS("l2-misses")},
    {"dtlb-misses", NATIVE("JTLB_DATA_MISSES", 0x99)},
    {"itlb-misses", NATIVE("JTLB_INSN_MISSES", 0x85)},
    {"PAPI_BR_MSP", NATIVE("MISPREDICTED_BRANCH_INSNS", 0xa7)},
    {"PAPI_L1_TCA", SUM(NAMED(1, "l1d-accesses"), NAMED(1, "l1i-accesses"))},
    {"PAPI_FP_INS", NATIVE("FPU_INSNS", 0xa8)},
    {"PAPI_INT_INS", NATIVE("INTEGER_INSNS", 0x28)},
    {"PAPI_CSR_TOT", NATIVE("SC_INSNS", 0x33)},
    {"PAPI_CSR_FAL", NATIVE("FAILED_SC_INSNS", 0xb3)},
    {"PAPI_FUL_ICY", NATIVE("DUAL_ISSUE_CYCLES", 0x94)},
    {"PAPI_FUL_CCY", NATIVE("TWO_INSNS_CYCLES", 0xb6)},
    {"PAPI_STL_CCY", NATIVE("NO_INSN_CYCLES", 0x35)},
)};
// clang-format on

const struct model pmc__mips_models[] = {
    {"mips-74k", nullptr, &mips_74k},
    {0},
};
