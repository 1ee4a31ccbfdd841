! Uses all of the Fortran module.
program module_test
    use, intrinsic :: iso_fortran_env, only: int8, int64, real64
    use pmcapi
    implicit none
    type(pmc_set) :: set
    type(pmc_value) :: details(2)
    integer(int64) :: counts(2), sums(2), ticks, wall
    integer(int8), allocatable, volatile :: memory(:)
    character(20) :: padded = "work"
    integer :: stat

    if (pmc_region_configure(events="page-faults  ", output="fortran.json ") /= PMC_OK) error stop 1
    if (pmc_set_create(set, scope="no such scope") == PMC_OK) error stop 2
    if (pmc_set_create(set, scope="thread ", flags=PMC_RELEASE_ON_STOP) /= PMC_OK) error stop 3
    if (pmc_set_size(set) /= 0) error stop 4
    if (pmc_set_add(set, "task-clok") /= PMC_ENAME) error stop 5
    if (index(pmc_last_error(), "task-clock") == 0) error stop 6
    if (pmc_set_add(set, "task-clock,page-faults   ") /= PMC_OK) error stop 7
    if (pmc_set_size(set) /= 2 .or. pmc_set_label(set, 3) /= "") error stop 8
    if (index(pmc_set_label(set, 2), "page-faults") /= 1) error stop 9

    ticks = pmc_ticks()
    wall = pmc_wall_ns()
    if (pmc_set_start(set) /= PMC_OK) error stop 10
    if (pmc_set_reset(set) /= PMC_OK) error stop 11
    call pmc_region_begin(padded)
    allocate (memory(1000000))
    memory = 1
    call pmc_region_pause()
    call pmc_region_resume(stat)
    call pmc_region_end("work")
    if (stat /= PMC_OK) error stop 12
    call pmc_region_end("work", stat)
    if (stat /= PMC_ESTATE) error stop 13

    if (pmc_set_read(set, counts(1:1)) /= PMC_EINVAL) error stop 14
    if (pmc_set_read(set, counts) /= PMC_OK .or. counts(2) < 10) error stop 15
    if (pmc_set_read_detail(set, details) /= PMC_OK) error stop 16
    if (details(2)%value < counts(2) .or. details(2)%status /= PMC_EXACT) error stop 17
    if (abs(details(2)%coverage - 1.0_real64) > 0) error stop 18
    sums = 1000000
    if (pmc_set_accumulate(set, sums) /= PMC_OK .or. sums(2) < 1000000 + counts(2)) error stop 19
    if (pmc_set_stop(set, counts) /= PMC_OK .or. counts(2) >= 10) error stop 20
    if (pmc_set_start(set) /= PMC_OK) error stop 21
    if (pmc_set_stop(set) /= PMC_OK) error stop 22
    call pmc_set_destroy(set)
    call pmc_set_destroy(set)

    if (pmc_ticks() <= ticks .or. pmc_wall_ns() <= wall .or. pmc_thread_cpu_ns() <= 0) error stop 23
    if (abs(pmc_ticks_to_ns(pmc_ticks_hz()) - 1000000000) > 1000) error stop 24
    if (pmc_region_write("early.json") /= PMC_OK) error stop 25
    if (pmc_region_write() /= PMC_OK) error stop 26
end program
