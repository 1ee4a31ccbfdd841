/* The calls that run inside users' loops. Each uses the fast path if it is valid, and otherwise
 * calls the slow path, which refreshes it. */
#include "set/deltas.h"
#include "set/fast_path_template.h"

int pmc_set_start(pmc_set *set)
{
    return likely(set) ? READ_ONCE(set->fast_path.routines.start)(set)
                       : pmc__set_start_slow_path(set);
}

int pmc_set_read(pmc_set *set, uint64_t *values, size_t n)
{
    return likely(set) ? READ_ONCE(set->fast_path.routines.read)(set, values, n)
                       : pmc__set_read_slow_path(set, values, n);
}

int pmc_set_reset(pmc_set *set)
{
    return likely(set) ? READ_ONCE(set->fast_path.routines.reset)(set)
                       : pmc__set_restart_slow_path(set, nullptr);
}

[[gnu::noinline]] static int stop_without_values(pmc_set *set)
{
    return set ? READ_ONCE(set->fast_path.routines.stop)(set, set->fast_path.scratch_values,
                                                         SIZE_MAX)
               : pmc__set_stop_slow_path(set, nullptr, 0);
}

int pmc_set_stop(pmc_set *set, uint64_t *values, size_t n)
{
    return likely(set && values) ? READ_ONCE(set->fast_path.routines.stop)(set, values, n)
                                 : stop_without_values(set);
}

/* The general variant accepts every table, so the calls below need no instances of their own. */
ALWAYS_INLINE struct variant get_general_variant(const pmc_set *set)
{
    return (struct variant){.is_ordered = set->fast_path.is_ordered};
}

/* For a set whose events are one counter each. */
ALWAYS_INLINE bool write_details(pmc_set *set, struct pmc_value *values)
{
    struct fast_path *fast_path = &set->fast_path;
    const struct stored_reading *baseline = &set->stored[STORED_BASELINE];
    const struct fast_path_entry *entry = fast_path->entries;
    uint64_t elapsed_ns;

    if (!write_values(get_general_variant(set), set, fast_path->scratch_values, nullptr) ||
        !get_elapsed_ns(fast_path, pmc_ticks_register(), &elapsed_ns))
        return false;
    elapsed_ns -= get_stored_elapsed_ns(baseline);
    for (size_t i = 0; i < set->size; i++) {
        uint64_t count = fast_path->scratch_values[i];
        uint64_t time =
            saturating_sub(entry->base.enabled + elapsed_ns,
                           READ_ONCE(baseline->reading.raw_counts[entry->index].enabled));
        values[i] =
            (struct pmc_value){count, count, time, time, 1, set->visible[i]->source, PMC_EXACT};
        entry += entry->flags & ENTRY_CONTINUES_SUM ? 2 : 1; /* past a fault detector */
    }
    return true;
}

int pmc_set_read_detail(pmc_set *set, struct pmc_value *values, size_t n)
{
    if (likely(set && values)) {
        uint64_t key = enter_call();
        bool done = get_call_key(&set->fast_path, key) == READ_FENCED(set->fast_path.read_key) &&
                    n >= set->size && set->fast_path.has_plain_values && write_details(set, values);
        leave_call(key);
        if (likely(done))
            return 0;
    }
    return pmc__set_read_detail_slow_path(set, values, n);
}

ALWAYS_INLINE void set_baseline_delta(struct fast_path_entry *entry, uint64_t delta)
{
    WRITE_ONCE(entry->stored_deltas[STORED_BASELINE], delta);
    entry->offset = -(delta * entry->weight);
}

/* Requires PHASE_ZERO, and the baseline's deltas. */
ALWAYS_INLINE void enter_running(pmc_set *set, uint64_t ticks)
{
    struct fast_path *fast_path = &set->fast_path;
    seqcount_t epoch = fast_path->epoch + (PHASE_RUNNING - PHASE_ZERO);
    uint64_t call_key = set->owner_id + set->process + epoch;

    gather_offsets(fast_path);
    WRITE_ONCE(set->stored[STORED_BASELINE].reading.ticks, ticks);
    WRITE_ONCE(fast_path->read_key, call_key);
    WRITE_ONCE(fast_path->reset_key, call_key);
    seqcount_write_end(&fast_path->epoch, epoch);
}

/* The same reading ends one interval and begins the next. */
ALWAYS_INLINE bool accumulate(pmc_set *set, uint64_t *values)
{
    struct fast_path *fast_path = &set->fast_path;
    uint64_t ticks;

    if (!write_values(get_general_variant(set), set, fast_path->scratch_values, &ticks) ||
        ticks > fast_path->deadline)
        return false;
    for (size_t i = 0; i < set->size; i++)
        values[i] = add_values(values[i], fast_path->scratch_values[i]);
    seqcount_t epoch = get_next_epoch(fast_path->epoch, PHASE_ZERO);
    seqcount_write_begin(&fast_path->epoch, epoch);
    struct fast_path_entry *entry = fast_path->entries;
    do
        set_baseline_delta(entry, entry->stored_deltas[STORED_FINAL]);
    while (!(entry++->flags & ENTRY_IS_LAST));
    enter_running(set, ticks);
    return true;
}

int pmc_set_accumulate(pmc_set *set, uint64_t *values, size_t n)
{
    if (likely(set && values)) {
        uint64_t key = enter_call();
        bool done = get_call_key(&set->fast_path, key) == READ_FENCED(set->fast_path.reset_key) &&
                    n >= set->size && accumulate(set, values);
        leave_call(key);
        if (likely(done))
            return 0;
    }
    return CHECK_VALUES("pmc_set_accumulate", set, values, n)
               ?: pmc__set_restart_slow_path(set, values);
}

bool pmc__fast_path_start(pmc_set *set, const struct reading *from)
{
    struct fast_path *fast_path = &set->fast_path;

    if (!fast_path->has_values || READ_ONCE(fast_path->key) == NO_FAST_PATH ||
        (from && !from->ticks))
        return false;
    pmc__fast_path_store_base(set);
    fast_path->stop_deadline = pmc__set_may_stay_enabled(set) ? fast_path->deadline : 0;
    if (!from)
        return take_baseline(get_general_variant(set), set,
                             set->owner_id + set->process + get_epoch(set), PHASE_ZERO,
                             fast_path->deadline);
    for (struct fast_path_entry *entry = fast_path->entries;
         entry != fast_path->entries + fast_path->entry_count; entry++)
        set_baseline_delta(entry, from->raw_counts[entry->index].count - entry->base.count);
    enter_running(set, from->ticks);
    return true;
}

/* Returns the nanoseconds since the refresh. */
ALWAYS_INLINE uint64_t expand_deltas(const struct fast_path *fast_path, const uint64_t *deltas,
                                     struct raw_count *raw_counts)
{
    const struct fast_path_entry *entry = fast_path->entries;
    uint64_t elapsed_ns;

    get_elapsed_ns(fast_path, deltas[0], &elapsed_ns);
    do
        raw_counts[entry->index] = (struct raw_count){
            entry->base.count + deltas[1 + entry->index], entry->base.enabled + elapsed_ns,
            entry->base.running + (entry->base.flags & BASE_IS_IDLE ? 0 : elapsed_ns), 0};
    while (!(entry++->flags & ENTRY_IS_LAST));
    return elapsed_ns;
}

bool pmc__fast_path_take_reading(pmc_set *set, struct reading *reading)
{
    struct fast_path *fast_path = &set->fast_path;
    uint64_t *deltas = fast_path->scratch_values;

    if (READ_ONCE(fast_path->key) == NO_FAST_PATH ||
        !take_deltas(get_general_variant(set), fast_path, deltas))
        return false;
    reading->ticks = deltas[0];
    reading->ns =
        fast_path->conversion.at.ns + expand_deltas(fast_path, deltas, reading->raw_counts);
    reading->skew_ns = fast_path->skew_ns;
    return true;
}

void pmc__set_expand_deltas(const pmc_set *set, const uint64_t *deltas, struct raw_reading *reading)
{
    reading->ticks = deltas[0];
    expand_deltas(&set->fast_path, deltas, reading->raw_counts);
}

void pmc__set_take_raw_reading(pmc_set *set, struct raw_reading *reading)
{
    struct reading now = {.raw_counts = reading->raw_counts};
    bool owner = !is_forked(set) && pmc__set_try_enter_as_owner(set);
    bool failed = is_forked(set) || pmc__set_take_reading(set, &now, owner, false) < 0;

    if (owner)
        leave_call(set->owner_id);
    reading->ticks = now.ticks ? now.ticks : pmc_ticks();
    for (size_t i = 0; failed && i < set->raw_count_size; i++)
        reading->raw_counts[i].flags = COUNT_LOST;
}
