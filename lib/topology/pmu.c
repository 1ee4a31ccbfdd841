#include "topology/pmu.h"

#include "topology/topology.h"
#include "util/error.h"
#include "util/parse.h"

#include <hwloc/bitmap.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr size_t CPU_LIST_SIZE = 4096;

struct cpu_list {
    struct cpu_list *next;
    hwloc_bitmap_t cpus;
    char text[];
};

static struct cpu_list *cpu_lists;

int pmc__pmu_list(struct directory *pmus)
{
    int error = pmc__directory_read(pmus, PMU_DIRECTORY);

    return pmc__is_resource_error(error) ? pmc__fail_errno(-error, "reading " PMU_DIRECTORY) : 0;
}

/* Equal lists share one bitmap, which is never freed. The key is the list and not the PMU, because
 * a PMU's list changes on CPU hotplug. */
static int intern_cpus(const struct hwloc_bitmap_s **cpus, const char *text)
{
    struct cpu_list *new_list = nullptr;
    struct cpu_list *head = __atomic_load_n(&cpu_lists, __ATOMIC_ACQUIRE);

    do {
        for (const struct cpu_list *list = head; list; list = list->next) {
            if (strcmp(list->text, text) != 0)
                continue;
            if (new_list)
                hwloc_bitmap_free(new_list->cpus);
            free(new_list);
            *cpus = list->cpus;
            return 0;
        }
        if (!new_list) {
            new_list = malloc(sizeof *new_list + strlen(text) + 1);
            if (!new_list || !(new_list->cpus = hwloc_bitmap_alloc())) {
                free(new_list);
                return pmc__fail_memory();
            }
            memcpy(new_list->text, text, strlen(text) + 1);
            hwloc_bitmap_list_sscanf(new_list->cpus, text);
        }
        new_list->next = head;
    } while (!__atomic_compare_exchange_n(&cpu_lists, &head, new_list, false, __ATOMIC_ACQ_REL,
                                          __ATOMIC_ACQUIRE));
    *cpus = new_list->cpus;
    return 0;
}

int pmc__pmu_read_cpus(const struct hwloc_bitmap_s **cpus, const char *pmu, const char *file)
{
    char text[CPU_LIST_SIZE];
    int error = pmc__sysfs_read(text, sizeof text, PMU_DIRECTORY "/%s/%s", pmu, file);

    *cpus = nullptr;
    if (pmc__is_resource_error(error))
        return pmc__fail_errno(-error, "reading " PMU_DIRECTORY);
    return error ? 0 : intern_cpus(cpus, text);
}

int pmc__pmu_keep_one_cpu_per_socket(const struct hwloc_bitmap_s **cpus)
{
    const struct topology *topology;
    char text[CPU_LIST_SIZE];
    int error = pmc__topology_get(&topology);

    if (error)
        return error;
    hwloc_bitmap_t copy = hwloc_bitmap_dup(*cpus);
    if (!copy)
        return pmc__fail_memory();
    pmc__keep_first_cpu_per_socket(topology, copy);
    hwloc_bitmap_list_snprintf(text, sizeof text, copy);
    hwloc_bitmap_free(copy);
    return intern_cpus(cpus, text);
}

int pmc__pmu_read_type(uint32_t *type, const char *pmu)
{
    char text[32];
    uint64_t number;
    int error = pmc__sysfs_read(text, sizeof text, PMU_DIRECTORY "/%s/type", pmu);

    if (error)
        return pmc__fail_errno(-error, "reading a PMU's type in " PMU_DIRECTORY);
    if (!pmc__parse_uint64(text, &number) || number > UINT32_MAX)
        return pmc__fail(PMC_ESYSTEM, PMU_DIRECTORY "/%s/type does not contain a number", pmu);
    *type = (uint32_t)number;
    return 0;
}

static bool has_any_prefix(const char *name, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (strncmp(name, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

bool pmc__pmu_is_software(const char *pmu)
{
    static const char *const prefixes[] = {"software", "tracepoint", "breakpoint",
                                           "kprobe",   "uprobe",     nullptr};

    return has_any_prefix(pmu, prefixes);
}

bool pmc__pmu_may_be_core(const char *pmu)
{
    static const char *const prefixes[] = {"uncore_", "msr", "power", "cstate_", "amd_", nullptr};

    return !pmc__pmu_is_software(pmu) && !has_any_prefix(pmu, prefixes);
}

bool pmc__pmu_has_event(const char *pmu, const char *name)
{
    char path[PATH_MAX];

    /* A file name with a dot is an attribute of an event, such as NAME.scale. */
    return *pmu && *name && !strchr(name, '.') &&
           access(pmc__sysfs_format_path(path, PMU_DIRECTORY "/%s/events/%s", pmu, name), F_OK) ==
               0;
}

size_t pmc__pmu_get_family_length(const char *pmu)
{
    const char *suffix = strrchr(pmu, '_');
    size_t length = suffix ? strlen(++suffix) : 0;

    /* Some drivers number their instances by hexadecimal address. A suffix of up to three
     * characters, such as "df" in "amd_df", is a number only if it is decimal. */
    if (length > 0 && strspn(suffix, length > 3 ? "0123456789abcdef" : "0123456789") == length)
        return (size_t)(suffix - 1 - pmu);
    return strlen(pmu);
}

bool pmc__pmu_is_in_family(const char *pmu, const char *family, size_t length)
{
    return pmc__pmu_get_family_length(pmu) == length && strncasecmp(pmu, family, length) == 0;
}
