/* Turns a metric of the vendor tables into a formula over this machine's events. */
#ifndef PMC_LIB_EVENT_VENDOR_METRIC_H
#define PMC_LIB_EVENT_VENDOR_METRIC_H

#include "definitions/metric.h"
#include "topology/vendor_table.h"

struct vendor_context {
    struct vendor_table table;
    size_t core_type;
    const char *pmu; /* the core PMU to which the metric's events are restricted, or null */
};

/* `parent` is as in struct pmc_metric. A metric that cannot be used here is created too, with its
 * reason. */
[[nodiscard]] int pmc__vendor_metric_create(struct metric **metric,
                                            const struct vendor_context *context,
                                            const union vendor_record *record, const char *name,
                                            const char *parent);

#endif
