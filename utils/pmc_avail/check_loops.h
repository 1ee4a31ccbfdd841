/* Loops that do a known amount of work in each iteration. */
#ifndef PMC_UTILS_PMC_AVAIL_CHECK_LOOPS_H
#define PMC_UTILS_PMC_AVAIL_CHECK_LOOPS_H

struct loop {
    const char *name;
    unsigned long iterations;
    void (*run)(unsigned long iterations);     /* null if this architecture has no such loop */
    void (*prepare)(unsigned long iterations); /* uncounted set-up for each run; may be null */
    /* Returns the units of work in one iteration, or 0 if this CPU cannot run it. Null means 1. */
    double (*get_work_size)(void);
};

extern const struct loop empty_loop;  /* one taken branch; the work size is in instructions */
extern const struct loop random_loop; /* one branch that cannot be predicted */
extern const struct loop load_loop;   /* one load that hits */
extern const struct loop store_loop;  /* one store that hits */
extern const struct loop cache_loop;  /* one dependent load that misses every cache */
extern const struct loop tlb_loop;    /* like cache_loop, with each load on a different page */
extern const struct loop page_loop;   /* one page fault */
extern const struct loop sleep_loop;  /* one sleep */
extern const struct loop double_loop; /* one scalar addition */
extern const struct loop single_loop; /* one scalar addition */
extern const struct loop packed_loop; /* one addition of two doubles */

/* One vector FMA; the work size is in bytes. The wide loops use AVX-512 or SVE, and the others AVX
 * or Neon. */
extern const struct loop fma_double_loop, fma_single_loop, wide_double_loop, wide_single_loop;

#endif
