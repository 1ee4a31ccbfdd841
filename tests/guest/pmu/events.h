/* Decodes the value of an event select register into a weighted sum of event sources. */
#ifndef PMU_EVENTS_H
#define PMU_EVENTS_H

#include "sources.h"

#include <stddef.h>
#include <stdint.h>

/* What one occurrence of a source adds to the counter. */
enum unit {
    UNIT_OCCURRENCES,     /* 1 */
    UNIT_FP_INSTRUCTIONS, /* 2 for an FMA, else 1 */
    UNIT_FLOPS,           /* that, for each vector element */
    UNIT_ALL_SLOTS,       /* the pipeline width */
    UNIT_USED_SLOTS,      /* 1 in a retiring cycle, else the pipeline width */
    UNIT_IDLE_SLOTS,      /* the pipeline width, less 1 in a retiring cycle */
};

/* One entry of a vendor's event list. A unit mask that has no entry selects the union of the
 * entries whose bits it contains. It selects nothing if it has a bit that none of those has. */
struct event_definition {
    uint16_t code;
    uint8_t umask;
    source_set sources;
    enum unit unit;
    uint8_t enumerated_bits; /* bits of `umask` that form a number, which must match exactly */
};

struct core_model {
    const struct event_definition *events; /* ends with an entry whose code is 0 */
    unsigned pipeline_width;
    unsigned general_counter_count, fixed_counter_count;
    bool is_efficiency_core;
};

extern const struct core_model skylake_server, golden_cove, gracemont, zen5;

struct event {
    source_set sources;
    bool needs_stall_model; /* it distinguishes stalled cycles from other cycles */
    unsigned max_weight;
    size_t term_count;
    struct event_term {
        uint8_t source, weight;
    } terms[SOURCE_COUNT];
};

/* An event that the model does not define has no terms, and counts 0. */
void decode_event(struct event *event, const struct core_model *core, uint64_t event_select);
void define_event(struct event *event, const struct core_model *core, source_set sources,
                  enum unit unit);
uint64_t sum_event(const struct event *event, const uint64_t counts[SOURCE_COUNT]);

#endif
