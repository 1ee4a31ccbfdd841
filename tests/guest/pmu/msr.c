#include "msr.h"

#include "counters.h"

enum : uint32_t {
    IA32_PMC0 = 0xc1,
    IA32_PERFEVTSEL0 = 0x186,
    IA32_FIXED_CTR0 = 0x309,
    IA32_PERF_METRICS = 0x329,
    IA32_PERF_CAPABILITIES = 0x345,
    IA32_FIXED_CTR_CTRL = 0x38d,
    IA32_PERF_GLOBAL_STATUS = 0x38e,
    IA32_PERF_GLOBAL_CTRL = 0x38f,
    IA32_PERF_GLOBAL_STATUS_RESET = 0x390,
    IA32_A_PMC0 = 0x4c1,
    AMD_GLOBAL_STATUS = 0xc0000300,
    AMD_GLOBAL_CONTROL = 0xc0000301,
    AMD_GLOBAL_STATUS_CLEAR = 0xc0000302,
    AMD_PERF_CTL0 = 0xc0010200, /* event select and counter registers alternate from here */
    RDPMC_METRICS = 1 << 29,
    RDPMC_FIXED = 1 << 30,
};

constexpr uint64_t CAPABILITY_FULL_WIDTH_WRITE = 1 << 13;
constexpr unsigned METRIC_SCALE = 0xff;

struct msr {
    enum {
        MSR_ABSENT,
        MSR_EVENT_SELECT,
        MSR_COUNTER,
        MSR_LEGACY_COUNTER, /* a write sign-extends the low 32 bits */
        MSR_FIXED_CONTROL,
        MSR_GLOBAL_CONTROL,
        MSR_GLOBAL_STATUS,
        MSR_GLOBAL_STATUS_CLEAR,
        MSR_METRICS,
        MSR_CAPABILITIES,
    } type;
    unsigned counter_index;
};

static bool has_metrics(const struct cpu *cpu)
{
    return FIRST_FIXED_COUNTER + cpu->core->fixed_counter_count > SLOTS_COUNTER;
}

static struct msr decode_amd_msr(const struct cpu *cpu, uint32_t address)
{
    uint32_t offset = address - AMD_PERF_CTL0;

    if (offset < 2 * cpu->core->general_counter_count)
        return (struct msr){offset % 2 ? MSR_COUNTER : MSR_EVENT_SELECT, offset / 2};
    switch (address) {
    case AMD_GLOBAL_STATUS:
        return (struct msr){.type = MSR_GLOBAL_STATUS};
    case AMD_GLOBAL_CONTROL:
        return (struct msr){.type = MSR_GLOBAL_CONTROL};
    case AMD_GLOBAL_STATUS_CLEAR:
        return (struct msr){.type = MSR_GLOBAL_STATUS_CLEAR};
    default:
        return (struct msr){.type = MSR_ABSENT};
    }
}

static struct msr decode_intel_msr(const struct cpu *cpu, uint32_t address)
{
    unsigned general_count = cpu->core->general_counter_count;

    if (address - IA32_PERFEVTSEL0 < general_count)
        return (struct msr){MSR_EVENT_SELECT, address - IA32_PERFEVTSEL0};
    if (address - IA32_PMC0 < general_count)
        return (struct msr){MSR_LEGACY_COUNTER, address - IA32_PMC0};
    if (address - IA32_A_PMC0 < general_count)
        return (struct msr){MSR_COUNTER, address - IA32_A_PMC0};
    if (address - IA32_FIXED_CTR0 < cpu->core->fixed_counter_count)
        return (struct msr){MSR_COUNTER, FIRST_FIXED_COUNTER + address - IA32_FIXED_CTR0};
    switch (address) {
    case IA32_PERF_METRICS:
        return (struct msr){.type = has_metrics(cpu) ? MSR_METRICS : MSR_ABSENT};
    case IA32_PERF_CAPABILITIES:
        return (struct msr){.type = MSR_CAPABILITIES};
    case IA32_FIXED_CTR_CTRL:
        return (struct msr){.type = MSR_FIXED_CONTROL};
    case IA32_PERF_GLOBAL_STATUS:
        return (struct msr){.type = MSR_GLOBAL_STATUS};
    case IA32_PERF_GLOBAL_CTRL:
        return (struct msr){.type = MSR_GLOBAL_CONTROL};
    case IA32_PERF_GLOBAL_STATUS_RESET:
        return (struct msr){.type = MSR_GLOBAL_STATUS_CLEAR};
    default:
        return (struct msr){.type = MSR_ABSENT};
    }
}

static struct msr decode_msr(const struct cpu *cpu, uint32_t address)
{
    return cpu->pmu_type == PMU_AMD ? decode_amd_msr(cpu, address) : decode_intel_msr(cpu, address);
}

/* Each byte of PERF_METRICS is a fraction of the slots counter. */
static uint64_t read_metrics(const struct cpu *cpu)
{
    uint64_t slots = cpu->counters[SLOTS_COUNTER].value;
    uint64_t metrics = 0;

    for (unsigned i = 0; slots > 0 && i < METRIC_COUNT; i++) {
        uint64_t metric_slots = cpu->counters[FIRST_METRIC_COUNTER + i].value;

        metrics |= ((metric_slots * METRIC_SCALE + slots / 2) / slots & METRIC_SCALE) << 8 * i;
    }
    return metrics;
}

static void write_metrics(struct cpu *cpu, uint64_t metrics)
{
    for (unsigned i = 0; i < METRIC_COUNT; i++)
        cpu->counters[FIRST_METRIC_COUNTER + i].value =
            cpu->counters[SLOTS_COUNTER].value * (metrics >> 8 * i & METRIC_SCALE) / METRIC_SCALE;
}

static uint64_t get_msr_value(const struct cpu *cpu, struct msr msr)
{
    switch (msr.type) {
    case MSR_EVENT_SELECT:
        return cpu->counters[msr.counter_index].event_select;
    case MSR_COUNTER:
    case MSR_LEGACY_COUNTER:
        return cpu->counters[msr.counter_index].value;
    case MSR_FIXED_CONTROL:
        return cpu->fixed_control;
    case MSR_GLOBAL_CONTROL:
        return cpu->global_control;
    case MSR_GLOBAL_STATUS:
        return cpu->global_status;
    case MSR_METRICS:
        return read_metrics(cpu);
    case MSR_CAPABILITIES:
        return CAPABILITY_FULL_WIDTH_WRITE;
    default:
        return 0;
    }
}

static void set_msr_value(struct cpu *cpu, struct msr msr, uint64_t value)
{
    struct counter *counter = &cpu->counters[msr.counter_index];

    switch (msr.type) {
    case MSR_EVENT_SELECT:
        counter->event_select = value;
        decode_event(&counter->event, cpu->core, value);
        break;
    case MSR_COUNTER:
        counter->value = value & COUNTER_MASK;
        break;
    case MSR_LEGACY_COUNTER:
        counter->value = (uint64_t)(int32_t)value & COUNTER_MASK;
        break;
    case MSR_FIXED_CONTROL:
        cpu->fixed_control = value;
        break;
    case MSR_GLOBAL_CONTROL:
        cpu->global_control = value;
        break;
    case MSR_GLOBAL_STATUS_CLEAR:
        cpu->global_status &= ~value;
        break;
    case MSR_METRICS:
        write_metrics(cpu, value);
        break;
    default:
        break;
    }
}

static bool read_decoded_msr(struct cpu *cpu, struct msr msr, uint64_t *value)
{
    if (msr.type == MSR_ABSENT)
        return false;
    update_counters(cpu);
    *value = get_msr_value(cpu, msr);
    return true;
}

bool read_msr(struct cpu *cpu, uint32_t address, uint64_t *value)
{
    return read_decoded_msr(cpu, decode_msr(cpu, address), value);
}

bool write_msr(struct cpu *cpu, uint32_t address, uint64_t value)
{
    struct msr msr = decode_msr(cpu, address);

    if (msr.type == MSR_ABSENT)
        return false;
    update_counters(cpu);
    set_msr_value(cpu, msr, value);
    configure_counters(cpu);
    return true;
}

bool read_pmc(struct cpu *cpu, uint32_t selector, uint64_t *value)
{
    struct msr msr = {.type = MSR_ABSENT};

    if (selector < cpu->core->general_counter_count)
        msr = (struct msr){MSR_COUNTER, selector};
    else if (selector - RDPMC_FIXED < cpu->core->fixed_counter_count)
        msr = (struct msr){MSR_COUNTER, FIRST_FIXED_COUNTER + selector - RDPMC_FIXED};
    else if (selector == RDPMC_METRICS && has_metrics(cpu))
        msr.type = MSR_METRICS;
    return read_decoded_msr(cpu, msr, value);
}
