#include "task.h"

void tasks_free(struct tasks *tasks)
{
    map_free(&tasks->current, nullptr);
    map_free(&tasks->all, nullptr);
}

static struct task *add_task(struct tasks *tasks, int pid, int tid, const struct task *process)
{
    size_t serial_number = tasks->all.count;
    struct task *task =
        map_find_or_add(&tasks->all, &serial_number, sizeof serial_number, sizeof *task);

    *task = (struct task){pid, tid, .name = process ? process->name : nullptr,
                          .process = process ?: task};
    tasks->last = nullptr; /* it may have the same thread ID */
    if (pid == 0)
        task->name = intern_string("[idle]");
    *(struct task **)map_find_or_add(&tasks->current, &tid, sizeof tid, sizeof(struct task *)) =
        task;
    return task;
}

static struct task *find_task(const struct tasks *tasks, int pid, int tid)
{
    if (tasks->last && tasks->last->tid == tid && tasks->last->pid == pid)
        return tasks->last;
    struct task **task = map_find(&tasks->current, &tid, sizeof tid);

    return task && (*task)->pid == pid ? *task : nullptr;
}

static struct task *get_process_task(struct tasks *tasks, int pid)
{
    return find_task(tasks, pid, pid) ?: add_task(tasks, pid, pid, nullptr);
}

const struct task *tasks_apply_record(struct tasks *tasks, const struct pmc_record *record)
{
    bool is_new = record->type == PMC_RECORD_BIRTH || record->type == PMC_RECORD_EXEC;
    struct task *task = is_new ? nullptr : find_task(tasks, record->pid, record->tid);

    if (!task)
        task =
            add_task(tasks, record->pid, record->tid,
                     record->pid == record->tid ? nullptr : get_process_task(tasks, record->pid));
    if (is_new)
        task->start_time = record->time;
    if (record->type == PMC_RECORD_BIRTH && task == task->process) {
        task->parent = get_process_task(tasks, record->parent_pid);
        task->name = task->parent->name;
    }
    if (record->name)
        task->name = intern_string(record->name);
    return tasks->last = task;
}

const char *task_get_name(const struct task *task)
{
    return task->name ?: intern_string("[unknown]");
}
