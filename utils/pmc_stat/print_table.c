/* Prints the report for a terminal: the totals as a list, and breakdowns and intervals as grids. */
#include "report.h"

#include "common/table.h"
#include "common/topdown.h"
#include "launch/output_file.h"
#include "util/compiler.h"

#include <math.h>
#include <string.h>

enum { NUMBER_SIZE = 48, CELL_SIZE = 96 };
enum { TIME_WIDTH = 9, COUNT_WIDTH = 13, METRIC_WIDTH = 7, GRID_WIDTH = 90 };

/* How a column is displayed: its values are divided by `divisor` to give `unit`. */
struct display {
    const char *label, *unit;
    double divisor;
    bool is_integer; /* shown without decimals */
    bool is_gauge;
};

static struct display get_display(const struct columns *columns, size_t index)
{
    const struct column *column = &columns->items[index];
    const struct pmc_event_info *event = column->event;

    if (!event)
        return (struct display){column->label, column->unit, 1, false};

    const struct display_unit *scaled = find_display_unit(event->unit);
    if (scaled)
        return (struct display){column->label, scaled->name, scaled->divisor, false,
                                event->flags & PMC_EVENT_GAUGE};
    return (struct display){column->label, strcmp(event->unit, "count") ? event->unit : "", 1, true,
                            event->flags & PMC_EVENT_GAUGE};
}

static char *format_number(char string[NUMBER_SIZE], const struct stats *stats,
                           const struct display *display)
{
    char integer_part[COUNT_STRING_SIZE];
    double value = stats->mean / display->divisor;

    if (display->is_integer && stats->run_count == 1)
        return format_count(string, stats->last_count);
    /* With three decimals, a small value would look like zero. */
    if (value < 0 || value >= 1e15 || (value > 0 && value < 0.001))
        snprintf(string, NUMBER_SIZE, "%.3g", value);
    else if (display->is_integer && (value >= 100 || value == floor(value)))
        format_count(string, (uint64_t)llround(value));
    else
        snprintf(string, NUMBER_SIZE, "%s.%03lld",
                 format_count(integer_part, (uint64_t)llround(value * 1000) / 1000),
                 llround(value * 1000) % 1000);
    return string;
}

/* Rounded down, so that an estimate is never shown as 100%. */
static double get_coverage_percent(const struct stats *stats)
{
    return floor(stats->coverage * 1000) / 10;
}

static void add_list_row(struct table *table, const struct report *report,
                         const struct stats *stats, const struct display *display)
{
    char string[NUMBER_SIZE];
    enum pmc_status status = get_sum_status(stats->statuses);
    bool is_marked = stats->run_count && status != PMC_EXACT;

    table_add_cell(table, "  %s",
                   stats->run_count ? format_number(string, stats, display) : "not counted");
    table_add_string(table, stats->run_count ? display->unit : "");
    table_add_cell(table, "%s%s", display->label, display->is_gauge ? " (highest)" : "");
    if (stats->run_count > 1)
        table_add_cell(table, "+- %.2f%%",
                       stats->mean != 0 ? 100 * stats_get_stddev(stats) / fabs(stats->mean) : 0);
    else
        table_add_string(table, "");
    if (status == PMC_ESTIMATED && stats->coverage < 1)
        table_add_cell(table, "estimated, %.1f%% coverage", get_coverage_percent(stats));
    else
        table_add_string(table, is_marked ? report_get_status_name(report, stats) : "");
}

static void add_blank_row(struct table *table)
{
    table_add_string(table, "");
    table_end_row(table);
}

static void add_time_row(struct table *table, const struct report *report,
                         const struct stats *stats, const char *label)
{
    if (stats->run_count)
        add_list_row(table, report, stats, &(struct display){label, "ms", 1e6, false});
}

/* Returns one node for each metric. The caller frees the array. */
static struct topdown_node *create_topdown_nodes(const struct report *report)
{
    const struct columns *columns = report->columns;
    struct topdown_node *nodes = TOOL_ALLOCATE(struct topdown_node, columns->count);

    for (size_t i = columns->event_count; i < columns->count; i++) {
        const struct stats *stats = &report->total.stats[i];

        nodes[i - columns->event_count] =
            (struct topdown_node){columns->items[i].name,
                                  columns->items[i].metric->parent,
                                  {stats->run_count ? stats->mean : NAN, stats->coverage,
                                   get_sum_status(stats->statuses)}};
    }
    return nodes;
}

/* Top-down metrics are shown as a tree, and also in the list if it has their deviations. */
static void print_list(const struct report *report, FILE *out)
{
    const struct columns *columns = report->columns;
    struct table *table = table_create("rllrl");
    struct topdown_node *nodes = create_topdown_nodes(report);
    size_t metric_count = columns->count - columns->event_count;
    bool has_tree = false, has_listed_metric = false;

    for (size_t i = 0; i < columns->count; i++) {
        struct display display = get_display(columns, i);
        bool is_metric = i >= columns->event_count;
        bool is_in_tree =
            is_metric && is_topdown_node(nodes, metric_count, i - columns->event_count);

        has_tree |= is_in_tree;
        if (is_in_tree && report->elapsed_ns.run_count == 1)
            continue;
        if (is_metric && !has_listed_metric)
            add_blank_row(table);
        has_listed_metric = is_metric;
        add_list_row(table, report, &report->total.stats[i], &display);
    }
    if (!report->options->simulate) {
        add_blank_row(table);
        add_time_row(table, report, &report->elapsed_ns, "elapsed");
        add_time_row(table, report, &report->user_ns, "user time of the command");
        add_time_row(table, report, &report->system_ns, "system time of the command");
    }
    table_print(table, out);
    if (has_tree) {
        fputs("\nTop-down analysis:\n\n", out);
        print_topdown_tree(out, 2, nodes, metric_count);
    }
    free(nodes);
}

/* With groups or the default hardware events, the counts of an interval would not fit on a line. */
static bool should_show_only_metrics(const struct report *report)
{
    const struct options *options = report->options;
    bool has_hardware = false;

    for (size_t i = 0; i < report->columns->event_count; i++)
        has_hardware |= report->columns->items[i].event->flags & PMC_EVENT_HARDWARE;
    return report->interval && !options->events && (options->groups || has_hardware) &&
           report->columns->count > report->columns->event_count;
}

/* A table of the columns from `first` up to, but not including, `end`. */
struct grid {
    const struct report *report;
    size_t first, end;
    struct table *table;
    size_t *widths;         /* get_min_width() of each column */
    char time[NUMBER_SIZE]; /* of the interval */
};

/* Returns the width that the header and a typical value need. */
static size_t get_min_width(const struct columns *columns, size_t index)
{
    struct display display = get_display(columns, index);
    size_t value_width = index < columns->event_count ? COUNT_WIDTH : METRIC_WIDTH;
    size_t label = get_display_width(display.label);
    size_t unit = get_display_width(display.unit);
    size_t width = label > unit ? label : unit;

    return width > value_width ? width : value_width;
}

/* Each interval is a separate table, so its cells are padded to line up with the first header. */
static void grid_add_cell(const struct grid *grid, size_t index, const char *string)
{
    if (grid->report->interval && *string)
        table_add_cell(grid->table, "%*s", (int)grid->widths[index], string);
    else
        table_add_string(grid->table, string);
}

static void grid_begin_row(const struct grid *grid, const char *time, const char *name)
{
    const struct options *options = grid->report->options;
    size_t width = options->has_breakdown && *name ? strlen(pmc_level_name(options->level)) : 0;

    table_add_cell(grid->table, "%*s", grid->report->interval ? TIME_WIDTH : 0,
                   grid->report->interval ? time : "");
    table_add_cell(grid->table, "%-*s", (int)width, options->has_breakdown ? name : "");
}

static void grid_add_header(const struct grid *grid)
{
    const struct report *report = grid->report;
    bool has_units = report->interval > 0;

    grid_begin_row(grid, "time", pmc_level_name(report->options->level));
    for (size_t i = grid->first; i < grid->end; i++) {
        grid_add_cell(grid, i, get_display(report->columns, i).label);
        has_units |= get_display(report->columns, i).unit[0] != '\0';
    }
    if (!has_units)
        return;
    grid_begin_row(grid, "s", "");
    for (size_t i = grid->first; i < grid->end; i++)
        grid_add_cell(grid, i, get_display(report->columns, i).unit);
}

static void grid_add_value(const struct grid *grid, size_t index, const struct stats *stats)
{
    struct display display = get_display(grid->report->columns, index);
    char number[NUMBER_SIZE] = "-", string[CELL_SIZE];

    if (stats->run_count)
        format_number(number, stats, &display);
    bool is_estimate = get_sum_status(stats->statuses) == PMC_ESTIMATED;
    if (is_estimate)
        snprintf(string, sizeof string, stats->coverage < 1 ? "~%s (%d%%)" : "~%s", number,
                 (int)get_coverage_percent(stats));
    grid_add_cell(grid, index, is_estimate ? string : number);
}

static void grid_add_row(const struct grid *grid, const struct row *row)
{
    const struct pmc_object *object = &row->object;
    char name[CELL_SIZE] = "total";

    if (object->name)
        snprintf(name, sizeof name, "%s%s%s%s", object->name,
                 object->flags & PMC_OBJECT_DESCENDANTS ? "+" : "", *object->command ? " " : "",
                 object->command);
    grid_begin_row(grid, grid->time, name);
    for (size_t i = grid->first; i < grid->end; i++)
        grid_add_value(grid, i, &row->stats[i]);
}

/* A breakdown by CPU or core also has rows for those on which the program never ran. */
static bool is_unused_cpu(const struct report *report, const struct row *row)
{
    if (report->options->target == TARGET_CPUS || report->options->level < PMC_LEVEL_CPU ||
        report->options->level > PMC_LEVEL_CORE)
        return false;
    for (size_t i = 0; i < report->columns->event_count; i++)
        if (row->stats[i].mean != 0)
            return false;
    return true;
}

static void print_grid(struct grid grid, bool has_header, FILE *out)
{
    const struct report *report = grid.report;

    grid.table = table_create_wide("rl", grid.end - grid.first);
    grid.widths = TOOL_ALLOCATE(size_t, grid.end);
    for (size_t i = grid.first; i < grid.end; i++)
        grid.widths[i] = get_min_width(report->columns, i);
    snprintf(grid.time, sizeof grid.time, "%.3f", (double)report->end_ns / 1e9);

    if (has_header)
        grid_add_header(&grid);
    for (size_t i = 0; i < report->part_count; i++)
        if (!is_unused_cpu(report, &report->parts[i]))
            grid_add_row(&grid, &report->parts[i]);
    if (report->part_count != 1)
        grid_add_row(&grid, &report->total);
    table_print(grid.table, out);
    free(grid.widths);
}

static void print_interval(const struct report *report, bool is_first, FILE *out)
{
    const struct columns *columns = report->columns;
    struct grid grid = {.report = report,
                        .first = should_show_only_metrics(report) ? columns->event_count : 0,
                        .end = columns->count};
    bool is_multiline = report->part_count > 1;

    if (!is_first && is_multiline)
        fputc('\n', out);
    print_grid(grid, is_first || is_multiline, out);
}

/* Splits the columns over several grids of at most GRID_WIDTH characters. */
static void print_parts(const struct report *report, FILE *out)
{
    size_t count = report->columns->count;

    for (struct grid grid = {.report = report}; grid.end < count; grid.first = grid.end) {
        size_t width = get_min_width(report->columns, grid.end++);
        while (grid.end < count &&
               (width += 2 + get_min_width(report->columns, grid.end)) <= GRID_WIDTH)
            grid.end++;
        print_grid(grid, true, out);
        fputc('\n', out);
    }
}

static void print_printable(const char *prefix, const char *string, FILE *out)
{
    char *printable = escape_unprintable(string);

    fprintf(out, "%s%s", prefix, printable);
    free(printable);
}

static void print_title(const struct report *report, FILE *out)
{
    const struct options *options = report->options;

    fprintf(out, "\n%s of", options->simulate ? "Simulated counts" : "Counts");
    if (options->target != TARGET_COMMAND) {
        print_printable(" ", options->scope, out);
        fputs(options->command ? " during" : "", out);
    }
    output_print_command(options->command, out);
    if (report->elapsed_ns.run_count > 1)
        fprintf(out, " (mean and standard deviation of %u runs)", report->elapsed_ns.run_count);
    fputs(":\n\n", out);
}

static bool has_descendants(const struct report *report)
{
    for (size_t i = 0; i < report->part_count; i++)
        if (report->parts[i].object.flags & PMC_OBJECT_DESCENDANTS)
            return true;
    return false;
}

void print_table(const struct report *report, bool is_first, FILE *out)
{
    if (report->interval) {
        print_interval(report, is_first, out);
        return;
    }
    print_title(report, out);
    if (report->part_count)
        print_parts(report, out);
    if (has_descendants(report))
        fputs("+ with the threads and children that it started while it was counted\n\n", out);
    print_list(report, out);
    for (size_t i = 0; i < report->notes.count; i++) {
        print_printable(i ? "Note: " : "\nNote: ", report->notes.items[i], out);
        fputc('\n', out);
    }
    fputc('\n', out);
}
