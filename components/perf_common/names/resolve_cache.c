/* Caches, for the life of the process, the events whose resolution needs files or libpfm4. */
#include "perf_common/classes.h"
#include "perf_common/names/resolvers.h"
#include "util/concurrent_table.h"
#include "util/hash.h"
#include "util/pack.h"

constexpr size_t MAX_CACHED_EVENTS = 4096;
constexpr size_t MAX_CACHED_TERMS = 4;

struct cached_event {
    struct concurrent_table_link link;
    const char *name, *canonical, *description, *unit;
    double scale;
    size_t term_count;
    struct term terms[MAX_CACHED_TERMS];
};

static struct concurrent_table cache;
static size_t cached_count;

static bool has_name(const void *entry, const void *name)
{
    return strcmp(((const struct cached_event *)entry)->name, name) == 0;
}

int pmc__resolve_cache_lookup(struct event *event, const char *name)
{
    const struct cached_event *cached =
        concurrent_table_find(&cache, hash_child(0, name, strlen(name)), has_name, name);

    if (!cached)
        return NO_MATCH;
    event->unit = cached->unit;
    event->scale = cached->scale;
    int error = pmc__event_set_names(event, cached->canonical, cached->description);
    for (size_t i = 0; !error && i < cached->term_count; i++)
        error = pmc__event_add_term(event, &cached->terms[i].descriptor, cached->terms[i].weight);
    return error;
}

/* Only core and software events have a constant encoding. Other PMUs are added and removed with
 * their modules, their CPU lists change on hotplug, and a redefined probe gets a new ID. */
static bool is_cacheable(const struct event *event)
{
    for (size_t i = 0; i < event->term_count; i++)
        if (event->terms[i].descriptor.class != PERF_CORE &&
            event->terms[i].descriptor.class != PERF_SOFTWARE)
            return false;
    return event->term_count <= MAX_CACHED_TERMS;
}

void pmc__resolve_cache_insert(const struct event *event, const char *name)
{
    if (!is_cacheable(event) ||
        __atomic_load_n(&cached_count, __ATOMIC_RELAXED) >= MAX_CACHED_EVENTS)
        return;

    struct cached_event entry = {.name = name,
                                 .canonical = event->canonical ? event->canonical : name,
                                 .description = event->description ? event->description : "",
                                 .unit = event->unit,
                                 .scale = event->scale,
                                 .term_count = event->term_count};
    const char **const strings[] = {&entry.name, &entry.canonical, &entry.description};
    memcpy(entry.terms, event->terms, event->term_count * sizeof *event->terms);
    struct cached_event *copy =
        pmc__pack_strings(&entry, sizeof entry, strings, ARRAY_SIZE(strings));
    if (!copy)
        return;
    __atomic_fetch_add(&cached_count, 1, __ATOMIC_RELAXED);
    pmc__concurrent_table_insert(&cache, hash_child(0, name, strlen(name)), &copy->link);
}
