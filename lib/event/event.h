/* Resolves event names, and parses event lists. All functions are thread-safe. */
#ifndef PMC_LIB_EVENT_EVENT_H
#define PMC_LIB_EVENT_EVENT_H

#include "component/event.h"

/* Resolves one event name of any syntax, with its mode modifiers. The caller frees *event with
 * pmc__event_free(). On failure *event is null. */
int pmc__event_resolve(struct event **event, const char *text);

/* The same, but after PMC_EUNAVAIL or PMC_EPERM *event still holds what is known about the event,
 * such as its description. The caller frees it whatever the result. */
[[nodiscard]] int pmc__event_resolve_partially(struct event **event, const char *text);

/* As pmc__event_resolve_partially(), but an event that has a constant encoding and counts on every
 * core type is resolved only once. *owned is null for such a shared event. Otherwise it equals
 * *event, and the caller may modify it and must free it. */
[[nodiscard]] int pmc__event_resolve_cached(const struct event **event, struct event **owned,
                                            const char *text);

/* Whether an event has a term for this core type of a hybrid CPU. */
bool pmc__event_has_core_type(const struct event *event, const struct core_type *core);

/* Like stpcpy(), but if `name` has perf's term name=LABEL, it copies only the label. */
char *pmc__copy_event_label(char *label, const char *name);

/* The names of a list, in order. Names inside one pair of braces have the same group ID, and every
 * other name has a unique one. A comma inside "PMU/TERMS/" is not a separator. A tracepoint with
 * wildcards is replaced by those that it matches, if there are any. */
struct event_list {
    struct event_list_item {
        char *text;
        unsigned group_id;
    } *items;
    size_t count;
};

/* Whether `text` is a list of one name that needs no trimming. It may be false for such a list. */
bool pmc__is_plain_event_name(const char *text);

int pmc__event_list_parse(struct event_list *list, const char *text);
void pmc__event_list_free(struct event_list *list);

#endif
