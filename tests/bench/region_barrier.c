/* Prints the cost in ns of a barrier in a team of one thread, and of one inside a region. */
#include "bench.h"

#include <pmcapi.h>

BENCH_LOOP(run_barriers, _Pragma("omp barrier"))
BENCH_LOOP(run_regions, pmc_region_begin("solve"); _Pragma("omp barrier") pmc_region_end("solve"))

int main(void)
{
    double costs[2];

#pragma omp parallel num_threads(1)
    bench_pair(run_barriers, run_regions, costs);
    printf("%f %f\n", costs[0], costs[1]);
    return 0;
}
