/* The metrics of a set. */
#include "event/metric.h"
#include "set/set.h"
#include "util/error.h"

#include <hwloc/bitmap.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct set_metric {
    const struct pmc_metric *metric;
    const struct set_event **operands; /* one for each of its events */
};

size_t pmc_set_metric_count(const pmc_set *set)
{
    return set ? set->metric_count : 0;
}

const struct pmc_metric *pmc_set_metric(const pmc_set *set, size_t index)
{
    return index < pmc_set_metric_count(set) ? set->metrics[index].metric : nullptr;
}

void pmc__set_free_metrics(pmc_set *set)
{
    for (size_t i = 0; i < set->metric_count; i++)
        free((void *)set->metrics[i].operands);
    free(set->metrics);
}

static int reserve_metric(pmc_set *set)
{
    struct set_metric *metrics = reallocarray(set->metrics, set->metric_count + 1, sizeof *metrics);

    if (!metrics)
        return pmc__fail_memory();
    set->metrics = metrics;
    return 0;
}

static void truncate_set(pmc_set *set, size_t event_count, size_t metric_count)
{
    while (pmc_set_size(set) > event_count)
        pmc__set_drop_last_event(set);
    while (pmc_set_metric_count(set) > metric_count) {
        struct set_metric *last = &set->metrics[--set->metric_count];

        pmc__set_drop_operands(set, last->metric->event_count);
        free((void *)last->operands);
    }
}

/* The operands of one call are scheduled together if they fit. */
static int add_each_operand(pmc_set *set, const struct pmc_metric *metric,
                            const struct set_event **operands)
{
    for (size_t i = 0; i < metric->event_count; i++) {
        int error = pmc__set_add_operands(set, &metric->events[i], 1, &operands[i]);

        if (error) {
            pmc__set_drop_operands(set, i);
            return error;
        }
    }
    return 0;
}

static int add_operands(pmc_set *set, const struct pmc_metric *metric)
{
    const struct set_event **operands = (const struct set_event **)calloc(
        metric->event_count + 1, sizeof(const struct set_event *));
    int error = operands ? reserve_metric(set) : pmc__fail_memory();

    if (!error && get_metric_container(metric)->is_ungrouped)
        error = add_each_operand(set, metric, operands);
    else if (!error)
        error = pmc__set_add_operands(set, metric->events, metric->event_count, operands);
    if (error) {
        free((void *)operands);
        return error;
    }
    set->metrics[set->metric_count++] = (struct set_metric){metric, operands};
    return 0;
}

static const char *get_event_name(const void *set, size_t index)
{
    return pmc_set_event(set, index)->name;
}

/* Adds them in one call, because each call reopens a set whose threads inherit its counters. */
static int add_missing_events(pmc_set *set, const struct pmc_metric *metric)
{
    const char *missing[FORMULA_EVENT_LIMIT];
    size_t missing_count = 0;
    char *list = nullptr;
    size_t index;
    int error = 0;

    for (size_t i = 0; !error && i < metric->event_count; i++) {
        const char *name = metric->events[i];

        if (pmc__metric_find_event(&index, name, get_event_name, set, pmc_set_size(set)) ||
            pmc__metric_find_event(&index, name, pmc__get_array_name, missing, missing_count))
            continue;
        missing[missing_count++] = name;
        error = pmc__replace_printf(&list, "%s%s%s", list ? list : "", list ? "," : "", name);
    }
    if (!error && list)
        error = pmc_set_add(set, list);
    free(list);
    return error;
}

static const struct pmc_metric *find_metric(const pmc_set *set, const char *name)
{
    for (size_t i = 0; i < pmc_set_metric_count(set); i++)
        if (strcasecmp(pmc_set_metric(set, i)->name, name) == 0)
            return pmc_set_metric(set, i);
    return nullptr;
}

/* The task-clock of a CPU also runs while it is idle, so it does not measure busy time. That of a
 * cgroup does. */
static bool is_misleading(const pmc_set *set, const struct pmc_metric *metric)
{
    const struct scope *scope = pmc__set_get_scope(set);

    if (scope->kind != SCOPE_CPUS || scope->cgroup || !metric->alternative)
        return false;
    for (size_t i = 0; i < metric->event_count; i++)
        if (strcasecmp(metric->events[i], "task-clock") == 0)
            return true;
    return false;
}

static bool is_out_of_counters(int error)
{
    return error == PMC_ENOFIT || error == PMC_EBUSY;
}

/* An uncore event counts only the packages of the scope. */
static int check_counts_all_packages(const struct set_metric *added)
{
    for (size_t i = 0; i < added->metric->event_count; i++) {
        const struct counter *counter = added->operands[i]->counters[0];
        const struct counter_descriptor *descriptor = &counter->descriptor;

        if (descriptor->cpus && !descriptor->core_type &&
            counter->target_count < (size_t)hwloc_bitmap_weight(descriptor->cpus))
            return pmc__fail(PMC_EUNAVAIL,
                             "it averages %s over all packages, but the scope covers only some; "
                             "use the scope \"system\"",
                             added->metric->events[i]);
    }
    return 0;
}

static int add_alternative(pmc_set *set, const struct pmc_metric *metric, unsigned flags)
{
    size_t event_count = pmc_set_size(set);
    size_t metric_count = pmc_set_metric_count(set);
    int error = add_operands(set, metric);

    if (!error)
        error = pmc__metric_prepare(metric);
    if (!error && get_metric_container(metric)->needs_all_packages)
        error = check_counts_all_packages(&set->metrics[metric_count]);
    if (!error && (flags & PMC_METRIC_ADD_EVENTS))
        error = add_missing_events(set, metric);
    if (error)
        truncate_set(set, event_count, metric_count);
    /* The vendor's events were not named by the user, and must not fail the rest of a group. */
    return error == PMC_EINVAL && get_metric_container(metric)->is_imported ? PMC_EUNAVAIL : error;
}

/* The failure to report among several: the first, unless a later one is easier for the user to
 * fix. */
struct failure {
    int error;
    char *message;
};

static int get_error_priority(int error)
{
    if (!error || error == PMC_EUNAVAIL || error == PMC_ENAME)
        return error ? 1 : 0;
    return error == PMC_EPERM ? 2 : 3;
}

static void record_failure(struct failure *failure, int error)
{
    if (get_error_priority(error) <= get_error_priority(failure->error))
        return;
    free(failure->message);
    *failure = (struct failure){error, strdup(pmc_last_error())};
}

/* Frees the failure, and reports it if `failed`. */
static int finish_failure(struct failure *failure, bool failed, const char *kind, const char *name)
{
    if (failed)
        pmc__set_error("%s %s: %s", kind, name, failure->message ? failure->message : "");
    free(failure->message);
    return failed ? failure->error : 0;
}

/* A built-in formula may name a PMU or an event that this kernel does not know. */
static bool is_absent(int error)
{
    return pmc__is_unavailable_error(error) || error == PMC_ENAME;
}

static int add_metric(pmc_set *set, const struct pmc_metric *metric, unsigned flags)
{
    const struct pmc_metric *present = find_metric(set, metric->name);
    struct failure failure = {};
    int error = PMC_EUNAVAIL;

    if (present)
        return flags & PMC_METRIC_ADD_EVENTS ? add_missing_events(set, present) : 0;
    for (const struct pmc_metric *each = metric; each; each = each->alternative) {
        if (is_misleading(set, each))
            continue;
        error = add_alternative(set, each, flags);
        record_failure(&failure, error == PMC_ENAME ? PMC_EUNAVAIL : error);
        if (!is_absent(error) && !is_out_of_counters(error))
            break;
    }
    return finish_failure(&failure, error != 0, "metric", metric->name);
}

/* A group adds those of its metrics that this machine can count, and fails if there are none. */
static int add_named(pmc_set *set, const char *name, unsigned flags)
{
    const struct catalog *catalog;
    bool optional = flags & PMC_METRIC_IF_AVAILABLE;
    struct failure failure = {};
    struct metric_list list;
    bool is_group = false;
    bool added = false;

    list.count = 0;
    int error = pmc__get_catalog_with(&catalog, name)
                    ?: pmc__catalog_collect(catalog, name, &list, &is_group);
    for (size_t i = 0; !error && i < list.count; i++) {
        error = add_metric(set, list.metrics[i], flags);
        added |= !error;
        record_failure(&failure, error);
        if (is_absent(error) ? optional || is_group : optional && is_out_of_counters(error))
            error = 0;
    }
    int unavailable = finish_failure(&failure, !error && !added && !optional, "group", name);
    return error ? error : unavailable;
}

int pmc_set_add_metrics(pmc_set *set, const char *names, unsigned flags)
{
    static const char separators[] = ", \t\r\n";
    const char *name;
    int error = CHECK_STOPPED("pmc_set_add_metrics", set);

    if (!error && (!names || !names[strspn(names, separators)]))
        error =
            pmc__fail_static(PMC_EINVAL, "pmc_set_add_metrics: argument 'names' is NULL or empty");
    if (!error && (flags & ~(unsigned)(PMC_METRIC_IF_AVAILABLE | PMC_METRIC_ADD_EVENTS)))
        error = pmc__fail(PMC_EINVAL, "pmc_set_add_metrics: flags is %#x, which has unknown bits",
                          flags);

    if (error)
        return error;

    size_t event_count = pmc_set_size(set);
    size_t metric_count = pmc_set_metric_count(set);
    char *copy = strdup(names);
    if (!copy)
        return pmc__fail_memory();
    for (char *rest = copy; !error && (name = strtok_r(rest, separators, &rest));)
        error = add_named(set, name, flags);
    free(copy);
    if (error)
        truncate_set(set, event_count, metric_count);
    return error;
}

static int compute_all(const pmc_set *set, const struct interval *interval, void *context)
{
    struct pmc_metric_value *values = context;
    enum pmc_status worst = PMC_EXACT;
    struct metric_accumulator accumulator;

    for (size_t i = 0; i < pmc_set_metric_count(set); i++) {
        const struct set_metric *assigned = &set->metrics[i];

        pmc__metric_begin(&accumulator);
        for (size_t j = 0; j < assigned->metric->event_count; j++) {
            struct pmc_value count = pmc__set_event_evaluate(assigned->operands[j], interval);

            pmc__metric_add_count(&accumulator, &count);
        }
        if (accumulator.value.status > worst)
            worst = accumulator.value.status;
        values[i] = pmc__metric_finish(&accumulator, assigned->metric, interval->elapsed_ns);
    }
    return pmc__set_status_to_error(set, interval, worst);
}

#define CHECK_METRIC_VALUES(function, set, values, n)                                             \
    (CHECK_NOT_NULL(function, values)                                                             \
         ?: (n) < pmc_set_metric_count(set)                                                       \
            ? pmc__fail_static(PMC_EINVAL, function ": n is less than pmc_set_metric_count(set)") \
            : 0)

int pmc_set_read_metrics(pmc_set *set, struct pmc_metric_value *values, size_t n)
{
    int error = CHECK_METRIC_VALUES("pmc_set_read_metrics", set, values, n)
                    ?: CHECK_SET("pmc_set_read_metrics", set);

    return error ? error : pmc__set_with_interval(set, compute_all, values);
}

int pmc_snapshot_metrics(const pmc_snapshot *from, const pmc_snapshot *to,
                         struct pmc_metric_value *values, size_t n)
{
    const pmc_set *set;
    struct interval interval;
    int error = pmc__snapshot_interval(from, to, &set, &interval);

    if (!error)
        error = CHECK_METRIC_VALUES("pmc_snapshot_metrics", set, values, n);
    return error ? error : compute_all(set, &interval, values);
}
