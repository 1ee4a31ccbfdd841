/* Stores the rows of exited threads. To bound memory, only the first MAX_LISTED_THREADS keep all of
 * their rows. Later rows are summed, except that each region keeps that of its slowest thread. */
#include "region/context.h"

#include <sys/param.h>

constexpr size_t MAX_LISTED_THREADS = 1024;

struct unlisted_region {
    uint64_t max_wall_ns; /* of all exited threads that called the region */
    /* Each has one row or none. slowest.number identifies the thread, because tids are reused. */
    struct thread slowest, sum;
};

static bool reserve_regions(struct region_context *context)
{
    struct unlisted_threads *unlisted = &context->unlisted;
    size_t old_capacity = unlisted->region_capacity, capacity = 2 * context->report.region_count;

    if (context->report.region_count <= old_capacity)
        return true;
    struct unlisted_region *regions =
        pmc__heap_reallocate(&context->heap, unlisted->regions, capacity * sizeof *regions);
    if (!regions)
        return false;
    memset(regions + old_capacity, 0, (capacity - old_capacity) * sizeof *regions);
    unlisted->regions = regions;
    unlisted->region_capacity = capacity;
    return true;
}

static void find_listed_maxima(struct region_context *context)
{
    const struct process *process = get_process(context);

    for (size_t t = 0; t < process->thread_count; t++) {
        for (size_t i = 0; i < process->threads[t].row_count; i++) {
            const struct row *row = pmc__report_get_row(&process->threads[t], i);
            uint64_t *max_wall_ns = &context->unlisted.regions[row->region].max_wall_ns;
            *max_wall_ns = MAX(*max_wall_ns, row->calls ? row->wall_ns : 0);
        }
    }
}

/* `source` has one row, which may have fewer columns than `thread`. */
static bool append_row(struct report *report, struct thread *thread, const struct thread *source)
{
    struct row *row = pmc__report_add_row(report, thread);

    if (row)
        memcpy(row, source->rows, sizeof *row + source->column_count * sizeof *row->counts);
    return row != nullptr;
}

/* `source` has one row. */
static bool store_row(struct region_context *context, const struct thread *source)
{
    const struct row *row = pmc__report_get_row(source, 0);
    struct unlisted_region *region = &context->unlisted.regions[row->region];
    struct report *report = &context->report;

    if (!row->calls || row->wall_ns <= region->max_wall_ns)
        return pmc__report_merge_thread(report, &region->sum, source);
    if (region->slowest.row_count &&
        !pmc__report_merge_thread(report, &region->sum, &region->slowest))
        return false;
    pmc__heap_free(&context->heap, region->slowest.rows);
    region->slowest = (struct thread){
        .number = source->number, .tid = source->tid, .column_count = report->column_count};
    region->max_wall_ns = row->wall_ns;
    return append_row(report, &region->slowest, source);
}

static bool store_unlisted(struct region_context *context, const struct thread *thread)
{
    struct thread source = *thread;

    if (!reserve_regions(context))
        return false;
    if (context->unlisted.thread_count == 0)
        find_listed_maxima(context);
    source.number = context->unlisted.thread_count++;
    source.row_count = 1;
    for (size_t i = 0; i < thread->row_count; i++) {
        source.rows = (char *)pmc__report_get_row(thread, i);
        if (!store_row(context, &source))
            return false;
    }
    return true;
}

bool pmc__exited_store(struct region_context *context, struct thread *thread)
{
    struct process *process = get_process(context);

    if (process->thread_count == MAX_LISTED_THREADS)
        return store_unlisted(context, thread);
    struct thread *stored = pmc__report_add_thread(&context->report, process);
    if (stored) {
        *stored = *thread;
        thread->rows = nullptr;
    }
    return stored != nullptr;
}

size_t pmc__exited_get_max_unlisted(const struct region_context *context)
{
    return 1 + (size_t)MIN((json_int_t)context->unlisted.region_capacity,
                           context->unlisted.thread_count);
}

/* By thread, and then by region. */
static int compare_slowest(const void *a, const void *b, void *)
{
    const struct thread *first = *(const struct thread *const *)a;
    const struct thread *second = *(const struct thread *const *)b;

    return COMPARE(first->number, second->number) ?: COMPARE(first, second);
}

/* Joins the rows of `slowest` that belong to the same thread. */
static bool group_slowest(struct report *report, const struct thread **slowest, size_t row_count,
                          struct thread *threads, size_t *count)
{
    pmc__heap_sort((void *)slowest, row_count, sizeof *slowest, compare_slowest, nullptr);
    for (size_t i = 0; i < row_count; i++) {
        if (i == 0 || slowest[i]->number != slowest[i - 1]->number)
            threads[(*count)++] =
                (struct thread){.tid = slowest[i]->tid, .column_count = report->column_count};
        if (!append_row(report, &threads[*count - 1], slowest[i]))
            return false;
    }
    return true;
}

bool pmc__exited_get_unlisted(struct region_context *context, struct thread *threads, size_t *count)
{
    const struct unlisted_threads *unlisted = &context->unlisted;
    struct thread sum = {.column_count = context->report.column_count};
    size_t slowest_count = 0;

    *count = 0;
    if (unlisted->thread_count == 0)
        return true;
    const struct thread **slowest = (const struct thread **)pmc__heap_allocate(
        &context->heap, (unlisted->region_capacity + 1) * sizeof *slowest);
    bool ok = slowest != nullptr;
    for (size_t r = 0; ok && r < unlisted->region_capacity; r++) {
        const struct unlisted_region *region = &unlisted->regions[r];
        if (region->slowest.row_count)
            slowest[slowest_count++] = &region->slowest;
        ok = !region->sum.row_count || append_row(&context->report, &sum, &region->sum);
    }
    ok = ok && group_slowest(&context->report, slowest, slowest_count, threads, count);
    sum.joined = MAX(1, unlisted->thread_count - (json_int_t)*count);
    if (sum.rows)
        threads[(*count)++] = sum;
    pmc__heap_free(&context->heap, (void *)slowest);
    return ok;
}

size_t pmc__exited_find_unlisted(const struct region_context *context, uint32_t region,
                                 const struct thread *threads[static 2])
{
    size_t count = 0;

    if (region >= context->unlisted.region_capacity)
        return 0;
    const struct unlisted_region *stored = &context->unlisted.regions[region];
    if (stored->slowest.row_count)
        threads[count++] = &stored->slowest;
    if (stored->sum.row_count)
        threads[count++] = &stored->sum;
    return count;
}
