! Rank r makes r + 1 calls. With an argument, rank 0 then aborts. MPI_MODULE is mpi or mpi_f08.
program ranks
    use MPI_MODULE
    use pmcapi
    implicit none
    integer :: rank, error, i

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    do i = 0, rank
        call pmc_region_begin("work")
        call pmc_region_end("work")
    end do
    if (command_argument_count() > 0 .and. rank == 0) call MPI_Abort(MPI_COMM_WORLD, 7, error)
#ifdef NO_ERROR_ARGUMENT
    call MPI_Finalize()
#else
    error = -1
    call MPI_Finalize(error)
    if (error /= MPI_SUCCESS) error stop
#endif
end program
