/* Callbacks every so many events. */
#include "helpers.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>

struct record {
    pthread_t thread;
    volatile long calls, inside_work, wrong;
    uint64_t period;
    uintptr_t work;
};

static void record_overflow(const struct pmc_overflow *overflow)
{
    struct record *record = overflow->user;
    uint64_t values[2];

    record->calls++;
    record->inside_work += overflow->address - record->work < 256;
    if (!pthread_equal(record->thread, pthread_self()) ||
        pmc_set_read(overflow->set, values, 2) != 0 ||
        (values[overflow->index] + record->period / 2) / record->period + 1 <
            (uint64_t)record->calls)
        record->wrong++;
    errno = EDOM;
}

static pmc_set *register_callback(const char *events, size_t index, uint64_t period,
                                  struct record *record)
{
    skip_unless_perf();
    if (SANITIZER_ENABLED)
        skip("the sanitizer delays signals and adds faults");
    pmc_set *set = make_set(events);
    *record = (struct record){.thread = pthread_self(), .period = period};
    OK(pmc_set_overflow(set, index, period, record_overflow, record));
    return set;
}

static void *fault_10000_pages(void *unused)
{
    struct record record;
    pmc_set *set = register_callback("task-clock,page-faults", 1, 100, &record);
    char *pages = map_fresh_pages(10000);
    uint64_t values[2];

    record.work = (uintptr_t)touch_pages & ~(uintptr_t)1;
    OK(pmc_set_start(set));
    errno = 0;
    touch_pages(pages, 10000);
    EXPECT(errno == 0, "errno was changed");
    OK(pmc_set_stop(set, values, 2));
    EXPECT_RANGE(record.calls, 100, 100);
#ifndef __mips__
    EXPECT_RANGE(record.inside_work, 95, 100);
#endif
    EXPECT_RANGE(record.wrong, 0, 0);
    EXPECT_RANGE(values[1], 10000, 10020); /* the handler's own first faults are real too */

    touch_pages(map_fresh_pages(300), 300);
    EXPECT_RANGE(record.calls, 100, 100);
    pmc_set_destroy(set);
    return unused;
}

TEST(ten_thousand_faults_give_a_hundred_calls_on_their_own_thread)
{
    pthread_t thread;

    if (!is_in_guest())
        pthread_create(&thread, nullptr, fault_10000_pages, nullptr);
    fault_10000_pages(nullptr);
    if (!is_in_guest())
        pthread_join(thread, nullptr);
}

static volatile long host_calls;

static void host_handler(int)
{
    host_calls++;
}

TEST_LOOP_IF(the_hosts_handlers_get_their_signals_and_none_of_ours, 2, !SANITIZER_ENABLED)
{
    const int signals[] = {SIGURG, SIGIO, SIGPROF, SIGRTMIN};
    struct record record;
    pmc_set *set = register_callback("page-faults", 0, 100, &record);
    char *pages = map_fresh_pages(1050);

    for (int i = 0; i < COUNT_OF(signals); i++)
        if (_i || signals[i] != SIGURG)
            sigaction(signals[i], &(struct sigaction){.sa_handler = host_handler}, nullptr);
    OK(pmc_set_start(set));
    touch_pages(pages, 1050);
    for (int i = 0; i < COUNT_OF(signals); i++)
        raise(signals[i]);
    OK(pmc_set_stop(set, nullptr, 0));
    ck_assert_int_eq(record.calls, 10);
    ck_assert_int_eq(host_calls, COUNT_OF(signals) - !_i);
    pmc_set_destroy(set);
}

static sighandler_t get_handler(int signal)
{
    struct sigaction action;

    OK(sigaction(signal, nullptr, &action));
    return action.sa_handler;
}

/* The host installs its handler before the callback is set, before the start, or during the run. */
TEST_LOOP_IF(the_hosts_sigurg_handler_is_never_replaced, 3, !SANITIZER_ENABLED)
{
    const struct sigaction host_action = {.sa_handler = host_handler};
    struct record record;

    OK(_i == 0 ? sigaction(SIGURG, &host_action, nullptr) : 0);
    pmc_set *set = register_callback("page-faults", 0, 100, &record);
    char *pages = map_fresh_pages(550);
    OK(_i == 1 ? sigaction(SIGURG, &host_action, nullptr) : 0);
    OK(pmc_set_start(set));
    OK(_i == 2 ? sigaction(SIGURG, &host_action, nullptr) : 0);
    touch_pages(pages, 550);
    EXPECT(get_handler(SIGURG) == host_handler, "the handler of SIGURG was replaced");
    OK(pmc_set_stop(set, nullptr, 0));
    ck_assert_int_eq(record.calls, 5);
    ck_assert(_i == 2 || host_calls == 0);
    pmc_set_destroy(set);
    ck_assert(get_handler(SIGURG) == host_handler && get_handler(SIGWINCH) == SIG_DFL);
}

TEST_IF(the_signal_is_restored_after_the_last_callback_and_is_refused_if_none_is_free,
        !SANITIZER_ENABLED)
{
    struct record record;

    signal(SIGURG, SIG_IGN);
    pmc_set *first = register_callback("page-faults", 0, 100, &record);
    pmc_set *second = register_callback("page-faults", 0, 100, &record);
    pmc_set_destroy(first);
    ck_assert(get_handler(SIGURG) != SIG_IGN);
    OK(pmc_set_overflow(second, 0, 0, nullptr, nullptr));
    ck_assert(get_handler(SIGURG) == SIG_IGN);

    signal(SIGURG, host_handler);
    signal(SIGWINCH, host_handler);
    EXPECT_CODE(pmc_set_overflow(second, 0, 100, record_overflow, &record), PMC_EBUSY);
    ck_assert(get_handler(SIGURG) == host_handler && get_handler(SIGWINCH) == host_handler);
    pmc_set_destroy(second);
}

static volatile struct {
    long calls, errors;
    uint64_t total;
} restart_log;

static void restart_set(const struct pmc_overflow *overflow)
{
    uint64_t value = 0;

    restart_log.calls++;
    restart_log.errors += pmc_set_stop(overflow->set, &value, 1) != 0;
    restart_log.total += value;
    if (overflow->user)
        touch_pages(map_fresh_pages(7), 7); /* not counted */
    restart_log.errors += pmc_set_start(overflow->set) != 0;
}

TEST_IF(a_callback_can_stop_and_start_its_set, !SANITIZER_ENABLED)
{
    struct record record;
    pmc_set *set = register_callback("page-faults", 0, 100, &record);
    char *pages = map_fresh_pages(1050);
    int descriptor_count = count_open_descriptors();

    OK(pmc_set_overflow(set, 0, 100, restart_set, set));
    OK(pmc_set_start(set));
    for (size_t i = 0; i < 21; i++) {
        touch_pages(pages + 50 * i * (size_t)getpagesize(), 50);
#ifdef __mips__
        burn_cpu_ms(20); /* MIPS signals only at the next tick */
#endif
    }
    uint64_t remainder = stop_one(set);
    EXPECT_RANGE(restart_log.total + remainder, 1050, 1070);
    ck_assert_int_eq(restart_log.errors, 0);
#ifndef __mips__
    ck_assert_int_eq(restart_log.calls, 10);
#endif
    ck_assert_int_le(count_open_descriptors(), descriptor_count);
    pmc_set_destroy(set);
}

TEST_IF(a_callback_that_restarts_its_set_takes_no_lock, !SANITIZER_ENABLED)
{
    struct record record;
    pmc_set *set = register_callback("page-faults", 0, 100, &record);
    pmc_set *other = make_set("task-clock");
    uint64_t value;

    OK(pmc_set_overflow(set, 0, 1, restart_set, nullptr));
    OK(pmc_set_start(set));
    for (int i = 0; i < 5; i++) {
        /* The parent's first write to each page after fork() is a fault. The first of them occur
         * while it holds the locks of malloc() and of the library. */
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        EXPECT(waitpid(child, nullptr, 0) == child, "fork failed");
        OK(pmc_set_start(other));
        OK(pmc_set_read(set, &value, 1));
        OK(pmc_set_stop(other, nullptr, 0));
    }
    OK(pmc_set_stop(set, nullptr, 0));
    ck_assert(restart_log.calls > 0 && restart_log.errors == 0);
    pmc_set_destroy(other);
    pmc_set_destroy(set);
}

static pmc_set *worker_set;
static volatile bool has_finished_work;

static void test_cancellation(const struct pmc_overflow *)
{
    pthread_testcancel();
}

static void *fault_with_pending_cancellation(void *has_cancellation_point)
{
    struct record record;
    char *pages = map_fresh_pages(550);

    worker_set = register_callback("page-faults", 0, 100, &record);
    OK(pmc_set_overflow(worker_set, 0, 100,
                        *(bool *)has_cancellation_point ? test_cancellation : restart_set,
                        nullptr));
    OK(pmc_set_start(worker_set));
    pthread_cancel(pthread_self());
    touch_pages(pages, 550);
    has_finished_work = true;
    pthread_testcancel();
    return nullptr;
}

TEST_LOOP_IF(only_a_callback_adds_a_cancellation_point_and_destroy_returns, 2,
             have_perf() && !SANITIZER_ENABLED && !is_in_guest())
{
    int descriptor_count = count_open_descriptors();
    pthread_t thread;
    void *result;

    OK(pthread_create(&thread, nullptr, fault_with_pending_cancellation, &(bool){_i}));
    OK(pthread_join(thread, &result));
    ck_assert(result == PTHREAD_CANCELED && has_finished_work == !_i);
    pmc_set_destroy(worker_set);
    ck_assert_int_eq(count_open_descriptors(), descriptor_count);
}

static sigjmp_buf callback_exit;

static void jump_out_of_callback(const struct pmc_overflow *)
{
    siglongjmp(callback_exit, 1);
}

static void *destroy_in_thread(void *set)
{
    pmc_set_destroy(set);
    return nullptr;
}

/* In the second iteration another thread destroys the set, and its wait must time out. */
TEST_LOOP_IF(a_callback_can_leave_by_siglongjmp, 2, !SANITIZER_ENABLED && !is_in_guest())
{
    struct record record;
    pmc_set *set = register_callback("page-faults", 0, 100, &record);
    volatile int jump_count = 0;
    pthread_t thread;

    OK(pmc_set_overflow(set, 0, 100, jump_out_of_callback, nullptr));
    OK(pmc_set_start(set));
    if (sigsetjmp(callback_exit, true))
        jump_count++;
    if (jump_count < 3)
        touch_pages(map_fresh_pages(200), 200);
    EXPECT_CODE(jump_count, 3);
    if (_i) {
        OK(pthread_create(&thread, nullptr, destroy_in_thread, set));
        OK(pthread_join(thread, nullptr));
        return;
    }
    EXPECT_RANGE(stop_one(set), 300, 320);
    OK(pmc_set_add(set, "task-clock"));
    OK(pmc_set_remove(set, "page-faults"));
    OK(pmc_set_start(set));
    ck_assert(get_handler(SIGURG) == SIG_DFL);
    pmc_set_destroy(set);
}

TEST_IF(overflows_while_the_signal_is_blocked_are_delivered_later, !SANITIZER_ENABLED)
{
    struct record record;
    pmc_set *set = register_callback("page-faults", 0, 100, &record);
    char *pages = map_fresh_pages(550);
    sigset_t all, old;

    sigfillset(&all);
    OK(pmc_set_start(set));
    pthread_sigmask(SIG_BLOCK, &all, &old);
    touch_pages(pages, 550);
    EXPECT_RANGE(record.calls, 0, 0);
    sleep_repeatedly(10);
    pthread_sigmask(SIG_SETMASK, &old, nullptr);
    EXPECT_RANGE(record.calls, 5, 5);
    pmc_set_destroy(set);
}

static char *callback_pages;
static volatile int depth, deepest, faulting_calls;

static void fault_in_callback(const struct pmc_overflow *overflow)
{
    (void)overflow;
    depth++;
    deepest = depth > deepest ? depth : deepest;
    if (faulting_calls++ == 0)
        touch_pages(callback_pages, 300);
    depth--;
}

TEST_IF(a_callback_that_causes_overflows_is_not_reentered, !SANITIZER_ENABLED)
{
    struct record record;
    pmc_set *set = register_callback("page-faults", 0, 100, &record);
    char *pages = map_fresh_pages(150);

    callback_pages = map_fresh_pages(300);
    OK(pmc_set_overflow(set, 0, 100, fault_in_callback, nullptr));
    OK(pmc_set_start(set));
    touch_pages(pages, 150);
    sleep_repeatedly(10); /* MIPS signals only at the next tick */
    EXPECT_RANGE(stop_one(set), 450, 470);
    ck_assert(deepest == 1 && faulting_calls == 4);

    OK(pmc_set_overflow(set, 0, 0, nullptr, nullptr));
    OK(pmc_set_start(set));
    touch_pages(map_fresh_pages(300), 300);
    ck_assert_int_eq(faulting_calls, 4);
    pmc_set_destroy(set);
}

TEST_IF(cpu_time_overflows, !SANITIZER_ENABLED)
{
    struct record record;
    pmc_set *set = register_callback("task-clock", 0, 5000000, &record);

    OK(pmc_set_start(set));
    while (record.calls < 6)
        run_loop(100000);
    EXPECT_RANGE((double)stop_one(set) / 5e6, record.calls - 1, record.calls + 100);
    ck_assert_int_eq(record.wrong, 0);
    pmc_set_destroy(set);
}

TEST(cycles_overflow_and_the_counts_stay_right)
{
    enum { ITERATIONS = 10000000, PERIOD = 1000000 };
    struct record record;
    uint64_t values[2];

    skip_unless_pmu();
#if defined(__powerpc__) || defined(__arm__)
    skip("only one counter can count cycles here");
#endif
    pmc_set *set = register_callback("instructions,cycles", 1, PERIOD, &record);
    record.work = (uintptr_t)run_loop & ~(uintptr_t)1;
    OK(pmc_set_start(set));
    run_loop(ITERATIONS);
    OK(pmc_set_stop(set, values, 2));
    EXPECT_RANGE(values[0], ITERATIONS * LOOP_INSTRUCTIONS, 1.01 * ITERATIONS * LOOP_INSTRUCTIONS);
    EXPECT_RANGE(record.calls, (double)values[1] / PERIOD - 2, (double)values[1] / PERIOD + 1);
    EXPECT_RANGE(record.inside_work, record.calls - 2, record.calls);
    pmc_set_destroy(set);
}

TEST(what_cannot_overflow_is_refused)
{
    pmc_set *set = make_set_with("page-faults,task-clock", "os", 0);

    EXPECT_CODE(pmc_set_overflow(set, 2, 100, record_overflow, nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_set_overflow(set, 0, 100, nullptr, nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_set_overflow(set, 1, 100, record_overflow, nullptr), PMC_EINVAL);
    EXPECT_ERROR_CONTAINS("at least");
    EXPECT_CODE(pmc_set_overflow(set, 0, 100, record_overflow, nullptr), PMC_EUNAVAIL);
    OK(pmc_set_start(set));
    EXPECT_CODE(pmc_set_overflow(set, 0, 100, record_overflow, nullptr), PMC_ESTATE);
    pmc_set_destroy(set);
}
