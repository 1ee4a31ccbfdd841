/* Cachegrind writes a process's counts only at its exit, starts a forked child with its parent's
 * counts, and discards them at an exec. A module that is preloaded into the command therefore takes
 * checkpoints: it forks a process that exits at once, and renames that process's output file. */
#ifndef PMC_UTILS_SIMULATE_CHECKPOINT_H
#define PMC_UTILS_SIMULATE_CHECKPOINT_H

#define CHECKPOINT_MODULE "pmcapi-simulate.so"
#define CHECKPOINT_DIRECTORY_VARIABLE "PMC_SIMULATE_DIRECTORY"

/* The suffixes of checkpoint files, whose names begin with the process ID. */
#define INHERITED_SUFFIX ".inherited" /* the counts with which a forked child started */
#define FIRST_EXEC_SUFFIX ".first"    /* the counts at that child's first exec */
#define EXEC_SUFFIX ".exec"           /* those at any other exec; a unique number follows it */

#endif
