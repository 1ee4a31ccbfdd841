/* The source that counts with an event set, and prints intervals during the run. */
#include "source.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

constexpr int64_t EXIT_POLL_NS = 50'000'000;
constexpr int64_t GAUGE_POLL_NS = 10'000'000;

struct counters {
    struct source source;
    const struct options *options;
    pmc_set *set;
    bool is_running;     /* started by check_level(), and not yet reset for a run */
    bool ended_in_delay; /* the last run ended before the delay of -D */
    struct pmc_value *values;
    struct pmc_value *maxima; /* of each gauge in this run; nullptr if the set has no gauge */
    struct exec_watch execs;
    pmc_snapshot *previous, *latest; /* the start and the end of the last interval */
    uint64_t interval_count;         /* printed so far */
    pmc_breakdown *attached;         /* without a command: counting stops when these threads exit */
    size_t exited_count;             /* how many of `attached` are known to have exited */
};

static uint64_t get_time_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1'000'000'000 + (uint64_t)now.tv_nsec;
}

/* These two results are not failures here, because each value has its own status. */
static void check_read(int result)
{
    if (result != PMC_ESHARED && result != PMC_ENOTCOUNTED)
        tool_check(result);
}

static bool is_gauge(const struct counters *counters, size_t index)
{
    return pmc_set_event(counters->set, index)->flags & PMC_EVENT_GAUGE;
}

static void update_maxima(struct counters *counters)
{
    for (size_t i = 0; counters->maxima && i < pmc_set_size(counters->set); i++) {
        const struct pmc_value *value = &counters->values[i];
        struct pmc_value *maximum = &counters->maxima[i];

        if (value->status != PMC_NOT_COUNTED &&
            (maximum->status == PMC_NOT_COUNTED || value->value >= maximum->value))
            *maximum = *value;
    }
}

/* A command's gauges are gone when it has exited, so they are read while it runs. */
static void poll_gauges(struct counters *counters)
{
    if (!counters->maxima)
        return;
    check_read(pmc_set_read_detail(counters->set, counters->values, pmc_set_size(counters->set)));
    update_maxima(counters);
}

static void reset_maxima(struct counters *counters)
{
    for (size_t i = 0; counters->maxima && i < pmc_set_size(counters->set); i++)
        counters->maxima[i] = (struct pmc_value){.value = PMC_NO_VALUE, .status = PMC_NOT_COUNTED};
}

/* An interval has the level of a gauge at its end, and a run has the highest level. */
static void add_reading(struct counters *counters, const pmc_snapshot *from, struct report *report)
{
    const struct options *options = counters->options;
    pmc_breakdown *parts = nullptr;

    check_read(
        pmc_snapshot_values(from, counters->latest, counters->values, pmc_set_size(counters->set)));
    update_maxima(counters);
    for (size_t i = 0; counters->maxima && !report->interval && i < pmc_set_size(counters->set);
         i++)
        if (is_gauge(counters, i))
            counters->values[i] = counters->maxima[i];
    if (options->has_breakdown)
        tool_check(pmc_snapshot_breakdown(from, counters->latest, options->level, &parts));
    report->execs = &counters->execs;
    report_add_run(report, counters->values, parts,
                   pmc_snapshot_elapsed_ns(from, counters->latest));
    pmc_breakdown_destroy(parts);
}

static void take_snapshot(struct counters *counters)
{
    pmc_snapshot *spare = counters->previous;

    counters->previous = counters->latest;
    counters->latest = spare;
    check_read(pmc_snapshot_take(counters->latest));
    exec_watch_update(&counters->execs);
}

static void print_interval(struct counters *counters, struct output *out)
{
    struct report report = report_create(counters->options, &counters->source.columns);

    report.interval = ++counters->interval_count;
    add_reading(counters, report.interval > 1 ? counters->previous : nullptr, &report);
    report.end_ns = pmc_snapshot_elapsed_ns(nullptr, counters->latest);
    print_report(&report, out->stream);
    output_flush(out);
    report_free(&report);
}

/* A zombie is still in /proc, and so is a process whose main thread exited before the others. */
static bool has_exited(int id, bool needs_all_threads)
{
    char path[32], status[4096] = "";

    snprintf(path, sizeof path, "/proc/%d/status", id);
    FILE *file = fopen(path, "re");
    if (!file)
        return access(path, F_OK) != 0;
    status[fread(status, 1, sizeof status - 1, file)] = '\0';
    fclose(file);
    return strstr(status, "\nState:\tZ") &&
           (!needs_all_threads || strstr(status, "\nThreads:\t1\n"));
}

static bool have_all_exited(struct counters *counters)
{
    bool is_process_scope = counters->options->target == TARGET_PROCESSES;
    const struct pmc_object *thread;

    while ((thread = pmc_breakdown_object(counters->attached, counters->exited_count)) &&
           has_exited(is_process_scope ? thread->os_id : thread->id, is_process_scope))
        counters->exited_count++;
    return counters->attached && !thread;
}

static int64_t get_timeout_ns(const struct counters *counters, uint64_t deadline)
{
    int64_t timeout_ns = deadline ? (int64_t)saturating_sub(deadline, get_time_ns()) : -1;
    int64_t poll_ns = counters->maxima ? GAUGE_POLL_NS : counters->attached ? EXIT_POLL_NS : -1;

    return timeout_ns < 0 || (poll_ns >= 0 && poll_ns < timeout_ns) ? poll_ns : timeout_ns;
}

/* Returns true if the target ends before `deadline`. A `deadline` of 0 never passes. */
static bool wait_until(struct counters *counters, struct launch *launch, uint64_t deadline)
{
    int exec_fd = pmc_sampler_fd(counters->execs.sampler);

    while (!launch_wait(launch, exec_fd, get_timeout_ns(counters, deadline)) &&
           !have_all_exited(counters)) {
        exec_watch_update(&counters->execs);
        poll_gauges(counters);
        if (deadline && get_time_ns() >= deadline)
            return false;
    }
    return true;
}

/* Deadlines are multiples of the interval, so they do not drift. A late interval is longer, and its
 * rates use its measured length. */
static void wait_for_end(struct counters *counters, struct launch *launch, struct output *out)
{
    uint64_t interval_ns = counters->options->interval_ns, delay_ns = counters->options->delay_ns;

    if (delay_ns) {
        counters->ended_in_delay = wait_until(counters, launch, get_time_ns() + delay_ns);
        tool_check(pmc_set_reset(counters->set));
    }
    reset_maxima(counters);
    uint64_t deadline = interval_ns ? get_time_ns() + interval_ns : 0;
    while (!counters->ended_in_delay && !wait_until(counters, launch, deadline)) {
        take_snapshot(counters);
        print_interval(counters, out);
        deadline += ((get_time_ns() - deadline) / interval_ns + 1) * interval_ns;
    }
}

/* pmc_set_start() may attach to the scope again, which invalidates the snapshots. */
static void start_counting(struct counters *counters)
{
    const struct options *options = counters->options;

    pmc_snapshot_destroy(counters->previous);
    pmc_snapshot_destroy(counters->latest);
    tool_check(counters->is_running ? pmc_set_reset(counters->set) : pmc_set_start(counters->set));
    counters->is_running = false;
    tool_check(pmc_snapshot_create(&counters->previous, counters->set));
    tool_check(pmc_snapshot_create(&counters->latest, counters->set));
    /* A set of package events has no threads, and counts until Ctrl-C. */
    if (!options->command && options->target != TARGET_CPUS)
        pmc_set_breakdown(counters->set, PMC_LEVEL_THREAD, &counters->attached);
}

static int run_counters(struct source *source, struct launch *launch, struct output *out)
{
    struct counters *counters = (struct counters *)source;
    const struct options *options = counters->options;

    start_counting(counters);
    int status = options->command ? launch_start(launch, options->command) : 0;
    if (status)
        return status;
    wait_for_end(counters, launch, out);
    check_read(pmc_set_stop(counters->set, nullptr, 0));
    take_snapshot(counters);
    if (options->interval_ns)
        print_interval(counters, out);
    return 0;
}

static void collect_counters(struct source *source, struct report *report)
{
    struct counters *counters = (struct counters *)source;

    add_reading(counters, nullptr, report);
    if (counters->ended_in_delay)
        notes_add(&report->notes,
                  tool_format("the run ended before the delay of -D, so nothing was counted"));
    if (counters->execs.reason)
        notes_add(&report->notes,
                  tool_format("counts are missing: %s; --component os counts CPU time, page faults "
                              "and context switches of such programs",
                              counters->execs.reason));
}

static void destroy_counters(struct source *source)
{
    struct counters *counters = (struct counters *)source;

    exec_watch_destroy(&counters->execs);
    pmc_breakdown_destroy(counters->attached);
    pmc_snapshot_destroy(counters->previous);
    pmc_snapshot_destroy(counters->latest);
    pmc_set_destroy(counters->set);
    free(counters->values);
    free(counters->maxima);
    free(counters);
}

/* Fails before the command runs if the events cannot be broken down by the level. The set is left
 * running, because a stop and a start would interrupt the CPU of each thread twice. */
static void check_level(struct counters *counters)
{
    pmc_breakdown *parts;

    tool_check(pmc_set_start(counters->set));
    counters->is_running = true;
    tool_check(pmc_set_breakdown(counters->set, counters->options->level, &parts));
    pmc_breakdown_destroy(parts);
}

struct source *counters_create(const struct options *options)
{
    struct counters *counters = TOOL_ALLOCATE(struct counters, 1);

    counters->source = (struct source){
        .run = run_counters, .collect = collect_counters, .destroy = destroy_counters};
    counters->options = options;
    counters->set = select_events(options, &counters->source);
    counters->values = TOOL_ALLOCATE(struct pmc_value, pmc_set_size(counters->set));
    bool needs_exec_watch = false, has_gauge = false;
    for (size_t i = 0; i < pmc_set_size(counters->set); i++) {
        needs_exec_watch |= is_removed_at_exec(pmc_set_event(counters->set, i));
        has_gauge |= is_gauge(counters, i);
    }
    if (has_gauge)
        counters->maxima = TOOL_ALLOCATE(struct pmc_value, pmc_set_size(counters->set));
    if (needs_exec_watch && options->target == TARGET_COMMAND)
        exec_watch_start(&counters->execs, options->command[0]);
    if (options->has_breakdown)
        check_level(counters);
    return &counters->source;
}
