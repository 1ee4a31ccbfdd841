/* Sets that share the PMU with each other, with the NMI watchdog and with other tools. */
#include "helpers.h"

#include <semaphore.h>

TEST_FILE_IF(have_pmu());

enum { MAX_EVENTS = 40, ITERATIONS = 1'000'000, LOOP = ITERATIONS * LOOP_INSTRUCTIONS };

static pmc_set *make_full_set(unsigned flags)
{
    return make_set_with(repeat_name("instructions", count_free_counters()), nullptr, flags);
}

/* Whether another tool's counter gets the PMU at once, and keeps it. */
static bool is_pmu_available(void)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .config = PERF_COUNT_HW_INSTRUCTIONS,
                                   .exclude_kernel = 1,
                                   .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                  PERF_FORMAT_TOTAL_TIME_RUNNING};
    uint64_t result[3];
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

    run_loop(5 * ITERATIONS);
    ck_assert(read(fd, result, sizeof result) == sizeof result);
    close(fd);
    return result[1] == result[2];
}

TEST_IF(stop_disables_the_counters_except_in_a_tight_loop, have_exact_instructions())
{
    pmc_set *set = make_full_set(0);

    OK(pmc_set_start(set));
    OK(pmc_set_stop(set, nullptr, 0));
    ck_assert(is_pmu_available());

    restart_in_tight_loop(set);
    ck_assert(!is_pmu_available());

    /* That check was a long gap, which ends the loop. */
    OK(pmc_set_start(set));
    OK(pmc_set_stop(set, nullptr, 0));
    ck_assert(is_pmu_available());
    pmc_set_destroy(set);
}

TEST(adding_to_another_set_does_not_deschedule_a_stopped_one)
{
    pmc_set *set = make_full_set(0);
    uint64_t values[MAX_EVENTS];

    for (int round = 0; round < 5; round++) {
        restart_in_tight_loop(set);
        pmc_set_destroy(make_set("instructions"));
        OK(pmc_set_start(set));
        run_loop(10'000);
        OK(pmc_set_stop(set, values, MAX_EVENTS));
        ck_assert_uint_ge(values[0], 10'000 * LOOP_INSTRUCTIONS);
    }
    pmc_set_destroy(set);
}

static sem_t is_stopped, may_work, has_worked;

static void *stop_and_work(void *set)
{
    restart_in_tight_loop(set);
    sem_post(&is_stopped);
    sem_wait(&may_work);
    run_loop(10 * ITERATIONS);
    sem_post(&has_worked);
    sem_wait(&may_work);
    return nullptr;
}

TEST_IF(a_stopped_set_of_another_thread_yields_to_a_process_set, have_exact_instructions())
{
    pmc_set *stopped = make_full_set(0);
    pmc_set *process;
    pthread_t thread;

    pthread_create(&thread, nullptr, stop_and_work, stopped);
    sem_wait(&is_stopped);
    OK(pmc_set_create(&process, &(struct pmc_set_opts){.scope = "process"}));
    OK(pmc_set_add(process, "instructions"));
    OK(pmc_set_start(process));
    sem_post(&may_work);
    sem_wait(&has_worked);
    EXPECT_RANGE(stop_one(process), 10.0 * LOOP, (10.1 + 10 * KERNEL_MODE_TOLERANCE) * LOOP);
    sem_post(&may_work);
    pthread_join(thread, nullptr);
    pmc_set_destroy(process);
    pmc_set_destroy(stopped);
}

TEST_IF(an_event_added_after_a_run_has_the_times_of_its_group, have_exact_instructions())
{
    int counter_count = count_free_counters();
    pmc_set *set = make_set_with("instructions", nullptr, PMC_MULTIPLEX);
    struct pmc_value values[MAX_EVENTS];

    OK(pmc_set_start(set));
    run_loop(30 * ITERATIONS);
    OK(pmc_set_stop(set, nullptr, 0));
    OK(pmc_set_add(set, repeat_name("instructions", 2 * counter_count - 1)));
    OK(pmc_set_start(set));
    for (int loops = 11; loops <= 16; loops++) {
        OK(pmc_set_reset(set));
        run_loop((unsigned long)loops * ITERATIONS);
        OK(pmc_set_read_detail(set, values, MAX_EVENTS));
        EXPECT_RANGE(values[1].value, 0.95 * loops * LOOP,
                     (1.05 + KERNEL_MODE_TOLERANCE) * loops * LOOP);
    }
    pmc_set_destroy(set);
}

TEST(groups_built_while_another_set_runs_leave_a_counter_for_the_watchdog)
{
    int counter_count = count_free_counters();
    pmc_set *running = make_set("instructions");
    struct pmc_value values[MAX_EVENTS];

    OK(pmc_set_start(running));
    pmc_set *set =
        make_set_with(repeat_name("instructions", counter_count + 2), nullptr, PMC_MULTIPLEX);
    OK(pmc_set_read_detail(running, values, MAX_EVENTS));
    pmc_set_destroy(running);
    OK(pmc_set_start(set));
    burn_cpu_ms(50);
    OK(pmc_set_read_detail(set, values, MAX_EVENTS));
    pmc_set_destroy(set);
}

TEST_IF(successive_estimates_never_decrease, have_exact_instructions())
{
    pmc_set *set = make_set_with(repeat_name("instructions", count_free_counters() + 2), nullptr,
                                 PMC_MULTIPLEX);
    uint64_t previous[MAX_EVENTS] = {}, values[MAX_EVENTS];

    OK(pmc_set_start(set));
    /* Phases in user mode alternate with phases that are mostly in the kernel. */
    for (int step = 0; step < 100; step++) {
        if (step / 10 % 2)
            run_loop(300'000);
        for (int i = 0; step / 10 % 2 == 0 && i < 2000; i++)
            syscall(SYS_getppid);
        if (pmc_set_read(set, values, MAX_EVENTS) != 0)
            continue;
        for (size_t i = 0; i < pmc_set_size(set); i++) {
            ck_assert_uint_ge(values[i], previous[i]);
            previous[i] = values[i];
        }
    }
    OK(pmc_set_stop(set, values, MAX_EVENTS));
    ck_assert(previous[0] > 0 && values[0] >= previous[0]);

    /* The next run starts from zero again. */
    OK(pmc_set_start(set));
    run_loop(6 * ITERATIONS);
    OK(pmc_set_stop(set, values, MAX_EVENTS));
    EXPECT_RANGE(values[0], 5.7 * LOOP, (6.3 + 6 * KERNEL_MODE_TOLERANCE) * LOOP);
    pmc_set_destroy(set);
}

TEST(a_group_in_braces_that_does_not_fit_is_refused)
{
    char list[1024];
    pmc_set *set;

    snprintf(list, sizeof list, "{%s}", repeat_name("instructions", count_free_counters() + 2));
    OK(pmc_set_create(&set, &(struct pmc_set_opts){.flags = PMC_MULTIPLEX}));
    int result = pmc_set_add(set, list);
    ck_assert(result == PMC_ENOFIT || result == PMC_EBUSY);
    EXPECT_ERROR_CONTAINS("in braces");
    ck_assert_uint_eq(pmc_set_size(set), 0);
    pmc_set_destroy(set);
}
