/* PAPI's device queries. The CPU is the only device type, with one device for each socket. */
#include "addons/papi/library.h"

static char cpu_device_type;
STATIC_TLS static bool cpu_was_listed;

int PAPI_enum_dev_type(int types, void **type)
{
    if (!pmc__papi_is_initialized())
        return pmc__papi_fail_no_init();
    if (!type)
        return FAIL_NULL(type);
    if (types != PAPI_DEV_TYPE_ENUM__FIRST && !(types & PAPI_DEV_TYPE_ENUM__CPU))
        return pmc__papi_record_error(PAPI_ENOSUPP, "GPUs are not supported");
    cpu_was_listed = types == PAPI_DEV_TYPE_ENUM__FIRST || !cpu_was_listed;
    if (!cpu_was_listed)
        return pmc__papi_record_error(PAPI_EINVAL, "there are no more device types");
    *type = &cpu_device_type;
    return PAPI_OK;
}

/* Reports why `hardware`, `type` or `value` is not valid. */
SLOW_PATH static int fail_query(const PAPI_hw_info_t *hardware)
{
    if (!hardware)
        return pmc__papi_is_initialized() ? PAPI_ESYS : PAPI_ENOINIT;
    return pmc__papi_fail(PAPI_EINVAL, "argument 'type' is invalid, or 'value' is NULL");
}

static int store_int(void *value, int number)
{
    *(int *)value = number;
    return PAPI_OK;
}

static int store_string(void *value, const char *string)
{
    *(const char **)value = string;
    return PAPI_OK;
}

int PAPI_get_dev_type_attr(void *type, PAPI_dev_type_attr_e attribute, void *value)
{
    const PAPI_hw_info_t *hardware = PAPI_get_hardware_info();

    if (!hardware || type != &cpu_device_type || !value)
        return fail_query(hardware);
    switch (attribute) {
    case PAPI_DEV_TYPE_ATTR__INT_PAPI_ID:
        return store_int(value, PAPI_DEV_TYPE_ID__CPU);
    case PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID:
        return store_int(value, hardware->vendor);
    case PAPI_DEV_TYPE_ATTR__INT_COUNT:
        return store_int(value, hardware->sockets);
    case PAPI_DEV_TYPE_ATTR__CHAR_NAME:
        return store_string(value, hardware->vendor_string);
    case PAPI_DEV_TYPE_ATTR__CHAR_STATUS:
        return store_string(value, "Available");
    default:
        return pmc__papi_failf(PAPI_ENOSUPP, "PAPI_get_dev_type_attr: unknown attribute %u",
                               attribute);
    }
}

/* `index` counts from the first cache attribute. The attributes list L1i, L1d, L2 and L3 for each
 * of four properties: size, line size, line count and associativity. */
[[gnu::noinline]] static int get_cache_property(const PAPI_hw_info_t *hardware, int index)
{
    static const struct {
        int level, type;
    } caches[] = {{0, PAPI_MH_TYPE_INST},
                  {0, PAPI_MH_TYPE_DATA},
                  {1, PAPI_MH_TYPE_DATA},
                  {2, PAPI_MH_TYPE_DATA}};
    const PAPI_mh_level_t *level = &hardware->mem_hierarchy.level[caches[index % 4].level];

    for (size_t i = 0; i < PAPI_MH_MAX_LEVELS; i++) {
        const PAPI_mh_cache_info_t *cache = &level->cache[i];
        int properties[] = {cache->size, cache->line_size, cache->num_lines, cache->associativity};

        if (cache->type & caches[index % 4].type)
            return properties[index / 4];
    }
    return 0;
}

[[gnu::noinline]] static int store_cpu_node(void *value, int cpu)
{
    const struct pmc_object *node;
    int error = pmc_topology_find(PMC_LEVEL_NUMA, cpu, &node);

    return error ? pmc__papi_fail(PAPI_EINVAL, pmc_last_error()) : store_int(value, node->id);
}

[[gnu::noinline]] static int store_node_property(void *value, int id, PAPI_dev_attr_e attribute)
{
    const struct pmc_object *const *nodes;
    size_t count;

    if (pmc_topology_list(PMC_LEVEL_NUMA, &nodes, &count) || id < 0 || (size_t)id >= count)
        return pmc__papi_failf(PAPI_EINVAL, "PAPI_get_dev_attr: id %d is not a NUMA node", id);
    if (attribute == PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA)
        return store_int(value, (int)nodes[id]->cpu_count);
    return store_int(value, (int)(nodes[id]->bytes >> 20));
}

int PAPI_get_dev_attr(void *type, int id, PAPI_dev_attr_e attribute, void *value)
{
    const PAPI_hw_info_t *hardware = PAPI_get_hardware_info();

    if (!hardware || type != &cpu_device_type || !value)
        return fail_query(hardware);
    if (attribute >= PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE &&
        attribute <= PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_ASSOC)
        return store_int(
            value,
            get_cache_property(hardware, (int)attribute - PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE));

    switch (attribute) {
    case PAPI_DEV_ATTR__CPU_CHAR_NAME:
        return store_string(value, hardware->model_string);
    case PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT:
        return store_int(value, hardware->sockets);
    case PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT:
        return store_int(value, hardware->nnodes);
    case PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT:
        return store_int(value, hardware->cores);
    case PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT:
        return store_int(value, hardware->totalcpus);
    case PAPI_DEV_ATTR__CPU_UINT_FAMILY:
        return store_int(value, hardware->cpuid_family);
    case PAPI_DEV_ATTR__CPU_UINT_MODEL:
        return store_int(value, hardware->cpuid_model);
    case PAPI_DEV_ATTR__CPU_UINT_STEPPING:
        return store_int(value, hardware->cpuid_stepping);
    case PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY:
        return store_cpu_node(value, id);
    case PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE:
    case PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA:
        return store_node_property(value, id, attribute);
    default:
        return pmc__papi_fail(PAPI_ENOSUPP, "GPUs are not supported");
    }
}
