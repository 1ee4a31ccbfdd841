/* Counts the event sources as a CPU executes blocks. A block is one of QEMU's translation blocks,
 * or a part of one that ends at CPUID or RDMSR.
 *
 * A block is counted when the next one starts or an interrupt is delivered. Only then is it known
 * whether the block faulted, and where its final branch went. QEMU shares a block between all
 * mappings of its physical page, so instructions are identified by their offset in the page. */
#ifndef PMU_EXECUTION_H
#define PMU_EXECUTION_H

#include "cpu.h"
#include "decoder.h"

struct block {
    uint64_t address;      /* in the mapping in which the block was translated */
    uint64_t last_address; /* of the last instruction */
    uint16_t end_offset;   /* of the instruction after the block */
    uint16_t instruction_count;
    enum instruction_kind last_kind;
    uint8_t mode; /* enum mode */
    bool has_fp_instructions;
    bool models_memory;
    struct block_instruction {
        uint16_t offset;
        uint8_t fp_source;
    } instructions[];
};

static inline uint16_t get_page_offset(uint64_t address)
{
    return address % GUEST_PAGE_SIZE;
}

/* Starts the first block of a translation, and delivers a pending overflow interrupt. */
void start_translation(struct cpu *cpu, const struct block *block);
void start_block(struct cpu *cpu, const struct block *block);
void count_interrupt(struct cpu *cpu, uint64_t interrupted_address);
void count_memory_access(struct cpu *cpu, unsigned instruction_index, enum requester requester,
                         uint64_t address);

/* Counts the current block without its last instruction, which the plugin is about to emulate. */
void retire_block_body(struct cpu *cpu);

#endif
