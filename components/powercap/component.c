/* Package and DRAM energy from /sys/class/powercap, for machines where perf's power PMU is missing
 * or not permitted. */
#include "component/event_source.h"
#include "powercap/energy_counter.h"
#include "topology/cpu_id.h"
#include "util/error.h"
#include "util/parse.h"
#include "util/sysfs.h"

#include <pmcapi/scope.h>
#include <stdlib.h>
#include <string.h>

/* "intel-rapl:N" is a package or one of its dies, also on AMD, and "intel-rapl:N:M" is a subzone.
 * "intel-rapl-mmio:N" duplicates a package, and is ignored. */
#define ZONE_PREFIX "intel-rapl:"
#define PACKAGE_PREFIX "package-"

constexpr double NJ_PER_MICROJOULE = 1000;

/* The `config` of a descriptor, and the index in `events`. */
enum rapl_domain : uint64_t { RAPL_PACKAGE, RAPL_DRAM, RAPL_DOMAIN_COUNT };

static const struct pmc_event_entry events[RAPL_DOMAIN_COUNT] = {
    {"energy-pkg", "", "Energy that the package used", "nJ", PMC_EVENTS_PORTABLE},
    {"energy-ram", "", "Energy that the package's memory used", "nJ", PMC_EVENTS_PORTABLE},
};

static char *format_encoding(char *end, const struct counter_descriptor *descriptor)
{
    return stpcpy(end, descriptor->config == RAPL_DRAM ? "powercap dram" : "powercap package");
}

static const struct counter_class powercap_class = {
    .domain = DOMAIN_PACKAGE, .default_modes = MODE_ALL, .format_encoding = format_encoding};

static int resolve_name(struct event *event, const char *name)
{
    for (uint64_t domain = 0; domain < RAPL_DOMAIN_COUNT; domain++) {
        if (!is_same_name(name, events[domain].name))
            continue;
        struct counter_descriptor descriptor = {.class = &powercap_class, .config = domain};
        int error = pmc__event_set_names(event, events[domain].name, events[domain].description);

        event->unit = events[domain].unit;
        event->scale = NJ_PER_MICROJOULE;
        return error ? error : pmc__event_add_term(event, &descriptor, 1);
    }
    return NO_MATCH;
}

static int enumerate_names(pmc_event_fn *visit, void *user)
{
    int result = visit(&events[RAPL_PACKAGE], user);

    return result ? result : visit(&events[RAPL_DRAM], user);
}

/* One zone of one target. An Intel package with several dies has one for each die. The component's
 * state is a list of these, the most recently added first. */
struct zone_ref {
    struct energy_counter *energy;
    const struct counter *counter;
    size_t raw_count_index;
    struct zone_ref *next;
};

/* The kernel's ID of the package that `zone` measures in `domain`, or -1. */
static long get_package_id(const char *zone, enum rapl_domain domain)
{
    char name[64];

    if (strncmp(zone, ZONE_PREFIX, strlen(ZONE_PREFIX)) != 0)
        return -1;
    const char *subzone = strchr(zone + strlen(ZONE_PREFIX), ':');
    if ((subzone != nullptr) != (domain == RAPL_DRAM))
        return -1;
    pmc__sysfs_read(name, sizeof name, POWERCAP_DIRECTORY "/%s/name", zone);
    if (subzone) {
        if (strcmp(name, "dram") != 0)
            return -1;
        pmc__sysfs_read(name, sizeof name, POWERCAP_DIRECTORY "/%.*s/name", (int)(subzone - zone),
                        zone);
    }
    if (strncmp(name, PACKAGE_PREFIX, strlen(PACKAGE_PREFIX)) != 0)
        return -1;
    return strtol(name + strlen(PACKAGE_PREFIX), nullptr, 10);
}

static int add_zone(struct zone_ref **list, const struct counter *counter, size_t target,
                    const char *zone)
{
    struct zone_ref *ref = malloc(sizeof *ref);

    if (!ref)
        return pmc__fail_memory();
    *ref = (struct zone_ref){nullptr, counter, counter->first_index + target, *list};
    int error = pmc__energy_counter_open(&ref->energy, zone, counter->name);
    if (error)
        free(ref);
    else
        *list = ref;
    return error;
}

static int add_target(struct zone_ref **list, const struct counter *counter, size_t target,
                      const struct directory *zones)
{
    enum rapl_domain domain = counter->descriptor.config;
    const struct pmc_object *socket;
    const struct zone_ref *previous_head = *list;
    int error = pmc_topology_find(PMC_LEVEL_SOCKET, counter->targets[target].cpu, &socket);

    for (size_t i = 0; !error && i < zones->count; i++) {
        const char *zone = pmc__directory_get_name(zones, i);
        if (socket->os_id < 0 || get_package_id(zone, domain) != socket->os_id)
            continue;
        if (*list != previous_head && pmc__dies_share_energy_counter())
            break;
        error = add_zone(list, counter, target, zone);
    }
    if (!error && *list == previous_head)
        return pmc__fail(PMC_EUNAVAIL, "%s: " POWERCAP_DIRECTORY " has no %s zone for %s",
                         counter->name, domain == RAPL_DRAM ? "DRAM" : "package", socket->name);
    return error;
}

static void drop_counter(struct zone_ref **list, const struct counter *counter)
{
    while (*list && (*list)->counter == counter) {
        struct zone_ref *ref = *list;
        *list = ref->next;
        pmc__energy_counter_close(ref->energy);
        free(ref);
    }
}

static int powercap_add(void **state, struct counter *counter)
{
    struct directory zones;

    if (counter->descriptor.class != &powercap_class)
        return NOT_HANDLED;
    if (counter->modes != MODE_DEFAULT && counter->modes != MODE_ALL)
        return pmc__fail(PMC_EUNAVAIL, "%s: energy cannot be split by mode; remove :u or :k",
                         counter->name);
    if (!*state && !(*state = calloc(1, sizeof(struct zone_ref *))))
        return pmc__fail_memory();

    int error = pmc__directory_read(&zones, POWERCAP_DIRECTORY);
    error = pmc__is_resource_error(error) ? pmc__fail_errno(-error, counter->name) : 0;
    for (size_t i = 0; !error && i < counter->target_count; i++)
        error = add_target((struct zone_ref **)*state, counter, i, &zones);
    pmc__directory_free(&zones);
    if (error)
        drop_counter((struct zone_ref **)*state, counter);
    else
        counter->modes_used = MODE_ALL;
    return error;
}

static void powercap_drop_last(void *state)
{
    struct zone_ref **list = (struct zone_ref **)state;

    if (*list)
        drop_counter(list, (*list)->counter);
}

static int powercap_read(void *state, struct raw_count *raw_counts, [[maybe_unused]] bool is_owner)
{
    size_t previous_index = SIZE_MAX;

    for (const struct zone_ref *ref = *(struct zone_ref **)state; ref; ref = ref->next) {
        struct raw_count zone = pmc__energy_counter_read(ref->energy);

        /* The dies of a package are sampled together, so the times of the first apply to all. */
        if (ref->raw_count_index == previous_index)
            add_raw_interval(&raw_counts[previous_index], &(struct raw_count){},
                             &(struct raw_count){.count = zone.count, .flags = zone.flags});
        else
            raw_counts[ref->raw_count_index] = zone;
        previous_index = ref->raw_count_index;
    }
    return 0;
}

static void powercap_close(void *state, [[maybe_unused]] bool forked)
{
    while (state && *(struct zone_ref **)state)
        powercap_drop_last(state);
    free(state);
}

const struct component pmc__powercap_component = {
    .name = "os",
    .event_source = &(const struct event_source){.resolve = resolve_name,
                                                 .enumerate_portable = enumerate_names},
    .add = powercap_add,
    .drop_last = powercap_drop_last,
    .read = powercap_read,
    .close = powercap_close,
};
