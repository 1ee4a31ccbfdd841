/* The machine's topology, copied from hwloc. A topology is immutable and never freed. After a CPU
 * goes online or offline, the next caller gets a new one. */
#ifndef PMC_LIB_TOPOLOGY_TOPOLOGY_H
#define PMC_LIB_TOPOLOGY_TOPOLOGY_H

#include <hwloc/bitmap.h>
#include <pmcapi/scope.h>

#define CPUS_ONLINE "/sys/devices/system/cpu/online"
#define CPUS_PRESENT "/sys/devices/system/cpu/present"

constexpr size_t LEVEL_COUNT = PMC_LEVEL_CORE_TYPE + 1;
constexpr size_t CACHES_PER_CPU = 8;

struct topology_entry {
    struct pmc_object object;
    hwloc_bitmap_t cpus;
};

struct topology_level {
    struct topology_entry *entries;
    const struct pmc_object **objects; /* the array that pmc_topology_list() returns */
    size_t count;
    int *index_of_cpu;
};

struct topology {
    struct topology_level levels[LEVEL_COUNT];  /* PMC_LEVEL_THREAD is empty */
    struct pmc_cache (*caches)[CACHES_PER_CPU]; /* by CPU; unused ones have level 0 */
    int cpu_limit;                              /* the highest OS number of a CPU, plus 1 */
    hwloc_bitmap_t online;                      /* the online CPUs when it was loaded */
    struct topology *next;
};

[[nodiscard]] int pmc__topology_get(const struct topology **topology);

/* Returns the index in levels[level] of the object that contains `cpu`, or -1. */
int pmc__topology_find_index(const struct topology *topology, enum pmc_level level, int cpu);

/* Removes all but the first CPU of each socket from `cpus`. */
void pmc__keep_first_cpu_per_socket(const struct topology *topology, hwloc_bitmap_t cpus);

/* Reads a list such as "0-3,8" from `path` under PMC_SYSROOT. Returns 0 or -errno, and sets no
 * error message. */
int pmc__read_cpu_list(hwloc_bitmap_t cpus, const char *path);

#endif
