/* The core types in the machine, one for each core PMU. The table is read from sysfs on first
 * use and lasts as long as the process. */
#ifndef PMC_LIB_TOPOLOGY_CORE_TYPES_H
#define PMC_LIB_TOPOLOGY_CORE_TYPES_H

#include <stddef.h>
#include <stdint.h>

struct core_type {
    const char *name; /* of its PMU in sysfs; "" on a machine without a PMU */
    uint32_t type;    /* of that PMU */
    int first_cpu;
    const struct hwloc_bitmap_s *cpus; /* null unless the CPU is hybrid */
};

/* Reads the table, unless it has been read. While that fails, the functions below report one core
 * type without a PMU. */
[[nodiscard]] int pmc__load_core_types(void);

/* At least 1, and more only on a hybrid CPU. */
size_t pmc__get_core_type_count(void);

/* Null if `index` is out of range. */
const struct core_type *pmc__get_core_type(size_t index);

/* The core type whose PMU has this name, or null. */
const struct core_type *pmc__find_core_type(const char *pmu);

#endif
