/* Prints a comparison as text, CSV or JSON. */
#include "compare.h"
#include "grid.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char *const side_names[SIDE_COUNT] = {"old", "new"};

static const struct series_quantity *get_side_quantity(const struct comparison *comparison,
                                                       const struct quantity *quantity,
                                                       enum side side)
{
    return &comparison->sides[side].quantities[quantity->indexes[side]];
}

static void add_columns(struct grid *grid, const struct comparison *comparison)
{
    for (size_t q = 0; q < comparison->quantity_count; q++) {
        const struct quantity *quantity = &comparison->quantities[q];
        const char *old_label = get_side_quantity(comparison, quantity, OLD)->label;
        const char *new_label = get_side_quantity(comparison, quantity, NEW)->label;
        add_grid_column(
            grid, tool_format("old %s%s", old_label, quantity->is_per_process ? "/process" : ""),
            0);
        add_grid_column(grid,
                        tool_format(strcmp(old_label, new_label) ? "new %s" : "new", new_label),
                        COLUMN_ATTACHED);
        add_grid_column(grid, tool_format("change"), COLUMN_ATTACHED);
        add_grid_column(grid, tool_format("noise"), COLUMN_ATTACHED);
    }
}

static void add_change_cells(struct grid *grid, const struct comparison *comparison,
                             struct region_pair pair, const struct quantity *quantity)
{
    struct change change = compute_change(comparison, pair, quantity);

    for (enum side side = OLD; side < SIDE_COUNT; side++) {
        enum pmc_status status = change.values[side].status;
        char *value = format_value(get_side_quantity(comparison, quantity, side)->unit,
                                   change.values[side].value);
        add_grid_cell(grid, tool_format("%s%s%s", status == PMC_ESTIMATED ? "~" : "",
                                        status == PMC_NOT_COUNTED ? "-" : value,
                                        status == PMC_SIMULATED ? " (simulated)" : ""));
        free(value);
    }
    add_grid_cell(grid, tool_format(isnan(change.percent) ? "%s" : "%s%+.1f%%",
                                    change.is_over_threshold ? "! " : "", change.percent));
    add_grid_cell(grid, isnan(change.noise_percent) ? nullptr
                                                    : tool_format("%.1f%%", change.noise_percent));
}

static void print_footer(const struct comparison *comparison)
{
    static const char *const titles[SIDE_COUNT] = {"Old: ", "New: "};
    struct change elapsed = compute_elapsed_change(comparison);
    char *old = format_duration(elapsed.values[OLD].value);
    char *new = format_duration(elapsed.values[NEW].value);
    const struct view *view = comparison->view;

    fprintf(view->out, "\nElapsed: old %s, new %s, change %+.1f%%", old, new, elapsed.percent);
    fprintf(view->out, isnan(elapsed.noise_percent) ? "\n" : ", noise %.1f%%\n",
            elapsed.noise_percent);
    for (enum side side = OLD; side < SIDE_COUNT; side++) {
        const struct series *series = &comparison->sides[side];
        char *line = series->run_count > 1 ? tool_format("the mean of %zu runs: %s",
                                                         series->run_count, series->description)
                                           : tool_format("%s", series->description);
        char *printable = escape_unprintable(line);
        if (*line)
            print_wrapped(view, titles[side], (int)strlen(titles[side]), printable);
        free(printable);
        free(line);
    }
    if (!isnan(elapsed.noise_percent))
        fputs("Noise is the 95% confidence interval of the change, to either side.\n", view->out);
    free(old);
    free(new);
}

static void print_table(const struct comparison *comparison)
{
    struct grid *grid = create_grid(comparison->view, "region");

    add_columns(grid, comparison);
    for (size_t i = 0; i < comparison->pair_count; i++) {
        struct region_pair pair = comparison->pairs[i];
        if (pair.regions[NEW]) {
            const struct region *region = &comparison->sides[NEW].tree.regions[pair.regions[NEW]];
            add_grid_row(grid, region->depth, region->name, pair.regions[OLD] ? "" : " (new)");
        } else {
            char *path = format_pair_path(comparison, pair);
            add_grid_row(grid, 1, path, " (gone)");
            free(path);
        }
        for (size_t q = 0; q < comparison->quantity_count; q++)
            add_change_cells(grid, comparison, pair, &comparison->quantities[q]);
    }
    print_grid(grid);
    print_footer(comparison);
}

static void print_csv_record(const struct comparison *comparison, struct region_pair pair,
                             const struct quantity *quantity)
{
    struct change change = compute_change(comparison, pair, quantity);
    char *path = format_pair_path(comparison, pair);
    FILE *out = comparison->view->out;

    write_csv_field(out, "", path);
    write_csv_field(out, ",", quantity->name);
    for (enum side side = OLD; side < SIDE_COUNT; side++) {
        struct count_value value = change.values[side];
        fprintf(out, value.status == PMC_NOT_COUNTED ? "," : ",%" PRIu64, value.value);
        fprintf(out, ",%s", pmc_status_name(value.status));
    }
    fprintf(out, isfinite(change.percent) ? ",%.4f" : ",", change.percent);
    fputs(change.is_over_threshold ? ",true" : ",false", out);
    for (enum side side = OLD; side < SIDE_COUNT; side++) {
        write_csv_field(out, ",", get_side_quantity(comparison, quantity, side)->label);
        write_csv_field(out, ",", comparison->sides[side].ending.causes);
        fputs(comparison->sides[side].ending.is_incomplete ? ",true" : ",false", out);
    }
    fprintf(out, isfinite(change.noise_percent) ? ",%.4f" : ",", change.noise_percent);
    fputs(quantity->is_per_process ? ",true\n" : ",false\n", out);
    free(path);
}

static void print_csv_records(const struct comparison *comparison)
{
    fputs("region,quantity,old,old status,new,new status,percent,over_threshold,old label,old end,"
          "old incomplete,new label,new end,new incomplete,noise_percent,per_process\n",
          comparison->view->out);
    for (size_t i = 0; i < comparison->pair_count; i++)
        for (size_t q = 0; q < comparison->quantity_count; q++)
            print_csv_record(comparison, comparison->pairs[i], &comparison->quantities[q]);
}

static void put_path(struct json_writer *json, const struct report *report, uint32_t region)
{
    const char **names = TOOL_ALLOCATE(const char *, report->regions[region].depth);

    for (uint32_t r = region; r; r = report->regions[r].parent)
        names[report->regions[r].depth - 1] = report->regions[r].name;
    pmc__json_put_strings(json, "path", names, report->regions[region].depth);
    free(names);
}

static void put_change(struct json_writer *json, const char *key, struct change change,
                       bool is_per_process)
{
    pmc__json_begin_object(json, key);
    for (enum side side = OLD; side < SIDE_COUNT; side++) {
        pmc__json_begin_object(json, side_names[side]);
        if (change.values[side].status == PMC_NOT_COUNTED)
            pmc__json_put_null(json, "value");
        else
            pmc__json_put_uint(json, "value", change.values[side].value);
        pmc__json_put_string(json, "status", pmc_status_name(change.values[side].status));
        pmc__json_end_object(json);
    }
    pmc__json_put_real(json, "percent", change.percent);
    if (!isnan(change.noise_percent))
        pmc__json_put_real(json, "noise_percent", change.noise_percent);
    if (is_per_process)
        pmc__json_put_bool(json, "per_process", true);
    pmc__json_put_bool(json, "over_threshold", change.is_over_threshold);
    pmc__json_end_object(json);
}

static void put_pair(struct json_writer *json, const struct comparison *comparison,
                     struct region_pair pair)
{
    enum side side = get_named_side(pair);

    pmc__json_begin_object(json, nullptr);
    put_path(json, &comparison->sides[side].tree, pair.regions[side]);
    if (!pair.regions[OLD] || !pair.regions[NEW])
        pmc__json_put_string(json, "only_in", side_names[side]);
    pmc__json_begin_object(json, "changes");
    for (size_t q = 0; q < comparison->quantity_count; q++) {
        const struct quantity *quantity = &comparison->quantities[q];
        put_change(json, quantity->name, compute_change(comparison, pair, quantity),
                   quantity->is_per_process);
    }
    pmc__json_end_object(json);
    pmc__json_end_object(json);
}

static void put_side(struct json_writer *json, const struct comparison *comparison, enum side side)
{
    const struct series *series = &comparison->sides[side];

    pmc__json_begin_object(json, side_names[side]);
    pmc__json_put_string(json, "run", series->run_ids);
    pmc__json_put_uint(json, "run_count", series->run_count);
    pmc__json_put_uint(json, "processes", series->process_count);
    pmc__json_put_uint(json, "elapsed_ns", compute_elapsed_change(comparison).values[side].value);
    pmc__json_put_string(json, "end", series->ending.causes);
    pmc__json_put_bool(json, "incomplete", series->ending.is_incomplete);
    pmc__json_begin_object(json, "labels");
    for (size_t q = 0; q < comparison->quantity_count; q++)
        pmc__json_put_string(
            json, comparison->quantities[q].name,
            get_side_quantity(comparison, &comparison->quantities[q], side)->label);
    pmc__json_end_object(json);
    pmc__json_end_object(json);
}

static void print_json(const struct comparison *comparison)
{
    struct json_writer json = begin_json_document(comparison->view->out);

    pmc__json_put_bool(&json, "passed", comparison->failure_count == 0);
    put_side(&json, comparison, OLD);
    put_side(&json, comparison, NEW);
    pmc__json_begin_array(&json, "regions");
    for (size_t i = 0; i < comparison->pair_count; i++)
        put_pair(&json, comparison, comparison->pairs[i]);
    pmc__json_end_array(&json);
    end_json_document(&json);
}

void print_changes(const struct comparison *comparison)
{
    if (comparison->view->format == FORMAT_CSV)
        print_csv_records(comparison);
    else if (comparison->view->format == FORMAT_JSON)
        print_json(comparison);
    else
        print_table(comparison);
}
