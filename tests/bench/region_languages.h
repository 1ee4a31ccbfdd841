/* The loops of region_languages.c that are written in C++ and Fortran. Each language has one set,
 * which NAME_open creates from a list of events and NAME_run starts or stops. */
#ifndef PMC_TESTS_BENCH_REGION_LANGUAGES_H
#define PMC_TESTS_BENCH_REGION_LANGUAGES_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void language_loop(long iterations);

void cxx_open(const char *events);
void cxx_run(int running);
language_loop cxx_regions, cxx_string_regions, cxx_start_stop, cxx_read, cxx_details, cxx_reset,
    cxx_size, cxx_label, cxx_create_destroy;

void fortran_open(const char *events, size_t length);
void fortran_run(int running);
language_loop fortran_regions, fortran_padded_regions, fortran_pause, fortran_start_stop,
    fortran_read, fortran_details, fortran_accumulate, fortran_reset, fortran_size, fortran_label,
    fortran_create_destroy, fortran_ticks, fortran_ticks_hz, fortran_ticks_to_ns, fortran_wall,
    fortran_thread_cpu, fortran_error, fortran_write;

#ifdef __cplusplus
}
#endif

#endif
