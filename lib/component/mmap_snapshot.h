/* A copy of what is needed to compute one count without a system call. The kernel increments the
 * sequence counter in a perf event's mapped page whenever it reprograms the counter or switches the
 * thread out, so the copy is valid while that counter is unchanged. */
#ifndef PMC_LIB_COMPONENT_MMAP_SNAPSHOT_H
#define PMC_LIB_COMPONENT_MMAP_SNAPSHOT_H

#include "component/component.h"
#include "component/register.h"
#include "util/seqlock.h"

struct mmap_snapshot {
    const uint32_t *seqcount; /* null if the snapshot is invalid */
    uintptr_t reg;            /* for read_register(); 0 for a software event */
    uint32_t expected_seqcount;
    uint32_t register_index; /* as the page gives it */
    bool is_idle;            /* the thread is on another core type, so the counter is not running */
    uint32_t shift;          /* 64 minus the width of the register */
    const uint32_t *data_head; /* a second word that must stay unchanged, or null */
    uint32_t expected_data_head;
    /* The count is base.count plus the register or, for a clock, plus the time since `ns`. */
    struct raw_count base;
    uint64_t uncertainty_ns; /* of `ns` */
    uint64_t ns;             /* get_raw_ns() at the times in `base` */
};

/* Only the CPU that runs this thread writes the page, so a compiler barrier is sufficient. */
static inline uint32_t read_mmap_seqcount(const uint32_t *seqcount)
{
    compiler_barrier();
    uint32_t expected_seqcount = *(const volatile uint32_t *)seqcount;
    compiler_barrier();
    return expected_seqcount;
}

static inline bool is_snapshot_valid(const struct mmap_snapshot *snapshot)
{
    return snapshot->seqcount &&
           read_mmap_seqcount(snapshot->seqcount) == snapshot->expected_seqcount &&
           (!snapshot->data_head ||
            read_mmap_seqcount(snapshot->data_head) == snapshot->expected_data_head);
}

#endif
