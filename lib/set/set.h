/* The representation of an event set, private to this directory. */
#ifndef PMC_LIB_SET_SET_H
#define PMC_LIB_SET_SET_H

#include "set/access.h"
#include "set/fast_path.h"
#include "set/set_event.h"
#include "set/thread.h"
#include "util/error.h"
#include "util/seqlock.h"

#include <sys/queue.h>

/* The low bits of a set's epoch, which is a sequence counter. Every change of phase increments it,
 * so a reader that sees the same epoch before and after has read a consistent pair of readings. */
enum phase {
    PHASE_NEW,  /* it has no counts */
    PHASE_ZERO, /* the baseline is being written; readers must not block, so they get zeros */
    PHASE_RUNNING,
    PHASE_STOPPED,
    PHASE_MASK = 3,
};

/* A counter, and the core's bookkeeping for it. */
struct assigned_counter {
    struct counter counter;
    size_t component;         /* index in pmc__components */
    unsigned multiplex_group; /* the kernel rotates these groups; 0 unless multiplexed */
    bool dedicated;           /* it belongs to an event, and is not only a shared operand */
};

struct pmc_set {
    struct fast_path fast_path;
    size_t size;                     /* of `visible` */
    struct stored_reading stored[2]; /* by enum stored_index */
    bool can_stay_enabled;           /* across a stop, if it is restarted in a tight loop */
    unsigned restart_streak;         /* consecutive starts that came soon after a stop */
    bool enabled;
    bool is_enabled_stale; /* an overflow callback has switched the counters without the lock */
    bool was_interrupted;  /* another thread disabled it while it was being started */
    bool has_hardware;
    bool needs_times; /* evaluation needs the time and duration of each reading */

    unsigned flags;
    const char *component; /* as requested, or null */
    struct scope scope;
    uint64_t process; /* the process key of its creator */

    struct set_event **events; /* in the order added, including the operands of metrics */
    size_t event_count;
    struct set_event **visible;
    unsigned next_group_id;

    /* The following fields are valid only while `open`. */
    bool open;
    bool needs_prefault; /* has not run since it was opened */
    unsigned layout;     /* changes whenever the meaning of the raw counts does */
    struct assigned_counter **counters;
    size_t counter_count;
    size_t raw_count_size;
    unsigned next_group;
    bool defers_probes; /* during pmc__assign_events() */

    void *states[COMPONENT_LIMIT];
    unsigned components_in_use; /* one bit for each component that has a counter */
    unsigned components_with_state;

    struct raw_count *scratch; /* space for two readings, guarded by `scratch_in_use` */
    bool scratch_in_use;
    unsigned readers; /* the number of slow-path reads in progress */

    uint64_t owner_id; /* of the thread that opened it */
    struct thread_state
        *owner; /* the same thread, until it exits; guarded by pmc__threads_lock() */
    pmc_set *next_of_owner;
    LIST_ENTRY(pmc_set) enabled_link;   /* for sharing.c */
    const struct thread_state *starter; /* the thread that last started or reset it */
    unsigned prctl_count;               /* pmc__get_prctl_count() when it was opened */

    size_t overflow_count;
    struct set_metric *metrics;
    size_t metric_count;
};

static inline enum phase get_phase(seqcount_t epoch)
{
    return (enum phase)(epoch & PHASE_MASK);
}

static inline seqcount_t get_epoch(const pmc_set *set)
{
    return seqcount_read_begin(&set->fast_path.epoch);
}

static inline seqcount_t get_next_epoch(seqcount_t epoch, enum phase phase)
{
    return (epoch | PHASE_MASK) + (1 + phase);
}

/* Starts a new epoch. It is ordered after all earlier writes, and before all later ones. */
static inline seqcount_t enter_phase(pmc_set *set, enum phase phase)
{
    seqcount_t epoch = get_next_epoch(READ_ONCE(set->fast_path.epoch), phase);

    invalidate_call_keys(&set->fast_path);
    thread_fence(__ATOMIC_RELEASE);
    seqcount_write_begin(&set->fast_path.epoch, epoch);
    return epoch;
}

/* Whether the set counts the thread that opens it, so that another thread must reopen it. */
static inline bool counts_opening_thread(const pmc_set *set)
{
    return set->scope.kind == SCOPE_THREAD || set->scope.kind == SCOPE_COMMANDS;
}

/* Removes the lowest bit of a non-zero mask of components, and returns its index. */
static inline size_t pop_component(unsigned *mask)
{
    size_t index = (size_t)__builtin_ctz(*mask);

    *mask &= *mask - 1;
    return index;
}

/* Argument checks for the public call `function`, a string literal. Async-signal-safe. */
#define CHECK_SET(function, set)                                                                \
    (CHECK_NOT_NULL(function, set)                                                              \
         ?: is_forked(set) ? pmc__fail_static(PMC_EFORKED, function                             \
                                              ": the set belongs to the parent of this forked " \
                                              "process; destroy it and create a new one")       \
                           : 0)
#define CHECK_STOPPED(function, set)                                                     \
    (CHECK_SET(function, set)                                                            \
         ?: get_phase(get_epoch(set)) == PHASE_RUNNING                                   \
            ? pmc__fail_static(PMC_ESTATE,                                               \
                               function ": the set is running; call pmc_set_stop first") \
            : 0)
#define CHECK_VALUES(function, set, values, n) \
    (CHECK_SET(function, set) ?: CHECK_NOT_NULL(function, values) ?: (n) < (set)->size ? pmc__fail_static(PMC_EINVAL, function ": n is less than pmc_set_size(set)") : 0)

static inline bool is_forked(const pmc_set *set)
{
    return set->process != READ_ONCE(*set->fast_path.process);
}

/* open.c. Opens the events from `first_event` on, and reopens the earlier ones if necessary. */
int pmc__set_open_from(pmc_set *set, size_t first_event);
int pmc__set_reopen(pmc_set *set);
void pmc__set_close(pmc_set *set);
int pmc__set_enable_components(pmc_set *set, bool on);

/* Whether the set's counters can stay open while its events change. */
bool pmc__set_can_change_in_place(const pmc_set *set);

/* These enclose any change other than an add. They discard the final counts, and close the counters
 * if necessary. The next add or start reopens a closed set. */
void pmc__set_begin_change(pmc_set *set);
void pmc__set_end_change(pmc_set *set);

/* assign.c: opens the counters of the events from `first` on, all or none. */
int pmc__assign_events(pmc_set *set, size_t first);
void pmc__unassign_last_event(pmc_set *set);
void pmc__drop_counters(pmc_set *set, size_t retained_count);

/* slow_path.c */
struct reading_pair {
    struct reading from, to; /* raw_counts is null while the baseline is being written */
};
typedef int reading_pair_fn(pmc_set *set, const struct reading_pair *readings, void *context);
int pmc__set_with_readings(pmc_set *set, bool timed, reading_pair_fn *callback, void *context);

static inline struct interval make_interval(const struct reading *from, const struct reading *to)
{
    return (struct interval){from->raw_counts, to->raw_counts,
                             to->ns > from->ns ? to->ns - from->ns : 0, from->skew_ns + to->skew_ns,
                             from->has_unmonitored_cpus || to->has_unmonitored_cpus};
}

/* The interval since the start or reset `from`, whose estimates never decrease. */
static inline struct interval make_total_interval(const pmc_set *set, const struct reading *from,
                                                  const struct reading *to)
{
    struct interval interval = make_interval(from, to);

    interval.baseline_ns = from->ns;
    interval.records_estimates = READ_ONCE(set->starter) == &pmc__thread;
    return interval;
}

/* If `owner` is true, it uses or refreshes the fast path. `timed` requests reading->ns. */
int pmc__set_take_reading(pmc_set *set, struct reading *reading, bool owner, bool timed);

/* Returns true, and calls enter_call(), if the caller is the counted thread and is not already
 * inside a call. */
bool pmc__set_try_enter_as_owner(const pmc_set *set);

/* Calls `callback` with space for two readings. Async-signal-safe. */
typedef int scratch_fn(pmc_set *set, struct raw_count *raw_counts, void *context);
int pmc__set_with_scratch(pmc_set *set, scratch_fn *callback, void *context);

static inline enum pmc_status evaluate_values(const pmc_set *set, const struct interval *interval,
                                              uint64_t *values, bool add)
{
    return pmc__set_events_evaluate(set->visible, set->size, interval, values, add);
}

/* read.c */
int pmc__set_read_slow_path(pmc_set *set, uint64_t *values, size_t n);
int pmc__set_read_detail_slow_path(pmc_set *set, struct pmc_value *values, size_t n);
int pmc__set_evaluate_details(const pmc_set *set, const struct interval *interval, void *values);

/* run.c. Restart is reset or, with `sums`, accumulate. */
int pmc__set_start_slow_path(pmc_set *set);
int pmc__set_stop_slow_path(pmc_set *set, uint64_t *values, size_t n);

/* Completes a stop whose values and final reading the fast path has just written. */
int pmc__set_finish_fast_stop(pmc_set *set, uint64_t *values);
int pmc__set_restart_slow_path(pmc_set *set, uint64_t *sums);

/* metrics.c */
void pmc__set_free_metrics(pmc_set *set);

/* sharing.c. Enabling an enabled set, or disabling a disabled one, does nothing. */
int pmc__set_enable_counters(pmc_set *set);
void pmc__set_disable_counters(pmc_set *set);

/* For an overflow callback, which may have interrupted a holder of any lock. It leaves the state
 * that pmc__threads_lock() guards to the next of the two calls above. */
int pmc__set_switch_counters_unlocked(pmc_set *set, bool on);

bool pmc__set_may_stay_enabled(const pmc_set *set);
void pmc__set_record_restart(pmc_set *set, uint64_t gap_ns);

/* Disables the calling thread's stopped sets. Returns whether a probe would disturb nothing. */
bool pmc__prepare_pmu_for_probe(void);

/* prctl.c: changes whenever prctl() may have changed the state of the counters of such a scope. */
unsigned pmc__get_prctl_count(enum scope_kind scope);

#endif
