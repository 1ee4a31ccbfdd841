/* Conversion between event names and codes, and queries of availability. */
#include "addons/papi/event.h"
#include "addons/papi/component.h"
#include "addons/papi/user_events.h"
#include "util/concurrent_table.h"

#include <stdlib.h>
#include <string.h>

constexpr int MAX_NATIVES = 1 << 17;
constexpr size_t PREFIX_LENGTH = sizeof "PAPI_" - 1;

struct native {
    struct concurrent_table_link link;
    struct event event;
    char name[];
};

/* Entries are only added, with the lock held, and are read without the lock. */
static struct native *natives[MAX_NATIVES];
static int native_count;
static struct concurrent_table natives_by_name;

static int get_native_count(void)
{
    return __atomic_load_n(&native_count, __ATOMIC_ACQUIRE);
}

/* Event names are case-insensitive. */
static uint32_t hash_name(const char *name)
{
    uint32_t hash = 0;

    while (*name)
        hash = hash * 31 + ((unsigned char)*name++ | 0x20);
    return hash;
}

static bool has_name(const void *native, const void *name)
{
    return strcasecmp(name, ((const struct native *)native)->name) == 0;
}

struct event *pmc__papi_get_interned_event(int index)
{
    return index < get_native_count() ? &natives[index]->event : nullptr;
}

struct event *pmc__papi_find_code(int code)
{
    int index = code & PAPI_UE_AND_MASK;

    if (IS_PRESET(code))
        return index < PAPI_END_idx ? &pmc__papi_presets[index] : nullptr;

    struct event *event = pmc__papi_get_interned_event(index);
    return event && event->code == code ? event : nullptr;
}

static struct event *find_preset(const char *name)
{

    if (strncasecmp(name, "PAPI_", PREFIX_LENGTH) != 0)
        return nullptr;

    /* Comparing the first two letters, in any case, avoids most calls of strcasecmp(). */
    int first = name[PREFIX_LENGTH] | 0x20,
        second = name[PREFIX_LENGTH] ? name[PREFIX_LENGTH + 1] | 0x20 : 0;
    for (int i = 0; i < PAPI_END_idx; i++) {
        const char *suffix = pmc__papi_presets[i].name + PREFIX_LENGTH;

        if ((suffix[0] | 0x20) == first && (suffix[1] | 0x20) == second &&
            strcasecmp(name + PREFIX_LENGTH, suffix) == 0)
            return &pmc__papi_presets[i];
    }
    return nullptr;
}

struct event *pmc__papi_find_name(const char *name)
{
    struct event *preset = find_preset(name);

    if (preset)
        return preset;

    struct native *native =
        concurrent_table_find(&natives_by_name, hash_name(name), has_name, name);
    return native ? &native->event : nullptr;
}

static struct event *add_native(const char *name, int mask)
{
    size_t size = strlen(name) + 1;
    struct native *native = native_count < MAX_NATIVES ? calloc(1, sizeof *native + size) : nullptr;

    if (!native)
        return nullptr;
    native->event.name = memcpy(native->name, name, size);
    native->event.code = mask | native_count;
    native->event.component = pmc__papi_get_name_component(name);
    natives[native_count] = native;
    __atomic_store_n(&native_count, native_count + 1, __ATOMIC_RELEASE);
    pmc__concurrent_table_insert(&natives_by_name, hash_name(name), &native->link);
    return &native->event;
}

static int intern_event(const char *name, int mask, struct event **event)
{
    pmc__papi_lock();
    *event = pmc__papi_find_name(name);
    if (!*event)
        *event = add_native(name, mask);
    pmc__papi_unlock();
    if (*event)
        return PAPI_OK;
    return pmc__papi_fail(PAPI_ENOMEM, "out of memory, or more than 131072 different event names");
}

int pmc__papi_intern_name(const char *name, struct event **event)
{
    return intern_event(name, PAPI_NATIVE_MASK, event);
}

static void free_description(struct event *event)
{
    if (!event->info)
        return;
    pmc_event_info_destroy(event->info);
    free(event->definition);
    event->info = nullptr;
    event->definition = nullptr;
}

int pmc__papi_intern_user_event(const char *name, const char *description)
{
    struct event *event;
    int error = intern_event(name, PAPI_UE_MASK, &event);

    if (error)
        return error;
    pmc__papi_record_error(PAPI_OK, nullptr); /* the last cause may be in the description */
    free_description(event);
    WRITE_ONCE(event->needs_modes, false);
    if (*description || !event->description) {
        event->description = description;
        event->unit = "count";
    }
    return PAPI_OK;
}

const char *pmc__papi_get_unknown_name_cause(void)
{
    const char *file_error = pmc__papi_get_user_file_error();

    return file_error ? pmc__papi_format_cause("%s (PAPI_USER_EVENTS_FILE); %s", file_error,
                                               pmc_last_error())
                      : pmc_last_error();
}

static int describe_name(const char *name, struct pmc_event_info **info, const char **reason)
{
    struct translation translation;

    if ((*reason = pmc__papi_translate_name(name, &translation)))
        return PMC_ENAME;

    int error = pmc_event_describe(info, translation.name, nullptr);
    if (error)
        *reason = error == PMC_ENAME ? pmc__papi_get_unknown_name_cause() : pmc_last_error();
    return error;
}

/* An unknown name is a negative result. Only a lack of resources is an error for the debug level.
 */
static int fail_unresolved(int pmc_error, const char *reason)
{
    if (pmc_error == PMC_ENOMEM || pmc_error == PMC_EFILES || pmc_error == PMC_ESYSTEM)
        return pmc__papi_fail_pmc(pmc_error);
    return pmc__papi_record_error(PAPI_ENOEVNT, reason);
}

/* The terms of "pmu/a=1,b=2/" also contain commas, so libpmcapi has to parse the name. */
static int check_not_list(const char *name)
{
    const char *reason;
    struct pmc_event_info *info = nullptr;
    int error = describe_name(name, &info, &reason);

    pmc_event_info_destroy(info);
    return error ? fail_unresolved(error, reason) : PAPI_OK;
}

int pmc__papi_check_name(const char *name)
{
    if (!pmc__papi_is_initialized())
        return pmc__papi_fail_no_init();
    if (!name || !*name)
        return pmc__papi_fail(PAPI_EINVAL, "argument 'name' is NULL or empty");
    if (strnlen(name, EVENT_NAME_SIZE) == EVENT_NAME_SIZE)
        return pmc__papi_fail(PAPI_ENOEVNT, "argument 'name' is longer than 1023 bytes");
    return strpbrk(name, ",{}\r\n") ? check_not_list(name) : PAPI_OK;
}

/* Takes ownership of `info`. Returns the cached description, which may be another thread's. */
static const struct pmc_event_info *cache_info(struct event *event, struct pmc_event_info *info)
{
    if (!PUBLISH_IF_NULL(event->info, info))
        pmc_event_info_destroy(info);
    return __atomic_load_n(&event->info, __ATOMIC_ACQUIRE);
}

int pmc__papi_describe_event(struct event *event, const struct pmc_event_info **info,
                             const char **reason)
{
    *info = __atomic_load_n(&event->info, __ATOMIC_ACQUIRE);
    if (!*info) {
        struct pmc_event_info *new_info;
        int error = describe_name(event->name, &new_info, reason);

        if (error)
            return error;
        *info = cache_info(event, new_info);
    }
    *reason = pmc__papi_is_disabled(event->component) ? PAPI_strerror(PAPI_ECMP_DISABLED)
                                                      : (*info)->reason;
    return 0;
}

bool pmc__papi_can_count(struct event *event)
{
    const struct pmc_event_info *info;
    const char *reason;

    return pmc__papi_describe_event(event, &info, &reason) == 0 && !reason;
}

void pmc__papi_free_descriptions(void)
{
    for (int i = 0; i < PAPI_END_idx; i++)
        free_description(&pmc__papi_presets[i]);
    for (int i = 0; i < native_count; i++)
        free_description(&natives[i]->event);
}

int PAPI_event_name_to_code(const char *name, int *code)
{
    int error = code ? pmc__papi_check_name(name) : FAIL_NULL(code);

    if (error)
        return error;

    struct event *event = pmc__papi_find_name(name);
    if (!event) {
        struct pmc_event_info *info;
        const char *reason;

        error = describe_name(name, &info, &reason);
        if (error)
            return fail_unresolved(error, reason);
        error = pmc__papi_intern_name(name, &event);
        if (error) {
            pmc_event_info_destroy(info);
            return error;
        }
        cache_info(event, info);
    }
    *code = event->code;
    return PAPI_OK;
}

int PAPI_event_code_to_name(int code, char *name)
{
    const struct event *event = pmc__papi_find_code(code);

    if (!pmc__papi_is_initialized())
        return pmc__papi_fail_no_init();
    if (!name)
        return FAIL_NULL(name);
    if (!event)
        return pmc__papi_record_error(IS_PRESET(code) ? PAPI_ENOTPRESET : PAPI_ENOEVNT, nullptr);
    if (!pmc__papi_copy_string(name, PAPI_MAX_STR_LEN, event->name))
        return pmc__papi_fail(PAPI_EBUF,
                              "'name' was truncated; PAPI_get_event_info gives the full name");
    return PAPI_OK;
}

int PAPI_query_event(int code)
{
    struct event *event = pmc__papi_find_code(code);
    const struct pmc_event_info *info;

    if (!pmc__papi_is_initialized())
        return pmc__papi_fail_no_init();
    if (!event)
        return pmc__papi_record_error(IS_PRESET(code) ? PAPI_ENOTPRESET : PAPI_ENOEVNT, nullptr);

    const char *reason;
    int error = pmc__papi_describe_event(event, &info, &reason);
    return reason ? fail_unresolved(error, reason) : PAPI_OK;
}

int PAPI_query_named_event(const char *name)
{
    int code = 0;
    int error = PAPI_event_name_to_code(name, &code);

    return error ? error : PAPI_query_event(code);
}

int PAPI_get_event_component(int code)
{
    if (!pmc__papi_is_initialized())
        return pmc__papi_fail_no_init();

    const struct event *event = pmc__papi_find_code(code);
    return event ? event->component : pmc__papi_record_error(PAPI_ENOEVNT, nullptr);
}
