/* Divides the time of each thread of a run, and computes the statistics of a region. */
#include "run.h"

#include <string.h>
#include <sys/param.h>

const struct thread *get_main_thread(const struct process *process)
{
    for (size_t t = 0; t < process->thread_count; t++)
        if (process->threads[t].tid == process->pid)
            return &process->threads[t];
    return process->threads;
}

/* A parent has a lower index than its children. */
bool *find_parallel_regions(const struct report *report)
{
    bool *is_parallel = TOOL_ALLOCATE(bool, report->region_count);

    for (size_t r = 0; r < report->region_count; r++)
        is_parallel[r] =
            report->regions[r].kind == REGION_OPENMP || is_parallel[report->regions[r].parent];
    return is_parallel;
}

static bool is_mpi_init(const struct region *region)
{
    return region->kind == REGION_MPI && strncmp(region->name, "MPI_Init", strlen("MPI_Init")) == 0;
}

/* An overlapping region may contain any other, so it gives only a lower bound of the time in
 * regions, which is stored in `longest_ns` for each thread. */
static void add_region_times(struct run *run, uint32_t index, uint64_t *longest_ns)
{
    const struct region *region = &run->report.regions[index];

    if (region->parent && region->kind != REGION_OPENMP && !is_mpi_init(region))
        return;
    struct entries entries = get_entries(run, index);
    for (size_t i = 0; i < entries.count; i++) {
        const struct entry *entry = &entries.items[i];
        const struct row *row = entry->row;
        size_t t = get_thread_index(run, entry->process, entry->thread);
        struct thread_times *times = &run->thread_times[t];
        if (region->kind == REGION_OPENMP && is_caller(entry))
            times->role = THREAD_WORKER;
        if (is_mpi_init(region))
            times->init_ns = saturating_add(times->init_ns, row->wall_ns);
        if (region->kind == REGION_OVERLAPPING) {
            longest_ns[t] = MAX(longest_ns[t], row->wall_ns);
        } else if (!region->parent) {
            times->work_ns = saturating_add(times->work_ns, get_work_ns(row));
            times->mpi_ns = saturating_add(times->mpi_ns, row->communication.mpi_wait_ns);
            times->openmp_ns = saturating_add(times->openmp_ns, row->communication.openmp_wait_ns);
        }
    }
}

/* Assigns the time outside all regions, and returns the elapsed time of the process. */
static uint64_t complete_process_times(struct run *run, const struct process *process)
{
    uint64_t elapsed_ns = pmc__report_get_elapsed_ns(process);

    if (!process->thread_count)
        return elapsed_ns;
    struct thread_times *times =
        &run->thread_times[get_thread_index(run, process, process->threads)];
    times[get_main_thread(process) - process->threads].role = THREAD_MAIN;
    for (size_t t = 0; t < process->thread_count; t++)
        if (!process->threads[t].joined || times[t].role == THREAD_MAIN)
            elapsed_ns = MAX(elapsed_ns, get_total_ns(&times[t]));
    for (size_t t = 0; t < process->thread_count; t++) {
        if (times[t].role == THREAD_MAIN)
            times[t].outside_ns = elapsed_ns - get_total_ns(&times[t]);
        else if (times[t].role == THREAD_WORKER)
            times[t].openmp_ns += elapsed_ns - get_total_ns(&times[t]);
    }
    return elapsed_ns;
}

static void divide_thread_times(struct run *run)
{
    const struct report *report = &run->report;
    uint64_t *longest_ns = TOOL_ALLOCATE(uint64_t, run->thread_count);

    run->thread_times = TOOL_ALLOCATE(struct thread_times, run->thread_count);
    for (uint32_t r = 1; r < report->region_count; r++)
        add_region_times(run, r, longest_ns);
    for (size_t t = 0; t < run->thread_count; t++)
        run->thread_times[t].work_ns +=
            longest_ns[t] - MIN(longest_ns[t], get_total_ns(&run->thread_times[t]));
    free(longest_ns);

    for (size_t p = 0; p < report->process_count; p++) {
        uint64_t elapsed_ns = complete_process_times(run, &report->processes[p]);
        if (report->processes[p].rank != NO_RANK || report->processes->rank == NO_RANK) {
            run->process_count++;
            run->elapsed_ns = MAX(run->elapsed_ns, elapsed_ns);
        }
    }
}

void open_run(struct run *run)
{
    if (!pmc__summary_open(&run->summary, &run->report))
        tool_fail("%s", run->report.error);
    run->notes = collect_notes(&run->summary);
    if (run->has_unpacked_rows)
        return;
    index_packed_rows(run);
    divide_thread_times(run);
}

void close_run(struct run *run)
{
    json_decref(run->notes);
    free(run->thread_times);
    free_row_index(run->row_index);
    pmc__summary_close(&run->summary);
    pmc__report_free(&run->report);
    *run = (struct run){.has_unpacked_rows = run->has_unpacked_rows};
}

void warn_notes(const struct run *run, const char *prefix)
{
    for (size_t i = 0; i < json_array_size(run->notes); i++)
        tool_warn("%s%s", prefix, json_string_value(json_array_get(run->notes, i)));
}

/* A process contributes the mean over its threads that called the region, or over all that have a
 * row if none did. */
void compute_shares(const struct run *run, struct entries entries, size_t process_count,
                    struct region_stats *stats)
{
    double total_ns = 0, total_self_ns = 0;
    size_t group_count = 0;

    for (; entries.count; group_count++) {
        struct entries threads = pmc__summary_pop_group(&entries, BY_RANK);
        double wall_ns[2] = {}, self_ns[2] = {}, count[2] = {};
        for (size_t i = 0; i < threads.count; i++) {
            bool called = is_caller(&threads.items[i]);
            wall_ns[called] += (double)threads.items[i].row->wall_ns;
            self_ns[called] += (double)threads.items[i].row->self_ns;
            count[called]++;
        }
        bool has_caller = count[true] > 0;
        total_ns += wall_ns[has_caller] / count[has_caller];
        total_self_ns += self_ns[has_caller] / count[has_caller];
    }
    double elapsed_ns = (double)run->elapsed_ns * (double)(process_count ?: group_count);
    stats->share = get_percent(total_ns, elapsed_ns);
    stats->self_share = get_percent(total_self_ns, elapsed_ns);
}

struct region_stats compute_region_stats(struct run *run, struct entries entries,
                                         size_t process_count)
{
    struct region_stats stats = {
        .times = pmc__summary_get_distribution(&run->summary, entries, BY_THREAD, WALL_TIME),
        .work = pmc__summary_get_distribution(&run->summary, entries, BY_THREAD, WORK_TIME),
    };
    const struct total *total = stats.total = pmc__summary_sum(&run->summary, entries);
    double excess_ns = MAX(0, (double)stats.work.max - stats.work.mean);

    stats.time_ns = stats.times.count ? stats.times.max : total->wall_ns;
    stats.self_ns = stats.times.count ? stats.times.max_entry->row->self_ns : total->self_ns;
    stats.wait_percent =
        get_percent((double)get_wait_ns(&total->communication), (double)total->wall_ns);
    stats.imbalance_percent = get_percent(excess_ns, stats.work.mean);
    stats.imbalance_share = get_percent(excess_ns, (double)run->elapsed_ns);
    compute_shares(run, entries, process_count, &stats);
    return stats;
}
