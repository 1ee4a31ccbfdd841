! The marker subroutines of LIKWID 5, served by pmcapi's regions. likwid.h describes them. With a
! compiler other than the one that built likwid.mod, compile this file with the program.
module likwid
    implicit none

    interface
        subroutine likwid_markerInit()
        end subroutine

        subroutine likwid_markerThreadInit()
        end subroutine

        subroutine likwid_markerNextGroup()
        end subroutine

        subroutine likwid_markerClose()
        end subroutine

        subroutine likwid_markerRegisterRegion(regionTag)
            character(*), intent(in) :: regionTag
        end subroutine

        subroutine likwid_markerStartRegion(regionTag)
            character(*), intent(in) :: regionTag
        end subroutine

        subroutine likwid_markerStopRegion(regionTag)
            character(*), intent(in) :: regionTag
        end subroutine

        subroutine likwid_markerResetRegion(regionTag)
            character(*), intent(in) :: regionTag
        end subroutine

        subroutine likwid_markerWriteFile(markerfile)
            character(*), intent(in) :: markerfile
        end subroutine

        subroutine likwid_markerGetRegion(regionTag, nr_events, events, time, count)
            character(*), intent(in) :: regionTag
            integer, intent(inout) :: nr_events
            double precision, intent(out) :: events(*), time
            integer, intent(out) :: count
        end subroutine
    end interface
end module
