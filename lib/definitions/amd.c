/* AMD Zen. A code is umask << 8 | event, with the event's top four bits at bit 32. Event 3 takes a
 * pair of the six counters. */
#include "definitions/table.h"

#define DISPATCHED "counted at dispatch, so mispredicted paths count too"
#define NO_L2_PREFETCH "without the L2's own prefetches"
#define NO_X87 "SSE and AVX, not x87"
#define NO_PRECISION \
    "this core does not distinguish single from double precision; `flops` counts both"
#define NO_L3 "only the shared amd_l3 PMU sees the L3 of this core"
#define L1_FILLS "data requests of the L1 only, without L2 prefetches or instruction fetches"

#define COUNTS_OPERATIONS "this core counts floating-point operations, but not instructions"
#define BOTH_TLB_LEVELS "misses of the first-level TLB, which the second may serve"
#define DEMAND_FILLS "demand requests of the L1 data cache only"

/* The low four bits of the umask select a type of scalar micro-op, and the high four of vector. */
#define FP_TYPE(name, type)                                                   \
    SUM(TERM(1, "fp_ops_retired_by_type.scalar_" name, (type) << 8 | 0x0a),   \
        TERM(1, "fp_ops_retired_by_type.vector_" name, (type) << 12 | 0x0a)), \
        "of micro-ops"

// clang-format off
static const struct table zen1 = {"zen1", "AMD Zen 1", &pmc__common_table, ENTRIES(
    {"conditional-branches", NATIVE("ex_ret_cond", 0xd1)},
    {"unconditional-branches", SUM(NAMED(1, "branches"), NAMED(-1, "conditional-branches"))},
    {"untaken-branches", SUM(NAMED(1, "branches"), TERM(-1, "ex_ret_brn_tkn", 0xc4))},
    {"taken-branches", SUM(NAMED(1, "conditional-branches"), NAMED(-1, "untaken-branches"))},
    {"loads", NATIVE("ls_dispatch.loads", 0x0529), DISPATCHED},
    {"stores", NATIVE("ls_dispatch.stores", 0x0629), DISPATCHED},
    {"l1d-accesses", NATIVE("ls_dispatch.all", 0x0729)},
    {"l1d-misses", NATIVE("ls_mab_alloc.all", 0x0b41)},
    {"l1i-accesses", NATIVE("ic_fw32", 0x80)},
    {"l1i-misses", SAME_AS("l2i-accesses")},
    {"l2-accesses", NATIVE("l2_cache_req_stat.all", 0xff64), NO_L2_PREFETCH},
    {"l2-misses", NATIVE("l2_cache_req_stat.ic_dc_miss_in_l2", 0x0964), NO_L2_PREFETCH},
    {"l2d-accesses", NATIVE("l2_cache_req_stat.dc_access_in_l2", 0xf864), NO_L2_PREFETCH},
    {"l2d-misses", NATIVE("l2_cache_req_stat.ls_rd_blk_c", 0x0864), NO_L2_PREFETCH},
    {"l2i-accesses", NATIVE("l2_cache_req_stat.ic_access_in_l2", 0x0764)},
    {"l2i-misses", NATIVE("l2_cache_req_stat.ic_fill_miss", 0x0164)},
    {"l3-accesses", OMITTED(NO_L3)},
    {"l3-misses", OMITTED(NO_L3)},
    {"dtlb-misses", NATIVE("ls_l1_d_tlb_miss.all_l2_miss", 0xf045)},
    {"itlb-misses", NATIVE("bp_l1_tlb_miss_l2_miss", 0x85)},
    {"flops", NATIVE("fp_ret_sse_avx_ops.all", 0xff03), NO_X87},
    {"flops-sp", NATIVE("fp_ret_sse_avx_ops.single", 0x0f03), NO_X87},
    {"flops-dp", NATIVE("fp_ret_sse_avx_ops.double", 0xf003), NO_X87},
    {"vector-instructions", OMITTED("this core counts scalar and packed instructions together")},
    {"l2-read-bytes", SUM(NAMED(64, "l1-misses"))},
    {"l3-read-bytes", SUM(NAMED(64, "l2-misses"), TERM(64, "l2_pf_miss_l2_hit_l3", 0xff71),
                          TERM(64, "l2_pf_miss_l2_l3", 0xff72))},
    {"local-memory-accesses", NATIVE("ls_refills_from_sys.ls_mabresp_lcl_dram", 0x0843),
     DEMAND_FILLS},
    {"remote-memory-accesses", NATIVE("ls_refills_from_sys.ls_mabresp_rmt_dram", 0x4043),
     DEMAND_FILLS},
    {"PAPI_L2_DCH", NATIVE("l2_cache_req_stat.dc_hit_in_l2", 0xf064), NO_L2_PREFETCH},
    {"PAPI_L2_DCR", NATIVE("l2_request_g1.data_reads", 0xa060), NO_L2_PREFETCH},
    {"PAPI_L2_ICH", NATIVE("l2_cache_req_stat.ic_hit_in_l2", 0x0664)},
    {"PAPI_L2_ICR", SAME_AS("l2i-accesses")},
    {"PAPI_L2_TCH", NATIVE("l2_cache_req_stat.ic_dc_hit_in_l2", 0xf664), NO_L2_PREFETCH},
    {"PAPI_TLB_DM", NATIVE("ls_l1_d_tlb_miss.all", 0xff45), BOTH_TLB_LEVELS},
    {"PAPI_TLB_IM", SUM(TERM(1, "bp_l1_tlb_miss_l2_tlb_hit", 0x84), NAMED(1, "itlb-misses")),
     BOTH_TLB_LEVELS},
    {"PAPI_FP_INS", OMITTED(COUNTS_OPERATIONS)},
    {"PAPI_FAD_INS", OMITTED(COUNTS_OPERATIONS)},
    {"PAPI_FML_INS", OMITTED(COUNTS_OPERATIONS)},
    {"PAPI_FDV_INS", OMITTED(COUNTS_OPERATIONS)},
    {"PAPI_FSQ_INS", OMITTED(COUNTS_OPERATIONS)},
)};

/* Linux 6.1 programs Zen 1's stall events on the later cores too, where they count nothing. */
static const struct table zen2 = {"zen2", "AMD Zen 2", &zen1, ENTRIES(
    {"stalled-cycles-frontend", NATIVE("de_op_queue_empty", 0xa9), .replaces_generic = true},
    {"stalled-cycles-backend", OMITTED("this core has no event for back-end stall cycles"),
     .replaces_generic = true},
    {"itlb-misses", NATIVE("bp_l1_tlb_miss_l2_tlb_miss", 0xff85)},
    {"flops-sp", OMITTED(NO_PRECISION)},
    {"flops-dp", OMITTED(NO_PRECISION)},
    {"PAPI_BR_MSP", NATIVE("ex_ret_msprd_brnch_instr_dir_msmtch", 0x1000000c7)},
    {"PAPI_BR_PRC", SUM(NAMED(1, "conditional-branches"), NAMED(-1, "PAPI_BR_MSP"))},
)};

static const struct table zen3 = {"zen3", "AMD Zen 3", &zen2, ENTRIES(
    {"l1d-misses", NATIVE("ls_any_fills_from_sys.all", 0x5f44)},
    {"l1i-accesses", NATIVE("ic_tag_hit_miss.all_instruction_cache_accesses", 0x100001f8e)},
    {"l3-accesses", NATIVE("ls_any_fills_from_sys.beyond_l2", 0x5e44), L1_FILLS},
    {"l3-misses", NATIVE("ls_any_fills_from_sys.beyond_ccx", 0x5c44), L1_FILLS},
    {"local-memory-accesses", NATIVE("ls_any_fills_from_sys.dram_io_near", 0x0844), L1_FILLS},
    {"remote-memory-accesses", NATIVE("ls_any_fills_from_sys.dram_io_far", 0x4044), L1_FILLS},
)};

static const struct table zen4 = {"zen4", "AMD Zen 4", &zen3, ENTRIES(
    {"ref-cycles", NATIVE("ls_not_halted_p0_cyc.p0_freq_cyc", 0x100000120)},
    {"l1d-misses", NATIVE("ls_any_fills_from_sys.all", 0xff44)},
    {"l3-accesses", NATIVE("ls_any_fills_from_sys.beyond_l2", 0xde44), L1_FILLS},
    {"l3-misses", NATIVE("ls_any_fills_from_sys.beyond_ccx", 0xdc44), L1_FILLS},
    {"itlb-misses", NATIVE("bp_l1_tlb_miss_l2_tlb_miss.all", 0x0f85)},
    {"flops", NATIVE("fp_ret_sse_avx_ops.all", 0x1f03), NO_X87},
    {"vector-instructions", NATIVE("fp_ops_retired_by_type.vector_all", 0xf00a),
     "floating-point micro-ops only"},
    {"pipeline-slots", SUM(NAMED(6, "cycles")),
     "with SMT, includes the slots that the sibling thread used"},
    {"retiring-slots", NATIVE("ex_ret_ops", 0xc1)},
    {"frontend-bound-slots", NATIVE("de_no_dispatch_per_slot.no_ops_from_frontend", 0x1000001a0)},
    {"backend-bound-slots", NATIVE("de_no_dispatch_per_slot.backend_stalls", 0x100001ea0)},
    {"bad-speculation-slots",
     SUM(TERM(1, "de_src_op_disp.all", 0x07aa), NAMED(-1, "retiring-slots"))},
    {"PAPI_FP_INS", FP_TYPE("all", 0xf)},
    {"PAPI_FAD_INS", FP_TYPE("add", 0x1)},
    {"PAPI_FML_INS", FP_TYPE("mul", 0x3)},
    {"PAPI_FMA_INS", FP_TYPE("mac", 0x4)},
    {"PAPI_FDV_INS", FP_TYPE("div", 0x5)},
    {"PAPI_FSQ_INS", FP_TYPE("sqrt", 0x6)},
)};

/* The top three bits of event 3's umask choose a data type, the low four the operations. */
static const struct table zen5 = {"zen5", "AMD Zen 5", &zen4, ENTRIES(
    {"flops", NATIVE("fp_ret_sse_avx_ops.all", 0x0f03), NO_X87},
    {"flops-sp",
     SUM(TERM(1, "fp_ret_sse_avx_ops.scalar_single", 0x4f03),
         TERM(1, "fp_ret_sse_avx_ops.packed_single", 0x6f03)),
     NO_X87},
    {"flops-dp",
     SUM(TERM(1, "fp_ret_sse_avx_ops.scalar_double", 0x8f03),
         TERM(1, "fp_ret_sse_avx_ops.packed_double", 0xaf03)),
     NO_X87},
    {"pipeline-slots", SUM(NAMED(8, "cycles")),
     "with SMT, includes the slots that the sibling thread used"},
)};

static const struct table zen6 = {"zen6", "AMD Zen 6", &zen5, ENTRIES(
    {"l1i-accesses", OMITTED("this core has no event for instruction cache hits")},
    {"flops-hp",
     SUM(TERM(1, "fp_ret_sse_avx_ops.scalar_half", 0xcf03),
         TERM(1, "fp_ret_sse_avx_ops.packed_half", 0xef03))},
)};
// clang-format on

const struct model pmc__amd_models[] = {
    {"amd-17-[0125]?", nullptr, &zen1},
    {"amd-17-??", nullptr, &zen2},
    {"amd-19-[02345]?", nullptr, &zen3},
    {"amd-19-??", nullptr, &zen4},
    {"amd-1a-[012467]? amd-1a-d[0-7]", nullptr, &zen5},
    {"amd-1a-[589acde]?", nullptr, &zen6},
    {0},
};
