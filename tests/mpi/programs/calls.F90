! Two ranks exchange 3 and 6 doubles, and reduce 2 in place.
program calls
#if defined(USE_F08)
    use mpi_f08
    implicit none
    type(MPI_Request) :: requests(2)
#else
    use mpi
    implicit none
    integer :: requests(2)
#endif
    integer :: rank, error
    double precision, asynchronous :: sent(10) = 1, received(10)

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Irecv(received, 10, MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, requests(1), error)
    call MPI_Isend(sent, 3 * (rank + 1), MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    call MPI_Allreduce(MPI_IN_PLACE, sent, 2, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
    call MPI_Barrier(MPI_COMM_WORLD, error)
    if (nint(sent(1)) /= 2) error stop
    call MPI_Finalize(error)
end program
