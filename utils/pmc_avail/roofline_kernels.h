/* The loops that pmc_avail --roofline times, for each vector instruction set. */
#ifndef PMC_UTILS_PMC_AVAIL_ROOFLINE_KERNELS_H
#define PMC_UTILS_PMC_AVAIL_ROOFLINE_KERNELS_H

#include <stddef.h>

/* The address and length of each array are multiples of this. */
constexpr size_t KERNEL_BLOCK_BYTES = 2048;

enum precision : unsigned { PRECISION_DOUBLE, PRECISION_SINGLE, PRECISION_COUNT };

enum memory_kernel : unsigned {
    KERNEL_LOAD,            /* loads b and c */
    KERNEL_COPY,            /* loads b, and stores it to a */
    KERNEL_TRIAD,           /* loads b and c, and stores b to a */
    KERNEL_STREAMING_TRIAD, /* the same, with stores that bypass the caches where possible */
    MEMORY_KERNEL_COUNT
};

struct vector_kernels {
    const char *name;
    unsigned vector_bytes;
    /* FLOPs of one iteration in one vector element. A fused multiply-add counts as two. */
    unsigned flops_per_lane;
    void (*compute[PRECISION_COUNT])(size_t iterations);
    void (*move[MEMORY_KERNEL_COUNT])(char *a, const char *b, const char *c, size_t length);
};

/* Returns the instruction sets that this CPU supports, by `index` from 0, the narrowest first.
 * Returns nullptr after the last. */
const struct vector_kernels *get_vector_kernels(size_t index);

double get_flops_per_iteration(const struct vector_kernels *kernels, enum precision precision);

#endif
