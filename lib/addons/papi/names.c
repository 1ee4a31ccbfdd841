#include "addons/papi/names.h"
#include "addons/papi/sde.h"
#include "addons/papi/user_events.h"

#include <glob.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define POWERCAP_ZONE "/sys/class/powercap/intel-rapl:"
#define LIBPFM_RAPL "rapl::"

constexpr int MAX_GPUS = 16;

/* One quantity of a component. A table ends with an empty element. */
struct alias {
    const char *papi, *pmc;
    double scale;
    const char *unit;
};

static const struct alias rapl_aliases[] = {
    {"PACKAGE_ENERGY", "energy-pkg", 1},      {"DRAM_ENERGY", "energy-ram", 1},
    {"PP0_ENERGY", "power/energy-cores/", 1}, {"PP1_ENERGY", "power/energy-gpu/", 1},
    {"PSYS_ENERGY", "power/energy-psys/", 1}, {}};

#define RAW_ENERGY 0x1p32 / 1e9, "2^-32 Joules"
static const struct alias libpfm_rapl_aliases[] = {
    {"RAPL_ENERGY_PKG", "energy-pkg", RAW_ENERGY},
    {"RAPL_ENERGY_DRAM", "energy-ram", RAW_ENERGY},
    {"RAPL_ENERGY_CORES", "power/energy-cores/", RAW_ENERGY},
    {"RAPL_ENERGY_GPU", "power/energy-gpu/", RAW_ENERGY},
    {"RAPL_ENERGY_PSYS", "power/energy-psys/", RAW_ENERGY},
    {}};

/* By the `name` file of a zone. */
static const struct alias powercap_aliases[] = {
    {"package", "energy-pkg", 1e-3, "uJ"},       {"dram", "energy-ram", 1e-3, "uJ"},
    {"core", "power/energy-cores/", 1e-3, "uJ"}, {"uncore", "power/energy-gpu/", 1e-3, "uJ"},
    {"psys", "power/energy-psys/", 1e-3, "uJ"},  {}};

static const struct alias io_aliases[] = {{"rchar", "io-read-bytes", 1},
                                          {"wchar", "io-write-bytes", 1},
                                          {"read_bytes", "io-storage-read-bytes", 1},
                                          {"write_bytes", "io-storage-write-bytes", 1},
                                          {}};

static const struct alias appio_aliases[] = {
    {"READ_BYTES", "io-read-bytes", 1}, {"WRITE_BYTES", "io-write-bytes", 1}, {}};

static const struct alias net_aliases[] = {{"rx:bytes", "rx-bytes", 1},
                                           {"tx:bytes", "tx-bytes", 1},
                                           {"rx:packets", "rx-packets", 1},
                                           {"tx:packets", "tx-packets", 1},
                                           {}};

static const struct alias infiniband_aliases[] = {{"port_rcv_data", "rx-bytes", 0.25, "4 bytes"},
                                                  {"port_xmit_data", "tx-bytes", 0.25, "4 bytes"},
                                                  {"port_rcv_packets", "rx-packets", 1},
                                                  {"port_xmit_packets", "tx-packets", 1},
                                                  {}};

static const struct alias nvml_aliases[] = {{"power", "power", 1},
                                            {"total_energy_consumption", "energy", 1e-6, "mJ"},
                                            {"allocated_memory", "memory-used", 1},
                                            {"temperature", "temperature", 1e-3, "degrees C"},
                                            {}};

/* Returns the rest of `string` after `prefix`, in any case, or null. */
static const char *skip_prefix(const char *string, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncasecmp(string, prefix, length) == 0 ? string + length : nullptr;
}

/* Parses `prefix` and a decimal number at *cursor, and advances it. Returns -1 if they are absent.
 */
static int parse_number(const char **cursor, const char *prefix)
{
    const char *digits = skip_prefix(*cursor, prefix);
    size_t length = digits ? strspn(digits, "0123456789") : 0;

    if (length == 0 || length > 6)
        return -1;
    *cursor = digits + length;
    return (int)strtol(digits, nullptr, 10);
}

static const struct alias *find_alias(const struct alias *aliases, const char *name, size_t length)
{
    for (; aliases->papi; aliases++)
        if (strlen(aliases->papi) == length && strncasecmp(name, aliases->papi, length) == 0)
            return aliases;
    return nullptr;
}

[[gnu::format(printf, 3, 4)]] static bool
set_result(struct translation *result, const struct alias *alias, const char *format, ...)
{
    va_list arguments;

    result->scale = alias->scale;
    result->unit = alias->unit;
    va_start(arguments);
    int length = vsnprintf(result->name, sizeof result->name, format, arguments);
    va_end(arguments);
    return length < EVENT_NAME_SIZE;
}

static bool set_package_result(struct translation *result, const struct alias *alias, int package)
{
    const struct pmc_object *const *sockets;
    size_t count;

    if (!alias || package < 0 || pmc_topology_list(PMC_LEVEL_SOCKET, &sockets, &count) != 0)
        return false;
    for (size_t i = 0; i < count; i++)
        if ((sockets[i]->os_id >= 0 ? sockets[i]->os_id : sockets[i]->id) == package)
            return set_result(result, alias, "%s:cpu=%ld", alias->pmc,
                              strtol(sockets[i]->cpus, nullptr, 10));
    return false;
}

/* QUANTITY:PACKAGEn */
static bool translate_rapl(const char *name, const struct alias *aliases,
                           struct translation *result)
{
    const char *cursor = strchrnul(name, ':');
    const struct alias *alias = find_alias(aliases, name, (size_t)(cursor - name));
    int package = parse_number(&cursor, ":PACKAGE");

    return !*cursor && set_package_result(result, alias, package);
}

static const char *get_sysroot(void)
{
    return secure_getenv("PMC_SYSROOT") ?: "";
}

/* Sets `name` to "" if the zone does not exist. `subzone` is negative for the zone itself. */
static void read_zone_name(char name[PAPI_MIN_STR_LEN], int zone, int subzone)
{
    char path[PATH_MAX], suffix[16] = "";

    if (subzone >= 0)
        snprintf(suffix, sizeof suffix, ":%d", subzone);
    snprintf(path, sizeof path, "%s" POWERCAP_ZONE "%d%s/name", get_sysroot(), zone, suffix);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(name, PAPI_MIN_STR_LEN, file))
        *name = '\0';
    if (file)
        fclose(file);
    name[strcspn(name, "\n")] = '\0';
}

/* ENERGY_UJ:ZONEn[_SUBZONEm]. A zone of one die, "package-N-die-M", has no equivalent. */
static bool translate_powercap(const char *name, const struct alias *aliases,
                               struct translation *result)
{
    char zone_name[PAPI_MIN_STR_LEN];
    int zone = parse_number(&name, "ENERGY_UJ:ZONE"), subzone = parse_number(&name, "_SUBZONE");

    if (zone < 0 || *name)
        return false;
    read_zone_name(zone_name, zone, -1);
    const char *cursor = zone_name;
    int package = parse_number(&cursor, "package-");
    if (package >= 0 && *cursor)
        return false;
    if (subzone >= 0)
        read_zone_name(zone_name, zone, subzone);
    return set_package_result(result, find_alias(aliases, zone_name, strcspn(zone_name, "-")),
                              package < 0 ? 0 : package);
}

/* LIBRARY::COUNTER */
static bool translate_sde(const char *name, const struct alias *, struct translation *result)
{
    char counter_name[PAPI_MAX_STR_LEN];

    return strstr(name, "::") && !pmc__papi_is_unsupported_sde(name) &&
           pmc__papi_format_sde_counter(counter_name, name) &&
           set_result(result, &(struct alias){.scale = 1}, "app::%s", counter_name);
}

static bool translate_quantity(const char *name, const struct alias *aliases,
                               struct translation *result)
{
    const struct alias *alias = find_alias(aliases, name, strlen(name));

    return alias && set_result(result, alias, "%s", alias->pmc);
}

/* Returns the alias of what follows the first colon of `name`. */
static const struct alias *find_suffix_alias(const struct alias *aliases, const char *name)
{
    const char *colon = strchr(name, ':');

    return colon ? find_alias(aliases, colon + 1, strlen(colon + 1)) : nullptr;
}

/* INTERFACE:QUANTITY */
static bool translate_net(const char *name, const struct alias *aliases, struct translation *result)
{
    const struct alias *alias = find_suffix_alias(aliases, name);

    return alias &&
           set_result(result, alias, "net::%.*s:%s", (int)strcspn(name, ":"), name, alias->pmc);
}

/* DEVICE_PORT[_ext]:QUANTITY */
static bool translate_infiniband(const char *name, const struct alias *aliases,
                                 struct translation *result)
{
    const struct alias *alias = find_suffix_alias(aliases, name);
    const char *end = strstr(name, "_ext:") ?: strchrnul(name, ':');
    const char *cursor = memrchr(name, '_', (size_t)(end - name));
    int device_length = cursor ? (int)(cursor - name) : 0;
    int port = cursor ? parse_number(&cursor, "_") : -1;

    return alias && cursor == end &&
           set_result(result, alias, "infiniband::%.*s:%d:%s", device_length, name, port,
                      alias->pmc);
}

/* PAPI numbers all GPUs of the host, and libpmcapi only the visible ones. Returns -1 if `device` is
 * not visible, or if CUDA_VISIBLE_DEVICES does not list it by number. */
static int get_visible_gpu_index(int device)
{
    const char *cursor = secure_getenv("CUDA_VISIBLE_DEVICES");

    for (int index = 0; cursor; index++) {
        int visible_device = parse_number(&cursor, index > 0 ? "," : "");

        if (visible_device < 0 || visible_device == device)
            return visible_device < 0 ? -1 : index;
    }
    return device;
}

/* MODEL:device_n:QUANTITY, with any MODEL */
static bool translate_nvml(const char *name, const struct alias *aliases,
                           struct translation *result)
{
    const char *cursor = strchrnul(name, ':');
    int device = get_visible_gpu_index(parse_number(&cursor, ":device_"));
    const struct alias *alias = *cursor == ':' ? find_suffix_alias(aliases, cursor) : nullptr;

    return alias && device >= 0 &&
           set_result(result, alias, "gpu::%s:device=%d", alias->pmc, device);
}

struct listing {
    const struct component *component;
    name_visitor *visit;
    void *context;
};

struct component {
    const char *name, *description;
    const char *usage; /* the cause for a name that `translate` rejects */
    bool (*translate)(const char *name, const struct alias *aliases, struct translation *result);
    void (*list)(const struct listing *listing);
    const struct alias *aliases;
};

[[gnu::format(printf, 2, 3)]] static void visit_name(const struct listing *listing,
                                                     const char *format, ...)
{
    char name[EVENT_NAME_SIZE];
    char *end = stpcpy(stpcpy(name, listing->component->name), ":::");
    va_list arguments;

    va_start(arguments);
    vsnprintf(end, sizeof name - (size_t)(end - name), format, arguments);
    va_end(arguments);
    listing->visit(name, listing->context);
}

static void visit_aliases(const struct listing *listing, const char *prefix, const char *suffix)
{
    for (const struct alias *alias = listing->component->aliases; alias->papi; alias++)
        visit_name(listing, "%s%s%s", prefix, alias->papi, suffix);
}

/* Visits each path that is `prefix` followed by a match of `pattern`, without the prefix. */
static void visit_paths(const struct listing *listing, const char *prefix, const char *pattern,
                        void (*visit_path)(const struct listing *, const char *))
{
    char full_pattern[PATH_MAX];
    glob_t matches = {};

    snprintf(full_pattern, sizeof full_pattern, "%s%s%s", get_sysroot(), prefix, pattern);
    if (glob(full_pattern, 0, nullptr, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc; i++)
            visit_path(listing, strstr(matches.gl_pathv[i], prefix) + strlen(prefix));
    globfree(&matches);
}

static void list_rapl(const struct listing *listing)
{
    const struct pmc_object *const *sockets;
    size_t count = 0;
    char suffix[32];

    if (pmc_topology_list(PMC_LEVEL_SOCKET, &sockets, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        snprintf(suffix, sizeof suffix, ":PACKAGE%d",
                 sockets[i]->os_id >= 0 ? sockets[i]->os_id : sockets[i]->id);
        visit_aliases(listing, "", suffix);
    }
}

static void visit_zone(const struct listing *listing, const char *zone)
{
    const char *colon = strchrnul(zone, ':');

    visit_name(listing, "ENERGY_UJ:ZONE%.*s%s%s", (int)(colon - zone), zone,
               *colon ? "_SUBZONE" : "", colon + (*colon == ':'));
}

static void list_powercap(const struct listing *listing)
{
    visit_paths(listing, POWERCAP_ZONE, "*", visit_zone);
}

static void list_sde(const struct listing *listing)
{
    const char *name;

    for (const struct sde_counter *counter = nullptr; (name = pmc__papi_next_sde(&counter));)
        visit_name(listing, "%s", name);
}

static void list_quantities(const struct listing *listing)
{
    visit_aliases(listing, "", "");
}

static void visit_interface(const struct listing *listing, const char *interface)
{
    char prefix[NAME_MAX + 2];

    snprintf(prefix, sizeof prefix, "%s:", interface);
    visit_aliases(listing, prefix, "");
}

static void list_net(const struct listing *listing)
{
    visit_paths(listing, "/sys/class/net/", "*", visit_interface);
}

/* `path` is DEVICE/ports/PORT. */
static void visit_port(const struct listing *listing, const char *path)
{
    char prefix[PAPI_MAX_STR_LEN];

    snprintf(prefix, sizeof prefix, "%.*s_%s_ext:", (int)strcspn(path, "/"), path, basename(path));
    visit_aliases(listing, prefix, "");
}

static void list_infiniband(const struct listing *listing)
{
    visit_paths(listing, "/sys/class/infiniband/", "*/ports/*", visit_port);
}

static void list_nvml(const struct listing *listing)
{
    char prefix[32];

    for (int device = 0; device < MAX_GPUS; device++) {
        snprintf(prefix, sizeof prefix, "GPU:device_%d:", device);
        visit_aliases(listing, prefix, "");
    }
}

static const struct component components[COMPONENT_COUNT] = {
    [COMPONENT_PERF_EVENT] = {"perf_event", "Core, uncore and software events, counted by pmcapi"},
    [COMPONENT_RAPL] = {"rapl", "Energy of each package, in nanojoules",
                        "expected {PACKAGE,DRAM,PP0,PP1,PSYS}_ENERGY:PACKAGEn with an existing "
                        "package, or energy-pkg",
                        translate_rapl, list_rapl, rapl_aliases},
    [COMPONENT_POWERCAP] = {"powercap", "Energy of each zone, in microjoules",
                            "expected ENERGY_UJ:ZONEn[_SUBZONEm] with an existing zone that covers "
                            "a whole package, or energy-pkg",
                            translate_powercap, list_powercap, powercap_aliases},
    [COMPONENT_SDE] = {"sde", "The counters of sde_lib.h",
                       "expected LIBRARY::COUNTER with an integer counter; floating-point "
                       "counters, groups, recorders and counting sets are not supported",
                       translate_sde, list_sde},
    [COMPONENT_IO] = {"io", "I/O of the thread, from procfs",
                      "expected rchar, wchar, read_bytes or write_bytes", translate_quantity,
                      list_quantities, io_aliases},
    [COMPONENT_APPIO] = {"appio", "Bytes through the thread's read and write calls",
                         "expected READ_BYTES or WRITE_BYTES", translate_quantity, list_quantities,
                         appio_aliases},
    [COMPONENT_NET] = {"net", "Traffic of the host's network interfaces",
                       "expected INTERFACE:{rx,tx}:{bytes,packets}", translate_net, list_net,
                       net_aliases},
    [COMPONENT_INFINIBAND] = {"infiniband", "Traffic of the host's InfiniBand ports",
                              "expected DEVICE_PORT_ext:port_{rcv,xmit}_{data,packets}",
                              translate_infiniband, list_infiniband, infiniband_aliases},
    [COMPONENT_NVML] = {"nvml", "Sensors of NVIDIA GPUs",
                        "expected MODEL:device_n:{power,total_energy_consumption,allocated_memory,"
                        "temperature} with a device that CUDA_VISIBLE_DEVICES lists by number",
                        translate_nvml, list_nvml, nvml_aliases},
};

const char *pmc__papi_get_component_name(int component)
{
    return components[component].name;
}

const char *pmc__papi_get_component_description(int component)
{
    return components[component].description;
}

/* Returns -1 if the text before `separator` is not a component. */
static int find_component(const char *name, const char *separator)
{
    if (skip_prefix(name, "perf_event_uncore:::") || skip_prefix(name, "perf:::"))
        return COMPONENT_PERF_EVENT;
    for (int i = 0; i < COMPONENT_COUNT; i++)
        if (skip_prefix(name, components[i].name) == separator)
            return i;
    return -1;
}

int pmc__papi_get_name_component(const char *name)
{
    const char *separator = strstr(name, ":::");
    int component = separator ? find_component(name, separator) : -1;

    return component < 0 ? COMPONENT_PERF_EVENT : component;
}

static const char *translate_perf_name(const char *name, struct translation *result)
{
    const char *quantity = skip_prefix(name, LIBPFM_RAPL) ?: name;
    size_t length = strcspn(quantity, ":");
    const struct alias *alias = find_alias(libpfm_rapl_aliases, quantity, length);

    if (alias && set_result(result, alias, "%s%s", alias->pmc, quantity + length))
        return nullptr;
    result->scale = 1;
    result->unit = nullptr;
    return COPY_STRING(result->name, name) ? nullptr : "the name is longer than 1023 bytes";
}

const char *pmc__papi_translate_name(const char *name, struct translation *result)
{
    const struct user_event *user_event = pmc__papi_find_user_event(name);
    const char *separator = strstr(name, ":::");

    if (user_event) {
        *result = user_event->translation;
        return user_event->reason;
    }
    if (!separator)
        return translate_perf_name(name, result);

    int index = find_component(name, separator);
    name = separator + strlen(":::");
    if (index < 0)
        return "the component is not supported; pmc_avail lists the events, among them "
               "cpu-temperature, cpu-frequency and gpu::NAME";
    if (index == COMPONENT_PERF_EVENT)
        return translate_perf_name(name, result);

    const struct component *component = &components[index];
    return component->translate(name, component->aliases, result) ? nullptr : component->usage;
}

void pmc__papi_list_component_names(int component, name_visitor *visit, void *context)
{
    if (components[component].list)
        components[component].list(&(struct listing){&components[component], visit, context});
}
