/* Detects that the kernel removed the counters of one of the command's processes. It does so at the
 * exec of a set-user-ID or unreadable program, and a read of the counters does not show it. */
#ifndef PMC_STAT_EXEC_WATCH_H
#define PMC_STAT_EXEC_WATCH_H

#include <pmcapi.h>

/* All zero watches nothing. */
struct exec_watch {
    pmc_sampler *sampler; /* for its task records; nullptr if perf_event_open is denied */
    char *reason;         /* why the counts are incomplete; nullptr while they are complete */
    bool has_counted;     /* some program of the command ran with its counters */
};

/* Call it before the first run of `command`. */
void exec_watch_start(struct exec_watch *watch, const char *command);
void exec_watch_destroy(struct exec_watch *watch);

/* Reads the pending records. Call it when pmc_sampler_fd(watch->sampler) is readable, and after
 * each reading of the counters. */
void exec_watch_update(struct exec_watch *watch);

/* Whether the kernel removes the counters of this event. */
bool is_removed_at_exec(const struct pmc_event_info *event);

/* Lowers the status of `value`, a value of `event`, if the counts are incomplete. */
void exec_watch_mark_value(const struct exec_watch *watch, const struct pmc_event_info *event,
                           struct pmc_value *value);

#endif
