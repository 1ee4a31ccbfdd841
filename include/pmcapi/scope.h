/* Topology, and the breakdown of a set's counts. */
#ifndef PMCAPI_SCOPE_H
#define PMCAPI_SCOPE_H

#include <pmcapi/base.h>
#include <pmcapi/set.h>

PMC_BEGIN_DECLS

enum pmc_level {
    PMC_LEVEL_THREAD, /* of a breakdown only */
    PMC_LEVEL_CPU,
    PMC_LEVEL_CORE,
    PMC_LEVEL_L3,
    PMC_LEVEL_NUMA,
    PMC_LEVEL_SOCKET,
    PMC_LEVEL_CORE_TYPE /* one object, unless the CPU is hybrid */
};

enum pmc_object_flag {
    /* The thread's counts include the threads and children that it started after the attach. */
    PMC_OBJECT_DESCENDANTS = 1 << 0
};

/* Allocated by the library and listed by pointer, so a later version can append fields. No string
 * is NULL. */
struct pmc_object {
    enum pmc_level level;
    int id;              /* as in a scope: a tid, a CPU's OS number, else the logical index */
    int os_id;           /* the kernel's number, or -1; for a thread, its process ID */
    unsigned flags;      /* enum pmc_object_flag */
    const char *name;    /* "tid:812", "cpu:3", "socket:1"; of a core type, its PMU: "cpu_atom" */
    const char *command; /* a thread's name at the first breakdown, if it was alive; else "" */
    const char *cpus;    /* its online CPUs, as in "0-3,8-11"; "" for a thread */
    size_t cpu_count;
    uint64_t bytes; /* the size of an L3, the memory of a NUMA node; else 0 */
};

enum pmc_cache_kind { PMC_CACHE_UNIFIED, PMC_CACHE_DATA, PMC_CACHE_INSTRUCTION };

/* Allocated by the library, so a later version can append fields. Unknown values are 0. */
struct pmc_cache {
    unsigned level; /* from 1 */
    enum pmc_cache_kind kind;
    uint64_t bytes;
    unsigned line_bytes;
    int ways; /* -1 if fully associative */
};

/* "thread", "cpu", "core", "l3", "numa", "socket" or "core-type"; NULL past the last level. */
PMC_API const char *pmc_level_name(enum pmc_level level);

/* Lists the objects of `level` that have an online CPU, regardless of the cpuset, in ascending
 * order of id. There may be no L3. The list and the objects stay valid until the process exits.
 * Thread-safe. */
PMC_API int pmc_topology_list(enum pmc_level level, const struct pmc_object *const **objects,
                              size_t *count);

/* Finds the object of `level` that contains the CPU with OS number `cpu`. */
PMC_API int pmc_topology_find(enum pmc_level level, int cpu, const struct pmc_object **object);

/* Returns a cache of the CPU with OS number `cpu`; index 0 is the innermost. Returns NULL if
 * `index` is out of range, or on failure. The result stays valid until the process exits. */
PMC_API const struct pmc_cache *pmc_topology_cache(int cpu, size_t index);

/* One reading of a set, split into parts. It is immutable, and may outlive the set. */
typedef struct pmc_breakdown pmc_breakdown;

/* Splits the counts since start or reset. The caller owns *breakdown. It allocates, so it is not
 * async-signal-safe. Each value has its own status, and an estimate is not an error. A CPU scope
 * cannot be split by thread, and other scopes need PMC_BY_CPU to be split by CPU, core, L3, NUMA
 * node or socket. An event that the level cannot split, such as package energy by core, is
 * PMC_NOT_COUNTED in every part; if that is true of all events, the result is PMC_EINVAL. */
PMC_API int pmc_set_breakdown(pmc_set *set, enum pmc_level level, pmc_breakdown **breakdown);

/* Like pmc_set_breakdown, for the interval between `from` and `to`; see pmc_snapshot_values. */
PMC_API int pmc_snapshot_breakdown(const pmc_snapshot *from, const pmc_snapshot *to,
                                   enum pmc_level level, pmc_breakdown **breakdown);

/* Does nothing if `breakdown` is NULL. */
PMC_API void pmc_breakdown_destroy(pmc_breakdown *breakdown);

/* The number of parts: the objects on which the set has a counter. 0 for NULL. */
PMC_API size_t pmc_breakdown_size(const pmc_breakdown *breakdown);

/* Parts are in ascending order of id. NULL if `part` is out of range. The breakdown owns it. */
PMC_API const struct pmc_object *pmc_breakdown_object(const pmc_breakdown *breakdown, size_t part);

/* An array with one value for each event of the set, which the breakdown owns. NULL if `part` is
 * out of range. */
PMC_API const struct pmc_value *pmc_breakdown_values(const pmc_breakdown *breakdown, size_t part);

PMC_END_DECLS

#endif
