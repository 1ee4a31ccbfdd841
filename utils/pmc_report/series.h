/* The values of each region over repeated runs, for --compare and --scaling. */
#ifndef PMC_UTILS_PMC_REPORT_SERIES_H
#define PMC_UTILS_PMC_REPORT_SERIES_H

#include "format.h"
#include "run.h"

/* All zero is a value that no run counted. */
struct sample {
    long double mean;
    double squared_deviations; /* their sum */
    uint32_t count;            /* of the runs that have a value */
    enum pmc_status status;    /* the worst of those runs */
};

void add_to_sample(struct sample *sample, long double value, enum pmc_status status);

/* The quantities are "time" and the events that the first run counted. */
constexpr size_t TIME_QUANTITY = 0;
struct series_quantity {
    char *name, *label, *unit;
    bool is_sum; /* over the ranks, so it grows with their number */
};

struct series_region {
    struct sample calls;
    struct sample *values; /* for each quantity */
};

/* All zero is a series without runs. */
struct series {
    struct report tree; /* has only the regions, which are those of all runs */
    struct series_region *regions;
    size_t region_count;
    struct series_quantity *quantities;
    size_t quantity_count;
    size_t run_count, process_count;
    struct sample elapsed_ns;
    char *run_ids;        /* with spaces between */
    char *description;    /* format_run() of each run */
    struct ending ending; /* of all runs */
};

/* Exits if `run` has another number of processes than the earlier runs. */
void add_run_to_series(struct series *series, struct run *run, const struct view *view);
void free_series(struct series *series);

/* Returns series->quantity_count if there is no quantity `name`. */
size_t find_series_quantity(const struct series *series, const char *name);

/* Returns an empty sample for region 0. */
struct sample get_sample(const struct series *series, uint32_t region, size_t quantity);

/* match.c: returns, for each region of `series`, the index of the same region in `other`, or 0.
 * Names that differ only in a line number or an address can match. The caller frees the result. */
uint32_t *match_regions(const struct series *series, const struct series *other);

#endif
