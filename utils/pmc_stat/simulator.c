/* The source that runs the command on a simulated CPU. */
#include "source.h"

#include "simulate/simulate.h"

#include <string.h>

struct simulator {
    struct source source;
    const struct options *options;
    struct simulation last_run;
    struct selection {
        struct pmc_event_info info;
        const struct simulated_event *event;
    } selections[PMC_MAX_EVENTS];
};

static void add_event(struct simulator *simulator, const char *name)
{
    struct columns *columns = &simulator->source.columns;
    const struct simulated_event *event = simulate_find_event(name);

    if (!event)
        exit(EXIT_FAILURE);
    if (columns->event_count == PMC_MAX_EVENTS)
        tool_fail("at most %d events can be counted at once", PMC_MAX_EVENTS);
    struct selection *selection = &simulator->selections[columns->event_count];
    char *copy = tool_format("%s", name);
    selection->event = event;
    selection->info = (struct pmc_event_info){.name = copy,
                                              .label = copy,
                                              .canonical = event->name,
                                              .unit = "count",
                                              .component = "cachegrind",
                                              .modes = "u"};
    columns_add_event(columns, &selection->info);
}

static bool has_event(const struct columns *columns, const char *name)
{
    for (size_t i = 0; i < columns->event_count; i++)
        if (strcasecmp(columns->event_names[i], name) == 0)
            return true;
    return false;
}

static bool is_simulated(const char *name)
{
    for (const struct simulated_event *event = simulated_events; event->name; event++)
        if (strcasecmp(event->name, name) == 0)
            return true;
    return false;
}

static bool can_simulate(const struct pmc_metric *metric)
{
    for (size_t i = 0; i < metric->event_count; i++)
        if (!is_simulated(metric->events[i]))
            return false;
    return metric->event_count > 0 && !strstr(metric->formula, "seconds");
}

static bool add_metric(struct simulator *simulator, const struct pmc_metric *metric)
{
    while (metric && !can_simulate(metric))
        metric = metric->alternative;
    if (!metric)
        return false;
    for (size_t i = 0; i < metric->event_count; i++)
        if (!has_event(&simulator->source.columns, metric->events[i]))
            add_event(simulator, metric->events[i]);
    columns_add_metric(&simulator->source.columns, metric);
    return true;
}

/* `name` is a metric or a group. Metrics of a group that cannot be simulated are omitted. */
static void add_group(struct simulator *simulator, const char *name)
{
    const struct pmc_metric_group *group;
    const struct pmc_metric *metric;
    bool has_metric = false;

    if (pmc_metric_group_find(&group, name) == 0) {
        for (size_t i = 0; i < group->metric_count; i++)
            has_metric |= add_metric(simulator, group->metrics[i]);
    } else {
        tool_check(pmc_metric_find(&metric, name));
        has_metric = add_metric(simulator, metric);
    }
    if (!has_metric)
        tool_fail("%s cannot be simulated: the model has caches and branches, but no cycles or "
                  "time; try -g cache or -g branch",
                  name);
}

static void add_each(struct simulator *simulator, const char *list,
                     void (*add)(struct simulator *, const char *))
{
    char *copy = tool_format("%s", list ?: ""), *rest = copy;

    for (const char *name; (name = strsep(&rest, ",{} \t\r\n"));)
        if (*name)
            add(simulator, name);
    free(copy);
}

static int run_simulator(struct source *source, struct launch *launch, struct output *)
{
    struct simulator *simulator = (struct simulator *)source;

    return simulate_run(&simulator->last_run, launch, simulator->options->command, nullptr,
                        nullptr);
}

static void collect_simulator(struct source *source, struct report *report)
{
    const struct simulator *simulator = (struct simulator *)source;
    struct pmc_value values[PMC_MAX_EVENTS];

    for (size_t i = 0; i < source->columns.event_count; i++)
        values[i] = (struct pmc_value){
            .value = simulate_get_value(simulator->selections[i].event, &simulator->last_run.total),
            .coverage = 1,
            .status = PMC_SIMULATED};
    report_add_run(report, values, nullptr, 0);

    report->simulation_errors |= simulator->last_run.errors;
    if (simulator->last_run.note[0])
        notes_add(&report->notes, tool_format("%s", simulator->last_run.note));
}

static void destroy_simulator(struct source *source)
{
    struct simulator *simulator = (struct simulator *)source;

    for (size_t i = 0; i < source->columns.event_count; i++)
        free((char *)simulator->selections[i].info.name);
    free(simulator);
}

struct source *simulator_create(const struct options *options)
{
    struct simulator *simulator = TOOL_ALLOCATE(struct simulator, 1);

    simulator->source = (struct source){
        .run = run_simulator, .collect = collect_simulator, .destroy = destroy_simulator};
    notes_add(&simulator->source.notes, tool_format("simulated by " SIMULATED_MACHINE));
    simulator->options = options;
    for (const struct simulated_event *event = simulated_events; event->name; event++)
        if (event->is_default && !options->events && !options->groups)
            add_event(simulator, event->name);
    add_each(simulator, options->events, add_event);
    add_each(simulator, options->groups, add_group);
    if (simulator->source.columns.event_count == 0)
        tool_fail_usage("the list of events is empty");
    if (!options->groups)
        columns_add_implied_metrics(&simulator->source.columns, can_simulate);
    return &simulator->source;
}
