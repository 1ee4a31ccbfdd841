/* Opens, pauses and closes the calls of a recorder's nodes. Only the recorder's thread uses these.
 */
#ifndef PMC_LIB_REGION_CALL_H
#define PMC_LIB_REGION_CALL_H

#include "region/recorder.h"

/* Takes the delta form of `reading`. If it returns false, call pmc__read_raw_form(). */
ALWAYS_INLINE bool read_delta_form(const struct recorder *recorder, uint64_t *reading)
{
    return recorder->read_deltas(recorder->set, reading);
}

/* Takes the raw form of `reading`, and writes its ticks to reading[0] too. */
void pmc__read_raw_form(struct recorder *recorder, uint64_t *reading);

/* Computes the raw form of `reading` from its delta form. */
void pmc__expand_reading(const struct recorder *recorder, uint64_t *reading);

enum reading_form : bool { FORM_DELTA, FORM_RAW };

static inline enum reading_form take_reading(struct recorder *recorder, uint64_t *reading)
{
    if (likely(read_delta_form(recorder, reading)))
        return FORM_DELTA;
    pmc__read_raw_form(recorder, reading);
    return FORM_RAW;
}

/* Selects recorder->read_deltas. Call it after anything that may have refreshed the set. */
void pmc__select_delta_routine(struct recorder *recorder);

ALWAYS_INLINE void set_current_node(struct recorder *recorder, region_node *node)
{
    recorder->current = node;
    recorder->prediction = &node->predicted_child;
}

ALWAYS_INLINE void pop_current_node(struct recorder *recorder, region_node *node)
{
    recorder->current = node->parent;
    recorder->prediction = &node->predicted_sibling;
}

/* The fence orders the new state before later writes to the start and to the inactive bank. */
ALWAYS_INLINE void publish_totals(region_node *node, seqcount_t seqcount)
{
    seqcount_write_end(&node->seqcount, seqcount);
    thread_fence(__ATOMIC_RELEASE);
}

ALWAYS_INLINE void update_call_range(region_node *node, int64_t ticks)
{
    int64_t min_ticks = node->min_call_ticks, max_ticks = node->max_call_ticks;

    if (unlikely((ticks < min_ticks) | (ticks > max_ticks))) {
        WRITE_ONCE(node->min_call_ticks, ticks < min_ticks ? ticks : min_ticks);
        WRITE_ONCE(node->max_call_ticks, ticks > max_ticks ? ticks : max_ticks);
    }
}

/* Keeps the compiler from putting `word` in a vector. */
ALWAYS_INLINE uint64_t keep_scalar(uint64_t word)
{
#ifdef __LP64__
    __asm__("" : "+r"(word));
#endif
    return word;
}

ALWAYS_INLINE struct word_pair add_delta_pair(const struct word_pair *sum, const uint64_t *start,
                                              const uint64_t *now)
{
    uint64_t first = sum->first + (now[0] - start[0]);

#ifdef __x86_64__
    /* A vector load of two words that were just stored separately would stall. */
    first = keep_scalar(first);
#endif
    return (struct word_pair){first, sum->second + (now[1] - start[1])};
}

/* Writes the inactive bank: the active one, plus `calls`, plus the interval from `start` to `now`
 * in delta form. */
ALWAYS_INLINE void add_delta_interval(const struct recorder *recorder, const region_node *node,
                                      const uint64_t *start, const uint64_t *now, uint64_t calls)
{
    const struct word_pair *from = get_totals(node, node->seqcount);
    struct word_pair *to = (struct word_pair *)((uintptr_t)from ^ NODE_SEQCOUNT_STEP);
    size_t remaining = recorder->later_pair_count;

    to[0] =
        (struct word_pair){keep_scalar(from->first + (now[0] - start[0])), from->second + calls};
    to[2] = add_delta_pair(&from[2], start + 1, now + 1);
#ifdef __clang__
#pragma clang loop vectorize(disable) unroll(disable)
#endif
    for (; unlikely(remaining); remaining--) {
        from += 2, to += 2, start += 2, now += 2;
        to[2] = add_delta_pair(&from[2], start + 1, now + 1);
    }
}

/* Closes the current node, whose state is NODE_OPEN, at the delta form of recorder->now. */
ALWAYS_INLINE void close_fast_call(struct recorder *recorder, region_node *node)
{
    seqcount_t seqcount = node->seqcount;
    int64_t ticks = (int64_t)(recorder->now[0] - node->start[0]);

    add_delta_interval(recorder, node, node->start, recorder->now, 1);
    update_call_range(node, ticks);
    publish_totals(node, seqcount + (NODE_SEQCOUNT_STEP - NODE_OPEN));
    pop_current_node(recorder, node);
}

/* Marks the node open, with a start that has been taken in `form`. */
static inline void open_slow_call(region_node *node, enum reading_form form)
{
    seqcount_write_end(&node->seqcount, (node->seqcount & ~NODE_STATE_MASK) +
                                            (form == FORM_RAW ? NODE_OPEN_RAW : NODE_OPEN_SLOW));
}

/* The same, with a copy of `reading` as the start. */
void pmc__open_call_at(const struct recorder *recorder, region_node *node, const uint64_t *reading,
                       enum reading_form form);

/* Closes `node`, in any open state, at recorder->now, which has been taken in `form`. */
void pmc__close_node(struct recorder *recorder, region_node *node, enum reading_form form);

static inline void close_current_node(struct recorder *recorder, enum reading_form form)
{
    pmc__close_node(recorder, recorder->current, form);
    pop_current_node(recorder, recorder->current);
}

/* These apply to all open nodes. */
void pmc__pause_calls(struct recorder *recorder);
void pmc__resume_calls(struct recorder *recorder);

#endif
