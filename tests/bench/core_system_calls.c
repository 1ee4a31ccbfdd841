#include "core_system_calls.h"

#include "component/register.h"
#include "util/compiler.h"

#include <err.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

enum { MAX_EVENTS = 16, TARGET_RATIO = 2, TARGET_PERCENT = 15 };

static const struct known_event {
    const char *name;
    uint32_t type;
    uint64_t config;
    size_t page_count; /* that it must map to be read in user space */
} known_events[] = {
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 1},
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 1},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, 1},
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, 0},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 0},
    {"cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS, 0},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 2},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN, 2},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ, 2},
};

static struct {
    struct perf_event_attr attr;
    size_t mapped_bytes;
    int fd;
    volatile struct perf_event_mmap_page *page;
} members[MAX_EVENTS];
static size_t member_count;
static bool has_checks;

static void check_call(bool ok, const char *name)
{
    if (!ok)
        err(EXIT_FAILURE, "%s", name);
}

static const struct known_event *find_event(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(known_events); i++)
        if (strncmp(name, known_events[i].name, strlen(known_events[i].name)) == 0)
            return &known_events[i];
    errx(EXIT_FAILURE, "find_event: unknown event at \"%s\"", name);
}

static void select_events(const char *events, bool is_mapped)
{
    bool is_group = strchr(events, ',');

    for (member_count = 0; *events; member_count++) {
        const struct known_event *event = find_event(events);
        size_t length = strcspn(events, ",");
        bool is_hardware = event->type == PERF_TYPE_HARDWARE;
        struct perf_event_attr *attr = &members[member_count].attr;

        *attr = (struct perf_event_attr){
            .size = sizeof *attr,
            .type = event->type,
            .config = event->config,
            .disabled = member_count == 0,
            .exclude_kernel = is_hardware && !memmem(events, length, ":uk", 3),
            .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                           (is_group ? PERF_FORMAT_GROUP : 0)};
        if (is_hardware && is_mapped)
            request_register_access(attr);
        members[member_count].mapped_bytes =
            is_mapped ? event->page_count * (size_t)getpagesize() : 0;
        events += length + (events[length] == ',');
    }
}

static int get_checked_fd(size_t index)
{
    uint64_t id;

    if (has_checks)
        check_call(ioctl(members[index].fd, PERF_EVENT_IOC_ID, &id) == 0, "PERF_EVENT_IOC_ID");
    return members[index].fd;
}

/* Returns the count, if the group has one event. */
static uint64_t read_group(int leader_fd)
{
    uint64_t reading[3 + MAX_EVENTS];

    check_call(syscall(SYS_read, leader_fd, reading, sizeof reading) > 0, "read");
    return reading[0];
}

static void enable_group(int leader_fd, bool enabled)
{
    check_call(ioctl(leader_fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) == 0,
               "ioctl");
}

/* Whether the enabled group can be read in user space. */
static bool has_registers(void)
{
    return members[0].mapped_bytes > 0 && members[0].page->cap_user_rdpmc && members[0].page->index;
}

static void open_group(pid_t tid, int cpu)
{
    for (size_t i = 0; i < member_count; i++) {
        members[i].fd = (int)syscall(SYS_perf_event_open, &members[i].attr, tid, cpu,
                                     i ? members[0].fd : -1, PERF_FLAG_FD_CLOEXEC);
        check_call(members[i].fd >= 0, "perf_event_open");
        int fd = get_checked_fd(i);
        if (members[i].mapped_bytes == 0)
            continue;
        members[i].page = mmap(nullptr, members[i].mapped_bytes, PROT_READ, MAP_SHARED, fd, 0);
        check_call(members[i].page != MAP_FAILED, "mmap");
        (void)members[i].page->lock; /* takes the page fault */
    }
    if (has_checks && members[0].attr.type == PERF_TYPE_HARDWARE) {
        enable_group(members[0].fd, true);
        if (!has_registers()) /* otherwise the page shows that the group is scheduled */
            read_group(members[0].fd);
        enable_group(members[0].fd, false);
    }
}

void close_raw_events(void)
{
    for (size_t i = member_count; i-- > 0;) {
        if (members[i].mapped_bytes > 0)
            munmap((void *)members[i].page, members[i].mapped_bytes);
        close(get_checked_fd(i));
    }
}

/* A start needs no reading, because the counts have not changed since the last stop. */
static void start_and_stop(long iterations)
{
    while (iterations--) {
        enable_group(get_checked_fd(0), true);
        bool needs_read = !has_registers();
        enable_group(get_checked_fd(0), false);
        if (needs_read)
            read_group(get_checked_fd(0));
    }
}

static void run_lifecycle(long iterations)
{
    while (iterations--) {
        open_group(0, -1);
        start_and_stop(1);
        close_raw_events();
    }
}

BENCH_LOOP(read_leader, read_group(get_checked_fd(0)))

static struct bound_costs measure_bound(bench_fn *work)
{
    double unchecked[2], checked[2];

    has_checks = false;
    bench_pair(work, nullptr, unchecked);
    has_checks = true;
    bench_pair(work, nullptr, checked);
    return (struct bound_costs){checked[0], unchecked[0]};
}

struct bound_costs measure_lifecycle_bound(const char *events)
{
    select_events(events, true);
    return measure_bound(run_lifecycle);
}

struct bound_costs measure_start_stop_bound(const char *events)
{
    select_events(events, true);
    open_group(0, -1);
    struct bound_costs costs = measure_bound(start_and_stop);
    close_raw_events();
    return costs;
}

static void open_and_enable(const char *events, pid_t tid, int cpu)
{
    has_checks = true;
    select_events(events, false);
    open_group(tid, cpu);
    enable_group(members[0].fd, true);
}

struct bound_costs measure_read_bound(const char *events, pid_t tid, int cpu)
{
    open_and_enable(events, tid, cpu);
    struct bound_costs costs = measure_bound(read_leader);
    close_raw_events();
    return costs;
}

void print_bounded_row(const char *label, double cost, double peer_cost, struct bound_costs bound)
{
    double excess_percent = 100 * (cost / bound.checked - 1);
    bool is_met = peer_cost >= TARGET_RATIO * cost || excess_percent <= TARGET_PERCENT;

    bench_print_row(label, cost, peer_cost, 0);
    printf("%-52s %10.1f %10s %+7.0f%%  %dx or +%d%% %s\n", "  lower bound: its system calls",
           bound.checked, "", excess_percent, TARGET_RATIO, TARGET_PERCENT,
           is_met ? "met" : "MISSED");
    printf("%-52s %10.1f %10s %+7.0f%%\n", "  the same without the checks", bound.unchecked, "",
           100 * (cost / bound.unchecked - 1));
}

void open_raw_events(const char *events)
{
    open_and_enable(events, 0, -1);
}

void read_raw_events(long iterations)
{
    read_leader(iterations);
}

void read_raw_thread_cpu_time(long iterations)
{
    struct timespec time;

    while (iterations--)
        syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time);
}

double count_user_instructions(bench_fn *work)
{
    enum { ITERATIONS = 20 };

    open_raw_events("instructions");
    uint64_t before = read_group(members[0].fd);
    work(ITERATIONS);
    uint64_t after = read_group(members[0].fd);
    close_raw_events();
    return (double)(after - before) / ITERATIONS;
}
