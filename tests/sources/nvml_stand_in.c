/* A stand-in for libnvidia-ml.so.1, written from the NVML reference manual. It does not use the
 * component's declarations, so that it also checks them. */
#include "sources/nvml_stand_in.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* UBSan would compare the names of the parameters' types with those of the component. */
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("function"))), apply_to = function)
#endif

enum { SUCCESS, UNINITIALIZED, INVALID_ARGUMENT, NOT_SUPPORTED, NOT_FOUND = 6, GPU_IS_LOST = 15 };
enum { VERSION_MISMATCH = 25, RESERVED_BYTES = 500, POWER_INSTANT_FIELD = 186 };

struct nvml_stand_in nvml_stand_in;

struct device {
    unsigned index;
    unsigned long long scale;
};

static struct device devices[STAND_IN_GPU_COUNT] = {{0, 1}, {1, 10}, {2, 100}};
static struct device mig_instance;
static bool is_initialized;

static int begin_call(void)
{
    __atomic_fetch_add(&nvml_stand_in.call_count, 1, __ATOMIC_RELAXED);
    return !is_initialized                                             ? UNINITIALIZED
           : __atomic_load_n(&nvml_stand_in.is_lost, __ATOMIC_RELAXED) ? GPU_IS_LOST
                                                                       : SUCCESS;
}

static int begin_recent_call(void)
{
    return nvml_stand_in.is_old ? NOT_SUPPORTED : begin_call();
}

static unsigned long long get_milliseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

int nvmlInit_v2(void)
{
    is_initialized = nvml_stand_in.init_result == SUCCESS;
    return nvml_stand_in.init_result;
}

const char *nvmlErrorString(int result)
{
    return result == NOT_SUPPORTED ? "Not Supported" : "Driver Not Loaded";
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = STAND_IN_GPU_COUNT;
    return begin_call();
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct device **device)
{
    *device = &devices[index];
    return begin_call();
}

int nvmlDeviceGetHandleByUUID(const char *uuid, struct device **device)
{
    *device = &mig_instance;
    return strcmp(uuid, "MIG-def") == 0 ? begin_call() : NOT_FOUND;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(struct device *instance, struct device **device)
{
    *device = &devices[1];
    return instance == &mig_instance ? begin_call() : INVALID_ARGUMENT;
}

int nvmlDeviceGetUUID(struct device *device, char *uuid, unsigned length)
{
    snprintf(uuid, length, "GPU-abc%u-0000", device->index);
    return begin_call();
}

int nvmlDeviceGetName(struct device *device, char *name, unsigned length)
{
    snprintf(name, length, "Model %u", nvml_stand_in.has_mixed_models ? device->index : 0);
    return begin_call();
}

int nvmlDeviceGetMinorNumber(struct device *device, unsigned *number)
{
    *number = 4 + device->index;
    return begin_call();
}

int nvmlDeviceGetTotalEnergyConsumption(struct device *device, unsigned long long *millijoules)
{
    *millijoules = device->scale * (__atomic_load_n(&nvml_stand_in.energy_mj, __ATOMIC_RELAXED)
                                        ?: STAND_IN_WATTS * get_milliseconds());
    return begin_call();
}

/* Recent GPUs give the mean of the last second here, which differs from the instant power. */
int nvmlDeviceGetPowerUsage(struct device *device, unsigned *milliwatts)
{
    *milliwatts = device->scale * STAND_IN_WATTS * (nvml_stand_in.is_old ? 1000 : 500);
    return begin_call();
}

struct field_value {
    unsigned fieldId, scopeId;
    long long timestamp, latencyUsec;
    int valueType, nvmlReturn;
    union {
        double dVal;
        unsigned uiVal;
    } value;
};

int nvmlDeviceGetFieldValues(struct device *device, int count, struct field_value *values)
{
    for (int i = 0; i < count; i++) {
        values[i].nvmlReturn =
            values[i].fieldId == POWER_INSTANT_FIELD ? begin_recent_call() : NOT_SUPPORTED;
        if (values[i].nvmlReturn == SUCCESS)
            values[i].value.uiVal = device->scale * STAND_IN_WATTS * 1000;
    }
    return begin_call();
}

struct memory {
    unsigned long long total, free, used;
};

struct memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

int nvmlDeviceGetMemoryInfo(struct device *device, struct memory *memory)
{
    memory->used = device->scale * __atomic_load_n(&nvml_stand_in.used_bytes, __ATOMIC_RELAXED) +
                   (nvml_stand_in.is_old ? 0 : RESERVED_BYTES);
    return begin_call();
}

int nvmlDeviceGetMemoryInfo_v2(struct device *device, struct memory_v2 *memory)
{
    if (memory->version != (sizeof *memory | 2U << 24))
        return VERSION_MISMATCH;
    memory->reserved = RESERVED_BYTES;
    memory->used = device->scale * __atomic_load_n(&nvml_stand_in.used_bytes, __ATOMIC_RELAXED);
    return begin_recent_call();
}

int nvmlDeviceGetTemperature(struct device *device, int sensor, unsigned *degrees)
{
    *degrees = STAND_IN_DEGREES + device->index;
    return sensor == 0 ? begin_call() : INVALID_ARGUMENT;
}

struct gpm_support {
    unsigned version, isSupportedDevice;
};

int nvmlGpmQueryDeviceSupport(struct device *, struct gpm_support *support)
{
    support->isSupportedDevice = !nvml_stand_in.is_old;
    return support->version == 1 ? begin_call() : VERSION_MISMATCH;
}

struct gpm_sample {
    const struct device *device;
    unsigned long long milliseconds;
};

int nvmlGpmSampleAlloc(struct gpm_sample **sample)
{
    *sample = calloc(1, sizeof **sample);
    return begin_recent_call();
}

int nvmlGpmSampleGet(struct device *device, struct gpm_sample *sample)
{
    *sample = (struct gpm_sample){device, get_milliseconds()};
    return begin_recent_call();
}

struct gpm_metrics_get {
    unsigned version, numMetrics;
    struct gpm_sample *sample1, *sample2;
    struct {
        unsigned metricId;
        int nvmlReturn;
        double value;
        char *shortName, *longName, *unit;
    } metrics[333];
};

/* A metric of GPU 0 is a tenth of its ID, in percent or MiB/s. Only GPU 0 has NVLink, whose IDs
 * are from 60. Samples that are less than 100 ms apart give no value. */
int nvmlGpmMetricsGet(struct gpm_metrics_get *request)
{
    const struct device *device = request->sample1->device;

    if (request->version != 1 || device != request->sample2->device)
        return INVALID_ARGUMENT;
    for (unsigned i = 0; i < request->numMetrics; i++) {
        unsigned id = request->metrics[i].metricId;
        request->metrics[i].nvmlReturn = id >= 60 && device->index > 0 ? NOT_SUPPORTED : SUCCESS;
        request->metrics[i].value =
            request->sample2->milliseconds < request->sample1->milliseconds + 99
                ? __builtin_nan("")
                : id * 0.1 * (double)device->scale;
    }
    return begin_recent_call();
}

#ifdef __clang__
#pragma clang attribute pop
#endif
