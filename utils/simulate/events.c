/* Portable events as sums of Cachegrind's columns. */
#include "simulate.h"

#include "common/tool.h"

#include <pmcapi.h>
#include <string.h>

#define BIT(column) (1u << CG_##column)
#define L1_MISSES (BIT(FETCH_L1_MISSES) | BIT(READ_L1_MISSES) | BIT(WRITE_L1_MISSES))
#define LL_MISSES (BIT(FETCH_LL_MISSES) | BIT(READ_LL_MISSES) | BIT(WRITE_LL_MISSES))

const struct simulated_event simulated_events[] = {
    {"instructions", BIT(FETCHES), true},
    {"loads", BIT(READS), true},
    {"stores", BIT(WRITES), true},
    {"loads-and-stores", BIT(READS) | BIT(WRITES), false},
    {"branches", BIT(CONDITIONAL) | BIT(INDIRECT), true},
    {"branch-misses", BIT(CONDITIONAL_MISSES) | BIT(INDIRECT_MISSES), true},
    {"conditional-branches", BIT(CONDITIONAL), false},
    {"PAPI_BR_MSP", BIT(CONDITIONAL_MISSES), false},
    {"l1d-accesses", BIT(READS) | BIT(WRITES), true},
    {"l1d-misses", BIT(READ_L1_MISSES) | BIT(WRITE_L1_MISSES), true},
    {"l1i-accesses", BIT(FETCHES), false},
    {"l1i-misses", BIT(FETCH_L1_MISSES), true},
    {"l1-misses", L1_MISSES, false},
    {"llc-accesses", L1_MISSES, false},
    {"llc-misses", LL_MISSES, false},
    {"cache-references", L1_MISSES, true},
    {"cache-misses", LL_MISSES, true},
    {"L1-dcache-loads", BIT(READS), false},
    {"L1-dcache-load-misses", BIT(READ_L1_MISSES), false},
    {"L1-dcache-stores", BIT(WRITES), false},
    {"L1-dcache-store-misses", BIT(WRITE_L1_MISSES), false},
    {"L1-icache-loads", BIT(FETCHES), false},
    {"L1-icache-load-misses", BIT(FETCH_L1_MISSES), false},
    {"LLC-loads", BIT(READ_L1_MISSES), false},
    {"LLC-load-misses", BIT(READ_LL_MISSES), false},
    {"LLC-stores", BIT(WRITE_L1_MISSES), false},
    {"LLC-store-misses", BIT(WRITE_LL_MISSES), false},
    {nullptr, 0, false},
};

static const struct simulated_event *find_by_name(const char *name, size_t length)
{
    for (const struct simulated_event *event = simulated_events; event->name; event++)
        if (strlen(event->name) == length && strncasecmp(event->name, name, length) == 0)
            return event;
    return nullptr;
}

static void warn_unsupported(const char *name)
{
    tool_warn("%s cannot be simulated: Cachegrind models caches and branches in user mode, but not "
              "cycles or time. The simulated events are:",
              name);
    for (const struct simulated_event *event = simulated_events; event->name; event++)
        fprintf(stderr, "%s%s", (event - simulated_events) % 4 ? " " : "\n  ", event->name);
    fputc('\n', stderr);
}

const struct simulated_event *simulate_find_event(const char *name)
{
    const char *modes = strchrnul(name, ':');
    bool in_user_mode = !*modes || strcasecmp(modes, ":u") == 0;
    const struct simulated_event *event =
        in_user_mode ? find_by_name(name, (size_t)(modes - name)) : nullptr;
    struct pmc_event_info *info;

    if (event)
        return event;
    /* libpmcapi resolves aliases, such as PAPI's names, even for events that it cannot count. */
    if (pmc_event_describe(&info, name, nullptr) != 0) {
        tool_warn("%s", pmc_last_error());
        return nullptr;
    }
    if (in_user_mode)
        event = find_by_name(info->canonical, strlen(info->canonical));
    pmc_event_info_destroy(info);
    if (!event)
        warn_unsupported(name);
    return event;
}

uint64_t simulate_get_value(const struct simulated_event *event,
                            const struct cachegrind_counts *counts)
{
    uint64_t value = 0;

    for (unsigned i = 0; i < CG_COLUMN_COUNT; i++)
        if (event->columns & 1u << i)
            value += counts->values[i];
    return value;
}
