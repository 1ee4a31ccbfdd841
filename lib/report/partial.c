#include "report/partial.h"

#include "util/hash.h"

#include <sys/param.h>

struct partial_distribution pmc__partial_get_distribution(struct summary *summary,
                                                          struct entries entries,
                                                          enum grouping grouping, long quantity)
{
    struct distribution values =
        pmc__summary_get_distribution(summary, entries, grouping, quantity);

    if (!values.count)
        return (struct partial_distribution){};
    return (struct partial_distribution){
        .count = values.count,
        .min = values.min,
        .max = values.max,
        .sum = values.mean * (double)values.count,
        .max_rank = values.max_entry->process->rank,
        .max_pid = values.max_entry->process->pid,
        .max_thread = values.max_entry->thread->number,
    };
}

static void add_distributions(struct partial_distribution into[static 2],
                              const struct partial_distribution from[static 2])
{
    for (size_t i = 0; i < 2; i++) {
        if (!from[i].count)
            continue;
        struct partial_distribution old = into[i];
        if (!old.count || from[i].max > old.max)
            into[i] = from[i];
        into[i].min = old.count ? MIN(old.min, from[i].min) : from[i].min;
        into[i].count = old.count + from[i].count;
        into[i].sum = old.sum + from[i].sum;
    }
}

static uint8_t get_shared_status(uint8_t status)
{
    return status == PMC_EXACT ? PMC_ESTIMATED : status;
}

void pmc__partial_update_maximum(const struct column *column, struct count *max,
                                 const struct count *count)
{
    bool is_shared = max->status != PMC_NOT_COUNTED;

    if (count->status == PMC_NOT_COUNTED)
        return;
    if (!is_shared || count->value > max->value)
        *max = *count;
    if (is_shared && !column->is_gauge) {
        max->status = get_shared_status(max->status);
        max->self_status = get_shared_status(max->self_status);
    }
}

static struct event_accumulator accumulate_host(struct summary *summary, const struct row *host_row,
                                                size_t event)
{
    struct thread thread = {.column_count = summary->report->column_count};
    struct entry entry = {summary->report->processes, &thread, host_row};

    return pmc__summary_accumulate(summary, (struct entries){&entry, host_row != nullptr}, event);
}

static void store_times(struct partial_total *partial, const struct row *sum)
{
    partial->calls = sum->calls;
    partial->open = sum->open;
    partial->wall_ns = sum->wall_ns;
    partial->self_ns = sum->self_ns;
    partial->min_call_ns = sum->min_call_ns;
    partial->max_call_ns = sum->max_call_ns;
    partial->has_call_range = sum->has_call_range;
    partial->communication = sum->communication;
}

static void load_times(struct row *sum, const struct partial_total *partial)
{
    *sum = (struct row){
        .calls = partial->calls,
        .open = (uint32_t)partial->open,
        .wall_ns = partial->wall_ns,
        .self_ns = partial->self_ns,
        .min_call_ns = partial->min_call_ns,
        .max_call_ns = partial->max_call_ns,
        .has_call_range = partial->has_call_range,
        .communication = partial->communication,
    };
}

static void compute_event(struct summary *summary, struct entries entries,
                          const struct row *host_row, size_t event, struct partial_event *partial)
{
    const struct report *report = summary->report;
    const char *label = pmc__report_get_label(report, report->processes, event);

    partial->sum = pmc__summary_accumulate(summary, entries, event);
    if (is_shared_by_host(summary->domains[event])) {
        bool has_mixed_labels = partial->sum.has_mixed_labels;
        partial->sum = accumulate_host(summary, host_row, event);
        partial->sum.has_mixed_labels = has_mixed_labels;
    }
    partial->label_hash = summary->is_mixed[event] ? hash_child(0, label, strlen(label)) : 0;
    for (enum grouping g = BY_RANK; g <= BY_THREAD; g++)
        partial->distributions[g] = pmc__partial_get_distribution(summary, entries, g, (long)event);
}

void pmc__partial_compute(struct summary *summary, uint32_t region, const struct row *host_row,
                          struct partial_total *partial)
{
    struct entries entries = pmc__summary_get_entries(summary, region);
    const struct total *total = pmc__summary_sum(summary, entries);
    struct row sum = {};

    partial->entry_count = entries.count;
    partial->slowest_ns = total->slowest_ns;
    partial->slowest_self_ns = total->slowest_self_ns;
    for (size_t i = 0; i < entries.count; i++)
        pmc__report_add_times(&sum, entries.items[i].row);
    store_times(partial, &sum);
    for (enum grouping g = BY_RANK; g <= BY_THREAD; g++) {
        partial->wall_times[g] = pmc__partial_get_distribution(summary, entries, g, WALL_TIME);
        partial->work_times[g] = pmc__partial_get_distribution(summary, entries, g, WORK_TIME);
    }
    for (size_t e = 0; e < summary->event_count; e++)
        compute_event(summary, entries, host_row, e, &partial->events[e]);
}

void pmc__partial_add(const struct summary *summary, struct partial_total *into,
                      const struct partial_total *from)
{
    struct row sum, term;

    for (size_t e = 0; e < summary->event_count; e++) {
        struct partial_event *event = &into->events[e];
        pmc__summary_add_accumulator(summary, e, &event->sum, &from->events[e].sum);
        if (!into->entry_count)
            event->label_hash = from->events[e].label_hash;
        event->sum.has_mixed_labels |=
            from->entry_count && event->label_hash != from->events[e].label_hash;
        add_distributions(event->distributions, from->events[e].distributions);
    }
    into->entry_count += from->entry_count;
    if (from->slowest_ns > into->slowest_ns) {
        into->slowest_ns = from->slowest_ns;
        into->slowest_self_ns = from->slowest_self_ns;
    }
    load_times(&sum, into);
    load_times(&term, from);
    pmc__report_add_times(&sum, &term);
    store_times(into, &sum);
    add_distributions(into->wall_times, from->wall_times);
    add_distributions(into->work_times, from->work_times);
}

const struct total *pmc__partial_load(struct summary *summary, const struct partial_total *partial)
{
    struct total *total = &summary->total;
    struct row sum;

    load_times(&sum, partial);
    *total = get_row_times(&sum, total->events);
    total->max_work_ns = partial->work_times[BY_RANK].max;
    total->slowest_ns = partial->slowest_ns;
    total->slowest_self_ns = partial->slowest_self_ns;
    for (size_t e = 0; e < summary->event_count; e++)
        total->events[e] = pmc__summary_finish_sum(&partial->events[e].sum);
    return total;
}
