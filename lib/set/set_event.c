#include "set/set_event.h"

#include "component/event_source.h"
#include "event/resolve.h"
#include "set/overflow.h"
#include "topology/core_types.h"
#include "util/compiler.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>

enum { LABEL_SUFFIX_SIZE = 48, ANY_CORE_TERM = -1 };

static int add_coverage_term(struct event *event, const struct core_type *core)
{
    struct event *term = nullptr;
    int result = pmc__event_create(&term, event->name, MODE_DEFAULT) ?: pmc__get_core_event_ops()->resolve_generic(term, "instructions", core) ?: pmc__event_add_terms(event, term, 0);
    pmc__event_free(term);
    return result;
}

/* On a hybrid CPU, a counter's time running excludes the time on other core types, just as it
 * excludes the time when it is multiplexed out. To tell the two apart, an event that exists on only
 * some core types gets a term of weight 0 on each of the others. */
static int cover_all_core_types(struct event *event)
{
    int result = 0;

    for (size_t type = 0; result == 0 && event->term_count > 0 &&
                          event->terms->descriptor.core_type && type < pmc__get_core_type_count();
         type++)
        if (!pmc__event_has_core_type(event, pmc__get_core_type(type)))
            result = add_coverage_term(event, pmc__get_core_type(type));
    return result;
}

int pmc__set_event_create(struct set_event **set_event, const char *name, const struct scope *scope)
{
    const struct event *resolved;
    struct event *owned;
    size_t max_term_count = 1;
    int result = pmc__event_resolve_cached(&resolved, &owned, name);

    for (struct event *event = owned; result == 0 && event && scope->kind != SCOPE_CPUS;
         event = event->fallback)
        result = cover_all_core_types(event);
    for (const struct event *event = resolved; event; event = event->fallback)
        if (event->term_count > max_term_count)
            max_term_count = event->term_count;

    /* The label follows the counters in the same allocation. */
    size_t label_offset = sizeof **set_event + max_term_count * sizeof(struct counter *);
    char *memory = result < 0 ? nullptr : malloc(label_offset + strlen(name) + LABEL_SUFFIX_SIZE);
    if (!memory) {
        pmc__event_free(owned);
        return result < 0 ? result : pmc__fail_memory();
    }
    *set_event = (void *)memory;
    **set_event = (struct set_event){
        .resolved = resolved, .owned = owned, .scope = scope, .label = memory + label_offset};
    return 0;
}

void pmc__set_event_destroy(struct set_event *set_event)
{
    pmc__overflow_free(set_event->overflow);
    pmc__event_free(set_event->owned);
    free(set_event->operands);
    free(set_event);
}

static int compare_targets(const struct operand *a, const struct operand *b)
{
    if (a->term_index != b->term_index)
        return COMPARE(a->term_index, b->term_index);
    if (a->target->tid != b->target->tid)
        return COMPARE(a->target->tid, b->target->tid);
    return a->target->tid < 0 ? COMPARE(a->target->cpu, b->target->cpu) : 0;
}

static int compare_subcounters(const void *left, const void *right)
{
    const struct operand *a = left;
    const struct operand *b = right;
    int order = compare_targets(a, b);

    if (order == 0)
        order = COMPARE(a->target->cpu, b->target->cpu);
    if (order == 0)
        order = COMPARE((uintptr_t)a->counter->descriptor.core_type,
                        (uintptr_t)b->counter->descriptor.core_type);
    return order;
}

/* Whether the terms of this kind are those of one thread on different core types or CPUs. */
static bool has_subcounters(const struct counter_descriptor *descriptor)
{
    return descriptor->class->is_hardware ||
           (descriptor->selector.kind && descriptor->class->domain == DOMAIN_TASK);
}

static int list_operands(struct set_event *set_event)
{
    const struct event *event = set_event->event;
    size_t count = 0;

    for (size_t i = 0; i < event->term_count; i++) {
        count += set_event->counters[i]->target_count;
        if (event->terms[i].descriptor.class->event_flags !=
            event->terms->descriptor.class->event_flags)
            return pmc__fail(PMC_EUNAVAIL,
                             "%s: a preset cannot mix gauges with counters, or the values of a "
                             "thread, a process, a device and a host; define a metric instead",
                             event->name);
    }
    if (count == 0)
        return pmc__fail(PMC_EUNAVAIL, "%s: none of the scope's CPUs has this event", event->name);
    struct operand *operands = reallocarray(set_event->operands, count, sizeof *operands);
    if (!operands)
        return pmc__fail_memory();
    set_event->operands = operands;
    set_event->operand_count = count;

    for (size_t i = 0; i < event->term_count; i++) {
        const struct counter *counter = set_event->counters[i];
        for (size_t t = 0; t < counter->target_count; t++)
            *operands++ = (struct operand){
                .counter = counter,
                .target = &counter->targets[t],
                .raw_count_index = counter->first_index + t,
                .weight = event->terms[i].weight,
                .term_index = has_subcounters(&counter->descriptor) ? ANY_CORE_TERM : (long)i,
            };
    }
    operands = set_event->operands;
    const struct counter_class *class = operands->counter->descriptor.class;
    set_event->is_gauge = class->event_flags & PMC_EVENT_GAUGE;
    set_event->is_sensor = set_event->is_gauge || class->update_period_ns;
    set_event->is_plain_sum = event->scale == 1 && !set_event->is_sensor;
    if (count > 1)
        qsort(operands, count, sizeof *operands, compare_subcounters);
    for (size_t i = 0; i < count; i++) {
        operands[i].starts_target = i == 0 || compare_targets(&operands[i - 1], &operands[i]) != 0;
        operands[i].starts_subcounter =
            i == 0 || compare_subcounters(&operands[i - 1], &operands[i]) != 0;
        set_event->is_plain_sum &= operands[i].starts_target && operands[i].weight == 1;
    }
    return 0;
}

/* Sets *level_name to the level whose objects the event counts, if they exceed the scope. */
static int find_wider_level(const struct set_event *set_event, const char **level_name)
{
    int result = 0;

    for (size_t i = 0; result == 0 && !*level_name && i < set_event->event->term_count; i++) {
        const struct counter *counter = set_event->counters[i];

        if (counter->descriptor.class->domain == DOMAIN_PACKAGE && counter->target_count > 0)
            result =
                pmc__scope_get_wider_level(set_event->scope, counter->descriptor.cpus, level_name);
    }
    return result;
}

static void fill_info(struct set_event *set_event, const struct component *component,
                      const char *wider_level)
{
    static const char *const mode_names[] = {"", "u", "k", "uk"};
    const struct event *event = set_event->event;
    unsigned flags = event->flags | PMC_EVENT_NO_SYSCALL;
    unsigned modes = MODE_ALL;
    bool unusual_modes = false;

    for (size_t i = 0; i < set_event->operand_count; i++) {
        const struct counter *counter = set_event->operands[i].counter;
        const struct counter_class *class = counter->descriptor.class;
        if (!has_snapshot(counter) && !class->update_period_ns)
            flags &= ~(unsigned)PMC_EVENT_NO_SYSCALL;
        if (class->domain == DOMAIN_PACKAGE)
            flags |= PMC_EVENT_PER_PACKAGE;
        if (class->is_hardware)
            flags |= PMC_EVENT_HARDWARE;
        flags |= class->event_flags;
        if (counter->modes == MODE_DEFAULT && counter->modes_used != class->default_modes)
            unusual_modes = true;
        modes &= counter->modes_used;
    }
    char *end = pmc__copy_event_label(set_event->label, set_event->resolved->name);
    if (unusual_modes)
        end = stpcpy(stpcpy(end, ":"), mode_names[modes]);
    if (component->counts_differently)
        end = stpcpy(stpcpy(stpcpy(end, " ("), component->name), ")");
    if (flags & (PMC_EVENT_PER_HOST | PMC_EVENT_PER_DEVICE))
        wider_level = flags & PMC_EVENT_PER_HOST ? "host" : "device";
    if (wider_level)
        stpcpy(stpcpy(stpcpy(end, " ("), wider_level), "-wide)");
    __atomic_store_n(&set_event->source, component->name, __ATOMIC_RELAXED);
    set_event->info = (struct pmc_event_info){
        .name = set_event->resolved->name,
        .label = set_event->label,
        .canonical = set_event->resolved->canonical,
        .description = set_event->resolved->description,
        .unit = event->unit,
        .formula = event->formula,
        .component = component->name,
        .modes = mode_names[modes],
        .flags = flags,
        .update_period_ns = event->terms->descriptor.class->update_period_ns,
    };
}

int pmc__set_event_bind(struct set_event *set_event, const struct component *component)
{
    const char *wider_level = nullptr;
    int result = list_operands(set_event) ?: find_wider_level(set_event, &wider_level);

    if (result == 0)
        fill_info(set_event, component, wider_level);
    return result;
}
