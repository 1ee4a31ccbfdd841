/* Event sets. One thread changes a set at a time. Any thread, and a signal handler, may read it,
 * except during add, remove, pmc_set_overflow and destroy. */
#ifndef PMCAPI_SET_H
#define PMCAPI_SET_H

#include <pmcapi/base.h>
#include <pmcapi/event.h>

PMC_BEGIN_DECLS

typedef struct pmc_set pmc_set;

enum pmc_set_flag {
    PMC_MULTIPLEX = 1 << 0,       /* multiplex the counters if necessary, and accept estimates */
    PMC_RELEASE_ON_STOP = 1 << 1, /* every stop disables the counters, even in a tight loop */
    PMC_BY_CPU = 1 << 2,   /* count threads separately on each CPU, for a breakdown by core */
    PMC_UNORDERED = 1 << 3 /* omit the fence that makes a read wait for earlier instructions */
};

/* Zero fields mean the default. */
struct pmc_set_opts {
    size_t size;           /* sizeof(struct pmc_set_opts) */
    const char *scope;     /* what to count; NULL is "thread", the one that calls start */
    const char *component; /* NULL picks the fastest; else a name that pmc_avail lists */
    unsigned flags;        /* enum pmc_set_flag */
};

#define PMC_MAX_EVENTS 1024 /* in one set */

/* `opts` may be NULL. The caller owns *set. */
PMC_API int pmc_set_create(pmc_set **set, const struct pmc_set_opts *opts);

/* In any state, also in a forked child; accepts NULL. */
PMC_API void pmc_set_destroy(pmc_set *set);

/* One name or a comma list; all or nothing. "{a,b}" keeps events together when multiplexing. */
PMC_API int pmc_set_add(pmc_set *set, const char *events);

/* Removes the first event that was added under this name. Later values move down. */
PMC_API int pmc_set_remove(pmc_set *set, const char *event);

/* The number of events, and so of values; 0 for NULL. */
PMC_API size_t pmc_set_size(const pmc_set *set);

/* NULL past the end. Owned by the set, and valid until the event is removed. */
PMC_API const struct pmc_event_info *pmc_set_event(const pmc_set *set, size_t index);

/* Counts from zero. */
PMC_API int pmc_set_start(pmc_set *set);

/* Counts since start or reset, in the order added; of a stopped set, its final counts.
 * `n` is the capacity of `values`. PMC_ESHARED and PMC_ENOTCOUNTED still write every value. */
PMC_API int pmc_set_read(pmc_set *set, uint64_t *values, size_t n);

/* Adds the counts to `values` and resets them, losing nothing in between. The value of a
 * gauge is written, not added. */
PMC_API int pmc_set_accumulate(pmc_set *set, uint64_t *values, size_t n);

/* Sets the counts to zero; a running set keeps running. */
PMC_API int pmc_set_reset(pmc_set *set);

/* `values` may be NULL. Disables the counters, unless the set is being restarted in a tight loop.
 */
PMC_API int pmc_set_stop(pmc_set *set, uint64_t *values, size_t n);

/* Disables the counters of a stopped set. Its final counts stay, and it can start again. */
PMC_API int pmc_set_release(pmc_set *set);

struct pmc_value {
    uint64_t value;        /* as pmc_set_read gives it */
    uint64_t raw;          /* what was really counted, before scaling for coverage */
    uint64_t time_enabled; /* ns for which it should have counted, summed over the scope */
    uint64_t time_running; /* ns for which it did */
    double coverage;       /* time_running / time_enabled; 1 when exact */
    const char *source;    /* the component; a static string */
    enum pmc_status status;
};

/* As pmc_set_read, with what each value is. */
PMC_API int pmc_set_read_detail(pmc_set *set, struct pmc_value *values, size_t n);

/* The raw state of a running or stopped set at one moment. The interval between two snapshots is
 * estimated from its own raw counts. */
typedef struct pmc_snapshot pmc_snapshot;

/* The caller owns *snapshot. It is valid until the set is changed, or started on another thread. */
PMC_API int pmc_snapshot_create(pmc_snapshot **snapshot, pmc_set *set);
PMC_API void pmc_snapshot_destroy(pmc_snapshot *snapshot);

/* Reads the set into the snapshot. Allocates nothing. */
PMC_API int pmc_snapshot_take(pmc_snapshot *snapshot);

/* The counts from `from` to `to`; from the set's start or reset if `from` is NULL. */
PMC_API int pmc_snapshot_values(const pmc_snapshot *from, const pmc_snapshot *to,
                                struct pmc_value *values, size_t n);

/* The wall time of that interval in ns; 0 if the snapshots are not valid. */
PMC_API uint64_t pmc_snapshot_elapsed_ns(const pmc_snapshot *from, const pmc_snapshot *to);

struct pmc_overflow {
    pmc_set *set;
    size_t index;     /* of the event in the set */
    uint64_t address; /* of the instruction at which the event overflowed */
    void *context;    /* the signal's ucontext_t */
    void *user;
};

/* Runs in a signal handler on the counted thread, and may read, stop and start the set. */
typedef void pmc_overflow_fn(const struct pmc_overflow *overflow);

/* Calls `callback` every `period` events of a stopped "thread" set; a period of 0 ends that. */
PMC_API int pmc_set_overflow(pmc_set *set, size_t index, uint64_t period, pmc_overflow_fn *callback,
                             void *user);

PMC_END_DECLS

#endif
