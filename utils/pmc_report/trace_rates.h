/* Turns the counts of one thread's nested calls into a rate over time. A call's exclusive count is
 * spread evenly over its exclusive time, and the result is averaged over equal bins. */
#ifndef PMC_UTILS_PMC_REPORT_TRACE_RATES_H
#define PMC_UTILS_PMC_REPORT_TRACE_RATES_H

#include "report/trace.h"

constexpr size_t RATE_BIN_COUNT = 2000;

struct rate_bins {
    const struct trace *trace;
    uint64_t bin_ns;
    size_t first_bin, end_bin; /* the range that has been written */
    double *sums;              /* by event and bin: the count, or the maximum of a gauge */
    bool *is_counted;          /* by event */
    /* The calls whose parent has not been added yet, and their values by call and event. */
    struct pending_call *pending;
    uint64_t *pending_values;
    size_t pending_count, pending_capacity;
};

struct rate_bins create_rate_bins(const struct trace *trace);
void free_rate_bins(struct rate_bins *bins);

/* Empties the bins for the next thread. */
void clear_rate_bins(struct rate_bins *bins);

/* Add the calls in the order of their ends. */
void add_call_to_bins(struct rate_bins *bins, const struct trace_call *call);

/* Returns the count per second, or the level of a gauge. */
double get_bin_rate(const struct rate_bins *bins, size_t event, size_t bin);

#endif
