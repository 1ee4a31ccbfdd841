/* Assigns each term of an event to a counter: selects the component that opens it, and its
 * group. */
#include "set/set.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>

/* Counters of one PMU compete for its registers, and so must be in one group. The generic events of
 * a core PMU have different type numbers from its raw events. */
static bool is_same_pmu(const struct counter_descriptor *a, const struct counter_descriptor *b)
{
    return a->class == b->class && a->cpus == b->cpus && a->core_type == b->core_type &&
           is_same_selector(a->selector, b->selector) && a->topdown == b->topdown &&
           (a->class->is_hardware || a->type == b->type);
}

/* Top-down counters stay in one group: they need no general counter, and copies in several groups
 * would compete for the one slots counter. */
static bool has_multiplex_group(const struct counter_descriptor *descriptor)
{
    return descriptor->class->is_multiplexable && !descriptor->topdown;
}

static bool matches_term(const struct assigned_counter *assigned, const struct event *event,
                         const struct counter_descriptor *descriptor, unsigned multiplex_group)
{
    const struct counter_descriptor *existing = &assigned->counter.descriptor;

    return is_same_pmu(existing, descriptor) && existing->type == descriptor->type &&
           existing->config == descriptor->config && existing->config1 == descriptor->config1 &&
           existing->config2 == descriptor->config2 && existing->bp_type == descriptor->bp_type &&
           assigned->counter.modes == event->modes &&
           (assigned->multiplex_group == multiplex_group || !has_multiplex_group(descriptor));
}

/* As in perf, an event that is named twice gets two counters. The terms of presets and the operands
 * of metrics share any equal counter. */
static bool needs_dedicated_counter(const struct set_event *set_event, const struct event *event,
                                    const struct term *term)
{
    return !set_event->hidden && !(event->flags & PMC_EVENT_PRESET) && term->weight != 0 &&
           !term->descriptor.topdown;
}

static struct assigned_counter *find_counter(const pmc_set *set, const struct set_event *set_event,
                                             const struct event *event, const struct term *term,
                                             unsigned multiplex_group)
{
    for (size_t i = 0; i < set->counter_count; i++) {
        struct assigned_counter *assigned = set->counters[i];
        if (matches_term(assigned, event, &term->descriptor, multiplex_group) &&
            !(assigned->dedicated && needs_dedicated_counter(set_event, event, term)))
            return assigned;
    }
    return nullptr;
}

static unsigned choose_group(pmc_set *set, const struct assigned_counter *new)
{
    const struct assigned_counter *last = nullptr;
    size_t size = 0;

    for (size_t i = 0; i < set->counter_count; i++) {
        const struct assigned_counter *assigned = set->counters[i];
        if (assigned->component != new->component ||
            assigned->multiplex_group != new->multiplex_group ||
            !is_same_pmu(&assigned->counter.descriptor, &new->counter.descriptor))
            continue;
        size = last && last->counter.group == assigned->counter.group ? size + 1 : 1;
        last = assigned;
    }
    return last && size < GROUP_LIMIT ? last->counter.group : set->next_group++;
}

/* All counters of a PMU use one component, because only then can it check that they fit
 * together. */
static bool may_use_component(const pmc_set *set, size_t component,
                              const struct counter_descriptor *descriptor)
{
    /* Only the kernel's perf events can count a thread on one CPU. */
    if (descriptor->selector.kind && descriptor->class->domain == DOMAIN_TASK &&
        (pmc__components[component]->counts_differently || descriptor->class->plain_ops))
        return false;
    if (set->component)
        return strcmp(set->component, pmc__components[component]->name) == 0;
    for (size_t i = 0; descriptor->class->is_multiplexable && i < set->counter_count; i++)
        if (is_same_pmu(&set->counters[i]->counter.descriptor, descriptor))
            return set->counters[i]->component == component;
    return true;
}

static bool is_recoverable(int result)
{
    return result == PMC_EPERM || result == PMC_EUNAVAIL;
}

static int add_to_component(pmc_set *set, struct assigned_counter *assigned)
{
    struct counter *counter = &assigned->counter;
    int last_error = 0;

    for (size_t i = 0; pmc__components[i]; i++) {
        if (!may_use_component(set, i, &counter->descriptor))
            continue;
        assigned->component = i;
        counter->group = choose_group(set, assigned);
        counter->fast_read = FAST_READ_NONE;
        counter->aggregate_only = false;
        int result = pmc__components[i]->add(&set->states[i], counter);
        set->components_with_state |= (unsigned)(set->states[i] != nullptr) << i;
        if (is_recoverable(result))
            last_error = result;
        else if (result != NOT_HANDLED)
            return result;
    }
    if (last_error)
        return last_error;
    if (set->component)
        return pmc__fail(PMC_EUNAVAIL,
                         "%s: the component \"%s\" cannot count this event in this scope; leave "
                         "the component unset",
                         counter->name, set->component);
    return pmc__fail(PMC_EUNAVAIL, "%s: no component can count this event here", counter->name);
}

static void free_counter(struct assigned_counter *assigned)
{
    free(assigned->counter.targets);
    free(assigned);
}

static int list_targets(const pmc_set *set, struct counter *counter)
{
    const struct counter_class *class = counter->descriptor.class;

    if (counter->descriptor.selector.kind)
        return pmc__scope_list_selected_targets(
            &set->scope, class->domain, counter->descriptor.cpus, counter->descriptor.selector,
            &counter->targets, &counter->target_count);
    if (!(class->event_flags & (PMC_EVENT_PER_HOST | PMC_EVENT_PER_DEVICE)))
        return pmc__scope_list_targets(&set->scope, class->domain, counter->descriptor.cpus,
                                       &counter->targets, &counter->target_count);
    if (!(counter->targets = malloc(sizeof *counter->targets)))
        return pmc__fail_memory();
    *counter->targets = (struct target){.cpu = -1};
    counter->target_count = 1;
    return 0;
}

static int open_counter(pmc_set *set, const struct set_event *set_event,
                        const struct counter_descriptor *descriptor, unsigned multiplex_group)
{
    struct assigned_counter **counters =
        reallocarray(set->counters, set->counter_count + 1, sizeof(struct assigned_counter *));
    if (!counters)
        return pmc__fail_memory();
    set->counters = counters;
    struct assigned_counter *assigned = malloc(sizeof *assigned);
    if (!assigned)
        return pmc__fail_memory();

    *assigned = (struct assigned_counter){
        .counter = {.descriptor = *descriptor,
                    .name = set_event->resolved->name,
                    .modes = set_event->event->modes,
                    .scope = set->scope.kind,
                    .first_index = set->raw_count_size,
                    .forced = set->component != nullptr,
                    .multiplex = set->flags & PMC_MULTIPLEX,
                    .may_probe = descriptor->class->is_hardware && pmc__prepare_pmu_for_probe(),
                    .defers_probe = set->defers_probes},
        .multiplex_group = has_multiplex_group(descriptor) ? multiplex_group : 0,
    };
    struct counter *counter = &assigned->counter;
    int result = list_targets(set, counter);
    if (result == 0)
        result = add_to_component(set, assigned);
    if (result == PMC_EFILES && counter->target_count > 1)
        pmc__set_error("%s; the scope \"%s\" takes %zu descriptors for each event, %zu for these",
                       pmc_last_error(), set->scope.spec, counter->target_count,
                       counter->target_count * set->event_count);
    if (result < 0) {
        free_counter(assigned);
        return result;
    }
    set->counters[set->counter_count++] = assigned;
    set->raw_count_size += counter->target_count;
    return 0;
}

void pmc__drop_counters(pmc_set *set, size_t retained_count)
{
    while (set->counter_count > retained_count) {
        struct assigned_counter *assigned = set->counters[--set->counter_count];
        if (set->states[assigned->component])
            pmc__components[assigned->component]->drop_last(set->states[assigned->component]);
        set->raw_count_size = assigned->counter.first_index;
        free_counter(assigned);
    }
}

static int assign_terms(pmc_set *set, struct set_event *set_event, unsigned multiplex_group)
{
    const struct event *event = set_event->event;
    size_t source = 0;

    for (size_t i = 0; i < event->term_count; i++) {
        const struct term *term = &event->terms[i];
        struct assigned_counter *assigned =
            find_counter(set, set_event, event, term, multiplex_group);
        if (!assigned) {
            int result = open_counter(set, set_event, &term->descriptor, multiplex_group);
            if (result < 0)
                return result;
            assigned = set->counters[set->counter_count - 1];
        }
        assigned->dedicated |= needs_dedicated_counter(set_event, event, term);
        set_event->counters[i] = &assigned->counter;
        source = assigned->component > source ? assigned->component : source;
    }
    return pmc__set_event_bind(set_event, pmc__components[source]);
}

static int assign_event(pmc_set *set, struct set_event *set_event, unsigned multiplex_group)
{
    struct saved_error first_error;
    int first_result = 0;

    set_event->earlier_counter_count = set->counter_count;
    for (const struct event *event = set_event->resolved; event; event = event->fallback) {
        set_event->event = event;
        int result = assign_terms(set, set_event, multiplex_group);
        if (result < 0)
            pmc__drop_counters(set, set_event->earlier_counter_count);
        if (!is_recoverable(result))
            return result;
        /* Report the error of the event itself rather than that of a fallback, unless the fallback
         * only lacks a permission, which the user can fix. */
        if (!first_result || (result == PMC_EPERM && first_result != PMC_EPERM)) {
            first_result = result;
            pmc__save_error(&first_error);
        }
    }
    pmc__restore_error(&first_error);
    return first_result;
}

void pmc__unassign_last_event(pmc_set *set)
{
    const struct set_event *set_event = set->events[set->event_count - 1];
    const struct event *event = set_event->event;

    for (size_t i = 0; i < event->term_count; i++)
        if (needs_dedicated_counter(set_event, event, &event->terms[i]))
            ((struct assigned_counter *)set_event->counters[i])->dedicated = false;
    pmc__drop_counters(set, set_event->earlier_counter_count);
}

static int assign_to_multiplex_group(pmc_set *set, struct set_event **events, size_t count,
                                     unsigned multiplex_group)
{
    size_t retained_count = set->counter_count;
    int result = 0;

    for (size_t i = 0; result == 0 && i < count; i++)
        result = assign_event(set, events[i], multiplex_group);
    if (result < 0)
        pmc__drop_counters(set, retained_count);
    return result;
}

static bool contains_all_counters(const pmc_set *set, struct set_event **events, size_t count,
                                  unsigned multiplex_group)
{
    for (size_t i = 0; i < count; i++) {
        const struct event *event = events[i]->resolved;
        for (size_t t = 0; t < event->term_count; t++)
            if (has_multiplex_group(&event->terms[t].descriptor) &&
                !find_counter(set, events[i], event, &event->terms[t], multiplex_group))
                return false;
    }
    return true;
}

static bool is_out_of_counters(int result)
{
    return result == PMC_ENOFIT || result == PMC_EBUSY;
}

/* Uses a multiplex group that already has all the counters, else the last one, else a new one. */
static int assign_together(pmc_set *set, struct set_event **events, size_t count)
{
    unsigned last = 0;
    unsigned multiplex_group = 0;

    for (size_t i = 0; i < set->counter_count; i++)
        last = set->counters[i]->multiplex_group > last ? set->counters[i]->multiplex_group : last;
    while (multiplex_group < last && !contains_all_counters(set, events, count, multiplex_group))
        multiplex_group++;
    int result = assign_to_multiplex_group(set, events, count, multiplex_group);
    if (is_out_of_counters(result) && (set->flags & PMC_MULTIPLEX))
        result = assign_to_multiplex_group(set, events, count, last + 1);
    return result;
}

static int assign_event_group(pmc_set *set, struct set_event **events, size_t count)
{
    int result = assign_together(set, events, count);

    if (!is_out_of_counters(result) || !(set->flags & PMC_MULTIPLEX))
        return result;
    if (count > 1 && !events[0]->hidden)
        return pmc__fail(result,
                         "the %zu events in braces with %s need more counters at once than this "
                         "CPU has free; split the group",
                         count, events[0]->resolved->name);
    /* The operands of a metric stay together only if they fit. */
    for (size_t i = 0; count > 1 && i < count; i++)
        if ((result = assign_together(set, &events[i], 1)) < 0)
            break;
    if (result == PMC_ENOFIT && events[0]->resolved->terms[0].descriptor.class->is_hardware)
        pmc__set_error("%s%s needs more counters at once than this CPU has free",
                       count > 1 ? "an event beside " : "", events[0]->resolved->name);
    return result;
}

static int probe_new_groups(const pmc_set *set, size_t first_counter)
{
    int result = 0;

    for (unsigned remaining = set->components_with_state;
         result == 0 && first_counter < set->counter_count && remaining;) {
        size_t i = pop_component(&remaining);
        if (pmc__components[i]->probe_groups)
            result = pmc__components[i]->probe_groups(set->states[i],
                                                      &set->counters[first_counter]->counter);
    }
    return result;
}

static int assign_all(pmc_set *set, size_t first, bool defers_probes)
{
    size_t retained_count = set->counter_count;
    int result = 0;

    set->defers_probes = defers_probes;
    while (result == 0 && first < set->event_count) {
        struct set_event **events = &set->events[first];
        size_t count = 1;
        while (first + count < set->event_count && events[count]->group_id == events[0]->group_id)
            count++;
        result = assign_event_group(set, events, count);
        first += count;
    }
    if (result == 0 && defers_probes)
        result = probe_new_groups(set, retained_count);
    if (result < 0)
        pmc__drop_counters(set, retained_count);
    return result;
}

int pmc__assign_events(pmc_set *set, size_t first)
{
    /* Several counters usually fit, and then one probe for each group is enough. Otherwise a probe
     * after each counter finds where to split the group, or which event to name in the error. */
    bool defers_probes = first + 1 < set->event_count ||
                         (first < set->event_count && set->events[first]->resolved->term_count > 1);
    struct saved_error earlier;

    pmc__save_error(&earlier);
    int result = assign_all(set, first, defers_probes);
    if (defers_probes && is_out_of_counters(result))
        result = assign_all(set, first, false);
    if (result == 0)
        pmc__restore_error(&earlier);
    return result;
}
