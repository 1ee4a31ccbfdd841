/* The sampled code: modules, and locations in them. All strings are interned. */
#ifndef PMC_PROFILE_CODE_H
#define PMC_PROFILE_CODE_H

#include "jit.h"
#include "symbols/symbols.h"

#include <pmcapi.h>
#include <time.h>

struct module {
    const char *path;
    const char *name;        /* without its directory */
    struct symbols *symbols; /* null if they are unavailable */
    bool unreadable;         /* its file was deleted or changed, or this user may not read it */
    bool is_generated; /* memory that a process has filled with code, as a JIT compiler does */
};

struct code_location {
    const struct module *module;
    uint64_t address;     /* as nm shows it; for generated code, in memory */
    const char *function; /* or, for stripped code, the module and the offset of the function */
    uint64_t function_start;
    const char *file; /* valid with `line` if `has_line` */
    unsigned line;
    bool has_name, has_line, has_rule;
    struct frame_rule rule;
    struct sample_counts *counts; /* caches the entry of samples without a task or callers */
};

struct code {
    struct hash_table modules, locations;
    const struct module *kernel;
    struct jit jit;
};

void code_free(struct code *code);

/* Returns the module of a mapping that process `pid` created at `time`. */
const struct module *code_get_module(struct code *code, int pid, const struct pmc_mapping *mapping,
                                     uint64_t time);

/* `offset` is a file offset in `module`. */
struct code_location *code_get_location(struct code *code, const struct module *module,
                                        uint64_t offset);
struct code_location *code_get_generated_location(struct code *code, const struct module *module,
                                                  const struct task *process, uint64_t address);
struct code_location *code_get_kernel_location(struct code *code, uint64_t address);
struct code_location *code_get_unknown_location(struct code *code);

/* Names the generated locations. Call it once, after the last sample. */
void code_name_generated_locations(struct code *code);

/* Returns the source file and sets *line, or returns null. Source lines are slow to load. */
const char *code_find_line(struct code_location *location, unsigned *line);

const struct frame_rule *code_get_frame_rule(struct code_location *location);

/* Whether a file's timestamp precedes `time`, which is in ns of CLOCK_MONOTONIC. */
bool code_is_file_time_before(struct timespec file_time, uint64_t time);

/* Returns "MODULE+0xADDRESS". */
const char *code_format_offset(const struct module *module, uint64_t address);

#endif
