#include "perf_common/open.h"

#include "perf_common/classes.h"
#include "perf_common/errors.h"
#include "util/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

void pmc__perf_init_attr(struct perf_event_attr *attr, const struct counter_descriptor *descriptor)
{
    *attr = (struct perf_event_attr){
        .size = sizeof *attr,
        .type = descriptor->type,
        .config = descriptor->config,
        .bp_type = descriptor->bp_type,
        .config1 = descriptor->config1,
        .config2 = descriptor->config2,
    };
}

int pmc__perf_select_modes(const struct counter_descriptor *descriptor, unsigned requested_modes,
                           const char *name)
{
    if (requested_modes == MODE_DEFAULT)
        return (int)descriptor->class->default_modes;
    if (requested_modes != MODE_ALL && is_clock_event(descriptor))
        return pmc__fail(PMC_EUNAVAIL,
                         "%s: the kernel counts this clock in user and kernel mode together; "
                         "leave out the mode",
                         name);
    if (requested_modes == MODE_USER && is_scheduler_event(descriptor))
        return pmc__fail(PMC_EUNAVAIL,
                         "%s: this happens only in the kernel, so user mode would always count 0; "
                         "leave out the mode",
                         name);
    return (int)requested_modes;
}

int pmc__perf_syscall(struct perf_event_attr *attr, const struct target *target, int leader)
{
    /* The kernel takes a cgroup's directory in place of the thread, and needs it only now. */
    int pid =
        target->cgroup ? open(target->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : target->tid;

    if (target->cgroup && pid < 0)
        return errno == ENOENT ? -ESRCH : -errno;
    long fd = syscall(SYS_perf_event_open, attr, pid, target->cpu, leader,
                      PERF_FLAG_FD_CLOEXEC | (target->cgroup ? PERF_FLAG_PID_CGROUP : 0));
    int result = fd < 0 ? -errno : (int)fd;
    if (target->cgroup)
        close(pid);
    return result;
}

/* The kernel returns EINVAL both for an invalid event and for a group with too many members. This
 * returns -ENOSPC for the latter. */
static int open_in_modes(struct perf_event_attr *attr, const struct counter_descriptor *descriptor,
                         unsigned modes, const struct target *target, int leader)
{
    attr->exclude_user = !(modes & MODE_USER);
    attr->exclude_kernel = !(modes & MODE_KERNEL);
    /* New kernels refuse an ordinary user a call chain that does not rule out kernel frames. */
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    attr->exclude_hv = modes != MODE_ALL;
    /* AMD forwards a precise event to IBS, which rejects exclude_guest. */
    attr->exclude_guest = modes != MODE_ALL && descriptor->class == PERF_CORE && !attr->precise_ip;

    int fd = pmc__perf_syscall(attr, target, leader);
    /* Apple's PMU, and a host whose PMU is mediated to its guests, accept only events that exclude
     * guests. */
    if ((fd == -EOPNOTSUPP || fd == -EACCES) && descriptor->class == PERF_CORE &&
        !attr->exclude_guest) {
        attr->exclude_guest = 1;
        int retry = pmc__perf_syscall(attr, target, leader);
        attr->exclude_guest = retry >= 0 || retry == -EINVAL;
        fd = attr->exclude_guest && (retry >= 0 || leader >= 0) ? retry : fd;
    }
    if (fd != -EINVAL || leader < 0)
        return fd;

    struct perf_event_attr standalone = *attr;
    standalone.disabled = 1;
    fd = pmc__perf_syscall(&standalone, target, -1);
    if (fd < 0)
        return fd;
    close(fd);
    return -ENOSPC;
}

/* The modes to try after the default modes failed with `error`, or 0. */
static unsigned get_fallback_modes(const struct counter_descriptor *descriptor, int error)
{
    if (error == EACCES && descriptor->class == PERF_SOFTWARE && !is_scheduler_event(descriptor))
        return MODE_USER;
    if ((error == EINVAL || error == EOPNOTSUPP) && descriptor->class == PERF_CORE)
        return MODE_ALL; /* a PMU that cannot filter */
    return 0;
}

int pmc__perf_open(struct perf_event_attr *attr, const struct counter_descriptor *descriptor,
                   const char *name, const struct target *target, int leader, unsigned *modes)
{
    int selected_modes = pmc__perf_select_modes(descriptor, *modes, name);
    if (selected_modes < 0)
        return selected_modes;

    /* The exclude flags filter a clock's samples, but not its count. */
    bool unfiltered = is_clock_event(descriptor) && !attr->sample_period;
    unsigned used = unfiltered ? MODE_USER : (unsigned)selected_modes;
    int fd = open_in_modes(attr, descriptor, used, target, leader);
    unsigned second = fd < 0 && *modes == MODE_DEFAULT ? get_fallback_modes(descriptor, -fd) : 0;

    if (second && second != used) {
        int retry = open_in_modes(attr, descriptor, second, target, leader);
        /* Keep the first error if the retry only shows that kernel mode is forbidden. */
        if (retry != -EACCES || fd == -EACCES || pmc__perf_cannot_filter(target)) {
            fd = retry;
            used = second;
        }
    }
    if (fd < 0)
        return pmc__perf_fail_open(-fd, descriptor, name, target, used);
    *modes = unfiltered ? MODE_ALL : used;
    return fd;
}
