/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-only */
/* The counters of one open file. */
#include "internal.h"

#include <linux/mm.h>
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define STACK_BUFFER_CAPACITY 16

#if !defined(__uninitialized) && __has_attribute(uninitialized)
#define __uninitialized __attribute__((uninitialized))
#elif !defined(__uninitialized)
#define __uninitialized
#endif

struct slot_sample {
    struct pmcapi_sample sample;
    u32 slot;
};

/* An energy source is shared, and the kernel exports no function that disables the inherited copies
 * of a counter. Such counters keep running. What they count while their set is disabled is added to
 * `disabled_total`, and subtracted from every sample. */
static bool is_free_running(const struct counter *counter)
{
    return counter->is_inherited || counter->energy_source;
}

/* Converts local_clock() to the time base of the event. Kernels that support a mediated guest PMU
 * subtract the time spent in guests. Returns false if the kernel publishes no offset that can be
 * read without its lock; every read then takes the slow path. */
static __always_inline bool convert_to_event_time(const struct perf_event *event, u64 *now)
{
#if defined(PERF_PMU_CAP_MEDIATED_VPMU)
    *now += READ_ONCE(event->ctx->time.offset) -
            (event->attr.exclude_guest ? READ_ONCE(event->ctx->timeguest.time) : 0);
#elif defined(HAVE_CONTEXT_TIMEOFFSET)
    *now += READ_ONCE(event->ctx->timeoffset);
#else
    return false;
#endif
    return true;
}

/* Call with interrupts disabled. It needs none of the locks and IPIs of perf_event_read_value(),
 * because only this CPU modifies an event that is active on it. */
static __always_inline bool try_read_local(struct perf_event *event, u64 now,
                                           struct pmcapi_sample *sample)
{
    u64 elapsed_ns;

    if (!is_active_on_this_cpu(event) || !convert_to_event_time(event, &now))
        return false;
    sample->count = read_local_count(event);
    elapsed_ns = now - event->tstamp;
    sample->enabled = event->total_time_enabled + elapsed_ns;
    sample->running = event->total_time_running + elapsed_ns;
    sample->flags = 0;
    return true;
}

static void read_slow_path(struct counter *counter, struct pmcapi_sample *sample)
{
    sample->flags = 0;
    if (counter->energy_source)
        energy_read(counter->energy_source, sample);
    else
        sample->count = perf_event_read_value(counter->event, &sample->enabled, &sample->running);
}

static void read_and_subtract(struct counter *counter, const struct pmcapi_sample *subtrahend,
                              struct pmcapi_sample *difference)
{
    read_slow_path(counter, difference);
    difference->count -= subtrahend->count;
    difference->enabled -= subtrahend->enabled;
    difference->running -= subtrahend->running;
}

static void read_free_running(const struct set *set, struct counter *counter,
                              struct pmcapi_sample *sample)
{
    if (set->is_enabled && !READ_ONCE(counter->is_lost))
        read_and_subtract(counter, &counter->disabled_total, &counter->last_sample);
    /* Pairs with mark_lost(): if the count includes privileged work, `is_lost` is visible. */
    smp_mb();
    *sample = counter->last_sample;
    if (READ_ONCE(counter->is_lost))
        *sample = (struct pmcapi_sample){.flags = PMCAPI_SAMPLE_LOST};
    else if (has_detached_task(counter))
        sample->flags = PMCAPI_SAMPLE_INCOMPLETE;
}

/* Runs in an IPI handler, so that no thread is woken on the CPUs that are being measured. */
static void read_this_cpu(void *argument)
{
    const struct set *set = argument;
    u64 now = local_clock();
    struct counter *counter;

    hlist_for_each_entry(counter, &set->cpu_lists->heads[smp_processor_id()], cpu_node)
        counter->was_read_on_cpu = try_read_local(counter->event, now, &counter->last_sample);
}

static __always_inline void read_counter(const struct set *set, struct counter *counter,
                                         struct pmcapi_sample *sample)
{
    bool was_read;

    if (counter->was_read_on_cpu) {
        counter->was_read_on_cpu = false;
        *sample = counter->last_sample;
        return;
    }
    if (is_free_running(counter)) {
        read_free_running(set, counter, sample);
        return;
    }
    local_irq_disable();
    was_read = try_read_local(counter->event, local_clock(), sample);
    local_irq_enable();
    if (!was_read)
        read_slow_path(counter, sample);
}

static __always_inline void read_counters(struct set *set, struct slot_sample *buffer)
{
    struct counter *counter;

    if (set->cpu_lists && set->is_enabled)
        on_each_cpu_mask(&set->cpu_lists->cpus, read_this_cpu, set, true);
    list_for_each_entry(counter, &set->counters, set_node) {
        read_counter(set, counter, &buffer->sample);
        buffer->slot = counter->slot;
        buffer++;
    }
}

static __always_inline int read_with_buffer(struct set *set, struct pmcapi_sample __user *samples,
                                            struct slot_sample *buffer, int capacity)
{
    int count, error = 0;

    mutex_lock(&set->lock);
    count = set->counter_count;
    if (set->required_grants && set->required_grants & ~policy_get_grants())
        error = -EACCES;
    else if (count > capacity)
        error = -EAGAIN; /* another thread has just added a counter */
    else
        read_counters(set, buffer);
    mutex_unlock(&set->lock);

    for (int i = 0; !error && i < count; i++)
        if (copy_to_user(samples + buffer[i].slot, &buffer[i].sample, sizeof(*samples)))
            error = -EFAULT;
    return error;
}

static noinline int read_large_set(struct set *set, struct pmcapi_sample __user *samples)
{
    int capacity = READ_ONCE(set->counter_count);
    struct slot_sample *buffer = kvmalloc_array(capacity, sizeof(*buffer), GFP_KERNEL_ACCOUNT);
    int result = buffer ? read_with_buffer(set, samples, buffer, capacity) : -ENOMEM;

    kvfree(buffer);
    return result;
}

int set_read(struct set *set, struct pmcapi_sample __user *samples)
{
    /* Zeroing it would only cost time: read_counter() writes every sample that is copied. */
    struct slot_sample buffer[STACK_BUFFER_CAPACITY] __uninitialized;

    if (READ_ONCE(set->counter_count) > STACK_BUFFER_CAPACITY)
        return read_large_set(set, samples);
    return read_with_buffer(set, samples, buffer, STACK_BUFFER_CAPACITY);
}

static void enable_counter(struct counter *counter, bool enable)
{
    if (READ_ONCE(counter->is_lost))
        return;
    if (is_free_running(counter) && enable)
        read_and_subtract(counter, &counter->last_sample, &counter->disabled_total);
    else if (is_free_running(counter))
        read_and_subtract(counter, &counter->disabled_total, &counter->last_sample);
    else if (enable)
        perf_event_enable(counter->event);
    else
        perf_event_disable(counter->event);
}

void set_enable(struct set *set, bool enable)
{
    struct counter *counter;

    mutex_lock(&set->lock);
    if (set->is_enabled != enable)
        list_for_each_entry(counter, &set->counters, set_node)
            enable_counter(counter, enable);
    set->is_enabled = enable;
    mutex_unlock(&set->lock);
}

/* A child that inherits every event of a context may swap contexts with its parent at a context
 * switch. Its exec would then clear enable_on_exec in the original event, and no later command
 * would be counted. `swap_guard`, which is not inherited, prevents the swap. It is never enabled.
 * It has the counter's type, because before Linux 6.2 hardware events have a separate context. */
static int open_on_task(struct counter *counter, struct validated_attr *validated,
                        const struct pmcapi_add *request, struct task_struct *task)
{
    validated->attr.disabled = request->flags != PMCAPI_INHERIT;
    if (request->flags & PMCAPI_FROM_EXEC) {
        counter->swap_guard = policy_create_event(validated, request->cpu, task, NULL);
        if (IS_ERR(counter->swap_guard))
            return PTR_ERR(counter->swap_guard);
        validated->attr.enable_on_exec = 1;
    }
    counter->is_inherited = request->flags & PMCAPI_INHERIT;
    validated->attr.inherit = counter->is_inherited;
    counter->event = policy_create_event(validated, request->cpu, task, counter);
    return PTR_ERR_OR_ZERO(counter->event);
}

/* No thread of this process can complete an exec meanwhile: exec waits for the caller to exit. */
static int open_on_thread(struct counter *counter, struct validated_attr *validated,
                          const struct pmcapi_add *request)
{
    struct pid *pid = find_get_pid(request->tid ?: task_pid_vnr(current));
    struct task_struct *task = get_pid_task(pid, PIDTYPE_PID);
    int error = -ESRCH;

    put_pid(pid);
    if (!task)
        return error;
    if (same_thread_group(task, current))
        error = open_on_task(counter, validated, request, task);
    put_task_struct(task);
    return error;
}

static int open_on_cpu(struct set *set, struct counter *counter, struct validated_attr *validated,
                       int cpu)
{
    if (validated->kind == PMU_ENERGY) {
        counter->energy_source = energy_get_source(validated, cpu);
        return PTR_ERR_OR_ZERO(counter->energy_source);
    }
    if (!set->cpu_lists)
        set->cpu_lists =
            kzalloc(struct_size(set->cpu_lists, heads, nr_cpu_ids), GFP_KERNEL_ACCOUNT);
    if (!set->cpu_lists)
        return -ENOMEM;
    validated->attr.disabled = 1;
    counter->event = policy_create_event(validated, cpu, NULL, NULL);
    if (IS_ERR(counter->event))
        return PTR_ERR(counter->event);
    /* An uncore driver chooses the CPU itself. */
    cpu = READ_ONCE(counter->event->cpu);
    hlist_add_head(&counter->cpu_node, &set->cpu_lists->heads[cpu]);
    cpumask_set_cpu(cpu, &set->cpu_lists->cpus);
    return 0;
}

static void free_counter(struct counter *counter)
{
    if (!IS_ERR_OR_NULL(counter->event))
        perf_event_release_kernel(counter->event);
    if (!IS_ERR_OR_NULL(counter->swap_guard))
        perf_event_release_kernel(counter->swap_guard);
    /* A fork or exec handler may still be accessing it through an inherited copy. */
    kfree_rcu(counter, rcu);
}

static int open_counter(struct set *set, struct validated_attr *validated,
                        const struct pmcapi_add *request)
{
    struct counter *counter = kzalloc(sizeof(*counter), GFP_KERNEL_ACCOUNT);
    int error;

    if (!counter)
        return -ENOMEM;
    counter->account = set->account;
    counter->slot = request->slot;
    counter->required_grants = validated->required_grants;
    error = request->tid == -1 ? open_on_cpu(set, counter, validated, request->cpu)
                               : open_on_thread(counter, validated, request);
    if (error) {
        free_counter(counter);
        return error;
    }
    list_add_tail(&counter->set_node, &set->counters);
    set->counter_count++;
    set->required_grants |= counter->required_grants;
    return 0;
}

static bool is_well_formed(const struct pmcapi_add *request)
{
    if (request->reserved || request->slot >= PMCAPI_SLOT_LIMIT || request->tid < -1)
        return false;
    return !request->flags ||
           (request->tid != -1 && (request->flags & ~PMCAPI_FROM_EXEC) == PMCAPI_INHERIT);
}

int set_add_counter(struct set *set, struct pmcapi_add *request)
{
    struct validated_attr validated;
    int error;

    request->missing = 0;
    if (!is_well_formed(request) ||
        policy_validate_event(&validated, &request->event, request->tid == -1))
        return -EINVAL;
    request->missing = validated.required_grants & ~policy_get_grants();
    if (request->missing)
        return -EACCES;
    error = account_charge(set->account, 1);
    if (error)
        return error;

    mutex_lock(&set->lock);
    error = set->is_enabled ? -EBUSY : open_counter(set, &validated, request);
    mutex_unlock(&set->lock);
    if (error)
        account_uncharge(set->account, 1);
    return error;
}

static void remove_last_counter(struct set *set)
{
    struct counter *counter = list_last_entry(&set->counters, struct counter, set_node);

    list_del(&counter->set_node);
    hlist_del_init(&counter->cpu_node);
    set->counter_count--;
    free_counter(counter);
    account_uncharge(set->account, 1);
}

void set_truncate(struct set *set, unsigned long counter_count)
{
    const struct counter *counter;
    unsigned int cpu;

    mutex_lock(&set->lock);
    while (set->counter_count > counter_count) {
        remove_last_counter(set);
        cond_resched();
    }
    if (set->cpu_lists)
        for_each_cpu(cpu, &set->cpu_lists->cpus)
            if (hlist_empty(&set->cpu_lists->heads[cpu]))
                cpumask_clear_cpu(cpu, &set->cpu_lists->cpus);
    set->required_grants = 0;
    list_for_each_entry(counter, &set->counters, set_node)
        set->required_grants |= counter->required_grants;
    mutex_unlock(&set->lock);
}

unsigned long set_count_copies(struct set *set)
{
    const struct counter *counter;
    unsigned long copies = 0;

    mutex_lock(&set->lock);
    /* Each copy holds one reference to its original. */
    list_for_each_entry(counter, &set->counters, set_node)
        if (counter->is_inherited && counter->event)
            copies += atomic_long_read(&counter->event->refcount) - 1;
    mutex_unlock(&set->lock);
    return copies;
}

void set_revoke_inherited(struct set *set)
{
    struct counter *counter;

    mutex_lock(&set->lock);
    list_for_each_entry(counter, &set->counters, set_node) {
        if (!counter->is_inherited || !counter->event)
            continue;
        WRITE_ONCE(counter->is_lost, true);
        perf_event_release_kernel(counter->event);
        counter->event = NULL;
        cond_resched();
    }
    mutex_unlock(&set->lock);
}
