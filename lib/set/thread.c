#include "set/thread.h"

#include "clock/clock.h"
#include "set/set.h"
#include "util/compiler.h"
#include "util/error.h"
#include "util/fork.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

/* The step exceeds the few epochs by which a call key of the fast path can be out of date. */
enum { THREAD_ID_BITS = 48, THREAD_ID_STEP = 256 };

constexpr uint64_t INVALIDATED_KEY =
    (UINT64_C(1) << THREAD_ID_BITS) - THREAD_ID_STEP; /* no thread has this id */

STATIC_TLS struct thread_state pmc__thread;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t exit_key;
static bool have_exit_key;
static uint64_t *process_key;
static uint64_t last_process, last_thread;

void pmc__threads_lock(void)
{
    pthread_mutex_lock(&lock);
}

void pmc__threads_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static void after_fork_in_child(void)
{
    if (process_key)
        *process_key = 0;
    /* Any of the child's threads may destroy the parent's sets. */
    for (pmc_set *set = pmc__thread.sets; set; set = set->next_of_owner)
        set->owner = nullptr;
    pmc__thread.sets = nullptr;
}

REGISTER_FORK_HANDLER(LOCK_RANK_SETS, &lock, after_fork_in_child);

static void at_thread_exit(void *)
{

    pmc__threads_lock();
    for (pmc_set *set = pmc__thread.sets; set; set = set->next_of_owner) {
        for (size_t i = 0; !is_forked(set) && pmc__components[i]; i++)
            if (set->states[i] && pmc__components[i]->on_thread_exit)
                pmc__components[i]->on_thread_exit(set->states[i]);
        set->owner = nullptr;
    }
    pmc__thread.sets = nullptr;
    pmc__threads_unlock();
}

static void create_exit_key(void)
{
    have_exit_key = pthread_key_create(&exit_key, at_thread_exit) == 0;
}

const uint64_t *pmc__get_process_key(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    uint64_t *key = __atomic_load_n(&process_key, __ATOMIC_ACQUIRE);

    if (key && __atomic_load_n(key, __ATOMIC_RELAXED))
        return key;
    pthread_once(&once, create_exit_key);
    if (!have_exit_key)
        return nullptr;

    pmc__threads_lock();
    key = process_key;
    if (!key) {
        key =
            mmap(nullptr, sizeof *key, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (key == MAP_FAILED)
            key = nullptr;
        else /* for _Fork() and clone(), which run no fork handlers */
            madvise(key, sizeof *key, MADV_WIPEONFORK);
    }
    if (key && !*key)
        __atomic_store_n(key, ++last_process << THREAD_ID_BITS, __ATOMIC_RELAXED);
    __atomic_store_n(&process_key, key, __ATOMIC_RELEASE);
    pmc__threads_unlock();
    return key;
}

int pmc__set_acquire_ownership(pmc_set *set)
{
    if (pthread_setspecific(exit_key, &pmc__thread) != 0)
        return pmc__fail_memory();
    pmc__threads_lock();
    if (!pmc__thread.id) {
        pmc__thread.id = last_thread += THREAD_ID_STEP;
        leave_call(pmc__thread.id);
    }
    if (pmc__thread.key == INVALIDATED_KEY) {
        for (pmc_set *other = pmc__thread.sets; other; other = other->next_of_owner)
            invalidate_fast_path(&other->fast_path);
        leave_call(pmc__thread.id);
    }
    set->owner_id = pmc__thread.id;
    set->owner = &pmc__thread;
    set->next_of_owner = pmc__thread.sets;
    pmc__thread.sets = set;
    pmc__threads_unlock();
    return 0;
}

bool pmc__set_is_owner_inside_call(const pmc_set *set)
{
    if (!set->owner_id)
        return false;
    pmc__threads_lock();
    bool inside = set->owner && set->owner != &pmc__thread &&
                  __atomic_load_n(&set->owner->key, __ATOMIC_ACQUIRE) == 0;
    pmc__threads_unlock();
    return inside;
}

void pmc__thread_invalidate_fast_paths(void)
{
    if (READ_ONCE(pmc__thread.key))
        leave_call(INVALIDATED_KEY);
}

void pmc__set_clear_owner(pmc_set *set)
{
    bool forked = is_forked(set);

    pmc__threads_lock();
    invalidate_fast_path(&set->fast_path);

    /* In a forked child the other threads no longer exist, and their TLS may have been reused. */
    if (set->owner && (!forked || set->owner_id == pmc__thread.id)) {
        pmc_set **link = &set->owner->sets;
        while (*link != set)
            link = &(*link)->next_of_owner;
        *link = set->next_of_owner;
    }
    set->owner = nullptr;
    pmc__threads_unlock();
}
