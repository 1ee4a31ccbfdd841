#include "os/usage.h"

#include "clock/clock.h"
#include "util/library_io.h"
#include "util/parse.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

void pmc__usage_init_source(struct thread_usage_source *address)
{
    int tid = (int)syscall(SYS_gettid);

    pthread_getcpuclockid(pthread_self(), &address->clock);
    snprintf(address->stat, sizeof address->stat, "/proc/self/task/%d/stat", tid);
    snprintf(address->status, sizeof address->status, "/proc/self/task/%d/status", tid);
}

static bool add_clock(struct usage *usage, clockid_t clock)
{
    struct timespec time;

    if (clock_gettime(clock, &time) != 0)
        return false;
    usage->cpu_ns += timespec_to_ns(time);
    return true;
}

static bool add_rusage(struct usage *usage, int who)
{
    struct rusage rusage;

    if (getrusage(who, &rusage) != 0)
        return false;
    usage->minor_faults += (unsigned long)rusage.ru_minflt;
    usage->major_faults += (unsigned long)rusage.ru_majflt;
    usage->switches += (unsigned long)rusage.ru_nvcsw + (unsigned long)rusage.ru_nivcsw;
    if (who == RUSAGE_CHILDREN) /* for the others, the CPU-time clock is more precise */
        usage->cpu_ns += timeval_to_ns(rusage.ru_utime) + timeval_to_ns(rusage.ru_stime);
    return true;
}

bool pmc__usage_add_calling_thread(struct usage *usage, unsigned fields)
{
    return (!(fields & USAGE_TIME) || add_clock(usage, CLOCK_THREAD_CPUTIME_ID)) &&
           (!(fields & USAGE_COUNTS) || add_rusage(usage, RUSAGE_THREAD));
}

bool pmc__usage_add_process(struct usage *usage)
{
    return add_clock(usage, CLOCK_PROCESS_CPUTIME_ID) && add_rusage(usage, RUSAGE_SELF);
}

bool pmc__usage_add_children(struct usage *usage)
{
    return add_rusage(usage, RUSAGE_CHILDREN);
}

bool pmc__usage_misses_children(void)
{
    struct sigaction action = {};
    siginfo_t child;

    sigaction(SIGCHLD, nullptr, &action);
    return action.sa_handler == SIG_IGN || (action.sa_flags & SA_NOCLDWAIT) ||
           waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* Reads the end of the file. The status file grows with the number of CPUs and groups, and the
 * context-switch fields are its last lines. */
static bool read_tail(const char *path, char *text, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    size_t length = 0;
    ssize_t byte_count = -1;

    while (fd >= 0 &&
           (byte_count = record_library_read(read(fd, text + length, size - 1 - length))) > 0) {
        length += (size_t)byte_count;
        if (length == size - 1) {
            memmove(text, text + length - size / 2, size / 2);
            length = size / 2;
        }
    }
    if (fd >= 0)
        close(fd);
    text[length] = '\0';
    return byte_count == 0;
}

/* Adds the number that follows `position` after `spaces` more separators. */
static bool add_field(uint64_t *sum, const char *position, int spaces)
{
    uint64_t number;

    while (position && spaces--)
        position = strpbrk(position + 1, " \t");
    if (!position || !parse_decimal(position + strspn(position, " \t"), &number))
        return false;
    *sum += number;
    return true;
}

bool pmc__usage_add_thread(struct usage *usage, unsigned fields,
                           const struct thread_usage_source *address)
{
    enum { MINOR_AFTER_NAME = 8, MAJOR_AFTER_NAME = 10 };
    char text[1024];

    if ((fields & USAGE_TIME) && !add_clock(usage, address->clock))
        return false;
    if (!(fields & USAGE_COUNTS))
        return true;
    return read_tail(address->stat, text, sizeof text) &&
           add_field(&usage->minor_faults, strrchr(text, ')'), MINOR_AFTER_NAME) &&
           add_field(&usage->major_faults, strrchr(text, ')'), MAJOR_AFTER_NAME) &&
           read_tail(address->status, text, sizeof text) &&
           add_field(&usage->switches, strstr(text, "\nvoluntary_ctxt_switches:"), 1) &&
           add_field(&usage->switches, strstr(text, "\nnonvoluntary_ctxt_switches:"), 1);
}
