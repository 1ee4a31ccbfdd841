/* Timing for the benchmarks. In a guest under -icount shift=0 a nanosecond is one instruction, of
 * user and kernel together. */
#ifndef PMC_TESTS_BENCH_H
#define PMC_TESTS_BENCH_H

#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Does the measured thing `turns` times. */
typedef void bench_fn(long turns);

#define BENCH_LOOP(name, statement)                        \
    static __attribute__((noinline)) void name(long turns) \
    {                                                      \
        do {                                               \
            statement;                                     \
            __asm__ volatile("");                          \
        } while (--turns);                                 \
    }

BENCH_LOOP(bench_nothing, )

enum { BENCH_BATCHES = 41 };

static inline bool bench_counts_instructions(void)
{
    const char *shift = getenv("PMC_GUEST_ICOUNT");

    return shift && strcmp(shift, "0") == 0;
}

static inline double bench_get_time(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline int bench_compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double bench_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, bench_compare_doubles);
    return values[count / 2];
}

static inline double bench_batch(bench_fn *work, long turns)
{
    double begin = bench_get_time();

    work(turns);
    return (bench_get_time() - begin) / (double)turns;
}

/* Median cost of one turn of each, from batches that alternate. `peer` may be NULL. Instruction
 * counts leave out the loop. */
static inline void bench_pair(bench_fn *ours, bench_fn *peer, double costs[2])
{
    bench_fn *works[] = {ours, peer ? peer : bench_nothing};
    size_t batches = bench_counts_instructions() ? 5 : BENCH_BATCHES;
    double times[2][BENCH_BATCHES];
    long turns[2];

    for (int i = 0; i < 2; i++) {
        works[i](10);
        turns[i] = 10 + (long)(500000 / (1 + bench_batch(works[i], 10))); /* half a millisecond */
    }
    for (size_t batch = 0; batch < batches; batch++)
        for (int i = 0; i < 2; i++)
            times[i][batch] = bench_batch(works[i], turns[i]);
    double loop = bench_counts_instructions() ? bench_batch(bench_nothing, 100000) : 0;
    for (int i = 0; i < 2; i++)
        costs[i] = bench_median(times[i], batches) - loop;
}

/* The first event on an idle machine waits milliseconds for the kernel, whoever opens it. */
static inline void bench_keep_perf_active(void)
{
    struct perf_event_attr attr;

    memset(&attr, 0, sizeof attr);
    attr.size = sizeof attr;
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    attr.exclude_kernel = 1;
    syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
}

static inline void bench_print_header(const char *peer)
{
    printf("%-52s %10s %10s %8s  %s\n", bench_counts_instructions() ? "instructions" : "ns",
           "pmcapi", peer, "ratio", "target");
}

/* A positive target is the least ratio, a negative one the highest cost, and 0 is none. */
static inline void bench_print_row(const char *what, double ours, double peer, double target)
{
    printf("%-52s %10.1f ", what, ours);
    if (peer > 0)
        printf("%10.1f %7.1fx", peer, peer / ours);
    else
        printf("%10s %8s", "-", "-");
    if (target > 0 && peer > 0)
        printf("  %gx %s", target, peer / ours >= target ? "met" : "MISSED");
    if (target < 0)
        printf("  <= %g %s", -target, ours < 0.5 - target ? "met" : "MISSED");
    printf("\n");
    fflush(stdout);
}

static inline void bench_compare(const char *what, bench_fn *ours, bench_fn *peer, double target)
{
    double costs[2];

    bench_pair(ours, peer, costs);
    bench_print_row(what, costs[0], peer ? costs[1] : 0, target);
}

#endif
