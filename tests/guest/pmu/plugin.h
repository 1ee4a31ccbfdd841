#ifndef PMU_PLUGIN_H
#define PMU_PLUGIN_H

/* Memory callbacks slow QEMU down, so they are absent until an event needs them. This adds them
 * to the code of the modes in `mode_mask`, from the next block on and for the rest of the run. */
void enable_memory_instrumentation(unsigned mode_mask);

#endif
