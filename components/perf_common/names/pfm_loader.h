/* Loads libpfm4 on first use and serialises the calls into it. libpfm4 has no lock and no reference
 * count, and the host program may use it too. */
#ifndef PMC_COMPONENTS_PERF_COMMON_NAMES_PFM_LOADER_H
#define PMC_COMPONENTS_PERF_COMMON_NAMES_PFM_LOADER_H

#include <perfmon/pfmlib_perf_event.h>

// clang-format off
#define FOR_EACH_PFM_FUNCTION(APPLY)                                                  \
    APPLY(initialize) APPLY(terminate) APPLY(strerror) APPLY(get_pmu_info)            \
    APPLY(get_event_info) APPLY(get_event_attr_info) APPLY(get_event_next)            \
    APPLY(get_os_event_encoding)
// clang-format on

/* libpfm4's tables need about 40,000 relocations, which would add a millisecond to the start of
 * every program. It is therefore loaded with dlopen(), and called through these pointers. */
#define PFM_POINTER(name) typeof (&pfm_##name)(name);
extern struct pfm_functions {
    FOR_EACH_PFM_FUNCTION(PFM_POINTER)
} pmc__pfm;

/* Takes a reference, which keeps libpfm4 loaded and initialised. Returns PMC_EUNAVAIL if the
 * library was loaded but its initialisation failed. */
[[nodiscard]] int pmc__pfm_ref(void);
void pmc__pfm_unref(void);

/* Calls pfm_NAME() under the lock. The caller must hold a reference. */
#define CALL_PFM(name, ...) (pmc__pfm_lock(), pmc__pfm_unlock(pmc__pfm.name(__VA_ARGS__)))

void pmc__pfm_lock(void);
int pmc__pfm_unlock(int result); /* returns `result` */

#endif
