#include "process.h"

#include "common/tool.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct code_mapping {
    struct pmc_mapping mapping; /* with its path interned */
    uint64_t time;
    const struct module *module; /* null until a sample needs it, since most files get none */
};

static uint64_t get_end_address(const struct pmc_mapping *mapping)
{
    return mapping->start + mapping->size;
}

static void clear_mappings(void *value)
{
    struct process *process = value;

    free(process->mappings);
    process->mappings = nullptr;
    process->mapping_count = process->mapping_capacity = 0;
}

void processes_free(struct hash_table *processes)
{
    map_free(processes, clear_mappings);
}

struct process *processes_find(const struct hash_table *processes, int pid)
{
    return map_find(processes, &pid, sizeof pid);
}

static struct process *get_process(struct hash_table *processes, const struct task *task)
{
    struct process *process =
        map_find_or_add(processes, &task->pid, sizeof task->pid, sizeof *process);

    process->task = task->process;
    return process;
}

/* Sets *part to the intersection of `entry` and [start, end). Returns 1, or 0 if that is empty. */
static size_t clip_mapping(struct code_mapping *part, const struct code_mapping *entry,
                           uint64_t start, uint64_t end)
{
    const struct pmc_mapping *original = &entry->mapping;

    start = MAX(start, original->start);
    end = MIN(end, get_end_address(original));
    if (start >= end)
        return 0;
    *part = *entry;
    part->mapping.start = start;
    part->mapping.size = end - start;
    part->mapping.offset += start - original->start;
    return 1;
}

/* Returns the number of mappings that start at or above `address`. */
static size_t count_mappings_above(const struct process *process, uint64_t address)
{
    size_t low = 0, high = process->mapping_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (process->mappings[middle].mapping.start >= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Replaces the elements [first, end) with `count` new ones. */
static void splice_mappings(struct process *process, size_t first, size_t end,
                            const struct code_mapping *mappings, size_t count)
{
    size_t tail_count = process->mapping_count - end;

    process->mapping_count = first + count + tail_count;
    if (process->mapping_count > process->mapping_capacity) {
        process->mapping_capacity = 2 * process->mapping_count;
        process->mappings = tool_check_alloc(
            reallocarray(process->mappings, process->mapping_capacity, sizeof *mappings));
    }
    memmove(process->mappings + first + count, process->mappings + end,
            tail_count * sizeof *mappings);
    memcpy(process->mappings + first, mappings, count * sizeof *mappings);
}

/* The kernel does not report munmap(), so a mapping is removed when a newer one overlaps it. */
static void add_mapping(struct process *process, const struct pmc_record *record)
{
    const struct pmc_mapping *mapping = &record->mapping;
    size_t first = count_mappings_above(process, get_end_address(mapping)), end = first, count = 0;
    struct code_mapping replacements[3];

    while (end < process->mapping_count &&
           get_end_address(&process->mappings[end].mapping) > mapping->start)
        end++;
    if (end > first)
        count += clip_mapping(&replacements[count], &process->mappings[first],
                              get_end_address(mapping), UINT64_MAX);
    replacements[count] = (struct code_mapping){.mapping = *mapping, .time = record->time};
    replacements[count++].mapping.path = intern_string(mapping->path);
    if (end > first)
        count += clip_mapping(&replacements[count], &process->mappings[end - 1], 0, mapping->start);
    splice_mappings(process, first, end, replacements, count);
}

static void init_process(struct process *process, const struct process *parent)
{
    clear_mappings(process);
    process->thread_count = 1;
    if (parent && parent->mapping_count)
        splice_mappings(process, 0, 0, parent->mappings, parent->mapping_count);
}

static void update_thread_count(struct hash_table *processes, const struct pmc_record *record)
{
    struct process *process = processes_find(processes, record->pid);

    if (!process || !process->thread_count)
        return;
    if (record->type == PMC_RECORD_BIRTH) {
        process->thread_count++;
    } else if (--process->thread_count == 0) {
        clear_mappings(process);
        map_remove(processes, process);
    }
}

void processes_apply_record(struct hash_table *processes, const struct task *task,
                            const struct pmc_record *record)
{
    bool is_main_thread = record->pid == record->tid;

    if (record->type == PMC_RECORD_MAPPING)
        add_mapping(get_process(processes, task), record);
    else if (record->type == PMC_RECORD_EXEC)
        init_process(get_process(processes, task), nullptr);
    else if (record->type == PMC_RECORD_BIRTH && is_main_thread)
        init_process(get_process(processes, task), processes_find(processes, record->parent_pid));
    else if (record->type == PMC_RECORD_BIRTH || record->type == PMC_RECORD_EXIT)
        update_thread_count(processes, record);
}

struct code_location *process_find_location(struct process *process, struct code *code,
                                            uint64_t address)
{
    if (!process)
        return nullptr;

    size_t index = count_mappings_above(process, address + 1);
    if (index == process->mapping_count ||
        address >= get_end_address(&process->mappings[index].mapping))
        return nullptr;
    struct code_mapping *entry = &process->mappings[index];
    if (!entry->module)
        entry->module = code_get_module(code, process->task->pid, &entry->mapping, entry->time);
    if (entry->module->is_generated)
        return code_get_generated_location(code, entry->module, process->task, address);
    return code_get_location(code, entry->module,
                             address - entry->mapping.start + entry->mapping.offset);
}
