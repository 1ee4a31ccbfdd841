#include "rdpmc/fault_detector.h"

#include "perf_common/open.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TEST_ATTEMPTS = 16 };

static const uint64_t UNREACHABLE_PERIOD = UINT64_C(1) << 62;

void pmc__fault_detector_init_attr(struct perf_event_attr *attr)
{
    attr->sample_period = UNREACHABLE_PERIOD;
}

bool pmc__fault_detector_arm(int fd, perf_page *page, struct mmap_snapshot *snapshot)
{
    pmc__page_begin_snapshot(page, snapshot);
    snapshot->data_head =
        (const uint32_t *)&page->data_head + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    snapshot->expected_data_head = read_mmap_seqcount(snapshot->data_head);
    return ioctl(fd, PERF_EVENT_IOC_PERIOD, &UNREACHABLE_PERIOD) == 0;
}

static bool detects_page_fault(int fd, perf_page *page, char *fresh_pages)
{
    struct mmap_snapshot snapshot;

    for (size_t i = 0; i < TEST_ATTEMPTS && pmc__fault_detector_arm(fd, page, &snapshot); i++) {
        *(volatile char *)&fresh_pages[i * (size_t)getpagesize()] = 1;
        if (read_mmap_seqcount(snapshot.data_head) != snapshot.expected_data_head)
            return true;
        if (read_mmap_seqcount(snapshot.seqcount) == snapshot.expected_seqcount)
            break;
    }
    return false;
}

static bool test_fault_detector(int fd)
{
    size_t bytes = TEST_ATTEMPTS * (size_t)getpagesize();
    char *fresh = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (fresh == MAP_FAILED)
        return false;

    perf_page *page = pmc__page_map(fd, FAULT_DETECTOR_PAGES);
    bool detected = page && detects_page_fault(fd, page, fresh);
    pmc__page_unmap(page, FAULT_DETECTOR_PAGES);
    munmap(fresh, bytes);
    return detected;
}

bool pmc__fault_detector_is_supported(void)
{
    /* Only success is cached: a failure may be a temporary shortage of descriptors or memory. */
    static bool verified;
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_PAGE_FAULTS,
                                   .exclude_kernel = 1,
                                   .exclude_callchain_kernel = 1};

    if (__atomic_load_n(&verified, __ATOMIC_RELAXED))
        return true;
    pmc__fault_detector_init_attr(&attr);
    int fd = pmc__perf_syscall(&attr, &(struct target){.cpu = -1}, -1);
    if (fd < 0)
        return false;
    bool works = test_fault_detector(fd);
    close(fd);
    if (works)
        __atomic_store_n(&verified, true, __ATOMIC_RELAXED);
    return works;
}
