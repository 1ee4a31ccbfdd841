/* The events that need no PMU, against known counts and against the kernel. */
#include "helpers.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>

TEST_LOOP(twenty_sleeps_are_twenty_switches, 4)
{
    uint64_t values[2];

    if (_i & 1)
        drop_privileges();
    pmc_set *set = make_set(_i & 2 ? "context-switches,task-clock" : "context-switches");
    OK(pmc_set_start(set));
    for (uint64_t sleeps = 1; sleeps <= 20; sleeps++) {
        sleep_repeatedly(1);
        OK(pmc_set_read(set, values, 2));
        EXPECT_RANGE(values[0], sleeps, 2000);
    }
    pmc_set_destroy(set);
}

TEST(migrations_are_true_or_refused)
{
    pmc_set *set;

    OK(pmc_set_create(&set, nullptr));
    if (have_kernel_mode()) {
        pin_to_cpu(1);
        pin_to_cpu(0);
        OK(pmc_set_add(set, "cpu-migrations"));
        OK(pmc_set_start(set));
        for (int moves = 1; moves <= 10; moves++) {
            pin_to_cpu(moves % 2);
            EXPECT_RANGE(read_one(set), moves, moves);
        }
    } else {
        EXPECT_CODE(pmc_set_add(set, "cpu-migrations"), PMC_EPERM);
    }
    pmc_set_destroy(set);
}

TEST(modes_that_would_be_untrue_are_refused)
{
    pmc_set *set;

    OK(pmc_set_create(&set, nullptr));
    EXPECT_CODE(pmc_set_add(set, "context-switches:u"), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS("would always count 0");
    EXPECT_CODE(pmc_set_add(set, "task-clock:k"), PMC_EUNAVAIL);
    pmc_set_destroy(set);
}

TEST(an_ordinary_user_sees_the_modes_and_source_that_were_used)
{
    drop_privileges();
    skip_unless_perf();
    if (have_kernel_mode())
        skip("this user may count kernel mode");
    pmc_set *set = make_set("task-clock,page-faults,context-switches");
    const char *expected[][3] = {{"task-clock", "uk", "rdpmc"},
                                 {"page-faults:u", "u", "rdpmc"},
                                 {"context-switches (os)", "uk", "os"}};
    for (size_t i = 0; i < 3; i++) {
        ck_assert_str_eq(pmc_set_event(set, i)->label, expected[i][0]);
        ck_assert_str_eq(pmc_set_event(set, i)->modes, expected[i][1]);
        ck_assert_str_eq(pmc_set_event(set, i)->component, expected[i][2]);
    }
    pmc_set_destroy(set);
}

TEST(os_counts_where_perf_event_open_is_refused)
{
    char *pages = map_fresh_pages(64);
    uint64_t values[3];

    block_syscall(SYS_perf_event_open, EPERM);
    pmc_set *set = make_set("page-faults,task-clock,context-switches");
    ck_assert_str_eq(pmc_set_event(set, 0)->component, "os");
    burn_cpu_ms(1);
    sleep_repeatedly(1);
    OK(pmc_set_start(set));
    touch_pages(pages, 64);
    burn_cpu_ms(10);
    sleep_repeatedly(5);
    OK(pmc_set_stop(set, values, 3));
    EXPECT_FAULTS(values[0], 64);
    EXPECT_RANGE(values[1], 10e6, 100e6);
    EXPECT_RANGE(values[2], 5, 1000);
    pmc_set_destroy(set);
}

/* The kernel's values before and after each read bound it. An interrupt during the read() that the
 * clock is extrapolated from can shift it by up to half of MAX_READ_LATENCY_NS. */
TEST(task_clock_agrees_with_the_kernel_and_never_decreases)
{
    skip_unless_perf();
    int reference_fd =
        open_reference_counter(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, false, false);
    pmc_set *set = make_set("task-clock");
    uint64_t previous = 0;

    ck_assert(pmc_set_event(set, 0)->flags & PMC_EVENT_NO_SYSCALL);
    OK(pmc_set_start(set));
    uint64_t earliest = read_reference_counter(reference_fd);
    OK(pmc_set_reset(set));
    uint64_t latest = read_reference_counter(reference_fd);
    for (int iteration = 0; previous < (is_in_guest() ? 30e6 : 200e6); iteration++) {
        uint64_t before = read_reference_counter(reference_fd);
        for (int i = 0; i < 100; i++) {
            uint64_t value = read_one(set);
            EXPECT(value >= previous, "%llu after %llu", (unsigned long long)value,
                   (unsigned long long)previous);
            previous = value;
            if (i == 0) {
                double tolerance = 2000 + 0.0005 * (double)value;
                EXPECT_RANGE(value, (double)(before - latest) - tolerance,
                             (double)(read_reference_counter(reference_fd) - earliest) + tolerance);
            }
        }
        if (iteration % 4000 == 100)
            sleep_repeatedly(1);
    }
    pmc_set_destroy(set);
}

TEST(clock_switches_and_migrations_need_no_system_call)
{
    enum { ITERATIONS = 20000 };
    uint64_t values[3];

    skip_unless_kernel_mode();
    if (is_in_guest() && !have_exact_instructions())
        skip("read() is too slow here to anchor a clock");
    pmc_set *set = make_set("task-clock,context-switches,cpu-migrations");
    long before = count_read_calls();
    for (int i = 0; i < ITERATIONS; i++) {
        OK(pmc_set_start(set));
        OK(pmc_set_read(set, values, 3));
        OK(pmc_set_reset(set));
        OK(pmc_set_stop(set, values, 3));
    }
    EXPECT_RANGE(count_read_calls() - before, 0,
                 SANITIZER_ENABLED ? 2 * ITERATIONS : ITERATIONS / 10);
    pmc_set_destroy(set);
}

TEST(a_breakpoint_counts_writes_and_really_stops)
{
    static volatile uint64_t watched;
    char name[64];
    pmc_set *set;

    skip_unless_perf();
#ifndef __x86_64__
    skip("only x86 steps over a breakpoint by itself");
#endif
    snprintf(name, sizeof name, "mem:%p:w", (void *)&watched);
    set = make_set(name);
    for (uint64_t writes = 1; writes < 1000; writes *= 9) {
        OK(pmc_set_start(set));
        for (uint64_t i = 0; i < writes; i++)
            watched = i;
        EXPECT_RANGE(stop_one(set), writes, writes);
        watched = 0;
        EXPECT_RANGE(read_one(set), writes, writes);
    }
    EXPECT_CODE(pmc_set_add(set, repeat_name(name, 20)), PMC_ENOFIT);
    EXPECT_ERROR_CONTAINS("breakpoint registers");
    pmc_set_destroy(set);
}

/* Reason for the condition: the sanitizer needs mmap. */
TEST_LOOP_IF(without_a_mapped_page_read_takes_over, 2, !SANITIZER_ENABLED)
{
    char *pages = map_fresh_pages(8);

    skip_unless_perf();
    pmc_set_destroy(make_set("task-clock"));
#ifdef SYS_mmap2
    block_syscall(SYS_mmap2, EPERM);
#else
    block_syscall(SYS_mmap, EPERM);
#endif
    pmc_set *set = make_set(_i ? "page-faults" : "task-clock");
    EXPECT(strcmp(pmc_set_event(set, 0)->component, "perf_event") == 0, "not perf_event");
    burn_cpu_ms(1);
    OK(pmc_set_start(set));
    touch_pages(pages, 8);
    burn_cpu_ms(5);
    EXPECT_RANGE(stop_one(set), _i ? 8 : 4e6, _i ? 8 : 1e9);
    pmc_set_destroy(set);
}
