/* Measures the offsets between the ranks' clocks, by round trips along the edges of the tree. */
#include "tree.h"

#include <sys/param.h>
#include <time.h>

constexpr int CLOCK_TAG = 2;
constexpr int ROUND_TRIP_COUNT = 16;

static int64_t get_monotonic_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

static void send_time(struct tree *tree, int destination, int64_t time_ns)
{
    tree->ok &=
        PMPI_Send(&time_ns, 1, MPI_INT64_T, destination, CLOCK_TAG, tree->comm) == MPI_SUCCESS;
}

/* Only the first message of a pair may take long. The others are awaited without back-off, which
 * would lengthen the round trip. */
static int64_t receive_time(struct tree *tree, int source, bool is_first)
{
    int64_t time_ns = 0;
    MPI_Request request;
    int result = PMPI_Irecv(&time_ns, 1, MPI_INT64_T, source, CLOCK_TAG, tree->comm, &request);

    tree->ok &=
        is_first ? pmc__mpi_wait(result, &request)
                 : result == MPI_SUCCESS && PMPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS;
    return time_ns;
}

/* The child reads its clock between two reads of the parent's, which bounds the offset. If the
 * bounds allow 0, as they do on one host, the clocks are taken to be the same. */
static void synchronize_child(struct tree *tree, int child, struct clock_offset own)
{
    int64_t min_ns = INT64_MIN, max_ns = INT64_MAX;

    for (int i = 0; i < ROUND_TRIP_COUNT; i++) {
        int64_t before_ns = get_monotonic_ns();
        send_time(tree, child, before_ns);
        int64_t child_ns = receive_time(tree, child, i == 0), after_ns = get_monotonic_ns();
        min_ns = MAX(min_ns, before_ns - child_ns);
        max_ns = MIN(max_ns, after_ns - child_ns);
    }
    int64_t offset_ns = min_ns <= 0 && max_ns >= 0 ? 0 : min_ns + (max_ns - min_ns) / 2;
    send_time(tree, child, own.offset_ns + offset_ns);
    send_time(tree, child, own.error_ns + MAX(0, MAX(max_ns - offset_ns, offset_ns - min_ns)));
}

struct clock_offset pmc__mpi_measure_clock_offset(struct tree *tree)
{
    struct clock_offset own = {};

    if (tree->rank != 0) {
        for (int i = 0; i < ROUND_TRIP_COUNT; i++) {
            receive_time(tree, get_parent(tree), i == 0);
            send_time(tree, get_parent(tree), get_monotonic_ns());
        }
        own.offset_ns = receive_time(tree, get_parent(tree), false);
        own.error_ns = receive_time(tree, get_parent(tree), false);
    }
    for (int i = tree->child_count; i--;)
        synchronize_child(tree, get_child(tree, i), own);
    return own;
}
