! Prints the calls and the page faults of a region that touches 30 pages after a reset.
program markers
    use likwid
    implicit none
    character(len=16) :: tag = "touch"
    character, allocatable, volatile :: pages(:)
    double precision :: events(4), seconds
    integer :: event_count = 4, call_count, i

    allocate(pages(30 * 4194304_8)) ! each page is in a huge page of its own
    call likwid_markerInit()
    call likwid_markerThreadInit()
    call likwid_markerRegisterRegion(tag)
    call likwid_markerStartRegion(tag)
    call likwid_markerStopRegion("touch")
    call likwid_markerResetRegion(tag)
    call likwid_markerStartRegion("touch")
    do i = 1, 30
        pages(i * 4194304_8) = "x"
    end do
    call likwid_markerStopRegion(tag)
    call likwid_markerNextGroup()
    call likwid_markerGetRegion(tag, event_count, events, seconds, call_count)
    call likwid_markerWriteFile("written.json ")
    call likwid_markerClose()
    print *, call_count, event_count, nint(events(1))
end program
