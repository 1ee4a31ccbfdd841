/* Presets and metrics on workloads whose count is known. */
#include "preset/fixture.h"

#include <math.h>

enum { PAGES = 200, ITERATIONS = 1000000, TOLERANCE = SANITIZER_ENABLED ? 200 : 8 };

static pmc_set *create_set(const char *scope, unsigned flags)
{
    pmc_set *set;

    OK(pmc_set_create(&set, &(struct pmc_set_opts){.scope = scope, .flags = flags}));
    return set;
}

TEST(a_preset_applies_positive_and_negative_weights)
{
    char *memory = map_fresh_pages(PAGES);
    struct pmc_value values[3];

    skip_unless_perf();
    DEFINE("preset twice = 3*page-faults - minor-faults\npreset below = major-faults - faults");
    pmc_set *set = create_set(nullptr, 0);
    OK(pmc_set_add(set, "twice,page-faults,below"));
    EXPECT(pmc_set_event(set, 0)->flags & PMC_EVENT_PRESET, "not a preset");
    OK(pmc_set_start(set));
    touch_pages(memory, PAGES);
    OK(pmc_set_stop(set, nullptr, 0));
    EXPECT_CODE(pmc_set_read_detail(set, values, 3), PMC_ESHARED);
    EXPECT_RANGE(values[0].value, 2 * PAGES, 2 * (PAGES + TOLERANCE));
    EXPECT(values[0].status == PMC_EXACT, "not exact");
    EXPECT(values[2].value == 0 && values[2].status == PMC_ESTIMATED, "below zero is not marked");
    pmc_set_destroy(set);
}

TEST(metric_events_are_not_among_the_values)
{
    char *memory = map_fresh_pages(2 * (size_t)PAGES);
    struct pmc_metric_value values[3];
    pmc_snapshot *from;
    pmc_snapshot *to;

    skip_unless_perf();
    DEFINE("metric half = page-faults / 2\nmetric time = seconds\nmetric none = 1 / (0 * faults)\n"
           "group mine = half time none");
    pmc_set *set = create_set(nullptr, 0);
    OK(pmc_set_add_metrics(set, "mine, HALF", 0));
    EXPECT(pmc_set_size(set) == 0 && pmc_set_metric_count(set) == 3, "wrong sizes");
    OK(pmc_snapshot_create(&from, set));
    OK(pmc_snapshot_create(&to, set));
    OK(pmc_set_start(set));
    touch_pages(memory, 2 * (size_t)PAGES);
    OK(pmc_snapshot_take(from));
    memory = map_fresh_pages(PAGES);
    touch_pages(memory, PAGES);
    sleep_repeatedly(1);
    OK(pmc_snapshot_take(to));
    OK(pmc_set_stop(set, nullptr, 0));

    OK(pmc_snapshot_metrics(from, to, values, 3));
    EXPECT_RANGE(values[0].value, 0.5 * PAGES, 0.5 * PAGES + TOLERANCE);
    EXPECT_RANGE(values[1].value * 1e9, pmc_snapshot_elapsed_ns(from, to) - 1,
                 pmc_snapshot_elapsed_ns(from, to) + 1);
    EXPECT(isnan(values[2].value) && values[2].status == PMC_NOT_COUNTED, "NaN is not marked");
    OK(pmc_set_read_metrics(set, values, 3));
    EXPECT_RANGE(values[0].value, 1.5 * PAGES, 1.5 * PAGES + TOLERANCE);
    EXPECT_CODE(pmc_set_read_metrics(set, values, 2), PMC_EINVAL);
    pmc_snapshot_destroy(from);
    pmc_snapshot_destroy(to);
    pmc_set_destroy(set);
}

TEST(cpu_utilisation_is_cpu_time_over_elapsed_time)
{
    struct pmc_metric_value values[2];
    uint64_t cpu_ns;

    DEFINE("metric elapsed = 1e9 * seconds");
    pmc_set *set = create_set(nullptr, 0);
    OK(pmc_set_add_metrics(set, "cpu-utilisation,elapsed", PMC_METRIC_ADD_EVENTS));
    OK(pmc_set_start(set));
    burn_cpu_ms(10);
    OK(pmc_set_stop(set, &cpu_ns, 1));
    OK(pmc_set_read_metrics(set, values, 2));
    EXPECT_RANGE(cpu_ns, 9e6, 1.1 * values[1].value);
    EXPECT_RANGE(values[0].value * values[1].value, cpu_ns - 1, cpu_ns + 1);
    pmc_set_destroy(set);
}

/* Reason for the condition: this user may not count CPUs. */
TEST_IF(a_cpu_scope_does_not_use_task_clock_as_busy_time, have_cpu_scope())
{
    pmc_set *set = create_set("cpu:0", 0);
    OK(pmc_set_add_metrics(set, "cpu-utilisation", PMC_METRIC_IF_AVAILABLE));
    EXPECT(!pmc_set_metric(set, 0) || !strstr(pmc_set_metric(set, 0)->formula, "task-clock"),
           "it uses task-clock");
    pmc_set_destroy(set);
}

TEST(adding_is_all_or_nothing)
{
    use_fake_cpu("intel-6-3c");
    DEFINE("metric a = task-clock + page-faults\nmetric b = flops\nmetric c = flops\n"
           "else = 2 * task-clock\ngroup some = b a\ngroup none = b");
    pmc_set *set = create_set(nullptr, 0);
    OK(pmc_set_add(set, "faults"));
    EXPECT_CODE(pmc_set_add_metrics(set, "a,b", PMC_METRIC_ADD_EVENTS), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS("Haswell");
    EXPECT_CODE(pmc_set_add_metrics(set, "none", 0), PMC_EUNAVAIL);
    EXPECT_CODE(pmc_set_add_metrics(set, "a,nonsense", PMC_METRIC_IF_AVAILABLE), PMC_ENAME);
    OK(pmc_set_add_metrics(set, "b,none", PMC_METRIC_IF_AVAILABLE));
    EXPECT(pmc_set_size(set) == 1 && pmc_set_metric_count(set) == 0,
           "a failed call changed the set");

    OK(pmc_set_add_metrics(set, "some,c", PMC_METRIC_ADD_EVENTS));
    EXPECT(pmc_set_size(set) == 2 && pmc_set_metric_count(set) == 2, "wrong sizes");
    EXPECT_TEXT(pmc_set_event(set, 1)->name, "task-clock");
    EXPECT_TEXT(pmc_set_metric(set, 1)->formula, "2 * task-clock");
    pmc_set_destroy(set);
}

TEST(invalid_calls_leave_the_set_usable)
{
    struct pmc_metric_value value;
    pmc_set *set = create_set(nullptr, 0);

    EXPECT_CODE(pmc_set_add_metrics(nullptr, "ipc", 0), PMC_EINVAL);
    EXPECT_CODE(pmc_set_add_metrics(set, nullptr, 0), PMC_EINVAL);
    EXPECT_CODE(pmc_set_add_metrics(set, " , ", 0), PMC_EINVAL);
    EXPECT_CODE(pmc_set_add_metrics(set, "ipc", 64), PMC_EINVAL);
    EXPECT_CODE(pmc_set_read_metrics(nullptr, &value, 1), PMC_EINVAL);
    EXPECT_CODE(pmc_snapshot_metrics(nullptr, nullptr, &value, 1), PMC_EINVAL);
    EXPECT(pmc_set_metric_count(nullptr) == 0 && !pmc_set_metric(set, 0),
           "an empty set has a metric");
    OK(pmc_set_add_metrics(set, "cpu-utilisation", 0));
    EXPECT_CODE(pmc_set_read_metrics(set, &value, 1), PMC_ESTATE);
    OK(pmc_set_start(set));
    EXPECT_CODE(pmc_set_add_metrics(set, "ipc", PMC_METRIC_IF_AVAILABLE), PMC_ESTATE);
    EXPECT_CODE(pmc_set_read_metrics(set, nullptr, 1), PMC_EINVAL);
    OK(pmc_set_read_metrics(set, &value, 1));
    pmc_set_destroy(set);
}

TEST_IF(hardware_presets_and_ipc_count_a_loop, have_pmu())
{
    struct pmc_metric_value ipc;
    uint64_t values[3];

    DEFINE("preset mixed = 3*instructions + cycles");
    pmc_set *set = create_set(nullptr, 0);
    OK(pmc_set_add(set, "PAPI_TOT_INS,PAPI_TOT_CYC,mixed"));
    OK(pmc_set_add_metrics(set, "ipc", 0));
    OK(pmc_set_start(set));
    run_loop(ITERATIONS);
    OK(pmc_set_stop(set, values, 3));
    OK(pmc_set_read_metrics(set, &ipc, 1));
    double instructions = (double)values[0];
    double cycles = (double)values[1];
    EXPECT_RANGE(instructions, LOOP_INSTRUCTIONS * ITERATIONS,
                 LOOP_INSTRUCTIONS * ITERATIONS * 1.05);
    EXPECT_RANGE(values[2], (3 * instructions + cycles) * 0.999,
                 (3 * instructions + cycles) * 1.001);
    EXPECT_RANGE(ipc.value, instructions / cycles * 0.999, instructions / cycles * 1.001);
    pmc_set_destroy(set);
}

/* Under -icount shift=0, each instruction takes one cycle and one nanosecond. */
/* Reason for the condition: the frequency is known only under -icount. */
TEST_IF(the_guest_runs_at_one_gigahertz,
        have_pmu() && have_kernel_mode() && have_exact_instructions())
{
    struct pmc_metric_value frequency;

    pmc_set *set = create_set(nullptr, 0);
    OK(pmc_set_add_metrics(set, "frequency", 0));
    OK(pmc_set_start(set));
    run_loop(5UL * ITERATIONS);
    OK(pmc_set_read_metrics(set, &frequency, 1));
    EXPECT_RANGE(frequency.value, 0.99, 1.01);
    pmc_set_destroy(set);
}

#ifdef __aarch64__
/* Reason for the condition: the PMU is known only in the guest. */
TEST_IF(an_event_that_the_guest_lacks_is_refused_not_zero, is_in_guest())
{
    pmc_set *set = create_set(nullptr, 0);
    EXPECT_CODE(pmc_set_add(set, "PAPI_L1_DCM"), PMC_EUNAVAIL);
    EXPECT_CODE(pmc_set_add(set, "branches"), PMC_EUNAVAIL);
    pmc_set_destroy(set);
}

/* Ten other events exceed the PMU's counters, but the metric's two events stay in one group. */
/* Reason for the condition: the IPC is known only under -icount. */
TEST_IF(a_multiplexed_metric_is_an_estimate_with_coverage, have_exact_instructions())
{
    struct pmc_metric_value ipc;

    pmc_set *set = create_set(nullptr, PMC_MULTIPLEX);
    OK(pmc_set_add(set, "r8,r8,r8,r8,r8,r8,r8,r8,r8,r8"));
    OK(pmc_set_add_metrics(set, "ipc", 0));
    OK(pmc_set_start(set));
    run_loop(20UL * ITERATIONS);
    OK(pmc_set_read_metrics(set, &ipc, 1));
    EXPECT(ipc.status == PMC_ESTIMATED, "it is %s", pmc_status_name(ipc.status));
    EXPECT_RANGE(ipc.coverage, 0.1, 0.9);
    EXPECT_RANGE(ipc.value, 0.999, 1.001);
    pmc_set_destroy(set);
}
#endif
