/* The error message for an unknown event name, with a spelling suggestion. */
#include "definitions/names.h"
#include "event/catalog.h"
#include "event/resolve.h"
#include "util/error.h"
#include "util/misspelling.h"
#include "util/suggestion.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t INITIAL_CAPACITY = 512;

/* The candidates for suggestions. The list is built once, because enumeration takes milliseconds
 * and programs often try many names that a CPU may lack. */
struct name_list {
    struct candidate *names;
    size_t count, capacity;
};

static void free_name_list(struct name_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free((void *)list->names[i].name);
    free(list->names);
    free(list);
}

static int add_name(struct name_list *list, const char *name, size_t length)
{
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + INITIAL_CAPACITY;
        struct candidate *names = reallocarray(list->names, capacity, sizeof *names);

        if (!names)
            return PMC_ENOMEM;
        list->names = names;
        list->capacity = capacity;
    }
    char *copy = strndup(name, length);
    if (!copy)
        return PMC_ENOMEM;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the candidate owns the copy */
    list->names[list->count++] = pmc__make_candidate(copy);
    return 0;
}

/* Adds the name, without a "PMU/" qualifier and both with and without "PMU::", and its aliases. */
static int add_entry(const struct pmc_event_entry *entry, void *context)
{
    struct name_list *list = context;
    const char *slash = strchr(entry->name, '/');
    const char *prefix_end = strstr(entry->name, "::");
    const char *name = slash ? slash + 1 : entry->name;
    int error = add_name(list, name, strcspn(name, "/"));

    if (!error && prefix_end)
        error = add_name(list, prefix_end + 2, strlen(prefix_end + 2));

    for (name = entry->aliases; !error && *name; name += strspn(name, ",")) {
        error = add_name(list, name, strcspn(name, ","));
        name += strcspn(name, ",");
    }
    return error;
}

/* Returns null if memory or file descriptors are exhausted; a later call tries again. */
static const struct name_list *get_name_list(void)
{
    static struct name_list *published;
    struct name_list *existing = __atomic_load_n(&published, __ATOMIC_ACQUIRE);
    struct name_list *list = existing ? nullptr : calloc(1, sizeof *list);
    const char *name;

    if (!list)
        return existing;
    int error = pmc_event_enumerate(PMC_EVENTS_PORTABLE | PMC_EVENTS_NATIVE, add_entry, list);
    if (error != PMC_ENOMEM && error != PMC_EFILES) /* other errors only shorten the list */
        error = 0;
    for (size_t i = 0; !error && (name = pmc__get_papi_name(i)); i++)
        error = add_name(list, name, strlen(name));
    if (!error && __atomic_compare_exchange_n(&published, &existing, list, false, __ATOMIC_ACQ_REL,
                                              __ATOMIC_ACQUIRE))
        return list;
    free_name_list(list);
    return existing;
}

/* Returns 0, or an error for an invalid name that is not a misspelling. */
static int check_common_errors(const char *name)
{
    char stem[EVENT_NAME_SIZE];

    *(char *)mempcpy(stem, name, strcspn(name, ":")) = '\0';
    if (strpbrk(name, " \t;"))
        return pmc__fail(PMC_ENAME, "no event is called \"%s\"; put commas between names", name);
    if (strchr(name, ':') &&
        (find_generic_name(stem) || pmc__find_preset_name(pmc__translate_papi_name(stem))))
        return pmc__fail(PMC_EINVAL,
                         "%s: the modes are :u, :k and :uk; perf's modifiers for the hypervisor "
                         "alone (h), guests (G) and latencies (R) are not supported",
                         name);
    if (strncasecmp(name, "L2-", 3) == 0) {
        snprintf(stem, sizeof stem, "LLC-%s", name + 3);
        const char *generic_name = pmc__find_alternative_spelling(stem);
        if (generic_name)
            return pmc__fail(PMC_ENAME,
                             "no event is called \"%s\"; in perf it means %s, which on most CPUs "
                             "is not the L2; pmc_avail l2 lists the events of that cache",
                             name, generic_name);
    }
    if (pmc__is_metric_name(name))
        return pmc__fail(PMC_ENAME,
                         "%s is a metric or a metric group, not an event; use pmc_stat -g, "
                         "pmc_avail --metrics or pmc_set_add_metrics",
                         name);
    return 0;
}

static void discard_other_kind(struct suggestion *suggestion)
{
    if (!pmc__is_misspelling(suggestion->requested.name, suggestion->best))
        *suggestion = (struct suggestion){.requested.name = suggestion->requested.name};
}

int pmc__fail_unknown_event(const char *name)
{
    struct suggestion suggestion = {.requested.name = name};
    const struct event_source *source;
    const struct event *preset;
    int error = check_common_errors(name);

    if (error)
        return error;
    const struct name_list *list = get_name_list();
    if (list)
        pmc__suggestion_add_candidates(&suggestion, list->names, list->count);
    for (size_t index = 0; (preset = pmc__get_next_user_preset(&index));)
        pmc__suggestion_add_name(&suggestion, preset->name);
    for (size_t index = 0; !error && (source = get_next_event_source(&index));) {
        discard_other_kind(&suggestion);
        error = source->diagnose_unknown ? source->diagnose_unknown(name, &suggestion) : 0;
    }
    if ((!error || error == PMC_ENAME) && strchr(name, ':') && strpbrk(name, WILDCARDS))
        return pmc__fail(PMC_ENAME,
                         "no tracepoint matches \"%s\"; pmc_avail --tracepoints lists them", name);
    if (error)
        return error;
    discard_other_kind(&suggestion);
    if (suggestion.best[0])
        return pmc__fail(PMC_ENAME, "no event is called \"%s\"; did you mean %s?", name,
                         suggestion.best);
    return pmc__fail(PMC_ENAME, "no event is called \"%s\"; pmc_avail lists the names", name);
}
