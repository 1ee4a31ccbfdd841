/* scope_lower_bound PID COMMAND...: only the system calls that any tool needs to count four
 * software events on the threads of a process while a command runs. It misses threads that are
 * created meanwhile, checks nothing and prints nothing. */
#include "scope.h"

#include <dirent.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

enum { MAX_THREADS = 10000 };

/* Opens EVENTS on a thread and its future children. Returns the leader, which is disabled. */
static int open_group(int tid)
{
    static const uint64_t events[] = {PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_CONTEXT_SWITCHES,
                                      PERF_COUNT_SW_CPU_MIGRATIONS, PERF_COUNT_SW_PAGE_FAULTS};
    int leader_fd = -1;

    for (int i = 0; i < EVENT_COUNT; i++) {
        struct perf_event_attr attr = {.size = sizeof attr,
                                       .type = PERF_TYPE_SOFTWARE,
                                       .config = events[i],
                                       .read_format = PERF_FORMAT_GROUP,
                                       .disabled = i == 0,
                                       .inherit = true};
        int fd = (int)syscall(SYS_perf_event_open, &attr, tid, -1, leader_fd, PERF_FLAG_FD_CLOEXEC);

        if (fd < 0)
            err(EXIT_FAILURE, "perf_event_open on thread %d", tid);
        if (i == 0)
            leader_fd = fd;
    }
    return leader_fd;
}

int main(int argc, char **argv)
{
    static int leaders[MAX_THREADS];
    uint64_t reading[1 + EVENT_COUNT];

    char path[64];
    size_t count = 0;
    pid_t child;

    if (argc < 3)
        return EXIT_FAILURE;
    snprintf(path, sizeof path, "/proc/%s/task", argv[1]);
    DIR *directory = opendir(path);
    if (!directory)
        return EXIT_FAILURE;
    for (const struct dirent *entry; count < MAX_THREADS && (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            leaders[count++] = open_group((int)strtol(entry->d_name, nullptr, 10));
    closedir(directory);
    for (size_t i = 0; i < count; i++)
        ioctl(leaders[i], PERF_EVENT_IOC_ENABLE, 0);
    if (posix_spawnp(&child, argv[2], nullptr, nullptr, argv + 2, environ) != 0 ||
        wait(nullptr) < 0)
        return EXIT_FAILURE;
    for (size_t i = 0; i < count; i++)
        if (read(leaders[i], reading, sizeof reading) < 0)
            return EXIT_FAILURE;
    return 0;
}
