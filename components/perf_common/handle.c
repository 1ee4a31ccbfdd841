#include "perf_common/handle.h"

#include "util/error.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Any other kind of file fails the ioctl, without being affected. */
static perf_handle identify(int fd)
{
    uint64_t id = 0;

    if (ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
        return -1;
    return (perf_handle)(id & INT32_MAX) << 32 | fd;
}

perf_handle pmc__perf_handle_create(int fd, const char *name)
{
    perf_handle handle = fd < 0 ? fd : identify(fd);

    if (fd >= 0 && handle < 0) {
        handle = pmc__fail_errno(errno, name);
        close(fd);
    }
    return handle;
}

int pmc__perf_handle_get_fd(perf_handle handle)
{
    int fd = get_new_handle_fd(handle);

    return identify(fd) == handle ? fd : -1;
}

void pmc__perf_handle_close(perf_handle handle)
{
    int fd = pmc__perf_handle_get_fd(handle);

    if (fd >= 0)
        close(fd);
}
