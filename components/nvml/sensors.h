/* The sensors of the GPUs. A call of NVML can take milliseconds and is not async-signal-safe, so
 * one thread polls the sensors that are open, and a read copies its latest sample. */
#ifndef PMC_COMPONENTS_NVML_SENSORS_H
#define PMC_COMPONENTS_NVML_SENSORS_H

#include "count/count.h"
#include "nvml/devices.h"

constexpr uint64_t GPU_UPDATE_PERIOD_NS = 100'000'000;

enum sensor_kind : unsigned {
    SENSOR_ENERGY,
    SENSOR_POWER,
    SENSOR_MEMORY_USED,
    SENSOR_TEMPERATURE,
    /* GPM gives rates between two samples, which the thread integrates. */
    SENSOR_SM_ACTIVE,
    SENSOR_TENSOR_ACTIVE,
    SENSOR_DRAM_ACTIVE,
    SENSOR_PCIE_RX,
    SENSOR_PCIE_TX,
    SENSOR_NVLINK_RX,
    SENSOR_NVLINK_TX,
    SENSOR_KIND_COUNT,
};

struct gpu_sensor;

/* Takes the first sample, unless the sensor is open already. Messages begin with `event_name`. */
[[nodiscard]] int pmc__gpu_sensor_open(struct gpu_sensor **sensor, const struct gpu *gpu,
                                       enum sensor_kind kind, const char *event_name);

/* The time running is that of the sample, and the time enabled is `now_ns`. Async-signal-safe. */
struct raw_count pmc__gpu_sensor_read(const struct gpu_sensor *sensor, uint64_t now_ns);

/* Not for a sensor that was opened before a fork, in the child. */
void pmc__gpu_sensor_close(struct gpu_sensor *sensor);

#endif
