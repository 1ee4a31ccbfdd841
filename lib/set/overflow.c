/* Each callback has its own overflow event in addition to the counter, so that the kernel's
 * throttling of interrupts cannot affect the set's counts. */
#include "set/overflow.h"

#include "clock/clock.h"
#include "set/overflow_signal.h"
#include "set/set.h"
#include "set/thread.h"
#include "util/error.h"
#include "util/seqlock.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

constexpr size_t CORE_TYPE_LIMIT = 4;

/* A callback on another thread may never return: it can block, or leave by longjmp(). */
constexpr uint64_t CALLBACK_TIMEOUT_NS = NS_PER_SECOND;

/* Signal handlers traverse the list of these without a lock, so they are reused and never freed. */
struct overflow {
    struct overflow *next;
    bool in_use;
    uint64_t thread;            /* get_thread_key() of the thread for which it is armed, or 0 */
    uint64_t delivering_thread; /* the key of the thread that is running the callback, or 0 */
    int signal;                 /* from pmc__signal_acquire() */

    pmc_set *set;
    const struct set_event *set_event;
    uint64_t period, delivered;
    pmc_overflow_fn *callback;
    void *user;
    const struct overflow_event_ops *ops;
    int64_t handles[CORE_TYPE_LIMIT];
    size_t handle_count;
};

static struct overflow *overflows;

static const uint64_t *process_key; /* set before the first signal */

static uint64_t get_thread_key(void)
{
    return pmc__thread.id + READ_ONCE(*READ_ONCE(process_key));
}

static bool is_armed_for_thread(const struct overflow *overflow, uint64_t key)
{
    return __atomic_load_n(&overflow->thread, __ATOMIC_SEQ_CST) == key;
}

static uint64_t count_periods(const struct overflow *overflow)
{
    return overflow->ops->count_periods(overflow->set_event->counters[0], overflow->handles,
                                        overflow->handle_count, overflow->period);
}

/* Pending signals merge, so the number of callbacks is derived from the count. The callback may
 * stop and start the set, which restarts that count. */
static void deliver(struct overflow *overflow, uint64_t key, struct pmc_overflow *call)
{
    /* The signal has interrupted a start or a reset, so the calls wait for the next one. */
    if (get_phase(get_epoch(overflow->set)) != PHASE_RUNNING)
        return;
    uint64_t due_count = saturating_sub(count_periods(overflow), overflow->delivered);

    overflow->delivered += due_count;
    call->set = overflow->set;
    call->user = overflow->user;
    for (call->index = 0; call->set->visible[call->index] != overflow->set_event;)
        call->index++;
    while (due_count-- > 0 && is_armed_for_thread(overflow, key))
        overflow->callback(call);
}

static void handle_signal(int signal, uint64_t address, void *context)
{
    struct pmc_overflow call = {.address = address, .context = context};
    uint64_t key = get_thread_key();

    for (struct overflow *overflow = __atomic_load_n(&overflows, __ATOMIC_ACQUIRE); overflow;
         overflow = overflow->next) {
        if (!is_armed_for_thread(overflow, key) || READ_ONCE(overflow->signal) != signal)
            continue;
        __atomic_store_n(&overflow->delivering_thread, key, __ATOMIC_SEQ_CST);
        if (is_armed_for_thread(overflow, key))
            deliver(overflow, key, &call);
        __atomic_store_n(&overflow->delivering_thread, 0, __ATOMIC_RELEASE);
    }
}

/* Returns false if the callback may still be running on another thread. */
static bool wait_for_callback(struct overflow *overflow)
{
    uint64_t deadline = 0;
    uint64_t key;

    while ((key = __atomic_load_n(&overflow->delivering_thread, __ATOMIC_SEQ_CST))) {
        /* The set has no owner if its thread was cancelled, or exited, inside the callback. */
        if (key == get_thread_key() || is_forked(overflow->set) ||
            !READ_ONCE(overflow->set->owner)) {
            if (!pmc__signal_is_in_handler())
                __atomic_store_n(&overflow->delivering_thread, 0, __ATOMIC_RELAXED);
            break;
        }
        if (!deadline)
            deadline = get_raw_ns() + CALLBACK_TIMEOUT_NS;
        else if (get_raw_ns() > deadline)
            return false;
        sched_yield();
    }
    return true;
}

/* close() is a cancellation point, and this may run in a signal handler. */
static void close_overflow_events(struct overflow *overflow)
{
    int cancel_state;

    if (overflow->handle_count == 0)
        return;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    while (overflow->handle_count > 0)
        overflow->ops->close(overflow->handles[--overflow->handle_count], is_forked(overflow->set));
    pthread_setcancelstate(cancel_state, nullptr);
}

static bool disarm(struct overflow *overflow)
{
    __atomic_store_n(&overflow->thread, 0, __ATOMIC_SEQ_CST);
    bool is_idle = wait_for_callback(overflow);

    close_overflow_events(overflow);
    return is_idle;
}

static int open_overflow_events(struct overflow *overflow)
{
    const struct set_event *set_event = overflow->set_event;

    for (size_t i = 0; i < set_event->event->term_count; i++) {
        if (set_event->event->terms[i].weight == 0)
            continue;
        const struct assigned_counter *assigned =
            (const struct assigned_counter *)set_event->counters[i];
        overflow->ops = pmc__components[assigned->component]->overflow_ops;
        if (!overflow->ops)
            return pmc__fail(PMC_EUNAVAIL,
                             "%s: the component \"%s\" only counts; callbacks need permission to "
                             "open this event with perf_event",
                             set_event->info.name, set_event->info.component);

        int64_t handle =
            overflow->ops->open(&assigned->counter, overflow->period, overflow->signal);
        if (handle < 0)
            return (int)handle;
        overflow->handles[overflow->handle_count++] = handle;
    }
    return 0;
}

static int arm(struct overflow *overflow)
{
    int previous_signal = overflow->signal;
    int result = pmc__signal_acquire(&overflow->signal, handle_signal);

    if (overflow->signal != previous_signal)
        close_overflow_events(overflow);
    /* The first start uses the events of the probe, which prctl() may have enabled meanwhile. */
    overflow->delivered = overflow->handle_count > 0 ? count_periods(overflow) : 0;
    if (result == 0 && overflow->handle_count == 0)
        result = open_overflow_events(overflow);
    if (result < 0)
        return result;
    __atomic_store_n(&overflow->thread, get_thread_key(), __ATOMIC_SEQ_CST);
    for (size_t i = 0; i < overflow->handle_count; i++)
        overflow->ops->start(overflow->handles[i]);
    return 0;
}

int pmc__overflows_arm(pmc_set *set)
{
    int result = 0;

    for (size_t i = 0; result == 0 && set->overflow_count > 0 && i < set->size; i++)
        if (set->visible[i]->overflow)
            result = arm(set->visible[i]->overflow);
    return result;
}

static bool has_pending_calls(const struct overflow *overflow)
{
    return is_armed_for_thread(overflow, get_thread_key()) && !pmc__signal_is_in_handler() &&
           count_periods(overflow) > overflow->delivered;
}

void pmc__overflows_deliver_pending(pmc_set *set)
{
    for (size_t i = 0; set->overflow_count > 0 && i < set->size; i++) {
        struct overflow *overflow = set->visible[i]->overflow;
        if (overflow && has_pending_calls(overflow) &&
            pmc__signal_acquire(&overflow->signal, handle_signal) == 0)
            raise(overflow->signal);
    }
    /* No callback may stop or start the set while the caller is stopping it. */
    for (size_t i = 0; set->overflow_count > 0 && i < set->size; i++)
        if (set->visible[i]->overflow)
            __atomic_store_n(&set->visible[i]->overflow->thread, 0, __ATOMIC_SEQ_CST);
}

bool pmc__overflows_disarm(pmc_set *set)
{
    bool is_idle = true;

    for (size_t i = 0; set->overflow_count > 0 && i < set->size; i++)
        if (set->visible[i]->overflow)
            is_idle &= disarm(set->visible[i]->overflow);
    return is_idle;
}

void pmc__overflow_free(struct overflow *overflow)
{
    if (!overflow)
        return;
    close_overflow_events(overflow);
    pmc__signal_release(&overflow->signal);
    /* A handler that has not returned may still use the object. */
    if (!__atomic_load_n(&overflow->delivering_thread, __ATOMIC_ACQUIRE))
        __atomic_store_n(&overflow->in_use, false, __ATOMIC_RELEASE);
}

static struct overflow *allocate_overflow(void)
{
    struct overflow *overflow = __atomic_load_n(&overflows, __ATOMIC_ACQUIRE);

    for (; overflow; overflow = overflow->next)
        if (!__atomic_exchange_n(&overflow->in_use, true, __ATOMIC_ACQUIRE))
            return overflow;
    overflow = calloc(1, sizeof *overflow);
    if (!overflow)
        return nullptr;
    overflow->in_use = true;
    while (!__atomic_compare_exchange_n(&overflows, &overflow->next, overflow, false,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    return overflow;
}

static int check_event(const pmc_set *set, const struct set_event *set_event, uint64_t period)
{
    const struct event *event = set_event->event;

    if (set->scope.kind != SCOPE_THREAD || set->scope.by_cpu ||
        (set_event->info.flags & PMC_EVENT_PER_PACKAGE))
        return pmc__fail_static(PMC_EINVAL, "callbacks need an event of the plain \"thread\" "
                                            "scope; use pmc_sampler_start for others");
    for (size_t i = 0; i < event->term_count; i++)
        if ((event->terms[i].weight != 1 && (i == 0 || event->terms[i].weight != 0)) ||
            event->scale != 1 || i == CORE_TYPE_LIMIT ||
            (i > 0 &&
             event->terms[i].descriptor.core_type == event->terms[i - 1].descriptor.core_type))
            return pmc__fail(PMC_EUNAVAIL,
                             "%s is computed from other events (%s), so no counter overflows "
                             "with it; use one of those",
                             event->name, event->formula);
    for (const struct component *const *component = pmc__components; *component; component++) {
        const struct overflow_event_ops *ops = (*component)->overflow_ops;
        uint64_t min_period = ops ? ops->get_min_period(&event->terms->descriptor) : 1;
        if (period < min_period || period > INT64_MAX)
            return pmc__fail(PMC_EINVAL,
                             "pmc_set_overflow: period is %" PRIu64
                             "; for %s it must be at least %" PRIu64 ", and below 2^63",
                             period, event->name, min_period);
    }
    return 0;
}

/* Opens the overflow events, disabled, so that an error is reported now and not by pmc_set_start().
 */
static int probe_overflow_events(pmc_set *set, struct overflow *overflow)
{
    int result = set->open ? 0 : pmc__set_reopen(set);

    if (result == 0)
        result = pmc__signal_acquire(&overflow->signal, handle_signal);
    if (result == 0)
        result = open_overflow_events(overflow);
    if (result < 0 || !(overflow->set_event->info.flags & PMC_EVENT_HARDWARE))
        return result;

    /* Each overflow event on a hardware event occupies a counter, like a second copy of the
     * event. */
    size_t size = set->size;
    for (size_t i = 0; result == 0 && i < size; i++)
        if (set->visible[i]->overflow && (set->visible[i]->info.flags & PMC_EVENT_HARDWARE))
            result = pmc_set_add(set, set->visible[i]->info.name);
    while (set->size > size)
        pmc__set_drop_last_event(set);
    if (result == PMC_ENOFIT)
        pmc__set_error("a callback on %s needs a second counter for it, and none is free or able; "
                       "remove an event, or use pmc_sampler_start",
                       overflow->set_event->info.name);
    return result;
}

static void remove_overflow(pmc_set *set, struct set_event *set_event)
{
    set->overflow_count -= set_event->overflow != nullptr;
    pmc__overflow_free(set_event->overflow);
    set_event->overflow = nullptr;
}

static int add_overflow(pmc_set *set, struct set_event *set_event, uint64_t period,
                        pmc_overflow_fn *callback, void *user)
{
    struct overflow *overflow = allocate_overflow();

    if (!overflow)
        return pmc__fail_memory();
    WRITE_ONCE(process_key, set->fast_path.process);
    overflow->set = set;
    overflow->set_event = set_event;
    overflow->period = period;
    overflow->callback = callback;
    overflow->user = user;
    set_event->overflow = overflow;
    set->overflow_count++;

    int result = probe_overflow_events(set, overflow);
    if (result < 0)
        remove_overflow(set, set_event);
    return result;
}

int pmc_set_overflow(pmc_set *set, size_t index, uint64_t period, pmc_overflow_fn *callback,
                     void *user)
{
    int result = CHECK_STOPPED("pmc_set_overflow", set);
    if (result < 0)
        return result;
    if (index >= set->size)
        return pmc__fail(PMC_EINVAL, "pmc_set_overflow: index is %zu, but the set has %zu events",
                         index, set->size);
    if (period > 0 && !callback)
        return CHECK_NOT_NULL("pmc_set_overflow", callback);
    struct set_event *set_event = set->visible[index];
    if (period > 0 && (result = check_event(set, set_event, period)) < 0)
        return result;

    pmc__set_begin_change(set);
    remove_overflow(set, set_event);
    if (period > 0)
        result = add_overflow(set, set_event, period, callback, user);
    pmc__set_end_change(set);
    return result;
}
