/* perf's ring buffers, and the merge of their records in timestamp order. */
#ifndef PMC_LIB_SAMPLER_RING_H
#define PMC_LIB_SAMPLER_RING_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

constexpr size_t MAX_RECORD_WORDS = 65536 / sizeof(uint64_t); /* a record's size has 16 bits */

struct ring {
    struct perf_event_mmap_page *page; /* NULL until mapped */
    const unsigned char *data;
    size_t size;         /* of the data; a power of two */
    uint64_t tail, head; /* the range that has been written and not yet consumed */
    uint64_t time;       /* of the record at `tail` */
    int fd;              /* of the event that owns it; used only to map it */
    int key;             /* the CPU of its events or, if they are unbound, -1 - tid */
    bool was_full;       /* when its latest records were found, it had no space for another */
};

/* During a batch, `heap` is a min-heap, by time, of the rings whose next record is in the batch. */
struct rings {
    struct ring *items;
    size_t count;
    struct ring **heap;
    size_t heap_count;
    uint64_t batch_end; /* the timestamp of the batch's last record */
};

/* Maps every ring with *size data bytes, and halves *size until the locked-memory limit allows it.
 */
[[nodiscard]] int pmc__rings_map(struct rings *rings, size_t *size);

/* A forked child does not inherit the mappings, so with `forked` nothing is unmapped. */
void pmc__rings_free(struct rings *rings, bool forked);

/* The last batch includes every record that has been written. */
void pmc__rings_begin_batch(struct rings *rings, bool is_last);

/* Whether records may have been dropped after the last one that some ring stored. */
bool pmc__rings_were_full(const struct rings *rings);

/* Moves the batch's earliest record to `record`. Returns false at the end of the batch. */
bool pmc__rings_pop_record(struct rings *rings, uint64_t record[MAX_RECORD_WORDS]);

#endif
