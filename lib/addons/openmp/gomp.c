/* GCC's libgomp has no tool interface, so this file interposes the entry points that start a
 * parallel region or a task, and passes the runtime a wrapper of the program's body function. */
#include "addons/openmp/activity.h"
#include "addons/openmp/openmp.h"

typedef void body_fn(void *data);

struct parallel_call {
    void *first_word; /* a copy from `data`, where GOMP_parallel_reductions expects it */
    body_fn *body;
    void *data;
    struct team team;
    const struct activity *primary_activity; /* identifies the primary thread */
    struct suspended_activity suspended;
};

/* `symbol` is a function of the runtime that returns a number of threads. */
static int query_thread_count(body_fn *body, const char *symbol)
{
    int (*get_count)(void) = get_runtime_function((const void *)body, symbol);

    return get_count();
}

static void run_body(void *argument)
{
    const struct parallel_call *call = argument;
    bool is_primary = call->primary_activity == &activity;

    if (is_primary)
        end_waiting();
    is_starting_through_gomp = false;
    activity = (struct activity){.body = (const void *)call->body};
    int entered_count = enter_team(&call->team);
    const pmc_region_place *region = pmc_region_here();
    call->body(call->data);
    pmc_region_leave(entered_count);
    enter_final_barrier(region,
                        is_primary && query_thread_count(call->body, "omp_get_num_threads") > 1);
}

/* Initialises *call, and returns the runtime's implementation of `symbol`. A `thread_count` of 0
 * selects the default. */
static void *prepare_call(struct parallel_call *call, const char *symbol, body_fn *body, void *data,
                          unsigned thread_count)
{
    void *function = get_runtime_function((const void *)body, symbol);

    suspend_activity(&call->suspended);
    call->body = body;
    call->data = data;
    call->team = make_team(get_site((const void *)body, symbol));
    call->primary_activity = &activity;
    is_starting_through_gomp = true;
    if (thread_count ? thread_count > 1 : query_thread_count(body, "omp_get_max_threads") > 1)
        begin_team_start();
    return function;
}

static void finish_call(const struct parallel_call *call)
{
    end_waiting();
    resume_activity(&call->suspended);
}

#define UNWRAP(...) __VA_ARGS__

#define WRAP_PARALLEL(name, parameters, arguments)                                 \
    PMC_API void name(body_fn *body, void *data, UNWRAP parameters);               \
    void name(body_fn *body, void *data, UNWRAP parameters)                        \
    {                                                                              \
        struct parallel_call call;                                                 \
        typeof(name) *next = prepare_call(&call, #name, body, data, thread_count); \
        next(run_body, &call, UNWRAP arguments);                                   \
        finish_call(&call);                                                        \
    }

#define WRAP_LOOP(name)                                                                       \
    WRAP_PARALLEL(                                                                            \
        name,                                                                                 \
        (unsigned thread_count, long start, long end, long step, long chunk, unsigned flags), \
        (thread_count, start, end, step, chunk, flags))

#define WRAP_RUNTIME_LOOP(name)                                                                   \
    WRAP_PARALLEL(name, (unsigned thread_count, long start, long end, long step, unsigned flags), \
                  (thread_count, start, end, step, flags))

WRAP_PARALLEL(GOMP_parallel, (unsigned thread_count, unsigned flags), (thread_count, flags))
WRAP_PARALLEL(GOMP_parallel_sections, (unsigned thread_count, unsigned count, unsigned flags),
              (thread_count, count, flags))
WRAP_LOOP(GOMP_parallel_loop_static)
WRAP_LOOP(GOMP_parallel_loop_dynamic)
WRAP_LOOP(GOMP_parallel_loop_guided)
WRAP_LOOP(GOMP_parallel_loop_nonmonotonic_dynamic)
WRAP_LOOP(GOMP_parallel_loop_nonmonotonic_guided)
WRAP_RUNTIME_LOOP(GOMP_parallel_loop_runtime)
WRAP_RUNTIME_LOOP(GOMP_parallel_loop_nonmonotonic_runtime)
WRAP_RUNTIME_LOOP(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

PMC_API unsigned GOMP_parallel_reductions(body_fn *body, void *data, unsigned thread_count,
                                          unsigned flags);
unsigned GOMP_parallel_reductions(body_fn *body, void *data, unsigned thread_count, unsigned flags)
{
    struct parallel_call call;
    typeof(GOMP_parallel_reductions) *next =
        prepare_call(&call, __func__, body, data, thread_count);

    call.first_word = *(void **)data;
    unsigned team_size = next(run_body, &call, thread_count, flags);
    finish_call(&call);
    return team_size;
}

/* Tasks often run inside a barrier. The compiler lays out a task's data and the runtime copies it,
 * so no wrapper argument can be added; each task construct gets a separate trampoline function
 * instead. The tasks of constructs beyond TRAMPOLINE_COUNT are counted as part of the barrier. */
constexpr unsigned TRAMPOLINE_COUNT = 1024;

static body_fn *task_bodies[TRAMPOLINE_COUNT];
static unsigned assigned_trampoline_count;

[[gnu::noinline]] static void run_task(void *data, unsigned index)
{
    struct suspended_activity suspended;

    suspend_activity(&suspended);
    activity.body = (const void *)task_bodies[index];
    task_bodies[index](data);
    resume_activity(&suspended);
}

/* clang-format off */
#define FOR_16(X, high) \
    X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7) \
    X(high##8) X(high##9) X(high##a) X(high##b) X(high##c) X(high##d) X(high##e) X(high##f)
#define FOR_256(X, high) \
    FOR_16(X, high##0) FOR_16(X, high##1) FOR_16(X, high##2) FOR_16(X, high##3) \
    FOR_16(X, high##4) FOR_16(X, high##5) FOR_16(X, high##6) FOR_16(X, high##7) \
    FOR_16(X, high##8) FOR_16(X, high##9) FOR_16(X, high##a) FOR_16(X, high##b) \
    FOR_16(X, high##c) FOR_16(X, high##d) FOR_16(X, high##e) FOR_16(X, high##f)
#define FOR_EACH_TRAMPOLINE(X) FOR_256(X, 0x0) FOR_256(X, 0x1) FOR_256(X, 0x2) FOR_256(X, 0x3)
#define DEFINE_TRAMPOLINE(index) static void task_##index(void *data) { run_task(data, index); }
#define LIST_TRAMPOLINE(index) task_##index,

FOR_EACH_TRAMPOLINE(DEFINE_TRAMPOLINE)
static body_fn *const trampolines[TRAMPOLINE_COUNT] = {FOR_EACH_TRAMPOLINE(LIST_TRAMPOLINE)};
/* clang-format on */

static body_fn *get_trampoline(struct site *site, body_fn *body)
{
    if (!site)
        return body;
    unsigned number = __atomic_load_n(&site->trampoline_number, __ATOMIC_ACQUIRE);
    if (number == 0) {
        number = __atomic_add_fetch(&assigned_trampoline_count, 1, __ATOMIC_RELAXED);
        if (number <= TRAMPOLINE_COUNT)
            task_bodies[number - 1] = body;
        __atomic_store_n(&site->trampoline_number, number, __ATOMIC_RELEASE);
    }
    return number <= TRAMPOLINE_COUNT ? trampolines[number - 1] : body;
}

/* A taskloop without this flag waits for its tasks. */
constexpr unsigned TASK_FLAG_NOGROUP = 1 << 11;

#define WRAP_TASK(name, waits, parameters, arguments)                                          \
    PMC_API void name(body_fn *body, void *data, void *copy, long size, long align,            \
                      UNWRAP parameters);                                                      \
    void name(body_fn *body, void *data, void *copy, long size, long align, UNWRAP parameters) \
    {                                                                                          \
        typeof(name) *next = get_runtime_function((const void *)body, __func__);               \
        body_fn *trampoline = get_trampoline(find_site((const void *)body, __func__), body);   \
        bool is_waiting = (waits) && trampoline != body;                                       \
        if (is_waiting)                                                                        \
            begin_waiting(taskwait_name);                                                      \
        next(trampoline, data, copy, size, align, UNWRAP arguments);                           \
        if (is_waiting)                                                                        \
            end_waiting();                                                                     \
    }

#define WRAP_TASKLOOP(name, index_type)                                                  \
    WRAP_TASK(name, !(flags & TASK_FLAG_NOGROUP),                                        \
              (unsigned flags, unsigned long task_count, int priority, index_type start, \
               index_type end, index_type step),                                         \
              (flags, task_count, priority, start, end, step))

WRAP_TASK(GOMP_task, false,
          (bool deferred, unsigned flags, void **depend, int priority, void *detach),
          (deferred, flags, depend, priority, detach))
WRAP_TASKLOOP(GOMP_taskloop, long)
WRAP_TASKLOOP(GOMP_taskloop_ull, unsigned long long)
