/* The arithmetic of counts: subtraction, summation, scaling and status. Sets, regions, reports and
 * tools all use these functions, so they agree on what is exact. */
#ifndef PMC_LIB_COUNT_COUNT_H
#define PMC_LIB_COUNT_COUNT_H

#include <pmcapi/base.h>

enum : uint64_t {
    COUNT_LOST = 1 << 0,       /* the counter could not be read; `count` is meaningless */
    COUNT_INCOMPLETE = 1 << 1, /* `count` is only a lower bound: estimated, and not scaled */
};

/* The totals of one counter since it was opened, or a difference or sum of such totals. A counter
 * that is never multiplexed reports two equal times, from any clock. The first three fields have
 * the layout of perf's read() format. */
struct raw_count {
    uint64_t count;
    uint64_t enabled; /* ns */
    uint64_t running; /* ns */
    uint64_t flags;
};

/* a - b, or 0 if that is negative. A clock that is read by two methods, or on two threads, can
 * appear to step back by a few nanoseconds. The operands may have wrapped around. */
static inline uint64_t saturating_sub(uint64_t a, uint64_t b)
{
    return (int64_t)(a - b) > 0 ? a - b : 0;
}

static inline struct raw_count subtract_raw_counts(struct raw_count to, struct raw_count from)
{
    return (struct raw_count){saturating_sub(to.count, from.count),
                              saturating_sub(to.enabled, from.enabled),
                              saturating_sub(to.running, from.running), to.flags | from.flags};
}

/* *sum += *to - *from. It wraps instead of saturating, so that rounding errors of either sign
 * cancel over many intervals. */
static inline void add_raw_interval(struct raw_count *sum, const struct raw_count *from,
                                    const struct raw_count *to)
{
    *sum = (struct raw_count){
        sum->count + to->count - from->count, sum->enabled + to->enabled - from->enabled,
        sum->running + to->running - from->running, sum->flags | to->flags | from->flags};
}

/* The same for a gauge, whose count becomes the highest of the three. */
static inline void add_gauge_interval(struct raw_count *sum, const struct raw_count *from,
                                      const struct raw_count *to)
{
    uint64_t highest = from->count > to->count ? from->count : to->count;

    highest = sum->count > highest ? sum->count : highest;
    add_raw_interval(sum, from, to);
    sum->count = highest;
}

/* count * enabled / running, for running > 0. Only the correction goes through floating point, so
 * nothing overflows and the estimate is never less than the count. */
static inline int64_t scale_count(int64_t count, uint64_t enabled, uint64_t running)
{
    constexpr double max_correction = 0x1p62;

    if (running == enabled)
        return count;
    double correction = (double)count * (double)(int64_t)(enabled - running) / (double)running;
    return count + (int64_t)(correction > max_correction    ? max_correction
                             : correction < -max_correction ? -max_correction
                                                            : correction);
}

/* The statuses of the terms of a sum, one bit for each enum pmc_status. 0 is the empty sum. */
typedef unsigned status_mask;

static inline status_mask get_status_bit(enum pmc_status status)
{
    return 1U << status;
}

/* The status of a sum or a mean. It is exact only if every term is. With some terms not counted it
 * is an estimate, and with none counted it is not counted. */
static inline enum pmc_status get_sum_status(status_mask terms)
{
    if ((terms & ~get_status_bit(PMC_NOT_COUNTED)) == 0)
        return PMC_NOT_COUNTED;
    if (terms & get_status_bit(PMC_SIMULATED))
        return PMC_SIMULATED;
    return terms == get_status_bit(PMC_EXACT) ? PMC_EXACT : PMC_ESTIMATED;
}

#endif
