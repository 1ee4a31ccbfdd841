/* region_program REGIONS THREADS: each thread enters REGIONS regions once, and the report is
 * written at exit. WITH_PAPI selects PAPI's high-level API, and WITH_MPI makes it an MPI program.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef WITH_MPI
#include <mpi.h>
#else
#define MPI_Init(argc, argv)
#define MPI_Finalize()
#endif

#ifdef WITH_PAPI
#include <papi.h>
#define PAIR(name) (PAPI_hl_region_begin(name) || PAPI_hl_region_end(name))
#else
#include <pmcapi.h>
#define PAIR(name) (pmc_region_begin(name) || pmc_region_end(name))
#endif

constexpr int MAX_THREAD_COUNT = 64;

static int region_count;

static void *enter_all_regions(void *unused)
{
    char name[32];

    for (int i = 0; i < region_count; i++) {
        snprintf(name, sizeof name, "region %d", i);
        if (PAIR(name))
            abort();
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t workers[MAX_THREAD_COUNT];
    int thread_count = argc == 3 ? atoi(argv[2]) : 0;

    if (thread_count < 1 || thread_count > MAX_THREAD_COUNT)
        return EXIT_FAILURE;
    region_count = atoi(argv[1]);
    MPI_Init(&argc, &argv);
    for (int i = 1; i < thread_count; i++)
        if (pthread_create(&workers[i], nullptr, enter_all_regions, nullptr) != 0)
            abort();
    enter_all_regions(nullptr);
    for (int i = 1; i < thread_count; i++)
        pthread_join(workers[i], nullptr);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
