/* A metric with its parsed formula. */
#ifndef PMC_LIB_DEFINITIONS_METRIC_H
#define PMC_LIB_DEFINITIONS_METRIC_H

#include "definitions/formula.h"

#include <pmcapi/metric.h>

struct metric {
    struct pmc_metric info; /* first, so that a pointer to it converts to the whole struct */
    struct formula formula;
    const char *reason;      /* why this machine cannot compute it, or null */
    bool is_imported;        /* from the vendor tables */
    bool is_ungrouped;       /* its events need not, and usually cannot, be scheduled together */
    bool needs_all_packages; /* it divides by the number of packages or dies */
};

static inline const struct metric *get_metric_container(const struct pmc_metric *metric)
{
    return (const struct metric *)metric;
}

/* Copies `prototype` and its strings, and parses info.formula unless there is a reason. The caller
 * frees *metric with pmc_metric_destroy(), which also frees its alternatives. */
[[nodiscard]] int pmc__metric_create(struct metric **metric, const struct metric *prototype);

/* The state of one evaluation. Call begin, then add for each event in the order of the formula,
 * then finish. */
struct metric_accumulator {
    struct formula_input input;
    size_t count;
    struct pmc_metric_value value; /* only the status and the coverage are valid before finish */
};

void pmc__metric_begin(struct metric_accumulator *accumulator);
void pmc__metric_add_count(struct metric_accumulator *accumulator, const struct pmc_value *count);
struct pmc_metric_value pmc__metric_finish(struct metric_accumulator *accumulator,
                                           const struct pmc_metric *metric, uint64_t elapsed_ns);

/* Returns PMC_EUNAVAIL if the metric has a reason, or needs a constant that this machine lacks.
 * Otherwise it determines the constants, which may take milliseconds, so that no read has to. */
int pmc__metric_prepare(const struct pmc_metric *metric);

#endif
