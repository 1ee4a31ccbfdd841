/* A formula that parses gives a finite value or PMC_NOT_COUNTED, and the same value after export.
 */
#include "definitions/formula.h"

#include <math.h>
#include <pmcapi.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static double compute_metric(const struct pmc_metric *metric)
{
    struct pmc_value counts[FORMULA_EVENT_LIMIT] = {};
    struct pmc_metric_value value;

    for (size_t i = 0; i < metric->event_count; i++)
        counts[i].value = i + 1;
    if (pmc_metric_compute(metric, metric->events, counts, metric->event_count, 7, &value) != 0 ||
        !isfinite(value.value) != (value.status == PMC_NOT_COUNTED))
        abort();
    return isnan(value.value) ? -1 : value.value;
}

/* Pruning keeps a valid formula valid. It keeps the value of one that has no event. */
static void check_pruning(char *text, const struct pmc_metric *metric)
{
    struct pmc_metric *pruned;

    if (pmc__formula_prune(text) != 0 || pmc_metric_create(&pruned, "m", nullptr, text) != 0 ||
        (metric->event_count == 0 && compute_metric(pruned) != compute_metric(metric)))
        abort();
    pmc_metric_destroy(pruned);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct pmc_metric *metric = nullptr;
    struct pmc_metric *reimported = nullptr;

    if (text && pmc_metric_create(&metric, "m", nullptr, text) == 0) {
        double value = compute_metric(metric);
        char *exported = pmc_metric_export(metric);
        int error = exported ? pmc_metric_create(&reimported, "m", nullptr, exported) : PMC_ELIMIT;

        if (error ? error != PMC_ELIMIT : compute_metric(reimported) != value)
            abort();
        free(exported);
        check_pruning(text, metric);
    }
    pmc_metric_destroy(metric);
    pmc_metric_destroy(reimported);
    free(text);
    return 0;
}
