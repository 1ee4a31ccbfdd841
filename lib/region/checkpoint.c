/* Writes incomplete reports while the program runs, from the thread that ends a region. */
#include "region/process_end.h"

#include <errno.h>
#include <sys/param.h>

constexpr uint64_t FIRST_INTERVAL_NS = NS_PER_SECOND;
constexpr uint64_t MAX_INTERVAL_NS = 60 * NS_PER_SECOND;
/* An interval is at least this many times the duration of a checkpoint. */
constexpr uint64_t COST_DIVISOR = 1250;
/* The tick rate is unknown at the start, so the first look at the clock is after this many. */
constexpr uint64_t FIRST_CHECK_TICKS = 1 << 24;
constexpr int LOCK_TIMEOUT_MS = 1000;

uint64_t pmc__checkpoint_ticks = UINT64_MAX;
bool pmc__needs_first_checkpoint;

static bool is_busy; /* a thread is in pmc__checkpoint_if_due() */

/* Under the results lock. The times are those of CLOCK_MONOTONIC. */
static struct {
    uint64_t due_ns, interval_ns;
    uint64_t last_duration_ns;
    uint64_t unscheduled_due_ns; /* for pmc__checkpoint_if_affordable() */
} schedule;

void pmc__schedule_checkpoints(const struct region_context *context, double rank_position)
{
    bool is_merged = rank_position >= 0, is_enabled = !context->file.output.is_stream;
    uint64_t delay_ns =
        is_merged ? (uint64_t)((1 + rank_position) * MAX_INTERVAL_NS) : FIRST_INTERVAL_NS;

    schedule =
        (typeof(schedule)){.due_ns = context->start_ns + delay_ns,
                           .interval_ns = MIN(delay_ns, MAX_INTERVAL_NS),
                           .last_duration_ns = UINT64_MAX,
                           .unscheduled_due_ns = is_merged ? context->start_ns + delay_ns : 0};
    __atomic_store_n(&is_busy, false, __ATOMIC_RELAXED);
    WRITE_ONCE(pmc__checkpoint_ticks, is_enabled ? pmc_ticks() + FIRST_CHECK_TICKS : UINT64_MAX);
    WRITE_ONCE(pmc__needs_first_checkpoint, is_enabled && !is_merged);
}

/* Returns the shortest time until the next checkpoint that keeps to the cost limit. One stalled
 * write does not lengthen it. */
static uint64_t write_checkpoint(struct region_context *context)
{
    uint64_t start_ns = get_clock_ns(CLOCK_MONOTONIC), previous_ns = schedule.last_duration_ns;

    if (context->end == END_RUNNING)
        pmc__save_report(context, END_RUNNING, 0, SAVE_CHECKPOINT, 0);
    schedule.last_duration_ns = get_clock_ns(CLOCK_MONOTONIC) - start_ns;
    if (previous_ns == UINT64_MAX)
        return MIN(COST_DIVISOR * schedule.last_duration_ns, MAX_INTERVAL_NS);
    return MAX(MIN(COST_DIVISOR * schedule.last_duration_ns, MAX_INTERVAL_NS),
               COST_DIVISOR * MIN(schedule.last_duration_ns, previous_ns));
}

static void write_if_due(const void *is_first)
{
    struct region_context *context = pmc__context_get();
    uint64_t now_ns = get_clock_ns(CLOCK_MONOTONIC);

    if (*(const bool *)is_first || now_ns >= schedule.due_ns) {
        uint64_t min_interval_ns = write_checkpoint(context);
        now_ns = get_clock_ns(CLOCK_MONOTONIC);
        schedule.due_ns = now_ns + MAX(schedule.interval_ns, min_interval_ns);
        if (schedule.unscheduled_due_ns)
            schedule.unscheduled_due_ns = now_ns + min_interval_ns;
        schedule.interval_ns = MIN(2 * schedule.interval_ns, MAX_INTERVAL_NS);
    }
    double remaining_ticks =
        (double)(schedule.due_ns - now_ns) / pmc__context_get_ns_per_tick(context);
    WRITE_ONCE(pmc__checkpoint_ticks, pmc_ticks() + (uint64_t)remaining_ticks);
}

void pmc__checkpoint_if_due(bool has_ended_outermost)
{
    int saved_errno = errno;
    bool is_first = has_ended_outermost &&
                    __atomic_exchange_n(&pmc__needs_first_checkpoint, false, __ATOMIC_RELAXED);

    /* Other threads continue while this one writes. If it cannot, a later end tries again. */
    WRITE_ONCE(pmc__checkpoint_ticks, pmc_ticks() + FIRST_CHECK_TICKS);
    if (pmc__context_get() &&
        (!__atomic_exchange_n(&is_busy, true, __ATOMIC_RELAXED) || is_first)) {
        pmc__results_call_locked(write_if_due, &is_first, LOCK_TIMEOUT_MS);
        __atomic_store_n(&is_busy, false, __ATOMIC_RELAXED);
    }
    errno = saved_errno;
}

static void write_if_affordable(const void *)
{
    uint64_t now_ns = get_clock_ns(CLOCK_MONOTONIC);

    if (now_ns >= schedule.unscheduled_due_ns) {
        uint64_t min_interval_ns = write_checkpoint(pmc__context_get());
        /* Both kinds of checkpoint share the cost limit. */
        schedule.due_ns = MAX(schedule.due_ns, now_ns + min_interval_ns);
        schedule.unscheduled_due_ns = now_ns + min_interval_ns;
    }
}

void pmc__checkpoint_if_affordable(void)
{
    const struct region_context *context = pmc__context_get();
    int saved_errno = errno;

    if (context && READ_ONCE(pmc__checkpoint_ticks) != UINT64_MAX)
        pmc__results_call_locked(write_if_affordable, nullptr, LOCK_TIMEOUT_MS);
    errno = saved_errno;
}
