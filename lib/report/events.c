/* The events, metrics and columns of a report. */
#include "report/report.h"

#include <stdlib.h>
#include <string.h>

size_t pmc__report_find_name(const json_t *array, const char *name)
{
    size_t i = 0;

    while (i < json_array_size(array) && strcmp(get_item_string(array, i, "name"), name) != 0)
        i++;
    return i;
}

static long find_or_add_item(struct report *report, json_t **array, json_t *item)
{
    size_t index = pmc__report_find_name(*array, get_json_string(item, "name"));

    if (!*array)
        *array = json_array();
    if (index == REPORT_MAX_COLUMNS)
        pmc__report_fail(report, "more than %d events or metrics", REPORT_MAX_COLUMNS);
    else if (index == json_array_size(*array) &&
             json_array_append_new(*array, json_copy(item)) != 0)
        pmc__report_fail_memory(report);
    return index < json_array_size(*array) ? (long)index : -1;
}

/* Adds the labels of `event` to the keys of `labels`. */
static bool collect_labels(json_t *labels, const json_t *event)
{
    json_t *mixed = json_object_get(event, "mixed");

    return json_is_object(mixed)
               ? json_object_update(labels, mixed) == 0
               : json_object_set(labels, get_json_string(event, "label"), json_true()) == 0;
}

/* Different labels mean different modes, sources or scopes, so a sum has neither label. */
static bool merge_labels(json_t *stored, const json_t *event)
{
    const char *label = get_json_string(event, "label");

    if (!*label ||
        (strcmp(label, get_json_string(stored, "label")) == 0 && !json_object_get(event, "mixed")))
        return true;

    json_t *labels = json_object();
    bool ok = collect_labels(labels, stored) && collect_labels(labels, event) &&
              json_object_set(stored, "mixed", labels) == 0 &&
              json_object_set_new(stored, "label",
                                  json_sprintf("%s (mixed)", get_json_string(event, "name"))) == 0;
    json_decref(labels);
    return ok;
}

long pmc__report_add_event(struct report *report, json_t *event)
{
    long index = find_or_add_item(report, &report->events, event);
    if (index < 0)
        return -1;

    /* Only a thread that could count the event provides its label, unit and source. */
    json_t *stored = json_array_get(report->events, (size_t)index);
    bool had_label = *get_json_string(stored, "label");
    if ((!had_label || merge_labels(stored, event)) &&
        json_object_update_missing(stored, event) == 0)
        return index;
    pmc__report_fail_memory(report);
    return -1;
}

const char *pmc__report_get_event_name(const struct report *report, size_t event)
{
    return get_item_string(report->events, event, "name");
}

const char *pmc__report_get_label(const struct report *report, const struct process *process,
                                  size_t event)
{
    const char *name = pmc__report_get_event_name(report, event);
    const char *label = process && process->labels
                            ? get_json_string(process->labels, name)
                            : get_item_string(report->events, event, "label");

    return *label ? label : name;
}

long pmc__report_add_metric(struct report *report, json_t *metric)
{
    return find_or_add_item(report, &report->metrics, metric);
}

static const struct {
    const char *name, *scope;
} domains[REPORT_DOMAIN_LIMIT] = {
    [REPORT_DOMAIN_THREAD] = {"thread", ""},
    [REPORT_DOMAIN_PROCESS] = {"process", "process-wide"},
    [REPORT_DOMAIN_DEVICE] = {"device", "device-wide"},
    [REPORT_DOMAIN_PACKAGE] = {"package", PACKAGE_SCOPE},
    [REPORT_DOMAIN_HOST] = {"host", "host-wide"},
};

const char *pmc__report_get_domain_name(enum report_domain domain)
{
    return domains[domain].name;
}

const char *pmc__report_get_scope_name(enum report_domain domain)
{
    return domains[domain].scope;
}

enum report_domain pmc__report_get_domain(const struct report *report, size_t event)
{
    enum report_domain domain = REPORT_DOMAIN_THREAD;

    for (size_t c = 0; c < report->column_count; c++)
        if (report->columns[c].event == event && report->columns[c].domain > domain)
            domain = report->columns[c].domain;
    return domain;
}

bool pmc__report_is_gauge(const struct report *report, size_t event)
{
    for (size_t c = 0; c < report->column_count; c++)
        if (report->columns[c].event == event && report->columns[c].is_gauge)
            return true;
    return false;
}

/* The scope of a metric is that of the widest domain without whose events it cannot be computed. */
static bool set_metric_scopes(struct report *report, size_t first_metric)
{
    size_t event_count = json_array_size(report->events), count = event_count + 1;
    const char **names = calloc(count, sizeof *names);
    struct pmc_value *values = calloc(count, sizeof *values);
    struct pmc_metric_value unused;
    bool ok = names && values;

    for (size_t m = first_metric; ok && m < report->compiled_count; m++) {
        const struct pmc_metric *metric = report->compiled_metrics[m];
        for (size_t e = 0; e < event_count; e++)
            names[e] = pmc__report_get_event_name(report, e);
        names[event_count] = CALLS_OPERAND;
        if (!metric || pmc_metric_compute(metric, names, values, count, 1, &unused) != 0)
            continue;
        for (enum report_domain d = REPORT_DOMAIN_LIMIT - 1; d > REPORT_DOMAIN_THREAD; d--) {
            for (size_t c = 0; c < report->column_count; c++)
                if (report->columns[c].domain == d)
                    names[report->columns[c].event] = "";
            if (pmc_metric_compute(metric, names, values, count, 1, &unused) != 0) {
                ok = json_object_set_new(json_array_get(report->metrics, m), "scope",
                                         json_string(domains[d].scope)) == 0;
                break;
            }
        }
    }
    free(names);
    free(values);
    return ok || pmc__report_fail_memory(report);
}

bool pmc__report_compile_metrics(struct report *report)
{
    size_t first = report->compiled_count, count = json_array_size(report->metrics);

    if (first == count)
        return true;
    struct pmc_metric **metrics = reallocarray(report->compiled_metrics, count, sizeof(void *));
    if (!metrics)
        return pmc__report_fail_memory(report);
    report->compiled_metrics = metrics;
    for (size_t m = first; m < count; m++) {
        const json_t *metric = json_array_get(report->metrics, m);
        if (pmc_metric_create(&metrics[m], get_json_string(metric, "name"),
                              get_json_string(metric, "unit"),
                              get_json_string(metric, "formula")) != 0)
            metrics[m] = nullptr;
    }
    report->compiled_count = count;
    return set_metric_scopes(report, first);
}

/* An event without a "domain" is per package if its columns have a package. */
static struct column make_column(const struct report *report, size_t event, int package)
{
    struct column column = {
        .event = event,
        .package = package,
        .domain = package == NO_PACKAGE ? REPORT_DOMAIN_THREAD : REPORT_DOMAIN_PACKAGE,
        .is_gauge = strcmp(get_item_string(report->events, event, "kind"), "gauge") == 0,
        .includes_children = json_is_true(
            json_object_get(json_array_get(report->events, event), "includes_children")),
    };

    for (enum report_domain d = REPORT_DOMAIN_PROCESS; d < REPORT_DOMAIN_LIMIT; d++)
        if (strcmp(get_item_string(report->events, event, "domain"), domains[d].name) == 0)
            column.domain = d;
    return column;
}

long pmc__report_add_column(struct report *report, size_t event, int package)
{
    size_t count = report->column_count;

    for (size_t i = 0; i < count; i++)
        if (report->columns[i].event == event && report->columns[i].package == package)
            return (long)i;
    if (count == REPORT_MAX_COLUMNS) {
        pmc__report_fail(report, "more than %d columns", REPORT_MAX_COLUMNS);
        return -1;
    }
    struct column *columns = pmc__report_reserve(report, report->columns, count, sizeof *columns);
    if (!columns)
        return -1;
    report->columns = columns;
    columns[report->column_count++] = make_column(report, event, package);
    return (long)count;
}
