/* The part of the rdpmc component that counts page faults. They are in a separate group, so that a
 * fault does not invalidate the snapshots of other events. */
#include "clock/clock.h"
#include "perf_common/classes.h"
#include "perf_common/open.h"
#include "rdpmc/fault_detector.h"
#include "rdpmc/mapped.h"

/* Arming the detector costs about as much as a read(), and is wasted if a fault occurs before the
 * next read. It is armed only after this many consecutive reads with no change. */
enum { REARM_THRESHOLD = 8 };

static int add(void **state, struct counter *counter)
{
    struct perf_event_attr attr;

    if (!is_page_fault_event(&counter->descriptor))
        return NOT_HANDLED;
    int result = pmc__mapped_check_scope(counter);
    if (result != 0)
        return result;
    pmc__perf_init_attr(&attr, &counter->descriptor);
    pmc__fault_detector_init_attr(&attr);
    result = pmc__mapped_add(state, counter, &attr, FAULT_DETECTOR_PAGES);
    if (result < 0)
        return result;

    struct mapping *mapping = get_last_mapping(*state);
    bool has_page = mapping->page != nullptr;
    /* The first read prefaults the read path, so it must include arming the detector. */
    mapping->unchanged_read_count = REARM_THRESHOLD;
    if (has_page && pmc__fault_detector_is_supported()) {
        counter->fast_read = FAST_READ_FAULT_DETECTOR;
        return 0;
    }
    pmc__mapped_drop_last(*state);
    return pmc__mapped_reject(counter, has_page ? "this kernel gives no sign of a page fault; "
                                                  "leave the component unset"
                                                : MMAP_FAILURE_HINT);
}

static int arm_and_read(struct mapped_counters *mapped, size_t leader, struct raw_count *raw_counts)
{
    const struct perf_counter *items = mapped->groups.items;
    bool armed = true;
    size_t i = leader;

    do
        armed &= pmc__fault_detector_arm(pmc__perf_handle_get_fd(items[i].handles[0]),
                                         mapped->mappings[i].page, &mapped->mappings[i].snapshot);
    while ((i = items[i].next) != 0);
    int result = pmc__perf_group_read(&mapped->groups, leader, raw_counts, nullptr);
    if (result < 0 || !armed || raw_counts[items[leader].counter->first_index].flags) {
        pmc__mapped_invalidate_snapshots(mapped, leader);
        return result;
    }
    uint64_t now = get_raw_ns();
    i = leader;
    do {
        mapped->mappings[i].snapshot.base = raw_counts[items[i].counter->first_index];
        mapped->mappings[i].snapshot.ns = now;
    } while ((i = items[i].next) != 0);
    return 0;
}

/* Whether an armed detector would have stayed valid since the previous read. While the snapshots
 * are invalid, they store the values of that read. */
static bool is_unchanged(struct mapped_counters *mapped, size_t leader,
                         const struct raw_count *raw_counts)
{
    bool unchanged = true;
    size_t i = leader;

    do {
        struct mapping *mapping = &mapped->mappings[i];
        uint64_t count = raw_counts[mapped->groups.items[i].counter->first_index].count;
        uint32_t expected_seqcount = mapping->page->lock;
        unchanged &= count == mapping->snapshot.base.count &&
                     expected_seqcount == mapping->snapshot.expected_seqcount;
        mapping->snapshot.base.count = count;
        mapping->snapshot.expected_seqcount = expected_seqcount;
    } while ((i = mapped->groups.items[i].next) != 0);
    return unchanged;
}

static int read_group_as_owner(struct mapped_counters *mapped, size_t leader,
                               struct raw_count *raw_counts)
{
    unsigned *unchanged_read_count = &mapped->mappings[leader].unchanged_read_count;

    if (*unchanged_read_count >= REARM_THRESHOLD) {
        *unchanged_read_count = 0;
        return arm_and_read(mapped, leader, raw_counts);
    }
    pmc__mapped_invalidate_snapshots(mapped, leader);
    int result = pmc__perf_group_read(&mapped->groups, leader, raw_counts, nullptr);
    *unchanged_read_count =
        result == 0 && is_unchanged(mapped, leader, raw_counts) ? *unchanged_read_count + 1 : 0;
    return result;
}

static int read_groups(void *state, struct raw_count *raw_counts, bool owner)
{
    return pmc__mapped_read(state, raw_counts, owner, read_group_as_owner);
}

const struct component pmc__rdpmc_faults_component = {
    .name = "rdpmc",
    .add = add,
    .drop_last = pmc__mapped_drop_last,
    .enable = pmc__mapped_enable,
    .read = read_groups,
    .get_snapshot = pmc__mapped_get_snapshot,
    .overflow_ops = &pmc__perf_overflow_event_ops,
    .close = pmc__mapped_close,
};
