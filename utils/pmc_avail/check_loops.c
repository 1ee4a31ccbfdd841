/* The loops with exact counts are written in assembly, so that no compiler option changes them. */
#include "pmc_avail/check_loops.h"

#include "common/tool.h"

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

constexpr unsigned long ITERATIONS = 1'000'000;
constexpr unsigned long LINE_COUNT = 8192;
constexpr unsigned long PAGE_COUNT = 1000;
constexpr unsigned long SLEEP_COUNT = 20;

/* Slightly more than a page, so that no prefetcher follows the stride and the lines are distributed
 * over the cache sets. */
constexpr int LINE_STRIDE = 4096 + 256 + 64;

/* Operands: %0 is the loop counter, %1 a scratch register and %2 the address of a word. */
#if defined(__x86_64__)
#define LOOP_BRANCH "dec %0\n jnz 1b\n"
#define LOAD "mov (%2), %1\n"
#define STORE "mov %1, (%2)\n"
#define FLUSH "clflush (%0)\n mfence"
#define CLOBBERED , "xmm0", "xmm1"
#define CLEAR "xorps %%xmm0, %%xmm0\n xorps %%xmm1, %%xmm1\n"
#define PACKED_ADD "addpd %%xmm1, %%xmm0\n"
#define FMA(width, type) "vfmadd231p" type " %%" width "mm1, %%" width "mm1, %%" width "mm0\n"
#define FMA_DOUBLE FMA("y", "d")
#define FMA_SINGLE FMA("y", "s")
#define WIDE_DOUBLE FMA("z", "d")
#define WIDE_SINGLE FMA("z", "s")
#define BEFORE_FMA "vxorps %%xmm0, %%xmm0, %%xmm0\n vxorps %%xmm1, %%xmm1, %%xmm1\n"
#define BEFORE_WIDE BEFORE_FMA
#define AFTER_FMA "vzeroupper\n"
#define FMA_BYTES (__builtin_cpu_supports("fma") ? 32 : 0)
#define WIDE_BYTES (__builtin_cpu_supports("avx512f") ? 64 : 0)
#elif defined(__aarch64__)
#define LOOP_BRANCH "subs %0, %0, #1\n b.ne 1b\n"
#define LOAD "ldr %1, [%2]\n"
#define STORE "str %1, [%2]\n"
#define FLUSH "dc civac, %0\n dsb ish"
#define CLOBBERED , "v0", "v1"
#define CLEAR "movi v0.2d, #0\n movi v1.2d, #0\n"
#define PACKED_ADD "fadd v0.2d, v0.2d, v1.2d\n"
#define FMA_DOUBLE "fmla v0.2d, v1.2d, v1.2d\n"
#define FMA_SINGLE "fmla v0.4s, v1.4s, v1.4s\n"
/* Encoded as words for assemblers without SVE: "fmla z0, p0/m, z1, z1" and "ptrue p0.b". */
#define WIDE_DOUBLE ".inst 0x65e10020\n"
#define WIDE_SINGLE ".inst 0x65a10020\n"
#define BEFORE_WIDE CLEAR ".inst 0x2518e3e0\n"
#define BEFORE_FMA CLEAR
#define AFTER_FMA ""
#define FMA_BYTES 16
#define WIDE_BYTES get_sve_bytes()

static int get_sve_bytes(void)
{
    int length = prctl(PR_SVE_GET_VL, 0L, 0L, 0L, 0L);

    return length < 0 ? 0 : length & PR_SVE_VL_LEN_MASK;
}
#elif defined(__arm__)
#define LOOP_BRANCH "subs %0, %0, #1\n bne 1b\n"
#define LOAD "ldr %1, [%2]\n"
#define STORE "str %1, [%2]\n"
#elif defined(__powerpc__)
#define LOOP_BRANCH "addic. %0, %0, -1\n bne 1b\n"
#define LOAD "lwz %1, 0(%2)\n"
#define STORE "stw %1, 0(%2)\n"
#define FLUSH "dcbf 0, %0\n sync"
#define POINTER "b"
#define CLOBBERED , "xer"
#elif defined(__mips__)
#define LOOP_BRANCH ".set push\n .set noreorder\n addiu %0, %0, -1\n bnez %0, 1b\n nop\n .set pop\n"
#define LOAD "lw %1, 0(%2)\n"
#define STORE "sw %1, 0(%2)\n"
#define LOOP_BRANCH_INSTRUCTIONS 3
#endif

#ifndef LOOP_BRANCH_INSTRUCTIONS
#define LOOP_BRANCH_INSTRUCTIONS 2
#endif
#ifndef POINTER
#define POINTER "r"
#endif
#ifndef CLOBBERED
#define CLOBBERED
#endif

#define DEFINE_RUN(name, before, body, after)                     \
    static void name(unsigned long iterations)                    \
    {                                                             \
        unsigned long word = 0;                                   \
        unsigned long scratch = 0;                                \
        __asm__ __volatile__(before "1:\n" body LOOP_BRANCH after \
                             : "+&r"(iterations), "+&r"(scratch)  \
                             : POINTER(&word)                     \
                             : "cc", "memory" CLOBBERED);         \
    }

#ifdef LOOP_BRANCH
DEFINE_RUN(run_empty, "", "", "")
DEFINE_RUN(run_loads, "", LOAD, "")
DEFINE_RUN(run_stores, "", STORE, "")
#define SCALAR(run) run
#else
#define SCALAR(run) nullptr
#endif

static double get_empty_size(void)
{
    return LOOP_BRANCH_INSTRUCTIONS;
}

const struct loop empty_loop = {"empty iterations", ITERATIONS, SCALAR(run_empty), nullptr,
                                get_empty_size};
const struct loop load_loop = {"loads", ITERATIONS, SCALAR(run_loads)};
const struct loop store_loop = {"stores", ITERATIONS, SCALAR(run_stores)};

#ifdef PACKED_ADD
DEFINE_RUN(run_packed, CLEAR, PACKED_ADD, "")
DEFINE_RUN(run_fma_double, BEFORE_FMA, FMA_DOUBLE, AFTER_FMA)
DEFINE_RUN(run_fma_single, BEFORE_FMA, FMA_SINGLE, AFTER_FMA)
DEFINE_RUN(run_wide_double, BEFORE_WIDE, WIDE_DOUBLE, AFTER_FMA)
DEFINE_RUN(run_wide_single, BEFORE_WIDE, WIDE_SINGLE, AFTER_FMA)
#define VECTOR(run) run
#else
#define VECTOR(run) nullptr
#define FMA_BYTES 0
#define WIDE_BYTES 0
#endif

static double get_fma_bytes(void)
{
    return FMA_BYTES;
}

static double get_wide_bytes(void)
{
    return WIDE_BYTES;
}

const struct loop packed_loop = {"vector adds", ITERATIONS, VECTOR(run_packed)};
const struct loop fma_double_loop = {"double FMAs", ITERATIONS, VECTOR(run_fma_double), nullptr,
                                     get_fma_bytes};
const struct loop fma_single_loop = {"single FMAs", ITERATIONS, VECTOR(run_fma_single), nullptr,
                                     get_fma_bytes};
const struct loop wide_double_loop = {"wide double FMAs", ITERATIONS, VECTOR(run_wide_double),
                                      nullptr, get_wide_bytes};
const struct loop wide_single_loop = {"wide single FMAs", ITERATIONS, VECTOR(run_wide_single),
                                      nullptr, get_wide_bytes};

static void run_double(unsigned long iterations)
{
    volatile double sum = 0;

    while (iterations--)
        sum = sum + 1;
}

static void run_single(unsigned long iterations)
{
    volatile float sum = 0;

    while (iterations--)
        sum = sum + 1;
}

const struct loop double_loop = {"double adds", ITERATIONS, run_double};
const struct loop single_loop = {"single adds", ITERATIONS, run_single};

/* Marsaglia's xorshift. The state persists across runs, so that the branch predictor never sees the
 * same sequence twice. */
static uint32_t get_random(void)
{
    static uint32_t state = 1;

    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

static void run_random(unsigned long iterations)
{
    while (iterations--)
        if (get_random() & 0x100)
            __asm__ __volatile__("nop");
}

const struct loop random_loop = {"random branches", ITERATIONS, run_random};

static char *map_anonymous(size_t size)
{
    char *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        tool_fail("cannot map %zu bytes: %s", size, strerror(errno));
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

static char *untouched_pages;
static size_t page_size;

static void prepare_pages(unsigned long pages)
{
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    if (untouched_pages)
        munmap(untouched_pages, pages * page_size);
    untouched_pages = map_anonymous(pages * page_size);
}

/* ASan would add page faults for its shadow memory. */
[[gnu::no_sanitize("address")]] static void run_pages(unsigned long pages)
{
    while (pages--)
        ((volatile char *)untouched_pages)[pages * page_size] = 1;
}

const struct loop page_loop = {"fresh pages", PAGE_COUNT, run_pages, prepare_pages};

static char *line_memory;

static void *volatile *get_line(size_t index)
{
    return (void *volatile *)(void *)(line_memory + index * LINE_STRIDE);
}

/* Sattolo's shuffle, which leaves one cycle through all the lines. */
static void link_lines(size_t lines)
{
    line_memory = map_anonymous(lines * LINE_STRIDE);
    for (size_t i = 0; i < lines; i++)
        *get_line(i) = (void *)get_line(i);
    for (size_t i = lines - 1; i > 0; i--) {
        size_t other_index = get_random() % i;
        void *target = *get_line(other_index);

        *get_line(other_index) = *get_line(i);
        *get_line(i) = target;
    }
}

static void prepare_lines(unsigned long lines)
{
    if (!line_memory)
        link_lines(lines);
#ifdef FLUSH
    for (size_t i = 0; i < lines; i++)
        __asm__ __volatile__(FLUSH : : "r"(get_line(i)) : "memory");
#else
    /* These CPUs cannot flush from user mode, but their caches are far smaller than this. */
    for (size_t i = 0; i < lines * LINE_STRIDE; i += 32)
        (void)((volatile char *)line_memory)[i];
#endif
}

static void run_lines(unsigned long lines)
{
    void *volatile *current = get_line(0);

    while (lines--)
        current = (void *volatile *)*current;
}

const struct loop cache_loop = {"uncached lines", LINE_COUNT, run_lines, prepare_lines};

/* With larger pages, the lines occupy so few pages that the TLB holds them all. */
static double get_tlb_size(void)
{
    return sysconf(_SC_PAGESIZE) < LINE_STRIDE;
}

const struct loop tlb_loop = {"scattered pages", LINE_COUNT, run_lines, prepare_lines,
                              get_tlb_size};

static void run_sleeps(unsigned long sleeps)
{
    while (sleeps--)
        nanosleep(&(struct timespec){.tv_nsec = 500000}, nullptr);
}

const struct loop sleep_loop = {"sleeps", SLEEP_COUNT, run_sleeps};
