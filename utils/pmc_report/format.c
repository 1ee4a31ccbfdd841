#include "format.h"

#include "util/compiler.h"

#include <inttypes.h>
#include <string.h>

/* The path is built backwards, from the region to the root. */
char *format_path(const struct report *report, uint32_t region)
{
    size_t max_length = 0;

    for (uint32_t r = region; r; r = report->regions[r].parent)
        max_length += 2 * strlen(report->regions[r].name) + 1;
    char *path = TOOL_ALLOCATE(char, max_length + 1), *start = path + max_length;

    for (uint32_t r = region; r; r = report->regions[r].parent) {
        const char *name = report->regions[r].name;
        for (size_t i = strlen(name); i-- > 0;) {
            *--start = name[i];
            if (name[i] == '/' || name[i] == '\\')
                *--start = '\\';
        }
        if (report->regions[r].parent)
            *--start = '/';
    }
    return memmove(path, start, strlen(start) + 1);
}

char *format_process(const struct process *process)
{
    return process->rank == NO_RANK ? tool_format("pid %lld", process->pid)
                                    : tool_format("rank %lld", process->rank);
}

char *format_thread(const struct report *report, const struct process *process,
                    const struct thread *thread)
{
    bool has_process = report->process_count > 1;
    char *string = has_process ? format_process(process) : nullptr;

    if (!has_process || process->thread_count > 1)
        tool_append_format(&string, thread->joined ? "%s%lld more threads" : "%sthread %lld",
                           has_process ? ", " : "", thread->joined ?: thread->number);
    return string;
}

char *format_duration(uint64_t ns)
{
    return ns < 1000          ? tool_format("%" PRIu64 " ns", ns)
           : ns < 999'500     ? tool_format("%.3g us", (double)ns / 1e3)
           : ns < 999'500'000 ? tool_format("%.3g ms", (double)ns / 1e6)
                              : tool_format("%.2f s", (double)ns / 1e9);
}

char *format_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    double value = (double)bytes;
    size_t unit = 0;

    while (value >= 999.5) {
        value /= 1000;
        unit++;
    }
    return tool_format("%.3g %s", value, units[unit]);
}

char *format_value(const char *unit, uint64_t value)
{
    const struct display_unit *scaled = find_display_unit(unit);
    char count[COUNT_STRING_SIZE];

    if (strcmp(unit, "ns") == 0)
        return format_duration(value);
    if (scaled)
        return tool_format("%.*f %s", scaled->digit_count, (double)value / scaled->divisor,
                           scaled->name);
    return tool_format("%s%s", format_count(count, value), strcmp(unit, "bytes") ? "" : " B");
}

const char *get_event_label(const struct report *report, size_t event)
{
    return pmc__report_get_label(report, nullptr, event);
}

char *format_metric_title(const struct report *report, size_t metric)
{
    const char *unit = get_item_string(report->metrics, metric, "unit");
    const char *scope = get_item_string(report->metrics, metric, "scope");

    return tool_format(*unit || *scope ? "%s (%s%s%s)" : "%s",
                       get_item_string(report->metrics, metric, "name"), unit,
                       *unit && *scope ? ", " : "", scope);
}

const char *get_end_cause(const struct process *process)
{
    const char *signal_name = get_json_string(process->metadata, "signal");

    return *signal_name ? signal_name : get_json_string(process->metadata, "end");
}

struct ending describe_ending(const struct process *processes, size_t count)
{
    struct ending ending = {tool_check_alloc(strdup(""))};
    json_t *seen = tool_check_alloc(json_object());

    for (size_t p = 0; p < count; p++) {
        const char *cause = get_end_cause(&processes[p]);
        ending.is_incomplete |= pmc__report_is_incomplete(&processes[p]);
        if (*cause && !json_object_get(seen, cause))
            tool_append_format(&ending.causes, *ending.causes ? " %s" : "%s", cause);
        json_object_set(seen, cause, json_true());
    }
    json_decref(seen);
    return ending;
}

char *format_run(const struct report *report)
{
    struct ending ending = describe_ending(report->processes, report->process_count);
    const char *id = pmc__report_get_run(report);
    char *line = tool_format(*id ? "run %s" : "%s", id);

    if (*ending.causes && strcmp(ending.causes, "running") != 0)
        tool_append_format(&line, "%send: %s", *line ? ", " : "", ending.causes);
    if (ending.is_incomplete)
        tool_append_format(&line, "%sINCOMPLETE", *line ? ", " : "");
    free(ending.causes);
    return line;
}

char *format_command(const json_t *argv)
{
    char *command = tool_check_alloc(strdup(""));

    for (size_t i = 0; i < json_array_size(argv); i++)
        if (json_is_string(json_array_get(argv, i)))
            tool_append_format(&command, "%s%s", i ? " " : "",
                               json_string_value(json_array_get(argv, i)));
    return command;
}

static char *format_machine(const struct report *report, const json_t *metadata)
{
    size_t process_count = report->process_count, host_count = json_object_size(report->host_ids);
    uint64_t thread_count = 0;

    for (size_t p = 0; p < process_count; p++)
        for (size_t t = 0; t < report->processes[p].thread_count; t++) {
            json_int_t joined = report->processes[p].threads[t].joined;
            thread_count += joined > 0 ? (uint64_t)joined : 1;
        }
    bool has_ranks = report->ranks || (process_count && report->processes->rank != NO_RANK);
    const char *noun = has_ranks ? (process_count == 1 ? "rank" : "ranks")
                                 : (process_count == 1 ? "process" : "processes");
    char *line =
        tool_format("%zu %s, %" PRIu64 " thread%s, on %s", process_count, noun, thread_count,
                    thread_count == 1 ? "" : "s", get_json_string(metadata, "host"));
    if (host_count > 1)
        tool_append_format(&line, " and %zu more", host_count - 1);
    tool_append_format(&line, " (%s)", get_json_string(metadata, "cpu"));
    char *run = format_run(report);
    tool_append_format(&line, *run ? "; %s" : "%s", run);
    free(run);
    return line;
}

void append_line(json_t *lines, char *line)
{
    char *printable = escape_unprintable(line);

    json_array_append_new(lines, tool_check_alloc(json_string(printable)));
    free(printable);
    free(line);
}

json_t *create_heading(const struct report *report)
{
    const json_t *metadata = report->process_count ? report->processes[0].metadata : nullptr;
    json_t *heading = tool_check_alloc(json_array());

    append_line(heading, format_command(json_object_get(metadata, "command")));
    append_line(heading, format_machine(report, metadata));
    return heading;
}
