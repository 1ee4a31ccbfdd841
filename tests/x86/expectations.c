#include "expectations.h"

#include "../guest/pmu/geometry.h"
#include "support/support.h"

#include <math.h>
#include <string.h>

struct expectation {
    const char *event;
    double count;
};

static double find_count(const struct expectation *expectations, int count, const char *event)
{
    for (int i = 0; i < count; i++)
        if (strcmp(expectations[i].event, event) == 0)
            return expectations[i].count;
    return NAN;
}

static bool misses_cache(const struct workload *workload, unsigned level)
{
    return workload->pattern && workload->pattern->missed_cache_levels >= level;
}

static double count_branches(const struct workload *workload)
{
    return 1 + workload->taken_branches + workload->untaken_branches +
           workload->unconditional_branches;
}

static double get_instruction_count(const char *event, const struct core_type *core,
                                    const struct workload *workload)
{
    /* Intel counts only arithmetic, and an FMA twice. AMD counts floating-point micro-operations.
     */
    static const double intel_vector_counts[] = {
        [PACKED_ARITHMETIC] = 1, [PACKED_FMA] = 2, [PACKED_MOVE] = 0};
    const struct expectation expectations[] = {
        {"instructions", 2 + workload->instructions},
        {"branches", count_branches(workload)},
        {"branch-misses", workload->mispredictions},
        {"conditional-branches", 1 + workload->taken_branches + workload->untaken_branches},
        {"taken-branches", 1 + workload->taken_branches},
        {"untaken-branches", workload->untaken_branches},
        {"unconditional-branches", workload->unconditional_branches},
        {"flops", workload->single_flops + workload->double_flops},
        {"flops-sp", workload->single_flops},
        {"flops-dp", workload->double_flops},
        {"vector-instructions", core->microarchitecture == ZEN5
                                    ? workload->simd_kind != NOT_PACKED
                                    : intel_vector_counts[workload->simd_kind]},
    };

    return find_count(expectations, COUNT_OF(expectations), event);
}

/* The exceptions are the ones that the presets' descriptions state. */
static double get_memory_count(const char *event, const struct core_type *core,
                               const struct workload *workload)
{
    enum access access = workload->access;
    bool is_zen = core->microarchitecture == ZEN5;
    bool is_fetch = access == FETCH;
    double loads = access == LOAD || access == READ_MODIFY_WRITE || access == LOAD_AND_STORE;
    double stores = access == STORE || access == READ_MODIFY_WRITE || access == LOAD_AND_STORE;
    double l1_misses = misses_cache(workload, 1);
    double l2_misses = misses_cache(workload, 2);
    double counted_l1_misses =
        core->microarchitecture == GRACEMONT && access == STORE ? 0 : l1_misses;
    double l3_accesses = is_zen && is_fetch ? 0 : l2_misses;
    double l3_misses = l3_accesses * misses_cache(workload, 3);
    double walks = workload->pattern && workload->pattern->walks_page_table;
    const struct expectation expectations[] = {
        {"loads", loads},
        {"stores", stores},
        {"loads-and-stores", loads + stores},
        {"l1d-accesses", is_zen && access == READ_MODIFY_WRITE ? 1 : loads + stores},
        {"l1d-misses", !is_fetch * counted_l1_misses},
        /* The emulator fetches again after each branch and each AVX-512 instruction. */
        {"l1i-accesses", count_branches(workload) + workload->needs_avx512},
        {"l1i-misses", is_fetch * l1_misses},
        {"l1-misses", counted_l1_misses},
        {"l2-accesses", l1_misses},
        {"l2d-accesses", !is_fetch * l1_misses},
        {"l2i-accesses", is_fetch * l1_misses},
        {"l2-misses", l2_misses},
        {"l2d-misses", !is_fetch * l2_misses},
        {"l2i-misses", is_fetch * l2_misses},
        {"l3-accesses", l3_accesses},
        {"l3-misses", l3_misses},
        {"llc-accesses", l3_accesses},
        {"llc-misses", l3_misses},
        {"dtlb-misses", !is_fetch * walks},
        {"itlb-misses", is_fetch * walks},
        {"tlb-misses", walks},
    };

    return find_count(expectations, COUNT_OF(expectations), event);
}

/* AMD attributes the recovery from a misprediction to the front end; Intel, to bad speculation. */
static double get_pipeline_count(const char *event, const struct core_type *core,
                                 const struct workload *workload)
{
    bool is_zen = core->microarchitecture == ZEN5;
    double width = core->pipeline_width;
    double miss_stalls = L1_MISS_STALL_CYCLES * misses_cache(workload, 1);
    double retiring = 2 + workload->instructions;
    double wrong_path = MISPREDICTION_WRONG_PATH_CYCLES * workload->mispredictions;
    double recovery = MISPREDICTION_RECOVERY_CYCLES * workload->mispredictions;
    double speculation = wrong_path + !is_zen * recovery;
    double frontend = MISPREDICTION_FRONTEND_CYCLES * workload->mispredictions + is_zen * recovery +
                      (workload->access == FETCH) * miss_stalls;
    double backend = (workload->access == LOAD) * miss_stalls;
    double cycles = retiring + speculation + frontend + backend;
    const struct expectation expectations[] = {
        {"cycles", cycles},
        {"ref-cycles", cycles},
        {"stalled-cycles-frontend", frontend},
        /* On Intel: the cycles in which no micro-operation executes, whatever the cause. */
        {"stalled-cycles-backend", is_zen ? backend : cycles - retiring - wrong_path},
        {"pipeline-slots", width * cycles},
        {"retiring-slots", retiring},
        {"bad-speculation-slots", width * speculation},
        {"frontend-bound-slots", width * frontend + (width - 1) * retiring},
        {"backend-bound-slots", width * backend},
    };

    return find_count(expectations, COUNT_OF(expectations), event);
}

static double get_papi_cache_count(const char *event, const struct core_type *core,
                                   const struct workload *workload)
{
    bool is_zen = core->microarchitecture == ZEN5;
    double load = workload->access == LOAD, store = workload->access == STORE;
    double fetch = workload->access == FETCH, data = load + store;
    double l1_misses = misses_cache(workload, 1), l2_misses = misses_cache(workload, 2);
    double l2_hits = l1_misses - l2_misses;
    double tlb_misses = workload->pattern && (is_zen ? workload->pattern->misses_l1_tlb
                                                     : workload->pattern->walks_page_table);
    const struct expectation expectations[] = {
        {"PAPI_CA_CLN", store * l2_misses},
        {"PAPI_L1_LDM", load * l1_misses},
        {"PAPI_L1_STM", store * l1_misses},
        {"PAPI_L2_DCH", data * l2_hits},
        {"PAPI_L2_DCM", data * l2_misses},
        {"PAPI_L2_DCR", load * l1_misses},
        {"PAPI_L2_DCW", store * l1_misses},
        {"PAPI_L2_ICH", fetch * l2_hits},
        {"PAPI_L2_ICR", fetch * l1_misses},
        {"PAPI_L2_LDM", load * l2_misses},
        {"PAPI_L2_STM", store * l2_misses},
        {"PAPI_L2_TCH", l2_hits},
        {"PAPI_L2_TCM", l2_misses},
        {"PAPI_L2_TCR", (load + fetch) * l1_misses},
        {"PAPI_L2_TCW", store * l1_misses},
        {"PAPI_L3_DCA", data * l2_misses},
        {"PAPI_L3_DCR", load * l2_misses},
        {"PAPI_L3_DCW", store * l2_misses},
        {"PAPI_L3_ICA", fetch * l2_misses},
        {"PAPI_L3_ICR", fetch * l2_misses},
        {"PAPI_L3_LDM", load * misses_cache(workload, 3)},
        {"PAPI_L3_TCR", (load + fetch) * l2_misses},
        {"PAPI_L3_TCW", store * l2_misses},
        {"PAPI_TLB_DM", data * tlb_misses},
        {"PAPI_TLB_IM", fetch * tlb_misses},
        {"PAPI_TLB_TL", tlb_misses},
        {"l2-read-bytes", LINE_SIZE * l1_misses},
        {"l3-read-bytes", LINE_SIZE * l2_misses},
    };

    return find_count(expectations, COUNT_OF(expectations), event);
}

static double get_papi_instruction_count(const char *event, const struct core_type *core,
                                         const struct workload *workload)
{
    double conditional_misses = workload->unconditional_branches ? 0 : workload->mispredictions;
    double vectors = get_instruction_count("vector-instructions", core, workload);
    double scalars =
        workload->simd_kind == NOT_PACKED ? workload->single_flops + workload->double_flops : 0;
    const struct expectation expectations[] = {
        {"retired-branch-misses", workload->mispredictions},
        {"PAPI_BR_MSP", conditional_misses},
        {"PAPI_BR_PRC",
         get_instruction_count("conditional-branches", core, workload) - conditional_misses},
        {"PAPI_FP_INS", vectors + (core->microarchitecture == ZEN5 ? scalars > 0 : scalars)},
        {"PAPI_VEC_SP", workload->single_flops > 0 ? vectors : 0},
        {"PAPI_VEC_DP", workload->double_flops > 0 ? vectors : 0},
    };

    return find_count(expectations, COUNT_OF(expectations), event);
}

bool is_emulated_preset(const char *name)
{
    static const char *const others[] = {
        "l2-write-bytes",         "l3-write-bytes", "local-memory-accesses",
        "remote-memory-accesses", "PAPI_PRF_DM",    "PAPI_MEM_WCY",
        "PAPI_STL_CCY",           "PAPI_FUL_CCY",   "PAPI_FUL_ICY",
        "PAPI_FAD_INS",           "PAPI_FML_INS",   "PAPI_FMA_INS",
        "PAPI_FDV_INS",           "PAPI_FSQ_INS",   "PAPI_CA_ITV"};

    for (int i = 0; i < COUNT_OF(others); i++)
        if (strcmp(name, others[i]) == 0)
            return false;
    return true;
}

double get_expected_count(const char *event, const struct core_type *core,
                          const struct workload *workload)
{
    double count = get_instruction_count(event, core, workload);

    if (isnan(count))
        count = get_memory_count(event, core, workload);
    if (isnan(count))
        count = get_papi_cache_count(event, core, workload);
    if (isnan(count))
        count = get_papi_instruction_count(event, core, workload);
    return isnan(count) ? get_pipeline_count(event, core, workload) : count;
}
