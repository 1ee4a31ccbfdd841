! Event sets, strings, timers and regions from Fortran, with a known count of page faults.
program calls
  use iso_c_binding
  implicit none
  include "f90papi.h"
  interface
    integer(c_int) function prctl(option, a, b, c, d) bind(c)
      import
      integer(c_int), value :: option
      integer(c_long), value :: a, b, c, d
    end function
  end interface
  integer, parameter :: pages = 300, stride = 65536, no_huge_pages = 41
  integer :: status, set, code, i
  integer(8) :: values(2), before, after
  character(len=PAPI_MAX_STR_LEN) :: name
  character, allocatable, volatile :: memory(:)

  status = PAPI_VER_CURRENT
  call PAPIF_library_init(status)
  if (status /= PAPI_VER_CURRENT) error stop "init"

  call PAPIF_event_code_to_name(PAPI_L1_DCM, name, status)
  if (status /= PAPI_OK .or. name /= "PAPI_L1_DCM") error stop "code to name"
  name = "PAPI_TOT_CYC"
  call PAPIF_event_name_to_code(name, code, status)
  if (status /= PAPI_OK .or. code /= PAPI_TOT_CYC) error stop "name to code"

  set = PAPI_NULL
  call PAPIF_create_eventset(set, status)
  name = "perf::PAGE-FAULTS"
  call PAPIF_add_named_event(set, name, status)
  call PAPIF_add_named_event(set, "perf::TASK-CLOCK", status)
  call PAPIF_num_events(set, i)
  if (i /= 2) error stop "add"

  if (prctl(no_huge_pages, 1_c_long, 0_c_long, 0_c_long, 0_c_long) /= 0) error stop "prctl"
  allocate (memory(pages * stride))
  call PAPIF_get_real_nsec(before)
  name = "touch"
  call PAPIF_hl_region_begin(name, status)
  if (status /= PAPI_OK) error stop "begin"
  call PAPIF_start(set, status)
  do i = 1, pages
    memory(i * stride) = "x"
  end do
  call PAPIF_stop(set, values, status)
  if (status /= PAPI_OK .or. values(1) < pages - 1 .or. values(1) > pages + 20) error stop "count"
  call PAPIF_hl_region_end("touch", status)
  if (status /= PAPI_OK) error stop "end"
  call PAPIF_get_real_nsec(after)
  if (values(2) <= 0 .or. values(2) > after - before) error stop "time"

  call PAPIF_stop(set, values, status)
  if (status /= PAPI_ENOTRUN) error stop "second stop"
  call PAPIF_shutdown()
  deallocate (memory)
end program
