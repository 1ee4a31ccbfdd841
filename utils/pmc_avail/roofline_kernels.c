/* On x86-64 and arm64 the loops are assembly, so that no compiler option changes them. The memory
 * kernels do no arithmetic, because only the loads and stores are to limit them. */
#include "pmc_avail/roofline_kernels.h"

#include <sys/prctl.h>

#define DEFINE_MEMORY_KERNELS(name, ...)                                                    \
    DEFINE_MOVE(name##_load, LOAD(b, __VA_ARGS__) LOAD(c, __VA_ARGS__), __VA_ARGS__)        \
    DEFINE_MOVE(name##_copy, LOAD(b, __VA_ARGS__) STORE(__VA_ARGS__), __VA_ARGS__)          \
    DEFINE_MOVE(name##_triad, LOAD(c, __VA_ARGS__) LOAD(b, __VA_ARGS__) STORE(__VA_ARGS__), \
                __VA_ARGS__)                                                                \
    DEFINE_MOVE(name##_streaming_triad,                                                     \
                LOAD(c, __VA_ARGS__) LOAD(b, __VA_ARGS__) STORE_STREAMING(__VA_ARGS__),     \
                __VA_ARGS__)
#define COMPUTE_KERNELS(name) {name##_double, name##_single}
#define MEMORY_KERNELS(name) {name##_load, name##_copy, name##_triad, name##_streaming_triad}

/* Assembles `body` once for each of the comma-separated `values`, which it refers to as \i. */
#define REPEAT(values, body) ".irp i," values "\n" body "\n.endr\n"

#if defined(__x86_64__)
#define CLOBBERS                                                                            \
    "cc", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
        "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"

/* 14 independent instructions cover the latency of every CPU's pipelines. */
#define EVEN_REGISTERS "0,2,4,6,8,10,12"
#define ODD_REGISTERS "1,3,5,7,9,11,13"
#define ALL_REGISTERS EVEN_REGISTERS "," ODD_REGISTERS
#define DEFINE_COMPUTE(name, before, body, after)                                     \
    static void name(size_t iterations)                                               \
    {                                                                                 \
        __asm__ __volatile__(before ".p2align 6\n1:\n" body "dec %0\n jnz 1b\n" after \
                             : "+r"(iterations)                                       \
                             :                                                        \
                             : CLOBBERS);                                             \
    }
#define DEFINE_SSE(name, type)                                                    \
    DEFINE_COMPUTE(name, REPEAT(ALL_REGISTERS ",14", "xorps %%xmm\\i, %%xmm\\i"), \
                   REPEAT(EVEN_REGISTERS, "mulp" type " %%xmm14, %%xmm\\i")       \
                       REPEAT(ODD_REGISTERS, "addp" type " %%xmm14, %%xmm\\i"),   \
                   "")
#define AVX_OPERATIONS(mnemonic, width, registers) \
    REPEAT(registers, mnemonic " %%" width "mm14, %%" width "mm15, %%" width "mm\\i")
#define DEFINE_AVX(name, even, odd, width)                        \
    DEFINE_COMPUTE(name, "vzeroall\n",                            \
                   AVX_OPERATIONS(even, width, EVEN_REGISTERS)    \
                       AVX_OPERATIONS(odd, width, ODD_REGISTERS), \
                   "vzeroupper\n")

DEFINE_SSE(sse_double, "d")
DEFINE_SSE(sse_single, "s")
DEFINE_AVX(avx_double, "vmulpd", "vaddpd", "y")
DEFINE_AVX(avx_single, "vmulps", "vaddps", "y")
DEFINE_AVX(fma_double, "vfmadd231pd", "vfmadd231pd", "y")
DEFINE_AVX(fma_single, "vfmadd231ps", "vfmadd231ps", "y")
DEFINE_AVX(avx512_double, "vfmadd231pd", "vfmadd231pd", "z")
DEFINE_AVX(avx512_single, "vfmadd231ps", "vfmadd231ps", "z")

#define LOAD(array, prefix, width, bytes, ...) \
    prefix "movaps \\i*" #bytes "(%[" #array "]), %%" width "mm\\i\n"
#define STORE(prefix, width, bytes, ...) prefix "movaps %%" width "mm\\i, \\i*" #bytes "(%[a])\n"
#define STORE_STREAMING(prefix, width, bytes, ...) \
    prefix "movntps %%" width "mm\\i, \\i*" #bytes "(%[a])\n"
#define DEFINE_MOVE(name, body, prefix, width, bytes, after)                        \
    static void name(char *a, const char *b, const char *c, size_t length)          \
    {                                                                               \
        __asm__ __volatile__(                                                       \
            ".p2align 6\n1:\n" REPEAT(                                              \
                "0,1,2,3,4,5,6,7",                                                  \
                body) "add %[step], %[a]\n add %[step], %[b]\n add %[step], %[c]\n" \
                      "sub %[step], %[length]\n jnz 1b\n" after                     \
            : [a] "+&r"(a), [b] "+&r"(b), [c] "+&r"(c), [length] "+&r"(length)      \
            : [step] "i"(8 * (bytes))                                               \
            : CLOBBERS);                                                            \
    }

DEFINE_MEMORY_KERNELS(sse, "", "x", 16, "")
DEFINE_MEMORY_KERNELS(avx, "v", "y", 32, "vzeroupper\n")
DEFINE_MEMORY_KERNELS(avx512, "v", "z", 64, "vzeroupper\n")

const struct vector_kernels *get_vector_kernels(size_t index)
{
    static const struct vector_kernels kernels[] = {
        {"sse2", 16, 14, COMPUTE_KERNELS(sse), MEMORY_KERNELS(sse)},
        {"avx", 32, 14, COMPUTE_KERNELS(avx), MEMORY_KERNELS(avx)},
        {"avx-fma", 32, 28, COMPUTE_KERNELS(fma), MEMORY_KERNELS(avx)},
        {"avx512", 64, 28, COMPUTE_KERNELS(avx512), MEMORY_KERNELS(avx512)},
    };
    size_t count = __builtin_cpu_supports("avx512f") ? 4
                   : __builtin_cpu_supports("fma")   ? 3
                   : __builtin_cpu_supports("avx")   ? 2
                                                     : 1;

    return index < count ? &kernels[index] : nullptr;
}
#elif defined(__aarch64__)
#define CLOBBERS                                                                                   \
    "cc", "memory", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v16", "v17", "v18",     \
        "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31", \
        "p0"

/* 24 independent instructions cover A64FX's two pipelines of 9 cycles, and Neoverse V's four of 4.
 * A write to a NEON register also clears the rest of its SVE register. */
#define REGISTERS "0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"
#define SVE_BEFORE ".arch_extension sve\n ptrue p0.b\n"
#define DEFINE_COMPUTE(name, before, body)                                                        \
    static void name(size_t iterations)                                                           \
    {                                                                                             \
        __asm__ __volatile__(before REPEAT(REGISTERS ",8", "movi v\\i\\().2d, #0") "1:\n" REPEAT( \
                                 REGISTERS, body) "subs %0, %0, #1\n b.ne 1b\n"                   \
                             : "+r"(iterations)                                                   \
                             :                                                                    \
                             : CLOBBERS);                                                         \
    }

DEFINE_COMPUTE(neon_double, "", "fmla v\\i\\().2d, v8.2d, v8.2d")
DEFINE_COMPUTE(neon_single, "", "fmla v\\i\\().4s, v8.4s, v8.4s")
DEFINE_COMPUTE(sve_double, SVE_BEFORE, "fmla z\\i\\().d, p0/m, z8.d, z8.d")
DEFINE_COMPUTE(sve_single, SVE_BEFORE, "fmla z\\i\\().s, p0/m, z8.s, z8.s")

/* NEON has non-temporal stores only for pairs of registers, so each step moves two. */
#define NEON_ACCESS(mnemonic, array) mnemonic " q\\i, q2\\i, [%[" #array "], #\\i*32]\n"
#define SVE_ACCESS(mnemonic, predicate, array) \
    mnemonic " z\\i\\().d, " predicate ", [%[" #array "], #\\i, mul vl]\n"
#define NEON_LOAD(array) NEON_ACCESS("ldp", array)
#define NEON_STORE NEON_ACCESS("stp", a)
#define NEON_STORE_STREAMING NEON_ACCESS("stnp", a)
#define SVE_LOAD(array) SVE_ACCESS("ld1d", "p0/z", array)
#define SVE_STORE SVE_ACCESS("st1d", "p0", a)
#define SVE_STORE_STREAMING SVE_ACCESS("stnt1d", "p0", a)
#define LOAD(array, extension, ...) extension##_LOAD(array)
#define STORE(extension, ...) extension##_STORE
#define STORE_STREAMING(extension, ...) extension##_STORE_STREAMING
#define DEFINE_MOVE(name, body, extension, before)                                                 \
    static void name(char *a, const char *b, const char *c, size_t length)                         \
    {                                                                                              \
        size_t step;                                                                               \
        __asm__ __volatile__(                                                                      \
            before                                                                                 \
            "1:\n" REPEAT("0,1,2,3,4,5,6,7",                                                       \
                          body) "add %[a], %[a], %[step]\n add %[b], %[b], %[step]\n"              \
                                "add %[c], %[c], %[step]\n subs %[length], %[length], %[step]\n"   \
                                "b.ne 1b\n"                                                        \
            : [a] "+&r"(a), [b] "+&r"(b), [c] "+&r"(c), [length] "+&r"(length), [step] "=&r"(step) \
            :                                                                                      \
            : CLOBBERS);                                                                           \
    }

DEFINE_MEMORY_KERNELS(neon, NEON, "mov %[step], #256\n")
DEFINE_MEMORY_KERNELS(sve, SVE, SVE_BEFORE "rdvl %[step], #8\n")

const struct vector_kernels *get_vector_kernels(size_t index)
{
    static struct vector_kernels kernels[] = {
        {"neon", 16, 48, COMPUTE_KERNELS(neon), MEMORY_KERNELS(neon)},
        {"sve", 0, 48, COMPUTE_KERNELS(sve), MEMORY_KERNELS(sve)},
    };
    int sve_length = prctl(PR_SVE_GET_VL, 0L, 0L, 0L, 0L);

    kernels[1].vector_bytes = (unsigned)sve_length & PR_SVE_VL_LEN_MASK;
    /* The architecture once allowed lengths that are not powers of two, but no CPU has one. */
    bool has_sve = sve_length > 0 && __builtin_popcount(kernels[1].vector_bytes) == 1;
    return index < (has_sve ? 2 : 1) ? &kernels[index] : nullptr;
}
#elif defined(__OPTIMIZE__)
typedef double double_vector [[gnu::vector_size(16)]];
typedef float single_vector [[gnu::vector_size(16)]];

constexpr int ACCUMULATOR_COUNT = 12;

/* The volatile operand and result keep the compiler from evaluating or removing the loop. */
#define DEFINE_COMPUTE(name, type)                                                             \
    static void name(size_t iterations)                                                        \
    {                                                                                          \
        volatile type opaque = {};                                                             \
        type operand = opaque;                                                                 \
        type sums[ACCUMULATOR_COUNT];                                                          \
                                                                                               \
        _Pragma("GCC unroll 12") for (int i = 0; i < ACCUMULATOR_COUNT; i++) sums[i] = opaque; \
        while (iterations--) {                                                                 \
            _Pragma("GCC unroll 12") for (int i = 0; i < ACCUMULATOR_COUNT; i++) sums[i] =     \
                sums[i] * operand + operand;                                                   \
        }                                                                                      \
        _Pragma("GCC unroll 12") for (int i = 0; i < ACCUMULATOR_COUNT; i++) opaque = sums[i]; \
    }

DEFINE_COMPUTE(generic_double, double_vector)
DEFINE_COMPUTE(generic_single, single_vector)

#define LOAD(array, ...) value = *(const volatile double_vector *)((array) + offset);
#define STORE(...) *(volatile double_vector *)(a + offset) = value;
#define STORE_STREAMING(...) STORE()
#define DEFINE_MOVE(name, body, ...)                                                             \
    static void name([[maybe_unused]] char *a, const char *b, [[maybe_unused]] const char *c,    \
                     size_t length)                                                              \
    {                                                                                            \
        [[maybe_unused]] double_vector value;                                                    \
        _Pragma("GCC unroll 8") for (size_t offset = 0; offset < length; offset += sizeof value) \
        {                                                                                        \
            body                                                                                 \
        }                                                                                        \
    }

DEFINE_MEMORY_KERNELS(generic, )

const struct vector_kernels *get_vector_kernels(size_t index)
{
    static const struct vector_kernels kernels = {
        "generic", 16, 2 * ACCUMULATOR_COUNT, COMPUTE_KERNELS(generic), MEMORY_KERNELS(generic)};

    return index == 0 ? &kernels : nullptr;
}
#else
/* Unoptimised C would measure the compiler and not the machine. */
const struct vector_kernels *get_vector_kernels(size_t)
{
    return nullptr;
}
#endif

double get_flops_per_iteration(const struct vector_kernels *kernels, enum precision precision)
{
    size_t lane_count =
        kernels->vector_bytes / (precision == PRECISION_DOUBLE ? sizeof(double) : sizeof(float));

    return (double)(lane_count * kernels->flops_per_lane);
}
