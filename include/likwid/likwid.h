/* The marker functions of LIKWID 5, served by pmcapi's regions. See pmcapi-likwid(3). A function
 * that returns int returns 0 or a negative errno value, unless stated otherwise. */
#ifndef PMCAPI_LIKWID_H
#define PMCAPI_LIKWID_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Regions need no set-up, count all groups in one run, and write their report at exit. So these
 * have no effect. */
void likwid_markerInit(void);
void likwid_markerThreadInit(void);
void likwid_markerNextGroup(void);
void likwid_markerClose(void);
int likwid_markerRegisterRegion(const char *tag);

/* Each thread has its own regions, which may overlap. */
int likwid_markerStartRegion(const char *tag);
int likwid_markerStopRegion(const char *tag);

/* Discards the calling thread's totals. The region must be stopped. */
int likwid_markerResetRegion(const char *tag);

/* Gets the calling thread's totals. *event_count is the capacity of `events`, and becomes the
 * number of values written. An event that was not counted is NaN. An unknown `tag` gives no values
 * and zero calls. Each output may be NULL. */
void likwid_markerGetRegion(const char *tag, int *event_count, double *events, double *seconds,
                            int *call_count);

/* Writes the current report, in pmcapi's format. */
int likwid_markerWriteFile(const char *path);

/* Returns the CPU on which the calling thread runs. */
int likwid_getProcessorId(void);

/* Both bind the calling thread to `cpu`. They return 1 on success and 0 on failure. */
int likwid_pinThread(int cpu);
int likwid_pinProcess(int cpu);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#include "likwid-marker.h"

#endif
