/* The identity and name of every thread and process that the sampler reported. */
#ifndef PMC_PROFILE_TASK_H
#define PMC_PROFILE_TASK_H

#include "map.h"

#include <pmcapi.h>

/* One thread while it runs one program. A reused thread ID and an exec each begin a new task. */
struct task {
    int pid, tid;
    const char *name;           /* its last name, interned; null if unknown */
    const struct task *process; /* the task of its main thread, which may be itself */
    const struct task *parent;  /* of a main thread that has not called exec: the forking process */
    uint64_t start_time;        /* ns of CLOCK_MONOTONIC; 0 if it predates the profile */
};

/* A task stays valid until tasks_free(), also after its exit. */
struct tasks {
    struct hash_table all;
    struct hash_table current; /* maps a thread ID to a pointer to its latest task */
    struct task *last;         /* that of the previous record */
};

void tasks_free(struct tasks *tasks);

/* Accepts any record. Returns the task that it belongs to. */
const struct task *tasks_apply_record(struct tasks *tasks, const struct pmc_record *record);

/* Returns the interned name, or "[unknown]". */
const char *task_get_name(const struct task *task);

#endif
