/* The executable mappings of each live process, tracked from the sampler's records. */
#ifndef PMC_PROFILE_PROCESS_H
#define PMC_PROFILE_PROCESS_H

#include "code.h"

struct process {
    const struct task *task;
    unsigned thread_count;         /* 0 (unknown) if the process predates the profile */
    struct code_mapping *mappings; /* highest first, since the kernel maps downwards */
    size_t mapping_count, mapping_capacity;
};

/* `processes` is a map from pid to struct process. */
void processes_free(struct hash_table *processes);

/* Accepts any record except a sample. `task` is that of the record. */
void processes_apply_record(struct hash_table *processes, const struct task *task,
                            const struct pmc_record *record);

/* Returns null if there has been no record for `pid`. */
struct process *processes_find(const struct hash_table *processes, int pid);

/* Returns null if no code is mapped at `address`, or if `process` is null. */
struct code_location *process_find_location(struct process *process, struct code *code,
                                            uint64_t address);

#endif
