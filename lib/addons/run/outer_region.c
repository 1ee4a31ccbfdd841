/* libpmcapi_run encloses the main thread of a program in one region. pmc_run preloads it. */
#include "util/outer_region.h"

#include <pmcapi/region.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *outer_region;
static pid_t main_thread;

/* Removes the variable, so that the programs that this one starts write no report. */
[[gnu::constructor]] static void begin_outer_region(void)
{
    const char *name = secure_getenv(OUTER_REGION_VARIABLE);

    outer_region = name ? strdup(name) : nullptr;
    unsetenv(OUTER_REGION_VARIABLE);
    main_thread = gettid();
    if (outer_region)
        pmc_region_begin(outer_region);
}

[[gnu::destructor]] static void end_outer_region(void)
{
    if (outer_region && gettid() == main_thread)
        pmc_region_end(outer_region);
}
