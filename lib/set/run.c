/* The slow path of start, stop and reset, and pmc_set_release(). */
#include "set/overflow.h"
#include "set/overflow_signal.h"
#include "set/set.h"
#include "set/thread.h"
#include "util/error.h"
#include "util/prefault.h"
#include "util/seqlock.h"

/* A fast-path call that failed partway leaves the phase at PHASE_ZERO. */
static bool is_running(const pmc_set *set)
{
    enum phase phase = get_phase(get_epoch(set));

    return phase == PHASE_RUNNING || phase == PHASE_ZERO;
}

static int take_baseline(pmc_set *set, struct raw_count *raw_counts, void *)
{
    struct reading now = {.raw_counts = raw_counts};
    bool owner = pmc__set_try_enter_as_owner(set);

    enter_phase(set, PHASE_ZERO);
    int result = pmc__set_take_reading(set, &now, owner, true);
    /* Take a second reading by the fast path, so that the cost of refreshing it is not counted. */
    if (result == 0 && !(owner && pmc__fast_path_start(set, nullptr))) {
        copy_reading(&set->stored[STORED_BASELINE].reading, &now, set->raw_count_size);
        enter_phase(set, PHASE_RUNNING);
    }
    if (owner)
        leave_call(set->owner_id);
    return result;
}

static void disable_counting(pmc_set *set)
{
    pmc__overflows_disarm(set);
    if (unlikely(pmc__signal_is_in_handler()))
        pmc__set_switch_counters_unlocked(set, false);
    else
        pmc__set_disable_counters(set);
}

static int begin_counting(pmc_set *set)
{
    WRITE_ONCE(set->starter, &pmc__thread);
    int result = pmc__set_with_scratch(set, take_baseline, nullptr);

    if (result < 0) {
        enter_phase(set, PHASE_NEW);
        disable_counting(set);
    }
    return result;
}

static int ignore_reading(pmc_set *set, const struct reading_pair *readings, void *)
{
    struct interval interval = make_interval(&readings->from, &readings->to);

    evaluate_values(set, &interval, nullptr, false);
    return 0;
}

static bool may_count_faults(const pmc_set *set)
{
    for (size_t i = 0; i < set->counter_count; i++) {
        enum fast_read_method method = set->counters[i]->counter.fast_read;
        if (!set->counters[i]->counter.descriptor.class->is_hardware &&
            (method == FAST_READ_NONE || method == FAST_READ_FAULT_DETECTOR))
            return true;
    }
    return false;
}

/* The first access to each page of the library's code, stack and data is a page fault. This causes
 * those faults before counting starts: for a thread's first set, and for each set that would count
 * the few that remain. */
static void prefault_read_path(pmc_set *set)
{
    set->needs_prefault = false;
    if (set->scope.kind != SCOPE_THREAD || (pmc__thread.has_prefaulted && !may_count_faults(set)))
        return;
    pmc__thread.has_prefaulted = true;
    if (may_count_faults(set))
        pmc__prefault_library();
    if (pmc__set_with_scratch(set, take_baseline, nullptr) == 0)
        pmc__set_with_readings(set, true, ignore_reading, nullptr);
}

static void record_restart(pmc_set *set)
{
    const struct stored_reading *final = &set->stored[STORED_FINAL];
    bool has_stopped = get_phase(get_epoch(set)) != PHASE_NEW;

    if (set->can_stay_enabled)
        pmc__set_record_restart(
            set, has_stopped ? saturating_sub(get_raw_ns(),
                                              final->reading.ns + get_stored_elapsed_ns(final))
                             : UINT64_MAX);
}

/* Leaves the phase at PHASE_ZERO, so that no other thread takes the set for a stopped one. */
static int open_and_enable(pmc_set *set, bool reopen)
{
    bool is_in_callback = pmc__signal_is_in_handler();

    if (unlikely(reopen && is_in_callback))
        return pmc__fail_static(PMC_ESTATE, "pmc_set_start: an overflow callback cannot open the "
                                            "counters of a set; start it on this thread first");
    int result = reopen ? pmc__set_reopen(set) : 0;

    if (result < 0)
        return result;
    enter_phase(set, PHASE_ZERO);
    result = is_in_callback ? pmc__set_switch_counters_unlocked(set, true)
                            : pmc__set_enable_counters(set);
    /* The program may have closed the descriptors. */
    return result == PMC_ESYSTEM && !reopen ? open_and_enable(set, true) : result;
}

int pmc__set_start_slow_path(pmc_set *set)
{
    int result = CHECK_SET("pmc_set_start", set);
    if (result < 0)
        return result;
    if (get_phase(get_epoch(set)) == PHASE_RUNNING)
        return pmc__fail_static(PMC_ESTATE,
                                "pmc_set_start: the set is already running; stop it, or use "
                                "pmc_set_reset to count from zero again");
    if (set->event_count == 0)
        return pmc__fail_static(PMC_ESTATE,
                                "pmc_set_start: the set has no events; call pmc_set_add first");

    record_restart(set);
    result = open_and_enable(
        set, !set->open || set->prctl_count != pmc__get_prctl_count(set->scope.kind) ||
                 (counts_opening_thread(set) && set->owner_id != pmc__thread.id));
    if (result == 0 && set->needs_prefault)
        prefault_read_path(set);
    if (result == 0)
        result = pmc__overflows_arm(set);
    if (result == 0)
        return begin_counting(set);
    if (is_running(set))
        enter_phase(set, PHASE_NEW);
    disable_counting(set);
    return result;
}

struct interval_end {
    uint64_t *values;
    bool restart;
};

static void restart_from(pmc_set *set, const struct reading *now, bool running, bool owner)
{
    enter_phase(set, PHASE_ZERO);
    if (owner && pmc__fast_path_start(set, now))
        return;
    copy_reading(&set->stored[STORED_BASELINE].reading, now, set->raw_count_size);
    enter_phase(set, running ? PHASE_RUNNING : PHASE_STOPPED);
}

static void stop_at(pmc_set *set, const struct reading *now, bool may_stay_enabled)
{
    copy_reading(&set->stored[STORED_FINAL].reading, now, set->raw_count_size);
    enter_phase(set, PHASE_STOPPED);
    if (!may_stay_enabled || !pmc__set_may_stay_enabled(set))
        disable_counting(set);
}

/* Ends the interval that is being counted; with `restart`, its end begins the next. */
static int end_interval(pmc_set *set, struct raw_count *raw_counts, void *context)
{
    const struct interval_end *request = context;
    struct reading from = {.raw_counts = raw_counts};
    struct reading now = {.raw_counts = raw_counts + set->raw_count_size};
    bool running = is_running(set);
    bool owner = running && pmc__set_try_enter_as_owner(set);
    int result = 0;

    if (running)
        result = pmc__set_take_reading(set, &now, owner, true);
    else
        pmc__set_load_reading(set, STORED_FINAL, &now);
    if (result == 0) {
        pmc__set_load_reading(set, STORED_BASELINE, &from);
        struct interval interval = make_total_interval(set, &from, &now);
        enum pmc_status worst = evaluate_values(set, &interval, request->values, request->restart);
        if (request->restart)
            restart_from(set, &now, running, owner);
        else /* an inexact value means that the PMU is oversubscribed */
            stop_at(set, &now, owner && worst == PMC_EXACT);
        if (request->values)
            result = pmc__set_status_to_error(set, &interval, worst);
    }
    if (owner)
        leave_call(set->owner_id);
    return result;
}

int pmc__set_stop_slow_path(pmc_set *set, uint64_t *values, size_t n)
{
    /* The fast path uses its scratch space if the caller does not want the values. */
    if (set && values == set->fast_path.scratch_values)
        values = nullptr;
    int result =
        values ? CHECK_VALUES("pmc_set_stop", set, values, n) : CHECK_SET("pmc_set_stop", set);
    if (result < 0)
        return result;
    if (!is_running(set))
        return pmc__fail_static(PMC_ESTATE,
                                "pmc_set_stop: the set is not running; call pmc_set_start first");

    pmc__overflows_deliver_pending(set);
    result = pmc__set_with_scratch(set, end_interval, &(struct interval_end){values, false});
    if (is_running(set)) { /* it could not be read, but it must still stop */
        enter_phase(set, PHASE_NEW);
        disable_counting(set);
    }
    return result;
}

int pmc__set_finish_fast_stop(pmc_set *set, uint64_t *values)
{
    const struct fast_path *fast_path = &set->fast_path;

    if (set->overflow_count > 0 || set->stored[STORED_FINAL].reading.ticks > fast_path->deadline ||
        READ_ONCE(fast_path->reset_key) == NO_FAST_PATH)
        return pmc__set_stop_slow_path(set, values, SIZE_MAX);
    enter_phase(set, PHASE_STOPPED);
    disable_counting(set);
    return 0;
}

int pmc__set_restart_slow_path(pmc_set *set, uint64_t *sums)
{
    int result = CHECK_SET("pmc_set_reset", set);
    if (result < 0)
        return result;
    if (get_phase(get_epoch(set)) == PHASE_NEW)
        return sums ? pmc__set_read_slow_path(set, sums, set->size) : 0;
    if (!sums && is_running(set))
        return begin_counting(set);
    return pmc__set_with_scratch(set, end_interval, &(struct interval_end){sums, true});
}

int pmc_set_release(pmc_set *set)
{
    int result = CHECK_STOPPED("pmc_set_release", set);

    if (result == 0) {
        /* A new epoch makes the next start take the slow path. */
        enter_phase(set, get_phase(get_epoch(set)));
        set->restart_streak = 0;
        disable_counting(set);
    }
    return result;
}
