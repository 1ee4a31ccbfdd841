/* The baseline and final readings that the fast path takes. To keep start and stop short, they are
 * stored as deltas against a base that the slow path writes once. */
#include "set/set.h"

void pmc__fast_path_store_base(pmc_set *set)
{
    const struct fast_path *fast_path = &set->fast_path;
    struct reading base = {.raw_counts = set->stored[STORED_FINAL].reading.raw_counts,
                           .ns = fast_path->conversion.at.ns,
                           .skew_ns = fast_path->skew_ns};

    for (size_t i = 0; i < fast_path->entry_count; i++) {
        const struct fast_path_entry *entry = &fast_path->entries[i];
        copy_raw_count(&base.raw_counts[entry->index], &entry->base);
    }
    for (size_t i = 0; i < 2; i++) {
        struct stored_reading *stored = &set->stored[i];
        copy_reading(&stored->reading, &base, i == STORED_FINAL ? 0 : set->raw_count_size);
        WRITE_ONCE(stored->origin_ticks, fast_path->conversion.at.ticks);
        WRITE_ONCE(stored->tick_scale, fast_path->conversion.scale);
    }
}

void pmc__set_load_reading(const pmc_set *set, enum stored_index which, struct reading *reading)
{
    const struct stored_reading *stored = &set->stored[which];

    if (!READ_ONCE(stored->reading.ticks)) {
        copy_reading(reading, &stored->reading, set->raw_count_size);
        return;
    }
    uint64_t elapsed_ns = get_stored_elapsed_ns(stored);
    const struct fast_path_entry *entry = set->fast_path.entries;
    const struct raw_count *bases = stored->reading.raw_counts;
    struct raw_count *raw_counts = reading->raw_counts;
    for (size_t remaining = set->fast_path.entry_count; remaining > 0; remaining--, entry++) {
        const struct raw_count *base = &bases[entry->index];
        raw_counts[entry->index] = (struct raw_count){
            READ_ONCE(base->count) + READ_ONCE(entry->stored_deltas[which]),
            READ_ONCE(base->enabled) + elapsed_ns,
            READ_ONCE(base->running) + (READ_ONCE(base->flags) & BASE_IS_IDLE ? 0 : elapsed_ns), 0};
    }
    *reading = (struct reading){raw_counts, READ_ONCE(stored->reading.ns) + elapsed_ns,
                                READ_ONCE(stored->reading.skew_ns)};
}
