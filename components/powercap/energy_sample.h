/* One reading of a powercap zone, with the totals up to it. */
#ifndef PMC_COMPONENTS_POWERCAP_ENERGY_SAMPLE_H
#define PMC_COMPONENTS_POWERCAP_ENERGY_SAMPLE_H

#include <stdint.h>

struct energy_sample {
    uint64_t energy_uj; /* the value in the file */
    uint64_t time_ns;   /* CLOCK_MONOTONIC */
    uint64_t total_uj, running_ns;
    /* Bounds of the machine's total time in suspend, before and after the file was read. */
    int64_t max_suspended_before_ns, min_suspended_after_ns;
};

/* Sets the totals of `sample`. The interval since `previous` is excluded from them if the counter
 * may have wrapped around twice, or may have been reset by a suspend. */
static inline void accumulate_energy(struct energy_sample *sample,
                                     const struct energy_sample *previous, uint64_t range_uj,
                                     uint64_t wrap_ns)
{
    uint64_t elapsed_ns = sample->time_ns - previous->time_ns;

    sample->total_uj = previous->total_uj;
    sample->running_ns = previous->running_ns;
    if (elapsed_ns >= wrap_ns || sample->min_suspended_after_ns > previous->max_suspended_before_ns)
        return;
    sample->total_uj += sample->energy_uj - previous->energy_uj +
                        (sample->energy_uj < previous->energy_uj ? range_uj : 0);
    sample->running_ns += elapsed_ns;
}

#endif
