/* LIKWID's performance groups, as lists of pmcapi's events, metrics and groups. */
#ifndef PMC_LIB_ADDONS_LIKWID_GROUPS_H
#define PMC_LIB_ADDONS_LIKWID_GROUPS_H

/* Replaces each of LIKWID's group names in `list`, whose separators are ',' and '|'. Other names
 * stay. The caller frees the result, which is null if out of memory. */
[[nodiscard]] char *pmc__likwid_translate_groups(const char *list);

#endif
