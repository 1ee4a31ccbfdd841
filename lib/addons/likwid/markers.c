/* LIKWID's marker functions, for C and Fortran. */
#include "addons/likwid/groups.h"
#include "util/compiler.h"
#include "util/fortran_string.h"

#include <errno.h>
#include <likwid/likwid.h>
#include <limits.h>
#include <math.h>
#include <pmcapi.h>
#include <sched.h>
#include <stdlib.h>

/* It runs at load time, because the OpenMP and MPI add-ons can begin a region before the program
 * calls likwid_markerInit(), and the events are fixed from then on. */
[[gnu::constructor]] static void configure_regions(void)
{
    const char *list = secure_getenv("PMC_EVENTS");

    if (!list || !*list)
        list = secure_getenv("LIKWID_EVENTS");

    char *events = list && *list ? pmc__likwid_translate_groups(list) : nullptr;
    if (events)
        pmc_region_configure(
            &(struct pmc_region_opts){.size = sizeof(struct pmc_region_opts), .events = events});
    free(events);
}

static int convert_result(int pmc_error)
{
    if (likely(pmc_error == 0))
        return 0;
    return pmc_error == PMC_ENOMEM ? -ENOMEM : pmc_error == PMC_EINVAL ? -EINVAL : -EFAULT;
}

void likwid_markerInit(void)
{
}
void likwid_markerThreadInit(void)
{
}
void likwid_markerNextGroup(void)
{
}
void likwid_markerClose(void)
{
}

int likwid_markerRegisterRegion(const char *tag)
{
    return tag ? 0 : -EINVAL;
}

int likwid_markerStartRegion(const char *tag)
{
    return convert_result(pmc_region_start(tag));
}

int likwid_markerStopRegion(const char *tag)
{
    return convert_result(pmc_region_stop(tag));
}

/* A region that was registered but never started has no totals to discard. */
int likwid_markerResetRegion(const char *tag)
{
    int error = pmc_region_reset(tag);

    return error == PMC_ENAME ? 0 : convert_result(error);
}

void likwid_markerGetRegion(const char *tag, int *event_count, double *events, double *seconds,
                            int *call_count)
{
    size_t value_count = pmc_region_event_count();
    struct pmc_value values[value_count + 1];
    struct pmc_region_totals totals;
    int error = pmc_region_read(&tag, 1, 0, &totals, values, value_count);
    int capacity = event_count && events ? *event_count : 0, count = 0;

    if (error && error != PMC_ESHARED && error != PMC_ENOTCOUNTED) {
        totals = (struct pmc_region_totals){};
        value_count = 0;
    }
    for (; count < capacity && (size_t)count < value_count; count++)
        events[count] = values[count].status == PMC_NOT_COUNTED ? NAN : (double)values[count].value;
    if (event_count)
        *event_count = count;
    if (seconds)
        *seconds = (double)totals.wall_ns / 1e9;
    if (call_count)
        *call_count = totals.calls < INT_MAX ? (int)totals.calls : INT_MAX;
}

int likwid_markerWriteFile(const char *path)
{
    return path ? convert_result(pmc_region_write(path)) : -EINVAL;
}

int likwid_getProcessorId(void)
{
    return sched_getcpu();
}

int likwid_pinThread(int cpu)
{
    cpu_set_t mask[8192 / CPU_SETSIZE] = {}; /* the largest CONFIG_NR_CPUS */

    CPU_SET_S((size_t)cpu, sizeof mask, mask);
    return sched_setaffinity(0, sizeof mask, mask) == 0;
}

int likwid_pinProcess(int cpu)
{
    return likwid_pinThread(cpu);
}

#define FORTRAN(name, ...)                                                   \
    [[gnu::visibility("default")]] void likwid_marker##name##_(__VA_ARGS__); \
    void likwid_marker##name##_(__VA_ARGS__)

#define WRAP_STRING(name, function)                    \
    FORTRAN(name, const char *string, length_t length) \
    {                                                  \
        char copy[MAX_STRING_LENGTH + 1];              \
        function(to_c_string(copy, string, length));   \
    }

/* clang-format off */
FORTRAN(init, void) {}
FORTRAN(threadinit, void) {}
FORTRAN(nextgroup, void) {}
FORTRAN(close, void) {}
FORTRAN(registerregion, const char *, length_t) {}
WRAP_STRING(startregion, pmc_region_start)
WRAP_STRING(stopregion, pmc_region_stop)
WRAP_STRING(resetregion, pmc_region_reset)
WRAP_STRING(writefile, pmc_region_write)

FORTRAN(getregion, const char *tag, int *event_count, double *events, double *seconds,
        int *call_count, length_t length)
/* clang-format on */
{
    char copy[MAX_STRING_LENGTH + 1];

    likwid_markerGetRegion(to_c_string(copy, tag, length), event_count, events, seconds,
                           call_count);
}
