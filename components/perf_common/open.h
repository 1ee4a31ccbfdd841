/* perf_event_open: the attributes, the choice of modes, and what a refusal means. */
#ifndef PMC_COMPONENTS_PERF_COMMON_OPEN_H
#define PMC_COMPONENTS_PERF_COMMON_OPEN_H

#include "component/component.h"

#include <linux/perf_event.h>

/* Initialises `attr` from `descriptor`. */
void pmc__perf_init_attr(struct perf_event_attr *attr, const struct counter_descriptor *descriptor);

/* Returns the requested or default modes, or PMC_EUNAVAIL for modes in which the count would be
 * wrong. All components use it, so that they agree. */
int pmc__perf_select_modes(const struct counter_descriptor *descriptor, unsigned requested_modes,
                           const char *name);

/* The plain system call, with close-on-exec. Returns the file descriptor or -errno, and sets no
 * message. */
int pmc__perf_syscall(struct perf_event_attr *attr, const struct target *target, int leader);

/* Opens with close-on-exec, in *modes; with MODE_DEFAULT, in the best modes that this user and PMU
 * allow, which it writes back. Returns the descriptor, or an error with its message. */
int pmc__perf_open(struct perf_event_attr *attr, const struct counter_descriptor *descriptor,
                   const char *name, const struct target *target, int leader, unsigned *modes);

#endif
