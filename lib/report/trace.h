/* Reads the trace of one process of a report. */
#ifndef PMC_LIB_REPORT_TRACE_H
#define PMC_LIB_REPORT_TRACE_H

#include "report/report.h"
#include "report/trace_format.h"

#include <limits.h>

/* The stored calls, and as much again for the live threads and the names. */
constexpr uint64_t TRACE_MAX_FILE_SIZE = (UINT64_C(2) * TRACE_MAX_LIMIT_MIB << 20) - 1;

struct trace_region {
    const char *name;
    uint32_t report_index; /* 0 if the report lacks the region */
};

struct trace_event {
    const char *name;
    bool is_gauge;
};

struct trace_value {
    size_t event; /* an index of trace->events */
    uint64_t value;
    enum pmc_status status;
};

/* Times are on the aligned clock: nanoseconds since the epoch, as rank 0 sees them if the ranks
 * were merged. */
struct trace_call {
    json_int_t tid, thread; /* `thread` is its number in the report, or -1 if it is not listed */
    uint32_t region;        /* its index in the report, or 0 if it is absent */
    const char *name;
    uint64_t begin_ns, end_ns;
    bool is_joined;      /* it continues a call, or takes part in another thread's */
    bool is_open;        /* it had not ended, and has no values */
    bool is_overlapping; /* it does not nest with the other calls */
    size_t value_count;
    const struct trace_value *values; /* inclusive; valid until the next call is read */
};

struct trace {
    uint64_t start_ns, end_ns; /* of the recording */
    uint64_t dropped_calls;
    uint64_t min_call_ns; /* only shorter calls were dropped */
    struct trace_event *events;
    size_t event_count;
    char error[PATH_MAX + 128];

    /* The rest is the reader's. */
    const struct process *process;
    trace_word *words;
    uint64_t start_ticks;
    double ns_per_tick;
    struct trace_region *regions;
    size_t region_count;
    struct trace_block *blocks;
    size_t block_count, block_index;
    json_int_t tid, thread;
    struct trace_value values[TRACE_MAX_VALUES];
};

static inline bool has_trace(const struct process *process)
{
    return json_is_object(json_object_get(process->metadata, "trace"));
}

/* The start of the process's recording, on the aligned clock. */
uint64_t pmc__trace_get_start_ns(const struct report *report, const struct process *process);

/* Loads the trace of `process` from where it was written, or else from beside or inside one of
 * `paths`, which are the files or directories of the report. On failure it sets trace->error.
 * Always call pmc__trace_free(). */
[[nodiscard]] bool pmc__trace_load(struct trace *trace, const struct report *report,
                                   const struct process *process, char *const *paths,
                                   size_t path_count);

/* The same for a file's contents, which it validates completely. It takes ownership of `words`. */
[[nodiscard]] bool pmc__trace_parse(struct trace *trace, const struct report *report,
                                    const struct process *process, trace_word *words, size_t size);

/* Returns false after the last call. The calls come thread by thread, in the order of their ends.
 */
bool pmc__trace_read_call(struct trace *trace, struct trace_call *call);

void pmc__trace_free(struct trace *trace);

#endif
