/* The internal interface of a set, for regions, metrics, breakdowns and descriptions. */
#ifndef PMC_LIB_SET_ACCESS_H
#define PMC_LIB_SET_ACCESS_H

#include "set/evaluate.h"

/* Null if `index` is out of range. Valid until the event is removed. */
const struct set_event *pmc__set_get_event(const pmc_set *set, size_t index);

const struct scope *pmc__set_get_scope(const pmc_set *set);

/* The number of raw counts in one reading of the set. */
size_t pmc__set_get_raw_count_size(const pmc_set *set);

/* Whether that raw count is a level. Sum its intervals with add_gauge_interval(). */
bool pmc__set_is_gauge(const pmc_set *set, size_t raw_count_index);

struct raw_reading {
    uint64_t ticks;
    struct raw_count raw_counts[];
};

/* Takes one reading of a running set. Differences of readings can be summed, and evaluated later
 * with a null interval->from. If the counters cannot be read, every count is flagged COUNT_LOST. */
void pmc__set_take_raw_reading(pmc_set *set, struct raw_reading *reading);

/* Calls `callback` with the interval since start, under the rules of pmc_set_read(). It is called
 * again if another thread resets the set meanwhile. Returns its result, or the error of the
 * read. */
typedef int interval_fn(const pmc_set *set, const struct interval *interval, void *context);
int pmc__set_with_interval(pmc_set *set, interval_fn *callback, void *context);

/* Validates two snapshots as pmc_snapshot_values() does, and returns their set and interval. */
int pmc__snapshot_interval(const pmc_snapshot *from, const pmc_snapshot *to, const pmc_set **set,
                           struct interval *interval);

/* The result of a read whose worst value has this status. Sets the error message. */
int pmc__set_status_to_error(const pmc_set *set, const struct interval *interval,
                             enum pmc_status worst);

/* A sampler calls this when it starts and stops using hardware counters. Meanwhile no stopped set
 * of the process stays enabled. */
void pmc__register_pmu_user(bool active);

/* Adds the operands of a metric: hidden events that produce no value of the set, stay in one group
 * if they fit, and share counters with equal events. Adds all or none. Writes `count` `events`. */
int pmc__set_add_operands(pmc_set *set, const char *const *names, size_t count,
                          const struct set_event **events);

/* Drops the `count` operands that were added last. */
void pmc__set_drop_operands(pmc_set *set, size_t count);

/* Undoes the addition of the last event, also where an earlier one has the same name. */
void pmc__set_drop_last_event(pmc_set *set);

#endif
