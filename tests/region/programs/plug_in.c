/* A plug-in whose function NAME has a region, or with OpenMP a parallel construct. With WEAK it
 * does not depend on libpmcapi, and so may be finalised after it. */
#include <pmcapi.h>

#define STRING(name) #name
#define EXPANDED_STRING(name) STRING(name)

#ifdef WEAK
#pragma weak pmc_region_begin
#pragma weak pmc_region_end
#endif

[[gnu::noinline]] static void NAME(void)
{
#ifdef _OPENMP
#pragma omp parallel num_threads(1)
    __asm__ volatile("");
#else
    pmc_region_begin(EXPANDED_STRING(NAME));
    pmc_region_end(EXPANDED_STRING(NAME));
#endif
}

void run_plug_in(void)
{
    NAME();
}

#ifdef WEAK
[[gnu::destructor]] static void run_at_exit(void)
{
    NAME();
}
#endif
