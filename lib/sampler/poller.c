/* All epoll files share one inode, so fstat() cannot identify one. The file is tagged instead, with
 * two attributes that have no effect on it: O_APPEND, and an F_SETSIG number that distinguishes the
 * library's own pollers from each other. */
#include "sampler/poller.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

constexpr unsigned TAG_COUNT = 64; /* the valid signal numbers */

bool pmc__poller_open(struct poller *poller)
{
    static unsigned open_count;
    int tag = (int)(__atomic_fetch_add(&open_count, 1, __ATOMIC_RELAXED) % TAG_COUNT) + 1;
    int fd = epoll_create1(EPOLL_CLOEXEC);

    if (fd < 0)
        return false;
    if (fcntl(fd, F_SETFL, O_APPEND) != 0 || fcntl(fd, F_SETSIG, tag) != 0) {
        close(fd);
        return false;
    }
    *poller = (struct poller){fd, tag};
    return true;
}

int pmc__poller_get_fd(const struct poller *poller)
{
    bool is_tagged = poller->tag && fcntl(poller->fd, F_GETSIG) == poller->tag &&
                     fcntl(poller->fd, F_GETFL) & O_APPEND;

    return is_tagged ? poller->fd : -1;
}

void pmc__poller_close(struct poller *poller)
{
    int fd = pmc__poller_get_fd(poller);

    if (fd >= 0)
        close(fd);
    *poller = (struct poller){};
}
