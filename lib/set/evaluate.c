#include "set/evaluate.h"

#include "set/reading.h"
#include "set/set_event.h"
#include "util/compiler.h"
#include "util/seqlock.h"

/* A per-CPU counter has stopped if its time enabled is this far behind the elapsed time. */
enum { STOPPED_TOLERANCE_NS = 1000000, STOPPED_TOLERANCE_DIVISOR = 100 };

/* Two counters were in one group if their times differ by less than 1 / SAME_TIME_DIVISOR. */
enum { SAME_TIME_DIVISOR = 1000 };

/* A time that steps back further than this is not explained by two ways of reading one clock, so
 * the coverage is unknown. */
constexpr uint64_t MAX_CLOCK_ERROR_NS = 1'000'000;

/* Each end of a slow sensor's interval is uncertain by about one update period. Its count is exact
 * only over MIN_EXACT_PERIODS, and if its samples are at most MAX_LAG_PERIODS late. */
enum { MIN_EXACT_PERIODS = 10, MAX_LAG_PERIODS = 3 };

/* The weighted difference of one or more counters over an interval. */
struct counter_delta {
    int64_t count;
    uint64_t enabled, running, flags;
};

static inline const struct raw_count *get_start_count(const struct operand *operand,
                                                      const struct interval *interval)
{
    static const struct raw_count zero;

    return interval->from ? &interval->from[operand->raw_count_index] : &zero;
}

static inline struct counter_delta get_counter_delta(const struct operand *operand,
                                                     const struct interval *interval)
{
    const struct raw_count *from = get_start_count(operand, interval);
    const struct raw_count *to = &interval->to[operand->raw_count_index];
    struct raw_count delta = subtract_raw_counts(*to, *from);

    if (saturating_sub(from->enabled, to->enabled) > MAX_CLOCK_ERROR_NS ||
        saturating_sub(from->running, to->running) > MAX_CLOCK_ERROR_NS)
        delta.flags |= COUNT_INCOMPLETE;

    return (struct counter_delta){(int64_t)(delta.count * (uint64_t)operand->weight), delta.enabled,
                                  delta.flags & COUNT_INCOMPLETE ? delta.enabled : delta.running,
                                  delta.flags};
}

static uint64_t get_idle_time(const struct counter_delta *delta)
{
    return saturating_sub(delta->enabled, delta->running);
}

/* The terms of a subcounter are in one group and have equal times, unless their component has no
 * groups. Each term is then scaled down to the running time of the term that ran least. */
static void add_term(struct counter_delta *subcounter, struct counter_delta term)
{
    if (get_idle_time(&term) > get_idle_time(subcounter)) {
        struct counter_delta most_idle = term;
        term = *subcounter;
        *subcounter = most_idle;
    }
    if (get_idle_time(subcounter) - get_idle_time(&term) > term.running / SAME_TIME_DIVISOR &&
        term.running > 0)
        term.count =
            (int64_t)((double)term.count * (double)subcounter->running / (double)term.running);
    subcounter->count += term.count;
    subcounter->flags |= term.flags;
}

/* Sums the terms of one subcounter, and advances *operand to the next subcounter. */
static struct counter_delta get_subcounter_delta(const struct operand **operand,
                                                 const struct operand *end,
                                                 const struct interval *interval)
{
    struct counter_delta subcounter = get_counter_delta((*operand)++, interval);

    for (; *operand != end && !(*operand)->starts_subcounter; ++*operand)
        add_term(&subcounter, get_counter_delta(*operand, interval));
    return subcounter;
}

static inline bool has_stopped(const struct operand *operand, uint64_t enabled,
                               const struct interval *interval)
{
    uint64_t elapsed = interval->elapsed_ns;

    return operand->target->tid < 0 && enabled + interval->skew_ns + STOPPED_TOLERANCE_NS +
                                               elapsed / STOPPED_TOLERANCE_DIVISOR <
                                           elapsed;
}

/* Returns the times and flags of one thread or CPU, and advances *operand to the next one. */
static struct counter_delta get_target_delta(const struct operand **operand,
                                             const struct operand *end,
                                             const struct interval *interval)
{
    const struct operand *first = *operand;
    struct counter_delta total = get_subcounter_delta(operand, end, interval);
    bool has_subcounters = *operand != end && !(*operand)->starts_target;
    struct counter_delta busiest = total;

    while (*operand != end && !(*operand)->starts_target) {
        struct counter_delta subcounter = get_subcounter_delta(operand, end, interval);
        total.enabled = subcounter.enabled > total.enabled ? subcounter.enabled : total.enabled;
        total.running += subcounter.running;
        total.flags |= subcounter.flags;
        busiest = subcounter.running > busiest.running ? subcounter : busiest;
    }
    /* Subcounters are read sequentially, so their times are skewed. If only one of them ran, use
     * its own time enabled: it was read atomically with its time running, so any difference is real
     * multiplexing. */
    if (first->counter->multiplex && total.running > 0 && busiest.running == total.running)
        total.enabled = busiest.enabled;
    else if (has_subcounters && total.running > 0 &&
             total.running + interval->skew_ns >= total.enabled)
        total.enabled = total.running;

    /* The time enabled of a cgroup's counter advances only while the cgroup runs. */
    if (has_stopped(first, total.enabled, interval) && !first->target->cgroup)
        total.flags |= total.enabled ? COUNT_INCOMPLETE : COUNT_INCOMPLETE | COUNT_LOST;
    if (interval->has_unmonitored_cpus)
        total.flags |= COUNT_INCOMPLETE;
    if (total.enabled > 0 && total.running == 0)
        total.flags |= COUNT_LOST;
    return total;
}

ALWAYS_INLINE void add_subcounter(struct accumulator *accumulator,
                                  const struct counter_delta *subcounter,
                                  const struct counter_delta *total, uint64_t min_enabled)
{
    uint64_t enabled =
        (total->flags & COUNT_LOST)
            ? 0
            : (uint64_t)scale_count((int64_t)subcounter->running, total->enabled, total->running);

    accumulator->enabled += enabled > min_enabled ? enabled : min_enabled;
    if (total->flags & COUNT_LOST) {
        accumulator->statuses |= get_status_bit(PMC_NOT_COUNTED);
        return;
    }
    accumulator->value += scale_count(subcounter->count, total->enabled, total->running);
    accumulator->raw += subcounter->count;
    accumulator->running += subcounter->running;
    accumulator->statuses |= get_status_bit(
        total->flags || total->running != total->enabled ? PMC_ESTIMATED : PMC_EXACT);
}

static long get_bucket(const struct operand *operand, bucket_fn *bucket, void *context)
{
    if (!bucket)
        return 0;
    return operand->counter->aggregate_only
               ? -1
               : bucket(operand->target, &operand->counter->descriptor, context);
}

static struct counter_delta get_sensor_value(const struct operand *operand,
                                             const struct interval *interval)
{
    const struct counter_class *class = operand->counter->descriptor.class;
    const struct raw_count *to = &interval->to[operand->raw_count_index];
    struct counter_delta delta = get_counter_delta(operand, interval);
    uint64_t period = class->update_period_ns;
    uint64_t mean_ns = delta.enabled / (interval->call_count ?: 1);

    if (class->event_flags & PMC_EVENT_GAUGE)
        return (struct counter_delta){(int64_t)to->count * operand->weight, delta.enabled,
                                      delta.enabled,
                                      to->flags | (mean_ns < period ? COUNT_INCOMPLETE : 0)};
    if (delta.running == 0)
        delta.flags |= COUNT_LOST;
    else if (mean_ns < MIN_EXACT_PERIODS * period)
        delta.flags |= COUNT_INCOMPLETE;
    else if (get_idle_time(&delta) <= MAX_LAG_PERIODS * period)
        delta.running = delta.enabled;
    return delta;
}

[[gnu::noinline]] static void accumulate_sensor(const struct set_event *set_event,
                                                const struct interval *interval, bucket_fn *bucket,
                                                void *context, struct accumulator *accumulators)
{
    for (size_t i = 0; i < set_event->operand_count; i++) {
        const struct operand *operand = &set_event->operands[i];
        struct counter_delta delta = get_sensor_value(operand, interval);
        long index = get_bucket(operand, bucket, context);

        if (index < 0)
            continue;
        struct accumulator *accumulator = &accumulators[index];
        if (operand->counter->descriptor.class->event_flags & PMC_EVENT_NOT_ADDITIVE)
            delta.count = delta.count > accumulator->value ? delta.count - accumulator->value : 0;
        add_subcounter(accumulator, &delta, &delta, delta.enabled);
    }
}

void pmc__set_event_accumulate(const struct set_event *set_event, const struct interval *interval,
                               bucket_fn *bucket, void *context, struct accumulator *accumulators)
{
    if (!interval->to) {
        accumulators->statuses |= bucket ? 0 : get_status_bit(PMC_EXACT);
        return;
    }
    if (unlikely(set_event->is_sensor)) {
        accumulate_sensor(set_event, interval, bucket, context, accumulators);
        return;
    }
    const struct operand *operand = set_event->operands;
    const struct operand *end = operand + set_event->operand_count;

    while (operand != end) {
        const struct operand *next_target = operand;
        struct counter_delta total = get_target_delta(&next_target, end, interval);
        /* Time that belongs to no subcounter is added to the first, so that it lowers the
         * coverage. */
        uint64_t unaccounted_ns = (total.flags & COUNT_INCOMPLETE) && operand->target->tid < 0
                                      ? interval->elapsed_ns
                                  : total.flags & COUNT_LOST ? total.enabled
                                                             : 0;
        for (; operand != next_target; unaccounted_ns = 0) {
            const struct operand *first = operand;
            struct counter_delta subcounter = get_subcounter_delta(&operand, end, interval);
            long index = get_bucket(first, bucket, context);
            if (index >= 0)
                add_subcounter(&accumulators[index], &subcounter, &total, unaccounted_ns);
        }
    }
}

static uint64_t convert_to_unit(int64_t count, double scale)
{
    if (count < 0)
        return 0;
    return scale == 1 ? (uint64_t)count : (uint64_t)((long double)count * scale + 0.5L);
}

struct pmc_value pmc__set_event_finish(const struct set_event *set_event,
                                       const struct accumulator *accumulator)
{
    struct pmc_value value = {
        .value = PMC_NO_VALUE,
        .time_enabled = accumulator->enabled,
        .time_running = accumulator->running,
        .source = READ_ONCE(set_event->source),
        .status = get_sum_status(accumulator->statuses),
    };

    if (value.status == PMC_NOT_COUNTED)
        return value;
    double scale = accumulator->value || accumulator->raw ? set_event->event->scale : 1;
    value.value = convert_to_unit(accumulator->value, scale);
    value.raw = convert_to_unit(accumulator->raw, scale);
    value.coverage = accumulator->running < accumulator->enabled
                         ? (double)accumulator->running / (double)accumulator->enabled
                         : 1;
    if (accumulator->value < 0)
        value.status = PMC_ESTIMATED;
    return value;
}

/* The common case: every counter ran for the whole interval, so nothing needs scaling. */
static inline bool try_plain_sum(const struct set_event *set_event, const struct interval *interval,
                                 uint64_t *count, uint64_t *time)
{
    /* If interval->to is null, another thread may be reassigning the event's operands. */
    if (!interval->to || interval->has_unmonitored_cpus || !set_event->is_plain_sum)
        return false;

    const struct operand *operand = set_event->operands;
    const struct operand *end = operand + set_event->operand_count;
    *count = *time = 0;
    do {
        const struct raw_count *from = get_start_count(operand, interval);
        const struct raw_count *to = &interval->to[operand->raw_count_index];
        uint64_t enabled = to->enabled - from->enabled;
        if ((int64_t)((to->count - from->count) | enabled) < 0 || (to->flags | from->flags) ||
            to->running - from->running != enabled || has_stopped(operand, enabled, interval))
            return false;
        *count += to->count - from->count;
        *time += enabled;
    } while (++operand != end);
    return true;
}

/* A scaled total falls when the counter runs during a phase with fewer events. Callers subtract
 * successive reads, so the highest estimate so far is returned instead. */
static uint64_t clamp_estimate(struct set_event *set_event, const struct interval *interval,
                               uint64_t value)
{
    typeof(set_event->max_estimate) *max = &set_event->max_estimate;

    if (interval->records_estimates &&
        __atomic_load_n(&max->baseline_ns, __ATOMIC_RELAXED) != interval->baseline_ns) {
        __atomic_store_n(&max->value, 0, __ATOMIC_RELAXED);
        __atomic_store_n(&max->baseline_ns, interval->baseline_ns, __ATOMIC_RELEASE);
    }
    if (__atomic_load_n(&max->baseline_ns, __ATOMIC_ACQUIRE) != interval->baseline_ns)
        return value;
    uint64_t highest = __atomic_load_n(&max->value, __ATOMIC_RELAXED);
    /* A signal handler may record a higher one in between. */
    while (interval->records_estimates && value > highest &&
           !__atomic_compare_exchange_n(&max->value, &highest, value, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
        continue;
    return value > highest ? value : highest;
}

[[gnu::noinline]] static struct pmc_value evaluate_general(const struct set_event *set_event,
                                                           const struct interval *interval)
{
    struct accumulator accumulator = {};

    pmc__set_event_accumulate(set_event, interval, nullptr, nullptr, &accumulator);
    struct pmc_value value = pmc__set_event_finish(set_event, &accumulator);
    /* The operands of a metric are not clamped, because that would distort their ratios. */
    if (value.status == PMC_ESTIMATED && interval->baseline_ns && !set_event->hidden &&
        !set_event->is_sensor)
        value.value = clamp_estimate((struct set_event *)set_event, interval, value.value);
    return value;
}

struct pmc_value pmc__set_event_evaluate(const struct set_event *set_event,
                                         const struct interval *interval)
{
    uint64_t count, time;

    if (try_plain_sum(set_event, interval, &count, &time))
        return (struct pmc_value){count,    count, time, time, 1, READ_ONCE(set_event->source),
                                  PMC_EXACT};
    return evaluate_general(set_event, interval);
}

enum pmc_status pmc__set_events_evaluate(struct set_event *const *events, size_t count,
                                         const struct interval *interval, uint64_t *values,
                                         bool add)
{
    enum pmc_status worst = PMC_EXACT;

    for (size_t i = 0; i < count; i++) {
        uint64_t value, time;
        if (!try_plain_sum(events[i], interval, &value, &time)) {
            struct pmc_value tallied = evaluate_general(events[i], interval);
            worst = tallied.status > worst ? tallied.status : worst;
            value = tallied.value;
        }
        if (values)
            values[i] = add && !events[i]->is_gauge ? add_values(values[i], value) : value;
    }
    return worst;
}
