/* The region context is the state that the threads of a process share: the settings, the results of
 * exited threads, and the report file. The context lock serialises set-up and queries. A signal
 * handler cannot wait for it, so the writer of the report needs only the results lock. The events,
 * the columns, the list of recorders and the exited threads change only under both locks. */
#ifndef PMC_LIB_REGION_CONTEXT_H
#define PMC_LIB_REGION_CONTEXT_H

#include "clock/clock.h"
#include "event/event.h"
#include "region/recorder.h"
#include "region/report_file.h"
#include "region/results_lock.h"
#include "region/trace.h"
#include "report/summary.h"

#include <string.h>

/* What earlier threads have determined about an item of the event list. */
enum item_kind : unsigned char { ITEM_EVENT, ITEM_METRICS, ITEM_UNAVAILABLE };

struct requested_events {
    struct event_list list;
    enum item_kind *kinds; /* one for each item of `list` */
    bool is_default;
    bool needs_multiplexing;
};

constexpr size_t MAX_WARNING_COUNT = 32;

/* The threads that exited after the first MAX_LISTED_THREADS; see exited.c. */
struct unlisted_threads {
    struct unlisted_region *regions; /* by the index of the region in the report */
    size_t region_capacity;
    json_int_t thread_count;
};

struct region_context {
    /* Constant after creation. */
    pid_t pid;
    struct tick_calibration calibration;
    uint64_t start_ticks, start_ns, cpu_start_ns;
    double interval_seconds;
    bool is_traced;
    bool counts_process; /* PMC_SCOPE=process */

    /* Under the context lock. */
    struct requested_events requested;
    pmc_set *shared_set;        /* with counts_process; never destroyed */
    struct report query_report; /* allocates the rows of a query with malloc() */
    struct summary summary;     /* cached, because pmc_region_read() may be called in a loop */
    bool is_summary_valid;
    bool is_writer_running;
    struct region_context *next_inherited; /* see reset_in_child() in context.c */

    /* Under the results lock. */
    struct heap heap;
    struct report report; /* one process, with the listed threads that have exited */
    struct unlisted_threads unlisted;
    TAILQ_HEAD(, recorder) recorders; /* oldest first */
    size_t recorder_count;
    bool has_attached_thread;  /* some thread has had a recorder */
    uint64_t cpu_accounted_ns; /* of exited threads and of the interval writer */
    struct note warnings[MAX_WARNING_COUNT + 1];
    size_t warning_count;
    struct report_file file;
    struct trace_store trace;
    enum run_end end; /* END_RUNNING until the final report */
    /* Totals of calls: of exited threads, and in the last report that was exported, delivered, or
     * written as the final one. The regions that a forked child inherits count as one call. */
    uint64_t exited_calls, exported_calls, delivered_calls, final_calls;
};

static inline struct process *get_process(const struct region_context *context)
{
    return context->report.processes;
}

static inline json_t *json_from_string(const char *string)
{
    return pmc__report_make_string(string, strlen(string));
}

/* context.c */

/* Pauses the caller's regions, takes the context lock and returns the context. If there is none, it
 * creates one if `create` is set; otherwise, or on failure, it returns null. Always unlock. */
struct region_context *pmc__context_lock(bool create);
void pmc__context_unlock(void);

/* Returns null if this process has not created a context. Async-signal-safe. */
struct region_context *pmc__context_get(void);

/* Creates a recorder for the calling thread. It is destroyed when the thread exits. */
[[nodiscard]] int pmc__context_attach_thread(struct recorder **recorder);

/* Async-signal-safe. */
double pmc__context_get_ns_per_tick(const struct region_context *context);

/* warnings.c */

/* Stores a warning for the report's "notes". With `to_stderr`, it also prints the first occurrence.
 * Takes the results lock. */
[[gnu::format(printf, 3, 4)]] void pmc__log_warning(struct region_context *context, bool to_stderr,
                                                    const char *format, ...);

/* Stores and prints `message`. The caller holds the results lock. Async-signal-safe. */
void pmc__log_warning_locked(struct region_context *context, const char *message);

/* The same for each region that the calling thread has open at `event`, such as "its thread ended".
 */
void pmc__log_open_regions(struct region_context *context, const char *event);

/* Logs pmc_last_error(), whose code is `error`. */
void pmc__log_marker_error(int error);

/* Sets and logs the error of a `function` that found the region `name` in the wrong `state`. */
void pmc__log_region_state_error(const char *function, const char *name, size_t length,
                                 const char *state);

/* Sets and logs the error of an end whose `name` is not that of `innermost`.  */
void pmc__log_mismatched_end(const char *name, size_t length, const region_node *innermost,
                             bool matches_outer);

/* counters.c. The caller holds the context lock. */

/* A null `events` selects the defaults. A malformed list is logged and treated as empty. Returns
 * false if out of memory. */
[[nodiscard]] bool pmc__counters_parse(struct region_context *context, const char *events);

/* Returns a recorder for the requested events that the calling thread can count, and logs the
 * others. Returns null if out of memory. */
struct recorder *pmc__counters_open(struct region_context *context);

/* The functions below need the results lock, and are async-signal-safe. Those that return bool
 * return false if out of memory. */

/* cpu_time.c */

/* Returns the thread's CPU time that is inside regions, or that is not expected to be. */
uint64_t pmc__get_accounted_cpu_ns(const struct region_context *context, struct recorder *recorder);

/* Sets the three times of `state`. */
void pmc__measure_process_times(const struct region_context *context, struct process_state *state);

/* exited.c */

/* May take ownership of thread->rows, and then sets it to null. */
[[nodiscard]] bool pmc__exited_store(struct region_context *context, struct thread *thread);

/* The most threads that pmc__exited_get_unlisted() writes. */
size_t pmc__exited_get_max_unlisted(const struct region_context *context);

/* Writes the records that stand for the unlisted threads to `threads`, and their number to *count.
 * The caller frees their rows, also after a failure. */
[[nodiscard]] bool pmc__exited_get_unlisted(struct region_context *context, struct thread *threads,
                                            size_t *count);

/* Writes the records of unlisted threads for `region`, which have one row each, and returns their
 * number. The context lock is sufficient. */
size_t pmc__exited_find_unlisted(const struct region_context *context, uint32_t region,
                                 const struct thread *threads[static 2]);

/* render.c */

/* Returns the report, in the context's heap, or null if out of memory. */
char *pmc__render_report(struct region_context *context, enum run_end end, int signal,
                         size_t *length);

uint64_t pmc__count_calls(const struct region_context *context);

/* Renders and saves the report, unless it has no call beyond `known_calls` and those that were
 * delivered. Returns 0 or an errno value. */
int pmc__save_report(struct region_context *context, enum run_end end, int signal,
                     enum save_mode mode, uint64_t known_calls);

/* publish.c. The caller holds the context lock, and not the results lock. */

/* Starts the thread that writes the report periodically, if it is requested and not running. */
void pmc__publish_start_writer(struct region_context *context);

#endif
