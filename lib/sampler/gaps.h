/* Detects and describes the intervals and processes for which a sampler has no samples. */
#ifndef PMC_LIB_SAMPLER_GAPS_H
#define PMC_LIB_SAMPLER_GAPS_H

#include <pmcapi/sample.h>

constexpr size_t TASK_NAME_SIZE = 16;
constexpr size_t GAP_REASON_SIZE = 768;

/* The kernel removes the perf events of a process that an exec makes non-dumpable. It then reports
 * the exec and an exit, without the mapping of the program that follows any other exec. All zero is
 * the initial state. */
struct exec_tracker {
    struct pending_exec {
        int tid;
        char name[TASK_NAME_SIZE];
    } *pending; /* the execs that no mapping has followed yet */
    size_t pending_count;
    bool has_detached;
    char detached_name[TASK_NAME_SIZE]; /* of the first such program */
};

/* Takes the records of a scope of threads or processes, in order. */
void pmc__exec_tracker_add_record(struct exec_tracker *tracker, const struct pmc_record *record);

/* Writes the description of info->gaps. */
void pmc__format_gap_reason(char reason[GAP_REASON_SIZE], const struct pmc_sampler_info *info,
                            const struct exec_tracker *tracker);

#endif
