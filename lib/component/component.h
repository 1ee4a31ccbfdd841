/* The interface between the event-set core and the components that open and read counters. */
#ifndef PMC_LIB_COMPONENT_COMPONENT_H
#define PMC_LIB_COMPONENT_COMPONENT_H

#include "component/descriptor.h"
#include "count/count.h"

enum { GROUP_LIMIT = 64 }; /* counters in one group */

/* How the counted thread can obtain a count without a system call. */
enum fast_read_method : unsigned char {
    FAST_READ_NONE,
    FAST_READ_SNAPSHOT,       /* the snapshot's count, plus its register if it has one */
    FAST_READ_CLOCK,          /* the snapshot's count, plus the time since the snapshot */
    FAST_READ_FAULT_DETECTOR, /* the snapshot's count, while its data_head is unchanged too */
    /* It has no snapshot, but changes only at a context switch. Its last value therefore stays
     * valid as long as any snapshot of the same thread that was taken before it. */
    FAST_READ_UNTIL_SWITCH,
    /* The word at the address in the snapshot's `reg`. A context switch does not change the
     * sequence counter of such a snapshot. */
    FAST_READ_MEMORY,
};

/* One descriptor, opened on every target of a scope. The core owns the object, and does not move it
 * until the component has dropped it. */
struct counter {
    struct counter_descriptor descriptor;
    const char *name; /* of the event, for messages */
    unsigned modes;   /* as requested */
    /* The counters of one group have the same PMU and targets, and must count at the same time. */
    unsigned group;
    enum scope_kind scope;
    struct target *targets;
    size_t target_count;
    size_t first_index; /* target i is read into raw_counts[first_index + i] */
    bool forced;        /* the user selected this component, so `add` should say why it fails */
    bool multiplex;     /* it may be multiplexed with other groups of the set */
    bool may_probe;     /* enabling it briefly would not disturb a running set */

    bool defers_probe; /* the core will call probe_groups(), so `add` need not probe */

    /* Set by the component. */
    unsigned modes_used;
    enum fast_read_method fast_read;
    bool aggregate_only; /* the first target gets the count of the whole scope, and the others 0 */
};

/* Whether the component's get_snapshot() provides a snapshot for the counter. */
static inline bool has_snapshot(const struct counter *counter)
{
    return counter->fast_read != FAST_READ_NONE && counter->fast_read != FAST_READ_UNTIL_SWITCH;
}

/* A result that is neither success nor an error: the request belongs to another component. It sets
 * no error message. */
constexpr int NOT_HANDLED = 1;

/* An overflow event counts the same descriptor as a counter, and sends the calling thread a signal
 * after each period. `open` returns its handle or an error. */
struct overflow_event_ops {
    uint64_t (*get_min_period)(const struct counter_descriptor *descriptor);
    int64_t (*open)(const struct counter *counter, uint64_t period, int signal);
    void (*start)(int64_t handle);
    /* The number of periods that have ended. Async-signal-safe. */
    uint64_t (*count_periods)(const struct counter *counter, const int64_t *handles,
                              size_t handle_count, uint64_t period);
    void (*close)(int64_t handle, bool forked);
};

struct event_source;
struct mmap_snapshot;

/* `state` belongs to the component. There is one for each set, and it is null until the first add.
 * Operations that are marked optional may be null. */
struct component {
    const char *name;
    bool counts_differently; /* its counts differ slightly from perf's, so labels include `name` */

    /* Optional. Resolves and enumerates the event names that the component owns. */
    const struct event_source *event_source;

    /* Optional. Writes one line that says whether this user can use the component and, if not, the
     * fix. Returns whether it is usable. Without this operation, adding task-clock decides. */
    bool (*probe)(char *message, size_t size);

    /* Opens the counter, disabled, on all its targets or on none. After NOT_HANDLED, PMC_EPERM and
     * PMC_EUNAVAIL the core tries the next component; after PMC_ENOFIT and PMC_EBUSY, a new group.
     * Called only while the set's counters are disabled. */
    int (*add)(void **state, struct counter *counter);

    /* Optional. Checks that the groups of `first` and the later counters can be scheduled. If not,
     * the core drops those counters and adds them again without `defers_probe`. */
    int (*probe_groups)(const void *state, const struct counter *first);

    /* Undoes the last successful add. */
    void (*drop_last)(void *state);

    /* Optional, for counters that always run. */
    int (*enable)(void *state, bool enabled);

    /* Writes the raw counts of all its counters. A component never scales, subtracts or resets.
     * It must be async-signal-safe and may run on several threads at once, so its error messages
     * are static. `is_owner` is true only on the counted thread of a "thread" set, outside any
     * other call, and only then may it write to `state`. */
    int (*read)(void *state, struct raw_count *raw_counts, bool is_owner);

    /* Required if has_snapshot() is true of a counter. The snapshot of the owner's last read. */
    const struct mmap_snapshot *(*get_snapshot)(const void *state, const struct counter *counter);

    /* Optional. Whether a child that was created between two adds inherited part of a group. */
    bool (*has_partial_inheritance)(const void *state);

    const struct overflow_event_ops *overflow_ops; /* optional */

    /* Optional. Runs on the counted thread of a "thread" set when that thread exits. */
    void (*on_thread_exit)(void *state);

    /* Frees `state`. In a `forked` child it must not affect the parent's counters. */
    void (*close)(void *state, bool forked);
};

/* The registry: fastest first, terminated by null. */
extern const struct component *const pmc__components[];

enum { COMPONENT_LIMIT = 16 };

#endif
