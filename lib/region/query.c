/* Queries that a running program makes about its regions. */
#include "region/context.h"
#include "util/error.h"

#include <stdlib.h>

/* Takes the context lock. The report lists the events only after one attempt to open them. */
static const struct report *lock_events(void)
{
    struct region_context *context = pmc__context_lock(true);

    if (context && !context->has_attached_thread && !context->report.events)
        pmc__recorder_destroy(pmc__counters_open(context));
    return context ? &context->report : nullptr;
}

size_t pmc_region_event_count(void)
{
    const struct report *report = lock_events();
    size_t count = report ? json_array_size(report->events) : 0;

    pmc__context_unlock();
    return count;
}

const char *pmc_region_event_name(size_t index)
{
    const struct report *report = lock_events();
    const char *name = report && index < json_array_size(report->events)
                           ? pmc__report_get_event_name(report, index)
                           : nullptr;

    pmc__context_unlock();
    return name;
}

struct query {
    const char *const *path;
    size_t depth;
    unsigned flags;
    const region_node *node; /* if not null, the calling thread's node, used instead of `path` */
    struct thread *live_threads; /* each has one row for the requested region, or none */
    size_t live_count;
    struct entry *entries;
    size_t entry_count;
};

static void add_entry(struct query *query, const struct region_context *context,
                      const struct thread *thread, const struct row *row)
{
    if (row)
        query->entries[query->entry_count++] = (struct entry){get_process(context), thread, row};
}

/* `node` may be null. */
static bool add_node_row(const struct query *query, struct region_context *context,
                         struct recorder *recorder, const region_node *node, struct thread *thread)
{
    for (size_t i = 0; node && i < query->depth; i++)
        node = pmc__recorder_find_child(recorder, node, query->path[i], strlen(query->path[i]));
    struct row *row = node ? pmc__report_add_row(&context->query_report, thread) : nullptr;
    if (row)
        pmc__collect_node(recorder, node, pmc__context_get_ns_per_tick(context),
                          query->flags & PMC_REGION_EXCLUSIVE, row);
    return row || !node;
}

static bool add_live_thread(struct query *query, struct region_context *context,
                            struct recorder *recorder)
{
    struct thread *thread = &query->live_threads[query->live_count++];

    context->query_report.columns = context->report.columns;
    context->query_report.column_count = context->report.column_count;
    *thread = (struct thread){.column_count = context->report.column_count};
    pthread_mutex_lock(&recorder->mutex);
    bool ok = add_node_row(query, context, recorder, query->node ?: &recorder->root, thread) &&
              (query->depth != 1 || !READ_ONCE(recorder->overlap_root.first_child) ||
               add_node_row(query, context, recorder, &recorder->overlap_root, thread));
    pthread_mutex_unlock(&recorder->mutex);
    if (thread->row_count > 1)
        pmc__report_sort_rows(&context->query_report, thread);
    if (thread->row_count)
        add_entry(query, context, thread, pmc__report_get_row(thread, 0));
    return ok;
}

static void add_exited_threads(struct query *query, struct region_context *context)
{
    const struct process *process = get_process(context);
    const struct thread *unlisted[2];
    long region = 0;

    if (process->thread_count == 0)
        return;
    pmc__results_lock_allocating();
    for (size_t i = 0; i < query->depth && region >= 0; i++)
        region = pmc__report_lookup_region(&context->report, (uint32_t)region, query->path[i]);
    pmc__results_unlock();
    if (region <= 0)
        return;
    for (size_t i = 0; i < process->thread_count; i++)
        add_entry(query, context, &process->threads[i],
                  pmc__report_find_row(&process->threads[i], (uint32_t)region));
    for (size_t count = pmc__exited_find_unlisted(context, (uint32_t)region, unlisted); count--;)
        add_entry(query, context, unlisted[count], pmc__report_get_row(unlisted[count], 0));
}

static bool add_all_threads(struct query *query, struct region_context *context)
{
    size_t capacity = context->recorder_count + 1;
    struct recorder *recorder;

    query->live_threads = calloc(capacity, sizeof *query->live_threads);
    query->entries =
        calloc(capacity + get_process(context)->thread_count + 2, sizeof *query->entries);
    if (!query->live_threads || !query->entries)
        return false;
    add_exited_threads(query, context);
    TAILQ_FOREACH (recorder, &context->recorders, link)
        if (!add_live_thread(query, context, recorder))
            return false;
    return true;
}

static bool update_summary(struct region_context *context)
{
    if (context->is_summary_valid)
        return true;
    pmc__results_lock();
    pmc__summary_close(&context->summary);
    context->is_summary_valid = pmc__summary_open_unindexed(&context->summary, &context->report);
    pmc__results_unlock();
    return context->is_summary_valid;
}

static void copy_values(const struct summary *summary, bool exclusive, struct pmc_value *values)
{
    for (size_t i = 0; i < summary->event_count; i++) {
        const struct event_total *total = &summary->total.events[i];
        struct count_value event_value = exclusive ? total->self : total->all;
        values[i] = (struct pmc_value){
            .value = event_value.status == PMC_NOT_COUNTED ? PMC_NO_VALUE : event_value.value,
            .status = event_value.status,
            .coverage = total->coverage,
            .source = "",
        };
    }
}

static int sum_entries(const struct query *query, struct region_context *context,
                       struct pmc_region_totals *totals, struct pmc_value *values, size_t n)
{
    bool exclusive = query->flags & PMC_REGION_EXCLUSIVE;

    if (query->entry_count == 0)
        return pmc__fail(PMC_ENAME, "pmc_region_read: no region \"%.200s\" has begun at 'path'%s",
                         query->path[query->depth - 1],
                         query->flags & PMC_REGION_ALL_THREADS ? "" : " on this thread");
    if (!update_summary(context))
        return pmc__fail_memory();
    if (values && n < context->summary.event_count)
        return pmc__fail(PMC_EINVAL, "pmc_region_read: n is %zu, but regions count %zu events", n,
                         context->summary.event_count);

    const struct total *total =
        pmc__summary_sum(&context->summary, (struct entries){query->entries, query->entry_count});
    if (totals)
        *totals =
            (struct pmc_region_totals){total->calls, exclusive ? total->self_ns : total->wall_ns};
    if (values)
        copy_values(&context->summary, exclusive, values);
    return 0;
}

static int run_query(struct query query, struct pmc_region_totals *totals, struct pmc_value *values,
                     size_t n)
{
    struct region_context *context = pmc__context_lock(false);
    struct recorder *recorder = pmc__region_thread_get_recorder();
    bool all_threads = query.flags & PMC_REGION_ALL_THREADS;
    struct thread calling_thread;
    struct entry calling_entry;

    if (!all_threads) {
        query.live_threads = &calling_thread;
        query.entries = &calling_entry;
    }
    bool ok = all_threads ? !context || add_all_threads(&query, context)
                          : !recorder || add_live_thread(&query, context, recorder);
    int result = ok ? sum_entries(&query, context, totals, values, n) : pmc__fail_memory();

    for (size_t i = 0; i < query.live_count; i++)
        free(query.live_threads[i].rows);
    if (all_threads) {
        free(query.live_threads);
        free(query.entries);
    }
    pmc__context_unlock();
    return result;
}

static const region_node *find_open_region(const char *name)
{
    const region_node *node = pmc__region_thread_get_recorder() ? pmc_region_here() : nullptr;

    while (name && node && !(node->name && strcmp(node->name, name) == 0))
        node = node->parent;
    return node;
}

int pmc_region_read(const char *const *path, size_t depth, unsigned flags,
                    struct pmc_region_totals *totals, struct pmc_value *values, size_t n)
{
    struct query query = {.path = path, .depth = depth, .flags = flags};
    bool is_valid_path = path ? depth > 0 : depth == 0 && !(flags & PMC_REGION_ALL_THREADS);

    for (size_t i = 0; is_valid_path && i < depth; i++)
        is_valid_path = path[i] != nullptr;
    if (flags & PMC_REGION_OPEN)
        is_valid_path &= depth == 1 && !(flags & PMC_REGION_ALL_THREADS);
    if (!is_valid_path ||
        flags & ~(unsigned)(PMC_REGION_ALL_THREADS | PMC_REGION_EXCLUSIVE | PMC_REGION_OPEN))
        return pmc__fail(PMC_EINVAL,
                         "pmc_region_read: 'path' must hold 'depth' (%zu) names, and 'flags' (%#x) "
                         "must be of enum pmc_region_flag and valid for that path",
                         depth, flags);
    if (!path || flags & PMC_REGION_OPEN)
        query = (struct query){.node = find_open_region(path ? *path : nullptr), .flags = flags};
    if (!path && !query.node)
        return pmc__fail_static(PMC_ESTATE, "pmc_region_read: no region is open on this thread");
    if (flags & PMC_REGION_OPEN && !query.node)
        return pmc__fail(PMC_ENAME, "pmc_region_read: no region \"%.200s\" is open on this thread",
                         *path);
    return run_query(query, totals, values, n);
}
