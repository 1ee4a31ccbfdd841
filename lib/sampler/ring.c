#include "sampler/ring.h"

#include "sampler/record.h"
#include "util/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

static size_t get_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void unmap_all(struct rings *rings)
{
    for (struct ring *ring = rings->items; ring < rings->items + rings->count; ring++) {
        if (ring->page)
            munmap(ring->page, get_page_size() + ring->size);
        ring->page = nullptr;
    }
}

/* Returns 0 or an errno. */
static int map_all(struct rings *rings, size_t size)
{
    for (struct ring *ring = rings->items; ring < rings->items + rings->count; ring++) {
        /* With a writable mapping the kernel honours data_tail, and counts dropped records. */
        void *memory =
            mmap(nullptr, get_page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);

        if (memory == MAP_FAILED) {
            int error = errno;
            unmap_all(rings);
            return error;
        }
        ring->page = memory;
        ring->data = (unsigned char *)memory + get_page_size();
        ring->size = size;
    }
    return 0;
}

int pmc__rings_map(struct rings *rings, size_t *size)
{
    int error;

    rings->heap = calloc(rings->count, sizeof(struct ring *));
    if (!rings->heap)
        return pmc__fail_memory();
    while ((error = map_all(rings, *size)) && (error == EPERM || error == ENOMEM) &&
           *size > get_page_size())
        *size /= 2;
    if (error == EPERM)
        return pmc__fail(
            PMC_EPERM,
            "this user may lock no more memory for %zu sample rings: raise `ulimit -l` "
            "or kernel.perf_event_mlock_kb, or end another profiler",
            rings->count);
    return error ? pmc__fail_errno(error, "mapping a sample ring") : 0;
}

void pmc__rings_free(struct rings *rings, bool forked)
{
    if (!forked && rings->items)
        unmap_all(rings);
    free(rings->items);
    free(rings->heap);
    *rings = (struct rings){};
}

/* Records are aligned to 8 bytes, so a word never spans the end of the ring. */
static const void *get_word(const struct ring *ring, uint64_t position)
{
    return ring->data + (position & (ring->size - 1));
}

static const struct perf_event_header *get_header(const struct ring *ring, uint64_t position)
{
    return get_word(ring, position);
}

static uint64_t get_record_time(const struct ring *ring, uint64_t position)
{
    return *(const uint64_t *)get_word(
        ring, position + pmc__record_get_time_offset(get_header(ring, position)));
}

/* Acquire: the records before the head are complete. A 32-bit kernel's head wraps at 2^32,
 * which is far more than a ring holds. */
static void load_head(struct ring *ring)
{
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    uint32_t used_size = (uint32_t)(head - ring->tail);

    if (ring->head != ring->tail + used_size)
        ring->was_full = used_size + get_header(ring, ring->tail)->size >= ring->size;
    ring->head = ring->tail + used_size;
}

static uint64_t find_latest_time(struct ring *ring, uint64_t latest)
{
    load_head(ring);
    for (uint64_t position = ring->tail; position != ring->head;
         position += get_header(ring, position)->size)
        latest = MAX(latest, get_record_time(ring, position));
    return latest;
}

static bool has_record_in_batch(const struct rings *rings, struct ring *ring)
{
    if (ring->tail == ring->head)
        return false;
    ring->time = get_record_time(ring, ring->tail);
    return ring->time <= rings->batch_end;
}

static void sift_down(struct rings *rings, size_t parent)
{
    struct ring **heap = rings->heap;

    for (size_t child; (child = 2 * parent + 1) < rings->heap_count; parent = child) {
        if (child + 1 < rings->heap_count && heap[child + 1]->time < heap[child]->time)
            child++;
        if (heap[parent]->time <= heap[child]->time)
            return;
        struct ring *later = heap[parent];
        heap[parent] = heap[child];
        heap[child] = later;
    }
}

/* A thread can map a library on one CPU just after that ring was scanned, and then be sampled in
 * the library on another CPU. So a first pass finds the latest timestamp, which ends the batch, and
 * a second pass loads the heads again. Every record that caused one in the batch was written before
 * the first pass ended. */
void pmc__rings_begin_batch(struct rings *rings, bool is_last)
{
    rings->batch_end = is_last ? UINT64_MAX : 0;
    for (size_t i = 0; i < rings->count && !is_last; i++)
        rings->batch_end = find_latest_time(&rings->items[i], rings->batch_end);

    rings->heap_count = 0;
    for (struct ring *ring = rings->items; ring < rings->items + rings->count; ring++) {
        load_head(ring);
        if (has_record_in_batch(rings, ring))
            rings->heap[rings->heap_count++] = ring;
    }
    for (size_t i = rings->heap_count / 2; i-- > 0;)
        sift_down(rings, i);
}

bool pmc__rings_were_full(const struct rings *rings)
{
    for (size_t i = 0; i < rings->count; i++)
        if (rings->items[i].was_full)
            return true;
    return false;
}

bool pmc__rings_pop_record(struct rings *rings, uint64_t record[MAX_RECORD_WORDS])
{
    if (!rings->heap_count)
        return false;

    struct ring *ring = rings->heap[0];
    size_t size = get_header(ring, ring->tail)->size;
    size_t before_wrap = ring->size - (size_t)(ring->tail & (ring->size - 1));
    size_t first_size = MIN(size, before_wrap);

    memcpy(record, get_word(ring, ring->tail), first_size);
    memcpy((char *)record + first_size, ring->data, size - first_size);
    ring->tail += size;
    /* Release: the copy completes before the kernel may overwrite the record. */
    __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);

    if (!has_record_in_batch(rings, ring))
        rings->heap[0] = rings->heap[--rings->heap_count];
    sift_down(rings, 0);
    return true;
}
