/* Tables with aligned columns, for a terminal. These functions exit if out of memory. */
#ifndef PMC_UTILS_COMMON_TABLE_H
#define PMC_UTILS_COMMON_TABLE_H

#include <stdio.h>

struct table;

/* `alignment` has a letter for each column: 'l' aligns it left, and 'r' right. In the second
 * function, `extra_count` right-aligned columns follow those. */
#define table_create(alignment) table_create_wide(alignment, 0)
struct table *table_create_wide(const char *alignment, size_t extra_count);

/* These add the next cell, with unprintable bytes escaped. A row ends after its last column. */
void table_add_string(struct table *table, const char *string);
[[gnu::format(printf, 2, 3)]] void table_add_cell(struct table *table, const char *format, ...);

/* Fills the rest of a partial row with empty cells. */
void table_end_row(struct table *table);

/* Prints and frees the table. Two spaces separate the columns, and an empty column is omitted. */
void table_print(struct table *table, FILE *out);

#endif
