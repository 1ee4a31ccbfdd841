/* The calls of a set, in the right order and the wrong one. */
#include "helpers.h"

#include <stdio.h>

TEST(the_last_event_leaves_and_the_others_count_on)
{
    char *pages = map_fresh_pages(30);
    uint64_t values[3];

    skip_unless_perf();
    pmc_set *set = make_set("page-faults,task-clock");
    int descriptors = count_open_descriptors();
    for (size_t round = 0; round < 3; round++) {
        OK(pmc_set_add(set, "minor-faults"));
        OK(pmc_set_start(set));
        touch_pages(pages + 10 * round * (size_t)getpagesize(), 7);
        OK(pmc_set_stop(set, values, 3));
        EXPECT_FAULTS(values[2], 7);
        OK(pmc_set_remove(set, "minor-faults"));
        ck_assert_int_eq(count_open_descriptors(), descriptors);
        EXPECT_CODE(pmc_set_read(set, values, 3), PMC_ESTATE);
        OK(pmc_set_start(set));
        touch_pages(pages + (10 * round + 7) * (size_t)getpagesize(), 3);
        OK(pmc_set_stop(set, values, 2));
        EXPECT_FAULTS(values[0], 3);
    }
    pmc_set_destroy(set);
}

TEST_LOOP(read_reset_accumulate_and_stop_count_pages, COUNT_OF(fault_components))
{
    char *pages[] = {map_fresh_pages(10), map_fresh_pages(20), map_fresh_pages(30),
                     map_fresh_pages(40), map_fresh_pages(50)};
    pmc_set *set = make_set_with("page-faults", fault_components[_i], 0);
    uint64_t sum = 1000;

    OK(pmc_set_start(set));
    touch_pages(pages[0], 10);
    EXPECT_FAULTS(read_one(set), 10);
    OK(pmc_set_reset(set));
    touch_pages(pages[1], 20);
    OK(pmc_set_accumulate(set, &sum, 1));
    EXPECT_FAULTS(sum - 1000, 20);
    touch_pages(pages[2], 30);
    EXPECT_FAULTS(stop_one(set), 30);

    touch_pages(pages[3], 40);
    EXPECT_FAULTS(read_one(set), 30);
    OK(pmc_set_release(set));
    EXPECT_FAULTS(read_one(set), 30);
    OK(pmc_set_reset(set));
    ck_assert_uint_eq(read_one(set), 0);

    OK(pmc_set_start(set));
    touch_pages(pages[4], 50);
    EXPECT_FAULTS(stop_one(set), 50);
    pmc_set_destroy(set);
}

TEST(two_sets_count_on_one_thread)
{
    char *first = map_fresh_pages(100);
    char *second = map_fresh_pages(7);
    pmc_set *outer = make_set("page-faults");
    pmc_set *inner = make_set("page-faults");

    OK(pmc_set_start(inner));
    OK(pmc_set_stop(inner, nullptr, 0));
    OK(pmc_set_start(outer));
    touch_pages(first, 100);
    OK(pmc_set_start(inner));
    touch_pages(second, 7);
    EXPECT_FAULTS(stop_one(inner), 7);
    EXPECT_FAULTS(stop_one(outer), 107);
    pmc_set_destroy(inner);
    pmc_set_destroy(outer);
}

TEST(null_gets_an_error)
{
    pmc_set *set = make_set("task-clock");
    struct pmc_value detail;
    uint64_t value;

    EXPECT_CODE(pmc_set_create(nullptr, nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_set_add(nullptr, "task-clock"), PMC_EINVAL);
    EXPECT_CODE(pmc_set_add(set, nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_set_remove(nullptr, "task-clock"), PMC_EINVAL);
    EXPECT_CODE(pmc_set_remove(set, nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_set_start(nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_set_read(nullptr, &value, 1), PMC_EINVAL);
    EXPECT_CODE(pmc_set_read_detail(nullptr, &detail, 1), PMC_EINVAL);
    EXPECT_CODE(pmc_set_accumulate(nullptr, &value, 1), PMC_EINVAL);
    EXPECT_CODE(pmc_set_reset(nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_set_stop(nullptr, &value, 1), PMC_EINVAL);
    EXPECT_CODE(pmc_set_stop(nullptr, nullptr, 0), PMC_EINVAL);
    EXPECT_CODE(pmc_set_release(nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_snapshot_create(nullptr, set), PMC_EINVAL);
    EXPECT_CODE(pmc_snapshot_take(nullptr), PMC_EINVAL);
    ck_assert_uint_eq(pmc_set_size(nullptr), 0);
    ck_assert_ptr_null(pmc_set_event(nullptr, 0));
    pmc_set_destroy(nullptr);
    pmc_set_destroy(set);
}

TEST(a_bad_buffer_is_left_alone_and_the_set_runs_on)
{
    pmc_set *set = make_set("task-clock,task-clock");
    struct pmc_value detail;
    uint64_t values[3] = {1, 2, 3};

    OK(pmc_set_start(set));
    EXPECT_CODE(pmc_set_read(set, nullptr, 2), PMC_EINVAL);
    EXPECT_CODE(pmc_set_read(set, values, 1), PMC_EINVAL);
    EXPECT_ERROR_CONTAINS("pmc_set_read: n is less than pmc_set_size(set)");
    EXPECT_CODE(pmc_set_accumulate(set, values, 1), PMC_EINVAL);
    EXPECT_CODE(pmc_set_read_detail(set, &detail, 1), PMC_EINVAL);
    EXPECT_CODE(pmc_set_stop(set, values, 1), PMC_EINVAL);
    ck_assert(values[0] == 1 && values[1] == 2);
    burn_cpu_ms(2);
    OK(pmc_set_stop(set, values, 3));
    ck_assert(values[0] > 1000000 && values[1] > 1000000 && values[2] == 3);
    pmc_set_destroy(set);
}

TEST(the_wrong_state_gets_an_error_and_the_set_stays_usable)
{
    pmc_set *set;
    uint64_t value;

    OK(pmc_set_create(&set, nullptr));
    EXPECT_CODE(pmc_set_start(set), PMC_ESTATE);
    EXPECT_ERROR_CONTAINS("pmc_set_add");
    OK(pmc_set_add(set, "task-clock"));
    EXPECT_CODE(pmc_set_read(set, &value, 1), PMC_ESTATE);
    EXPECT_CODE(pmc_set_stop(set, &value, 1), PMC_ESTATE);
    for (int round = 0; round < 3; round++) {
        OK(pmc_set_start(set));
        EXPECT_CODE(pmc_set_start(set), PMC_ESTATE);
        EXPECT_CODE(pmc_set_add(set, "page-faults"), PMC_ESTATE);
        EXPECT_CODE(pmc_set_remove(set, "task-clock"), PMC_ESTATE);
        EXPECT_CODE(pmc_set_release(set), PMC_ESTATE);
        burn_cpu_ms(2);
        ck_assert_uint_gt(stop_one(set), 1000000);
        EXPECT_CODE(pmc_set_stop(set, &value, 1), PMC_ESTATE);
    }
    pmc_set_destroy(set);
}

TEST(add_is_all_or_nothing)
{
    pmc_set *set = make_set("task-clock");
    int descriptors = count_open_descriptors();

    OK(pmc_set_start(set));
    uint64_t before = stop_one(set);
    EXPECT_CODE(pmc_set_add(set, "page-faults,task-clokc"), PMC_ENAME);
    EXPECT_ERROR_CONTAINS("task-clock");
    ck_assert_int_lt(pmc_set_add(set, "page-faults,context-switches:u"), 0);
    ck_assert_uint_eq(pmc_set_size(set), 1);
    ck_assert_int_eq(count_open_descriptors(), descriptors);
    ck_assert_uint_eq(read_one(set), before);
    OK(pmc_set_start(set));
    burn_cpu_ms(2);
    ck_assert_uint_gt(stop_one(set), 1000000);
    pmc_set_destroy(set);
}

TEST(a_success_leaves_the_last_error_alone)
{
    drop_privileges();
    EXPECT_CODE(pmc_set_start(nullptr), PMC_EINVAL);
    pmc_set_destroy(make_set("context-switches,page-faults"));
    EXPECT_ERROR_CONTAINS("argument 'set' is NULL");
}

TEST(events_are_listed_as_added_and_can_be_removed)
{
    pmc_set *set = make_set(" Task-Clock , context-switches,page-faults\r\n");
    char *pages = map_fresh_pages(9);
    uint64_t values[2];

    ck_assert_uint_eq(pmc_set_size(set), 3);
    ck_assert_str_eq(pmc_set_event(set, 0)->name, "Task-Clock");
    ck_assert_str_eq(pmc_set_event(set, 0)->canonical, "task-clock");
    ck_assert_str_eq(pmc_set_event(set, 0)->unit, "ns");
    ck_assert_ptr_null(pmc_set_event(set, 3));
    EXPECT_CODE(pmc_set_remove(set, "cycles"), PMC_ENAME);
    OK(pmc_set_remove(set, " TASK-CLOCK "));
    ck_assert_str_eq(pmc_set_event(set, 1)->name, "page-faults");
    OK(pmc_set_start(set));
    touch_pages(pages, 9);
    OK(pmc_set_stop(set, values, 2));
    EXPECT_FAULTS(values[1], 9);
    pmc_set_destroy(set);
}

TEST(options_may_be_shorter_or_longer)
{
    struct {
        struct pmc_set_opts opts;
        long from_the_future;
    } grown = {.opts.size = sizeof grown};
    struct pmc_set_opts old = {.size = offsetof(struct pmc_set_opts, flags), .flags = ~0U};
    pmc_set *set;

    OK(pmc_set_create(&set, &old));
    pmc_set_destroy(set);
    OK(pmc_set_create(&set, &grown.opts));
    pmc_set_destroy(set);
    grown.from_the_future = 1;
    EXPECT_CODE(pmc_set_create(&set, &grown.opts), PMC_EINVAL);
    old.size = sizeof old;
    EXPECT_CODE(pmc_set_create(&set, &old), PMC_EINVAL);
    EXPECT_CODE(pmc_set_create(&set, &(struct pmc_set_opts){.component = "perf"}), PMC_ENAME);
    EXPECT_ERROR_CONTAINS("perf_event");
    ck_assert_ptr_null(set);
}

TEST(a_large_set_counts_and_a_larger_one_is_refused)
{
    enum { EVENTS = 200 };
    static uint64_t values[EVENTS];
    pmc_set *set = make_set(repeat_name("page-faults", EVENTS));
    char *pages = map_fresh_pages(25);

    EXPECT_CODE(pmc_set_add(set, repeat_name("cs", PMC_MAX_EVENTS)), PMC_ELIMIT);
    values[0] = values[EVENTS - 1] = 0;
    OK(pmc_set_start(set));
    touch_pages(pages, 25);
    OK(pmc_set_stop(set, values, EVENTS));
    for (int i = 0; i < EVENTS; i++)
        EXPECT_FAULTS(values[i], 25);
    pmc_set_destroy(set);
}

TEST(the_detailed_read_says_what_a_value_is)
{
    pmc_set *set = make_set_with("task-clock", nullptr, 0);
    struct pmc_value value;

    skip_unless_perf();
    for (int round = 0; round < 3; round++) {
        OK(pmc_set_start(set));
        run_loop(100000);
        uint64_t plain = stop_one(set);
        OK(pmc_set_read_detail(set, &value, 1));
        ck_assert(value.value == plain && value.raw == plain);
        ck_assert(value.status == PMC_EXACT && value.coverage == 1);
        ck_assert_uint_eq(value.time_enabled, value.time_running);
        EXPECT_RANGE(value.time_enabled, 0.5 * plain - 200000, 2.0 * plain + 200000);
        ck_assert_str_eq(value.source, "rdpmc");
    }
    pmc_set_destroy(set);
}

TEST(snapshots_give_the_counts_between_them)
{
    pmc_set *set = make_set("page-faults");
    char *pages[] = {map_fresh_pages(11), map_fresh_pages(22)};
    pmc_snapshot *first, *second;
    struct pmc_value value;

    OK(pmc_snapshot_create(&first, set));
    OK(pmc_snapshot_create(&second, set));
    EXPECT_CODE(pmc_snapshot_values(nullptr, first, &value, 1), PMC_ESTATE);
    OK(pmc_set_start(set));
    OK(pmc_snapshot_take(second));
    OK(pmc_set_reset(set));
    touch_pages(pages[0], 11);
    OK(pmc_snapshot_take(first));
    touch_pages(pages[1], 22);
    OK(pmc_snapshot_take(second));
    OK(pmc_snapshot_values(first, second, &value, 1));
    EXPECT_FAULTS(value.value, 22);
    OK(pmc_snapshot_values(nullptr, second, &value, 1));
    EXPECT_FAULTS(value.value, 33);

    usleep(5000);
    OK(pmc_snapshot_take(first));
    ck_assert_uint_ge(pmc_snapshot_elapsed_ns(second, first), 4900000);
    EXPECT_CODE(pmc_snapshot_values(first, second, &value, 1), PMC_EINVAL);
    OK(pmc_set_reset(set));
    OK(pmc_snapshot_take(second));
    EXPECT_CODE(pmc_snapshot_values(first, second, &value, 1), PMC_ESTATE);
    OK(pmc_set_stop(set, nullptr, 0));
    OK(pmc_set_add(set, "task-clock"));
    EXPECT_CODE(pmc_snapshot_take(first), PMC_ESTATE);
    pmc_snapshot_destroy(first);
    pmc_snapshot_destroy(second);
    pmc_set_destroy(set);
}
