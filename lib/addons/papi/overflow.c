/* PAPI_overflow(): uses pmc_set_overflow(), or for PAPI_OVERFLOW_FORCE_SW polls on a timer. */
#include "addons/papi/trigger.h"

#include <stdlib.h>

constexpr size_t VECTOR_BITS = 64;

int pmc__papi_poll_ns = 10'000'000;

static bool is_polled(const struct trigger *trigger)
{
    return trigger->threshold && (trigger->flags & PAPI_OVERFLOW_FORCE_SW);
}

static void fire_trigger(struct eventset *set, size_t index, const struct pmc_overflow *overflow,
                         uint64_t periods)
{
    struct trigger *trigger = &set->events[index].trigger;
    uintptr_t address = (uintptr_t)overflow->address;

    if (trigger->histograms)
        pmc__papi_add_sample(trigger, address, periods);
    else /* NOLINTNEXTLINE(performance-no-int-to-ptr): PAPI's type for an address */
        trigger->handler(set->handle, (void *)address, (long long)(1ULL << index),
                         overflow->context);
}

static void on_overflow(const struct pmc_overflow *overflow)
{
    fire_trigger(overflow->user, overflow->index, overflow, 1);
}

/* Returns the number of thresholds that `count` has crossed since the last poll. */
static uint64_t consume_periods(struct trigger *trigger, uint64_t count)
{
    if (!is_polled(trigger) || count == PMC_NO_VALUE)
        return 0;
    if (count < trigger->last_polled_count) /* the set was reset */
        trigger->last_polled_count = 0;

    uint64_t periods = (count - trigger->last_polled_count) / (uint64_t)trigger->threshold;
    trigger->last_polled_count += periods * (uint64_t)trigger->threshold;
    return periods;
}

static void on_poll(const struct pmc_overflow *overflow)
{
    struct eventset *set = overflow->user;
    size_t count = set->count;
    uint64_t values[count], periods[count];
    int error = pmc_set_read(set->counters, values, count);

    if (!set->running || (error && error != PMC_ESHARED && error != PMC_ENOTCOUNTED))
        return;
    /* A handler may restart the set, so all values are consumed before the first call. */
    for (size_t i = 0; i < count; i++)
        periods[i] = consume_periods(&set->events[i].trigger, values[i]);
    for (size_t i = 0; i < count; i++)
        if (periods[i] > 0)
            fire_trigger(set, i, overflow, periods[i]);
}

static int create_poller(struct eventset *set)
{
    pmc_set *poller = nullptr;
    int error = pmc_set_create(&poller, nullptr);

    if (!error)
        error = pmc_set_add(poller, "task-clock");
    if (!error)
        error = pmc_set_overflow(poller, 0, (uint64_t)READ_ONCE(pmc__papi_poll_ns), on_poll, set);
    if (error)
        pmc_set_destroy(poller);
    else
        set->poller = poller;
    return error;
}

int pmc__papi_arm_trigger(struct eventset *set, pmc_set *counters, size_t index,
                          const struct trigger *trigger)
{
    uint64_t period = is_polled(trigger) ? 0 : (uint64_t)trigger->threshold;
    int error = is_polled(trigger) && !set->poller ? create_poller(set) : 0;

    if (!error)
        error = pmc_set_overflow(counters, index, period, on_overflow, set);
    return error ? pmc__papi_fail_pmc(error) : PAPI_OK;
}

int pmc__papi_start_polling(struct eventset *set)
{
    for (size_t i = 0; i < set->count; i++)
        set->events[i].trigger.last_polled_count = 0;

    int error = pmc_set_start(set->poller);
    return error ? pmc__papi_fail_pmc(error) : PAPI_OK;
}

void pmc__papi_destroy_idle_poller(struct eventset *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (is_polled(&set->events[i].trigger))
            return;
    pmc_set_destroy(set->poller);
    set->poller = nullptr;
}

int pmc__papi_set_trigger(int handle, int code, const struct trigger *trigger)
{
    struct eventset *set = pmc__papi_find_set(handle, WITH_COMPONENT | STOPPED);

    if (!set)
        return pmc__papi_fail_set(handle);

    struct set_event *set_event = pmc__papi_find_set_event(set, code);
    if (!set_event)
        return pmc__papi_failf(PAPI_ENOEVNT, "event set %d has no event with code %#x", handle,
                               (unsigned)code);
    if (trigger->threshold < 0 || (trigger->threshold == 0 && set_event->trigger.threshold == 0))
        return pmc__papi_failf(
            PAPI_EINVAL,
            "threshold is %d; it must be positive, or 0 to disable an enabled overflow",
            trigger->threshold);

    size_t index = (size_t)(set_event - set->events);
    if (index >= VECTOR_BITS)
        return pmc__papi_fail(PAPI_ECOUNT, "only the first 64 events of a set can overflow");
    pmc__papi_mark_unstarted(set);
    int error = pmc__papi_arm_trigger(set, set->counters, index, trigger);
    if (!error) {
        free(set_event->trigger.histograms);
        set_event->trigger = *trigger;
        pmc__papi_update_state(set);
    }
    pmc__papi_destroy_idle_poller(set);
    return error;
}

int PAPI_overflow(int handle, int code, int threshold, int flags, PAPI_overflow_handler_t handler)
{
    if (threshold > 0 && !handler)
        return FAIL_NULL(handler);
    return pmc__papi_set_trigger(
        handle, code,
        &(struct trigger){.threshold = threshold, .flags = flags, .handler = handler});
}

int PAPI_get_overflow_event_index(int handle, long long vector, int *indices, int *count)
{
    struct eventset *set = pmc__papi_find_set(handle, ANY_STATE);
    int index_count = 0;

    if (!set)
        return pmc__papi_fail_set(handle);
    if (!vector || !indices || !count || *count < 1 || set->count == 0)
        return pmc__papi_fail(PAPI_EINVAL, "'vector', 'indices', 'count' or the set is empty");
    uint64_t bits = (uint64_t)vector;
    do {
        size_t index = (size_t)__builtin_ctzll(bits);
        if (index >= set->count)
            break;
        indices[index_count++] = (int)index;
    } while ((bits &= bits - 1) && index_count < *count);
    *count = index_count;
    return PAPI_OK;
}
