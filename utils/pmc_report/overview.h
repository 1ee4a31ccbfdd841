/* The opening summary of a run: where the time went, which rank or thread is slowest, and when. */
#ifndef PMC_UTILS_PMC_REPORT_OVERVIEW_H
#define PMC_UTILS_PMC_REPORT_OVERVIEW_H

#include "run.h"

/* efficiency.c */

/* In percent. `parallel` is the product of the other two. */
struct efficiencies {
    bool is_known;     /* the run has several ranks or OpenMP threads, and its waiting is known */
    bool lacks_mpi;    /* it has several ranks, but no MPI call was measured */
    bool has_workers;  /* of OpenMP */
    size_t unit_count; /* of the main threads and OpenMP workers */
    double parallel, load_balance, communication;
};

struct efficiencies compute_efficiencies(const struct run *run);

/* A rank, or a thread if the run has one process. */
struct lane {
    const struct process *process;
    const struct thread *thread; /* the main thread of a rank */
};

static inline const struct thread_times *get_lane_times(const struct run *run,
                                                        const struct lane *lane)
{
    return &run->thread_times[get_thread_index(run, lane->process, lane->thread)];
}

/* Consecutive time steps, or an interval of time if the run has no steps. */
struct step_bin {
    uint64_t first_step, step_count;  /* from 0 */
    double begin_ns, duration_ns;     /* means over the ranks; from the start of the trace */
    double mean_work_ns, max_work_ns; /* over the lanes in each step, summed over the steps */
    size_t slowest_lane;
};

/* All zero if the run has no usable trace. */
struct steps {
    uint32_t region; /* each of its calls begins a step; 0 if the bins are intervals of time */
    uint64_t step_count;
    struct step_bin *bins;
    size_t bin_count;
    float *work_ns; /* for each lane, for each bin */
};

/* overview.c */

struct finding {
    const char *title; /* "" continues the previous finding */
    char *text;        /* printable */
};

struct overview {
    struct lane *lanes;
    size_t lane_count;
    struct steps steps;
    struct finding *findings;
    size_t finding_count;
};

/* `source` locates the trace files. `step_region` is a region name, or nullptr to choose one. */
struct overview create_overview(struct run *run, const struct view *view,
                                const struct source *source, const char *step_region);
void free_overview(struct overview *overview);

char *format_lane(const struct run *run, const struct lane *lane);

/* steps.c: sets overview->steps from the traces of its lanes. A problem becomes a note of `run`. */
void analyze_steps(struct run *run, struct overview *overview, const struct source *source,
                   const char *step_region);

#endif
