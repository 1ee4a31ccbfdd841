/* The changes between an old and a new series of runs. */
#ifndef PMC_UTILS_PMC_REPORT_COMPARE_H
#define PMC_UTILS_PMC_REPORT_COMPARE_H

#include "series.h"

enum side { OLD, NEW, SIDE_COUNT };

/* A quantity that both sides have. */
struct quantity {
    const char *name;
    size_t indexes[SIDE_COUNT]; /* in each series */
    bool is_time;
    bool is_per_process; /* it is divided by the number of processes, which differs */
    double max_percent;  /* infinity if there is no threshold */
};

struct change {
    struct count_value values[SIDE_COUNT]; /* the means over the runs */
    double percent;                        /* NaN unless both sides have a value */
    double noise_percent; /* half of its 95% confidence interval; NaN without repeated runs */
    bool is_over_threshold;
};

/* A region's index in each series, or 0 where it is absent. */
struct region_pair {
    uint32_t regions[SIDE_COUNT];
};

struct comparison {
    struct series sides[SIDE_COUNT];
    const struct view *view;
    struct quantity *quantities;
    size_t quantity_count;
    struct region_pair *pairs; /* the new regions in preorder, and then those that are gone */
    size_t pair_count;
    size_t check_count, failure_count;
};

/* compare.c */

struct change compute_change(const struct comparison *comparison, struct region_pair pair,
                             const struct quantity *quantity);
struct change compute_elapsed_change(const struct comparison *comparison);

static inline enum side get_named_side(struct region_pair pair)
{
    return pair.regions[NEW] ? NEW : OLD;
}

/* Returns the new path, or the old one if the region is gone. The caller frees it. */
char *format_pair_path(const struct comparison *comparison, struct region_pair pair);

/* compare_output.c */

void print_changes(const struct comparison *comparison);

#endif
