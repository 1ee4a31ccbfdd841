#include "definitions/names.h"

#include "util/compiler.h"
#include "util/parse.h"

#include <string.h>

static const struct preset_name names[] = {
    {"loads", "PAPI_LD_INS", "Load instructions"},
    {"stores", "PAPI_SR_INS", "Store instructions"},
    {"loads-and-stores", "PAPI_LST_INS", "Loads plus stores"},
    {"conditional-branches", "PAPI_BR_CN", "Conditional branches"},
    {"unconditional-branches", "PAPI_BR_UCN", "Jumps, calls and returns"},
    {"taken-branches", "PAPI_BR_TKN", "Conditional branches that were taken"},
    {"untaken-branches", "PAPI_BR_NTK", "Conditional branches that fell through"},
    {"retired-branch-misses", nullptr, "Mispredicted branches that retired"},
    {"l1d-accesses", "PAPI_L1_DCA", "L1 data cache reads and writes"},
    {"l1d-misses", "PAPI_L1_DCM", "Lines fetched into the L1 data cache"},
    {"l1i-accesses", "PAPI_L1_ICA", "L1 instruction cache look-ups"},
    {"l1i-misses", "PAPI_L1_ICM", "Lines fetched into the L1 instruction cache"},
    {"l1-misses", "PAPI_L1_TCM", "Lines fetched into either L1 cache"},
    {"l2-accesses", "PAPI_L2_TCA", "Requests to the L2 cache"},
    {"l2-misses", nullptr, "Requests that missed the L2 cache"},
    {"l2d-accesses", "PAPI_L2_DCA", "Requests to the L2 cache for data"},
    {"l2d-misses", nullptr, "Requests for data that missed the L2 cache"},
    {"l2i-accesses", "PAPI_L2_ICA", "Requests to the L2 cache for code"},
    {"l2i-misses", "PAPI_L2_ICM", "Requests for code that missed the L2 cache"},
    {"l3-accesses", "PAPI_L3_TCA", "This core's requests to the L3 cache"},
    {"l3-misses", "PAPI_L3_TCM", "This core's requests that missed the L3 cache"},
    {"llc-accesses", nullptr, "This core's requests to the last-level cache"},
    {"llc-misses", nullptr, "This core's requests that missed the last-level cache"},
    {"l2-read-bytes", nullptr, "Bytes that the L1 caches fetched from the L2"},
    {"l2-write-bytes", nullptr, "Bytes that the L1 data cache wrote back to the L2"},
    {"l3-read-bytes", nullptr, "Bytes that the L2 cache fetched from the L3 or memory"},
    {"l3-write-bytes", nullptr, "Bytes that the L2 cache wrote back to the L3 or memory"},
    {"local-memory-accesses", nullptr, "Reads served by the memory of this core's NUMA node"},
    {"remote-memory-accesses", nullptr, "Reads served by the memory of another NUMA node"},
    {"dtlb-misses", nullptr, "Page-table walks for data"},
    {"itlb-misses", nullptr, "Page-table walks for code"},
    {"tlb-misses", nullptr, "Page-table walks for data or code"},
    {"flops", "PAPI_FP_OPS", "Floating-point operations: one per lane, an FMA as two"},
    {"flops-sp", "PAPI_SP_OPS", "Single-precision operations: one per lane, an FMA as two"},
    {"flops-dp", "PAPI_DP_OPS", "Double-precision operations: one per lane, an FMA as two"},
    {"flops-hp", "PAPI_HP_OPS", "Half-precision operations: one per lane, an FMA as two"},
    {"vector-instructions", "PAPI_VEC_INS", "SIMD instructions"},
    {"pipeline-slots", nullptr, "Issue slots, each of which can hold one micro-op"},
    {"retiring-slots", nullptr, "Slots that did useful work"},
    {"bad-speculation-slots", nullptr, "Slots lost to mispredicted work"},
    {"frontend-bound-slots", nullptr, "Slots for which no micro-op had been fetched"},
    {"backend-bound-slots", nullptr, "Slots that execution could not accept"},
    /* These have no other name. */
    {"PAPI_BR_MSP", nullptr, "Mispredicted conditional branches"},
    {"PAPI_BR_PRC", nullptr, "Correctly predicted conditional branches"},
    {"PAPI_CA_CLN", nullptr, "Requests for exclusive access to a clean cache line"},
    {"PAPI_CA_ITV", nullptr, "Requests that needed a cache line intervention"},
    {"PAPI_CSR_FAL", nullptr, "Failed store-conditional instructions"},
    {"PAPI_CSR_TOT", nullptr, "Store-conditional instructions"},
    {"PAPI_FAD_INS", nullptr, "Floating-point add instructions"},
    {"PAPI_FDV_INS", nullptr, "Floating-point divide instructions"},
    {"PAPI_FMA_INS", nullptr, "Fused multiply-add instructions"},
    {"PAPI_FML_INS", nullptr, "Floating-point multiply instructions"},
    {"PAPI_FP_INS", nullptr, "Floating-point instructions"},
    {"PAPI_FSQ_INS", nullptr, "Floating-point square root instructions"},
    {"PAPI_FUL_CCY", nullptr, "Cycles that retire the maximum number of instructions"},
    {"PAPI_FUL_ICY", nullptr, "Cycles that issue the maximum number of instructions"},
    {"PAPI_FXU_IDL", nullptr, "Cycles in which the integer units are idle"},
    {"PAPI_HW_INT", nullptr, "Hardware interrupts"},
    {"PAPI_INT_INS", nullptr, "Integer instructions"},
    {"PAPI_L1_DCH", nullptr, "L1 data cache hits"},
    {"PAPI_L1_DCR", nullptr, "L1 data cache reads"},
    {"PAPI_L1_DCW", nullptr, "L1 data cache writes"},
    {"PAPI_L1_ICH", nullptr, "L1 instruction cache hits"},
    {"PAPI_L1_LDM", nullptr, "L1 cache misses of loads"},
    {"PAPI_L1_STM", nullptr, "L1 cache misses of stores"},
    {"PAPI_L1_TCA", nullptr, "Accesses to either L1 cache"},
    {"PAPI_L1_TCH", nullptr, "Hits in either L1 cache"},
    {"PAPI_L2_DCH", nullptr, "L2 cache hits for data"},
    {"PAPI_L2_DCM", nullptr, "L2 cache misses for data"},
    {"PAPI_L2_DCR", nullptr, "L2 cache reads of data"},
    {"PAPI_L2_DCW", nullptr, "L2 cache writes of data"},
    {"PAPI_L2_ICH", nullptr, "L2 cache hits for code"},
    {"PAPI_L2_ICR", nullptr, "L2 cache reads of code"},
    {"PAPI_L2_LDM", nullptr, "L2 cache misses of loads"},
    {"PAPI_L2_STM", nullptr, "L2 cache misses of stores"},
    {"PAPI_L2_TCH", nullptr, "L2 cache hits"},
    {"PAPI_L2_TCM", nullptr, "L2 cache misses"},
    {"PAPI_L2_TCR", nullptr, "L2 cache reads"},
    {"PAPI_L2_TCW", nullptr, "L2 cache writes"},
    {"PAPI_L3_DCA", nullptr, "L3 cache accesses for data"},
    {"PAPI_L3_DCM", nullptr, "L3 cache misses for data"},
    {"PAPI_L3_DCR", nullptr, "L3 cache reads of data"},
    {"PAPI_L3_DCW", nullptr, "L3 cache writes of data"},
    {"PAPI_L3_ICA", nullptr, "L3 cache accesses for code"},
    {"PAPI_L3_ICH", nullptr, "L3 cache hits for code"},
    {"PAPI_L3_ICM", nullptr, "L3 cache misses for code"},
    {"PAPI_L3_ICR", nullptr, "L3 cache reads of code"},
    {"PAPI_L3_LDM", nullptr, "L3 cache misses of loads"},
    {"PAPI_L3_STM", nullptr, "L3 cache misses of stores"},
    {"PAPI_L3_TCR", nullptr, "L3 cache reads"},
    {"PAPI_L3_TCW", nullptr, "L3 cache writes"},
    {"PAPI_MEM_SCY", nullptr, "Cycles stalled on memory accesses"},
    {"PAPI_MEM_WCY", nullptr, "Cycles stalled on memory writes"},
    {"PAPI_PRF_DM", nullptr, "Data prefetches that missed the cache"},
    {"PAPI_STL_CCY", nullptr, "Cycles that retire no instruction"},
    {"PAPI_SYC_INS", nullptr, "Synchronisation instructions"},
    {"PAPI_TLB_DM", nullptr, "Data TLB misses"},
    {"PAPI_TLB_IM", nullptr, "Instruction TLB misses"},
    {"PAPI_TLB_TL", nullptr, "Data and instruction TLB misses"},
    {"PAPI_TOT_IIS", nullptr, "Instructions issued"},
    {"PAPI_VEC_DP", nullptr, "Double-precision SIMD instructions"},
    {"PAPI_VEC_HP", nullptr, "Half-precision SIMD instructions"},
    {"PAPI_VEC_SP", nullptr, "Single-precision SIMD instructions"},
    /* The generic events. */
    {"cycles", "PAPI_TOT_CYC", nullptr},
    {"instructions", "PAPI_TOT_INS", nullptr},
    {"ref-cycles", "PAPI_REF_CYC", nullptr},
    {"branches", "PAPI_BR_INS", nullptr},
    {"branch-misses", nullptr, nullptr},
    {"stalled-cycles-frontend", "PAPI_STL_ICY", nullptr},
    {"stalled-cycles-backend", "PAPI_RES_STL", nullptr},
};

/* Arrays, not pointers, so that loading the library does not relocate them. */
static const char papi_only[][sizeof "PAPI_XXX_XXX"] = {
    "PAPI_BRU_IDL", "PAPI_BTAC_M",  "PAPI_CA_INV",  "PAPI_CA_SHR",  "PAPI_CA_SNP",
    "PAPI_CSR_SUC", "PAPI_FNV_INS", "PAPI_FPU_IDL", "PAPI_FP_STAL", "PAPI_L1_ICR",
    "PAPI_L1_ICW",  "PAPI_L1_TCR",  "PAPI_L1_TCW",  "PAPI_L2_ICW",  "PAPI_L3_DCH",
    "PAPI_L3_ICW",  "PAPI_L3_TCH",  "PAPI_LSU_IDL", "PAPI_MEM_RCY", "PAPI_TLB_SD",
};

const struct preset_name *pmc__get_preset_name(size_t index)
{
    return index < ARRAY_SIZE(names) ? &names[index] : nullptr;
}

const struct preset_name *pmc__find_preset_name(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (is_same_name(name, names[i].name))
            return &names[i];
    return nullptr;
}

const char *pmc__get_preset_unit(const struct preset_name *preset)
{
    return strstr(preset->name, "-bytes") ? "bytes" : "count";
}

#define PAPI_PREFIX "PAPI_"

static bool is_papi_name(const char *name)
{
    return strncasecmp(name, PAPI_PREFIX, strlen(PAPI_PREFIX)) == 0;
}

/* Both names must start with the prefix. */
static bool is_same_papi_name(const char *a, const char *b)
{
    return is_same_name(a + strlen(PAPI_PREFIX), b + strlen(PAPI_PREFIX));
}

bool pmc__is_papi_only_name(const char *name)
{
    if (!is_papi_name(name))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(papi_only); i++)
        if (is_same_papi_name(name, papi_only[i]))
            return true;
    return false;
}

const char *pmc__translate_papi_name(const char *name)
{
    if (!is_papi_name(name))
        return name;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (names[i].papi && is_same_papi_name(name, names[i].papi))
            return names[i].name;
    return name;
}

const char *pmc__get_papi_name(size_t index)
{
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if ((names[i].papi || is_papi_name(names[i].name)) && index-- == 0)
            return names[i].papi ?: names[i].name;
    return index < ARRAY_SIZE(papi_only) ? papi_only[index] : nullptr;
}

bool pmc__has_preset_fallback(const char *generic_name)
{
    return strcmp(generic_name, "ref-cycles") == 0 || strcmp(generic_name, "branches") == 0 ||
           strncmp(generic_name, "stalled-cycles-", strlen("stalled-cycles-")) == 0;
}
