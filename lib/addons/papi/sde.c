/* sde_lib.h. The counter COUNTER of LIBRARY is libpmcapi's counter "LIBRARY::COUNTER", with
 * "-XX" in place of each byte that is not allowed there. */
#include "addons/papi/sde.h"
#include "addons/papi/library.h"

#include <papi/sde_lib.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum sde_kind { SDE_UNSUPPORTED, SDE_CREATED, SDE_CREATED_INSTANT, SDE_DELTA, SDE_INSTANT };

/* Never freed, because libpmcapi keeps a pointer to it for the life of the process. */
struct sde_counter {
    pmc_counter *counter;
    enum sde_kind kind;
    struct sde_counter *next;
    char *description;

    /* For all kinds but SDE_CREATED, the value is `base` plus the result of `read`, if any. */
    long long base;
    papi_sde_fptr_t read;
    void *argument;
    unsigned reader_count; /* calls that may be inside `read` */
    char name[];
};

/* Never freed, because programs use a handle after papi_sde_shutdown(), or never call that. */
struct sde_library {
    struct sde_library *next;
    size_t prefix_length;
    char prefix[]; /* "LIBRARY::" */
};

/* Appended to with the lock held, and read without it. */
static struct sde_counter *counters;

static struct sde_counter *load_link(struct sde_counter *const *link)
{
    return __atomic_load_n(link, __ATOMIC_ACQUIRE);
}

/* Returns the link that points to the counter `name`, or else the null link at the end. */
static struct sde_counter **find_link(const char *name)
{
    struct sde_counter **link = &counters;

    while (load_link(link) && strcmp(load_link(link)->name, name) != 0)
        link = &load_link(link)->next;
    return link;
}

static struct sde_counter *find_counter(const char *name)
{
    struct sde_counter *counter = load_link(find_link(name));

    return counter && strcmp(counter->name, name) == 0 ? counter : nullptr;
}

bool pmc__papi_format_sde_counter(char *buffer, const char *name)
{
    static const char allowed[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.:-";
    int length = 0;

    for (*buffer = '\0'; *name && length < PAPI_MAX_STR_LEN; name++) {
        size_t capacity = (size_t)(PAPI_MAX_STR_LEN - length);

        length += strchr(allowed, *name)
                      ? snprintf(buffer + length, capacity, "%c", *name)
                      : snprintf(buffer + length, capacity, "-%02x", (unsigned char)*name);
    }
    return length < PAPI_MAX_STR_LEN;
}

bool pmc__papi_is_declared_sde(const char *name)
{
    return find_counter(name);
}

bool pmc__papi_is_unsupported_sde(const char *name)
{
    char base_name[PAPI_MAX_STR_LEN];
    char *colon = COPY_STRING(base_name, name) ? strrchr(base_name, ':') : nullptr;
    const struct sde_counter *counter = find_counter(name);

    if (!counter && colon) { /* a statistic of a recorder, such as ":CNT" */
        *colon = '\0';
        counter = find_counter(base_name);
    }
    return counter && counter->kind == SDE_UNSUPPORTED;
}

const char *pmc__papi_next_sde(const struct sde_counter **counter)
{
    *counter = load_link(*counter ? &(*counter)->next : &counters);
    return *counter ? (*counter)->name : nullptr;
}

const char *pmc__papi_get_sde_description(const char *name)
{
    const struct sde_counter *counter = find_counter(name);

    return counter ? __atomic_load_n(&counter->description, __ATOMIC_ACQUIRE) : nullptr;
}

static bool format_name(char full_name[PAPI_MAX_STR_LEN], const struct sde_library *library,
                        const char *name)
{
    return library && name &&
           snprintf(full_name, PAPI_MAX_STR_LEN, "%s%s", library->prefix, name) < PAPI_MAX_STR_LEN;
}

static uint64_t read_counter(void *user)
{
    struct sde_counter *counter = user;

    __atomic_add_fetch(&counter->reader_count, 1, __ATOMIC_SEQ_CST);
    papi_sde_fptr_t read = __atomic_load_n(&counter->read, __ATOMIC_SEQ_CST);
    long long value = read ? read(counter->argument) : 0;
    value += __atomic_load_n(&counter->base, __ATOMIC_RELAXED);
    __atomic_sub_fetch(&counter->reader_count, 1, __ATOMIC_RELEASE);
    return value > 0 ? (uint64_t)value : 0;
}

/* Keeps the last value. After the call, no thread uses the library's variable or callback. */
static void detach_counter(struct sde_counter *counter)
{
    if (!READ_ONCE(counter->read))
        return;

    long long value = (long long)read_counter(counter);
    __atomic_store_n(&counter->read, nullptr, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&counter->reader_count, __ATOMIC_SEQ_CST) > 0)
        sched_yield();
    __atomic_store_n(&counter->base, value, __ATOMIC_RELAXED);
}

static struct sde_counter *intern_counter(const char *name, enum sde_kind kind)
{
    size_t size = strlen(name) + 1;

    pmc__papi_lock();
    struct sde_counter **link = find_link(name);
    struct sde_counter *counter = *link;
    if (!counter && (counter = calloc(1, sizeof *counter + size))) {
        counter->kind = kind;
        memcpy(counter->name, name, size);
        __atomic_store_n(link, counter, __ATOMIC_RELEASE);
    }
    pmc__papi_unlock();
    return counter;
}

/* A name that is declared again must keep its kind. */
static int declare_counter(papi_handle_t library, const char *name, enum sde_kind kind,
                           struct sde_counter **counter)
{
    char full_name[PAPI_MAX_STR_LEN], counter_name[PAPI_MAX_STR_LEN];
    pmc_counter *created;

    if (!format_name(full_name, library, name) ||
        !pmc__papi_format_sde_counter(counter_name, full_name))
        return SDE_EINVAL;
    if (!(*counter = intern_counter(full_name, kind)))
        return SDE_ENOMEM;
    if (kind == SDE_UNSUPPORTED)
        return SDE_ECMP;

    struct pmc_counter_opts opts = {
        .size = sizeof opts,
        .flags = kind == SDE_INSTANT || kind == SDE_CREATED_INSTANT ? PMC_COUNTER_GAUGE : 0,
        .read = kind == SDE_CREATED ? nullptr : read_counter,
        .user = kind == SDE_CREATED ? nullptr : *counter};
    if ((*counter)->kind != kind)
        return SDE_EINVAL;
    if (READ_ONCE((*counter)->counter))
        return SDE_OK;
    if (pmc_counter_create(&created, counter_name, &opts) != 0)
        return SDE_EINVAL;
    WRITE_ONCE((*counter)->counter, created);
    return SDE_OK;
}

static int declare_unsupported(papi_handle_t library, const char *name, void **handle)
{
    struct sde_counter *counter;

    if (handle)
        *handle = nullptr;
    return declare_counter(library, name, SDE_UNSUPPORTED, &counter);
}

papi_handle_t papi_sde_init(const char *name)
{
    static struct sde_library *libraries;
    struct sde_library *library;

    if (!name)
        return nullptr;
    size_t length = strlen(name) + strlen("::");
    pmc__papi_lock();
    for (library = libraries; library; library = library->next)
        if (library->prefix_length == length && strncmp(library->prefix, name, strlen(name)) == 0)
            break;
    if (!library && (library = malloc(sizeof *library + length + 1))) {
        *library = (struct sde_library){libraries, length};
        stpcpy(stpcpy(library->prefix, name), "::");
        libraries = library;
    }
    pmc__papi_unlock();
    return library;
}

int papi_sde_shutdown(papi_handle_t handle)
{
    const struct sde_library *library = handle;

    if (!library)
        return SDE_EINVAL;
    for (struct sde_counter *counter = load_link(&counters); counter;
         counter = load_link(&counter->next))
        if (strncmp(counter->name, library->prefix, library->prefix_length) == 0)
            detach_counter(counter);
    return SDE_OK;
}

int papi_sde_register_counter_cb(papi_handle_t library, const char *name, int mode, int type,
                                 papi_sde_fptr_t callback, void *argument)
{
    struct sde_counter *counter;

    if (type != PAPI_SDE_long_long && type != PAPI_SDE_int)
        return declare_unsupported(library, name, nullptr);

    enum sde_kind kind = mode & PAPI_SDE_INSTANT ? SDE_INSTANT : SDE_DELTA;
    int error = callback ? declare_counter(library, name, kind, &counter) : SDE_EINVAL;
    if (error)
        return error;
    detach_counter(counter);
    if (kind == SDE_INSTANT)
        __atomic_store_n(&counter->base, 0, __ATOMIC_RELAXED);
    counter->argument = argument;
    __atomic_store_n(&counter->read, callback, __ATOMIC_SEQ_CST);
    return SDE_OK;
}

static long long read_int(void *variable)
{
    return __atomic_load_n((int *)variable, __ATOMIC_RELAXED);
}

static long long read_long_long(void *variable)
{
    return __atomic_load_n((long long *)variable, __ATOMIC_RELAXED);
}

int papi_sde_register_counter(papi_handle_t library, const char *name, int mode, int type,
                              void *variable)
{
    papi_sde_fptr_t read = type == PAPI_SDE_int ? read_int : read_long_long;

    return papi_sde_register_counter_cb(library, name, mode, type, variable ? read : nullptr,
                                        variable);
}

void *papi_sde_get_counter_handle(papi_handle_t library, const char *name)
{
    char full_name[PAPI_MAX_STR_LEN];

    return format_name(full_name, library, name) ? find_counter(full_name) : nullptr;
}

int papi_sde_unregister_counter(papi_handle_t library, const char *name)
{
    struct sde_counter *counter = papi_sde_get_counter_handle(library, name);

    if (counter)
        detach_counter(counter);
    return counter ? SDE_OK : SDE_EINVAL;
}

/* The first description stays, because another thread may be copying it. */
int papi_sde_describe_counter(papi_handle_t library, const char *name, const char *description)
{
    struct sde_counter *counter = papi_sde_get_counter_handle(library, name);

    if (!counter || !description)
        return SDE_EINVAL;

    char *copy = strdup(description);
    if (!copy)
        return SDE_ENOMEM;
    if (!PUBLISH_IF_NULL(counter->description, copy))
        free(copy);
    return SDE_OK;
}

int papi_sde_create_counter(papi_handle_t library, const char *name, int mode, void **handle)
{
    struct sde_counter *counter;
    int error = declare_counter(
        library, name, mode & PAPI_SDE_INSTANT ? SDE_CREATED_INSTANT : SDE_CREATED, &counter);

    if (handle)
        *handle = error ? nullptr : counter;
    return error;
}

int papi_sde_inc_counter(void *handle, long long increment)
{
    struct sde_counter *counter = handle;

    if (likely(counter && counter->kind == SDE_CREATED && increment >= 0))
        pmc_counter_add(READ_ONCE(counter->counter), (uint64_t)increment);
    else if (counter && counter->kind == SDE_CREATED_INSTANT)
        __atomic_add_fetch(&counter->base, increment, __ATOMIC_RELAXED);
    else
        return SDE_EINVAL;
    return SDE_OK;
}

/* A reader of a PAPI_SDE_DELTA counter has its own baseline, so that needs no reset. */
int papi_sde_reset_counter(void *handle)
{
    struct sde_counter *counter = handle;

    if (!counter || (counter->kind != SDE_CREATED && counter->kind != SDE_CREATED_INSTANT))
        return SDE_EINVAL;
    __atomic_store_n(&counter->base, 0, __ATOMIC_RELAXED);
    return SDE_OK;
}

int papi_sde_add_counter_to_group(papi_handle_t library, const char *, const char *group, uint32_t)
{
    return declare_unsupported(library, group, nullptr);
}

int papi_sde_create_recorder(papi_handle_t library, const char *name, size_t,
                             int (*)(const void *, const void *), void **handle)
{
    return declare_unsupported(library, name, handle);
}

int papi_sde_create_counting_set(papi_handle_t library, const char *name, void **handle)
{
    return declare_unsupported(library, name, handle);
}

int papi_sde_record(void *, size_t, const void *)
{
    return SDE_ECMP;
}

int papi_sde_reset_recorder(void *)
{
    return SDE_ECMP;
}

int papi_sde_counting_set_insert(void *, size_t, size_t, const void *, uint32_t)
{
    return SDE_ECMP;
}

int papi_sde_counting_set_remove(void *, size_t, const void *, uint32_t)
{
    return SDE_ECMP;
}

#define DEFINE_COMPARISON(suffix, type)                                \
    int papi_sde_compare_##suffix(const void *left, const void *right) \
    {                                                                  \
        return COMPARE(*(const type *)left, *(const type *)right);     \
    }

DEFINE_COMPARISON(int, int)
DEFINE_COMPARISON(long_long, long long)
DEFINE_COMPARISON(float, float)
DEFINE_COMPARISON(double, double)
