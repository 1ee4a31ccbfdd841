/* One file in /proc for each process or thread that a counter's scope names. */
#ifndef PMC_COMPONENTS_OS_TASK_FILES_H
#define PMC_COMPONENTS_OS_TASK_FILES_H

#include "component/component.h"
#include "os/procfs.h"

struct task_file {
    struct cached_file file;
    pid_t pid; /* 0 for the calling process */
};

struct task_files {
    struct task_file *items;
    size_t count;
};

/* Opens the file `name` of each thread of a thread scope if `by_thread` is set, and otherwise of
 * each process. For SCOPE_COMMANDS it is that of the calling process. Fails for SCOPE_CPUS. Sets
 * counter->aggregate_only. Close the files also after an error. */
[[nodiscard]] int pmc__task_files_open(struct task_files *files, struct counter *counter,
                                       const char *name, bool by_thread);
void pmc__task_files_close(struct task_files *files);

#endif
