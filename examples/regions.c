/* Nested regions in a serial program.
 *   cc regions.c -lpmcapi && PMC_OUTPUT=run.json ./a.out && pmc_report run.json */
#include <pmcapi.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINT_COUNT = 1 << 20, SWEEP_COUNT = 10 };

static void smooth_grid(double *grid)
{
    pmc_region_begin("smooth");
    for (int i = 1; i < POINT_COUNT - 1; i++)
        grid[i] = (grid[i - 1] + grid[i + 1]) / 2;
    pmc_region_end("smooth");
}

static double sum_grid(const double *grid)
{
    double sum = 0;

    pmc_region_begin("total");
    for (int i = 0; i < POINT_COUNT; i++)
        sum += grid[i];
    pmc_region_end("total");
    return sum;
}

int main(void)
{
    double *grid = malloc(POINT_COUNT * sizeof *grid), sum = 0;

    if (!grid)
        return EXIT_FAILURE;
    pmc_region_begin("fill");
    for (int i = 0; i < POINT_COUNT; i++)
        grid[i] = i % 7;
    pmc_region_end("fill");

    pmc_region_begin("solve");
    for (int sweep = 0; sweep < SWEEP_COUNT; sweep++) {
        smooth_grid(grid);
        sum = sum_grid(grid);
    }
    pmc_region_end("solve");

    printf("the total is %.1f\n", sum);
    free(grid);
    return EXIT_SUCCESS;
}
