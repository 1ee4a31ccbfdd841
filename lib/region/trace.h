/* PMC_TRACE. A thread appends its calls to a block of its own, without a lock, and moves each full
 * block to the store of the process. The store is laid out as the file. */
#ifndef PMC_LIB_REGION_TRACE_H
#define PMC_LIB_REGION_TRACE_H

#include "region/call.h"
#include "report/trace_format.h"
#include "set/set.h"

struct region_context;

constexpr size_t TRACE_BLOCK_WORDS = 8192;

struct thread_trace {
    trace_word *next; /* other threads read it, and the words before it, under the results lock */
    trace_word *flush_threshold;
    uint64_t end_ticks;            /* of the last call in the block */
    alignas(8) uint64_t min_ticks; /* shorter calls are dropped */
    alignas(8) uint64_t dropped_calls;
    size_t value_count;
    bool has_delta_values; /* each value is a weighted sum of deltas */
    bool has_plain_values; /* value i is delta i, and there is at least one */
    /* The recorder's skew_ticks at the last call that had no refresh and was exact. */
    uint64_t exact_skew_ticks;
    const trace_word *first_call;
    struct region_context *context;
    trace_word events[TRACE_MAX_VALUES]; /* the report's index of the event of each value */
    trace_word block[TRACE_BLOCK_WORDS];
};

/* Under the results lock. */
struct trace_store {
    trace_word *words;
    size_t used_count, limit_count;   /* in words */
    size_t mapped_size, touched_size; /* in bytes */
    uint64_t min_ticks;
    uint64_t dropped_calls; /* not including those that live threads have dropped themselves */
};

/* Returns where the values belong, or null if the call is dropped. */
ALWAYS_INLINE trace_word *put_call_header(struct thread_trace *trace, uint64_t tag,
                                          uint64_t begin_ticks, uint64_t end_ticks)
{
    uint64_t duration_ticks = saturating_sub(end_ticks, begin_ticks);
    uint64_t gap_ticks = end_ticks - trace->end_ticks;

    if (duration_ticks < trace->min_ticks) {
        WRITE_ONCE(trace->dropped_calls, trace->dropped_calls + 1);
        return nullptr;
    }
    trace->end_ticks = end_ticks;
    return put_trace_number(put_trace_number(put_trace_number(trace->next, tag), gap_ticks),
                            duration_ticks);
}

/* A difference of clocks can be slightly negative. */
ALWAYS_INLINE trace_word *put_delta_value(trace_word *out, uint64_t value)
{
    return likely(value < TRACE_CONTINUATION) ? put_trace_number(out, value)
                                              : put_trace_number(out, saturating_sub(value, 0));
}

/* For a set whose fast path has values. Raw count i is `stride` * i bytes into each reading. */
ALWAYS_INLINE trace_word *put_weighted_values(trace_word *out, const pmc_set *set, const void *from,
                                              const void *to, size_t stride)
{
    const struct fast_path_entry *entry = set->fast_path.entries;

    for (uint64_t sum = 0;; entry++) {
        size_t offset = entry->index * stride;
        sum += entry->weight * (*(const uint64_t *)((uintptr_t)to + offset) -
                                *(const uint64_t *)((uintptr_t)from + offset));
        if (entry->flags & ENTRY_CONTINUES_SUM)
            continue;
        out = put_delta_value(out, sum);
        if (entry->flags & ENTRY_ENDS_VALUES)
            return out;
        sum = 0;
    }
}

/* Appends the call of `node`, which was never paused, from the delta forms of its start and of
 * recorder->now. It needs has_delta_values, and space in the block. */
ALWAYS_INLINE void trace_delta_call(const struct recorder *recorder, const region_node *node,
                                    unsigned flags)
{
    struct thread_trace *trace = recorder->trace;
    const uint64_t *start = node->start, *now = recorder->now;
    trace_word *out =
        put_call_header(trace, node->report_index << TRACE_FLAG_BITS | flags, *start, *now);

    if (!out)
        return;
    if (likely(trace->has_plain_values)) {
        size_t i = 1, count = trace->value_count;
        do
            out = put_delta_value(out, now[i] - start[i]);
        while (i++ != count);
    } else if (trace->value_count) {
        out = put_weighted_values(out, recorder->set, start + 1, now + 1, sizeof *now);
    }
    __atomic_store_n(&trace->next, out, __ATOMIC_RELEASE);
}

static inline unsigned get_trace_flags(const region_node *node)
{
    return (READ_ONCE(node->is_joined) ? TRACE_JOINED : 0U) |
           (node->overlap ? TRACE_OVERLAPPING : 0U);
}

static inline bool needs_trace_flush(const struct thread_trace *trace)
{
    return trace->next >= trace->flush_threshold;
}

/* trace_thread.c: for the recorder's thread. */

/* Sets recorder->trace if the process is traced. Returns false if out of memory. */
[[nodiscard]] bool pmc__trace_attach(struct region_context *context, struct recorder *recorder);

/* Gives the recorder's new nodes the index by which calls refer to them. */
void pmc__trace_register_nodes(struct recorder *recorder);

/* Call these before the interval up to recorder->now, in `form`, is added to the node's totals. */
void pmc__trace_pause_call(struct recorder *recorder, region_node *node, enum reading_form form);
void pmc__trace_close_call(struct recorder *recorder, region_node *node, enum reading_form form);

/* Moves the block to the store. Takes the results lock. */
void pmc__trace_flush(struct recorder *recorder);

/* trace_store.c. The caller holds the results lock, or the context is not published yet. */

/* Returns 0 or an errno value. */
[[nodiscard]] int pmc__trace_store_open(struct trace_store *store, size_t limit_mib);
void pmc__trace_store_close(struct trace_store *store);

/* The store drops its shortest calls if it needs space for the thread's block. */
void pmc__trace_store_add(struct trace_store *store, const struct thread_trace *trace);

/* Adds the block and the open calls of a thread that is exiting. */
void pmc__trace_store_exiting_thread(struct trace_store *store, const struct recorder *recorder);

/* Writes the trace file, if the process is traced, and logs a failure. Async-signal-safe. */
void pmc__trace_save(struct region_context *context);

#endif
