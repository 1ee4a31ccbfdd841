/* workload N: the main thread, a new thread and a child each make N page faults, N writes to the
 * address WATCHED_ADDRESS and 1000 N loop iterations.
 * workload --block-perf COMMAND...: runs COMMAND with perf_event_open blocked, as a container does.
 */
#include "support/support.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define WATCHED_ADDRESS ((void *)0x20000000)

static size_t unit_count;

void skip(const char *reason)
{
    errx(EXIT_FAILURE, "%s", reason);
}

static void *run_workload(void *unused)
{
    touch_pages(map_fresh_pages(unit_count), unit_count);
    for (size_t i = 0; i < unit_count; i++)
        *(volatile int *)WATCHED_ADDRESS = 1;
    run_loop(1000 * unit_count + 1);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    int status;

    if (argc > 2 && strcmp(argv[1], "--block-perf") == 0) {
        block_syscall(SYS_perf_event_open, EPERM);
        return execvp(argv[2], argv + 2);
    }
    if (argc != 2 || mmap(WATCHED_ADDRESS, sizeof(int), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != WATCHED_ADDRESS)
        return EXIT_FAILURE;
    unit_count = strtoul(argv[1], nullptr, 10);
    run_workload(nullptr);
    if (pthread_create(&thread, nullptr, run_workload, nullptr) != 0 ||
        pthread_join(thread, nullptr) != 0)
        return EXIT_FAILURE;
    if (fork() == 0) {
        run_workload(nullptr);
        _exit(0);
    }
    return wait(&status) < 0 || status != 0;
}
