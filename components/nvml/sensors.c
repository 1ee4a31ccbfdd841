#include "nvml/sensors.h"

#include "clock/clock.h"
#include "util/error.h"
#include "util/fork.h"
#include "util/internal_thread.h"
#include "util/seqlock.h"

#include <math.h>
#include <stdlib.h>

constexpr enum sensor_kind FIRST_GPM_SENSOR = SENSOR_SM_ACTIVE;
constexpr uint64_t NJ_PER_MILLIJOULE = 1'000'000;
constexpr uint64_t MILLIDEGREES_PER_DEGREE = 1000;
constexpr double PER_PERCENT = 0.01;
constexpr double BYTES_PER_NS_PER_MIB_PER_SECOND = 0x1p20 / 1e9;

/* `scale` times the metric is the sensor's increment for each nanosecond. */
static const struct {
    unsigned id;
    double scale;
} gpm_metrics[SENSOR_KIND_COUNT] = {
    [SENSOR_SM_ACTIVE] = {NVML_GPM_SM_UTIL, PER_PERCENT},
    [SENSOR_TENSOR_ACTIVE] = {NVML_GPM_ANY_TENSOR_UTIL, PER_PERCENT},
    [SENSOR_DRAM_ACTIVE] = {NVML_GPM_DRAM_BW_UTIL, PER_PERCENT},
    [SENSOR_PCIE_RX] = {NVML_GPM_PCIE_RX_PER_SEC, BYTES_PER_NS_PER_MIB_PER_SECOND},
    [SENSOR_PCIE_TX] = {NVML_GPM_PCIE_TX_PER_SEC, BYTES_PER_NS_PER_MIB_PER_SECOND},
    [SENSOR_NVLINK_RX] = {NVML_GPM_NVLINK_TOTAL_RX_PER_SEC, BYTES_PER_NS_PER_MIB_PER_SECOND},
    [SENSOR_NVLINK_TX] = {NVML_GPM_NVLINK_TOTAL_TX_PER_SEC, BYTES_PER_NS_PER_MIB_PER_SECOND},
};

struct sensor_sample {
    uint64_t value;
    uint64_t covered_ns; /* advances by the time between two samples that are both valid */
    uint64_t flags;
};

struct gpu_sensor {
    /* The latest sample is slots[seqcount % 2]. The writer fills the other, so no reader waits. */
    struct sensor_sample slots[2];
    seqcount_t seqcount;
    unsigned references;
};

/* The NVML lock guards everything but the sensors' samples. */
struct gpu_state {
    const struct gpu *gpu;
    struct gpu_sensor sensors[SENSOR_KIND_COUNT];
    nvml_gpm_sample gpm_samples[2]; /* the latest first */
    uint64_t gpm_sample_ns;
};

static struct gpu_state *states[MAX_GPUS];
static struct nvml_gpm_request *gpm_request;
static bool is_polling, is_exiting;

static void reset_in_child(void)
{
    is_polling = false;
    for (size_t i = 0; gpm_request && i < MAX_GPUS; i++)
        for (size_t kind = 0; states[i] && kind < SENSOR_KIND_COUNT; kind++)
            states[i]->sensors[kind].references = 0;
}

REGISTER_FORK_HANDLER(LOCK_RANK_COMPONENT, nullptr, reset_in_child);

static struct sensor_sample load_sample(const struct gpu_sensor *sensor)
{
    struct sensor_sample sample;
    seqcount_t sequence;

    do {
        sequence = seqcount_read_begin(&sensor->seqcount);
        const struct sensor_sample *slot = &sensor->slots[sequence % 2];
        sample = (struct sensor_sample){READ_ONCE(slot->value), READ_ONCE(slot->covered_ns),
                                        READ_ONCE(slot->flags)};
    } while (seqcount_read_end(&sensor->seqcount) != sequence);
    return sample;
}

static void store_sample(struct gpu_sensor *sensor, struct sensor_sample sample)
{
    seqcount_t sequence = READ_ONCE(sensor->seqcount);
    struct sensor_sample *slot = &sensor->slots[(sequence + 1) % 2];

    seqcount_write_begin(&sensor->seqcount, sequence);
    WRITE_ONCE(slot->value, sample.value);
    WRITE_ONCE(slot->covered_ns, sample.covered_ns);
    WRITE_ONCE(slot->flags, sample.flags);
    seqcount_write_end(&sensor->seqcount, sequence + 1);
}

struct raw_count pmc__gpu_sensor_read(const struct gpu_sensor *sensor, uint64_t now_ns)
{
    struct sensor_sample sample = load_sample(sensor);

    return (struct raw_count){sample.value, now_ns, sample.covered_ns, sample.flags};
}

/* nvmlDeviceGetPowerUsage() averages over a second on recent GPUs, so it is the fallback. */
static int query_power(nvml_device device, uint64_t *value)
{
    struct nvml_field_value field = {NVML_FI_DEV_POWER_INSTANT};
    int result = CALL_NVML(nvmlDeviceGetFieldValues, device, 1, &field) ?: field.result;

    if (result != NVML_SUCCESS)
        result = CALL_NVML(nvmlDeviceGetPowerUsage, device, &field.as_unsigned);
    *value = field.as_unsigned;
    return result;
}

/* Version 2 leaves out the memory that the driver reserves, as nvidia-smi does. */
static int query_memory(nvml_device device, uint64_t *value)
{
    struct nvml_memory_v2 memory_v2 = {NVML_MEMORY_V2};
    struct nvml_memory memory = {};
    int result = CALL_NVML(nvmlDeviceGetMemoryInfo_v2, device, &memory_v2);

    *value = memory_v2.used;
    if (result != NVML_SUCCESS) {
        result = CALL_NVML(nvmlDeviceGetMemoryInfo, device, &memory);
        *value = memory.used;
    }
    return result;
}

static int query_sensor(nvml_device device, enum sensor_kind kind, uint64_t *value)
{
    unsigned degrees = 0;
    int result;

    switch (kind) {
    case SENSOR_ENERGY:
        result = CALL_NVML(nvmlDeviceGetTotalEnergyConsumption, device, value);
        *value *= NJ_PER_MILLIJOULE;
        return result;
    case SENSOR_POWER:
        return query_power(device, value);
    case SENSOR_MEMORY_USED:
        return query_memory(device, value);
    default:
        result = CALL_NVML(nvmlDeviceGetTemperature, device, NVML_TEMPERATURE_GPU, &degrees);
        *value = degrees * MILLIDEGREES_PER_DEGREE;
        return result;
    }
}

/* After a failure the energy keeps its last sample, because the next one makes up for it. */
static int poll_sensor(struct gpu_state *state, enum sensor_kind kind)
{
    uint64_t value = 0;
    int result = query_sensor(state->gpu->handle, kind, &value);

    if (result == NVML_SUCCESS || kind != SENSOR_ENERGY)
        store_sample(&state->sensors[kind],
                     (struct sensor_sample){value, get_raw_ns(), result ? COUNT_LOST : 0});
    return result;
}

static bool uses_gpm(const struct gpu_state *state)
{
    for (size_t kind = FIRST_GPM_SENSOR; kind < SENSOR_KIND_COUNT; kind++)
        if (state->sensors[kind].references > 0)
            return true;
    return false;
}

/* Computes one metric from the latest sample to the other one. */
static int compute_gpm_metric(const struct gpu_state *state, size_t kind, double *value)
{
    gpm_request->version = NVML_GPM_VERSION;
    gpm_request->metric_count = 1;
    gpm_request->from = state->gpm_samples[0];
    gpm_request->to = state->gpm_samples[1];
    *gpm_request->metrics = (struct nvml_gpm_metric){gpm_metrics[kind].id};
    int result = CALL_NVML(nvmlGpmMetricsGet, gpm_request) ?: gpm_request->metrics->result;
    *value = gpm_request->metrics->value;
    return result;
}

static void poll_gpm(struct gpu_state *state)
{
    nvml_gpm_sample next = state->gpm_samples[1];

    if (get_raw_ns() - state->gpm_sample_ns < GPU_UPDATE_PERIOD_NS ||
        CALL_NVML(nvmlGpmSampleGet, state->gpu->handle, next) != NVML_SUCCESS)
        return;
    uint64_t elapsed_ns = get_raw_ns() - state->gpm_sample_ns;
    for (size_t kind = FIRST_GPM_SENSOR; kind < SENSOR_KIND_COUNT; kind++) {
        struct sensor_sample sample = load_sample(&state->sensors[kind]);
        double rate;

        if (state->sensors[kind].references == 0 ||
            compute_gpm_metric(state, kind, &rate) != NVML_SUCCESS || !isfinite(rate) || rate < 0)
            continue;
        sample.value += (uint64_t)(rate * gpm_metrics[kind].scale * (double)elapsed_ns);
        sample.covered_ns += elapsed_ns;
        store_sample(&state->sensors[kind], sample);
    }
    state->gpm_samples[1] = state->gpm_samples[0];
    state->gpm_samples[0] = next;
    state->gpm_sample_ns += elapsed_ns;
}

/* Returns false if none of the GPU's sensors is open. */
static bool poll_gpu(struct gpu_state *state)
{
    bool is_open = uses_gpm(state);

    if (is_open)
        poll_gpm(state);
    for (enum sensor_kind kind = 0; kind < FIRST_GPM_SENSOR; kind++) {
        if (state->sensors[kind].references > 0) {
            poll_sensor(state, kind);
            is_open = true;
        }
    }
    return is_open;
}

/* It sleeps first, so that it outlives the repeated opens with which a set attaches to this
 * process. It exits when it finds no open sensor. */
static void *poll_gpus(void *)
{
    for (bool has_open_sensors = true; has_open_sensors;) {
        nanosleep(&(struct timespec){.tv_nsec = GPU_UPDATE_PERIOD_NS}, nullptr);
        pmc__nvml_lock();
        has_open_sensors = false;
        for (size_t i = 0; !is_exiting && i < MAX_GPUS; i++)
            has_open_sensors |= states[i] && poll_gpu(states[i]);
        is_polling = has_open_sensors;
        pmc__nvml_unlock();
    }
    return nullptr;
}

/* NVML must not be called while its destructors run. */
static void stop_polling_at_exit(void)
{
    if (!pmc__nvml_lock_with_timeout())
        return;
    is_exiting = true;
    pmc__nvml_unlock();
}

static int start_polling(void)
{
    pthread_t thread;
    int error = create_internal_thread(&thread, poll_gpus, nullptr);

    if (error)
        return pmc__fail_errno(error, "cannot start the thread that polls the GPUs");
    pthread_setname_np(thread, "pmc-gpu");
    pthread_detach(thread);
    is_polling = true;
    return 0;
}

static int start_gpm(struct gpu_state *state, const char *event_name)
{
    struct nvml_gpm_support support = {NVML_GPM_VERSION};
    int result = CALL_NVML(nvmlGpmQueryDeviceSupport, state->gpu->handle, &support);

    if (result == NVML_ERROR_NOT_SUPPORTED || (result == NVML_SUCCESS && !support.is_supported))
        return pmc__fail(PMC_EUNAVAIL,
                         "%s: the %s has no GPU performance monitoring (GPM), which needs a "
                         "data-centre GPU of the Hopper generation or later",
                         event_name, state->gpu->model);
    for (size_t i = 0; result == NVML_SUCCESS && i < 2; i++) {
        if (!state->gpm_samples[i])
            result = CALL_NVML(nvmlGpmSampleAlloc, &state->gpm_samples[i]);
        if (result == NVML_SUCCESS)
            result = CALL_NVML(nvmlGpmSampleGet, state->gpu->handle, state->gpm_samples[i]);
    }
    state->gpm_sample_ns = get_raw_ns();
    return result ? pmc__nvml_fail(result, event_name, "take a GPM sample") : 0;
}

static int take_first_sample(struct gpu_state *state, enum sensor_kind kind, const char *event_name)
{
    int result;
    double unused;

    if (kind < FIRST_GPM_SENSOR) {
        result = poll_sensor(state, kind);
    } else {
        int error = uses_gpm(state) ? 0 : start_gpm(state, event_name);
        if (error)
            return error;
        /* The two samples are not a valid interval, so no other failure is significant. */
        result = compute_gpm_metric(state, kind, &unused);
        result = result == NVML_ERROR_NOT_SUPPORTED ? result : NVML_SUCCESS;
    }
    return result ? pmc__nvml_fail(result, event_name, "read this sensor") : 0;
}

static int open_locked(struct gpu_sensor **sensor, const struct gpu *gpu, enum sensor_kind kind,
                       const char *event_name)
{
    struct gpu_state **state = &states[gpu->index];

    if (!gpm_request && (gpm_request = calloc(1, sizeof *gpm_request)))
        atexit(stop_polling_at_exit);
    if (!gpm_request || (!*state && !(*state = calloc(1, sizeof **state))))
        return pmc__fail_memory();
    (*state)->gpu = gpu;

    struct gpu_sensor *opened = &(*state)->sensors[kind];
    int error = opened->references ? 0 : take_first_sample(*state, kind, event_name);
    if (!error && !is_polling)
        error = start_polling();
    if (error)
        return error;
    opened->references++;
    *sensor = opened;
    return 0;
}

int pmc__gpu_sensor_open(struct gpu_sensor **sensor, const struct gpu *gpu, enum sensor_kind kind,
                         const char *event_name)
{
    pmc__nvml_lock();
    int error = open_locked(sensor, gpu, kind, event_name);
    pmc__nvml_unlock();
    return error;
}

void pmc__gpu_sensor_close(struct gpu_sensor *sensor)
{
    pmc__nvml_lock();
    sensor->references--;
    pmc__nvml_unlock();
}
