/* Zen 5's core events, with the codes, names and meanings of Linux's pmu-events data. They are a
 * second opinion on the library's presets: never copy an entry from there.
 *
 * NO_SOURCES marks an event that exists but never occurs in the model, which has only 4 KB pages,
 * one core complex, no SMT and no prefetcher. */
#include "events.h"

constexpr source_set PACKED_SINGLES = SIMD_FORMATS(PACKED_128_SINGLE) |
                                      SIMD_FORMATS(PACKED_256_SINGLE) |
                                      SIMD_FORMATS(PACKED_512_SINGLE);
constexpr source_set PACKED_DOUBLES = SIMD_FORMATS(PACKED_128_DOUBLE) |
                                      SIMD_FORMATS(PACKED_256_DOUBLE) |
                                      SIMD_FORMATS(PACKED_512_DOUBLE);

/* clang-format off */
/* fp_ret_sse_avx_ops: bits 0 to 3 select operations, and bits 5 to 7 enumerate the formats. */
#define FLOP_EVENTS(format_bits, formats) \
    {0x03, (format_bits) | 0x01, (formats) & SIMD_OPERATIONS(ADD), UNIT_FLOPS, 0xe0}, \
    {0x03, (format_bits) | 0x02, (formats) & SIMD_OPERATIONS(MULTIPLY), UNIT_FLOPS, 0xe0}, \
    {0x03, (format_bits) | 0x04, (formats) & SIMD_OPERATIONS(DIVIDE), UNIT_FLOPS, 0xe0}, \
    {0x03, (format_bits) | 0x08, (formats) & SIMD_OPERATIONS(FMA), UNIT_FLOPS, 0xe0}

#define FILL_EVENTS(code) \
    {code, 0x01, DATA_HITS(2)},   /* local_l2 */ \
    {code, 0x02, DATA_HITS(3)},   /* local_ccx */ \
    {code, 0x04, NO_SOURCES},     /* near_cache */ \
    {code, 0x08, DATA_MISSES(3)}, /* dram_io_near */ \
    {code, 0x10, NO_SOURCES},     /* far_cache */ \
    {code, 0x40, NO_SOURCES},     /* dram_io_far */ \
    {code, 0x80, NO_SOURCES},     /* alternate_memories */ \
    {code, 0xff, DATA_MISSES(1)}  /* all */
/* clang-format on */

static const struct event_definition zen5_events[] = {
    FLOP_EVENTS(0x00, ALL_SIMD),
    FLOP_EVENTS(0x40, SIMD_FORMATS(SCALAR_SINGLE)),
    FLOP_EVENTS(0x60, PACKED_SINGLES),
    FLOP_EVENTS(0x80, SIMD_FORMATS(SCALAR_DOUBLE)),
    FLOP_EVENTS(0xa0, PACKED_DOUBLES),
    {0x08, 0x01, SOURCE(SOURCE_X87)},     /* fp_ops_retired_by_width.x87_uops_retired */
    {0x08, 0x02, NO_SOURCES},             /* .mmx_uops_retired */
    {0x08, 0x04, SIMD_WIDTH(SCALAR)},     /* .scalar_uops_retired */
    {0x08, 0x08, SIMD_WIDTH(PACKED_128)}, /* .pack_128_uops_retired */
    {0x08, 0x10, SIMD_WIDTH(PACKED_256)}, /* .pack_256_uops_retired */
    {0x08, 0x20, SIMD_WIDTH(PACKED_512)}, /* .pack_512_uops_retired */
    /* fp_ops_retired_by_type.scalar_all and .vector_all */
    {0x0a, 0x0f, FP_SIMD & SIMD_WIDTH(SCALAR)},
    {0x0a, 0xf0, FP_SIMD & ~SIMD_WIDTH(SCALAR)},
    {0x29, 0x01, SOURCE(SOURCE_LOAD)},       /* ls_dispatch.ld_dispatch */
    {0x29, 0x02, SOURCE(SOURCE_STORE)},      /* .store_dispatch */
    {0x29, 0x04, SOURCE(SOURCE_LOAD_STORE)}, /* .ld_st_dispatch */
    {0x41, 0x07, DATA_MISSES(1)},            /* ls_mab_alloc.load_store_allocations */
    {0x41, 0x08, NO_SOURCES},                /* .hardware_prefetcher_allocations */
    FILL_EVENTS(0x43),                       /* ls_dmnd_fills_from_sys */
    FILL_EVENTS(0x44),                       /* ls_any_fills_from_sys */
    /* ls_l1_d_tlb_miss: 4 KB pages that hit and that miss in the L2 TLB, then the other sizes */
    {0x45, 0x01, HITS(TLB, LOAD, 2) | HITS(TLB, STORE, 2)},
    {0x45, 0x10, MISSES(TLB, LOAD, 2) | MISSES(TLB, STORE, 2)},
    {0x45, 0x02, NO_SOURCES},
    {0x45, 0x04, NO_SOURCES},
    {0x45, 0x08, NO_SOURCES},
    {0x45, 0x20, NO_SOURCES},
    {0x45, 0x40, NO_SOURCES},
    {0x45, 0x80, NO_SOURCES},
    {0x60, 0x01, NO_SOURCES},                             /* l2_request_g1.group2 */
    {0x60, 0x02, NO_SOURCES},                             /* .l2_hw_pf */
    {0x60, 0x04, NO_SOURCES},                             /* .prefetch_l2_cmd */
    {0x60, 0x10, MISSES(CACHE, FETCH, 1)},                /* .cacheable_ic_read */
    {0x60, 0x20, NO_SOURCES},                             /* .ls_rd_blk_c_s */
    {0x60, 0x40, MISSES(CACHE, STORE, 1)},                /* .rd_blk_x */
    {0x60, 0x80, MISSES(CACHE, LOAD, 1)},                 /* .rd_blk_l */
    {0x60, 0x08, NO_SOURCES},                             /* only in Linux's generic cache events */
    {0x64, 0x01, MISSES(CACHE, FETCH, 2)},                /* l2_cache_req_stat.ic_fill_miss */
    {0x64, 0x02, HITS(CACHE, FETCH, 2)},                  /* .ic_fill_hit_s */
    {0x64, 0x04, NO_SOURCES},                             /* .ic_fill_hit_x */
    {0x64, 0x08, DATA_MISSES(2)},                         /* .ls_rd_blk_c */
    {0x64, 0x10, HITS(CACHE, STORE, 2)},                  /* .ls_rd_blk_x */
    {0x64, 0x20, NO_SOURCES},                             /* .ls_rd_blk_l_hit_s */
    {0x64, 0x40, HITS(CACHE, LOAD, 2)},                   /* .ls_rd_blk_l_hit_x */
    {0x64, 0x80, NO_SOURCES},                             /* .ls_rd_blk_cs */
    {0x76, 0x00, CYCLES},                                 /* ls_not_halted_cyc */
    {0x82, 0x00, HITS(CACHE, FETCH, 2)},                  /* ic_cache_fill_l2 */
    {0x83, 0x00, MISSES(CACHE, FETCH, 2)},                /* ic_cache_fill_sys */
    {0x84, 0x00, HITS(TLB, FETCH, 2)},                    /* bp_l1_tlb_miss_l2_tlb_hit */
    {0x85, 0x01, MISSES(TLB, FETCH, 2)},                  /* bp_l1_tlb_miss_l2_tlb_miss.if4k */
    {0x85, 0x02, NO_SOURCES},                             /* .if2m */
    {0x85, 0x04, NO_SOURCES},                             /* .if1g */
    {0x85, 0x08, NO_SOURCES},                             /* .coalesced_4k */
    {0x85, 0xff, MISSES(TLB, FETCH, 2)},                  /* Linux's generic iTLB-load-misses */
    {0xa9, 0x00, FRONTEND_STALLS | RECOVERY_CYCLES},      /* de_op_queue_empty */
    {0xaa, 0x01, NO_SOURCES},                             /* de_src_op_disp.x86_decoder */
    {0xaa, 0x02, ISSUING_CYCLES, UNIT_USED_SLOTS},        /* .op_cache */
    {0xaa, 0x07, ISSUING_CYCLES, UNIT_USED_SLOTS},        /* .all */
    {0xc0, 0x00, INSTRUCTIONS},                           /* ex_ret_instr */
    {0xc1, 0x00, RETIRING_CYCLES},                        /* ex_ret_ops */
    {0xc2, 0x00, ALL_BRANCHES},                           /* ex_ret_brn */
    {0xc3, 0x00, MISPREDICTED(ALL_BRANCHES)},             /* ex_ret_brn_misp */
    {0xc4, 0x00, TAKEN_BRANCHES},                         /* ex_ret_brn_tkn */
    {0xc5, 0x00, MISPREDICTED(TAKEN_BRANCHES)},           /* ex_ret_brn_tkn_misp */
    {0xc6, 0x00, BRANCHES(FAR)},                          /* ex_ret_brn_far */
    {0xc8, 0x00, BRANCHES(RETURN)},                       /* ex_ret_near_ret */
    {0xc9, 0x00, MISPREDICTED(BRANCHES(RETURN))},         /* ex_ret_near_ret_mispred */
    {0xca, 0x00, MISPREDICTED(INDIRECT_BRANCHES)},        /* ex_ret_brn_ind_misp */
    {0xcb, 0x01, SOURCE(SOURCE_X87)},                     /* ex_ret_mmx_fp_instr.x87 */
    {0xcb, 0x02, NO_SOURCES},                             /* .mmx */
    {0xcb, 0x04, ALL_SIMD},                               /* .sse */
    {0xcc, 0x00, INDIRECT_BRANCHES},                      /* ex_ret_ind_brch_instr */
    {0xd1, 0x00, CONDITIONAL_BRANCHES},                   /* ex_ret_cond */
    {0xd6, 0x01, FRONTEND_STALLS | MISSPECULATED_CYCLES}, /* ex_no_retire.empty */
    {0xd6, 0x02, BACKEND_STALLS},                         /* .not_complete */
    {0xd6, 0x08, NO_SOURCES},                             /* .other */
    {0xd6, 0x10, NO_SOURCES},                             /* .thread_not_selected */
    {0xd6, 0xa2, BACKEND_STALLS},                         /* .load_not_complete */
    {0x120, 0x01, CYCLES},                                /* ls_not_halted_p0_cyc.p0_freq_cyc */
    {0x18e, 0x07, HITS(CACHE, FETCH, 1)},   /* ic_tag_hit_miss.instruction_cache_hit */
    {0x18e, 0x18, MISSES(CACHE, FETCH, 1)}, /* .instruction_cache_miss */
    /* de_no_dispatch_per_slot: no_ops_from_frontend, backend_stalls and smt_contention */
    {0x1a0, 0x01, RETIRING_CYCLES | FRONTEND_STALLS | RECOVERY_CYCLES, UNIT_IDLE_SLOTS},
    {0x1a0, 0x1e, BACKEND_STALLS, UNIT_ALL_SLOTS},
    {0x1a0, 0x60, NO_SOURCES},
    {0x1c7, 0x00, MISPREDICTED(CONDITIONAL_BRANCHES)},   /* ex_ret_msprd_brnch_instr_dir_msmtch */
    {0x1c9, 0x00, ALL_BRANCHES & ~CONDITIONAL_BRANCHES}, /* ex_ret_uncond_brnch_instr */
    {},
};

const struct core_model zen5 = {zen5_events, .pipeline_width = 8, .general_counter_count = 6};
