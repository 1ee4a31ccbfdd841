#include "os/task_files.h"

#include "util/error.h"

#include <stdlib.h>
#include <unistd.h>

static bool is_repeated(const struct counter *counter, size_t index, bool by_thread)
{
    const struct target *target = &counter->targets[index];

    for (const struct target *earlier = target; earlier-- > counter->targets;)
        if (by_thread ? earlier->tid == target->tid : earlier->pid == target->pid)
            return true;
    return false;
}

int pmc__task_files_open(struct task_files *files, struct counter *counter, const char *name,
                         bool by_thread)
{
    char path[PROC_PATH_SIZE];
    int error = 0;

    if (counter->scope == SCOPE_CPUS)
        return pmc__fail(PMC_EUNAVAIL,
                         "%s: the kernel accounts it to processes, not CPUs; use a scope of "
                         "threads, processes or commands",
                         counter->name);
    by_thread &= counter->scope == SCOPE_THREAD || counter->scope == SCOPE_TIDS;
    counter->aggregate_only = counter->target_count > 1 || !by_thread;
    if (!(files->items = calloc(counter->target_count + 1, sizeof *files->items)))
        return pmc__fail_memory();
    for (size_t i = 0; !error && i < counter->target_count; i++) {
        const struct target *target = &counter->targets[i];
        if (by_thread && target->inherit)
            return pmc__fail(PMC_EUNAVAIL,
                             "%s: the descendants of one thread cannot be counted; remove the + "
                             "from the scope, or count the process",
                             counter->name);
        if (is_repeated(counter, i, by_thread))
            continue;
        struct task_file *item = &files->items[files->count++];
        item->pid = target->pid == getpid() ? 0 : target->pid;
        pmc__format_proc_path(path, item->pid, by_thread ? (target->tid ?: gettid()) : 0, name);
        error = pmc__cached_file_open(&item->file, path, counter->name);
    }
    return error;
}

void pmc__task_files_close(struct task_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        pmc__cached_file_close(&files->items[i].file);
    free(files->items);
}
