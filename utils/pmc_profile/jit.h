/* Names the code that processes generate at run time, from their files /tmp/perf-PID.map. */
#ifndef PMC_PROFILE_JIT_H
#define PMC_PROFILE_JIT_H

#include "task.h"

struct code_location;
struct module;

struct jit {
    struct hash_table processes; /* maps a pointer to a task to its struct jit_process */
    bool has_reused_address;     /* a map gives a sampled address more than one name */
    const char *rejected_map;    /* the path of a map that was not read, with the reason */
};

void jit_free(struct jit *jit);

/* Registers a location whose `address` is in generated code of the process `task`. */
void jit_add_location(struct jit *jit, const struct task *task, struct code_location *location);

/* Gives each location that a map covers its function and `module`. Call it after the last sample,
 * because some runtimes write their map at exit. */
void jit_name_locations(struct jit *jit, const struct module *module);

#endif
