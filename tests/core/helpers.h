/* What the tests of the core share. */
#ifndef PMC_TESTS_CORE_HELPERS_H
#define PMC_TESTS_CORE_HELPERS_H

#include "support/support.h"

#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* A sanitizer's shadow memory makes faults of its own. */
#define EXPECT_FAULTS(value, pages) \
    EXPECT_RANGE(value, pages, SANITIZER_ENABLED ? 3 * (pages) + 500 : (pages))

/* For TEST_LOOP: every way to count page faults. */
[[maybe_unused]] static const char *const fault_components[] = {nullptr, "perf_event", "os"};

/* On a hybrid Intel CPU, a generic event that a test opens itself counts only on the P-cores, which
 * also have more counters than count_free_counters(). */

static inline bool is_hybrid(void)
{
    return access("/sys/bus/event_source/devices/cpu_atom", F_OK) == 0;
}

static inline pmc_set *make_set_with(const char *events, const char *component, unsigned flags)
{
    struct pmc_set_opts opts = {.size = sizeof opts, .component = component, .flags = flags};
    pmc_set *set;

    if (component && strcmp(component, "os") != 0)
        skip_unless_perf();
    OK(pmc_set_create(&set, &opts));
    OK(pmc_set_add(set, events));
    return set;
}

static inline pmc_set *make_set(const char *events)
{
    return make_set_with(events, nullptr, 0);
}

static inline uint64_t read_one(pmc_set *set)
{
    uint64_t value;

    OK(pmc_set_read(set, &value, 1));
    return value;
}

static inline uint64_t stop_one(pmc_set *set)
{
    uint64_t value;

    OK(pmc_set_stop(set, &value, 1));
    return value;
}

/* Afterwards the set is stopped, but has stayed enabled if it may. */
static inline void restart_in_tight_loop(pmc_set *set)
{
    for (int i = 0; i < 50; i++) {
        OK(pmc_set_start(set));
        OK(pmc_set_stop(set, nullptr, 0));
    }
}

/* How many copies of `instructions` fit on the PMU. */
static inline int count_free_counters(void)
{
    skip_unless_pmu();
    pmc_set *set = make_set("instructions");
    while (pmc_set_add(set, "instructions") == 0 && pmc_set_size(set) < 16)
        continue;
    int count = (int)pmc_set_size(set);
    pmc_set_destroy(set);
    return count;
}

/* "name,name,..." */
static inline const char *repeat_name(const char *name, int times)
{
    static char list[16384];
    char *end = list;

    for (int i = 0; i < times; i++)
        end = stpcpy(stpcpy(end, i ? "," : ""), name);
    return list;
}

static inline void *run_in_thread(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    void *result;

    EXPECT(pthread_create(&thread, nullptr, work, argument) == 0, "no thread");
    pthread_join(thread, &result);
    return result;
}

static inline void expect_clean_exit(pid_t child)
{
    int status;

    EXPECT(waitpid(child, &status, 0) == child && status == 0, "the child ended with %#x", status);
}

/* From now on, the system call ends the test with SIGSYS if the calling thread makes it. */
static inline void kill_on_syscall(unsigned number)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
              &(struct sock_fprog){COUNT_OF(filter), filter}) != 0)
        skip("this kernel has no seccomp filters");
}

static inline long count_read_calls(void)
{
    FILE *file = fopen("/proc/thread-self/io", "r");
    long calls = -1;

    if (!file || fscanf(file, "%*s %*d %*s %*d syscr: %ld", &calls) != 1)
        skip("this kernel does not count read calls");
    fclose(file);
    return calls;
}

/* Opens an independent counter to compare the library with. Returns -1 on failure. */
static inline int open_reference_counter(uint32_t type, uint64_t config, bool kernel, bool pinned)
{
    struct perf_event_attr attr = {.size = sizeof attr, .type = type, .config = config};

    attr.exclude_kernel = attr.exclude_hv = !kernel;
    attr.pinned = pinned;
    return (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Whether the kernel lets a thread read its hardware counters in user space, on every CPU. */
static inline bool have_user_space_reads(void)
{
#if defined(__x86_64__)
    return have_pmu() &&
           (is_hybrid() || access("/sys/bus/event_source/devices/cpu/rdpmc", F_OK) == 0);
#elif defined(__aarch64__)
    FILE *file = fopen("/proc/sys/kernel/perf_user_access", "r");
    bool enabled = file && fgetc(file) == '1';

    if (file)
        fclose(file);
    return have_pmu() && enabled;
#else
    return false;
#endif
}

static inline uint64_t read_reference_counter(int fd)
{
    uint64_t count = 0;

    EXPECT(read(fd, &count, sizeof count) == sizeof count, "the reference counter cannot be read");
    return count;
}

#endif
