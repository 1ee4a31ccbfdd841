/* Lays out text for a terminal of limited width. */
#ifndef PMC_UTILS_PMC_REPORT_GRID_H
#define PMC_UTILS_PMC_REPORT_GRID_H

#include "pmc_report.h"

/* A table whose first column has region names. It shortens the names, omits columns that have no
 * value, and continues in further tables with the columns that do not fit. */
struct grid;

enum column_flag {
    COLUMN_LEFT_ALIGNED = 1 << 0,
    COLUMN_ATTACHED = 1 << 1, /* it stays in the same table as the column before it */
};

struct grid *create_grid(const struct view *view, const char *name_title);

/* Add all columns before the first row. This frees `title`. */
void add_grid_column(struct grid *grid, char *title, unsigned flags);

/* Begins a row. `depth` is from 1, and `suffix` is a literal that is never shortened. */
void add_grid_row(struct grid *grid, uint32_t depth, const char *name, const char *suffix);

/* Adds the next cell of the row, and frees `string`, which is nullptr for an empty cell. */
void add_grid_cell(struct grid *grid, char *string);

/* Prints and frees the grid. Returns whether it shortened a name. */
bool print_grid(struct grid *grid);

/* Prints `title`, padded to `indent` columns, and the printable `paragraph`, wrapped at spaces. */
void print_wrapped(const struct view *view, const char *title, int indent, const char *paragraph);

#endif
