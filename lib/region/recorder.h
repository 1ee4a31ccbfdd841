/* A recorder holds one thread's tree of regions. Only that thread writes to it. The tree and its
 * totals are consistent after every instruction, so other threads and signal handlers read them
 * without a lock, and never wait for the recorder's thread. */
#ifndef PMC_LIB_REGION_RECORDER_H
#define PMC_LIB_REGION_RECORDER_H

#include "report/report.h"
#include "scope/scope.h"
#include "set/access.h"
#include "util/compiler.h"
#include "util/hash_table.h"
#include "util/seqlock.h"

#include <pmcapi/clock.h>
#include <pmcapi/region.h>
#include <pthread.h>
#include <string.h>
#include <sys/queue.h>

/* The low bits of a node's seqcount. With NODE_PAUSED's bit set, an end takes the slow path. */
enum node_state : seqcount_t {
    NODE_CLOSED = 0,
    NODE_OPEN = 1, /* the start is in delta form */
    NODE_PAUSED = 2,
    NODE_OPEN_SLOW = 3, /* the start is in delta form; the call is joined, resumed or the first */
    NODE_OPEN_RAW = 7,  /* the start is in raw form */
    NODE_CLOSING = 15,  /* as NODE_OPEN_RAW, but the node's raw sum is in recorder->saved_sum */
    NODE_STATE_MASK = 15,
};

/* A node has two banks of totals. An update writes the inactive bank, and then activates it by
 * advancing the seqcount one step. The banks are interleaved in pairs of words: first the ticks and
 * the finished calls, and then the sums of the deltas. */
struct word_pair {
    uint64_t first, second;
};
constexpr seqcount_t NODE_SEQCOUNT_STEP = sizeof(struct word_pair);

/* The self time and the bytes of a thread's wait regions. */
struct wait_totals {
    alignas(8) uint64_t mpi_ticks, openmp_ticks, sent_bytes, received_bytes;
};

/* What a region of pmc_region_start() has in addition. No region nests in it, so its waiting is the
 * growth of the thread's totals. */
struct overlap_state {
    struct pmc_region_place *next_started;
    struct wait_totals at_start, sum;
};

/* In memory, a node is followed by its totals, its raw sum and its name. */
typedef struct pmc_region_place region_node;
struct pmc_region_place {
    /* Begin and end access these first fields. Their order lets arm64 load them in pairs. */
    seqcount_t seqcount;
    uint64_t *start;          /* a reading that all nodes of the same depth share */
    const char *literal;      /* the caller's pointer if its string is immutable; never null */
    const char *last_address; /* where the caller last had the name, within one page; never null */
    const char *name;         /* null in the root */
    size_t name_length;
    alignas(8) int64_t min_call_ticks, max_call_ticks;
    region_node *parent;
    /* The regions that began next after this region's last begin, and after its last end. Initially
     * the root, which matches no name. */
    region_node *predicted_child, *predicted_sibling;

    const char *wait_name; /* the argument of pmc_region_begin_wait(), or else the node's address */
    alignas(8) uint64_t sent_bytes, received_bytes;

    region_node *first_child, *next_sibling;
    region_node *older, *newer;    /* in the order of creation, which begins at the root */
    region_node *next_wait;        /* in the recorder's list of nodes with a wait_kind */
    struct overlap_state *overlap; /* null in a nested region */
    uint64_t ticks_at_begin; /* the total before the open call, if that call has been paused */
    alignas(8) uint64_t begin_ticks; /* likewise, when it began */
    uint64_t skew_ticks; /* the growth of the recorder's skew_ticks in the raw sum's intervals */
    alignas(8) uint64_t finished_joins;
    uint32_t report_index; /* 0 until the region is in the report; under the results lock */
    uint16_t depth;
    bool is_joined, was_paused; /* of the open call */
    uint8_t wait_kind;          /* enum pmc_wait_kind, or 0 if the region is work */
};
static_assert(PMC_REGION_MAX_DEPTH <= UINT16_MAX);

/* The event, and for a per-package or per-device event the number of the package or device, that
 * supplies one column of the report. */
struct column_source {
    const struct set_event *event;
    int package;
    size_t column;
};

struct scratch_readings {
    struct raw_reading *inclusive, *exclusive, *now, *zero;
    uint64_t *start;
};

constexpr size_t SKEW_WORD = 1;

constexpr size_t WAIT_CACHE_SIZE = 64;

typedef bool read_deltas_fn(pmc_set *set, uint64_t *deltas);

/* A reading, such as `now`, has two forms. It begins with the delta form of set/deltas.h, which is
 * cheaper to take and to add. The raw form follows; it stays valid when the set is refreshed. */
struct recorder {
    region_node *current;     /* the innermost open region, or `root` */
    region_node **prediction; /* the field that predicts the next child of `current` */
    pmc_set *set;             /* null if the thread counts no events */
    read_deltas_fn *read_deltas;
    uint64_t *now;
    size_t later_pair_count;    /* the pairs of deltas after the first pair */
    size_t raw_count_size;      /* the number of raw counts in a reading; at least 1 */
    struct thread_trace *trace; /* null without PMC_TRACE */
    const bool *is_gauge;       /* for each raw count; null if none is */

    /* Guards `nodes`, `query_scratch`, and the start and stop of `set`. */
    pthread_mutex_t mutex;
    region_node root;
    region_node overlap_root;   /* the parent of the regions of pmc_region_start() */
    region_node *first_started; /* the list of those that are open */
    region_node *first_wait;
    region_node *newest;                      /* initially the root */
    struct hash_table nodes;                  /* by parent and name */
    region_node *wait_cache[WAIT_CACHE_SIZE]; /* direct-mapped, by parent and wait_name */
    struct arena_block *arena;                /* holds the nodes and the readings */
    size_t raw_reading_size;                  /* bytes */
    struct raw_reading *base;                 /* the raw form of zero deltas, for other threads */
    struct raw_reading *saved_sum;
    struct scratch_readings query_scratch;
    struct scratch_readings report_scratch; /* under the results lock */

    /* The core types of a hybrid CPU are read in turn, so their times disagree by up to the
     * duration of a read. This sums those errors. Such a set has no delta form, so word SKEW_WORD
     * of a reading holds the sum before that reading. */
    uint64_t skew_ticks, last_refresh_ticks;

    uint64_t pause_start_ticks;
    unsigned pause_depth;
    uint64_t paused_ticks;
    unsigned long rejected_depth; /* begins that failed and whose ends are still to come */
    /* The innermost region, and its finished calls, at the last end that matched no open region. */
    const region_node *unmatched_end_node;
    uint64_t unmatched_end_calls;
    uint64_t reset_calls;       /* that pmc_region_reset() has discarded; under the results lock */
    region_node *last_reported; /* the newest node in the report; under the results lock */
    bool has_inherited_regions; /* it started inside regions that were open at a fork */
    bool is_released;           /* pmc_region_release() has stopped `set` */

    struct column_source *sources;
    size_t source_count;

    /* These are set when the thread attaches. */
    TAILQ_ENTRY(recorder) link;
    void *signal_stack;
    bool is_first_thread;
    pid_t tid;
    clockid_t cpu_clock;
    uint64_t cpu_start_ns;
};

static inline enum node_state get_node_state(seqcount_t seqcount)
{
    return seqcount & NODE_STATE_MASK;
}

/* Returns the first pair of the bank that is active at `seqcount`. The next is two pairs later. */
ALWAYS_INLINE struct word_pair *get_totals(const region_node *node, seqcount_t seqcount)
{
    return (struct word_pair *)((uintptr_t)(node + 1) + (seqcount & NODE_SEQCOUNT_STEP));
}

/* For the recorder's thread. */
static inline uint64_t get_finished_calls(const region_node *node)
{
    return get_totals(node, node->seqcount)->second;
}

/* These iterate over the open nodes: the nested ones from the innermost, and then the overlapping
 * ones. For the recorder's thread. */
static inline region_node *get_first_open_node(const struct recorder *recorder)
{
    return recorder->current->parent ? recorder->current : recorder->first_started;
}

static inline region_node *get_next_open_node(const struct recorder *recorder,
                                              const region_node *node)
{
    return node->overlap          ? node->overlap->next_started
           : node->parent->parent ? node->parent
                                  : recorder->first_started;
}

static inline size_t get_totals_size(const struct recorder *recorder)
{
    return 2 * (2 + recorder->later_pair_count) * sizeof(struct word_pair);
}

/* The sum of the intervals that were added in raw form. The totals include its ticks. */
static inline struct raw_reading *get_raw_sum(const struct recorder *recorder,
                                              const region_node *node)
{
    return (struct raw_reading *)((uintptr_t)(node + 1) + get_totals_size(recorder));
}

static inline size_t get_deltas_size(const struct recorder *recorder)
{
    return sizeof(uint64_t) + (1 + recorder->later_pair_count) * sizeof(struct word_pair);
}

static inline size_t get_reading_size(const struct recorder *recorder)
{
    return get_deltas_size(recorder) + recorder->raw_reading_size;
}

static inline struct raw_reading *get_raw_form(const struct recorder *recorder, uint64_t *reading)
{
    return (struct raw_reading *)((uintptr_t)reading + get_deltas_size(recorder));
}

/* The intervals of the open call so far. Only a traced thread keeps it. */
struct call_sum {
    uint64_t skew_ticks;
    struct raw_reading reading;
};

/* What follows the start reading of a node. */
struct start_trailer {
    uint64_t *child_start;
    struct call_sum call_sum;
};

static inline struct start_trailer *get_start_trailer(const struct recorder *recorder,
                                                      const region_node *node)
{
    return (struct start_trailer *)((uintptr_t)node->start + get_reading_size(recorder));
}

static inline bool is_gauge_count(const struct recorder *recorder, size_t index)
{
    return recorder->is_gauge && recorder->is_gauge[index];
}

/* With PMC_SCOPE=process, all recorders use one set, which the context owns. */
static inline bool is_shared_set(const pmc_set *set)
{
    return set && pmc__set_get_scope(set)->kind != SCOPE_THREAD;
}

/* *sum += *to - *from, except that a gauge keeps its highest level. The flags of both readings
 * accumulate in *sum. */
ALWAYS_INLINE void add_reading_interval(const struct recorder *recorder, struct raw_reading *sum,
                                        const struct raw_reading *from,
                                        const struct raw_reading *to)
{
    size_t remaining = recorder->raw_count_size;
    struct raw_count *sum_count = sum->raw_counts;
    const struct raw_count *from_count = from->raw_counts, *to_count = to->raw_counts;

    sum->ticks += to->ticks - from->ticks;
    if (unlikely(recorder->is_gauge)) {
        for (size_t i = 0; i < remaining; i++)
            (recorder->is_gauge[i] ? add_gauge_interval
                                   : add_raw_interval)(&sum_count[i], &from_count[i], &to_count[i]);
        return;
    }
    /* Vectorising across counters costs more in run-time checks than it saves for a few. */
#ifdef __clang__
#pragma clang loop vectorize(disable) unroll(disable)
#endif
    do
        add_raw_interval(sum_count++, from_count++, to_count++);
    while (--remaining);
}

/* tree.c */

/* Takes ownership of `set`, even on failure, unless it is null or shared. Returns null if out of
 * memory. */
struct recorder *pmc__recorder_create(pmc_set *set);
void pmc__recorder_destroy(struct recorder *recorder); /* accepts null */

region_node *pmc__recorder_find_child(const struct recorder *recorder, const region_node *parent,
                                      const char *name, size_t length);

[[nodiscard]] int pmc__recorder_add_child(struct recorder *recorder, region_node *parent,
                                          const char *name, size_t length, region_node **child);

/* literal.c */

/* Whether `name` is terminated at `length` and cannot change until the process exits. */
bool pmc__is_string_literal(const char *name, size_t length);

/* markers.c. These act on the calling thread. */

/* Returns null if the thread has no recorder. */
struct recorder *pmc__region_thread_get_recorder(void);

/* On success, the thread has a recorder, which is not paused and has its counters running. */
[[nodiscard]] int pmc__region_thread_prepare(void);

/* Adds a child to `parent`, outside the thread's counts, and logs a failure. */
[[nodiscard]] int pmc__region_thread_add_node(region_node *parent, const char *name, size_t length,
                                              region_node **node);

/* Call it after closing a call on the slow path. It writes a checkpoint that is due, and moves a
 * full block of the trace. `was_call` is false for a joined one. */
void pmc__region_thread_finish_end(bool was_call);

/* Clears the thread's pointers to its recorder. Its next marker creates a new one. */
void pmc__region_thread_detach(void);

/* The same in a forked child, whose new recorder starts inside the regions that are open now. */
void pmc__region_thread_reset_in_child(void);

/* While blocked, a marker on a thread without a recorder fails. The library calls malloc(), which
 * may contain regions. Calls nest. */
void pmc__region_thread_block_attach(bool is_blocked);

/* Exclude the library's work from the thread's open regions. No effect without a recorder. */
void pmc__region_thread_pause(void);
void pmc__region_thread_resume(void);

/* inherited.c: the counts of a forked child from the fork to its first marker. */

struct inherited_counts {
    pmc_set *set; /* null if the counters could not be opened */
    struct raw_reading *start, *interval;
    uint64_t ticks; /* at the fork, and after pmc__inherited_stop() the ticks since */
};

/* Starts counting the events of `parent_set`, which may be null. */
struct inherited_counts pmc__inherited_start(const pmc_set *parent_set);
void pmc__inherited_stop(struct inherited_counts *counts);

/* Moves the raw form of `reading` back by the counts. */
void pmc__inherited_subtract(const struct inherited_counts *counts, const struct recorder *recorder,
                             uint64_t *reading);
void pmc__inherited_free(struct inherited_counts *counts);

/* collect.c. All are async-signal-safe. The caller of those that take the report, and of
 * pmc__collect_covered_ticks(), holds the results lock. Those that return bool return false if out
 * of memory. */

/* Returns the number of the package or device of one counter of a per-package or per-device
 * `event`, or NO_PACKAGE. */
int pmc__get_counter_package(const struct set_event *event, const struct target *target,
                             const struct counter_descriptor *descriptor);

/* Adds the recorder's new regions to the report, which lists regions in the order of addition. */
bool pmc__collect_names(struct report *report, struct recorder *recorder);

/* Initialises *thread with one row for each region. Open regions are counted up to now. */
[[nodiscard]] bool pmc__collect_tree(struct report *report, struct recorder *recorder,
                                     double ns_per_tick, struct thread *thread);

/* Whether the thread has entered a parallel region of the OpenMP add-on. */
bool pmc__collect_has_parallel_region(const struct recorder *recorder);

/* Returns the ticks that the thread has spent in regions and in pauses. */
uint64_t pmc__collect_covered_ticks(struct recorder *recorder);

/* Returns false if the node has no open call. */
bool pmc__collect_open_call(const region_node *node, uint64_t *begin_ticks);

/* Returns the number of calls that have begun. */
uint64_t pmc__collect_call_count(const struct recorder *recorder);

/* Fills `row` for `node`. Exclusive values need a pass over the children, and are valid only if
 * `with_exclusive` is set. The caller holds the recorder's mutex. */
void pmc__collect_node(struct recorder *recorder, const region_node *node, double ns_per_tick,
                       bool with_exclusive, struct row *row);

#endif
