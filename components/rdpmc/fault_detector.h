/* Detects that a page fault has occurred, without a system call.
 *
 * The event is a sampling event whose period is never reached. Setting the period again makes the
 * kernel reset the remaining period to zero, so the next fault writes one record to the ring buffer
 * and advances data_head; later faults write none. A context switch disarms the detector, but also
 * changes the page's sequence counter. The count is therefore unchanged as long as both the
 * sequence counter and data_head are. */
#ifndef PMC_COMPONENTS_RDPMC_FAULT_DETECTOR_H
#define PMC_COMPONENTS_RDPMC_FAULT_DETECTOR_H

#include "rdpmc/page.h"

enum { FAULT_DETECTOR_PAGES = 2 }; /* the metadata page, and the smallest ring buffer */

void pmc__fault_detector_init_attr(struct perf_event_attr *attr);

/* Begins a snapshot and arms the detector. The event must be enabled. Read the count afterwards. */
bool pmc__fault_detector_arm(int fd, perf_page *page, struct mmap_snapshot *snapshot);

/* Whether the detector works on this kernel, which does not guarantee the behaviour. The first call
 * tests it with a real page fault. */
bool pmc__fault_detector_is_supported(void);

#endif
