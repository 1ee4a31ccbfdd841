/* The views of pmc_avail. Each prints to stdout and returns the exit status. */
#ifndef PMC_UTILS_PMC_AVAIL_AVAIL_H
#define PMC_UTILS_PMC_AVAIL_AVAIL_H

#include "common/table.h"
#include "common/text.h"
#include "common/tool.h"
#include "util/compiler.h"

#include <pmcapi.h>
#include <stdlib.h>
#include <string.h>

struct request {
    struct pmc_set_opts set;
    unsigned kinds; /* enum pmc_event_kind */
    bool all;
    bool json;
    char *const *search_terms; /* null-terminated */
};

int show_events(const struct request *request);
int show_metrics(const struct request *request);
int show_event(const struct request *request, const char *name);
int show_fit(const struct request *request, const char *list);

/* --check: counts loops with known event counts. Fails if an event opens but counts incorrectly. */
int run_checks(bool json);

/* --import: writes the index of the vendor tables in `source`. */
int import_tables(const char *source, bool json);

/* machine_summary.c */

void print_machine_summary(void);
void write_machine_json(struct json_writer *json);

/* output.c */

/* Whether each search term of `request` occurs in one of the null-terminated `strings`. */
bool matches_search_terms(const struct request *request, const char *const *strings);

/* Prints `label`, and the formatted value word-wrapped beside it. Prints nothing if it is empty. */
[[gnu::format(printf, 2, 3)]] void print_field(const char *label, const char *format, ...);

/* Returns `reason` without a leading `name`, so that events can be grouped by equal reasons. The
 * caller frees the result. */
char *strip_event_name(const char *name, const char *reason);

const char *get_validation_label(const struct pmc_event_info *info);

/* A table of available events. */
struct table *event_table_create(void);
void event_table_add(struct table *table, const struct pmc_event_info *info, const char *aliases);

/* Writes "available" and, if `reason` is not null, "reason". */
void write_availability_json(struct json_writer *json, const char *reason);

/* Writes an event as an array element. `aliases` is comma-separated. If `was_opened` is false,
 * "available" is null. */
void write_event_json(struct json_writer *json, const struct pmc_event_info *info,
                      const char *aliases, bool was_opened);

#endif
