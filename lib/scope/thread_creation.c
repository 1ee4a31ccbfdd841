/* clone() copies the parent's counters before /proc lists the new thread. A thread that is between
 * those two steps during an attach neither inherits counters nor gets its own, so the attach must
 * wait for it. The kernel does not show a clone() in progress. A thread has completed any earlier
 * one if it sleeps interruptibly, is stopped, or has since run for longer than clone() takes. */
#include "scope/detail.h"

#include "clock/clock.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr uint64_t CLONE_NS = 200'000;
/* A thread may be starved, frozen or blocked on I/O indefinitely. */
constexpr uint64_t TIMEOUT_NS = 250'000'000;

struct progress {
    const struct thread *thread;
    uint64_t switch_out_count;
    bool is_on_cpu;
    /* The kernel updates a thread's CPU time only at ticks and context switches, so the first value
     * is a valid baseline only if the thread was not on a CPU. */
    bool has_baseline;
    uint64_t baseline_ns;
};

/* Whether the thread is runnable, or in an uninterruptible sleep. */
static bool may_be_in_clone(const struct thread *thread)
{
    char stat[64]; /* "TID (NAME) STATE ..." */

    pmc__read_task_file(stat, sizeof stat, thread->pid, thread->tid, "stat");
    const char *name_end = strrchr(stat, ')');
    return name_end && (strncmp(name_end, ") R", 3) == 0 || strncmp(name_end, ") D", 3) == 0);
}

/* The sum of the voluntary and the involuntary context switches. */
static uint64_t read_switch_out_count(const struct thread *thread)
{
    static const char suffix[] = "ctxt_switches:";
    char status[8192];
    uint64_t count = 0;

    pmc__read_task_file(status, sizeof status, thread->pid, thread->tid, "status");
    for (char *field = status; (field = strstr(field, suffix));)
        count += strtoull(field + strlen(suffix), &field, 10);
    return count;
}

/* Returns whether the thread has run for CLONE_NS. Calls must be at least that far apart. */
static bool update_progress(struct progress *progress)
{
    const struct thread *thread = progress->thread;
    char schedstat[80], *end; /* "CPU_NS WAIT_NS SWITCH_IN_COUNT" */

    pmc__read_task_file(schedstat, sizeof schedstat, thread->pid, thread->tid, "schedstat");
    uint64_t cpu_ns = strtoull(schedstat, &end, 10);
    uint64_t switch_in_count = strtoull(strrchr(end, ' ') ?: end, nullptr, 10);
    uint64_t switch_out_count = read_switch_out_count(thread);
    bool was_on_cpu = progress->is_on_cpu;

    if ((was_on_cpu && switch_out_count == progress->switch_out_count) ||
        (progress->has_baseline && cpu_ns - progress->baseline_ns >= CLONE_NS))
        return true;
    /* The switch-in count is 0 for a thread that has never run, and without CONFIG_SCHED_INFO. An
     * interval with no context switch is then sufficient. */
    progress->is_on_cpu = switch_in_count == 0 || switch_in_count > switch_out_count;
    progress->switch_out_count = switch_out_count;
    if (!progress->has_baseline && (was_on_cpu || !progress->is_on_cpu)) {
        progress->has_baseline = true;
        progress->baseline_ns = cpu_ns;
    }
    return false;
}

int pmc__wait_for_thread_creation(const struct thread_list *threads)
{
    struct progress *pending = calloc(threads->count, sizeof *pending);
    size_t pending_count = 0;
    pid_t self = gettid();

    if (!pending)
        return pmc__fail_memory();
    for (size_t i = 0; i < threads->count; i++)
        if (threads->items[i].tid != self)
            pending[pending_count++].thread = &threads->items[i];

    for (uint64_t start_ns = 0; pending_count > 0; usleep(CLONE_NS / 1000)) {
        for (size_t i = pending_count; i-- > 0;)
            if (!may_be_in_clone(pending[i].thread) || update_progress(&pending[i]))
                pending[i] = pending[--pending_count];
        start_ns = start_ns ?: get_raw_ns();
        if (pending_count == 0 || get_raw_ns() - start_ns > TIMEOUT_NS)
            break;
    }
    free(pending);
    return 0;
}
