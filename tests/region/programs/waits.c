/* An OpenMP program with one parallel region for each kind of wait. In each, thread 1 sleeps for
 * DELAY_US while thread 0 waits for it. */
#include "touch.h"

#include <omp.h>
#include <pmcapi.h>

enum { DELAY_US = 30000 };

static int stage;

static void sleep_as_thread_1(void)
{
    if (omp_get_thread_num() != 1)
        return;
    __atomic_fetch_add(&stage, 1, __ATOMIC_RELEASE);
    usleep(DELAY_US);
}

/* Thread 0 spends this time outside the wait, so it must be short. */
static void wait_until_thread_1_sleeps(void)
{
    if (omp_get_thread_num() != 0)
        return;
    while (!__atomic_exchange_n(&stage, 0, __ATOMIC_ACQUIRE))
        usleep(100);
}

static void run_barrier(void)
{
#pragma omp parallel num_threads(2)
    {
        sleep_as_thread_1();
        wait_until_thread_1_sleeps();
#pragma omp barrier
    }
}

static void run_loop(void)
{
#pragma omp parallel num_threads(2)
    {
        sleep_as_thread_1();
        wait_until_thread_1_sleeps();
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 2; i++)
            usleep(1);
        usleep(1);
    }
}

static void run_critical(void)
{
#pragma omp parallel num_threads(2)
    {
        wait_until_thread_1_sleeps();
#pragma omp critical
        sleep_as_thread_1();
    }
}

static void run_ordered(void)
{
#pragma omp parallel for ordered schedule(static, 1) num_threads(2)
    for (int i = 0; i < 3; i++) {
        if (i == 2)
            wait_until_thread_1_sleeps();
#pragma omp ordered
        sleep_as_thread_1();
    }
}

static void run_lock(void)
{
    omp_lock_t lock;

    omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
    {
        wait_until_thread_1_sleeps();
        if (omp_get_thread_num() == 1 || !omp_test_lock(&lock))
            omp_set_lock(&lock);
        sleep_as_thread_1();
        omp_unset_lock(&lock);
    }
    omp_destroy_lock(&lock);
}

/* Thread 1 runs the task, in the final barrier. */
#define DEFINE_TASK_WAIT(name, wait_pragma)                              \
    static void name(void)                                               \
    {                                                                    \
        _Pragma("omp parallel num_threads(2)") _Pragma("omp masked")     \
        {                                                                \
            _Pragma("omp task depend(out : stage)") sleep_as_thread_1(); \
            wait_until_thread_1_sleeps();                                \
            _Pragma(wait_pragma)                                         \
        }                                                                \
    }

DEFINE_TASK_WAIT(run_taskwait, "omp taskwait")
DEFINE_TASK_WAIT(run_dependence, "omp taskwait depend(in : stage)")

static void run_join(void)
{
#pragma omp parallel num_threads(2)
    {
        sleep_as_thread_1();
        wait_until_thread_1_sleeps();
    }
}

/* Causes 1,200 page faults, all in tasks that run while a thread is in a wait. */
static void run_tasks_in_waits(void)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp task
        {
#pragma omp task untied
            touch_pages(200);
#pragma omp taskwait
        }
#pragma omp barrier
#pragma omp taskloop
        for (int i = 0; i < 2; i++)
            touch_pages(100);
#pragma omp task
        touch_pages(200);
    }
}

static void run_overlapping_markers(void)
{
#pragma omp parallel num_threads(2)
    pmc_region_start("across blocks");
    run_barrier();
#pragma omp parallel num_threads(2)
    pmc_region_stop("across blocks");
}

/* For GCC's code, LLVM's runtime gives the last ordered iteration to thread 1, which leaves `stage`
 * set. */
#define RUN_IN_REGION(name) \
    (stage = 0, pmc_region_begin(#name), run_##name(), pmc_region_end(#name))

int main(void)
{
    RUN_IN_REGION(barrier);
    RUN_IN_REGION(loop);
    RUN_IN_REGION(critical);
    RUN_IN_REGION(ordered);
    RUN_IN_REGION(lock);
    RUN_IN_REGION(taskwait);
    RUN_IN_REGION(dependence);
    RUN_IN_REGION(join);
    RUN_IN_REGION(tasks_in_waits);
    RUN_IN_REGION(overlapping_markers);
    return 0;
}
