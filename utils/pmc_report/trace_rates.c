#include "trace_rates.h"

#include "common/tool.h"
#include "count/count.h"

#include <string.h>
#include <sys/param.h>

/* Times are relative to the start of the trace, and within it. */
struct pending_call {
    uint64_t begin_ns, end_ns;
};

struct rate_bins create_rate_bins(const struct trace *trace)
{
    return (struct rate_bins){
        .trace = trace,
        .bin_ns = (trace->end_ns - trace->start_ns) / RATE_BIN_COUNT + 1,
        .first_bin = RATE_BIN_COUNT,
        .sums = TOOL_ALLOCATE(double, trace->event_count *RATE_BIN_COUNT),
        .is_counted = TOOL_ALLOCATE(bool, trace->event_count),
    };
}

void free_rate_bins(struct rate_bins *bins)
{
    free(bins->sums);
    free(bins->is_counted);
    free(bins->pending);
    free(bins->pending_values);
}

void clear_rate_bins(struct rate_bins *bins)
{
    for (size_t event = 0; event < bins->trace->event_count; event++) {
        for (size_t bin = bins->first_bin; bins->is_counted[event] && bin < bins->end_bin; bin++)
            bins->sums[event * RATE_BIN_COUNT + bin] = 0;
        bins->is_counted[event] = false;
    }
    bins->first_bin = RATE_BIN_COUNT;
    bins->end_bin = bins->pending_count = 0;
}

/* `rate` is per nanosecond, or the level of a gauge. */
static void add_interval(struct rate_bins *bins, size_t event, struct pending_call interval,
                         double rate)
{
    for (uint64_t ns = interval.begin_ns; ns < interval.end_ns;) {
        size_t bin = (size_t)(ns / bins->bin_ns);
        uint64_t end_ns = MIN(interval.end_ns, (bin + 1) * bins->bin_ns);
        double *sum = &bins->sums[event * RATE_BIN_COUNT + bin];
        *sum = bins->trace->events[event].is_gauge ? MAX(*sum, rate)
                                                   : *sum + rate * (double)(end_ns - ns);
        bins->first_bin = MIN(bins->first_bin, bin);
        bins->end_bin = MAX(bins->end_bin, bin + 1);
        ns = end_ns;
    }
}

/* The call's children are the pending calls from `first_child`. */
static void add_exclusive_value(struct rate_bins *bins, struct pending_call call,
                                size_t first_child, const struct trace_value *value)
{
    uint64_t self_ns = call.end_ns - call.begin_ns, count = value->value;
    bool is_gauge = bins->trace->events[value->event].is_gauge;

    for (size_t i = first_child; i < bins->pending_count; i++) {
        self_ns -= bins->pending[i].end_ns - bins->pending[i].begin_ns;
        if (!is_gauge)
            count = saturating_sub(
                count, bins->pending_values[i * bins->trace->event_count + value->event]);
    }
    double rate = (double)count / (is_gauge ? 1 : (double)MAX(self_ns, 1));
    for (size_t i = first_child; i < bins->pending_count; i++) {
        add_interval(bins, value->event,
                     (struct pending_call){call.begin_ns, bins->pending[i].begin_ns}, rate);
        call.begin_ns = bins->pending[i].end_ns;
    }
    add_interval(bins, value->event, call, rate);
    bins->is_counted[value->event] = true;
}

/* Returns the call's values, which are zero. */
static uint64_t *push_pending_call(struct rate_bins *bins, struct pending_call call)
{
    size_t event_count = bins->trace->event_count;

    if (bins->pending_count == bins->pending_capacity) {
        size_t capacity = bins->pending_capacity = 2 * bins->pending_capacity + 1;
        bins->pending = tool_check_alloc(reallocarray(bins->pending, capacity, sizeof call));
        bins->pending_values = tool_check_alloc(
            reallocarray(bins->pending_values, capacity, event_count * sizeof(uint64_t)));
    }
    bins->pending[bins->pending_count] = call;
    return memset(&bins->pending_values[bins->pending_count++ * event_count], 0,
                  event_count * sizeof(uint64_t));
}

static uint64_t get_relative_ns(const struct trace *trace, uint64_t ns)
{
    return MIN(saturating_sub(ns, trace->start_ns), trace->end_ns - trace->start_ns);
}

void add_call_to_bins(struct rate_bins *bins, const struct trace_call *call)
{
    struct pending_call interval = {get_relative_ns(bins->trace, call->begin_ns),
                                    get_relative_ns(bins->trace, call->end_ns)};
    size_t first_child = bins->pending_count;

    if (call->value_count == 0 || call->is_overlapping)
        return;
    /* The calls of a malformed file are clipped, so that the pending calls stay disjoint and in
     * order. */
    if (first_child)
        interval.end_ns = MAX(interval.end_ns, bins->pending[first_child - 1].end_ns);
    while (first_child && bins->pending[first_child - 1].begin_ns >= interval.begin_ns)
        first_child--;
    if (first_child)
        interval.begin_ns = MAX(interval.begin_ns, bins->pending[first_child - 1].end_ns);
    interval.begin_ns = MIN(interval.begin_ns, interval.end_ns);
    for (size_t i = 0; i < call->value_count; i++)
        if (call->values[i].status != PMC_NOT_COUNTED)
            add_exclusive_value(bins, interval, first_child, &call->values[i]);
    bins->pending_count = first_child;
    uint64_t *values = push_pending_call(bins, interval);
    for (size_t i = 0; i < call->value_count; i++)
        values[call->values[i].event] = call->values[i].value;
}

double get_bin_rate(const struct rate_bins *bins, size_t event, size_t bin)
{
    double sum = bins->sums[event * RATE_BIN_COUNT + bin];

    return bins->trace->events[event].is_gauge ? sum : sum * 1e9 / (double)bins->bin_ns;
}
