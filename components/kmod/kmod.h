/* Opening /dev/pmcapi, and describing its state to the user. */
#ifndef PMC_COMPONENTS_KMOD_KMOD_H
#define PMC_COMPONENTS_KMOD_KMOD_H

#include "kmod/module/pmcapi_ioctl.h"

#include <stddef.h>

/* Returns a descriptor and fills `info`, or returns -errno: ENOENT if the module is not loaded, and
 * EPROTO if it has another interface version. Sets no error message. */
[[nodiscard]] int pmc__kmod_open(struct pmcapi_info *info);

/* For an errno value from pmc__kmod_open(), writes the cause and the fix as a phrase that follows
 * the words "the kernel module is". */
void pmc__kmod_format_open_error(int error, char *message, size_t size);

/* The `probe` operation of the component. */
bool pmc__kmod_probe(char *message, size_t size);

/* Writes the module parameters for the PMCAPI_GRANT_ bits in `grants`, each after a space, as in
 * " cpu_wide=1 energy=1". */
constexpr size_t GRANT_LIST_SIZE = 64;
void pmc__kmod_format_grants(unsigned grants, char list[GRANT_LIST_SIZE]);

#endif
