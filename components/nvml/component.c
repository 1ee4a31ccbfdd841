/* The nvml component: NVIDIA GPUs. An event has one term for each GPU that it covers. */
#include "component/plain.h"
#include "nvml/sensors.h"
#include "util/error.h"
#include "util/parse.h"

#include <stdio.h>

#define PREFIX "gpu::"
#define DEVICE_QUALIFIER ":device="

static int open_counter(void *handle, struct counter *counter)
{
    return pmc__gpu_sensor_open((struct gpu_sensor **)handle,
                                pmc__gpu_find(counter->descriptor.type),
                                get_plain_event(counter)->field, counter->name);
}

static struct raw_count read_counter(void *handle, const struct counter *, const struct target *,
                                     struct plain_pass *pass)
{
    return pmc__gpu_sensor_read(*(struct gpu_sensor **)handle, pass->now_ns);
}

static void close_counter(void *handle, bool forked)
{
    struct gpu_sensor *sensor = *(struct gpu_sensor **)handle;

    if (sensor && !forked)
        pmc__gpu_sensor_close(sensor);
}

static const struct plain_ops ops = {sizeof(struct gpu_sensor *), open_counter, read_counter,
                                     close_counter};

#define GPU_CLASS(flags)                                            \
    PLAIN_CLASS(ops, .event_flags = PMC_EVENT_PER_DEVICE | (flags), \
                .update_period_ns = GPU_UPDATE_PERIOD_NS)

static const struct counter_class total_class = GPU_CLASS(0);
static const struct counter_class gauge_class = GPU_CLASS(PMC_EVENT_GAUGE);
static const struct counter_class maximum_class =
    GPU_CLASS(PMC_EVENT_GAUGE | PMC_EVENT_NOT_ADDITIVE);

static const struct plain_event portable_events[] = {
    {"energy-gpu", "Energy that the GPUs used", "nJ", &total_class, "NVML energy", SENSOR_ENERGY},
    {},
};

static const struct plain_event native_events[] = {
    {"energy", "Energy that the GPUs used", "nJ", &total_class, "NVML energy", SENSOR_ENERGY},
    {"power", "Power that the GPUs draw", "mW", &gauge_class, "NVML power", SENSOR_POWER},
    {"memory-used", "Allocated GPU memory", "bytes", &gauge_class, "NVML memory",
     SENSOR_MEMORY_USED},
    {"temperature", "Temperature of the hottest GPU", "mdegC", &maximum_class, "NVML temperature",
     SENSOR_TEMPERATURE},
    {"sm-active", "Time multiplied by the fraction of multiprocessors that were busy", "ns",
     &total_class, "GPM SM_UTIL", SENSOR_SM_ACTIVE},
    {"tensor-active", "Time multiplied by the utilisation of the tensor cores", "ns", &total_class,
     "GPM ANY_TENSOR_UTIL", SENSOR_TENSOR_ACTIVE},
    {"dram-active", "Time multiplied by the fraction of the peak memory bandwidth in use", "ns",
     &total_class, "GPM DRAM_BW_UTIL", SENSOR_DRAM_ACTIVE},
    {"pcie-rx-bytes", "Bytes that the GPUs received over PCIe", "bytes", &total_class,
     "GPM PCIE_RX_PER_SEC", SENSOR_PCIE_RX},
    {"pcie-tx-bytes", "Bytes that the GPUs sent over PCIe", "bytes", &total_class,
     "GPM PCIE_TX_PER_SEC", SENSOR_PCIE_TX},
    {"nvlink-rx-bytes", "Bytes that the GPUs received over NVLink", "bytes", &total_class,
     "GPM NVLINK_TOTAL_RX_PER_SEC", SENSOR_NVLINK_RX},
    {"nvlink-tx-bytes", "Bytes that the GPUs sent over NVLink", "bytes", &total_class,
     "GPM NVLINK_TOTAL_TX_PER_SEC", SENSOR_NVLINK_TX},
    {},
};

/* Sets *qualifier to the rest of `name`, from its colon. */
static const struct plain_event *find_event(const char *name, const char **qualifier)
{
    const char *native_name = skip_name_prefix(name, PREFIX);
    char stem[EVENT_NAME_SIZE];

    name = native_name ?: name;
    *qualifier = strchrnul(name, ':');
    *(char *)mempcpy(stem, name, (size_t)(*qualifier - name)) = '\0';
    return pmc__plain_find_event(native_name ? native_events : portable_events, stem);
}

static bool owns_name(const char *name)
{
    const char *rest = skip_name_prefix(name, portable_events->name);

    return rest ? *rest == '\0' || *rest == ':' : skip_name_prefix(name, PREFIX) != nullptr;
}

/* Lists the visible GPUs, or the one that `qualifier` selects. */
static int select_gpus(struct gpu_list *gpus, const char *qualifier, const char *name)
{
    const char *number = skip_name_prefix(qualifier, DEVICE_QUALIFIER);
    uint64_t index = 0;
    const char *end = number ? pmc__parse_uint64(number, &index) : qualifier;

    if (!end || *end)
        return pmc__fail(PMC_EINVAL, "%s: the only qualifier is " DEVICE_QUALIFIER "NUMBER", name);
    int error = pmc__gpu_list_visible(gpus, name);
    if (error || !number)
        return error;
    if (index >= gpus->count)
        return pmc__fail(PMC_EUNAVAIL, "%s: the visible devices are 0 to %zu", name,
                         gpus->count - 1);
    if (!gpus->is_order_known)
        return pmc__gpu_fail_unknown_order(name);
    gpus->items[0] = gpus->items[index];
    gpus->count = 1;
    return 0;
}

static int resolve_name(struct event *event, const char *name)
{
    char canonical[EVENT_NAME_SIZE + sizeof PREFIX];
    const char *qualifier;
    const struct plain_event *row = find_event(name, &qualifier);
    struct gpu_list gpus;

    if (!row)
        return NO_MATCH;
    if (row->field == SENSOR_ENERGY)
        row = portable_events;
    snprintf(canonical, sizeof canonical, "%s%s%s", row == portable_events ? "" : PREFIX, row->name,
             qualifier);
    event->unit = row->unit;
    event->flags |= row->class->event_flags;
    int error = pmc__event_set_names(event, canonical, row->description)
                    ?: select_gpus(&gpus, qualifier, name);
    for (size_t i = 0; !error && i < gpus.count; i++)
        error =
            pmc__plain_add_term(event, canonical, row, gpus.items[i]->uuid, gpus.items[i]->number);
    return error;
}

static int enumerate_portable(pmc_event_fn *visit, void *user)
{
    return pmc__plain_enumerate(portable_events, "", visit, user);
}

static int enumerate_native(pmc_event_fn *visit, void *user)
{
    return pmc__plain_enumerate(native_events, PREFIX, visit, user);
}

/* It does not initialise NVML, which can take seconds. */
static bool probe(char *message, size_t size)
{
    pmc__nvml_lock();
    int error = pmc__nvml_load("NVIDIA GPUs");
    pmc__nvml_unlock();
    snprintf(message, size, "%s",
             error ? pmc_last_error() : "counts energy-gpu and " PREFIX "NAME of NVIDIA GPUs");
    return !error;
}

static const struct event_source event_source = {.owns_name = owns_name,
                                                 .resolve = resolve_name,
                                                 .enumerate_portable = enumerate_portable,
                                                 .enumerate_native = enumerate_native};

DEFINE_PLAIN_COMPONENT(pmc__nvml_component, ops, .name = "nvml", .event_source = &event_source,
                       .probe = probe);
