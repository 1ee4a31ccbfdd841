/* Converts a recorder's totals to rows of the report. The recorder's thread may be running, or may
 * be the caller, interrupted by a signal at any instruction. */
#include "region/recorder.h"
#include "set/set.h"
#include "set/set_event.h"
#include "set/thread.h"

#include <pmcapi/scope.h>
#include <sys/param.h>

/* If a region ends during this many attempts to read its open call, the call is too short to
 * matter, and is omitted. */
constexpr int MAX_OPEN_CALL_ATTEMPTS = 3;
/* An attempt fails only if a call ends during it. After this many, the words of the copy may differ
 * by the few calls that ended during the last attempt. */
constexpr int MAX_SUM_ATTEMPTS = 1 << 20;

struct collector {
    const struct recorder *recorder;
    const struct scratch_readings *scratch;
    double ns_per_tick;
};

struct node_calls {
    uint64_t finished, finished_joins;
    bool is_open, is_joined;
    int64_t min_ticks, max_ticks;
    uint64_t skew_ticks;
};

/* The recorder's thread may be writing to `source`; the caller checks the node's seqcount. */
[[gnu::noinline, gnu::no_sanitize("thread")]] static void
copy_unlocked(void *destination, const void *source, size_t size)
{
    for (size_t i = 0; i < size / sizeof(uint64_t); i++)
        ((uint64_t *)destination)[i] = ((const volatile uint64_t *)source)[i];
}

/* *from = *to - *from, clamped at zero: readings by two threads, or at two instants, can disagree
 * by a few units. A gauge gets the higher of the two levels. */
static void replace_with_difference(const struct recorder *recorder, struct raw_reading *from,
                                    const struct raw_reading *to)
{
    from->ticks = saturating_sub(to->ticks, from->ticks);
    for (size_t i = 0; i < recorder->raw_count_size; i++) {
        uint64_t level = MAX(from->raw_counts[i].count, to->raw_counts[i].count);
        from->raw_counts[i] = subtract_raw_counts(to->raw_counts[i], from->raw_counts[i]);
        if (is_gauge_count(recorder, i))
            from->raw_counts[i].count = level;
    }
}

static uint64_t ticks_to_ns(const struct collector *collector, uint64_t ticks)
{
    return (uint64_t)((double)saturating_sub(ticks, 0) * collector->ns_per_tick);
}

/* Adds a delta form, or a sum of them, to `reading`. Every counter ran for all of its ticks. */
static void add_deltas(const struct collector *collector, struct raw_reading *reading,
                       const uint64_t *deltas)
{
    uint64_t ns = ticks_to_ns(collector, deltas[0] - reading->ticks);

    reading->ticks = deltas[0];
    for (size_t i = 0; i < collector->recorder->raw_count_size; i++)
        add_raw_interval(&reading->raw_counts[i], &(struct raw_count){},
                         &(struct raw_count){deltas[1 + i], ns, ns});
}

/* Inside enter_call(), even the recorder's thread reads without refreshing the set. */
static void take_foreign_reading(const struct recorder *recorder, struct raw_reading *reading)
{
    uint64_t key = enter_call();

    if (recorder->set)
        pmc__set_take_raw_reading(recorder->set, reading);
    else
        reading->ticks = pmc_ticks();
    leave_call(key);
}

/* Returns false if the state of the call that was open at `seqcount` has changed since. */
static bool add_open_call(const struct collector *collector, const region_node *node,
                          seqcount_t seqcount, struct raw_reading *sum, uint64_t *skew_ticks)
{
    const struct recorder *recorder = collector->recorder;
    const struct scratch_readings *scratch = collector->scratch;
    struct raw_reading *start = get_raw_form(recorder, scratch->start);

    copy_unlocked(scratch->start, node->start, get_reading_size(recorder));
    if (get_node_state(seqcount) < NODE_OPEN_RAW) {
        copy_unlocked(start, recorder->base, recorder->raw_reading_size);
        add_deltas(collector, start, scratch->start);
    }
    uint64_t start_ticks = pmc_ticks();
    take_foreign_reading(recorder, scratch->now);
    if (seqcount_read_end(&node->seqcount) != seqcount)
        return false;
    if (recorder->set && recorder->set->needs_times)
        *skew_ticks += pmc_ticks() - start_ticks + READ_ONCE(recorder->last_refresh_ticks) +
                       READ_ONCE(recorder->skew_ticks) - scratch->start[SKEW_WORD];

    replace_with_difference(recorder, start, scratch->now);
    add_reading_interval(recorder, sum, scratch->zero, start);
    return true;
}

/* Copies the raw sum to *sum, and the totals to scratch->start in the layout of a delta form. */
static struct node_calls copy_totals(const struct collector *collector, const region_node *node,
                                     seqcount_t seqcount, struct raw_reading *sum)
{
    const struct recorder *recorder = collector->recorder;
    const struct word_pair *totals = get_totals(node, seqcount);
    uint64_t *deltas = collector->scratch->start;
    struct node_calls calls = {.finished_joins = READ_ONCE(node->finished_joins),
                               .is_joined = READ_ONCE(node->is_joined),
                               .min_ticks = READ_ONCE(node->min_call_ticks),
                               .max_ticks = READ_ONCE(node->max_call_ticks),
                               .skew_ticks = READ_ONCE(node->skew_ticks)};

    copy_unlocked(deltas, &totals->first, sizeof *deltas);
    copy_unlocked(&calls.finished, &totals->second, sizeof calls.finished);
    for (size_t i = 1; i <= 1 + recorder->later_pair_count; i++)
        copy_unlocked(&deltas[2 * i - 1], &totals[2 * i], sizeof *totals);
    copy_unlocked(sum,
                  get_node_state(seqcount) == NODE_CLOSING ? recorder->saved_sum
                                                           : get_raw_sum(recorder, node),
                  recorder->raw_reading_size);
    return calls;
}

/* Writes the node's sum, including any open call, to *sum. */
static struct node_calls read_node(const struct collector *collector, const region_node *node,
                                   struct raw_reading *sum)
{
    for (int attempt = 1, open_call_attempts = 0;; attempt++) {
        seqcount_t seqcount = seqcount_read_begin(&node->seqcount);
        struct node_calls calls = copy_totals(collector, node, seqcount, sum);
        bool is_last = attempt >= MAX_SUM_ATTEMPTS;

        if ((seqcount_read_end(&node->seqcount) | NODE_OPEN) != (seqcount | NODE_OPEN) && !is_last)
            continue;
        add_deltas(collector, sum, collector->scratch->start);
        calls.is_open = get_node_state(seqcount) != NODE_CLOSED;
        if (!(seqcount & NODE_OPEN))
            return calls;
        if (is_last || open_call_attempts++ == MAX_OPEN_CALL_ATTEMPTS) {
            calls.is_open = false;
            return calls;
        }
        if (add_open_call(collector, node, seqcount, sum, &calls.skew_ticks))
            return calls;
    }
}

int pmc__get_counter_package(const struct set_event *event, const struct target *target,
                             const struct counter_descriptor *descriptor)
{
    const struct pmc_object *socket;

    if (event->info.flags & PMC_EVENT_PER_DEVICE)
        return (int)descriptor->type;
    return pmc_topology_find(PMC_LEVEL_SOCKET, target->cpu, &socket) == 0 ? socket->id : NO_PACKAGE;
}

/* A bucket_fn that selects the counters of one column. */
static long select_package(const struct target *target, const struct counter_descriptor *descriptor,
                           void *argument)
{
    const struct column_source *source = argument;

    return pmc__get_counter_package(source->event, target, descriptor) == source->package ? 0 : -1;
}

static struct pmc_value evaluate_column(struct column_source *source,
                                        const struct interval *interval)
{
    struct accumulator accumulator = {};

    if (source->package == NO_PACKAGE)
        return pmc__set_event_evaluate(source->event, interval);
    pmc__set_event_accumulate(source->event, interval, select_package, source, &accumulator);
    return pmc__set_event_finish(source->event, &accumulator);
}

static uint64_t get_report_value(struct pmc_value value)
{
    return value.status == PMC_NOT_COUNTED ? 0 : saturating_add(0, value.value);
}

/* The number of calls and joins, whose mean duration decides whether a slow sensor is exact. */
static uint64_t count_intervals(struct node_calls calls)
{
    return calls.finished + calls.finished_joins + calls.is_open;
}

static void fill_counts(const struct collector *collector, struct node_calls calls,
                        uint64_t child_interval_count, struct row *row)
{
    const struct recorder *recorder = collector->recorder;
    struct interval inclusive_sum = {.to = collector->scratch->inclusive->raw_counts,
                                     .skew_ns = ticks_to_ns(collector, calls.skew_ticks),
                                     .call_count = count_intervals(calls)};
    struct interval exclusive_sum = inclusive_sum;

    exclusive_sum.to = collector->scratch->exclusive->raw_counts;
    exclusive_sum.call_count += child_interval_count;
    for (size_t i = 0; i < recorder->source_count; i++) {
        struct column_source *source = &recorder->sources[i];
        struct pmc_value inclusive = evaluate_column(source, &inclusive_sum);
        struct pmc_value exclusive =
            source->event->is_gauge ? inclusive : evaluate_column(source, &exclusive_sum);
        row->counts[source->column] = (struct count){
            .value = get_report_value(inclusive),
            .self = get_report_value(exclusive),
            .coverage = inclusive.status == PMC_NOT_COUNTED ? 0 : (float)inclusive.coverage,
            .status = (uint8_t)inclusive.status,
            .self_status = (uint8_t)exclusive.status,
        };
    }
}

/* Adds the sums of the children of `node` to scratch->exclusive, and returns the number of their
 * intervals. */
static uint64_t add_children(const struct collector *collector, const region_node *node)
{
    const struct scratch_readings *scratch = collector->scratch;
    uint64_t interval_count = 0;

    for (const region_node *child = __atomic_load_n(&node->first_child, __ATOMIC_ACQUIRE); child;
         child = child->next_sibling) {
        interval_count += count_intervals(read_node(collector, child, scratch->inclusive));
        add_reading_interval(collector->recorder, scratch->exclusive, scratch->zero,
                             scratch->inclusive);
    }
    return interval_count;
}

/* Omits the waiting of nested regions, which the report derives from their kind and self time. */
static struct communication get_own_communication(const struct collector *collector,
                                                  const region_node *node)
{
    if (!node->overlap)
        return (struct communication){.sent_bytes = saturating_add(0, READ_ONCE(node->sent_bytes)),
                                      .received_bytes =
                                          saturating_add(0, READ_ONCE(node->received_bytes))};

    struct wait_totals sum;
    copy_unlocked(&sum, &node->overlap->sum, sizeof sum);
    return (struct communication){
        ticks_to_ns(collector, sum.mpi_ticks), ticks_to_ns(collector, sum.openmp_ticks),
        saturating_add(0, sum.sent_bytes), saturating_add(0, sum.received_bytes)};
}

/* Reads the children first, so that the later reading of `node` includes all of their counts. */
static void collect_node(const struct collector *collector, const region_node *node,
                         bool with_exclusive, struct row *row)
{
    const struct scratch_readings *scratch = collector->scratch;

    memset(scratch->exclusive, 0, collector->recorder->raw_reading_size);
    uint64_t child_interval_count = with_exclusive ? add_children(collector, node) : 0;
    struct node_calls calls = read_node(collector, node, scratch->inclusive);
    replace_with_difference(collector->recorder, scratch->exclusive, scratch->inclusive);

    row->open = calls.is_open && !calls.is_joined;
    row->calls = calls.finished + row->open;
    row->wall_ns = ticks_to_ns(collector, scratch->inclusive->ticks);
    row->self_ns = ticks_to_ns(collector, scratch->exclusive->ticks);
    row->communication = get_own_communication(collector, node);
    row->has_call_range = calls.finished > 0;
    if (row->has_call_range) {
        row->min_call_ns = ticks_to_ns(collector, (uint64_t)calls.min_ticks);
        row->max_call_ns = ticks_to_ns(collector, (uint64_t)calls.max_ticks);
    }
    fill_counts(collector, calls, child_interval_count, row);
}

void pmc__collect_node(struct recorder *recorder, const region_node *node, double ns_per_tick,
                       bool with_exclusive, struct row *row)
{
    collect_node(&(struct collector){recorder, &recorder->query_scratch, ns_per_tick}, node,
                 with_exclusive, row);
}

static bool register_node(struct report *report, region_node *node)
{
    long index = pmc__report_intern_region(report, node->parent->report_index, node->name,
                                           node->name_length);

    node->report_index = index < 0 ? 0 : (uint32_t)index;
    return index >= 0;
}

static region_node *get_newer_node(const region_node *node)
{
    return __atomic_load_n(&node->newer, __ATOMIC_ACQUIRE);
}

/* Oldest first, so that parents precede children and the report is in program order. */
bool pmc__collect_names(struct report *report, struct recorder *recorder)
{
    for (region_node *node; (node = get_newer_node(recorder->last_reported));
         recorder->last_reported = node)
        if (!register_node(report, node))
            return false;
    return true;
}

static enum region_kind get_region_kind(const region_node *node)
{
    static const char parallel_prefix[] = "omp parallel";
    uint8_t wait_kind = READ_ONCE(node->wait_kind);

    if (node->overlap)
        return REGION_OVERLAPPING;
    if (wait_kind)
        return wait_kind == PMC_WAIT_MPI ? REGION_MPI : REGION_OPENMP_WAIT;
    return strncmp(node->name, parallel_prefix, strlen(parallel_prefix)) == 0 ? REGION_OPENMP
                                                                              : REGION_USER;
}

bool pmc__collect_tree(struct report *report, struct recorder *recorder, double ns_per_tick,
                       struct thread *thread)
{
    struct collector collector = {recorder, &recorder->report_scratch, ns_per_tick};

    *thread = (struct thread){.tid = recorder->tid, .column_count = report->column_count};
    if (!pmc__collect_names(report, recorder))
        return false;
    for (const region_node *node = recorder->last_reported; node->parent; node = node->older)
        if (!pmc__report_add_row(report, thread))
            return false;
    /* Newest node into last row: children are read before parents, and rows are usually sorted. */
    size_t index = thread->row_count;
    for (const region_node *node = recorder->last_reported; node->parent; node = node->older) {
        struct row *row = pmc__report_get_row(thread, --index);
        row->region = node->report_index;
        collect_node(&collector, node, true, row);
        set_region_kind(report, row->region, get_region_kind(node));
    }
    pmc__report_sort_rows(report, thread);
    pmc__report_propagate_communication(report, thread);
    return true;
}

bool pmc__collect_has_parallel_region(const struct recorder *recorder)
{
    for (const region_node *node = &recorder->root; (node = get_newer_node(node));)
        if (get_region_kind(node) == REGION_OPENMP)
            return true;
    return false;
}

uint64_t pmc__collect_covered_ticks(struct recorder *recorder)
{
    struct collector collector = {recorder, &recorder->report_scratch};
    struct raw_reading *sum = recorder->report_scratch.exclusive;

    copy_unlocked(&sum->ticks, &recorder->paused_ticks, sizeof sum->ticks);
    add_children(&collector, &recorder->root);
    add_children(&collector, &recorder->overlap_root);
    return sum->ticks;
}

bool pmc__collect_open_call(const region_node *node, uint64_t *begin_ticks)
{
    for (int attempt = 0; attempt < MAX_OPEN_CALL_ATTEMPTS; attempt++) {
        seqcount_t seqcount = seqcount_read_begin(&node->seqcount);
        if (get_node_state(seqcount) == NODE_CLOSED)
            return false;
        bool was_paused = __atomic_load_n(&node->was_paused, __ATOMIC_ACQUIRE);
        copy_unlocked(begin_ticks, was_paused ? &node->begin_ticks : node->start,
                      sizeof *begin_ticks);
        if (seqcount_read_end(&node->seqcount) == seqcount)
            return true;
    }
    return false;
}

uint64_t pmc__collect_call_count(const struct recorder *recorder)
{
    uint64_t count = READ_ONCE(recorder->has_inherited_regions) + recorder->reset_calls;

    for (const region_node *node = &recorder->root; (node = get_newer_node(node));) {
        seqcount_t seqcount = seqcount_read_begin(&node->seqcount);
        uint64_t finished;
        copy_unlocked(&finished, &get_totals(node, seqcount)->second, sizeof finished);
        count +=
            finished + (get_node_state(seqcount) != NODE_CLOSED && !READ_ONCE(node->is_joined));
    }
    return count;
}
