program counter
    use pmcapi
    use, intrinsic :: iso_fortran_env, only: int64
    implicit none
    type(pmc_counter) :: halo, invalid
    type(pmc_set) :: set
    character(16) :: name = "halo"
    integer(int64) :: values(1)

    if (pmc_counter_create(halo, name, unit="bytes", description="Halo bytes") /= 0) stop 1
    if (pmc_counter_create(invalid, name, unit="ns") /= PMC_EINVAL) stop 2
    if (pmc_set_create(set) /= 0) stop 3
    if (pmc_set_add(set, "app::halo") /= 0) stop 4
    if (pmc_set_start(set) /= 0) stop 5
    call pmc_counter_add(halo, 2)
    call pmc_counter_add(halo, 2_int64**40)
    call pmc_counter_add(invalid, 1)
    if (pmc_set_stop(set, values) /= 0) stop 6
    if (values(1) /= 2_int64**40 + 2) stop 7
    call pmc_set_destroy(set)
end program
