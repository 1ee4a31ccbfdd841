/* Computes a metric from counts that are identified by event name. */
#include "event/metric.h"

#include "definitions/names.h"
#include "event/resolve.h"
#include "util/error.h"

#include <math.h>
#include <string.h>

/* Maps all the names of an event to one spelling. ":u" is dropped from hardware events, because it
 * is their default mode. */
static const char *normalize_name(char buffer[EVENT_NAME_SIZE], const char *name)
{
    const char *modes = strrchr(name, ':');
    char stripped[EVENT_NAME_SIZE];

    if (!modes || modes[1 + strspn(modes + 1, "ukUK")])
        modes = name + strlen(name);
    if (strlen(name) >= EVENT_NAME_SIZE)
        return name;
    *(char *)mempcpy(stripped, name, (size_t)(modes - name)) = '\0';

    const char *stem = pmc__translate_papi_name(stripped);
    const char *generic_name = find_generic_name(stem);
    if (generic_name)
        stem = generic_name;
    if (strcasecmp(modes, ":u") == 0 && pmc__find_preset_name(stem))
        modes = "";
    if (strlen(stem) + strlen(modes) >= EVENT_NAME_SIZE)
        return name;
    stpcpy(stpcpy(buffer, stem), modes);
    return buffer;
}

bool pmc__metric_find_event(size_t *index, const char *event, name_fn *get_name, const void *names,
                            size_t count)
{
    char requested_buffer[EVENT_NAME_SIZE];
    char buffer[EVENT_NAME_SIZE];

    for (*index = 0; *index < count; ++*index)
        if (strcasecmp(get_name(names, *index), event) == 0)
            return true;
    const char *requested = normalize_name(requested_buffer, event);
    for (*index = 0; *index < count; ++*index)
        if (strcasecmp(normalize_name(buffer, get_name(names, *index)), requested) == 0)
            return true;
    return false;
}

const char *pmc__get_array_name(const void *names, size_t index)
{
    const char *name = ((const char *const *)names)[index];

    return name ? name : "";
}

int pmc_metric_compute(const struct pmc_metric *metric, const char *const *names,
                       const struct pmc_value *counts, size_t n, uint64_t elapsed_ns,
                       struct pmc_metric_value *value)
{
    struct metric_accumulator accumulator;
    size_t index;

    if (!metric || !value || (n > 0 && (!names || !counts)))
        return pmc__fail_static(
            PMC_EINVAL,
            "pmc_metric_compute: argument 'metric', 'names', 'counts' or 'value' is NULL");
    *value = (struct pmc_metric_value){.value = NAN, .status = PMC_NOT_COUNTED};
    const struct metric *container = get_metric_container(metric);
    if (container->reason)
        return pmc__fail(PMC_EUNAVAIL, "metric %s: %s", metric->name, container->reason);
    pmc__metric_begin(&accumulator);
    if (container->formula.uses_calls &&
        pmc__metric_find_event(&index, "calls", pmc__get_array_name, names, n) &&
        counts[index].value != PMC_NO_VALUE)
        accumulator.input.calls = (double)counts[index].value;
    for (size_t i = 0; i < metric->event_count; i++) {
        if (!pmc__metric_find_event(&index, metric->events[i], pmc__get_array_name, names, n))
            return pmc__fail(PMC_ENAME, "metric %s needs a count of %s", metric->name,
                             metric->events[i]);
        pmc__metric_add_count(&accumulator, &counts[index]);
    }
    *value = pmc__metric_finish(&accumulator, metric, elapsed_ns);
    return 0;
}
