/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-only */
/* Energy counters. Fine-grained readings leak the keys that other users' code processes
 * (CVE-2020-8694). All users therefore share one rate-limited source for each domain and die, which
 * outlives their files. Adding, enabling or reopening counters yields no additional readings. */
#include "internal.h"

#include <linux/slab.h>
#include <linux/topology.h>

#ifndef topology_die_id
#define topology_die_id(cpu) 0
#endif

#define MIN_READ_INTERVAL_NS (100 * NSEC_PER_MSEC)
/* The power PMU counts in units of 2^-32 J, so this is 1/64 J. */
#define ENERGY_RESOLUTION (1ULL << 26)

struct energy_source {
    struct list_head node;
    struct perf_event *event;
    int package, die;
    u64 last_read_ns;
    u64 count, running;
};

static DEFINE_MUTEX(sources_lock);
static LIST_HEAD(sources);

static struct energy_source *find_or_create_source(struct validated_attr *validated, int cpu)
{
    int package = topology_physical_package_id(cpu), die = topology_die_id(cpu);
    struct energy_source *source;
    struct perf_event *event;

    list_for_each_entry(source, &sources, node)
        if (source->event->attr.config == validated->attr.config && source->package == package &&
            source->die == die)
            return source;

    event = policy_create_event(validated, cpu, NULL, NULL);
    if (IS_ERR(event))
        return ERR_CAST(event);
    source = kmalloc(sizeof(*source), GFP_KERNEL);
    if (!source) {
        perf_event_release_kernel(event);
        return ERR_PTR(-ENOMEM);
    }
    *source = (struct energy_source){
        .event = event, .package = package, .die = die, .last_read_ns = ktime_get_ns()};
    list_add(&source->node, &sources);
    return source;
}

struct energy_source *energy_get_source(struct validated_attr *validated, int cpu)
{
    struct energy_source *source;

    if (cpu < 0 || cpu >= nr_cpu_ids || !cpu_online(cpu))
        return ERR_PTR(-ENODEV);
    mutex_lock(&sources_lock);
    source = find_or_create_source(validated, cpu);
    mutex_unlock(&sources_lock);
    return source;
}

void energy_read(struct energy_source *source, struct pmcapi_sample *sample)
{
    u64 now, enabled;

    mutex_lock(&sources_lock);
    now = ktime_get_ns();
    if (now - source->last_read_ns >= MIN_READ_INTERVAL_NS) {
        source->count = perf_event_read_value(source->event, &enabled, &source->running);
        source->count = round_down(source->count, ENERGY_RESOLUTION);
        source->last_read_ns = ktime_get_ns();
    }
    *sample = (struct pmcapi_sample){source->count, now, source->running, 0};
    mutex_unlock(&sources_lock);
}

void energy_exit(void)
{
    struct energy_source *source, *next;

    list_for_each_entry_safe(source, next, &sources, node) {
        perf_event_release_kernel(source->event);
        kfree(source);
    }
}
