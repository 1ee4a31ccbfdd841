/* The qualifier ":cpu=N" of an event name. */
#ifndef PMC_LIB_EVENT_CPU_QUALIFIER_H
#define PMC_LIB_EVENT_CPU_QUALIFIER_H

#include "event/resolve.h"

/* Returns `text` without the qualifier, in `buffer`, and sets *cpu to N. If `text` has no valid
 * qualifier, returns `text` and sets *cpu to -1. */
const char *pmc__split_cpu_qualifier(char buffer[EVENT_NAME_SIZE], int *cpu, const char *text);

/* Restricts the terms of `event` and of its fallbacks to `cpu`. */
[[nodiscard]] int pmc__event_select_cpu(struct event *event, int cpu);

#endif
