/* Divides a traced run into time steps, and computes the work of each lane in each. */
#include "format.h"
#include "overview.h"
#include "report/trace.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

constexpr uint64_t MIN_STEP_COUNT = 4;
constexpr size_t MAX_STEP_BINS = 200;
constexpr size_t INTERVAL_COUNT = 100;
/* The calls of a region that marks the steps are spread over at least this fraction of the run. */
constexpr double MIN_STEP_SPAN = 0.25;

/* Times are from the start of the earliest trace. */
struct call {
    double begin_ns, end_ns;
    uint32_t region, lane;
};

/* The calls of the lanes of one process. */
struct timeline {
    struct call *calls;
    size_t call_count, capacity;
    uint32_t main_lane;
    double begin_ns, end_ns;
    uint64_t max_dropped_ns; /* over the processes so far; 0 if no call was dropped */
};

struct step_analysis {
    struct run *run;
    struct overview *overview;
    const struct source *source;
    uint64_t origin_ns;
    bool has_thread_lanes;
    bool *is_work; /* for each region: whether a lane works during its self time */
    struct timeline timeline;
    uint64_t marker_calls; /* of steps->region, in each process */
    double *boundaries;    /* in the timeline: the start of each step, and the end of the last */
    double *max_work_ns;   /* for each step, over the lanes so far */
};

/* A rank works while it is outside MPI, and a thread while it is in a parallel region and does not
 * wait. */
static void classify_regions(struct step_analysis *analysis)
{
    const struct report *report = &analysis->run->report;
    bool *is_parallel = find_parallel_regions(report);

    analysis->is_work = TOOL_ALLOCATE(bool, report->region_count);
    for (size_t r = 0; r < report->region_count; r++) {
        const struct region *region = &report->regions[r];
        analysis->is_work[r] = analysis->has_thread_lanes
                                   ? is_parallel[r] && !is_wait_kind(region->kind)
                                   : region->kind != REGION_MPI;
    }
    free(is_parallel);
}

static double get_offset_ns(const struct step_analysis *analysis, uint64_t time_ns)
{
    return (double)(int64_t)(time_ns - analysis->origin_ns);
}

static void append_call(struct timeline *timeline, struct call call)
{
    if (timeline->call_count == timeline->capacity) {
        timeline->capacity = 2 * timeline->capacity + 1;
        timeline->calls =
            tool_check_alloc(reallocarray(timeline->calls, timeline->capacity, sizeof call));
    }
    timeline->calls[timeline->call_count++] = call;
}

static void store_calls(struct step_analysis *analysis, struct trace *trace, uint32_t first_lane,
                        uint32_t end_lane)
{
    const struct lane *lanes = analysis->overview->lanes;
    json_int_t thread = -1;
    uint32_t lane = end_lane;

    for (struct trace_call call; pmc__trace_read_call(trace, &call);) {
        if (call.thread != thread)
            for (lane = first_lane; lane < end_lane && lanes[lane].thread->number != call.thread;)
                lane++;
        thread = call.thread;
        if (lane < end_lane && call.region && !call.is_overlapping &&
            (!call.is_joined || analysis->has_thread_lanes))
            append_call(&analysis->timeline,
                        (struct call){get_offset_ns(analysis, call.begin_ns),
                                      get_offset_ns(analysis, call.end_ns), call.region, lane});
    }
}

/* Loads the process whose lanes begin at `first_lane`. Adds a note on failure. */
static bool load_timeline(struct step_analysis *analysis, uint32_t first_lane)
{
    const struct overview *overview = analysis->overview;
    const struct process *process = overview->lanes[first_lane].process;
    uint32_t end_lane =
        analysis->has_thread_lanes ? (uint32_t)overview->lane_count : first_lane + 1;
    struct timeline *timeline = &analysis->timeline;
    struct trace trace = {};
    bool ok = pmc__trace_load(&trace, &analysis->run->report, process, analysis->source->paths,
                              analysis->source->path_count);

    timeline->call_count = 0;
    for (uint32_t lane = first_lane; lane < end_lane; lane++)
        if (overview->lanes[lane].thread == get_main_thread(process))
            timeline->main_lane = lane;
    if (ok) {
        timeline->begin_ns = get_offset_ns(analysis, trace.start_ns);
        timeline->end_ns = get_offset_ns(analysis, trace.end_ns);
        if (trace.dropped_calls)
            timeline->max_dropped_ns = MAX(timeline->max_dropped_ns, trace.min_call_ns);
        store_calls(analysis, &trace, first_lane, end_lane);
    } else {
        append_line(analysis->run->notes, tool_format("no time steps: %s", trace.error));
    }
    pmc__trace_free(&trace);
    return ok;
}

/* The traced calls of a region on a main thread. */
struct marker {
    uint32_t region;
    uint64_t calls;
    double begin_ns, end_ns, wall_ns;
};

static bool has_equal_calls(struct run *run, const struct marker *marker)
{
    struct entries entries = get_entries(run, marker->region);
    size_t count = 0;

    for (size_t i = 0; i < entries.count; i++) {
        const struct entry *entry = &entries.items[i];
        count +=
            entry->thread == get_main_thread(entry->process) && entry->row->calls == marker->calls;
    }
    return count >= run->process_count;
}

/* The best is the program's own region with the most time, and else the one with the fewest calls,
 * which is typically the collective that agrees on the next time step. */
static bool is_better_marker(const struct report *report, const struct marker *marker,
                             const struct marker *best)
{
    bool is_user = report->regions[marker->region].kind == REGION_USER;

    if (!best->region || is_user != (report->regions[best->region].kind == REGION_USER))
        return !best->region || is_user;
    return is_user ? marker->wall_ns > best->wall_ns : marker->calls < best->calls;
}

static struct marker choose_marker(struct step_analysis *analysis, const char *name)
{
    const struct timeline *timeline = &analysis->timeline;
    struct run *run = analysis->run;
    struct marker *markers = TOOL_ALLOCATE(struct marker, run->report.region_count), best = {};

    for (size_t i = 0; i < timeline->call_count; i++) {
        const struct call *call = &timeline->calls[i];
        struct marker *marker = &markers[call->region];
        if (call->lane == timeline->main_lane)
            *marker = (struct marker){
                call->region, marker->calls + 1, marker->calls ? marker->begin_ns : call->begin_ns,
                call->end_ns, marker->wall_ns + call->end_ns - call->begin_ns};
    }
    for (struct marker *marker = markers; marker < markers + run->report.region_count; marker++) {
        bool is_candidate =
            name ? marker->calls > 1 && strcmp(run->report.regions[marker->region].name, name) == 0
                 : marker->calls >= MIN_STEP_COUNT &&
                       marker->end_ns - marker->begin_ns >= MIN_STEP_SPAN * (double)run->elapsed_ns;
        if (is_candidate && is_better_marker(&run->report, marker, &best) &&
            has_equal_calls(run, marker))
            best = *marker;
    }
    free(markers);
    if (name && !best.region)
        tool_fail("--step: no region \"%s\" has two or more calls, equally many in each rank and "
                  "all in the trace",
                  name);
    return best;
}

/* If the marker's calls do not cover their steps, the end of the last step is unknown. */
static void create_bins(struct step_analysis *analysis, const struct marker *marker)
{
    struct steps *steps = &analysis->overview->steps;
    bool covers_steps = marker->wall_ns > (marker->end_ns - marker->begin_ns) / 2;
    uint64_t step_count = marker->region ? marker->calls - !covers_steps : INTERVAL_COUNT;
    uint64_t bin_size = howmany(step_count, MAX_STEP_BINS);
    size_t bin_count = (size_t)howmany(step_count, bin_size);

    free(steps->bins);
    free(steps->work_ns);
    *steps =
        (struct steps){marker->region, step_count, TOOL_ALLOCATE(struct step_bin, bin_count),
                       bin_count, TOOL_ALLOCATE(float, bin_count * analysis->overview->lane_count)};
    for (size_t b = 0; b < bin_count; b++)
        steps->bins[b] = (struct step_bin){b * bin_size, MIN(bin_size, step_count - b * bin_size)};
    analysis->marker_calls = marker->calls;
    free(analysis->boundaries);
    free(analysis->max_work_ns);
    analysis->boundaries = TOOL_ALLOCATE(double, step_count + 1);
    analysis->max_work_ns = TOOL_ALLOCATE(double, step_count);
}

/* Fails if the trace lacks a call of the marker. */
static bool find_boundaries(const struct step_analysis *analysis)
{
    const struct steps *steps = &analysis->overview->steps;
    const struct timeline *timeline = &analysis->timeline;
    uint64_t count = 0;

    if (!steps->region) {
        for (size_t i = 0; i <= INTERVAL_COUNT; i++)
            analysis->boundaries[i] =
                (double)analysis->run->elapsed_ns * (double)i / INTERVAL_COUNT;
        return true;
    }
    for (size_t i = 0; i < timeline->call_count; i++) {
        const struct call *call = &timeline->calls[i];
        if (call->region != steps->region || call->lane != timeline->main_lane)
            continue;
        if (count <= steps->step_count)
            analysis->boundaries[count] = call->begin_ns;
        if (++count <= steps->step_count)
            analysis->boundaries[count] = call->end_ns;
    }
    return count == analysis->marker_calls;
}

/* Adds `weight` times the overlap of `call` with each step to that element of `sums`. */
static void distribute_call(const struct call *call, int weight, const double *boundaries,
                            size_t step_count, double *sums)
{
    size_t step = 0;

    for (size_t end = step_count; end - step > 1;) {
        size_t middle = step + (end - step) / 2;
        *(boundaries[middle] <= call->begin_ns ? &step : &end) = middle;
    }
    for (; step < step_count && boundaries[step] < call->end_ns; step++)
        sums[step] += weight * MAX(0, MIN(call->end_ns, boundaries[step + 1]) -
                                          MAX(call->begin_ns, boundaries[step]));
}

/* A call changes the work of its lane only if it differs from its parent in being work. */
static void add_lane(struct step_analysis *analysis, size_t lane)
{
    const struct timeline *timeline = &analysis->timeline;
    const struct region *regions = analysis->run->report.regions;
    const struct steps *steps = &analysis->overview->steps;
    size_t count = (size_t)steps->step_count;
    double *sums = TOOL_ALLOCATE(double, count);

    distribute_call(&(struct call){timeline->begin_ns, timeline->end_ns}, analysis->is_work[0],
                    analysis->boundaries, count, sums);
    for (const struct call *call = timeline->calls; call < timeline->calls + timeline->call_count;
         call++) {
        int weight =
            analysis->is_work[call->region] - analysis->is_work[regions[call->region].parent];
        if (weight && call->lane == lane)
            distribute_call(call, weight, analysis->boundaries, count, sums);
    }
    for (size_t b = 0; b < steps->bin_count; b++) {
        struct step_bin *bin = &steps->bins[b];
        size_t first = (size_t)bin->first_step, end = first + (size_t)bin->step_count;
        double work_ns = 0, lane_count = (double)analysis->overview->lane_count;
        for (size_t step = first; step < end; step++) {
            work_ns += MAX(0, sums[step]);
            analysis->max_work_ns[step] = MAX(analysis->max_work_ns[step], sums[step]);
        }
        steps->work_ns[lane * steps->bin_count + b] = (float)work_ns;
        if ((float)work_ns > steps->work_ns[bin->slowest_lane * steps->bin_count + b])
            bin->slowest_lane = lane;
        bin->mean_work_ns += work_ns / lane_count;
        bin->begin_ns += MAX(0, analysis->boundaries[first]) / lane_count;
        bin->duration_ns +=
            MAX(0, analysis->boundaries[end] - analysis->boundaries[first]) / lane_count;
    }
    free(sums);
}

/* The first timeline must be loaded. If a trace lacks calls of the marker, it starts again with
 * intervals of time. */
static bool fill_bins(struct step_analysis *analysis, const struct marker *marker)
{
    const struct steps *steps = &analysis->overview->steps;

    create_bins(analysis, marker);
    for (uint32_t lane = 0; lane < analysis->overview->lane_count; lane++) {
        if (lane > 0 && !analysis->has_thread_lanes && !load_timeline(analysis, lane))
            return false;
        if (!find_boundaries(analysis))
            return load_timeline(analysis, 0) && fill_bins(analysis, &(struct marker){});
        add_lane(analysis, lane);
    }
    for (uint64_t step = 0; step < steps->step_count; step++)
        steps->bins[step / steps->bins->step_count].max_work_ns += analysis->max_work_ns[step];
    return true;
}

void analyze_steps(struct run *run, struct overview *overview, const struct source *source,
                   const char *step_region)
{
    struct step_analysis analysis = {run, overview, source, UINT64_MAX,
                                     run->process_count == 1 && overview->lane_count > 1};
    bool ok = overview->lane_count && has_trace(overview->lanes->process);

    if (!ok && step_region)
        tool_fail("--step: the run has no trace; record one with PMC_TRACE=1");
    if (!ok)
        return;
    for (size_t p = 0; p < run->process_count; p++)
        if (has_trace(&run->report.processes[p]))
            analysis.origin_ns =
                MIN(analysis.origin_ns,
                    pmc__trace_get_start_ns(&run->report, &run->report.processes[p]));
    classify_regions(&analysis);
    if ((ok = load_timeline(&analysis, 0))) {
        struct marker marker = choose_marker(&analysis, step_region);
        ok = fill_bins(&analysis, &marker);
    }
    if (!ok) {
        overview->steps.bin_count = 0;
    } else if (analysis.timeline.max_dropped_ns) {
        char *limit = format_duration(analysis.timeline.max_dropped_ns);
        append_line(run->notes, tool_format("the trace lacks calls shorter than %s, so the work of "
                                            "a time step is approximate",
                                            limit));
        free(limit);
    }
    free(analysis.timeline.calls);
    free(analysis.is_work);
    free(analysis.boundaries);
    free(analysis.max_work_ns);
}
