#include "kmod/errors.h"

#include "perf_common/classes.h"
#include "perf_common/errors.h"
#include "perf_common/open.h"
#include "util/error.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

constexpr size_t REASON_SIZE = 400;

/* Returns 0 if perf_event_open() accepts the counter, or else its error code, with the message. */
static int try_perf_event(const struct counter *counter)
{
    struct perf_event_attr attr;
    unsigned modes = counter->modes;

    pmc__perf_init_attr(&attr, &counter->descriptor);
    attr.disabled = 1;
    int fd =
        pmc__perf_open(&attr, &counter->descriptor, counter->name, counter->targets, -1, &modes);
    if (fd >= 0)
        close(fd);
    return fd < 0 ? fd : 0;
}

/* A user who did not select this component can get permission either for perf_event_open() or for
 * the module, so the message gives both fixes. */
static int fail_permission(const struct counter *counter, const char *verb, const char *reason)
{
    int result = counter->forced ? 0 : try_perf_event(counter);

    if (result == PMC_EPERM)
        return pmc__fail(PMC_EPERM, "%s. The kernel module %s%s", pmc_last_error(), verb, reason);
    if (result < 0)
        return result;
    return pmc__fail(PMC_EPERM, "%s: the kernel module %s%s", counter->name, verb, reason);
}

static const char *find_unsupported_feature(const struct counter *counter)
{
    const struct counter_descriptor *descriptor = &counter->descriptor;

    if (descriptor->class != PERF_CORE && descriptor->class != PERF_SOFTWARE &&
        descriptor->class != PERF_PACKAGE)
        return "this kind of event";
    if (descriptor->topdown)
        return "top-down events, which need a group";
    if (descriptor->config2)
        return "events that set config2";
    for (size_t i = 0; i < counter->target_count; i++)
        if (counter->targets[i].pid > 0 && counter->targets[i].pid != getpid())
            return "other processes, only the commands that this one starts";
    return nullptr;
}

int pmc__kmod_check_supported(const struct counter *counter)
{
    const char *feature = find_unsupported_feature(counter);

    if (!feature)
        return 0;
    if (!counter->forced)
        return NOT_HANDLED;
    return pmc__fail(PMC_EUNAVAIL,
                     "%s: the kernel module does not count %s; leave the component unset",
                     counter->name, feature);
}

int pmc__kmod_fail_open(int error, const struct counter *counter)
{
    char reason[REASON_SIZE];

    if (error == EMFILE || error == ENFILE || error == ENOMEM)
        return pmc__fail_errno(error, counter->name);
    if (error == ENOENT ? !counter->forced : counter->target_count == 0)
        return NOT_HANDLED;
    pmc__kmod_format_open_error(error, reason, sizeof reason);
    if (error == ENOENT)
        return pmc__fail(PMC_EUNAVAIL, "%s: the kernel module is %s", counter->name, reason);
    return fail_permission(counter, "is ", reason);
}

int pmc__kmod_fail_add(int error, const struct counter *counter, const struct target *target,
                       unsigned missing_grants)
{
    char parameters[GRANT_LIST_SIZE];

    if (missing_grants & PMCAPI_GRANT_NEVER)
        return fail_permission(counter, "does not allow ", "this event, PMU or code");
    if (missing_grants) {
        pmc__kmod_format_grants(missing_grants, parameters);
        return fail_permission(counter, "counts this once an administrator sets its parameter",
                               parameters);
    }
    if (error == EDQUOT)
        return pmc__fail(PMC_ELIMIT,
                         "%s: this user has reached the kernel module's limit; count fewer events, "
                         "threads or CPUs, or have its parameter max_counters raised",
                         counter->name);
    if (error == EPERM)
        return pmc__fail(PMC_EPERM, "%s: " WRONG_USER_MESSAGE, counter->name);
    if (error == EACCES)
        return pmc__fail_errno(error, counter->name);

    int result = pmc__perf_fail_open(error, &counter->descriptor, counter->name, target,
                                     counter->modes_used);
    if (error != ENOSPC)
        return result;
    return pmc__fail(result, "%s (counters that a CPU-wide measurement uses are not available)",
                     pmc_last_error());
}
