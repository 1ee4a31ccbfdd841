/* The in-memory form of a region report, whose file format is in docs/report-format.md. Reading
 * several files into one report merges them. libpmcapi, the MPI add-on and pmc_report each link a
 * copy of this directory, so it uses only the public API. */
#ifndef PMC_LIB_REPORT_REPORT_H
#define PMC_LIB_REPORT_REPORT_H

#include "util/hash_table.h"
#include "util/heap.h"
#include "util/run_identity.h"

#include <jansson.h>
#include <pmcapi/metric.h>
#include <stdio.h>

#define REPORT_FORMAT "pmcapi-regions"
/* What a per-package event covers, and the end of its label. */
#define PACKAGE_SCOPE "socket-wide"
#define PACKAGE_LABEL_SUFFIX " (" PACKAGE_SCOPE ")"
/* The name in a formula for the number of calls of a region. */
#define CALLS_OPERAND "calls"
constexpr int REPORT_VERSION = 1;
constexpr int REPORT_MAX_COLUMNS = 4096;
constexpr int REPORT_MAX_RANKS = MAX_RANK_COUNT;
enum { NO_PACKAGE = -1 };

/* What a region measures. If producers disagree about a path, the highest value is kept. */
enum region_kind : uint8_t {
    REGION_USER,
    REGION_OVERLAPPING, /* a top-level region whose time may overlap that of any other */
    REGION_OPENMP,      /* a parallel region or another construct that does work */
    REGION_OPENMP_WAIT, /* a barrier, a task wait, or the acquisition of a lock */
    REGION_MPI,         /* an MPI call */
    REGION_KIND_LIMIT,
};

/* What one counter of an event covers: the event's "domain" in the file. The threads that share a
 * counter contribute their maximum to a total, not their sum. */
enum report_domain : uint8_t {
    REPORT_DOMAIN_THREAD,
    REPORT_DOMAIN_PROCESS,
    REPORT_DOMAIN_DEVICE,
    REPORT_DOMAIN_PACKAGE,
    REPORT_DOMAIN_HOST,
    REPORT_DOMAIN_LIMIT,
};

/* A node of the region tree. Region 0 is the unnamed root; as a child or sibling, 0 means none. */
struct region {
    char *name; /* UTF-8 */
    uint32_t parent, depth;
    uint32_t first_child, last_child, next_sibling;
    enum region_kind kind;
};

/* An event has one column. A per-package or per-device event has one for each package or device,
 * and `package` is its number on the host. */
struct column {
    size_t event;
    int package;
    enum report_domain domain;
    bool is_gauge; /* a count is the highest value seen, and is never subtracted or summed */
    bool includes_children; /* a process's counter also counts the processes that it starts */
};

/* `value` includes the nested regions, and `self` excludes them. */
struct count {
    uint64_t value, self;
    float coverage;
    uint8_t status, self_status; /* enum pmc_status */
};

/* The waiting and the MPI traffic of a region, including those of its nested regions. */
struct communication {
    uint64_t mpi_wait_ns, openmp_wait_ns; /* disjoint parts of the wall time */
    uint64_t sent_bytes, received_bytes;
};

/* The measurements of one region on one thread. */
struct row {
    uint32_t region;
    uint32_t open; /* the number of calls that had not ended */
    uint64_t calls, wall_ns, self_ns;
    uint64_t min_call_ns, max_call_ns; /* of the finished calls */
    struct communication communication;
    bool has_call_range; /* false without a finished call, and in files of 0.1 */
    struct count counts[];
};

struct thread {
    json_int_t number, tid;
    json_int_t joined;   /* if nonzero, this record is the sum of that many exited threads */
    size_t column_count; /* the number of counts in a row; later columns were not counted */
    size_t row_count, row_capacity;
    char *rows;
};

/* Why a report is written. */
enum run_end {
    END_RUNNING, /* the process continues, so the report is incomplete */
    END_EXIT,
    END_QUICK_EXIT,
    END_SIGNAL,
    END_MPI_FINALIZE,
    END_MPI_ABORT,
};

struct note {
    const char *text;
    uint64_t times;
};

/* The members of a live process's JSON object that change between writes. */
struct process_state {
    uint64_t elapsed_ns, cpu_ns;
    uint64_t uncovered_ns; /* 0 unless it deserves a note */
    const struct note *notes;
    size_t note_count;
    enum run_end end;
    int signal; /* for END_SIGNAL */
};

struct process {
    json_t *metadata; /* its JSON object in the file, without "threads" and "labels" */
    const struct process_state *state; /* nullptr if it was read from a file */
    json_t *labels; /* maps event names to its labels; nullptr if they are those of the report */
    json_int_t rank, pid;
    size_t host;   /* an index from 0 that the processes of one host share */
    bool is_child; /* a process that used regions started it */
    struct thread *threads;
    size_t thread_count;
};

/* All zero is an empty report.
 *
 * With a `heap`, these functions are async-signal-safe, provided that the metrics are compiled and
 * that nothing is changing the JSON values: those that add regions, threads and rows, those of
 * rows.c, and pmc__report_render(). */
struct report {
    struct heap *heap; /* holds the columns, regions, threads and rows; nullptr selects malloc() */
    json_t *events, *metrics;             /* the arrays of the file, or nullptr if empty */
    struct pmc_metric **compiled_metrics; /* nullptr for a formula that does not parse */
    size_t compiled_count;
    size_t metric_column_count; /* for the producer: the columns for which it has added metrics */
    struct column *columns;
    size_t column_count;
    struct region *regions;
    size_t region_count;
    struct process *processes;
    size_t process_count;
    json_int_t ranks;               /* the size of the job; 0 outside a job */
    bool has_conflicting_ranks;     /* the files disagree on `ranks` */
    size_t duplicate_count;         /* of processes in a second file; the later record is kept */
    struct hash_table region_table; /* maps a parent and a name to a region index */
    json_t *host_ids, *process_ids; /* these map strings to indexes */
    json_t *runs; /* its keys are the run identities of the files; "" for a file without one */
    const char *last_run; /* the key of `runs` for the last file */
    char error[256];      /* the message of the last failure */
};

/* On failure, functions that return an index return -1, and the others false or nullptr. */

/* model.c */

void pmc__report_free(struct report *report);

/* Sets report->error, and returns false. */
[[gnu::format(printf, 2, 3)]] bool pmc__report_fail(struct report *report, const char *format, ...);

/* The same for "out of memory". Async-signal-safe. */
bool pmc__report_fail_memory(struct report *report);

/* Returns `items`, in the report's heap, with capacity for count + 1 elements. Only this function
 * may have allocated `items`, because it infers the capacity from `count`. */
void *pmc__report_reserve(struct report *report, void *items, size_t count, size_t size);

/* Returns a new JSON string. If `bytes` is not UTF-8, each byte above 127 is written as \xNN. */
json_t *pmc__report_make_string(const char *bytes, size_t length);

/* Returns the string member `key` of `object`, or "". */
static inline const char *get_json_string(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

/* Returns the integer member `key` of `object`, or 0. */
static inline json_int_t get_json_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* Returns the string member `key` of element `index` of `array`, or "". */
static inline const char *get_item_string(const json_t *array, size_t index, const char *key)
{
    return get_json_string(json_array_get(array, index), key);
}

[[nodiscard]] bool pmc__report_add_run(struct report *report, const char *run_id);

/* Returns the identity that all files share, or "". */
const char *pmc__report_get_run(const struct report *report);

/* Each result is valid until the next call of the same function. */
struct process *pmc__report_add_process(struct report *report, json_t *metadata);
struct thread *pmc__report_add_thread(struct report *report, struct process *process);

/* Frees the threads and the JSON values of `process`. */
void pmc__report_clear_process(struct report *report, struct process *process);

/* Whether the process continued after its report was written. */
bool pmc__report_is_incomplete(const struct process *process);

/* Returns the wall time from the process's first region until its report was written. */
uint64_t pmc__report_get_elapsed_ns(const struct process *process);

/* events.c */

/* Returns the index of the element of `array` whose "name" is `name`, or the size of `array`. */
size_t pmc__report_find_name(const json_t *array, const char *name);

/* These return the index of the item, and add it if it is new. Events and metrics are identified by
 * their "name". A column takes its properties from the event's "domain" and "kind". */
long pmc__report_add_event(struct report *report, json_t *event);
long pmc__report_add_metric(struct report *report, json_t *metric);
long pmc__report_add_column(struct report *report, size_t event, int package);

const char *pmc__report_get_event_name(const struct report *report, size_t event);

/* Returns the event's name, with its modes, source and scope if they are not the default. `process`
 * is nullptr for the label of the whole report. */
const char *pmc__report_get_label(const struct report *report, const struct process *process,
                                  size_t event);

/* Whether processes or threads counted the event under different labels. */
static inline bool is_mixed_event(const struct report *report, size_t event)
{
    return json_object_get(json_array_get(report->events, event), "mixed");
}

/* These describe the columns of `event`. */
enum report_domain pmc__report_get_domain(const struct report *report, size_t event);
bool pmc__report_is_gauge(const struct report *report, size_t event);

/* Returns the value of an event's "domain", such as "host". */
const char *pmc__report_get_domain_name(enum report_domain domain);

/* Returns the scope in labels and metrics, such as "host-wide", or "" for a thread. */
const char *pmc__report_get_scope_name(enum report_domain domain);

/* Compiles the metrics that were added since the last call, and sets their "scope". */
[[nodiscard]] bool pmc__report_compile_metrics(struct report *report);

/* regions.c */

/* The first function adds the region if it is new. If a name is not UTF-8 or has a null byte, those
 * bytes and all above 127 are stored as \xNN. */
long pmc__report_intern_region(struct report *report, uint32_t parent, const char *bytes,
                               size_t length);
long pmc__report_lookup_region(const struct report *report, uint32_t parent, const char *string);

/* Returns a region's "kind" in the file. */
const char *pmc__report_get_kind_name(enum region_kind kind);

static inline void set_region_kind(struct report *report, uint32_t region, enum region_kind kind)
{
    if (kind > report->regions[region].kind)
        report->regions[region].kind = kind;
}

/* Returns the region after `region` in preorder, or 0 after the last. Start with 0. */
uint32_t pmc__report_next_region(const struct report *report, uint32_t region);

/* rows.c */

/* Every count of the new row is PMC_NOT_COUNTED. The row is valid until the next is added. */
struct row *pmc__report_add_row(struct report *report, struct thread *thread);

struct row *pmc__report_get_row(const struct thread *thread, size_t index);

/* Sorts the rows by region, and merges those of the same region. Call it after adding rows. */
void pmc__report_sort_rows(const struct report *report, struct thread *thread);

/* The rows must be sorted. Returns nullptr if the thread never entered the region. */
const struct row *pmc__report_find_row(const struct thread *thread, uint32_t region);

/* Adds the rows of `from` to those of `into`. */
bool pmc__report_merge_thread(struct report *report, struct thread *into,
                              const struct thread *from);

/* For a producer whose sorted rows hold only the communication outside their nested regions: adds
 * the self time of each MPI call and OpenMP wait to its waiting, and then each row's communication
 * to that of its ancestors. Call it once for a thread. */
void pmc__report_propagate_communication(const struct report *report, struct thread *thread);

/* Adds the calls, times and communication of `from`, but not its counts, to `into`. */
void pmc__report_add_times(struct row *into, const struct row *from);

/* The sum saturates at INT64_MAX, the largest integer that JSON libraries accept. */
static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
    return a + b > INT64_MAX ? INT64_MAX : a + b;
}

static inline uint64_t get_wait_ns(const struct communication *communication)
{
    return saturating_add(communication->mpi_wait_ns, communication->openmp_wait_ns);
}

/* Returns the wall time less the waiting. */
static inline uint64_t get_work_ns(const struct row *row)
{
    uint64_t wait_ns = get_wait_ns(&row->communication);

    return row->wall_ns > wait_ns ? row->wall_ns - wait_ns : 0;
}

static inline void add_communication(struct communication *into, const struct communication *from)
{
    into->mpi_wait_ns = saturating_add(into->mpi_wait_ns, from->mpi_wait_ns);
    into->openmp_wait_ns = saturating_add(into->openmp_wait_ns, from->openmp_wait_ns);
    into->sent_bytes = saturating_add(into->sent_bytes, from->sent_bytes);
    into->received_bytes = saturating_add(into->received_bytes, from->received_bytes);
}

/* read.c: these merge a report from a file or a string into `report`. After a failure, `report` may
 * only be freed. */
bool pmc__report_read(struct report *report, FILE *file);
bool pmc__report_parse(struct report *report, const char *string, size_t length);

/* write.c: sorts the processes and threads, and returns the report as JSON, in the report's heap.
 */
char *pmc__report_render(struct report *report, size_t *length);

#endif
