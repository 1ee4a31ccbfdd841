#include "topology/core_types.h"

#include "topology/pmu.h"
#include "util/error.h"

#include <hwloc/bitmap.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct core_table {
    size_t count;
    struct core_type types[MAX_CORE_PMUS];
    char names[MAX_CORE_PMUS][NAME_MAX + 1];
};

static struct core_table *core_table;

/* A core PMU is named "cpu" ("cpum_cf" on s390), or lists its CPUs in a file named "cpus". */
static int add_if_core_pmu(struct core_table *table, const char *pmu)
{
    struct core_type core = {.name = table->names[table->count]};
    bool is_uniform = strcmp(pmu, "cpu") == 0 || strcmp(pmu, "cpum_cf") == 0;
    int error = is_uniform ? 0 : pmc__pmu_read_cpus(&core.cpus, pmu, "cpus");

    if (error || (!is_uniform && (!core.cpus || hwloc_bitmap_iszero(core.cpus))))
        return error;
    core.first_cpu = core.cpus ? hwloc_bitmap_first(core.cpus) : 0;
    error = pmc__pmu_read_type(&core.type, pmu);
    snprintf(table->names[table->count], sizeof table->names[0], "%s", pmu);
    table->types[table->count++] = core;
    return error;
}

static int compare_first_cpus(const void *a, const void *b)
{
    return ((const struct core_type *)a)->first_cpu - ((const struct core_type *)b)->first_cpu;
}

static int read_core_table(struct core_table *table)
{
    struct directory pmus;
    int error = pmc__pmu_list(&pmus);

    for (size_t i = 0; !error && i < pmus.count && table->count < MAX_CORE_PMUS; i++)
        if (pmc__pmu_may_be_core(pmc__directory_get_name(&pmus, i)))
            error = add_if_core_pmu(table, pmc__directory_get_name(&pmus, i));
    pmc__directory_free(&pmus);

    qsort(table->types, table->count, sizeof table->types[0], compare_first_cpus);
    if (table->count == 1)
        table->types[0].cpus = nullptr;
    return error;
}

int pmc__load_core_types(void)
{
    if (__atomic_load_n(&core_table, __ATOMIC_ACQUIRE))
        return 0;

    struct core_table *table = calloc(1, sizeof *table), *expected = nullptr;
    int error = table ? read_core_table(table) : pmc__fail_memory();
    if (error || !__atomic_compare_exchange_n(&core_table, &expected, table, false,
                                              __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        free(table);
    return error;
}

static const struct core_table *get_core_table(void)
{
    static const struct core_table no_pmu = {1, {{.name = "", .type = PERF_TYPE_RAW}}};
    const struct core_table *table = __atomic_load_n(&core_table, __ATOMIC_ACQUIRE);

    if (!table && pmc__load_core_types() == 0)
        table = __atomic_load_n(&core_table, __ATOMIC_ACQUIRE);
    return table && table->count > 0 ? table : &no_pmu;
}

size_t pmc__get_core_type_count(void)
{
    return get_core_table()->count;
}

const struct core_type *pmc__get_core_type(size_t index)
{
    const struct core_table *table = get_core_table();

    return index < table->count ? &table->types[index] : nullptr;
}

const struct core_type *pmc__find_core_type(const char *pmu)
{
    const struct core_table *table = get_core_table();

    for (size_t i = 0; i < table->count; i++)
        if (strcmp(table->types[i].name, pmu) == 0)
            return &table->types[i];
    return nullptr;
}
