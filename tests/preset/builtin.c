/* The built-in metrics, computed from synthetic counts. */
#include "event/catalog.h"
#include "preset/fixture.h"

#include <linux/perf_event.h>

enum { CYCLES = 1000 };

TEST(metrics_have_the_expected_units_and_values)
{
    static const char *const names[] = {"memory-read-bytes",
                                        "memory-write-bytes",
                                        "energy-pkg",
                                        "energy-ram",
                                        "task-clock",
                                        "flops",
                                        "branches",
                                        "branch-misses",
                                        "l2-read-bytes",
                                        "l2-write-bytes",
                                        "local-memory-accesses",
                                        "remote-memory-accesses",
                                        "energy-gpu",
                                        "gpu::sm-active"};
    static const struct pmc_value counts[] = {
        {.value = 6000000000},   {.value = 2000000000}, {.value = 90000000000},
        {.value = 8000000000},   {.value = 3000000000}, {.value = 5000000000},
        {.value = 200},          {.value = 3},          {.value = 12000000000},
        {.value = 4000000000},   {.value = 3000000},    {.value = 1000000},
        {.value = 400000000000}, {.value = 1000000000}};
    static const struct {
        const char *name, *unit;
        double value;
    } cases[] = {{"memory-read-bandwidth", "GB/s", 3},
                 {"memory-write-bandwidth", "GB/s", 1},
                 {"memory-bandwidth", "GB/s", 4},
                 {"package-power", "W", 45},
                 {"dram-power", "W", 4},
                 {"cpu-utilisation", "CPUs", 1.5},
                 {"flop-rate", "GFLOP/s", 2.5},
                 {"arithmetic-intensity", "FLOP/byte", 0.625},
                 {"gpu-power", "W", 200},
                 {"gpu-sm-utilisation", "%", 50},
                 {"l2-bandwidth", "GB/s", 8},
                 {"remote-memory-rate", "M/s", 0.5},
                 {"remote-memory-ratio", "%", 25},
                 {"branch-miss-ratio", "%", 1.5}};
    const struct pmc_metric *metric;
    struct pmc_metric_value value;

    use_fake_cpu("intel-6-8f");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        OK(pmc_metric_find(&metric, cases[i].name));
        OK(pmc_metric_compute(metric, names, counts, COUNT_OF(counts), 2000000000, &value));
        EXPECT_TEXT(metric->unit, cases[i].unit);
        EXPECT(value.value == cases[i].value, "%s is %g", metric->name, value.value);
    }
}

/* Raw counts for 1,000 cycles in which the four top-down categories have 40, 10, 20 and 30 percent
 * of the slots. */
static const struct scenario {
    const char *id;
    bool smt;
    struct {
        uint64_t code, count;
    } counts[8];
} scenarios[] = {
    {"intel-6-3c", false, {{0x2c2, 1600}, {0x10e, 1800}, {0x100030d, 50}, {0x19c, 800}}},
    {"intel-6-55", false, {{0x2c2, 1600}, {0x10e, 1800}, {0x10d, 50}, {0x19c, 800}}},
    {"intel-6-55",
     true,
     {{0x2c2, 1200}, {0x10e, 1400}, {0x20010d, 50}, {0x19c, 600}, {0x23c, 5}, {0x13c, 10}}},
    {"intel-6-6a",
     true,
     {{0x1a4, 5000}, {0x2c2, 2000}, {0x19c, 1100}, {0x100d, 100}, {0x2a4, 1450}, {0x104010d, 10}}},
    {"intel-6-8f",
     true,
     {{0x1a4, 6000}, {0x2c2, 2400}, {0x19c, 1300}, {0x10ad, 100}, {0x2a4, 1800}}},
    {"intel-6-be", false, {{0xc2, 2000}, {0x71, 1000}, {0x74, 1500}}},
    {"intel-6-af", false, {{0x72, 2400}, {0x73, 600}, {0x71, 1200}, {0x74, 1800}}},
    {"amd-19-11", false, {{0xc1, 2400}, {0x7aa, 3000}, {0x1000001a0, 1200}, {0x100001ea0, 1800}}},
    {"amd-1a-02", false, {{0xc1, 3200}, {0x7aa, 4000}, {0x1000001a0, 1600}, {0x100001ea0, 2400}}},
    {"arm-41-d40",
     false,
     {{0x3a, 3200}, {0x3b, 3680}, {0x10, 10}, {0x3e, 1920}, {0x3d, 2400}, {0x3f, 4320}}},
    {"arm-41-d4f",
     false,
     {{0x3a, 3200}, {0x3b, 3680}, {0x10, 10}, {0x3e, 1680}, {0x3d, 2640}, {0x3f, 4320}}},
    {"arm-41-d84",
     false,
     {{0x3a, 4000}, {0x3b, 4600}, {0x8162, 40}, {0x3e, 2400}, {0x3d, 3000}, {0x3f, 5400}}},
    {"arm-41-d8e",
     false,
     {{0x3a, 2000}, {0x3b, 2300}, {0x8162, 40}, {0x3e, 1200}, {0x3d, 1500}, {0x3f, 2700}}},
};

static uint64_t get_count(const struct scenario *scenario,
                          const struct counter_descriptor *descriptor)
{
    if (descriptor->type == PERF_TYPE_HARDWARE && descriptor->config == PERF_COUNT_HW_CPU_CYCLES)
        return CYCLES;
    for (int i = 0; i < COUNT_OF(scenario->counts); i++)
        if (scenario->counts[i].code == descriptor->config)
            return scenario->counts[i].count;
    ck_abort_msg("%s: nothing counts %#llx", scenario->id, (unsigned long long)descriptor->config);
    return 0;
}

static struct pmc_value simulate_event(const struct scenario *scenario, const char *name)
{
    struct pmc_value value = {};
    struct event *event;

    OK(pmc__event_resolve(&event, name));
    for (size_t i = 0; i < event->term_count; i++)
        value.value +=
            (uint64_t)event->terms[i].weight * get_count(scenario, &event->terms[i].descriptor);
    pmc__event_free(event);
    return value;
}

TEST_LOOP(topdown_divides_the_slots, COUNT_OF(scenarios))
{
    static const double shares[] = {40, 10, 20, 30};
    const struct pmc_metric_group *group;
    struct pmc_metric_value value;
    struct pmc_value counts[8];

    use_fake_cpu(scenarios[_i].id);
    write_fake_file("sys/devices/system/cpu/smt/active", scenarios[_i].smt ? "1\n" : "0\n");
    if (strncmp(scenarios[_i].id, "arm", 3) == 0)
        create_fake_arm_pmu("armv8_pmuv3_0", 8, "0");
    OK(pmc_metric_group_find(&group, "topdown"));
    EXPECT(group->metric_count == 4, "it has %zu", group->metric_count);
    for (size_t i = 0; i < 4; i++) {
        const struct pmc_metric *metric = group->metrics[i];

        for (size_t event = 0; event < metric->event_count; event++)
            counts[event] = simulate_event(&scenarios[_i], metric->events[event]);
        OK(pmc_metric_compute(metric, metric->events, counts, metric->event_count, 0, &value));
        EXPECT_RANGE(value.value, shares[i] - 1e-9, shares[i] + 1e-9);
    }
}

/* The events of built-in formulas are not resolved at load time, so only this test finds a misspelt
 * one. */
TEST_LOOP(every_event_of_every_metric_is_known, 2)
{
    const struct pmc_metric *first;
    struct event *event;
    size_t count = 0;

    use_fake_cpu(_i ? "power10" : "amd-1a-02");
    write_fake_file("sys/bus/event_source/devices/msr/type", "121");
    write_fake_file("sys/bus/event_source/devices/msr/events/aperf", "config=1");
    write_fake_file("sys/bus/event_source/devices/msr/events/mperf", "config=2");
    for (; (first = pmc_metric_at(count)); count++) {
        for (const struct pmc_metric *metric = first; metric; metric = metric->alternative) {
            EXPECT(*metric->description, "%s has no description", metric->name);
            for (size_t i = 0; i < metric->event_count; i++) {
                int error = pmc__event_resolve(&event, metric->events[i]);

                /* A misspelt PMU also gives PMC_EUNAVAIL, so sysfs events must resolve. */
                EXPECT(!error || (error == PMC_EUNAVAIL && !strchr(metric->events[i], '/')), "%s",
                       pmc_last_error());
                if (!error)
                    pmc__event_free(event);
            }
        }
    }
    EXPECT(count >= 20, "%zu metrics: %s", count, pmc_last_error());
}

TEST_LOOP(the_data_fabric_gives_the_bandwidth_of_all_channels, 2)
{
    const struct pmc_metric *metric;
    struct event *event;

    use_fake_cpu(_i ? "amd-19-01" : "amd-17-01");
    write_fake_file("sys/bus/event_source/devices/amd_df/type", "20");
    write_fake_file("sys/bus/event_source/devices/amd_df/format/event", "config:0-7,32-35,59-60");
    write_fake_file("sys/bus/event_source/devices/amd_df/format/umask", "config:8-15");
    OK(pmc_metric_find(&metric, "memory-bandwidth"));
    ck_assert_uint_eq(metric->event_count, _i ? 8 : 2);
    OK(pmc__event_resolve(&event, metric->events[metric->event_count - 1]));
    ck_assert_uint_eq(event->terms->descriptor.config, _i ? 0x1000038c7 : 0x3847);
    pmc__event_free(event);
    EXPECT_CODE(pmc__event_resolve(&event, "memory-read-bytes"), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS("amd_df does not distinguish");
}

TEST(a_misspelt_name_gets_a_suggestion)
{
    const struct pmc_metric_group *group;
    const struct pmc_metric *metric;

    EXPECT_CODE(pmc_metric_find(&metric, "cpu-utilization"), PMC_ENAME);
    EXPECT_ERROR_CONTAINS("cpu-utilisation");
    EXPECT_CODE(pmc_metric_group_find(&group, "top-down"), PMC_ENAME);
    EXPECT_ERROR_CONTAINS("topdown");
    EXPECT(pmc__is_metric_name("IPC") && !pmc__is_metric_name("cycles"), "wrong kind of name");
    EXPECT_CODE(pmc_metric_find(&metric, nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_metric_group_find(nullptr, "cpu"), PMC_EINVAL);
}
