/* The GPUs of the host, and those of them that CUDA_VISIBLE_DEVICES selects. */
#ifndef PMC_COMPONENTS_NVML_DEVICES_H
#define PMC_COMPONENTS_NVML_DEVICES_H

#include "nvml/library.h"

enum { MAX_GPUS = 64 };

/* It is valid, and constant, until the process exits. */
struct gpu {
    nvml_device handle;
    size_t index; /* below MAX_GPUS */
    /* N of /dev/nvidiaN. Unlike NVML's index, it is the same in a container or a job's cgroup. */
    unsigned number;
    char uuid[NVML_STRING_SIZE], model[NVML_STRING_SIZE];
};

struct gpu_list {
    const struct gpu *items[MAX_GPUS]; /* in CUDA's order */
    size_t count;
    bool is_order_known; /* by default CUDA orders different models by speed, which NVML omits */
};

/* Initialises NVML once. An empty list is an error. Messages begin with `event_name`. */
[[nodiscard]] int pmc__gpu_list_visible(struct gpu_list *list, const char *event_name);

/* `number` is that of a GPU that has been listed. */
const struct gpu *pmc__gpu_find(unsigned number);

int pmc__gpu_fail_unknown_order(const char *event_name);

#endif
