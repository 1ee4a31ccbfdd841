/* Builds and refreshes the table that fast_path.c reads. */
#include "set/set.h"
#include "util/error.h"
#include "util/seqlock.h"

#include <stdlib.h>
#include <string.h>

/* Whether the counter's snapshot can guard a FAST_READ_UNTIL_SWITCH count. */
static bool detects_switches(const struct counter *counter)
{
    return has_snapshot(counter) && counter->fast_read != FAST_READ_MEMORY;
}

static bool supports_fast_path(const pmc_set *set)
{
    bool has_guard = false, needs_guard = false;

    for (size_t i = 0; i < set->counter_count; i++) {
        const struct counter *counter = &set->counters[i]->counter;
        if (counter->target_count != 1 || counter->fast_read == FAST_READ_NONE)
            return false;
        has_guard |= detects_switches(counter);
        needs_guard |= !has_snapshot(counter);
    }
    return set->counter_count > 0 && (has_guard || !needs_guard) && pmc__ticks_in_register();
}

static const struct fast_path_entry *find_entry(const struct fast_path *fast_path, size_t index)
{
    for (size_t i = 0; i < fast_path->entry_count; i++)
        if (fast_path->entries[i].index == index)
            return &fast_path->entries[i];
    return nullptr;
}

static void append_entry(struct fast_path *fast_path, const struct counter *counter, int64_t weight,
                         uint32_t flags)
{
    const struct fast_path_entry *first = find_entry(fast_path, counter->first_index);
    struct fast_path_entry *entry = &fast_path->entries[fast_path->entry_count++];
    bool clock = counter->fast_read == FAST_READ_CLOCK;

    *entry = (struct fast_path_entry){
        .flags = flags | (first ? ENTRY_IS_DUPLICATE : 0) | (clock ? ENTRY_IS_CLOCK : 0) |
                 (counter->fast_read == FAST_READ_MEMORY ? ENTRY_IS_MEMORY : 0),
        .weight = (uint64_t)weight,
        .index = counter->first_index,
        .first = first ? first : entry,
    };
}

static bool has_fault_detector(const struct counter *counter)
{
    return counter->fast_read == FAST_READ_FAULT_DETECTOR;
}

static void append_counter(struct fast_path *fast_path, const struct counter *counter,
                           int64_t weight, uint32_t flags)
{
    append_entry(fast_path, counter, weight,
                 has_fault_detector(counter) ? ENTRY_CONTINUES_SUM : flags);
    if (has_fault_detector(counter))
        append_entry(fast_path, counter, 0, flags | ENTRY_IS_FAULT_DETECTOR);
}

static bool values_are_sums(const pmc_set *set)
{
    for (size_t i = 0; i < set->size; i++) {
        const struct set_event *set_event = set->visible[i];
        if (set_event->event->scale != 1 ||
            (set_event->operand_count == 1 && set_event->operands->weight < 0))
            return false;
    }
    return set->size > 0;
}

static void append_values(pmc_set *set)
{
    for (size_t i = 0; i < set->size; i++) {
        const struct set_event *set_event = set->visible[i];
        for (size_t o = 0; o < set_event->operand_count; o++)
            append_counter(&set->fast_path, set_event->operands[o].counter,
                           set_event->operands[o].weight,
                           o + 1 < set_event->operand_count ? ENTRY_CONTINUES_SUM
                           : i + 1 == set->size             ? ENTRY_ENDS_VALUES
                                                            : 0);
    }
}

static size_t get_max_entry_count(const pmc_set *set)
{
    size_t max_entry_count = 0;

    for (size_t i = 0; i < set->counter_count; i++)
        max_entry_count += 1 + has_fault_detector(&set->counters[i]->counter);
    for (size_t i = 0; set->fast_path.has_values && i < set->size; i++)
        for (size_t o = 0; o < set->visible[i]->operand_count; o++)
            max_entry_count += 1 + has_fault_detector(set->visible[i]->operands[o].counter);
    return max_entry_count;
}

static void select_variant(struct fast_path *fast_path, struct variant variant)
{
    const struct fast_path_routines *routines = pmc__fast_path_get_routines(variant);

    fast_path->variant = variant;
    for (size_t i = 0; i < REGISTER_PATTERN_COUNT; i++)
        fast_path->expected[i].first = 1;
    WRITE_ONCE(fast_path->routines.read, routines->read);
    WRITE_ONCE(fast_path->routines.start, routines->start);
    WRITE_ONCE(fast_path->routines.reset, routines->reset);
    WRITE_ONCE(fast_path->routines.stop, routines->stop);
    WRITE_ONCE(fast_path->routines.read_deltas, routines->read_deltas);
}

void pmc__fast_path_init(pmc_set *set)
{
    invalidate_fast_path(&set->fast_path);
    set->fast_path.is_ordered = !(set->flags & PMC_UNORDERED);
    select_variant(&set->fast_path, (struct variant){.is_ordered = set->fast_path.is_ordered});
}

int pmc__fast_path_build(pmc_set *set)
{
    struct fast_path *fast_path = &set->fast_path;

    pmc__fast_path_init(set);
    fast_path->entry_count = 0;
    fast_path->last_elapsed_ns = 0;
    fast_path->is_supported = set->scope.kind == SCOPE_THREAD && supports_fast_path(set);
    fast_path->has_values = fast_path->is_supported && values_are_sums(set);
    fast_path->has_plain_values = fast_path->has_values;
    for (size_t i = 0; i < set->size; i++)
        fast_path->has_plain_values &=
            set->visible[i]->is_plain_sum && set->visible[i]->operand_count == 1;
    if (set->scope.kind != SCOPE_THREAD)
        return 0;

    size_t max_entry_count = get_max_entry_count(set);
    size_t bytes = max_entry_count * sizeof *fast_path->entries +
                   (set->size + set->raw_count_size + 1) * sizeof *fast_path->scratch_values;
    struct fast_path_entry *entries = realloc(fast_path->entries, bytes);
    if (!entries)
        return pmc__fail_memory();
    explicit_bzero(entries, bytes); /* so that its page faults are not counted */
    fast_path->entries = entries;
    fast_path->scratch_values = (uint64_t *)(entries + max_entry_count);

    if (fast_path->has_values)
        append_values(set);
    /* Even without a fast path, the clocks need entries for pmc__fast_path_clamp_clocks(). */
    for (size_t i = 0; i < set->counter_count; i++) {
        const struct counter *counter = &set->counters[i]->counter;
        if (fast_path->is_supported ? !find_entry(fast_path, counter->first_index)
                                    : counter->fast_read == FAST_READ_CLOCK)
            append_counter(fast_path, counter, 0, 0);
    }
    if (fast_path->is_supported)
        entries[fast_path->entry_count - 1].flags |= ENTRY_IS_LAST;
    return 0;
}

static uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

void pmc__fast_path_clamp_clocks(struct fast_path *fast_path, struct raw_count *raw_counts)
{
    for (size_t i = 0; i < fast_path->entry_count; i++) {
        struct fast_path_entry *entry = &fast_path->entries[i];
        if ((entry->flags & (ENTRY_IS_CLOCK | ENTRY_IS_DUPLICATE)) != ENTRY_IS_CLOCK)
            continue;
        struct raw_count *raw_count = &raw_counts[entry->index];
        if (fast_path->last_elapsed_ns)
            entry->last_returned_ns =
                max_u64(entry->last_returned_ns, entry->base.count + fast_path->last_elapsed_ns);
        raw_count->count = entry->last_returned_ns =
            max_u64(entry->last_returned_ns, raw_count->count);
    }
    fast_path->last_elapsed_ns = 0;
}

static const struct mmap_snapshot *get_snapshot(const pmc_set *set,
                                                const struct assigned_counter *assigned)
{
    if (!has_snapshot(&assigned->counter))
        return nullptr;
    return pmc__components[assigned->component]->get_snapshot(set->states[assigned->component],
                                                              &assigned->counter);
}

static bool load_snapshot(struct fast_path_entry *entry, const struct mmap_snapshot *snapshot,
                          uint64_t now)
{
    uint64_t elapsed_ns = now - snapshot->ns;

    entry->seqcount =
        entry->flags & ENTRY_IS_FAULT_DETECTOR ? snapshot->data_head : snapshot->seqcount;
    entry->expected_seqcount = entry->flags & ENTRY_IS_FAULT_DETECTOR ? snapshot->expected_data_head
                                                                      : snapshot->expected_seqcount;
    entry->expected_seqcount += (entry->flags & ENTRY_IS_MEMORY) != 0;
    entry->reg = snapshot->reg;
    entry->flags = (entry->flags & ~(ENTRY_SHIFT_MASK | ENTRY_IS_CONSTANT)) | snapshot->shift |
                   (snapshot->reg || entry->flags & ENTRY_IS_CLOCK ? 0 : ENTRY_IS_CONSTANT);
    entry->base =
        (struct raw_count){snapshot->base.count + (entry->flags & ENTRY_IS_CLOCK ? elapsed_ns : 0),
                           snapshot->base.enabled + elapsed_ns,
                           snapshot->base.running + (snapshot->is_idle ? 0 : elapsed_ns),
                           snapshot->is_idle ? BASE_IS_IDLE : 0};
    return entry->base.count >= entry->last_returned_ns;
}

/* Selects the specialised routines that fit the refreshed entries, or else the general ones. */
static void specialise(pmc_set *set)
{
    struct fast_path *fast_path = &set->fast_path;
    struct variant variant = {.is_ordered = fast_path->is_ordered};
    size_t count = fast_path->entry_count;
    uint32_t indices[MAX_SPECIALISED_REGISTERS];
    uint32_t seqcount_sum = 0;
    bool is_plain = set->size == count;
    bool fits = count <= MAX_SPECIALISED_REGISTERS && fast_path->has_values &&
                (fast_path->entries[count - 1].flags & ENTRY_ENDS_VALUES);

    for (size_t i = 0; fits && i < count; i++) {
        const struct fast_path_entry *entry = &fast_path->entries[i];
        fits = entry->reg && !(entry->flags & ENTRY_IS_MEMORY) && entry->index == i &&
               (int64_t)entry->weight == (int32_t)entry->weight &&
               (entry->flags & ENTRY_SHIFT_MASK) == PATTERN_SHIFT;
        indices[i] = fits ? get_snapshot(set, set->counters[i])->register_index : 0;
        is_plain &= entry->weight == 1;
        seqcount_sum += entry->expected_seqcount;
    }
    if (fits && (is_plain || set->size == 1))
        variant = (struct variant){(unsigned)count, find_register_pattern(indices, count),
                                   !is_plain, variant.is_ordered};
    select_variant(fast_path, variant);
    if (variant.register_count)
        fast_path->expected[variant.pattern] =
            (struct expected_seqcounts){fast_path->entries->expected_seqcount, seqcount_sum};
}

uint64_t pmc__fast_path_update_skew(pmc_set *set)
{
    set->fast_path.skew_ns = 0;
    for (size_t i = 0; i < set->counter_count; i++) {
        const struct mmap_snapshot *snapshot = get_snapshot(set, set->counters[i]);
        if (snapshot && snapshot->uncertainty_ns > set->fast_path.skew_ns)
            set->fast_path.skew_ns = snapshot->uncertainty_ns;
    }
    return set->fast_path.skew_ns;
}

void pmc__fast_path_refresh(pmc_set *set, const struct raw_count *raw_counts)
{
    struct fast_path *fast_path = &set->fast_path;
    const struct mmap_snapshot *guard = nullptr;

    if (!fast_path->is_supported)
        return;
    invalidate_fast_path(fast_path);

    for (size_t i = 0; i < set->counter_count; i++) {
        const struct mmap_snapshot *snapshot = get_snapshot(set, set->counters[i]);
        if (snapshot && !is_snapshot_valid(snapshot))
            return;
        if (snapshot && (!guard || detects_switches(&set->counters[i]->counter)))
            guard = snapshot;
    }
    if (!guard || !pmc__get_tick_conversion(&fast_path->calibration, &fast_path->conversion))
        return;
    fast_path->deadline = fast_path->conversion.at.ticks + fast_path->conversion.valid_ticks;
    uint64_t gap_ticks = (MAX_RESTART_GAP_NS << TICK_SCALE_BITS) / fast_path->conversion.scale;
    fast_path->max_gap_ticks = gap_ticks < fast_path->conversion.valid_ticks
                                   ? gap_ticks
                                   : fast_path->conversion.valid_ticks;

    for (struct fast_path_entry *entry = fast_path->entries;
         entry != fast_path->entries + fast_path->entry_count; entry++) {
        const struct raw_count *raw_count = &raw_counts[entry->index];
        const struct mmap_snapshot *snapshot = get_snapshot(set, set->counters[entry->index]);
        /* A FAST_READ_UNTIL_SWITCH count borrows a sequence counter that was read before it.
         * Components with snapshots are always read first. */
        struct mmap_snapshot borrowed = {.seqcount = guard->seqcount,
                                         .expected_seqcount = guard->expected_seqcount,
                                         .base = *raw_count,
                                         .ns = fast_path->conversion.at.ns};
        if (raw_count->flags ||
            !load_snapshot(entry, snapshot ? snapshot : &borrowed, fast_path->conversion.at.ns))
            return;
    }
    specialise(set);
    WRITE_ONCE(fast_path->key, set->owner_id + set->process);
}

void pmc__fast_path_enable_reads(struct fast_path *fast_path, const struct raw_count *baseline,
                                 seqcount_t epoch, bool is_exact)
{
    uint64_t key = READ_ONCE(fast_path->key);

    if (!fast_path->has_values || key == NO_FAST_PATH ||
        READ_ONCE(fast_path->read_key) == key + epoch)
        return;
    for (struct fast_path_entry *entry = fast_path->entries;
         entry != fast_path->entries + fast_path->entry_count; entry++) {
        const struct raw_count *from = &baseline[entry->index];
        /* A reset on another thread uses the kernel's clock, which may be ahead of the
         * extrapolation. */
        bool behind = !entry->reg && entry->base.count + fast_path->last_elapsed_ns < from->count;
        if (behind || from->flags ||
            (!is_exact &&
             entry->base.enabled - entry->base.running != from->enabled - from->running))
            return;
        entry->offset = (entry->base.count - from->count) * entry->weight;
    }
    gather_offsets(fast_path);
    WRITE_ONCE(fast_path->read_key, key + epoch);
}
