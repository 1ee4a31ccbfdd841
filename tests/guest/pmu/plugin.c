/* An x86 PMU as a QEMU TCG plugin, which Linux's unmodified Intel and AMD drivers program.
 *
 *     -plugin pmu.so,pmu=intel|amd|hybrid
 *
 * This file connects the model to QEMU: it instruments each block that QEMU translates. */
#include "plugin.h"

#include "counters.h"
#include "cpuid.h"
#include "emulation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With more CPUs QEMU reallocates the scoreboard, which would invalidate `cpus`. */
constexpr int MAX_CPU_COUNT = 16;
constexpr size_t MAX_INSTRUCTION_SIZE = 15;

int qemu_plugin_version = QEMU_API_VERSION;

static uint64_t plugin_id;
static enum pmu_type pmu_type;
static struct qemu_scoreboard *scoreboard;
static struct cpu *cpus[MAX_CPU_COUNT];
static unsigned memory_mode_mask;

/* On the hybrid CPU, the odd-numbered CPUs are efficiency cores. */
static const struct core_model *get_core_model(unsigned cpu_index)
{
    if (pmu_type == PMU_HYBRID)
        return cpu_index % 2 ? &gracemont : &golden_cove;
    return pmu_type == PMU_AMD ? &zen5 : &skylake_server;
}

static void handle_cpu_init(unsigned cpu_index, void *)
{
    struct cpu *cpu = qemu_plugin_scoreboard_find(scoreboard, cpu_index);

    cpus[cpu_index] = cpu;
    cpu->pmu_type = pmu_type;
    cpu->core = get_core_model(cpu_index);
    find_registers(cpu);
    init_counters(cpu);
}

static void handle_translation_start(unsigned cpu_index, void *block)
{
    start_translation(cpus[cpu_index], block);
}

static void handle_block_start(unsigned cpu_index, void *block)
{
    start_block(cpus[cpu_index], block);
}

static void handle_interrupt(unsigned cpu_index, enum qemu_discontinuity, uint64_t source_pc,
                             uint64_t, void *)
{
    count_interrupt(cpus[cpu_index], source_pc);
}

static void handle_memory_access(unsigned cpu_index, uint32_t access, uint64_t address,
                                 void *instruction_index)
{
    count_memory_access(cpus[cpu_index], (unsigned)(uintptr_t)instruction_index,
                        qemu_plugin_mem_is_store(access) ? REQUESTER_STORE : REQUESTER_LOAD,
                        address);
}

static void handle_emulated_instruction(unsigned cpu_index, void *block)
{
    emulate_last_instruction(cpus[cpu_index], block);
}

static void handle_cpuid_start(unsigned cpu_index, void *)
{
    record_cpuid_arguments(cpus[cpu_index]);
}

/* Appends `instruction` to `block`. */
static void instrument_instruction(struct block *block, struct qemu_instruction *instruction)
{
    uint8_t code[INSTRUCTION_BUFFER_SIZE] = {};
    size_t size = qemu_plugin_insn_data(instruction, code, MAX_INSTRUCTION_SIZE);
    struct decoded_instruction decoded = decode_instruction(code);
    uintptr_t index = block->instruction_count++;

    if (decoded.kind == KIND_CPUID)
        qemu_plugin_register_vcpu_insn_exec_cb(instruction, handle_cpuid_start,
                                               QEMU_WRITES_REGISTERS, nullptr);
    if (block->models_memory)
        qemu_plugin_register_vcpu_mem_cb(instruction, handle_memory_access, QEMU_NO_REGISTERS,
                                         QEMU_LOADS_AND_STORES, (void *)index);
    block->last_address = qemu_plugin_insn_vaddr(instruction);
    block->last_kind = decoded.kind;
    block->end_offset = get_page_offset(block->last_address + size);
    block->has_fp_instructions |= decoded.fp_source != 0;
    block->instructions[index] =
        (struct block_instruction){get_page_offset(block->last_address), decoded.fp_source};
}

/* The block is never freed, because QEMU does not report when it discards a translation. */
static struct block *create_block(uint64_t address, size_t instruction_count)
{
    struct block *block = malloc(sizeof *block + instruction_count * sizeof *block->instructions);
    enum mode mode = address >> 63 ? MODE_KERNEL : MODE_USER;

    if (!block)
        abort();
    *block = (struct block){.address = address,
                            .last_kind = KIND_ORDINARY,
                            .mode = mode,
                            .models_memory =
                                __atomic_load_n(&memory_mode_mask, __ATOMIC_RELAXED) >> mode & 1};
    return block;
}

/* Instruments one block, from instruction `first` of `translation`, and returns its length. It ends
 * with the translation or at the first instruction that is not KIND_ORDINARY. */
static size_t instrument_block(struct qemu_block *translation, size_t first)
{
    size_t max_count = qemu_plugin_tb_n_insns(translation) - first;
    struct qemu_instruction *instruction = qemu_plugin_tb_get_insn(translation, first);
    struct block *block = create_block(qemu_plugin_insn_vaddr(instruction), max_count);

    if (first == 0)
        qemu_plugin_register_vcpu_tb_exec_cb(translation, handle_translation_start,
                                             QEMU_WRITES_REGISTERS, block);
    else
        qemu_plugin_register_vcpu_insn_exec_cb(instruction, handle_block_start,
                                               QEMU_WRITES_REGISTERS, block);
    while (block->instruction_count < max_count && block->last_kind == KIND_ORDINARY) {
        instruction = qemu_plugin_tb_get_insn(translation, first + block->instruction_count);
        instrument_instruction(block, instruction);
    }
    qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(
        instruction, QEMU_INLINE_STORE,
        (struct qemu_scoreboard_field){scoreboard, offsetof(struct cpu, reached_last_instruction)},
        true);
    if (is_emulated_kind(block->last_kind))
        qemu_plugin_register_vcpu_insn_exec_cb(instruction, handle_emulated_instruction,
                                               QEMU_WRITES_PC, block);
    return block->instruction_count;
}

static void handle_translation(struct qemu_block *translation, void *)
{
    for (size_t first = 0; first < qemu_plugin_tb_n_insns(translation);)
        first += instrument_block(translation, first);
}

static void register_callbacks(void *)
{
    qemu_plugin_register_vcpu_init_cb(plugin_id, handle_cpu_init, nullptr);
    qemu_plugin_register_vcpu_tb_trans_cb(plugin_id, handle_translation, nullptr);
    qemu_plugin_register_vcpu_discon_cb(plugin_id, QEMU_INTERRUPT, handle_interrupt, nullptr);
}

/* A reset discards every translation and every callback. */
void enable_memory_instrumentation(unsigned mode_mask)
{
    if (mode_mask & ~__atomic_fetch_or(&memory_mode_mask, mode_mask, __ATOMIC_RELAXED))
        qemu_plugin_reset(plugin_id, register_callbacks, nullptr);
}

static bool parse_pmu_type(const char *argument)
{
    static const char *const arguments[] = {
        [PMU_INTEL] = "pmu=intel", [PMU_AMD] = "pmu=amd", [PMU_HYBRID] = "pmu=hybrid"};

    for (pmu_type = PMU_INTEL; pmu_type <= PMU_HYBRID; pmu_type++)
        if (strcmp(argument, arguments[pmu_type]) == 0)
            return true;
    return false;
}

int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv)
{
    if (argc != 1 || !parse_pmu_type(argv[0])) {
        fputs("PMU plugin: expected one argument: pmu=intel, pmu=amd or pmu=hybrid\n", stderr);
        return 1;
    }
    if (info->max_cpu_count > MAX_CPU_COUNT) {
        fprintf(stderr, "PMU plugin: the guest has %d CPUs, and the maximum is %d\n",
                info->max_cpu_count, MAX_CPU_COUNT);
        return 1;
    }
    plugin_id = id;
    scoreboard = qemu_plugin_scoreboard_new(sizeof(struct cpu));
    register_callbacks(nullptr);
    return 0;
}
