/* The names and descriptions of PAPI's presets. libpmcapi defines their events for each CPU. */
#include "addons/papi/event.h"

enum {
    MSC = PAPI_PRESET_BIT_MSC,
    INS = PAPI_PRESET_BIT_INS,
    IDL = PAPI_PRESET_BIT_IDL,
    BR = PAPI_PRESET_BIT_BR,
    CND = PAPI_PRESET_BIT_CND,
    MEM = PAPI_PRESET_BIT_MEM,
    CACH = PAPI_PRESET_BIT_CACH,
    L1 = PAPI_PRESET_BIT_L1,
    L2 = PAPI_PRESET_BIT_L2,
    L3 = PAPI_PRESET_BIT_L3,
    TLB = PAPI_PRESET_BIT_TLB,
    FP = PAPI_PRESET_BIT_FP,
};

#define PRESET(suffix, flags, summary)                             \
    [PAPI_##suffix - PAPI_PRESET_MASK] = {.name = "PAPI_" #suffix, \
                                          .code = PAPI_##suffix,   \
                                          .categories = (flags),   \
                                          .description = (summary)}

#define CACHE(level, suffix, flags, summary) \
    PRESET(level##_##suffix, CACH | (level) | (flags), #level " " summary)

#define CACHE_KIND(level, kind, flags, summary)          \
    CACHE(level, kind##A, flags, summary " accesses"),   \
        CACHE(level, kind##H, flags, summary " hits"),   \
        CACHE(level, kind##M, flags, summary " misses"), \
        CACHE(level, kind##R, flags, summary " reads"),  \
        CACHE(level, kind##W, flags, summary " writes")

#define CACHE_LEVEL(level)                                                                         \
    CACHE_KIND(level, DC, 0, "data"), CACHE_KIND(level, IC, INS, "instruction"),                   \
        CACHE_KIND(level, TC, 0, "data and instruction"), CACHE(level, LDM, 0, "misses of loads"), \
        CACHE(level, STM, 0, "misses of stores")

struct event pmc__papi_presets[PAPI_END_idx] = {
    CACHE_LEVEL(L1),
    CACHE_LEVEL(L2),
    CACHE_LEVEL(L3),
    PRESET(BRU_IDL, IDL | BR, "Idle cycles of the branch units"),
    PRESET(BR_CN, BR | CND, "Conditional branches"),
    PRESET(BR_INS, BR, "Branches"),
    PRESET(BR_MSP, BR | CND, "Mispredicted branches"),
    PRESET(BR_NTK, BR | CND, "Conditional branches that fell through"),
    PRESET(BR_PRC, BR | CND, "Conditional branches predicted correctly"),
    PRESET(BR_TKN, BR | CND, "Taken conditional branches"),
    PRESET(BR_UCN, BR | CND, "Unconditional branches"),
    PRESET(BTAC_M, BR, "Branch target address cache misses"),
    PRESET(CA_CLN, CACH, "Requests to own a clean cache line"),
    PRESET(CA_INV, CACH, "Requests to invalidate a cache line"),
    PRESET(CA_ITV, CACH, "Cache lines requested from another cache"),
    PRESET(CA_SHR, CACH, "Requests to own a shared cache line"),
    PRESET(CA_SNP, CACH, "Snoop requests"),
    PRESET(CSR_FAL, CND | MEM, "Conditional stores that failed"),
    PRESET(CSR_SUC, CND | MEM, "Conditional stores that succeeded"),
    PRESET(CSR_TOT, CND | MEM, "Conditional stores"),
    PRESET(DP_OPS, INS | FP, "Double-precision FLOPs"),
    PRESET(FAD_INS, INS | FP, "Floating-point additions"),
    PRESET(FDV_INS, INS | FP, "Floating-point divisions"),
    PRESET(FMA_INS, INS | FP, "Fused multiply-add instructions"),
    PRESET(FML_INS, INS | FP, "Floating-point multiplications"),
    PRESET(FNV_INS, INS | FP, "Floating-point reciprocals"),
    PRESET(FPU_IDL, IDL | FP, "Idle cycles of the floating-point units"),
    PRESET(FP_INS, INS | FP, "Instructions on floating-point numbers"),
    PRESET(FP_OPS, INS | FP, "FLOPs of any precision"),
    PRESET(FP_STAL, IDL | FP, "Stall cycles of the floating-point units"),
    PRESET(FSQ_INS, INS | FP, "Floating-point square roots"),
    PRESET(FUL_CCY, INS, "Cycles that retired at full width"),
    PRESET(FUL_ICY, INS, "Cycles that issued at full width"),
    PRESET(FXU_IDL, IDL, "Idle cycles of the integer units"),
    PRESET(HP_OPS, INS | FP, "Half-precision FLOPs"),
    PRESET(HW_INT, MSC, "Interrupts taken"),
    PRESET(INT_INS, INS, "Instructions on integers"),
    PRESET(LD_INS, MEM, "Loads"),
    PRESET(LST_INS, INS | MEM, "Loads and stores"),
    PRESET(LSU_IDL, IDL | MEM, "Idle cycles of the load and store units"),
    PRESET(MEM_RCY, MEM, "Stall cycles due to memory reads"),
    PRESET(MEM_SCY, MEM, "Stall cycles due to memory"),
    PRESET(MEM_WCY, MEM, "Stall cycles due to memory writes"),
    PRESET(PRF_DM, CACH, "Data prefetches that missed the cache"),
    PRESET(REF_CYC, MSC, "Cycles at a fixed rate while running"),
    PRESET(RES_STL, MSC | IDL, "Stall cycles due to a full resource"),
    PRESET(SP_OPS, INS | FP, "Single-precision FLOPs"),
    PRESET(SR_INS, MEM, "Stores"),
    PRESET(STL_CCY, INS, "Cycles that retired nothing"),
    PRESET(STL_ICY, INS, "Cycles that issued nothing"),
    PRESET(SYC_INS, MSC | INS, "Barriers and other synchronising instructions"),
    PRESET(TLB_DM, TLB, "Data TLB misses"),
    PRESET(TLB_IM, TLB | INS, "Instruction TLB misses"),
    PRESET(TLB_SD, TLB, "TLB entries flushed by another CPU"),
    PRESET(TLB_TL, TLB, "TLB misses, data and instruction"),
    PRESET(TOT_CYC, MSC, "Core clock cycles"),
    PRESET(TOT_IIS, INS, "Instructions sent for execution"),
    PRESET(TOT_INS, INS, "Instructions retired"),
    PRESET(VEC_DP, INS | FP, "Vector instructions in double precision"),
    PRESET(VEC_HP, INS | FP, "Vector instructions in half precision"),
    PRESET(VEC_INS, MSC, "Vector instructions"),
    PRESET(VEC_SP, INS | FP, "Vector instructions in single precision"),
};
