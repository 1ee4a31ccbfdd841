#include "sampler/gaps.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void add_pending_exec(struct exec_tracker *tracker, const struct pmc_record *record)
{
    struct pending_exec *pending =
        reallocarray(tracker->pending, tracker->pending_count + 1, sizeof *pending);

    if (!pending)
        return;
    tracker->pending = pending;
    pending += tracker->pending_count++;
    pending->tid = record->tid;
    snprintf(pending->name, sizeof pending->name, "%s", record->name);
}

void pmc__exec_tracker_add_record(struct exec_tracker *tracker, const struct pmc_record *record)
{
    for (size_t i = 0; i < tracker->pending_count; i++) {
        if (tracker->pending[i].tid != record->tid)
            continue;
        if (record->type == PMC_RECORD_EXIT && !tracker->has_detached) {
            tracker->has_detached = true;
            memcpy(tracker->detached_name, tracker->pending[i].name, TASK_NAME_SIZE);
        }
        tracker->pending[i] = tracker->pending[--tracker->pending_count];
        break;
    }
    if (record->type == PMC_RECORD_EXEC)
        add_pending_exec(tracker, record);
}

[[gnu::format(printf, 2, 3)]] static void append_cause(char *reason, const char *format, ...)
{
    size_t length = strlen(reason);
    va_list arguments;

    if (length > 0)
        length = (size_t)(stpcpy(reason + length, "; ") - reason);
    va_start(arguments, format);
    vsnprintf(reason + length, GAP_REASON_SIZE - length, format, arguments);
    va_end(arguments);
}

void pmc__format_gap_reason(char reason[GAP_REASON_SIZE], const struct pmc_sampler_info *info,
                            const struct exec_tracker *tracker)
{
    int percent = (int)(100 * info->coverage);

    *reason = '\0';
    if (info->gaps & PMC_GAP_MULTIPLEXED)
        append_cause(reason,
                     "the event was multiplexed with other users of the PMU, and had a counter for "
                     "%d%% of the run time",
                     percent);
    if (info->gaps & PMC_GAP_CORE_TYPE)
        append_cause(reason,
                     "the event had a counter for %d%% of the run time, and otherwise the thread "
                     "ran on a core type that lacks it, or it was multiplexed",
                     percent);
    if (info->gaps & PMC_GAP_PRCTL)
        append_cause(reason, "the program disabled or enabled its perf events with prctl()");
    if (info->gaps & PMC_GAP_CLOSED)
        append_cause(reason, "the program closed a file descriptor of the sampler");
    if (info->gaps & PMC_GAP_FULL_RING)
        append_cause(reason, "a ring was full at the end, and Linux before 6.0 does not count the "
                             "records that it then drops");
    if (info->gaps & PMC_GAP_EXEC)
        append_cause(reason,
                     "the kernel removed the perf events of a process when it executed \"%s\", "
                     "which is set-user-ID, set-group-ID or not readable, or has file capabilities",
                     tracker->detached_name);
}
