/* Masks passwords and tokens in a command line before it goes into a report. */
#ifndef PMC_LIB_UTIL_SECRETS_H
#define PMC_LIB_UTIL_SECRETS_H

/* Returns a copy of the null-terminated `argv` with "***" for each value that looks like a secret.
 * One free() releases it. Returns nullptr if out of memory. */
[[nodiscard]] char **pmc__mask_arguments(char *const *argv);

#endif
