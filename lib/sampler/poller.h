/* An epoll descriptor that is recognised as the library's own after the program may have closed it
 * and reused its number. It is to epoll what perf_handle is to a perf event. */
#ifndef PMC_LIB_SAMPLER_POLLER_H
#define PMC_LIB_SAMPLER_POLLER_H

/* All zero is the closed state. */
struct poller {
    int fd;
    int tag;
};

/* Returns false, with errno set, on failure. */
[[nodiscard]] bool pmc__poller_open(struct poller *poller);

/* Returns the descriptor, or -1 if it is no longer the poller's. */
int pmc__poller_get_fd(const struct poller *poller);

void pmc__poller_close(struct poller *poller);

#endif
