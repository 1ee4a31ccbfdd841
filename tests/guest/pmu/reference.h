/* Keeps the reference counts of reference_abi.h, from a guest thread's first read of one. */
#ifndef PMU_REFERENCE_H
#define PMU_REFERENCE_H

#include "cpu.h"

void enter_user_mode(struct cpu *cpu);
void leave_user_mode(struct cpu *cpu);

/* Returns false if the RDPMC `selector` names no reference count. */
bool read_reference_count(struct cpu *cpu, uint32_t selector, uint64_t *value);

#endif
