#include "symbols/private.h"

#include <stdlib.h>
#include <string.h>

void symbols__add_range(struct range_table *table, struct address_range range)
{
    if (table->count == table->capacity) {
        size_t capacity = 2 * table->capacity + 256;
        struct address_range *ranges = reallocarray(table->ranges, capacity, sizeof *ranges);

        if (!ranges)
            return;
        table->ranges = ranges;
        table->capacity = capacity;
    }
    table->ranges[table->count++] = range;
}

/* Sorts the preferred alias of a function last, because the search returns the last one. */
static int compare_aliases(const char *a, const char *b)
{
    size_t underscores_a = strspn(a, "_"), underscores_b = strspn(b, "_");

    if (underscores_a != underscores_b)
        return COMPARE(underscores_b, underscores_a);
    /* "name@VERSION" is a compatibility symbol; "name@@VERSION" is the default version. */
    bool is_compat_a = strchr(a, '@') && !strstr(a, "@@"),
         is_compat_b = strchr(b, '@') && !strstr(b, "@@");
    if (is_compat_a != is_compat_b)
        return is_compat_b ? 1 : -1;
    if (strlen(a) != strlen(b))
        return COMPARE(strlen(b), strlen(a));
    return strcmp(b, a);
}

static int compare_ranges(const void *first, const void *second)
{
    const struct address_range *a = first, *b = second;

    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    if (a->size != b->size)
        return COMPARE(a->size, b->size);
    return a->name ? compare_aliases(a->name, b->name) : 0;
}

void symbols__sort_ranges(struct range_table *table)
{
    if (table->count)
        qsort(table->ranges, table->count, sizeof *table->ranges, compare_ranges);
    table->is_loaded = true;
}

struct address_range *symbols__find_range(const struct range_table *table, uint64_t address)
{
    size_t low = 0, high = table->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (table->ranges[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &table->ranges[low - 1] : nullptr;
}

void symbols__free_ranges(struct range_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->ranges[i].display_name);
    free(table->ranges);
}
