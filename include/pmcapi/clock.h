/* Clocks: constant-rate ticks, wall time and thread CPU time. */
#ifndef PMCAPI_CLOCK_H
#define PMCAPI_CLOCK_H

#include <pmcapi/base.h>

PMC_BEGIN_DECLS

/* Where pmc_ticks() reads: the CPU's counter when positive, else the OS. For the inline call. */
PMC_API_DATA extern int pmc_ticks_mode;

/* pmc_ticks() as a function, for bindings. */
PMC_API uint64_t pmc_ticks_call(void);

/* The bare instruction, which may be unfit as a clock on this machine. Use pmc_ticks(). */
static inline uint64_t pmc_ticks_register(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#elif defined(__powerpc64__)
    return __builtin_ppc_get_timebase();
#else
    return 0;
#endif
}

/* A 64-bit counter of constant rate that agrees across CPUs. It does not count cycles. */
static inline uint64_t pmc_ticks(void)
{
    if (__builtin_expect(__atomic_load_n(&pmc_ticks_mode, __ATOMIC_RELAXED) > 0, 1))
        return pmc_ticks_register();
    return pmc_ticks_call();
}

/* As pmc_ticks(), but after all earlier instructions have finished and before later ones begin. */
PMC_API uint64_t pmc_ticks_serial(void);

/* Ticks a second, within 100 ppm. The first call may take up to 20 ms. */
PMC_API uint64_t pmc_ticks_hz(void);

/* Does not overflow in a century of ticks. */
PMC_API uint64_t pmc_ticks_to_ns(uint64_t ticks);

struct pmc_ticks_info {
    const char *source; /* "tsc", "cntvct", "timebase" or "os" */
    int invariant;      /* the CPU's counter keeps its rate through frequency and sleep states */
    int synchronised;   /* the CPU's counter agrees across CPUs */
};

/* What pmc_ticks() reads; "os" unless both properties hold. Owned by the library. */
PMC_API const struct pmc_ticks_info *pmc_ticks_describe(void);

/* Wall time in ns from an arbitrary origin: ticks, converted. Only a suspend can set it back. */
PMC_API uint64_t pmc_wall_ns(void);

/* CPU time of the calling thread in ns, user and kernel together. */
PMC_API uint64_t pmc_thread_cpu_ns(void);

PMC_END_DECLS

#endif
