/* The part of NVIDIA's management library that is used, declared from its reference manual so that
 * the build needs no CUDA. */
#ifndef PMC_COMPONENTS_NVML_LIBRARY_H
#define PMC_COMPONENTS_NVML_LIBRARY_H

#include <stddef.h>
#include <stdint.h>

#define NVML_LIBRARY "libnvidia-ml.so.1"

typedef struct nvml_device *nvml_device;
typedef struct nvml_gpm_sample *nvml_gpm_sample;

enum { NVML_SUCCESS = 0, NVML_ERROR_NOT_SUPPORTED = 3, NVML_ERROR_NO_PERMISSION = 4 };
enum { NVML_STRING_SIZE = 96, NVML_TEMPERATURE_GPU = 0, NVML_FI_DEV_POWER_INSTANT = 186 };

enum : unsigned {
    NVML_GPM_VERSION = 1,
    NVML_GPM_SM_UTIL = 2,
    NVML_GPM_ANY_TENSOR_UTIL = 5,
    NVML_GPM_DRAM_BW_UTIL = 10,
    NVML_GPM_PCIE_TX_PER_SEC = 20,
    NVML_GPM_PCIE_RX_PER_SEC = 21,
    NVML_GPM_NVLINK_TOTAL_RX_PER_SEC = 60,
    NVML_GPM_NVLINK_TOTAL_TX_PER_SEC = 61,
    NVML_GPM_METRIC_CAPACITY = 1024, /* the array has grown with each release; 333 in CUDA 13 */
};

struct nvml_memory {
    uint64_t total, free, used;
};

struct nvml_memory_v2 {
    unsigned version;
    uint64_t total, reserved, free, used;
};
constexpr unsigned NVML_MEMORY_V2 = sizeof(struct nvml_memory_v2) | 2 << 24;

struct nvml_field_value {
    unsigned field_id, scope_id;
    int64_t timestamp, latency_us;
    int value_type, result;
    union {
        unsigned as_unsigned;
        uint64_t as_uint64;
    };
};

struct nvml_gpm_support {
    unsigned version, is_supported;
};

struct nvml_gpm_metric {
    unsigned id;
    int result;
    double value;
    char *short_name, *long_name, *unit;
};

struct nvml_gpm_request {
    unsigned version, metric_count;
    nvml_gpm_sample from, to;
    struct nvml_gpm_metric metrics[NVML_GPM_METRIC_CAPACITY];
};

// clang-format off
#define NVML_FUNCTIONS(apply)                                                 \
    apply(nvmlInit_v2, void)                                                  \
    apply(nvmlDeviceGetCount_v2, unsigned *)                                  \
    apply(nvmlDeviceGetHandleByIndex_v2, unsigned, nvml_device *)             \
    apply(nvmlDeviceGetHandleByUUID, const char *, nvml_device *)             \
    apply(nvmlDeviceGetDeviceHandleFromMigDeviceHandle, nvml_device, nvml_device *) \
    apply(nvmlDeviceGetUUID, nvml_device, char *, unsigned)                   \
    apply(nvmlDeviceGetName, nvml_device, char *, unsigned)                   \
    apply(nvmlDeviceGetMinorNumber, nvml_device, unsigned *)                  \
    apply(nvmlDeviceGetTotalEnergyConsumption, nvml_device, uint64_t *)       \
    apply(nvmlDeviceGetPowerUsage, nvml_device, unsigned *)                   \
    apply(nvmlDeviceGetFieldValues, nvml_device, int, struct nvml_field_value *) \
    apply(nvmlDeviceGetMemoryInfo, nvml_device, struct nvml_memory *)         \
    apply(nvmlDeviceGetMemoryInfo_v2, nvml_device, struct nvml_memory_v2 *)   \
    apply(nvmlDeviceGetTemperature, nvml_device, int, unsigned *)             \
    apply(nvmlGpmQueryDeviceSupport, nvml_device, struct nvml_gpm_support *)  \
    apply(nvmlGpmSampleAlloc, nvml_gpm_sample *)                              \
    apply(nvmlGpmSampleGet, nvml_device, nvml_gpm_sample)                     \
    apply(nvmlGpmMetricsGet, struct nvml_gpm_request *)
// clang-format on

// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a declarator
#define DECLARE_NVML_FUNCTION(name, ...) int (*name)(__VA_ARGS__);

/* A function that the driver lacks is null. */
extern struct nvml_functions {
    NVML_FUNCTIONS(DECLARE_NVML_FUNCTION)
    const char *(*nvmlErrorString)(int);
} pmc__nvml;

#define CALL_NVML(name, ...) \
    (pmc__nvml.name ? pmc__nvml.name(__VA_ARGS__) : NVML_ERROR_NOT_SUPPORTED)

/* Serialises all calls of NVML, and keeps fork() from interrupting one. */
void pmc__nvml_lock(void);
void pmc__nvml_unlock(void);

/* As pmc__nvml_lock(), but returns false after one second. */
bool pmc__nvml_lock_with_timeout(void);

/* Requires the lock. Loads the library once, but does not initialise it. Messages begin with
 * `context`. */
[[nodiscard]] int pmc__nvml_load(const char *context);

/* Sets the message for the failure `result` of `operation`, and returns the error code. */
int pmc__nvml_fail(int result, const char *context, const char *operation);

#endif
