/* Whether a thread is working or waiting. Both interfaces to the runtime share this state, because
 * code from GCC that runs on LLVM's runtime reports each wait through both. */
#ifndef PMC_LIB_ADDONS_OPENMP_ACTIVITY_H
#define PMC_LIB_ADDONS_OPENMP_ACTIVITY_H

#include "util/compiler.h"

#include <pmcapi/region.h>

/* The names of the wait regions. */
extern const char barrier_name[], taskwait_name[], critical_name[], ordered_name[], lock_name[];

struct activity {
    unsigned wait_depth;
    const char *wait_name; /* of the open wait region, or null */
    /* The parallel region whose body the thread has finished, and whose tasks it may still run. */
    const pmc_region_place *finished_region;
    const void *body; /* the function of the program that a wrapper in gomp.c is calling */
};

STATIC_TLS extern struct activity activity;

ALWAYS_INLINE void end_wait_region(void)
{
    pmc_region_end_wait(activity.wait_name, 0, 0);
    activity.wait_name = nullptr;
}

/* Of nested calls, only the outermost begins a region. */
ALWAYS_INLINE void begin_waiting(const char *name)
{
    if (unlikely(activity.wait_depth++))
        return;
    activity.wait_name = name;
    if (unlikely(pmc_region_begin_wait(name, PMC_WAIT_OPENMP) != 0))
        end_wait_region();
}

/* No effect if the thread is not waiting. */
ALWAYS_INLINE void end_waiting(void)
{
    if (likely(activity.wait_depth) && --activity.wait_depth == 0 && likely(activity.wait_name))
        end_wait_region();
}

/* The primary thread of a team of several threads calls this before the runtime creates or wakes
 * the workers, and end_waiting() before it runs the body. */
void begin_team_start(void);

/* Call it after leaving the parallel `region`. Only the primary thread is told when the barrier
 * ends, so only it `waits`, and then it calls end_waiting(). */
void enter_final_barrier(const pmc_region_place *region, bool waits);

struct suspended_activity {
    struct activity activity;
    const pmc_region_place *wait_region;
    int joined_count;
};

/* Call these around a task. Its work is counted in the region that encloses the wait, or in the
 * finished parallel region. */
void suspend_activity(struct suspended_activity *suspended);
void resume_activity(const struct suspended_activity *suspended);

#endif
