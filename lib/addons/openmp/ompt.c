/* The OMPT tool, for runtimes that implement OMPT, such as LLVM's and Intel's. */
#include "addons/openmp/activity.h"
#include "addons/openmp/openmp.h"

#include <omp-tools.h>
#include <stdlib.h>

/* These are numbers because old headers lack some enumerators and new headers deprecate others. */
enum { ANY_IMPLICIT_BARRIER = 2, BARRIER_OF_PARALLEL = 9, BARRIER_OF_TEAMS = 10 };
enum { TASK_FLAG_TASKWAIT = 0x10, TASK_STATUS_TASKWAIT_COMPLETE = 8 };

struct parallel_region {
    struct team team;
    const void *return_address;
};

/* One thread's execution of a parallel region. */
struct implicit_task {
    const void *return_address;
    const pmc_region_place *region;
    int entered_count;
    bool is_primary;
    bool is_in_final_barrier;
};

/* A task that was waiting when its thread switched to another task. */
struct suspended_task {
    struct suspended_task *outer;
    const ompt_data_t *task;
    struct suspended_activity activity;
};

STATIC_TLS static struct suspended_task *innermost_suspended_task;

static void handle_parallel_begin(ompt_data_t *, const ompt_frame_t *, ompt_data_t *data,
                                  unsigned thread_count, int flags, const void *return_address)
{
    struct parallel_region *parallel = nullptr;

    /* A region with no return address is internal to the runtime. */
    if (!is_starting_through_gomp && return_address && !(flags & (int)ompt_parallel_league) &&
        (parallel = malloc(sizeof *parallel)))
        *parallel = (struct parallel_region){
            make_team(get_site((const char *)return_address - 1, nullptr)), return_address};
    data->ptr = parallel;
    if (parallel && thread_count > 1)
        begin_team_start();
}

static void handle_parallel_end(ompt_data_t *data, ompt_data_t *, int, const void *)
{
    free(data->ptr);
    data->ptr = nullptr;
}

static void end_implicit_task(struct implicit_task *implicit)
{
    if (!implicit->is_in_final_barrier)
        pmc_region_leave(implicit->entered_count);
    else if (implicit->is_primary)
        end_waiting();
    activity.finished_region = nullptr;
    free(implicit);
}

static void handle_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *data,
                                 ompt_data_t *task, unsigned, unsigned thread_number, int flags)
{
    if (!(flags & (int)ompt_task_implicit))
        return;
    if (endpoint == ompt_scope_end) {
        if (task->ptr)
            end_implicit_task(task->ptr);
        task->ptr = nullptr;
        return;
    }

    const struct parallel_region *parallel = data->ptr;
    if (parallel && thread_number == 0)
        end_waiting();
    struct implicit_task *implicit = task->ptr = parallel ? malloc(sizeof *implicit) : nullptr;
    if (implicit) {
        *implicit = (struct implicit_task){.return_address = parallel->return_address,
                                           .is_primary = thread_number == 0};
        activity.finished_region = nullptr;
        implicit->entered_count = enter_team(&parallel->team);
        implicit->region = pmc_region_here();
    }
}

/* Older runtimes use one kind for all implicit barriers; the final one has the region's return
 * address, or none. `implicit` may be null. */
static bool is_final_barrier(ompt_sync_region_t kind, const struct implicit_task *implicit,
                             const void *return_address)
{
    if ((int)kind == ANY_IMPLICIT_BARRIER)
        return !return_address || (implicit && return_address == implicit->return_address);
    return (int)kind == BARRIER_OF_PARALLEL || (int)kind == BARRIER_OF_TEAMS;
}

/* The runtime reports the end of a worker's final barrier only when the next region wakes the
 * worker, so its region ends when it reaches that barrier. */
static void handle_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *,
                        ompt_data_t *task, const void *return_address)
{
    struct implicit_task *implicit = task ? task->ptr : nullptr;
    bool is_for_tasks = kind == ompt_sync_region_taskwait || kind == ompt_sync_region_taskgroup;

    if (!is_final_barrier(kind, implicit, return_address)) {
        if (endpoint == ompt_scope_begin)
            begin_waiting(is_for_tasks ? taskwait_name : barrier_name);
        else
            end_waiting();
    } else if (implicit && endpoint == ompt_scope_begin) {
        implicit->is_in_final_barrier = true;
        pmc_region_leave(implicit->entered_count);
        enter_final_barrier(implicit->region, implicit->is_primary);
    }
}

/* Locks are interposed instead, because some runtimes report a failed omp_test_lock() as the start
 * of a wait that never ends. */
static void handle_mutex_acquire(ompt_mutex_t kind, unsigned, unsigned, ompt_wait_id_t,
                                 const void *)
{
    if (kind == ompt_mutex_critical || kind == ompt_mutex_ordered)
        begin_waiting(kind == ompt_mutex_critical ? critical_name : ordered_name);
}

static void handle_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t, const void *)
{
    if (kind == ompt_mutex_critical || kind == ompt_mutex_ordered)
        end_waiting();
}

/* A wait for dependences is reported as a task. */
static void handle_task_create(ompt_data_t *, const ompt_frame_t *, ompt_data_t *, int flags, int,
                               const void *)
{
    if (flags & TASK_FLAG_TASKWAIT)
        begin_waiting(taskwait_name);
}

static void handle_task_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next)
{
    struct suspended_task *suspended = innermost_suspended_task;

    if ((int)status == TASK_STATUS_TASKWAIT_COMPLETE) {
        end_waiting();
    } else if (suspended && suspended->task == next) {
        innermost_suspended_task = suspended->outer;
        resume_activity(&suspended->activity);
        free(suspended);
    } else if (prior && next && (activity.wait_depth || activity.finished_region) &&
               (suspended = malloc(sizeof *suspended))) {
        suspended->outer = innermost_suspended_task;
        suspended->task = prior;
        innermost_suspended_task = suspended;
        suspend_activity(&suspended->activity);
    }
}

static int initialize_tool(ompt_function_lookup_t lookup, int, ompt_data_t *)
{
    ompt_set_callback_t set_callback = (ompt_set_callback_t)lookup("ompt_set_callback");

    if (!set_callback)
        return 0;
    set_callback(ompt_callback_parallel_begin, (ompt_callback_t)handle_parallel_begin);
    set_callback(ompt_callback_parallel_end, (ompt_callback_t)handle_parallel_end);
    set_callback(ompt_callback_implicit_task, (ompt_callback_t)handle_implicit_task);
    set_callback(ompt_callback_sync_region_wait, (ompt_callback_t)handle_wait);
    set_callback(ompt_callback_mutex_acquire, (ompt_callback_t)handle_mutex_acquire);
    set_callback(ompt_callback_mutex_acquired, (ompt_callback_t)handle_mutex_acquired);
    set_callback(ompt_callback_task_create, (ompt_callback_t)handle_task_create);
    set_callback(ompt_callback_task_schedule, (ompt_callback_t)handle_task_schedule);
    return 1;
}

static void finalize_tool(ompt_data_t *)
{
}

PMC_API ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime);
ompt_start_tool_result_t *ompt_start_tool(unsigned, const char *)
{
    static ompt_start_tool_result_t tool = {initialize_tool, finalize_tool, {0}};

    return &tool;
}
