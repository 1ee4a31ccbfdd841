/* The cheapest way to read a running "thread" set: the increments since the set's fast path was
 * last refreshed. Regions use it in begin and end. */
#ifndef PMC_LIB_SET_DELTAS_H
#define PMC_LIB_SET_DELTAS_H

#include "set/set.h"
#include "util/compiler.h"

/* Writes pmc_ticks() to deltas[0], and the delta of raw count i to deltas[1 + i]. Returns false,
 * with `deltas` undefined, unless the caller is the counted thread and the fast path is valid.
 * pmc__set_take_raw_reading() then reads the set, and may refresh the fast path.
 *
 * Between two successful calls with no refresh between them, every
 * count was exact: it grew by the difference of the deltas. The time enabled grew by the elapsed
 * ticks, and so did the time running, except for the idle core types of a hybrid CPU. */
ALWAYS_INLINE bool read_set_deltas(pmc_set *set, uint64_t *deltas)
{
    return READ_ONCE(set->fast_path.routines.read_deltas)(set, deltas);
}

/* Converts deltas to raw counts. The fast path must not have been refreshed since they were read,
 * which only a read by the counted thread does. */
void pmc__set_expand_deltas(const pmc_set *set, const uint64_t *deltas,
                            struct raw_reading *reading);

#endif
