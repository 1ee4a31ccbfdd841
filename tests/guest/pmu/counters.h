/* Advances the counter registers from the CPU's event sources, and signals overflows. */
#ifndef PMU_COUNTERS_H
#define PMU_COUNTERS_H

#include "cpu.h"

constexpr uint64_t COUNTER_MASK = (UINT64_C(1) << COUNTER_WIDTH) - 1;

void init_counters(struct cpu *cpu);

/* Updates the counters, and raises the NMI if one has overflowed. */
void check_overflow(struct cpu *cpu);

/* Brings every counter up to date, and schedules the next check_overflow(). */
void update_counters(struct cpu *cpu);

/* Applies the control registers and counter values after a write. Call update_counters() before
 * the write. */
void configure_counters(struct cpu *cpu);

#endif
