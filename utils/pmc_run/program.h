/* Finds out which runtimes a program is linked with. */
#ifndef PMC_UTILS_PMC_RUN_PROGRAM_H
#define PMC_UTILS_PMC_RUN_PROGRAM_H

enum program_kind {
    PROGRAM_DYNAMIC,
    PROGRAM_STATIC,
    PROGRAM_OTHER, /* a script, or a file that the dynamic loader cannot list */
};

struct program {
    enum program_kind kind;
    const char *mpi_family; /* "mpich", "openmpi", "" for another MPI, or nullptr */
    bool has_openmp, has_markers, has_mpi_add_on;
    char *asan_runtime; /* its path, or nullptr; the caller frees it */
};

/* Searches PATH for `command` as execvp() does, and does not run it. */
struct program inspect_program(const char *command);

#endif
