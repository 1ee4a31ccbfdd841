#include "app/registry.h"

#include "app/counts.h"
#include "util/compiler.h"
#include "util/error.h"
#include "util/fork.h"
#include "util/options.h"

#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pmc_counter *counters;
static struct segment *attached; /* if a set in another process counts this one */

REGISTER_FORK_HANDLER(LOCK_RANK_COMPONENT, &lock, pmc__segment_forget_export);

/* Whether a part between colons would be parsed as a mode modifier in the event's name. */
static bool has_modifier(const char *name)
{
    for (size_t length; *name; name += length + (name[length] == ':')) {
        length = strcspn(name, ":");
        if (length > 0 && length <= 2 && strspn(name, "ukUK") == length)
            return true;
    }
    return false;
}

static int check_name(const char *name, const char *context)
{
    size_t length = strnlen(name, PMC_COUNTER_MAX_NAME + 1);

    if (length > PMC_COUNTER_MAX_NAME)
        return pmc__fail(PMC_ELIMIT, "%.200s: a counter's name has at most %d bytes", context,
                         PMC_COUNTER_MAX_NAME);
    if (length == 0 || strspn(name, NAME_CHARACTERS) != length)
        return pmc__fail(PMC_EINVAL,
                         "%s: the counter's name (\"%s\") must consist of ASCII letters, digits "
                         "and \"_-.:\"",
                         context, name);
    if (has_modifier(name))
        return pmc__fail(PMC_EINVAL,
                         "%s: the counter's name (\"%s\") would be parsed as the modifier :u or :k",
                         context, name);
    return 0;
}

static int initialize_once(void)
{
    static bool is_initialized;

    if (is_initialized)
        return 0;
    attached = attached ?: pmc__segment_attach();
    int error = pmc__counts_init(attached);
    is_initialized = !error;
    return error;
}

static int find_or_add(pmc_counter **counter, const char *name, const char *context)
{
    pmc_counter **link = &counters;
    size_t index = 0, name_size = strlen(name) + 1;

    for (; *link && strcmp((*link)->name, name) != 0; link = &(*link)->next)
        index++;
    if ((*counter = *link))
        return 0;
    if (attached ? !pmc__segment_get_index(attached, name, &index) : index == PMC_MAX_COUNTERS)
        return pmc__fail(PMC_ELIMIT, "%s: cannot add \"%s\"; there are already %d counters",
                         context, name, PMC_MAX_COUNTERS);
    if (!(*counter = calloc(1, sizeof **counter + name_size)))
        return pmc__fail_memory();
    (*counter)->index = index;
    memcpy((*counter)->name, name, name_size);
    __atomic_store_n(link, *counter, __ATOMIC_RELEASE);
    return 0;
}

int pmc__counter_find(pmc_counter **counter, const char *name, const char *context)
{
    pthread_mutex_lock(&lock);
    int error = check_name(name, context) ?: initialize_once() ?: find_or_add(counter, name, context);
    pthread_mutex_unlock(&lock);
    return error;
}

const pmc_counter *pmc__counter_get_next(const pmc_counter *previous)
{
    return __atomic_load_n(previous ? &previous->next : &counters, __ATOMIC_ACQUIRE);
}

int pmc__counter_export_segment(struct segment **segment)
{
    pthread_mutex_lock(&lock);
    int error = pmc__segment_export(segment);
    pthread_mutex_unlock(&lock);
    return error;
}

/* Replaces *unit, unless it is null, with the equal static string. */
static int find_unit(const char **unit)
{
    static const char *const units[] = {"count", "ns", "bytes", "nJ", "mW", "Hz", "mdegC"};

    for (size_t i = 0; *unit && i < ARRAY_SIZE(units); i++) {
        if (strcmp(*unit, units[i]) == 0) {
            *unit = units[i];
            return 0;
        }
    }
    return *unit ? pmc__fail(PMC_EINVAL,
                             "pmc_counter_create: opts->unit is \"%.100s\"; it must be count, ns, "
                             "bytes, nJ, mW, Hz or mdegC",
                             *unit)
                 : 0;
}

static int check_flags(const struct pmc_counter_opts *opts)
{
    unsigned unknown = opts->flags & ~(unsigned)PMC_COUNTER_GAUGE;

    if (unknown)
        return pmc__fail(PMC_EINVAL, "pmc_counter_create: opts->flags has the unknown bits %#x",
                         unknown);
    if ((opts->flags & PMC_COUNTER_GAUGE) && !opts->read)
        return pmc__fail_static(PMC_EINVAL,
                                "pmc_counter_create: PMC_COUNTER_GAUGE requires opts->read");
    return 0;
}

/* Sets the properties that the counter does not have yet. */
static int declare_counter(pmc_counter *counter, const struct pmc_counter_opts *opts,
                           uint64_t initial_value)
{
    bool is_gauge = opts->flags & PMC_COUNTER_GAUGE;

    if (opts->unit && counter->unit && opts->unit != counter->unit)
        return pmc__fail(PMC_EINVAL,
                         "pmc_counter_create: opts->unit is \"%s\", but \"%s\" exists with the "
                         "unit \"%s\"",
                         opts->unit, counter->name, counter->unit);
    if (opts->read && counter->read &&
        (opts->read != counter->read || opts->user != counter->user ||
         is_gauge != counter->is_gauge))
        return pmc__fail(PMC_EINVAL,
                         "pmc_counter_create: \"%s\" exists with another opts->read, opts->user "
                         "or opts->flags",
                         counter->name);
    if (opts->description && !counter->description) {
        const char *description = strdup(opts->description);
        if (!description)
            return pmc__fail_memory();
        __atomic_store_n(&counter->description, description, __ATOMIC_RELEASE);
    }
    if (opts->unit)
        __atomic_store_n(&counter->unit, opts->unit, __ATOMIC_RELEASE);
    if (opts->read && !counter->read) {
        counter->is_gauge = is_gauge;
        counter->read = opts->read;
        counter->user = opts->user;
        counter->initial_value = initial_value;
        __atomic_store_n(&counter->callback_state, CALLBACK_PRESENT, __ATOMIC_RELEASE);
        if (attached)
            pmc__segment_mark_lost(attached, counter->index);
    }
    __atomic_store_n(&counter->is_created, true, __ATOMIC_RELEASE);
    return 0;
}

int pmc_counter_create(pmc_counter **counter, const char *name, const struct pmc_counter_opts *opts)
{
    struct pmc_counter_opts options;
    pmc_counter *found;

    if (!counter)
        return CHECK_NOT_NULL("pmc_counter_create", counter);
    *counter = nullptr;
    int error = CHECK_NOT_NULL("pmc_counter_create", name);
    if (!error)
        error = COPY_OPTIONS(&options, opts, flags);
    if (!error)
        error = check_flags(&options) ?: find_unit(&options.unit);
    if (!error)
        error = pmc__counter_find(&found, name, "pmc_counter_create");
    if (error)
        return error;

    uint64_t initial_value = options.read && !options.flags ? options.read(options.user) : 0;
    pthread_mutex_lock(&lock);
    error = declare_counter(found, &options, initial_value);
    pthread_mutex_unlock(&lock);
    if (!error)
        *counter = found;
    return error;
}
