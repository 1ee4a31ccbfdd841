/* Higher ranks get more work, and the others wait for them. The add-on writes one report.
 *   mpicc mpi.c -lpmcapi_mpi -lpmcapi
 *   PMC_OUTPUT=run.json mpiexec -n 4 ./a.out && pmc_report --by rank run.json */
#include <mpi.h>
#include <pmcapi.h>
#include <stdio.h>

enum { STEP_COUNT = 5, TERM_COUNT = 1000000 };

int main(int argc, char **argv)
{
    double local_sum = 0, global_sum = 0;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    for (int step = 0; step < STEP_COUNT; step++) {
        pmc_region_begin("step");

        pmc_region_begin("compute");
        for (long i = 1; i <= (rank + 1L) * TERM_COUNT; i++)
            local_sum += 1.0 / (double)i;
        pmc_region_end("compute");

        pmc_region_begin("exchange");
        MPI_Allreduce(&local_sum, &global_sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        pmc_region_end("exchange");

        pmc_region_end("step");
    }

    if (rank == 0)
        printf("the sum is %.3f\n", global_sum);
    MPI_Finalize();
    return 0;
}
