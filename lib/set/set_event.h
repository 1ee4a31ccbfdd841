/* An event of a set, with the counters that were assigned to it. */
#ifndef PMC_LIB_SET_SET_EVENT_H
#define PMC_LIB_SET_SET_EVENT_H

#include "component/component.h"
#include "event/event.h"

#include <pmcapi/event.h>

/* One term of an event on one target. Operands are sorted by thread or CPU, and then by subcounter.
 * A thread has several subcounters if it has one for each core type or CPU; only one of them counts
 * at a time. */
struct operand {
    const struct counter *counter;
    const struct target *target;
    size_t raw_count_index;
    int64_t weight;
    long term_index;
    bool starts_target, starts_subcounter;
};

struct set_event {
    const struct event *resolved;
    struct event *owned;       /* `resolved`, or null if that is shared */
    const struct event *event; /* `resolved`, or its fallback that is being counted */
    const struct scope *scope;
    unsigned group_id; /* equal for the events of one pair of braces, or of one metric */
    bool hidden;       /* the operand of a metric */
    struct overflow *overflow;

    size_t earlier_counter_count; /* the set's counter_count before this event was assigned */
    struct operand *operands;
    size_t operand_count;
    bool is_plain_sum; /* each operand is a separate target, with weight and scale 1 */
    bool is_gauge;
    bool is_sensor; /* a gauge or a slow sensor */

    /* The highest estimate that a read has returned since the baseline taken at `baseline_ns`. */
    struct {
        uint64_t baseline_ns, value;
    } max_estimate;

    const char *source; /* as in `info`, but safe to read while another thread reopens the set */
    struct pmc_event_info info;
    char *label;
    const struct counter *counters[]; /* one for each term */
};

int pmc__set_event_create(struct set_event **set_event, const char *name,
                          const struct scope *scope);
void pmc__set_event_destroy(struct set_event *set_event);

/* Builds `operands` and `info`, once `counters` is filled. */
int pmc__set_event_bind(struct set_event *set_event, const struct component *component);

#endif
