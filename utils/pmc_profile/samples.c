#include "samples.h"

#include "common/tool.h"

#include <string.h>

struct sample_key {
    const struct task *task;
    uintptr_t is_truncated;                           /* a word, so that the key has no padding */
    struct code_location *locations[MAX_STACK_DEPTH]; /* only those in use are part of the key */
};

struct sample_counts {
    uint64_t samples, events;
};

struct converter {
    const struct options *options;
    struct report *report;
    uint64_t anonymous_samples, truncated_samples;
    const char *unreadable_path;
    bool has_lines, has_python_evaluator, has_python_trampoline;
};

static struct sample_counts *get_counts(struct hash_table *samples, const struct task *task,
                                        const struct stack *stack)
{
    size_t locations_size = stack->depth * sizeof(struct code_location *);
    struct sample_key key;

    key.task = task;
    key.is_truncated = stack->truncated;
    memcpy(key.locations, stack->locations, locations_size);
    return map_find_or_add(samples, &key, offsetof(struct sample_key, locations) + locations_size,
                           sizeof(struct sample_counts));
}

void samples_add(struct hash_table *samples, const struct task *task, const struct stack *stack,
                 uint64_t events)
{
    struct code_location *location = stack->locations[0];
    bool is_cacheable = !task && stack->depth == 1 && !stack->truncated;
    struct sample_counts *counts =
        is_cacheable && location->counts ? location->counts : get_counts(samples, task, stack);

    if (is_cacheable)
        location->counts = counts;
    counts->samples++;
    counts->events += events;
}

static struct row_key make_row_key(unsigned split, const struct task *task,
                                   struct code_location *location)
{
    const struct module *module = location->module;
    struct row_key key = {.task = split & SPLIT_PROCESS ? task : nullptr};

    if (split & SPLIT_MODULE)
        key.module = module->path;
    if (split & SPLIT_FUNCTION) {
        key.function = location->function;
        key.start = location->function_start;
    }
    if (split & SPLIT_LINE) {
        key.file = code_find_line(location, &key.line);
        if (!key.file && !location->has_name)
            key.function = code_format_offset(module, location->address);
    }
    return key;
}

/* The outermost frame of a stack is its task, with the IDs by which the report is split. */
static const char *format_task(unsigned split, const struct task *task)
{
    if (!(split & SPLIT_PROCESS))
        return task_get_name(task);

    char *name = tool_format("%s-%d", task_get_name(task), task->pid);
    if (split & SPLIT_THREAD)
        tool_append_format(&name, "/%d", task->tid);
    const char *interned = intern_string(name);
    free(name);
    return interned;
}

static void add_stack(struct converter *converter, const struct sample_key *key, size_t depth,
                      uint64_t samples, uint64_t events)
{
    const char *names[MAX_STACK_DEPTH + 2];
    size_t count = 0;

    names[count++] = format_task(converter->options->split, key->task);
    if (key->is_truncated)
        names[count++] = intern_string("[truncated]");
    for (size_t i = depth; i-- > 0;)
        names[count++] = key->locations[i]->function;
    folded_add(&converter->report->stacks, names, count, samples, events);
    converter->truncated_samples += key->is_truncated ? samples : 0;
    if (depth > 1 && is_python_evaluator(key->locations[0])) {
        converter->has_python_evaluator = true;
        converter->has_python_trampoline |= key->locations[1]->module->is_generated;
    }
}

/* A recursive function occurs several times in a stack, but its row gets the events once. */
static void add_inclusive_events(struct converter *converter, const struct sample_key *key,
                                 size_t depth, uint64_t events)
{
    for (size_t i = 0; i < depth; i++) {
        struct row_key row_key =
            make_row_key(converter->options->split, key->task, key->locations[i]);
        struct row *row = report_get_row(converter->report, &row_key);

        row->inclusive += row->last_stack == key ? 0 : events;
        row->last_stack = key;
    }
}

static void add_entry(struct converter *converter, const struct sample_counts *counts)
{
    const struct pmc_sampler_info *info = &converter->report->sampling;
    const struct options *options = converter->options;
    size_t key_size;
    const struct sample_key *key = map_get_key(counts, &key_size);
    size_t depth =
        (key_size - offsetof(struct sample_key, locations)) / sizeof(struct code_location *);
    const struct module *module = key->locations[0]->module;
    struct row_key row_key = make_row_key(options->split, key->task, key->locations[0]);
    uint64_t events = info->gaps & PMC_GAP_MULTIPLEXED && info->coverage > 0
                          ? (uint64_t)((double)counts->events / info->coverage)
                          : counts->events;

    report_add_counts(converter->report, &row_key, counts->samples, &events);
    if (needs_stacks(options))
        add_stack(converter, key, depth, counts->samples, events);
    if (options->call_graph)
        add_inclusive_events(converter, key, depth, events);
    converter->has_lines |= row_key.file != nullptr;
    if (module->unreadable)
        converter->unreadable_path = module->path;
    if (module->is_generated && key->locations[0]->function == module->name)
        converter->anonymous_samples += counts->samples;
}

static void add_notes(const struct converter *converter)
{
    struct report *report = converter->report;
    uint64_t sample_count = report->sampling.samples;

    if (converter->unreadable_path)
        report_add_note(
            report, "Code in a file that was deleted, rewritten or not readable has no names: %s",
            converter->unreadable_path);
    if (converter->options->split & SPLIT_LINE && !converter->has_lines && report->rows.count)
        report_add_note(report, "No source lines were found: compile with -g.");
    if (converter->anonymous_samples > sample_count / 20)
        report_add_note(report, "Generated code has no names unless its runtime writes a perf map: "
                                "node --perf-basic-prof, java -XX:+UnlockDiagnosticVMOptions "
                                "-XX:+DumpPerfMapAtExit.");
    if (converter->has_python_evaluator && !converter->has_python_trampoline)
        report_add_note(report, "Python functions are named only with python -X perf, in Python "
                                "3.12 and later.");
    if (converter->truncated_samples > sample_count / 10)
        report_add_note(report,
                        "%.0f%% of the stacks lack their outer frames: a larger --stack-size, up "
                        "to 63, unwinds further.",
                        100 * (double)converter->truncated_samples / (double)sample_count);
}

void samples_fill_report(const struct hash_table *samples, const struct options *options,
                         struct report *report)
{
    struct converter converter = {options, report};
    void **entries = map_list_values(samples);

    for (void **entry = entries; *entry; entry++)
        add_entry(&converter, *entry);
    free(entries);
    add_notes(&converter);
}
