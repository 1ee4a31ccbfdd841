/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-only */
/* The implementation of pmcapi_kernel.h. */
#include "internal.h"
#include "pmcapi_kernel.h"

#include <linux/slab.h>

struct pmcapi_pinned {
    unsigned int cpu;
    unsigned int count;
    struct perf_event *events[];
};

static int add_pinned_event(struct pmcapi_pinned *pinned, const struct pmcapi_event *description)
{
    struct perf_event *event;
    struct validated_attr validated;

    if (policy_validate_event(&validated, description, true))
        return -EINVAL;
    if (validated.kind != PMU_CORE && validated.kind != PMU_SOFTWARE)
        return -EACCES;
    validated.attr.pinned = 1;
    event = policy_create_event(&validated, pinned->cpu, NULL, NULL);
    if (IS_ERR(event))
        return PTR_ERR(event);
    pinned->events[pinned->count++] = event;
    /* A pinned event that gets no hardware counter enters the error state and stays in it. */
    return READ_ONCE(event->state) < PERF_EVENT_STATE_INACTIVE ? -EBUSY : 0;
}

struct pmcapi_pinned *pmcapi_pinned_create(unsigned int cpu, const struct pmcapi_event *events,
                                           unsigned int count)
{
    struct pmcapi_pinned *pinned;

    if (!count || count > PMCAPI_TRIAL_LIMIT || cpu >= nr_cpu_ids)
        return ERR_PTR(-EINVAL);
    if (!cpu_online(cpu))
        return ERR_PTR(-ENODEV);
    pinned = kzalloc_node(struct_size(pinned, events, count), GFP_KERNEL, cpu_to_node(cpu));
    if (!pinned)
        return ERR_PTR(-ENOMEM);
    pinned->cpu = cpu;
    for (unsigned int i = 0; i < count; i++) {
        int error = add_pinned_event(pinned, &events[i]);

        if (error) {
            pmcapi_pinned_destroy(pinned);
            return ERR_PTR(error);
        }
    }
    return pinned;
}
EXPORT_SYMBOL_GPL(pmcapi_pinned_create);

int pmcapi_pinned_read(struct pmcapi_pinned *pinned, u64 *values)
{
    if (!irqs_disabled() || pinned->cpu != smp_processor_id())
        return -EINVAL;
    for (unsigned int i = 0; i < pinned->count; i++) {
        if (!is_active_on_this_cpu(pinned->events[i]))
            return -EBUSY;
        values[i] = read_local_count(pinned->events[i]);
    }
    return 0;
}
EXPORT_SYMBOL_GPL(pmcapi_pinned_read);

void pmcapi_pinned_destroy(struct pmcapi_pinned *pinned)
{
    while (pinned && pinned->count)
        perf_event_release_kernel(pinned->events[--pinned->count]);
    kfree(pinned);
}
EXPORT_SYMBOL_GPL(pmcapi_pinned_destroy);
