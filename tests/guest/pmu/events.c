#include "events.h"

constexpr uint64_t SELECT_EDGE = 1 << 18;
constexpr uint64_t SELECT_INVERT = 1 << 23;

static bool contains_source(source_set sources, unsigned source)
{
    return sources >> source & 1;
}

static unsigned count_elements(unsigned format)
{
    return format <= SCALAR_SINGLE ? 1 : 1U << (format / 2 + format % 2);
}

static unsigned get_weight(const struct core_model *core, enum unit unit, unsigned source)
{
    unsigned operation_count = contains_source(SIMD_OPERATIONS(FMA), source) ? 2 : 1;
    bool is_retiring = contains_source(RETIRING_CYCLES, source);

    switch (unit) {
    case UNIT_FP_INSTRUCTIONS:
        return operation_count;
    case UNIT_FLOPS:
        return operation_count * count_elements((source - SOURCE_SIMD) % SIMD_FORMAT_COUNT);
    case UNIT_ALL_SLOTS:
        return core->pipeline_width;
    case UNIT_USED_SLOTS:
        return is_retiring ? 1 : core->pipeline_width;
    case UNIT_IDLE_SLOTS:
        return core->pipeline_width - is_retiring;
    default:
        return 1;
    }
}

static void set_weights(uint8_t weights[SOURCE_COUNT], const struct core_model *core,
                        source_set sources, enum unit unit)
{
    for (unsigned source = 0; source < SOURCE_COUNT; source++)
        if (contains_source(sources, source))
            weights[source] = (uint8_t)get_weight(core, unit, source);
}

static void build_terms(struct event *event, const uint8_t weights[SOURCE_COUNT])
{
    *event = (struct event){};
    for (unsigned source = 0; source < SOURCE_COUNT; source++) {
        if (weights[source] == 0)
            continue;
        event->terms[event->term_count++] = (struct event_term){(uint8_t)source, weights[source]};
        event->sources |= SOURCE(source);
        if (weights[source] > event->max_weight)
            event->max_weight = weights[source];
    }
    bool is_cycle_count = event->sources == CYCLES && event->max_weight == 1;
    event->needs_stall_model = (event->sources & CYCLES & ~RETIRING_CYCLES) && !is_cycle_count;
}

static const struct event_definition *find_definition(const struct core_model *core, unsigned code,
                                                      unsigned umask)
{
    for (const struct event_definition *entry = core->events; entry->code; entry++)
        if (entry->code == code && entry->umask == umask)
            return entry;
    return nullptr;
}

/* Returns false if `umask` has undefined bits, or if `code` is undefined. */
static bool look_up_weights(uint8_t weights[SOURCE_COUNT], const struct core_model *core,
                            unsigned code, unsigned umask)
{
    const struct event_definition *entry = find_definition(core, code, umask);
    unsigned defined_bits = 0;

    if (entry) {
        set_weights(weights, core, entry->sources, entry->unit);
        return true;
    }
    for (entry = core->events; entry->code; entry++) {
        if (entry->code != code || entry->umask == 0 ||
            (umask & (entry->umask | entry->enumerated_bits)) != entry->umask)
            continue;
        set_weights(weights, core, entry->sources, entry->unit);
        defined_bits |= entry->umask;
    }
    return umask != 0 && defined_bits == umask;
}

/* A counter mask counts the cycles in which the event occurs at least `threshold` times. The
 * inverse can be computed only for an event that depends on nothing but the kind of cycle. */
static bool apply_counter_mask(uint8_t weights[SOURCE_COUNT], unsigned threshold, bool is_inverted)
{
    for (unsigned source = 0; source < SOURCE_COUNT; source++) {
        bool is_cycle = contains_source(CYCLES, source);

        if (is_inverted && !is_cycle && weights[source] != 0)
            return false;
        weights[source] = (weights[source] >= threshold) != (is_inverted && is_cycle);
    }
    return true;
}

void decode_event(struct event *event, const struct core_model *core, uint64_t event_select)
{
    /* Bits 32 to 35 extend the code on AMD. No Intel event of the model sets them. */
    unsigned code = (event_select & 0xff) | (event_select >> 24 & 0xf00);
    unsigned threshold = event_select >> 24 & 0xff;
    uint8_t weights[SOURCE_COUNT] = {};

    if (!(event_select & SELECT_EDGE) &&
        look_up_weights(weights, core, code, event_select >> 8 & 0xff) &&
        (threshold == 0 || apply_counter_mask(weights, threshold, event_select & SELECT_INVERT)))
        build_terms(event, weights);
    else
        *event = (struct event){};
}

void define_event(struct event *event, const struct core_model *core, source_set sources,
                  enum unit unit)
{
    uint8_t weights[SOURCE_COUNT] = {};

    set_weights(weights, core, sources, unit);
    build_terms(event, weights);
}

uint64_t sum_event(const struct event *event, const uint64_t counts[SOURCE_COUNT])
{
    uint64_t sum = 0;

    for (size_t i = 0; i < event->term_count; i++)
        sum += event->terms[i].weight * counts[event->terms[i].source];
    return sum;
}
