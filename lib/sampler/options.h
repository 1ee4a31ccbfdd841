/* Validation and defaults of struct pmc_sampler_opts. */
#ifndef PMC_LIB_SAMPLER_OPTIONS_H
#define PMC_LIB_SAMPLER_OPTIONS_H

#include "event/event.h"

#include <pmcapi/sample.h>

/* Validates `opts`, and replaces its zero fields with the defaults. */
[[nodiscard]] int pmc__sampler_complete_opts(struct pmc_sampler_opts *opts);

/* Like pmc__event_resolve(), with a specific error if `name` is a list. */
[[nodiscard]] int pmc__sampler_resolve_event(struct event **event, const char *name);

/* Fails if the samples of `event` would not represent the quantity that it counts. */
[[nodiscard]] int pmc__sampler_check_event(const struct event *event,
                                           const struct pmc_sampler_opts *opts);

#endif
