#include "region/results_lock.h"

#include "util/compiler.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>

constexpr int WAIT_STEP_MS = 100;
/* An allocating holder that makes no progress for this long is waiting for a lock of malloc(),
 * which the code that the signal interrupted holds. */
constexpr int ALLOCATION_TIMEOUT_MS = 2000;
constexpr int TERMINATION_TIMEOUT_MS = 30000;

struct thread_settings {
    sigset_t signal_mask;
    int cancel_state;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct thread_settings holder_settings;
static unsigned allocating_id; /* identifies the current acquisition if it allocates; otherwise 0 */
static unsigned last_allocating_id;
static bool is_termination_pending;
STATIC_TLS static bool is_holder, is_terminating;

/* A blocked fault would kill the process without calling the program's handler. */
static void block_interruptions(struct thread_settings *saved)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    sigset_t signals;

    sigfillset(&signals);
    for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
        sigdelset(&signals, faults[i]);
    pthread_sigmask(SIG_BLOCK, &signals, &saved->signal_mask);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved->cancel_state);
}

static void restore_settings(const struct thread_settings *saved)
{
    pthread_sigmask(SIG_SETMASK, &saved->signal_mask, nullptr);
    pthread_setcancelstate(saved->cancel_state, nullptr);
}

static bool is_other_thread_terminating(void)
{
    return __atomic_load_n(&is_termination_pending, __ATOMIC_ACQUIRE) && !is_terminating;
}

void pmc__wait_for_termination(void)
{
    int cancel_state;

    if (is_holder || !is_other_thread_terminating())
        return;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    for (int ms = 0; ms < TERMINATION_TIMEOUT_MS && is_other_thread_terminating();
         ms += WAIT_STEP_MS)
        poll(nullptr, 0, WAIT_STEP_MS);
    pthread_setcancelstate(cancel_state, nullptr);
}

void pmc__begin_termination(void)
{
    if (__atomic_exchange_n(&is_termination_pending, true, __ATOMIC_ACQ_REL))
        pmc__wait_for_termination();
    is_terminating = true;
}

void pmc__cancel_termination(void)
{
    is_terminating = false;
    __atomic_store_n(&is_termination_pending, false, __ATOMIC_RELEASE);
}

/* Call it after each acquisition. Without it, the process could die while the caller has a
 * temporary file open, or after it has replaced the final report. */
static void yield_to_termination(void)
{
    if (is_other_thread_terminating()) {
        pthread_mutex_unlock(&mutex);
        pmc__wait_for_termination();
        pthread_mutex_lock(&mutex);
    }
}

static void become_holder(const struct thread_settings *saved)
{
    yield_to_termination();
    is_holder = true;
    holder_settings = *saved;
}

void pmc__results_lock(void)
{
    struct thread_settings saved;

    block_interruptions(&saved);
    pthread_mutex_lock(&mutex);
    become_holder(&saved);
}

void pmc__results_lock_allocating(void)
{
    pmc__results_lock();
    __atomic_store_n(&allocating_id, (last_allocating_id += 2) | 1, __ATOMIC_RELAXED);
}

void pmc__results_unlock(void)
{
    struct thread_settings saved = holder_settings;

    __atomic_store_n(&allocating_id, 0, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&mutex);
    is_holder = false;
    restore_settings(&saved);
}

void pmc__results_unblock_signals(void)
{
    if (is_holder)
        pthread_sigmask(SIG_SETMASK, &holder_settings.signal_mask, nullptr);
}

static bool try_lock_for_one_step(void)
{
    const long ns_per_second = 1'000'000'000;
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += WAIT_STEP_MS * (ns_per_second / 1000);
    deadline.tv_sec += deadline.tv_nsec / ns_per_second;
    deadline.tv_nsec %= ns_per_second;
    return pthread_mutex_timedlock(&mutex, &deadline) == 0;
}

void pmc__results_call_locked(void (*callback)(const void *), const void *argument, int timeout_ms)
{
    struct thread_settings saved;
    unsigned stalled_id = 0;
    int stalled_ms = 0;

    if (is_holder)
        return;
    block_interruptions(&saved);
    for (int ms = 0; ms < timeout_ms; ms += WAIT_STEP_MS) {
        if (try_lock_for_one_step()) {
            become_holder(&saved);
            callback(argument);
            pmc__results_unlock();
            return;
        }
        unsigned id = __atomic_load_n(&allocating_id, __ATOMIC_RELAXED);
        stalled_ms = id && id == stalled_id ? stalled_ms + WAIT_STEP_MS : 0;
        stalled_id = id;
        /* The exchange lets only one waiter act for the holder. */
        if (stalled_ms >= ALLOCATION_TIMEOUT_MS &&
            __atomic_exchange_n(&allocating_id, 0, __ATOMIC_ACQUIRE)) {
            callback(argument);
            break;
        }
    }
    restore_settings(&saved);
}

void pmc__results_reset_in_child(void)
{
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    allocating_id = 0;
    pmc__cancel_termination();
}
