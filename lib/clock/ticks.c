/* Which counter pmc_ticks() reads. */
#include "clock/clock.h"
#include "util/sysfs.h"

#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum { UNDECIDED = 0, FROM_REGISTER = 1, FROM_OS = -1 };

int pmc_ticks_mode = UNDECIDED;

#if defined(__x86_64__)
#define REGISTER_NAME "tsc"

static bool clocksource_has_tsc(const char *list)
{
    char text[256];

    pmc__sysfs_read(text, sizeof text, "/sys/devices/system/clocksource/clocksource0/%s", list);
    return strcmp(text, "tsc") == 0 || strncmp(text, "tsc ", 4) == 0 || strstr(text, " tsc ");
}

static void probe_register(struct pmc_ticks_info *info)
{
    enum { POWER_LEAF_INVARIANT_TSC = 1 << 8 };
    unsigned eax, ebx, ecx, edx;

    /* The kernel selects the TSC as its clocksource only if it is invariant and synchronised, and
     * removes it from the available ones when CPUs disagree. CPUID comes last because it traps in a
     * VM. */
    if (clocksource_has_tsc("current_clocksource")) {
        info->invariant = info->synchronised = 1;
        return;
    }
    info->synchronised = clocksource_has_tsc("available_clocksource");
    info->invariant =
        __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) && (edx & POWER_LEAF_INVARIANT_TSC);
}

#elif defined(__aarch64__) || defined(__powerpc64__)
/* Both architectures guarantee one constant-rate counter for the whole machine. */
static void probe_register(struct pmc_ticks_info *info)
{
    info->invariant = info->synchronised = 1;
}

#ifdef __aarch64__
#define REGISTER_NAME "cntvct"

#else
#define REGISTER_NAME "timebase"

#endif

#else
#define REGISTER_NAME "os"

/* ARMv7's timer is optional and MIPS's counter has 32 bits. */
static void probe_register(struct pmc_ticks_info *info)
{
    info->invariant = info->synchronised = 0;
}

#endif

/* Lock-free, because the first call may come from a signal handler. The first result is cached. */
const struct pmc_ticks_info *pmc_ticks_describe(void)
{
    static const struct pmc_ticks_info descriptions[2][2] = {
        {{"os", 0, 0}, {"os", 0, 1}},
        {{"os", 1, 0}, {REGISTER_NAME, 1, 1}},
    };
    static const struct pmc_ticks_info *cached;
    const struct pmc_ticks_info *info = __atomic_load_n(&cached, __ATOMIC_RELAXED);

    if (!info) {
        struct pmc_ticks_info found;
        probe_register(&found);
        const struct pmc_ticks_info *description =
            &descriptions[found.invariant][found.synchronised];
        if (__atomic_compare_exchange_n(&cached, &info, description, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            info = description;
    }
    return info;
}

bool pmc__ticks_in_register(void)
{
    int mode = __atomic_load_n(&pmc_ticks_mode, __ATOMIC_RELAXED);

    if (mode == UNDECIDED) {
        const struct pmc_ticks_info *info = pmc_ticks_describe();
        mode = info->invariant && info->synchronised ? FROM_REGISTER : FROM_OS;
        __atomic_store_n(&pmc_ticks_mode, mode, __ATOMIC_RELAXED);
    }
    return mode == FROM_REGISTER;
}

uint64_t pmc_ticks_call(void)
{
    return pmc__ticks_in_register() ? pmc_ticks_register() : get_raw_ns();
}

uint64_t pmc_ticks_serial(void)
{
    wait_for_earlier_instructions();
    uint64_t ticks = pmc_ticks();
    wait_for_earlier_instructions();
    return ticks;
}

uint64_t pmc_thread_cpu_ns(void)
{
    return get_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}
