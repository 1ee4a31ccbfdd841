/* The perf_event component: any event, any scope, read with read(). */
#include "perf_common/classes.h"
#include "perf_common/groups.h"
#include "perf_common/open.h"
#include "util/error.h"

#include <stdlib.h>

extern const struct event_source pmc__perf_event_source;

static int add(void **state, struct counter *counter)
{
    struct perf_event_attr attr;

    if (!is_perf_event(&counter->descriptor))
        return NOT_HANDLED;
    if (!*state && !(*state = calloc(1, sizeof(struct perf_groups))))
        return pmc__fail_memory();
    pmc__perf_init_attr(&attr, &counter->descriptor);
    if (is_scheduler_event(&counter->descriptor))
        counter->fast_read = FAST_READ_UNTIL_SWITCH;
    return pmc__perf_groups_add(*state, counter, &attr);
}

static int probe_groups(const void *state, const struct counter *first)
{
    return pmc__perf_groups_probe(state, first);
}

static void drop_last(void *state)
{
    pmc__perf_groups_drop_last(state);
}

static int enable(void *state, bool on)
{
    return pmc__perf_groups_enable(state, on);
}

static int read_groups(void *state, struct raw_count *raw_counts, bool owner)
{
    const struct perf_groups *groups = state;
    int result = 0;

    (void)owner;
    for (size_t i = 0; result == 0 && i < groups->count; i++)
        if (groups->items[i].leader == i)
            result = pmc__perf_group_read(groups, i, raw_counts, nullptr);
    return result;
}

static bool has_partial_inheritance(const void *state)
{
    return pmc__perf_groups_have_partial_inheritance(state);
}

static void close_state(void *state, bool forked)
{
    (void)forked;
    pmc__perf_groups_close(state);
    free(state);
}

const struct component pmc__perf_event_component = {
    .name = "perf_event",
    .event_source = &pmc__perf_event_source,
    .add = add,
    .probe_groups = probe_groups,
    .drop_last = drop_last,
    .enable = enable,
    .read = read_groups,
    .has_partial_inheritance = has_partial_inheritance,
    .overflow_ops = &pmc__perf_overflow_event_ops,
    .close = close_state,
};
