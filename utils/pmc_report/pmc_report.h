/* The options of a view, and the output formats. All functions of pmc_report exit if out of memory.
 */
#ifndef PMC_UTILS_PMC_REPORT_H
#define PMC_UTILS_PMC_REPORT_H

#include "common/text.h"
#include "common/tool.h"
#include "report/summary.h"

enum format { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON, FORMAT_HTML, FORMAT_TRACE };

/* What each additional line of a region describes. */
enum breakdown { BREAKDOWN_NONE, BREAKDOWN_RANK, BREAKDOWN_THREAD, BREAKDOWN_HOST };

struct view {
    enum format format;
    enum breakdown breakdown;
    bool exclusive; /* exclude the nested regions from the counts */
    bool is_flat;   /* merge the regions of each name */
    bool has_full_names;
    uint32_t max_depth;
    size_t top_count;        /* 0 shows all regions */
    const char *sort_column; /* may be nullptr */
    size_t width;            /* of text, in terminal columns */
    FILE *out;
};

static inline struct count_value select_count(const struct view *view,
                                              const struct event_total *sum)
{
    return view->exclusive ? sum->self : sum->all;
}

struct threshold {
    const char *quantity; /* "time" or an event name */
    double percent;
};

struct source {
    char **paths; /* files, directories, or "-" for stdin */
    size_t path_count;
    const char *selection; /* of a run: its identity, "latest", "all" or nullptr */
    const char *option;    /* that sets `selection` */
};

struct run;
struct overview;
struct roofline;

/* `roofline` may be nullptr. */
void print_text(struct run *run, const struct view *view, const struct overview *overview,
                const struct roofline *roofline);
void print_html(struct run *run, const struct view *view, const struct overview *overview,
                const struct roofline *roofline);
void print_csv(struct run *run, const struct view *view);

/* Returns false if a region grew by more than a threshold. */
bool print_comparison(const struct source *old, const struct source *new, const struct view *view,
                      const struct threshold *thresholds, size_t threshold_count);

void print_scaling(const struct source *source, const struct view *view);

/* Adds to `report` the metrics and groups in the comma-separated `list`, after it has loaded the
 * definitions file `path`. If `list` is nullptr, adds those metrics of the file for which `report`
 * has the events. `path` may be nullptr. */
void apply_definitions(struct report *report, const char *path, const char *list);

#endif
