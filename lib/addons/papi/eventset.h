/* A PAPI event set: a pmc_set, and the data needed to rebuild it with other settings. */
#ifndef PMC_LIB_ADDONS_PAPI_EVENTSET_H
#define PMC_LIB_ADDONS_PAPI_EVENTSET_H

#include "addons/papi/component.h"
#include "addons/papi/event.h"

#include <sys/queue.h>

struct thread;

enum { NO_CPU = -1 };

/* All fields are zero until a component is assigned to the set. */
struct settings {
    int domain, granularity;
    int cpu;           /* or NO_CPU */
    unsigned long tid; /* the attached thread, or else the thread whose children inherit */
    bool attached, inherit, multiplex;
    /* The assigned component, or that of the first event. Adding an event of another component
     * changes COMPONENT_SDE, which makes the set count all threads, to that component. */
    int component;
};

/* The action for every `threshold` counts of an event: a handler call, or a histogram sample. */
struct trigger {
    int threshold; /* 0 if there is no action */
    int flags;
    PAPI_overflow_handler_t handler;
    PAPI_sprofil_t *histograms; /* owned */
    int histogram_count;
    unsigned short random_state[3];
    uint64_t last_polled_count; /* the count when a polled trigger last fired */
};

struct set_event {
    int code;
    bool ignores_domain; /* it could not be restricted to user mode */
    bool is_gauge;
    bool is_undeclared_sde; /* when it was added; it may yet be declared with an unsupported kind */
    double scale;           /* as in struct translation */
    struct trigger trigger;
};

struct eventset {
    int handle;
    int started_handle; /* `handle` if `counters` has counts; see pmc__papi_mark_unstarted() */
    bool running;
    bool needs_conversion; /* see convert_values(); every call then takes its slow path */
    bool has_lost_counts;  /* a PAPI_stop() has failed, so no counts does not mean zeros */
    int counted_domain;    /* settings.domain, and the modes that its events count in addition */
    int state_flags;       /* PAPI_state() flags, except PAPI_RUNNING and PAPI_STOPPED */
    pmc_set *counters;     /* null while the set has no events */
    pmc_set *poller;       /* the timer for PAPI_OVERFLOW_FORCE_SW, if a trigger has that flag */
    struct set_event *events;
    size_t count;
    struct settings settings;
    uint64_t creator; /* serial number of the creating thread */
    LIST_ENTRY(eventset) link;
};

/* Handles increase monotonically, so a stale handle does not match a newer set in its slot. */
constexpr int MAX_SETS = 1 << 16;
HIDDEN_EXTERN struct eventset *pmc__papi_sets[MAX_SETS];

enum required_state : unsigned { ANY_STATE = 0, STOPPED = 1, WITH_COMPONENT = 2 };

ALWAYS_INLINE struct eventset *pmc__papi_get_slot(int handle)
{
    return __atomic_load_n(&pmc__papi_sets[(unsigned)handle % MAX_SETS], __ATOMIC_RELAXED);
}

/* Sends reads to their slow path until the next start. ~handle belongs to another slot, so it
 * matches no handle that selects this set. */
static inline void pmc__papi_mark_unstarted(struct eventset *set)
{
    set->started_handle = ~set->handle;
}

/* Returns null unless `handle` refers to a set that satisfies the flags in `required_state`. Takes
 * no lock and records no error. A relaxed load is sufficient, because the program must synchronise
 * to pass `handle` to this thread. */
ALWAYS_INLINE struct eventset *pmc__papi_find_set(int handle, unsigned required_state)
{
    struct eventset *set = pmc__papi_get_slot(handle);

    if (!set || set->handle != handle || ((required_state & STOPPED) && set->running))
        return nullptr;
    return (required_state & WITH_COMPONENT) && !set->settings.domain ? nullptr : set;
}

/* Records and returns the reason why pmc__papi_find_set() returned null. */
[[gnu::cold]] int pmc__papi_fail_set(int handle);

/* Returns the settings of `set`, or the defaults if it has no component yet. */
static inline struct settings pmc__papi_get_settings(const struct eventset *set)
{
    if (set->settings.domain)
        return set->settings;
    return (struct settings){.domain = READ_ONCE(pmc__papi_default_domain),
                             .granularity = READ_ONCE(pmc__papi_default_granularity),
                             .cpu = NO_CPU};
}

/* Recomputes set->state_flags and set->counted_domain. Call it after each change of the settings,
 * the events or the triggers. */
void pmc__papi_update_state(struct eventset *set);

/* Recreates the counters of a stopped set with `settings`. On error the set is unchanged. */
[[nodiscard]] int pmc__papi_rebuild_set(struct eventset *set, const struct settings *settings);

/* Returns null if `set` does not contain the event `code`. */
struct set_event *pmc__papi_find_set_event(const struct eventset *set, int code);

/* Destroys the stopped sets that `creator` created, or all sets if `creator` is null. */
void pmc__papi_destroy_sets(const struct thread *creator);

#endif
