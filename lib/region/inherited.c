/* A forked child is inside the regions that were open at the fork, but it gets a recorder only at
 * its first marker: most children call exec instead, or close all descriptors first. Until then a
 * temporary set counts for it. Where that fails, the counts of those regions are lower bounds. */
#include "region/process_end.h"
#include "set/set_event.h"

#include <stdlib.h>

static pmc_set *open_same_events(const pmc_set *parent_set)
{
    struct pmc_set_opts opts = {.size = sizeof opts,
                                .scope = is_shared_set(parent_set) ? "process" : nullptr,
                                .flags = PMC_MULTIPLEX};
    pmc_set *set = nullptr;
    int result = pmc_set_create(&set, &opts);

    for (size_t i = 0; result == 0 && i < pmc_set_size(parent_set); i++)
        result = pmc_set_add(set, pmc_set_event(parent_set, i)->name);
    if (result == 0 && pmc_set_start(set) == 0)
        return set;
    pmc_set_destroy(set);
    return nullptr;
}

static struct raw_reading *allocate_reading(const pmc_set *set)
{
    size_t size =
        sizeof(struct raw_reading) + pmc__set_get_raw_count_size(set) * sizeof(struct raw_count);
    struct raw_reading *reading = malloc(size);

    if (reading)
        explicit_bzero(reading, size); /* so that its page faults are not counted */
    return reading;
}

struct inherited_counts pmc__inherited_start(const pmc_set *parent_set)
{
    struct inherited_counts counts = {};

    /* A signal handler that calls fork() may have interrupted malloc(). */
    if (parent_set && !pmc__may_be_in_signal_handler() &&
        (counts.set = open_same_events(parent_set))) {
        counts.start = allocate_reading(counts.set);
        counts.interval = allocate_reading(counts.set);
        if (counts.start && counts.interval)
            pmc__set_take_raw_reading(counts.set, counts.start);
        else
            pmc__inherited_free(&counts);
    }
    counts.ticks = pmc_ticks();
    return counts;
}

void pmc__inherited_stop(struct inherited_counts *counts)
{
    counts->ticks = pmc_ticks() - counts->ticks;
    if (!counts->set)
        return;
    pmc__set_take_raw_reading(counts->set, counts->interval);
    for (size_t i = 0; i < pmc__set_get_raw_count_size(counts->set); i++)
        counts->interval->raw_counts[i] =
            subtract_raw_counts(counts->interval->raw_counts[i], counts->start->raw_counts[i]);
    pmc_set_stop(counts->set, nullptr, 0);
}

/* Whether the raw counts of the two sets have the same meaning. The child may have changed the
 * settings, and an event may have failed in only one of the sets. */
static bool have_same_layout(const pmc_set *a, const pmc_set *b)
{
    if (pmc_set_size(a) != pmc_set_size(b) ||
        pmc__set_get_raw_count_size(a) != pmc__set_get_raw_count_size(b))
        return false;
    for (size_t i = 0; i < pmc_set_size(a); i++) {
        const struct set_event *first = pmc__set_get_event(a, i),
                               *second = pmc__set_get_event(b, i);
        if (strcmp(first->info.name, second->info.name) != 0 ||
            first->operand_count != second->operand_count)
            return false;
        for (size_t o = 0; o < first->operand_count; o++)
            if (first->operands[o].raw_count_index != second->operands[o].raw_count_index)
                return false;
    }
    return true;
}

void pmc__inherited_subtract(const struct inherited_counts *counts, const struct recorder *recorder,
                             uint64_t *reading)
{
    struct raw_reading *raw = get_raw_form(recorder, reading);
    bool is_usable = counts->set && recorder->set && have_same_layout(counts->set, recorder->set);

    reading[0] = raw->ticks -= counts->ticks;
    for (size_t i = 0; i < recorder->raw_count_size; i++) {
        if (is_usable && is_gauge_count(recorder, i))
            continue;
        if (is_usable && !(counts->interval->raw_counts[i].flags & COUNT_LOST))
            add_raw_interval(&raw->raw_counts[i], &counts->interval->raw_counts[i],
                             &(struct raw_count){});
        else
            raw->raw_counts[i].flags |= COUNT_INCOMPLETE;
    }
}

void pmc__inherited_free(struct inherited_counts *counts)
{
    pmc_set_destroy(counts->set);
    free(counts->start);
    free(counts->interval);
    *counts = (struct inherited_counts){};
}
