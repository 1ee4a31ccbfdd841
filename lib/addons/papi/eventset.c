/* Creation and destruction of event sets, and the table of handles. */
#include "addons/papi/eventset.h"
#include "addons/papi/thread.h"

#include <stdlib.h>

LIST_HEAD(set_list, eventset);

struct eventset *pmc__papi_sets[MAX_SETS];

static struct set_list all_sets;
static int set_count;
static unsigned next_handle;

int pmc__papi_fail_set(int handle)
{
    const struct eventset *set = pmc__papi_find_set(handle, ANY_STATE);

    if (!set)
        return pmc__papi_fail(pmc__papi_is_initialized() ? PAPI_ENOEVST : PAPI_ENOINIT, nullptr);
    if (set->running)
        return pmc__papi_fail(PAPI_EISRUN, nullptr);
    return pmc__papi_fail(PAPI_ENOCMP, "add an event, or call PAPI_assign_eventset_component");
}

static bool allocate_handle(struct eventset *set)
{
    pmc__papi_lock();
    bool has_free_slot = set_count < MAX_SETS;
    if (has_free_slot) {
        while (pmc__papi_sets[next_handle % MAX_SETS])
            next_handle++;
        set->handle = (int)(next_handle++ & INT_MAX);
        pmc__papi_mark_unstarted(set);
        __atomic_store_n(&pmc__papi_sets[(unsigned)set->handle % MAX_SETS], set, __ATOMIC_RELEASE);
        LIST_INSERT_HEAD(&all_sets, set, link);
        set_count++;
    }
    pmc__papi_unlock();
    return has_free_slot;
}

/* The caller holds the lock. */
static void release_handle(struct eventset *set)
{
    __atomic_store_n(&pmc__papi_sets[(unsigned)set->handle % MAX_SETS], nullptr, __ATOMIC_RELEASE);
    LIST_REMOVE(set, link);
    set_count--;
}

int PAPI_create_eventset(int *handle)
{
    if (!pmc__papi_is_initialized())
        return pmc__papi_fail_no_init();
    if (!handle || *handle != PAPI_NULL)
        return pmc__papi_fail(PAPI_EINVAL, "PAPI_create_eventset: the handle must be PAPI_NULL");

    const struct thread *creator = pmc__papi_get_thread();
    struct eventset *set = creator ? malloc(sizeof *set) : nullptr;
    if (!set)
        return pmc__papi_fail(PAPI_ENOMEM, nullptr);
    *set = (struct eventset){.creator = creator->serial};
    if (!allocate_handle(set)) {
        free(set);
        return pmc__papi_fail(PAPI_ENOMEM, "PAPI_create_eventset: 65536 event sets already exist");
    }
    *handle = set->handle;
    return PAPI_OK;
}

static void clear_set(struct eventset *set)
{
    pmc_set_destroy(set->poller);
    pmc_set_destroy(set->counters);
    for (size_t i = 0; i < set->count; i++)
        free(set->events[i].trigger.histograms);
    free(set->events);
    set->poller = set->counters = nullptr;
    set->events = nullptr;
    set->count = 0;
    set->settings = (struct settings){};
    pmc__papi_update_state(set);
}

int PAPI_cleanup_eventset(int handle)
{
    struct eventset *set = pmc__papi_find_set(handle, STOPPED);

    if (!set)
        return pmc__papi_fail_set(handle);
    clear_set(set);
    return PAPI_OK;
}

int PAPI_destroy_eventset(int *handle)
{
    if (!handle)
        return FAIL_NULL(handle);

    struct eventset *set = pmc__papi_find_set(*handle, STOPPED);
    if (!set)
        return pmc__papi_fail_set(*handle);
    if (set->count > 0)
        return pmc__papi_failf(
            PAPI_EINVAL, "PAPI_destroy_eventset: set %d is not empty; call PAPI_cleanup_eventset",
            *handle);
    pmc__papi_lock();
    release_handle(set);
    pmc__papi_unlock();
    if (set->events) /* saves a call for a set that never had an event */
        free(set->events);
    free(set);
    *handle = PAPI_NULL;
    return PAPI_OK;
}

void pmc__papi_destroy_sets(const struct thread *creator)
{
    struct set_list removed_sets = LIST_HEAD_INITIALIZER(removed_sets);
    struct eventset *next;

    pmc__papi_lock();
    for (struct eventset *set = LIST_FIRST(&all_sets); set; set = next) {
        next = LIST_NEXT(set, link);
        if (creator && (set->creator != creator->serial || set->running))
            continue;
        release_handle(set);
        LIST_INSERT_HEAD(&removed_sets, set, link);
    }
    pmc__papi_unlock();

    for (struct eventset *set = LIST_FIRST(&removed_sets); set; set = next) {
        next = LIST_NEXT(set, link);
        clear_set(set);
        free(set);
    }
}

int PAPI_assign_eventset_component(int handle, int component)
{
    struct eventset *set = pmc__papi_find_set(handle, ANY_STATE);

    if (!set)
        return pmc__papi_fail_set(handle);
    if (!pmc__papi_has_component(component))
        return pmc__papi_fail_component();
    if (set->settings.domain)
        return pmc__papi_failf(PAPI_EINVAL, "event set %d already has a component", handle);
    set->settings = pmc__papi_get_settings(set);
    set->settings.component = component;
    set->counted_domain = set->settings.domain;
    return PAPI_OK;
}

int PAPI_get_eventset_component(int handle)
{
    const struct eventset *set = pmc__papi_find_set(handle, WITH_COMPONENT);

    return set ? set->settings.component : pmc__papi_fail_set(handle);
}

void pmc__papi_update_state(struct eventset *set)
{
    const struct settings *settings = &set->settings;

    pmc__papi_mark_unstarted(set);
    set->has_lost_counts = set->needs_conversion = false;
    set->counted_domain = settings->domain;
    set->state_flags = settings->multiplex ? PAPI_MULTIPLEXING : 0;
    set->state_flags |= settings->attached ? PAPI_ATTACHED : 0;
    set->state_flags |= settings->domain && settings->cpu != NO_CPU ? PAPI_CPU_ATTACHED : 0;
    for (size_t i = 0; i < set->count; i++) {
        set->needs_conversion |= set->events[i].scale != 1 || set->events[i].is_gauge ||
                                 set->events[i].is_undeclared_sde;
        set->counted_domain |= set->events[i].ignores_domain ? PAPI_DOM_KERNEL : 0;
        set->state_flags |= set->events[i].trigger.threshold ? PAPI_OVERFLOWING : 0;
        set->state_flags |= set->events[i].trigger.histograms ? PAPI_PROFILING : 0;
    }
}

int PAPI_state(int handle, int *flags)
{
    const struct eventset *set = pmc__papi_find_set(handle, ANY_STATE);

    if (!set)
        return pmc__papi_fail_set(handle);
    if (!flags)
        return pmc__papi_fail(PAPI_EINVAL, "PAPI_state: argument 'flags' is NULL");
    static_assert(PAPI_RUNNING == PAPI_STOPPED + 1);
    *flags = set->state_flags + PAPI_STOPPED + set->running;
    return PAPI_OK;
}
