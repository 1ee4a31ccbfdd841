/* Another PMPI tool. It counts MPI_Barrier calls, and prints their sum at MPI_Finalize. */
#include <mpi.h>
#include <stdio.h>

static int barrier_count;

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return PMPI_Init_thread(argc, argv, required, provided);
}

int MPI_Barrier(MPI_Comm comm)
{
    barrier_count++;
    return PMPI_Barrier(comm);
}

int MPI_Finalize(void)
{
    int sum;

    PMPI_Scan(&barrier_count, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("barriers: %d\n", sum);
    return PMPI_Finalize();
}
