! Regions, an event set and a clock.
!   gfortran -I$(pkg-config --variable=includedir pmcapi) fortran.f90 -lpmcapi_fortran -lpmcapi
!   PMC_OUTPUT=run.json ./a.out && pmc_report run.json
program example
    use, intrinsic :: iso_fortran_env, only: int64, real64, error_unit
    use pmcapi
    implicit none
    type(pmc_set) :: set
    integer(int64) :: counts(2), start_ns
    real(real64), allocatable :: a(:, :), b(:, :)
    integer :: i

    call stop_on_error(pmc_set_create(set))
    call stop_on_error(pmc_set_add(set, "task-clock, page-faults"))
    start_ns = pmc_wall_ns()
    call stop_on_error(pmc_set_start(set))

    call pmc_region_begin("fill")
    allocate (a(400, 400), b(400, 400))
    call random_number(a)
    call pmc_region_end("fill")

    call pmc_region_begin("multiply")
    b(:, :) = matmul(a, a)
    call pmc_region_end("multiply")

    call stop_on_error(pmc_set_stop(set, counts))
    do i = 1, pmc_set_size(set)
        print "(a, ': ', i0)", pmc_set_label(set, i), counts(i)
    end do
    print "('the mean is ', f0.1, ', after ', i0, ' ns')", sum(b)/size(b), pmc_wall_ns() - start_ns
    call pmc_set_destroy(set)

contains

    subroutine stop_on_error(result)
        integer, intent(in) :: result
        if (result == PMC_OK) return
        write (error_unit, "(a)") pmc_last_error()
        error stop
    end subroutine

end program
