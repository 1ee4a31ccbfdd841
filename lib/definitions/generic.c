/* The definitions that apply to every CPU, and the generic events used on a CPU with no table. */
#include "definitions/table.h"

// clang-format off
const struct table pmc__common_table = {.entries = ENTRIES(
    {"loads-and-stores", SUM(NAMED(1, "loads"), NAMED(1, "stores"))},
    {"l1-misses", SUM(NAMED(1, "l1d-misses"), NAMED(1, "l1i-misses"))},
    {"llc-accesses", SAME_AS("l3-accesses")},
    {"llc-misses", SAME_AS("l3-misses")},
    {"tlb-misses", SUM(NAMED(1, "dtlb-misses"), NAMED(1, "itlb-misses"))},
    {"retired-branch-misses", SAME_AS("branch-misses")},
    {"PAPI_BR_MSP", SAME_AS("retired-branch-misses"), "all kinds of branch"},
    {"PAPI_L2_TCM", SAME_AS("l2-misses")},
    {"PAPI_L2_DCM", SAME_AS("l2d-misses")},
    {"PAPI_TLB_DM", SAME_AS("dtlb-misses")},
    {"PAPI_TLB_IM", SAME_AS("itlb-misses")},
    {"PAPI_TLB_TL", SUM(NAMED(1, "PAPI_TLB_DM"), NAMED(1, "PAPI_TLB_IM"))},
)};

#define LOADS_ONLY "the kernel's generic event, which on most CPUs counts only loads"

const struct table pmc__generic_table = {"generic", nullptr, &pmc__common_table, ENTRIES(
    {"l1d-accesses", SAME_AS("L1-dcache-loads"), LOADS_ONLY},
    {"l1d-misses", SAME_AS("L1-dcache-load-misses"), LOADS_ONLY},
    {"l1i-accesses", SAME_AS("L1-icache-loads")},
    {"l1i-misses", SAME_AS("L1-icache-load-misses")},
    {"llc-accesses", SAME_AS("LLC-loads"), LOADS_ONLY},
    {"llc-misses", SAME_AS("LLC-load-misses"), LOADS_ONLY},
    {"dtlb-misses", SAME_AS("dTLB-load-misses"), LOADS_ONLY},
    {"itlb-misses", SAME_AS("iTLB-load-misses")},
)};
// clang-format on
