#include "report/summary.h"

#include "count/count.h"
#include "util/compiler.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* It has one more element than `count`, so that the size is never 0. */
static void *allocate_array(const struct summary *summary, size_t count, size_t size)
{
    return pmc__heap_allocate(summary->heap, (count + 1) * size);
}

bool pmc__summary_open_unindexed(struct summary *summary, struct report *report)
{
    size_t event_count = json_array_size(report->events);
    size_t host_count = json_object_size(report->host_ids);

    *summary = (struct summary){.report = report, .heap = report->heap, .event_count = event_count};
    summary->domains = allocate_array(summary, event_count, sizeof *summary->domains);
    summary->is_maximum = allocate_array(summary, event_count, sizeof(bool));
    summary->is_gauge = allocate_array(summary, event_count, sizeof(bool));
    summary->is_mixed = allocate_array(summary, event_count, sizeof(bool));
    summary->total.events = allocate_array(summary, event_count, sizeof(struct event_total));
    summary->host_maxima = allocate_array(summary, host_count, sizeof(void *));
    if (!summary->domains || !summary->is_gauge || !summary->is_maximum || !summary->is_mixed ||
        !summary->total.events || !summary->host_maxima)
        return pmc__report_fail_memory(report);
    for (size_t e = 0; e < event_count; e++) {
        summary->domains[e] = pmc__report_get_domain(report, e);
        summary->is_maximum[e] =
            pmc__report_is_gauge(report, e) &&
            (summary->domains[e] == REPORT_DOMAIN_THREAD ||
             !json_is_true(json_object_get(json_array_get(report->events, e), "additive")));
        summary->is_gauge[e] = pmc__report_is_gauge(report, e);
        summary->is_mixed[e] = is_mixed_event(report, e);
    }
    return true;
}

/* The casts sort NO_RANK last. */
static int compare_processes(const void *a, const void *b, void *)
{
    const struct process *first = a, *second = b;

    return COMPARE((uint64_t)first->rank, (uint64_t)second->rank)
               ?: COMPARE(first->pid, second->pid);
}

static int compare_threads(const void *a, const void *b, void *)
{
    return COMPARE(((const struct thread *)a)->number, ((const struct thread *)b)->number);
}

static void sort_processes(struct report *report)
{
    pmc__heap_sort(report->processes, report->process_count, sizeof(struct process),
                   compare_processes, nullptr);
    for (size_t p = 0; p < report->process_count; p++) {
        struct process *process = &report->processes[p];
        pmc__heap_sort(process->threads, process->thread_count, sizeof(struct thread),
                       compare_threads, nullptr);
    }
}

/* For each row, increments next[region], and stores the row at the previous index if `entries` is
 * not nullptr. */
static void scatter_rows(const struct report *report, size_t *next, struct entry *entries)
{
    for (size_t p = 0; p < report->process_count; p++) {
        const struct process *process = &report->processes[p];
        for (size_t t = 0; t < process->thread_count; t++) {
            const struct thread *thread = &process->threads[t];
            for (size_t i = 0; i < thread->row_count; i++) {
                const struct row *row = pmc__report_get_row(thread, i);
                size_t index = next[row->region]++;
                if (entries)
                    entries[index] = (struct entry){process, thread, row};
            }
        }
    }
}

/* Groups the rows by region with a counting sort, which preserves their order. */
static bool index_rows(struct summary *summary)
{
    size_t region_count = summary->report->region_count;
    size_t *first = summary->first_entry = allocate_array(summary, region_count + 1, sizeof *first);

    if (!first)
        return false;
    scatter_rows(summary->report, first + 2, nullptr);
    for (size_t r = 2; r < region_count + 2; r++)
        first[r] += first[r - 1];
    summary->entries = allocate_array(summary, first[region_count + 1], sizeof(struct entry));
    if (!summary->entries)
        return false;
    scatter_rows(summary->report, first + 1, summary->entries);
    return true;
}

static bool prepare_metrics(struct summary *summary, struct report *report)
{
    summary->event_names = allocate_array(summary, summary->event_count, sizeof(char *));
    summary->operands = allocate_array(summary, summary->event_count, sizeof(struct pmc_value));
    if (!summary->event_names || !summary->operands ||
        (!report->heap && !pmc__report_compile_metrics(report)))
        return false;
    for (size_t e = 0; e < summary->event_count; e++)
        summary->event_names[e] = pmc__report_get_event_name(report, e);
    summary->event_names[summary->event_count] = CALLS_OPERAND;
    summary->metric_count = report->compiled_count;
    return true;
}

bool pmc__summary_open(struct summary *summary, struct report *report)
{
    sort_processes(report);
    return (pmc__summary_open_unindexed(summary, report) && index_rows(summary) &&
            prepare_metrics(summary, report)) ||
           pmc__report_fail_memory(report);
}

void pmc__summary_close(struct summary *summary)
{
    void *arrays[] = {summary->event_names, summary->is_mixed,    summary->total.events,
                      summary->entries,     summary->first_entry, summary->host_maxima,
                      summary->operands,    summary->domains,     summary->is_gauge,
                      summary->is_maximum};

    for (size_t i = 0; i < ARRAY_SIZE(arrays); i++)
        pmc__heap_free(summary->heap, arrays[i]);
}

struct entries pmc__summary_get_entries(const struct summary *summary, uint32_t region)
{
    size_t first = summary->first_entry[region];

    return (struct entries){summary->entries + first, summary->first_entry[region + 1] - first};
}

struct entries pmc__summary_pop_group(struct entries *rest, enum grouping grouping)
{
    struct entries group = {rest->items, 1};

    while (grouping == BY_RANK && group.count < rest->count &&
           rest->items[group.count].process == group.items->process)
        group.count++;
    rest->items += group.count;
    rest->count -= group.count;
    return group;
}

/* Returns nullptr if the thread did not count the column. */
static const struct count *get_count(const struct entry *entry, size_t column)
{
    if (column >= entry->thread->column_count ||
        entry->row->counts[column].status == PMC_NOT_COUNTED)
        return nullptr;
    return &entry->row->counts[column];
}

static void add_count(struct event_accumulator *sum, const struct count *count)
{
    sum->value = saturating_add(sum->value, count->value);
    sum->statuses |= get_status_bit(count->status);
    if (count->self_status != PMC_NOT_COUNTED) {
        sum->self = saturating_add(sum->self, count->self);
        sum->self_statuses |= get_status_bit(count->self_status);
    }
}

static void sum_threads(struct event_accumulator *sum, struct entries entries, size_t column)
{
    for (size_t i = 0; i < entries.count; i++) {
        const struct count *count = get_count(&entries.items[i], column);
        double weight = (double)entries.items[i].row->wall_ns + 1;
        sum->total_ns += weight;
        sum->statuses |= get_status_bit(count ? count->status : PMC_NOT_COUNTED);
        sum->self_statuses |= get_status_bit(count ? count->self_status : PMC_NOT_COUNTED);
        if (count) {
            sum->covered_ns += weight * (double)count->coverage;
            add_count(sum, count);
        }
    }
}

/* Adds the count of one shared counter. */
static void add_shared_count(struct event_accumulator *sum, const struct count *count)
{
    if (!sum->statuses || (double)count->coverage < sum->min_coverage)
        sum->min_coverage = (double)count->coverage;
    add_count(sum, count);
}

/* Keeps the higher of *max and `count`. Returns whether both were counted. */
static bool update_maximum(const struct count **max, const struct count *count)
{
    bool is_shared = count && *max;

    if (count && (!*max || count->value > (*max)->value))
        *max = count;
    return is_shared;
}

/* The maximum is too low if the threads that share a counter were in the region at different times.
 */
static void mark_estimated(struct event_accumulator *sum)
{
    sum->statuses |= get_status_bit(PMC_ESTIMATED);
    if (sum->self_statuses)
        sum->self_statuses |= get_status_bit(PMC_ESTIMATED);
}

static void find_gauge_maximum(struct event_accumulator *sum, struct entries entries, size_t column)
{
    for (size_t i = 0; i < entries.count; i++) {
        const struct count *count = get_count(&entries.items[i], column);
        if (!count)
            continue;
        struct event_accumulator before = *sum;
        sum->value = sum->self = 0;
        add_shared_count(sum, count);
        sum->value = MAX(sum->value, before.value);
        sum->self = MAX(sum->self, before.self);
    }
}

/* A child's count may be part of that of another process, which may also have been outside the
 * region meanwhile. So the children are summed separately, and the higher sum is taken. */
static void sum_processes(struct event_accumulator *sum, struct entries entries, size_t column,
                          const struct column *properties)
{
    struct event_accumulator children = {};
    size_t process_count = 0;

    while (entries.count) {
        struct entries threads = pmc__summary_pop_group(&entries, BY_RANK);
        const struct count *max = nullptr;
        bool is_shared = false;
        for (size_t i = 0; i < threads.count; i++)
            is_shared |= update_maximum(&max, get_count(&threads.items[i], column));
        if (!max)
            continue;
        struct event_accumulator *target =
            properties->includes_children && threads.items->process->is_child ? &children : sum;
        add_shared_count(target, max);
        if (is_shared && !properties->is_gauge)
            mark_estimated(target);
        process_count++;
    }
    if (children.statuses && (!sum->statuses || children.value > sum->value))
        *sum = children;
    if (children.statuses && process_count > 1)
        mark_estimated(sum);
}

/* For a column that has one counter on each host. */
static void sum_hosts(struct summary *summary, struct event_accumulator *sum,
                      struct entries entries, size_t column)
{
    bool is_shared = false;

    for (size_t i = 0; i < entries.count; i++)
        is_shared |= update_maximum(&summary->host_maxima[entries.items[i].process->host],
                                    get_count(&entries.items[i], column));
    for (size_t i = 0; i < entries.count; i++) {
        const struct count **max = &summary->host_maxima[entries.items[i].process->host];
        if (*max)
            add_shared_count(sum, *max);
        *max = nullptr;
    }
    if (is_shared && !summary->report->columns[column].is_gauge)
        mark_estimated(sum);
}

/* Whether `entries` may have counted a mixed event under different labels. The labels of single
 * threads are not recorded, so that is assumed if their process has several. */
static bool has_mixed_labels(const struct report *report, struct entries entries, size_t event)
{
    const char *mixed_label = pmc__report_get_label(report, nullptr, event), *previous = nullptr;

    for (size_t i = 0; i < entries.count; i++) {
        const char *label = pmc__report_get_label(report, entries.items[i].process, event);
        if (previous && (strcmp(label, previous) != 0 || strcmp(label, mixed_label) == 0))
            return true;
        previous = label;
    }
    return false;
}

struct event_accumulator pmc__summary_accumulate(struct summary *summary, struct entries entries,
                                                 size_t event)
{
    const struct report *report = summary->report;
    struct event_accumulator sum = {};

    for (size_t c = 0; c < report->column_count; c++) {
        if (report->columns[c].event != event)
            continue;
        if (summary->is_maximum[event])
            find_gauge_maximum(&sum, entries, c);
        else if (report->columns[c].domain == REPORT_DOMAIN_PROCESS)
            sum_processes(&sum, entries, c, &report->columns[c]);
        else if (report->columns[c].domain != REPORT_DOMAIN_THREAD)
            sum_hosts(summary, &sum, entries, c);
        else if (summary->domains[event] == REPORT_DOMAIN_THREAD)
            sum_threads(&sum, entries, c);
    }
    sum.has_mixed_labels = summary->is_mixed[event] && has_mixed_labels(report, entries, event);
    return sum;
}

void pmc__summary_add_accumulator(const struct summary *summary, size_t event,
                                  struct event_accumulator *into,
                                  const struct event_accumulator *from)
{
    bool is_maximum = summary->is_maximum[event];

    if (from->statuses && (!into->statuses || from->min_coverage < into->min_coverage))
        into->min_coverage = from->min_coverage;
    into->value =
        is_maximum ? MAX(into->value, from->value) : saturating_add(into->value, from->value);
    into->self = is_maximum ? MAX(into->self, from->self) : saturating_add(into->self, from->self);
    into->statuses |= from->statuses;
    into->self_statuses |= from->self_statuses;
    into->total_ns += from->total_ns;
    into->covered_ns += from->covered_ns;
    into->has_mixed_labels |= from->has_mixed_labels;
}

static enum pmc_status get_total_status(status_mask statuses, bool has_mixed_labels)
{
    enum pmc_status status = get_sum_status(statuses);

    return status == PMC_EXACT && has_mixed_labels ? PMC_ESTIMATED : status;
}

struct event_total pmc__summary_finish_sum(const struct event_accumulator *sum)
{
    enum pmc_status status = get_total_status(sum->statuses, sum->has_mixed_labels);

    return (struct event_total){
        .all = {sum->value, status},
        .self = {sum->self, get_total_status(sum->self_statuses, sum->has_mixed_labels)},
        .coverage = sum->total_ns > 0 ? sum->covered_ns / sum->total_ns : sum->min_coverage,
        .is_partial = status != PMC_NOT_COUNTED && sum->statuses & get_status_bit(PMC_NOT_COUNTED),
    };
}

static struct event_total sum_event(struct summary *summary, struct entries entries, size_t event)
{
    struct event_accumulator sum = pmc__summary_accumulate(summary, entries, event);

    return pmc__summary_finish_sum(&sum);
}

static void sum_times(struct total *total, struct entries entries)
{
    static const struct row no_row;
    const struct row *slowest = &no_row;
    struct row sum = {};
    uint64_t max_work_ns = 0;

    for (size_t i = 0; i < entries.count; i++) {
        const struct row *row = entries.items[i].row;
        pmc__report_add_times(&sum, row);
        max_work_ns = MAX(max_work_ns, get_work_ns(row));
        if (row->wall_ns > slowest->wall_ns)
            slowest = row;
    }
    *total = get_row_times(&sum, total->events);
    total->max_work_ns = max_work_ns;
    total->slowest_ns = slowest->wall_ns;
    total->slowest_self_ns = slowest->self_ns;
}

const struct total *pmc__summary_sum(struct summary *summary, struct entries entries)
{
    sum_times(&summary->total, entries);
    for (size_t e = 0; e < summary->event_count; e++)
        summary->total.events[e] = sum_event(summary, entries, e);
    return &summary->total;
}

/* Computes the metric of the last sum. Shared counters are operands only if `use_shared`, and
 * the elapsed time is then that of the slowest thread instead of the sum over the threads. */
static struct pmc_metric_value compute_metric(struct summary *summary,
                                              const struct pmc_metric *metric, bool exclusive,
                                              bool use_shared)
{
    const struct total *total = &summary->total;
    uint64_t summed_ns = exclusive ? total->self_ns : total->wall_ns;
    uint64_t slowest_ns = exclusive ? total->slowest_self_ns : total->slowest_ns;
    struct pmc_metric_value value;

    for (size_t e = 0; e < summary->event_count; e++) {
        const struct event_total *sum = &total->events[e];
        struct count_value count = exclusive ? sum->self : sum->all;
        bool is_usable =
            !sum->is_partial && (use_shared || summary->domains[e] == REPORT_DOMAIN_THREAD);
        summary->operands[e] = (struct pmc_value){
            .value = count.value,
            .coverage = sum->coverage,
            .status = is_usable ? count.status : PMC_NOT_COUNTED,
        };
    }
    summary->operands[summary->event_count] =
        (struct pmc_value){.value = total->calls, .coverage = 1, .status = PMC_EXACT};
    if (!metric ||
        pmc_metric_compute(metric, summary->event_names, summary->operands,
                           summary->event_count + 1, use_shared ? slowest_ns : summed_ns,
                           &value) != 0 ||
        !isfinite(value.value))
        return (struct pmc_metric_value){.value = NAN, .status = PMC_NOT_COUNTED};
    return value;
}

struct pmc_metric_value pmc__summary_get_metric(struct summary *summary, size_t metric,
                                                bool exclusive)
{
    struct pmc_metric_value value =
        compute_metric(summary, summary->report->compiled_metrics[metric], exclusive, false);

    return value.status != PMC_NOT_COUNTED
               ? value
               : compute_metric(summary, summary->report->compiled_metrics[metric], exclusive,
                                true);
}

static struct count_value sum_quantity(struct summary *summary, struct entries entries,
                                       long quantity)
{
    if (quantity >= 0)
        return sum_event(summary, entries, (size_t)quantity).all;
    sum_times(&summary->total, entries);
    return (struct count_value){
        quantity == WALL_TIME ? summary->total.slowest_ns : summary->total.max_work_ns, PMC_EXACT};
}

struct distribution pmc__summary_get_distribution(struct summary *summary, struct entries entries,
                                                  enum grouping grouping, long quantity)
{
    struct distribution result = {};

    while (entries.count) {
        struct entries group = pmc__summary_pop_group(&entries, grouping);
        struct count_value sum = sum_quantity(summary, group, quantity);
        if (sum.status == PMC_NOT_COUNTED ||
            (grouping == BY_THREAD && (group.items->thread->joined || !group.items->row->calls)))
            continue;
        if (!result.count || sum.value < result.min)
            result.min = sum.value;
        if (!result.count || sum.value > result.max) {
            result.max = sum.value;
            result.max_entry = group.items;
        }
        result.mean += (double)sum.value;
        result.count++;
    }
    if (result.count)
        result.mean /= (double)result.count;
    return result;
}

bool pmc__summary_next_missing_ranks(const struct summary *summary, struct rank_range *range)
{
    const struct report *report = summary->report;

    while (range->next_process <= report->process_count) {
        size_t p = range->next_process++;
        json_int_t previous = p > 0 ? report->processes[p - 1].rank : -1;
        json_int_t rank = p < report->process_count ? report->processes[p].rank : NO_RANK;
        range->first = previous + 1;
        /* If the size of the job is unknown, only the gaps between ranks are known. */
        range->last =
            (rank == NO_RANK || (report->ranks && rank > report->ranks) ? report->ranks : rank) - 1;
        if (range->first <= range->last && (p == 0 || previous != NO_RANK))
            return true;
    }
    return false;
}
