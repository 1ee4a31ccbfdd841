/* A program whose profile is known: 70% in seventy(), 20% in twenty() and 10% in ten().
 *
 *   workload time MS          by this thread's CPU time
 *   workload iterations N     by loop iterations, the same on every run
 *   workload parallel MS      the same shares in a new thread, a forked child and the main thread
 *   workload forking N        N iterations, a fork, then 2 N in the child and 7 N in the parent
 *   workload plugins MS A B   70% in A's plugin_a(), then 30% in B's plugin_b(), at one address
 *   workload mappings N       maps N pages of code, as a JIT compiler does
 *   workload probe 0          exits with 0 if the kernel lets this user call perf_event_open
 *   workload faults N         700, 200 and 100 page faults for each N
 *   workload parallel-faults N  the same faults, in the threads and child of "parallel"
 *   workload waiting N        the same, after it has written a line and read one */
#include "spin.h"

#include <dlfcn.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef FRAME_BYTES
#define FRAME_BYTES 16
#endif

enum { ROUNDS = 4 };
static enum { BY_TIME, BY_ITERATIONS, BY_FAULTS } work_unit;

INLINE_UNSANITIZED void cause_page_faults(long pages)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = (size_t)pages * page;
    volatile char *memory =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < size; offset += page)
        memory[offset] = 1;
    munmap((void *)memory, size);
}

INLINE_UNSANITIZED void run_work(long long amount)
{
    if (work_unit == BY_TIME)
        spin_ns(amount * 10000 / ROUNDS);
    else if (work_unit == BY_ITERATIONS)
        spin_iterations((long)(amount / 100 / ROUNDS));
    else
        cause_page_faults((long)(amount * 10 / ROUNDS));
}

NOINLINE_UNSANITIZED static void seventy(long long amount)
{
    run_work(70 * amount);
    NO_TAIL_CALL();
}

NOINLINE_UNSANITIZED static void twenty(long long amount)
{
    run_work(20 * amount);
    NO_TAIL_CALL();
}

NOINLINE_UNSANITIZED static void ten(long long amount)
{
    run_work(10 * amount);
    NO_TAIL_CALL();
}

NOINLINE_UNSANITIZED static void ninety(long long amount)
{
    char frame[FRAME_BYTES] = ""; /* the kernel's copy would end at an untouched page */

    __asm__ volatile("" : : "r"(frame));
    seventy(amount);
    twenty(amount);
    NO_TAIL_CALL();
}

NOINLINE_UNSANITIZED static void *run_thread(void *amount)
{
    prctl(PR_SET_NAME, "worker");
    seventy(*(long long *)amount * ROUNDS);
    return nullptr;
}

static int run_thread_and_child(long long amount)
{
    pthread_t thread;
    pid_t child = fork();

    if (child == 0) {
        twenty(amount * ROUNDS);
        _exit(0);
    }
    if (pthread_create(&thread, nullptr, run_thread, &amount) != 0)
        return 1;
    ten(amount * ROUNDS);
    return pthread_join(thread, nullptr) != 0 || waitpid(child, nullptr, 0) != child;
}

static int run_with_fork(long long iterations)
{
    work_unit = BY_ITERATIONS;
    ten(iterations * 10 * ROUNDS);
    pid_t child = fork();
    if (child == 0) {
        twenty(iterations * 10 * ROUNDS);
        _exit(0);
    }
    seventy(iterations * 10 * ROUNDS);
    return waitpid(child, nullptr, 0) != child;
}

static int map_code_pages(long long count)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);

    /* An inaccessible page follows each, so that the kernel does not merge them. */
    for (long long i = 0; i < 2 * count; i++)
        if (mmap(nullptr, page, i % 2 ? PROT_NONE : PROT_READ | PROT_EXEC,
                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
            return 1;
    return 0;
}

static int run_plugin(const char *path, const char *name, long long ns)
{
    void *plugin = dlopen(path, RTLD_NOW);
    void (*run)(long long) = plugin ? (void (*)(long long))dlsym(plugin, name) : nullptr;

    if (!run)
        return 1;
    run(ns);
    return dlclose(plugin);
}

static bool can_open_perf_event(void)
{
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1};

    return syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) >= 0;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;

    long long amount = strtoll(argv[2], nullptr, 10);
    if (strcmp(argv[1], "probe") == 0)
        return !can_open_perf_event();
    if (strcmp(argv[1], "parallel-faults") == 0)
        work_unit = BY_FAULTS;
    if (strcmp(argv[1], "parallel") == 0 || work_unit == BY_FAULTS)
        return run_thread_and_child(amount);
    if (strcmp(argv[1], "mappings") == 0)
        return map_code_pages(amount);
    if (strcmp(argv[1], "forking") == 0)
        return run_with_fork(amount);
    if (strcmp(argv[1], "plugins") == 0)
        return argc < 5 || run_plugin(argv[3], "plugin_a", amount * 700000) ||
               run_plugin(argv[4], "plugin_b", amount * 300000);
    if (strcmp(argv[1], "iterations") == 0)
        work_unit = BY_ITERATIONS;
    bool should_wait = strcmp(argv[1], "waiting") == 0;
    if (should_wait && (puts("ready") < 0 || fflush(stdout) != 0 || getchar() < 0))
        return 1;
    if (should_wait || strcmp(argv[1], "faults") == 0)
        work_unit = BY_FAULTS;
    for (int round = 0; round < ROUNDS; round++) {
        ninety(amount);
        ten(amount);
    }
    return 0;
}
