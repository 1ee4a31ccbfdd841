#include "cpuid.h"

enum : uint32_t {
    LEAF_FEATURES = 0x1,
    LEAF_STRUCTURED_FEATURES = 0x7,
    LEAF_INTEL_PERFMON = 0xa,
    LEAF_CORE_TYPE = 0x1a,
    LEAF_EXTENDED_FEATURES = 0x80000001,
    LEAF_POWER_MANAGEMENT = 0x80000007,
    LEAF_AMD_PERFMON = 0x80000022,

    FEATURE_PDCM = 1 << 15,
    FEATURE_HYBRID = 1 << 15,
    FEATURE_PERFCTR_CORE = 1 << 23,
    FEATURE_INVARIANT_TSC = 1 << 8,
    FEATURE_PERFMON_V2 = 1 << 0,

    CORE_TYPE_ATOM = 0x20,
    CORE_TYPE_CORE = 0x40,
    ARCHITECTURAL_EVENT_COUNT = 7,
};

static void set_register_bits(struct cpu *cpu, enum register_id id, uint32_t bits)
{
    write_register(cpu, id, read_register(cpu, id) | bits);
}

/* Every core of Alder Lake reports the counters that both core types have. */
static void describe_intel_pmu(struct cpu *cpu)
{
    bool is_hybrid = cpu->pmu_type == PMU_HYBRID;
    const struct core_model *core = is_hybrid ? &gracemont : cpu->core;
    unsigned version = is_hybrid ? 5 : 4;

    write_register(cpu, RAX,
                   ARCHITECTURAL_EVENT_COUNT << 24 | COUNTER_WIDTH << 16 |
                       core->general_counter_count << 8 | version);
    write_register(cpu, RBX, 0);
    write_register(cpu, RCX, is_hybrid ? (1U << core->fixed_counter_count) - 1 : 0);
    write_register(cpu, RDX, COUNTER_WIDTH << 5 | core->fixed_counter_count);
}

static void patch_intel_leaf(struct cpu *cpu)
{
    if (cpu->cpuid_leaf == LEAF_FEATURES)
        set_register_bits(cpu, RCX, FEATURE_PDCM);
    if (cpu->cpuid_leaf == LEAF_INTEL_PERFMON)
        describe_intel_pmu(cpu);
    if (cpu->pmu_type != PMU_HYBRID)
        return;
    if (cpu->cpuid_leaf == LEAF_STRUCTURED_FEATURES && cpu->cpuid_subleaf == 0)
        set_register_bits(cpu, RDX, FEATURE_HYBRID);
    if (cpu->cpuid_leaf == LEAF_CORE_TYPE)
        write_register(cpu, RAX,
                       (cpu->core->is_efficiency_core ? CORE_TYPE_ATOM : CORE_TYPE_CORE) << 24 | 1);
}

static void patch_amd_leaf(struct cpu *cpu)
{
    if (cpu->cpuid_leaf == LEAF_EXTENDED_FEATURES)
        set_register_bits(cpu, RCX, FEATURE_PERFCTR_CORE);
    if (cpu->cpuid_leaf == LEAF_AMD_PERFMON) {
        write_register(cpu, RAX, FEATURE_PERFMON_V2);
        write_register(cpu, RBX, cpu->core->general_counter_count);
    }
}

void record_cpuid_arguments(struct cpu *cpu)
{
    cpu->cpuid_leaf = (uint32_t)read_register(cpu, RAX);
    cpu->cpuid_subleaf = (uint32_t)read_register(cpu, RCX);
}

void patch_cpuid_results(struct cpu *cpu)
{
    if (cpu->cpuid_leaf == LEAF_FEATURES)
        cpu->apic_id = (uint32_t)read_register(cpu, RBX) >> 24;
    if (cpu->cpuid_leaf == LEAF_POWER_MANAGEMENT)
        set_register_bits(cpu, RDX, FEATURE_INVARIANT_TSC);
    if (cpu->pmu_type == PMU_AMD)
        patch_amd_leaf(cpu);
    else
        patch_intel_leaf(cpu);
}
