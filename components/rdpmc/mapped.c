#include "rdpmc/mapped.h"

#include "clock/clock.h"
#include "perf_common/classes.h"
#include "util/error.h"

#include <stdlib.h>

/* perf's clock and CLOCK_MONOTONIC_RAW differ by parts per million, so extrapolation is limited. */
enum { MAX_CLOCK_SNAPSHOT_AGE_NS = 10000000 };

int pmc__mapped_reject(const struct counter *counter, const char *reason)
{
    if (!counter->forced)
        return NOT_HANDLED;
    return pmc__fail(PMC_EUNAVAIL, "%s cannot be read without a system call: %s", counter->name,
                     reason);
}

int pmc__mapped_check_scope(const struct counter *counter)
{
    if (counter->scope == SCOPE_THREAD && counter->target_count == 1 && counter->targets->cpu < 0 &&
        !counter->targets->inherit)
        return 0;
    return pmc__mapped_reject(counter, "only a thread's own counts can; leave the component unset");
}

int pmc__mapped_add(void **state, struct counter *counter, const struct perf_event_attr *attr,
                    size_t pages)
{
    if (!*state && !(*state = calloc(1, sizeof(struct mapped_counters))))
        return pmc__fail_memory();

    struct mapped_counters *mapped = *state;
    size_t index = mapped->groups.count;
    struct mapping *mappings = reallocarray(mapped->mappings, index + 1, sizeof *mappings);
    if (!mappings)
        return pmc__fail_memory();
    mapped->mappings = mappings;

    int result = pmc__perf_groups_add(&mapped->groups, counter, attr);
    if (result < 0)
        return result;
    const struct perf_counter *perf_counter = &mapped->groups.items[index];
    if (pages == 0 && perf_counter->leader == index)
        pages = 1;
    mappings[index] = (struct mapping){
        .page = pages ? pmc__page_map(get_new_handle_fd(perf_counter->handles[0]), pages)
                      : mappings[perf_counter->leader].page,
        .pages = pages};
    return 0;
}

void pmc__mapped_drop_last(void *state)
{
    struct mapped_counters *mapped = state;
    const struct mapping *last = get_last_mapping(mapped);

    if (last->pages)
        pmc__page_unmap(last->page, last->pages);
    pmc__perf_groups_drop_last(&mapped->groups);
}

/* Enabling changes every sequence counter, which invalidates the snapshots. */
int pmc__mapped_enable(void *state, bool on)
{
    return pmc__perf_groups_enable(&((struct mapped_counters *)state)->groups, on);
}

void pmc__mapped_invalidate_snapshots(struct mapped_counters *mapped, size_t leader)
{
    size_t i = leader;

    do
        mapped->mappings[i].snapshot.seqcount = nullptr;
    while ((i = mapped->groups.items[i].next) != 0);
}

bool pmc__mapped_read_snapshots(const struct mapped_counters *mapped, size_t leader,
                                struct raw_count *raw_counts)
{
    size_t i = leader;

    if (!is_snapshot_valid(&mapped->mappings[leader].snapshot))
        return false;
    uint64_t now = get_raw_ns();
    do {
        const struct counter *counter = mapped->groups.items[i].counter;
        const struct mmap_snapshot *snapshot = &mapped->mappings[i].snapshot;
        uint64_t elapsed_ns = now - snapshot->ns;
        struct raw_count raw_count = snapshot->base;
        if (snapshot->reg && is_snapshot_valid(snapshot))
            raw_count.count += read_register(snapshot->reg, snapshot->shift);
        if (is_clock_event(&counter->descriptor)) {
            if (elapsed_ns > MAX_CLOCK_SNAPSHOT_AGE_NS)
                return false;
            raw_count.count += elapsed_ns;
        }
        if (!is_snapshot_valid(snapshot))
            return false;
        raw_count.enabled += elapsed_ns;
        raw_count.running += snapshot->is_idle ? 0 : elapsed_ns;
        raw_counts[counter->first_index] = raw_count;
    } while ((i = mapped->groups.items[i].next) != 0);
    return true;
}

int pmc__mapped_read(struct mapped_counters *mapped, struct raw_count *raw_counts, bool owner,
                     owner_read_fn *read_as_owner)
{
    int result = 0;

    for (size_t i = 0; result == 0 && i < mapped->groups.count; i++) {
        if (mapped->groups.items[i].leader != i)
            continue;
        if (!owner)
            result = pmc__perf_group_read(&mapped->groups, i, raw_counts, nullptr);
        else if (!pmc__mapped_read_snapshots(mapped, i, raw_counts))
            result = read_as_owner(mapped, i, raw_counts);
    }
    return result;
}

const struct mmap_snapshot *pmc__mapped_get_snapshot(const void *state,
                                                     const struct counter *counter)
{
    const struct mapped_counters *mapped = state;

    for (size_t i = 0; i < mapped->groups.count; i++)
        if (mapped->groups.items[i].counter == counter)
            return &mapped->mappings[i].snapshot;
    return nullptr;
}

void pmc__mapped_close(void *state, bool forked)
{
    struct mapped_counters *mapped = state;

    /* A forked child does not inherit the pages, and may have reused their addresses. */
    while (!forked && mapped->groups.count > 0)
        pmc__mapped_drop_last(mapped);
    pmc__perf_groups_close(&mapped->groups);
    free(mapped->mappings);
    free(mapped);
}
