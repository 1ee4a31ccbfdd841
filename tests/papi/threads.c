/* Sets across threads, the list of threads, their private pointers, and locks. */
#include "helpers.h"

enum { THREAD_COUNT = 4 };

static void *count_thread_faults(void *set)
{
    long long value;

    OK(PAPI_start(*(int *)set));
    cause_page_faults(PAGE_COUNT);
    OK(PAPI_stop(*(int *)set, &value));
    EXPECT_FAULTS(value, PAGE_COUNT);
    return nullptr;
}

TEST(a_set_counts_the_thread_that_starts_it)
{
    run_in_thread(count_thread_faults, &(int){create_set("page-faults")});
}

static long locked_counter;

static void *create_and_destroy_sets(void *unused)
{
    for (int i = 0; i < 25; i++) {
        int set = create_set("perf::TASK-CLOCK");
        long long value;

        OK(PAPI_query_named_event("perf::PAGE-FAULTS"));
        OK(PAPI_start(set));
        OK(PAPI_lock(PAPI_USR1_LOCK));
        long before = locked_counter;
        sched_yield();
        locked_counter = before + 1;
        OK(PAPI_unlock(PAPI_USR1_LOCK));
        OK(PAPI_stop(set, &value));
        OK(PAPI_unregister_thread());
        EXPECT_CODE(PAPI_num_events(set), PAPI_ENOEVST);
    }
    return unused;
}

TEST(unregistered_threads_leak_no_sets_or_descriptors)
{
    pthread_t threads[THREAD_COUNT];
    int before = count_open_descriptors();
    int count = 0;

    init_papi();
    for (int i = 0; i < THREAD_COUNT; i++)
        OK(pthread_create(&threads[i], nullptr, create_and_destroy_sets, nullptr));
    for (int i = 0; i < THREAD_COUNT; i++)
        OK(pthread_join(threads[i], nullptr));
    ck_assert_int_eq(locked_counter, 25 * THREAD_COUNT);
    ck_assert_int_eq(count_open_descriptors(), before);
    OK(PAPI_list_threads(nullptr, &count));
    ck_assert_int_eq(count, 1);
    EXPECT_CODE(PAPI_lock(PAPI_NUM_LOCK), PAPI_EINVAL);
}

static void *set_thread_data(void *data)
{
    void *stored_data;

    OK(PAPI_get_thr_specific(PAPI_USR2_TLS, &stored_data));
    EXPECT(!stored_data, "a new thread has data");
    OK(PAPI_set_thr_specific(PAPI_USR2_TLS, data));
    return nullptr;
}

TEST(an_exited_thread_is_listed_only_if_it_has_data)
{
    PAPI_thread_id_t ids[THREAD_COUNT];
    void *data[THREAD_COUNT];
    PAPI_all_thr_spec_t all = {THREAD_COUNT, ids, data};

    init_papi();
    ck_assert_uint_eq(PAPI_thread_id(), (unsigned long)PAPI_EMISC);
    OK(PAPI_thread_init(pthread_self));
    ck_assert(PAPI_is_initialized() & PAPI_THREAD_LEVEL_INITED);
    set_thread_data(ids);
    run_in_thread(set_thread_data, nullptr);
    run_in_thread(set_thread_data, data);
    OK(PAPI_get_thr_specific(PAPI_USR2_TLS | PAPI_TLS_ALL_THREADS, (void **)&all));
    ck_assert(all.num == 2 && data[0] == ids && data[1] == data);
    ck_assert_uint_eq(ids[0], pthread_self());
    ck_assert_uint_eq(PAPI_thread_id(), pthread_self());
    EXPECT_CODE(PAPI_set_thr_specific(PAPI_NUM_TLS, nullptr), PAPI_EINVAL);
}
