/* Three ranks make calls of each class, with sizes that tests/mpi/calls.py expects. Arguments that
 * MPI ignores are invalid. */
#include <mpi.h>
#include <stddef.h>

enum { RANK_COUNT = 3, MANY_REQUESTS = 100 };

static int rank, left, right;
static int out[1000], in[1000];

static void call_point_to_point(void)
{
    MPI_Request requests[2];
    MPI_Datatype strided;
    MPI_Message message;
    MPI_Status status;

    MPI_Type_vector(5, 2, 3, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    if (rank == 0)
        MPI_Ssend(out, 2, strided, 1, 0, MPI_COMM_WORLD);
    if (rank == 1)
        MPI_Recv(in, 1000, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(out, 7, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Sendrecv(out, rank + 1, MPI_INT, right, 1, in, 1000, MPI_INT, left, 1, MPI_COMM_WORLD,
                 &status);
    if (status.MPI_SOURCE != left)
        MPI_Abort(MPI_COMM_WORLD, 3);

    MPI_Issend(out, 3, MPI_INT, right, 2, MPI_COMM_WORLD, &requests[0]);
    MPI_Mprobe(left, 2, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 1000, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], &status);

    MPI_Irecv(in, 9, MPI_INT, left, 99, MPI_COMM_WORLD, &requests[0]);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], &status);

    MPI_Send_init(out, 6, MPI_INT, right, 3, MPI_COMM_WORLD, &requests[0]);
    MPI_Recv_init(in, 1000, MPI_INT, left, 3, MPI_COMM_WORLD, &requests[1]);
    for (int i = 0; i < 2; i++) {
        MPI_Startall(2, requests);
        for (int is_done = 0; !is_done;)
            MPI_Testall(2, requests, &is_done, MPI_STATUSES_IGNORE);
    }
    MPI_Wait(&requests[1], &status); /* inactive */
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* Posts receives and sends of 1 int. */
static void post_requests(MPI_Request *requests, int count)
{
    for (int i = 0; i < count; i += 2) {
        MPI_Irecv(&in[2 * i], 2, MPI_INT, left, 4, MPI_COMM_WORLD, &requests[i]);
        MPI_Isend(out, 1, MPI_INT, right, 4, MPI_COMM_WORLD, &requests[i + 1]);
    }
}

static void call_completions(void)
{
    MPI_Request requests[MANY_REQUESTS];
    int indexes[MANY_REQUESTS], count = 0, is_done = 0;

    post_requests(requests, MANY_REQUESTS);
    MPI_Waitall(MANY_REQUESTS, requests, MPI_STATUSES_IGNORE);
    post_requests(requests, 40);
    for (*indexes = 0; *indexes != MPI_UNDEFINED;)
        MPI_Waitany(40, requests, indexes, MPI_STATUS_IGNORE);
    post_requests(requests, 6);
    while (count != MPI_UNDEFINED)
        MPI_Waitsome(6, requests, &count, indexes, MPI_STATUSES_IGNORE);
    post_requests(requests, 4);
    for (count = 0; count != MPI_UNDEFINED;)
        MPI_Testsome(4, requests, &count, indexes, MPI_STATUSES_IGNORE);
    post_requests(requests, 2);
    while (!is_done)
        MPI_Test(&requests[0], &is_done, MPI_STATUS_IGNORE);
    for (is_done = 0; !is_done;)
        MPI_Testany(2, requests, indexes, &is_done, MPI_STATUS_IGNORE);
}

static void call_collectives(void)
{
    const int counts[] = {1, 2, 3}, displacements[] = {0, 16, 32};
    const MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_INT};
    const MPI_Datatype own_types[] = {types[rank], types[rank], types[rank]};
    const int own_counts[] = {counts[rank], counts[rank], counts[rank]};
    MPI_Request request;

    MPI_Bcast(in, 5, MPI_INT, 1, MPI_COMM_WORLD);
    MPI_Reduce(out, in, 2, MPI_INT, MPI_SUM, 2, MPI_COMM_WORLD);
    MPI_Iallreduce(MPI_IN_PLACE, in, 4, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Exscan(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Gatherv(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, in, counts, displacements, MPI_INT, 0,
                    MPI_COMM_WORLD);
    else
        MPI_Gatherv(out, counts[rank], MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, 0,
                    MPI_COMM_WORLD);
    MPI_Scatter(out, 2, rank ? MPI_DATATYPE_NULL : MPI_INT, in, 2, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, displacements, MPI_INT,
                   MPI_COMM_WORLD);
    MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, MPI_COMM_WORLD);
    MPI_Alltoallw(out, counts, displacements, types, in, own_counts, displacements, own_types,
                  MPI_COMM_WORLD);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
#if MPI_VERSION >= 4
    MPI_Allgatherv_c(out, rank + 1, MPI_INT, in, (MPI_Count[]){1, 2, 3}, (MPI_Aint[]){0, 8, 16},
                     MPI_INT, MPI_COMM_WORLD);
    MPI_Allreduce_init(out, in, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
#endif
}

/* The groups of the intercommunicator are ranks 0 and 1, and rank 2. */
static void call_other_communicators(void)
{
    MPI_Comm line, group, intercomm;

    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){RANK_COUNT}, (int[]){0}, 0, &line);
    MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, line);
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &group);
    MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, rank < 2 ? 2 : 0, 5, &intercomm);
    MPI_Gather(out, 3, MPI_INT, in, 3, MPI_INT, (int[]){MPI_ROOT, MPI_PROC_NULL, 0}[rank],
               intercomm);
}

static void call_one_sided(void)
{
    MPI_Win win;
    int *memory;

    MPI_Win_allocate(sizeof in, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
    MPI_Win_fence(0, win);
    MPI_Put(out, 4, MPI_INT, right, 0, 4, MPI_INT, win);
    MPI_Get(in, 3, MPI_INT, right, 10, 3, MPI_INT, win);
    MPI_Fetch_and_op(out, &in[20], MPI_INT, right, 20, MPI_NO_OP, win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
}

/* The blocking read asks for more than the rest of the file. */
static void call_file_io(void)
{
    MPI_Request request;
    MPI_File file;

    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 40 * rank, out, 10, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_read_at(file, 40 * rank, in, 100, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iread_at(file, 0, in, 5, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    left = (rank + RANK_COUNT - 1) % RANK_COUNT;
    right = (rank + 1) % RANK_COUNT;
    call_point_to_point();
    call_completions();
    call_collectives();
    call_other_communicators();
    call_one_sided();
    call_file_io();
    return MPI_Finalize();
}
