/* The results that pmc_stat prints, for one run, several runs or one interval. */
#ifndef PMC_STAT_REPORT_H
#define PMC_STAT_REPORT_H

#include "common/text.h"
#include "common/tool.h"
#include "count/count.h"
#include "exec_watch.h"
#include "options.h"

/* The running statistics of one quantity, over the runs in which it was counted. */
struct stats {
    unsigned run_count;
    double mean, squared_deviations;
    uint64_t last_count; /* a double cannot hold every count */
    uint64_t last_running_ns;
    double coverage; /* the minimum over the runs */
    status_mask statuses;
};

/* Whether the value is a single exact reading, as nearly all values of a large report are. */
static inline bool stats_is_single_exact(const struct stats *stats)
{
    return stats->run_count == 1 && stats->statuses == get_status_bit(PMC_EXACT) &&
           stats->coverage == 1;
}

void stats_add(struct stats *stats, double value, enum pmc_status status, double coverage);

/* Returns the sample standard deviation, or 0 for fewer than two runs. */
double stats_get_stddev(const struct stats *stats);

struct row {
    struct pmc_object object; /* owns `name` and `command`; all zero for the total */
    struct stats *stats;      /* for each column */
};

/* A column is an event or a metric. */
struct column {
    const char *name, *unit;
    const struct pmc_event_info *event; /* nullptr for a metric */
    const struct pmc_metric *metric;    /* nullptr for an event */
    char *label; /* `name`, with what the value covers if that is not the default */
};

/* The events come first. */
struct columns {
    struct column *items;
    size_t count, event_count;
    const char **event_names;
};

void columns_add_event(struct columns *columns, const struct pmc_event_info *event);

/* Returns the index of the event with this name or canonical name, or SIZE_MAX. */
size_t columns_find_event(const struct columns *columns, const char *name);

/* Sets the labels. Call it once, after all columns are added. */
void columns_set_labels(struct columns *columns);
void columns_free(struct columns *columns);

/* Does nothing if a metric of that name is present. */
void columns_add_metric(struct columns *columns, const struct pmc_metric *metric);

/* Adds each metric that can be computed from the events, if `is_eligible` is nullptr or accepts it.
 */
void columns_add_implied_metrics(struct columns *columns,
                                 bool (*is_eligible)(const struct pmc_metric *metric));

constexpr size_t MAX_NOTES = 8;

/* Warnings about the results. */
struct notes {
    char *items[MAX_NOTES];
    size_t count;
};

/* Takes ownership of `message`, which may be nullptr. A duplicate is dropped. */
void notes_add(struct notes *notes, char *message);

struct report {
    const struct options *options;
    const struct columns *columns;
    struct row total;
    struct row *parts; /* the breakdown, sorted by object id */
    size_t part_count;
    struct stats elapsed_ns, user_ns, system_ns; /* the last two are the command's CPU times */
    uint64_t interval;                           /* numbered from 1; 0 for the totals */
    uint64_t end_ns;                             /* the end of the interval, since the start */
    const struct exec_watch *execs; /* lowers the status of added values; may be nullptr */
    unsigned simulation_errors;     /* enum simulation_error, of any run */
    struct notes notes;
};

struct report report_create(const struct options *options, const struct columns *columns);
void report_free(struct report *report);

const char *report_get_status_name(const struct report *report, const struct stats *stats);

/* `parts` may be nullptr, and `elapsed_ns` is 0 for a simulation. */
void report_add_run(struct report *report, const struct pmc_value *totals,
                    const pmc_breakdown *parts, uint64_t elapsed_ns);

/* These print a report in each format. The CSV or table header is printed with the first. */
void print_table(const struct report *report, bool is_first, FILE *out);
void print_json(const struct report *report, FILE *out);
void print_csv(const struct report *report, bool is_first, FILE *out);
void print_perf(const struct report *report, FILE *out);

/* Prints the report in the format of report->options. */
void print_report(const struct report *report, FILE *out);

#endif
