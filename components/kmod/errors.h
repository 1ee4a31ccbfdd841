/* Translates the module's errors. Each function returns the result for the component's `add`. */
#ifndef PMC_COMPONENTS_KMOD_ERRORS_H
#define PMC_COMPONENTS_KMOD_ERRORS_H

#include "component/component.h"
#include "kmod/kmod.h"

/* Returns 0 if the module supports this kind of counter. */
[[nodiscard]] int pmc__kmod_check_supported(const struct counter *counter);

/* For an errno value from pmc__kmod_open(). */
[[nodiscard]] int pmc__kmod_fail_open(int error, const struct counter *counter);

/* For an errno value from PMCAPI_ADD or PMCAPI_TRIAL on `target`. `missing_grants` is the `missing`
 * field that PMCAPI_ADD wrote, or 0. */
[[nodiscard]] int pmc__kmod_fail_add(int error, const struct counter *counter,
                                     const struct target *target, unsigned missing_grants);

#define WRONG_USER_MESSAGE \
    "the kernel module accepts calls only from the user who created the set; create a new set"

#endif
