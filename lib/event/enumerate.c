/* Lists the names of generic events, presets and the components' events. */
#include "definitions/names.h"
#include "event/resolve.h"
#include "util/error.h"

#include <stdio.h>

struct visitor {
    pmc_event_fn *visit;
    void *user;
};

/* Forwards the entry of a generic event, with its PAPI name appended to the aliases. */
static int add_papi_alias(const struct pmc_event_entry *entry, void *context)
{
    const struct visitor *visitor = context;
    const struct preset_name *preset = pmc__find_preset_name(entry->name);
    struct pmc_event_entry extended = *entry;
    char aliases[EVENT_NAME_SIZE];

    if (preset && preset->papi) {
        snprintf(aliases, sizeof aliases, "%s%s%s", entry->aliases, *entry->aliases ? "," : "",
                 preset->papi);
        extended.aliases = aliases;
    }
    return visitor->visit(&extended, visitor->user);
}

static int enumerate_generic_and_presets(pmc_event_fn *visit, void *user)
{
    const struct preset_name *preset;
    const struct event *event;
    int result = pmc__get_core_event_ops()->enumerate_generic(add_papi_alias,
                                                              &(struct visitor){visit, user});

    for (size_t i = 0; !result && (preset = pmc__get_preset_name(i)) && preset->description; i++)
        result = visit(&(struct pmc_event_entry){preset->name, preset->papi ? preset->papi : "",
                                                 preset->description, pmc__get_preset_unit(preset),
                                                 PMC_EVENTS_PORTABLE},
                       user);
    for (size_t i = 0; !result && (event = pmc__get_next_user_preset(&i));)
        result = visit(&(struct pmc_event_entry){event->name, "", event->description, event->unit,
                                                 PMC_EVENTS_PORTABLE},
                       user);
    return result;
}

static int enumerate_components(unsigned kind, pmc_event_fn *visit, void *user)
{
    const struct event_source *source;
    int result = 0;

    for (size_t index = 0; !result && (source = get_next_event_source(&index));) {
        enumerate_fn *enumerate = kind == PMC_EVENTS_PORTABLE ? source->enumerate_portable
                                  : kind == PMC_EVENTS_NATIVE ? source->enumerate_native
                                                              : source->enumerate_tracepoints;
        result = enumerate ? enumerate(visit, user) : 0;
    }
    return result;
}

int pmc_event_enumerate(unsigned kinds, pmc_event_fn *visit, void *user)
{
    int result = 0;

    if (!visit)
        return pmc__fail_static(PMC_EINVAL, "pmc_event_enumerate: argument 'visit' is NULL");
    if (kinds & ~(unsigned)(PMC_EVENTS_PORTABLE | PMC_EVENTS_NATIVE | PMC_EVENTS_TRACEPOINTS))
        return pmc__fail(PMC_EINVAL, "pmc_event_enumerate: unknown bits in 'kinds' (%#x)", kinds);
    if (kinds & PMC_EVENTS_PORTABLE)
        result = enumerate_generic_and_presets(visit, user);
    for (unsigned kind = PMC_EVENTS_PORTABLE; !result && kind <= kinds; kind <<= 1)
        if (kinds & kind)
            result = enumerate_components(kind, visit, user);
    return result;
}
