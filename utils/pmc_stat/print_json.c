/* Prints the report as one JSON document. With --interval, each document is one line. */
#include "report.h"

#include "launch/output_file.h"

#include <math.h>
#include <string.h>

/* The rendered members of a column that precede and follow a single exact value. */
struct column_template {
    struct json_writer prefix, suffix;
};

struct printer {
    struct json_writer json;
    struct column_template *templates; /* one for each column; nullptr for a report of one row */
    const struct report *report;
    unsigned indent; /* of the keys of the current row, in spaces */
};

/* Starts the next value on a new line, unless the document must be one line. */
static void break_line(struct printer *printer, unsigned indent)
{
    static const char *const line_breaks[] = {[2] = "\n  ", [4] = "\n    ", [6] = "\n      "};

    printer->json.line_break = printer->report->options->interval_ns ? " " : line_breaks[indent];
}

static void put_value_attributes(struct json_writer *json, const struct report *report,
                                 const struct column *column, const struct stats *stats)
{
    pmc__json_put_string(json, "status", report_get_status_name(report, stats));
    pmc__json_put_real(json, "coverage", stats->coverage);
    if (stats->run_count > 1)
        pmc__json_put_real(json, "stddev", stats_get_stddev(stats));
    pmc__json_put_string(json, "unit", column->unit);
    if (column->event) {
        pmc__json_put_string(json, "modes", column->event->modes);
        pmc__json_put_string(json, "source", column->event->component);
        pmc__json_put_bool(json, "per_package", column->event->flags & PMC_EVENT_PER_PACKAGE);
        if (column->event->flags & PMC_EVENT_GAUGE)
            pmc__json_put_bool(json, "gauge", true);
    } else if (column->metric->parent) {
        pmc__json_put_string(json, "parent", column->metric->parent);
    }
    pmc__json_put_string(json, "label", column->label);
}

static void init_template(struct column_template *template, const struct report *report,
                          const struct column *column, const struct stats *stats)
{
    template->prefix = pmc__json_open(nullptr, JSON_STYLE_SPACED);
    pmc__json_put_string(&template->prefix, "name", column->name);
    template->suffix = pmc__json_open(nullptr, JSON_STYLE_SPACED);
    template->suffix.needs_comma = true;
    put_value_attributes(&template->suffix, report, column, stats);
    if (template->prefix.failed || template->suffix.failed)
        tool_fail("out of memory");
}

static void put_rendered_members(struct json_writer *json, const struct json_writer *members)
{
    while (json->capacity - json->length < members->length)
        if (!json->flush(json))
            tool_fail("out of memory");
    memcpy(json->buffer + json->length, members->buffer, members->length);
    json->length += members->length;
    json->needs_comma = true;
}

static void put_column(struct printer *printer, size_t index, const struct stats *stats)
{
    struct json_writer *json = &printer->json;
    const struct column *column = &printer->report->columns->items[index];
    struct column_template *template =
        printer->templates && stats_is_single_exact(stats) ? &printer->templates[index] : nullptr;

    if (template && !template->prefix.buffer)
        init_template(template, printer->report, column, stats);
    break_line(printer, printer->indent + 2);
    pmc__json_begin_object(json, nullptr);
    if (template)
        put_rendered_members(json, &template->prefix);
    else
        pmc__json_put_string(json, "name", column->name);
    if (stats->run_count == 1 && column->event)
        pmc__json_put_uint(json, "value", stats->last_count);
    else
        pmc__json_put_real(json, "value", stats->run_count ? stats->mean : NAN);
    if (template)
        put_rendered_members(json, &template->suffix);
    else
        put_value_attributes(json, printer->report, column, stats);
    pmc__json_end_object(json);
}

static void put_columns(struct printer *printer, const char *key, const struct row *row,
                        size_t begin, size_t end)
{
    break_line(printer, printer->indent);
    pmc__json_begin_array(&printer->json, key);
    for (size_t i = begin; i < end; i++)
        put_column(printer, i, &row->stats[i]);
    pmc__json_end_array(&printer->json);
}

static void put_row(struct printer *printer, const struct row *row)
{
    const struct columns *columns = printer->report->columns;

    put_columns(printer, "events", row, 0, columns->event_count);
    put_columns(printer, "metrics", row, columns->event_count, columns->count);
}

static void put_breakdown(struct printer *printer)
{
    struct json_writer *json = &printer->json;
    const struct report *report = printer->report;

    break_line(printer, printer->indent);
    pmc__json_put_string(json, "by", pmc_level_name(report->options->level));
    break_line(printer, printer->indent);
    pmc__json_begin_array(json, "parts");
    printer->indent += 2;
    printer->templates = TOOL_ALLOCATE(struct column_template, report->columns->count);
    for (size_t i = 0; i < report->part_count; i++) {
        const struct pmc_object *object = &report->parts[i].object;

        break_line(printer, printer->indent);
        pmc__json_begin_object(json, nullptr);
        pmc__json_put_string(json, "name", object->name);
        pmc__json_put_uint(json, "id", (uint64_t)object->id);
        if (object->level == PMC_LEVEL_THREAD) {
            pmc__json_put_string(json, "command", object->command);
            pmc__json_put_bool(json, "with_descendants", object->flags & PMC_OBJECT_DESCENDANTS);
        } else {
            pmc__json_put_string(json, "cpus", object->cpus);
        }
        put_row(printer, &report->parts[i]);
        pmc__json_end_object(json);
    }
    pmc__json_end_array(json);
    for (size_t i = 0; i < report->columns->count; i++) {
        free(printer->templates[i].prefix.buffer);
        free(printer->templates[i].suffix.buffer);
    }
    free(printer->templates);
}

static void put_time(struct printer *printer, const char *key, const struct stats *stats)
{
    if (!stats->run_count)
        return;
    break_line(printer, printer->indent);
    pmc__json_put_int(&printer->json, key, llround(stats->mean));
}

static void put_run_metadata(struct printer *printer)
{
    struct json_writer *json = &printer->json;
    const struct report *report = printer->report;

    output_put_command(json, report->options->command);
    pmc__json_put_string(json, "scope", report->options->scope);
    pmc__json_put_uint(json, "runs", report->elapsed_ns.run_count);
    break_line(printer, printer->indent);
    pmc__json_put_strings(json, "notes", (const char *const *)report->notes.items,
                          report->notes.count);
    put_time(printer, "user_ns", &report->user_ns);
    put_time(printer, "system_ns", &report->system_ns);
}

void print_json(const struct report *report, FILE *out)
{
    struct printer printer = {pmc__json_open(out, JSON_STYLE_SPACED), .report = report,
                              .indent = 2};
    struct json_writer *json = &printer.json;

    pmc__json_begin_object(json, nullptr);
    if (report->interval) {
        pmc__json_put_uint(json, "interval", report->interval);
        pmc__json_put_uint(json, "end_ns", report->end_ns);
    } else {
        put_run_metadata(&printer);
    }
    if (!report->options->simulate)
        put_time(&printer, "elapsed_ns", &report->elapsed_ns);
    if (!report->options->simulate && report->elapsed_ns.run_count > 1)
        pmc__json_put_real(json, "elapsed_stddev_ns", stats_get_stddev(&report->elapsed_ns));
    put_row(&printer, &report->total);
    if (report->options->has_breakdown)
        put_breakdown(&printer);
    end_json_document(json);
}
