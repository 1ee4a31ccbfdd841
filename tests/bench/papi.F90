! The calls of papi.c, from Fortran, with the same output.
#define MINIMUM(statement, best) \
  best = huge(best); \
  do batch = 1, batches; \
    call system_clock(begin); \
    do iteration = 1, iterations; statement; end do; \
    call system_clock(finish); \
    best = min(best, real(finish - begin) / iterations); \
  end do

#define TIME(label, statement, lower_bound) \
  MINIMUM(statement, cost); \
  if (status /= PAPI_OK) error stop label; \
  print '("Fortran ", a, ";", f0.2, ";2;", f0.2)', label, cost, lower_bound

program papi
  implicit none
#include "f90papi.h"
  integer, parameter :: batches = 15, iterations = 500
  integer :: status, set, batch, iteration, code, number, flags, codes(2)
  integer(8) :: values(2), begin, finish ! system_clock counts ns in integers of this kind
  real :: cost, bound_call, bound_time, bound_lock
  character(len=PAPI_MAX_STR_LEN) :: event, name, short
  character(len=PAPI_HUGE_STR_LEN) :: long, note

  interface
    integer function lower_bound_call() bind(C)
    end function
    integer function lower_bound_cpu_time() bind(C)
    end function
    subroutine lower_bound_lock() bind(C)
    end subroutine
    subroutine lower_bound_unlock() bind(C)
    end subroutine
  end interface

  MINIMUM(status = lower_bound_call(), bound_call)
  MINIMUM(status = lower_bound_cpu_time(), bound_time)
  MINIMUM(call lower_bound_lock(); call lower_bound_unlock(), bound_lock)

  status = PAPI_VER_CURRENT
  call PAPIF_library_init(status)
  set = PAPI_NULL
  call PAPIF_create_eventset(set, status)
  do iteration = 1, command_argument_count()
    call get_command_argument(iteration, event)
    call PAPIF_add_named_event(set, event, status)
  end do

  call PAPIF_start(set, status)
  TIME("read", call PAPIF_read(set, values, status), 0.0)
  TIME("accum", call PAPIF_accum(set, values, status), 0.0)
  TIME("reset", call PAPIF_reset(set, status), 0.0)
  call PAPIF_stop(set, values, status)
  TIME("start + stop", call PAPIF_start(set, status); call PAPIF_stop(set, values, status), 0.0)
  TIME("get_real_usec", call PAPIF_get_real_usec(values(1)), 0.0)
  TIME("get_virt_usec", call PAPIF_get_virt_usec(values(1)), bound_time)
  TIME("state", call PAPIF_state(set, number, status), bound_call)
  TIME("num_events", call PAPIF_num_events(set, number), bound_call)
  TIME("list_events", number = 2; call PAPIF_list_events(set, codes, number, status), bound_call)
  TIME("get_domain", call PAPIF_get_domain(set, number, PAPI_DOMAIN, status), bound_call)
  TIME("event_name_to_code", call PAPIF_event_name_to_code(event, code, status), 0.0)
  TIME("event_code_to_name", call PAPIF_event_code_to_name(code, name, status), 0.0)
  TIME("query_named_event", call PAPIF_query_named_event(event, status), 0.0)
  TIME("get_event_info", call PAPIF_get_event_info(code, name, long, short, number, note, flags, status), 0.0)
  TIME("get_hardware_info", call get_hardware(), 0.0)
  TIME("lock + unlock", call PAPIF_lock(PAPI_USR1_LOCK, status); call PAPIF_unlock(PAPI_USR1_LOCK, status), bound_lock)
  TIME("hl_region_begin + end", call run_region(), 0.0)
contains
  subroutine get_hardware()
    integer :: counts(5)
    real :: revision, mhz

    call PAPIF_get_hardware_info(counts(1), counts(2), counts(3), counts(4), name, counts(5), short, &
                                 revision, mhz)
  end subroutine

  subroutine run_region()
    call PAPIF_hl_region_begin("work", status)
    call PAPIF_hl_region_end("work", status)
  end subroutine
end program
