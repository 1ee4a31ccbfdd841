#include "perf_common/errors.h"

#include "perf_common/classes.h"
#include "perf_common/open.h"
#include "topology/core_types.h"
#include "util/error.h"
#include "util/sysfs.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

bool pmc__perf_cannot_filter(const struct target *target)
{
    struct perf_event_attr cycles = {
        .size = sizeof cycles, .type = PERF_TYPE_HARDWARE, .disabled = 1, .exclude_kernel = 1};
    int fd = pmc__perf_syscall(&cycles, target, -1);

    if (fd >= 0)
        close(fd);
    return fd == -EINVAL || fd == -EOPNOTSUPP;
}

/* Uses sysfs, which works even for a user who may not call perf_event_open(). */
static bool is_pmu_absent(void)
{
    char path[PATH_MAX];

    return !pmc__get_core_type(0)->name[0] &&
           access(pmc__sysfs_format_path(path, "/sys/bus/event_source/devices/software"), F_OK) ==
               0;
}

/* The kernel validates the flags first, so any error other than EINVAL comes from a filter. */
static bool is_blocked_by_seccomp(void)
{
    return syscall(SYS_perf_event_open, nullptr, 0, -1, -1, ~0UL) < 0 && errno != EINVAL &&
           prctl(PR_GET_SECCOMP) > 0;
}

static int fail_permission(int error, const char *name, const struct target *target, unsigned modes)
{
    if (is_blocked_by_seccomp())
        return pmc__fail(PMC_EPERM,
                         "%s: a seccomp filter blocks perf_event_open, as in most containers; "
                         "allow that call, for Docker with --cap-add PERFMON",
                         name);
    if (error == ENOSYS)
        return pmc__fail(PMC_EUNAVAIL,
                         "%s: this kernel has no perf_event_open; it needs CONFIG_PERF_EVENTS",
                         name);

    long level = pmc__sysfs_read_number("/proc/sys/kernel/perf_event_paranoid", -1);
    long needed = target->tid < 0 ? 0 : modes & MODE_KERNEL ? 1 : 2;
    static const char *const what[] = {"a whole CPU or package", "kernel mode", "anything"};
    if (level > needed)
        return pmc__fail(PMC_EPERM,
                         "%s: perf_event_paranoid is %ld, so this user may not count %s; run "
                         "sysctl kernel.perf_event_paranoid=%ld as root, or give the program "
                         "%s",
                         name, level, what[needed], needed,
                         level > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON");
    if (target->tid > 0 && target->pid != getpid())
        return pmc__fail(PMC_EPERM,
                         "%s: this user may not inspect process %d; run as its owner, or with "
                         "CAP_PERFMON",
                         name, (int)target->pid);
    return pmc__fail(PMC_EPERM,
                     "%s: the kernel refuses although perf_event_paranoid allows it; the event "
                     "needs CAP_PERFMON, or a security module or lockdown forbids it",
                     name);
}

static int fail_unsupported(int error, const struct counter_descriptor *descriptor,
                            const char *name, unsigned modes)
{
    if (descriptor->class == PERF_BREAKPOINT)
        return pmc__fail(PMC_EUNAVAIL,
                         "%s: this machine cannot set that breakpoint; the address must be "
                         "aligned to the length, and x86 cannot watch reads alone",
                         name);
    if (modes != MODE_ALL && error != ENOENT && descriptor->class != PERF_SOFTWARE)
        return pmc__fail(PMC_EUNAVAIL,
                         "%s: the PMU rejects this event, or cannot tell user from kernel mode; "
                         "try it without a mode",
                         name);
    return pmc__fail(PMC_EUNAVAIL,
                     "%s: the kernel has no such event for this CPU; pmc_avail lists those it has",
                     name);
}

int pmc__perf_fail_open(int error, const struct counter_descriptor *descriptor, const char *name,
                        const struct target *target, unsigned modes)
{
    if (error == EMFILE || error == ENFILE || error == ENOMEM)
        return pmc__fail_errno(error, name);
    if (target->cgroup && error == ENOENT && descriptor->class == PERF_SOFTWARE)
        return pmc__fail(PMC_EUNAVAIL,
                         "%s: the perf_event controller is not active in %s; enable any controller "
                         "in cgroup.subtree_control of the root cgroup",
                         name, target->cgroup);
    if (descriptor->class == PERF_CORE && is_pmu_absent())
        return pmc__fail(PMC_EUNAVAIL,
                         "%s: this machine has no PMU (hardware counters), as in most virtual "
                         "machines; enable the hypervisor's virtual PMU, or count software "
                         "events such as task-clock",
                         name);
    switch (error) {
    case EACCES:
    case EPERM:
    case ENOSYS:
        return fail_permission(error, name, target, modes);
    case ESRCH:
        if (target->cgroup)
            return pmc__fail(PMC_ETARGET, "%s: the cgroup %s has been removed", name,
                             target->cgroup);
        return pmc__fail(PMC_ETARGET, "%s: thread %d does not exist, or has exited", name,
                         (int)target->tid);
    case EBUSY:
        return pmc__fail(PMC_EBUSY, "%s: another program holds the PMU for itself; stop it", name);
    case ENOSPC:
        if (descriptor->class == PERF_BREAKPOINT)
            return pmc__fail(PMC_ENOFIT,
                             "%s: all the CPU's breakpoint registers are in use; remove a "
                             "breakpoint event, or destroy its set",
                             name);
        return pmc__fail(PMC_ENOFIT,
                         "%s does not fit the counters together with the events before it; count "
                         "it in another run, or create the set with PMC_MULTIPLEX for estimates",
                         name);
    case ENODEV:
        if (target->tid < 0 && descriptor->class == PERF_SOFTWARE)
            return pmc__fail(PMC_ETARGET, "%s: CPU %d is offline", name, target->cpu);
        return fail_unsupported(error, descriptor, name, modes);
    case ENOENT:
    case EINVAL:
    case ENXIO:
    case EOPNOTSUPP:
        return fail_unsupported(error, descriptor, name, modes);
    default:
        return pmc__fail_errno(error, name);
    }
}
