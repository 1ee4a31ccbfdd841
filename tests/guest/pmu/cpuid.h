/* Adds the PMU's features to the results of QEMU's CPUID instruction. */
#ifndef PMU_CPUID_H
#define PMU_CPUID_H

#include "cpu.h"

void record_cpuid_arguments(struct cpu *cpu); /* before the instruction */
void patch_cpuid_results(struct cpu *cpu);    /* after it */

#endif
