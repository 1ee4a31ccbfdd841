/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-only */
/* An example of pmcapi_kernel.h: times a loop on one CPU, with interrupts disabled.
 *
 *     insmod pmcapi_example.ko cpu=1
 *     cat /sys/module/pmcapi_example/parameters/measure
 */
#include "pmcapi_kernel.h"

#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/smp.h>

#define MAX_EVENTS 16

static unsigned int cpu;
module_param(cpu, uint, 0444);
MODULE_PARM_DESC(cpu, "The CPU to count on (default: 0)");

static unsigned short iterations = 10000;
module_param_named(turns, iterations, ushort, 0644);
MODULE_PARM_DESC(turns, "The number of loop iterations (default: 10000)");

static unsigned int type = PERF_TYPE_HARDWARE;
module_param(type, uint, 0444);
MODULE_PARM_DESC(type, "perf_event_attr.type of the events (default: hardware)");

static unsigned long configs[MAX_EVENTS] = {PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES};
static unsigned int event_count = 2;
module_param_array(configs, ulong, &event_count, 0444);
MODULE_PARM_DESC(configs, "perf_event_attr.config values (default: instructions, cycles)");

static struct pmcapi_pinned *pinned;

struct measurement {
    u64 before[MAX_EVENTS], after[MAX_EVENTS];
    int error;
};

/* Runs on `cpu` with interrupts disabled, as a scheduler hook would. */
static void measure_loop(void *argument)
{
    struct measurement *measurement = argument;

    measurement->error = pmcapi_pinned_read(pinned, measurement->before);
    if (measurement->error)
        return;
    for (unsigned int remaining = READ_ONCE(iterations); remaining; remaining--)
        barrier();
    measurement->error = pmcapi_pinned_read(pinned, measurement->after);
}

static int show_measurement(char *buffer, const struct kernel_param *parameter)
{
    struct measurement measurement;
    int length = 0;
    int error = pinned ? smp_call_function_single(cpu, measure_loop, &measurement, true) : -ENODEV;

    if (error || measurement.error)
        return error ?: measurement.error;
    for (unsigned int i = 0; i < event_count; i++)
        length += scnprintf(buffer + length, PAGE_SIZE - length, "%llu\n",
                            measurement.after[i] - measurement.before[i]);
    return length;
}

static int reject_write(const char *buffer, const struct kernel_param *parameter)
{
    return -EPERM;
}

static const struct kernel_param_ops measure_ops = {.set = reject_write, .get = show_measurement};
module_param_cb(measure, &measure_ops, NULL, 0400);
MODULE_PARM_DESC(measure, "Reading it runs the loop, and prints one count per line");

/* The parameter can be read before the module's init and after its exit. */
static struct pmcapi_pinned *swap_counters(struct pmcapi_pinned *counters)
{
    kernel_param_lock(THIS_MODULE);
    swap(pinned, counters);
    kernel_param_unlock(THIS_MODULE);
    return counters;
}

static int __init example_init(void)
{
    struct pmcapi_event events[MAX_EVENTS];
    struct pmcapi_pinned *counters;

    for (unsigned int i = 0; i < event_count; i++)
        events[i] =
            (struct pmcapi_event){.type = type, .modes = PMCAPI_MODE_ALL, .config = configs[i]};
    counters = pmcapi_pinned_create(cpu, events, event_count);
    if (IS_ERR(counters))
        return PTR_ERR(counters);
    swap_counters(counters);
    return 0;
}

static void __exit example_exit(void)
{
    pmcapi_pinned_destroy(swap_counters(NULL));
}

module_init(example_init);
module_exit(example_exit);

MODULE_DESCRIPTION("Example of reading pmcapi's pinned counters in kernel code");
MODULE_LICENSE("Dual BSD/GPL");
