/* The slow paths of call.h. */
#include "region/call.h"

#include "region/process_end.h"
#include "region/trace.h"
#include "set/deltas.h"

/* Fails when a checkpoint may be due, so that the next end takes the slow path. */
static bool read_ticks_only(pmc_set *, uint64_t *deltas)
{
    wait_for_earlier_instructions();
    deltas[0] = pmc_ticks();
    return deltas[0] < READ_ONCE(pmc__checkpoint_ticks);
}

static bool refuse_deltas(pmc_set *, uint64_t *)
{
    return false;
}

/* Returns false if the set has no delta form now. That includes a set with several core types,
 * because a node's totals assume that every counter was running. */
static bool copy_base(struct recorder *recorder)
{
    const struct fast_path *fast_path = &recorder->set->fast_path;

    if (recorder->set->needs_times || READ_ONCE(fast_path->key) == NO_FAST_PATH)
        return false;
    recorder->base->ticks = fast_path->conversion.at.ticks;
    for (size_t i = 0; i < fast_path->entry_count; i++)
        recorder->base->raw_counts[fast_path->entries[i].index] = fast_path->entries[i].base;
    return true;
}

void pmc__select_delta_routine(struct recorder *recorder)
{

    recorder->read_deltas = !recorder->set        ? read_ticks_only
                            : copy_base(recorder) ? recorder->set->fast_path.routines.read_deltas
                                                  : refuse_deltas;
}

void pmc__expand_reading(const struct recorder *recorder, uint64_t *reading)
{
    if (recorder->set)
        pmc__set_expand_deltas(recorder->set, reading, get_raw_form(recorder, reading));
    else
        get_raw_form(recorder, reading)->ticks = reading[0];
}

static void expand_open_call(struct recorder *recorder, region_node *node)
{
    if (node->seqcount & NODE_OPEN && get_node_state(node->seqcount) != NODE_OPEN_RAW) {
        pmc__expand_reading(recorder, node->start);
        open_slow_call(node, FORM_RAW);
    }
}

/* The ancestors of a node in raw form are in raw form too. */
static void expand_open_calls(struct recorder *recorder)
{
    for (region_node *node = recorder->current;
         node->parent && get_node_state(node->seqcount) != NODE_OPEN_RAW; node = node->parent)
        expand_open_call(recorder, node);
    for (region_node *node = recorder->first_started; node; node = node->overlap->next_started)
        expand_open_call(recorder, node);
    thread_fence(__ATOMIC_RELEASE); /* before recorder->base changes */
}

/* Readings between two refreshes share one error, which cancels. A refresh replaces the error of
 * the last one with its own. */
static void read_with_skew(struct recorder *recorder, uint64_t *reading)
{
    const struct fast_path *fast_path = &recorder->set->fast_path;
    uint64_t origin_ticks = fast_path->conversion.at.ticks, start_ticks = pmc_ticks();

    pmc__set_take_raw_reading(recorder->set, get_raw_form(recorder, reading));
    reading[SKEW_WORD] = recorder->skew_ticks;
    if (fast_path->conversion.at.ticks == origin_ticks && READ_ONCE(fast_path->key) != NO_FAST_PATH)
        return;
    uint64_t ticks = saturating_sub(pmc_ticks(), start_ticks);
    WRITE_ONCE(recorder->skew_ticks, recorder->skew_ticks + recorder->last_refresh_ticks + ticks);
    WRITE_ONCE(recorder->last_refresh_ticks, ticks);
}

void pmc__read_raw_form(struct recorder *recorder, uint64_t *reading)
{
    expand_open_calls(recorder);
    if (!recorder->set) {
        pmc__expand_reading(recorder, reading);
        return;
    }
    if (recorder->set->needs_times)
        read_with_skew(recorder, reading);
    else
        pmc__set_take_raw_reading(recorder->set, get_raw_form(recorder, reading));
    reading[0] = get_raw_form(recorder, reading)->ticks;
    pmc__select_delta_routine(recorder);
}

void pmc__open_call_at(const struct recorder *recorder, region_node *node, const uint64_t *reading,
                       enum reading_form form)
{
    memcpy(node->start, reading,
           form == FORM_RAW ? get_reading_size(recorder) : get_deltas_size(recorder));
    open_slow_call(node, form);
}

/* A level that a nested region has seen was also seen inside its parent. */
static void raise_parent_gauges(const struct recorder *recorder, const region_node *node)
{
    const struct raw_count *levels = get_raw_sum(recorder, node)->raw_counts;
    struct raw_count *parent_levels = get_raw_sum(recorder, node->parent)->raw_counts;

    for (size_t i = 0; i < recorder->raw_count_size; i++)
        if (recorder->is_gauge[i] && !(levels[i].flags & COUNT_LOST) &&
            levels[i].count > parent_levels[i].count)
            parent_levels[i].count = levels[i].count;
}

static void add_raw_form_interval(struct recorder *recorder, region_node *node, uint64_t calls)
{
    struct raw_reading *sum = get_raw_sum(recorder, node);
    const struct word_pair *from = get_totals(node, node->seqcount);
    struct word_pair *to = get_totals(node, node->seqcount + NODE_SEQCOUNT_STEP);

    if (recorder->set && recorder->set->needs_times)
        WRITE_ONCE(node->skew_ticks,
                   node->skew_ticks + recorder->skew_ticks - node->start[SKEW_WORD]);
    memcpy(recorder->saved_sum, sum, recorder->raw_reading_size);
    publish_totals(node, node->seqcount | NODE_CLOSING);
    add_reading_interval(recorder, sum, get_raw_form(recorder, node->start),
                         get_raw_form(recorder, recorder->now));
    if (recorder->is_gauge && node->parent->parent)
        raise_parent_gauges(recorder, node);
    *to =
        (struct word_pair){from->first + (recorder->now[0] - node->start[0]), from->second + calls};
    for (size_t i = 1; i <= 1 + recorder->later_pair_count; i++)
        to[2 * i] = from[2 * i];
}

/* Adds the interval from the node's start to recorder->now to the inactive bank, and returns the
 * seqcount that activates it. */
static seqcount_t add_interval(struct recorder *recorder, region_node *node, enum reading_form form,
                               uint64_t calls)
{
    if (get_node_state(node->seqcount) != NODE_OPEN_RAW) {
        add_delta_interval(recorder, node, node->start, recorder->now, calls);
    } else {
        if (form == FORM_DELTA)
            pmc__expand_reading(recorder, recorder->now);
        add_raw_form_interval(recorder, node, calls);
    }
    return (node->seqcount & ~NODE_STATE_MASK) + NODE_SEQCOUNT_STEP;
}

void pmc__close_node(struct recorder *recorder, region_node *node, enum reading_form form)
{
    uint64_t ticks_at_begin =
        node->was_paused ? node->ticks_at_begin : get_totals(node, node->seqcount)->first;

    if (recorder->trace)
        pmc__trace_close_call(recorder, node, form);
    seqcount_t seqcount = add_interval(recorder, node, form, !node->is_joined);
    if (node->is_joined)
        WRITE_ONCE(node->finished_joins, node->finished_joins + 1);
    else
        update_call_range(node, (int64_t)(get_totals(node, seqcount)->first - ticks_at_begin));
    publish_totals(node, seqcount);
    WRITE_ONCE(node->is_joined, false);
    WRITE_ONCE(node->was_paused, false);
}

void pmc__pause_calls(struct recorder *recorder)
{
    if (!get_first_open_node(recorder)) {
        recorder->pause_start_ticks = pmc_ticks();
        return;
    }
    enum reading_form form = take_reading(recorder, recorder->now);
    recorder->pause_start_ticks = recorder->now[0];
    for (auto node = get_first_open_node(recorder); node;
         node = get_next_open_node(recorder, node)) {
        if (recorder->trace)
            pmc__trace_pause_call(recorder, node, form);
        if (!node->was_paused) {
            node->ticks_at_begin = get_totals(node, node->seqcount)->first;
            WRITE_ONCE(node->begin_ticks, node->start[0]);
            __atomic_store_n(&node->was_paused, true, __ATOMIC_RELEASE);
        }
        publish_totals(node, add_interval(recorder, node, form, 0) + NODE_PAUSED);
    }
}

void pmc__resume_calls(struct recorder *recorder)
{
    if (!get_first_open_node(recorder)) {
        recorder->paused_ticks += pmc_ticks() - recorder->pause_start_ticks;
        return;
    }
    enum reading_form form = take_reading(recorder, recorder->now);
    recorder->paused_ticks += recorder->now[0] - recorder->pause_start_ticks;
    for (auto node = get_first_open_node(recorder); node; node = get_next_open_node(recorder, node))
        pmc__open_call_at(recorder, node, recorder->now, form);
}
