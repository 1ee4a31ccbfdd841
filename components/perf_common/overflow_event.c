/* A perf event that sends the calling thread a signal after each period. */
#include "perf_common/classes.h"
#include "perf_common/groups.h"
#include "perf_common/open.h"
#include "util/error.h"
#include "util/library_io.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static perf_handle open_overflow_event(const struct counter *counter, uint64_t period, int signal)
{
    struct f_owner_ex thread = {F_OWNER_TID, (pid_t)syscall(SYS_gettid)};
    struct perf_event_attr attr;
    unsigned modes = counter->modes;

    pmc__perf_init_attr(&attr, &counter->descriptor);
    attr.disabled = 1;
    attr.sample_period = period;
    attr.pinned = !counter->multiplex; /* it would miss events if it were multiplexed */
    int fd =
        pmc__perf_open(&attr, &counter->descriptor, counter->name, counter->targets, -1, &modes);
    if (fd < 0)
        return fd;
    if (fcntl(fd, F_SETOWN_EX, &thread) == 0 && fcntl(fd, F_SETSIG, signal) == 0 &&
        fcntl(fd, F_SETFL, O_ASYNC) == 0)
        return pmc__perf_handle_create(fd, counter->name);
    int result = pmc__fail_errno(errno, counter->name);
    close(fd);
    return result;
}

static void start_overflow_event(perf_handle handle)
{
    ioctl(pmc__perf_handle_get_fd(handle), PERF_EVENT_IOC_ENABLE, 0);
}

/* With a shorter period, delivering the signal alone would cause the next overflow. */
constexpr uint64_t MIN_HARDWARE_PERIOD = 1000;
constexpr uint64_t MIN_CLOCK_PERIOD_NS = 50'000;

static uint64_t get_min_period(const struct counter_descriptor *descriptor)
{
    return descriptor->class == PERF_CORE ? MIN_HARDWARE_PERIOD
           : is_clock_event(descriptor)   ? MIN_CLOCK_PERIOD_NS
                                          : 1;
}

static uint64_t count_periods(const struct counter *counter, const perf_handle *handles,
                              size_t handle_count, uint64_t period)
{
    /* A clock's timer can fire slightly before its count has reached the period. */
    uint64_t total = is_clock_event(&counter->descriptor) ? period / 2 : 0;

    for (size_t i = 0; i < handle_count; i++) {
        uint64_t count;
        if (record_library_read(syscall(SYS_read, pmc__perf_handle_get_fd(handles[i]), &count,
                                        sizeof count)) == sizeof count)
            total += count;
    }
    return total / period;
}

static void close_overflow_event(perf_handle handle, bool forked)
{
    if (!forked)
        ioctl(pmc__perf_handle_get_fd(handle), PERF_EVENT_IOC_DISABLE, 0);
    pmc__perf_handle_close(handle);
}

const struct overflow_event_ops pmc__perf_overflow_event_ops = {
    get_min_period, open_overflow_event, start_overflow_event, count_periods, close_overflow_event};
