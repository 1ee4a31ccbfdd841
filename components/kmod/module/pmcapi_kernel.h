/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-only */
/* Counters for other kernel code, such as a scheduler hook, an interrupt handler or a real-time
 * task. */
#ifndef PMCAPI_KERNEL_H
#define PMCAPI_KERNEL_H

#include "pmcapi_ioctl.h"

/* Counters that count everything on one CPU, and are never multiplexed. */
struct pmcapi_pinned;

/* Starts up to PMCAPI_TRIAL_LIMIT core or software events. The module's parameters do not apply.
 * May sleep, but not in a CPU hotplug callback. Returns an ERR_PTR on failure: -EBUSY if they do
 * not all fit on the PMU, -ENODEV if the CPU is offline, -EACCES for other kinds of event. */
struct pmcapi_pinned *pmcapi_pinned_create(unsigned int cpu, const struct pmcapi_event *events,
                                           unsigned int count);

/* Writes one total for each event. Call it on the counters' CPU with interrupts disabled, or it
 * returns -EINVAL. Takes no lock. Returns -EBUSY if a counter is not active, for example after the
 * CPU has been offline: `values` is then invalid, and the counters must be created again. */
int pmcapi_pinned_read(struct pmcapi_pinned *pinned, u64 *values);

/* May sleep. Must not run concurrently with a read. `pinned` may be NULL. */
void pmcapi_pinned_destroy(struct pmcapi_pinned *pinned);

#endif
