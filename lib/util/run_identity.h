/* Identifies the run that a process belongs to, and its rank. See docs/report-files.md. */
#ifndef PMC_LIB_UTIL_RUN_IDENTITY_H
#define PMC_LIB_UTIL_RUN_IDENTITY_H

#include <stdint.h>

enum { NO_RANK = -1 };
constexpr int MAX_RANK_COUNT = 1 << 24;
constexpr unsigned RUN_STRING_SIZE = 65;

/* Begins an identity that is only that of a batch job, in which there may be several runs. */
#define JOB_RUN_PREFIX "job-"

struct run_identity {
    char
        id[RUN_STRING_SIZE]; /* empty for a rank whose launcher provides nothing that ranks share */
    char job[RUN_STRING_SIZE]; /* the batch system's job ID, or empty */
    int rank;       /* of the process or its parent; NO_RANK unless there are several ranks */
    int rank_count; /* 0 if unknown or NO_RANK */
    bool is_child;  /* a process of the same run and rank started this one */
    bool is_forked; /* for the caller to set: the output name was inherited through fork() */
    uint32_t parent_output_hash; /* of the output name of the parent or the program before exec */
};

/* Reads the environment, and under MPICH's mpiexec also /proc. */
void pmc__run_identify(struct run_identity *run);

/* Passes `run` to the programs that this process executes, through its environment. `output_name`
 * is the process's own. Other threads may call getenv() meanwhile. False if out of memory. */
[[nodiscard]] bool pmc__run_export(const struct run_identity *run, const char *output_name);

/* Whether the parent, or the program before exec, writes to `output_name`. */
bool pmc__run_shares_output(const struct run_identity *run, const char *output_name);

/* Returns a number that differs between calls and between processes. Async-signal-safe. */
uint64_t pmc__make_unique_number(void);

#endif
