/* Rank r causes 100 * (r + 1) page faults in "work". With more than two ranks, rank 1 has no
 * region. With the argument "large", rank 1 has a report of over 16 MiB. With "abort", rank 0 calls
 * MPI_Abort instead of MPI_Finalize, and with "late" it calls that 2.5 s late, and fails if there
 * is a checkpoint by then. Any other argument is the path of a powercap file, to which rank 0 adds
 * 5 J while all ranks are in a region. */
#include "../../region/programs/touch.h"

#include <mpi.h>
#include <pmcapi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void fault_in_region(const char *name, int page_count)
{
    pmc_region_begin(name);
    touch_pages(page_count);
    pmc_region_end(name);
}

static void use_energy(int rank, const char *path)
{
    pmc_region_begin("energy");
    MPI_Barrier(MPI_COMM_WORLD);
    FILE *file = rank == 0 ? fopen(path, "r+") : nullptr;
    if (file) {
        fputs("6000000", file);
        fclose(file);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    pmc_region_end("energy");
}

/* Each path in the report repeats the names of the enclosing regions. */
static void nest_long_names(void)
{
    constexpr int depth = 92;
    static char name[PMC_REGION_MAX_NAME + 1];

    memset(name, 'n', PMC_REGION_MAX_NAME);
    for (int i = 0; i < depth; i++)
        pmc_region_begin(name);
    pmc_region_leave(depth);
}

int main(int argc, char **argv)
{
    int rank, rank_count;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    touch_pages(1);
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "large") == 0 && rank == 1)
        nest_long_names();
    if (strchr(mode, '/')) {
        use_energy(rank, mode);
    } else if (rank != 1 || rank_count == 2) {
        if (rank % 2)
            fault_in_region("odd", 1);
        fault_in_region("work", 100 * (rank + 1));
        if (rank % 2 == 0)
            fault_in_region("even", 1);
        pmc_region_begin("around finalize");
    }
    if (strcmp(mode, "abort") == 0 && rank == 0)
        MPI_Abort(MPI_COMM_WORLD, 7);
    if (strcmp(mode, "late") == 0 && rank == 0) {
        usleep(2500000);
        if (access("run.0.json", F_OK) == 0 || access("run.1.json", F_OK) == 0)
            MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
    if (pmc_region_here())
        pmc_region_end("around finalize");
    return 0;
}
