/* The parallel, load-balance and communication efficiencies, over ranks and OpenMP threads. */
#include "overview.h"

#include <sys/param.h>

/* Useful time is all time that is not waiting. MPI_Init is left out of the run time. */
struct efficiencies compute_efficiencies(const struct run *run)
{
    struct efficiencies result = {};
    double total_useful_ns = 0, max_useful_ns = 0, run_ns = 0;
    bool has_mpi = false;

    for (size_t p = 0, t = 0; p < run->process_count; p++) {
        for (size_t end = t + run->report.processes[p].thread_count; t < end; t++) {
            const struct thread_times *times = &run->thread_times[t];
            double useful_ns = (double)times->work_ns + (double)times->outside_ns;
            has_mpi |= times->mpi_ns > 0;
            result.has_workers |= times->role == THREAD_WORKER;
            if (times->role == THREAD_OTHER)
                continue;
            if (times->role == THREAD_MAIN)
                run_ns = MAX(run_ns, (double)get_total_ns(times) - (double)times->init_ns);
            total_useful_ns += useful_ns;
            max_useful_ns = MAX(max_useful_ns, useful_ns);
            result.unit_count++;
        }
    }
    bool has_ranks = run->process_count > 1 && run->report.processes->rank != NO_RANK;
    result.lacks_mpi = has_ranks && !has_mpi;
    result.is_known = max_useful_ns > 0 && (has_ranks ? has_mpi : result.has_workers);
    result.load_balance = get_percent(total_useful_ns, max_useful_ns * (double)result.unit_count);
    result.communication = get_percent(max_useful_ns, MAX(run_ns, max_useful_ns));
    result.parallel = result.load_balance * result.communication / 100;
    return result;
}
