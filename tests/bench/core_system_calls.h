/* Lower bounds: the system calls that an operation needs, without a library around them.
 *
 * A correct library needs two kinds of checks. It identifies a descriptor with PERF_EVENT_IOC_ID
 * when it opens it, and before each use in a later call (components/perf_common/handle.h says why).
 * An add of hardware events also runs their group once, to prove that it can be scheduled. Each
 * bound is measured with and without these checks. */
#ifndef PMC_TESTS_BENCH_CORE_SYSTEM_CALLS_H
#define PMC_TESTS_BENCH_CORE_SYSTEM_CALLS_H

#include "bench.h"

#include <sys/types.h>

struct bound_costs {
    double checked, unchecked;
};

/* `events` is a comma-separated list of the names in core_system_calls.c. They form one group. */
struct bound_costs measure_lifecycle_bound(const char *events);
struct bound_costs measure_start_stop_bound(const char *events);
struct bound_costs measure_read_bound(const char *events, pid_t tid, int cpu);

/* Prints a row whose target is twice the speed of `peer_cost`, which may be 0, or a cost within 15%
 * of the checked bound. */
void print_bounded_row(const char *label, double cost, double peer_cost, struct bound_costs bound);

/* One enabled group of the calling thread, for a caller that times its checked read() itself. */
void open_raw_events(const char *events);
void read_raw_events(long iterations);
void close_raw_events(void);

void read_raw_thread_cpu_time(long iterations);

/* The user-mode instructions of one iteration of `work`. Needs a PMU. */
double count_user_instructions(bench_fn *work);

#endif
