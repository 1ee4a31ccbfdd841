/* Lists the threads of a scope from /proc. */
#include "scope/detail.h"

#include "util/error.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int pmc__thread_list_append(struct thread_list *list, struct thread thread)
{
    if (list->count == list->capacity) {
        size_t capacity = list->capacity ? 2 * list->capacity : 8;
        struct thread *items = reallocarray(list->items, capacity, sizeof *items);
        if (!items)
            return pmc__fail_memory();
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = thread;
    return 0;
}

static int compare_tids(const void *left, const void *right)
{
    return ((const struct thread *)left)->tid - ((const struct thread *)right)->tid;
}

void pmc__thread_list_sort(struct thread_list *list)
{
    size_t unique_count = 1;

    if (list->count == 0)
        return;
    qsort(list->items, list->count, sizeof *list->items, compare_tids);
    for (size_t i = 1; i < list->count; i++) {
        if (list->items[i].tid != list->items[unique_count - 1].tid)
            list->items[unique_count++] = list->items[i];
        else
            list->items[unique_count - 1].with_descendants |= list->items[i].with_descendants;
    }
    list->count = unique_count;
}

struct thread *pmc__thread_list_find(const struct thread_list *list, pid_t tid)
{
    struct thread key = {.tid = tid};

    return list->count ? bsearch(&key, list->items, list->count, sizeof key, compare_tids)
                       : nullptr;
}

/* PMC_SYSROOT does not apply to threads, so this does not use lib/util/sysfs.h. */
int pmc__read_task_file(char *buffer, size_t size, pid_t pid, pid_t tid, const char *file)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, file);
    buffer[0] = '\0';
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    ssize_t length = read(fd, buffer, size - 1);
    int error = length < 0 ? errno : 0;
    close(fd);
    buffer[length < 0 ? 0 : length] = '\0';
    return error;
}

void pmc__thread_get_name(struct thread *thread, char name[COMMAND_SIZE])
{
    enum name_state expected = NAME_UNSET;

    if (__atomic_load_n(&thread->name_state, __ATOMIC_ACQUIRE) == NAME_SET) {
        memcpy(name, thread->command, COMMAND_SIZE);
        return;
    }
    pmc__read_task_file(name, COMMAND_SIZE, thread->pid, thread->tid, "comm");
    name[strcspn(name, "\n")] = '\0';
    if (__atomic_compare_exchange_n(&thread->name_state, &expected, NAME_BEING_SET, false,
                                    __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
        memcpy(thread->command, name, COMMAND_SIZE);
        __atomic_store_n(&thread->name_state, NAME_SET, __ATOMIC_RELEASE);
    }
}

static bool is_missing_task(int error)
{
    return error == ENOENT || error == ESRCH;
}

/* In a PID namespace that still has its parent's /proc mounted, the IDs there are of other threads.
 */
static int check_proc_namespace(void)
{
    char self_pid[16] = "";

    if (readlink("/proc/self", self_pid, sizeof self_pid - 1) > 0 &&
        strtol(self_pid, nullptr, 10) == getpid())
        return 0;
    return pmc__fail_static(PMC_EUNAVAIL, "threads cannot be listed: /proc is missing or belongs "
                                          "to another PID namespace; mount it");
}

int pmc__thread_read_ids(pid_t tid, struct thread *thread)
{
    static const char field[] = "\nTgid:";
    char status[512];
    int error = check_proc_namespace();

    if (error)
        return error;
    error = pmc__read_task_file(status, sizeof status, tid, tid, "status");
    if (error && !is_missing_task(error))
        return pmc__fail_errno(error, "cannot read /proc");
    const char *process = strstr(status, field);
    if (!process)
        return pmc__fail(PMC_ETARGET, "there is no process or thread %d", tid);
    *thread =
        (struct thread){.pid = (pid_t)strtol(process + strlen(field), nullptr, 10), .tid = tid};
    return 0;
}

/* A main thread that has exited stays in /proc while other threads run, but no counter can be
 * opened on it. */
static bool has_exited(pid_t tid)
{
    char status[512];

    return is_missing_task(pmc__read_task_file(status, sizeof status, tid, tid, "status")) ||
           strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX");
}

static int list_process(struct thread_list *list, pid_t pid)
{
    char path[32];
    int error = 0;

    snprintf(path, sizeof path, "/proc/%d/task", pid);
    bool main_thread_exited = has_exited(pid);
    DIR *directory = opendir(path);
    if (!directory)
        return is_missing_task(errno) ? 0 : pmc__fail_errno(errno, path);
    for (const struct dirent *entry; !error && (entry = readdir(directory));) {
        struct thread thread = {.pid = pid, .tid = (pid_t)strtol(entry->d_name, nullptr, 10)};
        if (thread.tid > 0 && !(thread.tid == pid && main_thread_exited))
            error = pmc__thread_list_append(list, thread);
    }
    closedir(directory);
    return error;
}

/* Preserves the cached names. Returns whether any thread is not in `previous`. */
static bool copy_known_threads(struct thread_list *list, const struct thread_list *previous)
{
    bool has_new_threads = false;

    for (size_t i = 0; i < list->count; i++) {
        const struct thread *known = pmc__thread_list_find(previous, list->items[i].tid);
        if (known)
            list->items[i] = *known;
        has_new_threads |= !known;
    }
    return has_new_threads;
}

int pmc__scope_refresh(struct scope *scope, bool *has_new_threads)
{
    struct scope_detail *detail = scope->detail;
    struct thread_list list = {};
    int error = 0;

    *has_new_threads = false;
    if (scope->kind != SCOPE_PROCESSES)
        return 0;
    for (size_t i = 0; !error && i < detail->processes.count; i++)
        error = list_process(&list, detail->processes.items[i].pid);
    if (!error && list.count == 0)
        error = pmc__fail(PMC_ETARGET, "%s has exited", scope->spec);
    if (error) {
        free(list.items);
        return error;
    }
    pmc__thread_list_sort(&list);
    *has_new_threads = copy_known_threads(&list, &detail->threads);
    free(detail->threads.items);
    detail->threads = list;
    return 0;
}
