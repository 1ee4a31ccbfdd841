/* The page that the kernel shares for one perf event. Valid on the counted thread only. */
#ifndef PMC_COMPONENTS_RDPMC_PAGE_H
#define PMC_COMPONENTS_RDPMC_PAGE_H

#include "component/mmap_snapshot.h"

typedef const volatile struct perf_event_mmap_page perf_page;

/* Pages after the first form a ring buffer. Returns null if the user's locked memory is
 * exhausted. */
perf_page *pmc__page_map(int fd, size_t pages);
void pmc__page_unmap(perf_page *page, size_t pages);

/* Begins the snapshot of a software event, by recording the current sequence counter. */
void pmc__page_begin_snapshot(perf_page *page, struct mmap_snapshot *snapshot);

/* The same for a hardware event, with its register and base count. False if it has no register
 * that this thread may read. */
bool pmc__page_begin_register_snapshot(perf_page *page, struct mmap_snapshot *snapshot);

/* Fills in the snapshot's times. Returns false if the page does not provide them. */
bool pmc__page_get_times(perf_page *page, struct mmap_snapshot *snapshot);

#endif
