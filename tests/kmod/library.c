/* The public API at perf_event_paranoid=3, where the library counts through the module. */
#include "fixture.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>

enum { FAULT_COUNT = 1000, ITERATIONS = 1000000 };

static pmc_set *create_empty_set(const char *scope, const char *component, unsigned flags)
{
    struct pmc_set_opts opts = {sizeof opts, scope, component, flags};
    pmc_set *set;

    OK(pmc_set_create(&set, &opts));
    return set;
}

/* Selects no component, so the library must choose the module by itself. */
static pmc_set *create_module_set(const char *scope, const char *events, unsigned flags)
{
    pmc_set *set = create_empty_set(scope, nullptr, flags);

    OK(pmc_set_add(set, events));
    for (size_t i = 0; i < pmc_set_size(set); i++)
        ck_assert_str_eq(pmc_set_event(set, i)->component, "kmod");
    return set;
}

static pmc_set *create_instructions_set(int event_count, unsigned flags)
{
    pmc_set *set = create_module_set(nullptr, "instructions", flags);

    for (int i = 1; i < event_count; i++)
        OK(pmc_set_add(set, "instructions"));
    return set;
}

static void expect_add_error(const char *scope, const char *events, int code,
                             const char *expected_message)
{
    pmc_set *set = create_empty_set(scope, nullptr, 0);

    EXPECT_CODE(pmc_set_add(set, events), code);
    EXPECT_ERROR_CONTAINS(expected_message);
    pmc_set_destroy(set);
}

TEST(selecting_an_absent_module_reports_the_cause)
{
    install_module("");
    EXPECT_SUCCESS(unload_module("pmcapi"));
    pmc_set *set = create_empty_set(nullptr, "kmod", 0);
    EXPECT_CODE(pmc_set_add(set, "task-clock"), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS("kernel module is absent");
    pmc_set_destroy(set);
}

/* The set counts only user mode, so timer interrupts do not change the result. */
static uint64_t count_loop(pmc_set *set, unsigned long iterations)
{
    uint64_t count;

    OK(pmc_set_start(set));
    run_loop(iterations);
    OK(pmc_set_stop(set, &count, 1));
    return count;
}

TEST_IF(a_member_counts_a_loop_as_root_does_with_perf_event, have_pmu())
{
    install_module("");
    offline_other_cpus();
    pmc_set *root_set = create_empty_set(nullptr, "perf_event", PMC_RELEASE_ON_STOP);
    OK(pmc_set_add(root_set, "instructions"));
    count_loop(root_set, 1);
    uint64_t root_short = count_loop(root_set, ITERATIONS),
             root_long = count_loop(root_set, 2UL * ITERATIONS);
    pmc_set_destroy(root_set);

    switch_user(MEMBER_UID);
    pmc_set *set = create_module_set(nullptr, "instructions", 0);
    count_loop(set, 1);
    uint64_t member_short = count_loop(set, ITERATIONS),
             member_long = count_loop(set, 2UL * ITERATIONS);
    ck_assert_uint_eq(member_long - member_short, root_long - root_short);
    ck_assert_uint_eq(member_long - member_short, (uint64_t)LOOP_INSTRUCTIONS * ITERATIONS);
    EXPECT_RANGE(member_short, root_short - 1000, root_short + 1000);
    ck_assert_str_eq(pmc_set_event(set, 0)->modes, "u");
}

TEST_IF(the_four_software_events_count_all_modes, have_four_cpus())
{
    uint64_t values[4];

    install_module("");
    switch_user(MEMBER_UID);
    pin_to_cpu(0);
    pmc_set *set =
        create_module_set(nullptr, "task-clock,page-faults,context-switches,cpu-migrations", 0);
    char *memory = map_fresh_pages(FAULT_COUNT);
    OK(pmc_set_start(set));
    for (int i = 0; i < FAULT_COUNT; i++) /* the kernel takes these faults */
        EXPECT_SUCCESS(getentropy(memory + i * sysconf(_SC_PAGESIZE), 1));
    burn_cpu_ms(10);
    sleep_repeatedly(20);
    pin_to_cpu(1);
    pin_to_cpu(0);
    OK(pmc_set_stop(set, values, 4));
    ck_assert_uint_gt(values[0], 5000000);
    EXPECT_RANGE(values[1], FAULT_COUNT, FAULT_COUNT + 30);
    ck_assert_uint_ge(values[2], 20);
    ck_assert_uint_eq(values[3], 2);
}

TEST(the_error_for_a_non_member_names_the_group)
{
    install_module("cpu_wide=1");
    switch_user(NON_MEMBER_UID);
    expect_add_error(nullptr, "cpu-migrations", PMC_EPERM, "perf_event_paranoid is 3");
    expect_add_error("system", "page-faults", PMC_EPERM, "add you to the group 700");
    pmc_set *set = create_empty_set(nullptr, nullptr, 0);
    OK(pmc_set_add(set, "task-clock"));
    ck_assert_str_eq(pmc_set_event(set, 0)->component, "os");
}

TEST(the_error_for_a_missing_grant_names_the_parameter)
{
    install_module("max_counters=2");
    bool pmu = have_pmu();
    get_pmu_type("power");
    switch_user(MEMBER_UID);
    int descriptors = count_open_descriptors();
    expect_add_error("socket:0", "page-faults", PMC_EPERM, "cpu_wide=1");
    expect_add_error("system", "uncore_mock/event=1/", PMC_EPERM, "uncore=1");
    expect_add_error("system", "power/energy-pkg/", PMC_EPERM, "energy=1");
    expect_add_error("system", "forbidden/event=1/", PMC_EPERM, "does not allow");
    expect_add_error("pid:1", "page-faults", PMC_EPERM, "perf_event_paranoid");
    expect_add_error(nullptr, "task-clock,page-faults,cpu-migrations", PMC_ELIMIT, "max_counters");
    if (pmu)
        expect_add_error(nullptr, "instructions:k", PMC_EPERM, "kernel_mode=1");
    else
        expect_add_error(nullptr, "instructions", PMC_EUNAVAIL, "no PMU");
    ck_assert_int_eq(count_open_descriptors(), descriptors);
}

TEST_IF(kernel_mode_is_counted_when_granted, have_pmu())
{
    uint64_t values[2];

    install_module("kernel_mode=1");
    offline_other_cpus();
    switch_user(MEMBER_UID);
    pmc_set *set = create_module_set(nullptr, "instructions:u,instructions:k", 0);
    OK(pmc_set_start(set));
    cause_page_faults(FAULT_COUNT);
    OK(pmc_set_stop(set, values, 2));
    ck_assert_uint_lt(values[0], 20UL * FAULT_COUNT);
    ck_assert_uint_gt(values[1], 500UL * FAULT_COUNT);
}

TEST_IF(a_group_that_does_not_fit_is_rejected_without_affecting_a_running_set, have_pmu())
{
    uint64_t values[MAX_PMU_COUNTERS];

    install_module("");
    offline_other_cpus();
    int event_count = count_free_counters();
    switch_user(MEMBER_UID);
    pmc_set *running = create_instructions_set(event_count, 0);
    OK(pmc_set_start(running));
    pmc_set *set = create_instructions_set(event_count, 0);
    EXPECT_CODE(pmc_set_add(set, "instructions"), PMC_ENOFIT);
    EXPECT_ERROR_CONTAINS("PMC_MULTIPLEX");
    OK(pmc_set_stop(running, values, MAX_PMU_COUNTERS));

    OK(pmc_set_start(set));
    run_loop(ITERATIONS);
    OK(pmc_set_stop(set, values, MAX_PMU_COUNTERS));
    for (int i = 0; i < event_count; i++)
        EXPECT_RANGE(values[i], LOOP_INSTRUCTIONS * ITERATIONS,
                     LOOP_INSTRUCTIONS * ITERATIONS + 3000);
}

TEST_IF(multiplexed_events_report_their_coverage, have_pmu())
{
    const double iterations = 1e8;
    struct pmc_value values[2 * MAX_PMU_COUNTERS];

    install_module("");
    offline_other_cpus();
    int event_count = 2 * count_free_counters();
    switch_user(MEMBER_UID);
    pmc_set *set = create_instructions_set(event_count, PMC_MULTIPLEX);
    OK(pmc_set_start(set));
    run_loop((unsigned long)iterations);
    OK(pmc_set_read_detail(set, values, (size_t)event_count));
    for (int i = 0; i < event_count; i++) {
        ck_assert_int_eq(values[i].status, PMC_ESTIMATED);
        EXPECT_RANGE(values[i].coverage, 0.35, 0.65);
        EXPECT_RANGE(values[i].value, 0.99 * LOOP_INSTRUCTIONS * iterations,
                     1.01 * LOOP_INSTRUCTIONS * iterations);
    }
}

static pthread_barrier_t barrier;

static void *fault_after_barrier(void *unused)
{
    pthread_barrier_wait(&barrier);
    cause_page_faults(FAULT_COUNT);
    return unused;
}

static void fault_in_child(void)
{
    cause_page_faults(FAULT_COUNT);
}

TEST(process_scope_counts_threads_created_at_any_time)
{
    pthread_t threads[3];
    uint64_t faults;

    install_module("");
    switch_user(MEMBER_UID);
    pthread_barrier_init(&barrier, nullptr, 4);
    pthread_create(&threads[0], nullptr, fault_after_barrier, nullptr);
    pmc_set *set = create_module_set("process", "page-faults", 0);
    pthread_create(&threads[1], nullptr, fault_after_barrier, nullptr);
    cause_page_faults(FAULT_COUNT);
    OK(pmc_set_start(set));
    pthread_create(&threads[2], nullptr, fault_after_barrier, nullptr);
    fault_after_barrier(nullptr);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], nullptr);
    run_child(fault_in_child);
    OK(pmc_set_stop(set, &faults, 1));
    EXPECT_RANGE(faults, 5 * FAULT_COUNT, 5 * FAULT_COUNT + 200);
}

/* On one CPU, the kernel switches directly from a parent to its child, and may swap their events.
 */
TEST_LOOP(every_command_is_counted_on_a_single_cpu, have_pmu() ? 2 : 1)
{
    uint64_t count;

    install_module("");
    offline_other_cpus();
    switch_user(MEMBER_UID);
    pmc_set *set = create_module_set("commands", _i ? "instructions" : "page-faults", 0);
    for (int command = 0; command < 5; command++) {
        OK(pmc_set_start(set));
        ck_assert_int_eq(run_worker(get_worker_path(), "faults", FAULT_COUNT), 0);
        OK(pmc_set_stop(set, &count, 1));
        EXPECT(count >= FAULT_COUNT, "command %d counted %llu", command, (unsigned long long)count);
    }
}

static pmc_set *parent_set;

static void destroy_and_recreate_set(void)
{
    uint64_t faults;

    EXPECT_CODE(pmc_set_read(parent_set, &faults, 1), PMC_EFORKED);
    pmc_set_destroy(parent_set);
    create_module_set(nullptr, "page-faults", 0);
}

TEST(a_forked_child_does_not_affect_the_parent_set)
{
    uint64_t faults;

    install_module("");
    switch_user(MEMBER_UID);
    parent_set = create_module_set(nullptr, "page-faults", 0);
    OK(pmc_set_start(parent_set));
    run_child(destroy_and_recreate_set);
    cause_page_faults(FAULT_COUNT);
    OK(pmc_set_stop(parent_set, &faults, 1));
    EXPECT_RANGE(faults, FAULT_COUNT, FAULT_COUNT + 100);
}

static int find_lowest_free_fd(void)
{
    int fd = open("/dev/null", O_RDONLY);

    EXPECT_SUCCESS(close(fd));
    return fd;
}

/* The number is reused by a file of the program (0), or is free when another set opens (1). */
TEST_LOOP(a_descriptor_that_the_program_closed_is_neither_read_nor_closed_again, 2)
{
    uint64_t faults;

    install_module("");
    switch_user(MEMBER_UID);
    int fd = find_lowest_free_fd();
    pmc_set *broken_set = create_module_set(nullptr, "page-faults", 0);
    OK(pmc_set_start(broken_set));
    EXPECT_SUCCESS(ioctl(fd, PMCAPI_INFO, &(struct pmcapi_info){}));
    close(fd);
    if (_i == 0)
        ck_assert_int_eq(open("/dev/null", O_RDONLY), fd);
    pmc_set *set = create_module_set(nullptr, "page-faults", 0);
    OK(pmc_set_start(set));
    EXPECT_CODE(pmc_set_read(broken_set, &faults, 1), PMC_ESYSTEM);
    pmc_set_destroy(broken_set);
    EXPECT_ERRNO(fcntl(fd, F_GETFD), _i == 0 ? 0 : EBADF);
    cause_page_faults(FAULT_COUNT);
    OK(pmc_set_stop(set, &faults, 1));
    EXPECT_RANGE(faults, FAULT_COUNT, FAULT_COUNT + 100);
}

/* The module's slots are interleaved with the raw counts of other components. */
TEST(a_set_mixes_the_module_with_perf_event)
{
    uint64_t values[4];

    install_module("");
    set_sysctl("perf_event_paranoid", 2);
    switch_user(MEMBER_UID);
    pmc_set *set = create_empty_set(nullptr, nullptr, 0);
    OK(pmc_set_add(set, "page-faults:u,context-switches,minor-faults:u,page-faults:uk"));
    for (size_t i = 0; i < 4; i++)
        ck_assert_int_eq(strcmp(pmc_set_event(set, i)->component, "kmod") == 0, i % 2);
    OK(pmc_set_start(set));
    cause_page_faults(FAULT_COUNT);
    sleep_repeatedly(5);
    OK(pmc_set_stop(set, values, 4));
    for (int i = 0; i < 4; i++)
        EXPECT_RANGE(values[i], i == 1 ? 5 : FAULT_COUNT,
                     i == 1 ? FAULT_COUNT / 2 : FAULT_COUNT + 30);
}

TEST_LOOP_IF(work_is_attributed_to_its_socket, 2, have_four_cpus())
{
    pmc_breakdown *breakdown;

    install_module(_i ? "cpu_wide=1" : "");
    bool pmu = have_pmu();
    switch_user(MEMBER_UID);
    pin_to_cpu(3);
    pmc_set *set = create_module_set(_i ? "system" : "thread", "page-faults", _i ? 0 : PMC_BY_CPU);
    if (pmu)
        OK(pmc_set_add(set, "instructions"));
    OK(pmc_set_start(set));
    cause_page_faults(FAULT_COUNT);
    run_loop(ITERATIONS);
    OK(pmc_set_breakdown(set, PMC_LEVEL_SOCKET, &breakdown));
    ck_assert_uint_eq(pmc_breakdown_size(breakdown), 2);
    const struct pmc_value *idle = pmc_breakdown_values(breakdown, 0);
    const struct pmc_value *busy = pmc_breakdown_values(breakdown, 1);
    ck_assert_int_eq(busy[0].status, PMC_EXACT);
    EXPECT_RANGE(idle[0].value, 0, 30);
    EXPECT_RANGE(busy[0].value, FAULT_COUNT, FAULT_COUNT + 30);
    if (pmu) {
        ck_assert_uint_lt(idle[1].value, ITERATIONS / 10);
        ck_assert_uint_ge(busy[1].value, (uint64_t)LOOP_INSTRUCTIONS * ITERATIONS);
    }
}

TEST_IF(an_offlined_cpu_makes_the_total_inexact, have_four_cpus())
{
    struct pmc_value value;

    install_module("cpu_wide=1");
    int cpu = open_cpu_online_file(2);
    switch_user(MEMBER_UID);
    pmc_set *set = create_module_set("system", "page-faults", 0);
    OK(pmc_set_start(set));
    cause_page_faults(FAULT_COUNT);
    write_string(cpu, "0");
    usleep(100000);
    write_string(cpu, "1");
    EXPECT_CODE(pmc_set_read_detail(set, &value, 1), PMC_ESHARED);
    EXPECT_RANGE(value.value, FAULT_COUNT, FAULT_COUNT + 100);
}

TEST(uncore_events_are_exact_and_energy_is_an_estimate)
{
    struct pmc_value values[3];

    install_module("uncore=1 energy=1");
    get_pmu_type("power");
    switch_user(MEMBER_UID);
    pmc_set *set = create_module_set(
        "system", "uncore_mock/event=1/,uncore_mock/event=2/,power/energy-pkg/", 0);
    EXPECT_CODE(pmc_set_add(set, "uncore_mock/event=3/"), PMC_ENOFIT);
    OK(pmc_set_start(set));
    usleep(250000);
    EXPECT_CODE(pmc_set_read_detail(set, values, 3), PMC_ESHARED);
    ck_assert(values[1].status == PMC_EXACT && values[2].status == PMC_ESTIMATED);
    EXPECT_RANGE((double)values[1].value / (double)values[1].time_enabled, 180, 220);
    double watts = 200e9 / 0x1p32;
    EXPECT_RANGE((double)values[2].value / (double)values[2].time_enabled, 0.9 * watts,
                 1.1 * watts);
}

/* An active counter is read on its CPU, and a disabled one with perf_event_read_value(). */
TEST_LOOP_IF(local_and_slow_path_reads_are_consistent, 2, have_four_cpus())
{
    struct pmcapi_sample last = {};

    install_module("cpu_wide=1");
    switch_user(MEMBER_UID);
    pin_to_cpu(0);
    int device = open_device();
    EXPECT_SUCCESS(add_counter(device, task_clock, _i ? -1 : 0, _i ? 3 : -1, 0, 0));
    for (int i = 0; i < 200; i++) {
        EXPECT_SUCCESS(ioctl(device, PMCAPI_ENABLE, i % 4 != 3));
        struct pmcapi_sample now = read_counter(device);
        ck_assert(now.count > last.count && now.enabled > last.enabled);
        ck_assert_uint_eq(now.running, now.enabled);
        last = now;
        sleep_repeatedly(i % 16 == 0);
    }
    EXPECT_RANGE((double)last.count / (double)last.enabled, 0.5, 1.5);
}
