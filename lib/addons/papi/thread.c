/* The list of threads, their thread-specific data, and the two locks for the program's use. */
#include "addons/papi/thread.h"
#include "addons/papi/eventset.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

TAILQ_HEAD(thread_list, thread);

static struct thread_list threads = TAILQ_HEAD_INITIALIZER(threads);

/* After fork(), the parent's other threads. A fork handler must not destroy their sets, so
 * PAPI_shutdown() frees them. */
static struct thread_list parent_threads = TAILQ_HEAD_INITIALIZER(parent_threads);

static uint64_t last_serial;
static unsigned long (*thread_id_function)(void);
static pthread_key_t exit_key;
static bool have_exit_key;
static bool user_locks[PAPI_NUM_LOCK];

STATIC_TLS static struct thread *self;
STATIC_TLS static unsigned self_epoch;

static struct thread *get_registered_thread(void)
{
    return self_epoch == READ_ONCE(pmc__papi_epoch) ? self : nullptr;
}

static unsigned long get_current_id(void)
{
    unsigned long (*get_id)(void) = __atomic_load_n(&thread_id_function, __ATOMIC_ACQUIRE);

    return get_id ? get_id() : (unsigned long)gettid();
}

static bool has_data(const struct thread *thread)
{
    return thread->data[PAPI_USR1_TLS] || thread->data[PAPI_USR2_TLS] ||
           thread->data[PAPI_TLS_HIGH_LEVEL];
}

/* Tools collect thread-specific data when the program ends. So with `keep_data`, which is set at
 * thread exit, a thread that has such data stays in the list. */
static void unregister_thread(bool keep_data)
{
    pmc_set *counters = nullptr;

    pmc__papi_lock();
    struct thread *thread = get_registered_thread();
    if (thread) {
        counters = thread->rate.counters;
        thread->rate.counters = nullptr;
    }
    if (thread && !(keep_data && has_data(thread))) {
        TAILQ_REMOVE(&threads, thread, link);
        free(thread);
        self = nullptr;
    }
    pmc__papi_unlock();
    pmc_set_destroy(counters);
}

static void on_thread_exit(void *)
{
    unregister_thread(true);
}

static struct thread *register_thread(void)
{
    struct thread *thread = calloc(1, sizeof *thread);

    if (!thread)
        return nullptr;
    thread->id = get_current_id();
    pmc__papi_lock();
    have_exit_key = have_exit_key || pthread_key_create(&exit_key, on_thread_exit) == 0;
    if (have_exit_key)
        pthread_setspecific(exit_key, thread);
    thread->serial = ++last_serial;
    TAILQ_INSERT_TAIL(&threads, thread, link);
    self = thread;
    self_epoch = READ_ONCE(pmc__papi_epoch);
    pmc__papi_unlock();
    return thread;
}

struct thread *pmc__papi_get_thread(void)
{
    struct thread *thread = get_registered_thread();

    return thread ? thread : register_thread();
}

void pmc__papi_destroy_threads(void)
{
    struct thread_list all = TAILQ_HEAD_INITIALIZER(all);

    pmc__papi_lock();
    WRITE_ONCE(pmc__papi_epoch, pmc__papi_epoch + 1);
    WRITE_ONCE(thread_id_function, nullptr);
    TAILQ_CONCAT(&all, &threads, link);
    TAILQ_CONCAT(&all, &parent_threads, link);
    pmc__papi_unlock();

    for (struct thread *thread = TAILQ_FIRST(&all), *next; thread; thread = next) {
        next = TAILQ_NEXT(thread, link);
        pmc_set_destroy(thread->rate.counters);
        free(thread);
    }
}

void pmc__papi_reset_threads_in_child(void)
{
    struct thread *thread = get_registered_thread();

    TAILQ_CONCAT(&parent_threads, &threads, link);
    if (thread) {
        TAILQ_REMOVE(&parent_threads, thread, link);
        TAILQ_INSERT_TAIL(&threads, thread, link);
        thread->rate.kind = NO_RATE;
        if (!thread_id_function)
            thread->id = get_current_id();
    }
    for (size_t i = 0; i < PAPI_NUM_LOCK; i++)
        user_locks[i] = false;
}

int PAPI_register_thread(void)
{
    if (!pmc__papi_is_initialized())
        return pmc__papi_fail_no_init();
    return pmc__papi_get_thread() ? PAPI_OK : pmc__papi_fail(PAPI_ENOMEM, nullptr);
}

int PAPI_unregister_thread(void)
{
    const struct thread *thread = get_registered_thread();

    if (!pmc__papi_is_initialized())
        return pmc__papi_fail_no_init();
    if (!thread)
        return pmc__papi_fail(PAPI_EMISC, "this thread is not registered");
    pmc__papi_destroy_sets(thread);
    unregister_thread(false);
    return PAPI_OK;
}

int PAPI_thread_init(unsigned long (*get_id)(void))
{
    int error = get_id ? PAPI_register_thread() : FAIL_NULL(get_id);

    if (error)
        return error;
    __atomic_store_n(&thread_id_function, get_id, __ATOMIC_RELEASE);
    unsigned long id = get_id();
    pmc__papi_lock();
    self->id = id;
    pmc__papi_unlock();
    __atomic_fetch_or(&pmc__papi_init_level, PAPI_THREAD_LEVEL_INITED, __ATOMIC_RELEASE);
    return PAPI_OK;
}

unsigned long PAPI_thread_id(void)
{
    unsigned long (*get_id)(void) = __atomic_load_n(&thread_id_function, __ATOMIC_ACQUIRE);

    if (!get_id)
        return (unsigned long)pmc__papi_record_error(PAPI_EMISC,
                                                     "PAPI_thread_init has not been called");
    return get_id();
}

/* If `ids` and `data` are both null, only counts the threads. */
static int collect_threads(int tag, unsigned long *ids, void **data, int *count)
{
    const struct thread *thread;
    int thread_count = 0;

    if (!count || ((ids || data) && *count <= 0))
        return pmc__papi_fail(PAPI_EINVAL, "argument 'count' is NULL, or *count is less than 1");
    pmc__papi_lock();
    for (thread = TAILQ_FIRST(&threads); thread;
         thread = TAILQ_NEXT(thread, link), thread_count++) {
        if ((ids || data) && thread_count == *count)
            break;
        if (ids)
            ids[thread_count] = thread->id;
        if (data)
            data[thread_count] = __atomic_load_n(&thread->data[tag], __ATOMIC_ACQUIRE);
    }
    pmc__papi_unlock();
    *count = thread_count;
    return PAPI_OK;
}

int PAPI_list_threads(unsigned long *ids, int *count)
{
    return pmc__papi_is_initialized() ? collect_threads(0, ids, nullptr, count)
                                      : pmc__papi_fail_no_init();
}

SLOW_PATH static int prepare_tag(int tag)
{
    if (tag < 0 || tag >= PAPI_NUM_TLS)
        return pmc__papi_fail(PAPI_EINVAL, "argument 'tag' must be PAPI_USR1_TLS or PAPI_USR2_TLS");
    return get_registered_thread() ? PAPI_OK : PAPI_register_thread();
}

SLOW_PATH static int set_data_slow_path(int tag, void *data)
{
    int error = prepare_tag(tag);

    if (!error)
        __atomic_store_n(&self->data[tag], data, __ATOMIC_RELEASE);
    return error;
}

int PAPI_set_thr_specific(int tag, void *data)
{
    if (unlikely(tag < 0 || tag >= PAPI_NUM_TLS || !get_registered_thread()))
        return set_data_slow_path(tag, data);
    __atomic_store_n(&self->data[tag], data, __ATOMIC_RELEASE);
    return PAPI_OK;
}

SLOW_PATH static int get_data_slow_path(int tag, void **data)
{
    int slot = tag & ~PAPI_TLS_ALL_THREADS;
    int error = data ? prepare_tag(slot) : pmc__papi_fail(PAPI_EINVAL, "argument 'data' is NULL");

    if (error)
        return error;
    if (tag != slot) {
        PAPI_all_thr_spec_t *all = (PAPI_all_thr_spec_t *)data;

        return collect_threads(slot, all->id, all->data, &all->num);
    }
    *data = self->data[slot];
    return PAPI_OK;
}

int PAPI_get_thr_specific(int tag, void **data)
{
    const struct thread *thread = get_registered_thread();

    if (!thread || !data || tag < 0 || tag >= PAPI_NUM_TLS)
        return get_data_slow_path(tag, data);
    *data = thread->data[tag];
    return PAPI_OK;
}

static int fail_lock(void)
{
    return pmc__papi_fail(PAPI_EINVAL, "argument 'lock' must be PAPI_USR1_LOCK or PAPI_USR2_LOCK");
}

/* A spinlock, because programs lock it in overflow handlers and unlock it on other threads. */
int PAPI_lock(int lock)
{
    if (lock < 0 || lock >= PAPI_NUM_LOCK)
        return fail_lock();
    while (__atomic_exchange_n(&user_locks[lock], true, __ATOMIC_ACQUIRE))
        sched_yield();
    return PAPI_OK;
}

int PAPI_unlock(int lock)
{
    if (lock < 0 || lock >= PAPI_NUM_LOCK)
        return fail_lock();
    __atomic_store_n(&user_locks[lock], false, __ATOMIC_RELEASE);
    return PAPI_OK;
}
