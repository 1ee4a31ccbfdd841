/* InfiniBand and RoCE traffic, from the port counters in sysfs. */
#include "component/plain.h"
#include "os/procfs.h"
#include "util/error.h"
#include "util/sysfs.h"

#include <stdio.h>
#include <stdlib.h>

#define PREFIX "infiniband::"
#define DEVICES_DIRECTORY "/sys/class/infiniband"

/* A row's `field` is the unit of its counter. The data counters count words of 4 bytes. */
enum : unsigned { BYTES_PER_WORD = 4 };

/* Calls `visit` with "DEVICE:PORT", and returns its first result that is not 0. */
typedef int port_fn(const char *device, const char *port, const char *instance, void *context);

static int visit_ports(port_fn *visit, void *context)
{
    struct directory devices, ports;
    char instance[2 * (NAME_MAX + 1)];
    int result = pmc__directory_read(&devices, DEVICES_DIRECTORY);

    result = pmc__is_resource_error(result) ? pmc__fail_errno(-result, DEVICES_DIRECTORY) : 0;
    for (size_t d = 0; result == 0 && d < devices.count; d++) {
        const char *device = pmc__directory_get_name(&devices, d);
        result = pmc__directory_read(&ports, DEVICES_DIRECTORY "/%s/ports", device);
        result = pmc__is_resource_error(result) ? pmc__fail_errno(-result, DEVICES_DIRECTORY) : 0;
        for (size_t p = 0; result == 0 && p < ports.count; p++) {
            const char *port = pmc__directory_get_name(&ports, p);
            snprintf(instance, sizeof instance, "%s:%s", device, port);
            result = visit(device, port, instance, context);
        }
        pmc__directory_free(&ports);
    }
    pmc__directory_free(&devices);
    return result;
}

struct port_files {
    const struct counter *counter;
    struct cached_file *items;
    size_t count;
};

/* Skips a port that has no such counter, as those of software RoCE and iWARP do not. */
static int open_port(const char *device, const char *port, const char *instance, void *context)
{
    struct port_files *files = context;
    const char *requested = get_plain_instance(files->counter);
    char path[PATH_MAX];
    struct cached_file file = {};
    uint64_t number;

    if (requested && strcmp(requested, instance) != 0)
        return 0;
    pmc__sysfs_format_path(path, DEVICES_DIRECTORY "/%s/ports/%s/counters/%s", device, port,
                           get_plain_event(files->counter)->origin);
    int error = pmc__cached_file_open(&file, path, files->counter->name);
    if (!error && pmc__cached_file_read_number(&file, 0, &number)) {
        struct cached_file *items = reallocarray(files->items, files->count + 1, sizeof *items);
        if (items) {
            files->items = items;
            items[files->count++] = file;
            return 0;
        }
        error = pmc__fail_memory();
    }
    pmc__cached_file_close(&file);
    return error == PMC_EUNAVAIL ? 0 : error;
}

static int open_counter(void *handle, struct counter *counter)
{
    struct port_files *files = handle;

    files->counter = counter;
    int error = visit_ports(open_port, files);
    if (!error && files->count == 0)
        return pmc__fail(PMC_EUNAVAIL, "%s: " DEVICES_DIRECTORY " has no %sport with counters",
                         counter->name, get_plain_instance(counter) ? "such " : "");
    return error;
}

static struct raw_count read_counter(void *handle, const struct counter *counter,
                                     const struct target *, struct plain_pass *pass)
{
    const struct port_files *files = handle;
    uint64_t sum = 0, flags = 0;

    for (size_t i = 0; i < files->count; i++) {
        uint64_t number = 0;
        if (!pmc__cached_file_read_number(&files->items[i], 0, &number))
            flags |= COUNT_LOST;
        if (number == UINT32_MAX) /* the 32-bit counters of old adapters stop there */
            flags |= COUNT_INCOMPLETE;
        sum += number;
    }
    return make_plain_count(pass, sum * get_plain_event(counter)->field, flags);
}

static void close_counter(void *handle, bool)
{
    struct port_files *files = handle;

    for (size_t i = 0; i < files->count; i++)
        pmc__cached_file_close(&files->items[i]);
    free(files->items);
}

static const struct plain_ops ops = {sizeof(struct port_files), open_counter, read_counter,
                                     close_counter};
static const struct counter_class port_class = PLAIN_CLASS(ops, .event_flags = PMC_EVENT_PER_HOST);

static const struct plain_event totals[] = {
    {"infiniband-rx-bytes", "Bytes that the host's InfiniBand ports received", "bytes", &port_class,
     "port_rcv_data", BYTES_PER_WORD},
    {"infiniband-tx-bytes", "Bytes that the host's InfiniBand ports sent", "bytes", &port_class,
     "port_xmit_data", BYTES_PER_WORD},
    {},
};

static const struct plain_event port_events[] = {
    {"rx-bytes", "Bytes that the port received", "bytes", &port_class, "port_rcv_data",
     BYTES_PER_WORD},
    {"tx-bytes", "Bytes that the port sent", "bytes", &port_class, "port_xmit_data",
     BYTES_PER_WORD},
    {"rx-packets", "Packets that the port received", "count", &port_class, "port_rcv_packets", 1},
    {"tx-packets", "Packets that the port sent", "count", &port_class, "port_xmit_packets", 1},
    {},
};

struct event_visitor {
    pmc_event_fn *visit;
    void *user;
};

static int enumerate_port(const char *, const char *, const char *instance, void *context)
{
    const struct event_visitor *visitor = context;
    char prefix[EVENT_NAME_SIZE];

    snprintf(prefix, sizeof prefix, PREFIX "%s:", instance);
    return pmc__plain_enumerate(port_events, prefix, visitor->visit, visitor->user);
}

static int enumerate_ports(pmc_event_fn *visit, void *user)
{
    return visit_ports(enumerate_port, &(struct event_visitor){visit, user});
}

static const struct plain_names names = {totals, PREFIX, "DEVICE:PORT", port_events};

DEFINE_PLAIN_EVENT_SOURCE(event_source, names, .enumerate_native = enumerate_ports);
DEFINE_PLAIN_COMPONENT(pmc__infiniband_component, ops, .name = "os", .event_source = &event_source);
