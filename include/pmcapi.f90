! pmcapi for Fortran 2008: regions, event sets, counters and clocks. Link with
! -lpmcapi_fortran -lpmcapi, or compile this file with your own compiler and link with -lpmcapi.
! The procedures match the C functions. Trailing blanks in strings are ignored; indices start at 1.
module pmcapi
    use, intrinsic :: iso_c_binding
    implicit none
    private

    public :: pmc_region_begin, pmc_region_end, pmc_region_pause, pmc_region_resume
    public :: pmc_region_configure, pmc_region_write
    public :: pmc_set_create, pmc_set_destroy, pmc_set_add, pmc_set_size, pmc_set_label
    public :: pmc_set_start, pmc_set_read, pmc_set_read_detail, pmc_set_accumulate
    public :: pmc_set_reset, pmc_set_stop
    public :: pmc_ticks, pmc_ticks_hz, pmc_ticks_to_ns, pmc_wall_ns, pmc_thread_cpu_ns
    public :: pmc_counter_create, pmc_counter_add
    public :: pmc_last_error

    integer, parameter, public :: PMC_OK = 0, PMC_EINVAL = -1, PMC_ENOMEM = -2, PMC_ESTATE = -3, &
        PMC_ENAME = -4, PMC_EUNAVAIL = -5, PMC_EPERM = -6, PMC_ENOFIT = -7, PMC_EBUSY = -8, &
        PMC_EFILES = -9, PMC_ESHARED = -10, PMC_ENOTCOUNTED = -11, PMC_EFORKED = -12, &
        PMC_ELIMIT = -13, PMC_ETARGET = -14, PMC_ESYSTEM = -15
    integer, parameter, public :: PMC_EXACT = 0, PMC_ESTIMATED = 1, PMC_SIMULATED = 2, &
        PMC_NOT_COUNTED = 3
    integer, parameter, public :: PMC_MULTIPLEX = 1, PMC_RELEASE_ON_STOP = 2, PMC_BY_CPU = 4
    integer, parameter, public :: PMC_UNORDERED = 8
    integer(c_int64_t), parameter, public :: PMC_NO_VALUE = -1

    type, public :: pmc_set
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, public :: pmc_counter
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, bind(c), public :: pmc_value
        integer(c_int64_t) :: value, raw, time_enabled, time_running
        real(c_double) :: coverage
        type(c_ptr) :: source
        integer(c_int) :: status
    end type

    type, bind(c) :: set_opts
        integer(c_size_t) :: size = 0
        type(c_ptr) :: scope = c_null_ptr, component = c_null_ptr
        integer(c_int) :: flags = 0
    end type

    type, bind(c) :: region_opts
        integer(c_size_t) :: size = 0
        type(c_ptr) :: events = c_null_ptr, output = c_null_ptr
        real(c_double) :: interval = 0
    end type

    type, bind(c) :: counter_opts
        integer(c_size_t) :: size = 0
        type(c_ptr) :: unit = c_null_ptr, description = c_null_ptr
        type(c_funptr) :: read = c_null_funptr
        type(c_ptr) :: user = c_null_ptr
        integer(c_int) :: flags = 0
    end type

    ! The first fields of struct pmc_event_info.
    type, bind(c) :: event_names
        type(c_ptr) :: name, label
    end type

    interface pmc_counter_add
        module procedure add_int32_to_counter, add_int64_to_counter
    end interface

    ! No abstract interfaces: gfortran 12 can drop VALUE from a procedure that is declared with one.
    interface
        integer(c_int) function c_region_begin(name, length) bind(c, name="pmc_region_begin_n")
            import
            character(kind=c_char), intent(in) :: name(*)
            integer(c_size_t), value :: length
        end function
        integer(c_int) function c_region_end(name, length) bind(c, name="pmc_region_end_n")
            import
            character(kind=c_char), intent(in) :: name(*)
            integer(c_size_t), value :: length
        end function
        integer(c_int) function c_region_pause() bind(c, name="pmc_region_pause")
            import
        end function
        integer(c_int) function c_region_resume() bind(c, name="pmc_region_resume")
            import
        end function
        integer(c_int) function c_region_configure(opts) bind(c, name="pmc_region_configure")
            import
            type(region_opts), intent(in) :: opts
        end function
        integer(c_int) function c_region_write(file) bind(c, name="pmc_region_write")
            import
            type(c_ptr), value :: file
        end function
        integer(c_int) function c_set_start(set) bind(c, name="pmc_set_start")
            import
            type(c_ptr), value :: set
        end function
        integer(c_int) function c_set_reset(set) bind(c, name="pmc_set_reset")
            import
            type(c_ptr), value :: set
        end function
        integer(c_int) function c_set_read(set, values, n) bind(c, name="pmc_set_read")
            import
            type(c_ptr), value :: set
            integer(c_int64_t), intent(inout) :: values(*)
            integer(c_size_t), value :: n
        end function
        integer(c_int) function c_set_accumulate(set, values, n) bind(c, name="pmc_set_accumulate")
            import
            type(c_ptr), value :: set
            integer(c_int64_t), intent(inout) :: values(*)
            integer(c_size_t), value :: n
        end function
        integer(c_size_t) function c_set_size(set) bind(c, name="pmc_set_size")
            import
            type(c_ptr), value :: set
        end function
        integer(c_size_t) function c_strlen(string) bind(c, name="strlen")
            import
            type(c_ptr), value :: string
        end function
        integer(c_int64_t) function pmc_ticks() bind(c, name="pmc_ticks_call")
            import
        end function
        integer(c_int64_t) function pmc_ticks_hz() bind(c)
            import
        end function
        integer(c_int64_t) function pmc_wall_ns() bind(c)
            import
        end function
        integer(c_int64_t) function pmc_thread_cpu_ns() bind(c)
            import
        end function
        integer(c_int64_t) function pmc_ticks_to_ns(ticks) bind(c)
            import
            integer(c_int64_t), value :: ticks
        end function
        integer(c_int) function c_set_create(set, opts) bind(c, name="pmc_set_create")
            import
            type(c_ptr), intent(inout) :: set
            type(set_opts), intent(in) :: opts
        end function
        subroutine c_set_destroy(set) bind(c, name="pmc_set_destroy")
            import
            type(c_ptr), value :: set
        end subroutine
        integer(c_int) function c_set_add(set, events) bind(c, name="pmc_set_add")
            import
            type(c_ptr), value :: set
            character(kind=c_char), intent(in) :: events(*)
        end function
        integer(c_int) function c_set_stop(set, values, n) bind(c, name="pmc_set_stop")
            import
            type(c_ptr), value :: set, values
            integer(c_size_t), value :: n
        end function
        integer(c_int) function c_set_read_detail(set, values, n) &
            bind(c, name="pmc_set_read_detail")
            import
            type(c_ptr), value :: set
            type(pmc_value), intent(inout) :: values(*)
            integer(c_size_t), value :: n
        end function
        type(c_ptr) function c_set_event(set, index) bind(c, name="pmc_set_event")
            import
            type(c_ptr), value :: set
            integer(c_size_t), value :: index
        end function
        integer(c_int) function c_counter_create(counter, name, opts) &
            bind(c, name="pmc_counter_create")
            import
            type(c_ptr), intent(inout) :: counter
            character(kind=c_char), intent(in) :: name(*)
            type(counter_opts), intent(in) :: opts
        end function
        subroutine c_counter_add(counter, n) bind(c, name="pmc_counter_add")
            import
            type(c_ptr), value :: counter
            integer(c_int64_t), value :: n
        end subroutine
        type(c_ptr) function c_last_error() bind(c, name="pmc_last_error")
            import
        end function
    end interface

contains

    ! The markers are subroutines, because the report lists their errors. `stat` gets the result.

    subroutine pmc_region_begin(name, stat)
        character(*), intent(in) :: name
        integer, intent(out), optional :: stat
        call store_stat(c_region_begin(name, get_trimmed_length(name)), stat)
    end subroutine

    subroutine pmc_region_end(name, stat)
        character(*), intent(in) :: name
        integer, intent(out), optional :: stat
        call store_stat(c_region_end(name, get_trimmed_length(name)), stat)
    end subroutine

    subroutine pmc_region_pause(stat)
        integer, intent(out), optional :: stat
        call store_stat(c_region_pause(), stat)
    end subroutine

    subroutine pmc_region_resume(stat)
        integer, intent(out), optional :: stat
        call store_stat(c_region_resume(), stat)
    end subroutine

    ! Unless they return a size or a string, the functions below return 0 or a PMC_E... code.

    integer function pmc_region_configure(events, output, interval)
        character(*), intent(in), optional :: events, output
        real(c_double), intent(in), optional :: interval
        character(:, kind=c_char), allocatable, target :: c_events, c_output
        type(region_opts) :: opts

        opts%size = c_sizeof(opts)
        if (present(events)) call to_c_string(events, c_events, opts%events)
        if (present(output)) call to_c_string(output, c_output, opts%output)
        if (present(interval)) opts%interval = interval
        pmc_region_configure = c_region_configure(opts)
    end function

    integer function pmc_region_write(file)
        character(*), intent(in), optional :: file
        character(:, kind=c_char), allocatable, target :: c_file
        type(c_ptr) :: address

        address = c_null_ptr
        if (present(file)) call to_c_string(file, c_file, address)
        pmc_region_write = c_region_write(address)
    end function

    integer function pmc_set_create(set, scope, component, flags)
        type(pmc_set), intent(out) :: set
        character(*), intent(in), optional :: scope, component
        integer, intent(in), optional :: flags
        character(:, kind=c_char), allocatable, target :: c_scope, c_component
        type(set_opts) :: opts

        opts%size = c_sizeof(opts)
        if (present(scope)) call to_c_string(scope, c_scope, opts%scope)
        if (present(component)) call to_c_string(component, c_component, opts%component)
        if (present(flags)) opts%flags = flags
        pmc_set_create = c_set_create(set%handle, opts)
    end function

    subroutine pmc_set_destroy(set)
        type(pmc_set), intent(inout) :: set
        call c_set_destroy(set%handle)
        set%handle = c_null_ptr
    end subroutine

    integer function pmc_set_add(set, events)
        type(pmc_set), intent(in) :: set
        character(*), intent(in) :: events
        pmc_set_add = c_set_add(set%handle, trim(events)//c_null_char)
    end function

    integer function pmc_set_size(set)
        type(pmc_set), intent(in) :: set
        pmc_set_size = int(c_set_size(set%handle))
    end function

    ! The event's name, with its modes and source if they are not the default; "" past the end.
    function pmc_set_label(set, index) result(label)
        type(pmc_set), intent(in) :: set
        integer, intent(in) :: index
        character(:), allocatable :: label
        type(event_names), pointer :: names

        label = ""
        if (index < 1 .or. index > int(c_set_size(set%handle))) return
        call c_f_pointer(c_set_event(set%handle, int(index - 1, c_size_t)), names)
        call from_c_string(names%label, label)
    end function

    integer function pmc_set_start(set)
        type(pmc_set), intent(in) :: set
        pmc_set_start = c_set_start(set%handle)
    end function

    integer function pmc_set_reset(set)
        type(pmc_set), intent(in) :: set
        pmc_set_reset = c_set_reset(set%handle)
    end function

    integer function pmc_set_read(set, values)
        type(pmc_set), intent(in) :: set
        integer(c_int64_t), intent(inout), contiguous :: values(:)
        pmc_set_read = c_set_read(set%handle, values, size(values, kind=c_size_t))
    end function

    integer function pmc_set_read_detail(set, values)
        type(pmc_set), intent(in) :: set
        type(pmc_value), intent(inout), contiguous :: values(:)
        pmc_set_read_detail = c_set_read_detail(set%handle, values, size(values, kind=c_size_t))
    end function

    integer function pmc_set_accumulate(set, values)
        type(pmc_set), intent(in) :: set
        integer(c_int64_t), intent(inout), contiguous :: values(:)
        pmc_set_accumulate = c_set_accumulate(set%handle, values, size(values, kind=c_size_t))
    end function

    integer function pmc_set_stop(set, values)
        type(pmc_set), intent(in) :: set
        integer(c_int64_t), intent(inout), contiguous, target, optional :: values(:)

        if (present(values)) then
            pmc_set_stop = c_set_stop(set%handle, c_loc(values), size(values, kind=c_size_t))
        else
            pmc_set_stop = c_set_stop(set%handle, c_null_ptr, 0_c_size_t)
        end if
    end function

    integer function pmc_counter_create(counter, name, unit, description)
        type(pmc_counter), intent(out) :: counter
        character(*), intent(in) :: name
        character(*), intent(in), optional :: unit, description
        character(:, kind=c_char), allocatable, target :: c_unit, c_description
        type(counter_opts) :: opts

        opts%size = c_sizeof(opts)
        if (present(unit)) call to_c_string(unit, c_unit, opts%unit)
        if (present(description)) call to_c_string(description, c_description, opts%description)
        pmc_counter_create = c_counter_create(counter%handle, trim(name)//c_null_char, opts)
    end function

    subroutine add_int32_to_counter(counter, n)
        type(pmc_counter), intent(in) :: counter
        integer(c_int32_t), intent(in) :: n
        call c_counter_add(counter%handle, int(n, c_int64_t))
    end subroutine

    subroutine add_int64_to_counter(counter, n)
        type(pmc_counter), intent(in) :: counter
        integer(c_int64_t), intent(in) :: n
        call c_counter_add(counter%handle, n)
    end subroutine

    function pmc_last_error() result(message)
        character(:), allocatable :: message
        call from_c_string(c_last_error(), message)
    end function

    subroutine store_stat(result, stat)
        integer(c_int), intent(in) :: result
        integer, intent(out), optional :: stat
        if (present(stat)) stat = result
    end subroutine

    ! len_trim calls the run-time library, so this avoids it if there is no trailing blank.
    pure integer(c_size_t) function get_trimmed_length(string)
        character(*), intent(in) :: string

        get_trimmed_length = len(string, kind=c_size_t)
        if (get_trimmed_length == 0) return
        if (iachar(string(get_trimmed_length:get_trimmed_length)) == iachar(" ")) &
            get_trimmed_length = len_trim(string, kind=c_size_t)
    end function

    subroutine to_c_string(string, copy, address)
        character(*), intent(in) :: string
        character(:, kind=c_char), allocatable, target, intent(out) :: copy
        type(c_ptr), intent(out) :: address

        copy = trim(string)//c_null_char
        address = c_loc(copy)
    end subroutine

    subroutine from_c_string(address, string)
        type(c_ptr), intent(in) :: address
        character(:), allocatable, intent(out) :: string
        character(kind=c_char), pointer :: characters(:)
        integer :: i

        call c_f_pointer(address, characters, [c_strlen(address)])
        allocate (character(size(characters)) :: string)
        do i = 1, len(string)
            string(i:i) = characters(i)
        end do
    end subroutine

end module
