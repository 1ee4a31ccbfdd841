/* Classifies x86-64 instructions, as far as the event sources need. */
#ifndef PMU_DECODER_H
#define PMU_DECODER_H

#include "sources.h"

#include <stdint.h>

/* The longest instruction has 15 bytes. The rest is zero padding that the decoder may read. */
constexpr unsigned INSTRUCTION_BUFFER_SIZE = 24;
constexpr unsigned EVEX_REGISTER_FORM_SIZE = 6;

/* The values below BRANCH_KIND_COUNT are an enum branch_kind. A conditional branch is decoded as
 * BRANCH_TAKEN. */
enum instruction_kind : uint8_t {
    KIND_ORDINARY = BRANCH_KIND_COUNT,
    KIND_REP_STRING,
    KIND_WRITE_CR3,
    KIND_CPUID,
    KIND_RDMSR,
    KIND_WRMSR,
    KIND_RDPMC,
    KIND_EVEX,
    KIND_PAUSE,
};

struct decoded_instruction {
    enum instruction_kind kind;
    uint8_t fp_source; /* SOURCE_X87, one of the SOURCE_SIMD range, or 0 */
};

struct decoded_instruction decode_instruction(const uint8_t code[INSTRUCTION_BUFFER_SIZE]);

/* Returns the source of an EVEX floating-point arithmetic instruction whose operands are all
 * registers, or 0 for any other EVEX instruction. */
uint8_t decode_evex_arithmetic(const uint8_t code[EVEX_REGISTER_FORM_SIZE]);

#endif
