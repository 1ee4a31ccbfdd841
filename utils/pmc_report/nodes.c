/* Selects and orders the lines of a view: --depth, --flat, --sort, --top and --by. */
#include "format.h"
#include "run.h"
#include "util/compiler.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* An event's or a metric's column follows these, in that order. */
enum sort_column {
    SORT_REGION,
    SORT_CALLS,
    SORT_TIME,
    SORT_SHARE,
    SORT_SELF,
    SORT_WAIT,
    SORT_IMBALANCE,
    SORT_THREADS,
    SORT_SENT,
    SORT_RECEIVED,
    SORT_FIRST_EVENT,
};

static const char *const column_names[SORT_FIRST_EVENT] = {
    "region", "calls", "time", "share", "self", "wait", "imbalance", "threads", "sent", "received"};

/* A node while the list is built. Element 0 is the root; as a child or sibling, 0 means none. */
struct candidate {
    struct node node;
    uint32_t parent, first_child, next_sibling;
    double key;
    bool is_shown;
};

struct builder {
    struct run *run;
    const struct view *view;
    struct candidate *candidates;
    uint32_t count;  /* of the candidates after the root */
    uint32_t *order; /* their indexes */
    size_t column;
};

uint32_t find_next_visible(const struct report *report, const struct view *view, uint32_t region)
{
    do
        region = pmc__report_next_region(report, region);
    while (region && report->regions[region].depth > view->max_depth);
    return region;
}

static size_t find_column(const struct summary *summary, const char *name)
{
    size_t first_metric = SORT_FIRST_EVENT + summary->event_count;
    char *names = nullptr;

    for (size_t c = 0; c < first_metric + summary->metric_count; c++) {
        const char *candidate = c < SORT_FIRST_EVENT ? column_names[c]
                                : c < first_metric   ? summary->event_names[c - SORT_FIRST_EVENT]
                                                     : get_item_string(summary->report->metrics,
                                                                       c - first_metric, "name");
        if (strcasecmp(candidate, name) == 0) {
            free(names);
            return c;
        }
        tool_append_format(&names, c ? ", %s" : "%s", candidate);
    }
    tool_fail("--sort: the report has no column \"%s\"; it has %s", name, names);
}

void check_sort_column(const struct run *run, const char *name)
{
    find_column(&run->summary, name);
}

/* A value that was not counted sorts last. */
static double compute_key(struct run *run, const struct view *view, const struct node *node,
                          size_t column)
{
    struct entries entries = get_node_entries(run, node);
    struct region_stats stats = compute_region_stats(run, entries, run->process_count);
    const double keys[SORT_FIRST_EVENT] = {
        [SORT_CALLS] = (double)stats.total->calls,
        [SORT_TIME] = (double)stats.time_ns,
        [SORT_SHARE] = select_share(view, &stats),
        [SORT_SELF] = (double)stats.self_ns,
        [SORT_WAIT] = stats.wait_percent,
        [SORT_IMBALANCE] = stats.imbalance_share,
        [SORT_THREADS] = (double)entries.count,
        [SORT_SENT] = (double)stats.total->communication.sent_bytes,
        [SORT_RECEIVED] = (double)stats.total->communication.received_bytes,
    };

    if (column < SORT_FIRST_EVENT)
        return keys[column];
    column -= SORT_FIRST_EVENT;
    if (column < run->summary.event_count) {
        struct count_value count = select_count(view, &stats.total->events[column]);
        return count.status == PMC_NOT_COUNTED ? -1 : (double)count.value;
    }
    struct pmc_metric_value value =
        pmc__summary_get_metric(&run->summary, column - run->summary.event_count, view->exclusive);
    return value.status == PMC_NOT_COUNTED ? (double)-INFINITY : value.value;
}

static int compare_region_names(const void *a, const void *b, void *report)
{
    const struct region *regions = ((struct report *)report)->regions;
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;

    return strcmp(regions[first].name, regions[second].name) ?: COMPARE(first, second);
}

/* Fills `regions`, to which the candidates then point. */
static void add_candidates(struct builder *builder, uint32_t *regions)
{
    struct report *report = &builder->run->report;
    uint32_t *candidate_indexes = TOOL_ALLOCATE(uint32_t, report->region_count);
    bool is_flat = builder->view->is_flat;
    size_t region_count = 0;

    for (uint32_t r = 0; (r = find_next_visible(report, builder->view, r));)
        regions[region_count++] = r;
    if (is_flat)
        qsort_r(regions, region_count, sizeof *regions, compare_region_names, report);
    for (size_t i = 0; i < region_count; i++) {
        const struct region *region = &report->regions[regions[i]];
        struct node *last = &builder->candidates[builder->count].node;
        if (is_flat && i > 0 && strcmp(last->name, region->name) == 0) {
            last->region_count++;
            continue;
        }
        builder->order[builder->count] = builder->count + 1;
        candidate_indexes[regions[i]] = ++builder->count;
        builder->candidates[builder->count] = (struct candidate){
            .node = {region->name, is_flat ? 1 : region->depth, &regions[i], 1},
            .parent = is_flat ? 0 : candidate_indexes[region->parent],
            .is_shown = !builder->view->top_count,
        };
    }
    free(candidate_indexes);
}

static int compare_candidates(const void *a, const void *b, void *context)
{
    const struct builder *builder = context;
    const struct candidate *first = &builder->candidates[*(const uint32_t *)a];
    const struct candidate *second = &builder->candidates[*(const uint32_t *)b];

    return (builder->column == SORT_REGION ? strverscmp(first->node.name, second->node.name)
                                           : COMPARE(second->key, first->key))
               ?: COMPARE(first, second);
}

static void sort_candidates(struct builder *builder)
{
    const struct view *view = builder->view;

    builder->column =
        view->sort_column ? find_column(&builder->run->summary, view->sort_column) : SORT_SHARE;
    for (uint32_t i = 1; i <= builder->count && builder->column != SORT_REGION; i++)
        builder->candidates[i].key =
            compute_key(builder->run, view, &builder->candidates[i].node, builder->column);
    qsort_r(builder->order, builder->count, sizeof *builder->order, compare_candidates, builder);
    for (size_t i = 0; i < MIN(view->top_count, builder->count); i++)
        for (uint32_t c = builder->order[i]; c && !builder->candidates[c].is_shown;
             c = builder->candidates[c].parent)
            builder->candidates[c].is_shown = true;
}

/* Appends the shown candidates in preorder, with siblings as in builder->order. */
static void append_in_preorder(const struct builder *builder, struct node_list *list)
{
    struct candidate *candidates = builder->candidates;

    for (size_t i = builder->count; i--;) {
        struct candidate *candidate = &candidates[builder->order[i]];
        if (!candidate->is_shown)
            continue;
        candidate->next_sibling = candidates[candidate->parent].first_child;
        candidates[candidate->parent].first_child = builder->order[i];
    }
    for (uint32_t c = candidates->first_child; c;) {
        list->items[list->count++] = candidates[c].node;
        if (candidates[c].first_child) {
            c = candidates[c].first_child;
            continue;
        }
        while (c && !candidates[c].next_sibling)
            c = candidates[c].parent;
        c = candidates[c].next_sibling;
    }
}

struct node_list list_nodes(struct run *run, const struct view *view)
{
    size_t max_count = run->report.region_count;
    struct builder builder = {run, view, TOOL_ALLOCATE(struct candidate, max_count),
                              .order = TOOL_ALLOCATE(uint32_t, max_count)};
    struct node_list list = {TOOL_ALLOCATE(struct node, max_count),
                             .regions = TOOL_ALLOCATE(uint32_t, max_count)};

    add_candidates(&builder, list.regions);
    if (view->sort_column || view->is_flat || view->top_count)
        sort_candidates(&builder);
    append_in_preorder(&builder, &list);
    list.hidden_count = builder.count - list.count;
    free(builder.candidates);
    free(builder.order);
    return list;
}

void free_nodes(struct node_list *list)
{
    free(list->items);
    free(list->regions);
}

static int compare_hosts(const void *a, const void *b, void *)
{
    const struct entry *first = a, *second = b;

    if (first->process->host != second->process->host)
        return strverscmp(get_host_name(first->process), get_host_name(second->process));
    return COMPARE(first->process, second->process) ?: COMPARE(first->thread, second->thread);
}

void order_for_breakdown(struct entries entries, enum breakdown breakdown)
{
    if (breakdown == BREAKDOWN_HOST)
        pmc__heap_sort((struct entry *)entries.items, entries.count, sizeof *entries.items,
                       compare_hosts, nullptr);
}

struct entries pop_breakdown_group(struct entries *rest, enum breakdown breakdown)
{
    struct entries group =
        pmc__summary_pop_group(rest, breakdown == BREAKDOWN_THREAD ? BY_THREAD : BY_RANK);

    while (breakdown == BREAKDOWN_HOST && rest->count &&
           rest->items->process->host == group.items->process->host)
        group.count += pmc__summary_pop_group(rest, BY_RANK).count;
    return group;
}
