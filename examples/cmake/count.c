/* Counts a loop as a region, and reads the region's totals. */
#include <inttypes.h>
#include <pmcapi.h>
#include <stdio.h>

int main(void)
{
    const char *path[] = {"loop"};
    struct pmc_region_totals totals;
    volatile double sum = 0;

    pmc_region_begin("loop");
    for (int i = 1; i <= 1000000; i++)
        sum += 1.0 / i;
    pmc_region_end("loop");

    if (pmc_region_read(path, 1, 0, &totals, NULL, 0) != 0) {
        fprintf(stderr, "%s\n", pmc_last_error());
        return 1;
    }
    printf("%" PRIu64 " call in %" PRIu64 " ns\n", totals.calls, totals.wall_ns);
    return 0;
}
