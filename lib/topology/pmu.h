/* The PMUs that the kernel lists in sysfs. All functions are fork-safe. */
#ifndef PMC_LIB_TOPOLOGY_PMU_H
#define PMC_LIB_TOPOLOGY_PMU_H

#include "util/sysfs.h"

#include <stdint.h>

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

constexpr size_t MAX_CORE_PMUS = 16;

struct hwloc_bitmap_s;

/* Lists all PMUs. The list is empty if sysfs is not mounted. */
[[nodiscard]] int pmc__pmu_list(struct directory *pmus);

/* Reads the value for perf_event_attr.type. */
[[nodiscard]] int pmc__pmu_read_type(uint32_t *type, const char *pmu);

/* Reads the CPU list in `file`. *cpus is valid for the life of the process, and equal lists give
 * the same pointer. It is null if the file does not exist. */
[[nodiscard]] int pmc__pmu_read_cpus(const struct hwloc_bitmap_s **cpus, const char *pmu,
                                     const char *file);

/* Replaces a list from pmc__pmu_read_cpus() with one that has only its first CPU of each socket. */
[[nodiscard]] int pmc__pmu_keep_one_cpu_per_socket(const struct hwloc_bitmap_s **cpus);

/* Whether the kernel implements the PMU in software. Such a PMU lists no named events. */
bool pmc__pmu_is_software(const char *pmu);

/* False if the name alone shows that it is not a core PMU. A server has about a hundred PMUs, and
 * this avoids reading the files of most of them. */
bool pmc__pmu_may_be_core(const char *pmu);

bool pmc__pmu_has_event(const char *pmu, const char *name);

/* A family is the set of numbered instances of one PMU. Returns the length of the name without the
 * instance number: 10 for "uncore_imc_3". */
size_t pmc__pmu_get_family_length(const char *pmu);

/* Whether the PMU belongs to the family named by the first `length` bytes of `family`. */
bool pmc__pmu_is_in_family(const char *pmu, const char *family, size_t length);

#endif
