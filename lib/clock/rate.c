/* The tick rate, and the conversion of ticks to nanoseconds. */
#include "clock/clock.h"

#ifdef __powerpc64__
#include <sys/platform/ppc.h>
#endif

enum {
    /* A measured rate is final once the interval is this many times the uncertainty of its ends. */
    MIN_SPAN_PER_UNCERTAINTY = 40000,
    MAX_CALIBRATION_NS = 15000000,
    /* With a rate error of 25 ppm, a conversion is then off by at most 250 ns. */
    CONVERSIONS_PER_SECOND = 100,
    /* A conversion from a provisional rate is off by at most this many times the uncertainty. */
    VALID_TICKS_PER_SPAN = 4,
    NS_FRACTION_BITS = 48,
};

static uint64_t calibrated_hz;

/* x86 has no register that VMs fill in reliably, so its rate is measured. */
static uint64_t get_nominal_hz(void)
{
    uint64_t hz = 0;

    if (!pmc__ticks_in_register())
        return NS_PER_SECOND;
#if defined(__aarch64__)
    __asm__("mrs %0, cntfrq_el0" : "=r"(hz));
#elif defined(__powerpc64__)
    hz = __ppc_get_timebase_freq();
#endif
    return hz;
}

/* The first rate to be stored wins, so that all threads convert identically. */
static uint64_t set_calibrated_hz(uint64_t hz)
{
    uint64_t earlier = 0;

    __atomic_compare_exchange_n(&calibrated_hz, &earlier, hz, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
    return earlier ? earlier : hz;
}

uint64_t pmc__get_calibrated_hz(void)
{
    uint64_t hz = __atomic_load_n(&calibrated_hz, __ATOMIC_RELAXED);

    return hz ? hz : set_calibrated_hz(get_nominal_hz());
}

/* Returns the most precise of several attempts, because any one may be interrupted. */
static struct tick_pair read_tick_pair(int attempt)
{
    struct tick_pair best = {.uncertainty_ticks = UINT64_MAX};

    while (attempt--) {
        uint64_t before = pmc_ticks_serial();
        uint64_t ns = get_raw_ns();
        uint64_t uncertainty_ticks = pmc_ticks_serial() - before;
        if (uncertainty_ticks < best.uncertainty_ticks)
            best = (struct tick_pair){before + uncertainty_ticks / 2, ns, uncertainty_ticks};
    }
    return best;
}

/* Returns the rate since the calibration began, and stores it once it is precise enough. Returns 0
 * if the calibration begins now. */
static uint64_t measure_hz(struct tick_calibration *calibration, const struct tick_pair *now)
{
    const struct tick_pair *origin = &calibration->origin;
    uint64_t boot_ns = get_clock_ns(CLOCK_BOOTTIME);
    uint64_t span_ns = now->ns - origin->ns;
    /* A suspend stops the OS clock, and may or may not stop the ticks. */
    bool suspended = boot_ns - calibration->boot_ns > span_ns + span_ns / 100 + MAX_CALIBRATION_NS;

    if (!origin->ns || !span_ns || now->ticks <= origin->ticks || suspended) {
        *calibration = (struct tick_calibration){*now, boot_ns};
        return 0;
    }
    uint64_t span = now->ticks - origin->ticks;
    uint64_t hz = (uint64_t)((double)span * 1e9 / (double)span_ns);
    bool is_precise =
        span / MIN_SPAN_PER_UNCERTAINTY >= (origin->uncertainty_ticks + now->uncertainty_ticks) / 2;
    return is_precise || span_ns >= MAX_CALIBRATION_NS ? set_calibrated_hz(hz) : hz;
}

bool pmc__get_tick_conversion(struct tick_calibration *calibration,
                              struct tick_conversion *conversion)
{
    if (!pmc__ticks_in_register())
        return false;
    uint64_t hz = pmc__get_calibrated_hz();
    uint64_t valid_ticks = UINT64_MAX;

    conversion->at = read_tick_pair(hz ? 1 : 3);
    if (!hz) {
        hz = measure_hz(calibration, &conversion->at);
        valid_ticks = (conversion->at.ticks - calibration->origin.ticks) * VALID_TICKS_PER_SPAN;
    }
    /* A pair that took a microsecond was interrupted. */
    if (!hz || conversion->at.uncertainty_ticks > hz / 1000000)
        return false;
    conversion->scale = (NS_PER_SECOND << TICK_SCALE_BITS) / hz;
    conversion->valid_ticks =
        valid_ticks < hz / CONVERSIONS_PER_SECOND ? valid_ticks : hz / CONVERSIONS_PER_SECOND;
    return true;
}

/* Spins, because a sleep may last far longer than asked, and would count as a context switch. */
uint64_t pmc_ticks_hz(void)
{
    struct tick_calibration calibration = {};
    uint64_t hz;

    while (!(hz = pmc__get_calibrated_hz())) {
        struct tick_pair now = read_tick_pair(16);
        measure_hz(&calibration, &now);
    }
    return hz;
}

#ifdef __SIZEOF_INT128__
__extension__ typedef unsigned __int128 uint128;

static uint64_t cached_ns_per_tick; /* with NS_FRACTION_BITS */

/* Rounded up, so that a whole second of ticks gives a whole second. */
[[gnu::cold, gnu::noinline]] static uint64_t compute_ns_per_tick(void)
{
    uint64_t hz = pmc_ticks_hz();
    uint64_t factor = (uint64_t)((((uint128)NS_PER_SECOND << NS_FRACTION_BITS) + hz - 1) / hz);

    __atomic_store_n(&cached_ns_per_tick, factor, __ATOMIC_RELAXED);
    return factor;
}

static inline uint64_t get_ns_per_tick(void)
{
    uint64_t factor = __atomic_load_n(&cached_ns_per_tick, __ATOMIC_RELAXED);

    return factor ? factor : compute_ns_per_tick();
}

static inline uint64_t convert_ticks(uint64_t ticks, uint64_t factor)
{
    uint128 ns = (uint128)ticks * factor >> NS_FRACTION_BITS;

    return ns > UINT64_MAX ? UINT64_MAX : (uint64_t)ns;
}

uint64_t pmc_ticks_to_ns(uint64_t ticks)
{
    return convert_ticks(ticks, get_ns_per_tick());
}

uint64_t pmc_wall_ns(void)
{
    uint64_t factor = get_ns_per_tick(); /* first, so that any calibration precedes the reading */

    return convert_ticks(pmc_ticks(), factor);
}
#else
/* On every 32-bit machine the ticks are the OS clock's nanoseconds. */
uint64_t pmc_ticks_to_ns(uint64_t ticks)
{
    return ticks;
}

uint64_t pmc_wall_ns(void)
{
    return get_raw_ns();
}
#endif
