#include "series.h"

#include <string.h>
#include <sys/param.h>

/* Welford's algorithm. */
void add_to_sample(struct sample *sample, long double value, enum pmc_status status)
{
    if (status == PMC_NOT_COUNTED)
        return;

    long double deviation = value - sample->mean;
    sample->mean += deviation / ++sample->count;
    sample->squared_deviations += (double)(deviation * (value - sample->mean));
    sample->status = MAX(sample->status, status);
}

size_t find_series_quantity(const struct series *series, const char *name)
{
    size_t q = 0;

    while (q < series->quantity_count && strcasecmp(series->quantities[q].name, name) != 0)
        q++;
    return q;
}

struct sample get_sample(const struct series *series, uint32_t region, size_t quantity)
{
    return region ? series->regions[region].values[quantity] : (struct sample){};
}

static void add_quantity(struct series *series, const char *name, const char *label,
                         const char *unit, bool is_sum)
{
    if (find_series_quantity(series, name) == series->quantity_count)
        TOOL_APPEND(series->quantities, series->quantity_count,
                    (struct series_quantity){tool_format("%s", name), tool_format("%s", label),
                                             tool_format("%s", unit), is_sum});
}

static void list_quantities(struct series *series, const struct summary *summary)
{
    const struct report *report = summary->report;

    add_quantity(series, "time", "time", "ns", false);
    for (size_t e = 0; e < summary->event_count; e++)
        for (size_t c = 0; c < report->column_count; c++)
            if (report->columns[c].event == e)
                add_quantity(series, summary->event_names[e], get_event_label(report, e),
                             get_item_string(report->events, e, "unit"), !summary->is_maximum[e]);
}

static uint32_t intern_region(struct series *series, uint32_t parent, const char *name)
{
    long index = pmc__report_intern_region(&series->tree, parent, name, strlen(name));

    if (index < 0)
        tool_fail("%s", series->tree.error);
    while (series->region_count < series->tree.region_count)
        TOOL_APPEND(
            series->regions, series->region_count,
            (struct series_region){.values = TOOL_ALLOCATE(struct sample, series->quantity_count)});
    return (uint32_t)index;
}

/* `quantities` has the index of each event's quantity. */
static void add_values(const struct series *series, struct series_region *region,
                       const struct region_stats *stats, const size_t *quantities,
                       size_t event_count, const struct view *view)
{
    add_to_sample(&region->calls, (long double)stats->total->calls, PMC_EXACT);
    if (stats->times.count)
        add_to_sample(&region->values[TIME_QUANTITY],
                      (long double)(view->exclusive ? stats->self_ns : stats->time_ns), PMC_EXACT);
    for (size_t e = 0; e < event_count; e++) {
        struct count_value count = select_count(view, &stats->total->events[e]);
        if (quantities[e] != TIME_QUANTITY && quantities[e] < series->quantity_count &&
            !stats->total->events[e].is_partial)
            add_to_sample(&region->values[quantities[e]], (long double)count.value, count.status);
    }
}

static void append_distinct(char **list, const char *separator, const char *item)
{
    if (!*list || (*item && !strstr(*list, item)))
        tool_append_format(list, "%s%s", *list && **list ? separator : "", item);
}

static void describe_run(struct series *series, const struct report *report)
{
    struct ending ending = describe_ending(report->processes, report->process_count);
    char *description = format_run(report);

    tool_append_format(&series->run_ids, series->run_ids ? " %s" : "%s",
                       pmc__report_get_run(report));
    append_distinct(&series->description, "; ", description);
    append_distinct(&series->ending.causes, " ", ending.causes);
    series->ending.is_incomplete |= ending.is_incomplete;
    free(description);
    free(ending.causes);
}

void add_run_to_series(struct series *series, struct run *run, const struct view *view)
{
    const struct report *report = &run->report;
    size_t event_count = run->summary.event_count;

    if (series->run_count++ == 0) {
        series->process_count = run->process_count;
        list_quantities(series, &run->summary);
    } else if (series->process_count != run->process_count) {
        tool_fail("runs with %zu and %zu processes are not repetitions; select one with --run or "
                  "--old-run, or use --scaling",
                  series->process_count, run->process_count);
    }
    describe_run(series, report);
    add_to_sample(&series->elapsed_ns, (long double)run->elapsed_ns, PMC_EXACT);

    uint32_t *regions = TOOL_ALLOCATE(uint32_t, report->region_count);
    size_t *quantities = TOOL_ALLOCATE(size_t, event_count);
    for (size_t e = 0; e < event_count; e++)
        quantities[e] = find_series_quantity(series, run->summary.event_names[e]);
    for (uint32_t r = 0; (r = find_next_visible(report, view, r));) {
        struct region_stats stats = compute_region_stats(run, get_entries(run, r), 0);
        regions[r] =
            intern_region(series, regions[report->regions[r].parent], report->regions[r].name);
        add_values(series, &series->regions[regions[r]], &stats, quantities, event_count, view);
    }
    free(quantities);
    free(regions);
}

void free_series(struct series *series)
{
    for (size_t r = 0; r < series->region_count; r++)
        free(series->regions[r].values);
    for (size_t q = 0; q < series->quantity_count; q++) {
        free(series->quantities[q].name);
        free(series->quantities[q].label);
        free(series->quantities[q].unit);
    }
    free(series->regions);
    free(series->quantities);
    free(series->run_ids);
    free(series->description);
    free(series->ending.causes);
    pmc__report_free(&series->tree);
}
