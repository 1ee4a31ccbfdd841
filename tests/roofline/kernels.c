/* The roofline's kernels do the work that they are credited with. */
#include "pmc_avail/roofline_measure.h"
#include "support/support.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t ARRAY_BYTES = 3 * KERNEL_BLOCK_BYTES;
constexpr size_t ITERATION_COUNT = 1000;
constexpr uint64_t KIB = 1024;
constexpr uint64_t MIB = 1024 * KIB;

TEST_LOOP_IF(each_store_kernel_copies_exactly_its_length, MEMORY_KERNEL_COUNT - KERNEL_COPY,
             get_vector_kernels(0))
{
    alignas(KERNEL_BLOCK_BYTES) static char a[2 * ARRAY_BYTES], b[2 * ARRAY_BYTES], c[ARRAY_BYTES];
    static const char zeros[ARRAY_BYTES];
    const struct vector_kernels *kernels;

    for (size_t i = 0; i < sizeof b; i++)
        b[i] = (char)(1 + i % 61);
    for (size_t i = 0; (kernels = get_vector_kernels(i)); i++) {
        memset(a, 0, sizeof a);
        kernels->move[KERNEL_COPY + (unsigned)_i](a, b, c, ARRAY_BYTES);
        EXPECT(memcmp(a, b, ARRAY_BYTES) == 0, "%s: a differs from b", kernels->name);
        EXPECT(memcmp(a + ARRAY_BYTES, zeros, ARRAY_BYTES) == 0, "%s: a store is past the length",
               kernels->name);
    }
}

static bool can_count_flops(void)
{
    const char *pmu = getenv("PMC_GUEST_PMU");

    return pmu && (strcmp(pmu, "intel") == 0 || strcmp(pmu, "amd") == 0);
}

TEST_LOOP_IF(the_pmu_counts_the_credited_flops, PRECISION_COUNT, can_count_flops())
{
    const enum precision precision = (enum precision)_i;
    const struct vector_kernels *kernels;
    uint64_t flop_count;
    pmc_set *set;

    OK(pmc_set_create(&set, nullptr));
    OK(pmc_set_add(set, precision == PRECISION_DOUBLE ? "flops-dp" : "flops-sp"));
    for (size_t i = 0; (kernels = get_vector_kernels(i)); i++) {
        OK(pmc_set_start(set));
        kernels->compute[precision](ITERATION_COUNT);
        OK(pmc_set_stop(set, &flop_count, 1));
        ck_assert_uint_eq(flop_count,
                          (uint64_t)get_flops_per_iteration(kernels, precision) * ITERATION_COUNT);
    }
    pmc_set_destroy(set);
}

#ifdef __aarch64__
/* An iteration is one fused multiply-add for every two credited FLOPs, a subtraction and a branch.
 */
TEST_LOOP_IF(each_credited_operation_is_one_instruction, PRECISION_COUNT,
             have_pmu() && have_exact_instructions())
{
    const struct vector_kernels *kernels;
    uint64_t instruction_count;
    pmc_set *set;

    OK(pmc_set_create(&set, nullptr));
    OK(pmc_set_add(set, "instructions:u"));
    for (size_t i = 0; (kernels = get_vector_kernels(i)); i++) {
        uint64_t expected = (kernels->flops_per_lane / 2 + 2) * ITERATION_COUNT;

        OK(pmc_set_start(set));
        kernels->compute[_i](ITERATION_COUNT);
        OK(pmc_set_stop(set, &instruction_count, 1));
        /* The start and stop add less than one instruction for each iteration. */
        EXPECT_RANGE(instruction_count, expected, expected + ITERATION_COUNT - 1);
    }
    pmc_set_destroy(set);
}
#endif

static const struct {
    uint64_t capacities[LEVEL_MEMORY], expected[LEVEL_COUNT];
} hierarchies[] = {
    /* Zen 3, for one core. */
    {{32 * KIB, 512 * KIB, 32 * MIB}, {16 * KIB, 128 * KIB, 2176 * KIB, 512 * MIB}},
    /* Skylake-SP with all cores busy, where the L3 is a victim cache. */
    {{32 * KIB, MIB, 1408 * KIB}, {16 * KIB, 128 * KIB, 2112 * KIB, 512 * MIB}},
    /* Each core's part of the L3 is smaller than its L2. */
    {{64 * KIB, 2 * MIB, 512 * KIB}, {32 * KIB, 256 * KIB, 0, 512 * MIB}},
    /* The L3 is so large that it determines the size for memory. */
    {{32 * KIB, 480 * KIB, 96 * MIB}, {16 * KIB, 128 * KIB, 2 * MIB, 772 * MIB}},
    /* The kernel reports no cache. */
    {{}, {0, 0, 0, 512 * MIB}},
};

TEST_LOOP(each_working_set_fits_only_its_level, ARRAY_SIZE(hierarchies))
{
    uint64_t sizes[LEVEL_COUNT];

    choose_working_sets(hierarchies[_i].capacities, 512 * MIB, sizes);
    for (size_t level = 0; level < LEVEL_COUNT; level++)
        ck_assert_uint_eq(sizes[level], hierarchies[_i].expected[level]);
}
