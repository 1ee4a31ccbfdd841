#include "report.h"

#include "common/text.h"
#include "launch/output_file.h"

#include <stdlib.h>

static void write_events(struct json_writer *json, const struct report *report)
{
    pmc__json_begin_array(json, "events");
    for (size_t i = 0; i < report->event_count; i++) {
        pmc__json_begin_object(json, nullptr);
        pmc__json_put_string(json, "name", report->events[i].name);
        pmc__json_put_uint(json, "value", report->events[i].total);
        pmc__json_put_string(json, "status", report_get_status_name(report));
        pmc__json_put_string(json, "unit", report->events[i].unit);
        pmc__json_put_string(json, "modes", report->events[i].modes);
        pmc__json_end_object(json);
    }
    pmc__json_end_array(json);
}

/* Event names are interned. A name that -e lists twice must be one key of "counts". */
static bool is_repeated_event(const struct report *report, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (report->events[i].name == report->events[index].name)
            return true;
    return false;
}

static void write_task(struct json_writer *json, unsigned split, const struct task *task)
{
    pmc__json_put_int(json, "pid", task->pid);
    pmc__json_put_string(json, "process", task->process->name);
    if (split & SPLIT_THREAD) {
        pmc__json_put_int(json, "tid", task->tid);
        pmc__json_put_string(json, "thread", task->name);
    }
}

static void write_row(struct json_writer *json, const struct report *report,
                      const struct options *options, const struct row *row)
{
    pmc__json_begin_object(json, nullptr);
    if (row->key.task)
        write_task(json, options->split, row->key.task);
    if (row->key.function)
        pmc__json_put_string(json, "function", row->key.function);
    if (options->split & SPLIT_LINE) {
        pmc__json_put_string(json, "file", row->key.file);
        if (row->key.file)
            pmc__json_put_uint(json, "line", row->key.line);
        else
            pmc__json_put_null(json, "line");
    }
    if (row->key.module)
        pmc__json_put_string(json, "module", row->key.module);
    if (!report->simulated)
        pmc__json_put_uint(json, "samples", row->samples);
    pmc__json_put_real(json, "percent", report_get_percent(report, row->values[0]));
    if (options->call_graph)
        pmc__json_put_real(json, "inclusive_percent", report_get_percent(report, row->inclusive));
    pmc__json_begin_object(json, "counts");
    for (size_t i = 0; i < report->event_count; i++)
        if (!is_repeated_event(report, i))
            pmc__json_put_uint(json, report->events[i].name, row->values[i]);
    pmc__json_end_object(json);
    pmc__json_end_object(json);
}

static void write_stacks(struct json_writer *json, const struct report *report)
{
    void **entries = folded_sort_stacks(&report->stacks);

    pmc__json_begin_array(json, "stacks");
    for (void **entry = entries; *entry; entry++) {
        struct folded_stack stack = folded_get_stack(*entry);

        pmc__json_begin_object(json, nullptr);
        pmc__json_put_strings(json, "frames", stack.names, stack.depth);
        pmc__json_put_uint(json, "count", stack.events);
        pmc__json_end_object(json);
    }
    pmc__json_end_array(json);
    free(entries);
}

static const char *get_rows_key(unsigned split)
{
    if (split & SPLIT_FUNCTION)
        return split & SPLIT_LINE ? "lines" : "functions";
    if (split & SPLIT_MODULE)
        return "modules";
    return split & SPLIT_THREAD ? "threads" : "processes";
}

void report_write_json(const struct report *report, const struct options *options, FILE *out)
{
    const struct pmc_sampler_info *info = &report->sampling;
    struct json_writer json = begin_json_document(out);
    size_t row_count;
    const struct row **rows = report_sort_rows(report, options->top, &row_count);

    output_put_command(&json, options->command);
    pmc__json_put_string(&json, "scope", options->scope);
    write_events(&json, report);
    pmc__json_put_strings(&json, "notes", report->notes, report->note_count);
    if (!report->simulated) {
        pmc__json_put_uint(&json, info->period ? "period" : "frequency",
                           info->period + info->frequency);
        pmc__json_put_uint(&json, "samples", info->samples);
        pmc__json_put_uint(&json, "lost", info->lost);
        pmc__json_put_uint(&json, "throttled", info->throttled);
        pmc__json_put_real(&json, "coverage", info->coverage);
        pmc__json_put_bool(&json, "complete", !info->gaps && !info->lost && !info->throttled);
        pmc__json_put_uint(&json, "precision", info->precision);
    }
    pmc__json_begin_array(&json, get_rows_key(options->split));
    for (size_t i = 0; i < row_count; i++)
        write_row(&json, report, options, rows[i]);
    pmc__json_end_array(&json);
    if (options->call_graph)
        write_stacks(&json, report);
    end_json_document(&json);
    free(rows);
}
