/* Interposes the entry points in which a thread waits: those of libgomp, and the lock functions of
 * every runtime. */
#include "addons/openmp/activity.h"
#include "addons/openmp/openmp.h"

/* A body function that ends in a tail call returns to the wrapper that called it. */
ALWAYS_INLINE const void *get_calling_code(const void *return_address)
{
    return unlikely(is_add_on_code(return_address)) ? activity.body : return_address;
}

#define GET_NEXT(name) \
    ((typeof(name) *)get_runtime_function(get_calling_code(__builtin_return_address(0)), __func__))

#define WRAP_WAIT(name, region_name, parameters, arguments) \
    PMC_API void name parameters;                           \
    void name parameters                                    \
    {                                                       \
        auto next = GET_NEXT(name);                         \
        begin_waiting(region_name);                         \
        next arguments;                                     \
        end_waiting();                                      \
    }

#define WRAP_BARRIER_WITH_RESULT(name, type) \
    PMC_API type name(void);                 \
    type name(void)                          \
    {                                        \
        auto next = GET_NEXT(name);          \
        begin_waiting(barrier_name);         \
        type result = next();                \
        end_waiting();                       \
        return result;                       \
    }

WRAP_WAIT(GOMP_barrier, barrier_name, (void), ())
WRAP_WAIT(GOMP_loop_end, barrier_name, (void), ())
WRAP_WAIT(GOMP_sections_end, barrier_name, (void), ())
WRAP_WAIT(GOMP_single_copy_end, barrier_name, (void *data), (data))
WRAP_WAIT(GOMP_workshare_task_reduction_unregister, barrier_name, (bool cancelled), (cancelled))
WRAP_BARRIER_WITH_RESULT(GOMP_barrier_cancel, bool)
WRAP_BARRIER_WITH_RESULT(GOMP_loop_end_cancel, bool)
WRAP_BARRIER_WITH_RESULT(GOMP_sections_end_cancel, bool)
WRAP_BARRIER_WITH_RESULT(GOMP_single_copy_start, void *)
WRAP_WAIT(GOMP_taskwait, taskwait_name, (void), ())
WRAP_WAIT(GOMP_taskwait_depend, taskwait_name, (void **depend), (depend))
WRAP_WAIT(GOMP_taskgroup_end, taskwait_name, (void), ())
WRAP_WAIT(GOMP_critical_start, critical_name, (void), ())
WRAP_WAIT(GOMP_critical_name_start, critical_name, (void **lock), (lock))
WRAP_WAIT(GOMP_ordered_start, ordered_name, (void), ())
WRAP_WAIT(omp_set_lock, lock_name, (void *lock), (lock))
WRAP_WAIT(omp_set_lock_, lock_name, (void *lock), (lock))
WRAP_WAIT(omp_set_nest_lock, lock_name, (void *lock), (lock))
WRAP_WAIT(omp_set_nest_lock_, lock_name, (void *lock), (lock))
