/* Hardware counters against a loop of known length. */
#include "helpers.h"

#include <errno.h>
#include <stdio.h>

enum { ITERATIONS = 1000000, LOOP = ITERATIONS * LOOP_INSTRUCTIONS };

/* What the calls themselves add, for each core type. A real CPU also counts one for each interrupt.
 */
#define OVERHEAD \
    (SANITIZER_ENABLED ? 100000 : (is_hybrid() ? 2 : 1) * 3000 + KERNEL_MODE_TOLERANCE * LOOP)
#define EXPECT_LOOPS(value, loops) \
    EXPECT_RANGE(value, (loops) * (double)LOOP, (loops) * (double)(LOOP + OVERHEAD))

static bool is_fast(pmc_set *set)
{
    return pmc_set_event(set, 0)->flags & PMC_EVENT_NO_SYSCALL;
}

static void expect_one_loop(pmc_set *set)
{
    uint64_t values[16];

    OK(pmc_set_start(set));
    run_loop(ITERATIONS);
    OK(pmc_set_stop(set, values, 16));
    EXPECT_LOOPS(values[0], 1);
}

TEST_LOOP_IF(a_loop_gives_its_instruction_count, 2, have_pmu())
{
    pmc_set *set = make_set_with("instructions", _i ? "perf_event" : nullptr, 0);
    for (int round = 0; round < 3; round++)
        expect_one_loop(set);
    ck_assert_str_eq(pmc_set_event(set, 0)->modes, "u");
    pmc_set_destroy(set);
}

TEST_IF(the_fast_path_is_exact_to_the_instruction_and_makes_no_system_call,
        have_pmu() && have_exact_instructions())
{
    uint64_t counts[3][2];

    pmc_set *set = make_set("instructions,cycles");
    if (!is_fast(set) || !have_exact_instructions())
        skip("needs user-space reads in a guest");
    ck_assert_str_eq(pmc_set_event(set, 0)->component, "rdpmc");
    restart_in_tight_loop(set);
    block_syscall(SYS_read, EIO);
    block_syscall(SYS_ioctl, EIO);
    OK(pmc_set_start(set));
    sleep_repeatedly(1);
    OK(pmc_set_stop(set, nullptr, 0));
    expect_one_loop(set);

    /* A timer interrupt may wake another task, after which a call is longer; one round has none. */
    bool exact = false;
    for (int round = 0; round < 10 && !exact; round++) {
        for (unsigned long i = 0; i < 3; i++) {
            OK(pmc_set_start(set));
            run_loop(1 + 1000 * i);
            OK(pmc_set_stop(set, counts[i], 2));
        }
        exact = counts[1][0] - counts[0][0] == 2000 && counts[2][0] - counts[0][0] == 4000 &&
                counts[2][1] - counts[0][1] == 4000;
    }
    EXPECT(exact, "the counts were not exact");
    pmc_set_destroy(set);
}

TEST_LOOP_IF(with_user_access_on_and_off, 2, have_pmu() && is_guest_root())
{
    set_sysctl("perf_user_access", _i);
    pmc_set *set = make_set("instructions");
    ck_assert_str_eq(pmc_set_event(set, 0)->component, _i ? "rdpmc" : "perf_event");
    ck_assert_int_eq(is_fast(set), _i);
    expect_one_loop(set);

    /* An administrator's change reaches a set that is already open. */
    OK(pmc_set_start(set));
    pid_t child = fork();
    if (child == 0) {
        set_sysctl("perf_user_access", !_i);
        _exit(0);
    }
    expect_clean_exit(child);
    uint64_t before = read_one(set);
    run_loop(ITERATIONS);
    EXPECT_LOOPS(stop_one(set) - before, 1);
    pmc_set_destroy(set);
}

static void *loop_ten_times(void *unused)
{
    pmc_set *set = make_set("instructions");

    OK(pmc_set_start(set));
    for (int loops = 1; loops <= 10; loops++) {
        run_loop(ITERATIONS);
        sleep_repeatedly(1);
        EXPECT_LOOPS(read_one(set), loops);
    }
    pmc_set_destroy(set);
    return unused;
}

TEST_IF(across_context_switches_to_another_counting_thread, have_pmu())
{
    pthread_t thread;

    sleep_repeatedly(1);
    pthread_create(&thread, nullptr, loop_ten_times, nullptr);
    loop_ten_times(nullptr);
    pthread_join(thread, nullptr);
}

/* Under -icount shift=7 an instruction is 128 cycles. */
TEST_LOOP_IF(wrap_of_a_32_bit_counter, 2, have_pmu())
{
    const char *shift = getenv("PMC_GUEST_ICOUNT");
    uint64_t values[3], previous = 0;

    if (!shift || strcmp(shift, "7") != 0)
        skip("needs a guest under -icount shift=7");
    /* Arm's event 0x11 is cycles too, and gets a general counter. */
    pmc_set *set = make_set_with("instructions,cycles,r11", _i ? "perf_event" : nullptr, 0);
    OK(pmc_set_start(set));
    for (int loops = 1; previous < UINT64_C(3) << 32; loops++) {
        run_loop(ITERATIONS);
        OK(pmc_set_read(set, values, 3));
        EXPECT_RANGE(values[0], (double)loops * LOOP, (double)loops * LOOP * 1.01);
        EXPECT_RANGE(values[1], 128.0 * loops * LOOP, 128.0 * loops * LOOP * 1.01);
        EXPECT_RANGE(values[2], 128.0 * loops * LOOP, 128.0 * loops * LOOP * 1.01);
        previous = values[1];
    }
    pmc_set_destroy(set);
}

TEST_IF(one_set_mixes_components, have_pmu())
{
    uint64_t values[3];

    pmc_set *set = make_set("page-faults,instructions,task-clock");
    char *pages = map_fresh_pages(5);
    run_loop(1);
    OK(pmc_set_start(set));
    run_loop(ITERATIONS);
    touch_pages(pages, 5);
    OK(pmc_set_stop(set, values, 3));
    EXPECT_FAULTS(values[0], 5);
    EXPECT_LOOPS(values[1], 1);
    ck_assert_uint_gt(values[2], 10000);
    pmc_set_destroy(set);
}

TEST_IF(an_event_that_does_not_fit_fails_with_a_hint, have_pmu())
{
    int counter_count = count_free_counters();
    pmc_set *set = make_set(repeat_name("instructions", counter_count));
    int result = pmc_set_add(set, "instructions");

    ck_assert(result == PMC_ENOFIT || result == PMC_EBUSY);
    EXPECT_ERROR_CONTAINS("PMC_MULTIPLEX");
    /* The Cortex-A57 has six. Zen has six and Intel four plus a fixed one, less the watchdog's on
     * Zen. */
    const char *pmu = getenv("PMC_GUEST_PMU");
    if (pmu ? !is_hybrid() : is_in_guest() && have_user_space_reads())
        ck_assert_int_eq(counter_count, pmu ? 5 : 6);
    expect_one_loop(set);
    pmc_set_destroy(set);
}

TEST_IF(a_counter_pinned_by_another_event_gives_ebusy, have_pmu() && !is_hybrid())
{
    int counter_count = count_free_counters();
    pmc_set *set;

    OK(pmc_set_create(&set, nullptr));
    ck_assert_int_ge(
        open_reference_counter(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, false, true), 0);
    EXPECT_CODE(pmc_set_add(set, repeat_name("instructions", counter_count)), PMC_EBUSY);
    EXPECT_ERROR_CONTAINS("in use by another event");
    pmc_set_destroy(set);
}

TEST_IF(what_never_ran_has_no_value_and_the_rest_is_written, have_pmu() && !is_hybrid())
{
    int counter_count = count_free_counters();
    pmc_set *set = make_set("instructions,task-clock");
    struct pmc_value details[2];
    uint64_t values[2];

    for (int i = 0; i < counter_count; i++)
        open_reference_counter(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, false, true);
    OK(pmc_set_start(set));
    run_loop(ITERATIONS);
    EXPECT_CODE(pmc_set_stop(set, values, 2), PMC_ENOTCOUNTED);
    ck_assert(values[0] == PMC_NO_VALUE && values[1] > 10000);
    EXPECT_CODE(pmc_set_read_detail(set, details, 2), PMC_ENOTCOUNTED);
    ck_assert(details[0].status == PMC_NOT_COUNTED && details[1].status == PMC_EXACT);
    pmc_set_destroy(set);
}

TEST_IF(a_stopped_set_yields_its_counters, have_pmu())
{
    int counter_count = count_free_counters();
    pmc_set *sets[] = {make_set(repeat_name("instructions", counter_count)),
                       make_set(repeat_name("instructions", counter_count))};

    for (int round = 0; round < 6; round++)
        expect_one_loop(sets[round % 2]);
    pmc_set_destroy(sets[0]);
    pmc_set_destroy(sets[1]);
}

TEST_LOOP_IF(release_frees_the_counters_at_once, 2, have_pmu() && !is_hybrid())
{
    int counter_count = count_free_counters();
    pmc_set *set = make_set_with(repeat_name("instructions", counter_count), nullptr,
                                 _i ? PMC_RELEASE_ON_STOP : 0);

    restart_in_tight_loop(set);
    if (!_i)
        OK(pmc_set_release(set));
    int reference_fd =
        open_reference_counter(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, false, false);
    uint64_t before = read_reference_counter(reference_fd);
    run_loop(10 * ITERATIONS);
    EXPECT_LOOPS(read_reference_counter(reference_fd) - before, 10);
    close(reference_fd);
    expect_one_loop(set);
    pmc_set_destroy(set);
}

enum { LONG_RUN = 60 }; /* loops; many multiplexing intervals */

TEST_IF(multiplexed_values_are_never_called_exact, have_pmu() && !is_hybrid())
{
    int counter_count = count_free_counters();
    pmc_set *sets[] = {make_set(repeat_name("instructions", counter_count)),
                       make_set("instructions")};
    struct pmc_value detail;
    uint64_t values[16];

    OK(pmc_set_start(sets[0]));
    OK(pmc_set_start(sets[1]));
    run_loop((is_in_guest() ? 20 : 200) * ITERATIONS);
    for (int i = 0; i < 2; i++)
        EXPECT_CODE(pmc_set_read(sets[i], values, 16), PMC_ESHARED);
    EXPECT_CODE(pmc_set_stop(sets[1], values, 16), PMC_ESHARED);
    EXPECT_CODE(pmc_set_read_detail(sets[1], &detail, 1), PMC_ESHARED);
    ck_assert(detail.status == PMC_ESTIMATED && detail.raw < detail.value);
    EXPECT_RANGE(detail.coverage, 0.05, 0.95);
    pmc_set_destroy(sets[0]);
    expect_one_loop(sets[1]);
    pmc_set_destroy(sets[1]);
}

/* In a guest without -icount, time includes the load of the host, so no loop is steady. */
TEST_LOOP_IF(multiplexing_estimates_a_steady_loop, 2,
             have_pmu() && (have_exact_instructions() || !is_in_guest()))
{
    enum { MAX_EVENTS = 64 };
    int events = _i ? MAX_EVENTS : 2 * count_free_counters();
    struct pmc_value values[MAX_EVENTS];
    pmc_snapshot *snapshots[2];

    skip_unless_pmu();
    pmc_set *set = make_set_with(repeat_name("instructions", events), nullptr, PMC_MULTIPLEX);
    /* Long enough for every group to be scheduled twice for 10 ms. */
    int loops = (events / count_free_counters() + 1) * (is_in_guest() ? 10 : 100) + LONG_RUN;
    OK(pmc_snapshot_create(&snapshots[0], set));
    OK(pmc_snapshot_create(&snapshots[1], set));
    OK(pmc_set_start(set));
    run_loop((unsigned long)loops * ITERATIONS);
    OK(pmc_set_read_detail(set, values, MAX_EVENTS));
    double tolerance = have_exact_instructions() ? (_i ? 0.03 : 0.01) : 0.1;
    for (int i = 0; i < events; i++) {
        EXPECT_RANGE(values[i].value, (1 - tolerance) * loops * LOOP,
                     (1 + tolerance) * loops * LOOP);
        ck_assert(values[i].status == PMC_ESTIMATED && values[i].coverage < 0.8);
    }

    /* An interval is estimated from its own raw counts, or is not counted. It is never the
     * difference of two estimates. Each interval spans several rotations, so some groups run in it.
     */
    enum { INTERVAL_LOOPS = 10 };
    int counted = 0;
    for (int iteration = 0; iteration < 6; iteration++) {
        OK(pmc_snapshot_take(snapshots[iteration % 2]));
        int result = iteration ? pmc_snapshot_values(snapshots[!(iteration % 2)],
                                                     snapshots[iteration % 2], values, MAX_EVENTS)
                               : 0;
        EXPECT(result == 0 || result == PMC_ENOTCOUNTED, "%s", pmc_last_error());
        /* A group that ran only at an edge of the interval has mostly seen the snapshot itself. */
        for (int i = 0; iteration && i < events; i++)
            if (values[i].status != PMC_NOT_COUNTED && values[i].coverage > 0.05) {
                EXPECT_RANGE(values[i].value, 0.9 * INTERVAL_LOOPS * LOOP,
                             1.1 * INTERVAL_LOOPS * LOOP);
                counted++;
            }
        run_loop(INTERVAL_LOOPS * ITERATIONS);
    }
    ck_assert_int_ge(counted, 5);
    pmc_snapshot_destroy(snapshots[0]);
    pmc_snapshot_destroy(snapshots[1]);
    pmc_set_destroy(set);
}

TEST_IF(braces_keep_events_in_one_group, have_pmu())
{
    int counter_count = count_free_counters();
    struct pmc_value values[32];

    if (counter_count < 2)
        skip("one counter");
    pmc_set *set =
        make_set_with(repeat_name("instructions", counter_count - 1), nullptr, PMC_MULTIPLEX);
    OK(pmc_set_add(set, "{instructions,instructions}"));
    OK(pmc_set_start(set));
    run_loop((is_in_guest() ? 20 : 200) * ITERATIONS);
    OK(pmc_set_stop(set, nullptr, 0));
    OK(pmc_set_read_detail(set, values, 32));
    /* Two groups are multiplexed, and the pair is not with the others. */
    EXPECT_RANGE(values[counter_count - 1].coverage - values[counter_count].coverage, -0.001,
                 0.001);
    EXPECT_RANGE(values[0].coverage + values[counter_count].coverage, 0.95, 1.001);
    EXPECT_RANGE(values[0].coverage + values[counter_count - 1].coverage, 0.95, 1.001);
    pmc_set_destroy(set);
}

/* The second command on may swap its counters with the launcher's. */
TEST_IF(every_command_is_counted_and_not_only_the_first, have_pmu())
{
    uint64_t previous = 0;
    pmc_set *set;

    OK(pmc_set_create(&set, &(struct pmc_set_opts){.scope = "commands"}));
    OK(pmc_set_add(set, "instructions"));
    OK(pmc_set_start(set));
    for (int i = 0; i < 5; i++) {
        pid_t child = fork();
        if (child == 0) {
            execl("/bin/sh", "sh", "-c", ":", (char *)nullptr);
            _exit(1);
        }
        expect_clean_exit(child);
        uint64_t count = read_one(set);
        ck_assert_uint_gt(count, previous + 1000);
        previous = count;
    }
    pmc_set_destroy(set);
}

TEST_IF(stop_disables_a_set_that_oversubscribed_the_pmu, have_pmu())
{
    int counter_count = count_free_counters();
    pmc_set *first = make_set(repeat_name("instructions", counter_count));
    pmc_set *second = make_set(repeat_name("instructions", counter_count));
    uint64_t values[16];

    OK(pmc_set_start(first));
    OK(pmc_set_start(second));
    OK(pmc_set_stop(first, nullptr, 0));
    burn_cpu_ms(25); /* the kernel reschedules the counters at its next tick */
    OK(pmc_set_reset(second));
    run_loop(10 * ITERATIONS);
    OK(pmc_set_stop(second, values, 16));
    EXPECT_LOOPS(values[0], 10);
    pmc_set_destroy(first);
    pmc_set_destroy(second);
}
