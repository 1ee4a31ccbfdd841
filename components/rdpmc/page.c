#include "rdpmc/page.h"

#include "clock/clock.h"

#include <sys/mman.h>
#include <unistd.h>

perf_page *pmc__page_map(int fd, size_t pages)
{
    perf_page *page = mmap(nullptr, pages * (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

    if (page == MAP_FAILED)
        return nullptr;
    (void)page->lock; /* take the page fault now, and not while faults are counted */
    return page;
}

void pmc__page_unmap(perf_page *page, size_t pages)
{
    if (page)
        munmap((void *)page, pages * (size_t)getpagesize());
}

void pmc__page_begin_snapshot(perf_page *page, struct mmap_snapshot *snapshot)
{
    const uint32_t *lock = (const uint32_t *)&page->lock;

    *snapshot =
        (struct mmap_snapshot){.seqcount = lock, .expected_seqcount = read_mmap_seqcount(lock)};
}

bool pmc__page_begin_register_snapshot(perf_page *page, struct mmap_snapshot *snapshot)
{
    pmc__page_begin_snapshot(page, snapshot);

    uint32_t index = page->index;
    uint32_t width = page->pmc_width;
    if (!page->cap_user_rdpmc || index == 0 || width == 0 || width > 64)
        return false;
    snapshot->register_index = index;
    snapshot->reg = get_register_handle(index);
    snapshot->shift = 64 - width;
    snapshot->base.count = (uint64_t)page->offset;
    return true;
}

/* The page holds the times of its last update, and a conversion from ticks to the time since
 * then. */
bool pmc__page_get_times(perf_page *page, struct mmap_snapshot *snapshot)
{
    if (!page->cap_user_time)
        return false;

    uint64_t ticks = pmc_ticks_register();
    if (page->cap_user_time_short)
        ticks = page->time_cycles + ((ticks - page->time_cycles) & page->time_mask);

    unsigned shift = page->time_shift;
    uint64_t factor = page->time_mult;
    uint64_t low_ticks = ticks & ((UINT64_C(1) << shift) - 1);
    uint64_t elapsed_ns =
        page->time_offset + (ticks >> shift) * factor + (low_ticks * factor >> shift);

    snapshot->ns = get_raw_ns();
    snapshot->base.enabled = page->time_enabled + elapsed_ns;
    snapshot->base.running = page->time_running + elapsed_ns;
    return true;
}
