/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-only */
/* The interface of /dev/pmcapi. Its structures hold no pointer, no long and no padding, so that
 * they are the same for 32-bit and 64-bit callers.
 *
 * An open file is one set of counters. Only the process that opened it can use it, until that
 * process calls exec and while it keeps its effective user ID. Any other caller gets EPERM. */
#ifndef PMCAPI_IOCTL_H
#define PMCAPI_IOCTL_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PMCAPI_DEVICE "/dev/pmcapi"
#define PMCAPI_INTERFACE 2

/* One bit for each module parameter. */
#define PMCAPI_GRANT_CPU_WIDE 0x1U
#define PMCAPI_GRANT_UNCORE 0x2U
#define PMCAPI_GRANT_KERNEL_MODE 0x4U
#define PMCAPI_GRANT_ENERGY 0x8U
/* No parameter grants the event: its PMU, its code or a bit of the code is not on the allow-list.
 */
#define PMCAPI_GRANT_NEVER 0x80000000U

/* Keeps its layout and number in every version of the interface. */
struct pmcapi_info {
    __u32 interface;
    __u32 granted;
    __u32 max_counters; /* for each user */
    __u32 reserved;
};

#define PMCAPI_MODE_USER 0x1U
#define PMCAPI_MODE_KERNEL 0x2U
#define PMCAPI_MODE_ALL 0x3U

/* `type`, `config` and `config1` are those of struct perf_event_attr. Uncore and energy events need
 * PMCAPI_MODE_ALL. */
struct pmcapi_event {
    __u32 type;
    __u32 modes;
    __u64 config;
    __u64 config1;
};

#define PMCAPI_INHERIT 0x1U   /* also count threads and children that `tid` creates later */
#define PMCAPI_FROM_EXEC 0x2U /* with PMCAPI_INHERIT: count only children, from their exec */
#define PMCAPI_SLOT_LIMIT (1U << 24)

struct pmcapi_add {
    struct pmcapi_event event;
    __s32 tid; /* a thread of the caller's process; 0 for the caller, -1 for all tasks on `cpu` */
    __s32 cpu; /* -1 for any CPU */
    __u32 flags;
    __u32 slot;    /* its index in the array that PMCAPI_READ fills */
    __u32 missing; /* output, with EACCES: the missing PMCAPI_GRANT_ bits */
    __u32 reserved;
};

#define PMCAPI_TRIAL_LIMIT 32

struct pmcapi_trial {
    __u32 count;
    __s32 cpu; /* a CPU of the events' PMU; -1 for any, if they are not uncore events */
    struct pmcapi_event events[PMCAPI_TRIAL_LIMIT];
};

/* Totals over the time for which the set was enabled. An energy counter's `running` ends at the
 * module's last reading of the hardware. */
struct pmcapi_sample {
    __u64 count;
    __u64 enabled; /* ns */
    __u64 running; /* ns */
    __u64 flags;
};

/* In `flags`: the counter was revoked, and the other fields are 0. */
#define PMCAPI_SAMPLE_LOST 0x1U
/* In `flags`: the kernel has detached the counter from a task that executed a privileged or
 * unreadable program, so `count` is a lower bound from now on. */
#define PMCAPI_SAMPLE_INCOMPLETE 0x2U

#define PMCAPI_IOCTL_TYPE 0xBE

#define PMCAPI_INFO _IOR(PMCAPI_IOCTL_TYPE, 0xA0, struct pmcapi_info)

/* Adds a counter to a disabled set. EACCES: not granted; EDQUOT: the user has too many; ESRCH: not
 * a thread of this process; EBUSY: the set is enabled. Other errors are the PMU's. */
#define PMCAPI_ADD _IOWR(PMCAPI_IOCTL_TYPE, 0xA1, struct pmcapi_add)

/* The argument is a count N. Frees all counters except the first N that were added. */
#define PMCAPI_KEEP _IO(PMCAPI_IOCTL_TYPE, 0xA2)

/* The argument is 1 or 0. */
#define PMCAPI_ENABLE _IO(PMCAPI_IOCTL_TYPE, 0xA3)

/* The argument is an array of struct pmcapi_sample. Writes the counters' slots and no others.
 * Number 0xA4 is reserved: interface 1 used it with a smaller sample. */
#define PMCAPI_READ _IO(PMCAPI_IOCTL_TYPE, 0xA6)

/* Tests whether the events can count at the same time; ENOSPC if not. It displaces no running
 * counter. */
#define PMCAPI_TRIAL _IOW(PMCAPI_IOCTL_TYPE, 0xA5, struct pmcapi_trial)

#endif
