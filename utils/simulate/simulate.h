/* Simulated counts: runs a command under Valgrind's Cachegrind, with a CPU model that is the same
 * on every host. Errors are printed on stderr. */
#ifndef PMC_UTILS_SIMULATE_H
#define PMC_UTILS_SIMULATE_H

#include "cachegrind.h"
#include "launch/launch.h"

/* For the header of a report. */
#define SIMULATED_MACHINE "Cachegrind, 32 KiB L1 caches and an 8 MiB last-level cache"

/* The ways in which Cachegrind miscounts a command of several processes or programs. */
enum simulation_error {
    SIMULATION_OVERCOUNTED = 1 << 0, /* a forked child's counts include its parent's */
    SIMULATION_INCOMPLETE = 1 << 1   /* work before an exec, or a whole process, is missing */
};

/* Returns "simulated" only if `errors` is 0, so that scripts do not accept miscounted values. */
const char *simulate_get_status_name(unsigned errors);

struct simulated_event {
    const char *name; /* portable */
    unsigned columns; /* the columns to sum: one bit for each enum cachegrind_column */
    bool is_default;  /* shown when the user names no event */
};

/* Ends with a NULL name. */
extern const struct simulated_event simulated_events[];

/* Accepts any alias of a portable name. Prints an error and returns null for other names. */
const struct simulated_event *simulate_find_event(const char *name);

uint64_t simulate_get_value(const struct simulated_event *event,
                            const struct cachegrind_counts *counts);

struct simulation {
    struct cachegrind_counts total; /* over the command and its children */
    unsigned errors;                /* enum simulation_error */
    char note[1024];                /* a warning about these counts, or "" */
};

/* Runs the command until it exits. `launch` must be initialised, and `on_line` may be null. Returns
 * 0 if there are counts, or else the exit status for the tool. Counts are corrected across fork and
 * exec only if `on_line` is null. */
int simulate_run(struct simulation *result, struct launch *launch, char *const argv[],
                 cachegrind_line_fn *on_line, void *context);

#endif
