/* Decides when MPI calls become regions, and opens the outer region that pmc_run requests. */
#include "requests.h"
#include "util/outer_region.h"

#include <link.h>
#include <pmcapi/region.h>
#include <stdlib.h>
#include <string.h>

static char *outer_region;

/* A callback of dl_iterate_phdr(), whose first object is the executable. */
static int find_configure_import(struct dl_phdr_info *object, size_t, void *is_imported)
{
    static const char name[] = "pmc_region_configure";
    uintptr_t strings = 0;
    size_t size = 0;

    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        for (auto entry = (const ElfW(Dyn) *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
             entry->d_tag != DT_NULL; entry++) {
            if (entry->d_tag == DT_STRTAB)
                strings = entry->d_un.d_ptr;
            else if (entry->d_tag == DT_STRSZ)
                size = entry->d_un.d_val;
        }
    }
    if (strings && strings < object->dlpi_addr) /* some architectures do not relocate the entry */
        strings += object->dlpi_addr;
    *(bool *)is_imported = strings && memmem((const void *)strings, size, name, sizeof name);
    return 1;
}

/* pmc_region_configure() fails after the first region, and a program may call it after it has
 * broadcast its input. */
static bool may_configure_later(void)
{
    bool is_imported = false;

    dl_iterate_phdr(find_configure_import, &is_imported);
    return is_imported && !pmc_region_is_in_use();
}

void pmc__mpi_start_session(void)
{
    const char *name = secure_getenv(MPI_OUTER_REGION_VARIABLE);
    int thread_level = MPI_THREAD_MULTIPLE;

    PMPI_Query_thread(&thread_level);
    if (thread_level == MPI_THREAD_MULTIPLE)
        pmc__mpi_enable_request_locks();
    if (may_configure_later()) {
        pmc__mpi_set_recording(RECORDING_DEFERRED);
        return;
    }
    /* An interpreter may have opened regions before it loaded MPI. */
    if (name && !pmc_region_is_in_use() && (outer_region = strdup(name)))
        pmc_region_begin(outer_region);
    else
        pmc_region_event_count(); /* starts the elapsed time */
    pmc__mpi_set_recording(RECORDING_ON);
}

void pmc__mpi_end_session(void)
{
    pmc__mpi_set_recording(RECORDING_OFF);
    if (outer_region)
        pmc_region_end(outer_region);
    free(outer_region);
}
