/* The runs, processes and threads of a report. */
#include "report/report.h"
#include "util/escape.h"

#include <stdarg.h>
#include <stdckdint.h>

bool pmc__report_fail(struct report *report, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(report->error, sizeof report->error, format, arguments);
    va_end(arguments);
    return false;
}

bool pmc__report_fail_memory(struct report *report)
{
    stpcpy(report->error, "out of memory");
    return false;
}

/* The capacity doubles whenever `count` reaches a power of two. */
static void *reserve_array(struct heap *heap, void *items, size_t count, size_t size)
{
    if (items && (count & (count - 1)) != 0)
        return items;
    return ckd_mul(&size, size, count ? 2 * count : 1) ? nullptr
                                                       : pmc__heap_reallocate(heap, items, size);
}

void *pmc__report_reserve(struct report *report, void *items, size_t count, size_t size)
{
    items = reserve_array(report->heap, items, count, size);
    if (!items)
        pmc__report_fail_memory(report);
    return items;
}

void pmc__report_clear_process(struct report *report, struct process *process)
{
    for (size_t t = 0; t < process->thread_count; t++)
        pmc__heap_free(report->heap, process->threads[t].rows);
    pmc__heap_free(report->heap, process->threads);
    json_decref(process->metadata);
    json_decref(process->labels);
    *process = (struct process){};
}

void pmc__report_free(struct report *report)
{
    for (size_t p = 0; p < report->process_count; p++)
        pmc__report_clear_process(report, &report->processes[p]);
    for (size_t r = 0; r < report->region_count; r++)
        pmc__heap_free(report->heap, report->regions[r].name);
    for (size_t m = 0; m < report->compiled_count; m++)
        pmc_metric_destroy(report->compiled_metrics[m]);
    free(report->compiled_metrics);
    free(report->processes);
    pmc__heap_free(report->heap, report->regions);
    pmc__heap_free(report->heap, report->columns);
    pmc__heap_free(report->heap, report->region_table.slots);
    json_decref(report->events);
    json_decref(report->metrics);
    json_decref(report->host_ids);
    json_decref(report->process_ids);
    json_decref(report->runs);
    *report = (struct report){};
}

static size_t get_ascii_length(const char *bytes)
{
    return (unsigned char)*bytes <= MAX_ASCII;
}

json_t *pmc__report_make_string(const char *bytes, size_t length)
{
    json_t *string = json_stringn(bytes, length);

    if (!string) {
        char *escaped = escape_bytes(bytes, length, get_ascii_length);
        string = json_string(escaped);
        free(escaped);
    }
    return string;
}

bool pmc__report_add_run(struct report *report, const char *run_id)
{
    if (!report->runs)
        report->runs = json_object();
    if (json_object_set(report->runs, run_id, json_true()) != 0)
        return pmc__report_fail_memory(report);
    report->last_run = json_object_iter_key(json_object_iter_at(report->runs, run_id));
    return true;
}

const char *pmc__report_get_run(const struct report *report)
{
    return json_object_size(report->runs) == 1
               ? json_object_iter_key(json_object_iter(report->runs))
               : "";
}

bool pmc__report_is_incomplete(const struct process *process)
{
    return process->state ? process->state->end == END_RUNNING
                          : json_is_true(json_object_get(process->metadata, "incomplete"));
}

uint64_t pmc__report_get_elapsed_ns(const struct process *process)
{
    if (process->state)
        return process->state->elapsed_ns;

    json_int_t elapsed_ns = get_json_integer(process->metadata, "elapsed_ns");
    return elapsed_ns > 0 ? (uint64_t)elapsed_ns : 0;
}

static bool register_host(struct report *report, const char *host)
{
    if (!report->host_ids)
        report->host_ids = json_object();

    json_int_t next_id = (json_int_t)json_object_size(report->host_ids);
    return json_object_get(report->host_ids, host) ||
           json_object_set_new_nocheck(report->host_ids, host, json_integer(next_id)) == 0 ||
           pmc__report_fail_memory(report);
}

struct process *pmc__report_add_process(struct report *report, json_t *metadata)
{
    const char *host = get_json_string(metadata, "host");
    const json_t *rank = json_object_get(metadata, "rank");

    if (!register_host(report, host))
        return nullptr;
    /* Not in the report's heap, where a leak checker would not see the JSON values. */
    struct process *processes =
        reserve_array(nullptr, report->processes, report->process_count, sizeof *processes);
    if (!processes) {
        pmc__report_fail_memory(report);
        return nullptr;
    }
    report->processes = processes;
    processes[report->process_count] = (struct process){
        .metadata = json_incref(metadata),
        .rank = json_is_integer(rank) ? json_integer_value(rank) : NO_RANK,
        .pid = get_json_integer(metadata, "pid"),
        .host = (size_t)get_json_integer(report->host_ids, host),
        .is_child = json_is_true(json_object_get(metadata, "child")),
    };
    return &processes[report->process_count++];
}

struct thread *pmc__report_add_thread(struct report *report, struct process *process)
{
    struct thread *threads =
        pmc__report_reserve(report, process->threads, process->thread_count, sizeof *threads);

    if (!threads)
        return nullptr;
    process->threads = threads;
    threads[process->thread_count] = (struct thread){.column_count = report->column_count};
    return &threads[process->thread_count++];
}
