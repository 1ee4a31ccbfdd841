/* Adding and removing the events of a set, and building its pmc_set from events and settings. */
#include "addons/papi/sde.h"
#include "addons/papi/trigger.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SCOPE_SIZE = 32 };

static const char *format_scope(const struct settings *settings, char buffer[SCOPE_SIZE])
{
    if (settings->attached && settings->granularity == PAPI_GRN_PROC)
        snprintf(buffer, SCOPE_SIZE, "pid:%lu", settings->tid);
    else if (settings->attached)
        snprintf(buffer, SCOPE_SIZE, "tid:%lu%s", settings->tid, settings->inherit ? "+" : "");
    else if (settings->cpu != NO_CPU)
        snprintf(buffer, SCOPE_SIZE, "cpu:%d", settings->cpu);
    else if (settings->granularity == PAPI_GRN_SYS)
        snprintf(buffer, SCOPE_SIZE, "cpu:%d", sched_getcpu());
    else if (settings->granularity == PAPI_GRN_SYS_CPU)
        return "system";
    else if (settings->granularity == PAPI_GRN_PROC || settings->component == COMPONENT_SDE)
        return "process";
    else if (settings->inherit)
        snprintf(buffer, SCOPE_SIZE, "tid:%lu+", settings->tid);
    else
        return nullptr;
    return buffer;
}

static int create_counters(const struct settings *settings, pmc_set **counters)
{
    char buffer[SCOPE_SIZE];
    struct pmc_set_opts opts = {.size = sizeof opts,
                                .scope = format_scope(settings, buffer),
                                .flags = settings->multiplex ? PMC_MULTIPLEX : 0};

    if (settings->attached && settings->cpu != NO_CPU)
        return pmc__papi_fail(PAPI_ECOMBO, "a set cannot be attached to both a thread and a CPU");

    int error = pmc_set_create(counters, &opts);
    return error ? pmc__papi_fail_pmc(error) : PAPI_OK;
}

/* Whether `name` has a mode qualifier such as ":u", ":uk" or ":k=1", which overrides the domain. */
static bool has_mode_qualifier(const char *name)
{
    for (; (name = strpbrk(name, ":/")); name++) {
        size_t length = strspn(name + 1, "ukUK");

        if (length > 0 && strchr(":=", name[1 + length]))
            return true;
    }
    return false;
}

/* The domain applies only to hardware events and page faults. Clocks ignore the mode, and context
 * switches would read 0 in user mode. */
static bool follows_domain(const struct pmc_event_info *info)
{
    static const char *const faults[] = {"page-faults", "minor-faults", "major-faults"};

    for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
        if (strcmp(info->canonical, faults[i]) == 0)
            return true;
    return info->flags & PMC_EVENT_HARDWARE;
}

static const char *get_domain_modes(int domain)
{
    if (!(domain & PAPI_DOM_KERNEL))
        return "u";
    return domain & PAPI_DOM_USER ? "uk" : "k";
}

static int add_name(pmc_set *counters, const char *name)
{
    int error = pmc_set_add(counters, name);

    if (error == PMC_ENAME)
        return pmc__papi_fail(PAPI_ENOEVNT, pmc__papi_get_unknown_name_cause());
    if (error == PMC_EINVAL || (error == PMC_ELIMIT && pmc_set_size(counters) < PMC_MAX_EVENTS))
        return pmc__papi_fail(PAPI_ENOEVNT, pmc_last_error());
    return error ? pmc__papi_fail_pmc(error) : PAPI_OK;
}

/* PAPI_DOM_USER is the default and need not be an explicit request, so an event that cannot be
 * restricted to user mode falls back to its default modes, and sets *ignores_domain. */
static int add_with_modes(pmc_set *counters, const char *name, int domain, bool *ignores_domain)
{
    char qualified_name[EVENT_NAME_SIZE + sizeof ":uk"];

    snprintf(qualified_name, sizeof qualified_name, "%s:%s", name, get_domain_modes(domain));
    if (domain != PAPI_DOM_USER)
        return add_name(counters, qualified_name);
    *ignores_domain = pmc_set_add(counters, qualified_name) != 0;
    return *ignores_domain ? add_name(counters, name) : PAPI_OK;
}

/* The type of an event is known only after it has been added. So on first use, an event that needs
 * a mode qualifier is added, removed and added again. *needs_modes caches that result. */
static int add_in_domain(pmc_set *counters, const char *name, int domain, bool *needs_modes,
                         struct set_event *set_event)
{
    struct translation translation;
    const char *reason = pmc__papi_translate_name(name, &translation);
    char *base_name = translation.name;
    bool *ignores_domain = &set_event->ignores_domain;

    if (reason)
        return pmc__papi_fail(PAPI_ENOEVNT, reason);
    set_event->scale = translation.scale;
    *ignores_domain = false;
    if (READ_ONCE(*needs_modes))
        return add_with_modes(counters, base_name, domain, ignores_domain);

    int error = add_name(counters, base_name);
    if (error)
        return error;

    const struct pmc_event_info *info = pmc_set_event(counters, pmc_set_size(counters) - 1);
    if (!follows_domain(info) || strcmp(info->modes, get_domain_modes(domain)) == 0 ||
        has_mode_qualifier(base_name))
        return PAPI_OK;
    WRITE_ONCE(*needs_modes,
               strcmp(base_name, info->name) == 0); /* false if the name has whitespace */
    COPY_STRING(translation.name, info->name);
    error = pmc_set_remove(counters, base_name);
    return error ? pmc__papi_fail_pmc(error)
                 : add_with_modes(counters, base_name, domain, ignores_domain);
}

/* Omits the event `skipped`, which may be null. */
static int build_counters(struct eventset *set, const struct settings *settings,
                          const struct set_event *skipped, pmc_set **counters)
{
    bool ignores_domain[PMC_MAX_EVENTS];
    int error = create_counters(settings, counters);

    if (error)
        return error;
    for (size_t i = 0; !error && i < set->count; i++) {
        const struct set_event *set_event = &set->events[i];
        struct event *event = pmc__papi_find_code(set_event->code);

        struct set_event added = {};

        if (set_event != skipped)
            error = add_in_domain(*counters, event->name, settings->domain, &event->needs_modes,
                                  &added);
        ignores_domain[i] = added.ignores_domain;

        if (!error && set_event != skipped && set_event->trigger.threshold)
            error = pmc__papi_arm_trigger(set, *counters, pmc_set_size(*counters) - 1,
                                          &set_event->trigger);
    }
    for (size_t i = 0; !error && i < set->count; i++)
        set->events[i].ignores_domain = ignores_domain[i];
    if (error)
        pmc_set_destroy(*counters);
    return error;
}

/* An empty set has no pmc_set, so that a forked child can use it. */
static void replace_counters(struct eventset *set, pmc_set *counters)
{
    if (counters != set->counters)
        pmc_set_destroy(set->counters);
    if (pmc_set_size(counters) == 0) {
        pmc_set_destroy(counters);
        counters = nullptr;
    }
    set->counters = counters;
}

/* Whether `settings` are known to be valid without creating a set, which would parse the scope. */
static bool is_trivially_valid(const struct settings *settings)
{
    if (settings->cpu != NO_CPU || settings->granularity != PAPI_GRN_THR)
        return false;
    return !settings->attached ||
           (settings->tid > 0 && settings->tid <= INT_MAX && getpgid((pid_t)settings->tid) >= 0);
}

int pmc__papi_rebuild_set(struct eventset *set, const struct settings *settings)
{
    pmc_set *counters = nullptr;
    int error = set->count == 0 && is_trivially_valid(settings)
                    ? PAPI_OK
                    : build_counters(set, settings, nullptr, &counters);

    if (error)
        return error;
    replace_counters(set, counters);
    set->settings = *settings;
    pmc__papi_update_state(set);
    return PAPI_OK;
}

struct set_event *pmc__papi_find_set_event(const struct eventset *set, int code)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->events[i].code == code)
            return &set->events[i];
    return nullptr;
}

static int reserve_set_event(struct eventset *set, const struct event *event, int component)
{
    if (pmc__papi_is_disabled(component))
        return pmc__papi_fail(PAPI_ECMP_DISABLED, nullptr);
    if (event && pmc__papi_find_set_event(set, event->code))
        return pmc__papi_failf(PAPI_ECNFLCT, "the event set already contains %s", event->name);

    struct set_event *events = realloc(set->events, (set->count + 1) * sizeof *events);
    if (!events)
        return pmc__papi_fail(PAPI_ENOMEM, nullptr);
    set->events = events;
    return PAPI_OK;
}

/* PAPI's sde counters are process-wide, but other events must not be counted in that scope. */
static int select_component(struct eventset *set, int component, struct settings *settings)
{
    if (set->count > 0 && (settings->component != COMPONENT_SDE || component == COMPONENT_SDE))
        return PAPI_OK;
    settings->component = component;
    return set->count > 0 ? pmc__papi_rebuild_set(set, settings) : PAPI_OK;
}

/* `event` is null if `name` has no code yet. A code is assigned only if the event can be added. */
static int add_event(struct eventset *set, const char *name, struct event *event)
{
    struct settings settings = pmc__papi_get_settings(set);
    int component = event ? event->component : pmc__papi_get_name_component(name);
    int error = reserve_set_event(set, event, component);

    pmc__papi_mark_unstarted(set); /* even a failed add may discard the counts */

    if (!error)
        error = select_component(set, component, &settings);

    pmc_set *counters = set->counters;
    if (!error && !counters)
        error = create_counters(&settings, &counters);
    if (error)
        return error;

    bool needs_modes = event && READ_ONCE(event->needs_modes);
    struct set_event *set_event = &set->events[set->count];
    *set_event = (struct set_event){};
    error = add_in_domain(counters, name, settings.domain, &needs_modes, set_event);
    if (!error && !event)
        error = pmc__papi_intern_name(name, &event);
    if (!error) {
        WRITE_ONCE(event->needs_modes, needs_modes);
        set_event->code = event->code;
        set_event->is_undeclared_sde =
            component == COMPONENT_SDE && !pmc__papi_is_declared_sde(name + SDE_PREFIX_LENGTH);
        set_event->is_gauge = pmc_set_event(counters, set->count)->flags & PMC_EVENT_GAUGE;
        set->count++;
        set->settings = settings;
        pmc__papi_update_state(set);
    } else if (pmc_set_size(counters) > set->count) {
        pmc_set_remove(counters, pmc_set_event(counters, set->count)->name);
    }
    replace_counters(set, counters);
    return error;
}

int PAPI_add_event(int handle, int code)
{
    struct event *event = pmc__papi_find_code(code);
    struct eventset *set = pmc__papi_find_set(handle, STOPPED);

    if (!set)
        return pmc__papi_fail_set(handle);
    if (!event)
        return pmc__papi_failf(code & PAPI_UE_MASK ? PAPI_ENOEVNT : PAPI_EINVAL,
                               "PAPI_add_event: no event has code %#x", (unsigned)code);
    return add_event(set, event->name, event);
}

int PAPI_add_named_event(int handle, const char *name)
{
    struct eventset *set = pmc__papi_find_set(handle, STOPPED);

    if (!set)
        return pmc__papi_fail_set(handle);

    int error = pmc__papi_check_name(name);
    return error ? error : add_event(set, name, pmc__papi_find_name(name));
}

/* pmc_set_remove() removes the first event with a given name, and the domain can turn "X" into a
 * duplicate of "X:u". */
static bool has_earlier_duplicate(const pmc_set *counters, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (strcasecmp(pmc_set_event(counters, i)->name, pmc_set_event(counters, index)->name) == 0)
            return true;
    return false;
}

static int remove_set_event(struct eventset *set, struct set_event *set_event)
{
    size_t index = (size_t)(set_event - set->events);
    pmc_set *counters = set->counters;
    int error;

    if (has_earlier_duplicate(counters, index))
        error = build_counters(set, &set->settings, set_event, &counters);
    else if ((error = pmc_set_remove(counters, pmc_set_event(counters, index)->name)))
        error = pmc__papi_fail_pmc(error);
    if (error)
        return error;
    replace_counters(set, counters);
    free(set_event->trigger.histograms);
    memmove(set_event, set_event + 1, (--set->count - index) * sizeof *set_event);

    pmc__papi_destroy_idle_poller(set);
    pmc__papi_update_state(set);
    return PAPI_OK;
}

int PAPI_remove_event(int handle, int code)
{
    struct eventset *set = pmc__papi_find_set(handle, STOPPED);

    if (!set)
        return pmc__papi_fail_set(handle);

    struct set_event *set_event = pmc__papi_find_set_event(set, code);
    if (!set_event)
        return pmc__papi_failf(PAPI_EINVAL, "event set %d has no event with code %#x", handle,
                               (unsigned)code);
    return remove_set_event(set, set_event);
}

int PAPI_remove_named_event(int handle, const char *name)
{
    int code = 0;
    int error = PAPI_event_name_to_code(name, &code);

    return error ? error : PAPI_remove_event(handle, code);
}

static int apply_to_each(int (*change)(int, int), int handle, const int *codes, int count)
{
    if (!codes || count <= 0)
        return pmc__papi_fail(PAPI_EINVAL, "argument 'codes' is NULL, or 'count' is less than 1");
    for (int i = 0; i < count; i++) {
        int error = change(handle, codes[i]);

        if (error)
            return i > 0 ? i : error;
    }
    return PAPI_OK;
}

int PAPI_add_events(int handle, int *codes, int count)
{
    return apply_to_each(PAPI_add_event, handle, codes, count);
}

int PAPI_remove_events(int handle, int *codes, int count)
{
    return apply_to_each(PAPI_remove_event, handle, codes, count);
}

int PAPI_num_events(int handle)
{
    const struct eventset *set = pmc__papi_find_set(handle, ANY_STATE);

    return set ? (int)set->count : pmc__papi_fail_set(handle);
}

int PAPI_list_events(int handle, int *codes, int *count)
{
    const struct eventset *set = pmc__papi_find_set(handle, ANY_STATE);

    if (!set)
        return pmc__papi_fail_set(handle);
    if (!count || *count < 0 || (*count > 0 && !codes))
        return pmc__papi_fail(PAPI_EINVAL,
                              "PAPI_list_events: 'codes' or 'count' is NULL or invalid");

    size_t capacity = (size_t)*count;
    const struct set_event *set_event = set->events;
    for (size_t remaining = set->count < capacity ? set->count : capacity; remaining > 0;
         remaining--)
        *codes++ = set_event++->code;
    *count = (int)set->count;
    return PAPI_OK;
}
