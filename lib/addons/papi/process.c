/* The address ranges of the executable and of its shared libraries. */
#include "addons/papi/library.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static PAPI_exe_info_t program;

static vptr_t get_load_address(const struct dl_phdr_info *object, uintptr_t offset)
{
    return (vptr_t)(object->dlpi_addr + offset); /* NOLINT(performance-no-int-to-ptr) */
}

/* Loadable segments are sorted by address. */
static void fill_map(PAPI_address_map_t *map, const struct dl_phdr_info *object)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        vptr_t start = get_load_address(object, segment->p_vaddr);
        vptr_t end = get_load_address(object, segment->p_vaddr + segment->p_filesz);

        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
            map->text_start = map->text_start ? map->text_start : start;
            map->text_end = end;
        } else if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W)) {
            map->data_start = map->data_start ? map->data_start : start;
            map->data_end = map->bss_start = end;
            map->bss_end = get_load_address(object, segment->p_vaddr + segment->p_memsz);
        }
    }
}

static int visit_program(struct dl_phdr_info *object, size_t, void *map)
{

    fill_map(map, object);
    return 1;
}

static void describe_program(void)
{
    if (readlink("/proc/self/exe", program.fullname, sizeof program.fullname - 1) < 0)
        COPY_STRING(program.fullname, program_invocation_name);
    COPY_STRING(program.address_info.name, basename(program.fullname));
    dl_iterate_phdr(visit_program, &program.address_info);
}

const PAPI_exe_info_t *PAPI_get_executable_info(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (!pmc__papi_is_initialized()) {
        pmc__papi_fail_no_init();
        return nullptr;
    }
    pthread_once(&once, describe_program);
    return &program;
}

/* Skips the executable, whose dlpi_name is empty, and the vDSO, whose name is not a path. */
static int visit_library(struct dl_phdr_info *object, size_t, void *user)
{
    PAPI_shlib_info_t *libraries = user;
    PAPI_address_map_t map = {};

    fill_map(&map, object);
    if (!strchr(object->dlpi_name, '/') || !map.text_start)
        return 0;

    void *new_map = reallocarray(libraries->map, (size_t)libraries->count + 1, sizeof map);
    if (!new_map)
        return PAPI_ENOMEM;
    COPY_STRING(map.name, object->dlpi_name);
    libraries->map = new_map;
    libraries->map[libraries->count++] = map;
    return 0;
}

static bool have_same_libraries(const PAPI_shlib_info_t *a, const PAPI_shlib_info_t *b)
{
    return a->count == b->count &&
           (a->count == 0 || memcmp(a->map, b->map, (size_t)a->count * sizeof *a->map) == 0);
}

/* The dynamic linker counts every load and unload. */
static int get_link_generation(struct dl_phdr_info *object, size_t, void *generation)
{
    *(unsigned long *)generation = (unsigned long)(object->dlpi_adds + object->dlpi_subs);
    return 1;
}

const PAPI_shlib_info_t *PAPI_get_shared_lib_info(void)
{
    static PAPI_shlib_info_t libraries;
    static unsigned long cached_generation;
    unsigned long generation = 0;
    PAPI_shlib_info_t new_libraries = {};

    if (!pmc__papi_is_initialized()) {
        pmc__papi_fail_no_init();
        return nullptr;
    }

    dl_iterate_phdr(get_link_generation, &generation);
    if (generation && generation == __atomic_load_n(&cached_generation, __ATOMIC_ACQUIRE))
        return &libraries;

    int error = dl_iterate_phdr(visit_library, &new_libraries);
    pmc__papi_lock();
    if (!error && !have_same_libraries(&libraries, &new_libraries)) {
        PAPI_shlib_info_t old_libraries = libraries;

        libraries = new_libraries;
        new_libraries = old_libraries;
    }
    if (!error)
        __atomic_store_n(&cached_generation, generation, __ATOMIC_RELEASE);
    pmc__papi_unlock();
    free(new_libraries.map);
    if (error)
        pmc__papi_fail(error, nullptr);
    return error ? nullptr : &libraries;
}
