/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-only */
/* The minimum that any module must do to read counters: call the PMU's driver on the counter's CPU,
 * read the clock, and copy the result to user space. It has no lock and checks neither the caller
 * nor the counters' state, so load it only in the benchmark's guest. */
#include "lower_bound.h"

#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/clock.h>
#include <linux/uaccess.h>

static struct perf_event *events[LOWER_BOUND_CPUS][LOWER_BOUND_EVENTS];
static struct lower_bound_sample samples[LOWER_BOUND_CPUS][LOWER_BOUND_EVENTS];
static unsigned int event_count, cpu_count; /* cpu_count is 0 for per-thread counters */

static void read_row(unsigned int row)
{
    u64 now = local_clock();

    for (unsigned int i = 0; i < event_count; i++) {
        struct perf_event *event = events[row][i];

        event->pmu->read(event);
        samples[row][i] = (struct lower_bound_sample){local64_read(&event->count), now, now};
    }
}

static void read_this_cpu(void *unused)
{
    read_row(smp_processor_id());
}

/* _copy_to_user() omits the hardened usercopy checks. */
static long read_all(void __user *output)
{
    if (cpu_count) {
        on_each_cpu(read_this_cpu, NULL, true);
        return _copy_to_user(output, samples, cpu_count * sizeof(samples[0]));
    }
    local_irq_disable();
    read_row(0);
    local_irq_enable();
    return _copy_to_user(output, samples, event_count * sizeof(samples[0][0]));
}

static noinline long open_cycles(unsigned long count)
{
    struct perf_event_attr attr = {.size = sizeof(attr), .exclude_kernel = 1};
    unsigned int rows = num_online_cpus();

    if (count > LOWER_BOUND_EVENTS || rows > LOWER_BOUND_CPUS || event_count)
        return -EINVAL;
    cpu_count = rows > 1 ? rows : 0;
    for (unsigned int row = 0; row < rows; row++)
        for (unsigned int i = 0; i < count; i++) {
            struct perf_event *event = perf_event_create_kernel_counter(
                &attr, cpu_count ? row : -1, cpu_count ? NULL : current, NULL, NULL);

            if (IS_ERR(event))
                return PTR_ERR(event);
            events[row][i] = event;
        }
    event_count = count;
    return 0;
}

static long lower_bound_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
    return likely(command == LOWER_BOUND_READ) ? read_all((void __user *)argument)
                                               : open_cycles(argument);
}

static int lower_bound_release(struct inode *inode, struct file *file)
{
    for (unsigned int row = 0; row < LOWER_BOUND_CPUS; row++)
        for (unsigned int i = 0; i < LOWER_BOUND_EVENTS && events[row][i]; i++)
            perf_event_release_kernel(xchg(&events[row][i], NULL));
    event_count = 0;
    return 0;
}

static const struct file_operations operations = {
    .owner = THIS_MODULE, .release = lower_bound_release, .unlocked_ioctl = lower_bound_ioctl};

static struct miscdevice device = {
    .minor = MISC_DYNAMIC_MINOR, .name = LOWER_BOUND_NAME, .fops = &operations, .mode = 0600};

module_misc_device(device);
MODULE_DESCRIPTION("The lower bound for the benchmark of pmcapi.ko");
MODULE_LICENSE("Dual BSD/GPL");
