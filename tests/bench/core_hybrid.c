/* The system calls and user-mode instructions of a read on each CPU of the hybrid guest, which has
 * no instruction clock. It counts the system calls with a tracepoint, so it needs root. */
#include "bench.h"

#include <err.h>
#include <pmcapi.h>
#include <sched.h>

enum { ITERATIONS = 1000, ROUNDS = 11, EVENT_COUNT = 2 };

static pmc_set *set, *system_calls;
static uint64_t values[EVENT_COUNT];

static void check_result(int result)
{
    if (result < 0)
        errx(EXIT_FAILURE, "%s", pmc_last_error());
}

static pmc_set *start_set(const char *events)
{
    pmc_set *new_set;

    check_result(pmc_set_create(&new_set, nullptr));
    check_result(pmc_set_add(new_set, events));
    check_result(pmc_set_start(new_set));
    return new_set;
}

static void move_to_cpu(size_t cpu)
{
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) != 0)
        err(EXIT_FAILURE, "sched_setaffinity to CPU %zu", cpu);
}

BENCH_LOOP(read_set, pmc_set_read(set, values, EVENT_COUNT))

/* The change in the first event of `counter` while `work` runs. */
static double count_work(pmc_set *counter, bench_fn *work, long iterations)
{
    uint64_t before[EVENT_COUNT], after[EVENT_COUNT];

    check_result(pmc_set_read(counter, before, EVENT_COUNT));
    work(iterations);
    check_result(pmc_set_read(counter, after, EVENT_COUNT));
    return (double)(after[0] - before[0]);
}

/* The median for one read, without the timing loop. Each round begins with a migration to `cpu`
 * from the other core type, and `warm_up_count` reads that are not counted. */
static double count_read(pmc_set *counter, size_t cpu, long warm_up_count, long iterations)
{
    double counts[ROUNDS];

    for (int round = 0; round < ROUNDS; round++) {
        move_to_cpu(1 - cpu);
        read_set(1);
        move_to_cpu(cpu);
        if (warm_up_count > 0)
            read_set(warm_up_count);
        counts[round] = count_work(counter, read_set, iterations);
        counts[round] -= count_work(counter, bench_nothing, iterations);
    }
    return bench_median(counts, ROUNDS) / (double)iterations;
}

static void print_row(const char *label, pmc_set *counter, long warm_up_count, long iterations)
{
    printf("%-52s %10.2f %10.2f\n", label, count_read(counter, 0, warm_up_count, iterations),
           count_read(counter, 1, warm_up_count, iterations));
}

int main(void)
{
    system_calls = start_set("raw_syscalls:sys_enter");
    set = start_set("instructions,cycles");
    printf("%-52s %10s %10s\n", "read, 2 events, hybrid CPU", "P core", "E core");
    print_row("system calls per read", system_calls, 10, ITERATIONS);
    print_row("system calls of the first read after a migration", system_calls, 0, 1);
    print_row("user-mode instructions per read", set, 10, ITERATIONS);
    pmc_set_destroy(set);
    pmc_set_destroy(system_calls);
    return 0;
}
