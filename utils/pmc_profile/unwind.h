/* Unwinds a sample's call stack. Optimised code has no frame pointers, so this applies the unwind
 * tables to the sample's copy of the stack, and then continues with the kernel's frame-pointer
 * chain. */
#ifndef PMC_PROFILE_UNWIND_H
#define PMC_PROFILE_UNWIND_H

#include "process.h"

constexpr size_t MAX_STACK_DEPTH = 1024;

struct stack {
    struct code_location *locations[MAX_STACK_DEPTH]; /* innermost first */
    size_t depth;
    bool truncated; /* known to lack its outer frames */
};

/* Whether `location` is in the function of CPython that runs a Python function. */
bool is_python_evaluator(const struct code_location *location);

/* `process` may be NULL. */
void unwind_stack(struct stack *stack, const struct pmc_sample *sample, struct process *process,
                  struct code *code);

#endif
