#include "unwind.h"

#include <string.h>

/* arm64 stores a pointer authentication code in the higher bits of a return address. */
constexpr uint64_t ADDRESS_MASK = (UINT64_C(1) << 48) - 1;

#ifdef __x86_64__
constexpr bool IS_X86_64 = true;
#else
constexpr bool IS_X86_64 = false;
#endif

struct unwinder {
    struct stack *stack;
    const struct pmc_sample *sample;
    struct process *process;
    struct code *code;
    size_t first_user_index; /* in stack->locations */
    size_t chain_index;      /* the first entry of sample->chain that has not been unwound */
    bool is_on_chain;        /* the last frame matched the chain, so the rest of it is valid */
    bool has_generated_frame;
};

/* A return address may lie past the end of the calling function, but the byte before it cannot. */
static bool push_user_frame(struct unwinder *unwinder, uint64_t address)
{
    struct stack *stack = unwinder->stack;
    bool is_return = stack->depth > unwinder->first_user_index;
    struct code_location *location =
        process_find_location(unwinder->process, unwinder->code, address - is_return);

    if (!location || stack->depth == MAX_STACK_DEPTH)
        return false;
    stack->locations[stack->depth++] = location;
    return true;
}

static bool read_stack(const struct pmc_stack *stack_copy, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - stack_copy->stack_pointer;

    if (stack_copy->size < sizeof *value || offset > stack_copy->size - sizeof *value)
        return false;
    memcpy(value, stack_copy->bytes + offset, sizeof *value);
    return true;
}

/* Replaces `frame` with its caller's frame. Returns false if `rule` cannot be applied. */
static bool step_to_caller(struct pmc_stack *frame, const struct frame_rule *rule,
                           const struct pmc_stack *stack_copy)
{
    uint64_t base =
        rule->base == FRAME_FROM_STACK_POINTER ? frame->stack_pointer : frame->frame_pointer;
    uint64_t cfa = base + (uint64_t)rule->offset, address = frame->link;

    if (rule->base == FRAME_UNKNOWN || cfa < frame->stack_pointer)
        return false;
    if (rule->return_address.location == SAVED_ON_STACK &&
        !read_stack(stack_copy, cfa + (uint64_t)rule->return_address.offset, &address))
        return false;
    /* In an epilogue the slot is below the copy, and the register is already restored. */
    if (rule->frame_pointer.location == SAVED_ON_STACK)
        read_stack(stack_copy, cfa + (uint64_t)rule->frame_pointer.offset, &frame->frame_pointer);
    frame->address = address & ADDRESS_MASK;
    frame->stack_pointer = cfa;
    frame->link = 0; /* known only in the innermost frame */
    return true;
}

bool is_python_evaluator(const struct code_location *location)
{
    static const char name[] = "_PyEval_EvalFrameDefault";

    return strncmp(location->function, name, sizeof name - 1) == 0;
}

/* With -X perf, CPython calls its evaluator through a generated trampoline for each function. */
static bool is_python_trampoline(const struct stack *stack, size_t index)
{
    return stack->locations[index]->module->is_generated && index > 0 &&
           is_python_evaluator(stack->locations[index - 1]);
}

/* Generated code has no unwind tables. A frame record gives the caller's stack pointer on x86-64,
 * and in a trampoline, whose frame is only that record. Before Python 3.14, a trampoline on x86-64
 * has a frame of the same size but no frame pointer. The precompiled stubs of a JIT runtime also
 * have frame records and no tables. */
static const struct frame_rule *select_rule(struct unwinder *unwinder,
                                            const struct pmc_stack *frame)
{
    static const struct frame_rule with_frame_pointer = {
        FRAME_FROM_FRAME_POINTER, 16, {SAVED_ON_STACK, -8}, {SAVED_ON_STACK, -16}};
    static const struct frame_rule without_frame_pointer = {
        FRAME_FROM_STACK_POINTER, 16, {SAVED_ON_STACK, -8}};
    const struct stack *stack = unwinder->stack;
    struct code_location *location = stack->locations[stack->depth - 1];

    if (is_python_trampoline(stack, stack->depth - 1))
        return frame->frame_pointer == frame->stack_pointer ? &with_frame_pointer
                                                            : &without_frame_pointer;
    const struct frame_rule *rule = code_get_frame_rule(location);
    unwinder->has_generated_frame |= location->module->is_generated;
    return IS_X86_64 && unwinder->has_generated_frame && rule->base == FRAME_UNKNOWN &&
                   rule->return_address.location != SAVED_UNDEFINED
               ? &with_frame_pointer
               : rule;
}

/* Removes the interpreter's own frames that lie outside a Python function or between two. */
static void remove_interpreter_frames(struct stack *stack)
{
    const struct module *interpreter = nullptr;
    size_t depth = 0;

    for (size_t i = 0; i < stack->depth; i++) {
        if (!interpreter && is_python_trampoline(stack, i))
            interpreter = stack->locations[i - 1]->module;
        if (stack->locations[i]->module != interpreter)
            stack->locations[depth++] = stack->locations[i];
    }
    stack->depth = depth;
}

/* Returns true if it reached the outermost frame. */
static bool unwind_with_tables(struct unwinder *unwinder)
{
    const struct pmc_sample *sample = unwinder->sample;
    struct pmc_stack frame = sample->stack;

    while (push_user_frame(unwinder, frame.address)) {
        const struct frame_rule *rule = select_rule(unwinder, &frame);

        unwinder->is_on_chain = unwinder->chain_index < sample->depth &&
                                sample->chain[unwinder->chain_index] == frame.address;
        unwinder->chain_index += unwinder->is_on_chain;
        if (rule->return_address.location == SAVED_UNDEFINED)
            return true;
        if (!step_to_caller(&frame, rule, &sample->stack))
            break;
    }
    return false;
}

/* In code without frame pointers the chain becomes invalid, and soon leaves the mapped code. */
static void unwind_with_chain(struct unwinder *unwinder)
{
    while (unwinder->chain_index < unwinder->sample->depth &&
           push_user_frame(unwinder, unwinder->sample->chain[unwinder->chain_index]))
        unwinder->chain_index++;
}

void unwind_stack(struct stack *stack, const struct pmc_sample *sample, struct process *process,
                  struct code *code)
{
    stack->depth = 0;
    for (size_t i = 0; i < sample->kernel_depth && i < MAX_STACK_DEPTH / 2; i++)
        stack->locations[stack->depth++] =
            code_get_kernel_location(code, sample->chain[i] - (i > 0));

    struct unwinder unwinder = {stack, sample, process, code, stack->depth, sample->kernel_depth,
                                true};
    stack->truncated = sample->stack.size && !unwind_with_tables(&unwinder);
    if (unwinder.is_on_chain && (stack->truncated || !sample->stack.size))
        unwind_with_chain(&unwinder);
    remove_interpreter_frames(stack);
}
