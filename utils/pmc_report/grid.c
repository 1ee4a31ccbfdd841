#include "grid.h"

#include "common/table.h"
#include "format.h"

#include <string.h>
#include <sys/param.h>

constexpr size_t COLUMN_GAP = 2;
/* Names are shortened to these widths, in the first table and in the others, if that keeps all
 * remaining columns in one table. */
constexpr size_t PREFERRED_NAME_WIDTH = 48;
constexpr size_t MIN_NAME_WIDTH = 32;
constexpr size_t MIN_INDENTED_NAME_WIDTH = 16;
/* A deeper region is prefixed with its depth instead of being indented further. */
constexpr uint32_t MAX_INDENTED_DEPTH = 24;
/* The rows stay in memory until the column widths are known, so a longer grid is split. */
constexpr size_t MAX_ROWS = 20'000;

struct grid_column {
    char *title;
    unsigned flags;
    size_t width; /* 0 if it has no value */
};

struct grid_row {
    uint32_t depth;
    char *name;
    const char *suffix;
    char **cells;
};

struct grid {
    const struct view *view;
    const char *name_title;
    struct grid_column *columns;
    size_t column_count;
    struct grid_row *rows;
    size_t row_count, cell_count; /* the latter is that of the last row */
    bool has_output, has_shortened_name;
};

struct grid *create_grid(const struct view *view, const char *name_title)
{
    struct grid *grid = TOOL_ALLOCATE(struct grid, 1);

    *grid = (struct grid){view, name_title, .rows = TOOL_ALLOCATE(struct grid_row, MAX_ROWS)};
    return grid;
}

void add_grid_column(struct grid *grid, char *title, unsigned flags)
{
    char *printable = escape_unprintable(title);
    size_t max_width = grid->view->has_full_names ? SIZE_MAX : grid->view->width / 2;

    TOOL_APPEND(grid->columns, grid->column_count,
                (struct grid_column){shorten_string(printable, max_width), flags});
    free(printable);
    free(title);
}

void add_grid_cell(struct grid *grid, char *string)
{
    struct grid_column *column = &grid->columns[grid->cell_count];

    grid->rows[grid->row_count - 1].cells[grid->cell_count++] = string;
    if (string && *string)
        column->width =
            MAX(column->width ?: get_display_width(column->title), get_display_width(string));
}

/* `width` is that of the column, or SIZE_MAX for the full name. */
static char *format_name_cell(const struct grid_row *row, size_t width, bool *was_shortened)
{
    size_t reserved = MIN_INDENTED_NAME_WIDTH + strlen(row->suffix);
    size_t max_indent = MIN(2 * MAX_INDENTED_DEPTH, width - MIN(width, reserved));
    size_t indent = 2 * (size_t)(row->depth - 1);
    char *cell = indent <= max_indent && row->depth <= MAX_INDENTED_DEPTH
                     ? tool_format("%*s", (int)indent, "")
                     : tool_format("%*s[%u] ", (int)max_indent, "", row->depth);
    char *name = shorten_name(
        row->name, width == SIZE_MAX ? width : width - strlen(cell) - strlen(row->suffix));

    *was_shortened |= strlen(name) < strlen(row->name);
    tool_append_format(&cell, "%s%s", name, row->suffix);
    free(name);
    return cell;
}

/* Returns the width of the column `first` and those attached to it, and sets *end to the next. */
static size_t measure_group(const struct grid *grid, size_t first, size_t *end)
{
    size_t width = 0;

    *end = first;
    do
        width += grid->columns[*end].width ? grid->columns[*end].width + COLUMN_GAP : 0;
    while (++*end < grid->column_count && grid->columns[*end].flags & COLUMN_ATTACHED);
    return width;
}

static size_t choose_name_width(const struct grid *grid, size_t first)
{
    size_t width = grid->view->width, total_width = 0, max_group_width = 0;

    if (grid->view->has_full_names)
        return SIZE_MAX;
    for (size_t c = first; c < grid->column_count;) {
        size_t group_width = measure_group(grid, c, &c);
        total_width += group_width;
        max_group_width = MAX(max_group_width, group_width);
    }
    if (total_width + (first ? MIN_NAME_WIDTH : PREFERRED_NAME_WIDTH) <= width)
        return width - total_width;
    return MAX(MIN_NAME_WIDTH, MIN(width - MIN(width, max_group_width), width / 2));
}

static void print_columns(struct grid *grid, char *const *names, size_t first, size_t end)
{
    char *alignment = TOOL_ALLOCATE(char, end - first + 1);

    alignment[0] = 'l';
    for (size_t c = first; c < end; c++)
        alignment[c - first + 1] = grid->columns[c].flags & COLUMN_LEFT_ALIGNED ? 'l' : 'r';
    struct table *table = table_create(alignment);
    table_add_string(table, grid->name_title);
    for (size_t c = first; c < end; c++)
        table_add_string(table, grid->columns[c].width ? grid->columns[c].title : "");
    for (size_t r = 0; r < grid->row_count; r++) {
        table_add_string(table, names[r]);
        for (size_t c = first; c < end; c++)
            table_add_string(table, grid->rows[r].cells[c] ?: "");
    }
    if (grid->has_output)
        fputc('\n', grid->view->out);
    grid->has_output = true;
    table_print(table, grid->view->out);
    free(alignment);
}

/* Returns the end of the columns from `first` that fit beside names of `name_width`. */
static size_t find_table_end(const struct grid *grid, size_t first, size_t name_width)
{
    size_t width = name_width, end = first;

    for (size_t next; end < grid->column_count; end = next) {
        size_t group_width = measure_group(grid, end, &next);
        if (group_width && width > name_width && width + group_width > grid->view->width &&
            !grid->view->has_full_names)
            break;
        width += group_width;
    }
    return end;
}

/* Prints a table with the columns from `first` that fit, and returns their end. */
static size_t print_next_table(struct grid *grid, size_t first)
{
    char **names = TOOL_ALLOCATE(char *, grid->row_count);
    size_t max_name_width = choose_name_width(grid, first), name_width = strlen(grid->name_title);

    for (size_t r = 0; r < grid->row_count; r++) {
        names[r] = format_name_cell(&grid->rows[r], max_name_width, &grid->has_shortened_name);
        name_width = MAX(name_width, get_display_width(names[r]));
    }
    size_t end = find_table_end(grid, first, name_width);
    print_columns(grid, names, first, end);
    for (size_t r = 0; r < grid->row_count; r++)
        free(names[r]);
    free(names);
    return end;
}

static void flush_rows(struct grid *grid)
{
    for (size_t first = 0; first < grid->column_count;)
        first = print_next_table(grid, first);
    for (size_t r = 0; r < grid->row_count; r++) {
        for (size_t c = 0; c < grid->column_count; c++)
            free(grid->rows[r].cells[c]);
        free(grid->rows[r].cells);
        free(grid->rows[r].name);
    }
    grid->row_count = 0;
}

void add_grid_row(struct grid *grid, uint32_t depth, const char *name, const char *suffix)
{
    if (grid->row_count == MAX_ROWS)
        flush_rows(grid);
    grid->rows[grid->row_count++] = (struct grid_row){depth, tool_check_alloc(strdup(name)), suffix,
                                                      TOOL_ALLOCATE(char *, grid->column_count)};
    grid->cell_count = 0;
}

bool print_grid(struct grid *grid)
{
    flush_rows(grid);
    bool has_shortened_name = grid->has_shortened_name;
    for (size_t c = 0; c < grid->column_count; c++)
        free(grid->columns[c].title);
    free(grid->columns);
    free(grid->rows);
    free(grid);
    return has_shortened_name;
}

/* A line is measured in bytes, which are never fewer than its columns. A longer word is not split.
 */
void print_wrapped(const struct view *view, const char *title, int indent, const char *paragraph)
{
    size_t width = view->has_full_names ? SIZE_MAX : view->width - (size_t)indent;

    do {
        size_t length = strlen(paragraph);
        if (length > width) {
            const char *space = memrchr(paragraph, ' ', width + 1);
            length = space ? (size_t)(space - paragraph) : strcspn(paragraph, " ");
        }
        fprintf(view->out, "%-*s%.*s\n", indent, title, (int)length, paragraph);
        paragraph += length + strspn(paragraph + length, " ");
        title = "";
    } while (*paragraph);
}
