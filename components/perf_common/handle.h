/* A perf event's file descriptor, together with the event's id. The host program may close any
 * descriptor, as daemons do, and its number may then be reused for another file. The id shows
 * whether the descriptor is still ours, before it is read, controlled or closed. */
#ifndef PMC_COMPONENTS_PERF_COMMON_HANDLE_H
#define PMC_COMPONENTS_PERF_COMMON_HANDLE_H

#include <stdint.h>

/* The low 31 bits of the id above the descriptor, or a negative error code. */
typedef int64_t perf_handle;

/* Takes ownership of `fd`, which may be an error code instead. `name` is for messages. */
[[nodiscard]] perf_handle pmc__perf_handle_create(int fd, const char *name);

/* The descriptor, or -1 if it is no longer this event's. One system call; async-signal-safe. */
int pmc__perf_handle_get_fd(perf_handle handle);

/* The descriptor of a handle that the current library call has created. */
static inline int get_new_handle_fd(perf_handle handle)
{
    return (int)(handle & INT32_MAX);
}

void pmc__perf_handle_close(perf_handle handle);

#endif
