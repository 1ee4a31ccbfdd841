/* The kernel opens groups that it can never schedule, such as one that needs the NMI watchdog's
 * counter. The only way to find out is to enable the group briefly. */
#include "perf_common/classes.h"
#include "perf_common/errors.h"
#include "perf_common/groups.h"
#include "perf_common/open.h"
#include "util/error.h"
#include "util/sysfs.h"

#include <errno.h>
#include <hwloc/bitmap.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum probe_result {
    PROBE_SCHEDULED,
    PROBE_MULTIPLEXED,
    PROBE_TOO_MANY_EVENTS,
    PROBE_NOT_SCHEDULABLE,
    PROBE_INCONCLUSIVE
};

static enum probe_result run_once(int leader_fd)
{
    struct raw_count before = {};
    struct raw_count after = {};

    if (ioctl(leader_fd, PERF_EVENT_IOC_ENABLE, 0) != 0)
        return PROBE_INCONCLUSIVE;
    ssize_t length = read(leader_fd, &before, sizeof before);
    if (length > 0 && before.running != before.enabled)
        length = read(leader_fd, &after, sizeof after);
    ioctl(leader_fd, PERF_EVENT_IOC_DISABLE, 0);
    if (length == 0) /* a pinned group that could not be scheduled is in the error state */
        return PROBE_NOT_SCHEDULABLE;
    return length < 0                                                           ? PROBE_INCONCLUSIVE
           : before.running == before.enabled || after.running > before.running ? PROBE_SCHEDULED
                                                                                : PROBE_MULTIPLEXED;
}

enum probe_method {
    PROBE_RUN,
    PROBE_RUN_PINNED,
    /* Only asks the driver to validate the group, with a stand-in for the NMI watchdog. */
    PROBE_VALIDATE,
};

/* The watchdog is a pinned cycles event on every CPU. */
static int open_watchdog_stand_in(const struct perf_counter *leader, int leader_fd)
{
    const struct counter_descriptor *descriptor = &leader->counter->descriptor;
    bool is_generic =
        descriptor->type == PERF_TYPE_HARDWARE || descriptor->type == PERF_TYPE_HW_CACHE;
    uint64_t pmu_type = !descriptor->core_type ? 0
                        : is_generic           ? descriptor->config >> PERF_PMU_TYPE_SHIFT
                                               : descriptor->type;
    struct perf_event_attr attr = leader->attr;

    attr.type = PERF_TYPE_HARDWARE;
    attr.config = PERF_COUNT_HW_CPU_CYCLES | pmu_type << PERF_PMU_TYPE_SHIFT;
    attr.config1 = attr.config2 = 0;
    attr.disabled = attr.inherit = attr.enable_on_exec = 0;
    return pmc__perf_syscall(&attr, &(struct target){.cpu = -1}, leader_fd);
}

static enum probe_result probe_copy(const struct perf_groups *groups, size_t leader,
                                    enum probe_method method)
{
    const struct target self = {.cpu = -1};
    int fds[GROUP_LIMIT + 1];
    size_t count = 0;
    size_t i = leader;
    int fd;

    do {
        struct perf_event_attr attr = groups->items[i].attr;
        attr.inherit = 0;
        attr.pinned = method == PROBE_RUN_PINNED && i == leader;
        /* The Arm driver omits a disabled leader when it validates a group, unless this is set. */
        attr.enable_on_exec = i == leader;
        fd = pmc__perf_syscall(&attr, &self, count ? fds[0] : -1);
        if (fd >= 0)
            fds[count++] = fd;
    } while (fd >= 0 && (i = groups->items[i].next) != 0);

    enum probe_result result =
        fd == -EINVAL && count > 0 ? PROBE_TOO_MANY_EVENTS : PROBE_INCONCLUSIVE;
    if (fd >= 0 && method != PROBE_VALIDATE) {
        result = run_once(fds[0]);
    } else if (fd >= 0 && count > 1 &&
               pmc__sysfs_read_number("/proc/sys/kernel/nmi_watchdog", 0) > 0) {
        if ((fd = open_watchdog_stand_in(&groups->items[leader], fds[0])) >= 0)
            fds[count++] = fd;
        else if (fd == -EINVAL)
            result = PROBE_NOT_SCHEDULABLE;
    }
    while (count--)
        close(fds[count]);
    return result;
}

int pmc__perf_group_probe(const struct perf_groups *groups, size_t index)
{
    const struct perf_counter *last = &groups->items[index];
    const struct counter *counter = last->counter;
    const struct target *target = counter->targets;

    if (counter->descriptor.class != PERF_CORE || counter->target_count == 0)
        return 0;

    /* A group runs only on its own core type. */
    const struct counter_descriptor *descriptor = &counter->descriptor;
    bool can_run =
        counter->may_probe &&
        (!descriptor->core_type || hwloc_bitmap_isset(descriptor->cpus, (unsigned)sched_getcpu()));
    bool counts_caller = can_run && target->tid == 0 && target->cpu < 0 && !target->inherit;

    /* A group that counts the calling thread can be probed directly, without a copy. */
    if (counts_caller &&
        run_once(get_new_handle_fd(groups->items[last->leader].handles[0])) == PROBE_SCHEDULED)
        return 0;
    enum probe_result outcome =
        probe_copy(groups, last->leader, can_run ? PROBE_RUN : PROBE_VALIDATE);
    /* A pinned copy has priority over every group that it would be multiplexed with. */
    if (outcome == PROBE_MULTIPLEXED)
        outcome = probe_copy(groups, last->leader, PROBE_RUN_PINNED);
    if (outcome == PROBE_MULTIPLEXED) /* the thread has migrated to another core type */
        outcome = probe_copy(groups, last->leader, PROBE_VALIDATE);
    if (outcome == PROBE_TOO_MANY_EVENTS)
        return pmc__perf_fail_open(ENOSPC, &counter->descriptor, counter->name, counter->targets,
                                   counter->modes_used);
    if (outcome == PROBE_NOT_SCHEDULABLE)
        return pmc__fail(PMC_EBUSY,
                         "%s: the counter it needs is in use by another event, often the NMI "
                         "watchdog (sysctl kernel.nmi_watchdog=0 frees it) or another tool; or "
                         "count fewer events, or create the set with PMC_MULTIPLEX",
                         counter->name);
    return 0;
}
