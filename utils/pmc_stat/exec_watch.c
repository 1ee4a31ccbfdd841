#include "exec_watch.h"

#include "common/tool.h"
#include "launch/launch.h"
#include "launch/target.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* There is one ring for each CPU. A process writes less than 1 KiB of records. */
constexpr size_t TOTAL_RING_BYTES = 512 << 10;
constexpr size_t MIN_RING_BYTES = 64 << 10;

void exec_watch_start(struct exec_watch *watch, const char *command)
{
    size_t cpu_count = (size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    struct pmc_sampler_opts opts = {
        .size = sizeof opts,
        .event = "alignment-faults:u", /* with this period, any event takes no samples */
        .scope = COMMAND_SCOPE,
        .period = INT64_MAX,
        .ring_bytes = MAX(TOTAL_RING_BYTES / cpu_count, MIN_RING_BYTES),
        .flags = PMC_SAMPLE_TASKS};
    int error = pmc_sampler_start(&watch->sampler, &opts);

    /* The kernel module counts where perf_event_open is denied. Only the command is known then. */
    if (error && launch_is_protected(command))
        watch->reason = tool_format("the kernel removes the counters of \"%s\", which is "
                                    "set-user-ID, set-group-ID or not readable",
                                    command);
}

void exec_watch_destroy(struct exec_watch *watch)
{
    pmc_sampler_destroy(watch->sampler);
    free(watch->reason);
}

void exec_watch_update(struct exec_watch *watch)
{
    const struct pmc_record *record;

    if (!watch->sampler)
        return;
    while (pmc_sampler_next(watch->sampler, &record) == 0 && record &&
           record->type != PMC_RECORD_END)
        watch->has_counted |= record->type == PMC_RECORD_MAPPING;

    const struct pmc_sampler_info *info = pmc_sampler_describe(watch->sampler);
    if (!watch->reason && info->gaps)
        watch->reason = tool_format("%s", info->gap_reason);
    else if (!watch->reason && info->lost)
        watch->reason = tool_format("the kernel dropped records of the command's execs, so it may "
                                    "have removed counters at a set-user-ID or unreadable program");
}

bool is_removed_at_exec(const struct pmc_event_info *event)
{
    return !(event->flags & PMC_EVENT_PER_PACKAGE) && strcmp(event->component, "os") != 0;
}

void exec_watch_mark_value(const struct exec_watch *watch, const struct pmc_event_info *event,
                           struct pmc_value *value)
{
    if (!watch->reason || !is_removed_at_exec(event))
        return;
    if (!watch->has_counted)
        *value = (struct pmc_value){.status = PMC_NOT_COUNTED};
    else if (value->status == PMC_EXACT)
        value->status = PMC_ESTIMATED;
}
