/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-only */
/* Tracks inherited counters through fork and exec, using tracepoints. */
#include "internal.h"

#include <linux/binfmts.h>
#include <linux/tracepoint.h>

static void visit_inherited(struct task_struct *task, void (*visit)(struct counter *))
{
    /* perf_event_ctxp is one pointer, or before Linux 6.2 an array of them. */
    struct perf_event_context **contexts = (struct perf_event_context **)&task->perf_event_ctxp;
    struct perf_event *event;

    rcu_read_lock();
    for (size_t i = 0; i < sizeof(task->perf_event_ctxp) / sizeof(void *); i++) {
        struct perf_event_context *context = READ_ONCE(contexts[i]);

        if (!context)
            continue;
        list_for_each_entry_rcu(event, &context->event_list, event_entry)
            if (event->attr.inherit && get_event_counter(event))
                visit(get_event_counter(event));
    }
    rcu_read_unlock();
}

static void charge_copy(struct counter *counter)
{
    account_charge_copy(counter->account);
}

static void handle_fork(void *unused, struct task_struct *parent, struct task_struct *child)
{
    visit_inherited(child, charge_copy);
}

/* Incremented by every exec, on the whole machine, at which the kernel detaches a task's events. */
static atomic_t detach_sequence;

/* No tracepoint fires when the kernel detaches the events, so each exec is counted before that
 * step, and subtracted after it if the counter is still attached. A count above 0 can also mean an
 * exec in progress; requiring a change of detach_sequence excludes that case, except for a brief
 * false positive when an unrelated privileged exec ends during it. */
bool has_detached_task(const struct counter *counter)
{
    unsigned int sequence = atomic_read_acquire(&detach_sequence);

    return atomic_read_acquire(&counter->unfinished_exec_count) > 0 &&
           READ_ONCE(counter->detach_sequence_at_exec) != sequence;
}

static void begin_exec(struct counter *counter)
{
    unsigned int sequence = atomic_read_acquire(&detach_sequence);

    if (!atomic_read(&counter->unfinished_exec_count))
        WRITE_ONCE(counter->detach_sequence_at_exec, sequence);
    atomic_inc_return(&counter->unfinished_exec_count); /* a full barrier, unlike atomic_inc() */
}

static void finish_exec(struct counter *counter)
{
    atomic_dec(&counter->unfinished_exec_count);
}

/* An exec renames its task after the point of no return, and before it installs new credentials. */
static void handle_rename(void *unused, struct task_struct *task, const char *name)
{
    if (task == current && task->in_execve)
        visit_inherited(task, begin_exec);
}

static void mark_lost(struct counter *counter)
{
    smp_store_mb(counter->is_lost, true);
}

/* The kernel has already detached the counters from a task that gained privilege, unless
 * fs.suid_dumpable is 1 or a security module granted the privilege. A counter that is still
 * attached would expose privileged work, so it must not be read again. */
static void handle_exec(void *unused, struct task_struct *task, pid_t old_pid,
                        struct linux_binprm *program)
{
    visit_inherited(task, finish_exec);
    if (program->secureexec)
        visit_inherited(task, mark_lost);
    if (program->secureexec || program->interp_flags & BINPRM_FLAGS_ENFORCE_NONDUMP)
        atomic_inc(&detach_sequence);
}

static struct hook {
    const char *name;
    void *handler;
    struct tracepoint *tracepoint; /* NULL unless the handler is registered */
} hooks[] = {{"sched_process_fork", handle_fork},
             {"task_rename", handle_rename},
             {"sched_process_exec", handle_exec}};

static void register_if_matching(struct tracepoint *tracepoint, void *argument)
{
    struct hook *hook = argument;

    if (!strcmp(tracepoint->name, hook->name) &&
        !tracepoint_probe_register(tracepoint, hook->handler, NULL))
        hook->tracepoint = tracepoint;
}

int inherit_init(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(hooks); i++) {
        for_each_kernel_tracepoint(register_if_matching, &hooks[i]);
        if (!hooks[i].tracepoint) {
            pr_err("pmcapi: cannot attach to the tracepoint %s\n", hooks[i].name);
            return -ENOSYS;
        }
    }
    return 0;
}

void inherit_exit(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(hooks) && hooks[i].tracepoint; i++)
        tracepoint_probe_unregister(hooks[i].tracepoint, hooks[i].handler, NULL);
    tracepoint_synchronize_unregister();
}
