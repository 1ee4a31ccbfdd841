/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-only */
#ifndef PMC_TESTS_BENCH_LOWER_BOUND_H
#define PMC_TESTS_BENCH_LOWER_BOUND_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define LOWER_BOUND_NAME "pmcapi_lower_bound"
#define LOWER_BOUND_CPUS 16
#define LOWER_BOUND_EVENTS 4

struct lower_bound_sample {
    __u64 count, enabled, running;
};

/* The argument is the number of cycle counters to open: on the calling thread if one CPU is online,
 * and otherwise on each CPU. */
#define LOWER_BOUND_OPEN _IO(0xBE, 0xB0)
#define LOWER_BOUND_READ _IO(0xBE, 0xB1)

#endif
