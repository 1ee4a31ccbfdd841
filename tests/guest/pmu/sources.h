/* Event sources: the elementary occurrences that the emulated core counts. A hardware event is a
 * weighted sum of them. */
#ifndef PMU_SOURCES_H
#define PMU_SOURCES_H

enum branch_kind {
    BRANCH_NOT_TAKEN, /* conditional */
    BRANCH_TAKEN,     /* conditional */
    BRANCH_JUMP,
    BRANCH_INDIRECT_JUMP,
    BRANCH_CALL,
    BRANCH_INDIRECT_CALL,
    BRANCH_RETURN,
    BRANCH_FAR, /* system calls, interrupts, exceptions and the returns from them */
    BRANCH_KIND_COUNT
};

enum requester { REQUESTER_LOAD, REQUESTER_STORE, REQUESTER_FETCH, REQUESTER_COUNT };

/* The level that satisfied a request. The TLBs have no LEVEL_3; LEVEL_MEMORY is a page walk. */
enum level { LEVEL_1, LEVEL_2, LEVEL_3, LEVEL_MEMORY, LEVEL_COUNT };

enum simd_operation {
    SIMD_ADD, /* also subtraction, and the horizontal forms */
    SIMD_MULTIPLY,
    SIMD_DIVIDE,   /* also square root */
    SIMD_FMA,      /* also dot product: two operations for each element */
    SIMD_ESTIMATE, /* minimum, maximum and the reciprocal estimates */
    SIMD_OTHER,    /* floating-point moves, logic, conversions and comparisons */
    SIMD_INTEGER,  /* also the rest of opcode maps 0F38 and 0F3A */
    SIMD_OPERATION_COUNT
};

/* Bit 0 is set for single precision; the other bits give the vector width. */
enum simd_format {
    SCALAR_DOUBLE,
    SCALAR_SINGLE,
    PACKED_128_DOUBLE,
    PACKED_128_SINGLE,
    PACKED_256_DOUBLE,
    PACKED_256_SINGLE,
    PACKED_512_DOUBLE,
    PACKED_512_SINGLE,
    SIMD_FORMAT_COUNT
};

enum source {
    /* Every cycle is exactly one of these six. The first two retire one micro-operation. */
    SOURCE_INSTRUCTION,
    SOURCE_REP_ITERATION,
    SOURCE_WRONG_PATH_CYCLE,
    SOURCE_RECOVERY_CYCLE,
    SOURCE_FRONTEND_STALL_CYCLE,
    SOURCE_BACKEND_STALL_CYCLE,

    SOURCE_BRANCH,                                            /* + enum branch_kind */
    SOURCE_MISPREDICTION = SOURCE_BRANCH + BRANCH_KIND_COUNT, /* + enum branch_kind */

    /* Retired instructions that only load, only store, or do both. */
    SOURCE_LOAD = SOURCE_MISPREDICTION + BRANCH_KIND_COUNT,
    SOURCE_STORE,
    SOURCE_LOAD_STORE,

    /* + LEVEL_COUNT * enum requester + enum level */
    SOURCE_CACHE,
    SOURCE_TLB = SOURCE_CACHE + REQUESTER_COUNT * LEVEL_COUNT,

    SOURCE_X87 = SOURCE_TLB + REQUESTER_COUNT * LEVEL_COUNT,
    SOURCE_SIMD, /* + SIMD_FORMAT_COUNT * enum simd_operation + enum simd_format */
    SOURCE_COUNT = SOURCE_SIMD + SIMD_OPERATION_COUNT * SIMD_FORMAT_COUNT
};

/* A bit mask with one bit for each enum source. */
typedef unsigned _BitInt(128) source_set;
static_assert(SOURCE_COUNT <= 128);

#define SOURCE_RANGE(first, count) ((((source_set)1 << (count)) - 1) << (first))
#define SOURCE(source) SOURCE_RANGE(source, 1)

constexpr source_set NO_SOURCES = 0;
constexpr source_set INSTRUCTIONS = SOURCE(SOURCE_INSTRUCTION);
constexpr source_set RETIRING_CYCLES = INSTRUCTIONS | SOURCE(SOURCE_REP_ITERATION);
constexpr source_set WRONG_PATH_CYCLES = SOURCE(SOURCE_WRONG_PATH_CYCLE);
constexpr source_set RECOVERY_CYCLES = SOURCE(SOURCE_RECOVERY_CYCLE);
constexpr source_set FRONTEND_STALLS = SOURCE(SOURCE_FRONTEND_STALL_CYCLE);
constexpr source_set BACKEND_STALLS = SOURCE(SOURCE_BACKEND_STALL_CYCLE);
constexpr source_set ISSUING_CYCLES = RETIRING_CYCLES | WRONG_PATH_CYCLES;
constexpr source_set MISSPECULATED_CYCLES = WRONG_PATH_CYCLES | RECOVERY_CYCLES;
constexpr source_set CYCLES = SOURCE_RANGE(SOURCE_INSTRUCTION, SOURCE_BRANCH);

#define BRANCHES(kind) SOURCE(SOURCE_BRANCH + BRANCH_##kind)
#define MISPREDICTED(branches) ((branches) << BRANCH_KIND_COUNT)
constexpr source_set ALL_BRANCHES = SOURCE_RANGE(SOURCE_BRANCH, BRANCH_KIND_COUNT);
constexpr source_set CONDITIONAL_BRANCHES = BRANCHES(NOT_TAKEN) | BRANCHES(TAKEN);
constexpr source_set TAKEN_BRANCHES = ALL_BRANCHES & ~BRANCHES(NOT_TAKEN);
constexpr source_set NEAR_TAKEN_BRANCHES = TAKEN_BRANCHES & ~BRANCHES(FAR);
constexpr source_set NEAR_CALLS = BRANCHES(CALL) | BRANCHES(INDIRECT_CALL);
constexpr source_set INDIRECT_BRANCHES = BRANCHES(INDIRECT_JUMP) | BRANCHES(INDIRECT_CALL);

constexpr source_set LOADS = SOURCE(SOURCE_LOAD) | SOURCE(SOURCE_LOAD_STORE);
constexpr source_set STORES = SOURCE(SOURCE_STORE) | SOURCE(SOURCE_LOAD_STORE);

/* `unit` is CACHE or TLB. */
#define REQUEST_SOURCE(unit, requester, level) \
    (SOURCE_##unit + LEVEL_COUNT * REQUESTER_##requester + LEVEL_##level)
#define HITS(unit, requester, level) SOURCE(REQUEST_SOURCE(unit, requester, level))
#define MISSES(unit, requester, level) \
    SOURCE_RANGE(REQUEST_SOURCE(unit, requester, level) + 1, LEVEL_MEMORY - LEVEL_##level)
#define DATA_HITS(level) (HITS(CACHE, LOAD, level) | HITS(CACHE, STORE, level))
#define DATA_MISSES(level) (MISSES(CACHE, LOAD, level) | MISSES(CACHE, STORE, level))
#define ALL_MISSES(level) (DATA_MISSES(level) | MISSES(CACHE, FETCH, level))
/* The sources that need a callback for each memory access. */
constexpr source_set MEMORY_SOURCES = SOURCE_RANGE(SOURCE_LOAD, SOURCE_X87 - SOURCE_LOAD);

#define SIMD_OPERATIONS(operation) \
    SOURCE_RANGE(SOURCE_SIMD + SIMD_FORMAT_COUNT * SIMD_##operation, SIMD_FORMAT_COUNT)
#define SIMD_FORMATS(format) ((source_set)0x01010101010101 << (SOURCE_SIMD + (format)))
#define SIMD_WIDTH(prefix) (SIMD_FORMATS(prefix##_DOUBLE) | SIMD_FORMATS(prefix##_SINGLE))
static_assert(SIMD_FORMAT_COUNT == 8 && SIMD_OPERATION_COUNT == 7, "SIMD_FORMATS assumes this");
constexpr source_set ALL_SIMD = SOURCE_RANGE(SOURCE_SIMD, SOURCE_COUNT - SOURCE_SIMD);
constexpr source_set FP_SIMD = ALL_SIMD & ~SIMD_OPERATIONS(INTEGER);
constexpr source_set FP_ARITHMETIC = FP_SIMD & ~SIMD_OPERATIONS(OTHER);

#endif
