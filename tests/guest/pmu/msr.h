/* The PMU's programming interface: its model-specific registers and RDPMC. Each function returns
 * false if the PMU has no such register, and QEMU then executes the instruction itself. */
#ifndef PMU_MSR_H
#define PMU_MSR_H

#include "cpu.h"

bool read_msr(struct cpu *cpu, uint32_t address, uint64_t *value);
bool write_msr(struct cpu *cpu, uint32_t address, uint64_t value);
bool read_pmc(struct cpu *cpu, uint32_t selector, uint64_t *value);

#endif
