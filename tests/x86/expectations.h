/* What each portable event must count for a workload, from its meaning in docs/presets.md. */
#ifndef PMC_TESTS_X86_EXPECTATIONS_H
#define PMC_TESTS_X86_EXPECTATIONS_H

#include "cores.h"
#include "workloads.h"

/* Returns the count of `event` for one iteration, or NaN if `event` has no expectation. Cycles and
 * slots include the emulator's stall penalties. */
double get_expected_count(const char *event, const struct core_type *core,
                          const struct workload *workload);

/* False if the emulator does not model what the preset counts. */
bool is_emulated_preset(const char *name);

#endif
