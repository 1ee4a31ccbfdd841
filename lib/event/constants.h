/* The values of the machine constants in perf's expressions. */
#ifndef PMC_LIB_EVENT_CONSTANTS_H
#define PMC_LIB_EVENT_CONSTANTS_H

#include "definitions/metric.h"

/* Copies `formula` with the values of its constants on this core type, and without the branches
 * that they make unreachable. It may set metric->needs_all_packages. Returns PMC_EUNAVAIL or
 * PMC_EPERM if a value is unknown here. The caller frees *result, also on failure. */
[[nodiscard]] int pmc__specialize_formula(char **result, const char *formula, size_t core_type,
                                          struct metric *metric);

#endif
