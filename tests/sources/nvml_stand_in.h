/* The state of the stand-in for libnvidia-ml.so.1, which a test finds with dlsym() and changes. */
#ifndef PMC_TESTS_SOURCES_NVML_STAND_IN_H
#define PMC_TESTS_SOURCES_NVML_STAND_IN_H

#include <stdint.h>

/* GPU i is /dev/nvidia(4 + i), and has the UUID "GPU-abc" followed by i. Its energy, power, memory
 * and GPM metrics are 10^i times those of GPU 0, and its temperature is i degrees higher. */
enum { STAND_IN_GPU_COUNT = 3, STAND_IN_WATTS = 200, STAND_IN_DEGREES = 40 };

struct nvml_stand_in {
    /* These may change at any time, and are accessed atomically. */
    uint64_t energy_mj; /* while it is 0, the energy follows the clock */
    uint64_t used_bytes;
    uint64_t call_count;
    bool is_lost;

    int init_result;
    bool is_old; /* no GPM, instant power or reserved memory */
    bool has_mixed_models;
};

#endif
