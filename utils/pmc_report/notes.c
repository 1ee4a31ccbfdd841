/* Checks that the processes of a report are complete and consistent, and words the notes. */
#include "format.h"
#include "run.h"

#include <string.h>

constexpr size_t MAX_LISTED_RANGES = 20;
constexpr json_int_t NS_PER_S = 1'000'000'000;

static void note_missing_ranks(json_t *notes, const struct summary *summary)
{
    struct rank_range range = {};
    json_int_t missing_count = 0;
    char *list = nullptr;

    for (size_t i = 0; pmc__summary_next_missing_ranks(summary, &range); i++) {
        missing_count += range.last - range.first + 1;
        if (i == MAX_LISTED_RANGES)
            tool_append_format(&list, ", ...");
        if (i < MAX_LISTED_RANGES)
            tool_append_format(&list, range.first == range.last ? "%s%lld" : "%s%lld-%lld",
                               i ? ", " : "", range.first, range.last);
    }
    if (list) {
        char *line = tool_format("missing rank%s %s", missing_count > 1 ? "s" : "", list);
        if (summary->report->ranks)
            tool_append_format(&line, " (%lld of %lld)", missing_count, summary->report->ranks);
        tool_append_format(&line,
                           ": no file was given, the process was killed, or no region began there");
        append_line(notes, line);
    }
    free(list);
}

static void note_duplicates(json_t *notes, const struct report *report)
{
    if (json_object_size(report->runs) > 1)
        append_line(notes, tool_format("the totals are the sum of %zu runs",
                                       json_object_size(report->runs)));
    if (report->has_conflicting_ranks)
        append_line(notes, tool_format("the files are from jobs with different numbers of ranks"));
    if (report->duplicate_count)
        append_line(notes,
                    tool_format("%zu %s in more than one file; only the latest record was used",
                                report->duplicate_count,
                                report->duplicate_count > 1 ? "processes are" : "process is"));
    for (size_t p = 1; p < report->process_count; p++) {
        json_int_t rank = report->processes[p].rank;
        if (rank != NO_RANK && rank == report->processes[p - 1].rank) {
            append_line(notes, tool_format("rank %lld appears more than once, so the totals are "
                                           "the sum of several programs or runs",
                                           rank));
            return;
        }
    }
}

/* Without a run identity, only the times can show that a file remains from an earlier run. Among
 * ranks, a process without one is a child, which may run at any time. */
static void note_disjoint_times(json_t *notes, const struct report *report)
{
    const char *run = pmc__report_get_run(report);
    const struct process *first_to_end = nullptr, *last_to_start = nullptr;
    json_int_t first_end = 0, last_start = 0;

    if (json_object_size(report->runs) > 1 ||
        (*run && strncmp(run, JOB_RUN_PREFIX, strlen(JOB_RUN_PREFIX)) != 0))
        return;
    for (size_t p = 0; p < report->process_count; p++) {
        const struct process *process = &report->processes[p];
        json_int_t start = get_json_integer(process->metadata, "start_time");
        json_int_t elapsed_ns = get_json_integer(process->metadata, "elapsed_ns");
        if (start <= 0 || start > UINT32_MAX ||
            (process->rank == NO_RANK && report->processes->rank != NO_RANK))
            continue;
        json_int_t end = start + elapsed_ns / NS_PER_S + 2; /* both terms were rounded down */
        if (!first_to_end || end < first_end) {
            first_to_end = process;
            first_end = end;
        }
        if (start > last_start) {
            last_to_start = process;
            last_start = start;
        }
    }
    if (first_to_end && last_to_start && first_end <= last_start) {
        char *earlier = format_process(first_to_end), *later = format_process(last_to_start);
        append_line(notes, tool_format("the report of %s was written before %s began a region, so "
                                       "the files may be from different runs",
                                       earlier, later));
        free(earlier);
        free(later);
    }
}

static void note_mixed_events(json_t *notes, const struct report *report)
{
    for (size_t e = 0; e < json_array_size(report->events); e++) {
        const char *label;
        json_t *unused;
        char *list = nullptr;
        json_object_foreach (json_object_get(json_array_get(report->events, e), "mixed"), label,
                             unused)
            tool_append_format(&list, list ? " and as %s" : "%s", label);
        if (list)
            append_line(notes, tool_format("%s was counted as %s, so a sum over both kinds is an "
                                           "estimate; count the same modes everywhere",
                                           pmc__report_get_event_name(report, e), list));
        free(list);
    }
}

/* `groups` maps the text of each note to [index of its first process, process count, total
 * "times"]. */
static void add_to_group(json_t *groups, const char *message, size_t process_index,
                         json_int_t count)
{
    json_int_t first = (json_int_t)process_index, process_count = 0;
    double times = 0;

    json_unpack(json_object_get(groups, message), "[IIf]", &first, &process_count, &times);
    json_object_set_new(groups, message,
                        json_pack("[IIf]", first, process_count + 1, times + (double)count));
}

/* Returns nullptr if the process ended normally. */
static char *format_ending_note(const struct process *process)
{
    const char *cause = get_end_cause(process);

    if (pmc__report_is_incomplete(process))
        return tool_format("the report is incomplete: it was written while the program ran, and "
                           "later calls are missing");
    if (!*cause || strcmp(cause, "exit") == 0 || strcmp(cause, "MPI_Finalize") == 0)
        return nullptr;
    return tool_format("the program was ended by %s; the report has every call that had finished",
                       cause);
}

static json_t *group_process_notes(const struct report *report)
{
    json_t *groups = tool_check_alloc(json_object());

    for (size_t p = 0; p < report->process_count; p++) {
        const json_t *records = json_object_get(report->processes[p].metadata, "notes");
        char *ending = format_ending_note(&report->processes[p]);
        if (ending)
            add_to_group(groups, ending, p, 1);
        free(ending);
        for (size_t i = 0; i < json_array_size(records); i++)
            add_to_group(groups, get_item_string(records, i, "text"), p,
                         get_json_integer(json_array_get(records, i), "times"));
    }
    return groups;
}

static void add_process_notes(json_t *notes, const struct report *report)
{
    json_t *groups = group_process_notes(report), *group;
    const char *message;

    json_object_foreach (groups, message, group) {
        json_int_t first, process_count;
        double times;
        json_unpack(group, "[IIf]", &first, &process_count, &times);
        bool is_everywhere = (size_t)process_count >= report->process_count;
        char *line = is_everywhere ? nullptr : format_process(&report->processes[first]);
        if (!is_everywhere && process_count > 1)
            tool_append_format(&line, " and %lld of the others", process_count - 1);
        tool_append_format(&line, "%s%s", is_everywhere ? "" : ": ", message);
        if (times > (double)process_count)
            tool_append_format(&line, " (%.0f times)", times);
        append_line(notes, line);
    }
    json_decref(groups);
}

json_t *collect_notes(const struct summary *summary)
{
    json_t *notes = tool_check_alloc(json_array());

    note_missing_ranks(notes, summary);
    note_duplicates(notes, summary->report);
    note_disjoint_times(notes, summary->report);
    note_mixed_events(notes, summary->report);
    add_process_notes(notes, summary->report);
    return notes;
}
