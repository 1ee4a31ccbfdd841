/* Helpers for the scope benchmarks. */
#ifndef PMC_TESTS_BENCH_SCOPE_H
#define PMC_TESTS_BENCH_SCOPE_H

#include "bench.h"

#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/resource.h>

#define EVENTS "task-clock,context-switches,cpu-migrations,page-faults"

enum { EVENT_COUNT = 4, ROUNDS = 21, STACK_BYTES = 1 << 17 };

/* Returns the minimum, because on a busy machine most rounds of several milliseconds are preempted.
 */
static inline double get_minimum(double *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, bench_compare_doubles);
    return samples[0];
}

static inline void raise_file_limit(void)
{
    struct rlimit files;

    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static inline void *sleep_forever(void *unused)
{
    pause();
    return unused;
}

static inline void grow_thread_count(int threads)
{
    static int count = 1;
    pthread_attr_t small;
    pthread_t thread;

    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    for (; count < threads; count++)
        if (pthread_create(&thread, &small, sleep_forever, nullptr) != 0)
            errx(EXIT_FAILURE, "cannot start %d threads", threads);
    pthread_attr_destroy(&small);
}

#endif
