/* Computes totals, metrics and load imbalance over the rows of a region. */
#ifndef PMC_LIB_REPORT_SUMMARY_H
#define PMC_LIB_REPORT_SUMMARY_H

#include "count/count.h"
#include "report/report.h"

/* A row, with the process and the thread that it belongs to. */
struct entry {
    const struct process *process;
    const struct thread *thread;
    const struct row *row;
};

/* A slice of the entries of one region, ordered by rank and thread. */
struct entries {
    const struct entry *items;
    size_t count;
};

struct count_value {
    uint64_t value; /* 0 if not counted */
    enum pmc_status status;
};

/* The running sum of an event, with the statuses of its terms. The coverage is the mean over the
 * threads, weighted by their wall time, or else the minimum over the shared counters. */
struct event_accumulator {
    uint64_t value, self;
    status_mask statuses, self_statuses;
    double total_ns, covered_ns, min_coverage;
    bool has_mixed_labels;
};

struct event_total {
    struct count_value all, self; /* with and without the nested regions */
    double coverage;
    bool is_partial; /* some threads did not count the event, so the total is a lower bound */
};

struct total {
    uint64_t calls, open;
    uint64_t wall_ns, self_ns; /* summed over the threads */
    uint64_t min_call_ns, max_call_ns;
    bool has_call_range;
    uint64_t slowest_ns, slowest_self_ns; /* of the thread with the highest wall time */
    uint64_t work_ns, max_work_ns;        /* the sum and the maximum over the threads */
    struct communication communication;   /* summed over the threads */
    struct event_total *events;
};

/* Returns a total with the calls and times of `row`. */
static inline struct total get_row_times(const struct row *row, struct event_total *events)
{
    return (struct total){
        .calls = row->calls,
        .open = row->open,
        .wall_ns = row->wall_ns,
        .self_ns = row->self_ns,
        .min_call_ns = row->min_call_ns,
        .max_call_ns = row->max_call_ns,
        .has_call_range = row->has_call_range,
        .work_ns = get_work_ns(row),
        .communication = row->communication,
        .events = events,
    };
}

struct distribution {
    size_t count; /* of the ranks or threads that have a value */
    uint64_t min, max;
    double mean;
    const struct entry *max_entry;
};

enum grouping { BY_RANK, BY_THREAD };

/* A quantity is the index of an event, or one of these. For a rank, each is the maximum over its
 * threads. */
constexpr long WALL_TIME = -1;
constexpr long WORK_TIME = -2; /* the wall time less the waiting */

/* A summary is valid while its report does not change. */
struct summary {
    const struct report *report;
    struct heap *heap;
    size_t event_count, metric_count;
    const char **event_names;    /* for each event, and then CALLS_OPERAND */
    enum report_domain *domains; /* for each event */
    bool *is_gauge;              /* for each event */
    bool *is_maximum;            /* for each event: a gauge that is not additive */
    bool *is_mixed;              /* for each event */
    struct total total;          /* the result of the last pmc__summary_sum() */

    struct entry *entries;
    size_t *first_entry;              /* an index for each region, and one past the last */
    const struct count **host_maxima; /* scratch space, with an element for each host */
    struct pmc_value *operands;       /* scratch space, parallel to `event_names` */
};

/* Prepares `summary` for pmc__summary_sum() only. Close it even after a failure. */
bool pmc__summary_open_unindexed(struct summary *summary, struct report *report);

/* Also sorts the report's processes and threads, indexes its rows and compiles its metrics. */
bool pmc__summary_open(struct summary *summary, struct report *report);
void pmc__summary_close(struct summary *summary);

struct entries pmc__summary_get_entries(const struct summary *summary, uint32_t region);

/* Removes and returns the entries of the first rank or thread of `rest`, which is not empty. */
struct entries pmc__summary_pop_group(struct entries *rest, enum grouping grouping);

/* The total of an event whose counters threads share is the sum, over the counters, of the maximum
 * over the threads. That of a gauge that is not additive is the maximum over all threads. The
 * result is valid until the next sum or distribution is computed. */
const struct total *pmc__summary_sum(struct summary *summary, struct entries entries);

/* The steps of the sum of one event. Two accumulators that are added must have no shared counter in
 * common. */
struct event_accumulator pmc__summary_accumulate(struct summary *summary, struct entries entries,
                                                 size_t event);
void pmc__summary_add_accumulator(const struct summary *summary, size_t event,
                                  struct event_accumulator *into,
                                  const struct event_accumulator *from);
struct event_total pmc__summary_finish_sum(const struct event_accumulator *sum);

/* Computes a metric of the last sum. A rate is per thread, or of the whole domain for events
 * whose counters threads share. The value is NaN if the status is PMC_NOT_COUNTED. */
struct pmc_metric_value pmc__summary_get_metric(struct summary *summary, size_t metric,
                                                bool exclusive);

/* BY_THREAD ignores threads that joined the region without calling it, and sums of threads. */
struct distribution pmc__summary_get_distribution(struct summary *summary, struct entries entries,
                                                  enum grouping grouping, long quantity);

/* Iterates over the ranges of the job's ranks that are not in the sorted report. Start with all
 * zero. The function returns false after the last range. */
struct rank_range {
    json_int_t first, last;
    size_t next_process;
};
bool pmc__summary_next_missing_ranks(const struct summary *summary, struct rank_range *range);

/* write.c: returns false if out of memory. The caller checks `file` for write errors. */
bool pmc__report_write(struct summary *summary, FILE *file);

#endif
