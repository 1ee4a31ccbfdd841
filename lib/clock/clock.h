/* The clocks that the library uses itself. None of these waits for a calibration. */
#ifndef PMC_LIB_CLOCK_CLOCK_H
#define PMC_LIB_CLOCK_CLOCK_H

#include "util/seqlock.h"

#include <pmcapi/clock.h>
#include <time.h>

#define NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t timespec_to_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t get_clock_ns(clockid_t clock)
{
    struct timespec now = {};

    clock_gettime(clock, &now);
    return timespec_to_ns(now);
}

/* Like perf's own clock, this one is not slewed. */
static inline uint64_t get_raw_ns(void)
{
    return get_clock_ns(CLOCK_MONOTONIC_RAW);
}

/* Whether pmc_ticks() reads the CPU's counter. */
bool pmc__ticks_in_register(void);

/* pmc_ticks_hz(), or 0 if that would have to wait. */
uint64_t pmc__get_calibrated_hz(void);

/* Simultaneous readings of the tick counter and the OS clock. */
struct tick_pair {
    uint64_t ticks;
    uint64_t ns;                /* get_raw_ns() */
    uint64_t uncertainty_ticks; /* ticks that passed while the OS clock was read */
};

/* The origin of a measurement of the tick rate. Zero-initialise it. */
struct tick_calibration {
    struct tick_pair origin;
    uint64_t boot_ns;
};

/* ns = at.ns + ((ticks - at.ticks) * scale >> TICK_SCALE_BITS), valid for `valid_ticks` ticks. */
struct tick_conversion {
    struct tick_pair at;
    uint64_t scale;
    uint64_t valid_ticks;
};

enum { TICK_SCALE_BITS = 32 };

/* Creates a conversion whose origin is now. Until the rate is calibrated, it is estimated from the
 * time since `calibration` began, and `valid_ticks` is short in proportion. Returns false if there
 * is no estimate yet. */
bool pmc__get_tick_conversion(struct tick_calibration *calibration,
                              struct tick_conversion *conversion);

#endif
