/* Sets that pass between threads, outlive them, and are read by others. */
#include "helpers.h"

#include <malloc.h>
#include <semaphore.h>

static void *count_77_pages(void *set)
{
    char *pages = map_fresh_pages(77);

    OK(pmc_set_start(set));
    touch_pages(pages, 77);
    EXPECT_FAULTS(stop_one(set), 77);
    return nullptr;
}

TEST_LOOP(a_set_counts_the_thread_that_starts_it, COUNT_OF(fault_components))
{
    pmc_set *set = make_set_with("page-faults", fault_components[_i], 0);

    run_in_thread(count_77_pages, set);
    count_77_pages(set);
    run_in_thread(count_77_pages, set);
    run_in_thread(count_77_pages, set);
    EXPECT_FAULTS(read_one(set), 77);
    pmc_set_destroy(set);
}

static sem_t worked, may_exit;

static void *work_and_leave_running(void *set)
{
    char *pages = map_fresh_pages(400);

    OK(pmc_set_start(set));
    touch_pages(pages, 400);
    burn_cpu_ms(10);
    sleep_repeatedly(3);
    sem_post(&worked);
    sem_wait(&may_exit);
    return nullptr;
}

static void expect_the_workers_counts(const uint64_t *values)
{
    EXPECT_RANGE(values[0], 400, SANITIZER_ENABLED ? 2000 : 430);
    EXPECT_RANGE(values[1], 9e6, 900e6);
    EXPECT_RANGE(values[2], 3, 1000);
}

TEST_LOOP(another_thread_reads_it_before_and_after_its_exit, 2)
{
    pmc_set *set = make_set_with("page-faults,task-clock,context-switches", _i ? "os" : nullptr, 0);
    uint64_t alive[3], gone[3], final[3];
    pthread_t thread;

    sem_init(&worked, 0, 0);
    sem_init(&may_exit, 0, 0);
    pthread_create(&thread, nullptr, work_and_leave_running, set);
    sem_wait(&worked);
    touch_pages(map_fresh_pages(3000), 3000);
    OK(pmc_set_read(set, alive, 3));
    expect_the_workers_counts(alive);
    sem_post(&may_exit);
    pthread_join(thread, nullptr);

    OK(pmc_set_read(set, gone, 3));
    expect_the_workers_counts(gone);
    OK(pmc_set_stop(set, final, 3));
    expect_the_workers_counts(final);
    pmc_set_destroy(set);
}

static void *use_and_destroy_a_set(void *unused)
{
    pmc_set *set = make_set("task-clock,page-faults");

    OK(pmc_set_start(set));
    EXPECT_CODE(pmc_set_add(set, "no-such-event"), PMC_ESTATE);
    OK(pmc_set_stop(set, nullptr, 0));
    EXPECT_CODE(pmc_set_remove(set, "no-such-event"), PMC_ENAME);
    pmc_set_destroy(set);
    return unused;
}

TEST(short_lived_threads_leak_nothing)
{
    run_in_thread(use_and_destroy_a_set, nullptr);
    int descriptors = count_open_descriptors();
    size_t heap = mallinfo2().uordblks;

    for (int i = 0; i < (is_in_guest() || SANITIZER_ENABLED ? 50 : 1000); i++)
        run_in_thread(use_and_destroy_a_set, nullptr);
    EXPECT_RANGE(mallinfo2().uordblks, 0, heap + 4096);
    ck_assert_int_eq(count_open_descriptors(), descriptors);
    pmc_set_destroy(make_set("task-clock"));
}

static bool finished;
static uint64_t start_ns;

/* No count of one thread can exceed the wall time, as a torn or wrapped one would. */
static void *read_until_finished(void *set)
{
    uintptr_t reads = 0;
    uint64_t values[2];

    do {
        OK(pmc_set_read(set, values, 2));
        uint64_t max_value = pmc_wall_ns() - start_ns + 1000000;
        EXPECT_RANGE(values[0], 0, max_value);
        EXPECT_RANGE(values[1], 0, max_value);
        reads++;
    } while (!__atomic_load_n(&finished, __ATOMIC_RELAXED));
    return (void *)reads;
}

static void *start_and_stop_repeatedly(void *set)
{
    uint64_t values[2] = {};

    for (uint64_t end = pmc_wall_ns() + 3000000; pmc_wall_ns() < end;) {
        OK(pmc_set_start(set));
        OK(pmc_set_reset(set));
        OK(pmc_set_accumulate(set, values, 2));
        OK(pmc_set_stop(set, values, 2));
    }
    return nullptr;
}

TEST_LOOP(a_reader_sees_no_torn_value_while_others_change_the_set, 2)
{
    pmc_set *set = make_set(_i ? "task-clock,page-faults" : "task-clock,context-switches");
    pthread_t reader;
    void *reads;

    start_ns = pmc_wall_ns();
    start_and_stop_repeatedly(set);
    pthread_create(&reader, nullptr, read_until_finished, set);
    for (int i = 0; i < (is_in_guest() ? 2 : 20); i++) {
        start_and_stop_repeatedly(set);
        run_in_thread(start_and_stop_repeatedly, set);
    }
    __atomic_store_n(&finished, true, __ATOMIC_RELAXED);
    pthread_join(reader, &reads);
    ck_assert_ptr_nonnull(reads);
    pmc_set_destroy(set);
}

static void *take_ownership(void *set)
{
    sleep_repeatedly(1);
    OK(pmc_set_reset(set));
    OK(pmc_set_stop(set, nullptr, 0));
    start_and_stop_repeatedly(set);
    __atomic_store_n(&finished, true, __ATOMIC_RELAXED);
    return nullptr;
}

TEST(the_owner_may_read_on_while_another_thread_takes_the_set_over)
{
    pmc_set *set = make_set("task-clock,task-clock");
    pthread_t thread;

    start_ns = pmc_wall_ns();
    for (int i = 0; i < (is_in_guest() ? 2 : 20); i++) {
        finished = false;
        OK(pmc_set_start(set));
        pthread_create(&thread, nullptr, take_ownership, set);
        read_until_finished(set);
        pthread_join(thread, nullptr);
    }
    pmc_set_destroy(set);
}

static void *read_until_cancelled(void *set)
{
    for (;; pthread_testcancel())
        for (int i = 0; i < 100; i++)
            read_one(set);
    return nullptr;
}

static void *count_77_pages_without_yielding(void *set)
{
    kill_on_syscall(SYS_sched_yield);
    return count_77_pages(set);
}

/* Reason for the condition: a cancellation leaves the sanitizer's marks on the stack. */
TEST_IF(a_cancelled_reader_does_not_delay_the_next_start, !SANITIZER_ENABLED)
{
    pmc_set *set = make_set("page-faults");
    pthread_t reader;

    OK(pmc_set_start(set));
    pthread_create(&reader, nullptr, read_until_cancelled, set);
    sleep_repeatedly(2);
    pthread_cancel(reader);
    pthread_join(reader, nullptr);
    OK(pmc_set_stop(set, nullptr, 0));
    /* The start on another thread would call sched_yield() while it waited for the reader. */
    run_in_thread(count_77_pages_without_yielding, set);
    pmc_set_destroy(set);
}
