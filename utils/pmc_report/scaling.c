/* Shows runs with different numbers of ranks and threads side by side. */
#include "grid.h"
#include "overview.h"
#include "series.h"
#include "util/compiler.h"

#include <math.h>
#include <sys/param.h>

/* The lines about a whole run. */
enum run_line {
    LINE_RUNS,
    LINE_ELAPSED,
    LINE_SPEEDUP,
    LINE_STRONG,
    LINE_WEAK,
    LINE_PARALLEL,
    LINE_LOAD_BALANCE,
    LINE_COMMUNICATION,
    LINE_OUTSIDE,
    LINE_COUNT,
};

static const struct {
    const char *title, *csv_name;
} run_lines[LINE_COUNT] = {
    {"runs", "runs"},
    {"elapsed", "elapsed_ns"},
    {"speedup", "speedup"},
    {"strong scaling efficiency", "strong_efficiency_percent"},
    {"weak scaling efficiency", "weak_efficiency_percent"},
    {"parallel efficiency", "parallel_efficiency_percent"},
    {"load balance", "load_balance_percent"},
    {"communication efficiency", "communication_efficiency_percent"},
    {"outside all regions", "outside_ns"},
};

/* The runs of one size. */
struct job_size {
    size_t thread_count; /* of all processes */
    struct series series;
    struct sample samples[LINE_COUNT]; /* for the lines from LINE_PARALLEL */
    uint32_t *matches;                 /* for each region of the largest size, its index here */
};

struct scaling {
    const struct view *view;
    struct job_size *sizes;
    size_t size_count;
};

/* Threads other than OpenMP's count if they share a region. */
static size_t count_threads(struct run *run, const struct efficiencies *efficiencies)
{
    size_t max_count = efficiencies->unit_count;

    for (uint32_t r = 1; r < run->report.region_count && max_count < run->thread_count; r++)
        max_count = MAX(max_count, get_entries(run, r).count);
    return max_count;
}

static void add_run(struct run *run, void *context)
{
    struct scaling *scaling = context;
    struct efficiencies efficiencies = compute_efficiencies(run);
    enum pmc_status status = efficiencies.is_known ? PMC_EXACT : PMC_NOT_COUNTED;
    size_t thread_count = count_threads(run, &efficiencies), s = 0;
    uint64_t outside_ns = 0;
    char *prefix = tool_format("run %s: ", pmc__report_get_run(&run->report));

    warn_notes(run, prefix);
    free(prefix);
    while (s < scaling->size_count &&
           (scaling->sizes[s].thread_count != thread_count ||
            scaling->sizes[s].series.process_count != run->process_count))
        s++;
    if (s == scaling->size_count)
        TOOL_APPEND(scaling->sizes, scaling->size_count, (struct job_size){thread_count});
    for (size_t t = 0; t < run->thread_count; t++)
        outside_ns = MAX(outside_ns, run->thread_times[t].outside_ns);

    struct sample *samples = scaling->sizes[s].samples;
    add_run_to_series(&scaling->sizes[s].series, run, scaling->view);
    add_to_sample(&samples[LINE_PARALLEL], efficiencies.parallel, status);
    add_to_sample(&samples[LINE_LOAD_BALANCE], efficiencies.load_balance, status);
    add_to_sample(&samples[LINE_COMMUNICATION], efficiencies.communication, status);
    add_to_sample(&samples[LINE_OUTSIDE], (long double)outside_ns, PMC_EXACT);
}

static int compare_sizes(const void *a, const void *b)
{
    const struct job_size *first = a, *second = b;

    return COMPARE(first->thread_count, second->thread_count)
               ?: COMPARE(first->series.process_count, second->series.process_count);
}

static double get_mean(struct sample sample)
{
    return sample.count ? (double)sample.mean : (double)NAN;
}

/* Speedup and efficiency are relative to the smallest size. The result is not finite if unknown. */
static double get_run_value(const struct scaling *scaling, const struct job_size *size,
                            enum run_line line)
{
    double elapsed_ns = get_mean(size->series.elapsed_ns);
    double speedup = get_mean(scaling->sizes->series.elapsed_ns) / elapsed_ns;
    const double values[] = {
        [LINE_RUNS] = (double)size->series.run_count,
        [LINE_ELAPSED] = elapsed_ns,
        [LINE_SPEEDUP] = speedup,
        [LINE_STRONG] =
            100 * speedup * (double)scaling->sizes->thread_count / (double)size->thread_count,
        [LINE_WEAK] = 100 * speedup,
    };

    return line < ARRAY_SIZE(values) ? values[line] : get_mean(size->samples[line]);
}

static double get_region_ns(const struct job_size *size, uint32_t region)
{
    return get_mean(get_sample(&size->series, size->matches[region], TIME_QUANTITY));
}

static char *format_cell(enum run_line line, double value)
{
    if (!isfinite(value))
        return tool_format("-");
    if (line == LINE_ELAPSED || line == LINE_OUTSIDE)
        return format_duration((uint64_t)MIN(value, (double)INT64_MAX));
    return tool_format(line == LINE_RUNS      ? "%.0f"
                       : line == LINE_SPEEDUP ? "%.2f"
                                              : "%.0f%%",
                       value);
}

static struct grid *create_size_grid(const struct scaling *scaling, const char *title)
{
    struct grid *grid = create_grid(scaling->view, title);

    for (size_t s = 0; s < scaling->size_count; s++) {
        size_t process_count = scaling->sizes[s].series.process_count;
        add_grid_column(grid,
                        tool_format("%zu x %.4g", process_count,
                                    (double)scaling->sizes[s].thread_count / (double)process_count),
                        0);
    }
    return grid;
}

static void print_tables(const struct scaling *scaling, const struct report *tree)
{
    const struct job_size *sizes = scaling->sizes, *largest = &sizes[scaling->size_count - 1];
    struct grid *grid = create_size_grid(scaling, "ranks x threads");

    for (enum run_line line = 0; line < LINE_COUNT; line++) {
        add_grid_row(grid, 1, run_lines[line].title, "");
        for (const struct job_size *size = sizes; size <= largest; size++)
            add_grid_cell(grid, format_cell(line, get_run_value(scaling, size, line)));
    }
    print_grid(grid);
    fputc('\n', scaling->view->out);

    grid = create_size_grid(scaling, "region");
    add_grid_column(grid, tool_format("speedup"), COLUMN_ATTACHED);
    for (uint32_t r = 0; (r = pmc__report_next_region(tree, r));) {
        add_grid_row(grid, tree->regions[r].depth, tree->regions[r].name, "");
        for (const struct job_size *size = sizes; size <= largest; size++)
            add_grid_cell(grid, format_cell(LINE_ELAPSED, get_region_ns(size, r)));
        add_grid_cell(
            grid, format_cell(LINE_SPEEDUP, get_region_ns(sizes, r) / get_region_ns(largest, r)));
    }
    print_grid(grid);
    fputs(
        "\nTimes are the slowest thread's, and means over the runs of a size. Speedups and scaling "
        "efficiencies are relative\nto the smallest size: strong if the total problem is fixed, "
        "weak if the problem of each thread is.\n",
        scaling->view->out);
}

static void print_record(FILE *out, const struct job_size *size, const char *path,
                         const char *quantity, double value)
{
    fprintf(out, "%zu,%zu", size->series.process_count, size->thread_count);
    write_csv_field(out, ",", path);
    fprintf(out, isfinite(value) ? ",%s,%.15g\n" : ",%s,\n", quantity, value);
}

static void print_records(const struct scaling *scaling, const struct report *tree)
{
    FILE *out = scaling->view->out;

    fputs("ranks,threads,region,quantity,value\n", out);
    for (const struct job_size *size = scaling->sizes; size < scaling->sizes + scaling->size_count;
         size++) {
        for (enum run_line line = 0; line < LINE_COUNT; line++)
            print_record(out, size, "", run_lines[line].csv_name,
                         get_run_value(scaling, size, line));
        for (uint32_t r = 0; (r = pmc__report_next_region(tree, r));) {
            char *path = format_path(tree, r);
            print_record(out, size, path, "time_ns", get_region_ns(size, r));
            free(path);
        }
    }
}

void print_scaling(const struct source *source, const struct view *view)
{
    struct scaling scaling = {view};

    visit_runs(source, add_run, &scaling);
    if (scaling.size_count < 2)
        tool_fail("--scaling needs runs with different numbers of ranks or threads; runs are told "
                  "apart by their identity, which PMC_RUN_ID sets");
    qsort(scaling.sizes, scaling.size_count, sizeof *scaling.sizes, compare_sizes);

    const struct series *largest = &scaling.sizes[scaling.size_count - 1].series;
    for (size_t s = 0; s < scaling.size_count; s++)
        scaling.sizes[s].matches = match_regions(largest, &scaling.sizes[s].series);
    if (view->format == FORMAT_CSV)
        print_records(&scaling, &largest->tree);
    else
        print_tables(&scaling, &largest->tree);
    for (size_t s = 0; s < scaling.size_count; s++) {
        free(scaling.sizes[s].matches);
        free_series(&scaling.sizes[s].series);
    }
    free(scaling.sizes);
}
