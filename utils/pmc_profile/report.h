/* The result of a sampled or simulated run, and its output formats. All strings are interned. */
#ifndef PMC_PROFILE_REPORT_H
#define PMC_PROFILE_REPORT_H

#include "folded.h"
#include "options.h"
#include "task.h"

#include <pmcapi.h>
#include <stdio.h>

constexpr int MAX_EVENTS = 32;
constexpr int MAX_NOTES = 16;

/* Identifies a row. A member by which the report is not split is zero. */
struct row_key {
    const struct task *task;
    const char *function, *module, *file;
    uint64_t start; /* distinguishes static functions of the same name */
    unsigned line;
};

struct row {
    struct row_key key;
    uint64_t samples;
    uint64_t inclusive;     /* with -g: the events of the stacks that contain this row */
    const void *last_stack; /* the last stack that was added to `inclusive` */
    uint64_t values[];      /* one for each event */
};

struct report {
    struct report_event {
        const char *name, *modes, *unit;
        uint64_t total;
    } events[MAX_EVENTS]; /* rows are sorted by the first */
    size_t event_count;
    bool simulated;
    unsigned simulation_errors;       /* enum simulation_error */
    struct pmc_sampler_info sampling; /* its strings are not valid */
    struct hash_table rows;
    struct folded stacks; /* empty without -g and --folded */
    struct tasks tasks;
    const char *notes[MAX_NOTES];
    size_t note_count;
};

void report_free(struct report *report);

/* Events are added before any row. */
void report_add_event(struct report *report, const char *name, const char *modes, const char *unit);
struct row *report_get_row(struct report *report, const struct row_key *key);
void report_add_counts(struct report *report, const struct row_key *key, uint64_t samples,
                       const uint64_t *values);
[[gnu::format(printf, 2, 3)]] void report_add_note(struct report *report, const char *format, ...);

/* Returns the rows in descending order, of which *count are to be shown. The caller frees the
 * array. */
const struct row **report_sort_rows(const struct report *report, size_t max_count, size_t *count);

const char *report_get_status_name(const struct report *report);
double report_get_percent(const struct report *report, uint64_t events);

void report_write_text(const struct report *report, const struct options *options, FILE *out);
void report_write_call_tree(const struct report *report, FILE *out);
void report_write_json(const struct report *report, const struct options *options, FILE *out);

#endif
