#include "core_lower_bound.h"

#include "component/register.h"
#include "util/compiler.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The pages are adjacent, so that each sequence counter is at a constant offset from the first. */
constexpr size_t PAGE_BYTES = 4096;

typedef const volatile struct perf_event_mmap_page perf_page;
typedef int bound_routine(struct bound_group *group, uint64_t *values);

struct bound_event {
    uintptr_t handle;
    uint64_t origin; /* the register's value at the start */
    perf_page *page;
    uint32_t shift;
};

struct bound_group {
    bound_routine *read, *start;
    char *pages;
    uint32_t first_seqcount, seqcount_sum;
    uint64_t origins[BOUND_MAX_EVENTS]; /* contiguous for the specialised routines */
    struct bound_event *end;
    struct bound_event events[BOUND_MAX_EVENTS];
    uint64_t kernel_offsets[BOUND_MAX_EVENTS];
    int fds[BOUND_MAX_EVENTS];
};

static bool refresh_group(struct bound_group *group);

ALWAYS_INLINE perf_page *get_page(const char *pages, size_t index)
{
    return (perf_page *)(pages + index * PAGE_BYTES);
}

/* A null `values` means a start. */
[[gnu::cold, gnu::noinline]] static int retry_specialised(struct bound_group *group,
                                                          uint64_t *values)
{
    return refresh_group(group) ? (values ? group->read : group->start)(group, values) : -1;
}

[[gnu::cold, gnu::noinline]] static int retry_loop(struct bound_group *group, uint64_t *values)
{
    return !refresh_group(group) ? -1
           : values              ? bound_loop_read(group, values)
                                 : bound_loop_start(group);
}

/* The first sequence counter is checked before the reads, because a register that the thread has
 * lost may trap. Sequence counters only grow, so afterwards their sum is unchanged only if each of
 * them is. */
ALWAYS_INLINE int run_loop(struct bound_group *group, uint64_t *values, bool is_start)
{
    struct bound_event *event = group->events;
    const struct bound_event *end = group->end;
    uint64_t *value = values;
    uint32_t remainder = group->seqcount_sum;

    if (unlikely(event->page->lock != group->first_seqcount))
        return retry_loop(group, values);
    do {
        struct bound_event copy = *event;
        uint64_t count = read_register(copy.handle, copy.shift);
        if (is_start)
            event->origin = count;
        else
            *value++ = count - copy.origin;
        remainder -= copy.page->lock;
    } while (++event != end);
    return likely(remainder == 0) ? 0 : retry_loop(group, values);
}

int bound_loop_start(struct bound_group *group)
{
    return run_loop(group, nullptr, true);
}

int bound_loop_read(struct bound_group *group, uint64_t *values)
{
    return run_loop(group, values, false);
}

ALWAYS_INLINE int run_specialised(struct bound_group *group, uint64_t *values, bool is_start,
                                  unsigned event_count, unsigned pattern)
{
    const char *pages = group->pages;
    uint32_t first_seqcount = group->first_seqcount;
    uint32_t expected_sum = group->seqcount_sum;
    uint64_t counts[BOUND_MAX_EVENTS];
    uint32_t sum = 0;

    if (unlikely(get_page(pages, 0)->lock != first_seqcount))
        return retry_specialised(group, is_start ? nullptr : values);
#pragma GCC unroll 4
    for (unsigned i = 0; i < event_count; i++)
        counts[i] = read_pattern_register(pattern, i, &group->events[i].handle);
#pragma GCC unroll 4
    for (unsigned i = 0; i < event_count; i++)
        sum += get_page(pages, i)->lock;
    if (unlikely(sum != expected_sum))
        return retry_specialised(group, is_start ? nullptr : values);
#pragma GCC unroll 4
    for (unsigned i = 0; i < event_count; i++)
        if (is_start)
            group->origins[i] = counts[i];
        else
            values[i] = counts[i] - group->origins[i];
    return 0;
}

#define DEFINE_ROUTINES(size, pattern)                                               \
    static int read_##size##_##pattern(struct bound_group *group, uint64_t *values)  \
    {                                                                                \
        return run_specialised(group, values, false, size, pattern);                 \
    }                                                                                \
    static int start_##size##_##pattern(struct bound_group *group, uint64_t *values) \
    {                                                                                \
        return run_specialised(group, values, true, size, pattern);                  \
    }
#define LIST_ROUTINES(size, pattern) \
    [(size) - 1][pattern] = {read_##size##_##pattern, start_##size##_##pattern},
#define FOR_EACH_LAYOUT(apply)          \
    FOR_EACH_REGISTER_PATTERN(apply, 1) \
    FOR_EACH_REGISTER_PATTERN(apply, 2) \
    FOR_EACH_REGISTER_PATTERN(apply, 3) FOR_EACH_REGISTER_PATTERN(apply, 4)

FOR_EACH_LAYOUT(DEFINE_ROUTINES)

static const struct {
    bound_routine *read, *start;
} routines[BOUND_MAX_EVENTS][REGISTER_PATTERN_COUNT] = {FOR_EACH_LAYOUT(LIST_ROUTINES)};

int bound_specialised_start(struct bound_group *group)
{
    return group->start(group, nullptr);
}

int bound_specialised_read(struct bound_group *group, uint64_t *values)
{
    return group->read(group, values);
}

/* If a page changes meanwhile, the next read finds its sequence counter outdated. */
static bool refresh_group(struct bound_group *group)
{
    size_t event_count = (size_t)(group->end - group->events);
    uint32_t indices[BOUND_MAX_EVENTS];

    group->seqcount_sum = 0;
    for (size_t i = 0; i < event_count; i++) {
        struct bound_event *event = &group->events[i];
        uint32_t seqcount = event->page->lock;
        indices[i] = event->page->index;
        event->shift = 64U - event->page->pmc_width;
        if (!event->page->cap_user_rdpmc || indices[i] == 0 || event->shift != PATTERN_SHIFT)
            return false;
        uint64_t offset_change = (uint64_t)event->page->offset - group->kernel_offsets[i];
        group->kernel_offsets[i] += offset_change;
        event->origin -= offset_change;
        group->origins[i] -= offset_change;
        event->handle = get_register_handle(indices[i]);
        group->seqcount_sum += seqcount;
        if (i == 0)
            group->first_seqcount = seqcount;
    }
    unsigned pattern = find_register_pattern(indices, event_count);
    group->read = routines[event_count - 1][pattern].read;
    group->start = routines[event_count - 1][pattern].start;
    return group->read != nullptr;
}

static bool add_event(struct bound_group *group, struct perf_event_attr attr)
{
    size_t index = (size_t)(group->end - group->events);

    attr.disabled = index == 0;
    group->fds[index] =
        (int)syscall(SYS_perf_event_open, &attr, 0, -1, index ? group->fds[0] : -1, 0);
    if (group->fds[index] < 0)
        return false;
    group->end++->page = get_page(group->pages, index);
    return mmap(group->pages + index * PAGE_BYTES, PAGE_BYTES, PROT_READ, MAP_SHARED | MAP_FIXED,
                group->fds[index], 0) != MAP_FAILED;
}

struct bound_group *bound_open(const struct perf_event_attr *attrs, size_t event_count)
{
    struct bound_group *group = calloc(1, sizeof *group);
    if (!group)
        return nullptr;

    group->end = group->events;
    group->pages =
        mmap(nullptr, BOUND_MAX_EVENTS * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool ok = group->pages != MAP_FAILED && (size_t)getpagesize() == PAGE_BYTES;
    for (size_t i = 0; ok && i < event_count; i++)
        ok = add_event(group, attrs[i]);
    if (ok && ioctl(group->fds[0], PERF_EVENT_IOC_ENABLE, 0) == 0 && refresh_group(group))
        return group;
    bound_close(group);
    return nullptr;
}

void bound_close(struct bound_group *group)
{
    if (group->pages != MAP_FAILED)
        munmap(group->pages, BOUND_MAX_EVENTS * PAGE_BYTES);
    while (group->end != group->events)
        close(group->fds[--group->end - group->events]);
    free(group);
}
