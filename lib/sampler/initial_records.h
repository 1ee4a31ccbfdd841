/* Synthesises, from /proc, the records for names and mappings that existed before sampling began.
 */
#ifndef PMC_LIB_SAMPLER_INITIAL_RECORDS_H
#define PMC_LIB_SAMPLER_INITIAL_RECORDS_H

#include "sampler/streams.h"

struct initial_record {
    struct initial_record *next;
    struct pmc_record record;
    char string[]; /* the storage for the record's name or path */
};

/* Covers the processes of `streams`, except those that have exited or that this user may not
 * inspect. */
[[nodiscard]] int pmc__initial_records_create(struct initial_record **list,
                                              const struct streams *streams);
void pmc__initial_records_free(struct initial_record *list);

#endif
