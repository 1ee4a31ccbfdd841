/* The bytes of MPI calls, by the rules in docs/mpi.md. The arguments are those of a call that has
 * succeeded. An argument that MPI ignores on this rank may be invalid, and is not used. */
#ifndef PMC_LIB_ADDONS_MPI_BYTES_H
#define PMC_LIB_ADDONS_MPI_BYTES_H

#include "mpi_add_on.h"
#include "util/compiler.h"

struct bytes {
    uint64_t sent, received;
};

/* One buffer of a collective operation. An array, unless null, has an element for each peer. */
struct blocks {
    MPI_Count count;
    const int *counts;
    const MPI_Count *large_counts;
    mpi_handle datatype;
    const MPI_Datatype *datatypes;
};

uint64_t pmc__mpi_query_data_size(MPI_Count count, mpi_handle type);

ALWAYS_INLINE uint64_t get_data_size(MPI_Count count, mpi_handle type)
{
#ifdef MPICH_NUMVERSION
    /* In the MPICH ABI, bits 8 to 15 of the handle of a basic datatype are its size. */
    if (likely((uint32_t)type >> 24 == (uint32_t)MPI_BYTE >> 24))
        return (uint64_t)count * (uint8_t)(type >> 8);
#endif
    return pmc__mpi_query_data_size(count, type);
}

ALWAYS_INLINE uint64_t get_message_size(int peer, MPI_Count count, mpi_handle type)
{
    return peer == MPI_PROC_NULL ? 0 : get_data_size(count, type);
}

/* The layout of a status is part of each family's ABI, and reading it saves a call. */
ALWAYS_INLINE uint64_t get_status_bytes(const MPI_Status *status)
{
#if defined MPICH_NUMVERSION
    return (uint64_t)((uint32_t)status->count_hi_and_cancelled >> 1) << 32 |
           (uint32_t)status->count_lo;
#elif defined OPEN_MPI
    return status->_ucount;
#else
    MPI_Count size = 0;
    PMPI_Get_elements_x(status, MPI_BYTE, &size);
    return size < 0 ? 0 : (uint64_t)size;
#endif
}

/* The same for a request, which may have been cancelled. Open MPI then sets the count to 0, and its
 * file requests leave the flag uninitialized. */
ALWAYS_INLINE uint64_t get_request_bytes(const MPI_Status *status)
{
    int is_cancelled = 0;

#if defined MPICH_NUMVERSION
    is_cancelled = status->count_hi_and_cancelled & 1;
#elif !defined OPEN_MPI
    PMPI_Test_cancelled(status, &is_cancelled);
#endif
    return is_cancelled ? 0 : get_status_bytes(status);
}

ALWAYS_INLINE struct bytes measure_exchange(MPI_Count count, mpi_handle type)
{
    uint64_t size = get_data_size(count, type);

    return (struct bytes){size, size};
}

struct bytes pmc__mpi_measure_bcast(MPI_Count count, mpi_handle type, int root, mpi_handle comm);
struct bytes pmc__mpi_measure_reduce(MPI_Count count, mpi_handle type, int root, mpi_handle comm);
struct bytes pmc__mpi_measure_exscan(MPI_Count count, mpi_handle type, mpi_handle comm);
struct bytes pmc__mpi_measure_reduce_scatter(const struct blocks *results, mpi_handle comm);

/* `buffer` may be MPI_IN_PLACE. It holds `own`, and the root's other buffer holds `all`. */
struct bytes pmc__mpi_measure_gather(const void *buffer, const struct blocks *own,
                                     const struct blocks *all, int root, mpi_handle comm);
struct bytes pmc__mpi_measure_scatter(const void *buffer, const struct blocks *own,
                                      const struct blocks *all, int root, mpi_handle comm);

struct bytes pmc__mpi_measure_allgather(const void *sendbuf, const struct blocks *sent,
                                        const struct blocks *received, mpi_handle comm);
struct bytes pmc__mpi_measure_alltoall(const void *sendbuf, const struct blocks *sent,
                                       const struct blocks *received, mpi_handle comm);

/* With `is_alltoall`, `sent` has a block for each neighbor, and otherwise one block. */
struct bytes pmc__mpi_measure_neighbors(const struct blocks *sent, bool is_alltoall,
                                        const struct blocks *received, mpi_handle comm);

#endif
