/* Parses a perf map, in which a JIT compiler names its code with lines of "START SIZE NAME". START
 * and SIZE are hexadecimal. */
#ifndef PMC_PROFILE_PERF_MAP_H
#define PMC_PROFILE_PERF_MAP_H

#include <stdint.h>
#include <stdio.h>

/* A longer line is truncated. */
constexpr size_t PERF_MAP_MAX_LINE = 4096;

struct perf_map_entry {
    uint64_t start, end; /* start < end */
    const char *name;    /* not empty; valid only during the callback */
};

/* Calls `visit` for each line in order. Ignores malformed lines, and a last line without a newline,
 * which may be incomplete. */
void perf_map_read(FILE *file, void visit(const struct perf_map_entry *entry, void *context),
                   void *context);

#endif
