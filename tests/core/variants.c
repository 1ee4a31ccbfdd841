/* Every instance of the fast path's template, against loops of known length and the slow path. */
#include "helpers.h"

#include "set/deltas.h"

TEST_FILE_IF(have_exact_instructions() && have_user_space_reads() && !SANITIZER_ENABLED);

/* Each counts one for every instruction. None is equal to another, so each gets a counter. */
#ifdef __aarch64__
static const char *const events[REGISTER_PATTERN_COUNT][MAX_SPECIALISED_REGISTERS] = {
    [PATTERN_ANY] = {"instructions", "r08", "cycles", "r11"},
    [PATTERN_GENERAL] = {"instructions", "r08", "cycles", "r11"},
    [PATTERN_CYCLES_FIRST] = {"cycles", "instructions", "r08", "r11"},
    [PATTERN_CYCLES_SECOND] = {"instructions", "cycles", "r08", "r11"},
};

static void occupy_counters(unsigned pattern)
{
    if (pattern == PATTERN_ANY || pattern == PATTERN_GENERAL)
        open_reference_counter(PERF_TYPE_HARDWARE,
                               pattern == PATTERN_ANY ? PERF_COUNT_HW_INSTRUCTIONS
                                                      : PERF_COUNT_HW_CPU_CYCLES,
                               false, true);
}
#else
static const char *const events[REGISTER_PATTERN_COUNT][MAX_SPECIALISED_REGISTERS] = {
    {"instructions", "cycles", "rc0", "instructions:u"}};

static void occupy_counters(unsigned)
{
}
#endif

static const int weights[MAX_SPECIALISED_REGISTERS] = {7, -2, 3, 1};

static pmc_set *set;
static uint64_t slow_values[MAX_SPECIALISED_REGISTERS];

static void *read_by_slow_path(void *)
{
    OK(pmc_set_read(set, slow_values, MAX_SPECIALISED_REGISTERS));
    return nullptr;
}

/* Returns how much each value grows for one instruction. */
static uint64_t create_set(struct variant variant)
{
    const char *const *names = events[variant.pattern];
    char path[] = "/tmp/variants-XXXXXX";
    int total_weight = 0;

    OK(pmc_set_create(&set,
                      &(struct pmc_set_opts){.flags = variant.is_ordered ? 0 : PMC_UNORDERED}));
    if (!variant.is_sum) {
        for (unsigned i = 0; i < variant.register_count; i++)
            OK(pmc_set_add(set, names[i]));
        return 1;
    }
    int fd = mkstemp(path);
    ck_assert_int_ge(fd, 0);
    dprintf(fd, "preset weighted =");
    for (unsigned i = 0; i < variant.register_count; total_weight += weights[i++])
        dprintf(fd, " %s %d*\"%s\"",
                weights[i] < 0 ? "-"
                : i            ? "+"
                               : "",
                abs(weights[i]), strcmp(names[i], "instructions:u") == 0 ? "branches" : names[i]);
    close(fd);
    OK(pmc_definitions_load(path));
    unlink(path);
    OK(pmc_set_add(set, "weighted"));
    return (uint64_t)total_weight;
}

struct run {
    uint64_t read[MAX_SPECIALISED_REGISTERS], stop[MAX_SPECIALISED_REGISTERS];
    uint64_t before[1 + MAX_SPECIALISED_REGISTERS], after[1 + MAX_SPECIALISED_REGISTERS];
    bool has_deltas;
};

[[gnu::noinline]] static void count_loops(struct run *run, unsigned long iterations)
{
    OK(pmc_set_start(set));
    run_loop(iterations);
    OK(pmc_set_reset(set));
    run->has_deltas = read_set_deltas(set, run->before);
    run_loop(iterations);
    run->has_deltas &= read_set_deltas(set, run->after);
    OK(pmc_set_read(set, run->read, MAX_SPECIALISED_REGISTERS));
    run_loop(iterations);
    OK(pmc_set_stop(set, run->stop, MAX_SPECIALISED_REGISTERS));
}

TEST_LOOP(each_variant_counts_exactly, 2 * 2 * MAX_SPECIALISED_REGISTERS * REGISTER_PATTERN_COUNT)
{
    enum { EXTRA = 1000 };
    struct variant variant = {1 + (unsigned)_i / 4 % MAX_SPECIALISED_REGISTERS,
                              (unsigned)_i / 4 / MAX_SPECIALISED_REGISTERS, _i & 1, _i & 2};
    struct run runs[2];

    occupy_counters(variant.pattern);
    uint64_t weight = create_set(variant);
    /* On x86-64 the fourth term of a sum is branches, of which an iteration has one, not two. */
    bool has_branches =
        REGISTER_PATTERN_COUNT == 1 && variant.is_sum && variant.register_count == 4;
    uint64_t step = EXTRA * (LOOP_INSTRUCTIONS * weight - has_branches);

    /* A timer tick may invalidate the fast path, which makes one call longer. */
    bool exact = false;
    for (int attempt = 0; attempt < 10 && !exact; attempt++) {
        restart_in_tight_loop(set);
        count_loops(&runs[0], 1);
        count_loops(&runs[1], 1 + EXTRA);
        exact = runs[0].has_deltas && runs[1].has_deltas &&
                (runs[1].after[1] - runs[1].before[1]) - (runs[0].after[1] - runs[0].before[1]) ==
                    EXTRA * LOOP_INSTRUCTIONS;
        for (size_t i = 0; i < pmc_set_size(set); i++)
            exact &= runs[1].read[i] - runs[0].read[i] == step &&
                     runs[1].stop[i] - runs[0].stop[i] == 2 * step &&
                     runs[0].stop[i] < 1000 * weight;
    }
    EXPECT(exact, "read grew by %lld, expected %lld",
           (long long)(runs[1].read[0] - runs[0].read[0]), (long long)step);

    /* With one register, the second pattern for the cycle counter equals PATTERN_GENERAL. */
    struct variant selected = set->fast_path.variant;
    ck_assert_uint_eq(selected.register_count, variant.register_count);
    ck_assert(selected.pattern == variant.pattern ||
              (variant.pattern == 3 && variant.register_count == 1));
    ck_assert(selected.is_sum == variant.is_sum && selected.is_ordered == variant.is_ordered);

    run_in_thread(read_by_slow_path, nullptr);
    ck_assert_mem_eq(slow_values, runs[1].stop, pmc_set_size(set) * sizeof *slow_values);

    /* After a context switch, the routine must notice that its table is stale. */
    OK(pmc_set_start(set));
    for (uint64_t loops = 1; loops <= 3; loops++) {
        run_loop(100 * EXTRA);
        sleep_repeatedly(1);
        OK(pmc_set_read(set, runs[0].read, MAX_SPECIALISED_REGISTERS));
        EXPECT_RANGE(runs[0].read[0], 100 * loops * step, 102 * loops * step);
    }
    pmc_set_destroy(set);
}
