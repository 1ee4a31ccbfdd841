/* Finds the function of the OpenMP runtime that a piece of code would call without the add-on. */
#include "addons/openmp/openmp.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

/* A plug-in, such as a Python module, that has loaded its runtime with RTLD_LOCAL. It must keep
 * that runtime if another is loaded globally later. It is never unloaded. */
struct plug_in {
    struct plug_in *older;
    const void *base_address;
    void *handle;
};

static struct plug_in *newest_plug_in;

/* Returns null for the add-on's own definition. */
static void *find_symbol(void *handle, const char *symbol)
{
    void *function = dlsym(handle, symbol);

    return is_add_on_code(function) ? nullptr : function;
}

static void *find_in_known_plug_in(const Dl_info *object, const char *symbol)
{
    for (const struct plug_in *plug_in = __atomic_load_n(&newest_plug_in, __ATOMIC_ACQUIRE);
         plug_in; plug_in = plug_in->older)
        if (plug_in->base_address == object->dli_fbase)
            return find_symbol(plug_in->handle, symbol);
    return nullptr;
}

static void *find_in_new_plug_in(const Dl_info *object, const char *symbol)
{
    void *handle = object->dli_fname ? dlopen(object->dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    void *function = handle ? find_symbol(handle, symbol) : nullptr;
    struct plug_in *plug_in = function ? malloc(sizeof *plug_in) : nullptr;

    if (plug_in) {
        *plug_in = (struct plug_in){.base_address = object->dli_fbase, .handle = handle};
        while (!__atomic_compare_exchange_n(&newest_plug_in, &plug_in->older, plug_in, true,
                                            __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            continue;
    }
    return function;
}

/* --as-needed drops the runtime if the add-on defines all the symbols that the program uses. */
static void *find_in_libgomp(const char *symbol)
{
    void *handle = dlopen("libgomp.so.1", RTLD_LAZY);

    return handle ? dlsym(handle, symbol) : nullptr;
}

void *resolve_runtime_function(const void *address, const char *symbol)
{
    int saved_errno = errno;
    Dl_info object;

    pmc_region_pause();
    if (!dladdr(address, &object))
        object = (Dl_info){};
    void *function = find_in_known_plug_in(&object, symbol) ?: dlsym(RTLD_NEXT, symbol)
                         ?: find_in_new_plug_in(&object, symbol) ?: find_in_libgomp(symbol);
    struct site *site = get_site(address, symbol);
    if (site)
        __atomic_store_n(&site->runtime_function, function, __ATOMIC_RELAXED);
    pmc_region_resume();
    errno = saved_errno;
    return function;
}
