#include "event/constants.h"

#include "event/resolve.h"
#include "topology/cpu_id.h"
#include "topology/pmu.h"
#include "topology/topology.h"
#include "util/error.h"
#include "util/parse.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CPU_DIRECTORY "/sys/devices/system/cpu"

struct specialization {
    size_t core_type;
    struct metric *metric;
};

static bool is_smt_active(void)
{
    return pmc__sysfs_read_number(CPU_DIRECTORY "/smt/active", 0) > 0;
}

static int count_objects(long *count, enum pmc_level level)
{
    const struct topology *topology;
    int error = pmc__topology_get(&topology);

    *count = error ? 0 : (long)topology->levels[level].count;
    return error;
}

/* Returns 0 if the list cannot be read. */
static long count_listed_cpus(const char *path)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    long count = cpus && pmc__read_cpu_list(cpus, path) == 0 ? hwloc_bitmap_weight(cpus) : 0;

    hwloc_bitmap_free(cpus);
    return count;
}

static int count_dies(long *count)
{
    long package_size = count_listed_cpus(CPU_DIRECTORY "/cpu0/topology/package_cpus_list");
    long die_size = count_listed_cpus(CPU_DIRECTORY "/cpu0/topology/die_cpus_list");
    int error = count_objects(count, PMC_LEVEL_SOCKET);

    if (die_size > 0 && package_size > die_size)
        *count *= (package_size + die_size - 1) / die_size;
    return error;
}

static int read_slots(long *slots, size_t core_type)
{
    char text[32];
    uint64_t number;

    if (pmc__sysfs_read(text, sizeof text, PMU_DIRECTORY "/%s/caps/slots",
                        pmc__get_core_type(core_type)->name) != 0 ||
        !pmc__parse_uint64(text, &number) || number == 0)
        return pmc__fail(PMC_EUNAVAIL, "#slots: the kernel reports no number of slots per cycle");
    *slots = (long)number;
    return 0;
}

/* The number of PMU instances over which the event is summed. */
static int count_sources(long *count, const char *name)
{
    struct event *event;
    int error = pmc__event_resolve(&event, name);

    *count = error ? 0 : (long)event->term_count;
    pmc__event_free(event);
    return error;
}

static int test_event(long *exists, const char *name)
{
    struct saved_error saved_error;

    pmc__save_error(&saved_error);
    int error = count_sources(exists, name);
    if (error == PMC_ENOMEM || error == PMC_EFILES)
        return error;
    pmc__restore_error(&saved_error);
    *exists = !error;
    return 0;
}

/* As in perf, a MIDR matches the same part in that revision or a later one. */
static int compare_midr(long *matches, const char *text, size_t core_type)
{
    char id[CPU_ID_SIZE];
    char expected[CPU_ID_SIZE];
    uint64_t midr;
    const char *end = pmc__parse_uint64(text, &midr);

    if (!end || *end)
        return pmc__fail(PMC_EINVAL, "strcmp_cpuid_str(%s): the argument is not an Arm MIDR", text);
    pmc__get_cpu_id(id, core_type);
    format_arm_cpu_id(expected, (unsigned)midr);
    *matches = strcasecmp(id, expected) == 0 &&
               (unsigned)pmc__get_cpu_revision(core_type) >= get_arm_revision((unsigned)midr);
    return 0;
}

static int evaluate_function(long *value, enum machine_constant function, const char *token,
                             size_t core_type)
{
    char argument[EVENT_NAME_SIZE];
    const char *start = strchr(token, '(') + 1;

    start += strspn(start, " \"");
    snprintf(argument, sizeof argument, "%.*s", (int)strcspn(start, " \")"), start);
    pmc__formula_unescape_name(argument);
    if (function == CONSTANT_STRCMP_CPUID_STR)
        return compare_midr(value, argument, core_type);
    return (function == CONSTANT_HAS_EVENT ? test_event : count_sources)(value, argument);
}

static int evaluate_constant(long *value, enum machine_constant constant, const char *token,
                             size_t core_type)
{
    char path[PATH_MAX];

    switch (constant) {
    case CONSTANT_SMT_ON:
    case CONSTANT_CORE_WIDE: /* with SMT, the formula for one thread is right in every scope */
        *value = is_smt_active() == (constant == CONSTANT_SMT_ON);
        return 0;
    case CONSTANT_HAS_PMEM:
        *value = access(pmc__sysfs_format_path(path, "/sys/firmware/acpi/tables/NFIT"), F_OK) == 0;
        return 0;
    case CONSTANT_NUM_CPUS:
    case CONSTANT_NUM_CPUS_ONLINE:
        *value = count_listed_cpus(constant == CONSTANT_NUM_CPUS ? CPUS_PRESENT : CPUS_ONLINE);
        return *value > 0 ? 0 : pmc__fail(PMC_EUNAVAIL, "%s: cannot read " CPU_DIRECTORY, token);
    case CONSTANT_NUM_CORES:
        return count_objects(value, PMC_LEVEL_CORE);
    case CONSTANT_NUM_DIES:
        return count_dies(value);
    case CONSTANT_NUM_PACKAGES:
        return count_objects(value, PMC_LEVEL_SOCKET);
    case CONSTANT_SLOTS:
        return read_slots(value, core_type);
    default:
        return evaluate_function(value, constant, token, core_type);
    }
}

static int replace_constant(char **replacement, const char *token, void *context)
{
    const struct specialization *specialization = context;
    enum machine_constant constant = pmc__formula_find_constant(token);
    long value;

    if (constant == NO_CONSTANT)
        return 0;
    if (constant == CONSTANT_SYSTEM_TSC_FREQ)
        return pmc__replace_string(replacement, "(tsc_hz)");
    int error = evaluate_constant(&value, constant, token, specialization->core_type);
    if (error)
        return error;
    if ((constant == CONSTANT_NUM_PACKAGES || constant == CONSTANT_NUM_DIES) && value > 1)
        specialization->metric->needs_all_packages = true;
    return pmc__replace_printf(replacement, "%ld", value);
}

int pmc__specialize_formula(char **result, const char *formula, size_t core_type,
                            struct metric *metric)
{
    int error = pmc__formula_replace(result, formula, replace_constant,
                                     &(struct specialization){core_type, metric});

    return error || !strcasestr(*result, "else") ? error : pmc__formula_prune(*result);
}
