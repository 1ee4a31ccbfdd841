/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-only */
/* PMUs that the emulator lacks: energy, an uncore unit, and one that the module must never use.
 * Each has two counters on CPU 0, and its event N counts 100 * N per nanosecond. */
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/clock.h>

#define COUNTER_COUNT 2

static bool forbidden_pmu_used;
module_param(forbidden_pmu_used, bool, 0444);

static char *extra_pmu;
module_param(extra_pmu, charp, 0444);
MODULE_PARM_DESC(extra_pmu, "The name of one more PMU to register");

struct mock {
    struct pmu pmu;
    const char *name;
    const struct attribute_group **groups;
    int used_counter_count;
};

static struct mock *get_mock(const struct perf_event *event)
{
    return container_of(event->pmu, struct mock, pmu);
}

static int mock_init_event(struct perf_event *event)
{
    if (event->attr.type != event->pmu->type)
        return -ENOENT;
    if (!strcmp(get_mock(event)->name, "forbidden"))
        forbidden_pmu_used = true;
    if (event->cpu < 0 || lower_32_bits(event->attr.config) > 3)
        return -EINVAL;
    event->cpu = 0;
    return 0;
}

static void mock_read(struct perf_event *event)
{
    u64 now = local_clock();

    local64_add((now - local64_xchg(&event->hw.prev_count, now)) * 100 * event->attr.config,
                &event->count);
}

static void mock_start_or_stop(struct perf_event *event, int flags)
{
}

static int mock_add(struct perf_event *event, int flags)
{
    if (get_mock(event)->used_counter_count == COUNTER_COUNT)
        return -EAGAIN;
    get_mock(event)->used_counter_count++;
    local64_set(&event->hw.prev_count, local_clock());
    return 0;
}

static void mock_del(struct perf_event *event, int flags)
{
    mock_read(event);
    get_mock(event)->used_counter_count--;
}

PMU_EVENT_ATTR_STRING(cpumask, cpumask_file, "0");
PMU_EVENT_ATTR_STRING(event, format_file, "config:0-7");
/* clang-format off */
PMU_EVENT_ATTR_STRING(energy-pkg, energy_file, "event=0x02");
PMU_EVENT_ATTR_STRING(energy-pkg.unit, unit_file, "Joules");
PMU_EVENT_ATTR_STRING(energy-pkg.scale, scale_file, "2.3283064365386962890625e-10");
/* clang-format on */

static struct attribute *top_files[] = {&cpumask_file.attr.attr, NULL};
static struct attribute *format_files[] = {&format_file.attr.attr, NULL};
static struct attribute *event_files[] = {&energy_file.attr.attr, &unit_file.attr.attr,
                                          &scale_file.attr.attr, NULL};
static const struct attribute_group top = {.attrs = top_files};
static const struct attribute_group format = {.name = "format", .attrs = format_files};
static const struct attribute_group events = {.name = "events", .attrs = event_files};
static const struct attribute_group *plain_groups[] = {&top, &format, NULL};
static const struct attribute_group *power_groups[] = {&top, &format, &events, NULL};

static struct mock mocks[] = {{.name = "power", .groups = power_groups},
                              {.name = "uncore_mock", .groups = plain_groups},
                              {.name = "forbidden", .groups = plain_groups},
                              {.groups = plain_groups}};
static size_t registered_count;

static void mock_exit(void)
{
    while (registered_count)
        perf_pmu_unregister(&mocks[--registered_count].pmu);
}

static int __init mock_init(void)
{
    mocks[ARRAY_SIZE(mocks) - 1].name = extra_pmu;
    for (size_t i = 0; i < ARRAY_SIZE(mocks) && mocks[i].name; i++) {
        int error;

        mocks[i].pmu = (struct pmu){.module = THIS_MODULE,
                                    .task_ctx_nr = perf_invalid_context,
                                    .capabilities = PERF_PMU_CAP_NO_EXCLUDE,
                                    .attr_groups = mocks[i].groups,
                                    .event_init = mock_init_event,
                                    .add = mock_add,
                                    .del = mock_del,
                                    .start = mock_start_or_stop,
                                    .stop = mock_start_or_stop,
                                    .read = mock_read};
        error = perf_pmu_register(&mocks[i].pmu, mocks[i].name, -1);
        if (error) {
            mock_exit();
            return error;
        }
        registered_count++;
    }
    return 0;
}

module_init(mock_init);
module_exit(mock_exit);

MODULE_DESCRIPTION("Mock PMUs for the tests of pmcapi.ko");
MODULE_LICENSE("Dual BSD/GPL");
