/* The kernel's resource accounting for a thread or process, which needs no permission. */
#ifndef PMC_COMPONENTS_OS_USAGE_H
#define PMC_COMPONENTS_OS_USAGE_H

#include "clock/clock.h"

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

struct usage {
    uint64_t cpu_ns, minor_faults, major_faults, switches;
};

static inline uint64_t timeval_to_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

/* Which fields to fill; each costs a system call. */
enum { USAGE_TIME = 1, USAGE_COUNTS = 2 };

/* Identifies a thread, so that other threads can read its usage. */
struct thread_usage_source {
    clockid_t clock;
    char stat[48], status[48];
};

void pmc__usage_init_source(struct thread_usage_source *address);

/* These add to `usage`, and are safe in a signal handler. */
bool pmc__usage_add_calling_thread(struct usage *usage, unsigned fields);
bool pmc__usage_add_thread(struct usage *usage, unsigned fields,
                           const struct thread_usage_source *address);
bool pmc__usage_add_process(struct usage *usage);
bool pmc__usage_add_children(struct usage *usage); /* only children that have been waited for */

/* Whether some child's usage is missing: it has not been waited for yet, or is reaped
 * automatically. */
bool pmc__usage_misses_children(void);

#endif
