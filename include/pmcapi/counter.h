/* The program's own counters. The counter NAME is the event "app::NAME". */
#ifndef PMCAPI_COUNTER_H
#define PMCAPI_COUNTER_H

#include <pmcapi/base.h>

PMC_BEGIN_DECLS

typedef struct pmc_counter pmc_counter;

#define PMC_MAX_COUNTERS 1024    /* in one process */
#define PMC_COUNTER_MAX_NAME 127 /* bytes */

enum pmc_counter_flag {
    PMC_COUNTER_GAUGE = 1 << 0 /* `read` returns a level, not a running total */
};

/* Returns the value for the whole process, at most INT64_MAX. It may run on any thread and in a
 * signal handler, until the process exits. */
typedef uint64_t pmc_counter_read_fn(void *user);

/* Zero fields mean the default. The strings are copied. */
struct pmc_counter_opts {
    size_t size;      /* sizeof(struct pmc_counter_opts) */
    const char *unit; /* "count", which is the default, "ns", "bytes", "nJ", "mW", "Hz", "mdegC" */
    const char *description;
    pmc_counter_read_fn *read; /* for a value that the program stores itself */
    void *user;
    unsigned flags; /* enum pmc_counter_flag */
};

/* `name` consists of ASCII letters, digits and "_-.:". The same name gives the same counter, which
 * is valid until the process exits. `opts` may be NULL. Thread-safe. */
PMC_API int pmc_counter_create(pmc_counter **counter, const char *name,
                               const struct pmc_counter_opts *opts);

/* Adds `n` to the calling thread's count, without a lock. Does nothing if `counter` is NULL. */
PMC_API void pmc_counter_add(pmc_counter *counter, uint64_t n);

/* The same; the inline definition below calls it for a thread's first add. */
PMC_API void pmc_counter_add_call(pmc_counter *counter, uint64_t n);

/* Private: the calling thread's counts, or NULL. A counter begins with its index in them. */
__attribute__((
    tls_model("initial-exec"))) PMC_API_DATA extern __thread uint64_t *pmc_counter_counts;

/* Only this thread writes its counts, so the addition need not be atomic as a whole. On 32-bit
 * targets the accesses could need libatomic, so they stay in the library. */
#if defined(__LP64__) && !defined(PMC_COUNTER_NO_INLINE)
extern __inline__
    __attribute__((gnu_inline, always_inline)) void pmc_counter_add(pmc_counter *counter,
                                                                    uint64_t n)
{
    uint64_t *count = pmc_counter_counts;
    size_t index;

    if (__builtin_expect(!counter || !count, 0)) {
        pmc_counter_add_call(counter, n);
        return;
    }
    __builtin_memcpy(&index, counter, sizeof index);
    count += index;
    __atomic_store_n(count, __atomic_load_n(count, __ATOMIC_RELAXED) + n, __ATOMIC_RELAXED);
}
#endif

PMC_END_DECLS

#endif
