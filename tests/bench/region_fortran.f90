! The loops of region_languages.c through the Fortran module.
module region_loops
    use, intrinsic :: iso_c_binding
    use pmcapi
    implicit none
    private

    character(256) :: events
    character(32) :: padded = "solve"
    type(pmc_set) :: set, temporary_set
    type(pmc_value) :: details(16)
    integer(c_int64_t) :: counts(16)
    integer(c_int64_t), volatile :: result_sink

contains

    subroutine stop_on_error(result)
        integer, value :: result
        if (result /= 0) error stop "a call failed"
    end subroutine

    subroutine create_set(created)
        type(pmc_set), intent(out) :: created
        call stop_on_error(pmc_set_create(created))
        call stop_on_error(pmc_set_add(created, events))
    end subroutine

    subroutine fortran_open(list, length) bind(c)
        integer(c_size_t), value :: length
        character(kind=c_char), intent(in) :: list(length)
        events = ""
        events(:length) = transfer(list, events(:length))
        call pmc_set_destroy(set)
        call create_set(set)
    end subroutine

    subroutine fortran_run(running) bind(c)
        integer(c_int), value :: running
        if (running /= 0) call stop_on_error(pmc_set_start(set))
        if (running == 0) call stop_on_error(pmc_set_stop(set))
    end subroutine

    subroutine fortran_regions(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            call pmc_region_begin("solve")
            call pmc_region_end("solve")
        end do
    end subroutine

    subroutine fortran_padded_regions(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            call pmc_region_begin(padded)
            call pmc_region_end(padded)
        end do
    end subroutine

    subroutine fortran_pause(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            call pmc_region_pause()
            call pmc_region_resume()
        end do
    end subroutine

    subroutine fortran_write(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            call stop_on_error(pmc_region_write("/dev/null"))
        end do
    end subroutine

    subroutine fortran_start_stop(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            call stop_on_error(pmc_set_start(set))
            call stop_on_error(pmc_set_stop(set, counts))
        end do
    end subroutine

    subroutine fortran_read(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            call stop_on_error(pmc_set_read(set, counts))
        end do
    end subroutine

    subroutine fortran_details(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            call stop_on_error(pmc_set_read_detail(set, details))
        end do
    end subroutine

    subroutine fortran_accumulate(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            call stop_on_error(pmc_set_accumulate(set, counts))
        end do
    end subroutine

    subroutine fortran_reset(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            call stop_on_error(pmc_set_reset(set))
        end do
    end subroutine

    subroutine fortran_size(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            result_sink = pmc_set_size(set)
        end do
    end subroutine

    subroutine fortran_label(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            result_sink = len(pmc_set_label(set, 1))
        end do
    end subroutine

    subroutine fortran_create_destroy(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            call create_set(temporary_set)
            call pmc_set_destroy(temporary_set)
        end do
    end subroutine

    subroutine fortran_ticks(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            result_sink = pmc_ticks()
        end do
    end subroutine

    subroutine fortran_ticks_hz(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            result_sink = pmc_ticks_hz()
        end do
    end subroutine

    subroutine fortran_ticks_to_ns(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            result_sink = pmc_ticks_to_ns(counts(1))
        end do
    end subroutine

    subroutine fortran_wall(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            result_sink = pmc_wall_ns()
        end do
    end subroutine

    subroutine fortran_thread_cpu(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            result_sink = pmc_thread_cpu_ns()
        end do
    end subroutine

    subroutine fortran_error(iterations) bind(c)
        integer(c_long), value :: iterations
        do iterations = iterations, 1, -1
            result_sink = len(pmc_last_error())
        end do
    end subroutine

end module
