#include "report.h"

#include "common/tool.h"
#include "simulate/simulate.h"
#include "util/compiler.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void report_free(struct report *report)
{
    map_free(&report->rows, nullptr);
    map_free(&report->stacks.stacks, nullptr);
    tasks_free(&report->tasks);
}

void report_add_event(struct report *report, const char *name, const char *modes, const char *unit)
{
    if (report->event_count == MAX_EVENTS)
        tool_fail_usage("at most %d events can be shown", MAX_EVENTS);
    report->events[report->event_count++] =
        (struct report_event){intern_string(name), intern_string(modes), intern_string(unit), 0};
}

struct row *report_get_row(struct report *report, const struct row_key *key)
{
    uint64_t fields[] = {(uintptr_t)key->task,
                         (uintptr_t)key->function,
                         (uintptr_t)key->module,
                         (uintptr_t)key->file,
                         key->start,
                         key->line};
    struct row *row = map_find_or_add(&report->rows, fields, sizeof fields,
                                      sizeof *row + report->event_count * sizeof *row->values);

    row->key = *key;
    return row;
}

void report_add_counts(struct report *report, const struct row_key *key, uint64_t samples,
                       const uint64_t *values)
{
    struct row *row = report_get_row(report, key);

    row->samples += samples;
    for (size_t i = 0; i < report->event_count; i++) {
        row->values[i] += values[i];
        report->events[i].total += values[i];
    }
}

void report_add_note(struct report *report, const char *format, ...)
{
    char note[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    if (report->note_count < MAX_NOTES)
        report->notes[report->note_count++] = intern_string(note);
}

static int compare_strings(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

/* Ties are broken by name, so that the order is deterministic. */
static int compare_rows(const void *first, const void *second)
{
    const struct row *a = *(const struct row *const *)first,
                     *b = *(const struct row *const *)second;
    int order;

    if ((order = COMPARE(b->inclusive, a->inclusive)) ||
        (order = COMPARE(b->values[0], a->values[0])) ||
        (order = compare_strings(a->key.function, b->key.function)) ||
        (order = compare_strings(a->key.module, b->key.module)) ||
        (order = compare_strings(a->key.file, b->key.file)))
        return order;
    return COMPARE(a->key.line, b->key.line)
               ?: a->key.task ? COMPARE(a->key.task->tid, b->key.task->tid)
                              : 0;
}

const struct row **report_sort_rows(const struct report *report, size_t max_count, size_t *count)
{
    const struct row **rows = (const struct row **)map_list_values(&report->rows);

    qsort(rows, report->rows.count, sizeof(const struct row *), compare_rows);
    *count = report->rows.count < max_count ? report->rows.count : max_count;
    return rows;
}

const char *report_get_status_name(const struct report *report)
{
    if (report->simulated)
        return simulate_get_status_name(report->simulation_errors);
    bool is_counted = report->sampling.samples || !report->sampling.gaps;
    return pmc_status_name(is_counted ? PMC_ESTIMATED : PMC_NOT_COUNTED);
}

double report_get_percent(const struct report *report, uint64_t events)
{
    return events ? 100 * (double)events / (double)report->events[0].total : 0;
}
