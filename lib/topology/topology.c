#include "topology/topology.h"

#include "topology/core_types.h"
#include "topology/discovery.h"
#include "util/error.h"
#include "util/fork.h"
#include "util/sysfs.h"

#include <errno.h>
#include <hwloc.h>
#include <stdio.h>

constexpr size_t CPU_LIST_SIZE = 32768; /* enough for every second CPU of 8,192 */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct topology *newest;

REGISTER_FORK_HANDLER(.rank = LOCK_RANK_TOPOLOGY, .mutex = &lock);

const char *pmc_level_name(enum pmc_level level)
{
    static const char *const names[] = {"thread", "cpu",    "core",     "l3",
                                        "numa",   "socket", "core-type"};

    return (unsigned)level < LEVEL_COUNT ? names[level] : nullptr;
}

int pmc__read_cpu_list(hwloc_bitmap_t cpus, const char *path)
{
    char *list = malloc(CPU_LIST_SIZE);
    int error = list ? pmc__sysfs_read(list, CPU_LIST_SIZE, "%s", path) : -ENOMEM;

    if (!error && (hwloc_bitmap_list_sscanf(cpus, list) != 0 || hwloc_bitmap_weight(cpus) < 0))
        error = -EINVAL;
    free(list);
    return error;
}

/* Takes ownership of `name`, which is null if its allocation failed. `level` must have capacity. */
static bool append_entry(struct topology_level *level, struct pmc_object object, char *name,
                         hwloc_const_bitmap_t cpus)
{
    struct topology_entry *entry = &level->entries[level->count];
    char *list = nullptr;

    level->objects[level->count++] = &entry->object;
    entry->cpus = hwloc_bitmap_dup(cpus);
    hwloc_bitmap_list_asprintf(&list, cpus);
    object.name = name;
    object.command = "";
    object.cpus = list;
    object.cpu_count = (size_t)hwloc_bitmap_weight(cpus);
    entry->object = object;
    return name && list && entry->cpus;
}

static void copy_caches(struct pmc_cache *caches, hwloc_obj_t cpu)
{
    static const enum pmc_cache_kind kinds[] = {
        [HWLOC_OBJ_CACHE_UNIFIED] = PMC_CACHE_UNIFIED,
        [HWLOC_OBJ_CACHE_DATA] = PMC_CACHE_DATA,
        [HWLOC_OBJ_CACHE_INSTRUCTION] = PMC_CACHE_INSTRUCTION,
    };
    size_t count = 0;

    for (hwloc_obj_t ancestor = cpu; ancestor && count < CACHES_PER_CPU;
         ancestor = ancestor->parent) {
        if (!hwloc_obj_type_is_cache(ancestor->type))
            continue;
        const struct hwloc_cache_attr_s *cache = &ancestor->attr->cache;
        caches[count++] = (struct pmc_cache){cache->depth, kinds[cache->type], cache->size,
                                             cache->linesize, cache->associativity};
    }
}

static bool copy_object(struct topology *topology, enum pmc_level level, hwloc_obj_t found)
{
    unsigned id = level == PMC_LEVEL_CPU ? found->os_index : found->logical_index;
    struct pmc_object object = {.level = level, .id = (int)id, .os_id = (int)found->os_index};
    char *name;

    if (level == PMC_LEVEL_L3)
        object.bytes = found->attr->cache.size;
    if (level == PMC_LEVEL_NUMA)
        object.bytes = found->attr->numanode.local_memory;
    if (level == PMC_LEVEL_CPU)
        copy_caches(topology->caches[id], found);
    if (asprintf(&name, "%s:%u", pmc_level_name(level), id) < 0)
        name = nullptr;
    return append_entry(&topology->levels[level], object, name, found->cpuset);
}

static bool allocate_level(struct topology_level *level, size_t count)
{
    level->entries = calloc(count + 1, sizeof *level->entries);
    level->objects = calloc(count + 1, sizeof(struct pmc_object *));
    return level->entries && level->objects;
}

static int compare_ids(const void *left, const void *right)
{
    return ((const struct topology_entry *)left)->object.id -
           ((const struct topology_entry *)right)->object.id;
}

static bool copy_level(struct topology *topology, enum pmc_level level, hwloc_topology_t machine,
                       hwloc_obj_type_t type)
{
    struct topology_level *copy = &topology->levels[level];
    int count = hwloc_get_nbobjs_by_type(machine, type);

    if (!allocate_level(copy, count > 0 ? (size_t)count : 0))
        return false;
    for (int i = 0; i < count; i++) {
        hwloc_obj_t found = hwloc_get_obj_by_type(machine, type, (unsigned)i);
        if (!hwloc_bitmap_iszero(found->cpuset) && !copy_object(topology, level, found))
            return false;
    }
    qsort(copy->entries, copy->count, sizeof *copy->entries, compare_ids);
    return true;
}

/* A core type is defined by its PMU, because hwloc's CPU kinds also separate cores that differ only
 * in maximum frequency. */
static bool list_core_types(struct topology_level *level, hwloc_const_bitmap_t all_cpus)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    bool ok = allocate_level(level, pmc__get_core_type_count()) && cpus;

    for (size_t i = 0; ok && i < pmc__get_core_type_count(); i++) {
        const struct core_type *type = pmc__get_core_type(i);
        struct pmc_object object = {.level = PMC_LEVEL_CORE_TYPE, .id = (int)i, .os_id = -1};

        ok = hwloc_bitmap_and(cpus, all_cpus, type->cpus ? type->cpus : all_cpus) == 0;
        if (ok && !hwloc_bitmap_iszero(cpus))
            ok = append_entry(level, object, strdup(type->name[0] ? type->name : "cpu"), cpus);
    }
    hwloc_bitmap_free(cpus);
    return ok;
}

/* NUMA nodes of special memory, such as HBM, share their CPUs with ordinary nodes. Each CPU maps to
 * the first of the smallest objects that contain it, so the parts of a breakdown never overlap. */
static bool build_cpu_index(struct topology_level *level, int cpu_limit)
{
    int *index = level->index_of_cpu = malloc((size_t)cpu_limit * sizeof *index);

    if (!index)
        return false;
    for (int cpu = 0; cpu < cpu_limit; cpu++)
        index[cpu] = -1;
    for (size_t i = 0; i < level->count; i++) {
        const struct topology_entry *entry = &level->entries[i];
        for (int cpu = -1; (cpu = hwloc_bitmap_next(entry->cpus, cpu)) >= 0 && cpu < cpu_limit;)
            if (index[cpu] < 0 ||
                level->entries[index[cpu]].object.cpu_count > entry->object.cpu_count)
                index[cpu] = (int)i;
    }
    return true;
}

static hwloc_obj_type_t select_type(hwloc_topology_t machine, hwloc_obj_type_t type,
                                    hwloc_obj_type_t fallback)
{
    return hwloc_get_nbobjs_by_type(machine, type) > 0 ? type : fallback;
}

static bool copy_machine(struct topology *topology, hwloc_topology_t machine)
{
    hwloc_const_bitmap_t all_cpus = hwloc_topology_get_topology_cpuset(machine);
    const hwloc_obj_type_t types[] = {
        [PMC_LEVEL_CPU] = HWLOC_OBJ_PU,
        [PMC_LEVEL_CORE] = select_type(machine, HWLOC_OBJ_CORE, HWLOC_OBJ_PU),
        [PMC_LEVEL_L3] = HWLOC_OBJ_L3CACHE,
        [PMC_LEVEL_NUMA] = HWLOC_OBJ_NUMANODE,
        [PMC_LEVEL_SOCKET] = select_type(machine, HWLOC_OBJ_PACKAGE, HWLOC_OBJ_MACHINE),
    };

    topology->cpu_limit = hwloc_bitmap_last(all_cpus) + 1;
    topology->caches = calloc((size_t)topology->cpu_limit, sizeof *topology->caches);

    bool ok = topology->caches && list_core_types(&topology->levels[PMC_LEVEL_CORE_TYPE], all_cpus);
    for (enum pmc_level level = PMC_LEVEL_CPU; ok && level <= PMC_LEVEL_SOCKET; level++)
        ok = copy_level(topology, level, machine, types[level]);
    for (enum pmc_level level = PMC_LEVEL_CPU; ok && level <= PMC_LEVEL_CORE_TYPE; level++)
        ok = build_cpu_index(&topology->levels[level], topology->cpu_limit);
    return ok;
}

static int load_topology(struct topology *topology)
{
    hwloc_topology_t machine;
    int error = pmc__discover_topology(&machine, topology->online);

    if (error)
        return error;
    if (!copy_machine(topology, machine))
        error = pmc__fail_memory();
    hwloc_topology_destroy(machine);
    return error;
}

static void free_topology(struct topology *topology)
{
    for (struct topology_level *level = topology->levels; level < topology->levels + LEVEL_COUNT;
         level++) {
        for (size_t i = 0; i < level->count; i++) {
            free((char *)level->entries[i].object.name);
            free((char *)level->entries[i].object.cpus);
            hwloc_bitmap_free(level->entries[i].cpus);
        }
        free(level->entries);
        free(level->objects);
        free(level->index_of_cpu);
    }
    free(topology->caches);
    hwloc_bitmap_free(topology->online);
    free(topology);
}

static int find_or_load_topology(hwloc_const_bitmap_t online, const struct topology **found)
{
    for (*found = newest; *found; *found = (*found)->next)
        if (hwloc_bitmap_isequal((*found)->online, online))
            return 0;

    struct topology *topology = calloc(1, sizeof *topology);
    if (!topology)
        return pmc__fail_memory();
    topology->online = hwloc_bitmap_dup(online);
    int error = topology->online ? load_topology(topology) : pmc__fail_memory();
    if (error) {
        free_topology(topology);
        return error;
    }
    topology->next = newest;
    *found = newest = topology;
    return 0;
}

int pmc__topology_get(const struct topology **topology)
{
    hwloc_bitmap_t online = hwloc_bitmap_alloc();

    if (!online)
        return pmc__fail_memory();
    /* hwloc works without sysfs, but invents a topology if it cannot open any file. So only ENOENT
     * is tolerated here. */
    int error = pmc__read_cpu_list(online, CPUS_ONLINE);
    if (error && error != -ENOENT) {
        error = pmc__fail_errno(-error, "cannot load the topology");
    } else {
        pthread_mutex_lock(&lock);
        error = find_or_load_topology(online, topology);
        pthread_mutex_unlock(&lock);
    }
    hwloc_bitmap_free(online);
    return error;
}

int pmc__topology_find_index(const struct topology *topology, enum pmc_level level, int cpu)
{
    return cpu >= 0 && cpu < topology->cpu_limit ? topology->levels[level].index_of_cpu[cpu] : -1;
}

void pmc__keep_first_cpu_per_socket(const struct topology *topology, hwloc_bitmap_t cpus)
{
    const struct topology_level *sockets = &topology->levels[PMC_LEVEL_SOCKET];

    for (size_t i = 0; i < sockets->count; i++) {
        bool has_first = false;

        for (int cpu = -1; (cpu = hwloc_bitmap_next(sockets->entries[i].cpus, cpu)) >= 0;) {
            if (has_first)
                hwloc_bitmap_clr(cpus, (unsigned)cpu);
            has_first |= hwloc_bitmap_isset(cpus, (unsigned)cpu);
        }
    }
}

static int get_topology_for_level(const char *function, enum pmc_level level,
                                  const struct topology **topology)
{
    if (level == PMC_LEVEL_THREAD || !pmc_level_name(level))
        return pmc__fail(PMC_EINVAL, "%s: level %d is not a level of the machine's topology",
                         function, (int)level);
    return pmc__topology_get(topology);
}

int pmc_topology_list(enum pmc_level level, const struct pmc_object *const **objects, size_t *count)
{
    const struct topology *topology;

    if (!objects || !count)
        return pmc__fail(PMC_EINVAL, "pmc_topology_list: argument '%s' is NULL",
                         objects ? "count" : "objects");
    int error = get_topology_for_level(__func__, level, &topology);
    *objects = error ? nullptr : topology->levels[level].objects;
    *count = error ? 0 : topology->levels[level].count;
    return error;
}

int pmc_topology_find(enum pmc_level level, int cpu, const struct pmc_object **object)
{
    const struct topology *topology;

    if (!object)
        return pmc__fail_static(PMC_EINVAL, "pmc_topology_find: argument 'object' is NULL");
    *object = nullptr;
    int error = get_topology_for_level(__func__, level, &topology);
    if (error)
        return error;
    int index = pmc__topology_find_index(topology, level, cpu);
    if (index < 0)
        return pmc__fail(PMC_ETARGET, "pmc_topology_find: cpu %d is not an online CPU of any %s",
                         cpu, pmc_level_name(level));
    *object = topology->levels[level].objects[index];
    return 0;
}

const struct pmc_cache *pmc_topology_cache(int cpu, size_t index)
{
    const struct topology *topology;

    if (pmc__topology_get(&topology) != 0 || cpu < 0 || cpu >= topology->cpu_limit ||
        index >= CACHES_PER_CPU)
        return nullptr;
    return topology->caches[cpu][index].level ? &topology->caches[cpu][index] : nullptr;
}
