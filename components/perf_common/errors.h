/* What a failure of perf_event_open means, and what the user can do about it. */
#ifndef PMC_COMPONENTS_PERF_COMMON_ERRORS_H
#define PMC_COMPONENTS_PERF_COMMON_ERRORS_H

#include "component/component.h"

/* Sets the message for errno `error` from opening `descriptor` in `modes`, and returns the code. */
int pmc__perf_fail_open(int error, const struct counter_descriptor *descriptor, const char *name,
                        const struct target *target, unsigned modes);

/* Whether the core PMU rejects even cycles when they are limited to user mode. */
bool pmc__perf_cannot_filter(const struct target *target);

#endif
