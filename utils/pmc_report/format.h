/* The strings that several output formats share. The caller frees the results of the format_ and
 * shorten_ functions. */
#ifndef PMC_UTILS_PMC_REPORT_FORMAT_H
#define PMC_UTILS_PMC_REPORT_FORMAT_H

#include "pmc_report.h"

/* format.c */

/* Returns "outer/inner". A slash or a backslash in a name is escaped with a backslash. */
char *format_path(const struct report *report, uint32_t region);

static inline const char *get_host_name(const struct process *process)
{
    return get_json_string(process->metadata, "host");
}

/* Returns "rank 3", or "pid 812" for a process that has no rank. */
char *format_process(const struct process *process);

/* Returns "rank 3, thread 1", without the process or the thread if there is only one. */
char *format_thread(const struct report *report, const struct process *process,
                    const struct thread *thread);

char *format_duration(uint64_t ns);

/* Returns three significant digits and a unit, as in "1.25 MB". */
char *format_bytes(uint64_t bytes);

/* Formats a value of an event according to its `unit`. */
char *format_value(const char *unit, uint64_t value);

/* Returns the event's name, with its modes, source and scope if they are not the default. */
const char *get_event_label(const struct report *report, size_t event);

/* Returns the metric's name, with its unit and scope if it has them. */
char *format_metric_title(const struct report *report, size_t metric);

/* Joins the arguments with spaces. */
char *format_command(const json_t *argv);

/* How processes ended. */
struct ending {
    char *causes; /* the distinct signals or values of "end", with spaces between; "" if unknown */
    bool is_incomplete;
};

/* Returns the signal's name, or the value of "end", or "" in a file of version 0.1. */
const char *get_end_cause(const struct process *process);
struct ending describe_ending(const struct process *processes, size_t count);

/* Returns "run ID, end: SIGTERM running, INCOMPLETE", without the parts that are unknown. */
char *format_run(const struct report *report);

/* Appends a printable copy of `line` to the array `lines`, and frees `line`. */
void append_line(json_t *lines, char *line);

/* Returns a new array of two strings: the command, and the job's size, machine and run. */
json_t *create_heading(const struct report *report);

/* names.c */

/* The end of a name such as "omp parallel f (app.c:12)" or "omp parallel f+0x4c". */
struct location {
    size_t offset;        /* of " (" or "+0x"; the length of the name if it has neither */
    size_t number_offset; /* of the line number or the address; likewise */
    uint64_t number;
};

struct location find_location(const char *name);

/* Replaces the middle of the printable `string` with "..." if it is wider than `width`. */
char *shorten_string(const char *string, size_t width);

/* Returns a printable name that is at most `width` columns wide, or the full name if `width` is
 * SIZE_MAX. An OpenMP construct loses the return type, template arguments and parameters of its C++
 * function even if it would fit. */
char *shorten_name(const char *name, size_t width);

#endif
