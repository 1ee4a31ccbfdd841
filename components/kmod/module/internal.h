/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-only */
/* Declarations that the source files of the module share. */
#ifndef PMCAPI_INTERNAL_H
#define PMCAPI_INTERNAL_H

#include "pmcapi_ioctl.h"

#include <linux/perf_event.h>

/* policy.c: which events may be counted. */

enum pmu_kind { PMU_FORBIDDEN, PMU_SOFTWARE, PMU_CORE, PMU_UNCORE, PMU_ENERGY };

/* The result of policy_validate_event(). */
struct validated_attr {
    struct perf_event_attr attr;
    enum pmu_kind kind;
    u32 required_grants; /* PMCAPI_GRANT_ bits */
};

int policy_init(void);
void policy_exit(void);
u32 policy_get_grants(void);

/* Returns 0, or -EINVAL for a malformed event. An event that is not on the allow-list is not an
 * error here: it requires PMCAPI_GRANT_NEVER. */
int policy_validate_event(struct validated_attr *validated, const struct pmcapi_event *event,
                          bool is_cpu_wide);

/* The only function through which the module creates a perf event. `task` is NULL for a CPU-wide
 * event. `counter` may be NULL. */
struct counter;
struct perf_event *policy_create_event(struct validated_attr *validated, int cpu,
                                       struct task_struct *task, struct counter *counter);

/* The `counter` that the event, or the original of an inherited copy, was created with. NULL for an
 * event that this module did not create. */
struct counter *get_event_counter(const struct perf_event *event);

/* Call with interrupts disabled. The result stays valid until they are enabled again. */
static inline bool is_active_on_this_cpu(const struct perf_event *event)
{
    return READ_ONCE(event->state) == PERF_EVENT_STATE_ACTIVE &&
           READ_ONCE(event->oncpu) == smp_processor_id();
}

/* Requires is_active_on_this_cpu(). It calls the PMU's driver directly, because
 * perf_event_read_value() may sleep and perf_event_read_local() is not exported. */
static inline u64 read_local_count(struct perf_event *event)
{
    event->pmu->read(event);
    return local64_read(&event->count);
}

/* set.c: the counters of one open file. */

struct counter {
    struct list_head set_node;
    struct hlist_node cpu_node;    /* only for a CPU-wide counter */
    struct perf_event *event;      /* NULL for an energy counter, and after revocation */
    struct perf_event *swap_guard; /* see open_on_task(); NULL without PMCAPI_FROM_EXEC */
    struct energy_source *energy_source;
    struct account *account;
    u32 slot;
    u32 required_grants;
    bool is_inherited;
    bool is_lost;
    bool was_read_on_cpu;           /* its CPU has written `last_sample` during the current read */
    atomic_t unfinished_exec_count; /* see has_detached_task() */
    unsigned int detach_sequence_at_exec;
    struct pmcapi_sample last_sample;
    struct pmcapi_sample disabled_total; /* see is_free_running() */
    struct rcu_head rcu;
};

struct cpu_lists {
    struct cpumask cpus; /* those whose list is not empty */
    struct hlist_head heads[];
};

struct set {
    /* The owner, who alone may use the set. These fields are constant. */
    struct pid *process;
    u64 exec_id;
    kuid_t user;
    struct account *account;
    struct list_head account_node;

    /* Never held during an access to user memory, which the caller could block indefinitely. */
    struct mutex lock;
    struct list_head counters;
    unsigned int counter_count;
    u32 required_grants;
    bool is_enabled;
    struct cpu_lists *cpu_lists; /* the CPU-wide counters; NULL until the first is added */
};

int set_add_counter(struct set *set, struct pmcapi_add *request);
void set_truncate(struct set *set, unsigned long counter_count);
void set_enable(struct set *set, bool enable);
int set_read(struct set *set, struct pmcapi_sample __user *samples);
unsigned long set_count_copies(struct set *set);
void set_revoke_inherited(struct set *set);

/* account.c: the per-user limit on counters. */

extern unsigned int max_counters;

int account_add_set(struct set *set);
void account_remove_set(struct set *set);
int account_charge(struct account *account, unsigned int counter_count);
void account_uncharge(struct account *account, unsigned int counter_count);
/* Called in atomic context, under RCU. */
void account_charge_copy(struct account *account);
void account_exit(void);

/* inherit.c: tracks inherited counters through fork and exec. */

int inherit_init(void);
void inherit_exit(void);
bool has_detached_task(const struct counter *counter);

/* energy.c: rate-limited energy readings. A source exists until the module is unloaded. */

struct energy_source *energy_get_source(struct validated_attr *validated, int cpu);
void energy_read(struct energy_source *source, struct pmcapi_sample *sample);
void energy_exit(void);

/* probe.c: implements PMCAPI_TRIAL. */

int probe_events(const struct pmcapi_trial *request, struct account *account);

#endif
