#include "event/catalog.h"

#include "topology/vendor_table.h"
#include "util/error.h"
#include "util/hash.h"
#include "util/misspelling.h"
#include "util/suggestion.h"

#include <stdlib.h>
#include <string.h>

static const struct entry **find_in_list(const struct entry_list *list, const char *name,
                                         uint32_t hash)
{
    FOR_EACH_HASH_MATCH (slot, &list->indices, hash) {
        if (strcasecmp(list->entries[slot->index - 1]->name, name) == 0)
            return &list->entries[slot->index - 1];
    }
    return nullptr;
}

static const struct entry *find_exactly(const struct catalog *catalog, enum entry_kind kind,
                                        const char *name)
{
    const struct entry **found = catalog && catalog->lists[kind].count > 0
                                     ? find_in_list(&catalog->lists[kind], name, hash_name(name))
                                     : nullptr;

    return found ? *found : nullptr;
}

const struct entry *pmc__catalog_find(const struct catalog *catalog, enum entry_kind kind,
                                      const char *name)
{
    const struct entry *entry = find_exactly(catalog, kind, name);

    if (entry || !catalog || skip_vendor_prefix(name) == name)
        return entry;
    entry = find_exactly(catalog, kind, skip_vendor_prefix(name));
    return entry && entry->is_imported ? entry : nullptr;
}

const struct entry *pmc__catalog_get_entry(const struct catalog *catalog, enum entry_kind kind,
                                           size_t index)
{
    return catalog && index < catalog->lists[kind].count ? catalog->lists[kind].entries[index]
                                                         : nullptr;
}

int pmc__catalog_fail_unknown(const struct catalog *catalog, const char *name, unsigned kinds)
{
    struct suggestion suggestion = {.requested.name = name};
    const char *kind_name = "metric or group";
    /* A search for one kind is usually a test of what a name is, so it reads no vendor table. */
    bool is_single_kind = kinds == 1U << ENTRY_METRIC || kinds == 1U << ENTRY_GROUP;

    if (is_single_kind)
        kind_name = kinds == 1U << ENTRY_METRIC ? "metric" : "group";
    for (unsigned kind = 0; kind < ENTRY_KIND_COUNT; kind++)
        for (size_t i = 0; (kinds >> kind & 1) && i < catalog->lists[kind].count; i++)
            pmc__suggestion_add_name(&suggestion, catalog->lists[kind].entries[i]->name);
    if (!is_single_kind)
        pmc__suggest_vendor_metrics(&suggestion);
    if (!pmc__is_misspelling(name, suggestion.best))
        *suggestion.best = '\0';
    /* Vendor names look like tma_retiring and TopdownL1. */
    bool may_be_vendor_name = !*suggestion.best || strpbrk(name, "_0123456789");
    const char *hint =
        !is_single_kind && may_be_vendor_name ? pmc__get_vendor_import_hint() : nullptr;
    if (*suggestion.best)
        return pmc__fail(PMC_ENAME, "%.200s: no %s has this name; did you mean %s?%s%s", name,
                         kind_name, suggestion.best, hint ? " If not: " : "", hint ? hint : "");
    return pmc__fail(PMC_ENAME, "%.200s: no %s has this name; pmc_avail --metrics lists them%s%s",
                     name, kind_name, hint ? "; " : "", hint ? hint : "");
}

static const struct pmc_metric *get_current_metric(const struct catalog *catalog,
                                                   const struct pmc_metric *metric)
{
    return catalog->has_replaced_metrics
               ? &pmc__catalog_find(catalog, ENTRY_METRIC, metric->name)->metric->info
               : metric;
}

int pmc__metric_list_append(struct metric_list *list, const struct pmc_metric *metric)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->metrics[i] == metric)
            return 0;
    if (list->count == GROUP_METRIC_LIMIT)
        return pmc__fail(PMC_ELIMIT, "a group has at most %d metrics", GROUP_METRIC_LIMIT);
    list->metrics[list->count++] = metric;
    return 0;
}

int pmc__catalog_collect(const struct catalog *catalog, const char *name, struct metric_list *list,
                         bool *is_group)
{
    const struct entry *metric = pmc__catalog_find(catalog, ENTRY_METRIC, name);
    const struct entry *group = pmc__catalog_find(catalog, ENTRY_GROUP, name);

    if (!metric && !group)
        return pmc__catalog_fail_unknown(catalog, name, 1U << ENTRY_METRIC | 1U << ENTRY_GROUP);
    int error = metric ? pmc__metric_list_append(list, &metric->metric->info) : 0;
    for (size_t i = 0; !error && group && i < group->group.metric_count; i++)
        error = pmc__metric_list_append(list, get_current_metric(catalog, group->group.metrics[i]));
    if (is_group)
        *is_group = group;
    return error;
}

/* Adds the entry, or replaces the one that has its name. */
static int put_in_list(struct entry_list *list, const struct entry *entry)
{
    uint32_t hash = hash_name(entry->name);
    const struct entry **old = find_in_list(list, entry->name, hash);

    if (old) {
        *old = entry;
        return 0;
    }
    if (list->count == list->capacity) {
        size_t capacity = list->capacity ? 2 * list->capacity : 32;
        void *entries = reallocarray((void *)list->entries, capacity, sizeof(struct entry *));

        if (!entries)
            return pmc__fail_memory();
        list->entries = (const struct entry **)entries;
        list->capacity = capacity;
    }
    if (!pmc__hash_table_insert(&list->indices,
                                (struct hash_slot){.hash = hash, .index = list->count + 1}))
        return pmc__fail_memory();
    list->entries[list->count++] = entry;
    return 0;
}

int pmc__catalog_create(struct catalog **catalog, const struct catalog *base)
{
    *catalog = calloc(1, sizeof **catalog);
    if (!*catalog)
        return pmc__fail_memory();
    (*catalog)->base = base;

    int error = 0;
    for (unsigned kind = 0; base && kind < ENTRY_KIND_COUNT; kind++)
        for (size_t i = 0; !error && i < base->lists[kind].count; i++)
            error = put_in_list(&(*catalog)->lists[kind], base->lists[kind].entries[i]);
    return error;
}

static void free_contents(const struct entry *entry)
{
    if (entry->kind == ENTRY_PRESET) {
        pmc__event_free(entry->preset.event);
        free(entry->preset.reason);
    } else if (entry->kind == ENTRY_METRIC) {
        pmc_metric_destroy(&entry->metric->info);
    } else {
        free((void *)entry->group.metrics);
    }
}

void pmc__catalog_free(struct catalog *catalog)
{
    while (catalog && catalog->owned) {
        struct entry *entry = catalog->owned;

        catalog->owned = entry->next_owned;
        free_contents(entry);
        free(entry);
    }
    for (unsigned kind = 0; catalog && kind < ENTRY_KIND_COUNT; kind++) {
        free((void *)catalog->lists[kind].entries);
        free(catalog->lists[kind].indices.slots);
    }
    free(catalog);
}

static int put_entry(struct catalog *catalog, struct entry contents)
{
    struct entry *entry = malloc(sizeof *entry);

    if (!entry) {
        free_contents(&contents);
        return pmc__fail_memory();
    }
    *entry = contents;
    entry->next_owned = catalog->owned;
    catalog->owned = entry;
    return put_in_list(&catalog->lists[entry->kind], entry);
}

int pmc__catalog_put_preset(struct catalog *catalog, struct user_preset preset)
{
    return put_entry(
        catalog,
        (struct entry){.kind = ENTRY_PRESET, .name = preset.event->name, .preset = preset});
}

/* The copy refers to the catalog's current metric of each name. The array of metrics and the two
 * strings share one allocation. */
int pmc__catalog_put_group(struct catalog *catalog, const struct pmc_metric_group *group,
                           bool is_imported)
{
    size_t count = group->metric_count;
    const struct pmc_metric **metrics =
        (const struct pmc_metric **)malloc(count * sizeof(const struct pmc_metric *) +
                                           strlen(group->name) + strlen(group->description) + 2);

    if (!metrics)
        return pmc__fail_memory();
    for (size_t i = 0; i < count; i++)
        metrics[i] = get_current_metric(catalog, group->metrics[i]);
    char *name = (char *)(metrics + count);
    char *description = stpcpy(name, group->name) + 1;
    stpcpy(description, group->description);
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the analyser does not track the union
    return put_entry(catalog, (struct entry){.kind = ENTRY_GROUP,
                                             .is_imported = is_imported,
                                             .name = name,
                                             .group = {name, description, metrics, count}});
}

int pmc__catalog_put_metric(struct catalog *catalog, struct metric *metric)
{
    size_t previous_count = catalog->lists[ENTRY_METRIC].count;
    int error = put_entry(catalog, (struct entry){.kind = ENTRY_METRIC,
                                                  .is_imported = metric->is_imported,
                                                  .name = metric->info.name,
                                                  .metric = metric});

    catalog->has_replaced_metrics |= catalog->lists[ENTRY_METRIC].count == previous_count;
    return error;
}

static bool has_replaced_metric(const struct catalog *catalog, const struct pmc_metric_group *group)
{
    for (size_t i = 0; i < group->metric_count; i++)
        if (get_current_metric(catalog, group->metrics[i]) != group->metrics[i])
            return true;
    return false;
}

int pmc__catalog_finish(struct catalog *catalog)
{
    const struct entry_list *groups = &catalog->lists[ENTRY_GROUP];
    int error = 0;

    for (size_t i = 0; !error && i < groups->count; i++)
        if (has_replaced_metric(catalog, &groups->entries[i]->group))
            error = pmc__catalog_put_group(catalog, &groups->entries[i]->group,
                                           groups->entries[i]->is_imported);
    catalog->has_replaced_metrics = false;
    return error;
}
