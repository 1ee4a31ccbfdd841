/* Executes the instructions that QEMU does not implement: RDPMC, accesses to the PMU's registers,
 * and AVX-512 arithmetic. It also skips PAUSE, for which QEMU would leave its execution loop at a
 * high cost. */
#ifndef PMU_EMULATION_H
#define PMU_EMULATION_H

#include "execution.h"

bool is_emulated_kind(enum instruction_kind kind);

/* Runs before the last instruction of `block`. It returns only if QEMU is to execute it. */
void emulate_last_instruction(struct cpu *cpu, const struct block *block);

#endif
