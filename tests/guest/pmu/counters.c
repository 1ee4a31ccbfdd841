#include "counters.h"

#include "plugin.h"

constexpr uint64_t SELECT_INTERRUPT = 1 << 20;
constexpr uint64_t SELECT_ENABLE = 1 << 22;
constexpr unsigned SELECT_MODE_SHIFT = 16; /* the user bit, then the kernel bit */
constexpr uint64_t SELECT_AMD_GUEST_ONLY = UINT64_C(1) << 40;
constexpr unsigned FIXED_KERNEL = 1 << 0;
constexpr unsigned FIXED_USER = 1 << 1;
constexpr unsigned FIXED_INTERRUPT = 1 << 3;

/* The events of the counters from FIRST_FIXED_COUNTER on. */
static const struct {
    source_set sources;
    enum unit unit;
} fixed_events[COUNTER_COUNT - FIRST_FIXED_COUNTER] = {
    {INSTRUCTIONS, UNIT_OCCURRENCES},
    {CYCLES, UNIT_OCCURRENCES},
    {CYCLES, UNIT_OCCURRENCES}, /* reference cycles */
    {CYCLES, UNIT_ALL_SLOTS},
    {RETIRING_CYCLES, UNIT_USED_SLOTS},                   /* retiring */
    {MISSPECULATED_CYCLES, UNIT_ALL_SLOTS},               /* bad speculation */
    {RETIRING_CYCLES | FRONTEND_STALLS, UNIT_IDLE_SLOTS}, /* front-end bound */
    {BACKEND_STALLS, UNIT_ALL_SLOTS},                     /* back-end bound */
    {SOURCE(SOURCE_REP_ITERATION), UNIT_USED_SLOTS},      /* heavy operations */
    {MISSPECULATED_CYCLES, UNIT_ALL_SLOTS},               /* branch mispredictions */
    {FRONTEND_STALLS, UNIT_ALL_SLOTS},                    /* fetch latency */
    {BACKEND_STALLS, UNIT_ALL_SLOTS},                     /* memory bound */
};

void init_counters(struct cpu *cpu)
{
    for (unsigned i = 0; i < COUNTER_COUNT - FIRST_FIXED_COUNTER; i++)
        define_event(&cpu->counters[FIRST_FIXED_COUNTER + i].event, cpu->core,
                     fixed_events[i].sources, fixed_events[i].unit);
    cpu->global_control = (1U << cpu->core->general_counter_count) - 1;
}

/* Returns the counter's bit in the global control and status registers. */
static uint64_t get_global_bit(unsigned index)
{
    return UINT64_C(1) << (index < FIRST_FIXED_COUNTER ? index : 32 + index - FIRST_FIXED_COUNTER);
}

static uint64_t get_event_total(const struct cpu *cpu, const struct counter *counter)
{
    uint64_t total = 0;

    for (unsigned mode = 0; mode < MODE_COUNT; mode++)
        if (counter->mode_mask >> mode & 1)
            total += sum_event(&counter->event, cpu->counts[mode]);
    return total;
}

/* No event advances by much more than its largest weight in a cycle. */
static void schedule_overflow_check(struct cpu *cpu)
{
    uint64_t min_cycles = COUNTER_MASK;

    for (const struct counter *counter = cpu->counters; counter < cpu->counters + COUNTER_COUNT;
         counter++) {
        if (!counter->mode_mask || !counter->raises_interrupt || !counter->event.max_weight)
            continue;
        uint64_t cycles = (COUNTER_MASK - counter->value) / counter->event.max_weight;
        if (cycles < min_cycles)
            min_cycles = cycles;
    }
    cpu->cycles_until_overflow_check = cpu->has_pending_interrupt ? -1 : (int64_t)min_cycles;
}

void update_counters(struct cpu *cpu)
{

    for (unsigned index = 0; index < COUNTER_COUNT; index++) {
        struct counter *counter = &cpu->counters[index];

        if (!counter->mode_mask)
            continue;
        uint64_t total = get_event_total(cpu, counter);
        counter->value += total - counter->event_total;
        counter->event_total = total;
        if (counter->value > COUNTER_MASK && index < FIRST_METRIC_COUNTER) {
            counter->value &= COUNTER_MASK;
            cpu->global_status |= get_global_bit(index);
            cpu->has_pending_interrupt |= counter->raises_interrupt;
        }
    }
    schedule_overflow_check(cpu);
}

void check_overflow(struct cpu *cpu)
{
    update_counters(cpu);
    if (cpu->has_pending_interrupt) {
        cpu->has_pending_interrupt = false;
        raise_nmi(cpu);
    }
}

static void apply_control_registers(struct cpu *cpu, unsigned index)
{
    struct counter *counter = &cpu->counters[index];

    if (index >= FIRST_METRIC_COUNTER) {
        counter->mode_mask = cpu->counters[SLOTS_COUNTER].mode_mask;
        return;
    }
    if (index >= FIRST_FIXED_COUNTER) {
        uint64_t control = cpu->fixed_control >> 4 * (index - FIRST_FIXED_COUNTER);

        counter->mode_mask = (control & FIXED_USER ? 1U << MODE_USER : 0) |
                             (control & FIXED_KERNEL ? 1U << MODE_KERNEL : 0);
        counter->raises_interrupt = control & FIXED_INTERRUPT;
    } else {
        uint64_t select = counter->event_select;
        bool is_enabled = (select & (SELECT_ENABLE | SELECT_AMD_GUEST_ONLY)) == SELECT_ENABLE;

        counter->mode_mask = is_enabled ? select >> SELECT_MODE_SHIFT & 3 : 0;
        counter->raises_interrupt = select & SELECT_INTERRUPT;
    }
    if (!(cpu->global_control & get_global_bit(index)))
        counter->mode_mask = 0;
}

void configure_counters(struct cpu *cpu)
{
    cpu->models_stalls = false;
    for (unsigned index = 0; index < COUNTER_COUNT; index++) {
        struct counter *counter = &cpu->counters[index];

        apply_control_registers(cpu, index);
        if (!counter->mode_mask)
            continue;
        counter->event_total = get_event_total(cpu, counter);
        cpu->models_stalls |= counter->event.needs_stall_model;
        if (counter->event.needs_stall_model || counter->event.sources & MEMORY_SOURCES)
            enable_memory_instrumentation(counter->mode_mask);
    }
    schedule_overflow_check(cpu);
}
