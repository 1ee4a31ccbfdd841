#include "helpers.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

static uint64_t get_os_ns(clockid_t clock)
{
    struct timespec read_references;

    clock_gettime(clock, &read_references);
    return (uint64_t)read_references.tv_sec * 1000000000 + (uint64_t)read_references.tv_nsec;
}

/* The OS clock before and after each reading bounds it, whatever the load on the machine. */
static void expect_rate_within_100_ppm(uint64_t (*clock)(void), double hz)
{
    uint64_t before[2], reading[2], after[2];

    for (int i = 0; i < 2; i++) {
        usleep(i ? 100000 : 0);
        for (int tries = 0; tries < 3; tries++) {
            before[i] = get_os_ns(CLOCK_MONOTONIC_RAW);
            reading[i] = clock();
            after[i] = get_os_ns(CLOCK_MONOTONIC_RAW);
        }
    }
    EXPECT_RANGE((double)(reading[1] - reading[0]) * 1e9 / hz, (before[1] - after[0]) * 0.9999,
                 (after[1] - before[0]) * 1.0001);
}

TEST(the_rate_is_within_100_ppm)
{
    expect_rate_within_100_ppm(pmc_ticks, (double)pmc_ticks_hz());
    expect_rate_within_100_ppm(pmc_wall_ns, 1e9);
}

TEST(the_rate_that_a_running_set_finds_is_within_100_ppm_too)
{
    pmc_set *set = make_set("task-clock");

    OK(pmc_set_start(set));
    while (read_one(set) < 20000000)
        continue;
    pmc_set_destroy(set);
    expect_rate_within_100_ppm(pmc_ticks_serial, (double)pmc_ticks_hz());
}

TEST(a_century_of_ticks_converts)
{
    const uint64_t century = UINT64_C(100) * 366 * 86400;
    uint64_t hz = pmc_ticks_hz();

    ck_assert_uint_eq(pmc_ticks_to_ns(0), 0);
    ck_assert_uint_eq(pmc_ticks_to_ns(hz), 1000000000);
    ck_assert_uint_eq(pmc_ticks_to_ns(century * hz) / 1000000, century * 1000);
}

TEST(ticks_never_step_back_in_any_form_or_across_cpus)
{
    uint64_t (*const forms[])(void) = {pmc_ticks, pmc_ticks_call, pmc_ticks_serial};
    bool several = sysconf(_SC_NPROCESSORS_ONLN) > 1;
    uint64_t first = pmc_ticks();
    uint64_t previous = first;

    for (int i = 0; i < 3000; i++) {
        if (several && i % 100 == 0)
            pin_to_cpu(i / 100 % 2);
        uint64_t ticks = forms[i % 3]();
        EXPECT(ticks >= previous, "the ticks stepped back");
        previous = ticks;
    }
    ck_assert_uint_gt(previous, first);
}

TEST(the_cpu_counter_is_used_only_if_invariant_and_synchronised)
{
    const struct pmc_ticks_info *info = pmc_ticks_describe();

    ck_assert_int_eq(strcmp(info->source, "os") != 0, info->invariant && info->synchronised);
}

#ifdef __x86_64__
TEST(a_tsc_that_the_kernel_distrusts_is_not_used)
{
    setenv("PMC_SYSROOT", "/nonexistent", 1); /* no list of clock sources has it */
    ck_assert_str_eq(pmc_ticks_describe()->source, "os");
    ck_assert_uint_eq(pmc_ticks_hz(), 1000000000);
    uint64_t before = get_os_ns(CLOCK_MONOTONIC_RAW);
    EXPECT_RANGE(pmc_ticks(), before, get_os_ns(CLOCK_MONOTONIC_RAW));

    pmc_set *set = make_set("task-clock");
    OK(pmc_set_start(set));
    burn_cpu_ms(5);
    EXPECT_RANGE(stop_one(set), 4e6, 1e9);
    pmc_set_destroy(set);
}
#endif

TEST(thread_cpu_time_counts_work_and_not_sleep)
{
    uint64_t begin = pmc_thread_cpu_ns();

    burn_cpu_ms(10);
    usleep(100000);
    EXPECT_RANGE(pmc_thread_cpu_ns() - begin, 10e6, 60e6);
}
