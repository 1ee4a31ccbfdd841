/* traced MODE: programs whose calls and page faults are known. */
#include "touch.h"

#include <pmcapi.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { STEP_COUNT = 5 };

static void run_steps(int short_call_count)
{
    for (int step = 1; step <= STEP_COUNT; step++) {
        pmc_region_begin("step");
        pmc_region_begin_n("touch \"<\n", 9);
        touch_pages(10 * step);
        pmc_region_end_n("touch \"<\n", 9);
        pmc_region_pause();
        touch_pages(7);
        pmc_region_resume();
        for (int i = 0; i < short_call_count; i++) {
            pmc_region_begin("short");
            pmc_region_end("short");
        }
        pmc_region_begin_wait("MPI_Wait", PMC_WAIT_MPI);
        usleep(2000);
        pmc_region_end_wait("MPI_Wait", 1, 2);
        pmc_region_end("step");
    }
}

static void *run_worker(void *place)
{
    int joined = pmc_region_join(place);

    pmc_region_start("overlapping");
    run_steps(3000);
    pmc_region_leave(joined);
    pmc_region_stop("overlapping");
    return nullptr;
}

int main(int, char **argv)
{
    pthread_t worker;

    touch_pages(1);
    usleep(1);
    pmc_region_begin("run");
    run_steps(strcmp(argv[1], "many") == 0 ? 200000 : 3000);
    if (strcmp(argv[1], "threads") == 0) {
        pthread_create(&worker, nullptr, run_worker, (void *)pmc_region_here());
        pthread_join(worker, nullptr);
    } else if (strcmp(argv[1], "signal") == 0) {
        raise(SIGTERM);
    } else if (strcmp(argv[1], "fork") == 0) {
        if (fork() == 0)
            run_steps(1);
        wait(nullptr);
    }
    pmc_region_end("run");
    return 0;
}
