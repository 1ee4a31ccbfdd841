/* Selects the CPU's preset table. */
#ifndef PMC_LIB_DEFINITIONS_CPU_H
#define PMC_LIB_DEFINITIONS_CPU_H

#include "definitions/table.h"
#include "topology/cpu_id.h"

struct cpu {
    char id[CPU_ID_SIZE];
    const struct table *table; /* never null */
};

struct cpu pmc__get_cpu(size_t core_type);

/* Whether every core type matches one of the space-separated shell patterns. A pattern is compared
 * with the core's ID, with its table's key and, while SMT is active, with KEY+smt. */
bool pmc__cpu_matches(const char *patterns);

#endif
