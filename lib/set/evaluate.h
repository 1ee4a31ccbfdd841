/* Computes an event's value from two readings, by applying lib/count to its operands. */
#ifndef PMC_LIB_SET_EVALUATE_H
#define PMC_LIB_SET_EVALUATE_H

#include "component/component.h"
#include "event/event.h"

#include <pmcapi/set.h>

struct set_event;

/* Two readings of all of a set's counters. */
struct interval {
    const struct raw_count *from; /* NULL if `to` already holds differences, or sums of them */
    const struct raw_count *to;   /* NULL for an interval of no length */
    uint64_t elapsed_ns;          /* wall time; 0 if not known */
    uint64_t skew_ns;             /* the time that taking the two readings took */
    bool has_unmonitored_cpus;    /* some of the scope's CPUs had no counter */

    /* If `baseline_ns` is not 0, `from` is the set's baseline, and no estimate is less than an
     * earlier one that was recorded for the same baseline. Only the thread that started the set
     * records them.
     */
    bool records_estimates;
    uint64_t baseline_ns;

    uint64_t call_count; /* the number of intervals that `to` is the sum of; 0 means 1 */
};

/* A partial sum. Zero-initialise it. */
struct accumulator {
    int64_t value, raw;
    uint64_t enabled, running;
    status_mask statuses;
};

/* Returns the index of the accumulator for one counter, or a negative number for none. */
typedef long bucket_fn(const struct target *target, const struct counter_descriptor *descriptor,
                       void *context);

/* Adds each of the event's counters to accumulators[bucket(...)], or to accumulators[0] if `bucket`
 * is null. */
void pmc__set_event_accumulate(const struct set_event *set_event, const struct interval *interval,
                               bucket_fn *bucket, void *context, struct accumulator *accumulators);

/* The status of an empty accumulator is PMC_NOT_COUNTED. */
struct pmc_value pmc__set_event_finish(const struct set_event *set_event,
                                       const struct accumulator *accumulator);

/* Accumulates and finishes the event's total. */
struct pmc_value pmc__set_event_evaluate(const struct set_event *set_event,
                                         const struct interval *interval);

/* The sum is PMC_NO_VALUE if either operand is. */
static inline uint64_t add_values(uint64_t sum, uint64_t value)
{
    return sum == PMC_NO_VALUE || value == PMC_NO_VALUE ? PMC_NO_VALUE : sum + value;
}

/* Writes the values or, with `add`, adds to those that are not gauges. `values` may be null.
 * Returns the worst status. */
enum pmc_status pmc__set_events_evaluate(struct set_event *const *events, size_t count,
                                         const struct interval *interval, uint64_t *values,
                                         bool add);

#endif
