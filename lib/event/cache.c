/* Shares the resolved events whose encoding cannot change among all sets, for the life of the
 * process: generic events, presets and other events of the core PMUs. */
#include "definitions/names.h"
#include "event/catalog.h"
#include "event/resolve.h"
#include "topology/cpu_id.h"
#include "util/concurrent_table.h"
#include "util/hash.h"

#include <stdlib.h>

constexpr size_t MAX_CACHED_EVENTS = 1024;

struct cache_entry {
    struct concurrent_table_link link;
    const struct event *event;
    /* If a preset or a CPU table defines the name, or could, the entry is valid only for this
     * catalog. */
    bool uses_presets;
    const struct catalog *catalog;
};

static struct concurrent_table cache;
static size_t cached_count;

static bool has_name(const void *entry, const void *name)
{
    return strcmp(((const struct cache_entry *)entry)->event->name, name) == 0;
}

/* Returns false if presets cannot be cached, because PMC_CPU may select other tables at any time.
 */
static bool get_preset_key(const struct catalog **catalog)
{
    return !pmc__get_forced_cpu_ids() && pmc__get_user_catalog(catalog) == 0;
}

static bool has_every_core_type(const struct event *event)
{
    for (size_t i = 0; event->terms->descriptor.core_type && i < pmc__get_core_type_count(); i++)
        if (!pmc__event_has_core_type(event, pmc__get_core_type(i)))
            return false;
    return true;
}

static bool is_hardware_event(const struct event *event)
{
    for (size_t i = 0; i < event->term_count; i++)
        if (!event->terms[i].descriptor.class->is_hardware)
            return false;
    return true;
}

/* The canonical spelling of the generic event that `text` names, or null. */
static const char *get_generic_name(const char *text)
{
    char name[EVENT_NAME_SIZE];
    unsigned modes;

    return pmc__split_modes(name, &modes, text) == 0
               ? find_generic_name(pmc__normalize_event_name(name))
               : nullptr;
}

/* Returns whether the cache has taken ownership of `event`. `catalog` was current before the event
 * was resolved. */
static bool try_insert(const struct event *event, uint32_t hash, const struct catalog *catalog)
{
    if (__atomic_load_n(&cached_count, __ATOMIC_RELAXED) >= MAX_CACHED_EVENTS ||
        !has_every_core_type(event))
        return false;
    const char *generic_name = get_generic_name(event->name);
    struct cache_entry entry = {.event = event,
                                .uses_presets =
                                    !generic_name || pmc__has_preset_fallback(generic_name),
                                .catalog = catalog};
    if (entry.uses_presets && (pmc__get_forced_cpu_ids() ||
                               !((event->flags & PMC_EVENT_PRESET) || is_hardware_event(event))))
        return false;
    struct cache_entry *copy = malloc(sizeof *copy);
    if (!copy)
        return false;
    *copy = entry;
    __atomic_fetch_add(&cached_count, 1, __ATOMIC_RELAXED);
    pmc__concurrent_table_insert(&cache, hash, &copy->link);
    return true;
}

int pmc__event_resolve_cached(const struct event **event, struct event **owned, const char *text)
{
    uint32_t hash = hash_child(0, text, strlen(text));
    const struct cache_entry *entry = concurrent_table_find(&cache, hash, has_name, text);
    const struct catalog *catalog;

    *owned = nullptr;
    if (entry &&
        (!entry->uses_presets || (get_preset_key(&catalog) && catalog == entry->catalog))) {
        *event = entry->event;
        return 0;
    }
    catalog = pmc__peek_catalog();
    int error = pmc__event_resolve_partially(owned, text);
    *event = *owned;
    if (!error && try_insert(*owned, hash, catalog))
        *owned = nullptr;
    return error;
}
