/* Stores, sorts and merges the rows of threads. */
#include "count/count.h"
#include "report/report.h"
#include "util/compiler.h"

#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

static size_t get_row_size(const struct thread *thread)
{
    return sizeof(struct row) + thread->column_count * sizeof(struct count);
}

struct row *pmc__report_get_row(const struct thread *thread, size_t index)
{
    return (struct row *)(void *)(thread->rows + index * get_row_size(thread));
}

struct row *pmc__report_add_row(struct report *report, struct thread *thread)
{
    if (thread->row_count == thread->row_capacity) {
        size_t capacity = 2 * thread->row_capacity + 1, size;
        char *rows = ckd_mul(&size, capacity, get_row_size(thread))
                         ? nullptr
                         : pmc__heap_reallocate(report->heap, thread->rows, size);
        if (!rows) {
            pmc__report_fail_memory(report);
            return nullptr;
        }
        thread->rows = rows;
        thread->row_capacity = capacity;
    }

    struct row *row = pmc__report_get_row(thread, thread->row_count++);
    *row = (struct row){};
    for (size_t c = 0; c < thread->column_count; c++)
        row->counts[c] = (struct count){.status = PMC_NOT_COUNTED, .self_status = PMC_NOT_COUNTED};
    return row;
}

static uint8_t merge_statuses(enum pmc_status a, enum pmc_status b)
{
    return (uint8_t)get_sum_status(get_status_bit(a) | get_status_bit(b));
}

/* Whether the row has finished calls whose shortest and longest were not recorded. */
static bool lacks_call_range(const struct row *row)
{
    return !row->has_call_range && row->calls > row->open;
}

void pmc__report_add_times(struct row *into, const struct row *from)
{
    if (lacks_call_range(into) || lacks_call_range(from)) {
        into->has_call_range = false;
    } else if (from->has_call_range) {
        if (!into->has_call_range || from->min_call_ns < into->min_call_ns)
            into->min_call_ns = from->min_call_ns;
        if (!into->has_call_range || from->max_call_ns > into->max_call_ns)
            into->max_call_ns = from->max_call_ns;
        into->has_call_range = true;
    }
    into->open += from->open;
    into->calls = saturating_add(into->calls, from->calls);
    into->wall_ns = saturating_add(into->wall_ns, from->wall_ns);
    into->self_ns = saturating_add(into->self_ns, from->self_ns);
    add_communication(&into->communication, &from->communication);
}

static void merge_row(const struct report *report, size_t column_count, struct row *into,
                      const struct row *from)
{
    double weight =
        ((double)from->wall_ns + 1) / ((double)into->wall_ns + (double)from->wall_ns + 2);

    for (size_t c = 0; c < column_count; c++) {
        struct count *sum = &into->counts[c];
        const struct count *term = &from->counts[c];
        if (report->columns[c].domain != REPORT_DOMAIN_THREAD || report->columns[c].is_gauge) {
            if (sum->status == PMC_NOT_COUNTED || term->value > sum->value)
                *sum = *term;
            continue;
        }
        sum->value = saturating_add(sum->value, term->value);
        sum->self = saturating_add(sum->self, term->self);
        sum->coverage += (float)(weight * (double)(term->coverage - sum->coverage));
        sum->status = merge_statuses(sum->status, term->status);
        sum->self_status = merge_statuses(sum->self_status, term->self_status);
    }
    pmc__report_add_times(into, from);
}

static int compare_regions(const void *a, const void *b)
{
    return COMPARE(((const struct row *)a)->region, ((const struct row *)b)->region);
}

static int compare_rows(const void *a, const void *b, void *)
{
    return compare_regions(a, b);
}

static bool has_sorted_unique_rows(const struct thread *thread)
{
    for (size_t i = 1; i < thread->row_count; i++)
        if (pmc__report_get_row(thread, i - 1)->region >= pmc__report_get_row(thread, i)->region)
            return false;
    return true;
}

static void sort_and_merge_rows(const struct report *report, struct thread *thread)
{
    size_t size = get_row_size(thread), last = 0;

    pmc__heap_sort(thread->rows, thread->row_count, size, compare_rows, nullptr);
    for (size_t i = 1; i < thread->row_count; i++) {
        struct row *row = pmc__report_get_row(thread, i);
        if (row->region == pmc__report_get_row(thread, last)->region)
            merge_row(report, thread->column_count, pmc__report_get_row(thread, last), row);
        else
            memmove(pmc__report_get_row(thread, ++last), row, size);
    }
    thread->row_count = last + 1;
}

void pmc__report_sort_rows(const struct report *report, struct thread *thread)
{
    if (thread->row_count == 0)
        return;
    if (!has_sorted_unique_rows(thread))
        sort_and_merge_rows(report, thread);

    char *rows =
        pmc__heap_reallocate(report->heap, thread->rows, thread->row_count * get_row_size(thread));
    if (rows) {
        thread->rows = rows;
        thread->row_capacity = thread->row_count;
    }
}

const struct row *pmc__report_find_row(const struct thread *thread, uint32_t region)
{
    struct row key = {.region = region};

    if (thread->row_count == 0)
        return nullptr;
    return bsearch(&key, thread->rows, thread->row_count, get_row_size(thread), compare_regions);
}

/* A parent has a lower index than its children, so descending order completes each row before it is
 * added to its parent. */
void pmc__report_propagate_communication(const struct report *report, struct thread *thread)
{
    for (size_t i = thread->row_count; i--;) {
        struct row *row = pmc__report_get_row(thread, i);
        const struct region *region = &report->regions[row->region];
        struct communication self = {
            .mpi_wait_ns = region->kind == REGION_MPI ? row->self_ns : 0,
            .openmp_wait_ns = region->kind == REGION_OPENMP_WAIT ? row->self_ns : 0,
        };
        struct row *parent = (struct row *)pmc__report_find_row(thread, region->parent);
        add_communication(&row->communication, &self);
        if (parent)
            add_communication(&parent->communication, &row->communication);
    }
}

static bool copy_rows(struct report *report, struct thread *into, const struct thread *from)
{
    for (size_t i = 0; i < from->row_count; i++) {
        struct row *row = pmc__report_add_row(report, into);
        if (!row)
            return false;
        memcpy(row, pmc__report_get_row(from, i), get_row_size(from));
    }
    return true;
}

bool pmc__report_merge_thread(struct report *report, struct thread *into, const struct thread *from)
{
    struct thread sum = {.number = into->number,
                         .joined = (into->joined ?: 1) + 1,
                         .column_count = report->column_count};

    if (!copy_rows(report, &sum, into) || !copy_rows(report, &sum, from)) {
        pmc__heap_free(report->heap, sum.rows);
        return false;
    }
    pmc__report_sort_rows(report, &sum);
    pmc__heap_free(report->heap, into->rows);
    *into = sum;
    return true;
}
