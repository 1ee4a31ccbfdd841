/* The merged files of one run, and the statistics of its regions. */
#ifndef PMC_UTILS_PMC_REPORT_RUN_H
#define PMC_UTILS_PMC_REPORT_RUN_H

#include "pmc_report.h"

/* All zero is an empty run. Unless `has_unpacked_rows`, the threads of `report` have a row_count of
 * 0, and their rows are accessible only through get_entries(). */
struct run {
    struct report report;
    struct summary summary;
    bool has_unpacked_rows; /* for pmc__report_write() */
    struct row_index *row_index;
    json_t *notes;        /* an array of printable strings */
    size_t thread_count;  /* of the records, each of which may be a sum of threads */
    size_t process_count; /* the ranks, which come first in `report`; without ranks, all */
    uint64_t elapsed_ns;  /* the maximum over those processes */
    struct thread_times *thread_times; /* for each thread, in the order of get_thread_index() */
};

/* load.c */

/* Merges the files of the selected run into the empty `run`. Exits if a file cannot be read, or if
 * there are several runs and no selection. */
void load_run(struct run *run, const struct source *source);

/* Opens and visits the selected run, or each run in turn if there is no selection. */
void visit_runs(const struct source *source, void (*visit)(struct run *, void *context),
                void *context);

/* run.c */

/* Prepares a loaded run for the functions below. */
void open_run(struct run *run);
void close_run(struct run *run);

/* Prints the notes to stderr, for the output formats that cannot contain them. */
void warn_notes(const struct run *run, const char *prefix);

enum thread_role : uint8_t {
    THREAD_OTHER,  /* only its time in regions is known */
    THREAD_MAIN,   /* it lives as long as its process */
    THREAD_WORKER, /* of OpenMP; it waits while it is outside all regions */
};

/* The first four members are disjoint parts of a thread's time. */
struct thread_times {
    uint64_t work_ns, mpi_ns, openmp_ns, outside_ns;
    uint64_t init_ns; /* the part of mpi_ns in MPI_Init */
    enum thread_role role;
};

static inline uint64_t get_total_ns(const struct thread_times *times)
{
    return times->work_ns + times->mpi_ns + times->openmp_ns + times->outside_ns;
}

/* The process must have a thread. */
const struct thread *get_main_thread(const struct process *process);

static inline bool is_wait_kind(enum region_kind kind)
{
    return kind == REGION_MPI || kind == REGION_OPENMP_WAIT;
}

/* Returns for each region whether it is or is inside an OpenMP construct. The caller frees it. */
bool *find_parallel_regions(const struct report *report);

/* Whether the row is that of a single thread that began the region. */
static inline bool is_caller(const struct entry *entry)
{
    return entry->row->calls && !entry->thread->joined;
}

static inline double get_percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

struct region_stats {
    const struct total *total; /* valid until the summary is next used for a sum */
    struct distribution times; /* of the wall time of the threads */
    struct distribution work;  /* of their wall time less their waiting */
    uint64_t time_ns, self_ns; /* of the slowest thread, or the sums if `times` is empty */
    double share, self_share;  /* in percent of the elapsed time; means over ranks and threads */
    double wait_percent;       /* of the wall time of all threads */
    double imbalance_percent;  /* by how much the highest work time exceeds the mean */
    double imbalance_share;    /* that excess in percent of the elapsed time */
};

/* The shares are means over `process_count` processes, or over those of `entries` if that is 0. */
struct region_stats compute_region_stats(struct run *run, struct entries entries,
                                         size_t process_count);

/* Sets only the shares of `stats`. */
void compute_shares(const struct run *run, struct entries entries, size_t process_count,
                    struct region_stats *stats);

static inline bool has_imbalance(const struct region_stats *stats)
{
    return stats->work.count > 1 && stats->work.max > 0;
}

/* Whether an excess of `percent` over the mean, which is `share` percent of the run, matters. */
constexpr int MIN_COSTLY_SHARE = 2;
constexpr int MIN_COSTLY_PERCENT = 5;
static inline bool is_costly(double percent, double share)
{
    return percent >= MIN_COSTLY_PERCENT && share >= MIN_COSTLY_SHARE;
}

/* store.c */

/* Replaces the rows of `thread` with a compact encoding. */
void pack_rows(struct thread *thread);

/* The processes and threads must be in their final order. Also sets run->thread_count. */
void index_packed_rows(struct run *run);
void free_row_index(struct row_index *index);

size_t get_thread_index(const struct run *run, const struct process *process,
                        const struct thread *thread);

/* Each result is valid until the next call of either function. The second adds up the rows that a
 * thread has for several `regions` of one name, and counts the time of a recursive call once. */
struct entries get_entries(struct run *run, uint32_t region);
struct entries get_merged_entries(struct run *run, const uint32_t *regions, size_t count);

/* nodes.c */

/* A line of a view: a region, or in a flat view all regions of one name. */
struct node {
    const char *name;
    uint32_t depth;
    const uint32_t *regions;
    size_t region_count;
};

struct node_list {
    struct node *items;
    size_t count;
    size_t hidden_count; /* of the nodes that view->top_count excludes */
    uint32_t *regions;   /* the storage of each node's `regions` */
};

/* Returns the next region that `view` includes, in preorder, or 0 after the last. Start with 0. */
uint32_t find_next_visible(const struct report *report, const struct view *view, uint32_t region);

/* Exits if the run has no column `name` to sort by. */
void check_sort_column(const struct run *run, const char *name);

/* Returns the nodes in the order of display. */
struct node_list list_nodes(struct run *run, const struct view *view);
void free_nodes(struct node_list *list);

static inline struct entries get_node_entries(struct run *run, const struct node *node)
{
    return get_merged_entries(run, node->regions, node->region_count);
}

/* Returns the share that `view` shows. The shares of a flat view exclude nested regions. */
static inline double select_share(const struct view *view, const struct region_stats *stats)
{
    return view->is_flat ? stats->self_share : stats->share;
}

/* The first function reorders `entries` for the second, which removes and returns the entries of
 * the first rank, thread or host of `rest`. */
void order_for_breakdown(struct entries entries, enum breakdown breakdown);
struct entries pop_breakdown_group(struct entries *rest, enum breakdown breakdown);

/* notes.c */

/* Returns the warnings about the report, as a new array of printable strings. */
json_t *collect_notes(const struct summary *summary);

#endif
