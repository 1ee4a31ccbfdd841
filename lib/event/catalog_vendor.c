/* Adds metrics and groups of the vendor tables to a catalog. */
#include "definitions/names.h"
#include "event/catalog.h"
#include "event/resolve.h"
#include "event/vendor_metric.h"
#include "topology/cpu_id.h"
#include "util/error.h"
#include "util/suggestion.h"

#include <string.h>

constexpr size_t NAME_SIZE = 256;

struct import {
    struct catalog *catalog;
    char name[NAME_SIZE]; /* without VENDOR_PREFIX and "@PMU" */
    const char *pmu;      /* the core PMU after the '@', or null */
    char *description;    /* of the group, or null if there is no such group */
    bool is_group;
    struct metric_list members;
};

/* A built-in or user-defined name keeps its meaning, so the vendor's gets a prefix. */
static void format_name(char name[NAME_SIZE], const struct catalog *catalog, const char *stem,
                        const char *pmu)
{
    const struct entry *entry = pmc__catalog_find(catalog, ENTRY_METRIC, stem)
                                    ?: pmc__catalog_find(catalog, ENTRY_GROUP, stem);

    snprintf(name, NAME_SIZE, "%s%.180s%s%.64s", entry && !entry->is_imported ? VENDOR_PREFIX : "",
             stem, pmu ? "@" : "", pmu ? pmu : "");
}

static int add_metric(struct import *import, const struct vendor_context *context,
                      const union vendor_record *record)
{
    char name[NAME_SIZE];
    char parent[NAME_SIZE] = "";
    struct metric *metric;

    format_name(name, import->catalog, record->name, context->pmu);
    const struct entry *entry = pmc__catalog_find(import->catalog, ENTRY_METRIC, name);
    if (entry)
        return pmc__metric_list_append(&import->members, &entry->metric->info);
    if (strcmp(record->parent, record->name) != 0)
        format_name(parent, import->catalog, record->parent, context->pmu);
    int error = pmc__vendor_metric_create(&metric, context, record, name,
                                          *record->parent ? parent : nullptr);
    if (!error)
        error = pmc__catalog_put_metric(import->catalog, metric);
    return error ? error : pmc__metric_list_append(&import->members, &metric->info);
}

/* On Arm each core type has its own table. On x86 they share one, whose records name the PMU. */
static bool has_table_per_core_type(void)
{
    char first[CPU_ID_SIZE];
    char last[CPU_ID_SIZE];

    if (pmc__get_core_type_count() == 1)
        return false;
    pmc__get_cpu_id(first, 0);
    pmc__get_cpu_id(last, pmc__get_core_type_count() - 1);
    return strcmp(first, last) != 0;
}

static int add_named_metric(struct import *import, struct vendor_context *context, const char *name)
{
    const struct core_type *core = pmc__get_core_type(context->core_type);
    struct vendor_records records;
    int error = pmc__vendor_table_read(&records, &context->table, VENDOR_METRIC, name);

    for (size_t i = 0; !error && i < records.count; i++) {
        const union vendor_record *record = &records.items[i];
        bool is_per_type = *record->pmu || has_table_per_core_type();

        if (strcasecmp(record->name, name) != 0 ||
            (*record->pmu && strcmp(record->pmu, core->name) != 0) ||
            (!is_per_type && (context->core_type > 0 || import->pmu)))
            continue;
        context->pmu = is_per_type && core->cpus ? core->name : nullptr;
        error = add_metric(import, context, record);
        import->is_group |= context->pmu && !import->pmu;
    }
    pmc__vendor_records_free(&records);
    return error;
}

static int add_group_members(struct import *import, struct vendor_context *context)
{
    struct vendor_records records;
    int error = pmc__vendor_table_read(&records, &context->table, VENDOR_GROUP, import->name);

    for (size_t i = 0; !error && i < records.count; i++) {
        const union vendor_record *record = &records.items[i];
        char *rest = records.strings + (record->definition - records.strings);

        if (strcasecmp(record->name, import->name) != 0)
            continue;
        import->is_group = true;
        stpcpy(import->name, record->name);
        error = pmc__replace_string(&import->description, record->description);
        for (const char *member; !error && (member = strtok_r(rest, ",", &rest));)
            error = add_named_metric(import, context, member);
    }
    pmc__vendor_records_free(&records);
    return error;
}

static int import_core_type(struct import *import, size_t core_type)
{
    struct vendor_context context = {.core_type = core_type};
    int error = pmc__vendor_table_open(&context.table, core_type);

    if (!error)
        error = add_named_metric(import, &context, import->name);
    if (!error)
        error = add_group_members(import, &context);
    pmc__vendor_table_close(&context.table);
    return error;
}

/* On a hybrid CPU, the name of a metric without "@PMU" is the group of those with it. */
static int add_group(const struct import *import)
{
    char name[NAME_SIZE];
    struct pmc_metric_group group = {name,
                                     import->description ?: import->members.metrics[0]->description,
                                     import->members.metrics, import->members.count};

    format_name(name, import->catalog, import->name, import->pmu);
    return pmc__catalog_find(import->catalog, ENTRY_GROUP, name)
               ? 0
               : pmc__catalog_put_group(import->catalog, &group, true);
}

static const char *parse_name(char stem[NAME_SIZE], const char *name)
{
    name = skip_vendor_prefix(name);
    snprintf(stem, NAME_SIZE, "%.*s", (int)strcspn(name, "@"), name);
    name = strchr(name, '@');
    return name ? name + 1 : nullptr;
}

int pmc__catalog_import(struct catalog *catalog, const char *name)
{
    struct import *import = malloc(sizeof *import);
    int error = 0;

    if (!import)
        return pmc__fail_memory();
    *import = (struct import){catalog};
    import->pmu = parse_name(import->name, name);
    for (size_t i = 0; !error && i < pmc__get_core_type_count(); i++)
        if (!import->pmu || strcasecmp(import->pmu, pmc__get_core_type(i)->name) == 0)
            error = import_core_type(import, i);
    if (!error && import->is_group && import->members.count > 0)
        error = add_group(import);
    free(import->description);
    free(import);
    return error;
}

/* Calls `visit` for the name of each vendor metric and group, in some cases repeatedly. */
static int visit_names(int (*visit)(void *context, const char *name), void *context)
{
    size_t table_count = has_table_per_core_type() ? pmc__get_core_type_count() : 1;
    int error = 0;

    for (enum vendor_kind kind = VENDOR_METRIC; kind <= VENDOR_GROUP; kind++) {
        for (size_t core_type = 0; !error && core_type < table_count; core_type++) {
            struct vendor_records records;

            error = pmc__read_vendor_records(&records, core_type, kind, nullptr);
            for (size_t i = 0; !error && i < records.count; i++)
                error = visit(context, records.items[i].name);
            pmc__vendor_records_free(&records);
        }
    }
    return error;
}

static int import_name(void *catalog, const char *name)
{
    return pmc__catalog_import(catalog, name);
}

int pmc__catalog_import_all(struct catalog *catalog)
{
    return visit_names(import_name, catalog);
}

static int add_suggestion(void *suggestion, const char *name)
{
    pmc__suggestion_add_name(suggestion, name);
    return 0;
}

void pmc__suggest_vendor_metrics(struct suggestion *suggestion)
{
    visit_names(add_suggestion, suggestion); /* a failure only shortens the list */
}

bool pmc__catalog_may_import(const struct catalog *catalog, const char *name)
{
    return !pmc__catalog_find(catalog, ENTRY_METRIC, name) &&
           !pmc__catalog_find(catalog, ENTRY_GROUP, name) &&
           !pmc__catalog_find(catalog, ENTRY_PRESET, name) && !strchr(name, '/') &&
           !find_generic_name(name) && !pmc__find_preset_name(pmc__translate_papi_name(name));
}
