/* PAPI_get_hardware_info(): converts the machine description and the topology. */
#include "addons/papi/component.h"

#include <string.h>

constexpr uint64_t HZ_PER_MHZ = 1000000;

static const struct {
    const char *name;
    int vendor;
} vendors[] = {
    {"Intel", PAPI_VENDOR_INTEL},
    {"AMD", PAPI_VENDOR_AMD},
    {"IBM", PAPI_VENDOR_IBM},
    {"MIPS", PAPI_VENDOR_MIPS},
    {"Arm", PAPI_VENDOR_ARM_ARM},
    {"Broadcom", PAPI_VENDOR_ARM_BROADCOM},
    {"Cavium", PAPI_VENDOR_ARM_CAVIUM},
    {"Fujitsu", PAPI_VENDOR_ARM_FUJITSU},
    {"HiSilicon", PAPI_VENDOR_ARM_HISILICON},
    {"APM", PAPI_VENDOR_ARM_APM},
    {"Qualcomm", PAPI_VENDOR_ARM_QUALCOMM},
};

static int get_vendor_id(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(vendors); i++)
        if (strcasestr(name, vendors[i].name))
            return vendors[i].vendor;
#if defined(__aarch64__) || defined(__arm__)
    return PAPI_VENDOR_ARM;
#else
    return PAPI_VENDOR_UNKNOWN;
#endif
}

static void fill_cpu(PAPI_hw_info_t *info, const struct pmc_machine *machine)
{

    info->vendor = get_vendor_id(machine->cpu_vendor);
    COPY_STRING(info->vendor_string, machine->cpu_vendor);
    COPY_STRING(info->model_string, machine->cpu_name);
    info->cpuid_family = (int)machine->cpu_family;
    info->cpuid_model = info->model = (int)machine->cpu_model;
    info->cpuid_stepping = (int)machine->cpu_stepping;
    info->revision = (float)machine->cpu_stepping;
    info->cpu_max_mhz = (int)(machine->max_mhz ? machine->max_mhz : pmc_ticks_hz() / HZ_PER_MHZ);
    info->cpu_min_mhz = machine->min_mhz ? (int)machine->min_mhz : info->cpu_max_mhz;
    info->clock_mhz = info->cpu_max_mhz;
    info->mhz = (float)info->cpu_max_mhz;
    info->virtualized = machine->is_virtual;
}

static int count_objects(enum pmc_level level)
{
    const struct pmc_object *const *objects;
    size_t count;

    return pmc_topology_list(level, &objects, &count) == 0 && count > 0 ? (int)count : 1;
}

static void add_cache(PAPI_mh_info_t *hierarchy, const struct pmc_cache *cache)
{
    static const int types[] = {[PMC_CACHE_UNIFIED] = PAPI_MH_TYPE_UNIFIED,
                                [PMC_CACHE_DATA] = PAPI_MH_TYPE_DATA,
                                [PMC_CACHE_INSTRUCTION] = PAPI_MH_TYPE_INST};
    PAPI_mh_cache_info_t *slot = hierarchy->level[cache->level - 1].cache;

    if (slot->type != PAPI_MH_TYPE_EMPTY) /* a level has two caches at most */
        slot++;
    slot->type = types[cache->kind];
    slot->size = cache->bytes < INT_MAX ? (int)cache->bytes : INT_MAX;
    slot->line_size = (int)cache->line_bytes;
    slot->num_lines = slot->line_size ? slot->size / slot->line_size : 0;
    slot->associativity = cache->ways < 0 ? SHRT_MAX : cache->ways;
    hierarchy->levels = (int)cache->level;
}

static int fill_topology(PAPI_hw_info_t *info)
{
    const struct pmc_object *const *cpus;
    const struct pmc_cache *cache;
    size_t count;
    int error = pmc_topology_list(PMC_LEVEL_CPU, &cpus, &count);

    if (error)
        return pmc__papi_fail_pmc(error);

    int cores = count_objects(PMC_LEVEL_CORE);
    info->totalcpus = (int)count;
    info->sockets = count_objects(PMC_LEVEL_SOCKET);
    info->nnodes = count_objects(PMC_LEVEL_NUMA);
    info->ncpu = info->totalcpus / info->nnodes;
    info->cores = cores / info->sockets;
    info->threads = (info->totalcpus + cores - 1) / cores;
    for (size_t i = 0; (cache = pmc_topology_cache(cpus[0]->id, i)); i++)
        if (cache->level <= PAPI_MAX_MEM_HIERARCHY_LEVELS)
            add_cache(&info->mem_hierarchy, cache);
    return PAPI_OK;
}

static PAPI_hw_info_t hardware;
static bool have_hardware;

SLOW_PATH static const PAPI_hw_info_t *describe_hardware(void)
{
    if (!pmc__papi_is_initialized()) {
        pmc__papi_fail_no_init();
        return nullptr;
    }

    const struct pmc_machine *machine = pmc__papi_get_machine();
    PAPI_hw_info_t new_hardware = {};

    if (!machine || fill_topology(&new_hardware))
        return nullptr;
    fill_cpu(&new_hardware, machine);
    pmc__papi_lock();
    if (!have_hardware)
        hardware = new_hardware;
    __atomic_store_n(&have_hardware, true, __ATOMIC_RELEASE);
    pmc__papi_unlock();
    return &hardware;
}

const PAPI_hw_info_t *PAPI_get_hardware_info(void)
{
    bool is_cached =
        pmc__papi_is_initialized() && __atomic_load_n(&have_hardware, __ATOMIC_ACQUIRE);

    return is_cached ? &hardware : describe_hardware();
}
