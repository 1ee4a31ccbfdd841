/* Prints the minimum cost of a pair of LIKWID markers, and of the calls that implement them. */
#include <likwid/likwid.h>
#include <pmcapi.h>
#include <stdio.h>

enum { ROUND_COUNT = 50, PAIR_COUNT = 10000 };

static void print_cost(const char *label, int (*start)(const char *), int (*stop)(const char *))
{
    uint64_t min_ns = UINT64_MAX;

    for (int round = 0; round < ROUND_COUNT; round++) {
        uint64_t start_ns = pmc_wall_ns();

        for (int i = 0; i < PAIR_COUNT; i++) {
            start("region");
            stop("region");
        }
        uint64_t elapsed_ns = pmc_wall_ns() - start_ns;
        min_ns = elapsed_ns < min_ns ? elapsed_ns : min_ns;
    }
    printf("%-40s %6.1f ns\n", label, (double)min_ns / PAIR_COUNT);
}

int main(void)
{
    print_cost("pmc_region_start + pmc_region_stop", pmc_region_start, pmc_region_stop);
    print_cost("LIKWID_MARKER_START + _STOP", likwid_markerStartRegion, likwid_markerStopRegion);
    return 0;
}
