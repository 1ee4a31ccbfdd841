/* The names and meanings of the presets, which are the same on every CPU, and their PAPI names.
 * Lookups ignore letter case, and read no file. */
#ifndef PMC_LIB_DEFINITIONS_NAMES_H
#define PMC_LIB_DEFINITIONS_NAMES_H

#include <stddef.h>

struct preset_name {
    const char *name;
    const char *papi;        /* PAPI's name; null if it has none, or if that is `name` */
    const char *description; /* null for a generic event */
};

/* Returns null past the end. Generic events come last. */
const struct preset_name *pmc__get_preset_name(size_t index);

/* Returns null if there is no such name. */
const struct preset_name *pmc__find_preset_name(const char *name);

const char *pmc__get_preset_unit(const struct preset_name *preset);

/* The preset or generic event that corresponds to a PAPI name; otherwise `name` itself. */
const char *pmc__translate_papi_name(const char *name);

/* Whether `name` is a PAPI preset that has no built-in equivalent. */
bool pmc__is_papi_only_name(const char *name);

/* Each of PAPI's preset names, with or without an equivalent. Returns null past the end. */
const char *pmc__get_papi_name(size_t index);

/* Whether the tables may define this generic event, as a fallback for kernels that do not map it on
 * this CPU. `generic_name` must be the canonical spelling. */
bool pmc__has_preset_fallback(const char *generic_name);

#endif
