/* The sizes and penalties of the emulated core. Tests derive expected counts from them. */
#ifndef PMU_GEOMETRY_H
#define PMU_GEOMETRY_H

/* The caches and TLBs are virtually tagged, with LRU replacement. Writing CR3 empties them. */
enum {
    LINE_SIZE = 64,
    GUEST_PAGE_SIZE = 4096,
    WAY_COUNT = 8,
    L1_LINE_COUNT = 32 * 1024 / LINE_SIZE, /* one cache for data and one for instructions */
    L2_LINE_COUNT = 128 * 1024 / LINE_SIZE,
    L3_LINE_COUNT = 256 * 1024 / LINE_SIZE,
    L1_TLB_ENTRY_COUNT = 64, /* one TLB for data and one for instructions */
    L2_TLB_ENTRY_COUNT = 512,
};

/* An instruction takes one cycle. These penalties are added only while an enabled counter of the
 * CPU counts stalls or pipeline slots, so that otherwise a cycle is an instruction. */
enum {
    MISPREDICTION_WRONG_PATH_CYCLES = 1,
    MISPREDICTION_RECOVERY_CYCLES = 2,
    MISPREDICTION_FRONTEND_CYCLES = 3,
    L1_MISS_STALL_CYCLES = 5, /* in the back end for a load, in the front end for a fetch */
};

enum { COUNTER_WIDTH = 48 };

#endif
