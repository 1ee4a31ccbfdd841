/* The state of one emulated CPU. Only that CPU's thread uses it. */
#ifndef PMU_CPU_H
#define PMU_CPU_H

#include "caches.h"
#include "events.h"
#include "predictor.h"
#include "qemu_api.h"

enum mode { MODE_USER, MODE_KERNEL, MODE_COUNT };
enum pmu_type { PMU_INTEL, PMU_AMD, PMU_HYBRID };
enum register_id { RAX, RBX, RCX, RDX, RIP, CR3, CR4, FS_BASE, REGISTER_COUNT };

/* Indexes of cpu.counters. The last range holds the slots of each PERF_METRICS field. */
enum {
    FIRST_FIXED_COUNTER = 8,
    SLOTS_COUNTER = FIRST_FIXED_COUNTER + 3,
    FIRST_METRIC_COUNTER,
    METRIC_COUNT = 8,
    COUNTER_COUNT = FIRST_METRIC_COUNTER + METRIC_COUNT
};

struct counter {
    uint64_t value;
    uint64_t event_total; /* the CPU's total of `event` when `value` was last updated */
    unsigned mode_mask;   /* bits of enum mode; 0 while the counter is disabled */
    bool raises_interrupt;
    uint64_t event_select; /* general counters only */
    struct event event;
};

struct cpu {
    /* Execution */
    const struct block *block;         /* the block that is executing and not yet counted */
    uint64_t reached_last_instruction; /* of `block`; translated code sets it */
    int64_t cycles_until_overflow_check;
    enum mode mode;
    bool models_stalls;
    struct memory_instruction {
        unsigned index;     /* in `block` */
        unsigned type_mask; /* bits of enum requester; 0 if there is no such instruction */
        uint64_t last_line[REQUESTER_FETCH];
    } memory_instruction; /* the latest instruction of `block` that accessed memory */
    uint64_t counts[MODE_COUNT][SOURCE_COUNT];
    struct predictor predictor;
    struct caches caches;

    /* PMU registers */
    enum pmu_type pmu_type;
    const struct core_model *core;
    struct counter counters[COUNTER_COUNT];
    uint64_t fixed_control, global_control, global_status;
    bool has_pending_interrupt;
    uint32_t cpuid_leaf, cpuid_subleaf; /* of the CPUID instruction that is executing */
    uint32_t apic_id;

    /* Reference counts */
    struct thread_record *thread; /* of the guest thread in user mode, if it has one */
    uint64_t counts_at_thread_entry[SOURCE_COUNT];

    /* Access to QEMU's CPU */
    struct qemu_register *registers[REGISTER_COUNT];
    struct glib_array *buffer;
};

/* These run in a QEMU callback of `cpu`. */
void find_registers(struct cpu *cpu);
uint64_t read_register(struct cpu *cpu, enum register_id id);
void write_register(struct cpu *cpu, enum register_id id, uint64_t value);
void raise_nmi(struct cpu *cpu);

#endif
