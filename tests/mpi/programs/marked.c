/* In "solve", rank 1 sleeps for 0.3 s while rank 0 waits for it. Each of 4 threads then exchanges
 * 200 messages of 8 bytes with its own rank. With CONFIGURE, the output is set after an MPI call.
 */
#include <mpi.h>
#include <pmcapi.h>
#include <pthread.h>
#include <unistd.h>

enum { THREAD_COUNT = 4, MESSAGE_COUNT = 200 };

static void *exchange_messages(void *argument)
{
    int tag = (int)(intptr_t)argument, sent[2] = {0}, received[4];
    MPI_Request requests[2];

    for (int i = 0; i < MESSAGE_COUNT; i++) {
        MPI_Irecv(received, 4, MPI_INT, 0, tag, MPI_COMM_SELF, &requests[0]);
        MPI_Isend(sent, 2, MPI_INT, 0, tag, MPI_COMM_SELF, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREAD_COUNT];
    int rank, level, sum;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
#ifdef CONFIGURE
    if (pmc_region_configure(&(struct pmc_region_opts){sizeof(struct pmc_region_opts),
                                                       .output = "configured.json"}) != 0)
        return 1;
#endif
    pmc_region_begin("solve");
    MPI_Barrier(MPI_COMM_WORLD);
    usleep(rank == 1 ? 300000 : 0);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    pmc_region_end("solve");

    for (intptr_t i = 0; i < THREAD_COUNT; i++)
        pthread_create(&threads[i], NULL, exchange_messages, (void *)i);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
    return MPI_Finalize() || level != MPI_THREAD_MULTIPLE;
}
