/* pmc_report --trace. */
#ifndef PMC_UTILS_PMC_REPORT_TRACE_H
#define PMC_UTILS_PMC_REPORT_TRACE_H

#include "report/report.h"

/* Writes the traces of the processes of `report`, which is the merge of `paths`, as Trace Event
 * JSON. Returns false after it has printed an error; the other processes are still written. */
bool print_trace(const struct report *report, char *const *paths, size_t path_count, FILE *out);

#endif
