/* PAPI's timers, which are libpmcapi's clocks. They work without PAPI_library_init(). Like a read
 * of a set, each waits for earlier instructions; the virtual timers do so by their system call. */
#include "addons/papi/library.h"

constexpr uint64_t NS_PER_US = 1000;
constexpr uint64_t NS_PER_S = 1'000'000'000;

long long PAPI_get_real_nsec(void)
{
    wait_for_earlier_instructions();
    return (long long)pmc_wall_ns();
}

long long PAPI_get_real_usec(void)
{
    wait_for_earlier_instructions();
    return (long long)(pmc_wall_ns() / NS_PER_US);
}

long long PAPI_get_real_cyc(void)
{
    wait_for_earlier_instructions();
    return (long long)pmc_ticks();
}

long long PAPI_get_virt_nsec(void)
{
    return (long long)pmc_thread_cpu_ns();
}

long long PAPI_get_virt_usec(void)
{
    return (long long)(pmc_thread_cpu_ns() / NS_PER_US);
}

long long PAPI_get_virt_cyc(void)
{
    uint64_t hz = pmc_ticks_hz();
    uint64_t ns = pmc_thread_cpu_ns();
    uint64_t ticks = ns / NS_PER_S * hz + ns % NS_PER_S * hz / NS_PER_S;

    return (long long)ticks;
}
