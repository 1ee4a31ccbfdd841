/* The definition of a preset in one table, with nested presets expanded to native events. */
#ifndef PMC_LIB_DEFINITIONS_SUM_H
#define PMC_LIB_DEFINITIONS_SUM_H

#include "definitions/table.h"

enum { SUM_LIMIT = 8 };

struct sum {
    struct table_term terms[SUM_LIMIT]; /* BY_NAME occurs only for generic events */
    size_t term_count;
    const char *notes[SUM_LIMIT];
    size_t note_count;
    bool validated;
    const char *omission_reason; /* why the table omits the preset, or null */
};

/* Returns false if no events of the table's core count the preset's quantity. */
bool pmc__sum_flatten(struct sum *sum, const struct table *table, const char *preset);

/* Whether the table's entry must be used in place of the kernel's generic event. */
bool pmc__table_replaces_generic(const struct table *table, const char *generic_name);

#endif
