/* Counts of the calling thread from the emulator itself, in the intel, amd and hybrid guests. */
#ifndef PMC_TESTS_X86_REFERENCE_H
#define PMC_TESTS_X86_REFERENCE_H

#include "../guest/pmu/reference_abi.h"

#include <stdint.h>
#include <stdlib.h>

static inline bool have_reference_counts(void)
{
    return getenv("PMC_GUEST_PMU") != nullptr;
}

/* Returns the thread's user-mode total of `event` on the given core types. It needs no perf event,
 * excludes other threads and follows migrations. Only the difference between two reads by one
 * thread is meaningful. The count includes every instruction before the RDPMC, and not the RDPMC.
 * Call it only if have_reference_counts(). */
[[gnu::always_inline]] static inline uint64_t
read_reference_count([[maybe_unused]] enum reference_event event,
                     [[maybe_unused]] enum reference_cores cores)
{
#ifdef __x86_64__
    uint32_t low;
    uint32_t high;

    __asm__ volatile("rdpmc"
                     : "=a"(low), "=d"(high)
                     : "c"(REFERENCE_SELECTOR | cores << 8 | event)
                     : "memory");
    return (uint64_t)high << 32 | low;
#else
    abort();
#endif
}

#endif
