#include "profile.h"

#include "common/text.h"
#include "common/tool.h"
#include "launch/target.h"
#include "samples.h"

#include <stdlib.h>
#include <string.h>

/* Short enough to read the file of a short-lived program before it is deleted. */
constexpr int64_t POLL_INTERVAL_NS = 50000000;

/* The number of events that may occur between the last sample and the end of a short run. */
constexpr uint64_t UNSAMPLED_TOLERANCE = 2000000;

struct collector {
    pmc_sampler *sampler;
    struct code code;
    struct hash_table processes;
    struct hash_table samples;
    struct tasks *tasks;
    const struct options *options;
};

pmc_sampler *sampling_prepare(const struct options *options, struct report *report)
{
    struct pmc_sampler_opts opts = {
        .size = sizeof opts,
        .event = options->events ? options->events : "cycles",
        .scope = options->scope ? options->scope : COMMAND_SCOPE,
        .period = options->period,
        .frequency = options->frequency,
        .stack_bytes = options->stack_bytes,
        .flags =
            PMC_SAMPLE_TASKS | (needs_stacks(options) ? PMC_SAMPLE_CHAIN | PMC_SAMPLE_STACK : 0),
    };
    pmc_sampler *sampler;
    int error = pmc_sampler_start(&sampler, &opts);

    if (!options->events && (error == PMC_EUNAVAIL || error == PMC_EPERM || error == PMC_EBUSY)) {
        report_add_note(report, "This is CPU time, not cycles (%s).", pmc_last_error());
        opts.event = "task-clock";
        error = pmc_sampler_start(&sampler, &opts);
    }
    if ((error == PMC_EUNAVAIL || error == PMC_EPERM) && !options->scope)
        tool_fail("%s\n--simulate counts instructions, branches and cache misses without the "
                  "kernel's help.",
                  pmc_last_error());
    tool_check(error);

    const struct pmc_sampler_info *info = pmc_sampler_describe(sampler);
    report_add_event(report, info->event, info->modes, info->unit);
    return sampler;
}

/* Returns the thread, its process or null, whichever the output needs to distinguish. */
static const struct task *select_task(const struct options *options, const struct task *thread)
{
    if (options->split & SPLIT_THREAD)
        return thread;
    return options->split & SPLIT_PROCESS || needs_stacks(options) ? thread->process : nullptr;
}

static void add_sample(struct collector *collector, const struct task *task,
                       const struct pmc_record *record)
{
    const struct pmc_sample *sample = &record->sample;
    struct code *code = &collector->code;
    struct process *process = processes_find(&collector->processes, record->pid);
    struct stack stack;

    stack.depth = 0;
    stack.truncated = false;
    if (needs_stacks(collector->options))
        unwind_stack(&stack, sample, process, code);
    /* The innermost frame is always the sampled instruction, which a chain may lack. */
    stack.locations[0] = sample->in_kernel ? code_get_kernel_location(code, sample->address)
                                           : process_find_location(process, code, sample->address) ?: code_get_unknown_location(code);
    stack.depth = stack.depth ?: 1;
    samples_add(&collector->samples, select_task(collector->options, task), &stack, sample->period);
}

/* Returns false after PMC_RECORD_END. */
static bool read_batch(struct collector *collector)
{
    for (const struct pmc_record *record;;) {
        tool_check(pmc_sampler_next(collector->sampler, &record));
        if (!record || record->type == PMC_RECORD_END)
            return !record;
        const struct task *task = tasks_apply_record(collector->tasks, record);
        if (record->type == PMC_RECORD_SAMPLE)
            add_sample(collector, task, record);
        else
            processes_apply_record(&collector->processes, task, record);
    }
}

static void collect_samples(struct collector *collector, struct launch *launch)
{
    int fd = pmc_sampler_fd(collector->sampler);

    while (!launch_wait(launch, fd, POLL_INTERVAL_NS) && read_batch(collector))
        continue;
    tool_check(pmc_sampler_stop(collector->sampler));
    read_batch(collector);
    while (launch->pid) /* the scope has ended before the command */
        launch_wait(launch, -1, -1);
}

static bool is_clock(const struct report *report)
{
    return strcmp(report->events[0].unit, "ns") == 0;
}

/* Clock events are excluded, because they also count in the modes that are not sampled. */
static bool misses_most_events(const struct report *report)
{
    const struct pmc_sampler_info *info = &report->sampling;
    uint64_t tolerance = info->period + UNSAMPLED_TOLERANCE;

    return !is_clock(report) && !info->gaps && !info->lost && !info->throttled &&
           info->counted / 2 > report->events[0].total + tolerance;
}

static void add_notes(struct report *report)
{
    const struct pmc_sampler_info *info = &report->sampling;
    char count[COUNT_STRING_SIZE];

    if (info->gaps)
        report_add_note(report, "Samples are missing: %s.%s", info->gap_reason,
                        info->gaps & PMC_GAP_MULTIPLEXED && info->samples
                            ? " The event counts are scaled to the whole run time."
                            : "");
    if (misses_most_events(report))
        report_add_note(
            report,
            "%s events were counted, but most led to no sample: this PMU may raise no "
            "interrupts for them, as in some virtual machines. -e task-clock needs none.",
            format_count(count, info->counted));
    else if (!info->samples && !info->gaps)
        report_add_note(
            report, "No samples: too few events happened%s. Run for longer, raise -F or lower -c.",
            is_clock(report) ? ""
                             : ", or this PMU raises no interrupts (-e task-clock needs none)");
    if (info->lost)
        report_add_note(report,
                        "%s records were lost because ring buffers were full, so shares and names "
                        "may be inaccurate: lower "
                        "-F or raise -c.",
                        format_count(count, info->lost));
    if (info->throttled)
        report_add_note(report,
                        "The kernel throttled sampling %s times, so shares may be inaccurate: "
                        "lower -F or raise -c.",
                        format_count(count, info->throttled));
}

static void add_jit_notes(const struct jit *jit, struct report *report)
{
    if (jit->rejected_map)
        report_add_note(report, "A perf map was not read: %s.", jit->rejected_map);
    if (jit->has_reused_address)
        report_add_note(report, "A perf map gives some sampled addresses several names, because "
                                "the runtime reused memory. The last name is shown.");
}

int sampling_run(pmc_sampler *sampler, const struct options *options, struct launch *launch,
                 struct report *report)
{
    struct collector collector = {.sampler = sampler, .tasks = &report->tasks, .options = options};
    int status = options->command ? launch_start(launch, options->command) : 0;

    if (!status) {
        collect_samples(&collector, launch);
        report->sampling = *pmc_sampler_describe(sampler);
        code_name_generated_locations(&collector.code);
        samples_fill_report(&collector.samples, options, report);
        add_notes(report);
        add_jit_notes(&collector.code.jit, report);
    }
    map_free(&collector.samples, nullptr);
    processes_free(&collector.processes);
    code_free(&collector.code);
    pmc_sampler_destroy(sampler);
    return status;
}
