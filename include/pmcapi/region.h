/* Named regions, counted on each thread and reported at exit. No initialisation or thread
 * registration is needed. All functions are thread-safe; only pmc_region_abort is
 * async-signal-safe. */
#ifndef PMCAPI_REGION_H
#define PMCAPI_REGION_H

#include <pmcapi/base.h>
#include <pmcapi/set.h>

PMC_BEGIN_DECLS

/* If a region exceeds a limit, its pmc_region_begin and pmc_region_end return PMC_ELIMIT. */
#define PMC_REGION_MAX_NAME 4096       /* bytes */
#define PMC_REGION_MAX_DEPTH 2048      /* open regions of one thread */
#define PMC_REGION_MAX_REGIONS 1000000 /* distinct paths of one thread */
#define PMC_REGION_MAX_THREADS 16384   /* that use regions at the same time */

/* A region is identified by its path: its name and the names of the enclosing regions. Names are
 * compared by content and copied. Call pmc_region_end even if pmc_region_begin failed. An end that
 * does not match the innermost open region returns PMC_ESTATE and adds a warning to the report; if
 * it matches an outer region, it ends that region and all regions inside it. */
PMC_API int pmc_region_begin(const char *name);
PMC_API int pmc_region_end(const char *name);

/* The same for a name of `length` bytes, which need not be null-terminated. */
PMC_API int pmc_region_begin_n(const char *name, size_t length);
PMC_API int pmc_region_end_n(const char *name, size_t length);

/* Markers that need not nest. Their region is at the top level and contains no other, whatever is
 * open, so it may overlap any region, or start in one parallel block and stop in another. Starting
 * a started region, or stopping a stopped one, returns PMC_ESTATE and adds a warning. */
PMC_API int pmc_region_start(const char *name);
PMC_API int pmc_region_stop(const char *name);

/* Discards the calling thread's totals of such a region, which must be stopped. Returns PMC_ENAME
 * if the thread has never started it. */
PMC_API int pmc_region_reset(const char *name);

/* Exclude the calling thread's work between the two calls from its open regions. Pauses nest.
 * During a pause, begin and end have no effect and return PMC_ESTATE. */
PMC_API int pmc_region_pause(void);
PMC_API int pmc_region_resume(void);

/* Releases this thread's counters until its next region. Returns PMC_ESTATE inside a region. */
PMC_API int pmc_region_release(void);

/* A handle to the path of a thread's open regions. It is valid until that thread exits. */
typedef struct pmc_region_place pmc_region_place;

/* Returns the handle for the calling thread, or NULL if it has no open region. */
PMC_API const pmc_region_place *pmc_region_here(void);

/* Between these calls, the calling thread is counted in the regions of `place`, which may be NULL,
 * without incrementing their call counts. A worker uses them to contribute to another thread's
 * regions. Pass the result of pmc_region_join, even an error, as `joined`: pmc_region_leave ends
 * that number of innermost regions, regardless of their names. */
PMC_API int pmc_region_join(const pmc_region_place *place);
PMC_API int pmc_region_leave(int joined);

/* For libraries that measure a parallel runtime, as libpmcapi_mpi and libpmcapi_omp do. */
enum pmc_wait_kind { PMC_WAIT_MPI = 1, PMC_WAIT_OPENMP = 2 };

/* Begin and end a region whose time, less that of the regions inside it, is waiting: it adds to the
 * wait_ns of the region and of all that enclose it. The string at `name` must not change until the
 * process exits. The end adds the bytes to the region's totals. */
PMC_API int pmc_region_begin_wait(const char *name, enum pmc_wait_kind kind);
PMC_API int pmc_region_end_wait(const char *name, uint64_t sent_bytes, uint64_t received_bytes);

/* A field that is zero or NULL does not override the environment variable. */
struct pmc_region_opts {
    size_t size;        /* sizeof(struct pmc_region_opts) */
    const char *events; /* as PMC_EVENTS: events, metrics and groups of metrics */
    const char *output; /* as PMC_OUTPUT: a file, or a directory for a name unique to the run */
    double interval;    /* as PMC_INTERVAL: seconds between writes while the program runs */
};

/* Returns PMC_ESTATE after the first region of the process. The strings are copied. */
PMC_API int pmc_region_configure(const struct pmc_region_opts *opts);

/* The events that regions count, in the order of their values. A name is valid until the process
 * exits, and is NULL if `index` is out of range. After either call, as after the first region,
 * pmc_region_configure fails. */
PMC_API size_t pmc_region_event_count(void);
PMC_API const char *pmc_region_event_name(size_t index);

enum pmc_region_flag {
    PMC_REGION_ALL_THREADS = 1 << 0, /* sum live and exited threads, not only the caller */
    PMC_REGION_EXCLUSIVE = 1 << 1,   /* exclude the nested regions */
    PMC_REGION_OPEN =
        1 << 2 /* `path` is one name: the caller's innermost open region of that name */
};

struct pmc_region_totals {
    uint64_t calls;
    uint64_t wall_ns; /* summed over the threads */
};

/* Reads the current totals of the region whose `path` is `depth` names, outermost first. An open
 * call is counted up to now. `values` is NULL or an array of `n` elements, in which `value`,
 * `status` and `coverage` are set. Returns PMC_ENAME if no such region has begun. A NULL `path`
 * with a `depth` of 0 selects the calling thread's innermost open region, and returns PMC_ESTATE if
 * there is none. */
PMC_API int pmc_region_read(const char *const *path, size_t depth, unsigned flags,
                            struct pmc_region_totals *totals, struct pmc_value *values, size_t n);

/* Atomically writes the current report to `file`, or, if `file` is NULL, to the configured output.
 */
PMC_API int pmc_region_write(const char *file);

/* For programs whose processes merge their reports, as libpmcapi_mpi does. */

/* Declares that this process is `rank` of `ranks`, and that its report will be merged. It then
 * writes no checkpoint in its first minute, and the ranks write later ones at different times. Pass
 * -1 and 0 while the rank is not known. */
PMC_API int pmc_region_expect_merge(int rank, int ranks);

/* Returns 1 if this process has used regions, so that pmc_region_configure would fail; else 0. */
PMC_API int pmc_region_is_in_use(void);

/* Writes the final report, before a call such as MPI_Abort that ends the process without exit(). */
PMC_API int pmc_region_abort(void);

/* Returns the current report as JSON, labelled as `rank` of `ranks`. The caller frees *json. */
PMC_API int pmc_region_export(int rank, int ranks, char **json, size_t *length);

/* Declares that the exported report has been merged, so this process writes no report at exit
 * unless it begins more regions. One process passes the merged report, which is written to
 * PMC_OUTPUT; the others pass NULL. */
PMC_API int pmc_region_deliver(const char *json, size_t length);

/* For a merged report that is too large for memory. The first creates an empty temporary file,
 * beside PMC_OUTPUT if that is a file; the caller frees *path. The second is pmc_region_deliver for
 * the contents of that file, and moves or removes it. */
PMC_API int pmc_region_create_file(char **path);
PMC_API int pmc_region_deliver_file(const char *path);

/* With PMC_NO_REGIONS defined, the markers compile to nothing and need no library. */
#ifdef PMC_NO_REGIONS
static inline int pmc_region_nothing(size_t unused)
{
    (void)unused;
    return 0;
}
#define pmc_region_begin(name) pmc_region_nothing(sizeof(&*(name)))
#define pmc_region_end(name) pmc_region_nothing(sizeof(&*(name)))
#define pmc_region_begin_n(name, length) pmc_region_nothing(sizeof(&*(name) + (length)))
#define pmc_region_end_n(name, length) pmc_region_nothing(sizeof(&*(name) + (length)))
#define pmc_region_begin_wait(name, kind) pmc_region_nothing(sizeof(&*(name) + (kind)))
#define pmc_region_end_wait(name, sent, received) \
    pmc_region_nothing(sizeof(&*(name) + (sent) + (received)))
#define pmc_region_start(name) pmc_region_nothing(sizeof(&*(name)))
#define pmc_region_stop(name) pmc_region_nothing(sizeof(&*(name)))
#define pmc_region_reset(name) pmc_region_nothing(sizeof(&*(name)))
#define pmc_region_pause() pmc_region_nothing(0)
#define pmc_region_resume() pmc_region_nothing(0)
#define pmc_region_release() pmc_region_nothing(0)
#define pmc_region_here() ((const pmc_region_place *)0)
#define pmc_region_join(place) pmc_region_nothing(sizeof((place) == 0))
#define pmc_region_leave(joined) pmc_region_nothing(sizeof(joined))
#endif

PMC_END_DECLS

#endif
