/* The command line. */
#ifndef PMC_PROFILE_OPTIONS_H
#define PMC_PROFILE_OPTIONS_H

#include <stddef.h>
#include <stdint.h>

/* What distinguishes the rows. A line implies its function, a function its module, and a thread its
 * process. */
enum split {
    SPLIT_MODULE = 1 << 0,
    SPLIT_FUNCTION = 1 << 1,
    SPLIT_LINE = 1 << 2,
    SPLIT_PROCESS = 1 << 3,
    SPLIT_THREAD = 1 << 4,
};

struct options {
    char **command;     /* NULL to sample a scope until Ctrl-C */
    const char *scope;  /* NULL for the command itself */
    const char *events; /* NULL for the default */
    uint64_t frequency, period;
    const char *output, *folded; /* null if not requested */
    size_t top;                  /* rows to show */
    size_t stack_bytes;          /* 0 for the default */
    unsigned split;              /* enum split */
    bool all_cpus, call_graph, json, simulate;
};

static inline bool needs_stacks(const struct options *options)
{
    return options->call_graph || options->folded;
}

/* Exits on a usage error, and after --help and --version. */
struct options options_parse(int argc, char **argv);

#endif
