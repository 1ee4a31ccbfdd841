/* The open perf events of one set, in groups. Shared by the perf_event and rdpmc components. */
#ifndef PMC_COMPONENTS_PERF_COMMON_GROUPS_H
#define PMC_COMPONENTS_PERF_COMMON_GROUPS_H

#include "component/component.h"
#include "perf_common/handle.h"

#include <linux/perf_event.h>

struct perf_counter {
    const struct counter *counter;
    struct perf_event_attr attr; /* as it was opened */
    perf_handle *handles;        /* one for each target */
    perf_handle
        guard; /* for the leader of a group that counts commands, see open_guard(); otherwise -1 */
    size_t leader; /* index of the first counter of its group */
    size_t next;   /* index of the next one; 0 after the last */
};

/* Zero-initialise it. */
struct perf_groups {
    struct perf_counter *items;
    size_t count;
};

/* `attr` is from pmc__perf_init_attr(). These are the operations of struct component. */
int pmc__perf_groups_add(struct perf_groups *groups, struct counter *counter,
                         const struct perf_event_attr *attr);
int pmc__perf_groups_probe(const struct perf_groups *groups, const struct counter *first);
void pmc__perf_groups_drop_last(struct perf_groups *groups);
int pmc__perf_groups_enable(const struct perf_groups *groups, bool on);
bool pmc__perf_groups_have_partial_inheritance(const struct perf_groups *groups);
void pmc__perf_groups_close(struct perf_groups *groups);

/* One read() for each target of the group. Unless `start_ns` is null, it receives get_raw_ns() just
 * before the last of them. */
int pmc__perf_group_read(const struct perf_groups *groups, size_t leader,
                         struct raw_count *raw_counts, uint64_t *start_ns);

/* Checks that the kernel can schedule the group of counter `index`. Returns PMC_ENOFIT or PMC_EBUSY
 * if not. */
int pmc__perf_group_probe(const struct perf_groups *groups, size_t index);

extern const struct overflow_event_ops pmc__perf_overflow_event_ops;

#endif
