#include "emulation.h"

#include "msr.h"
#include "reference.h"

constexpr uint64_t CR4_PCE = 1 << 8; /* user mode may execute RDPMC */

bool is_emulated_kind(enum instruction_kind kind)
{
    return kind == KIND_RDMSR || kind == KIND_WRMSR || kind == KIND_RDPMC || kind == KIND_EVEX ||
           kind == KIND_PAUSE;
}

/* RIP is not updated inside a block, but it is in the same page. */
static uint64_t get_last_instruction_address(struct cpu *cpu, const struct block *block)
{
    uint64_t rip = read_register(cpu, RIP);

    return rip - get_page_offset(rip) + get_page_offset(block->last_address);
}

static bool emulate_read(struct cpu *cpu, const struct block *block)
{
    uint32_t selector = (uint32_t)read_register(cpu, RCX);
    bool is_kernel = block->mode == MODE_KERNEL;
    uint64_t value = 0;
    bool is_valid;

    if (block->last_kind == KIND_RDMSR)
        is_valid = is_kernel && read_msr(cpu, selector, &value);
    else
        is_valid =
            (!is_kernel && read_reference_count(cpu, selector, &value)) ||
            ((is_kernel || read_register(cpu, CR4) & CR4_PCE) && read_pmc(cpu, selector, &value));
    if (is_valid) {
        write_register(cpu, RAX, (uint32_t)value);
        write_register(cpu, RDX, value >> 32);
    }
    return is_valid;
}

static bool emulate_write(struct cpu *cpu, const struct block *block)
{
    uint64_t value = read_register(cpu, RDX) << 32 | (uint32_t)read_register(cpu, RAX);

    return block->mode == MODE_KERNEL && write_msr(cpu, (uint32_t)read_register(cpu, RCX), value);
}

/* QEMU has no AVX-512, and CPUID reports none. So that a test can still check the 512-bit events,
 * arithmetic on registers is counted and skipped. It computes no result. */
static bool emulate_evex(struct cpu *cpu, uint64_t address)
{
    if (cpu->pmu_type == PMU_HYBRID ||
        !qemu_plugin_read_memory_vaddr(address, cpu->buffer, EVEX_REGISTER_FORM_SIZE))
        return false;

    uint8_t source = decode_evex_arithmetic(cpu->buffer->data);
    if (source)
        cpu->counts[cpu->mode][source]++;
    return source != 0;
}

void emulate_last_instruction(struct cpu *cpu, const struct block *block)
{
    uint64_t address = get_last_instruction_address(cpu, block);
    unsigned size = get_page_offset(block->end_offset - block->last_address);
    bool is_emulated;

    retire_block_body(cpu);
    if (block->last_kind == KIND_EVEX) {
        is_emulated = emulate_evex(cpu, address);
        size = EVEX_REGISTER_FORM_SIZE;
    } else if (block->last_kind == KIND_PAUSE) {
        is_emulated = true;
    } else {
        is_emulated =
            block->last_kind == KIND_WRMSR ? emulate_write(cpu, block) : emulate_read(cpu, block);
    }
    /* QEMU executes the kernel's other MSR accesses. Everything else that it gets here faults. */
    if (is_emulated || block->mode == MODE_KERNEL) {
        cpu->counts[cpu->mode][SOURCE_INSTRUCTION]++;
        cpu->cycles_until_overflow_check--;
    }
    if (is_emulated)
        qemu_plugin_set_pc(address + size);
}
