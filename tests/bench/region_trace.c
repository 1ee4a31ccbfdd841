/* The cost of a traced region, compared with an untraced one. The settings are fixed at the first
 * region, so each measurement runs in a child. */
#include "bench.h"

#include <pmcapi.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>

constexpr double MAX_RATIO = 1.5;
constexpr int HOST_RUN_COUNT = 5;

static const char wait_name[] = "MPI_Send";

BENCH_LOOP(run_region, pmc_region_begin("solve"); pmc_region_end("solve"))
BENCH_LOOP(run_wait, pmc_region_begin_wait(wait_name, PMC_WAIT_MPI);
           pmc_region_end_wait(wait_name, 8, 0))

/* Lowers the shared `costs` to those that the child measures. */
static void measure_in_child(const char *trace_setting, double costs[2])
{
    int status;

    if (fork() == 0) {
        double new_costs[2];
        setenv("PMC_TRACE", trace_setting, 1);
        setenv("PMC_TRACE_LIMIT", "128", 1); /* a dropped call would be cheaper */
        if (pmc_region_begin("outer") != 0)
            _exit(EXIT_FAILURE);
        bench_pair(run_region, run_wait, new_costs);
        for (int i = 0; i < 2; i++)
            costs[i] = costs[i] ? MIN(costs[i], new_costs[i]) : new_costs[i];
        _exit(EXIT_SUCCESS);
    }
    if (wait(&status) < 0 || status != 0)
        exit(EXIT_FAILURE);
}

int main(void)
{
    double *traced = mmap(nullptr, 4 * sizeof(double), PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (traced == MAP_FAILED)
        return EXIT_FAILURE;
    double *untraced = traced + 2;
    for (int run = 0; run < (bench_counts_instructions() ? 1 : HOST_RUN_COUNT); run++) {
        measure_in_child("1", traced);
        measure_in_child("0", untraced);
    }
    printf("traced regions with %s\n", getenv("PMC_EVENTS") ?: "the default events");
    bench_print_header("untraced");
    bench_print_row("begin + end", traced[0], untraced[0], -MAX_RATIO * untraced[0]);
    bench_print_row("begin_wait + end_wait", traced[1], untraced[1], -MAX_RATIO * untraced[1]);
    return EXIT_SUCCESS;
}
