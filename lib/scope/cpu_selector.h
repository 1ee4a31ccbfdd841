/* Restricts one counter to a CPU, whatever the scope of its set. */
#ifndef PMC_LIB_SCOPE_CPU_SELECTOR_H
#define PMC_LIB_SCOPE_CPU_SELECTOR_H

#include "scope/scope.h"

struct cpu_selector {
    enum : unsigned char { SELECT_ANY_CPU, SELECT_ONE_CPU, SELECT_OTHER_CPUS } kind;
    int cpu; /* OS number */
};

static inline bool is_same_selector(struct cpu_selector a, struct cpu_selector b)
{
    return a.kind == b.kind && a.cpu == b.cpu;
}

/* Like pmc__scope_list_targets(), with the CPUs of `selector` in place of those of the scope.
 * SELECT_OTHER_CPUS gives targets only in a scope of threads. */
[[nodiscard]] int pmc__scope_list_selected_targets(const struct scope *scope,
                                                   enum counter_domain domain,
                                                   const struct hwloc_bitmap_s *cpus,
                                                   struct cpu_selector selector,
                                                   struct target **targets, size_t *count);

#endif
