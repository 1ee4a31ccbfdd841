/* Distinct call stacks, and their output in the folded format of flame-graph tools. */
#ifndef PMC_PROFILE_FOLDED_H
#define PMC_PROFILE_FOLDED_H

#include "map.h"

#include <pmcapi.h>
#include <stdio.h>

struct folded {
    struct hash_table stacks; /* maps interned names, outermost first, to an event count */
    uint64_t samples, events;
};

struct folded_stack {
    const char *const *names; /* outermost first */
    size_t depth;
    uint64_t events;
};

/* `names` are interned, and outermost first. */
void folded_add(struct folded *folded, const char *const *names, size_t depth, uint64_t samples,
                uint64_t events);

/* Returns the entries, sorted by their names, in a null-terminated array that the caller frees. */
void **folded_sort_stacks(const struct folded *folded);
struct folded_stack folded_get_stack(const void *entry);

/* Writes sorted lines of the form "PROCESS;OUTER;INNER SAMPLES". */
void folded_write(const struct folded *folded, const struct pmc_sampler_info *info, FILE *out);

#endif
