/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-only */
/* Tests whether events can count at the same time. Kernel counters cannot be grouped, so the driver
 * cannot validate them as a group. They are created on a worker thread instead, where they do not
 * displace the caller's counters, and must all become active. */
#include "internal.h"

#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

struct probe {
    struct validated_attr attrs[PMCAPI_TRIAL_LIMIT];
    unsigned int event_count;
    int cpu;
};

static bool are_all_active(struct perf_event *const *events, unsigned int event_count)
{
    bool active = true;

    /* A multiplexing rotation between two checks could make each event appear active. */
    local_irq_disable();
    for (unsigned int i = 0; i < event_count; i++)
        active = active && READ_ONCE(events[i]->state) == PERF_EVENT_STATE_ACTIVE;
    local_irq_enable();
    return active;
}

static long run_probe(void *argument)
{
    struct perf_event *events[PMCAPI_TRIAL_LIMIT];
    struct probe *probe = argument;
    unsigned int count = 0;
    int error = 0;

    while (!error && count < probe->event_count) {
        struct validated_attr *validated = &probe->attrs[count];

        events[count] = validated->kind == PMU_UNCORE
                            ? policy_create_event(validated, probe->cpu, NULL, NULL)
                            : policy_create_event(validated, -1, current, NULL);
        error = PTR_ERR_OR_ZERO(events[count]);
        if (!error && !are_all_active(events, ++count))
            error = -ENOSPC;
    }
    while (count)
        perf_event_release_kernel(events[--count]);
    return error;
}

static int validate_request(struct probe *probe, const struct pmcapi_trial *request)
{
    if (request->count > PMCAPI_TRIAL_LIMIT || request->cpu < -1 || request->cpu >= (int)nr_cpu_ids)
        return -EINVAL;
    probe->event_count = 0;
    probe->cpu = request->cpu;
    for (unsigned int i = 0; i < request->count; i++) {
        struct validated_attr *validated = &probe->attrs[probe->event_count];

        if (policy_validate_event(validated, &request->events[i], true))
            return -EINVAL;
        /* Only uncore events are probed CPU-wide, and they have a grant of their own. */
        if (validated->required_grants & ~(policy_get_grants() | PMCAPI_GRANT_CPU_WIDE))
            return -EACCES;
        probe->event_count += validated->kind != PMU_ENERGY; /* shared sources always fit */
    }
    return probe->cpu == -1 || cpu_online(probe->cpu) ? 0 : -ENODEV;
}

int probe_events(const struct pmcapi_trial *request, struct account *account)
{
    struct probe *probe = kvmalloc(sizeof(*probe), GFP_KERNEL_ACCOUNT);
    int error = probe ? validate_request(probe, request) : -ENOMEM;

    if (!error)
        error = account_charge(account, probe->event_count);
    if (!error) {
        /* If the CPU goes offline meanwhile, the work runs on another one. */
        error =
            work_on_cpu(probe->cpu == -1 ? raw_smp_processor_id() : probe->cpu, run_probe, probe);
        account_uncharge(account, probe->event_count);
    }
    kvfree(probe);
    return error;
}
