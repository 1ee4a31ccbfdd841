#include "definitions/sum.h"

#include "definitions/names.h"
#include "util/parse.h"

#include <string.h>
#include <sys/prctl.h>

static const struct table_entry *find_entry(const struct table *table, const char *preset)
{
    for (; table; table = table->parent)
        for (const struct table_entry *entry = table->entries; entry->preset; entry++)
            if (is_same_name(entry->preset, preset))
                return entry;
    return nullptr;
}

static bool is_preset(const struct table_term *term)
{
    const struct preset_name *name =
        term->code == BY_NAME ? pmc__find_preset_name(term->name) : nullptr;

    return name && name->description;
}

/* A thread may select a shorter SVE vector length than the core supports. */
static int get_weight(const struct table_term *term)
{
    enum { BYTES_IN_UNIT = 16 };
    int length = term->per_vector ? prctl(PR_SVE_GET_VL, 0L, 0L, 0L, 0L) : -1;
    int units = (length & PR_SVE_VL_LEN_MASK) / BYTES_IN_UNIT;

    return length > 0 && units < term->weight ? units : term->weight;
}

static void add_note(struct sum *sum, const char *note)
{
    for (size_t i = 0; i < sum->note_count; i++)
        if (strcmp(sum->notes[i], note) == 0)
            return;
    if (sum->note_count < SUM_LIMIT)
        sum->notes[sum->note_count++] = note;
}

static bool add_native(struct sum *sum, const struct table_term *term, int weight)
{
    if (sum->term_count == SUM_LIMIT)
        return false;
    sum->terms[sum->term_count] = *term;
    sum->terms[sum->term_count++].weight = weight;
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): the tables have no cycle, which the tests show
static bool add_preset(struct sum *sum, const struct table *table, const char *preset, int weight)
{
    const struct table_entry *entry = find_entry(table, preset);

    if (!entry || !entry->terms) {
        sum->omission_reason = entry ? entry->note : nullptr;
        return false;
    }
    if (entry->note)
        add_note(sum, entry->note);
    for (const struct table_term *term = entry->terms; term->weight; term++) {
        int product = weight * get_weight(term);

        if (!(is_preset(term) ? add_preset(sum, table, term->name, product)
                              : add_native(sum, term, product)))
            return false;
    }
    return true;
}

bool pmc__sum_flatten(struct sum *sum, const struct table *table, const char *preset)
{
    *sum = (struct sum){};
    /* Validation is not inherited: a test on the parent table's cores does not cover this core. */
    for (const struct table_entry *entry = table->entries; entry->preset; entry++)
        sum->validated |= entry->validated && strcmp(entry->preset, preset) == 0;
    return add_preset(sum, table, preset, 1);
}

bool pmc__table_replaces_generic(const struct table *table, const char *generic_name)
{
    const struct table_entry *entry = find_entry(table, generic_name);

    return entry && entry->replaces_generic;
}
