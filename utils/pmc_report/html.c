/* Inserts the style sheet, the report as JSON, and the scripts that render it into page.html. */
/* ccache 4.7 does not track embedded files. Mentioning __TIME__ disables its direct mode here. */
#include "format.h"
#include "overview.h"
#include "roofline.h"

#include <string.h>
#include <sys/param.h>

/* With more ranks, a bar or a cell is that of the slowest of several consecutive ranks. */
constexpr size_t MAX_LANES = 128;
constexpr size_t MAX_CELLS = 200'000;
constexpr size_t NAME_WIDTH = 60;

static const char page[] = {
#embed "page.html" suffix(, 0)
};
static const char style[] = {
#embed "page.css" suffix(, 0)
};
static const char script[] = {
#embed "page.js" suffix(, )
#embed "charts.js" suffix(, 0)
};

/* Escapes "<", so that no name can close the script element. */
static bool flush_escaped(struct json_writer *json)
{
    for (size_t i = 0; i < json->length; i++) {
        if (json->buffer[i] == '<')
            fputs("\\u003c", json->context);
        else
            putc_unlocked(json->buffer[i], json->context);
    }
    json->length = 0;
    return true;
}

static void put_and_free(struct json_writer *json, const char *key, char *string)
{
    pmc__json_put_string(json, key, string);
    free(string);
}

static void put_printable(struct json_writer *json, const char *key, const char *string)
{
    put_and_free(json, key, escape_unprintable(string));
}

static void put_columns(struct json_writer *json, const struct report *report)
{
    pmc__json_begin_array(json, "events");
    for (size_t e = 0; e < json_array_size(report->events); e++) {
        pmc__json_begin_object(json, nullptr);
        put_printable(json, "title", get_event_label(report, e));
        put_printable(json, "unit", get_item_string(report->events, e, "unit"));
        pmc__json_end_object(json);
    }
    pmc__json_end_array(json);
    pmc__json_begin_array(json, "metrics");
    for (size_t m = 0; m < json_array_size(report->metrics); m++) {
        char *title = format_metric_title(report, m);
        put_printable(json, nullptr, title);
        free(title);
    }
    pmc__json_end_array(json);
}

static void put_processes(struct json_writer *json, const struct report *report)
{
    pmc__json_begin_array(json, "processes");
    for (size_t p = 0; p < report->process_count; p++) {
        pmc__json_begin_object(json, nullptr);
        put_and_free(json, "name", format_process(&report->processes[p]));
        put_printable(json, "host", get_host_name(&report->processes[p]));
        pmc__json_end_object(json);
    }
    pmc__json_end_array(json);
}

static void put_findings(struct json_writer *json, const struct overview *overview)
{
    pmc__json_begin_array(json, "findings");
    for (const struct finding *finding = overview->findings;
         finding < overview->findings + overview->finding_count; finding++)
        pmc__json_put_strings(json, nullptr, (const char *[]){finding->title, finding->text}, 2);
    pmc__json_end_array(json);
}

/* Writes the lane from `first` to before `end` that has the most time outside MPI. */
static void put_slowest_lane(struct json_writer *json, const struct run *run,
                             const struct lane *first, const struct lane *end)
{
    const struct lane *slowest = first;

    for (const struct lane *lane = first; lane < end; lane++)
        if (get_total_ns(get_lane_times(run, lane)) - get_lane_times(run, lane)->mpi_ns >
            get_total_ns(get_lane_times(run, slowest)) - get_lane_times(run, slowest)->mpi_ns)
            slowest = lane;

    const struct thread_times *times = get_lane_times(run, slowest);
    pmc__json_begin_object(json, nullptr);
    put_and_free(json, "name", format_lane(run, slowest));
    pmc__json_put_uint(json, "work", times->work_ns);
    pmc__json_put_uint(json, "outside", times->outside_ns);
    pmc__json_put_uint(json, "openmp", times->openmp_ns);
    pmc__json_put_uint(json, "mpi", times->mpi_ns);
    pmc__json_end_object(json);
}

static void put_lanes(struct json_writer *json, const struct run *run,
                      const struct overview *overview)
{
    size_t count = overview->lane_count, group_size = howmany(count, MAX_LANES);

    pmc__json_put_uint(json, "laneGroupSize", group_size);
    pmc__json_begin_array(json, "lanes");
    for (size_t i = 0; i < count; i += group_size)
        put_slowest_lane(json, run, &overview->lanes[i],
                         &overview->lanes[MIN(i + group_size, count)]);
    pmc__json_end_array(json);
}

static void put_steps(struct json_writer *json, const struct run *run,
                      const struct overview *overview)
{
    const struct steps *steps = &overview->steps;

    pmc__json_put_bool(json, "hasStepRegion", steps->region != 0);
    pmc__json_begin_array(json, "steps");
    for (const struct step_bin *bin = steps->bins; bin < steps->bins + steps->bin_count; bin++) {
        pmc__json_begin_object(json, nullptr);
        pmc__json_put_uint(json, "first", bin->first_step + 1);
        pmc__json_put_uint(json, "count", bin->step_count);
        pmc__json_put_real(json, "begin", bin->begin_ns);
        pmc__json_put_real(json, "duration", bin->duration_ns);
        pmc__json_put_real(json, "meanWork", bin->mean_work_ns);
        pmc__json_put_real(json, "maxWork", bin->max_work_ns);
        put_and_free(json, "slowest", format_lane(run, &overview->lanes[bin->slowest_lane]));
        pmc__json_end_object(json);
    }
    pmc__json_end_array(json);
}

static void put_roof(struct json_writer *json, const char *key, const struct roof *roof)
{
    pmc__json_begin_object(json, key);
    pmc__json_put_real(json, "cores", roof->cores);
    pmc__json_put_real(json, "double", roof->double_flops_per_second);
    pmc__json_put_real(json, "single", roof->single_flops_per_second);
    pmc__json_begin_object(json, "bandwidths");
    for (enum memory_level level = 0; level < LEVEL_COUNT; level++)
        if (roof->bytes_per_second[level] > 0)
            pmc__json_put_real(json, memory_level_names[level], roof->bytes_per_second[level]);
    pmc__json_end_object(json);
    pmc__json_end_object(json);
}

static void put_roofline(struct json_writer *json, const struct roofline *roofline)
{
    pmc__json_begin_object(json, "roofline");
    pmc__json_put_string(json, "machine", roofline->machine);
    pmc__json_put_string(json, "sources", roofline->sources);
    pmc__json_begin_array(json, "points");
    for (size_t i = 0; i < roofline->point_count; i++) {
        const struct roofline_point *point = &roofline->points[i];
        pmc__json_begin_object(json, nullptr);
        put_and_free(json, "name", shorten_name(point->name, NAME_WIDTH / 2));
        pmc__json_put_real(json, "share", point->share);
        pmc__json_put_real(json, "intensity", point->intensity);
        pmc__json_put_real(json, "rate", point->flops_per_second);
        pmc__json_put_string(json, "bound", point->bound);
        pmc__json_put_real(json, "percent", point->roof_percent);
        pmc__json_put_bool(json, "isSingle", point->is_single);
        pmc__json_put_bool(json, "isExact", point->is_exact);
        put_roof(json, "roof", &point->roof);
        pmc__json_end_object(json);
    }
    pmc__json_end_array(json);
    pmc__json_end_object(json);
}

/* Writes a number if it is exact, null if not counted, and otherwise [number, prefix, coverage]. */
static void put_value(struct json_writer *json, struct pmc_metric_value value, const char *prefix,
                      const uint64_t *count)
{
    bool is_inexact = value.status != PMC_EXACT && value.status != PMC_NOT_COUNTED;

    if (is_inexact)
        pmc__json_begin_array(json, nullptr);
    if (value.status == PMC_NOT_COUNTED)
        pmc__json_put_null(json, nullptr);
    else if (count)
        pmc__json_put_uint(json, nullptr, *count);
    else
        pmc__json_put_real(json, nullptr, value.value);
    if (is_inexact) {
        pmc__json_put_string(json, nullptr, prefix);
        pmc__json_put_real(json, nullptr, value.coverage);
        pmc__json_end_array(json);
    }
}

/* Writes the calls, the times, the bytes, the counts and the metrics into the open array. */
static void put_values(struct json_writer *json, struct summary *summary, const struct view *view,
                       const struct region_stats *stats)
{
    pmc__json_put_uint(json, nullptr, stats->total->calls);
    pmc__json_put_uint(json, nullptr, stats->time_ns);
    pmc__json_put_uint(json, nullptr, stats->self_ns);
    pmc__json_put_uint(json, nullptr, stats->total->max_work_ns);
    pmc__json_put_uint(json, nullptr, stats->total->communication.sent_bytes);
    pmc__json_put_uint(json, nullptr, stats->total->communication.received_bytes);
    for (size_t e = 0; e < summary->event_count; e++) {
        const struct event_total *sum = &stats->total->events[e];
        struct count_value count = select_count(view, sum);
        struct pmc_metric_value value = {.coverage = sum->coverage, .status = count.status};
        put_value(json, value, sum->is_partial ? ">" : "~", &count.value);
    }
    for (size_t m = 0; m < summary->metric_count; m++)
        put_value(json, pmc__summary_get_metric(summary, m, view->exclusive), "~", nullptr);
}

/* Removes the entries of the first group of `group_size` processes, and returns the one with the
 * most work, or with the most time if they only wait. */
static const struct entry *pop_slowest(const struct run *run, struct entries *rest,
                                       size_t group_size)
{
    const struct entry *slowest = rest->items;
    size_t group = (size_t)(slowest->process - run->report.processes) / group_size;

    for (; rest->count &&
           (size_t)(rest->items->process - run->report.processes) / group_size == group;
         rest->count--, rest->items++) {
        const struct row *row = rest->items->row;
        if (get_work_ns(row) > get_work_ns(slowest->row) ||
            (!get_work_ns(slowest->row) && row->wall_ns > slowest->row->wall_ns))
            slowest = rest->items;
    }
    return slowest;
}

/* Writes [process index, thread number or -1, values...] for each thread, or for the slowest thread
 * of each `group_size` processes if that is not 0. */
static void put_cells(struct json_writer *json, struct run *run, const struct view *view,
                      struct entries entries, size_t group_size)
{
    pmc__json_begin_array(json, "cells");
    while (entries.count) {
        const struct entry *entry = group_size ? pop_slowest(run, &entries, group_size)
                                               : pmc__summary_pop_group(&entries, BY_THREAD).items;
        struct region_stats stats = compute_region_stats(run, (struct entries){entry, 1}, 0);
        pmc__json_begin_array(json, nullptr);
        pmc__json_put_int(json, nullptr, entry->process - run->report.processes);
        pmc__json_put_int(json, nullptr, entry->thread->joined ? -1 : entry->thread->number);
        put_values(json, &run->summary, view, &stats);
        pmc__json_end_array(json);
    }
    pmc__json_end_array(json);
}

static void put_node(struct json_writer *json, struct run *run, const struct view *view,
                     const struct node *node, size_t group_size)
{
    struct entries entries = get_node_entries(run, node);
    struct region_stats stats = compute_region_stats(run, entries, run->process_count);

    json->line_break = "\n";
    pmc__json_begin_object(json, nullptr);
    put_and_free(json, "name",
                 shorten_name(node->name, view->has_full_names ? SIZE_MAX : NAME_WIDTH));
    put_printable(json, "fullName", node->name);
    pmc__json_put_uint(json, "depth", node->depth);
    pmc__json_put_uint(json, "threads", entries.count);
    pmc__json_put_bool(json, "open", stats.total->open > 0);
    pmc__json_put_real(json, "share", select_share(view, &stats));
    pmc__json_put_real(json, "wait", stats.wait_percent);
    pmc__json_begin_array(json, "values");
    put_values(json, &run->summary, view, &stats);
    pmc__json_end_array(json);
    if (has_imbalance(&stats)) {
        const struct entry *slowest = stats.work.max_entry;
        pmc__json_put_real(json, "imbalance", stats.imbalance_percent);
        pmc__json_put_real(json, "imbalanceShare", stats.imbalance_share);
        pmc__json_put_bool(json, "isCostly",
                           is_costly(stats.imbalance_percent, stats.imbalance_share));
        put_and_free(json, "slowest",
                     format_thread(&run->report, slowest->process, slowest->thread));
    }
    put_cells(json, run, view, entries, group_size);
    pmc__json_end_object(json);
}

static void put_nodes(struct json_writer *json, struct run *run, const struct view *view)
{
    struct node_list nodes = list_nodes(run, view);
    size_t process_count = run->report.process_count;
    size_t max_cells = MAX(MAX_CELLS / MAX(nodes.count, 1), MAX_LANES);
    size_t group_size = process_count > MAX_LANES && run->thread_count > max_cells
                            ? howmany(process_count, max_cells)
                            : 0;

    pmc__json_put_uint(json, "cellGroupSize", group_size);
    pmc__json_begin_array(json, "regions");
    for (size_t i = 0; i < nodes.count; i++)
        put_node(json, run, view, &nodes.items[i], group_size);
    pmc__json_end_array(json);
    free_nodes(&nodes);
}

/* Writes the text at *rest up to `placeholder`, and advances *rest past the placeholder. */
static void copy_until(const char **rest, const char *placeholder, FILE *out)
{
    const char *end = strstr(*rest, placeholder);

    fwrite(*rest, 1, (size_t)(end - *rest), out);
    *rest = end + strlen(placeholder);
}

void print_html(struct run *run, const struct view *view, const struct overview *overview,
                const struct roofline *roofline)
{
    char buffer[BUFSIZ];
    struct json_writer json = {buffer, 0, sizeof buffer, flush_escaped, view->out};
    json_t *heading = create_heading(&run->report);
    const char *rest = page;

    copy_until(&rest, "@STYLE@", view->out);
    fputs(style, view->out);
    copy_until(&rest, "@DATA@", view->out);
    pmc__json_begin_object(&json, nullptr);
    pmc__json_put_tree(&json, "heading", heading);
    pmc__json_put_tree(&json, "notes", run->notes);
    pmc__json_put_bool(&json, "exclusive", view->exclusive);
    put_columns(&json, &run->report);
    put_processes(&json, &run->report);
    put_findings(&json, overview);
    put_lanes(&json, run, overview);
    put_steps(&json, run, overview);
    if (roofline)
        put_roofline(&json, roofline);
    put_nodes(&json, run, view);
    pmc__json_end_object(&json);
    flush_escaped(&json);
    copy_until(&rest, "@SCRIPT@", view->out);
    fputs(script, view->out);
    fputs(rest, view->out);
    json_decref(heading);
}
