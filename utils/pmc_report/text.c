/* Prints the overview and the regions for a terminal. */
#include "common/topdown.h"
#include "format.h"
#include "grid.h"
#include "overview.h"
#include "roofline.h"

#include <string.h>

constexpr int FINDING_INDENT = 12;
/* Without --top, only regions with this share outside nested regions get a top-down tree. */
constexpr double MIN_TOPDOWN_SHARE = 10;

struct printer {
    struct run *run;
    const struct view *view;
    struct grid *grid;
    struct topdown_node *topdown; /* for each metric */
    bool *is_in_tree_only;        /* for each metric: it is a top-down metric below level 1 */
    /* What the legend explains. */
    bool has_threads, has_costly, has_estimated, has_partial, has_not_counted, has_open;
};

static char *format_event_cell(struct printer *printer, const struct event_total *sum, size_t event)
{
    struct count_value count = select_count(printer->view, sum);
    char *value =
        format_value(get_item_string(printer->run->report.events, event, "unit"), count.value);
    char *cell;

    printer->has_not_counted |= count.status == PMC_NOT_COUNTED;
    if (count.status == PMC_EXACT)
        return value;
    if (count.status == PMC_ESTIMATED) {
        *(sum->is_partial ? &printer->has_partial : &printer->has_estimated) = true;
        cell = tool_format("%c%s (%d%%)", sum->is_partial ? '>' : '~', value,
                           (int)(100 * sum->coverage));
    } else {
        cell = tool_format(count.status == PMC_SIMULATED ? "%s (simulated)" : "-", value);
    }
    free(value);
    return cell;
}

static char *format_metric_cell(struct printer *printer, size_t metric)
{
    struct pmc_metric_value value =
        pmc__summary_get_metric(&printer->run->summary, metric, printer->view->exclusive);

    printer->has_estimated |= value.status == PMC_ESTIMATED;
    printer->has_not_counted |= value.status == PMC_NOT_COUNTED;
    return value.status == PMC_NOT_COUNTED
               ? tool_format("-")
               : tool_format("%s%.2f", value.status == PMC_EXACT ? "" : "~", value.value);
}

static void add_columns(struct printer *printer)
{
    static const struct {
        const char *title;
        unsigned flags;
    } columns[] = {
        {"calls"},
        {"time", COLUMN_ATTACHED},
        {"share", COLUMN_ATTACHED},
        {"self", COLUMN_ATTACHED},
        {"wait", COLUMN_ATTACHED},
        {"imbalance", COLUMN_ATTACHED},
        {"slowest", COLUMN_ATTACHED | COLUMN_LEFT_ALIGNED},
        {"threads"},
        {"sent"},
        {"received", COLUMN_ATTACHED},
        {},
    };
    const struct summary *summary = &printer->run->summary;

    for (size_t i = 0; columns[i].title; i++)
        add_grid_column(printer->grid, tool_format("%s", columns[i].title), columns[i].flags);
    for (size_t e = 0; e < summary->event_count; e++)
        add_grid_column(printer->grid, tool_format("%s", get_event_label(summary->report, e)), 0);
    for (size_t m = 0; m < summary->metric_count; m++)
        if (!printer->is_in_tree_only[m])
            add_grid_column(printer->grid, format_metric_title(summary->report, m), 0);
}

static void add_imbalance_cells(struct printer *printer, const struct region_stats *stats)
{
    const struct entry *slowest = stats->work.max_entry;
    bool is_shown = has_imbalance(stats);
    bool is_marked = is_shown && is_costly(stats->imbalance_percent, stats->imbalance_share);

    printer->has_costly |= is_marked;
    add_grid_cell(printer->grid, is_shown ? tool_format("%s%.0f%%", is_marked ? "! " : "",
                                                        stats->imbalance_percent)
                                          : nullptr);
    add_grid_cell(printer->grid,
                  is_shown ? format_thread(&printer->run->report, slowest->process, slowest->thread)
                           : nullptr);
}

static void add_cells(struct printer *printer, struct entries entries, size_t process_count)
{
    struct region_stats stats = compute_region_stats(printer->run, entries, process_count);
    const struct communication *traffic = &stats.total->communication;
    struct grid *grid = printer->grid;
    char calls[COUNT_STRING_SIZE];

    printer->has_open |= stats.total->open > 0;
    printer->has_threads |= entries.count > 1;
    add_grid_cell(grid, tool_format(stats.total->open ? "*%s" : "%s",
                                    format_count(calls, stats.total->calls)));
    add_grid_cell(grid, format_duration(stats.time_ns));
    add_grid_cell(grid, tool_format("%.1f%%", select_share(printer->view, &stats)));
    add_grid_cell(grid, format_duration(stats.self_ns));
    add_grid_cell(grid,
                  stats.wait_percent > 0 ? tool_format("%.0f%%", stats.wait_percent) : nullptr);
    add_imbalance_cells(printer, &stats);
    add_grid_cell(grid,
                  printer->run->thread_count > 1 ? tool_format("%zu", entries.count) : nullptr);
    add_grid_cell(grid, traffic->sent_bytes ? format_bytes(traffic->sent_bytes) : nullptr);
    add_grid_cell(grid, traffic->received_bytes ? format_bytes(traffic->received_bytes) : nullptr);
    for (size_t e = 0; e < printer->run->summary.event_count; e++)
        add_grid_cell(grid, format_event_cell(printer, &stats.total->events[e], e));
    for (size_t m = 0; m < printer->run->summary.metric_count; m++)
        if (!printer->is_in_tree_only[m])
            add_grid_cell(grid, format_metric_cell(printer, m));
}

static char *format_group_name(const struct printer *printer, const struct entry *entry)
{
    enum breakdown breakdown = printer->view->breakdown;
    char *name = breakdown == BREAKDOWN_HOST ? tool_format("%s", get_host_name(entry->process))
                 : breakdown == BREAKDOWN_RANK
                     ? format_process(entry->process)
                     : format_thread(&printer->run->report, entry->process, entry->thread);
    char *prefixed = tool_format("| %s", name);

    free(name);
    return prefixed;
}

static void add_node(struct printer *printer, const struct node *node)
{
    struct entries entries = get_node_entries(printer->run, node);
    enum breakdown breakdown = printer->view->breakdown;

    add_grid_row(printer->grid, node->depth, node->name, "");
    add_cells(printer, entries, printer->run->process_count);
    order_for_breakdown(entries, breakdown);
    while (breakdown != BREAKDOWN_NONE && entries.count) {
        struct entries group = pop_breakdown_group(&entries, breakdown);
        char *name = format_group_name(printer, group.items);
        add_grid_row(printer->grid, node->depth + 1, name, "");
        add_cells(printer, group, 0);
        free(name);
    }
}

/* Returns whether the report has a top-down metric. */
static bool find_topdown_metrics(struct printer *printer)
{
    const json_t *metrics = printer->run->report.metrics;
    size_t count = printer->run->summary.metric_count;
    bool has_root = false;

    printer->topdown = TOOL_ALLOCATE(struct topdown_node, count);
    printer->is_in_tree_only = TOOL_ALLOCATE(bool, count);
    for (size_t m = 0; m < count; m++)
        printer->topdown[m] = (struct topdown_node){get_item_string(metrics, m, "name"),
                                                    get_item_string(metrics, m, "parent")};
    for (size_t m = 0; m < count; m++) {
        bool is_root = is_topdown_root(printer->topdown[m].name);
        printer->is_in_tree_only[m] = !is_root && is_topdown_node(printer->topdown, count, m);
        has_root |= is_root;
    }
    return has_root;
}

static void print_topdown(struct printer *printer, const struct node *node)
{
    static const char title[] = "Top-down of ";
    const struct view *view = printer->view;
    struct run *run = printer->run;
    struct region_stats stats =
        compute_region_stats(run, get_node_entries(run, node), run->process_count);

    if (!view->top_count && (stats.self_share < MIN_TOPDOWN_SHARE || !stats.total->work_ns))
        return;
    for (size_t m = 0; m < run->summary.metric_count; m++)
        printer->topdown[m].value = pmc__summary_get_metric(&run->summary, m, view->exclusive);
    char *name =
        shorten_name(node->name, view->has_full_names ? SIZE_MAX : view->width - strlen(title));
    fprintf(view->out, "\n%s%s\n", title, name);
    print_topdown_tree(view->out, 2, printer->topdown, run->summary.metric_count);
    free(name);
}

static void print_legend(const struct printer *printer, bool has_shortened_name,
                         size_t hidden_count)
{
    const struct view *view = printer->view;
    FILE *out = view->out;

    fputs(view->exclusive ? "\nCounts exclude nested regions.\n"
                          : "\nCounts include nested regions; self is the time outside them.\n",
          out);
    if (view->is_flat)
        fputs("Share is the part of the elapsed time outside nested regions.\n", out);
    if (printer->has_threads)
        fputs("Time is the slowest thread's, and share the mean thread's. Counts are sums; rates "
              "are per thread.\nImbalance is the excess of the highest work time, which excludes "
              "waiting, over the mean.\n",
              out);
    if (printer->has_costly)
        fprintf(out, "!  the imbalance costs at least %d%% of the elapsed time\n",
                MIN_COSTLY_SHARE);
    if (printer->has_estimated)
        fputs("~  estimated; the percentage is the fraction of the time that was counted\n", out);
    if (printer->has_partial)
        fputs(">  some threads did not count it; the percentage is the others' part of the time\n",
              out);
    if (printer->has_not_counted)
        fputs("-  not counted\n", out);
    if (printer->has_open)
        fputs("*  a call had not ended, and is counted until the report or its thread's exit\n",
              out);
    if (has_shortened_name)
        fputs("Some names are shortened; --full-names prints them.\n", out);
    if (hidden_count)
        fprintf(out, "--top omits %zu region%s.\n", hidden_count, hidden_count > 1 ? "s" : "");
}

static void print_regions(struct run *run, const struct view *view)
{
    struct printer printer = {run, view, create_grid(view, "region")};
    struct node_list nodes = list_nodes(run, view);
    bool has_topdown = find_topdown_metrics(&printer);

    add_columns(&printer);
    for (size_t i = 0; i < nodes.count; i++)
        add_node(&printer, &nodes.items[i]);
    bool has_shortened_name = print_grid(printer.grid);
    for (size_t i = 0; has_topdown && i < nodes.count; i++)
        print_topdown(&printer, &nodes.items[i]);
    print_legend(&printer, has_shortened_name, nodes.hidden_count);
    free_nodes(&nodes);
    free(printer.topdown);
    free(printer.is_in_tree_only);
}

static void print_heading(const struct report *report, const struct view *view)
{
    json_t *heading = create_heading(report);
    char *command = shorten_string(json_string_value(json_array_get(heading, 0)),
                                   view->has_full_names ? SIZE_MAX : view->width);

    fprintf(view->out, "%s\n", command);
    print_wrapped(view, "", 0, json_string_value(json_array_get(heading, 1)));
    fputc('\n', view->out);
    free(command);
    json_decref(heading);
}

void print_text(struct run *run, const struct view *view, const struct overview *overview,
                const struct roofline *roofline)
{
    static const char note_title[] = "Note: ";

    print_heading(&run->report, view);
    for (size_t i = 0; i < overview->finding_count; i++)
        print_wrapped(view, overview->findings[i].title, FINDING_INDENT,
                      overview->findings[i].text);
    fputc('\n', view->out);
    if (roofline)
        print_roofline(roofline, view);
    else
        print_regions(run, view);
    if (json_array_size(run->notes))
        fputc('\n', view->out);
    for (size_t i = 0; i < json_array_size(run->notes); i++)
        print_wrapped(view, note_title, (int)strlen(note_title),
                      json_string_value(json_array_get(run->notes, i)));
}
