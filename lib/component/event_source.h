/* How a component resolves and enumerates the event names that it owns. All operations are
 * thread-safe, and receive names without mode modifiers. */
#ifndef PMC_LIB_COMPONENT_EVENT_SOURCE_H
#define PMC_LIB_COMPONENT_EVENT_SOURCE_H

#include "component/component.h"
#include "component/event.h"

#include <pmcapi/event.h>

constexpr size_t EVENT_NAME_SIZE = 1024; /* the longest name, with its NUL */

/* A resolver's result for a name that it does not know. It has set no error message, and has not
 * modified the event. */
constexpr int NO_MATCH = 1;

/* Adds the terms of `name` to an empty event, and sets its unit, scale, canonical name and
 * description where the defaults do not apply. Returns 0, NO_MATCH or an error. */
typedef int resolve_fn(struct event *event, const char *name);

/* Calls `visit` for each name, and returns the first result that is not 0. */
typedef int enumerate_fn(pmc_event_fn *visit, void *user);

struct suggestion;

/* The first component in the registry that knows a name resolves it. Each later component that
 * knows the name adds a fallback. Only `resolve` is required. */
struct event_source {
    resolve_fn *resolve;
    /* Whether the name can only be this source's, so that no other is asked. A source that has this
     * operation resolves no other names. */
    bool (*owns_name)(const char *name);
    enumerate_fn *enumerate_portable, *enumerate_native, *enumerate_tracepoints;

    /* Called for a name that nothing resolves, after all portable and native names have been added
     * to `suggestion`. It may add more. Returns 0, or an error that explains the name better. */
    int (*diagnose_unknown)(const char *name, struct suggestion *suggestion);

    const struct core_event_ops *core_ops; /* exactly one source has these */
};

/* The events from which presets are built. Generic events, such as "cycles", have the same name on
 * every CPU. They are resolved before presets, so a definitions file cannot redefine them. */
struct core_event_ops {
    /* Returns `name` without a prefix that does not change its meaning. */
    const char *(*skip_prefix)(const char *name);

    /* The canonical spelling of a generic event ("cycles" for "CPU-Cycles"), or null. */
    const char *(*find_generic_name)(const char *name);

    /* As resolve_fn, for the core type `only`, or for all core types if that is null. */
    int (*resolve_generic)(struct event *event, const char *name, const struct core_type *only);
    enumerate_fn *enumerate_generic;

    /* Adds a term for a raw code from a vendor table. If `is_arm_code` is set, the code is an Arm
     * event number, and the result is NO_MATCH if the core does not implement it. */
    int (*add_raw_code)(struct event *event, const struct core_type *core, uint64_t code,
                        int64_t weight, bool is_arm_code);
};

/* Iterates over the event sources in registry order. Start with *index == 0. Null at the end. */
static inline const struct event_source *get_next_event_source(size_t *index)
{
    while (pmc__components[*index] && !pmc__components[*index]->event_source)
        ++*index;
    return pmc__components[*index] ? pmc__components[(*index)++]->event_source : nullptr;
}

/* Returns null if no source owns `name`. */
static inline const struct event_source *find_name_owner(const char *name)
{
    const struct event_source *source;

    for (size_t index = 0; (source = get_next_event_source(&index));)
        if (source->owns_name && source->owns_name(name))
            break;
    return source;
}

#endif
