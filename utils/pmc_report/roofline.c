#include "roofline.h"

#include "common/table.h"
#include "format.h"
#include "grid.h"
#include "util/compiler.h"

#include <string.h>
#include <sys/param.h>

/* A region may exceed a measured roof by this factor before the next level is its bound. */
constexpr double ROOF_TOLERANCE = 1.15;
constexpr size_t MAX_FORMULAS = 5;

/* For each region, the first formula whose events it counted is used. Cache misses come last,
 * because they omit prefetched and written lines. */
static const char *const flop_formulas[] = {"flops", "flops-dp + flops-sp", "flops-dp", "flops-sp",
                                            "\"app::flops\""};
static const char *const byte_formulas[] = {"memory-read-bytes + memory-write-bytes",
                                            "\"app::bytes\"", "64 * llc-misses"};
static const char *const single_formulas[] = {"flops-sp"};

struct alternatives {
    const char *const *formulas;
    size_t count;
    struct pmc_metric *metrics[MAX_FORMULAS];
    bool is_used[MAX_FORMULAS];
};

struct evaluator {
    struct run *run;
    const struct view *view;
    struct alternatives flops, bytes, single_flops;
    struct pmc_value *operands;
};

static struct alternatives compile_alternatives(const char *const *formulas, size_t count)
{
    struct alternatives alternatives = {formulas, count};

    for (size_t i = 0; i < count; i++)
        tool_check(pmc_metric_create(&alternatives.metrics[i], "roofline", nullptr, formulas[i]));
    return alternatives;
}

static void destroy_alternatives(struct alternatives *alternatives)
{
    for (size_t i = 0; i < alternatives->count; i++)
        pmc_metric_destroy(alternatives->metrics[i]);
}

/* Returns the index of the formula, or alternatives->count if none has a positive value. */
static size_t evaluate(const struct evaluator *evaluator, const struct alternatives *alternatives,
                       struct pmc_metric_value *value)
{
    const struct summary *summary = &evaluator->run->summary;
    size_t i = 0;

    while (i < alternatives->count &&
           (pmc_metric_compute(alternatives->metrics[i], summary->event_names, evaluator->operands,
                               summary->event_count, 0, value) != 0 ||
            value->status == PMC_NOT_COUNTED || value->value <= 0))
        i++;
    return i;
}

static size_t count_hosts(const struct report *report, struct entries entries)
{
    bool *is_seen = TOOL_ALLOCATE(bool, json_object_size(report->host_ids));
    size_t count = 0;

    for (size_t i = 0; i < entries.count; i++) {
        count += !is_seen[entries.items[i].process->host];
        is_seen[entries.items[i].process->host] = true;
    }
    free(is_seen);
    return count;
}

/* Each limit grows with the cores until it reaches that of all cores. */
static struct roof scale_roof(const struct roofline *roofline, double thread_count)
{
    const struct roof *one = &roofline->one_core, *all = &roofline->all_cores;
    double factor = thread_count / one->cores;

    if (thread_count <= one->cores)
        return *one;
    if (thread_count >= all->cores)
        return *all;
    struct roof roof = {thread_count,
                        MIN(factor * one->double_flops_per_second, all->double_flops_per_second),
                        MIN(factor * one->single_flops_per_second, all->single_flops_per_second)};
    for (enum memory_level level = 0; level < LEVEL_COUNT; level++)
        roof.bytes_per_second[level] =
            MIN(factor * one->bytes_per_second[level], all->bytes_per_second[level]);
    return roof;
}

static void find_bound(struct roofline_point *point)
{
    const struct roof *roof = &point->roof;
    double peak = point->is_single ? roof->single_flops_per_second : roof->double_flops_per_second;

    for (int level = LEVEL_MEMORY; level >= 0; level--) {
        double limit = point->intensity * roof->bytes_per_second[level];
        if (limit <= 0)
            continue;
        point->bound = limit >= peak ? "compute" : memory_level_names[level];
        point->roof_percent = get_percent(point->flops_per_second, MIN(limit, peak));
        if (limit >= peak || point->flops_per_second <= ROOF_TOLERANCE * limit)
            return;
    }
}

static void add_point(struct roofline *roofline, struct evaluator *evaluator,
                      const struct node *node)
{
    struct run *run = evaluator->run;
    const struct view *view = evaluator->view;
    struct entries entries = get_node_entries(run, node);
    struct region_stats stats = compute_region_stats(run, entries, run->process_count);
    uint64_t time_ns = view->exclusive ? stats.self_ns : stats.total->max_work_ns;
    struct pmc_metric_value flops, bytes, single_flops;

    for (size_t e = 0; e < run->summary.event_count; e++) {
        const struct event_total *sum = &stats.total->events[e];
        struct count_value count = select_count(view, sum);
        evaluator->operands[e] =
            (struct pmc_value){.value = count.value,
                               .coverage = sum->coverage,
                               .status = sum->is_partial ? PMC_NOT_COUNTED : count.status};
    }
    size_t flop_index = evaluate(evaluator, &evaluator->flops, &flops);
    size_t byte_index = evaluate(evaluator, &evaluator->bytes, &bytes);
    if (flop_index == evaluator->flops.count || byte_index == evaluator->bytes.count || !time_ns)
        return;
    evaluator->flops.is_used[flop_index] = evaluator->bytes.is_used[byte_index] = true;

    double host_count = (double)count_hosts(&run->report, entries);
    struct roofline_point point = {
        .name = node->name,
        .depth = view->exclusive ? 1 : node->depth,
        .share = view->exclusive ? stats.self_share : stats.share,
        .intensity = flops.value / bytes.value,
        .flops_per_second = flops.value / host_count / ((double)time_ns / 1e9),
        .roof = scale_roof(roofline, (double)entries.count / host_count),
        .is_single = evaluate(evaluator, &evaluator->single_flops, &single_flops) == 0 &&
                     single_flops.value > flops.value / 2,
        .is_exact = flops.status == PMC_EXACT && bytes.status == PMC_EXACT &&
                    byte_index + 1 < evaluator->bytes.count,
    };
    find_bound(&point);
    TOOL_APPEND(roofline->points, roofline->point_count, point);
}

static void append_used_formulas(char **text, const char *prefix,
                                 const struct alternatives *alternatives)
{
    for (size_t i = 0; i < alternatives->count; i++) {
        const char *formula = alternatives->formulas[i] + (*alternatives->formulas[i] == '"');
        if (!alternatives->is_used[i])
            continue;
        tool_append_format(text, "%s%.*s", prefix, (int)strcspn(formula, "\""), formula);
        prefix = ", else ";
    }
}

struct roofline create_roofline(struct run *run, const struct view *view, const char *path)
{
    struct roofline roofline = {};

    load_roofs(&roofline, &run->report, path);
    struct node_list nodes = list_nodes(run, view);
    struct evaluator evaluator = {
        run,
        view,
        compile_alternatives(flop_formulas, ARRAY_SIZE(flop_formulas)),
        compile_alternatives(byte_formulas, ARRAY_SIZE(byte_formulas)),
        compile_alternatives(single_formulas, ARRAY_SIZE(single_formulas)),
        TOOL_ALLOCATE(struct pmc_value, run->summary.event_count),
    };

    for (size_t i = 0; i < nodes.count; i++)
        add_point(&roofline, &evaluator, &nodes.items[i]);
    if (!roofline.point_count)
        tool_fail("--roofline: no region counted both FLOPs and bytes; run the program with "
                  "PMC_EVENTS=flops,memory-read-bytes,memory-write-bytes, or count them in the "
                  "program and use PMC_EVENTS=app::flops,app::bytes");
    append_used_formulas(&roofline.sources, "FLOPs are ", &evaluator.flops);
    append_used_formulas(&roofline.sources, "; bytes are ", &evaluator.bytes);
    destroy_alternatives(&evaluator.flops);
    destroy_alternatives(&evaluator.bytes);
    destroy_alternatives(&evaluator.single_flops);
    free(evaluator.operands);
    free_nodes(&nodes);
    return roofline;
}

void free_roofline(struct roofline *roofline)
{
    free(roofline->machine);
    free(roofline->sources);
    free(roofline->points);
}

static void add_roof_row(struct table *table, const struct roof *roof)
{
    table_add_cell(table, "%g", roof->cores);
    table_add_cell(table, "%.1f", roof->double_flops_per_second / 1e9);
    table_add_cell(table, "%.1f", roof->single_flops_per_second / 1e9);
    for (enum memory_level level = 0; level < LEVEL_COUNT; level++)
        table_add_cell(table, roof->bytes_per_second[level] > 0 ? "%.1f" : "-",
                       roof->bytes_per_second[level] / 1e9);
    table_add_cell(table, "%.3g",
                   roof->double_flops_per_second / roof->bytes_per_second[LEVEL_MEMORY]);
}

static void print_roofs(const struct roofline *roofline, const struct view *view)
{
    static const char title[] = "Roofs of ";
    struct table *table = table_create_wide("rrrr", LEVEL_COUNT);

    print_wrapped(view, title, (int)strlen(title), roofline->machine);
    table_add_string(table, "cores");
    table_add_string(table, "double GFLOP/s");
    table_add_string(table, "single GFLOP/s");
    for (enum memory_level level = 0; level < LEVEL_COUNT; level++)
        table_add_cell(table, "%s GB/s", memory_level_names[level]);
    table_add_string(table, "ridge FLOP/byte");
    add_roof_row(table, &roofline->one_core);
    if (roofline->all_cores.cores > roofline->one_core.cores)
        add_roof_row(table, &roofline->all_cores);
    table_print(table, view->out);
    fputc('\n', view->out);
}

void print_roofline(const struct roofline *roofline, const struct view *view)
{
    static const char *const titles[] = {"share", "cores", "FLOP/byte", "GFLOP/s",
                                         "GB/s",  "bound", "of roof"};
    struct grid *grid = create_grid(view, "region");
    bool is_exact = true;

    print_roofs(roofline, view);
    for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
        add_grid_column(grid, tool_format("%s", titles[i]), COLUMN_ATTACHED);
    for (size_t i = 0; i < roofline->point_count; i++) {
        const struct roofline_point *point = &roofline->points[i];
        const char *mark = point->is_exact ? "" : "~";
        is_exact &= point->is_exact;
        add_grid_row(grid, point->depth, point->name, point->is_single ? " (single)" : "");
        add_grid_cell(grid, tool_format("%.1f%%", point->share));
        add_grid_cell(grid, tool_format("%.3g", point->roof.cores));
        add_grid_cell(grid, tool_format("%s%.3f", mark, point->intensity));
        add_grid_cell(grid, tool_format("%s%.2f", mark, point->flops_per_second / 1e9));
        add_grid_cell(
            grid, tool_format("%s%.2f", mark, point->flops_per_second / point->intensity / 1e9));
        add_grid_cell(grid, tool_format("%s", point->bound));
        add_grid_cell(grid, tool_format("%s%.0f%%", mark, point->roof_percent));
    }
    print_grid(grid);
    fputs("\nRates and cores are for each host, and time excludes waiting.\n", view->out);
    print_wrapped(view, "", 0, roofline->sources);
    if (!is_exact)
        fputs("~  estimated or simulated\n", view->out);
}
