#include "definitions/cpu.h"

#include "topology/core_types.h"
#include "util/compiler.h"
#include "util/sysfs.h"

#include <errno.h>
#include <fnmatch.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool matches_any(const char *patterns, const char *name)
{
    static const char separators[] = " \t,";
    char pattern[CPU_ID_SIZE];

    while (*(patterns += strspn(patterns, separators))) {
        size_t length = strcspn(patterns, separators);

        snprintf(pattern, sizeof pattern, "%.*s", (int)length, patterns);
        if (fnmatch(pattern, name, FNM_CASEFOLD) == 0)
            return true;
        patterns += length;
    }
    return false;
}

static const struct table *find_table(const char *id, const char *pmu)
{
    static const struct model *const vendors[] = {
        pmc__intel_models, pmc__amd_models, pmc__arm_models, pmc__power_models, pmc__mips_models};

    for (size_t i = 0; i < ARRAY_SIZE(vendors); i++)
        for (const struct model *model = vendors[i]; model->ids; model++)
            if ((!model->pmu || strcmp(model->pmu, pmu) == 0) && matches_any(model->ids, id))
                return model->table;
    return &pmc__generic_table;
}

static struct cpu identify_cpu(size_t core_type)
{
    struct cpu cpu = {};

    pmc__get_cpu_id(cpu.id, core_type);
    cpu.table = find_table(cpu.id, pmc__get_core_type(core_type)->name);
    return cpu;
}

/* The result is cached, because identification reads a file or executes CPUID, which hypervisors
 * trap. */
struct cpu pmc__get_cpu(size_t core_type)
{
    static struct cpu *cache[8];

    if (pmc__get_forced_cpu_ids() || core_type >= ARRAY_SIZE(cache) || pmc__load_core_types() != 0)
        return identify_cpu(core_type);
    struct cpu *cached = __atomic_load_n(&cache[core_type], __ATOMIC_ACQUIRE);
    if (cached)
        return *cached;

    /* An ID that is wrong because no file descriptor was free must not be cached. */
    errno = 0;
    struct cpu cpu = identify_cpu(core_type);
    struct cpu *copy = errno == EMFILE || errno == ENFILE ? nullptr : malloc(sizeof *copy);
    if (copy)
        *copy = cpu;
    if (!__atomic_compare_exchange_n(&cache[core_type], &cached, copy, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE))
        free(copy);
    return cpu;
}

static bool matches_with_smt(const char *patterns, const char *key)
{
    char name[CPU_ID_SIZE];

    snprintf(name, sizeof name, "%s+smt", key);
    return matches_any(patterns, name) &&
           pmc__sysfs_read_number("/sys/devices/system/cpu/smt/active", 0);
}

bool pmc__cpu_matches(const char *patterns)
{
    for (size_t i = 0; i < pmc__get_core_type_count(); i++) {
        struct cpu cpu = pmc__get_cpu(i);

        if (!matches_any(patterns, cpu.id) && !matches_any(patterns, cpu.table->key) &&
            !matches_with_smt(patterns, cpu.table->key))
            return false;
    }
    return true;
}
