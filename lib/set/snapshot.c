/* Snapshots: readings that the caller stores, to evaluate the intervals between them. */
#include "set/set.h"
#include "util/error.h"

#include <stdlib.h>

/* The fast path derives a reading's time from the ticks, and the slow path from the OS clock. */
enum { CLOCK_UNCERTAINTY_NS = 2000 };

struct pmc_snapshot {
    pmc_set *set;
    unsigned layout;
    bool taken;
    struct reading_pair readings;
    struct raw_count raw_counts[];
};

/* `function` is a string literal. */
#define CHECK_SNAPSHOT(function, snapshot) \
    (CHECK_NOT_NULL(function, snapshot) ?: CHECK_SET(function, (snapshot)->set) ?: (snapshot)->layout != (snapshot)->set->layout ? pmc__fail_static(PMC_ESTATE, function ": the set was changed, or started on another thread, after the snapshot was created; create a new one") : 0)

int pmc_snapshot_create(pmc_snapshot **snapshot, pmc_set *set)
{
    int result =
        CHECK_SET("pmc_snapshot_create", set) ?: CHECK_NOT_NULL("pmc_snapshot_create", snapshot);

    if (result == 0 && !set->open && set->event_count > 0)
        result = pmc__set_reopen(set);
    if (result < 0)
        return result;

    *snapshot = calloc(1, sizeof **snapshot + 2 * set->raw_count_size * sizeof(struct raw_count));
    if (!*snapshot)
        return pmc__fail_memory();
    (*snapshot)->set = set;
    (*snapshot)->layout = set->layout;
    return 0;
}

void pmc_snapshot_destroy(pmc_snapshot *snapshot)
{
    free(snapshot);
}

static int copy_to_snapshot(pmc_set *set, const struct reading_pair *readings, void *context)
{
    pmc_snapshot *snapshot = context;
    struct reading_pair *stored = &snapshot->readings;

    *stored = (struct reading_pair){};
    if (readings->to.raw_counts) {
        int result = CHECK_SNAPSHOT("pmc_snapshot_take", snapshot);
        if (result < 0)
            return result;
        stored->from.raw_counts = snapshot->raw_counts;
        stored->to.raw_counts = snapshot->raw_counts + set->raw_count_size;
        copy_reading(&stored->from, &readings->from, set->raw_count_size);
        copy_reading(&stored->to, &readings->to, set->raw_count_size);
    }
    return 0;
}

int pmc_snapshot_take(pmc_snapshot *snapshot)
{
    int result = CHECK_SNAPSHOT("pmc_snapshot_take", snapshot);
    if (result < 0)
        return result;

    result = pmc__set_with_readings(snapshot->set, true, copy_to_snapshot, snapshot);
    snapshot->taken = result == 0;
    return result;
}

int pmc__snapshot_interval(const pmc_snapshot *from, const pmc_snapshot *to, const pmc_set **set,
                           struct interval *interval)
{
    int result = CHECK_SNAPSHOT("pmc_snapshot_values", to);
    if (result < 0)
        return result;
    if (from && (from->set != to->set || from->layout != to->layout))
        return pmc__fail_static(PMC_EINVAL,
                                "the snapshots 'from' and 'to' are not of the same set and events");
    if (!to->taken || (from && !from->taken))
        return pmc__fail_static(PMC_ESTATE, "the snapshot is empty; call pmc_snapshot_take first");

    const struct reading *begin = &to->readings.from;
    if (from && from->readings.to.raw_counts) {
        if (from->readings.from.ns != begin->ns)
            return pmc__fail_static(PMC_ESTATE, "the set was reset or started again between the "
                                                "two snapshots");
        begin = &from->readings.to;
        if (begin->ns > to->readings.to.ns + CLOCK_UNCERTAINTY_NS)
            return pmc__fail_static(PMC_EINVAL,
                                    "the snapshot 'from' was taken after 'to'; swap them");
    }
    *set = to->set;
    *interval = make_interval(begin, &to->readings.to);
    return 0;
}

int pmc_snapshot_values(const pmc_snapshot *from, const pmc_snapshot *to, struct pmc_value *values,
                        size_t n)
{
    const pmc_set *set;
    struct interval interval;
    int result = pmc__snapshot_interval(from, to, &set, &interval);

    if (result == 0)
        result = CHECK_VALUES("pmc_snapshot_values", set, values, n);
    return result < 0 ? result : pmc__set_evaluate_details(set, &interval, values);
}

uint64_t pmc_snapshot_elapsed_ns(const pmc_snapshot *from, const pmc_snapshot *to)
{
    const pmc_set *set;
    struct interval interval;

    return pmc__snapshot_interval(from, to, &set, &interval) == 0 ? interval.elapsed_ns : 0;
}
