/* region_openmp THREADS DEPTH: prints the cost in ns of an empty parallel region and of an empty
 * task, inside DEPTH regions. WITH_PAPI marks each thread's work explicitly, which the add-on does
 * automatically. */
#include "bench.h"

#ifdef WITH_PAPI
#include <papi.h>
#define BEGIN PAPI_hl_region_begin
#define MARK_THREAD_WORK(name) (BEGIN(name), PAPI_hl_region_end(name))
#else
#include <pmcapi.h>
#define BEGIN pmc_region_begin
#define MARK_THREAD_WORK(name) __asm__ volatile("")
#endif

static int thread_count;

static void run_parallel_regions(long iterations)
{
    while (iterations--) {
#pragma omp parallel num_threads(thread_count)
        MARK_THREAD_WORK("team");
    }
}

static void run_tasks(long iterations)
{
#pragma omp parallel num_threads(thread_count)
#pragma omp masked
    while (iterations--) {
#pragma omp task
        MARK_THREAD_WORK("task");
    }
}

int main(int argc, char **argv)
{
    double costs[2];

    if (argc != 3)
        return EXIT_FAILURE;
    thread_count = atoi(argv[1]);
    for (int depth = atoi(argv[2]); depth > 0; depth--)
        if (BEGIN("level") != 0)
            return EXIT_FAILURE;
    bench_pair(run_parallel_regions, thread_count == 1 ? run_tasks : nullptr, costs);
    printf("%f %f\n", costs[0], costs[1]);
    fflush(stdout);
    _exit(EXIT_SUCCESS); /* PAPI would now write a record for every call */
}
