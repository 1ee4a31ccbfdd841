/* Converts readings to the values that the read calls return. */
#include "set/set.h"
#include "util/error.h"

static bool has_inexact_sensor(const pmc_set *set, const struct interval *interval)
{
    for (size_t i = 0; i < set->size; i++)
        if (set->visible[i]->info.update_period_ns &&
            pmc__set_event_evaluate(set->visible[i], interval).status != PMC_EXACT)
            return true;
    return false;
}

[[gnu::cold]] static int fail_inexact(const pmc_set *set, const struct interval *interval,
                                      enum pmc_status worst)
{
    uint64_t flags = interval->has_unmonitored_cpus ? COUNT_INCOMPLETE : 0;
    bool is_multiplexed = false;

    for (size_t i = 0; interval->to && i < set->raw_count_size; i++) {
        struct raw_count delta = subtract_raw_counts(interval->to[i], interval->from[i]);
        flags |= delta.flags;
        is_multiplexed |= delta.running < delta.enabled;
    }
    int code = worst == PMC_NOT_COUNTED ? PMC_ENOTCOUNTED : PMC_ESHARED;
    if (!(flags & COUNT_LOST) && has_inexact_sensor(set, interval))
        return pmc__fail_static(
            code, "the interval is too short for a sensor that updates slowly (pmc_set_read_detail "
                  "tells which); measure for at least 10 times its update_period_ns");
    if (flags & COUNT_LOST)
        return pmc__fail_static(
            code,
            "a counter could not be read (pmc_set_read_detail tells which), as happens when the "
            "program closes the library's file descriptors; stop the set and start it again");
    if (flags & COUNT_INCOMPLETE || !is_multiplexed)
        return pmc__fail_static(code,
                                "some values are incomplete (pmc_set_read_detail tells which): a "
                                "child has not been waited for, a CPU went online or offline, "
                                "prctl() disabled the counters, or a preset came out negative");
    if (worst == PMC_NOT_COUNTED)
        return pmc__fail_static(
            code,
            "an event was never counted, and its value is PMC_NO_VALUE: other events or programs "
            "held the counters all the time; measure for longer or count fewer events at once");
    return pmc__fail_static(
        code,
        "some values are estimates (pmc_set_read_detail tells which), usually because another set "
        "or program shared the counters; stop it, or accept estimates with PMC_MULTIPLEX");
}

int pmc__set_status_to_error(const pmc_set *set, const struct interval *interval,
                             enum pmc_status worst)
{
    if (worst == PMC_EXACT || (worst == PMC_ESTIMATED && (set->flags & PMC_MULTIPLEX)))
        return 0;
    return fail_inexact(set, interval, worst);
}

int pmc__set_evaluate_details(const pmc_set *set, const struct interval *interval, void *values)
{
    struct pmc_value *value = values;
    enum pmc_status worst = PMC_EXACT;

    for (size_t i = 0; i < set->size; i++, value++) {
        *value = pmc__set_event_evaluate(set->visible[i], interval);
        worst = value->status > worst ? value->status : worst;
    }
    return pmc__set_status_to_error(set, interval, worst);
}

static int write_values(pmc_set *set, const struct reading_pair *readings, void *values)
{
    struct interval interval = make_total_interval(set, &readings->from, &readings->to);

    return pmc__set_status_to_error(set, &interval, evaluate_values(set, &interval, values, false));
}

int pmc__set_read_slow_path(pmc_set *set, uint64_t *values, size_t n)
{
    int result = CHECK_VALUES("pmc_set_read", set, values, n);

    return result < 0 ? result : pmc__set_with_readings(set, false, write_values, values);
}

struct interval_callback {
    interval_fn *callback;
    void *context;
};

static int forward_result(pmc_set *set, const struct reading_pair *readings, void *context)
{
    const struct interval_callback *user = context;
    struct interval interval = make_total_interval(set, &readings->from, &readings->to);

    return user->callback(set, &interval, user->context);
}

int pmc__set_with_interval(pmc_set *set, interval_fn *callback, void *context)
{
    return pmc__set_with_readings(set, true, forward_result,
                                  &(struct interval_callback){callback, context});
}

int pmc__set_read_detail_slow_path(pmc_set *set, struct pmc_value *values, size_t n)
{
    int result = CHECK_VALUES("pmc_set_read_detail", set, values, n);

    if (result < 0)
        return result;
    return pmc__set_with_readings(set, false, forward_result,
                                  &(struct interval_callback){pmc__set_evaluate_details, values});
}
