/* Enumerates the presets, the native events and their unit masks, one code for each call. */
#include "addons/papi/component.h"
#include "addons/papi/event.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Written only by list_once(). */
static struct {
    int first, count, error;
    struct event *last, *last_mask;
} native_list;

/* Interns `name` and stores its description and unit. *event is null if it was already listed. */
static int intern_entry(const char *name, const struct pmc_event_entry *entry, struct event **event)
{
    int error = pmc__papi_intern_name(name, event);

    if (error || (*event)->description) {
        *event = nullptr;
        return error;
    }

    char *strings = malloc(strlen(entry->description) + strlen(entry->unit) + 2);
    if (!strings)
        return pmc__papi_fail(PAPI_ENOMEM, nullptr);
    char *unit = stpcpy(strings, entry->description) + 1;
    stpcpy(unit, entry->unit);
    pmc__papi_lock();
    (*event)->description = strings;
    (*event)->unit = unit;
    pmc__papi_unlock();
    return PAPI_OK;
}

static int append_event(const char *name, const struct pmc_event_entry *entry)
{
    struct event *event;
    int error = intern_entry(name, entry, &event);

    if (error || !event)
        return error;
    *(native_list.last ? &native_list.last->next : &native_list.first) = event->code;
    native_list.last = native_list.last_mask = event;
    native_list.count++;
    return PAPI_OK;
}

static int append_mask(const struct pmc_event_entry *entry)
{
    struct event *event;
    int error = intern_entry(entry->name, entry, &event);

    if (error || !event || !native_list.last_mask)
        return error;
    native_list.last_mask->next_mask = event->code;
    native_list.last_mask = event;
    return PAPI_OK;
}

/* libpmcapi enumerates "pmu::EVENT:MASK" consecutively for each event. PAPI enumerates
 * "pmu::EVENT", and its unit masks in a separate list. */
static int visit_entry(const struct pmc_event_entry *entry, void *)
{
    char name[EVENT_NAME_SIZE];
    char description[PAPI_HUGE_STR_LEN];
    struct pmc_event_entry event = *entry;

    COPY_STRING(name, entry->name);
    char *pmu_end = strstr(name, "::");
    char *mask = pmu_end ? strchr(pmu_end + 2, ':') : nullptr;
    if (mask) {
        *mask = '\0';
        COPY_STRING(description, entry->description); /* "EVENT DESCRIPTION: MASK DESCRIPTION" */
        *strchrnul(description, ':') = '\0';
        event.description = description;
    }
    native_list.error = append_event(name, &event);
    if (mask && !native_list.error)
        native_list.error = append_mask(entry);
    return native_list.error;
}

static void list_once(void)
{
    int error = pmc_event_enumerate(PMC_EVENTS_NATIVE, visit_entry, nullptr);

    /* If libpfm4 is missing, the list is shorter. Adding a libpfm4 event then reports the cause. */
    if (error != PMC_ENOMEM && !native_list.error)
        error = pmc_event_enumerate(PMC_EVENTS_PORTABLE, visit_entry, nullptr);
    if (error && !native_list.error)
        native_list.error = pmc__papi_fail_pmc(error);
}

int pmc__papi_list_natives(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, list_once);
    return native_list.error ? native_list.error : native_list.count;
}

[[gnu::noinline]] static int get_next_native(int *code, int modifier)
{
    int native_count = pmc__papi_list_natives();
    const struct event *event = pmc__papi_find_code(*code);
    int next = 0;

    if (native_count < 0)
        return native_count;
    if (modifier == PAPI_ENUM_FIRST)
        next = native_list.first;
    else if (modifier == PAPI_ENUM_EVENTS)
        next = event ? event->next : 0;
    else if (modifier == PAPI_NTV_ENUM_UMASKS)
        next = event ? event->next_mask : 0;
    else
        return pmc__papi_record_error(PAPI_ENOSUPP, "only events and unit masks can be enumerated");
    if (!next || pmc__papi_is_disabled(COMPONENT_PERF_EVENT))
        return pmc__papi_record_error(PAPI_ENOEVNT, nullptr);
    *code = next;
    return PAPI_OK;
}

bool pmc__papi_has_pmu(const char *pmu)
{
    size_t length = strlen(pmu);
    int code = pmc__papi_list_natives() > 0 ? native_list.first : 0;

    for (const struct event *event; (event = pmc__papi_find_code(code)); code = event->next)
        if (strncasecmp(event->name, pmu, length) == 0 && event->name[length] == ':')
            return true;
    return false;
}

struct component_listing {
    int count;
    const char **reason;
};

static void list_component_event(const char *name, void *context)
{
    struct component_listing *listing = context;
    const struct pmc_event_info *info;
    struct event *event;
    const char *reason;

    if (pmc__papi_intern_name(name, &event) != PAPI_OK ||
        pmc__papi_describe_event(event, &info, &reason) != 0)
        return;
    *listing->reason = *listing->reason ?: reason;
    listing->count += !reason;
    WRITE_ONCE(event->is_listed, !reason);
}

int pmc__papi_list_component(int component, const char **reason)
{
    struct component_listing listing = {.reason = reason};

    pmc__papi_list_component_names(component, list_component_event, &listing);
    return listing.count;
}

/* Enumerates the user-defined events, or those of a component other than perf_event. */
SLOW_PATH static int get_next_interned(int *code, int modifier, int component)
{
    int index = modifier == PAPI_ENUM_FIRST ? 0 : (*code & PAPI_UE_AND_MASK) + 1;
    bool is_user_defined = IS_USER_DEFINED(*code);
    bool is_available_only = modifier == PAPI_PRESET_ENUM_AVAIL;

    if (modifier == PAPI_ENUM_FIRST && !is_user_defined)
        pmc__papi_list_component(component, &(const char *){});
    if (modifier != PAPI_ENUM_FIRST && modifier != PAPI_ENUM_EVENTS && !is_available_only)
        return pmc__papi_record_error(PAPI_ENOEVNT, nullptr);
    for (struct event *event; (event = pmc__papi_get_interned_event(index)); index++) {
        if ((is_user_defined ? IS_USER_DEFINED(event->code)
                             : event->component == component && READ_ONCE(event->is_listed)) &&
            (!is_available_only || pmc__papi_can_count(event))) {
            *code = event->code;
            return PAPI_OK;
        }
    }
    return pmc__papi_record_error(PAPI_ENOEVNT, nullptr);
}

static bool matches_modifier(struct event *preset, int modifier)
{
    if (modifier == PAPI_ENUM_EVENTS || modifier == PAPI_ENUM_FIRST ||
        modifier == PAPI_PRESET_ENUM_CPU)
        return true;
    if (modifier >= PAPI_PRESET_ENUM_MSC && modifier <= PAPI_PRESET_ENUM_FP)
        return preset->categories & 1U << modifier;
    return modifier != PAPI_PRESET_ENUM_FIRST_COMP && pmc__papi_can_count(preset);
}

SLOW_PATH static int search_presets(int *code, int index, int modifier)
{
    for (; index < PAPI_END_idx; index++) {
        if (matches_modifier(&pmc__papi_presets[index], modifier)) {
            *code = pmc__papi_presets[index].code;
            return PAPI_OK;
        }
    }
    return pmc__papi_record_error(PAPI_ENOEVNT, nullptr);
}

static int get_next_preset(int *code, int modifier)
{
    int index = (*code & PAPI_UE_AND_MASK) + 1;

    if (modifier != PAPI_ENUM_EVENTS || index >= PAPI_END_idx)
        return search_presets(code, modifier == PAPI_ENUM_FIRST ? 0 : index, modifier);
    *code = PAPI_PRESET_MASK | index;
    return PAPI_OK;
}

int PAPI_enum_cmp_event(int *code, int modifier, int component)
{
    if (!code)
        return FAIL_NULL(code);
    if (!pmc__papi_has_component(component))
        return pmc__papi_fail_component();
    if (IS_USER_DEFINED(*code) || (IS_NATIVE(*code) && component != COMPONENT_PERF_EVENT))
        return get_next_interned(code, modifier, component);
    if (IS_PRESET(*code))
        return get_next_preset(code, modifier);
    if (IS_NATIVE(*code))
        return get_next_native(code, modifier);
    return pmc__papi_failf(PAPI_EINVAL,
                           "PAPI_enum_event: code %#x is not an event code; start from "
                           "PAPI_PRESET_MASK or PAPI_NATIVE_MASK",
                           (unsigned)*code);
}

int PAPI_enum_event(int *code, int modifier)
{
    const struct event *event = code && modifier != PAPI_ENUM_FIRST && IS_NATIVE(*code)
                                    ? pmc__papi_find_code(*code)
                                    : nullptr;

    return PAPI_enum_cmp_event(code, modifier, event ? event->component : COMPONENT_PERF_EVENT);
}
