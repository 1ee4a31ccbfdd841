/* Network traffic, from /proc/net/dev. Unlike sysfs, that file always belongs to the network
 * namespace of its reader. */
#include "component/plain.h"
#include "os/procfs.h"
#include "util/error.h"
#include "util/sysfs.h"

#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PREFIX "net::"
#define STATISTICS_FILE "/proc/net/dev"

enum network_field : unsigned { RX_BYTES, RX_PACKETS, TX_BYTES, TX_PACKETS, FIELD_COUNT };
static_assert(+FIELD_COUNT <= PLAIN_CACHE_FIELDS);

struct interface_list {
    char (*names)[IFNAMSIZ];
    size_t count;
    bool is_out_of_memory;
};

struct network_handle {
    struct cached_file file;
    struct interface_list interfaces;
};

/* Splits "  NAME: COLUMNS". Returns the columns, or null for a heading. */
static const char *split_line(char *line, const char **name)
{
    char *colon = strchr(line, ':');

    if (!colon)
        return nullptr;
    *colon = '\0';
    *name = line + strspn(line, " ");
    return strlen(*name) < IFNAMSIZ ? colon + 1 : nullptr;
}

static void append_interface(char *line, void *context)
{
    struct interface_list *list = context;
    const char *name;

    if (!split_line(line, &name))
        return;
    typeof(list->names) names = reallocarray(list->names, list->count + 1, sizeof *names);
    if (!names) {
        list->is_out_of_memory = true;
        return;
    }
    list->names = names;
    stpcpy(names[list->count++], name);
}

/* The total takes the interfaces of the highest rank that there is, so that it counts a packet once
 * although it passes through a bridge, a bond, a VLAN or a container's veth. */
enum interface_rank { RANK_EXCLUDED, RANK_STACKED, RANK_VIRTUAL, RANK_PHYSICAL };

static enum interface_rank get_rank(const char *name)
{
    struct directory directory;
    enum interface_rank rank = RANK_VIRTUAL;

    if (strcmp(name, "lo") == 0)
        return RANK_EXCLUDED;
    pmc__directory_read(&directory, "/sys/class/net/%s", name);
    for (size_t i = 0; i < directory.count && rank != RANK_STACKED; i++) {
        const char *entry = pmc__directory_get_name(&directory, i);
        if (strcmp(entry, "device") == 0)
            rank = RANK_PHYSICAL;
        else if (strncmp(entry, "lower_", strlen("lower_")) == 0)
            rank = RANK_STACKED;
    }
    pmc__directory_free(&directory);
    return rank;
}

/* Keeps the interface `requested` or, if that is null, those of the total. */
static void select_interfaces(struct interface_list *list, const char *requested)
{
    enum interface_rank best_rank = RANK_STACKED;
    size_t selected_count = 0;

    for (size_t i = 0; i < list->count; i++) {
        enum interface_rank rank = !requested ? get_rank(list->names[i])
                                   : strcmp(list->names[i], requested) == 0 ? RANK_PHYSICAL
                                                                            : RANK_EXCLUDED;
        if (rank > best_rank) {
            best_rank = rank;
            selected_count = 0;
        }
        if (rank == best_rank)
            memmove(list->names[selected_count++], list->names[i], IFNAMSIZ);
    }
    list->count = selected_count;
}

static int open_counter(void *handle, struct counter *counter)
{
    struct network_handle *network = handle;
    const char *requested = get_plain_instance(counter);
    char path[PATH_MAX];
    int error = pmc__cached_file_open(&network->file, pmc__sysfs_format_path(path, STATISTICS_FILE),
                                      counter->name);

    if (error)
        return error;
    if (!pmc__cached_file_read_lines(&network->file, append_interface, &network->interfaces))
        return pmc__fail(PMC_EUNAVAIL, "%s: cannot read the lines of %s", counter->name, path);
    if (network->interfaces.is_out_of_memory)
        return pmc__fail_memory();
    select_interfaces(&network->interfaces, requested);
    if (network->interfaces.count > 0)
        return 0;
    return requested ? pmc__fail(PMC_EUNAVAIL, "%s: there is no interface \"%s\"", counter->name,
                                 requested)
                     : pmc__fail(PMC_EUNAVAIL,
                                 "%s: the only interface is the loopback; count " PREFIX "lo:%s",
                                 counter->name, get_plain_event(counter)->name + strlen("net-"));
}

struct line_sum {
    const struct interface_list *interfaces;
    uint64_t *fields;
    size_t parsed_count;
};

static void add_line(char *line, void *context)
{
    static const unsigned column_indices[FIELD_COUNT] = {0, 1, 8, 9};
    struct line_sum *sum = context;
    const char *name, *columns = split_line(line, &name);
    size_t index = 0;
    uint64_t number;

    while (columns && index < sum->interfaces->count &&
           strcmp(name, sum->interfaces->names[index]) != 0)
        index++;
    for (size_t i = 0; columns && index < sum->interfaces->count && i < FIELD_COUNT; i++) {
        if (pmc__parse_field(columns, column_indices[i], &number)) {
            sum->fields[i] += number;
            sum->parsed_count++;
        }
    }
}

/* The total of an interface disappears with it, which would make any difference wrong. */
static struct raw_count read_counter(void *handle, const struct counter *counter,
                                     const struct target *, struct plain_pass *pass)
{
    const struct network_handle *network = handle;

    if (!pass->is_cached || pass->instance != get_plain_instance(counter)) {
        struct line_sum sum = {&network->interfaces, pass->fields};

        *pass = (struct plain_pass){pass->now_ns, true, get_plain_instance(counter)};
        pmc__cached_file_read_lines(&network->file, add_line, &sum);
        pass->flags = sum.parsed_count == FIELD_COUNT * network->interfaces.count ? 0 : COUNT_LOST;
    }
    return make_plain_count(pass, pass->fields[get_plain_event(counter)->field], pass->flags);
}

static void close_counter(void *handle, bool)
{
    struct network_handle *network = handle;

    pmc__cached_file_close(&network->file);
    free(network->interfaces.names);
}

static const struct plain_ops ops = {sizeof(struct network_handle), open_counter, read_counter,
                                     close_counter};
static const struct counter_class network_class =
    PLAIN_CLASS(ops, .event_flags = PMC_EVENT_PER_HOST);

static const struct plain_event totals[] = {
    {"net-rx-bytes", "Bytes that the host's network interfaces received", "bytes", &network_class,
     STATISTICS_FILE " receive bytes", RX_BYTES},
    {"net-tx-bytes", "Bytes that the host's network interfaces sent", "bytes", &network_class,
     STATISTICS_FILE " transmit bytes", TX_BYTES},
    {},
};

static const struct plain_event interface_events[] = {
    {"rx-bytes", "Bytes that the interface received", "bytes", &network_class,
     STATISTICS_FILE " receive bytes", RX_BYTES},
    {"tx-bytes", "Bytes that the interface sent", "bytes", &network_class,
     STATISTICS_FILE " transmit bytes", TX_BYTES},
    {"rx-packets", "Packets that the interface received", "count", &network_class,
     STATISTICS_FILE " receive packets", RX_PACKETS},
    {"tx-packets", "Packets that the interface sent", "count", &network_class,
     STATISTICS_FILE " transmit packets", TX_PACKETS},
    {},
};

static int enumerate_interfaces(pmc_event_fn *visit, void *user)
{
    struct interface_list list = {};
    char path[PATH_MAX], prefix[sizeof PREFIX + IFNAMSIZ];
    int result = 0;

    pmc__read_pieces(pmc__sysfs_format_path(path, STATISTICS_FILE), '\n', append_interface, &list);
    for (size_t i = 0; result == 0 && i < list.count; i++) {
        snprintf(prefix, sizeof prefix, PREFIX "%s:", list.names[i]);
        result = pmc__plain_enumerate(interface_events, prefix, visit, user);
    }
    free(list.names);
    return result;
}

static const struct plain_names names = {totals, PREFIX, "INTERFACE", interface_events};

DEFINE_PLAIN_EVENT_SOURCE(event_source, names, .enumerate_native = enumerate_interfaces);
DEFINE_PLAIN_COMPONENT(pmc__network_component, ops, .name = "os", .event_source = &event_source);
