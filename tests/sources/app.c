/* The program's own counters. */
#include "sources/common.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static pmc_counter *create_counter(const char *name)
{
    pmc_counter *counter;

    OK(pmc_counter_create(&counter, name, nullptr));
    return counter;
}

static void *add_hundred(void *counter)
{
    for (int i = 0; i < 100; i++)
        pmc_counter_add(counter, 1);
    return nullptr;
}

TEST(a_counter_follows_start_reset_accumulate_and_stop)
{
    pmc_counter *cells = create_counter("cells"), *bytes = create_counter("lib::bytes");
    pmc_set *set = create_set("app::cells,app::lib::bytes,app::cells", nullptr);
    uint64_t values[3];

    for (uint64_t round = 1; round <= 100; round++) {
        uint64_t sums[3] = {10, 20, 30};

        pmc_counter_add(cells, 1000);
        OK(pmc_set_start(set));
        pmc_counter_add(cells, round);
        pmc_counter_add(bytes, UINT64_C(1) << 40);
        EXPECT_EQUAL(read_value(set, 0), round);
        EXPECT_EQUAL(read_detail(set, 1).value, UINT64_C(1) << 40);
        OK(pmc_set_accumulate(set, sums, 3));
        EXPECT_EQUAL(sums[2], 30 + round);
        pmc_counter_add(cells, 2);
        EXPECT_EQUAL(read_value(set, 2), 2);
        OK(pmc_set_reset(set));
        pmc_counter_add(cells, 3);
        OK(pmc_set_stop(set, values, 3));
        pmc_counter_add(cells, 4);
        EXPECT_EQUAL(values[0], 3);
        EXPECT_EQUAL(values[1], 0);
        EXPECT_EQUAL(read_value(set, 0), 3);
    }
}

TEST(an_event_counts_from_the_creation_of_its_counter)
{
    pmc_set *set = start_set("app::late", nullptr);

    EXPECT_EQUAL(read_value(set, 0), 0);
    pmc_counter_add(create_counter("late"), 7);
    pmc_counter_add_call(create_counter("late"), 1);
    pmc_counter_add(nullptr, 1);
    EXPECT_EQUAL(read_value(set, 0), 8);
}

static void *count_on_new_thread(void *set)
{
    OK(pmc_set_start(set));
    pmc_counter_add(create_counter("cells"), 5);
    return nullptr;
}

TEST(a_thread_counts_only_its_own_adds_also_after_its_exit)
{
    pmc_counter *counter = create_counter("cells");
    pmc_set *own = start_set("app::cells", nullptr), *other = create_set("app::cells", nullptr);

    run_on_thread(count_on_new_thread, other);
    for (int i = 0; i < 3; i++)
        run_on_thread(add_hundred, counter);
    pmc_counter_add(counter, 1);
    EXPECT_EQUAL(read_value(own, 0), 1);
    EXPECT_EQUAL(read_value(other, 0), 5);
}

TEST(a_process_counts_running_and_exited_threads)
{
    pmc_counter *counter = create_counter("cells");
    pthread_t threads[8];

    run_on_thread(add_hundred, counter);
    pmc_set *set = start_set("app::cells", "process");
    for (uint64_t round = 1; round <= 3; round++) {
        for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
            OK(pthread_create(&threads[i], nullptr, add_hundred, counter));
        EXPECT_RANGE(read_value(set, 0), (round - 1) * 800, round * 800);
        for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
            OK(pthread_join(threads[i], nullptr));
        EXPECT_EQUAL(read_value(set, 0), round * 800);
    }
}

TEST_LOOP(a_counter_mixes_with_the_events_of_perf_and_os, 2)
{
    pmc_set *set;
    pmc_counter *counter = create_counter("sleeps");

    if (_i == 1)
        block_syscall(SYS_perf_event_open, EPERM);
    else
        skip_unless_kernel_mode();
    set = start_set("app::sleeps,context-switches", nullptr);
    for (uint64_t i = 1; i <= 5; i++) {
        uint64_t switches = read_value(set, 1);

        sleep_repeatedly(1);
        pmc_counter_add(counter, 1);
        EXPECT_EQUAL(read_value(set, 0), i);
        EXPECT(read_value(set, 1) > switches, "the context switch of sleep %" PRIu64 " is lost", i);
    }
}

TEST_IF(a_read_with_a_counter_stays_on_the_fast_path,
        have_exact_instructions() && !SANITIZER_ENABLED)
{
    pmc_counter *counter = create_counter("cells");
    pmc_set *set = start_set("instructions:u,app::cells", nullptr);
    uint64_t before[2], after[2], lowest = UINT64_MAX;

    for (int i = 0; i < 100; i++) {
        OK(pmc_set_read(set, before, 2));
        pmc_counter_add(counter, 3);
        OK(pmc_set_read(set, after, 2));
        EXPECT_EQUAL(after[1] - before[1], 3);
        lowest = after[0] - before[0] < lowest ? after[0] - before[0] : lowest;
    }
    /* The slow path takes more than 400. */
    if (pmc_set_event(set, 0)->flags & PMC_EVENT_NO_SYSCALL)
        EXPECT_RANGE(lowest, 1, 200);
}

static uint64_t read_variable(void *variable)
{
    return *(uint64_t *)variable;
}

TEST(a_callback_supplies_a_counter_or_a_gauge)
{
    static uint64_t total = 1000, level = 50;
    pmc_set *early = start_set("app::total,app::level", nullptr);
    pmc_counter *counter;

    EXPECT_EQUAL(read_value(early, 0), 0);
    OK(pmc_counter_create(&counter, "total",
                          &(struct pmc_counter_opts){.read = read_variable, .user = &total}));
    OK(pmc_counter_create(&counter, "level",
                          &(struct pmc_counter_opts){
                              .read = read_variable, .user = &level, .flags = PMC_COUNTER_GAUGE}));
    pmc_set *set = start_set("app::total,app::level", nullptr);
    total += 5;
    level = 20;
    EXPECT_EQUAL(read_value(set, 0), 5);
    EXPECT_EQUAL(read_value(set, 1), 20);
    EXPECT_EQUAL(pmc_set_event(set, 1)->flags, PMC_EVENT_GAUGE | PMC_EVENT_PER_PROCESS);
    EXPECT_EQUAL(read_detail(early, 0).value, 5);
    EXPECT_EQUAL(read_detail(early, 1).status, PMC_NOT_COUNTED);
}

TEST(a_counter_is_described_and_enumerated)
{
    char description[] = "Halo bytes";
    pmc_counter *counter, *again;

    OK(try_add("app::halo", nullptr));
    EXPECT(!is_enumerated("app::halo", PMC_EVENTS_NATIVE), "it has not been created");
    OK(pmc_counter_create(&counter, "halo",
                          &(struct pmc_counter_opts){.unit = "bytes", .description = description}));
    description[0] = 'X';
    ck_assert_ptr_eq(create_counter("halo"), counter);
    ck_assert(is_enumerated("app::halo", PMC_EVENTS_NATIVE));

    const struct pmc_event_info *info = pmc_set_event(create_set("app::halo", nullptr), 0);
    ck_assert_str_eq(info->unit, "bytes");
    ck_assert_str_eq(info->description, "Halo bytes");
    ck_assert_str_eq(info->component, "app");
    EXPECT_EQUAL(info->flags, PMC_EVENT_NO_SYSCALL);
    EXPECT_CODE(pmc_counter_create(&again, "halo", &(struct pmc_counter_opts){.unit = "ns"}),
                PMC_EINVAL);
    ck_assert_ptr_null(again);
}

TEST(invalid_arguments_and_uses_of_a_counter_fail)
{
    static const char *const invalid_names[] = {nullptr, "", "a b", "a,b", "k", "lib::u"};
    char name[PMC_COUNTER_MAX_NAME + 2] = "";
    pmc_counter *counter;

    for (size_t i = 0; i < ARRAY_SIZE(invalid_names); i++)
        EXPECT_CODE(pmc_counter_create(&counter, invalid_names[i], nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_counter_create(nullptr, "a", nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_counter_create(&counter, "a", &(struct pmc_counter_opts){.unit = "m"}),
                PMC_EINVAL);
    for (unsigned flags = 1; flags <= 2; flags++)
        EXPECT_CODE(pmc_counter_create(&counter, "a", &(struct pmc_counter_opts){.flags = flags}),
                    PMC_EINVAL);
    EXPECT_CODE(pmc_counter_create(&counter, memset(name, 'a', sizeof name - 1), nullptr),
                PMC_ELIMIT);
    EXPECT_CODE(try_add("app::a:u", nullptr), PMC_EUNAVAIL);
    EXPECT_CODE(try_add("app::a", "system"), PMC_EUNAVAIL);
    for (int i = 1; i < PMC_MAX_COUNTERS; i++) {
        snprintf(name, sizeof name, "c%d", i);
        counter = create_counter(name);
    }
    pmc_set *set = start_set("app::c1023", nullptr);
    pmc_counter_add(counter, 9);
    EXPECT_EQUAL(read_value(set, 0), 9);
    EXPECT_CODE(pmc_counter_create(&counter, "excess", nullptr), PMC_ELIMIT);
}

TEST(a_forked_child_has_its_own_counts)
{
    pmc_counter *counter = create_counter("cells");
    pmc_set *set = start_set("app::cells", nullptr);
    pid_t child = fork();

    if (child == 0) {
        pmc_set *own = start_set("app::cells", nullptr);
        pmc_counter_add(counter, 4);
        _exit(read_value(own, 0) != 4);
    }
    wait_for_child(child);
    EXPECT_EQUAL(read_value(set, 0), 0);
}
