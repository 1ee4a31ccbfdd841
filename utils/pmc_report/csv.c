/* Prints a CSV record with unrounded counts for each region, or for each of its ranks, threads
 * or hosts. */
#include "format.h"
#include "run.h"

#include <inttypes.h>
#include <string.h>

/* The scope has its own column, so that the title is that of version 0.1. */
static void print_event_title(const struct summary *summary, FILE *out, size_t event,
                              const char *suffix)
{
    const char *label = get_event_label(summary->report, event);
    char *scope_suffix = tool_format(" (%s)", pmc__report_get_scope_name(summary->domains[event]));
    const char *scope = strstr(label, scope_suffix);
    char *title = tool_format("%.*s%s", (int)(scope ? (size_t)(scope - label) : strlen(label)),
                              label, suffix);

    write_csv_field(out, ",", title);
    free(title);
    free(scope_suffix);
}

/* Prints the title or the value of a column for each event and metric that has a scope. */
static void print_scopes(const struct summary *summary, FILE *out, bool is_header)
{
    for (size_t e = 0; e < summary->event_count; e++) {
        const char *scope = pmc__report_get_scope_name(summary->domains[e]);
        if (*scope && is_header)
            print_event_title(summary, out, e, " scope");
        else if (*scope)
            write_csv_field(out, ",", scope);
    }
    for (size_t m = 0; m < summary->metric_count; m++) {
        const char *scope = get_item_string(summary->report->metrics, m, "scope");
        char *title =
            *scope && is_header
                ? tool_format("%s scope", get_item_string(summary->report->metrics, m, "name"))
                : nullptr;
        if (*scope)
            write_csv_field(out, ",", title ?: scope);
        free(title);
    }
    fputc('\n', out);
}

static void print_header(const struct summary *summary, const struct view *view)
{
    static const char *const suffixes[] = {"", " status", " coverage", nullptr};
    static const char *const id_titles[] = {[BREAKDOWN_NONE] = "",
                                            [BREAKDOWN_RANK] = ",rank,pid",
                                            [BREAKDOWN_THREAD] = ",rank,pid,thread",
                                            [BREAKDOWN_HOST] = ",host"};

    fputs("region", view->out);
    fputs(id_titles[view->breakdown], view->out);
    fputs(",calls,wall_ns,self_ns,threads,min_ns,mean_ns,max_ns,imbalance_percent,slowest",
          view->out);
    for (size_t e = 0; e < summary->event_count; e++)
        for (size_t i = 0; suffixes[i]; i++)
            print_event_title(summary, view->out, e, suffixes[i]);
    for (size_t m = 0; m < summary->metric_count; m++)
        write_csv_field(view->out, ",", get_item_string(summary->report->metrics, m, "name"));
    fputs(",min_call_ns,max_call_ns,share_percent,imbalance_share_percent,wait_ns,mpi_wait_ns,"
          "openmp_wait_ns,sent_bytes,received_bytes,end,incomplete",
          view->out);
    print_scopes(summary, view->out, true);
}

static void print_ids(const struct view *view, const struct entry *entry)
{
    if (view->breakdown == BREAKDOWN_HOST) {
        write_csv_field(view->out, ",", get_host_name(entry->process));
        return;
    }
    fprintf(view->out, entry->process->rank == NO_RANK ? "," : ",%lld", entry->process->rank);
    fprintf(view->out, ",%lld", entry->process->pid);
    if (view->breakdown == BREAKDOWN_THREAD)
        fprintf(view->out, ",%lld", entry->thread->number);
}

static void print_record(struct run *run, const struct view *view, const char *path,
                         struct entries entries, struct ending ending)
{
    struct summary *summary = &run->summary;
    struct region_stats stats = compute_region_stats(
        run, entries, view->breakdown == BREAKDOWN_NONE ? run->process_count : 0);
    const struct communication *communication = &stats.total->communication;
    FILE *out = view->out;

    write_csv_field(out, "", path);
    if (view->breakdown != BREAKDOWN_NONE)
        print_ids(view, entries.items);
    fprintf(out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%zu,%" PRIu64 ",%.0f,%" PRIu64 ",%.2f,",
            stats.total->calls, stats.total->wall_ns, stats.total->self_ns, entries.count,
            stats.times.min, stats.times.mean, stats.times.max, stats.imbalance_percent);
    if (has_imbalance(&stats)) {
        char *slowest = format_thread(summary->report, stats.work.max_entry->process,
                                      stats.work.max_entry->thread);
        write_csv_field(out, "", slowest);
        free(slowest);
    }
    for (size_t e = 0; e < summary->event_count; e++) {
        struct count_value count = select_count(view, &stats.total->events[e]);
        fprintf(out, count.status == PMC_NOT_COUNTED ? "," : ",%" PRIu64, count.value);
        fprintf(out, ",%s,%.6g", pmc_status_name(count.status), stats.total->events[e].coverage);
    }
    for (size_t m = 0; m < summary->metric_count; m++) {
        struct pmc_metric_value value = pmc__summary_get_metric(summary, m, view->exclusive);
        fprintf(out, value.status == PMC_NOT_COUNTED ? "," : ",%.6g", value.value);
    }
    fprintf(out, stats.total->has_call_range ? ",%" PRIu64 ",%" PRIu64 : ",,",
            stats.total->min_call_ns, stats.total->max_call_ns);
    fprintf(out, ",%.2f,%.2f,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64,
            select_share(view, &stats), stats.imbalance_share, get_wait_ns(communication),
            communication->mpi_wait_ns, communication->openmp_wait_ns, communication->sent_bytes,
            communication->received_bytes);
    write_csv_field(out, ",", ending.causes);
    fputs(ending.is_incomplete ? ",true" : ",false", out);
    print_scopes(summary, out, false);
}

void print_csv(struct run *run, const struct view *view)
{
    const struct report *report = &run->report;
    bool is_by_process = view->breakdown == BREAKDOWN_RANK || view->breakdown == BREAKDOWN_THREAD;
    size_t ending_count = is_by_process ? report->process_count : 1;
    struct ending *endings = TOOL_ALLOCATE(struct ending, ending_count);
    struct node_list nodes = list_nodes(run, view);

    /* A total has the ending of all processes: one that is incomplete may have lost the region. */
    for (size_t p = 0; p < ending_count; p++)
        endings[p] = is_by_process ? describe_ending(&report->processes[p], 1)
                                   : describe_ending(report->processes, report->process_count);
    print_header(&run->summary, view);
    for (const struct node *node = nodes.items; node < nodes.items + nodes.count; node++) {
        struct entries entries = get_node_entries(run, node);
        char *path =
            view->is_flat ? tool_format("%s", node->name) : format_path(report, *node->regions);
        if (view->breakdown == BREAKDOWN_NONE)
            print_record(run, view, path, entries, *endings);
        order_for_breakdown(entries, view->breakdown);
        while (view->breakdown != BREAKDOWN_NONE && entries.count) {
            struct entries group = pop_breakdown_group(&entries, view->breakdown);
            print_record(run, view, path, group,
                         endings[is_by_process ? group.items->process - report->processes : 0]);
        }
        free(path);
    }
    for (size_t p = 0; p < ending_count; p++)
        free(endings[p].causes);
    free(endings);
    free_nodes(&nodes);
}
