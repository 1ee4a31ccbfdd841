/* At MPI_Finalize, the ranks write their reports as one, without sending rows to be parsed:
 *
 * 1. They agree on the schema, which is the union of their events, metrics, columns and regions.
 * 2. They reduce the totals and distributions of each region to rank 0.
 * 3. Each renders its pieces of the file, and a prefix sum gives their offsets.
 *
 * If any step fails, each rank writes a separate report at exit, as without this library. */
#include "report/partial.h"
#include "tree.h"
#include "util/hash.h"

#include <limits.h>
#include <pmcapi/region.h>
#include <stdlib.h>
#include <string.h>

struct merge {
    struct tree tree;
    struct report report; /* the job's schema, and this process */
    struct summary summary;
    void *partials;
    const char *error;
};

static void parse_report(struct merge *merge, struct report *report, struct buffer json)
{
    if (!merge->tree.ok || pmc__report_parse(report, json.data, json.length))
        return;
    merge->tree.ok = false;
    memmove(merge->report.error, report->error, sizeof report->error);
    merge->error = merge->report.error;
}

static struct buffer exchange_schema(struct merge *merge, struct buffer own_json)
{
    struct tree *tree = &merge->tree;
    struct report subtree = {};
    struct buffer schema = {};

    parse_report(merge, &subtree, own_json);
    for (int i = 0; i < tree->child_count; i++) {
        struct buffer received = pmc__mpi_receive(tree, get_child(tree, i), 0);
        parse_report(merge, &subtree, received);
        free(received.data);
    }
    if (tree->ok)
        schema.data =
            pmc__mpi_check_memory(tree, pmc__report_render_schema(&subtree, &schema.length));
    pmc__report_free(&subtree);
    if (tree->rank != 0)
        pmc__mpi_send(tree, get_parent(tree), schema.data, schema.length);
    pmc__mpi_broadcast(tree, &schema);
    return schema;
}

/* Afterwards, all ranks have the same indexes for events, columns and regions. */
static bool load_report(struct merge *merge, struct buffer own_json)
{
    struct buffer schema = exchange_schema(merge, own_json);

    parse_report(merge, &merge->report, schema);
    free(schema.data);
    parse_report(merge, &merge->report, own_json);
    merge->tree.ok = merge->tree.ok && pmc__summary_open(&merge->summary, &merge->report);
    return pmc__mpi_agree_on_success(&merge->tree);
}

static void align_clock(struct merge *merge)
{
    const char *trace = secure_getenv("PMC_TRACE");

    if (pmc__mpi_agree(merge->tree.comm, !trace || strcmp(trace, "1") != 0))
        return;

    struct clock_offset clock = pmc__mpi_measure_clock_offset(&merge->tree);
    json_t *metadata = merge->report.processes->metadata;
    merge->tree.ok &=
        json_object_set_new(metadata, "clock_offset_ns", json_integer(clock.offset_ns)) == 0 &&
        json_object_set_new(metadata, "clock_error_ns", json_integer(clock.error_ns)) == 0;
}

/* A color has 31 bits, so two splits are needed to make a collision of host names improbable. */
static MPI_Comm split_by_host(const struct merge *merge)
{
    const char *host = get_json_string(merge->report.processes->metadata, "host");
    MPI_Comm comms[3] = {merge->tree.comm, MPI_COMM_NULL, MPI_COMM_NULL};

    for (size_t i = 0; i < 2 && comms[i] != MPI_COMM_NULL; i++)
        if (PMPI_Comm_split(comms[i], (int)(hash_child(i, host, strlen(host)) & INT_MAX), 0,
                            &comms[i + 1]) != MPI_SUCCESS)
            comms[i + 1] = MPI_COMM_NULL;
    if (comms[1] != MPI_COMM_NULL)
        PMPI_Comm_free(&comms[1]);
    return comms[2];
}

static void update_maxima(const struct report *report, struct row *maxima, const struct row *row,
                          size_t column_count)
{
    for (size_t c = 0; c < column_count; c++)
        pmc__partial_update_maximum(&report->columns[c], &maxima->counts[c], &row->counts[c]);
}

static void add_host_rows(void *into, const void *from, const void *context)
{
    const struct report *report = context;
    struct thread sum = {.column_count = report->column_count, .rows = into}, term = sum;

    term.rows = (char *)from;
    for (size_t r = 0; r < report->region_count; r++)
        update_maxima(report, pmc__report_get_row(&sum, r), pmc__report_get_row(&term, r),
                      report->column_count);
}

static bool has_host_counters(const struct report *report)
{
    for (size_t c = 0; c < report->column_count; c++)
        if (is_shared_by_host(report->columns[c].domain))
            return true;
    return false;
}

/* Gives `maxima` a row for each region. Returns true on the lowest rank of each host, where the
 * rows are then the maxima over the host's threads. */
static bool reduce_on_host(struct merge *merge, struct thread *maxima)
{
    struct report *report = &merge->report;
    MPI_Comm comm = split_by_host(merge);

    merge->tree.ok &= comm != MPI_COMM_NULL;
    if (!pmc__mpi_agree_on_success(&merge->tree))
        return false;

    struct tree host = pmc__mpi_make_tree(comm);
    for (uint32_t r = 0; host.ok && r < report->region_count; r++) {
        struct row *row = pmc__mpi_check_memory(&host, pmc__report_add_row(report, maxima));
        struct entries entries = pmc__summary_get_entries(&merge->summary, r);
        for (size_t i = 0; row && i < entries.count; i++)
            update_maxima(report, row, entries.items[i].row, entries.items[i].thread->column_count);
    }
    size_t length =
        host.ok ? (size_t)((char *)pmc__report_get_row(maxima, maxima->row_count) - maxima->rows)
                : 0;
    pmc__mpi_reduce(&host, maxima->rows, length, add_host_rows, report);
    PMPI_Comm_free(&comm);
    merge->tree.ok &= host.ok;
    return host.rank == 0;
}

static void add_partials(void *into, const void *from, const void *context)
{
    const struct summary *summary = context;

    for (size_t r = 0; r < summary->report->region_count; r++)
        pmc__partial_add(summary, get_partial(summary, into, r), get_partial(summary, from, r));
}

static void reduce_totals(struct merge *merge)
{
    struct summary *summary = &merge->summary;
    size_t region_count = merge->report.region_count;
    struct thread maxima = {.column_count = merge->report.column_count};
    bool has_maxima = has_host_counters(&merge->report) && reduce_on_host(merge, &maxima);

    merge->partials =
        pmc__mpi_check_memory(&merge->tree, calloc(region_count, get_partial_size(summary)));
    for (uint32_t r = 0; merge->tree.ok && r < region_count; r++)
        pmc__partial_compute(summary, r, has_maxima ? pmc__report_get_row(&maxima, r) : nullptr,
                             get_partial(summary, merge->partials, r));
    free(maxima.rows);
    pmc__mpi_reduce(&merge->tree, merge->partials, region_count * get_partial_size(summary),
                    add_partials, summary);
}

/* Sets counts[i] to the number of this rank's entries in the region of section i. */
static void count_entries(const struct merge *merge, uint64_t *counts)
{
    for (uint32_t r = 0; (r = pmc__report_next_region(&merge->report, r));)
        *counts++ = pmc__summary_get_entries(&merge->summary, r).count;
    *counts = 1; /* the process */
}

/* The first element of an array has no comma before it. */
static void erase_first_commas(struct pieces *pieces, const uint64_t *preceding_counts)
{
    char *piece = pieces->data;

    for (size_t i = 0; i < pieces->count; piece += pieces->lengths[i++])
        if (pieces->lengths[i] && preceding_counts[i] == 0)
            *piece = ' ';
}

static bool write_report(struct merge *merge)
{
    struct tree *tree = &merge->tree;
    size_t count = get_section_count(&merge->report);
    /* The lengths; the offsets; and the numbers of entries of lower ranks. */
    uint64_t *lengths = pmc__mpi_check_memory(tree, calloc(3 * count, sizeof *lengths));
    struct pieces pieces = {.count = count, .lengths = lengths};
    uint64_t *sums = lengths ? lengths + count : nullptr, size = 0;

    if (tree->ok)
        pieces.data = pmc__mpi_check_memory(
            tree, pmc__report_render_pieces(&merge->summary,
                                            tree->rank == 0 ? merge->partials : nullptr, lengths));
    if (pieces.data) {
        memcpy(sums, lengths, count * sizeof *lengths);
        count_entries(merge, sums + count);
    }
    pmc__mpi_scan(tree, sums, 2 * count, count);
    if (tree->ok && pieces.data) {
        pieces.offsets = sums;
        size = sums[count - 1] + lengths[count - 1];
        if (tree->rank != 0)
            erase_first_commas(&pieces, sums + count);
    }
    bool ok = pmc__mpi_write_pieces(tree, &pieces, size, &merge->error);
    free(pieces.data);
    free(lengths);
    return ok;
}

static bool merge_reports(struct merge *merge, struct buffer own_json)
{
    if (!load_report(merge, own_json))
        return false;
    if (merge->report.region_count == 0) {
        if (merge->tree.rank == 0)
            fputs("pmcapi: no rank began a region, so there is no report\n", stderr);
        return true;
    }
    align_clock(merge);
    reduce_totals(merge);
    return write_report(merge);
}

/* A receive that the program has left pending cannot match messages on the duplicate. */
static void merge_on_duplicate(struct buffer own_json)
{
    MPI_Request request;
    MPI_Comm comm;

    if (!pmc__mpi_wait(PMPI_Comm_idup(MPI_COMM_WORLD, &comm, &request), &request))
        return;

    struct merge merge = {.tree = pmc__mpi_make_tree(comm),
                          .error = "out of memory, or MPI failed"};
    pmc__mpi_check_memory(&merge.tree, own_json.data);
    bool ok = merge_reports(&merge, own_json);
    if (ok && merge.tree.rank != 0)
        pmc_region_deliver(nullptr, 0);
    if (!ok && merge.tree.rank == 0)
        fprintf(stderr, "pmcapi: cannot merge the ranks (%s); each writes its own report\n",
                merge.error);
    pmc__summary_close(&merge.summary);
    pmc__report_free(&merge.report);
    free(merge.partials);
    PMPI_Comm_free(&comm);
}

void pmc__mpi_merge_ranks(int rank, int rank_count)
{
    struct buffer own_json = {};

    pmc_region_export(rank, rank_count, &own_json.data, &own_json.length);
    if (pmc__mpi_agree(MPI_COMM_WORLD, true))
        merge_on_duplicate(own_json);
    free(own_json.data);
}
