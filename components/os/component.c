/* The os component: CPU time, page faults and context switches without perf_event. */
#include "component/component.h"
#include "clock/clock.h"
#include "os/usage.h"
#include "perf_common/classes.h"
#include "util/error.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

struct os_state {
    const struct counter **counters;
    size_t count;
    enum scope_kind scope;
    pthread_t thread;
    struct thread_usage_source address;
    bool exited; /* publishes `at_exit` */
    struct usage at_exit;
};

static bool get_usage_count(const struct counter_descriptor *descriptor, const struct usage *usage,
                            uint64_t *count)
{
    switch (get_software_id(descriptor)) {
    case PERF_COUNT_SW_TASK_CLOCK:
        *count = usage->cpu_ns;
        return true;
    case PERF_COUNT_SW_PAGE_FAULTS:
        *count = usage->minor_faults + usage->major_faults;
        return true;
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
        *count = usage->minor_faults;
        return true;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
        *count = usage->major_faults;
        return true;
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
        *count = usage->switches;
        return true;
    default:
        return false;
    }
}

/* The resource usage of another process cannot be read after that process exits. */
static bool supports_scope(const struct counter *counter)
{
    if (counter->scope != SCOPE_PROCESSES)
        return counter->scope == SCOPE_THREAD || counter->scope == SCOPE_COMMANDS;
    pid_t self = getpid();
    for (size_t i = 0; i < counter->target_count; i++)
        if (counter->targets[i].pid != self)
            return false;
    return true;
}

static int add(void **state, struct counter *counter)
{
    uint64_t unused;

    if (!get_usage_count(&counter->descriptor, &(struct usage){}, &unused) ||
        !supports_scope(counter) || (counter->modes != MODE_DEFAULT && counter->modes != MODE_ALL))
        return NOT_HANDLED;
    if (!*state && !(*state = calloc(1, sizeof(struct os_state))))
        return pmc__fail_memory();

    struct os_state *os = *state;
    const struct counter **counters =
        reallocarray(os->counters, os->count + 1, sizeof(struct counter *));
    if (!counters)
        return pmc__fail_memory();
    os->counters = counters;
    os->counters[os->count++] = counter;
    os->scope = counter->scope;
    os->thread = pthread_self();
    pmc__usage_init_source(&os->address);
    counter->modes_used = MODE_ALL;
    if (is_scheduler_event(&counter->descriptor))
        counter->fast_read = FAST_READ_UNTIL_SWITCH;
    counter->aggregate_only = counter->target_count > 1 || counter->scope == SCOPE_PROCESSES;
    return 0;
}

static void drop_last(void *state)
{
    ((struct os_state *)state)->count--;
}

static void on_thread_exit(void *state)
{
    struct os_state *os = state;

    pmc__usage_add_calling_thread(&os->at_exit, USAGE_TIME | USAGE_COUNTS);
    __atomic_store_n(&os->exited, true, __ATOMIC_RELEASE);
}

static bool read_thread(const struct os_state *os, struct usage *usage)
{
    unsigned fields = 0;
    bool done = false;

    for (size_t i = 0; i < os->count; i++)
        fields |= os->counters[i]->descriptor.config == PERF_COUNT_SW_TASK_CLOCK ? USAGE_TIME
                                                                                 : USAGE_COUNTS;
    if (!__atomic_load_n(&os->exited, __ATOMIC_ACQUIRE))
        done = pthread_equal(os->thread, pthread_self())
                   ? pmc__usage_add_calling_thread(usage, fields)
                   : pmc__usage_add_thread(usage, fields, &os->address);
    /* Check again: the thread may have exited during the read, and its id may have been reused. */
    if (!__atomic_load_n(&os->exited, __ATOMIC_ACQUIRE))
        return done;
    *usage = os->at_exit;
    return true;
}

static int read_usage(void *state, struct raw_count *raw_counts, bool owner)
{
    const struct os_state *os = state;
    struct usage usage = {};
    /* A child's usage is added to its parent's only when the parent has waited for it. */
    bool incomplete = os->scope != SCOPE_THREAD && pmc__usage_misses_children();
    bool done = os->scope == SCOPE_THREAD
                    ? read_thread(os, &usage)
                    : pmc__usage_add_children(&usage) &&
                          (os->scope == SCOPE_COMMANDS || pmc__usage_add_process(&usage));
    uint64_t now = get_raw_ns();

    (void)owner;
    for (size_t i = 0; i < os->count; i++) {
        const struct counter *counter = os->counters[i];
        struct raw_count raw_count = {
            0, now, now, (done ? 0 : COUNT_LOST) | (incomplete ? COUNT_INCOMPLETE : 0)};
        if (done)
            get_usage_count(&counter->descriptor, &usage, &raw_count.count);
        for (size_t t = 0; t < counter->target_count; t++)
            raw_counts[counter->first_index + t] = t == 0 ? raw_count : (struct raw_count){};
    }
    return 0;
}

static void close_state(void *state, bool forked)
{
    struct os_state *os = state;

    (void)forked;
    free(os->counters);
    free(os);
}

const struct component pmc__os_component = {
    .name = "os",
    .counts_differently = true,
    .add = add,
    .drop_last = drop_last,

    .read = read_usage,
    .on_thread_exit = on_thread_exit,
    .close = close_state,
};
