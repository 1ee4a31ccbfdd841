#include "workloads.h"

#include "../guest/pmu/geometry.h"
#include "support/support.h"

#include <string.h>
#include <sys/mman.h>

enum { ADDRESS_COUNT = 2 * WAY_COUNT };

enum : size_t {
    L1_WAY_SIZE = L1_LINE_COUNT / WAY_COUNT * LINE_SIZE,
    L2_WAY_SIZE = L2_LINE_COUNT / WAY_COUNT * LINE_SIZE,
    L3_WAY_SIZE = L3_LINE_COUNT / WAY_COUNT * LINE_SIZE,
    L1_TLB_WAY_SIZE = L1_TLB_ENTRY_COUNT / WAY_COUNT * GUEST_PAGE_SIZE,
    L2_TLB_WAY_SIZE = L2_TLB_ENTRY_COUNT / WAY_COUNT * GUEST_PAGE_SIZE,
    PATTERN_MEMORY_SIZE = ADDRESS_COUNT * (L2_TLB_WAY_SIZE + GUEST_PAGE_SIZE),
};

static const struct access_pattern patterns[] = {
    {"that hit in L2", L1_WAY_SIZE, 1, false},
    {"that hit in L3", L2_WAY_SIZE, 2, false},
    {"that miss in L3", L3_WAY_SIZE, 3, false, true},
    {"that hit in the L2 TLB", L1_TLB_WAY_SIZE + LINE_SIZE, 0, false, true},
    {"that miss in the L2 TLB", L2_TLB_WAY_SIZE + LINE_SIZE, 0, true, true},
};

static char *data_memory;
static char *code_memory[COUNT_OF(patterns)];

/* The loop lies in one cache line. In `body`, %0 counts down, %1 is `memory` and %2 is `stride`.
 * The stack pointer moves past the red zone, so that `body` may call. */
#define DEFINE_LOOP(name, body)                                                      \
    static void name(unsigned long iterations, char *memory, size_t stride)          \
    {                                                                                \
        __asm__ volatile("sub $128, %%rsp\n vxorps %%xmm0, %%xmm0, %%xmm0\n"         \
                         "vxorps %%xmm1, %%xmm1, %%xmm1\n .p2align 6\n 1:" body "\n" \
                         "dec %0\n jnz 1b\n add $128, %%rsp"                         \
                         : "+r"(iterations)                                          \
                         : "r"(memory), "r"(stride), "i"(ADDRESS_COUNT - 1)          \
                         : "cc", "memory", "rax", "xmm0", "xmm1");                   \
    }

#define COMPUTE_OFFSET "mov %0, %%rax\n and %3, %%rax\n imul %2, %%rax\n"

DEFINE_LOOP(run_empty_loop, "")
DEFINE_LOOP(run_nops, "nop")
DEFINE_LOOP(run_untaken_branches, "test %0, %0\n jz 1b")
DEFINE_LOOP(run_alternating_branches, "test $1, %0\n jz 2f\n nop\n 2:")
DEFINE_LOOP(run_jumps, "jmp 2f\n ud2\n 2:")
DEFINE_LOOP(run_alternating_indirect_jumps,
            "lea 2f(%%rip), %%rax\n bt $0, %0\n adc $0, %%rax\n jmp *%%rax\n 2: nop")
DEFINE_LOOP(run_calls, "jmp 3f\n 2: ret\n 3: call 2b")
DEFINE_LOOP(run_loads, COMPUTE_OFFSET "mov (%1, %%rax), %%rax")
DEFINE_LOOP(run_stores, COMPUTE_OFFSET "mov %%rax, (%1, %%rax)")
DEFINE_LOOP(run_increments, "incq (%1)")

#define DEFINE_SIMD_LOOP(instruction, width) \
    DEFINE_LOOP(run_##instruction##_##width, \
                #instruction " %%" #width "mm1, %%" #width "mm1, %%" #width "mm0")

DEFINE_SIMD_LOOP(vaddss, x)
DEFINE_SIMD_LOOP(vmulss, x)
DEFINE_SIMD_LOOP(vdivss, x)
DEFINE_SIMD_LOOP(vfmadd231ss, x)
DEFINE_SIMD_LOOP(vsubsd, x)
DEFINE_SIMD_LOOP(vmulsd, x)
DEFINE_SIMD_LOOP(vdivsd, x)
DEFINE_SIMD_LOOP(vfmadd231sd, x)
DEFINE_SIMD_LOOP(vaddps, x)
DEFINE_SIMD_LOOP(vdivps, x)
DEFINE_SIMD_LOOP(vmulps, y)
DEFINE_SIMD_LOOP(vfmadd231ps, y)
DEFINE_SIMD_LOOP(vaddps, z)
DEFINE_SIMD_LOOP(vmulpd, x)
DEFINE_SIMD_LOOP(vdivpd, x)
DEFINE_SIMD_LOOP(vaddpd, y)
DEFINE_SIMD_LOOP(vfmadd231pd, y)
DEFINE_SIMD_LOOP(vfmadd231pd, z)
DEFINE_SIMD_LOOP(vpaddd, y)
DEFINE_LOOP(run_sse_addsd, "addsd %%xmm1, %%xmm0")
DEFINE_LOOP(run_sse_mulps, "mulps %%xmm1, %%xmm0")
DEFINE_LOOP(run_movaps, "movaps %%xmm1, %%xmm0")

/* Runs the ring of code that write_code_ring() put in `memory`. */
static void run_fetches(unsigned long iterations, char *memory, size_t)
{
    __asm__ volatile("sub $128, %%rsp\n call *%1\n add $128, %%rsp"
                     : "+D"(iterations)
                     : "r"(memory)
                     : "cc", "memory");
}

#define SIMD_WORKLOAD(function, ...) {#function, run_##function, 1, __VA_ARGS__}
#define PATTERN_WORKLOADS(index)                                                 \
    {"loads", run_loads, 4, .access = LOAD, .pattern = &patterns[index]},        \
        {"stores", run_stores, 4, .access = STORE, .pattern = &patterns[index]}, \
    {                                                                            \
        "fetches", run_fetches, 0, .access = FETCH, .pattern = &patterns[index]  \
    }

const struct workload workloads[] = {
    {"empty iterations", run_empty_loop, .instructions = 0},
    {"NOPs", run_nops, .instructions = 1},
    {"untaken branches", run_untaken_branches, 2, .untaken_branches = 1},
    {"alternating branches", run_alternating_branches, 2.5, .taken_branches = 0.5,
     .untaken_branches = 0.5, .mispredictions = 1},
    {"jumps", run_jumps, 1, .unconditional_branches = 1},
    {"alternating indirect jumps", run_alternating_indirect_jumps, 4.5, .unconditional_branches = 1,
     .mispredictions = 1},
    {"calls", run_calls, 3, .unconditional_branches = 3, .access = LOAD_AND_STORE},
    {"loads", run_loads, 4, .access = LOAD},
    {"stores", run_stores, 4, .access = STORE},
    {"increments in memory", run_increments, 1, .access = READ_MODIFY_WRITE},
    PATTERN_WORKLOADS(0),
    PATTERN_WORKLOADS(1),
    PATTERN_WORKLOADS(2),
    PATTERN_WORKLOADS(3),
    PATTERN_WORKLOADS(4),
    SIMD_WORKLOAD(vaddss_x, .single_flops = 1),
    SIMD_WORKLOAD(vmulss_x, .single_flops = 1),
    SIMD_WORKLOAD(vdivss_x, .single_flops = 1),
    SIMD_WORKLOAD(vfmadd231ss_x, .single_flops = 2),
    SIMD_WORKLOAD(sse_addsd, .double_flops = 1),
    SIMD_WORKLOAD(vsubsd_x, .double_flops = 1),
    SIMD_WORKLOAD(vmulsd_x, .double_flops = 1),
    SIMD_WORKLOAD(vdivsd_x, .double_flops = 1),
    SIMD_WORKLOAD(vfmadd231sd_x, .double_flops = 2),
    SIMD_WORKLOAD(sse_mulps, .single_flops = 4, .simd_kind = PACKED_ARITHMETIC),
    SIMD_WORKLOAD(vaddps_x, .single_flops = 4, .simd_kind = PACKED_ARITHMETIC),
    SIMD_WORKLOAD(vdivps_x, .single_flops = 4, .simd_kind = PACKED_ARITHMETIC),
    SIMD_WORKLOAD(vmulps_y, .single_flops = 8, .simd_kind = PACKED_ARITHMETIC),
    SIMD_WORKLOAD(vfmadd231ps_y, .single_flops = 16, .simd_kind = PACKED_FMA),
    SIMD_WORKLOAD(vaddps_z, .single_flops = 16, .simd_kind = PACKED_ARITHMETIC,
                  .needs_avx512 = true),
    SIMD_WORKLOAD(vmulpd_x, .double_flops = 2, .simd_kind = PACKED_ARITHMETIC),
    SIMD_WORKLOAD(vdivpd_x, .double_flops = 2, .simd_kind = PACKED_ARITHMETIC),
    SIMD_WORKLOAD(vaddpd_y, .double_flops = 4, .simd_kind = PACKED_ARITHMETIC),
    SIMD_WORKLOAD(vfmadd231pd_y, .double_flops = 8, .simd_kind = PACKED_FMA),
    SIMD_WORKLOAD(vfmadd231pd_z, .double_flops = 16, .simd_kind = PACKED_FMA, .needs_avx512 = true),
    SIMD_WORKLOAD(movaps, .simd_kind = PACKED_MOVE),
    SIMD_WORKLOAD(vpaddd_y, .simd_kind = NOT_PACKED),
};
const size_t workload_count = COUNT_OF(workloads);

static char *map_pattern_memory(int protection)
{
    char *memory =
        mmap(nullptr, PATTERN_MEMORY_SIZE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    EXPECT(memory != MAP_FAILED, "mmap of %zu bytes failed", (size_t)PATTERN_MEMORY_SIZE);
    madvise(memory, PATTERN_MEMORY_SIZE, MADV_NOHUGEPAGE);
    return memory;
}

/* Each link of the ring is: dec %rdi; jnz NEXT_LINK; ret. */
static void write_code_ring(char *memory, size_t stride)
{
    static const unsigned char link[] = {0x48, 0xff, 0xcf, 0x0f, 0x85, 0, 0, 0, 0, 0xc3};
    enum { DISPLACEMENT_OFFSET = 5, JNZ_END_OFFSET = 9 };

    for (size_t i = 0; i < ADDRESS_COUNT; i++) {
        char *address = memory + i * stride;
        char *next_address = memory + (i + 1) % ADDRESS_COUNT * stride;
        int32_t displacement = (int32_t)(next_address - (address + JNZ_END_OFFSET));

        memcpy(address, link, sizeof link);
        memcpy(address + DISPLACEMENT_OFFSET, &displacement, sizeof displacement);
    }
}

void prepare_workloads(void)
{
    data_memory = map_pattern_memory(PROT_READ | PROT_WRITE);
    for (int i = 0; i < COUNT_OF(patterns); i++) {
        code_memory[i] = map_pattern_memory(PROT_READ | PROT_WRITE | PROT_EXEC);
        write_code_ring(code_memory[i], patterns[i].stride);
    }
}

void run_workload(const struct workload *workload, unsigned long iterations)
{
    const struct access_pattern *pattern = workload->pattern;

    workload->run(iterations,
                  workload->access == FETCH ? code_memory[pattern - patterns] : data_memory,
                  pattern ? pattern->stride : LINE_SIZE);
}
