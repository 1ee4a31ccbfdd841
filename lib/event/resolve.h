/* The steps of name resolution, for the files of lib/event. Names have no mode modifiers unless
 * stated otherwise. */
#ifndef PMC_LIB_EVENT_RESOLVE_H
#define PMC_LIB_EVENT_RESOLVE_H

#include "component/event_source.h"
#include "event/event.h"

#define WILDCARDS "*?[" /* in the name of a tracepoint */

/* The operations of the one event source that has them. */
const struct core_event_ops *pmc__get_core_event_ops(void);

/* The canonical spelling of a generic event, or null if `name` is not one. */
static inline const char *find_generic_name(const char *name)
{
    return pmc__get_core_event_ops()->find_generic_name(name);
}

/* Removes a redundant prefix, and translates a PAPI name. */
const char *pmc__normalize_event_name(const char *name);

/* Copies `text` to `name` without its modifiers and the terms that do not change a count, and
 * stores the modes in *modes. Modifiers that could be a native event's unit mask remain. */
[[nodiscard]] int pmc__split_modes(char name[EVENT_NAME_SIZE], unsigned *modes, const char *text);

/* Removes the modifiers that pmc__split_modes() left in `name`. Returns whether there were any. */
bool pmc__remove_ambiguous_modifiers(char *name);

/* Finds the slashes around the terms of the name that starts at `text`. Returns false if there are
 * none, or if one of `delimiters` precedes them. */
bool pmc__find_terms(const char *text, const char *delimiters, const char **opening,
                     const char **closing);

/* Returns `text` without the terms that do not change a count: either `text` itself or `buffer`. */
const char *pmc__remove_neutral_terms(char buffer[EVENT_NAME_SIZE + 1], const char *text);

/* The generic cache event that perf also accepts under `name`, such as "l1d-read-miss", or null. */
const char *pmc__find_alternative_spelling(const char *name);

/* Resolves a built-in or user-defined preset on every core type, and also sets the event's formula
 * and flags. Returns PMC_EUNAVAIL if no events of this CPU count the preset's quantity; the
 * canonical name and the description are set even then. */
resolve_fn pmc__resolve_preset;

/* Appends a term to a formula of the form "A + 2*B - C". *formula may be null. */
[[nodiscard]] int pmc__append_formula_term(char **formula, int64_t weight, const char *operand);

/* Iterates over the user-defined presets that do not override a built-in one. Start with
 * *index == 0. Null at the end. */
const struct event *pmc__get_next_user_preset(size_t *index);

/* Sets the message for a name that nothing resolves, and returns the error code. */
[[nodiscard]] int pmc__fail_unknown_event(const char *name);

#endif
