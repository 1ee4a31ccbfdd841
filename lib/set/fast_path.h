/* The fast path: a flat table of the components' mmap snapshots, from which the counted thread
 * computes its values without a system call. Only that thread writes the table. */
#ifndef PMC_LIB_SET_FAST_PATH_H
#define PMC_LIB_SET_FAST_PATH_H

#include "component/mmap_snapshot.h"
#include "set/reading.h"

#include <pmcapi/set.h>

enum stored_index : unsigned char { STORED_BASELINE, STORED_FINAL };

/* An entry's delta is the increment since the refresh: the register for a hardware event, the
 * elapsed nanoseconds for a clock, and 0 otherwise. count = base.count + delta. The entry adds
 * delta * weight + offset to its output value. The field order lets arm64 access them in pairs. */
struct fast_path_entry {
    uint64_t weight;
    const uint32_t *seqcount;
    uint64_t offset;
    uint64_t stored_deltas[2]; /* at the last fast start and stop; other threads read them */
    uintptr_t reg;
    uint32_t expected_seqcount;
    uint32_t flags;
    size_t index;                        /* of its raw count */
    const struct fast_path_entry *first; /* the first entry of the same counter */
    struct raw_count base;
    uint64_t last_returned_ns; /* for a clock */
};

/* The entries of the values come first, in order, followed by the counters that only metrics use.
 */
enum : uint32_t {
    ENTRY_SHIFT_MASK = 63, /* the snapshot's shift */
    ENTRY_IS_CLOCK = 1 << 6,
    ENTRY_IS_DUPLICATE = 1 << 7,  /* an earlier entry has the same counter */
    ENTRY_CONTINUES_SUM = 1 << 8, /* the next entry belongs to the same value */
    ENTRY_ENDS_VALUES = 1 << 9,   /* the last entry of the last value */
    ENTRY_IS_LAST = 1 << 10,
    ENTRY_IS_CONSTANT = 1 << 12,       /* its delta is 0 while its sequence counter is unchanged */
    ENTRY_IS_FAULT_DETECTOR = 1 << 11, /* validation only: `seqcount` points at data_head */
    /* Its delta is the word at the address `reg`. Its expected_seqcount is 1 too high, so that the
     * test for this flag is not on the path of a register. */
    ENTRY_IS_MEMORY = 1 << 13,
};

/* In base.flags: the counter belongs to another core type, so its time running does not advance. */
constexpr uint64_t BASE_IS_IDLE = UINT64_C(1) << 63;

/* The layout for which a routine is specialised. */
struct variant {
    /* 0 for the general routines, which loop over any entries. Otherwise the table is exactly this
     * many distinct hardware counters, and the routine is straight-line code. */
    unsigned register_count;
    unsigned pattern; /* which registers they are; see component/register.h */
    bool is_sum;      /* they form one value, whose offset is all in the first entry; otherwise
                         each is a value with weight 1 */
    bool is_ordered;
};

enum { MAX_SPECIALISED_REGISTERS = 4 };

/* The instances of fast_path_template.h for one variant. */
struct fast_path_routines {
    int (*read)(pmc_set *set, uint64_t *values, size_t n);
    int (*start)(pmc_set *set);
    int (*reset)(pmc_set *set);
    int (*stop)(pmc_set *set, uint64_t *values, size_t n);
    bool (*read_deltas)(pmc_set *set, uint64_t *deltas);
};

const struct fast_path_routines *pmc__fast_path_get_routines(struct variant variant);

constexpr uint64_t NO_FAST_PATH = UINT64_MAX;

/* A set stays enabled across a stop only while it is restarted within this time. */
constexpr uint64_t MAX_RESTART_GAP_NS = 1'000'000;

/* What a specialised routine expects of the entries' sequence counters. */
struct expected_seqcounts {
    uint32_t first, sum;
};

struct fast_path {
    /* The set's epoch; see enum phase. The order of these first fields shortens the arm64 code. */
    seqcount_t epoch;

    const uint64_t *process;

    /* `key` plus the epoch in which each call may use the fast path, or NO_FAST_PATH. */
    uint64_t start_key; /* stopped by the fast path */
    uint64_t reset_key; /* started by the fast path; also for stop */
    uint64_t read_key;  /* running, and exact so far */
    struct fast_path_entry *entries;
    uint64_t key; /* the owner's id plus the process key, or NO_FAST_PATH */
    struct fast_path_routines routines;

    /* By register pattern. A signal handler may select another variant after a call has loaded its
     * routine, so all but the current variant's are odd, which no sequence counter is. */
    struct expected_seqcounts expected[REGISTER_PATTERN_COUNT];

    uint64_t deadline;      /* in ticks, when the conversion expires */
    uint64_t stop_deadline; /* the same, or 0 if stop must disable the counters */
    uint64_t max_gap_ticks; /* MAX_RESTART_GAP_NS, or the conversion's validity if that is less */
    struct tick_conversion conversion;
    uint64_t skew_ns;         /* how far the times of different core types may disagree */
    uint64_t last_elapsed_ns; /* at the last read of a clock */
    uint64_t *scratch_values; /* one for each value, or the ticks and one for each raw count */

    size_t entry_count;
    struct variant variant;
    bool is_supported; /* every counter can be read without a system call */
    bool has_values;
    bool has_plain_values; /* each value is one counter with weight 1 */

    bool is_ordered; /* as in `variant`, but constant, so that any thread may read it */
    struct tick_calibration calibration;
};

/* Any thread may call these. The call keys must not outlive their epoch by much, or the sum of a
 * later epoch and another thread's id could equal one of them. */
static inline void invalidate_call_keys(struct fast_path *fast_path)
{
    WRITE_ONCE(fast_path->start_key, NO_FAST_PATH);
    WRITE_ONCE(fast_path->reset_key, NO_FAST_PATH);
    WRITE_ONCE(fast_path->read_key, NO_FAST_PATH);
}

static inline void invalidate_fast_path(struct fast_path *fast_path)
{
    WRITE_ONCE(fast_path->key, NO_FAST_PATH);
    invalidate_call_keys(fast_path);
}

/* A specialised sum reads only the first entry's offset. The general routines add up all of them.
 */
static inline void gather_offsets(struct fast_path *fast_path)
{
    for (size_t i = 1; fast_path->variant.is_sum && i < fast_path->entry_count; i++) {
        fast_path->entries->offset += fast_path->entries[i].offset;
        fast_path->entries[i].offset = 0;
    }
}

/* Invalidates the fast path and selects the general routines. */
void pmc__fast_path_init(pmc_set *set);

/* Builds the entries for the set's current events. */
[[nodiscard]] int pmc__fast_path_build(pmc_set *set);

/* Clamps each clock count in `raw_counts` to the last value returned, because read() can return
 * less than the value that was extrapolated from the ticks. */
void pmc__fast_path_clamp_clocks(struct fast_path *fast_path, struct raw_count *raw_counts);

/* Recomputes and returns `skew_ns`, after the owner has read the components. */
uint64_t pmc__fast_path_update_skew(pmc_set *set);

/* Refreshes the entries after the owner has read `raw_counts`. */
void pmc__fast_path_refresh(pmc_set *set, const struct raw_count *raw_counts);

/* Enables fast reads in `epoch`, if every counter has been running since `baseline`. On a hybrid
 * CPU only one core type runs at a time, so the caller evaluates the interval and passes
 * `is_exact`. */
void pmc__fast_path_enable_reads(struct fast_path *fast_path, const struct raw_count *baseline,
                                 seqcount_t epoch, bool is_exact);

/* In stored_reading.c. Makes the baseline and the final reading relative to the current entries. */
void pmc__fast_path_store_base(pmc_set *set);

/* Copies the baseline or the final reading. Any thread may call it, and must check the epoch. */
void pmc__set_load_reading(const pmc_set *set, enum stored_index which, struct reading *reading);

/* In fast_path.c, for the owner inside a call. Returns false if the fast path is invalid. */
bool pmc__fast_path_take_reading(pmc_set *set, struct reading *reading);

/* Likewise. Goes from PHASE_ZERO to PHASE_RUNNING, with `from` as the baseline, or now if it is
 * null. */
bool pmc__fast_path_start(pmc_set *set, const struct reading *from);

#endif
