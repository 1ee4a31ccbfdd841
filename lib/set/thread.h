/* Identifies the calling thread and process, with one load each. */
#ifndef PMC_LIB_SET_THREAD_H
#define PMC_LIB_SET_THREAD_H

#include "set/reading.h"
#include "util/compiler.h"
#include "util/seqlock.h"

#include <pmcapi/set.h>

struct thread_state {
    /* Equal to `id`, but 0 while the thread is inside a call on a set that it owns. A signal
     * handler that interrupts the call is then treated as another thread, and changes no cached
     * state. */
    uint64_t key;
    uint64_t id; /* never reused; 0 until the thread opens a set */
    bool has_prefaulted;
    pmc_set *sets; /* the sets that it owns */
};

STATIC_TLS extern struct thread_state pmc__thread;

static inline uint64_t enter_call(void)
{
    uint64_t key = READ_ONCE(pmc__thread.key);

    WRITE_ONCE(pmc__thread.key, 0);
    compiler_barrier();
    return key;
}

static inline void leave_call(uint64_t key)
{
    compiler_barrier();
    WRITE_ONCE(pmc__thread.key, key);
}

/* Returns a word that fork() clears. Its value differs from that of every ancestor process, and
 * uses only bits above those of thread ids. Returns null if out of memory. */
const uint64_t *pmc__get_process_key(void);

/* Guards every thread's `sets`, and the `owner` and `enabled` of each set. */
void pmc__threads_lock(void);
void pmc__threads_unlock(void);

/* Makes the calling thread the set's owner. */
int pmc__set_acquire_ownership(pmc_set *set);

void pmc__set_clear_owner(pmc_set *set);

/* Whether the set's owner is another thread, and may be using the fast path right now. */
bool pmc__set_is_owner_inside_call(const pmc_set *set);

/* Makes the calling thread use the slow path for the sets that it owns now. Async-signal-safe. */
void pmc__thread_invalidate_fast_paths(void);

#endif
