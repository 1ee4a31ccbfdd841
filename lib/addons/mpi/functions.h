/* The MPI functions that become regions. wrappers.c includes this table once for each use.
 *
 * WRAP(name, parameters, setup, bytes) describes MPI_name. A parameter's name determines its type;
 * see parameters.h. `setup` is a statement that precedes the call, and `bytes` is an expression
 * that is evaluated after a successful call. */

#define APPEND(parameters, ...) (UNPACK parameters, __VA_ARGS__)
#define NO_SETUP (void)0

/* These have a large-count variant in MPI 4. */
#define WRAP_COUNTED(name, parameters, bytes) WRAP(COUNTED_NAME(name), parameters, NO_SETUP, bytes)

#define WRAP_WITH_STATUS(name, parameters, sent)                                 \
    WRAP(COUNTED_NAME(name), APPEND(parameters, status), REQUIRE_STATUS(status), \
         ((struct bytes){sent, get_status_bytes(status)}))

#define WRAP_PERSISTENT(name, parameters, bytes) \
    WRAP_COUNTED(name, APPEND(parameters, request), pmc__mpi_track_persistent(*request, bytes))

#define WRAP_NONBLOCKING_RECEIVE(name, parameters) \
    WRAP_COUNTED(name, APPEND(parameters, request), pmc__mpi_track_receive(*request))

#define WRAP_SEND(name, nonblocking_name)                                        \
    WRAP_COUNTED(name, SEND_PARAMETERS, SEND_BYTES)                              \
    WRAP_COUNTED(nonblocking_name, APPEND(SEND_PARAMETERS, request), SEND_BYTES) \
    WRAP_PERSISTENT(name##_init, SEND_PARAMETERS, SEND_BYTES)

#if MPI_VERSION >= 4
#define WRAP_PERSISTENT_COLLECTIVE(name, parameters, bytes) \
    WRAP_PERSISTENT(name, APPEND(parameters, info), bytes)
#else
#define WRAP_PERSISTENT_COLLECTIVE(name, parameters, bytes)
#endif

#define WRAP_COLLECTIVE(name, nonblocking_name, parameters, bytes)     \
    WRAP_COUNTED(name, parameters, bytes)                              \
    WRAP_COUNTED(nonblocking_name, APPEND(parameters, request), bytes) \
    WRAP_PERSISTENT_COLLECTIVE(name##_init, parameters, bytes)

#define WRAP_ONE_SIDED(name, request_name, parameters, bytes) \
    WRAP_COUNTED(name, parameters, bytes)                     \
    WRAP_COUNTED(request_name, APPEND(parameters, request), bytes)

#define WRAP_FILE_BLOCKING(suffix, ...)                                         \
    WRAP_WITH_STATUS(File_read##suffix, (__VA_ARGS__, recvbuf, count, type), 0) \
    WRAP_COUNTED(File_write##suffix, (__VA_ARGS__, sendbuf, count, type, status), WRITE_BYTES)

#define WRAP_FILE_ACCESS(suffix, ...)                                                 \
    WRAP_FILE_BLOCKING(suffix, __VA_ARGS__)                                           \
    WRAP_NONBLOCKING_RECEIVE(File_iread##suffix, (__VA_ARGS__, recvbuf, count, type)) \
    WRAP_COUNTED(File_iwrite##suffix, (__VA_ARGS__, sendbuf, count, type, request), WRITE_BYTES)

#define WRAP_FILE_SPLIT_BEGIN(suffix, ...)                                                 \
    WRAP_COUNTED(File_read##suffix##_begin, (__VA_ARGS__, recvbuf, count, type), NO_BYTES) \
    WRAP_COUNTED(File_write##suffix##_begin, (__VA_ARGS__, sendbuf, count, type), WRITE_BYTES)

#define WRAP_FILE_SPLIT_END(suffix)                                                \
    WRAP(File_read##suffix##_end, (file, recvbuf, status), REQUIRE_STATUS(status), \
         ((struct bytes){0, get_status_bytes(status)}))                            \
    WRAP_TIMED(File_write##suffix##_end, file, sendbuf, status)

#define WRAP_TIMED(name, ...) WRAP(name, (__VA_ARGS__), NO_SETUP, NO_BYTES)

#define SEND_PARAMETERS (sendbuf, count, type, dest, tag, comm)
#define RECEIVE_PARAMETERS (recvbuf, count, type, source, tag, comm)
#define SENDRECV_PARAMETERS \
    (sendbuf, count, type, dest, tag, recvbuf, recvcount, recvtype, source, recvtag, comm)
#define REPLACE_PARAMETERS (recvbuf, count, type, dest, tag, source, recvtag, comm)
#define TARGET_PARAMETERS dest, displacement, target_count, target_type
#define SEND_SIZE get_message_size(dest, count, type)
#define SEND_BYTES ((struct bytes){SEND_SIZE, 0})
#define WRITE_BYTES ((struct bytes){get_data_size(count, type), 0})

/* The two sides of a collective operation: one count, a count for each peer, or also a type. */
#define SEND_ONE sendbuf, count, type
#define SEND_V sendbuf, counts, displacements, type
#define RECV_ONE recvbuf, recvcount, recvtype
#define RECV_V recvbuf, recvcounts, recv_displacements, recvtype
#define BLOCKS(count, type) &(struct blocks){count, .datatype = type}
#define BLOCKS_V(counts, type) &(struct blocks){COUNTS_MEMBER = counts, .datatype = type}
#define BLOCKS_W(counts, types) &(struct blocks){COUNTS_MEMBER = counts, .datatypes = types}
#define SENT_ONE sendbuf, BLOCKS(count, type)
#define SENT_V sendbuf, BLOCKS_V(counts, type)
#define SENT_W sendbuf, BLOCKS_W(counts, types)
#define RECEIVED_ONE BLOCKS(recvcount, recvtype)
#define RECEIVED_V BLOCKS_V(recvcounts, recvtype)
#define RECEIVED_W BLOCKS_W(recvcounts, recvtypes)

/* clang-format off */

/* Point-to-point */
WRAP_SEND(Send, Isend)
WRAP_SEND(Bsend, Ibsend)
WRAP_SEND(Ssend, Issend)
WRAP_SEND(Rsend, Irsend)
WRAP_WITH_STATUS(Recv, RECEIVE_PARAMETERS, 0)
WRAP_WITH_STATUS(Mrecv, (recvbuf, count, type, message), 0)
WRAP_WITH_STATUS(Sendrecv, SENDRECV_PARAMETERS, SEND_SIZE)
WRAP_WITH_STATUS(Sendrecv_replace, REPLACE_PARAMETERS, SEND_SIZE)
WRAP_NONBLOCKING_RECEIVE(Irecv, RECEIVE_PARAMETERS)
WRAP_NONBLOCKING_RECEIVE(Recv_init, RECEIVE_PARAMETERS)
WRAP_NONBLOCKING_RECEIVE(Imrecv, (recvbuf, count, type, message))
#if MPI_VERSION >= 4
/* MPICH leaves the status of these requests empty, so the size of the buffer is counted. */
WRAP_COUNTED(Isendrecv, APPEND(SENDRECV_PARAMETERS, request),
             ((struct bytes){SEND_SIZE, get_message_size(source, recvcount, recvtype)}))
WRAP_COUNTED(Isendrecv_replace, APPEND(REPLACE_PARAMETERS, request),
             ((struct bytes){SEND_SIZE, get_message_size(source, count, type)}))
#endif

/* Collectives */
WRAP_COLLECTIVE(Bcast, Ibcast, (recvbuf, count, type, root, comm),
                pmc__mpi_measure_bcast(count, type, root, comm))
WRAP_COLLECTIVE(Reduce, Ireduce, (sendbuf, recvbuf, count, type, op, root, comm),
                pmc__mpi_measure_reduce(count, type, root, comm))
WRAP_COLLECTIVE(Allreduce, Iallreduce, (sendbuf, recvbuf, count, type, op, comm),
                measure_exchange(count, type))
WRAP_COLLECTIVE(Scan, Iscan, (sendbuf, recvbuf, count, type, op, comm),
                measure_exchange(count, type))
WRAP_COLLECTIVE(Exscan, Iexscan, (sendbuf, recvbuf, count, type, op, comm),
                pmc__mpi_measure_exscan(count, type, comm))
WRAP_COLLECTIVE(Reduce_scatter, Ireduce_scatter, (sendbuf, recvbuf, counts, type, op, comm),
                pmc__mpi_measure_reduce_scatter(BLOCKS_V(counts, type), comm))
WRAP_COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block,
                (sendbuf, recvbuf, count, type, op, comm),
                pmc__mpi_measure_reduce_scatter(BLOCKS(count, type), comm))
WRAP_COLLECTIVE(Gather, Igather, (SEND_ONE, RECV_ONE, root, comm),
                pmc__mpi_measure_gather(SENT_ONE, RECEIVED_ONE, root, comm))
WRAP_COLLECTIVE(Gatherv, Igatherv, (SEND_ONE, RECV_V, root, comm),
                pmc__mpi_measure_gather(SENT_ONE, RECEIVED_V, root, comm))
WRAP_COLLECTIVE(Scatter, Iscatter, (SEND_ONE, RECV_ONE, root, comm),
                pmc__mpi_measure_scatter(recvbuf, RECEIVED_ONE, BLOCKS(count, type), root, comm))
WRAP_COLLECTIVE(Scatterv, Iscatterv, (SEND_V, RECV_ONE, root, comm),
                pmc__mpi_measure_scatter(recvbuf, RECEIVED_ONE, BLOCKS_V(counts, type), root, comm))
WRAP_COLLECTIVE(Allgather, Iallgather, (SEND_ONE, RECV_ONE, comm),
                pmc__mpi_measure_allgather(SENT_ONE, RECEIVED_ONE, comm))
WRAP_COLLECTIVE(Allgatherv, Iallgatherv, (SEND_ONE, RECV_V, comm),
                pmc__mpi_measure_allgather(SENT_ONE, RECEIVED_V, comm))
WRAP_COLLECTIVE(Alltoall, Ialltoall, (SEND_ONE, RECV_ONE, comm),
                pmc__mpi_measure_alltoall(SENT_ONE, RECEIVED_ONE, comm))
WRAP_COLLECTIVE(Alltoallv, Ialltoallv, (SEND_V, RECV_V, comm),
                pmc__mpi_measure_alltoall(SENT_V, RECEIVED_V, comm))
WRAP_COLLECTIVE(Alltoallw, Ialltoallw,
                (sendbuf, counts, displacements, types,
                 recvbuf, recvcounts, recv_displacements, recvtypes, comm),
                pmc__mpi_measure_alltoall(SENT_W, RECEIVED_W, comm))
WRAP_COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, (SEND_ONE, RECV_ONE, comm),
                pmc__mpi_measure_neighbors(BLOCKS(count, type), false, RECEIVED_ONE, comm))
WRAP_COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, (SEND_ONE, RECV_V, comm),
                pmc__mpi_measure_neighbors(BLOCKS(count, type), false, RECEIVED_V, comm))
WRAP_COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, (SEND_ONE, RECV_ONE, comm),
                pmc__mpi_measure_neighbors(BLOCKS(count, type), true, RECEIVED_ONE, comm))
WRAP_COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, (SEND_V, RECV_V, comm),
                pmc__mpi_measure_neighbors(BLOCKS_V(counts, type), true, RECEIVED_V, comm))
WRAP_COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw,
                (sendbuf, counts, offsets, types, recvbuf, recvcounts, recv_offsets, recvtypes, comm),
                pmc__mpi_measure_neighbors(BLOCKS_W(counts, types), true, RECEIVED_W, comm))

/* One-sided communication */
WRAP_ONE_SIDED(Put, Rput, (SEND_ONE, TARGET_PARAMETERS, win), SEND_BYTES)
WRAP_ONE_SIDED(Accumulate, Raccumulate, (SEND_ONE, TARGET_PARAMETERS, op, win), SEND_BYTES)
WRAP_ONE_SIDED(Get, Rget, (recvbuf, count, type, TARGET_PARAMETERS, win),
               ((struct bytes){0, get_message_size(dest, count, type)}))
WRAP_ONE_SIDED(Get_accumulate, Rget_accumulate, (SEND_ONE, RECV_ONE, TARGET_PARAMETERS, op, win),
               ((struct bytes){(MPI_Op)op == MPI_NO_OP ? 0 : SEND_SIZE,
                               get_message_size(dest, recvcount, recvtype)}))
WRAP_COUNTED(Win_create, (recvbuf, size, unit, info, comm, new_win), NO_BYTES)
WRAP_COUNTED(Win_allocate, (size, unit, info, comm, recvbuf, new_win), NO_BYTES)
WRAP_COUNTED(Win_allocate_shared, (size, unit, info, comm, recvbuf, new_win), NO_BYTES)

/* File I/O. A write counts as sent, and a read as received. */
WRAP_FILE_ACCESS(, file)
WRAP_FILE_ACCESS(_at, file, position)
WRAP_FILE_ACCESS(_shared, file)
WRAP_FILE_ACCESS(_all, file)
WRAP_FILE_ACCESS(_at_all, file, position)
WRAP_FILE_BLOCKING(_ordered, file)
WRAP_FILE_SPLIT_BEGIN(_all, file)
WRAP_FILE_SPLIT_BEGIN(_at_all, file, position)
WRAP_FILE_SPLIT_BEGIN(_ordered, file)

#if !LARGE_COUNT

/* Completion and probes */
WRAP(Wait, (request, status), BEGIN_COMPLETION(1, request, status),
     MEASURE_COMPLETION(1, nullptr, status))
WRAP(Test, (request, flag, status), BEGIN_COMPLETION(1, request, status),
     MEASURE_COMPLETION(*flag != 0, nullptr, status))
WRAP(Waitany, (length, request, indexes, status), BEGIN_COMPLETION(length, request, status),
     MEASURE_COMPLETION(*indexes != MPI_UNDEFINED, indexes, status))
WRAP(Testany, (length, request, indexes, flag, status),
     BEGIN_COMPLETION(length, request, status),
     MEASURE_COMPLETION(*flag && *indexes != MPI_UNDEFINED, indexes, status))
WRAP(Waitall, (length, request, status), BEGIN_COMPLETION(length, request, status),
     MEASURE_COMPLETION(length, nullptr, status))
WRAP(Testall, (length, request, flag, status), BEGIN_COMPLETION(length, request, status),
     MEASURE_COMPLETION(*flag ? length : 0, nullptr, status))
WRAP(Waitsome, (length, request, outcount, indexes, status),
     BEGIN_COMPLETION(length, request, status),
     MEASURE_COMPLETION(*outcount == MPI_UNDEFINED ? 0 : *outcount, indexes, status))
WRAP(Testsome, (length, request, outcount, indexes, status),
     BEGIN_COMPLETION(length, request, status),
     MEASURE_COMPLETION(*outcount == MPI_UNDEFINED ? 0 : *outcount, indexes, status))
WRAP(Request_free, (request), pmc__mpi_forget_request(request), NO_BYTES)
WRAP(Start, (request), NO_SETUP, pmc__mpi_measure_start(1, request))
WRAP(Startall, (length, request), NO_SETUP, pmc__mpi_measure_start(length, request))
WRAP_TIMED(Request_get_status, request_handle, flag, status)
WRAP_TIMED(Probe, source, tag, comm, status)
WRAP_TIMED(Iprobe, source, tag, comm, flag, status)
WRAP_TIMED(Mprobe, source, tag, comm, message, status)
WRAP_TIMED(Improbe, source, tag, comm, flag, message, status)
WRAP_TIMED(Buffer_detach, recvbuf, outcount)

/* Barriers, and the collective functions that create communicators */
WRAP_TIMED(Barrier, comm)
WRAP_TIMED(Ibarrier, comm, request)
WRAP_TIMED(Comm_dup, comm, new_comm)
WRAP_TIMED(Comm_dup_with_info, comm, info, new_comm)
WRAP_TIMED(Comm_create, comm, group, new_comm)
WRAP_TIMED(Comm_create_group, comm, group, tag, new_comm)
WRAP_TIMED(Comm_split, comm, mode, key, new_comm)
WRAP_TIMED(Comm_split_type, comm, mode, key, info, new_comm)
WRAP_TIMED(Comm_disconnect, new_comm)
WRAP_TIMED(Intercomm_create, comm, root, peer_comm, dest, tag, new_comm)
WRAP_TIMED(Intercomm_merge, comm, key, new_comm)
WRAP_TIMED(Cart_create, comm, length, degrees, periods, mode, new_comm)
WRAP_TIMED(Cart_sub, comm, degrees, new_comm)
WRAP_TIMED(Graph_create, comm, length, degrees, destinations, mode, new_comm)
WRAP_TIMED(Dist_graph_create,
           comm, length, sources, degrees, destinations, weights, info, mode, new_comm)
WRAP_TIMED(Dist_graph_create_adjacent,
           comm, length, sources, source_weights, degree, destinations, weights, info, mode, new_comm)

/* One-sided atomics and synchronization */
WRAP(Fetch_and_op, (sendbuf, recvbuf, type, dest, displacement, op, win), NO_SETUP,
     ((struct bytes){get_message_size(dest, (MPI_Op)op != MPI_NO_OP, type),
                     get_message_size(dest, 1, type)}))
WRAP(Compare_and_swap, (sendbuf, comparebuf, recvbuf, type, dest, displacement, win), NO_SETUP,
     ((struct bytes){get_message_size(dest, 2, type), get_message_size(dest, 1, type)}))
WRAP_TIMED(Win_create_dynamic, info, comm, new_win)
WRAP_TIMED(Win_free, new_win)
WRAP_TIMED(Win_fence, assertion, win)
WRAP_TIMED(Win_post, group, assertion, win)
WRAP_TIMED(Win_start, group, assertion, win)
WRAP_TIMED(Win_complete, win)
WRAP_TIMED(Win_wait, win)
WRAP_TIMED(Win_test, win, flag)
WRAP_TIMED(Win_lock, mode, dest, assertion, win)
WRAP_TIMED(Win_lock_all, assertion, win)
WRAP_TIMED(Win_unlock, dest, win)
WRAP_TIMED(Win_unlock_all, win)
WRAP_TIMED(Win_flush, dest, win)
WRAP_TIMED(Win_flush_all, win)
WRAP_TIMED(Win_flush_local, dest, win)
WRAP_TIMED(Win_flush_local_all, win)
WRAP_TIMED(Win_sync, win)

/* Files */
WRAP_FILE_SPLIT_END(_all)
WRAP_FILE_SPLIT_END(_at_all)
WRAP_FILE_SPLIT_END(_ordered)
WRAP_TIMED(File_open, comm, string, mode, info, new_file)
WRAP_TIMED(File_close, new_file)
WRAP_TIMED(File_delete, string, info)
WRAP_TIMED(File_sync, file)
WRAP_TIMED(File_set_size, file, position)
WRAP_TIMED(File_preallocate, file, position)
WRAP_TIMED(File_set_view, file, position, type, target_type, string, info)
WRAP_TIMED(File_seek_shared, file, position, mode)

#endif
/* clang-format on */
