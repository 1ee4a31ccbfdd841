/* The kmod component: counts through /dev/pmcapi, with one descriptor for a whole set. */
#include "kmod/errors.h"
#include "perf_common/classes.h"
#include "perf_common/open.h"
#include "util/compiler.h"
#include "util/error.h"

#include <errno.h>
#include <fcntl.h>
#include <hwloc/bitmap.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The module writes directly into the core's raw counts. */
static_assert(sizeof(struct raw_count) == sizeof(struct pmcapi_sample) &&
              offsetof(struct raw_count, flags) == offsetof(struct pmcapi_sample, flags) &&
              COUNT_LOST == PMCAPI_SAMPLE_LOST && COUNT_INCOMPLETE == PMCAPI_SAMPLE_INCOMPLETE);
static_assert(MODE_USER == PMCAPI_MODE_USER && MODE_KERNEL == PMCAPI_MODE_KERNEL);
/* The sums of the field sizes: no architecture may add padding. */
static_assert(sizeof(struct pmcapi_add) == 48 &&
              sizeof(struct pmcapi_trial) == 8 + 24 * PMCAPI_TRIAL_LIMIT);

struct kmod_state {
    int fd; /* -1 while there are no counters, so that the module can be unloaded */
    const struct counter **counters;
    size_t counter_count;
    size_t slot_count;
};

/* The descriptor numbers that belong to a set. If the program closes one, the next set must not get
 * the same number, or the first set would read, enable and free the second set's counters. */
constexpr int TRACKED_FD_LIMIT = 1 << 16;
static bool is_fd_reserved[TRACKED_FD_LIMIT];

static int open_and_reserve_fd(void)
{
    int fd = pmc__kmod_open(&(struct pmcapi_info){});

    while (fd >= 0 && fd < TRACKED_FD_LIMIT &&
           __atomic_test_and_set(&is_fd_reserved[fd], __ATOMIC_ACQUIRE)) {
        int duplicate = fcntl(fd, F_DUPFD_CLOEXEC, fd + 1);
        close(fd);
        fd = duplicate < 0 ? -EMFILE : duplicate;
    }
    return fd;
}

static struct pmcapi_event to_module_event(const struct counter *counter)
{
    const struct counter_descriptor *descriptor = &counter->descriptor;

    return (struct pmcapi_event){descriptor->type, counter->modes_used, descriptor->config,
                                 descriptor->config1};
}

static int add_target(const struct kmod_state *kmod, struct counter *counter, size_t index)
{
    const struct target *target = &counter->targets[index];
    struct pmcapi_add request = {
        .event = to_module_event(counter),
        .tid = target->tid,
        .cpu = target->cpu,
        .flags =
            (target->inherit ? PMCAPI_INHERIT : 0) | (target->from_exec ? PMCAPI_FROM_EXEC : 0),
        .slot = (uint32_t)(counter->first_index + index),
    };

    if (ioctl(kmod->fd, PMCAPI_ADD, &request) == 0)
        return 0;
    int error = errno;
    if ((error == EINVAL || error == EOPNOTSUPP) && index == 0 && counter->modes == MODE_DEFAULT) {
        struct pmcapi_add unfiltered = request; /* for a PMU that cannot filter by mode */
        unfiltered.event.modes = MODE_ALL;
        if (ioctl(kmod->fd, PMCAPI_ADD, &unfiltered) == 0) {
            counter->modes_used = MODE_ALL;
            return 0;
        }
    }
    return pmc__kmod_fail_add(error, counter, target, request.missing);
}

static int get_probe_cpu(const struct counter *counter)
{
    if (counter->descriptor.class == PERF_CORE && !counter->descriptor.cpus)
        return -1;
    return counter->targets->cpu >= 0 ? counter->targets->cpu
                                      : hwloc_bitmap_first(counter->descriptor.cpus);
}

/* The kernel cannot group the module's counters, and would silently multiplex them. */
static int check_group_fits(const struct kmod_state *kmod, const struct counter *counter)
{
    if (counter->multiplex || counter->descriptor.class == PERF_SOFTWARE || !counter->target_count)
        return 0;

    struct pmcapi_trial trial = {1, get_probe_cpu(counter), {to_module_event(counter)}};
    for (size_t i = 0; i < kmod->counter_count; i++) {
        if (kmod->counters[i]->group != counter->group)
            continue;
        if (trial.count == PMCAPI_TRIAL_LIMIT)
            return pmc__kmod_fail_add(ENOSPC, counter, counter->targets, 0);
        trial.events[trial.count++] = to_module_event(kmod->counters[i]);
    }
    if (trial.count == 1 || ioctl(kmod->fd, PMCAPI_TRIAL, &trial) == 0)
        return 0;
    return pmc__kmod_fail_add(errno, counter, counter->targets, 0);
}

/* Frees the module's counters beyond `slot_count`. Closing the descriptor would not free them while
 * a forked child has a copy of it. In that child, the ioctl fails with EPERM and changes nothing.
 * Any other error means that the number now refers to a file of the program. */
static void truncate_module_set(struct kmod_state *kmod)
{
    if (kmod->fd < 0)
        return;
    bool is_device =
        ioctl(kmod->fd, PMCAPI_KEEP, (unsigned long)kmod->slot_count) == 0 || errno == EPERM;
    if (kmod->counter_count > 0)
        return;
    if (is_device)
        close(kmod->fd);
    if (kmod->fd < TRACKED_FD_LIMIT)
        __atomic_clear(&is_fd_reserved[kmod->fd], __ATOMIC_RELEASE);
    kmod->fd = -1;
}

static int append_counter(struct kmod_state *kmod, struct counter *counter)
{
    int result = pmc__perf_select_modes(&counter->descriptor, counter->modes, counter->name);
    if (result < 0)
        return result;
    counter->modes_used = (unsigned)result;
    if (is_scheduler_event(&counter->descriptor))
        counter->fast_read = FAST_READ_UNTIL_SWITCH;

    const struct counter **counters =
        reallocarray(kmod->counters, kmod->counter_count + 1, sizeof(struct counter *));
    if (!counters)
        return pmc__fail_memory();
    kmod->counters = counters;
    result = 0;
    for (size_t i = 0; result == 0 && i < counter->target_count; i++)
        result = add_target(kmod, counter, i);
    if (result == 0)
        result = check_group_fits(kmod, counter);
    if (result == 0) {
        counters[kmod->counter_count++] = counter;
        kmod->slot_count += counter->target_count;
    }
    return result;
}

static int add_counter(void **state, struct counter *counter)
{
    struct kmod_state *kmod = *state;

    if (counter->target_count > 0 && counter->targets->cgroup)
        return NOT_HANDLED;
    int result = pmc__kmod_check_supported(counter);
    if (result != 0)
        return result;

    int fd = kmod && kmod->fd >= 0 ? kmod->fd : open_and_reserve_fd();
    if (fd < 0)
        return pmc__kmod_fail_open(-fd, counter);
    if (!kmod && !(*state = kmod = calloc(1, sizeof *kmod))) {
        truncate_module_set(&(struct kmod_state){.fd = fd});
        return pmc__fail_memory();
    }
    kmod->fd = fd;
    result = append_counter(kmod, counter);
    if (result != 0)
        truncate_module_set(kmod);
    return result;
}

static void drop_last_counter(void *state)
{
    struct kmod_state *kmod = state;

    kmod->slot_count -= kmod->counters[--kmod->counter_count]->target_count;
    truncate_module_set(kmod);
}

[[gnu::cold]] static int fail_ioctl(void)
{
    if (errno == ENOMEM)
        return pmc__fail_memory();
    if (errno == EPERM)
        return pmc__fail_static(PMC_EPERM, WRONG_USER_MESSAGE);
    if (errno == EACCES)
        return pmc__fail_static(PMC_EPERM,
                                "a kernel module parameter that this set needs is now 0");
    return pmc__fail_static(PMC_ESYSTEM, "the set's descriptor for " PMCAPI_DEVICE " was closed");
}

ALWAYS_INLINE int call_ioctl(const struct kmod_state *kmod, unsigned long request,
                             uintptr_t argument)
{
    return kmod->fd < 0 || ioctl(kmod->fd, request, argument) == 0 ? 0 : fail_ioctl();
}

static int enable_counters(void *state, bool enabled)
{
    return call_ioctl(state, PMCAPI_ENABLE, enabled);
}

static int read_counters(void *state, struct raw_count *raw_counts, [[maybe_unused]] bool is_owner)
{
    return call_ioctl(state, PMCAPI_READ, (uintptr_t)raw_counts);
}

static void close_counters(void *state, [[maybe_unused]] bool forked)
{
    struct kmod_state *kmod = state;

    kmod->counter_count = kmod->slot_count = 0;
    truncate_module_set(kmod);
    free(kmod->counters);
    free(kmod);
}

const struct component pmc__kmod_component = {
    .name = "kmod",
    .probe = pmc__kmod_probe,
    .add = add_counter,
    .drop_last = drop_last_counter,
    .enable = enable_counters,
    .read = read_counters,
    .close = close_counters,
};
