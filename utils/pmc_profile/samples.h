/* Aggregates samples by task and stack, and converts them to the rows and stacks of a report. */
#ifndef PMC_PROFILE_SAMPLES_H
#define PMC_PROFILE_SAMPLES_H

#include "report.h"
#include "unwind.h"

/* `samples` is a map. `stack` has at least one location, and `task` is null if the report does not
 * distinguish tasks. */
void samples_add(struct hash_table *samples, const struct task *task, const struct stack *stack,
                 uint64_t events);

/* Call it once all locations have their names, and report->sampling is final. */
void samples_fill_report(const struct hash_table *samples, const struct options *options,
                         struct report *report);

#endif
