#include "execution.h"

#include "counters.h"
#include "cpuid.h"
#include "reference.h"

#include <string.h>

static void count_cycles(struct cpu *cpu, enum source source, unsigned cycle_count)
{
    cpu->counts[cpu->mode][source] += cycle_count;
    cpu->cycles_until_overflow_check -= cycle_count;
}

static void count_request(struct cpu *cpu, enum requester requester, uint64_t address)
{
    uint64_t *counts = cpu->counts[cpu->mode] + (size_t)LEVEL_COUNT * requester;
    enum level level = access_cache(&cpu->caches, requester, address);

    counts[SOURCE_CACHE + level]++;
    counts[SOURCE_TLB + access_tlb(&cpu->caches, requester, address)]++;
    if (cpu->models_stalls && level != LEVEL_1 && requester != REQUESTER_STORE)
        count_cycles(cpu,
                     requester == REQUESTER_LOAD ? SOURCE_BACKEND_STALL_CYCLE
                                                 : SOURCE_FRONTEND_STALL_CYCLE,
                     L1_MISS_STALL_CYCLES);
}

static void retire_memory_instruction(struct cpu *cpu)
{
    static_assert(SOURCE_LOAD_STORE - SOURCE_LOAD + 1 ==
                  (1 << REQUESTER_LOAD | 1 << REQUESTER_STORE));

    if (cpu->memory_instruction.type_mask)
        cpu->counts[cpu->mode][SOURCE_LOAD - 1 + cpu->memory_instruction.type_mask]++;
    cpu->memory_instruction.type_mask = 0;
}

/* QEMU splits a wide operand into several accesses. Those to one line are one request. */
void count_memory_access(struct cpu *cpu, unsigned instruction_index, enum requester requester,
                         uint64_t address)
{
    struct memory_instruction *instruction = &cpu->memory_instruction;
    uint64_t line = address / LINE_SIZE;

    if (instruction->index != instruction_index)
        retire_memory_instruction(cpu);
    if (!(instruction->type_mask >> requester & 1) || instruction->last_line[requester] != line)
        count_request(cpu, requester, address);
    instruction->index = instruction_index;
    instruction->type_mask |= 1U << requester;
    instruction->last_line[requester] = line;
}

/* A taken branch whose displacement is a multiple of the page size is counted as not taken. */
static void retire_branch(struct cpu *cpu, const struct block *block, uint16_t target_offset)
{
    enum branch_kind kind = (enum branch_kind)block->last_kind;
    uint64_t *counts = cpu->counts[cpu->mode];

    if (kind == BRANCH_TAKEN && target_offset == block->end_offset)
        kind = BRANCH_NOT_TAKEN;
    counts[SOURCE_BRANCH + kind]++;
    bool is_mispredicted = update_predictor(&cpu->predictor, kind, block->last_address,
                                            block->end_offset, target_offset);
    counts[SOURCE_MISPREDICTION + kind] += is_mispredicted;
    if (cpu->models_stalls && is_mispredicted) {
        count_cycles(cpu, SOURCE_WRONG_PATH_CYCLE, MISPREDICTION_WRONG_PATH_CYCLES);
        count_cycles(cpu, SOURCE_RECOVERY_CYCLE, MISPREDICTION_RECOVERY_CYCLES);
        count_cycles(cpu, SOURCE_FRONTEND_STALL_CYCLE, MISPREDICTION_FRONTEND_CYCLES);
    }
}

/* Counts the first `retired_count` instructions of the current block, and ends the block. */
static inline void retire_instructions(struct cpu *cpu, unsigned retired_count)
{
    const struct block *block = cpu->block;

    count_cycles(cpu, SOURCE_INSTRUCTION, retired_count);
    if (block->has_fp_instructions)
        for (unsigned i = 0; i < retired_count; i++)
            if (block->instructions[i].fp_source)
                cpu->counts[cpu->mode][block->instructions[i].fp_source]++;
    if (cpu->memory_instruction.type_mask) {
        if (cpu->memory_instruction.index < retired_count)
            retire_memory_instruction(cpu);
        cpu->memory_instruction.type_mask = 0;
    }
    cpu->block = nullptr;
}

/* Execution resumes at `next_offset`, inside the block. Either that instruction faulted, or QEMU
 * restarts it, as for each iteration of a REP prefix, which is one instruction to a PMU. */
[[gnu::noinline]] static void retire_partial_block(struct cpu *cpu, uint16_t next_offset)
{
    const struct block *block = cpu->block;
    unsigned retired_count = 0;

    while (retired_count < block->instruction_count - 1U &&
           block->instructions[retired_count].offset != next_offset)
        retired_count++;
    if (cpu->reached_last_instruction && block->last_kind == KIND_REP_STRING) {
        count_cycles(cpu, SOURCE_REP_ITERATION, 1);
        retire_memory_instruction(cpu);
    }
    retire_instructions(cpu, retired_count);
}

[[gnu::always_inline]] static inline void retire_block(struct cpu *cpu, uint16_t next_offset,
                                                       bool is_interrupted)
{
    const struct block *block = cpu->block;

    if (!block)
        return;
    bool ends_in_branch = block->last_kind < KIND_ORDINARY;
    bool repeats_last_instruction =
        next_offset == get_page_offset(block->last_address) && (is_interrupted || !ends_in_branch);
    if (!cpu->reached_last_instruction || repeats_last_instruction) {
        retire_partial_block(cpu, next_offset);
        return;
    }
    retire_instructions(cpu, block->instruction_count);
    if (ends_in_branch)
        retire_branch(cpu, block, next_offset);
    else if (block->last_kind == KIND_CPUID)
        patch_cpuid_results(cpu);
    else if (block->last_kind == KIND_WRITE_CR3)
        memset(&cpu->caches, 0, sizeof cpu->caches);
}

void retire_block_body(struct cpu *cpu)
{
    if (cpu->block)
        retire_instructions(cpu, cpu->block->instruction_count - 1U);
}

static void switch_mode(struct cpu *cpu, enum mode mode)
{
    cpu->mode = mode;
    if (mode == MODE_USER)
        enter_user_mode(cpu);
    else
        leave_user_mode(cpu);
}

[[gnu::noinline]] static void fetch_block(struct cpu *cpu, const struct block *block)
{
    for (uint64_t line = block->address / LINE_SIZE; line <= block->last_address / LINE_SIZE;
         line++)
        count_request(cpu, REQUESTER_FETCH, line * LINE_SIZE);
}

[[gnu::always_inline]] static inline void enter_block(struct cpu *cpu, const struct block *block)
{
    retire_block(cpu, get_page_offset(block->address), false);
    if (cpu->mode != block->mode)
        switch_mode(cpu, block->mode);

    cpu->block = block;
    cpu->reached_last_instruction = false;
    if (block->models_memory)
        fetch_block(cpu, block);
}

void start_block(struct cpu *cpu, const struct block *block)
{
    enter_block(cpu, block);
}

void start_translation(struct cpu *cpu, const struct block *block)
{
    enter_block(cpu, block);
    if (cpu->cycles_until_overflow_check < 0)
        check_overflow(cpu);
}

/* The transfer counts as a branch of the kernel, so that user-mode counts are repeatable. */
void count_interrupt(struct cpu *cpu, uint64_t interrupted_address)
{
    retire_block(cpu, get_page_offset(interrupted_address), true);
    cpu->counts[MODE_KERNEL][SOURCE_BRANCH + BRANCH_FAR]++;
}
