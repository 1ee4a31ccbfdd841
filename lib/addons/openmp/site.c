/* The cache of OpenMP constructs, and the names of their regions. */
#include "addons/openmp/openmp.h"
#include "util/fork.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#ifdef WITH_SYMBOLS
#include "symbols/symbols.h"
#endif

struct concurrent_table sites;
static struct site *newest_site;
static char default_name[] = "omp parallel";

STATIC_TLS bool is_starting_through_gomp;

struct site *get_site(const void *address, const char *symbol)
{
    struct site *site = find_site(address, symbol);

    if (site)
        return site;

    /* Threads that race here insert one site each. Duplicates are harmless. */
    pmc_region_pause();
    if ((site = malloc(sizeof *site))) {
        *site = (struct site){.address = address, .symbol = symbol};
        while (!__atomic_compare_exchange_n(&newest_site, &site->older, site, true,
                                            __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            continue;
        pmc__concurrent_table_insert(&sites, hash_site(address), &site->link);
    }
    pmc_region_resume();
    return site;
}

#ifdef WITH_SYMBOLS
constexpr size_t MAX_FUNCTION_NAME_LENGTH = 1000;

/* The last object file stays open, because loading its symbols is expensive. */
static pthread_mutex_t symbols_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct symbols *symbols;
static const struct link_map *symbols_object;

/* The child may close the descriptors that it inherits, so it opens the file again. */
static void reset_in_child(void)
{
    symbols = nullptr;
    symbols_object = nullptr;
}

REGISTER_FORK_HANDLER(.rank = LOCK_RANK_ADD_ON, .mutex = &symbols_mutex,
                      .reset_in_child = reset_in_child);

/* Another object may get the same link_map. */
static void close_symbols(void)
{
    pthread_mutex_lock(&symbols_mutex);
    symbols_close(symbols);
    symbols = nullptr;
    symbols_object = nullptr;
    pthread_mutex_unlock(&symbols_mutex);
}

/* GCC moves the body of a construct in f to "f._omp_fn.N", or "f() [clone ._omp_fn.N]". */
static int get_source_name_length(const char *function)
{
    const char *end = strstr(function, " [clone ");

    if (!end)
        end = strstr(function, "._omp_fn");
    return (int)MIN(end ? (size_t)(end - function) : strlen(function), MAX_FUNCTION_NAME_LENGTH);
}

static char *format_name_from_symbols(const struct link_map *object, uintptr_t offset)
{
    char *name = nullptr;
    unsigned line = 0;
    uint64_t start = 0;
    int length = -1;

    pthread_mutex_lock(&symbols_mutex);
    if (symbols_object != object) {
        symbols_close(symbols);
        symbols = symbols_open(*object->l_name ? object->l_name : "/proc/self/exe");
        symbols_object = object;
    }
    const char *function = symbols ? symbols_find_function(symbols, offset, &start) : nullptr;
    const char *file = function ? symbols_find_line(symbols, offset, &line) : nullptr;
    if (file && line)
        length = asprintf(&name, "omp parallel %.*s (%s:%u)", get_source_name_length(function),
                          function, basename(file), line);
    else if (function && offset == start)
        length = asprintf(&name, "omp parallel %.*s", (int)MAX_FUNCTION_NAME_LENGTH, function);
    else if (function)
        length = asprintf(&name, "omp parallel %.*s+%#zx", (int)MAX_FUNCTION_NAME_LENGTH, function,
                          (size_t)(offset - start));
    pthread_mutex_unlock(&symbols_mutex);
    return length < 0 ? nullptr : name;
}
#endif

/* The name does not depend on the load address, so it is the same in every rank and run. */
static char *format_region_name(const void *address)
{
    Dl_info info;
    struct link_map *object;
    char *name = nullptr;

    if (!dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP))
        return default_name;
    uintptr_t offset = (uintptr_t)address - object->l_addr;
#ifdef WITH_SYMBOLS
    name = format_name_from_symbols(object, offset);
#endif
    if (!name && asprintf(&name, "omp parallel %s+%#zx", basename(info.dli_fname), offset) < 0)
        return nullptr;
    return name;
}

static const char *get_region_name(struct site *site)
{
    char *name = __atomic_load_n(&site->region_name, __ATOMIC_ACQUIRE);
    if (name)
        return name;

    pmc_region_pause();
    int saved_errno = errno;
    char *new_name = format_region_name(site->address);
    if (__atomic_compare_exchange_n(&site->region_name, &name, new_name, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        name = new_name;
    else if (new_name != default_name)
        free(new_name);
    errno = saved_errno;
    pmc_region_resume();
    return name;
}

struct team make_team(struct site *site)
{
    const char *name = site ? get_region_name(site) : nullptr;

    return (struct team){name ? name : default_name, pmc_region_here()};
}

int enter_team(const struct team *team)
{
    int joined = pmc_region_join(team->enclosing_region);

    /* A begin that fails at a limit still needs an end; one that fails during a pause does not. */
    return joined < 0 || pmc_region_begin(team->region_name) == PMC_ESTATE ? joined : joined + 1;
}

/* Another object may be loaded at the address of one that has been unloaded, so its sites forget
 * what they have cached. No thread can be in such a construct. */
static void reset_unloaded_sites(void)
{
    for (struct site *site = __atomic_load_n(&newest_site, __ATOMIC_ACQUIRE); site;
         site = site->older) {
        /* Generated code is in no object either, and keeps its name. */
        const char *current_name = __atomic_load_n(&site->region_name, __ATOMIC_ACQUIRE);
        if (dladdr(site->address, &(Dl_info){}) || current_name == default_name)
            continue;
        __atomic_store_n(&site->runtime_function, nullptr, __ATOMIC_RELAXED);
        char *name = __atomic_exchange_n(&site->region_name, nullptr, __ATOMIC_ACQ_REL);
#ifdef WITH_SYMBOLS
        if (name)
            close_symbols();
#endif
        free(name);
    }
}

PMC_API int dlclose(void *handle)
{
    static int (*next_dlclose)(void *);

    if (!__atomic_load_n(&next_dlclose, __ATOMIC_RELAXED))
        __atomic_store_n(&next_dlclose, dlsym(RTLD_NEXT, "dlclose"), __ATOMIC_RELAXED);
    int result = __atomic_load_n(&next_dlclose, __ATOMIC_RELAXED)(handle);
    if (result == 0)
        reset_unloaded_sites();
    return result;
}
