/* libpmcapi_omp makes every OpenMP parallel region a pmcapi region on each of its threads. */
#ifndef PMC_LIB_ADDONS_OPENMP_OPENMP_H
#define PMC_LIB_ADDONS_OPENMP_OPENMP_H

#include "util/compiler.h"
#include "util/concurrent_table.h"

#include <pmcapi/region.h>

/* An OpenMP construct in the program's code. Sites are never freed. */
struct site {
    struct concurrent_table_link link;
    struct site *older;
    const void *address;
    const char *symbol;         /* the entry point that the construct calls; null with OMPT */
    char *region_name;          /* created on first use */
    void *runtime_function;     /* the runtime's implementation of `symbol` */
    unsigned trampoline_number; /* gomp.c: 1 + the index of a task's trampoline; 0 if unassigned */
};

extern struct concurrent_table sites;

static inline uint32_t hash_site(const void *address)
{
    return (uint32_t)((uintptr_t)address / 16); /* functions are aligned to 16 bytes */
}

static inline bool has_site_key(const void *entry, const void *key)
{
    const struct site *site = entry, *expected = key;

    return site->address == expected->address && site->symbol == expected->symbol;
}

/* `symbol` is part of the key, and is compared by address, because the compiler may fold the
 * identical bodies of different constructs. Thread-safe. */
ALWAYS_INLINE struct site *find_site(const void *address, const char *symbol)
{
    return concurrent_table_find(&sites, hash_site(address), has_site_key,
                                 &(struct site){.address = address, .symbol = symbol});
}

/* The same, but it creates a missing site. Returns null if out of memory. */
struct site *get_site(const void *address, const char *symbol);

/* Finds the runtime's function `symbol` for the code at `address`, and stores it in the site. */
void *resolve_runtime_function(const void *address, const char *symbol);

ALWAYS_INLINE void *get_runtime_function(const void *address, const char *symbol)
{
    const struct site *site = find_site(address, symbol);
    void *function = site ? __atomic_load_n(&site->runtime_function, __ATOMIC_RELAXED) : nullptr;

    return likely(function) ? function : resolve_runtime_function(address, symbol);
}

static inline bool is_add_on_code(const void *address)
{
    [[gnu::visibility("hidden")]] extern const char __ehdr_start[], __etext[];

    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)__etext;
}

/* What the thread that starts a parallel region passes to the threads that run it. */
struct team {
    const char *region_name;
    const pmc_region_place *enclosing_region;
};

/* `site` may be null. */
struct team make_team(struct site *site);

/* Joins the enclosing regions and begins the team's. Returns the argument for pmc_region_leave. */
int enter_team(const struct team *team);

/* True from the call of a wrapper in gomp.c until the body starts. LLVM's runtime also implements
 * GCC's entry points, and would otherwise report the same region again through OMPT. */
STATIC_TLS extern bool is_starting_through_gomp;

#endif
