/* A loop whose last thread gets the most work. The add-on measures the parallel region.
 *   cc -g -fopenmp openmp.c -lpmcapi
 *   PMC_OUTPUT=run.json LD_PRELOAD=libpmcapi_omp.so ./a.out && pmc_report --by thread run.json */
#include <pmcapi.h>
#include <stdio.h>

enum { ROW_COUNT = 8000 };

static double sum_row(int row)
{
    double sum = 0;

    for (int column = 0; column <= row; column++)
        sum += 1.0 / (1 + row + column);
    return sum;
}

int main(void)
{
    double sum = 0;

    pmc_region_begin("triangle");
#pragma omp parallel for schedule(static) reduction(+ : sum)
    for (int row = 0; row < ROW_COUNT; row++)
        sum += sum_row(row);
    pmc_region_end("triangle");

    printf("the sum is %.3f\n", sum);
    return 0;
}
