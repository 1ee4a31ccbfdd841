#include "perf_common/groups.h"

#include "clock/clock.h"
#include "perf_common/classes.h"
#include "perf_common/open.h"
#include "util/error.h"
#include "util/library_io.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SWAP_ATTEMPTS = 4, CLONE_RACE_DELAY_US = 50 };
enum { READ_ATTEMPTS = 10000, READ_YIELDS = 100, READ_PAUSE_NS = 200000 };

/* The result of read() on any group member but the leader. The leader is opened without
 * PERF_FORMAT_GROUP, because the single-event format is cheaper when it has no siblings. */
struct group_reading {
    uint64_t member_count, enabled, running;
    uint64_t counts[GROUP_LIMIT];
};

constexpr size_t PERF_READ_SIZE = offsetof(struct raw_count, flags);

static void close_handles(perf_handle *handles, size_t count)
{
    while (count--)
        pmc__perf_handle_close(handles[count]);
    free(handles);
}

static int fail_closed(void)
{
    return pmc__fail_static(
        PMC_ESYSTEM, "the program has closed a file descriptor of the set; create the set again");
}

/* If a child inherits all the events of a context, the kernel may swap the two contexts at a
 * context switch. The child's exec would then consume enable_on_exec, and later commands would not
 * be counted. One extra event that is not inherited prevents the swap. Up to Linux 6.1, hardware
 * events have a separate context, so the guard is of the same kind as the leader. */
static int open_guard(struct perf_counter *leader)
{
    const struct counter *counter = leader->counter;
    const struct counter_descriptor dummy = {
        .class = PERF_SOFTWARE, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
    const struct counter_descriptor *descriptor =
        counter->descriptor.class == PERF_CORE ? &counter->descriptor : &dummy;
    const struct target self = {.cpu = -1};
    struct perf_event_attr attr;
    unsigned modes = MODE_DEFAULT;

    pmc__perf_init_attr(&attr, descriptor);
    attr.disabled = 1;
    leader->guard = pmc__perf_handle_create(
        pmc__perf_open(&attr, descriptor, counter->name, &self, -1, &modes), counter->name);
    return leader->guard < 0 ? (int)leader->guard : 0;
}

/* When a thread forks, the kernel may swap its events with the child's copies, and the leader then
 * accepts no sibling at all. A group that is merely full still accepts a dummy event. */
static bool is_leader_swapped(const struct target *target, int leader)
{
    struct perf_event_attr dummy = {.size = sizeof dummy,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .inherit = 1,
                                    .exclude_kernel = 1};
    int fd = pmc__perf_syscall(&dummy, target, leader);

    if (fd >= 0)
        close(fd);
    return fd == -EINVAL || fd == -ENODEV;
}

static int open_target(struct perf_counter *perf_counter, struct counter *counter,
                       const struct target *target, int leader)
{
    bool may_swap = leader >= 0 && target->tid > 0 && target->inherit;

    /* Retry, because the contexts may have been swapped back before is_leader_swapped() looks. */
    for (int attempt = 1;; attempt++) {
        counter->modes_used = counter->modes;
        int fd = pmc__perf_open(&perf_counter->attr, &counter->descriptor, counter->name, target,
                                leader, &counter->modes_used);
        if (fd >= 0 || !may_swap)
            return fd;
        if (is_leader_swapped(target, leader))
            return pmc__fail(PMC_ETARGET, "%s: thread %d forked during the attach; try again",
                             counter->name, (int)target->tid);
        if (attempt == SWAP_ATTEMPTS)
            return fd;
    }
}

static int open_targets(struct perf_counter *perf_counter, struct counter *counter,
                        const perf_handle *leaders)
{
    perf_counter->handles = malloc((counter->target_count + 1) * sizeof *perf_counter->handles);
    if (!perf_counter->handles)
        return pmc__fail_memory();

    perf_counter->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                     PERF_FORMAT_TOTAL_TIME_RUNNING |
                                     (leaders ? PERF_FORMAT_GROUP : 0);
    perf_counter->attr.disabled = !leaders; /* siblings count whenever their leader does */
    for (size_t i = 0; i < counter->target_count; i++) {
        const struct target *target = &counter->targets[i];
        perf_counter->attr.inherit = target->inherit;
        perf_counter->attr.enable_on_exec = target->from_exec && !leaders;
        int leader_fd = leaders ? pmc__perf_handle_get_fd(leaders[i]) : -1;
        perf_handle handle =
            leaders && leader_fd < 0
                ? fail_closed()
                : pmc__perf_handle_create(open_target(perf_counter, counter, target, leader_fd),
                                          counter->name);
        if (handle < 0) {
            close_handles(perf_counter->handles, i);
            return (int)handle;
        }
        perf_counter->handles[i] = handle;
    }
    return 0;
}

int pmc__perf_groups_add(struct perf_groups *groups, struct counter *counter,
                         const struct perf_event_attr *attr)
{
    size_t index = groups->count;
    struct perf_counter *items = reallocarray(groups->items, index + 1, sizeof *items);
    if (!items)
        return pmc__fail_memory();
    groups->items = items;

    struct perf_counter *previous = nullptr;
    for (size_t i = 0; i < index; i++)
        if (items[i].counter->group == counter->group)
            previous = &items[i];

    size_t leader = previous ? previous->leader : index;
    items[index] =
        (struct perf_counter){.counter = counter, .attr = *attr, .guard = -1, .leader = leader};
    int result = open_targets(&items[index], counter, previous ? items[leader].handles : nullptr);
    if (result < 0)
        return result;
    if (previous)
        previous->next = index;
    groups->count++;

    if (!previous && counter->target_count > 0 && counter->targets->from_exec)
        result = open_guard(&items[index]);
    if (result == 0 && !counter->defers_probe)
        result = pmc__perf_group_probe(groups, index);
    if (result < 0)
        pmc__perf_groups_drop_last(groups);
    return result;
}

int pmc__perf_groups_probe(const struct perf_groups *groups, const struct counter *first)
{
    int result = 0;

    /* Each group that gained a member is probed once, through its last one. */
    for (size_t i = 0; result == 0 && i < groups->count; i++)
        if (groups->items[i].next == 0 &&
            groups->items[i].counter->first_index >= first->first_index)
            result = pmc__perf_group_probe(groups, i);
    return result;
}

void pmc__perf_groups_drop_last(struct perf_groups *groups)
{
    size_t last = --groups->count;

    close_handles(groups->items[last].handles, groups->items[last].counter->target_count);
    for (size_t i = groups->items[last].leader; i < last; i++)
        if (groups->items[i].next == last)
            groups->items[i].next = 0;
    if (groups->items[last].guard >= 0)
        pmc__perf_handle_close(groups->items[last].guard);
}

void pmc__perf_groups_close(struct perf_groups *groups)
{
    while (groups->count > 0)
        pmc__perf_groups_drop_last(groups);
    free(groups->items);
}

static int enable_leaders(const struct perf_groups *groups, bool on)
{
    unsigned long request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;

    for (size_t i = 0; i < groups->count; i++) {
        const struct perf_counter *perf_counter = &groups->items[i];
        const struct counter *counter = perf_counter->counter;
        for (size_t t = 0; perf_counter->leader == i && t < counter->target_count; t++) {
            int fd = pmc__perf_handle_get_fd(perf_counter->handles[t]);
            if (fd < 0 && on)
                return fail_closed();
            if (fd >= 0 && !(on && counter->targets[t].from_exec) && ioctl(fd, request, 0) != 0)
                return pmc__fail_errno(errno, counter->name);
        }
    }
    return 0;
}

/* Inherited counters are enabled twice. A thread that is being cloned from a thread with inherited
 * counters copies the disabled state, and then waits for the kernel's lock on the list of child
 * events, so the first pass misses it. */
int pmc__perf_groups_enable(const struct perf_groups *groups, bool on)
{
    int result = enable_leaders(groups, on);
    bool inherited = false;

    for (size_t i = 0; i < groups->count; i++) {
        const struct counter *counter = groups->items[i].counter;
        inherited |=
            counter->target_count > 0 && counter->targets->inherit && !counter->targets->from_exec;
    }
    if (result < 0 || !on || !inherited)
        return result;
    usleep(CLONE_RACE_DELAY_US);
    return enable_leaders(groups, on);
}

/* read() on a partly inherited group fails with ECHILD for as long as the child lives. */
bool pmc__perf_groups_have_partial_inheritance(const struct perf_groups *groups)
{
    struct group_reading reading;

    for (size_t i = 0; i < groups->count; i++) {
        const struct perf_counter *leader = &groups->items[i];
        if (leader->leader != i || leader->next == 0)
            continue;
        for (size_t t = 0; t < leader->counter->target_count; t++)
            if (leader->counter->targets[t].inherit &&
                read(pmc__perf_handle_get_fd(groups->items[leader->next].handles[t]), &reading,
                     sizeof reading) < 0 &&
                errno == ECHILD)
                return true;
    }
    return false;
}

/* ECHILD means that a child is in the middle of creating or destroying its copy of the group. It
 * may have been preempted there, and sched_yield() does not always let it run, so this also
 * sleeps. */
[[gnu::cold]] static long retry_read(int fd, void *reading, size_t size)
{
    long length = -1;

    for (int attempt = 0; length < 0 && errno == ECHILD && attempt < READ_ATTEMPTS; attempt++) {
        if (attempt < READ_YIELDS)
            sched_yield();
        else
            syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = READ_PAUSE_NS}, nullptr);
        length = record_library_read(syscall(SYS_read, fd, reading, size));
    }
    return length;
}

/* Returns 0, COUNT_LOST if the program has closed the descriptor, or -1 if read() fails. It uses
 * syscall(), which is not a cancellation point. */
static inline int read_handle(perf_handle handle, void *reading, size_t size, uint64_t *start_ns)
{
    int fd = pmc__perf_handle_get_fd(handle);

    if (fd < 0)
        return COUNT_LOST;
    if (start_ns)
        *start_ns = get_raw_ns();
    long length = record_library_read(syscall(SYS_read, fd, reading, size));
    return (length >= 0 ? length : retry_read(fd, reading, size)) >= (long)PERF_READ_SIZE ? 0 : -1;
}

static inline bool read_leader(perf_handle handle, struct raw_count *raw_count, uint64_t *start_ns)
{
    *raw_count = (struct raw_count){};
    int result = read_handle(handle, raw_count, PERF_READ_SIZE, start_ns);
    raw_count->flags = result == 0 ? 0 : COUNT_LOST;
    return result >= 0;
}

static bool read_target_group(const struct perf_counter *items, size_t leader, size_t target,
                              struct raw_count *raw_counts, uint64_t *start_ns)
{
    struct raw_count *first = &raw_counts[items[leader].counter->first_index + target];
    struct group_reading reading;
    size_t i = items[leader].next;

    if (i == 0)
        return read_leader(items[leader].handles[target], first, start_ns);
    int result = read_handle(items[i].handles[target], &reading, sizeof reading, start_ns);

    /* When a CPU goes offline, the kernel dissolves its groups, and each member must be read
     * separately. */
    bool is_grouped = result == 0 && reading.member_count > 1;
    if (is_grouped)
        *first = (struct raw_count){reading.counts[0], reading.enabled, reading.running, 0};
    else if (result < 0 || !read_leader(items[leader].handles[target], first, nullptr))
        return false;
    for (size_t member = 1; i != 0; i = items[i].next, member++) {
        if (!is_grouped &&
            (result = read_handle(items[i].handles[target], &reading, sizeof reading, nullptr)) < 0)
            return false;
        /* A sibling of a group that is not dissolved reads the whole group. */
        size_t position = is_grouped || (result == 0 && reading.member_count > 1) ? member : 0;
        raw_counts[items[i].counter->first_index + target] =
            result == 0 && position < reading.member_count
                ? (struct raw_count){reading.counts[position], reading.enabled, reading.running, 0}
                : (struct raw_count){.flags = COUNT_LOST};
    }
    return true;
}

int pmc__perf_group_read(const struct perf_groups *groups, size_t leader,
                         struct raw_count *raw_counts, uint64_t *start_ns)
{
    for (size_t t = 0; t < groups->items[leader].counter->target_count; t++)
        if (!read_target_group(groups->items, leader, t, raw_counts, start_ns))
            return pmc__fail_static(PMC_ESYSTEM, "read() failed on a counter of the set");
    return 0;
}
