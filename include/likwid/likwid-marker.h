/* LIKWID's marker macros, served by pmcapi's regions. Without LIKWID_PERFMON, which
 * `pkg-config --cflags pmcapi-likwid` defines, they compile to nothing and need no library. */
#ifndef PMCAPI_LIKWID_MARKER_H
#define PMCAPI_LIKWID_MARKER_H

#ifdef LIKWID_PERFMON
#include "likwid.h"

#define LIKWID_MARKER_INIT likwid_markerInit()
#define LIKWID_MARKER_THREADINIT likwid_markerThreadInit()
#define LIKWID_MARKER_SWITCH likwid_markerNextGroup()
#define LIKWID_MARKER_CLOSE likwid_markerClose()
#define LIKWID_MARKER_REGISTER(tag) likwid_markerRegisterRegion(tag)
#define LIKWID_MARKER_START(tag) likwid_markerStartRegion(tag)
#define LIKWID_MARKER_STOP(tag) likwid_markerStopRegion(tag)
#define LIKWID_MARKER_RESET(tag) likwid_markerResetRegion(tag)
#define LIKWID_MARKER_GET(tag, event_count, events, seconds, call_count) \
    likwid_markerGetRegion(tag, event_count, events, seconds, call_count)
#define LIKWID_MARKER_WRITE_FILE(path) likwid_markerWriteFile(path)
#else
#define LIKWID_MARKER_INIT
#define LIKWID_MARKER_THREADINIT
#define LIKWID_MARKER_SWITCH
#define LIKWID_MARKER_CLOSE
#define LIKWID_MARKER_REGISTER(tag)
#define LIKWID_MARKER_START(tag)
#define LIKWID_MARKER_STOP(tag)
#define LIKWID_MARKER_RESET(tag)
#define LIKWID_MARKER_GET(tag, event_count, events, seconds, call_count)
#define LIKWID_MARKER_WRITE_FILE(path)
#endif

#endif
