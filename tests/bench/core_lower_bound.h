/* Lower bounds for reading hardware counters through a shared library. They check the pages'
 * sequence counters and extend the registers to 64 bits, which any correct reader must do. They
 * have no fence, and do not check the thread, a fork, the state or the arguments. */
#ifndef PMC_TESTS_BENCH_CORE_LOWER_BOUND_H
#define PMC_TESTS_BENCH_CORE_LOWER_BOUND_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

enum { BOUND_MAX_EVENTS = 4 };

struct bound_group;

/* Opens, maps and enables a group of at most BOUND_MAX_EVENTS. Returns nullptr if its registers
 * cannot be read in user space. */
struct bound_group *bound_open(const struct perf_event_attr *attrs, size_t event_count);
void bound_close(struct bound_group *group);

/* A read gives the counts since the last start, so it is also the stop. Each function returns -1 if
 * the group has lost its registers. These two loop over any number and assignment of registers. */
int bound_loop_start(struct bound_group *group);
int bound_loop_read(struct bound_group *group, uint64_t *values);

/* These two jump to straight-line code for the group's size and registers. */
int bound_specialised_start(struct bound_group *group);
int bound_specialised_read(struct bound_group *group, uint64_t *values);

#endif
