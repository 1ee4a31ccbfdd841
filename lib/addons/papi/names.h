/* PAPI's components, and the translation of their event names to those of libpmcapi. */
#ifndef PMC_LIB_ADDONS_PAPI_NAMES_H
#define PMC_LIB_ADDONS_PAPI_NAMES_H

#include "addons/papi/library.h"

enum { EVENT_NAME_SIZE = PAPI_HUGE_STR_LEN };

enum component_index {
    COMPONENT_PERF_EVENT,
    COMPONENT_RAPL,
    COMPONENT_POWERCAP,
    COMPONENT_SDE,
    COMPONENT_IO,
    COMPONENT_APPIO,
    COMPONENT_NET,
    COMPONENT_INFINIBAND,
    COMPONENT_NVML,
    COMPONENT_COUNT
};

struct translation {
    double scale;     /* PAPI's value divided by libpmcapi's */
    const char *unit; /* PAPI's unit, or null if it is libpmcapi's */
    char name[EVENT_NAME_SIZE];
};

typedef void name_visitor(const char *name, void *context);

const char *pmc__papi_get_component_name(int component);
const char *pmc__papi_get_component_description(int component);

/* Returns the component that the prefix of `name` selects. It is perf_event if there is none. */
int pmc__papi_get_name_component(const char *name);

/* Returns null, or a static string that says why `name` has no equivalent. */
[[nodiscard]] const char *pmc__papi_translate_name(const char *name, struct translation *result);

/* Visits the names that `component` may have on this machine; some may not be countable. It visits
 * none for perf_event. */
void pmc__papi_list_component_names(int component, name_visitor *visit, void *context);

static inline long long scale_value(long long value, double scale)
{
    return scale == 1 || value < 0 ? value : (long long)((long double)value * scale + 0.5L);
}

#endif
