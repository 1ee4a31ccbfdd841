/* Writes a report in the format of docs/report-format.md, one record at a time. */
#include "report/partial.h"
#include "util/json_writer.h"

#include <signal.h>
#include <string.h>

constexpr size_t INITIAL_BUFFER_SIZE = 4096;

static const char uncovered_warning[] =
    "other threads did work that no region covers. A region counts only the thread that entered "
    "it: begin and end it inside the parallel block, on every thread; use pmc_run or preload "
    "libpmcapi_omp for OpenMP; or set PMC_SCOPE=process. "
    "(The CPU time of busy-waiting threads counts as work.)";

struct report_writer {
    struct json_writer json;
    struct summary *summary;
    uint32_t *file_indexes; /* for each region, its index in the file's "regions" */
    const char **path;      /* the names of the last region written and of its ancestors */
    const void *partials;   /* the totals of a job that is merged in pieces, or nullptr */
    uint64_t *piece_ends;   /* receives the offset at which each piece ends, unless nullptr */
    bool is_schema;
};

/* The per-event fields of a total or a row. In a total, those from FIELD_SELF_STATUS on list only
 * the events for which has_field() is true, and are omitted if there are none. */
enum field {
    FIELD_COUNTS,
    FIELD_SELF_COUNTS,
    FIELD_STATUS,
    FIELD_SELF_STATUS,
    FIELD_COVERAGE,
    FIELD_PARTIAL,
    FIELD_LIMIT,
};

static const char *const field_keys[FIELD_LIMIT] = {
    "counts", "self_counts", "status", "self_status", "coverage", "partial",
};

static bool has_field(const struct event_total *sum, enum field field)
{
    return field == FIELD_SELF_STATUS ? sum->self.status != sum->all.status
           : field == FIELD_COVERAGE  ? sum->all.status == PMC_ESTIMATED
                                      : field != FIELD_PARTIAL || sum->is_partial;
}

static void put_field(struct json_writer *json, const char *key, const struct event_total *sum,
                      enum field field)
{
    struct count_value count =
        field == FIELD_SELF_COUNTS || field == FIELD_SELF_STATUS ? sum->self : sum->all;

    if (field == FIELD_PARTIAL)
        pmc__json_put_bool(json, key, true);
    else if (field == FIELD_COVERAGE) /* rounded down, so that only full coverage is 1.0 */
        pmc__json_put_real(json, key, (double)(long)(sum->coverage * 1e6) / 1e6);
    else if (field == FIELD_STATUS || field == FIELD_SELF_STATUS)
        pmc__json_put_string(json, key, pmc_status_name(count.status));
    else if (count.status == PMC_NOT_COUNTED)
        pmc__json_put_null(json, key);
    else
        pmc__json_put_uint(json, key, count.value);
}

static void put_rank(struct json_writer *json, const char *key, json_int_t rank)
{
    if (rank == NO_RANK)
        pmc__json_put_null(json, key);
    else
        pmc__json_put_int(json, key, rank);
}

static void put_nonzero(struct json_writer *json, const char *key, uint64_t value)
{
    if (value)
        pmc__json_put_uint(json, key, value);
}

static void put_communication(struct json_writer *json, const struct communication *communication)
{
    put_nonzero(json, "wait_ns", get_wait_ns(communication));
    put_nonzero(json, "mpi_wait_ns", communication->mpi_wait_ns);
    put_nonzero(json, "openmp_wait_ns", communication->openmp_wait_ns);
    put_nonzero(json, "sent_bytes", communication->sent_bytes);
    put_nonzero(json, "received_bytes", communication->received_bytes);
}

static void put_calls_and_times(struct json_writer *json, const struct total *total)
{
    pmc__json_put_uint(json, "calls", total->calls);
    put_nonzero(json, "open", total->open);
    pmc__json_put_uint(json, "wall_ns", total->wall_ns);
    pmc__json_put_uint(json, "self_ns", total->self_ns);
    put_communication(json, &total->communication);
    if (total->has_call_range) {
        pmc__json_put_uint(json, "min_call_ns", total->min_call_ns);
        pmc__json_put_uint(json, "max_call_ns", total->max_call_ns);
    }
}

static void put_total(struct json_writer *json, const struct summary *summary,
                      const struct total *total)
{
    put_calls_and_times(json, total);
    for (enum field field = 0; field < FIELD_LIMIT; field++) {
        size_t e = 0;
        while (e < summary->event_count && !has_field(&total->events[e], field))
            e++;
        if (e == summary->event_count && field >= FIELD_SELF_STATUS)
            continue;
        pmc__json_begin_object(json, field_keys[field]);
        for (; e < summary->event_count; e++)
            if (has_field(&total->events[e], field))
                put_field(json, summary->event_names[e], &total->events[e], field);
        pmc__json_end_object(json);
    }
}

/* Writes the metrics of the summary's last sum. */
static void put_metrics(struct json_writer *json, struct summary *summary)
{
    const json_t *metrics = summary->report->metrics;
    bool is_exact = true;

    pmc__json_begin_object(json, "metrics");
    for (size_t m = 0; m < summary->metric_count; m++) {
        struct pmc_metric_value value = pmc__summary_get_metric(summary, m, false);
        pmc__json_put_real(json, get_item_string(metrics, m, "name"), value.value);
        is_exact &= value.status == PMC_EXACT;
    }
    pmc__json_end_object(json);
    if (is_exact)
        return;
    pmc__json_begin_object(json, "metric_status");
    for (size_t m = 0; m < summary->metric_count; m++) {
        enum pmc_status status = pmc__summary_get_metric(summary, m, false).status;
        if (status != PMC_EXACT)
            pmc__json_put_string(json, get_item_string(metrics, m, "name"),
                                 pmc_status_name(status));
    }
    pmc__json_end_object(json);
}

static void put_distribution(struct json_writer *json, const char *key,
                             struct partial_distribution values, enum grouping grouping)
{
    if (!values.count) {
        pmc__json_put_null(json, key);
        return;
    }
    pmc__json_begin_object(json, key);
    pmc__json_put_uint(json, "min", values.min);
    pmc__json_put_real(json, "mean", values.sum / (double)values.count);
    pmc__json_put_uint(json, "max", values.max);
    put_rank(json, "max_rank", values.max_rank);
    if (values.max_rank == NO_RANK)
        pmc__json_put_int(json, "max_pid", values.max_pid);
    if (grouping == BY_THREAD)
        pmc__json_put_int(json, "max_thread", values.max_thread);
    pmc__json_end_object(json);
}

static struct partial_distribution get_distribution(const struct report_writer *writer,
                                                    uint32_t region, enum grouping grouping,
                                                    long quantity)
{
    struct summary *summary = writer->summary;

    if (!writer->partials)
        return pmc__partial_get_distribution(summary, pmc__summary_get_entries(summary, region),
                                             grouping, quantity);

    const struct partial_total *partial = get_partial(summary, writer->partials, region);
    return quantity == WALL_TIME   ? partial->wall_times[grouping]
           : quantity == WORK_TIME ? partial->work_times[grouping]
                                   : partial->events[quantity].distributions[grouping];
}

static void put_distributions(struct report_writer *writer, uint32_t region, enum grouping grouping)
{
    struct json_writer *json = &writer->json;
    struct partial_distribution times = get_distribution(writer, region, grouping, WALL_TIME);

    pmc__json_begin_object(json, grouping == BY_THREAD ? "threads" : "ranks");
    pmc__json_put_uint(json, "count", times.count);
    put_distribution(json, "wall_ns", times, grouping);
    put_distribution(json, "work_ns", get_distribution(writer, region, grouping, WORK_TIME),
                     grouping);
    pmc__json_begin_object(json, "counts");
    for (size_t e = 0; e < writer->summary->event_count; e++)
        put_distribution(json, writer->summary->event_names[e],
                         get_distribution(writer, region, grouping, (long)e), grouping);
    pmc__json_end_object(json);
    pmc__json_end_object(json);
}

static void put_rank_totals(struct json_writer *json, struct summary *summary,
                            struct entries entries)
{
    while (entries.count) {
        struct entries rank_entries = pmc__summary_pop_group(&entries, BY_RANK);
        pmc__json_begin_object(json, nullptr);
        put_rank(json, "rank", rank_entries.items->process->rank);
        pmc__json_put_int(json, "pid", rank_entries.items->process->pid);
        put_total(json, summary, pmc__summary_sum(summary, rank_entries));
        pmc__json_end_object(json);
    }
}

static void end_piece(struct report_writer *writer)
{
    if (writer->piece_ends)
        *writer->piece_ends++ = writer->json.length;
}

static void put_region_totals(struct report_writer *writer, uint32_t region)
{
    struct json_writer *json = &writer->json;
    struct summary *summary = writer->summary;
    struct entries entries = pmc__summary_get_entries(summary, region);
    const struct partial_total *partial =
        writer->partials ? get_partial(summary, writer->partials, region) : nullptr;
    const struct total *total =
        partial ? pmc__partial_load(summary, partial) : pmc__summary_sum(summary, entries);

    put_total(json, summary, total);
    if (get_wait_ns(&total->communication) == 0)
        pmc__json_put_uint(json, "wait_ns", 0);
    if (summary->metric_count)
        put_metrics(json, summary);
    if ((partial ? partial->entry_count : entries.count) > 1)
        put_distributions(writer, region, BY_THREAD);
    if (partial ? summary->report->ranks <= 1 : summary->report->process_count <= 1) {
        end_piece(writer);
        return;
    }
    put_distributions(writer, region, BY_RANK);
    pmc__json_begin_array(json, "by_rank");
    put_rank_totals(json, summary, entries);
    end_piece(writer);
    pmc__json_end_array(json);
}

static void put_region(struct report_writer *writer, uint32_t index)
{
    struct json_writer *json = &writer->json;
    const struct region *region = &writer->summary->report->regions[index];

    json->line_break = "\n ";
    pmc__json_begin_object(json, nullptr);
    if (region->kind != REGION_USER)
        pmc__json_put_string(json, "kind", pmc__report_get_kind_name(region->kind));
    /* Regions are written in preorder, so `path` already begins with the names of the ancestors. */
    writer->path[region->depth - 1] = region->name;
    pmc__json_put_strings(json, "path", writer->path, region->depth);
    if (!writer->is_schema)
        put_region_totals(writer, index);
    pmc__json_end_object(json);
}

static void put_row(struct report_writer *writer, const struct row *row, size_t column_count)
{
    struct json_writer *json = &writer->json;
    enum field last_field = FIELD_SELF_COUNTS;
    struct total times = get_row_times(row, nullptr);

    for (size_t c = 0; c < column_count; c++)
        if (row->counts[c].status != PMC_EXACT || row->counts[c].self_status != PMC_EXACT)
            last_field = FIELD_COVERAGE;
    json->line_break = "\n   ";
    pmc__json_begin_object(json, nullptr);
    pmc__json_put_uint(json, "region", writer->file_indexes[row->region]);
    put_calls_and_times(json, &times);
    for (enum field field = 0; field <= last_field; field++) {
        pmc__json_begin_array(json, field_keys[field]);
        for (const struct count *count = row->counts; count < row->counts + column_count; count++) {
            struct event_total sum = {.all = {count->value, count->status},
                                      .self = {count->self, count->self_status},
                                      .coverage = (double)count->coverage};
            put_field(json, nullptr, &sum, field);
        }
        pmc__json_end_array(json);
    }
    pmc__json_end_object(json);
}

static void put_thread(struct report_writer *writer, const struct thread *thread)
{
    struct json_writer *json = &writer->json;

    json->line_break = "\n  ";
    pmc__json_begin_object(json, nullptr);
    pmc__json_put_int(json, "thread", thread->number);
    pmc__json_put_int(json, "tid", thread->tid);
    if (thread->joined)
        pmc__json_put_int(json, "joined", thread->joined);
    pmc__json_begin_array(json, "rows");
    for (size_t i = 0; i < thread->row_count; i++)
        put_row(writer, pmc__report_get_row(thread, i), thread->column_count);
    pmc__json_end_array(json);
    pmc__json_end_object(json);
}

static void put_note(struct json_writer *json, struct note note)
{
    pmc__json_begin_object(json, nullptr);
    pmc__json_put_string(json, "text", note.text);
    pmc__json_put_uint(json, "times", note.times);
    pmc__json_end_object(json);
}

static void put_end(struct json_writer *json, const struct process_state *state)
{
    static const char *const names[] = {
        [END_RUNNING] = "running",           [END_EXIT] = "exit",
        [END_QUICK_EXIT] = "quick_exit",     [END_SIGNAL] = "signal",
        [END_MPI_FINALIZE] = "MPI_Finalize", [END_MPI_ABORT] = "MPI_Abort",
    };
    char signal_name[32];

    pmc__json_put_string(json, "end", names[state->end]);
    if (state->end == END_RUNNING)
        pmc__json_put_bool(json, "incomplete", true);
    if (state->end == END_SIGNAL) {
        stpcpy(stpcpy(signal_name, "SIG"), sigabbrev_np(state->signal) ?: "RT");
        pmc__json_put_string(json, "signal", signal_name);
    }
}

static void put_state(struct json_writer *json, const struct process_state *state)
{
    put_end(json, state);
    pmc__json_put_uint(json, "elapsed_ns", state->elapsed_ns);
    pmc__json_put_uint(json, "cpu_ns", state->cpu_ns);
    if (state->uncovered_ns)
        pmc__json_put_uint(json, "uncovered_ns", state->uncovered_ns);
    pmc__json_begin_array(json, "notes");
    for (size_t i = 0; i < state->note_count; i++)
        put_note(json, state->notes[i]);
    if (state->uncovered_ns)
        put_note(json, (struct note){uncovered_warning, 1});
    pmc__json_end_array(json);
}

static void put_process(struct report_writer *writer, const struct process *process)
{
    struct json_writer *json = &writer->json;

    json->line_break = "\n ";
    pmc__json_begin_object(json, nullptr);
    pmc__json_put_members(json, process->metadata);
    if (process->state)
        put_state(json, process->state);
    if (process->labels && memchr(writer->summary->is_mixed, true, writer->summary->event_count))
        pmc__json_put_tree(json, "labels", process->labels);
    pmc__json_begin_array(json, "threads");
    for (size_t t = 0; t < process->thread_count; t++)
        put_thread(writer, &process->threads[t]);
    pmc__json_end_array(json);
    pmc__json_end_object(json);
}

/* Begins a top-level array on a new line, with the elements of `items`, which may be nullptr. */
static void begin_section(struct json_writer *json, const char *key, const json_t *items)
{
    json->line_break = "\n";
    pmc__json_begin_array(json, key);
    for (size_t i = 0; i < json_array_size(items); i++)
        pmc__json_put_tree(json, nullptr, json_array_get(items, i));
}

static void put_header(struct json_writer *json, const struct summary *summary, bool has_all_ranks)
{
    const struct report *report = summary->report;

    pmc__json_put_string(json, "format", REPORT_FORMAT);
    pmc__json_put_int(json, "version", REPORT_VERSION);
    pmc__json_put_string(json, "library", pmc_version());
    if (*pmc__report_get_run(report))
        pmc__json_put_string(json, "run", pmc__report_get_run(report));
    for (size_t p = 0; p < report->process_count; p++) {
        if (pmc__report_is_incomplete(&report->processes[p])) {
            pmc__json_put_bool(json, "incomplete", true);
            break;
        }
    }
    pmc__json_put_int(json, "ranks", report->ranks);
    pmc__json_begin_array(json, "missing_ranks");
    for (struct rank_range range = {};
         !has_all_ranks && pmc__summary_next_missing_ranks(summary, &range);) {
        pmc__json_begin_array(json, nullptr);
        pmc__json_put_int(json, nullptr, range.first);
        pmc__json_put_int(json, nullptr, range.last);
        pmc__json_end_array(json);
    }
    pmc__json_end_array(json);
    begin_section(json, "events", report->events);
    pmc__json_end_array(json);
    begin_section(json, "metrics", report->metrics);
    pmc__json_end_array(json);
    begin_section(json, "columns", nullptr);
    for (size_t c = 0; c < report->column_count; c++) {
        pmc__json_begin_object(json, nullptr);
        pmc__json_put_string(json, "event", summary->event_names[report->columns[c].event]);
        if (report->columns[c].package != NO_PACKAGE)
            pmc__json_put_int(json, "package", report->columns[c].package);
        pmc__json_end_object(json);
    }
    pmc__json_end_array(json);
}

static void put_report(struct report_writer *writer)
{
    struct json_writer *json = &writer->json;
    const struct report *report = writer->summary->report;

    pmc__json_begin_object(json, nullptr);
    put_header(json, writer->summary, writer->partials || writer->is_schema);
    begin_section(json, "regions", nullptr);
    for (uint32_t r = 0; (r = pmc__report_next_region(report, r));)
        put_region(writer, r);
    pmc__json_end_array(json);
    begin_section(json, "processes", nullptr);
    for (size_t p = 0; !writer->is_schema && p < report->process_count; p++)
        put_process(writer, &report->processes[p]);
    end_piece(writer);
    pmc__json_end_array(json);
    pmc__json_end_object(json);
}

/* Writes the array elements that a rank other than 0 adds to a merged report. */
static void put_elements(struct report_writer *writer)
{
    struct summary *summary = writer->summary;

    writer->json.needs_comma = true;
    for (uint32_t r = 0; (r = pmc__report_next_region(summary->report, r));) {
        put_rank_totals(&writer->json, summary, pmc__summary_get_entries(summary, r));
        end_piece(writer);
    }
    put_process(writer, summary->report->processes);
    end_piece(writer);
}

static void run_writer(struct report_writer *writer, void (*put)(struct report_writer *))
{
    const struct report *report = writer->summary->report;
    size_t count = report->region_count + 1;

    writer->file_indexes = pmc__heap_allocate(report->heap, count * sizeof(uint32_t));
    writer->path = pmc__heap_allocate(report->heap, count * sizeof(char *));
    writer->json.failed |= !writer->file_indexes || !writer->path;
    if (!writer->json.failed) {
        for (uint32_t r = 0, index = 0; (r = pmc__report_next_region(report, r)); index++)
            writer->file_indexes[r] = index;
        put(writer);
    }
    pmc__heap_free(report->heap, writer->file_indexes);
    pmc__heap_free(report->heap, writer->path);
}

bool pmc__report_write(struct summary *summary, FILE *file)
{
    struct report_writer writer = {pmc__json_open(file, JSON_STYLE_COMPACT), summary};

    run_writer(&writer, put_report);
    return pmc__json_close(&writer.json);
}

static bool grow_buffer(struct json_writer *json)
{
    size_t capacity = json->capacity ? json->capacity + json->capacity / 2 : INITIAL_BUFFER_SIZE;
    char *buffer = pmc__heap_reallocate(json->context, json->buffer, capacity);

    if (buffer) {
        json->buffer = buffer;
        json->capacity = capacity;
    }
    return buffer != nullptr;
}

/* Returns the output, in the report's heap. Its length is writer->json.length. */
static char *render_to_buffer(struct report_writer *writer, void (*put)(struct report_writer *))
{
    struct heap *heap = writer->summary->heap;

    writer->json = (struct json_writer){.flush = grow_buffer, .context = heap};
    if (!grow_buffer(&writer->json))
        return nullptr;
    run_writer(writer, put);
    if (pmc__json_end_document(&writer->json))
        return writer->json.buffer;
    pmc__heap_free(heap, writer->json.buffer);
    return nullptr;
}

static char *render_report(struct report *report, bool is_schema, size_t *length)
{
    struct summary summary;
    struct report_writer writer = {.summary = &summary, .is_schema = is_schema};
    char *json =
        pmc__summary_open(&summary, report) ? render_to_buffer(&writer, put_report) : nullptr;

    pmc__summary_close(&summary);
    *length = writer.json.length;
    if (!json)
        pmc__report_fail_memory(report);
    return json;
}

char *pmc__report_render(struct report *report, size_t *length)
{
    return render_report(report, false, length);
}

char *pmc__report_render_schema(struct report *report, size_t *length)
{
    return render_report(report, true, length);
}

char *pmc__report_render_pieces(struct summary *summary, const void *partials, uint64_t *lengths)
{
    struct report_writer writer = {.summary = summary, .partials = partials, .piece_ends = lengths};
    char *json = render_to_buffer(&writer, partials ? put_report : put_elements);
    size_t last = get_section_count(summary->report) - 1;

    if (!json)
        return nullptr;
    lengths[last] = partials ? writer.json.length : lengths[last - 1];
    for (size_t i = last; i > 0; i--)
        lengths[i] -= lengths[i - 1];
    return json;
}
