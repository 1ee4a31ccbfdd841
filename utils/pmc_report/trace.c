/* Writes traces in the Trace Event format. Its times are microseconds. */
#include "trace.h"

#include "common/tool.h"
#include "count/count.h"
#include "trace_rates.h"
#include "util/json_writer.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

struct timeline {
    struct json_writer json;
    const struct report *report;
    uint64_t origin_ns;
    size_t process_number; /* from 1; the IDs of processes on different hosts may be equal */
    json_int_t tid;
    char thread_name[32];
    uint64_t overlapping_count;
};

static void begin_event(struct timeline *timeline, const char *phase, const char *name)
{
    struct json_writer *json = &timeline->json;

    json->line_break = "\n";
    pmc__json_begin_object(json, nullptr);
    pmc__json_put_string(json, "ph", phase);
    pmc__json_put_string(json, "name", name);
    pmc__json_put_uint(json, "pid", timeline->process_number);
    pmc__json_put_int(json, "tid", timeline->tid);
}

/* Keeps every nanosecond, however long the run is, so that rounding never breaks the nesting. */
static void put_microseconds(struct json_writer *json, const char *key, uint64_t ns)
{
    const char fraction[] = {'.', (char)('0' + ns / 100 % 10), (char)('0' + ns / 10 % 10),
                             (char)('0' + ns % 10)};

    pmc__json_put_uint(json, key, ns / 1000);
    json->failed =
        json->failed || (json->capacity - json->length <= sizeof fraction && !json->flush(json));
    if (!json->failed) {
        memcpy(json->buffer + json->length, fraction, sizeof fraction);
        json->length += sizeof fraction;
    }
}

static uint64_t get_timestamp_ns(const struct timeline *timeline, uint64_t ns)
{
    return saturating_sub(ns, timeline->origin_ns);
}

static void put_label(struct timeline *timeline, const char *kind, const char *key,
                      const char *label)
{
    begin_event(timeline, "M", kind);
    pmc__json_begin_object(&timeline->json, "args");
    pmc__json_put_string(&timeline->json, key, label);
    pmc__json_end_object(&timeline->json);
    pmc__json_end_object(&timeline->json);
}

static void put_arguments(struct json_writer *json, const struct trace *trace,
                          const struct trace_call *call)
{
    pmc__json_begin_object(json, "args");
    for (size_t i = 0; i < call->value_count; i++) {
        const struct trace_value *value = &call->values[i];
        const char *name = trace->events[value->event].name;
        if (value->status == PMC_EXACT) {
            pmc__json_put_uint(json, name, value->value);
        } else if (value->status == PMC_NOT_COUNTED) {
            pmc__json_put_string(json, name, "not counted");
        } else {
            pmc__json_begin_object(json, name);
            pmc__json_put_uint(json, pmc_status_name(value->status), value->value);
            pmc__json_end_object(json);
        }
    }
    if (call->is_joined)
        pmc__json_put_bool(json, "joined", true);
    if (call->is_open)
        pmc__json_put_bool(json, "open", true);
    pmc__json_end_object(json);
}

static void begin_call_event(struct timeline *timeline, const char *phase,
                             const struct trace_call *call, uint64_t timestamp_ns)
{
    enum region_kind kind =
        call->region ? timeline->report->regions[call->region].kind : REGION_USER;

    begin_event(timeline, phase, call->name);
    pmc__json_put_string(&timeline->json, "cat", pmc__report_get_kind_name(kind));
    put_microseconds(&timeline->json, "ts", timestamp_ns);
    if (call->is_overlapping)
        pmc__json_put_uint(&timeline->json, "id", timeline->overlapping_count);
}

/* The slices of a thread must nest, so an overlapping call is a pair of asynchronous events. */
static void put_call(struct timeline *timeline, const struct trace *trace,
                     const struct trace_call *call)
{
    struct json_writer *json = &timeline->json;
    uint64_t begin_ns = get_timestamp_ns(timeline, call->begin_ns);
    uint64_t end_ns = get_timestamp_ns(timeline, call->end_ns);

    timeline->overlapping_count += call->is_overlapping;
    begin_call_event(timeline, call->is_overlapping ? "b" : "X", call, begin_ns);
    if (!call->is_overlapping)
        put_microseconds(json, "dur", saturating_sub(end_ns, begin_ns));
    put_arguments(json, trace, call);
    pmc__json_end_object(json);
    if (call->is_overlapping) {
        begin_call_event(timeline, "e", call, end_ns);
        pmc__json_end_object(json);
    }
}

static void put_counter_track(struct timeline *timeline, const struct rate_bins *bins, size_t event)
{
    const struct trace *trace = bins->trace;
    struct json_writer *json = &timeline->json;
    char *name = tool_format("%s %s", timeline->thread_name, trace->events[event].name);
    double last_rate = -1;

    for (size_t bin = bins->first_bin; bin <= bins->end_bin; bin++) {
        double rate = bin < bins->end_bin ? get_bin_rate(bins, event, bin) : 0;
        bool is_gauge = trace->events[event].is_gauge;
        if (rate == last_rate || (is_gauge && rate == 0))
            continue;
        begin_event(timeline, "C", name);
        put_microseconds(json, "ts",
                         get_timestamp_ns(timeline, trace->start_ns + bin * bins->bin_ns));
        pmc__json_begin_object(json, "args");
        pmc__json_put_real(json, is_gauge ? "level" : "per second", last_rate = rate);
        pmc__json_end_object(json);
        pmc__json_end_object(json);
    }
    free(name);
}

static void finish_thread(struct timeline *timeline, struct rate_bins *bins)
{
    for (size_t event = 0; event < bins->trace->event_count; event++)
        if (bins->is_counted[event])
            put_counter_track(timeline, bins, event);
    clear_rate_bins(bins);
}

static void start_thread(struct timeline *timeline, const struct trace_call *call)
{
    timeline->tid = call->tid;
    snprintf(timeline->thread_name, sizeof timeline->thread_name, "%s %lld",
             call->thread < 0 ? "tid" : "thread",
             (long long)(call->thread < 0 ? call->tid : call->thread));
    put_label(timeline, "thread_name", "name", timeline->thread_name);
}

static void put_process(struct timeline *timeline, const struct process *process,
                        struct trace *trace)
{
    bool has_rank = process->rank != NO_RANK;
    char *name = tool_format("%s %lld on %s", has_rank ? "rank" : "pid",
                             (long long)(has_rank ? process->rank : process->pid),
                             get_json_string(process->metadata, "host"));
    struct rate_bins bins = create_rate_bins(trace);
    bool has_thread = false;

    if (trace->dropped_calls)
        tool_append_format(&name, " (%" PRIu64 " calls under %" PRIu64 " ns dropped)",
                           trace->dropped_calls, trace->min_call_ns);
    timeline->tid = 0;
    put_label(timeline, "process_name", "name", name);
    free(name);
    for (struct trace_call call; pmc__trace_read_call(trace, &call); has_thread = true) {
        if (!has_thread || call.tid != timeline->tid) {
            finish_thread(timeline, &bins);
            start_thread(timeline, &call);
        }
        put_call(timeline, trace, &call);
        add_call_to_bins(&bins, &call);
    }
    finish_thread(timeline, &bins);
    free_rate_bins(&bins);
}

/* Returns false if no process has a trace. */
static bool find_origin(const struct report *report, uint64_t *origin_ns)
{
    bool is_found = false;

    *origin_ns = UINT64_MAX;
    for (size_t i = 0; i < report->process_count; i++) {
        if (has_trace(&report->processes[i])) {
            uint64_t start_ns = pmc__trace_get_start_ns(report, &report->processes[i]);
            *origin_ns = MIN(*origin_ns, start_ns);
            is_found = true;
        }
    }
    return is_found;
}

bool print_trace(const struct report *report, char *const *paths, size_t path_count, FILE *out)
{
    struct timeline timeline = {.report = report};
    uint64_t dropped_calls = 0, min_call_ns = 0;
    struct trace trace;
    bool ok = find_origin(report, &timeline.origin_ns);

    if (!ok) {
        tool_warn("the report has no trace; run the program with PMC_TRACE=1");
        return false;
    }
    timeline.json = pmc__json_open(out, JSON_STYLE_COMPACT);
    pmc__json_begin_object(&timeline.json, nullptr);
    pmc__json_put_string(&timeline.json, "displayTimeUnit", "ns");
    pmc__json_begin_array(&timeline.json, "traceEvents");
    for (size_t i = 0; i < report->process_count; i++) {
        const struct process *process = &report->processes[i];
        if (!has_trace(process))
            continue;
        timeline.process_number = i + 1;
        if (pmc__trace_load(&trace, report, process, paths, path_count)) {
            put_process(&timeline, process, &trace);
            dropped_calls += trace.dropped_calls;
            min_call_ns = MAX(min_call_ns, trace.min_call_ns);
        } else {
            tool_warn("%s", trace.error);
            ok = false;
        }
        pmc__trace_free(&trace);
    }
    pmc__json_end_array(&timeline.json);
    pmc__json_end_object(&timeline.json);
    if (!pmc__json_close(&timeline.json))
        tool_fail("out of memory");
    if (dropped_calls)
        tool_warn("the trace lacks %" PRIu64 " calls, all shorter than %" PRIu64
                  " ns; raise PMC_TRACE_LIMIT to keep them",
                  dropped_calls, min_call_ns);
    return ok;
}
