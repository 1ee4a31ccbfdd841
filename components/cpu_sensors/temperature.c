/* The temperature of CPU packages, from hwmon. */
#include "component/plain.h"
#include "os/procfs.h"
#include "util/error.h"
#include "util/sysfs.h"

#include <pmcapi/scope.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define HWMON_DIRECTORY "/sys/class/hwmon"

enum { NAME_SIZE = 64, FIRST_AMD_NODE_SLOT = 0x18 };

/* A package with several dies has several. */
struct sensor {
    struct cached_file file;
    const struct target *target;
};

struct sensor_list {
    struct sensor *items;
    size_t count;
};

/* The search for the sensors of one target. */
struct sensor_search {
    struct sensor_list *list;
    const char *event_name;
    const struct target *target;
    const struct pmc_object *socket;
    size_t socket_count, amd_node_count;
};

static bool has_driver(const char *hwmon, const char *driver)
{
    char name[NAME_SIZE];

    pmc__sysfs_read(name, sizeof name, HWMON_DIRECTORY "/%s/name", hwmon);
    return strcmp(name, driver) == 0;
}

static bool has_label(const char *hwmon, unsigned channel, const char *expected)
{
    char label[NAME_SIZE];

    pmc__sysfs_read(label, sizeof label, HWMON_DIRECTORY "/%s/temp%u_label", hwmon, channel);
    return strcmp(label, expected) == 0;
}

/* AMD's node N is the PCI device 00:18+N.3, and each socket has the same number of nodes. */
static bool is_amd_node_of_socket(const struct sensor_search *search, const char *hwmon)
{
    char path[PATH_MAX], device[PATH_MAX] = "";

    if (readlink(pmc__sysfs_format_path(path, HWMON_DIRECTORY "/%s/device", hwmon), device,
                 sizeof device - 1) < 0 ||
        !strrchr(device, ':'))
        return search->socket_count == 1;
    size_t node = strtoul(strrchr(device, ':') + 1, nullptr, 16) - FIRST_AMD_NODE_SLOT;
    return node * search->socket_count / search->amd_node_count == (size_t)search->socket->id;
}

/* The number N of the file tempN_input that measures the socket, or 0. */
static unsigned find_channel(const struct sensor_search *search, const char *hwmon)
{
    char label[NAME_SIZE];

    if (has_driver(hwmon, "coretemp")) {
        snprintf(label, sizeof label, "Package id %d", search->socket->os_id);
        return has_label(hwmon, 1, label);
    }
    /* Where there is a Tdie, Tctl in channel 1 has an offset for fan control. */
    if (has_driver(hwmon, "k10temp"))
        return !is_amd_node_of_socket(search, hwmon) ? 0 : has_label(hwmon, 2, "Tdie") ? 2 : 1;
    return search->socket_count == 1 &&
           (has_driver(hwmon, "cpu_thermal") || has_driver(hwmon, "soc_thermal"));
}

static int add_sensor(const struct sensor_search *search, const char *hwmon, unsigned channel)
{
    struct sensor_list *list = search->list;
    struct sensor *items = reallocarray(list->items, list->count + 1, sizeof *items);
    char path[PATH_MAX];

    if (!items)
        return pmc__fail_memory();
    list->items = items;
    items[list->count] = (struct sensor){.target = search->target};
    pmc__sysfs_format_path(path, HWMON_DIRECTORY "/%s/temp%u_input", hwmon, channel);
    return pmc__cached_file_open(&items[list->count++].file, path, search->event_name);
}

static int add_target(struct sensor_search *search, const struct directory *hwmons)
{
    size_t previous_count = search->list->count;
    int error = pmc_topology_find(PMC_LEVEL_SOCKET, search->target->cpu, &search->socket);

    for (size_t i = 0; !error && i < hwmons->count; i++) {
        unsigned channel = find_channel(search, pmc__directory_get_name(hwmons, i));
        if (channel)
            error = add_sensor(search, pmc__directory_get_name(hwmons, i), channel);
    }
    if (!error && search->list->count == previous_count)
        return pmc__fail(PMC_EUNAVAIL,
                         "%s: " HWMON_DIRECTORY " has no sensor for %s; on bare metal, load the "
                         "module coretemp or k10temp",
                         search->event_name, search->socket->name);
    return error;
}

static int open_counter(void *handle, struct counter *counter)
{
    struct sensor_search search = {handle, counter->name};
    const struct pmc_object *const *sockets;
    struct directory hwmons;
    int error = pmc__directory_read(&hwmons, HWMON_DIRECTORY);

    error = pmc__is_resource_error(error)
                ? pmc__fail_errno(-error, counter->name)
                : pmc_topology_list(PMC_LEVEL_SOCKET, &sockets, &search.socket_count);
    for (size_t i = 0; i < hwmons.count; i++)
        search.amd_node_count += has_driver(pmc__directory_get_name(&hwmons, i), "k10temp");
    for (size_t i = 0; !error && i < counter->target_count; i++) {
        search.target = &counter->targets[i];
        error = add_target(&search, &hwmons);
    }
    pmc__directory_free(&hwmons);
    return error;
}

static struct raw_count read_counter(void *handle, const struct counter *,
                                     const struct target *target, struct plain_pass *pass)
{
    const struct sensor_list *list = handle;
    uint64_t highest = 0, flags = 0;

    for (const struct sensor *sensor = list->items; sensor < list->items + list->count; sensor++) {
        uint64_t millidegrees = 0;
        if (sensor->target == target &&
            !pmc__cached_file_read_number(&sensor->file, 0, &millidegrees))
            flags = COUNT_LOST;
        highest = millidegrees > highest ? millidegrees : highest;
    }
    return make_plain_count(pass, highest, flags);
}

static void close_counter(void *handle, bool)
{
    struct sensor_list *list = handle;

    for (size_t i = 0; i < list->count; i++)
        pmc__cached_file_close(&list->items[i].file);
    free(list->items);
}

static const struct plain_ops ops = {sizeof(struct sensor_list), open_counter, read_counter,
                                     close_counter};
static const struct counter_class temperature_class = PLAIN_CLASS(
    ops, .domain = DOMAIN_PACKAGE, .event_flags = PMC_EVENT_GAUGE | PMC_EVENT_NOT_ADDITIVE);

static const struct plain_event events[] = {
    {"cpu-temperature", "Temperature of the hottest package of the scope", "mdegC",
     &temperature_class, "hwmon"},
    {},
};

static const struct plain_names names = {events};

DEFINE_PLAIN_EVENT_SOURCE(event_source, names);
DEFINE_PLAIN_COMPONENT(pmc__temperature_component, ops, .name = "os",
                       .event_source = &event_source);
