/* Threads that the library starts for its own use. */
#ifndef PMC_LIB_UTIL_INTERNAL_THREAD_H
#define PMC_LIB_UTIL_INTERNAL_THREAD_H

#include <pthread.h>
#include <signal.h>

/* pthread_create() with all signals blocked in the new thread, so that the host program's signal
 * handlers never run on it. Returns 0 or an errno value. */
static inline int create_internal_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all_signals, saved_mask;

    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &saved_mask);
    int error = pthread_create(thread, nullptr, run, argument);
    pthread_sigmask(SIG_SETMASK, &saved_mask, nullptr);
    return error;
}

#endif
