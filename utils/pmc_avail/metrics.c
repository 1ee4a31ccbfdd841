/* pmc_avail --metrics: the list of metrics and their groups. */
#include "pmc_avail/avail.h"

/* A longer formula is printed only for a search. */
constexpr size_t MAX_LISTED_FORMULA_LENGTH = 200;

struct probed_metric {
    const struct pmc_metric *metric; /* if it is available, the alternative that a set chose */
    char *reason;                    /* why it is unavailable, or null */
};

static bool is_in_group(const struct pmc_metric *metric, const struct pmc_metric_group *group)
{
    for (size_t i = 0; i < group->metric_count; i++)
        if (strcmp(group->metrics[i]->name, metric->name) == 0)
            return true;
    return false;
}

static bool matches_metric(const struct request *request, const struct pmc_metric *metric)
{
    const struct pmc_metric_group *group;
    char *groups = nullptr;

    for (size_t i = 0; (group = pmc_metric_group_at(i)); i++)
        if (is_in_group(metric, group))
            tool_append_format(&groups, "%s,", group->name);

    const char *strings[] = {metric->name, metric->description, groups, nullptr};
    bool matches = matches_search_terms(request, strings);
    free(groups);
    return matches;
}

/* A metric is available if a multiplexed set accepts it. */
static struct probed_metric probe_metric(const struct request *request,
                                         const struct pmc_metric *metric)
{
    struct pmc_set_opts opts = request->set;
    pmc_set *set;

    opts.flags |= PMC_MULTIPLEX;
    tool_check(pmc_set_create(&set, &opts));
    int result = pmc_set_add_metrics(set, metric->name, 0);
    if (result == PMC_ENOMEM || result == PMC_EFILES)
        tool_check(result);
    char *reason = result == 0 ? nullptr : tool_format("%s", pmc_last_error());
    if (result == 0)
        metric = pmc_set_metric(set, 0);
    pmc_set_destroy(set);
    return (struct probed_metric){metric, reason};
}

static void write_metric_json(struct json_writer *json, const struct pmc_metric *metric,
                              const char *reason)
{
    const struct pmc_metric_group *group;

    pmc__json_begin_object(json, nullptr);
    pmc__json_put_string(json, "name", metric->name);
    write_availability_json(json, reason);
    pmc__json_put_string(json, "unit", metric->unit);
    pmc__json_put_string(json, "description", metric->description);
    pmc__json_put_string(json, "formula", metric->formula);
    if (metric->parent)
        pmc__json_put_string(json, "parent", metric->parent);
    pmc__json_begin_array(json, "groups");
    for (size_t i = 0; (group = pmc_metric_group_at(i)); i++)
        if (is_in_group(metric, group))
            pmc__json_put_string(json, nullptr, group->name);
    pmc__json_end_array(json);
    pmc__json_end_object(json);
}

static void print_json(const struct probed_metric *metrics, size_t count)
{
    struct json_writer json = begin_json_document(stdout);

    pmc__json_begin_array(&json, "metrics");
    for (size_t i = 0; i < count; i++)
        write_metric_json(&json, metrics[i].metric, metrics[i].reason);
    pmc__json_end_array(&json);
    end_json_document(&json);
}

static void add_row(struct table *table, const char *name, const char *unit, const char *prefix,
                    const char *value)
{
    if (!*name && !*value)
        return;
    table_add_cell(table, "%s", name);
    table_add_cell(table, "%s", unit);
    table_add_cell(table, "%s%s", prefix, value);
}

static void print_metrics(const struct probed_metric *metrics, size_t count, bool is_search)
{
    struct table *table = table_create("lll");

    add_row(table, "Metric", "Unit", "", "Description");
    for (size_t i = 0; i < count; i++) {
        const struct pmc_metric *metric = metrics[i].metric;
        char *label = tool_format("metric %s", metric->name);
        char *reason = strip_event_name(label, metrics[i].reason ? metrics[i].reason : "");

        add_row(table, metric->name, metric->unit, "", metric->description);
        if (is_search || strlen(metric->formula) <= MAX_LISTED_FORMULA_LENGTH)
            add_row(table, "", "", "= ", metric->formula);
        add_row(table, "", "", "unavailable: ", reason);
        free(label);
        free(reason);
    }
    table_print(table, stdout);
    putchar('\n');
}

static void print_groups(void)
{
    const struct pmc_metric_group *group;
    struct table *table = table_create("ll");

    table_add_cell(table, "Group");
    table_add_cell(table, "Description");
    for (size_t i = 0; (group = pmc_metric_group_at(i)); i++) {
        table_add_cell(table, "%s", group->name);
        table_add_cell(table, "%s", group->description);
    }
    table_print(table, stdout);
    putchar('\n');
}

int show_metrics(const struct request *request)
{
    const struct pmc_metric *metric;
    struct probed_metric *shown = nullptr;
    size_t shown_count = 0, match_count = 0, available_count = 0;

    tool_check(pmc_definitions_load_vendor());
    for (size_t i = 0; (metric = pmc_metric_at(i)); i++) {
        if (!matches_metric(request, metric))
            continue;
        struct probed_metric probed = probe_metric(request, metric);

        match_count++;
        available_count += !probed.reason;
        if (!probed.reason || request->all || *request->search_terms)
            TOOL_APPEND(shown, shown_count, probed);
        else
            free(probed.reason);
    }
    if (request->json) {
        print_json(shown, shown_count);
    } else if (match_count > 0) {
        print_metrics(shown, shown_count, *request->search_terms);
        if (!*request->search_terms)
            print_groups();
        printf("%zu of %zu metrics can be computed here.%s\n", available_count, match_count,
               shown_count < match_count ? " --all says why the others cannot." : "");
    }
    for (size_t i = 0; i < shown_count; i++)
        free(shown[i].reason);
    free(shown);
    if (match_count == 0)
        tool_fail("no metric matches");
    return EXIT_SUCCESS;
}
