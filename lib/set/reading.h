/* One reading of all the counters of a set. Other threads may read a set's stored readings while
 * they are being written; the set's epoch tells them afterwards whether their copy is consistent.
 */
#ifndef PMC_LIB_SET_READING_H
#define PMC_LIB_SET_READING_H

#include "clock/clock.h"
#include "component/component.h"
#include "util/seqlock.h"

struct reading {
    struct raw_count *raw_counts;
    uint64_t ns;               /* get_raw_ns() as the reading began */
    uint64_t skew_ns;          /* how long it took */
    bool has_unmonitored_cpus; /* the scope has CPUs that have no counter */
    uint64_t ticks;            /* if the fast path took it; otherwise 0 */
};

/* The baseline or final reading of a set. The fast path writes only `ticks` and the entries' stored
 * deltas. The other fields are then those at `origin_ticks`, and pmc__set_load_reading() adds the
 * deltas and the time in between. */
struct stored_reading {
    struct reading reading;
    uint64_t origin_ticks, tick_scale;
};

/* The time from a stored reading's base to the reading itself. */
static inline uint64_t get_stored_elapsed_ns(const struct stored_reading *stored)
{
    uint64_t ticks = READ_ONCE(stored->reading.ticks);

    return ticks ? saturating_sub(ticks, READ_ONCE(stored->origin_ticks)) *
                           READ_ONCE(stored->tick_scale) >>
                       TICK_SCALE_BITS
                 : 0;
}

static inline void copy_raw_count(struct raw_count *to, const struct raw_count *from)
{
    WRITE_ONCE(to->count, READ_ONCE(from->count));
    WRITE_ONCE(to->enabled, READ_ONCE(from->enabled));
    WRITE_ONCE(to->running, READ_ONCE(from->running));
    WRITE_ONCE(to->flags, READ_ONCE(from->flags));
}

/* Sets to->ticks to 0. */
static inline void copy_reading(struct reading *to, const struct reading *from, size_t count)
{
    const struct raw_count *source = from->raw_counts;

    for (struct raw_count *target = to->raw_counts; count--;)
        copy_raw_count(target++, source++);
    WRITE_ONCE(to->ns, READ_ONCE(from->ns));
    WRITE_ONCE(to->has_unmonitored_cpus, READ_ONCE(from->has_unmonitored_cpus));
    WRITE_ONCE(to->skew_ns, READ_ONCE(from->skew_ns));
    WRITE_ONCE(to->ticks, 0);
}

#endif
