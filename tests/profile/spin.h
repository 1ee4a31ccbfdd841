/* Busy loops that are inlined, so that their samples are attributed to the caller. */
#ifndef PMC_TESTS_PROFILE_SPIN_H
#define PMC_TESTS_PROFILE_SPIN_H

#include <time.h>

#define INLINE_UNSANITIZED \
    static inline __attribute__((always_inline, no_sanitize("address", "thread", "undefined")))
#define NOINLINE_UNSANITIZED \
    __attribute__((noinline, used, no_sanitize("address", "thread", "undefined")))
#define NO_TAIL_CALL() __asm__ volatile("")

INLINE_UNSANITIZED void spin_iterations(long iterations)
{
    // clang-format off
    for (long i = 0; i < iterations; i++) __asm__ volatile("" : "+r"(i)); /* the hot line */
    // clang-format on
}

INLINE_UNSANITIZED long long get_thread_cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

INLINE_UNSANITIZED void spin_ns(long long ns)
{
    for (long long end = get_thread_cpu_ns() + ns; get_thread_cpu_ns() < end;)
        spin_iterations(1000000);
}

#endif
