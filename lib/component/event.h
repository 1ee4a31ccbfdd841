/* A resolved event: counter descriptors and their weights. Components build events, and the layers
 * above them read events. */
#ifndef PMC_LIB_COMPONENT_EVENT_H
#define PMC_LIB_COMPONENT_EVENT_H

#include "component/descriptor.h"
#include "topology/core_types.h"

#include <pmcapi/base.h>

struct term {
    struct counter_descriptor descriptor;
    int64_t weight;
};

/* The value of an event is `scale` times the weighted sum of its terms. On a hybrid CPU it has
 * terms for each core type; an uncore event has one term for each instance of its PMU. */
struct event {
    char *name; /* as requested, without surrounding whitespace */
    char *canonical;
    char *description;
    char *formula;    /* "" unless the event is a preset */
    const char *unit; /* a static string: see pmc_event_info */
    unsigned modes;   /* as requested */
    unsigned flags;   /* PMC_EVENT_PRESET, PMC_EVENT_VALIDATED */
    double scale;
    struct term *terms;
    size_t term_count;
    struct event *fallback; /* the event to try if no component can open this one, or null */
};

/* Creates an event with no terms, the unit "count" and a scale of 1. */
[[nodiscard]] int pmc__event_create(struct event **event, const char *name, unsigned modes);

/* Frees the event and its fallbacks. `event` may be null. */
void pmc__event_free(struct event *event);

/* Adds a term, or adds `weight` to the term that has the same descriptor. Returns PMC_EUNAVAIL if
 * the counter would always be 0 in the event's modes. */
[[nodiscard]] int pmc__event_add_term(struct event *event,
                                      const struct counter_descriptor *descriptor, int64_t weight);

/* Adds each term of `source`, multiplied by `weight`. */
[[nodiscard]] int pmc__event_add_terms(struct event *event, const struct event *source,
                                       int64_t weight);

/* Sets the canonical name and the description. */
[[nodiscard]] int pmc__event_set_names(struct event *event, const char *canonical,
                                       const char *description);

/* These free *field and store a newly allocated string in it. An argument may be *field itself. */
[[nodiscard]] int pmc__replace_string(char **field, const char *string);
[[nodiscard, gnu::format(printf, 2, 3)]] int pmc__replace_printf(char **field, const char *format,
                                                                 ...);

#endif
