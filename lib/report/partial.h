/* The totals and distributions of a region over some of a job's ranks. Those of disjoint sets of
 * ranks can be added, so ranks that have the same events, columns and regions can compute a job's
 * totals without exchanging rows. A partial total has no pointers, and can be sent as bytes. */
#ifndef PMC_LIB_REPORT_PARTIAL_H
#define PMC_LIB_REPORT_PARTIAL_H

#include "report/summary.h"

/* A distribution whose maximum is identified by value. */
struct partial_distribution {
    uint64_t count, min, max;
    double sum;
    json_int_t max_rank, max_pid, max_thread;
};

struct partial_event {
    struct event_accumulator sum;
    uint32_t label_hash;                          /* of the first process */
    struct partial_distribution distributions[2]; /* by enum grouping */
};

struct partial_total {
    uint64_t entry_count;
    uint64_t calls, open, wall_ns, self_ns, min_call_ns, max_call_ns, slowest_ns, slowest_self_ns;
    struct communication communication;
    bool has_call_range;
    struct partial_distribution wall_times[2], work_times[2]; /* by enum grouping */
    struct partial_event events[];
};

static inline size_t get_partial_size(const struct summary *summary)
{
    return sizeof(struct partial_total) + summary->event_count * sizeof(struct partial_event);
}

/* `partials` has an element for each region of the report, from the root. */
static inline struct partial_total *get_partial(const struct summary *summary, const void *partials,
                                                size_t region)
{
    return (struct partial_total *)((uintptr_t)partials + region * get_partial_size(summary));
}

static inline bool is_shared_by_host(enum report_domain domain)
{
    return domain > REPORT_DOMAIN_PROCESS;
}

struct partial_distribution pmc__partial_get_distribution(struct summary *summary,
                                                          struct entries entries,
                                                          enum grouping grouping, long quantity);

/* Keeps the higher of two counts of a counter that ranks share. */
void pmc__partial_update_maximum(const struct column *column, struct count *max,
                                 const struct count *count);

/* Fills the zeroed `partial` for a region of a report of one process. On one rank of each host,
 * `host_row` has the maxima of the counters that the host's ranks share; on the others it is null.
 */
void pmc__partial_compute(struct summary *summary, uint32_t region, const struct row *host_row,
                          struct partial_total *partial);

/* The ranks of `from` are higher than those of `into`. */
void pmc__partial_add(const struct summary *summary, struct partial_total *into,
                      const struct partial_total *from);

/* Makes `partial` the last sum of `summary`, as pmc__summary_sum() would. */
const struct total *pmc__partial_load(struct summary *summary, const struct partial_total *partial);

/* write.c. These return a buffer that the caller frees. */

/* Renders a report without processes and totals, which has the events, columns and regions. */
char *pmc__report_render_schema(struct report *report, size_t *length);

/* A merged report consists of sections. Each is a piece of every rank, in the order of the ranks.
 * There is one for each region in preorder, one for the processes, and one for the end. */
static inline size_t get_section_count(const struct report *report)
{
    return report->region_count + 1;
}

/* Renders the pieces of the report's only process, and stores their lengths. On rank 0, `partials`
 * has the job's totals, and the pieces include all that precedes the elements of its arrays. On
 * other ranks it is null, and each piece is empty or begins with a comma. */
char *pmc__report_render_pieces(struct summary *summary, const void *partials, uint64_t *lengths);

#endif
