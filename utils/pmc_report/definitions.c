/* Adds metrics to a report that was recorded without them. */
#include "pmc_report.h"

#include <string.h>

/* Whether a thread counted each event of the formula. If not, pmc_last_error() names one. */
static bool has_events(const struct report *report, const struct pmc_metric *metric)
{
    const char **names = TOOL_ALLOCATE(const char *, report->column_count + 1);
    struct pmc_value *counts = TOOL_ALLOCATE(struct pmc_value, report->column_count + 1);
    struct pmc_metric_value unused;

    for (size_t c = 0; c < report->column_count; c++)
        names[c] = pmc__report_get_event_name(report, report->columns[c].event);
    names[report->column_count] = CALLS_OPERAND;
    int result = pmc_metric_compute(metric, names, counts, report->column_count + 1, 1, &unused);
    free(names);
    free(counts);
    return result == 0;
}

/* Replaces the report's metric of the same name. Returns false if no alternative has its events. */
static bool add_metric(struct report *report, const struct pmc_metric *metric)
{
    while (metric && !has_events(report, metric))
        metric = metric->alternative;
    if (!metric)
        return false;

    char *formula = pmc_metric_export(metric);
    if (!formula)
        tool_fail("%s", pmc_last_error());
    json_t *record =
        tool_check_alloc(json_pack("{ssssssss*}", "name", metric->name, "unit", metric->unit,
                                   "formula", formula, "parent", metric->parent));
    long index = pmc__report_add_metric(report, record);
    if (index < 0)
        tool_fail("%s", report->error);
    json_array_set_new(report->metrics, (size_t)index, record);
    free(formula);
    return true;
}

static void add_by_name(struct report *report, const char *name)
{
    const struct pmc_metric_group *group;
    const struct pmc_metric *metric;
    size_t added_count = 0;

    if (pmc_metric_group_find(&group, name) == 0) {
        for (size_t i = 0; i < group->metric_count; i++)
            added_count += add_metric(report, group->metrics[i]);
    } else {
        tool_check(pmc_metric_find(&metric, name));
        added_count = add_metric(report, metric);
    }
    if (!added_count)
        tool_fail("--metrics: the report lacks an event of \"%s\": %s", name, pmc_last_error());
}

/* Metrics are immutable, so those of the file are the ones that were not listed before. */
static void add_file_metrics(struct report *report, const char *path)
{
    const struct pmc_metric **earlier = nullptr, *metric;
    size_t earlier_count = 0, added_count = 0;

    while ((metric = pmc_metric_at(earlier_count)))
        TOOL_APPEND(earlier, earlier_count, metric);
    tool_check(pmc_definitions_load(path));
    for (size_t i = 0; (metric = pmc_metric_at(i)); i++) {
        size_t e = 0;
        while (e < earlier_count && earlier[e] != metric)
            e++;
        if (e < earlier_count)
            continue;
        if (add_metric(report, metric))
            added_count++;
        else
            tool_warn("%s: the report lacks an event of \"%s\": %s", path, metric->name,
                      pmc_last_error());
    }
    free(earlier);
    if (!added_count)
        tool_fail("%s: it defines no metric whose events are in the report", path);
}

void apply_definitions(struct report *report, const char *path, const char *list)
{
    if (!list) {
        add_file_metrics(report, path);
        return;
    }
    char *copy = tool_check_alloc(strdup(list)), *state;
    tool_check(pmc_definitions_load(path));
    for (char *name = strtok_r(copy, ", ", &state); name; name = strtok_r(nullptr, ", ", &state))
        add_by_name(report, name);
    free(copy);
}
