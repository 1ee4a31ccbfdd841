#include "report.h"

#include "common/table.h"
#include "common/text.h"
#include "launch/output_file.h"
#include "simulate/simulate.h"

#include <stdlib.h>
#include <string.h>

static void put_printable(const char *string, FILE *out)
{
    char *printable = escape_unprintable(string);

    fputs(printable, out);
    free(printable);
}

static void write_title(const struct options *options, FILE *out)
{
    fputs("Profile of", out);
    output_print_command(
        options->scope ? (char *[]){(char *)options->scope, nullptr} : options->command, out);
    fputc('\n', out);
}

static void write_sampling(const struct report *report, FILE *out)
{
    static const char *const modes[] = {"user mode", "kernel mode", "user and kernel mode"};
    const struct report_event *event = &report->events[0];
    const struct pmc_sampler_info *info = &report->sampling;
    bool is_time = strcmp(event->unit, "ns") == 0;
    char count[COUNT_STRING_SIZE];

    fprintf(out, "%s sample%s of ", format_count(count, info->samples),
            info->samples == 1 ? "" : "s");
    put_printable(event->name, out);
    fprintf(out, " in %s, ", modes[event->modes[1] ? 2 : event->modes[0] == 'k']);
    if (info->frequency)
        fprintf(out, "at %s Hz", format_count(count, info->frequency));
    else
        fprintf(out, "one every %s%s", format_count(count, info->period), is_time ? " ns" : "");
    bool is_lower_bound = info->lost || info->throttled ||
                          info->gaps & ~(unsigned)PMC_GAP_MULTIPLEXED ||
                          (info->gaps && !info->samples);
    const char *qualifier = is_lower_bound ? "at least" : "about";
    if (is_time)
        fprintf(out, ": %s %.3f s of CPU time", qualifier, (double)event->total / 1e9);
    else
        fprintf(out, ": %s %s events", qualifier, format_count(count, event->total));
    if (info->coverage < 1)
        fprintf(out, " (%d%% coverage)", (int)(100 * info->coverage));
    fputc('\n', out);
}

/* A simulation has a column for each event; sampling has one for the samples. */
static void add_heading(struct table *table, const struct report *report,
                        const struct options *options)
{
    unsigned split = options->split;
    char count[COUNT_STRING_SIZE];

    table_add_string(table, options->call_graph ? "inclusive" : "");
    table_add_string(table, options->call_graph ? "self" : "share");
    for (size_t i = 0; i < report->event_count; i++)
        table_add_cell(table, "%s", report->simulated ? report->events[i].name : "samples");
    table_add_string(table, split & SPLIT_PROCESS ? "pid" : "");
    table_add_string(table, split & SPLIT_THREAD ? "tid" : "");
    table_add_string(table, split & SPLIT_THREAD    ? "thread"
                            : split & SPLIT_PROCESS ? "process"
                                                    : "");
    table_add_string(table, split & SPLIT_MODULE && !report->simulated ? "module" : "");
    table_add_string(table, split & SPLIT_LINE ? "line" : "");
    table_add_string(table, split & SPLIT_FUNCTION ? "function" : "");
    if (!report->simulated)
        return;
    table_add_string(table, "");
    table_add_cell(table, "total");
    for (size_t i = 0; i < report->event_count; i++)
        table_add_cell(table, "%s", format_count(count, report->events[i].total));
    table_end_row(table);
}

static void add_id_cell(struct table *table, const int *id)
{
    if (id)
        table_add_cell(table, "%d", *id);
    else
        table_add_string(table, "");
}

static void add_task_cells(struct table *table, unsigned split, const struct task *task)
{
    add_id_cell(table, task ? &task->pid : nullptr);
    add_id_cell(table, task && split & SPLIT_THREAD ? &task->tid : nullptr);
    table_add_string(table, task ? task_get_name(task) : "");
}

/* The function comes last, because a C++ name can be longer than the terminal. */
static void add_row(struct table *table, const struct report *report, const struct options *options,
                    const struct row *row)
{
    const struct row_key *key = &row->key;
    char count[COUNT_STRING_SIZE];

    if (options->call_graph)
        table_add_cell(table, "%.2f%%", report_get_percent(report, row->inclusive));
    else
        table_add_string(table, "");
    table_add_cell(table, "%.2f%%", report_get_percent(report, row->values[0]));
    for (size_t i = 0; i < report->event_count; i++)
        table_add_cell(table, "%s",
                       format_count(count, report->simulated ? row->values[i] : row->samples));
    add_task_cells(table, options->split, key->task);
    table_add_cell(table, "%s", key->module ? basename(key->module) : "");
    if (key->file)
        table_add_cell(table, "%s:%u", basename(key->file), key->line);
    else
        table_add_cell(table, "%s", options->split & SPLIT_LINE ? "?" : "");
    table_add_cell(table, "%s", key->function ?: "");
}

static void write_table(const struct report *report, const struct options *options, FILE *out)
{
    static const char key_alignment[] = "rrllll";
    char alignment[2 + MAX_EVENTS + sizeof key_alignment];
    size_t count;
    const struct row **rows = report_sort_rows(report, options->top, &count);

    memset(alignment, 'r', 2 + report->event_count);
    memcpy(alignment + 2 + report->event_count, key_alignment, sizeof key_alignment);
    struct table *table = table_create(alignment);
    add_heading(table, report, options);
    for (size_t i = 0; i < count; i++)
        add_row(table, report, options, rows[i]);
    fputc('\n', out);
    table_print(table, out);
    if (count < report->rows.count)
        fprintf(out, "and %zu more (-n 0 shows all)\n", report->rows.count - count);
    free(rows);
}

void report_write_text(const struct report *report, const struct options *options, FILE *out)
{
    write_title(options, out);
    if (report->simulated)
        fprintf(out, "All counts are %s: " SIMULATED_MACHINE "\n", report_get_status_name(report));
    else
        write_sampling(report, out);
    if (report->rows.count)
        write_table(report, options, out);
    if (report->rows.count && options->call_graph)
        report_write_call_tree(report, out);
    for (size_t i = 0; i < report->note_count; i++) {
        fputs(i ? "Note: " : "\nNote: ", out);
        put_printable(report->notes[i], out);
        fputc('\n', out);
    }
}
