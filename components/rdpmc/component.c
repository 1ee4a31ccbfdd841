/* The rdpmc component: perf events that the counted thread reads without a system call. This file
 * handles hardware events, clocks and scheduler events; faults.c handles page faults. */
#include "clock/clock.h"
#include "perf_common/classes.h"
#include "perf_common/open.h"
#include "rdpmc/mapped.h"

/* The kernel samples a clock at an unknown time inside read(), so a slow call cannot be the origin
 * of an extrapolation. */
enum { MAX_READ_LATENCY_NS = 4000, READ_JITTER_NS = 500 };

constexpr uint32_t FIRST_FIXED_REGISTER = 1U << 30; /* as rdpmc numbers them */

static bool has_hardware_counter(const struct mapped_counters *mapped)
{
    for (size_t i = 0; mapped && i < mapped->groups.count; i++)
        if (mapped->groups.items[i].counter->descriptor.class == PERF_CORE)
            return true;
    return false;
}

static int check_event(const struct counter *counter, bool hardware)
{
    const struct counter_descriptor *descriptor = &counter->descriptor;

    if (!hardware && !is_clock_event(descriptor) && !is_scheduler_event(descriptor))
        return pmc__mapped_reject(counter, "the kernel offers no way; leave the component unset");
    if (descriptor->core_type && HYBRID_GENERAL_REGISTERS == 0)
        return pmc__mapped_reject(counter,
                                  "the CPU has several core types; leave the component unset");
    return 0;
}

static int add(void **state, struct counter *counter)
{
    bool hardware = counter->descriptor.class == PERF_CORE && !counter->descriptor.topdown;
    /* Hardware events compete for the same counters, so they stay in one group even if one of them
     * needs read(). */
    bool joins_group = hardware && has_hardware_counter(*state);
    struct perf_event_attr attr;

    int result = pmc__mapped_check_scope(counter);
    if (result == 0)
        result = check_event(counter, hardware);
    if (result != 0)
        return result;
    bool allowed = !hardware || joins_group || is_register_access_allowed();
    if (!allowed && !counter->forced)
        return NOT_HANDLED;

    pmc__perf_init_attr(&attr, &counter->descriptor);
    if (hardware && allowed)
        request_register_access(&attr);
    result = pmc__mapped_add(state, counter, &attr, hardware ? 1 : 0);
    if (result < 0)
        return result;
    perf_page *page = get_last_mapping(*state)->page;
    if (allowed && page && (!hardware || page->cap_user_rdpmc))
        counter->fast_read =
            is_clock_event(&counter->descriptor) ? FAST_READ_CLOCK : FAST_READ_SNAPSHOT;
    if (has_snapshot(counter) || joins_group)
        return 0;
    pmc__mapped_drop_last(*state);
    return pmc__mapped_reject(counter, page ? REGISTER_ACCESS_HINT : MMAP_FAILURE_HINT);
}

enum snapshot_state { SNAPSHOT_UNAVAILABLE, SNAPSHOT_NEEDS_READ, SNAPSHOT_COMPLETE };

/* The thread may migrate between the check of the sequence counter and the read of the register. */
static bool exists_on_every_core_type(uint32_t register_index)
{
    uint32_t number = register_index - 1;

    return number >= FIRST_FIXED_REGISTER
               ? number - FIRST_FIXED_REGISTER + 1 <= HYBRID_FIXED_REGISTERS
               : number + 1 <= HYBRID_GENERAL_REGISTERS;
}

/* On a hybrid CPU, the group of another core type is idle, and its counts stand still until the
 * thread migrates. Its own page does not change at a context switch, so its snapshot also depends
 * on the page of the running group. If a core type has several groups, they may be multiplexed. */
static bool begin_idle_snapshot(struct mapped_counters *mapped, size_t index)
{
    const struct perf_counter *items = mapped->groups.items;
    struct mmap_snapshot *snapshot = &mapped->mappings[index].snapshot;

    pmc__page_begin_snapshot(mapped->mappings[index].page, snapshot);
    for (size_t i = 0; i < mapped->groups.count; i++) {
        perf_page *page = mapped->mappings[i].page;
        const char *core_type = items[i].counter->descriptor.core_type;
        if (items[i].leader != i || !core_type)
            continue;
        for (size_t other = 0; other < i; other++)
            if (items[other].leader == other &&
                items[other].counter->descriptor.core_type == core_type)
                return false;
        if (!page || i == items[index].leader)
            continue;
        uint32_t seqcount = read_mmap_seqcount((const uint32_t *)&page->lock);
        if (page->index != 0) {
            snapshot->data_head = (const uint32_t *)&page->lock;
            snapshot->expected_data_head = seqcount;
        }
    }
    return snapshot->is_idle = snapshot->data_head && mapped->mappings[index].page->index == 0;
}

/* Begins the snapshots of a group from its mapped pages. Returns whether they still need read(). */
static enum snapshot_state begin_group_snapshots(struct mapped_counters *mapped, size_t leader)
{
    enum snapshot_state snapshot_state = SNAPSHOT_COMPLETE;
    size_t i = leader;

    do {
        const struct counter *counter = mapped->groups.items[i].counter;
        struct mapping *mapping = &mapped->mappings[i];
        if (!has_snapshot(counter))
            return SNAPSHOT_UNAVAILABLE;
        if (counter->descriptor.class != PERF_CORE) {
            pmc__page_begin_snapshot(mapping->page, &mapping->snapshot);
            snapshot_state = SNAPSHOT_NEEDS_READ;
        } else if (!pmc__page_begin_register_snapshot(mapping->page, &mapping->snapshot)) {
            if (!counter->descriptor.core_type || !begin_idle_snapshot(mapped, i))
                return SNAPSHOT_UNAVAILABLE;
            snapshot_state = SNAPSHOT_NEEDS_READ;
        } else if (counter->descriptor.core_type &&
                   !exists_on_every_core_type(mapping->snapshot.register_index)) {
            return SNAPSHOT_UNAVAILABLE;
        } else if (i != leader) {
            /* A member that was added later has its own times in its page, but read() gives it the
             * leader's. */
            const struct mmap_snapshot *first = &mapped->mappings[leader].snapshot;
            mapping->snapshot.ns = first->ns;
            mapping->snapshot.base.enabled = first->base.enabled;
            mapping->snapshot.base.running = first->base.running;
        } else if (!pmc__page_get_times(mapping->page, &mapping->snapshot)) {
            snapshot_state = SNAPSHOT_NEEDS_READ;
        }
    } while ((i = mapped->groups.items[i].next) != 0);
    return snapshot_state;
}

static bool is_read_latency_low(struct mapped_counters *mapped, uint64_t latency_ns)
{
    if (!mapped->min_read_latency_ns || latency_ns < mapped->min_read_latency_ns)
        mapped->min_read_latency_ns = latency_ns;
    return latency_ns <= MAX_READ_LATENCY_NS &&
           latency_ns <= 2 * mapped->min_read_latency_ns + READ_JITTER_NS;
}

/* Reads the group with read(), and completes its snapshots from the result. */
static int read_and_take_snapshots(struct mapped_counters *mapped, size_t leader,
                                   struct raw_count *raw_counts)
{
    uint64_t before = 0;
    int result = pmc__perf_group_read(&mapped->groups, leader, raw_counts, &before);
    uint64_t latency_ns = get_raw_ns() - before;
    size_t i = leader;

    do {
        const struct counter *counter = mapped->groups.items[i].counter;
        struct mmap_snapshot *snapshot = &mapped->mappings[i].snapshot;
        if (result < 0 || raw_counts[counter->first_index].flags ||
            (is_clock_event(&counter->descriptor) && !is_read_latency_low(mapped, latency_ns))) {
            pmc__mapped_invalidate_snapshots(mapped, leader);
            break;
        }
        const struct raw_count *raw_count = &raw_counts[counter->first_index];
        snapshot->base = (struct raw_count){snapshot->reg ? snapshot->base.count : raw_count->count,
                                            raw_count->enabled, raw_count->running, 0};
        snapshot->ns = before + latency_ns / 2;
        snapshot->uncertainty_ns = latency_ns;
    } while ((i = mapped->groups.items[i].next) != 0);
    return result;
}

static int read_group_as_owner(struct mapped_counters *mapped, size_t leader,
                               struct raw_count *raw_counts)
{
    enum snapshot_state snapshot_state = begin_group_snapshots(mapped, leader);

    if (snapshot_state == SNAPSHOT_NEEDS_READ)
        return read_and_take_snapshots(mapped, leader, raw_counts);
    if (snapshot_state == SNAPSHOT_COMPLETE &&
        pmc__mapped_read_snapshots(mapped, leader, raw_counts))
        return 0;
    pmc__mapped_invalidate_snapshots(mapped, leader);
    return pmc__perf_group_read(&mapped->groups, leader, raw_counts, nullptr);
}

static int read_groups(void *state, struct raw_count *raw_counts, bool owner)
{
    return pmc__mapped_read(state, raw_counts, owner, read_group_as_owner);
}

static int probe_groups(const void *state, const struct counter *first)
{
    return pmc__perf_groups_probe(&((const struct mapped_counters *)state)->groups, first);
}

const struct component pmc__rdpmc_component = {
    .name = "rdpmc",
    .add = add,
    .probe_groups = probe_groups,
    .drop_last = pmc__mapped_drop_last,
    .enable = pmc__mapped_enable,
    .read = read_groups,
    .get_snapshot = pmc__mapped_get_snapshot,
    .overflow_ops = &pmc__perf_overflow_event_ops,
    .close = pmc__mapped_close,
};
