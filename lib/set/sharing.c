/* Enables and disables sets. A set that is restarted in a tight loop stays enabled across its
 * stops, but only while nothing else in the process needs the PMU. */
#include "set/set.h"
#include "set/thread.h"

/* Stop leaves the counters enabled after this many consecutive short gaps before a start. */
constexpr unsigned MIN_RESTART_STREAK = 4;

/* The enabled "thread" sets that have hardware counters, and the number of other users of the PMU:
 * enabled sets of other scopes, and samplers. pmc__threads_lock() guards both, and all the static
 * functions here require it. */
static LIST_HEAD(, pmc_set) thread_sets;
static unsigned other_user_count;
static uint64_t process_key; /* of the process that they belong to */

static void discard_parents_state(void)
{
    uint64_t current_key = *pmc__get_process_key();

    if (process_key != current_key) {
        LIST_INIT(&thread_sets);
        WRITE_ONCE(other_user_count, 0);
    }
    process_key = current_key;
}

static bool occupies_pmu(const pmc_set *set)
{
    return !is_forked(set) && set->enabled && set->has_hardware;
}

static bool is_stopped_but_enabled(const pmc_set *set)
{
    return occupies_pmu(set) && set->can_stay_enabled && get_phase(get_epoch(set)) == PHASE_STOPPED;
}

static void set_enabled_flag(pmc_set *set, bool enabled)
{
    WRITE_ONCE(set->enabled, enabled);
    if (!set->has_hardware)
        return;
    discard_parents_state();
    if (set->scope.kind != SCOPE_THREAD)
        WRITE_ONCE(other_user_count, enabled ? other_user_count + 1 : other_user_count - 1);
    else if (enabled)
        LIST_INSERT_HEAD(&thread_sets, set, enabled_link);
    else
        LIST_REMOVE(set, enabled_link);
}

/* The owner may be starting the set concurrently, by the fast path, which takes no lock. The ioctl
 * interrupts the owner's CPU and changes the sequence counters. Afterwards, therefore, either that
 * start has changed the phase, or it will fail and wait for the lock in the slow path. */
static void disable_if_stopped(pmc_set *set)
{
    if (!is_stopped_but_enabled(set))
        return;
    seqcount_t epoch = get_epoch(set);
    invalidate_fast_path(&set->fast_path);
    pmc__set_enable_components(set, false);
    if (get_phase(epoch) != PHASE_STOPPED || get_epoch(set) != epoch)
        WRITE_ONCE(set->was_interrupted, true);
    set_enabled_flag(set, false);
}

static void disable_stopped_sets_of_thread(void)
{
    for (pmc_set *set = pmc__thread.sets; set; set = set->next_of_owner)
        disable_if_stopped(set);
}

/* Sets that are running now take the slow path at their next stop, which then disables them. */
static void disable_stopped_sets_of_process(void)
{
    for (pmc_set *set = LIST_FIRST(&thread_sets), *next; set; set = next) {
        next = LIST_NEXT(set, enabled_link);
        invalidate_fast_path(&set->fast_path);
        disable_if_stopped(set);
    }
}

static bool has_other_set(const pmc_set *set, bool stopped)
{
    for (const pmc_set *other = pmc__thread.sets; other; other = other->next_of_owner)
        if (other != set && occupies_pmu(other) && is_stopped_but_enabled(other) == stopped)
            return true;
    return false;
}

static int count_inexact_events(pmc_set *set, struct raw_count *raw_counts, void *)
{
    struct reading from = {.raw_counts = raw_counts};
    struct reading to = {.raw_counts = raw_counts + set->raw_count_size};

    if (pmc__set_take_reading(set, &from, false, false) < 0 ||
        pmc__set_take_reading(set, &to, false, false) < 0)
        return 1;
    struct interval interval = make_interval(&from, &to);
    int inexact_count = 0;
    for (size_t i = 0; i < set->event_count; i++)
        inexact_count += pmc__set_event_evaluate(set->events[i], &interval).status != PMC_EXACT;
    return inexact_count;
}

/* Only the kernel knows the PMU's constraints and other users, so this checks the actual result. */
static bool are_all_sets_scheduled(void)
{
    for (pmc_set *set = pmc__thread.sets; set; set = set->next_of_owner)
        if (occupies_pmu(set) && pmc__set_with_scratch(set, count_inexact_events, nullptr) != 0)
            return false;
    return true;
}

static void cancel_lazy_disable(void)
{
    for (pmc_set *set = pmc__thread.sets; set; set = set->next_of_owner)
        if (occupies_pmu(set)) {
            set->restart_streak = 0;
            set->fast_path.stop_deadline = 0;
        }
}

/* Sets that alternate in one tight loop may all stay enabled, if they fit together. */
static int enable_among_others(pmc_set *set)
{
    /* Enabling first could deschedule a running set, which would make its counts estimates. */
    if (!pmc__set_may_stay_enabled(set) || has_other_set(set, false))
        disable_stopped_sets_of_thread();
    int result = pmc__set_enable_components(set, true);
    bool has_stopped_set = has_other_set(set, true);
    bool any_may_stay_enabled = false;

    for (const pmc_set *each = pmc__thread.sets; each; each = each->next_of_owner)
        any_may_stay_enabled |= occupies_pmu(each) && pmc__set_may_stay_enabled(each);
    if (result < 0 || (!has_stopped_set && !any_may_stay_enabled) || are_all_sets_scheduled())
        return result;
    cancel_lazy_disable();
    if (!has_stopped_set)
        return 0;
    disable_stopped_sets_of_thread();
    /* The kernel reschedules groups onto the freed counters only when an event is enabled. */
    pmc__set_enable_components(set, false);
    return pmc__set_enable_components(set, true);
}

int pmc__set_enable_counters(pmc_set *set)
{
    int result = 0;

    if (unlikely(set->is_enabled_stale))
        pmc__set_disable_counters(set);

    pmc__threads_lock();
    bool was_enabled = set->enabled;
    bool competes = !was_enabled && set->has_hardware &&
                    (has_other_set(set, true) || has_other_set(set, false));
    if (!was_enabled) {
        set_enabled_flag(set, true);
        WRITE_ONCE(set->was_interrupted, false);
    }
    if (!was_enabled && set->has_hardware && set->scope.kind != SCOPE_THREAD)
        disable_stopped_sets_of_process();
    if (competes)
        result = enable_among_others(set);
    pmc__threads_unlock();
    return was_enabled || competes ? result : pmc__set_enable_components(set, true);
}

void pmc__set_disable_counters(pmc_set *set)
{
    pmc__threads_lock();
    bool was_enabled = set->enabled;
    if (was_enabled)
        set_enabled_flag(set, false);
    pmc__threads_unlock();
    if (was_enabled || set->is_enabled_stale)
        pmc__set_enable_components(set, false);
    set->is_enabled_stale = false;
}

int pmc__set_switch_counters_unlocked(pmc_set *set, bool on)
{
    set->is_enabled_stale = true;
    set->restart_streak = 0;
    return pmc__set_enable_components(set, on);
}

bool pmc__set_may_stay_enabled(const pmc_set *set)
{
    return set->can_stay_enabled && set->restart_streak >= MIN_RESTART_STREAK &&
           !(set->has_hardware && READ_ONCE(other_user_count) > 0);
}

void pmc__set_record_restart(pmc_set *set, uint64_t gap_ns)
{
    if (gap_ns >= MAX_RESTART_GAP_NS)
        set->restart_streak = 0;
    else if (set->restart_streak < MIN_RESTART_STREAK)
        set->restart_streak++;
}

bool pmc__prepare_pmu_for_probe(void)
{
    pmc__threads_lock();
    discard_parents_state();
    disable_stopped_sets_of_thread();
    bool idle = other_user_count == 0 && !has_other_set(nullptr, false);
    pmc__threads_unlock();
    return idle;
}

void pmc__register_pmu_user(bool active)
{
    pmc__threads_lock();
    discard_parents_state();
    WRITE_ONCE(other_user_count, active ? other_user_count + 1 : other_user_count - 1);
    if (active)
        disable_stopped_sets_of_process();
    pmc__threads_unlock();
}
