/* The branch predictor of one CPU. It predicts that a conditional or indirect branch goes where it
 * went last time, and that a return matches the latest call. Direct jumps and calls never miss.
 * It is inline because it runs for nearly every translation block. */
#ifndef PMU_PREDICTOR_H
#define PMU_PREDICTOR_H

#include "sources.h"

#include <stdint.h>

constexpr unsigned TARGET_BUFFER_SIZE = 16384;
constexpr unsigned RETURN_STACK_SIZE = 32;

/* Targets are offsets in a page. */
struct predictor {
    uint16_t targets[TARGET_BUFFER_SIZE];
    uint16_t return_stack[RETURN_STACK_SIZE];
    unsigned call_depth;
};

/* Records that the branch at `address` went to `target`; returns whether that was mispredicted. */
static inline bool update_predictor(struct predictor *predictor, enum branch_kind kind,
                                    uint64_t address, uint16_t fall_through, uint16_t target)
{
    if (kind == BRANCH_RETURN)
        return predictor->return_stack[--predictor->call_depth % RETURN_STACK_SIZE] != target;
    if (kind == BRANCH_CALL || kind == BRANCH_INDIRECT_CALL)
        predictor->return_stack[predictor->call_depth++ % RETURN_STACK_SIZE] = fall_through;
    if (kind == BRANCH_CALL || kind == BRANCH_JUMP || kind == BRANCH_FAR)
        return false;

    uint16_t *entry = &predictor->targets[address % TARGET_BUFFER_SIZE];
    bool is_mispredicted = *entry != target;
    *entry = target;
    return is_mispredicted;
}

#endif
