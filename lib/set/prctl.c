/* prctl(PR_TASK_PERF_EVENTS_DISABLE) stops every perf event that the calling thread has opened, and
 * PR_TASK_PERF_EVENTS_ENABLE starts them. The kernel leaves no trace of either that a read could
 * detect, so the library wraps prctl() and counts the two requests. Any other request is only
 * passed on. A definition in the program or in an earlier library takes precedence. */
#include "set/set.h"
#include "set/thread.h"

#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static unsigned disable_count, enable_count;

unsigned pmc__get_prctl_count(enum scope_kind scope)
{
    /* Enabling is harmless, except to counters that must stay disabled until an exec. */
    return __atomic_load_n(&disable_count, __ATOMIC_RELAXED) +
           (scope == SCOPE_COMMANDS ? __atomic_load_n(&enable_count, __ATOMIC_RELAXED) : 0);
}

[[gnu::weak, gnu::visibility("default")]] int prctl(int option, ...)
{
    unsigned long arguments[4];
    va_list list;

    va_start(list, option);
    for (size_t i = 0; i < 4; i++)
        arguments[i] = va_arg(list, unsigned long);
    va_end(list);
    if (option == PR_TASK_PERF_EVENTS_ENABLE)
        __atomic_add_fetch(&enable_count, 1, __ATOMIC_RELAXED);
    if (option == PR_TASK_PERF_EVENTS_DISABLE) {
        __atomic_add_fetch(&disable_count, 1, __ATOMIC_RELAXED);
        pmc__thread_invalidate_fast_paths();
    }
    return (int)syscall(SYS_prctl, option, arguments[0], arguments[1], arguments[2], arguments[3]);
}
