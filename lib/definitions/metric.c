/* Creates, evaluates and exports one metric. */
#include "definitions/metric.h"

#include "util/compiler.h"
#include "util/error.h"
#include "util/pack.h"

#include <math.h>
#include <pmcapi/clock.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct formula *get_formula(const struct pmc_metric *metric)
{
    return &get_metric_container(metric)->formula;
}

int pmc__metric_create(struct metric **metric, const struct metric *prototype)
{
    struct metric parsed = *prototype;
    struct pmc_metric *info = &parsed.info;
    const char **const strings[] = {&info->name,    &info->unit,   &info->description,
                                    &info->formula, &info->parent, &parsed.reason};
    int error = parsed.reason ? 0 : pmc__formula_parse(&parsed.formula, info->formula);

    if (error)
        return error;
    info->events = (const char *const *)parsed.formula.events;
    info->event_count = parsed.formula.event_count;
    *metric = pmc__pack_strings(&parsed, sizeof parsed, strings, ARRAY_SIZE(strings));
    if (!*metric)
        pmc__formula_free(&parsed.formula);
    return *metric ? 0 : pmc__fail_memory();
}

int pmc_metric_create(struct pmc_metric **metric, const char *name, const char *unit,
                      const char *formula)
{
    struct metric *created;

    if (!metric || !name || !formula)
        return pmc__fail_static(
            PMC_EINVAL, "pmc_metric_create: argument 'metric', 'name' or 'formula' is NULL");
    *metric = nullptr;
    int error =
        pmc__metric_create(&created, &(struct metric){{name, unit ? unit : "", "", formula}});
    if (!error && created->formula.has_constants) {
        pmc_metric_destroy(&created->info);
        error = pmc__fail(PMC_EINVAL, "machine constants, such as #smt_on and has_event(), are "
                                      "valid only in a definitions file");
    }
    if (error)
        return pmc__fail(error, "metric %s: %s", name, pmc_last_error());
    *metric = &created->info;
    return 0;
}

void pmc_metric_destroy(struct pmc_metric *metric)
{
    while (metric) {
        struct metric *container = (struct metric *)metric;

        metric = (struct pmc_metric *)metric->alternative;
        pmc__formula_free(&container->formula);
        free(container);
    }
}

static double get_tsc_hz(void)
{
    return strcmp(pmc_ticks_describe()->source, "tsc") == 0 ? (double)pmc_ticks_hz() : NAN;
}

int pmc__metric_prepare(const struct pmc_metric *metric)
{
    if (get_metric_container(metric)->reason)
        return pmc__fail(PMC_EUNAVAIL, "%s", get_metric_container(metric)->reason);
    if (get_formula(metric)->uses_tsc && isnan(get_tsc_hz()))
        return pmc__fail(PMC_EUNAVAIL, "tsc_hz: this machine has no TSC of constant rate");
    return 0;
}

void pmc__metric_begin(struct metric_accumulator *accumulator)
{
    accumulator->count = 0;
    accumulator->input.calls = NAN;
    accumulator->value =
        (struct pmc_metric_value){.value = NAN, .coverage = 1, .status = PMC_EXACT};
}

void pmc__metric_add_count(struct metric_accumulator *accumulator, const struct pmc_value *count)
{
    enum pmc_status status = count->value == PMC_NO_VALUE ? PMC_NOT_COUNTED : count->status;

    accumulator->input.events[accumulator->count++] = (double)count->value;
    if (status > accumulator->value.status)
        accumulator->value.status = status;
    if (status != PMC_EXACT && count->coverage < accumulator->value.coverage)
        accumulator->value.coverage = count->coverage;
}

struct pmc_metric_value pmc__metric_finish(struct metric_accumulator *accumulator,
                                           const struct pmc_metric *metric, uint64_t elapsed_ns)
{
    const struct formula *formula = get_formula(metric);
    struct pmc_metric_value result = accumulator->value;

    accumulator->input.seconds = elapsed_ns ? (double)elapsed_ns / 1e9 : NAN;
    accumulator->input.tsc_hz = formula->uses_tsc ? get_tsc_hz() : NAN;
    if (result.status != PMC_NOT_COUNTED)
        result.value = pmc__formula_evaluate(formula, &accumulator->input);
    if (isnan(result.value))
        result.status = PMC_NOT_COUNTED;
    return result;
}

static int replace_tsc_hz(char **replacement, const char *name, void *)
{
    if (strcasecmp(name, "tsc_hz") != 0 || asprintf(replacement, "%.0f", get_tsc_hz()) >= 0)
        return 0;
    *replacement = nullptr;
    return pmc__fail_memory();
}

char *pmc_metric_export(const struct pmc_metric *metric)
{
    char *formula;

    if (!metric) {
        pmc__set_error_static("pmc_metric_export: argument 'metric' is NULL");
        return nullptr;
    }
    int error = pmc__metric_prepare(metric)
                    ?: pmc__formula_replace(&formula, metric->formula, replace_tsc_hz, nullptr);
    return error ? nullptr : formula;
}
