/* Start, read, accumulate, reset and stop. Each calls libpmcapi directly, and determines the cause
 * of an error only after the call has failed. */
#include "addons/papi/eventset.h"
#include "addons/papi/sde.h"
#include "addons/papi/trigger.h"

#include <string.h>
#include <unistd.h>

/* PAPI's functions take no array size, so `values` is assumed to hold every event of the set. */
#define ALL_VALUES(values) (uint64_t *)(values), PMC_MAX_EVENTS

/* Stands in for an error code of libpmcapi. */
constexpr int UNSUPPORTED_SDE = INT_MIN;

SLOW_PATH static int diagnose_error(int handle, int pmc_error)
{
    struct eventset *set = pmc__papi_find_set(handle, WITH_COMPONENT);

    if (!set)
        return pmc__papi_fail_set(handle);
    if (!set->counters)
        return pmc__papi_fail(PAPI_EINVAL, "the event set is empty");
    if (pmc_error == UNSUPPORTED_SDE)
        return pmc__papi_fail(PAPI_ECLOST,
                              "an sde event of the set has been declared as a floating-point "
                              "counter, group, recorder or counting set, which are not supported");
    return pmc__papi_fail_pmc(pmc_error);
}

/* In PAPI, a set that has never been started is a stopped set whose counts are zero. */
SLOW_PATH static int zero_or_diagnose_error(int handle, int pmc_error, long long *values)
{
    const struct eventset *set = pmc__papi_find_set(handle, ANY_STATE);

    if (pmc_error != PMC_ESTATE || !set || set->running)
        return diagnose_error(handle, pmc_error);
    if (set->has_lost_counts)
        return pmc__papi_fail(PAPI_ECLOST,
                              "PAPI_stop could not read the counters, so the set has no counts");
    if (values)
        memset(values, 0, set->count * sizeof *values);
    return PAPI_OK;
}

/* A set with PAPI_INHERIT also counts the thread that starts it, so it is rebuilt if the calling
 * thread has changed. */
static int bind_to_calling_thread(struct eventset *set)
{
    struct settings settings = set->settings;

    if (!settings.inherit || settings.attached)
        return PAPI_OK;
    settings.tid = (unsigned long)gettid();
    return settings.tid == set->settings.tid ? PAPI_OK : pmc__papi_rebuild_set(set, &settings);
}

static const char *get_sde_name(const struct set_event *event)
{
    return pmc__papi_find_code(event->code)->name + SDE_PREFIX_LENGTH;
}

/* The kind of an sde event is fixed when it is added, so a later declaration needs a rebuild. */
static int apply_sde_declarations(struct eventset *set)
{
    for (size_t i = 0; i < set->count; i++) {
        struct set_event *event = &set->events[i];

        if (!event->is_undeclared_sde || !pmc__papi_is_declared_sde(get_sde_name(event)))
            continue;

        int error = pmc__papi_rebuild_set(set, &set->settings);
        if (error)
            return error;
        event->is_undeclared_sde = false;
        event->is_gauge = pmc_set_event(set->counters, i)->flags & PMC_EVENT_GAUGE;
        pmc__papi_update_state(set);
    }
    return PAPI_OK;
}

SLOW_PATH static int fail_start(struct eventset *set, int pmc_error)
{
    if (set->poller)
        pmc_set_stop(set->poller, nullptr, 0);
    set->running = false;
    pmc__papi_mark_unstarted(set);
    return diagnose_error(set->handle, pmc_error);
}

/* The set is marked first, because an overflow handler may run before pmc_set_start() returns. */
ALWAYS_INLINE int start_counters(struct eventset *set, int handle)
{
    set->running = true;
    set->started_handle = handle;

    int error = pmc_set_start(set->counters);
    return unlikely(error) ? fail_start(set, error) : PAPI_OK;
}

SLOW_PATH static int start_slow_path(int handle)
{
    struct eventset *set = pmc__papi_find_set(handle, WITH_COMPONENT | STOPPED);

    if (!set)
        return pmc__papi_fail_set(handle);

    int error = apply_sde_declarations(set) ?: bind_to_calling_thread(set);
    if (!error && set->poller)
        error = pmc__papi_start_polling(set);
    if (!error)
        error = start_counters(set, handle);
    if (set->needs_conversion)
        pmc__papi_mark_unstarted(set);
    return error;
}

int PAPI_start(int handle)
{
    struct eventset *set = pmc__papi_find_set(handle, ANY_STATE);

    if (unlikely(!set || set->running || set->poller || set->settings.inherit ||
                 set->needs_conversion))
        return start_slow_path(handle);
    return start_counters(set, handle);
}

/* Converts `values` to PAPI's units, if the call that returned `pmc_error` has written them, and
 * returns the error. In PAPI a gauge is the sensor's last sample, even if that precedes the start.
 */
static int convert_values(const struct eventset *set, long long *values, int pmc_error)
{
    bool has_only_gauges = true;

    if (pmc_error && pmc_error != PMC_ESHARED && pmc_error != PMC_ENOTCOUNTED)
        return pmc_error;
    for (size_t i = 0; i < set->count; i++) {
        const struct set_event *event = &set->events[i];
        bool is_unsupported =
            event->is_undeclared_sde && pmc__papi_is_unsupported_sde(get_sde_name(event));

        has_only_gauges &= event->is_gauge;
        pmc_error = is_unsupported ? UNSUPPORTED_SDE : pmc_error;
        if (values)
            values[i] = is_unsupported ? -1 : scale_value(values[i], event->scale);
    }
    return has_only_gauges && pmc_error == PMC_ESHARED ? 0 : pmc_error;
}

SLOW_PATH static int read_slow_path(int handle, long long *values)
{
    const struct eventset *set = pmc__papi_find_set(handle, ANY_STATE);
    int error = set ? pmc_set_read(set->counters, ALL_VALUES(values)) : PMC_EINVAL;

    if (set)
        error = convert_values(set, values, error);
    return error ? zero_or_diagnose_error(handle, error, values) : PAPI_OK;
}

/* No argument is needed after the call, so this saves no register. */
int PAPI_read(int handle, long long *values)
{
    const struct eventset *set = pmc__papi_get_slot(handle);

    if (unlikely(!set || set->started_handle != handle))
        return read_slow_path(handle, values);

    int error = pmc_set_read(set->counters, ALL_VALUES(values));
    return unlikely(error) ? pmc__papi_fail_pmc(error) : PAPI_OK;
}

int PAPI_read_ts(int handle, long long *values, long long *real_cyc)
{
    if (unlikely(!real_cyc))
        return pmc__papi_fail(PAPI_EINVAL, "PAPI_read_ts: argument 'real_cyc' is NULL");

    int error = PAPI_read(handle, values);
    *real_cyc = (long long)pmc_ticks();
    return error;
}

SLOW_PATH static int accumulate_and_convert(const struct eventset *set, long long *values)
{
    long long deltas[set->count];

    memset(deltas, 0, sizeof deltas);
    int error = pmc_set_accumulate(set->counters, (uint64_t *)deltas, set->count);
    error = convert_values(set, deltas, error);
    for (size_t i = 0; i < set->count; i++)
        values[i] = set->events[i].is_gauge || deltas[i] < 0 ? deltas[i] : values[i] + deltas[i];
    return error ? zero_or_diagnose_error(set->handle, error, nullptr) : PAPI_OK;
}

int PAPI_accum(int handle, long long *values)
{
    const struct eventset *set = pmc__papi_find_set(handle, ANY_STATE);

    if (unlikely(set && set->needs_conversion && values))
        return accumulate_and_convert(set, values);

    int error = unlikely(!set) ? PMC_EINVAL : pmc_set_accumulate(set->counters, ALL_VALUES(values));

    return unlikely(error) ? zero_or_diagnose_error(handle, error, nullptr) : PAPI_OK;
}

int PAPI_reset(int handle)
{
    const struct eventset *set = pmc__papi_find_set(handle, ANY_STATE);
    int error = unlikely(!set) ? PMC_EINVAL : pmc_set_reset(set->counters);

    return unlikely(error) ? zero_or_diagnose_error(handle, error, nullptr) : PAPI_OK;
}

SLOW_PATH static int fail_stop(int handle)
{
    if (!pmc__papi_find_set(handle, WITH_COMPONENT))
        return pmc__papi_fail_set(handle);
    return pmc__papi_fail(PAPI_ENOTRUN, nullptr);
}

SLOW_PATH static int record_stop_error(struct eventset *set, int pmc_error)
{
    set->has_lost_counts = true;
    pmc__papi_mark_unstarted(set);
    return diagnose_error(set->handle, pmc_error);
}

SLOW_PATH static int stop_and_convert(const struct eventset *set, long long *values)
{
    return convert_values(set, values, pmc_set_stop(set->counters, ALL_VALUES(values)));
}

/* The set is marked as stopped even if pmc_set_stop() fails, so that a forked child can clean up a
 * set of its parent. */
int PAPI_stop(int handle, long long *values)
{
    struct eventset *set = pmc__papi_find_set(handle, ANY_STATE);

    if (unlikely(!set || !set->running))
        return fail_stop(handle);
    if (unlikely(set->poller))
        pmc_set_stop(set->poller, nullptr, 0);
    int error = unlikely(set->needs_conversion) ? stop_and_convert(set, values)
                                                : pmc_set_stop(set->counters, ALL_VALUES(values));
    set->running = false;
    return unlikely(error) ? record_stop_error(set, error) : PAPI_OK;
}

int PAPI_write(int handle, long long *values)
{
    struct eventset *set = pmc__papi_find_set(handle, WITH_COMPONENT);

    if (!set)
        return pmc__papi_fail_set(handle);
    if (!values)
        return FAIL_NULL(values);
    for (size_t i = 0; i < set->count; i++)
        if (values[i] != 0)
            return pmc__papi_failf(PAPI_ENOSUPP, "PAPI_write: values[%zu] must be 0, not %lld", i,
                                   values[i]);
    return PAPI_reset(handle);
}
