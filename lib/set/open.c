/* Opening and closing all of a set's counters. */
#include "set/overflow.h"
#include "set/set.h"
#include "set/thread.h"
#include "util/error.h"
#include "util/library_io.h"
#include "util/seqlock.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

int pmc__set_enable_components(pmc_set *set, bool on)
{
    int result = 0;

    for (unsigned remaining = set->components_with_state; remaining && (result == 0 || !on);) {
        size_t i = pop_component(&remaining);
        if (pmc__components[i]->enable)
            result = pmc__components[i]->enable(set->states[i], on);
    }
    return result;
}

void pmc__set_close(pmc_set *set)
{
    bool forked = is_forked(set);

    pmc__overflows_disarm(set);
    /* Disable first, because a forked child's copies of the descriptors keep the counters alive. */
    if (!forked && (READ_ONCE(set->enabled) || set->is_enabled_stale))
        pmc__set_disable_counters(set);
    if (set->owner_id)
        pmc__set_clear_owner(set);
    while (set->components_with_state) {
        size_t i = pop_component(&set->components_with_state);
        pmc__components[i]->close(set->states[i], forked);
        set->states[i] = nullptr;
    }
    pmc__drop_counters(set, 0);
    set->layout++;
    set->components_in_use = 0;
    set->owner_id = 0;
    set->open = false;
}

static int allocate_readings(pmc_set *set)
{
    enum { READING_COUNT = 4 }; /* baseline, final, and two of scratch */
    size_t count = set->raw_count_size;
    struct raw_count *raw_counts = reallocarray(set->stored[STORED_BASELINE].reading.raw_counts,
                                                READING_COUNT * count + 1, sizeof *raw_counts);

    if (!raw_counts)
        return pmc__fail_memory();
    /* Write to the memory now, so that its page faults are not counted. */
    explicit_bzero(raw_counts, READING_COUNT * count * sizeof *raw_counts);
    set->stored[STORED_BASELINE].reading.raw_counts = raw_counts;
    set->stored[STORED_FINAL].reading.raw_counts = raw_counts + count;
    set->scratch = raw_counts + 2 * count;
    return 0;
}

static void update_properties(pmc_set *set)
{
    set->can_stay_enabled = set->scope.kind == SCOPE_THREAD &&
                            !(set->flags & PMC_RELEASE_ON_STOP) && set->overflow_count == 0;
    set->needs_times = set->has_hardware = false;
    set->components_in_use = 0;
    for (size_t i = 0; i < set->counter_count; i++) {
        const struct assigned_counter *assigned = set->counters[i];
        const struct counter *counter = &assigned->counter;

        bool bound = counter->target_count > 0 && counter->targets->cpu >= 0;
        set->has_hardware |= counter->descriptor.class->is_hardware;
        set->components_in_use |= 1U << assigned->component;
        if (bound || counter->descriptor.core_type)
            set->needs_times = true;
        if (bound || assigned->multiplex_group > 0 || counter->descriptor.class->disable_on_stop ||
            (counter->target_count > 0 && counter->targets->inherit))
            set->can_stay_enabled = false;
    }
}

static int update_layout(pmc_set *set)
{
    int result = allocate_readings(set);

    set->layout++;
    set->needs_prefault = true;
    update_properties(set);
    return result < 0 ? result : pmc__fast_path_build(set);
}

static int open_events(void *context)
{
    pmc_set *set = context;
    int result = counts_opening_thread(set) ? pmc__set_acquire_ownership(set) : 0;

    return result < 0 ? result : pmc__assign_events(set, 0);
}

static bool are_groups_complete(void *context)
{
    const pmc_set *set = context;

    for (unsigned remaining = set->components_with_state; remaining;) {
        size_t i = pop_component(&remaining);
        if (pmc__components[i]->has_partial_inheritance &&
            pmc__components[i]->has_partial_inheritance(set->states[i]))
            return false;
    }
    return true;
}

static void close_events(void *set)
{
    pmc__set_close(set);
}

/* Requires a new epoch. The wait needs a timeout, because a reader may be stopped by a debugger, or
 * may have been left by longjmp() from a signal handler. */
static bool wait_for_readers(pmc_set *set)
{
    uint64_t deadline = 0;

    invalidate_fast_path(&set->fast_path);
    thread_fence(__ATOMIC_SEQ_CST);
    while (__atomic_load_n(&set->readers, __ATOMIC_SEQ_CST) > 0 ||
           pmc__set_is_owner_inside_call(set)) {
        if (!deadline)
            deadline = get_raw_ns() + 5 * NS_PER_SECOND;
        else if (get_raw_ns() > deadline)
            return false;
        sched_yield();
    }
    return true;
}

int pmc__set_reopen(pmc_set *set)
{
    RECORD_ALL_READS();
    enum phase phase = get_phase(get_epoch(set));

    if (phase != PHASE_NEW)
        enter_phase(set, PHASE_ZERO);
    if (!wait_for_readers(set)) {
        enter_phase(set, phase);
        return pmc__fail_static(
            PMC_EBUSY,
            "the set cannot be opened again, because another thread has been inside a read for "
            "5 seconds; try again, or destroy the set once that read has ended");
    }
    pmc__set_close(set);
    set->prctl_count = pmc__get_prctl_count(set->scope.kind);

    static const struct attach_callbacks callbacks = {open_events, are_groups_complete,
                                                      close_events};
    int result = pmc__scope_attach(&set->scope, &callbacks, set);
    if (result == 0)
        result = update_layout(set);
    if (result < 0)
        pmc__set_close(set);
    set->open = result == 0;
    return result;
}

bool pmc__set_can_change_in_place(const pmc_set *set)
{
    /* Threads that inherited the earlier events would not get the new ones. */
    bool inherited = set->scope.kind == SCOPE_PROCESSES ||
                     (set->raw_count_size > 0 && set->events[0]->operands->target->inherit);

    return set->open && !inherited && set->prctl_count == pmc__get_prctl_count(set->scope.kind) &&
           (!counts_opening_thread(set) || set->owner_id == pmc__thread.id);
}

int pmc__set_open_from(pmc_set *set, size_t first_event)
{
    if (!pmc__set_can_change_in_place(set)) {
        enter_phase(set, PHASE_NEW);
        return pmc__set_reopen(set);
    }
    enter_phase(set, get_phase(get_epoch(set)));
    pmc__set_disable_counters(set);
    int result = pmc__assign_events(set, first_event);
    if (result < 0)
        return result;
    enter_phase(set, PHASE_NEW);
    result = update_layout(set);
    if (result < 0)
        pmc__set_close(set);
    return result;
}

void pmc__set_begin_change(pmc_set *set)
{
    enter_phase(set, PHASE_NEW);
    if (pmc__set_can_change_in_place(set))
        pmc__set_disable_counters(set);
    else
        pmc__set_close(set);
}

void pmc__set_end_change(pmc_set *set)
{
    if (set->open && (set->event_count == 0 || update_layout(set) < 0))
        pmc__set_close(set);
}
