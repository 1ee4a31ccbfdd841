/* Shared memory through which a set with the scope "commands" reads the counters of its commands.
 * The environment variable PMC_COUNTER_SEGMENT passes it to them. All updates are lock-free, so a
 * command may be killed at any time. */
#ifndef PMC_COMPONENTS_APP_SEGMENT_H
#define PMC_COMPONENTS_APP_SEGMENT_H

#include "count/count.h"

struct segment;

/* Creates the segment for this process's commands, or returns the existing one, and sets the
 * environment variable. The caller serialises the calls. */
[[nodiscard]] int pmc__segment_export(struct segment **segment);

/* Makes the next export of a forked child create its own segment. */
void pmc__segment_forget_export(void);

/* The segment of the process that launched this one, or null. */
struct segment *pmc__segment_attach(void);

/* Finds or adds the index of a counter. Returns false if all are in use. */
bool pmc__segment_get_index(struct segment *segment, const char *name, size_t *index);

/* Returns PMC_MAX_COUNTERS counts that only this process writes, and that need not be 0. Returns
 * null, and marks all totals incomplete, if there are none left. */
uint64_t *pmc__segment_claim_counts(struct segment *segment);

/* Records that a counter has a value that is not in the segment. */
void pmc__segment_mark_lost(struct segment *segment, size_t index);

/* The sum over all commands. Adds to *flags. Async-signal-safe. */
uint64_t pmc__segment_sum(const struct segment *segment, size_t index, uint64_t *flags);

#endif
