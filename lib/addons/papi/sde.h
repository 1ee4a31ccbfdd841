/* What the add-on's other files need to know about the counters of sde_lib.h. */
#ifndef PMC_LIB_ADDONS_PAPI_SDE_H
#define PMC_LIB_ADDONS_PAPI_SDE_H

struct sde_counter;

/* Writes the name of libpmcapi's counter for `name`, which is LIBRARY::COUNTER. `buffer` has
 * PAPI_MAX_STR_LEN bytes. Returns false if the name is too long. */
bool pmc__papi_format_sde_counter(char *buffer, const char *name);

#define SDE_PREFIX_LENGTH (sizeof "sde:::" - 1)

bool pmc__papi_is_declared_sde(const char *name);

/* Whether a library has declared `name`, which is LIBRARY::COUNTER, with an unsupported kind.
 * Async-signal-safe. */
bool pmc__papi_is_unsupported_sde(const char *name);

/* Advances *counter, which starts as null, and returns its name; null after the last. */
const char *pmc__papi_next_sde(const struct sde_counter **counter);

/* Returns the description from papi_sde_describe_counter(), or null. */
const char *pmc__papi_get_sde_description(const char *name);

#endif
