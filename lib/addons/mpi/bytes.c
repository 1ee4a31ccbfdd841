#include "bytes.h"

/* The calling process's position in a communicator. */
struct membership {
    int rank, size;
    int peer_count; /* the size of the remote group of an intercommunicator; otherwise `size` */
    int is_intercomm;
};

uint64_t pmc__mpi_query_data_size(MPI_Count count, mpi_handle type)
{
    MPI_Count size = 0;

    if (count > 0)
        PMPI_Type_size_x((MPI_Datatype)type, &size);
    return size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}

static struct membership get_membership(mpi_handle handle)
{
    MPI_Comm comm = (MPI_Comm)handle;
    struct membership member = {};

    if (comm == MPI_COMM_WORLD)
        return (struct membership){pmc__mpi_world.rank, pmc__mpi_world.size, pmc__mpi_world.size};
    PMPI_Comm_rank(comm, &member.rank);
    PMPI_Comm_size(comm, &member.size);
    PMPI_Comm_test_inter(comm, &member.is_intercomm);
    member.peer_count = member.size;
    if (member.is_intercomm)
        PMPI_Comm_remote_size(comm, &member.peer_count);
    return member;
}

static bool is_root(struct membership member, int root)
{
    return root == (member.is_intercomm ? MPI_ROOT : member.rank);
}

/* False in the root's group of an intercommunicator. */
static bool has_own_block(int root)
{
    return root != MPI_ROOT && root != MPI_PROC_NULL;
}

static uint64_t get_block_size(const struct blocks *blocks, int index)
{
    return get_data_size(blocks->counts         ? blocks->counts[index]
                         : blocks->large_counts ? blocks->large_counts[index]
                                                : blocks->count,
                         blocks->datatypes ? (mpi_handle)blocks->datatypes[index]
                                           : blocks->datatype);
}

static uint64_t sum_blocks(const struct blocks *blocks, int block_count)
{
    MPI_Count count = 0;
    uint64_t size = 0;

    for (int i = 0; blocks->datatypes && i < block_count; i++)
        size += get_block_size(blocks, i);
    if (blocks->datatypes)
        return size;
    for (int i = 0; blocks->counts && i < block_count; i++)
        count += blocks->counts[i];
    for (int i = 0; blocks->large_counts && i < block_count; i++)
        count += blocks->large_counts[i];
    return get_data_size(count + blocks->count * block_count, blocks->datatype);
}

struct bytes pmc__mpi_measure_bcast(MPI_Count count, mpi_handle type, int root, mpi_handle comm)
{
    uint64_t size = get_message_size(root, count, type);

    return is_root(get_membership(comm), root) ? (struct bytes){size, 0} : (struct bytes){0, size};
}

struct bytes pmc__mpi_measure_reduce(MPI_Count count, mpi_handle type, int root, mpi_handle comm)
{
    uint64_t size = get_message_size(root, count, type);

    return (struct bytes){has_own_block(root) ? size : 0,
                          is_root(get_membership(comm), root) ? size : 0};
}

struct bytes pmc__mpi_measure_exscan(MPI_Count count, mpi_handle type, mpi_handle comm)
{
    uint64_t size = get_data_size(count, type);

    return (struct bytes){size, get_membership(comm).rank ? size : 0};
}

struct bytes pmc__mpi_measure_reduce_scatter(const struct blocks *results, mpi_handle comm)
{
    struct membership member = get_membership(comm);

    return (struct bytes){sum_blocks(results, member.size), get_block_size(results, member.rank)};
}

static uint64_t get_own_size(const void *buffer, const struct blocks *own, const struct blocks *all,
                             int rank)
{
    return buffer == MPI_IN_PLACE ? get_block_size(all, rank) : get_block_size(own, 0);
}

struct bytes pmc__mpi_measure_gather(const void *buffer, const struct blocks *own,
                                     const struct blocks *all, int root, mpi_handle comm)
{
    struct membership member = get_membership(comm);

    return (struct bytes){has_own_block(root) ? get_own_size(buffer, own, all, member.rank) : 0,
                          is_root(member, root) ? sum_blocks(all, member.peer_count) : 0};
}

struct bytes pmc__mpi_measure_scatter(const void *buffer, const struct blocks *own,
                                      const struct blocks *all, int root, mpi_handle comm)
{
    struct bytes gathered = pmc__mpi_measure_gather(buffer, own, all, root, comm);

    return (struct bytes){.sent = gathered.received, .received = gathered.sent};
}

struct bytes pmc__mpi_measure_allgather(const void *sendbuf, const struct blocks *sent,
                                        const struct blocks *received, mpi_handle comm)
{
    struct membership member = get_membership(comm);

    return (struct bytes){get_own_size(sendbuf, sent, received, member.rank),
                          sum_blocks(received, member.peer_count)};
}

struct bytes pmc__mpi_measure_alltoall(const void *sendbuf, const struct blocks *sent,
                                       const struct blocks *received, mpi_handle comm)
{
    int peer_count = get_membership(comm).peer_count;
    uint64_t size = sum_blocks(received, peer_count);

    return (struct bytes){sendbuf == MPI_IN_PLACE ? size : sum_blocks(sent, peer_count), size};
}

/* The boundary of a Cartesian topology that is not periodic has no neighbor. */
static struct bytes measure_cartesian(const struct blocks *sent, const struct blocks *received,
                                      MPI_Comm comm)
{
    struct bytes total = {};
    int dimension_count = 0, neighbors[2];

    PMPI_Cartdim_get(comm, &dimension_count);
    for (int i = 0; i < 2 * dimension_count; i++) {
        if (i % 2 == 0)
            PMPI_Cart_shift(comm, i / 2, 1, &neighbors[0], &neighbors[1]);
        if (neighbors[i % 2] != MPI_PROC_NULL) {
            total.sent += get_block_size(sent, i);
            total.received += get_block_size(received, i);
        }
    }
    return total;
}

static struct bytes measure_graph(const struct blocks *sent, const struct blocks *received,
                                  mpi_handle comm, bool is_distributed)
{
    int in_degree = 0, out_degree = 0, is_weighted;

    if (is_distributed) {
        PMPI_Dist_graph_neighbors_count((MPI_Comm)comm, &in_degree, &out_degree, &is_weighted);
    } else {
        PMPI_Graph_neighbors_count((MPI_Comm)comm, get_membership(comm).rank, &in_degree);
        out_degree = in_degree;
    }
    return (struct bytes){sum_blocks(sent, out_degree), sum_blocks(received, in_degree)};
}

struct bytes pmc__mpi_measure_neighbors(const struct blocks *sent, bool is_alltoall,
                                        const struct blocks *received, mpi_handle comm)
{
    int topology = MPI_UNDEFINED;

    PMPI_Topo_test((MPI_Comm)comm, &topology);
    struct bytes total = topology == MPI_CART
                             ? measure_cartesian(sent, received, (MPI_Comm)comm)
                             : measure_graph(sent, received, comm, topology == MPI_DIST_GRAPH);
    if (!is_alltoall && total.sent)
        total.sent = get_block_size(sent, 0);
    return total;
}
