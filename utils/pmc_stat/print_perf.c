/* Prints the report in the formats of perf stat -x and -j: one line for each event, which also has
 * the first metric that is derived from it. Each other metric has a line without an event. */
#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

enum { FIELD_SIZE = 64 };

struct line {
    const struct report *report;
    struct json_writer json; /* with FORMAT_PERF_JSON */
    bool has_fields;
    FILE *out;
};

static bool is_json(const struct line *line)
{
    return line->report->options->format == FORMAT_PERF_JSON;
}

/* Prints a field of -x, without quotes. */
[[gnu::format(printf, 2, 3)]] static void print_field(struct line *line, const char *format, ...)
{
    va_list arguments;

    fputs(line->has_fields ? line->report->options->separator : "", line->out);
    line->has_fields = true;
    va_start(arguments, format);
    vfprintf(line->out, format, arguments);
    va_end(arguments);
}

static void put_string(struct line *line, const char *key, const char *value)
{
    if (is_json(line)) {
        pmc__json_put_string(&line->json, key, value);
        return;
    }
    char *field = strcmp(line->report->options->separator, ",") == 0 ? format_csv_field(value)
                                                                     : escape_unprintable(value);
    print_field(line, "%s", field);
    free(field);
}

static void put_integer(struct line *line, const char *key, uint64_t value)
{
    if (is_json(line))
        pmc__json_put_uint(&line->json, key, value);
    else
        print_field(line, "%" PRIu64, value);
}

static void put_real(struct line *line, const char *key, double value, int decimal_count,
                     const char *suffix)
{
    if (is_json(line))
        pmc__json_put_real(&line->json, key, value);
    else
        print_field(line, "%.*f%s", decimal_count, value, suffix);
}

static long read_topology_id(const struct pmc_object *object, const char *file)
{
    char path[2 * FIELD_SIZE], contents[FIELD_SIZE] = "";

    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%ld/topology/%s",
             strtol(object->cpus, nullptr, 10), file);
    FILE *stream = fopen(path, "re");
    if (stream) {
        contents[fread(contents, 1, sizeof contents - 1, stream)] = '\0';
        fclose(stream);
    }
    long id = strtol(contents, nullptr, 10);
    return id < 0 ? 0 : id;
}

static void put_object(struct line *line, const struct pmc_object *object)
{
    const char *key = pmc_level_name(object->level);
    char name[FIELD_SIZE];

    switch (object->level) {
    case PMC_LEVEL_THREAD:
        snprintf(name, sizeof name, "%s-%d", object->command, object->id);
        break;
    case PMC_LEVEL_CPU:
        snprintf(name, sizeof name, "%s%d", is_json(line) ? "" : "CPU", object->id);
        break;
    case PMC_LEVEL_CORE:
        snprintf(name, sizeof name, "S%ld-D%ld-C%d",
                 read_topology_id(object, "physical_package_id"),
                 read_topology_id(object, "die_id"), object->os_id);
        break;
    case PMC_LEVEL_NUMA:
        key = "node";
        snprintf(name, sizeof name, "N%d", object->os_id);
        break;
    case PMC_LEVEL_SOCKET:
        snprintf(name, sizeof name, "S%d", object->os_id);
        break;
    default:
        snprintf(name, sizeof name, "%s", object->name);
    }
    put_string(line, key, name);
    if (object->level > PMC_LEVEL_CPU)
        put_integer(line, "aggregate-number", object->cpu_count);
}

static void put_count(struct line *line, const struct column *column, const struct stats *stats)
{
    bool is_clock = strcmp(column->unit, "ns") == 0 && strstr(column->event->canonical, "-clock");
    bool is_energy = strcmp(column->unit, "nJ") == 0;
    double divisor = is_clock ? 1e6 : is_energy ? 1e9 : 1;
    int decimal_count = is_json(line) ? 6 : divisor > 1 ? 2 : 0;
    const char *unit = strcmp(column->unit, "count") == 0 ? "" : column->unit;
    char value[FIELD_SIZE] = "<not counted>";

    if (stats->run_count == 1 && divisor == 1)
        snprintf(value, sizeof value, "%" PRIu64 "%s", stats->last_count,
                 is_json(line) ? ".000000" : "");
    else if (stats->run_count)
        snprintf(value, sizeof value, "%.*f", decimal_count, stats->mean / divisor);
    put_string(line, "counter-value", value);
    put_string(line, "unit", is_clock ? "msec" : is_energy ? "Joules" : unit);
    put_string(line, "event", column->label);
}

static void put_event(struct line *line, const struct column *column, const struct stats *stats)
{
    const struct options *options = line->report->options;

    put_count(line, column, stats);
    if (options->cgroup)
        put_string(line, "cgroup", options->cgroup);
    /* As in perf, this is the standard error of the mean. */
    if (options->run_count > 1)
        put_real(line, "variance",
                 stats->mean > 0
                     ? 100 * stats_get_stddev(stats) / sqrt(stats->run_count) / stats->mean
                     : 0,
                 2, "%");
    put_integer(line, "event-runtime", stats->last_running_ns);
    /* An estimate is never shown as 100%, because nothing else marks it here. */
    bool is_estimate = get_sum_status(stats->statuses) == PMC_ESTIMATED;
    put_real(line, "pcnt-running", fmin(100 * stats->coverage, is_estimate ? 99.99 : 100), 2, "");
}

static void put_empty_fields(struct line *line, size_t count)
{
    while (!is_json(line) && count-- > 0)
        put_string(line, nullptr, "");
}

static void put_metric(struct line *line, const struct column *column, const struct stats *stats)
{
    char *unit = tool_format("%s%s%s", column->unit, *column->unit ? "  " : "", column->label);

    put_real(line, "metric-value", stats->run_count ? stats->mean : NAN, 3, "");
    put_string(line, "metric-unit", unit);
    free(unit);
}

/* `event` and `metric` are column indices, of which one may be SIZE_MAX. */
static void print_line(const struct report *report, const struct row *row, size_t event,
                       size_t metric, FILE *out)
{
    enum { EVENT_FIELD_COUNT = 5, METRIC_FIELD_COUNT = 2 };
    const struct options *options = report->options;
    struct line line = {report, .out = out};

    if (is_json(&line)) {
        line.json = pmc__json_open(out, JSON_STYLE_SPACED);
        pmc__json_begin_object(&line.json, nullptr);
    }
    if (report->interval)
        put_real(&line, "interval", (double)report->end_ns / 1e9, 9, "");
    if (row->object.name)
        put_object(&line, &row->object);
    if (event != SIZE_MAX)
        put_event(&line, &report->columns->items[event], &row->stats[event]);
    else
        put_empty_fields(&line,
                         (size_t)EVENT_FIELD_COUNT + !!options->cgroup + (options->run_count > 1));
    if (metric != SIZE_MAX)
        put_metric(&line, &report->columns->items[metric], &row->stats[metric]);
    else
        put_empty_fields(&line, METRIC_FIELD_COUNT);
    if (is_json(&line))
        end_json_document(&line.json);
    else
        fputc('\n', out);
}

/* Returns the column of the first metric whose first event is that of column `event`, or SIZE_MAX.
 */
static size_t find_derived_metric(const struct columns *columns, size_t event)
{
    for (size_t i = columns->event_count; i < columns->count; i++) {
        const struct pmc_metric *metric = columns->items[i].metric;

        if (metric->event_count > 0 && columns_find_event(columns, metric->events[0]) == event)
            return i;
    }
    return SIZE_MAX;
}

static void print_row(const struct report *report, const struct row *row, FILE *out)
{
    const struct columns *columns = report->columns;
    bool *is_printed = TOOL_ALLOCATE(bool, columns->count);

    for (size_t i = 0; i < columns->event_count; i++) {
        size_t metric = find_derived_metric(columns, i);

        print_line(report, row, i, metric, out);
        if (metric != SIZE_MAX)
            is_printed[metric] = true;
    }
    for (size_t i = columns->event_count; i < columns->count; i++)
        if (!is_printed[i])
            print_line(report, row, SIZE_MAX, i, out);
    free(is_printed);
}

/* perf prints no total after intervals or beside a breakdown. */
void print_perf(const struct report *report, FILE *out)
{
    if (report->options->interval_ns && !report->interval)
        return;
    for (size_t i = 0; i < report->part_count; i++)
        print_row(report, &report->parts[i], out);
    if (!report->options->has_breakdown)
        print_row(report, &report->total, out);
}
