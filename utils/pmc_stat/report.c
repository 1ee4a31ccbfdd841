#include "report.h"

#include "simulate/simulate.h"

#include <math.h>
#include <string.h>

/* Welford's algorithm stays accurate when large counts differ little. A mean that omits a run that
 * was not counted is an estimate with coverage 0. */
void stats_add(struct stats *stats, double value, enum pmc_status status, double coverage)
{
    double deviation = value - stats->mean;

    if (status == PMC_NOT_COUNTED)
        coverage = 0;
    if (!stats->statuses || coverage < stats->coverage)
        stats->coverage = coverage;
    stats->statuses |= get_status_bit(status);
    if (status != PMC_NOT_COUNTED) {
        stats->mean += deviation / ++stats->run_count;
        stats->squared_deviations += deviation * (value - stats->mean);
    }
}

double stats_get_stddev(const struct stats *stats)
{
    return stats->run_count > 1 ? sqrt(stats->squared_deviations / (stats->run_count - 1)) : 0;
}

void columns_add_event(struct columns *columns, const struct pmc_event_info *event)
{
    size_t index = columns->event_count;

    TOOL_APPEND(columns->event_names, columns->event_count, event->name);
    TOOL_APPEND(columns->items, columns->count, (struct column){});
    struct column *column = &columns->items[index];
    memmove(column + 1, column, (columns->count - columns->event_count) * sizeof *column);
    *column = (struct column){event->name, event->unit, event};
}

void columns_add_metric(struct columns *columns, const struct pmc_metric *metric)
{
    for (size_t i = columns->event_count; i < columns->count; i++)
        if (strcmp(columns->items[i].name, metric->name) == 0)
            return;
    TOOL_APPEND(columns->items, columns->count,
                (struct column){metric->name, metric->unit, .metric = metric});
}

void columns_add_implied_metrics(struct columns *columns,
                                 bool (*is_eligible)(const struct pmc_metric *metric))
{
    struct pmc_value *zeros = TOOL_ALLOCATE(struct pmc_value, columns->event_count);
    struct pmc_metric_value value;

    for (size_t i = 0; pmc_metric_at(i); i++)
        for (auto metric = pmc_metric_at(i); metric; metric = metric->alternative)
            if (metric->event_count > 0 && (!is_eligible || is_eligible(metric)) &&
                pmc_metric_compute(metric, columns->event_names, zeros, columns->event_count, 1,
                                   &value) == 0)
                columns_add_metric(columns, metric);
    free(zeros);
}

size_t columns_find_event(const struct columns *columns, const char *name)
{
    for (size_t i = 0; i < columns->event_count; i++) {
        const struct pmc_event_info *event = columns->items[i].event;

        if (strcasecmp(name, event->name) == 0 || strcasecmp(name, event->canonical) == 0)
            return i;
    }
    return SIZE_MAX;
}

/* Returns the end of an event's label that says that it covers more than the scope, as in
 * "energy-pkg (socket-wide)", or nullptr. */
static const char *find_domain_suffix(const char *label)
{
    const char *parenthesis = strrchr(label, '(');

    return parenthesis && parenthesis > label && strstr(parenthesis, "-wide)") ? parenthesis - 1
                                                                               : nullptr;
}

static const char *find_metric_suffix(const struct columns *columns,
                                      const struct pmc_metric *metric)
{
    for (size_t i = 0; i < metric->event_count; i++) {
        size_t index = columns_find_event(columns, metric->events[i]);
        const char *suffix =
            index == SIZE_MAX ? nullptr : find_domain_suffix(columns->items[index].event->label);

        if (suffix)
            return suffix;
    }
    return "";
}

void columns_set_labels(struct columns *columns)
{
    for (struct column *column = columns->items; column < columns->items + columns->count; column++)
        column->label = column->event ? tool_check_alloc(strdup(column->event->label))
                                      : tool_format("%s%s", column->name,
                                                    find_metric_suffix(columns, column->metric));
}

void columns_free(struct columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        free(columns->items[i].label);
    free(columns->items);
    free(columns->event_names);
}

static struct row create_row(const struct columns *columns, const struct pmc_object *object)
{
    struct row row = {.stats = TOOL_ALLOCATE(struct stats, columns->count)};

    if (object) {
        row.object = *object;
        row.object.name = tool_check_alloc(strdup(object->name));
        row.object.command = tool_check_alloc(strdup(object->command));
    }
    return row;
}

static void free_row(struct row *row)
{
    free((char *)row->object.name);
    free((char *)row->object.command);
    free(row->stats);
}

struct report report_create(const struct options *options, const struct columns *columns)
{
    return (struct report){
        .options = options, .columns = columns, .total = create_row(columns, nullptr)};
}

void report_free(struct report *report)
{
    free_row(&report->total);
    for (size_t i = 0; i < report->part_count; i++)
        free_row(&report->parts[i]);
    free(report->parts);
    for (size_t i = 0; i < report->notes.count; i++)
        free(report->notes.items[i]);
}

const char *report_get_status_name(const struct report *report, const struct stats *stats)
{
    return report->simulation_errors && stats->run_count
               ? simulate_get_status_name(report->simulation_errors)
               : pmc_status_name(get_sum_status(stats->statuses));
}

static void add_to_row(const struct report *report, struct row *row, const struct pmc_value *values,
                       uint64_t elapsed_ns)
{
    const struct columns *columns = report->columns;
    struct pmc_value *marked = nullptr;

    if (report->execs && report->execs->reason) {
        marked = TOOL_ALLOCATE(struct pmc_value, columns->event_count);
        values = memcpy(marked, values, columns->event_count * sizeof *values);
        for (size_t i = 0; i < columns->event_count; i++)
            exec_watch_mark_value(report->execs, columns->items[i].event, &marked[i]);
    }
    for (size_t i = 0; i < columns->event_count; i++) {
        stats_add(&row->stats[i], (double)values[i].value, values[i].status, values[i].coverage);
        if (values[i].status != PMC_NOT_COUNTED)
            row->stats[i].last_count = values[i].value;
        row->stats[i].last_running_ns = values[i].time_running;
    }
    for (size_t i = columns->event_count; i < columns->count; i++) {
        struct pmc_metric_value metric = {.status = PMC_NOT_COUNTED};

        pmc_metric_compute(columns->items[i].metric, columns->event_names, values,
                           columns->event_count, elapsed_ns, &metric);
        stats_add(&row->stats[i], metric.value,
                  isfinite(metric.value) ? metric.status : PMC_NOT_COUNTED, metric.coverage);
    }
    free(marked);
}

/* A process may have different threads in each run, so this merges the two sorted lists. */
static void add_parts(struct report *report, const pmc_breakdown *parts, uint64_t elapsed_ns)
{
    struct row *rows = TOOL_ALLOCATE(struct row, report->part_count + pmc_breakdown_size(parts));
    size_t count = 0, old = 0;

    for (size_t i = 0; i < pmc_breakdown_size(parts); i++) {
        const struct pmc_object *object = pmc_breakdown_object(parts, i);

        while (old < report->part_count && report->parts[old].object.id < object->id)
            rows[count++] = report->parts[old++];
        bool is_known = old < report->part_count && report->parts[old].object.id == object->id;
        rows[count] = is_known ? report->parts[old++] : create_row(report->columns, object);
        add_to_row(report, &rows[count++], pmc_breakdown_values(parts, i), elapsed_ns);
    }
    while (old < report->part_count)
        rows[count++] = report->parts[old++];
    free(report->parts);
    report->parts = rows;
    report->part_count = count;
}

void report_add_run(struct report *report, const struct pmc_value *totals,
                    const pmc_breakdown *parts, uint64_t elapsed_ns)
{
    add_to_row(report, &report->total, totals, elapsed_ns);
    if (parts)
        add_parts(report, parts, elapsed_ns);
    stats_add(&report->elapsed_ns, (double)elapsed_ns, PMC_EXACT, 1);
}

void notes_add(struct notes *notes, char *message)
{
    bool is_new = message && notes->count < MAX_NOTES;

    for (size_t i = 0; is_new && i < notes->count; i++)
        is_new = strcmp(notes->items[i], message) != 0;
    if (is_new)
        notes->items[notes->count++] = message;
    else
        free(message);
}

void print_report(const struct report *report, FILE *out)
{
    /* With --interval, the totals follow at least one interval. */
    bool is_first = report->interval == 1 || !report->options->interval_ns;

    switch (report->options->format) {
    case FORMAT_TABLE:
        print_table(report, is_first, out);
        return;
    case FORMAT_JSON:
        print_json(report, out);
        return;
    case FORMAT_CSV:
        print_csv(report, is_first, out);
        break;
    case FORMAT_PERF_JSON:
    case FORMAT_PERF_CSV:
        print_perf(report, out);
    }
    /* These formats cannot contain the notes, which would corrupt them on the same stream. */
    for (size_t i = 0; out != stderr && i < report->notes.count; i++)
        tool_warn("%s", report->notes.items[i]);
}
