/* Handles, the events of a set, and counting. */
#include "helpers.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/param.h>
#include <sys/syscall.h>

TEST(start_read_accum_reset_and_stop_give_known_counts)
{
    int set = create_set("perf::PAGE-FAULTS");
    long long values[2] = {-1, -1};
    long long sum = 1000;
    long long timestamp;

    OK(PAPI_read(set, values));
    ck_assert_int_eq(values[0], 0);
    OK(PAPI_reset(set));
    OK(PAPI_start(set));
    cause_page_faults(PAGE_COUNT);
    long long start_ticks = PAPI_get_real_cyc();
    OK(PAPI_read_ts(set, values, &timestamp));
    EXPECT_FAULTS(values[0], PAGE_COUNT);
    ck_assert(timestamp >= start_ticks && timestamp <= PAPI_get_real_cyc());
    OK(PAPI_accum(set, &sum));
    EXPECT_FAULTS(sum, 1000 + PAGE_COUNT);
    cause_page_faults(100);
    OK(PAPI_read(set, values));
    EXPECT_FAULTS(values[0], 100);
    EXPECT_CODE(PAPI_write(set, values), PAPI_ENOSUPP);
    OK(PAPI_write(set, &(long long){}));
    cause_page_faults(50);
    OK(PAPI_stop(set, values));
    EXPECT_FAULTS(values[0], 50);
    cause_page_faults(PAGE_COUNT);
    OK(PAPI_read(set, &sum));
    ck_assert_int_eq(sum, values[0]);
    ck_assert_int_eq(values[1], -1);
}

TEST(a_known_loop_gives_its_instructions)
{
    enum { ITERATIONS = 1000000 };
    long long values[2];

    skip_unless_pmu();
    int set = create_set("PAPI_TOT_INS");
    OK(PAPI_add_event(set, PAPI_TOT_CYC));
    OK(PAPI_start(set));
    run_loop(ITERATIONS);
    OK(PAPI_stop(set, values));
    EXPECT_RANGE(values[0], ITERATIONS * LOOP_INSTRUCTIONS, ITERATIONS * LOOP_INSTRUCTIONS * 1.05);
    ck_assert_int_gt(values[1], ITERATIONS / 8);
}

TEST(context_switches_are_counted_in_the_default_domain)
{
    long long value;

    drop_privileges();
    int set = create_set("perf::CONTEXT-SWITCHES");
    OK(PAPI_start(set));
    sleep_repeatedly(20);
    OK(PAPI_stop(set, &value));
    ck_assert_int_ge(value, 20);
}

TEST(calls_in_the_wrong_state_get_papis_codes)
{
    int set = PAPI_NULL;

    init_papi();
    OK(PAPI_create_eventset(&set));
    EXPECT_CODE(PAPI_create_eventset(&set), PAPI_EINVAL);
    EXPECT_CODE(PAPI_start(set), PAPI_ENOCMP);
    EXPECT_CODE(PAPI_set_multiplex(set), PAPI_ENOCMP);
    EXPECT_CODE(PAPI_assign_eventset_component(set, PAPI_num_components()), PAPI_ENOCMP);
    OK(PAPI_assign_eventset_component(set, 0));
    EXPECT_CODE(PAPI_start(set), PAPI_EINVAL);
    OK(PAPI_add_named_event(set, "task-clock"));
    EXPECT_CODE(PAPI_add_named_event(set, "task-clock"), PAPI_ECNFLCT);
    EXPECT_CODE(PAPI_remove_event(set, PAPI_TOT_INS), PAPI_EINVAL);
    EXPECT_CODE(PAPI_stop(set, nullptr), PAPI_ENOTRUN);

    OK(PAPI_start(set));
    ck_assert_int_eq(get_state(set), PAPI_RUNNING);
    EXPECT_CODE(PAPI_start(set), PAPI_EISRUN);
    EXPECT_CODE(PAPI_add_named_event(set, "page-faults"), PAPI_EISRUN);
    EXPECT_CODE(PAPI_remove_named_event(set, "task-clock"), PAPI_EISRUN);
    EXPECT_CODE(PAPI_cleanup_eventset(set), PAPI_EISRUN);
    EXPECT_CODE(PAPI_destroy_eventset(&set), PAPI_EISRUN);
    OK(PAPI_stop(set, nullptr));

    ck_assert_int_eq(get_state(set), PAPI_STOPPED);
    EXPECT_CODE(PAPI_destroy_eventset(&set), PAPI_EINVAL);
    OK(PAPI_cleanup_eventset(set));
    EXPECT_CODE(PAPI_get_eventset_component(set), PAPI_ENOCMP);
    OK(PAPI_destroy_eventset(&set));
    ck_assert_int_eq(set, PAPI_NULL);
}

TEST(a_stale_handle_never_reaches_a_newer_set)
{
    int stale = create_set(nullptr);
    int kept = create_set("task-clock");
    long long value;

    ck_assert_int_eq(stale, 0);
    OK(PAPI_destroy_eventset(&(int){stale}));
    for (int i = 0; i < 66000; i++) {
        int set = PAPI_NULL;

        OK(PAPI_create_eventset(&set));
        EXPECT_CODE(PAPI_num_events(stale), PAPI_ENOEVST);
        OK(PAPI_destroy_eventset(&set));
    }
    EXPECT_CODE(PAPI_num_events(kept), 1);
    EXPECT_CODE(PAPI_read(PAPI_NULL, &value), PAPI_ENOEVST);
    EXPECT_CODE(PAPI_start(INT_MIN), PAPI_ENOEVST);
}

TEST(events_keep_their_order)
{
    int set = create_set(nullptr);
    int codes[] = {get_event_code("task-clock"), get_event_code("page-faults"), 0};
    int listed[2] = {};
    int count = 1;
    long long value;

    EXPECT_CODE(PAPI_add_events(set, codes, 3), 2);
    OK(PAPI_list_events(set, listed, &count));
    ck_assert(count == 2 && listed[0] == codes[0] && listed[1] == 0);
    OK(PAPI_remove_event(set, codes[0]));
    OK(PAPI_start(set));
    cause_page_faults(PAGE_COUNT);
    OK(PAPI_stop(set, &value));
    EXPECT_FAULTS(value, PAGE_COUNT);
    EXPECT_CODE(PAPI_remove_events(set, &codes[1], 2), 1);
    OK(PAPI_destroy_eventset(&set));
}

TEST(removing_the_later_of_two_aliases_keeps_the_order)
{
    long long values[2];

    skip_unless_perf();
    int set = create_set("page-faults:u");
    OK(PAPI_add_named_event(set, "task-clock"));
    OK(PAPI_add_named_event(set, "page-faults"));
    OK(PAPI_remove_named_event(set, "page-faults"));
    OK(PAPI_start(set));
    cause_page_faults(PAGE_COUNT);
    OK(PAPI_stop(set, values));
    EXPECT_FAULTS(values[0], PAGE_COUNT);
}

TEST(two_sets_run_on_one_thread)
{
    int outer = create_set("page-faults");
    int inner = create_set("page-faults");
    long long values[2];

    OK(PAPI_start(outer));
    cause_page_faults(PAGE_COUNT);
    OK(PAPI_start(inner));
    cause_page_faults(PAGE_COUNT);
    OK(PAPI_stop(inner, &values[1]));
    OK(PAPI_stop(outer, &values[0]));
    EXPECT_FAULTS(values[0], 2 * PAGE_COUNT);
    EXPECT_FAULTS(values[1], PAGE_COUNT);
}

static void close_descriptors_from(int first_fd)
{
    for (int fd = first_fd; fd < first_fd + 16; fd++)
        close(fd);
}

static int get_first_free_fd(void)
{
    int fd = dup(STDERR_FILENO);

    if (fd >= 0)
        close(fd);
    return fd;
}

/* An attached set is always read through its descriptors. */
TEST_IF(a_closed_descriptor_gives_eclost_and_no_count, have_perf())
{
    int set = create_set(nullptr);
    int first_fd = get_first_free_fd();
    long long value = 0, sum = 5;

    OK(PAPI_attach(set, (unsigned long)gettid()));
    OK(PAPI_add_named_event(set, "page-faults"));
    OK(PAPI_start(set));
    close_descriptors_from(first_fd);
    EXPECT_CODE(PAPI_read(set, &value), PAPI_ECLOST);
    EXPECT_CODE(PAPI_accum(set, &sum), PAPI_ECLOST);
    EXPECT(value == -1 && sum == -1, "the values are %lld and %lld", value, sum);
    EXPECT_CODE(PAPI_stop(set, &value), PAPI_ECLOST);
    EXPECT_CODE(PAPI_read(set, &value), PAPI_ECLOST);

    OK(PAPI_start(set));
    cause_page_faults(PAGE_COUNT);
    OK(PAPI_stop(set, &value));
    EXPECT_FAULTS(value, PAGE_COUNT);
}

TEST_IF(a_stop_that_cannot_read_leaves_no_zeros, have_perf() && !SANITIZER_ENABLED)
{
    int set = create_set(nullptr);
    long long value;

    OK(PAPI_attach(set, (unsigned long)gettid()));
    OK(PAPI_add_named_event(set, "page-faults"));
    OK(PAPI_start(set));
    block_syscall(SYS_read, EIO);
    EXPECT_CODE(PAPI_stop(set, &value), PAPI_ESYS);
    EXPECT_CODE(PAPI_read(set, &value), PAPI_ECLOST);
}

TEST_IF(a_rate_whose_events_were_not_counted_is_negative, have_pmu() && have_exact_instructions())
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_HARDWARE,
                                   .config = PERF_COUNT_HW_INSTRUCTIONS,
                                   .pinned = 1,
                                   .exclude_kernel = 1};
    float wall_s, cpu_s, ipc;
    long long instructions;

    OK(PAPI_ipc(&wall_s, &cpu_s, &instructions, &ipc));
    for (int i = 0; i < 40; i++) /* pinned events take every counter */
        EXPECT(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) >= 0, "open %d failed", i);
    run_loop(100000);
    EXPECT_CODE(PAPI_ipc(&wall_s, &cpu_s, &instructions, &ipc), PAPI_ECLOST);
    run_loop(100000);
    EXPECT_CODE(PAPI_ipc(&wall_s, &cpu_s, &instructions, &ipc), PAPI_ECLOST);
    ck_assert(instructions == -1 && ipc == -1);
}

/* The minimum excludes the reads that refresh the fast path. */
#define COUNT_INSTRUCTIONS(read_call, values)                        \
    ({                                                               \
        long long minimum = LLONG_MAX;                               \
        for (int attempt = 0; attempt < 20; attempt++) {             \
            read_call;                                               \
            long long before = (long long)(values)[0];               \
            read_call;                                               \
            minimum = MIN(minimum, (long long)(values)[0] - before); \
        }                                                            \
        minimum;                                                     \
    })

#if defined(__OPTIMIZE__) && (defined(__x86_64__) || defined(__aarch64__))
TEST_IF(papi_read_costs_at_most_20_instructions_more_than_pmc_set_read,
        have_pmu() && have_exact_instructions() && !SANITIZER_ENABLED)
{
    int set = create_set("PAPI_TOT_INS");
    long long papi_values[2];
    uint64_t values[2];
    pmc_set *counters;

    OK(PAPI_add_event(set, PAPI_TOT_CYC));
    OK(PAPI_start(set));
    long long papi_cost = COUNT_INSTRUCTIONS(PAPI_read(set, papi_values), papi_values);
    OK(PAPI_stop(set, nullptr));
    OK(PAPI_cleanup_eventset(set));

    OK(pmc_set_create(&counters, nullptr));
    OK(pmc_set_add(counters, "instructions,cycles"));
    OK(pmc_set_start(counters));
    long long cost = COUNT_INSTRUCTIONS(pmc_set_read(counters, values, 2), values);
    pmc_set_destroy(counters);
    EXPECT_RANGE(papi_cost - cost, 1, 20);
}
#endif
