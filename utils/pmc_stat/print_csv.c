/* Prints the report as CSV, with one record for each value. */
#include "report.h"

#include <string.h>

constexpr size_t MAX_ROW_PREFIX_SIZE = 256;
constexpr size_t NUMBER_SIZE = 32;

/* The fields of a column that are the same in every row, with their commas. */
struct column_template {
    char *before_value; /* kind and name */
    char *unit;
    char *last_fields;       /* modes, source and label */
    char *after_exact_value; /* all that follows a single exact value */
};

static char *format_field(const char *prefix, const char *field, const char *suffix)
{
    char *quoted = format_csv_field(field);
    char *string = TOOL_ALLOCATE(char, strlen(prefix) + strlen(quoted) + strlen(suffix));

    stpcpy(stpcpy(stpcpy(string, prefix), quoted), suffix);
    free(quoted);
    return string;
}

static struct column_template create_template(const struct column *column)
{
    const struct pmc_event_info *event = column->event;
    const char *kind = event ? ",event," : column->metric ? ",metric," : ",time,";
    char *source = tool_format(",%s,%s,", event ? event->modes : "", event ? event->component : "");
    struct column_template template = {format_field(kind, column->name, ","),
                                       format_field(",", column->unit, ","),
                                       format_field(source, column->label, ",")};

    template.after_exact_value =
        tool_format("%s%s,1,%s\n", template.unit, pmc_status_name(PMC_EXACT), template.last_fields);
    free(source);
    return template;
}

static void free_template(struct column_template *template)
{
    free(template->before_value);
    free(template->unit);
    free(template->last_fields);
    free(template->after_exact_value);
}

/* fprintf() takes several times longer. */
static void print_integer(uint64_t value, FILE *out)
{
    char digits[NUMBER_SIZE];
    size_t first = sizeof digits;

    do
        digits[--first] = (char)('0' + value % 10);
    while (value /= 10);
    for (; first < sizeof digits; first++)
        putc_unlocked(digits[first], out);
}

/* Prints all of the record after its time and part. */
static void print_record(const struct report *report, const struct column *column,
                         const struct column_template *template, const struct stats *stats,
                         FILE *out)
{
    fputs_unlocked(template->before_value, out);
    if (stats->run_count == 1 && column->event)
        print_integer(stats->last_count, out);
    else if (stats->run_count && stats->mean == 0)
        print_integer(0, out);
    else if (stats->run_count)
        fprintf(out, "%.15g", stats->mean);
    if (stats_is_single_exact(stats)) {
        fputs_unlocked(template->after_exact_value, out);
        return;
    }
    fputs_unlocked(template->unit, out);
    fputs_unlocked(report_get_status_name(report, stats), out);
    if (stats->coverage == 1) /* the common case, and %g is slow */
        fputs_unlocked(",1,", out);
    else
        fprintf(out, ",%.6g,", stats->coverage);
    if (stats->run_count > 1)
        fprintf(out, "%.6g", stats_get_stddev(stats));
    fputs_unlocked(template->last_fields, out);
    if (report->execs && report->execs->reason && column->event &&
        is_removed_at_exec(column->event))
        write_csv_field(out, "", report->execs->reason);
    putc_unlocked('\n', out);
}

static void print_row(const struct report *report, const struct column_template *templates,
                      const char *time, const struct row *row, FILE *out)
{
    char prefix[MAX_ROW_PREFIX_SIZE];

    snprintf(prefix, sizeof prefix, "%s,%s%s", time, row->object.name ?: "total",
             row->object.flags & PMC_OBJECT_DESCENDANTS ? "+" : "");
    for (size_t i = 0; i < report->columns->count; i++) {
        fputs_unlocked(prefix, out);
        print_record(report, &report->columns->items[i], &templates[i], &row->stats[i], out);
    }
}

static void print_elapsed_time(const struct report *report, const char *time, FILE *out)
{
    char name[] = "elapsed";
    struct column column = {name, "ns", .label = name};
    struct column_template template = create_template(&column);

    fprintf(out, "%s,total", time);
    print_record(report, &column, &template, &report->elapsed_ns, out);
    free_template(&template);
}

void print_csv(const struct report *report, bool is_first, FILE *out)
{
    size_t column_count = report->columns->count;
    struct column_template *templates = TOOL_ALLOCATE(struct column_template, column_count);
    char time[NUMBER_SIZE] = "";

    for (size_t i = 0; i < column_count; i++)
        templates[i] = create_template(&report->columns->items[i]);
    if (report->interval)
        snprintf(time, sizeof time, "%.6f", (double)report->end_ns / 1e9);
    if (is_first)
        fputs("time,part,kind,name,value,unit,status,coverage,stddev,modes,source,label,reason\n",
              out);
    for (size_t i = 0; i < report->part_count; i++)
        print_row(report, templates, time, &report->parts[i], out);
    print_row(report, templates, time, &report->total, out);
    if (!report->options->simulate)
        print_elapsed_time(report, time, out);
    for (size_t i = 0; i < column_count; i++)
        free_template(&templates[i]);
    free(templates);
}
