/* Prints the nanoseconds of cheap MPI calls on one rank, and of a region if libpmcapi is loaded.
 * Each line is a label, a tab, and the minimum over the repetitions. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

enum { ITERATION_COUNT = 20000, REPETITION_COUNT = 15 };

static int (*begin_region)(const char *), (*end_region)(const char *);
static double sent[4], received[4];

static void call_region(void)
{
    begin_region("region");
    end_region("region");
}

static void call_barrier(void)
{
    MPI_Barrier(MPI_COMM_SELF);
}

static void call_allreduce(void)
{
    MPI_Allreduce(sent, received, 4, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void call_exchange(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];

    MPI_Irecv(received, 4, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(sent, 4, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
}

static void measure(const char *label, void (*function)(void), int call_count)
{
    double min_seconds = 1e9;

    for (int repetition = 0; repetition < REPETITION_COUNT; repetition++) {
        double start = MPI_Wtime();
        for (int i = 0; i < ITERATION_COUNT; i++)
            function();
        double seconds = MPI_Wtime() - start;
        min_seconds = seconds < min_seconds ? seconds : min_seconds;
    }
    printf("%s\t%.1f\n", label, min_seconds * 1e9 / ITERATION_COUNT / call_count);
}

int main(int argc, char **argv)
{
    void (*init_caliper)(void) = dlsym(RTLD_DEFAULT, "cali_init");

    if (init_caliper) /* a preloaded Caliper wraps nothing before that call */
        init_caliper();
    MPI_Init(&argc, &argv);
    begin_region = dlsym(RTLD_DEFAULT, "pmc_region_begin");
    end_region = dlsym(RTLD_DEFAULT, "pmc_region_end");
    if (begin_region)
        measure("region", call_region, 1);
    measure("MPI_Barrier", call_barrier, 1);
    measure("MPI_Allreduce", call_allreduce, 1);
    measure("MPI_Irecv, MPI_Isend and MPI_Waitall", call_exchange, 3);
    return MPI_Finalize();
}
