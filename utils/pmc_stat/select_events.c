/* Creates the event set from the options, or from the default events that can be counted. */
#include "source.h"

#include "util/compiler.h"

#include <string.h>
#include <unistd.h>

/* Any other error, such as EMFILE, is fatal even for a default event. */
static bool is_unavailable(int error)
{
    return error == PMC_EUNAVAIL || error == PMC_EPERM || error == PMC_ENOFIT || error == PMC_EBUSY;
}

static bool has_event(const pmc_set *set, const char *name)
{
    for (size_t i = 0; i < pmc_set_size(set); i++)
        if (strcmp(pmc_set_event(set, i)->name, name) == 0)
            return true;
    return false;
}

/* Returns false if the event is unavailable, and stores the message in `*reason` unless it has one.
 */
static bool add_if_possible(pmc_set *set, const char *name, char **reason)
{
    int error = has_event(set, name) ? 0 : pmc_set_add(set, name);

    if (error && !is_unavailable(error))
        tool_check(error);
    if (error && !*reason)
        *reason = tool_format("%s", pmc_last_error());
    return !error;
}

static void add_default_metrics(pmc_set *set, const char *names)
{
    tool_check(pmc_set_add_metrics(set, names, PMC_METRIC_ADD_EVENTS | PMC_METRIC_IF_AVAILABLE));
}

static void add_defaults(pmc_set *set, const struct options *options, struct notes *notes)
{
    bool is_cpu_scope = options_include_idle_time(options);
    const char *software[] = {is_cpu_scope ? "cpu-clock" : "task-clock", "context-switches",
                              "cpu-migrations", "page-faults"};
    char *software_reason = nullptr, *hardware_reason = nullptr;

    for (size_t i = 0; i < ARRAY_SIZE(software); i++)
        add_if_possible(set, software[i], &software_reason);
    bool has_pmu = add_if_possible(set, "cycles", &hardware_reason);
    if (has_pmu)
        add_if_possible(set, "instructions", &hardware_reason);
    add_default_metrics(set, has_pmu || is_cpu_scope ? "default" : "cpu-utilisation");
    /* These metrics are of whole packages, so by default they are not shown for one program. */
    if (is_cpu_scope || (options->has_breakdown && options->level == PMC_LEVEL_SOCKET))
        add_default_metrics(set, "memory,power");

    if (pmc_set_size(set) == 0)
        tool_fail("%s", software_reason);
    notes_add(notes, software_reason);
    notes_add(notes, hardware_reason);
}

/* The events of perf stat -d, -dd and -ddd, of which each CPU has only some. */
static void add_detailed_events(pmc_set *set, unsigned detail_level, struct notes *notes)
{
    static const struct {
        unsigned level;
        const char *name;
    } events[] = {
        {1, "L1-dcache-loads"},  {1, "L1-dcache-load-misses"}, {1, "LLC-loads"},
        {1, "LLC-load-misses"},  {2, "L1-icache-loads"},       {2, "L1-icache-load-misses"},
        {2, "dTLB-loads"},       {2, "dTLB-load-misses"},      {2, "iTLB-loads"},
        {2, "iTLB-load-misses"}, {3, "L1-dcache-prefetches"},  {3, "L1-dcache-prefetch-misses"},
    };
    char *missing = nullptr, *reason = nullptr;

    for (size_t i = 0; i < ARRAY_SIZE(events) && events[i].level <= detail_level; i++)
        if (!add_if_possible(set, events[i].name, &reason))
            tool_append_format(&missing, missing ? ", %s" : "%s", events[i].name);
    if (missing)
        notes_add(notes, tool_format("-d does not count %s. %s", missing, reason));
    free(missing);
    free(reason);
}

static pmc_set *create_set(const struct options *options, const char *scope, unsigned flags)
{
    struct pmc_set_opts opts = {sizeof opts, scope, options->component, PMC_MULTIPLEX | flags};
    pmc_set *set;

    tool_check(pmc_set_create(&set, &opts));
    return set;
}

/* Each pmc_set_add() on a scope with descendants attaches to all of its threads again. The events
 * are therefore probed on the calling thread, with a scope that the same components support. */
static pmc_set *create_probe_set(const struct options *options)
{
    char scope[32] = "thread";

    if (options->target != TARGET_COMMAND)
        snprintf(scope, sizeof scope, "tid:%d", getpid());
    return create_set(options, scope, 0);
}

/* Returns the first metric that uses the event, or nullptr. */
static const struct pmc_metric *find_metric(const pmc_set *set, size_t event)
{
    for (size_t i = 0; event < pmc_set_size(set) && i < pmc_set_metric_count(set); i++) {
        const struct pmc_metric *metric = pmc_set_metric(set, i);
        for (size_t j = 0; j < metric->event_count; j++)
            if (strcasecmp(metric->events[j], pmc_set_event(set, event)->name) == 0)
                return metric;
    }
    return nullptr;
}

/* Whether the PMU can count the comma-separated `events` at the same time. */
static bool fit_together(const struct options *options, const char *events)
{
    pmc_set *set = create_probe_set(options);
    char *group = tool_format("{%s}", events);
    int error = pmc_set_add(set, group);

    free(group);
    pmc_set_destroy(set);
    return error != PMC_ENOFIT && error != PMC_EBUSY;
}

/* Returns the events of `probe_set` as one list: first those of -e, which are `named_count`, and
 * then the others. The events of a metric are a group in braces; with `checks_fit`, only if they
 * fit. The caller frees the list. */
static char *list_events(const pmc_set *probe_set, const struct options *options,
                         size_t named_count, bool checks_fit)
{
    char *list = tool_format("%s", options->events ?: "");
    char *group = nullptr;

    for (size_t i = named_count; i < pmc_set_size(probe_set); i++) {
        bool has_several = group != nullptr;

        tool_append_format(&group, has_several ? ",%s" : "%s", pmc_set_event(probe_set, i)->name);
        if (find_metric(probe_set, i) && find_metric(probe_set, i) == find_metric(probe_set, i + 1))
            continue;
        bool in_braces = has_several && (!checks_fit || fit_together(options, group));
        tool_append_format(&list, in_braces ? ",{%s}" : ",%s", group);
        free(group);
        group = nullptr;
    }
    return list;
}

/* Returns the number of events that -e names. */
static size_t add_requested(pmc_set *set, const struct options *options, struct notes *notes)
{
    if (options->events)
        tool_check(pmc_set_add(set, options->events));
    size_t named_count = pmc_set_size(set);
    if (options->groups)
        tool_check(pmc_set_add_metrics(set, options->groups, PMC_METRIC_ADD_EVENTS));
    else
        add_defaults(set, options, notes);
    add_detailed_events(set, options->detail_level, notes);
    return named_count;
}

static void add_by_metrics(pmc_set *set, const struct options *options, struct source *source)
{
    pmc_set *probe_set = options->target == TARGET_CPUS ? set : create_probe_set(options);
    size_t named_count = add_requested(probe_set, options, &source->notes);

    for (size_t i = 0; i < pmc_set_metric_count(probe_set); i++)
        columns_add_metric(&source->columns, pmc_set_metric(probe_set, i));
    if (probe_set == set)
        return;
    int error = PMC_ENOFIT;
    /* A group in braces must fit in the PMU, but a metric's events may be multiplexed. */
    for (int attempt = 0; attempt < 2 && (error == PMC_ENOFIT || error == PMC_EBUSY); attempt++) {
        char *list = list_events(probe_set, options, named_count, attempt > 0);

        error = pmc_set_add(set, list);
        free(list);
    }
    tool_check(error);
    pmc_set_destroy(probe_set);
}

/* With one core type, the breakdown equals the total, and needs no per-CPU counters. */
static bool needs_per_cpu_counters(const struct options *options)
{
    const struct pmc_object *const *types;
    size_t count;

    if (!options->has_breakdown || options->level != PMC_LEVEL_CORE_TYPE)
        return options->has_breakdown && options->level != PMC_LEVEL_THREAD;
    tool_check(pmc_topology_list(PMC_LEVEL_CORE_TYPE, &types, &count));
    return count > 1;
}

/* The task-clock of a CPU also advances while the CPU is idle. */
static bool is_valid_for_cpus(const struct pmc_metric *metric)
{
    for (size_t i = 0; i < metric->event_count; i++)
        if (strcasecmp(metric->events[i], "task-clock") == 0)
            return false;
    return true;
}

pmc_set *select_events(const struct options *options, struct source *source)
{
    pmc_set *set =
        create_set(options, options->scope, needs_per_cpu_counters(options) ? PMC_BY_CPU : 0);
    bool events_only = options->events && !options->groups;

    if (events_only) {
        tool_check(pmc_set_add(set, options->events));
        add_detailed_events(set, options->detail_level, &source->notes);
    } else {
        add_by_metrics(set, options, source);
    }
    for (size_t i = 0; i < pmc_set_size(set); i++)
        columns_add_event(&source->columns, pmc_set_event(set, i));
    if (events_only)
        columns_add_implied_metrics(
            &source->columns, options_include_idle_time(options) ? is_valid_for_cpus : nullptr);
    return set;
}
