#include "addons/openmp/activity.h"

const char barrier_name[] = "omp barrier", taskwait_name[] = "omp taskwait",
           critical_name[] = "omp critical", ordered_name[] = "omp ordered",
           lock_name[] = "omp lock";

STATIC_TLS struct activity activity;

void begin_team_start(void)
{
    begin_waiting("omp fork");
}

void enter_final_barrier(const pmc_region_place *region, bool waits)
{
    activity.finished_region = region;
    if (waits)
        begin_waiting("omp join");
}

void suspend_activity(struct suspended_activity *suspended)
{
    *suspended = (struct suspended_activity){.activity = activity};
    if (activity.wait_name) {
        suspended->wait_region = pmc_region_here();
        end_wait_region();
    }
    if (activity.finished_region)
        suspended->joined_count = pmc_region_join(activity.finished_region);
    activity = (struct activity){};
}

/* A join continues the wait without counting another call. */
void resume_activity(const struct suspended_activity *suspended)
{
    if (suspended->joined_count)
        pmc_region_leave(suspended->joined_count);
    if (suspended->wait_region)
        pmc_region_join(suspended->wait_region);
    activity = suspended->activity;
}
