#include "topology/discovery.h"

#include "topology/topology.h"
#include "util/compiler.h"
#include "util/error.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define IS_SINGLE_THREADED __libc_single_threaded
#else
#define IS_SINGLE_THREADED false
#endif

/* Loading hwloc's GPU plug-ins takes longer than the rest of the discovery. Only an environment
 * variable disables them, and only a single-threaded process can set one safely. */
static int init_without_plugins(hwloc_topology_t *machine)
{
    if (!IS_SINGLE_THREADED || getenv("HWLOC_PLUGINS_PATH"))
        return hwloc_topology_init(machine);

    char **environment = environ;
    environ = (char *[]){"HWLOC_PLUGINS_PATH=", nullptr};
    int result = hwloc_topology_init(machine);
    environ = environment;
    return result;
}

static int load_machine(hwloc_topology_t *machine)
{
    if (init_without_plugins(machine) != 0)
        return pmc__fail_memory();
    /* The x86 back end migrates the thread to every CPU, which the caller's counters would record.
     */
    hwloc_topology_set_components(*machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_flags(*machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_icache_types_filter(*machine, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (hwloc_topology_load(*machine) == 0)
        return 0;
    int error = pmc__fail_errno(errno, "hwloc cannot load the topology");
    hwloc_topology_destroy(*machine);
    return error;
}

/* The name of a variable that is set and can replace hwloc's discovery, or null. */
static const char *find_override(void)
{
    static const char *const names[] = {"HWLOC_COMPONENTS", "HWLOC_FSROOT", "HWLOC_CPUID_PATH",
                                        "HWLOC_SYNTHETIC", "HWLOC_XMLFILE"};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (getenv(names[i]))
            return names[i];
    return nullptr;
}

/* Whether sysfs, if it has the list, puts the same online CPUs in the socket. */
static bool is_real_socket(hwloc_const_bitmap_t socket_cpus, hwloc_const_bitmap_t online)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc(), siblings = hwloc_bitmap_alloc();
    bool is_real = cpus && siblings && hwloc_bitmap_and(cpus, socket_cpus, online) == 0;
    char path[80];

    if (is_real) {
        snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology/core_siblings_list",
                 hwloc_bitmap_first(cpus));
        is_real = pmc__read_cpu_list(siblings, path) != 0 || hwloc_bitmap_isequal(cpus, siblings);
    }
    hwloc_bitmap_free(cpus);
    hwloc_bitmap_free(siblings);
    return is_real;
}

static bool matches_sysfs(hwloc_topology_t machine, hwloc_const_bitmap_t online)
{
    hwloc_obj_type_t type = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_PACKAGE) > 0
                                ? HWLOC_OBJ_PACKAGE
                                : HWLOC_OBJ_MACHINE;

    for (hwloc_obj_t socket = nullptr;
         (socket = hwloc_get_next_obj_by_type(machine, type, socket));)
        if (!is_real_socket(socket->cpuset, online))
            return false;
    return hwloc_bitmap_isincluded(online, hwloc_topology_get_topology_cpuset(machine));
}

int pmc__discover_topology(hwloc_topology_t *machine, hwloc_const_bitmap_t online)
{
    const char *override = find_override();
    int error = load_machine(machine);

    if (error || !override || matches_sysfs(*machine, online))
        return error;
    hwloc_topology_destroy(*machine);
    /* hwloc has no flag that makes it ignore the environment. */
    if (!IS_SINGLE_THREADED)
        return pmc__fail(PMC_EUNAVAIL,
                         "the topology that %s selects lacks an online CPU or has other sockets "
                         "than this machine; unset that environment variable",
                         override);
    char **environment = environ;
    environ = (char *[]){nullptr};
    error = load_machine(machine);
    environ = environment;
    return error;
}
