#include "common/table.h"

#include "common/text.h"
#include "common/tool.h"

#include <stdarg.h>
#include <string.h>

constexpr size_t COLUMN_GAP = 2;

struct cell {
    char *string;
    size_t width;
};

struct table {
    struct cell *cells;
    size_t cell_count, cell_capacity;
    size_t column_count;
    struct column {
        size_t width;
        bool is_left_aligned;
    } columns[];
};

struct table *table_create_wide(const char *alignment, size_t extra_count)
{
    size_t count = strlen(alignment) + extra_count;
    struct table *table =
        tool_check_alloc(calloc(1, sizeof *table + count * sizeof(struct column)));

    table->column_count = count;
    for (size_t i = 0; alignment[i]; i++)
        table->columns[i].is_left_aligned = alignment[i] == 'l';
    return table;
}

void table_add_string(struct table *table, const char *string)
{
    struct column *column = &table->columns[table->cell_count % table->column_count];
    struct cell cell = {.string = escape_unprintable(string)};

    cell.width = get_display_width(cell.string);
    if (cell.width > column->width)
        column->width = cell.width;
    if (table->cell_count == table->cell_capacity) {
        table->cell_capacity = 2 * table->cell_capacity + table->column_count;
        table->cells =
            tool_check_alloc(reallocarray(table->cells, table->cell_capacity, sizeof cell));
    }
    table->cells[table->cell_count++] = cell;
}

/* vasprintf() is slow, so it is used only for a cell that does not fit in `buffer`. */
void table_add_cell(struct table *table, const char *format, ...)
{
    va_list arguments;
    char buffer[256], *long_string = nullptr;

    va_start(arguments, format);
    int length = vsnprintf(buffer, sizeof buffer, format, arguments);
    va_end(arguments);
    if ((size_t)length >= sizeof buffer) {
        va_start(arguments, format);
        length = vasprintf(&long_string, format, arguments);
        va_end(arguments);
    }
    table_add_string(table, tool_check_alloc(length < 0 ? nullptr : long_string ?: buffer));
    free(long_string);
}

void table_end_row(struct table *table)
{
    while (table->cell_count % table->column_count != 0)
        table_add_string(table, "");
}

/* Padding is printed only when a non-empty cell follows it, so no line has trailing spaces. */
static void print_row(const struct table *table, const struct cell *cells, FILE *out)
{
    size_t pending_spaces = 0;

    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        size_t padding = column->width - cells[i].width;

        if (column->width == 0)
            continue;
        pending_spaces += column->is_left_aligned ? 0 : padding;
        for (; cells[i].string[0] && pending_spaces > 0; pending_spaces--)
            putc_unlocked(' ', out);
        fputs_unlocked(cells[i].string, out);
        pending_spaces += COLUMN_GAP + (column->is_left_aligned ? padding : 0);
    }
    fputc('\n', out);
}

void table_print(struct table *table, FILE *out)
{
    table_end_row(table);
    for (size_t i = 0; i < table->cell_count; i += table->column_count)
        print_row(table, &table->cells[i], out);
    for (size_t i = 0; i < table->cell_count; i++)
        free(table->cells[i].string);
    free(table->cells);
    free(table);
}
