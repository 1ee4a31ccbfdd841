/* Resolves a name as a generic event, else as a preset, else through the components. */
#include "event/resolve.h"

#include "definitions/cpu.h"
#include "definitions/names.h"
#include "definitions/sum.h"
#include "event/cpu_qualifier.h"
#include "util/error.h"

#include <string.h>

const struct core_event_ops *pmc__get_core_event_ops(void)
{
    for (const struct component *const *component = pmc__components;; component++)
        if ((*component)->event_source && (*component)->event_source->core_ops)
            return (*component)->event_source->core_ops;
}

const char *pmc__normalize_event_name(const char *name)
{
    return pmc__translate_papi_name(pmc__get_core_event_ops()->skip_prefix(name));
}

/* If `resolve` succeeds, appends its event to the fallbacks. Its failure is not an error. */
static void add_fallback(struct event *event, resolve_fn *resolve, const char *name)
{
    struct saved_error saved_error;
    struct event *fallback;

    while (event->fallback)
        event = event->fallback;
    pmc__save_error(&saved_error);
    int result = pmc__event_create(&fallback, event->name, event->modes);
    if (result == 0)
        result = resolve(fallback, name);
    if (result == 0)
        event->fallback = fallback;
    else
        pmc__event_free(fallback);
    if (result < 0)
        pmc__restore_error(&saved_error);
}

/* The CPU's table either replaces a generic event, or gives its fallback. */
static int apply_table(struct event *event, const char *generic_name)
{
    for (size_t i = 0; i < pmc__get_core_type_count(); i++) {
        if (pmc__table_replaces_generic(pmc__get_cpu(i).table, generic_name)) {
            event->term_count = 0;
            return pmc__resolve_preset(event, generic_name);
        }
    }
    add_fallback(event, pmc__resolve_preset, generic_name);
    return 0;
}

static int resolve_in_components(struct event *event, const char *name)
{
    const struct event_source *owner = find_name_owner(name), *source;
    int result = owner ? owner->resolve(event, name) : NO_MATCH;

    for (size_t index = 0; !owner && result >= 0 && (source = get_next_event_source(&index));) {
        if (source->owns_name)
            continue;
        if (result == NO_MATCH)
            result = source->resolve(event, name);
        else
            add_fallback(event, source->resolve, name);
    }
    return result;
}

static int resolve_name(struct event *event, const char *name)
{
    int result = pmc__get_core_event_ops()->resolve_generic(event, name, nullptr);

    if (result == 0 && pmc__has_preset_fallback(event->canonical))
        return apply_table(event, find_generic_name(name));
    if (result == NO_MATCH)
        result = pmc__resolve_preset(event, name);
    if (result != NO_MATCH)
        return result;
    const char *generic_name = pmc__find_alternative_spelling(name);
    return generic_name ? pmc__get_core_event_ops()->resolve_generic(event, generic_name, nullptr)
                        : resolve_in_components(event, name);
}

static int set_default_strings(struct event *event, const char *name)
{
    int error = 0;

    for (; !error && event; event = event->fallback) {
        if (!event->canonical)
            error = pmc__replace_string(&event->canonical, name);
        if (!error && !event->description)
            error = pmc__replace_string(&event->description, "");
        if (!error && !event->formula)
            error = pmc__replace_string(&event->formula, "");
    }
    return error;
}

int pmc__event_resolve_partially(struct event **event, const char *text)
{
    char stripped[EVENT_NAME_SIZE], unqualified[EVENT_NAME_SIZE];
    unsigned modes;
    int cpu;

    *event = nullptr;
    int error =
        pmc__split_modes(stripped, &modes, pmc__split_cpu_qualifier(unqualified, &cpu, text));
    if (!error)
        error = pmc__event_create(event, text, modes);
    if (error)
        return error;

    const char *name = pmc__normalize_event_name(stripped);
    int result = resolve_name(*event, name);
    if (result == NO_MATCH && pmc__remove_ambiguous_modifiers(stripped))
        result = resolve_name(*event, name);
    if (result == NO_MATCH)
        result = pmc__fail_unknown_event(name);
    if (result == 0 && cpu >= 0)
        result = pmc__event_select_cpu(*event, cpu);
    error = set_default_strings(*event, name);
    return error ? error : result;
}

int pmc__event_resolve(struct event **event, const char *text)
{
    int error = pmc__event_resolve_partially(event, text);

    if (error) {
        pmc__event_free(*event);
        *event = nullptr;
    }
    return error;
}

bool pmc__event_has_core_type(const struct event *event, const struct core_type *core)
{
    for (size_t i = 0; i < event->term_count; i++)
        if (event->terms[i].descriptor.core_type == core->name)
            return true;
    return false;
}
