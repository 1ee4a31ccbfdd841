/* Buffered sampling: the kernel writes samples to ring buffers, and the program reads them at any
 * time. No signal is used. Any thread may use a sampler, but only one at a time. */
#ifndef PMCAPI_SAMPLE_H
#define PMCAPI_SAMPLE_H

#include <pmcapi/base.h>

PMC_BEGIN_DECLS

typedef struct pmc_sampler pmc_sampler;

enum pmc_sampler_flag {
    PMC_SAMPLE_CHAIN = 1 << 0,        /* the call chain, from frame pointers */
    PMC_SAMPLE_DATA_ADDRESS = 1 << 1, /* the data address, where the event has one */
    PMC_SAMPLE_STACK = 1 << 2,        /* the top of the user stack, on x86-64 and arm64 */
    PMC_SAMPLE_TASKS = 1 << 3         /* mapping, name and task records, to symbolise addresses */
};

/* A zero field selects the default. Set `period` or `frequency`, not both. */
struct pmc_sampler_opts {
    size_t size;        /* sizeof(struct pmc_sampler_opts) */
    const char *event;  /* one name; NULL is "task-clock" */
    const char *scope;  /* what to sample; NULL is "thread", the caller */
    uint64_t period;    /* events from one sample to the next */
    uint64_t frequency; /* samples per second of run time; default 1,999, or 999 with stacks */
    size_t ring_bytes;  /* of each ring; the default is 512 KiB, or the size of 256 stacks */
    size_t stack_bytes; /* for PMC_SAMPLE_STACK; the default is 8 KiB, and the limit 63 KiB */
    unsigned flags;     /* enum pmc_sampler_flag */
};

enum pmc_record_type {
    PMC_RECORD_SAMPLE,
    PMC_RECORD_MAPPING, /* code was mapped, and replaces earlier mappings at its addresses */
    PMC_RECORD_NAME,    /* a thread's name was set */
    PMC_RECORD_EXEC,    /* an exec set the name, and removed the process's mappings */
    PMC_RECORD_BIRTH,   /* a thread was created, or a process if `tid` equals `pid` */
    PMC_RECORD_EXIT,    /* a thread exited */
    PMC_RECORD_END      /* the last record: the sampler was stopped, or its scope has exited */
};

/* A thread's user-mode state at a sample, for unwinding code that has no frame pointers. */
struct pmc_stack {
    uint64_t address, stack_pointer, frame_pointer;
    uint64_t link;              /* arm64's link register */
    const unsigned char *bytes; /* from `stack_pointer` up */
    size_t size;                /* 0 if there is no such state */
};

struct pmc_sample {
    uint64_t address;      /* of the instruction */
    uint64_t data_address; /* 0 if there is none */
    uint64_t period;       /* the number of events that this sample represents */
    int in_kernel;
    const uint64_t *chain; /* innermost first: the instruction, then return addresses */
    size_t depth;
    size_t kernel_depth; /* the number of leading entries that are kernel addresses */
    struct pmc_stack stack;
};

struct pmc_mapping {
    uint64_t start, size;
    uint64_t offset, inode; /* the offset in the file, and the file's inode number */
    const char *path;       /* starts with a single '/' only if it is a file */
};

/* Fields that do not apply to `type` are zero. The library allocates each record and returns it by
 * pointer, so a later version can append fields. The three embedded structs never change: new
 * sample data is also appended here. A new record type is produced only if a new flag requests it.
 */
struct pmc_record {
    enum pmc_record_type type;
    int pid, tid;
    int cpu;       /* -1 for a mapping or a name that existed before the start */
    uint64_t time; /* ns of CLOCK_MONOTONIC */
    struct pmc_sample sample;
    struct pmc_mapping mapping;
    const char *name; /* of PMC_RECORD_NAME and PMC_RECORD_EXEC */
    int parent_pid;   /* of PMC_RECORD_BIRTH */
    uint32_t size; /* the offset of the end of the last field that the library sets; not in 0.1 */
};

/* Whether the library that produced `record` has `field`. For fields that follow `size`. */
#define PMC_RECORD_HAS(record, field) (offsetof(struct pmc_record, field) < (record)->size)

/* The causes of missing samples that `lost` and `throttled` do not count. */
enum pmc_sampler_gap {
    PMC_GAP_MULTIPLEXED = 1 << 0, /* the event had a counter for only `coverage` of the run time */
    PMC_GAP_CORE_TYPE = 1 << 1,   /* likewise, for an event that some core type lacks */
    PMC_GAP_PRCTL = 1 << 2,       /* the program switched its perf events with prctl() */
    PMC_GAP_CLOSED = 1 << 3,      /* the program closed a descriptor of the sampler */
    PMC_GAP_EXEC = 1 << 4, /* the kernel detached a process at an exec; needs PMC_SAMPLE_TASKS */
    PMC_GAP_FULL_RING = 1 << 5 /* a ring was full at the end, and `lost` may be too low */
};

/* Allocated by the library, so a later version can append fields. */
struct pmc_sampler_info {
    const char *event;          /* as requested */
    const char *modes;          /* the modes that are sampled: "u", "k" or "uk" */
    const char *unit;           /* of a period: "count" or "ns" */
    uint64_t period, frequency; /* one of them is 0 */
    size_t ring_bytes;          /* less than requested if the locked-memory limit is lower */
    uint64_t counted;           /* events, sampled or not; a clock counts all modes */
    uint64_t samples;           /* returned so far */
    uint64_t lost;              /* records dropped because a ring was full */
    uint64_t throttled;         /* times that the kernel paused sampling at its rate limit */

    /* Version 0.1 does not have these fields. */
    double coverage;        /* the fraction of the run time in which the event had a counter */
    unsigned gaps;          /* enum pmc_sampler_gap */
    unsigned precision;     /* the precise_ip level that the kernel accepted: 0, 1 or 2 */
    const char *gap_reason; /* describes `gaps`; "" if there are none */
};

/* Opens the event on the scope and starts sampling. `opts` may be NULL. The caller owns *sampler.
 */
PMC_API int pmc_sampler_start(pmc_sampler **sampler, const struct pmc_sampler_opts *opts);

/* Stops sampling permanently. The buffered records can still be read, followed by PMC_RECORD_END.
 */
PMC_API int pmc_sampler_stop(pmc_sampler *sampler);

/* Valid in any state, also in a forked child. Does nothing if `sampler` is NULL. */
PMC_API void pmc_sampler_destroy(pmc_sampler *sampler);

/* Sets *record to the next record, which is valid until the next call, or to NULL at the end of a
 * batch, after which the caller should poll. Never blocks. The records of all CPUs are merged by
 * timestamp, so none precedes its cause. */
PMC_API int pmc_sampler_next(pmc_sampler *sampler, const struct pmc_record **record);

/* Returns a descriptor for poll(), which is readable when a ring is half full or a thread of the
 * scope has exited. The sampler owns it. Returns -1 if `sampler` is NULL, or if the program
 * has closed the descriptor. */
PMC_API int pmc_sampler_fd(const pmc_sampler *sampler);

/* Updates and returns the sampler's statistics, which the sampler owns. The counts are final once
 * PMC_RECORD_END has been read. Returns NULL if `sampler` is NULL. */
PMC_API const struct pmc_sampler_info *pmc_sampler_describe(pmc_sampler *sampler);

PMC_END_DECLS

#endif
