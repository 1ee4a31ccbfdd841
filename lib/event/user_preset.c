/* A user-defined preset: a sum of integer multiples of events, resolved when it is defined. */
#include "definitions/names.h"
#include "event/catalog.h"
#include "event/resolve.h"
#include "util/error.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Leaves 43 bits of a sum for the counts. */
constexpr int WEIGHT_LIMIT = 1 << 20;

static int fail_weight_limit(const char *operand)
{
    return pmc__fail(PMC_ELIMIT, "the weight of %s is above %d", operand, WEIGHT_LIMIT);
}

static int get_weight(int64_t *weight, const struct formula *formula, size_t event)
{
    struct formula_input input = {};

    input.events[event] = 1;
    double value = pmc__formula_evaluate(formula, &input);
    if (value == 0 || value != rint(value))
        return pmc__fail(PMC_EINVAL, "the weight of %s must be a non-zero integer; use a metric",
                         formula->events[event]);
    if (fabs(value) > (double)WEIGHT_LIMIT)
        return fail_weight_limit(formula->events[event]);
    *weight = (int64_t)value;
    return 0;
}

static int add_to_sum(struct event *sum, const struct event *event, int64_t weight)
{
    if (event->modes != MODE_DEFAULT)
        return pmc__fail(PMC_EINVAL, "%s: put the modes where the preset is used, as in %s:k",
                         event->name, sum->name);
    if (sum->term_count > 0 && (strcmp(sum->unit, event->unit) != 0 || sum->scale != event->scale))
        return pmc__fail(PMC_EINVAL, "%s differs from the other events in unit; use a metric",
                         event->name);
    sum->unit = event->unit;
    sum->scale = event->scale;
    int error = pmc__event_add_terms(sum, event, weight);
    for (size_t i = 0; !error && i < sum->term_count; i++)
        if (llabs(sum->terms[i].weight) > WEIGHT_LIMIT)
            error = fail_weight_limit(event->name);
    return error;
}

static int set_unavailable(struct user_preset *preset, int error, const char *reason)
{
    if (preset->reason)
        return 0;
    preset->error = error;
    return pmc__replace_string(&preset->reason, reason);
}

static int add_operand(struct user_preset *preset, const struct catalog *catalog,
                       const char *operand, int64_t weight)
{
    const struct entry *entry =
        pmc__catalog_find(catalog, ENTRY_PRESET, pmc__translate_papi_name(operand));
    struct event *event;

    if (entry && entry->preset.reason)
        return set_unavailable(preset, entry->preset.error, entry->preset.reason);
    if (entry)
        return add_to_sum(preset->event, entry->preset.event, weight);

    int error = pmc__event_resolve(&event, operand);
    if (error)
        return pmc__is_unavailable_error(error) ? set_unavailable(preset, error, pmc_last_error())
                                                : error;
    error = add_to_sum(preset->event, event, weight);
    pmc__event_free(event);
    return error;
}

int pmc__user_preset_create(struct user_preset *preset, const struct catalog *catalog,
                            const char *name, const char *description,
                            const struct formula *formula)
{
    *preset = (struct user_preset){};
    int error = pmc__event_create(&preset->event, name, MODE_DEFAULT);
    if (!error)
        error = pmc__event_set_names(preset->event, name, description);
    for (size_t i = 0; !error && i < formula->event_count; i++) {
        int64_t weight = 0;

        error = get_weight(&weight, formula, i);
        if (!error)
            error = pmc__append_formula_term(&preset->event->formula, weight, formula->events[i]);
        if (!error)
            error = add_operand(preset, catalog, formula->events[i], weight);
    }
    if (error) {
        pmc__event_free(preset->event);
        free(preset->reason);
    }
    return error;
}
