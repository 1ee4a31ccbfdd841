/* Event codes: the presets, and one code for each other event name that has been used. */
#ifndef PMC_LIB_ADDONS_PAPI_EVENT_H
#define PMC_LIB_ADDONS_PAPI_EVENT_H

#include "addons/papi/names.h"

/* Never freed or moved, so that it can be looked up by its code without a lock. */
struct event {
    const char *name;
    const char *description; /* for a native event, null until it has been enumerated */
    const char *unit;
    int code;
    int component;
    bool is_listed;                        /* by pmc__papi_list_component() */
    unsigned categories;                   /* PAPI_PRESET_BIT_* flags of a preset */
    bool needs_modes;                      /* its default modes differ from those of a domain */
    int next, next_mask;                   /* codes of the next native event and unit mask, or 0 */
    struct pmc_event_info *info;           /* cached by pmc__papi_describe_event() */
    struct derived_definition *definition; /* for a preset, info->formula in PAPI's format */
};

HIDDEN_EXTERN struct event pmc__papi_presets[PAPI_END_idx];

/* These return null if there is no such event, and record no error. */
struct event *pmc__papi_find_code(int code);
struct event *pmc__papi_find_name(const char *name);

/* Assigns a code to `name` if it has none. Does not check that the event exists. */
int pmc__papi_intern_name(const char *name, struct event **event);

/* Fails unless the library is initialised and `name` can be the name of a single event. */
int pmc__papi_check_name(const char *name);

/* Assigns a code with PAPI_UE_MASK to `name` if it has none, and discards its cached description.
 * `description` must stay valid. */
int pmc__papi_intern_user_event(const char *name, const char *description);

/* Returns the event that is not a preset and has the index `index`, or null. */
struct event *pmc__papi_get_interned_event(int index);

/* Returns the cause for an unknown name: pmc_last_error(), after any error in the user's events
 * file. */
const char *pmc__papi_get_unknown_name_cause(void);

/* Returns a PMC_ error code, and records no error. *info is valid until shutdown. On error, and for
 * an event that cannot be counted, *reason gives the cause; otherwise it is null. */
int pmc__papi_describe_event(struct event *event, const struct pmc_event_info **info,
                             const char **reason);
bool pmc__papi_can_count(struct event *event);
void pmc__papi_free_descriptions(void);

/* Enumerates the native events on first use. Returns their number, or a PAPI error code. */
int pmc__papi_list_natives(void);

/* Whether a native event has the prefix "`pmu`::". */
bool pmc__papi_has_pmu(const char *pmu);

/* Marks the countable events of a component other than perf_event as listed, and returns their
 * number. Sets *reason, which must be null, if an event cannot be counted. */
int pmc__papi_list_component(int component, const char **reason);

#endif
