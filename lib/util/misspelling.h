/* Decides whether a suggestion corrects a typing error, or would name something else. */
#ifndef PMC_LIB_UTIL_MISSPELLING_H
#define PMC_LIB_UTIL_MISSPELLING_H

/* Whether the names differ only in separators, or each word of `requested` is that of `candidate`
 * with a typing error. It is false for names of different kinds at a small edit distance, such as
 * "l2-loads" and "llc-loads", or "energy-gpu" and "energy-pkg", and if `candidate` is "". */
bool pmc__is_misspelling(const char *requested, const char *candidate);

#endif
