/* The state of PAPI's components, and the defaults for event sets. */
#ifndef PMC_LIB_ADDONS_PAPI_COMPONENT_H
#define PMC_LIB_ADDONS_PAPI_COMPONENT_H

#include "addons/papi/names.h"

enum { ALL_GRANULARITIES = PAPI_GRN_THR | PAPI_GRN_PROC | PAPI_GRN_SYS | PAPI_GRN_SYS_CPU };

HIDDEN_EXTERN unsigned pmc__papi_disabled_components; /* one bit for each */
HIDDEN_EXTERN int pmc__papi_default_domain, pmc__papi_default_granularity;

static inline bool pmc__papi_has_component(int component)
{
    return (unsigned)component < COMPONENT_COUNT && pmc__papi_is_initialized();
}

static inline bool pmc__papi_is_disabled(int component)
{
    return READ_ONCE(pmc__papi_disabled_components) >> component & 1;
}

[[gnu::cold]] int pmc__papi_fail_component(void);

/* Returns the machine description, which is cached until shutdown, or null after an error. */
const struct pmc_machine *pmc__papi_get_machine(void);

/* These validate their argument. PAPI_DOM_ALL is reduced to the modes that this user may count. */
int pmc__papi_resolve_domain(int *domain);
int pmc__papi_check_granularity(int granularity);

void pmc__papi_reset_component(void);

#endif
