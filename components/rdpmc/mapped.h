/* Perf events of the calling thread, each with its mapped page and snapshot. Both parts of the
 * rdpmc component use this as their state. */
#ifndef PMC_COMPONENTS_RDPMC_MAPPED_H
#define PMC_COMPONENTS_RDPMC_MAPPED_H

#include "perf_common/groups.h"
#include "rdpmc/page.h"

#define MMAP_FAILURE_HINT \
    "its page cannot be mapped; raise ulimit -l or sysctl kernel.perf_event_mlock_kb"

struct mapping {
    perf_page *page; /* null if it could not be mapped */
    size_t pages;    /* 0 if the page is its leader's */
    struct mmap_snapshot snapshot;
    unsigned unchanged_read_count; /* for page faults: consecutive reads with no change */
};

struct mapped_counters {
    struct perf_groups groups;
    struct mapping *mappings; /* one for each counter */
    uint64_t min_read_latency_ns;
};

/* Returns NOT_HANDLED or, if the user selected this component, an error that gives `reason`. */
int pmc__mapped_reject(const struct counter *counter, const char *reason);

/* Returns 0 if the counter counts only the calling thread, on any CPU; otherwise rejects it. */
int pmc__mapped_check_scope(const struct counter *counter);

/* Opens the counter and tries to map `pages` for it. With 0 it shares its leader's page. */
int pmc__mapped_add(void **state, struct counter *counter, const struct perf_event_attr *attr,
                    size_t pages);

static inline struct mapping *get_last_mapping(const struct mapped_counters *mapped)
{
    return &mapped->mappings[mapped->groups.count - 1];
}

void pmc__mapped_invalidate_snapshots(struct mapped_counters *mapped, size_t leader);

/* Reads each group: with `read_as_owner` on the owner thread, and with read() on others. */
typedef int owner_read_fn(struct mapped_counters *mapped, size_t leader,
                          struct raw_count *raw_counts);
int pmc__mapped_read(struct mapped_counters *mapped, struct raw_count *raw_counts, bool owner,
                     owner_read_fn *read_as_owner);

/* Computes the group's current counts from its snapshots. Returns false if one is no longer
 * valid. */
bool pmc__mapped_read_snapshots(const struct mapped_counters *mapped, size_t leader,
                                struct raw_count *raw_counts);

/* Operations of struct component. */
void pmc__mapped_drop_last(void *state);
int pmc__mapped_enable(void *state, bool on);
const struct mmap_snapshot *pmc__mapped_get_snapshot(const void *state,
                                                     const struct counter *counter);
void pmc__mapped_close(void *state, bool forked);

#endif
