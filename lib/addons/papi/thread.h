/* The state of each thread that has used the add-on. */
#ifndef PMC_LIB_ADDONS_PAPI_THREAD_H
#define PMC_LIB_ADDONS_PAPI_THREAD_H

#include "addons/papi/library.h"

#include <sys/queue.h>

enum rate_kind { NO_RATE, PER_SECOND, PER_CYCLE, PER_CYCLE_WITH_REFERENCE };

/* The state of PAPI_ipc() and the other rate functions. */
struct rate {
    pmc_set *counters;
    enum rate_kind kind;
    int code;
    uint64_t wall_ns, cpu_ns; /* at the previous call */
};

struct thread {
    uint64_t serial; /* unique for the lifetime of the process */
    unsigned long id;
    void *data[PAPI_NUM_TLS];
    struct rate rate;
    TAILQ_ENTRY(thread) link;
};

/* Returns the state of the calling thread, which it registers on first use; null if out of memory.
 */
struct thread *pmc__papi_get_thread(void);

/* Frees the state of all threads, and increments pmc__papi_epoch. */
void pmc__papi_destroy_threads(void);

/* Runs in the child after fork(), where only the calling thread exists. */
void pmc__papi_reset_threads_in_child(void);

#endif
