/* Appends a thread's calls to its block of the trace. */
#include "region/context.h"
#include "region/trace.h"
#include "set/set_event.h"

#include <stdlib.h>
#include <sys/param.h>

/* Between two points at which the thread can pause for a flush, it usually closes only a few calls.
 */
constexpr size_t FLUSH_MARGIN_WORDS = 256;

static void start_block(struct thread_trace *trace, pid_t tid)
{
    trace_word *out = put_trace_number(trace->block, (uint64_t)tid);

    out = put_trace_number(put_trace_number(out, trace->end_ticks), trace->value_count);
    for (size_t i = 0; i < trace->value_count; i++)
        out = put_trace_number(out, trace->events[i]);
    trace->first_call = trace->next = out;
}

static bool has_plain_values(const pmc_set *set)
{
    for (size_t i = 0; i < pmc_set_size(set); i++)
        if (pmc__set_get_event(set, i)->operands->raw_count_index != i)
            return false;
    return set && set->fast_path.has_plain_values;
}

bool pmc__trace_attach(struct region_context *context, struct recorder *recorder)
{
    if (!context->is_traced)
        return true;
    struct thread_trace *trace = recorder->trace = malloc(sizeof *trace);
    if (!trace)
        return false;

    explicit_bzero(trace, sizeof *trace); /* so that its page faults are not counted */
    trace->context = context;
    trace->exact_skew_ticks = UINT64_MAX;
    trace->end_ticks = pmc_ticks();
    trace->value_count = MIN(pmc_set_size(recorder->set), TRACE_MAX_VALUES);
    trace->has_delta_values = !recorder->set || (recorder->set->fast_path.has_values &&
                                                 trace->value_count == pmc_set_size(recorder->set));
    trace->has_plain_values = has_plain_values(recorder->set);
    size_t max_call_words = (3 + trace->value_count) * TRACE_MAX_NUMBER_WORDS + trace->value_count;
    /* A slow end can append a call at the end of the margin, and then a fast end another. */
    trace->flush_threshold =
        trace->block + TRACE_BLOCK_WORDS - FLUSH_MARGIN_WORDS - 2 * max_call_words;
    for (size_t i = 0; i < trace->value_count; i++)
        trace->events[i] = (trace_word)pmc__report_find_name(context->report.events,
                                                             pmc_set_event(recorder->set, i)->name);
    start_block(trace, recorder->tid);
    return true;
}

/* If that fails, the index is 0, and readers skip the call. */
void pmc__trace_register_nodes(struct recorder *recorder)
{
    pmc__results_lock();
    pmc__collect_names(&recorder->trace->context->report, recorder);
    pmc__results_unlock();
}

void pmc__trace_flush(struct recorder *recorder)
{
    struct thread_trace *trace = recorder->trace;
    struct region_context *context = trace->context;
    struct trace_store *store = &context->trace;

    /* A child of _Fork() or clone() runs no fork handler, and has no store. */
    if (!pmc__context_get()) {
        start_block(trace, recorder->tid);
        return;
    }
    pmc__results_lock();
    bool was_complete = store->min_ticks == 0, is_first_rank = get_process(context)->rank <= 0;
    pmc__trace_store_add(store, trace);
    trace->min_ticks = store->min_ticks;
    start_block(trace, recorder->tid);
    pmc__results_unlock();
    if (was_complete && trace->min_ticks)
        pmc__log_warning(context, is_first_rank,
                         "the trace has reached PMC_TRACE_LIMIT=%zu (MiB), so its shortest calls "
                         "are dropped",
                         store->limit_count * sizeof(trace_word) >> 20);
}

/* Adds the interval from the node's start to recorder->now to the sum of its open call. */
static struct call_sum *add_to_call_sum(struct recorder *recorder, region_node *node,
                                        enum reading_form form)
{
    struct call_sum *sum = &get_start_trailer(recorder, node)->call_sum;

    if (!node->was_paused)
        memset(sum, 0, sizeof *sum + recorder->raw_count_size * sizeof(struct raw_count));
    if (get_node_state(node->seqcount) != NODE_OPEN_RAW)
        pmc__expand_reading(recorder, node->start);
    if (form == FORM_DELTA)
        pmc__expand_reading(recorder, recorder->now);
    if (recorder->set && recorder->set->needs_times)
        sum->skew_ticks += recorder->skew_ticks - node->start[SKEW_WORD];
    add_reading_interval(recorder, &sum->reading, get_raw_form(recorder, node->start),
                         get_raw_form(recorder, recorder->now));
    return sum;
}

void pmc__trace_pause_call(struct recorder *recorder, region_node *node, enum reading_form form)
{
    add_to_call_sum(recorder, node, form);
}

/* For a set without a delta form, such as a hybrid CPU's: whether the set was not refreshed during
 * the call. Between two refreshes the same counters run, so if one call is exact, all are. */
static bool is_between_refreshes(const struct recorder *recorder, const region_node *node)
{
    return recorder->set && recorder->set->needs_times && recorder->trace->has_delta_values &&
           !node->was_paused && node->start[SKEW_WORD] == recorder->skew_ticks;
}

/* Writes the values at `out`, and adds TRACE_HAS_STATUSES to *tag if necessary. Returns their end.
 */
static trace_word *put_evaluated_values(struct recorder *recorder, const struct call_sum *sum,
                                        trace_word *tag, trace_word *out)
{
    const struct thread_trace *trace = recorder->trace;
    struct interval interval = {.to = sum->reading.raw_counts};
    trace_word statuses[TRACE_MAX_VALUES];
    bool is_exact = true;

    if (sum->skew_ticks)
        interval.skew_ns =
            (uint64_t)((double)sum->skew_ticks * pmc__context_get_ns_per_tick(trace->context));
    for (size_t i = 0; i < trace->value_count; i++) {
        struct pmc_value value =
            pmc__set_event_evaluate(pmc__set_get_event(recorder->set, i), &interval);
        out = put_trace_number(out, value.status == PMC_NOT_COUNTED ? 0 : value.value);
        statuses[i] = htole16((trace_word)value.status);
        is_exact &= value.status == PMC_EXACT;
    }
    if (is_exact)
        return out;
    *tag |= htole16(TRACE_HAS_STATUSES);
    return mempcpy(out, statuses, trace->value_count * sizeof *statuses);
}

static void trace_raw_call(struct recorder *recorder, region_node *node, enum reading_form form)
{
    struct thread_trace *trace = recorder->trace;
    trace_word *tag = trace->next;
    trace_word *out =
        put_call_header(trace, node->report_index << TRACE_FLAG_BITS | get_trace_flags(node),
                        node->was_paused ? node->begin_ticks : node->start[0], recorder->now[0]);
    bool is_stable = is_between_refreshes(recorder, node);

    if (!out)
        return;
    if (is_stable && trace->exact_skew_ticks == recorder->skew_ticks) {
        out = put_weighted_values(
            out, recorder->set, &get_raw_form(recorder, node->start)->raw_counts->count,
            &get_raw_form(recorder, recorder->now)->raw_counts->count, sizeof(struct raw_count));
    } else {
        out = put_evaluated_values(recorder, add_to_call_sum(recorder, node, form), tag, out);
        if (is_stable && !(le16toh(*tag) & TRACE_HAS_STATUSES))
            trace->exact_skew_ticks = recorder->skew_ticks;
    }
    __atomic_store_n(&trace->next, out, __ATOMIC_RELEASE);
}

void pmc__trace_close_call(struct recorder *recorder, region_node *node, enum reading_form form)
{
    struct thread_trace *trace = recorder->trace;

    if (trace->next >= trace->flush_threshold + FLUSH_MARGIN_WORDS)
        pmc__trace_flush(recorder);
    if (trace->has_delta_values && !node->was_paused &&
        get_node_state(node->seqcount) != NODE_OPEN_RAW)
        trace_delta_call(recorder, node, get_trace_flags(node));
    else
        trace_raw_call(recorder, node, form);
}
