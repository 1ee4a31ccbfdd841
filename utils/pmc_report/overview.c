#include "overview.h"

#include "format.h"
#include "util/compiler.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

constexpr size_t MAX_HOTSPOTS = 5;
/* A shorter table is read as quickly as a list of its largest regions. */
constexpr size_t MIN_REGIONS_FOR_HOTSPOTS = 6;
constexpr double MIN_HOTSPOT_SHARE = 1;
constexpr double MIN_SERIAL_SHARE = 10;
constexpr double MIN_SPLIT_PERCENT = 0.05; /* less would be printed as 0.0% */
constexpr size_t NAME_WIDTH = 64;
/* A nested region is named in place of its parent if it explains this fraction of the cost. */
constexpr double MIN_EXPLAINED_FRACTION = 0.8;
/* Imbalance is concentrated in steps where it is this many times as high as in the others. */
constexpr double MIN_CONCENTRATION = 3;

/* The time by which one rank or thread exceeds the mean. */
struct excess {
    double ns, mean_ns;
    struct lane lane;
    uint32_t region; /* 0 is the time outside all regions */
};

struct hotspot {
    const char *name;
    double share;
    bool has_children;
};

struct analysis {
    struct run *run;
    const struct view *view;
    struct overview *overview;
    struct efficiencies efficiencies;
    struct excess rank;        /* over the whole run */
    struct excess rank_region; /* the largest of that rank in the self time of a region */
    struct excess rank_wait;   /* the same for an OpenMP wait */
    struct excess thread;      /* `ns` is the mean over the ranks */
    struct hotspot *hotspots;
    double serial_share; /* of the work outside OpenMP constructs */
};

static void add_finding(struct analysis *analysis, const char *title, char *text)
{
    struct overview *overview = analysis->overview;

    TOOL_APPEND(overview->findings, overview->finding_count,
                (struct finding){title, escape_unprintable(text)});
    free(text);
}

static void append_and_free(char **text, const char *prefix, char *string)
{
    tool_append_format(text, "%s%s", prefix, string);
    free(string);
}

static char *format_name(const struct analysis *analysis, const char *name)
{
    return shorten_name(name, analysis->view->has_full_names ? SIZE_MAX : NAME_WIDTH);
}

char *format_lane(const struct run *run, const struct lane *lane)
{
    return run->process_count > 1 ? format_process(lane->process)
                                  : tool_format("thread %lld", lane->thread->number);
}

static void list_lanes(const struct run *run, struct overview *overview)
{
    overview->lanes = TOOL_ALLOCATE(struct lane, run->thread_count);
    for (size_t p = 0; p < run->process_count; p++) {
        const struct process *process = &run->report.processes[p];
        for (size_t t = 0; t < process->thread_count; t++) {
            struct lane lane = {process, &process->threads[t]};
            enum thread_role role = get_lane_times(run, &lane)->role;
            if (role == THREAD_MAIN || (role == THREAD_WORKER && run->process_count == 1))
                overview->lanes[overview->lane_count++] = lane;
        }
    }
}

static void describe_split(struct analysis *analysis)
{
    static const char *const titles[] = {"work", "MPI", "OpenMP waiting", "outside all regions"};
    const struct run *run = analysis->run;
    double parts_ns[ARRAY_SIZE(titles)] = {}, total_ns = 0;
    char *text = format_duration(run->elapsed_ns);
    const char *separator = ":";

    for (size_t p = 0, t = 0; p < run->process_count; p++)
        for (size_t end = t + run->report.processes[p].thread_count; t < end; t++) {
            const struct thread_times *times = &run->thread_times[t];
            const uint64_t values[] = {times->work_ns, times->mpi_ns, times->openmp_ns,
                                       times->outside_ns};
            for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
                parts_ns[i] += (double)values[i];
                total_ns += (double)values[i];
            }
        }
    for (size_t i = 0; i < ARRAY_SIZE(titles); i++) {
        if (get_percent(parts_ns[i], total_ns) < MIN_SPLIT_PERCENT)
            continue;
        tool_append_format(&text, "%s %s %.1f%%", separator, titles[i],
                           get_percent(parts_ns[i], total_ns));
        separator = ",";
    }
    add_finding(analysis, "Elapsed", text);
}

/* A main thread needs a CPU for the whole run, and an OpenMP worker at least while it works.
 * Processes without a rank, and those of different runs, may have run one after another. */
static void describe_oversubscription(struct analysis *analysis)
{
    const struct run *run = analysis->run;

    if (json_object_size(run->report.runs) > 1 || !run->elapsed_ns ||
        (run->process_count > 1 && run->report.processes->rank == NO_RANK))
        return;
    struct host_load {
        double cpu_demand;
        size_t thread_count;
    } *loads = TOOL_ALLOCATE(struct host_load, json_object_size(run->report.host_ids));

    for (size_t p = 0, t = 0; p < run->process_count; p++) {
        const struct process *process = &run->report.processes[p];
        for (size_t end = t + process->thread_count; t < end; t++) {
            const struct thread_times *times = &run->thread_times[t];
            if (times->role == THREAD_OTHER)
                continue;
            loads[process->host].thread_count++;
            loads[process->host].cpu_demand +=
                times->role == THREAD_MAIN ? 1 : (double)times->work_ns / (double)run->elapsed_ns;
        }
    }
    for (size_t p = 0; p < run->process_count; p++) {
        const struct process *process = &run->report.processes[p];
        json_int_t cpu_count = get_json_integer(process->metadata, "cpu_count");
        if (cpu_count > 0 && loads[process->host].cpu_demand > (double)cpu_count) {
            add_finding(analysis, "Warning",
                        tool_format("%zu threads share %lld CPU%s on %s, which distorts times, "
                                    "imbalances and rates",
                                    loads[process->host].thread_count, cpu_count,
                                    cpu_count > 1 ? "s" : "", get_host_name(process)));
            break;
        }
    }
    free(loads);
}

static void describe_efficiencies(struct analysis *analysis)
{
    const struct efficiencies *values = &analysis->efficiencies;

    if (values->is_known)
        add_finding(analysis, "Efficiency",
                    tool_format("parallel %.0f%% = load balance %.0f%% x communication %.0f%%",
                                values->parallel, values->load_balance, values->communication));
    else if (values->lacks_mpi)
        add_finding(analysis, "Efficiency",
                    tool_format("unknown: no MPI call was measured, so waiting counts as work; "
                                "start the program with pmc_run"));
}

/* Without measured MPI calls, the time outside all regions is likely to be waiting. */
static double get_busy_ns(const struct analysis *analysis, const struct lane *lane)
{
    const struct thread_times *times = get_lane_times(analysis->run, lane);

    return (double)times->work_ns + (double)times->openmp_ns +
           (analysis->efficiencies.lacks_mpi ? 0 : (double)times->outside_ns);
}

static void find_slowest_rank(struct analysis *analysis)
{
    const struct overview *overview = analysis->overview;
    double max_ns = 0, mean_ns = 0, mean_outside_ns = 0;
    struct lane slowest = {};

    if (analysis->run->process_count < 2 || analysis->run->report.processes->rank == NO_RANK)
        return;
    for (size_t i = 0; i < overview->lane_count; i++) {
        const struct lane *lane = &overview->lanes[i];
        double busy_ns = get_busy_ns(analysis, lane), count = (double)overview->lane_count;
        mean_ns += busy_ns / count;
        mean_outside_ns += (double)get_lane_times(analysis->run, lane)->outside_ns / count;
        if (busy_ns > max_ns) {
            max_ns = busy_ns;
            slowest = *lane;
        }
    }
    analysis->rank = (struct excess){max_ns - mean_ns, mean_ns, slowest};
    if (slowest.process && !analysis->efficiencies.lacks_mpi)
        analysis->rank_region.ns =
            (double)get_lane_times(analysis->run, &slowest)->outside_ns - mean_outside_ns;
}

static void update_rank_region(struct analysis *analysis, uint32_t region, struct entries entries)
{
    double excess_ns = 0;

    while (entries.count) {
        struct entries threads = pmc__summary_pop_group(&entries, BY_RANK);
        uint64_t max_ns = 0;
        for (size_t i = 0; i < threads.count; i++)
            max_ns = MAX(max_ns, threads.items[i].row->self_ns);
        excess_ns -= (double)max_ns / (double)analysis->run->process_count;
        if (threads.items->process == analysis->rank.lane.process)
            excess_ns += (double)max_ns;
    }
    struct excess *max = is_wait_kind(analysis->run->report.regions[region].kind)
                             ? &analysis->rank_wait
                             : &analysis->rank_region;
    if (excess_ns > max->ns)
        *max = (struct excess){excess_ns, .region = region};
}

static void update_slowest_thread(struct analysis *analysis, uint32_t region,
                                  struct entries entries)
{
    struct run *run = analysis->run;
    struct excess excess = {.region = region};
    double max_excess_ns = 0;

    while (entries.count) {
        struct entries threads = pmc__summary_pop_group(&entries, BY_RANK);
        if (threads.count < 2)
            continue;
        struct distribution work =
            pmc__summary_get_distribution(&run->summary, threads, BY_THREAD, WORK_TIME);
        double excess_ns = (double)work.max - work.mean;
        excess.ns += excess_ns / (double)run->process_count;
        excess.mean_ns += work.mean / (double)run->process_count;
        if (excess_ns > max_excess_ns) {
            max_excess_ns = excess_ns;
            excess.lane = (struct lane){work.max_entry->process, work.max_entry->thread};
        }
    }
    bool is_child = run->report.regions[region].parent == analysis->thread.region;
    if (excess.lane.process &&
        excess.ns > analysis->thread.ns * (is_child ? MIN_EXPLAINED_FRACTION : 1))
        analysis->thread = excess;
}

static bool is_called_by_main_threads(struct entries entries)
{
    for (size_t i = 0; i < entries.count; i++)
        if (is_caller(&entries.items[i]) &&
            entries.items[i].thread != get_main_thread(entries.items[i].process))
            return false;
    return true;
}

static void analyze_regions(struct analysis *analysis)
{
    struct run *run = analysis->run;
    bool *is_parallel = find_parallel_regions(&run->report);

    analysis->hotspots = TOOL_ALLOCATE(struct hotspot, run->report.region_count);
    for (size_t i = 0; i < analysis->overview->lane_count; i++)
        analysis->serial_share +=
            get_percent((double)get_lane_times(run, &analysis->overview->lanes[i])->outside_ns,
                        (double)run->elapsed_ns * (double)run->process_count);
    for (uint32_t r = 0; (r = pmc__report_next_region(&run->report, r));) {
        const struct region *region = &run->report.regions[r];
        struct entries entries = get_entries(run, r);
        struct region_stats stats = {};
        compute_shares(run, entries, run->process_count, &stats);
        analysis->hotspots[r - 1] =
            (struct hotspot){region->name, stats.self_share, region->first_child != 0};

        if (analysis->rank.lane.process && region->kind != REGION_MPI)
            update_rank_region(analysis, r, entries);
        if (is_wait_kind(region->kind))
            continue;
        if (!is_parallel[r] && region->kind == REGION_USER && is_called_by_main_threads(entries))
            analysis->serial_share += stats.self_share;
        update_slowest_thread(analysis, r, entries);
    }
    free(is_parallel);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct hotspot *)a)->name, ((const struct hotspot *)b)->name);
}

static int compare_shares(const void *a, const void *b)
{
    return COMPARE(((const struct hotspot *)b)->share, ((const struct hotspot *)a)->share)
               ?: compare_names(a, b);
}

static void describe_hotspots(struct analysis *analysis)
{
    struct hotspot *hotspots = analysis->hotspots;
    size_t region_count = analysis->run->report.region_count, count = 1;

    if (region_count-- <= MIN_REGIONS_FOR_HOTSPOTS || analysis->view->is_flat)
        return;
    qsort(hotspots, region_count, sizeof *hotspots, compare_names);
    for (size_t i = 1; i < region_count; i++) {
        if (compare_names(&hotspots[i], &hotspots[count - 1]) == 0)
            hotspots[count - 1].share += hotspots[i].share;
        else
            hotspots[count++] = hotspots[i];
    }
    qsort(hotspots, count, sizeof *hotspots, compare_shares);
    for (size_t i = 0; i < MIN(count, MAX_HOTSPOTS) && hotspots[i].share >= MIN_HOTSPOT_SHARE;
         i++) {
        char *text = tool_format("%4.1f%%  ", hotspots[i].share);
        append_and_free(&text, "", format_name(analysis, hotspots[i].name));
        tool_append_format(&text, "%s", hotspots[i].has_children ? ", outside nested regions" : "");
        add_finding(analysis, i ? "" : "Most time", text);
    }
}

static bool is_costly_excess(const struct run *run, const struct excess *excess)
{
    return is_costly(get_percent(excess->ns, excess->mean_ns),
                     get_percent(excess->ns, (double)run->elapsed_ns));
}

static void append_cost(char **text, const struct run *run, const struct excess *excess)
{
    tool_append_format(text, " works %.0f%% longer than the mean",
                       get_percent(excess->ns, excess->mean_ns));
    append_and_free(text, ", which costs ", format_duration((uint64_t)excess->ns));
    tool_append_format(text, " (%.0f%% of the run)",
                       get_percent(excess->ns, (double)run->elapsed_ns));
}

/* Names the host of the slowest rank if its other ranks are slow too, and those of others not. */
static void describe_slow_host(struct analysis *analysis)
{
    const struct overview *overview = analysis->overview;
    const struct process *slowest = analysis->rank.lane.process;
    double excess_ns = 0, count = 0;

    for (size_t i = 0; i < overview->lane_count; i++) {
        const struct lane *lane = &overview->lanes[i];
        if (lane->process->host == slowest->host && lane->process != slowest) {
            excess_ns += get_busy_ns(analysis, lane) - analysis->rank.mean_ns;
            count++;
        }
    }
    if (count > 0 && excess_ns / count > analysis->rank.ns / 2)
        add_finding(analysis, "",
                    tool_format("the other ranks on %s are slow too, by %.0f%%; see --by host",
                                get_host_name(slowest),
                                get_percent(excess_ns / count, analysis->rank.mean_ns)));
}

static void describe_slowest_rank(struct analysis *analysis)
{
    const struct run *run = analysis->run;
    /* One thread's wait usually equals another's work, which is the better explanation. */
    const struct excess *part = analysis->rank_wait.ns > 2 * analysis->rank_region.ns
                                    ? &analysis->rank_wait
                                    : &analysis->rank_region;
    char *text = format_process(analysis->rank.lane.process);

    if (json_object_size(run->report.host_ids) > 1)
        tool_append_format(&text, " on %s", get_host_name(analysis->rank.lane.process));
    append_cost(&text, run, &analysis->rank);
    add_finding(analysis, "Slowest", text);
    if (part->ns > 0) {
        text =
            tool_format("%.0f%% of that is ", MIN(100, get_percent(part->ns, analysis->rank.ns)));
        if (part->region)
            append_and_free(&text, "in ",
                            format_name(analysis, run->report.regions[part->region].name));
        else
            tool_append_format(&text, "outside all regions");
        add_finding(analysis, "", text);
    }
    describe_slow_host(analysis);
}

static void describe_slowest_thread(struct analysis *analysis, const char *title)
{
    const struct run *run = analysis->run;
    const struct excess *excess = &analysis->thread;
    char *text = run->process_count > 1
                     ? tool_format("the slowest thread of each process")
                     : format_thread(&run->report, excess->lane.process, excess->lane.thread);

    append_cost(&text, run, excess);
    add_finding(analysis, title, text);
    text = nullptr;
    append_and_free(&text, "in ", format_name(analysis, run->report.regions[excess->region].name));
    if (run->process_count > 1)
        append_and_free(&text, "; most of all ",
                        format_thread(&run->report, excess->lane.process, excess->lane.thread));
    add_finding(analysis, "", text);
}

/* Returns whether an imbalance is costly. */
static bool describe_imbalance(struct analysis *analysis)
{
    bool has_slow_rank = is_costly_excess(analysis->run, &analysis->rank);
    bool has_slow_thread = is_costly_excess(analysis->run, &analysis->thread);
    bool is_serial =
        analysis->efficiencies.has_workers && analysis->serial_share >= MIN_SERIAL_SHARE;

    if (has_slow_rank)
        describe_slowest_rank(analysis);
    if (has_slow_thread)
        describe_slowest_thread(analysis, has_slow_rank ? "" : "Slowest");
    if (is_serial)
        add_finding(analysis, has_slow_rank || has_slow_thread ? "" : "Slowest",
                    tool_format("the main thread works outside parallel regions for %.0f%% of the "
                                "run, while the others wait",
                                analysis->serial_share));
    else if (!has_slow_rank && !has_slow_thread && analysis->efficiencies.is_known)
        add_finding(analysis, "Slowest",
                    tool_format("none: over the whole run, no rank or thread works much longer "
                                "than the others"));
    return has_slow_rank || has_slow_thread;
}

/* A range of bins, with the sums of their excess work and of their durations. */
struct window {
    size_t first, last;
    double excess_ns, duration_ns;
};

static void extend_window(struct window *window, const struct steps *steps, size_t bin)
{
    window->last = bin;
    window->excess_ns += steps->bins[bin].max_work_ns - steps->bins[bin].mean_work_ns;
    window->duration_ns += steps->bins[bin].duration_ns;
}

/* Returns the range whose excess is furthest above that of the `whole` run for equally many bins.
 */
static struct window find_worst_window(const struct steps *steps, const struct window *whole)
{
    double mean_ns = whole->excess_ns / (double)steps->bin_count, max_score = 0;
    struct window worst = *whole, current = {};

    for (size_t b = 0; b < steps->bin_count; b++) {
        extend_window(&current, steps, b);
        double score = current.excess_ns - mean_ns * (double)(b - current.first + 1);
        if (score > max_score) {
            max_score = score;
            worst = current;
        } else if (score <= 0) {
            current = (struct window){.first = b + 1};
        }
    }
    size_t inside = worst.last - worst.first + 1, outside = steps->bin_count - inside;
    bool is_concentrated =
        worst.excess_ns >= whole->excess_ns / 3 &&
        worst.excess_ns * (double)outside >=
            MIN_CONCENTRATION * (whole->excess_ns - worst.excess_ns) * (double)inside;
    return is_concentrated ? worst : *whole;
}

/* Names the lane with the most work in `window` if it causes most of the excess there. */
static void append_slowest_lane(char **text, const struct analysis *analysis,
                                const struct window *window)
{
    const struct overview *overview = analysis->overview;
    const struct steps *steps = &overview->steps;
    double max_excess_ns = window->excess_ns / 2;
    const struct lane *slowest = nullptr;

    for (size_t i = 0; i < overview->lane_count; i++) {
        double excess_ns = 0;
        for (size_t b = window->first; b <= window->last; b++)
            excess_ns +=
                (double)steps->work_ns[i * steps->bin_count + b] - steps->bins[b].mean_work_ns;
        if (excess_ns > max_excess_ns) {
            max_excess_ns = excess_ns;
            slowest = &overview->lanes[i];
        }
    }
    if (slowest)
        append_and_free(text, "; the slowest is ", format_lane(analysis->run, slowest));
    else
        tool_append_format(text, "; the slowest %s varies",
                           analysis->run->process_count > 1 ? "rank" : "thread");
}

static char *format_window(const struct steps *steps, const struct window *window)
{
    const struct step_bin *first = &steps->bins[window->first], *last = &steps->bins[window->last];
    uint64_t last_step = last->first_step + last->step_count;
    char *text = nullptr;

    if (steps->region && first->first_step + 1 == last_step)
        text = tool_format("step %" PRIu64 " of %" PRIu64 ", ", last_step, steps->step_count);
    else if (steps->region)
        text = tool_format("steps %" PRIu64 "-%" PRIu64 " of %" PRIu64 ", ", first->first_step + 1,
                           last_step, steps->step_count);
    append_and_free(&text, "from ", format_duration((uint64_t)first->begin_ns));
    append_and_free(&text, " to ", format_duration((uint64_t)(last->begin_ns + last->duration_ns)));
    return text;
}

static void describe_steps(struct analysis *analysis)
{
    const struct steps *steps = &analysis->overview->steps;
    struct window whole = {};

    for (size_t b = 0; b < steps->bin_count; b++)
        extend_window(&whole, steps, b);
    struct window worst = find_worst_window(steps, &whole);
    double share = get_percent(whole.excess_ns, (double)analysis->run->elapsed_ns);
    char *text = format_window(steps, share >= MIN_COSTLY_SHARE ? &worst : &whole);

    if (share < MIN_COSTLY_SHARE)
        tool_append_format(&text, ": balanced throughout");
    else if (worst.last - worst.first + 1 < steps->bin_count)
        tool_append_format(&text, ": %.0f%% of the imbalance",
                           get_percent(worst.excess_ns, whole.excess_ns));
    else
        tool_append_format(&text, ": imbalance throughout, %.0f%% of the run", share);
    if (share >= MIN_COSTLY_SHARE)
        append_slowest_lane(&text, analysis, &worst);
    add_finding(analysis, "When", text);
    if (steps->region) {
        text = nullptr;
        append_and_free(&text, "a step begins at each call of ",
                        format_name(analysis, analysis->run->report.regions[steps->region].name));
        add_finding(analysis, "", text);
    }
}

struct overview create_overview(struct run *run, const struct view *view,
                                const struct source *source, const char *step_region)
{
    struct overview overview = {};
    struct analysis analysis = {run, view, &overview, compute_efficiencies(run)};

    list_lanes(run, &overview);
    find_slowest_rank(&analysis);
    analyze_regions(&analysis);
    analyze_steps(run, &overview, source, step_region);

    describe_split(&analysis);
    describe_oversubscription(&analysis);
    describe_efficiencies(&analysis);
    describe_hotspots(&analysis);
    bool is_imbalanced = describe_imbalance(&analysis);
    if (overview.steps.bin_count && overview.lane_count > 1)
        describe_steps(&analysis);
    else if (is_imbalanced && overview.lane_count > 1)
        add_finding(&analysis, "When", tool_format("unknown: record a trace with PMC_TRACE=1"));
    free(analysis.hotspots);
    return overview;
}

void free_overview(struct overview *overview)
{
    for (size_t i = 0; i < overview->finding_count; i++)
        free(overview->findings[i].text);
    free(overview->findings);
    free(overview->lanes);
    free(overview->steps.bins);
    free(overview->steps.work_ns);
}
