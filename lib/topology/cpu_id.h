/* Identifies the CPU. The environment variable PMC_CPU overrides the ID: it holds one ID, or a
 * comma-separated list with one ID for each core type. */
#ifndef PMC_LIB_TOPOLOGY_CPU_ID_H
#define PMC_LIB_TOPOLOGY_CPU_ID_H

#include "util/cpu_id_format.h"

#include <stddef.h>

/* The value of PMC_CPU, or null if it is unset or empty. */
const char *pmc__get_forced_cpu_ids(void);

/* "intel-6-8f", "amd-19-11" or "hygon-18-00" (family and model in hexadecimal), "arm-41-d0c"
 * (implementer and part), "armv7_cortex_a9", "power9", "mips-74k"; "" for any other CPU. It reads a
 * file or executes CPUID, which hypervisors trap. */
void pmc__get_cpu_id(char id[CPU_ID_SIZE], size_t core_type);

/* The stepping on x86, and get_arm_revision() on Arm; -1 on other CPUs and if PMC_CPU is set. */
int pmc__get_cpu_revision(size_t core_type);

/* Whether a package has one energy counter, even where the kernel lists one for each die, as it
 * does on multi-die Zen 1 and 2. */
bool pmc__dies_share_energy_counter(void);

#endif
