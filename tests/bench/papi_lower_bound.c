/* A shared library whose functions do the minimum work for a task. They give the lower bounds. */
#include "papi_lower_bound.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <pmcapi/clock.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static bool is_locked;

int lower_bound_call(void)
{
    return 0;
}

long long lower_bound_ticks(void)
{
    return (long long)pmc_ticks_register();
}

void lower_bound_lock(void)
{
    while (__atomic_exchange_n(&is_locked, true, __ATOMIC_ACQUIRE))
        continue;
}

void lower_bound_unlock(void)
{
    __atomic_store_n(&is_locked, false, __ATOMIC_RELEASE);
}

int lower_bound_cpu_time(void)
{
    struct timespec now;

    return clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
}

int lower_bound_read_status(void)
{
    char buffer[4096];
    int fd = open("/proc/self/status", O_RDONLY);

    return read(fd, buffer, sizeof buffer) > 0 ? close(fd) : -1;
}

/* libpmcapi checks before each use that the program has not closed a descriptor. */
static int check_descriptor(int fd)
{
    uint64_t id;

    return ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0 ? fd : -1;
}

static int open_event(uint64_t config, int tid, int leader_fd)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_HARDWARE,
        .config = config,
        .read_format =
            PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_GROUP,
        .disabled = leader_fd < 0,
        .exclude_kernel = 1,
    };

    return check_descriptor(
        (int)syscall(SYS_perf_event_open, &attr, tid, -1, leader_fd, PERF_FLAG_FD_CLOEXEC));
}

/* The system calls that count two hardware events of the thread `tid` once. */
int lower_bound_count_thread(int tid)
{
    uint64_t reading[5];
    int leader_fd = open_event(PERF_COUNT_HW_INSTRUCTIONS, tid, -1);
    int sibling_fd = open_event(PERF_COUNT_HW_CPU_CYCLES, tid, check_descriptor(leader_fd));
    int result = ioctl(check_descriptor(leader_fd), PERF_EVENT_IOC_ENABLE, 0);

    for (int i = 0; i < 2; i++)
        result |= (int)read(check_descriptor(sibling_fd), reading, sizeof reading);
    result |= ioctl(check_descriptor(leader_fd), PERF_EVENT_IOC_DISABLE, 0);
    result |= close(check_descriptor(sibling_fd));
    result |= close(check_descriptor(leader_fd));
    return result < 0 ? -1 : 0;
}
