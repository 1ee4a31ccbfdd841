/* Opens one thread's counters for the requested events, and maps them to columns of the report. */
#include "region/context.h"
#include "util/error.h"

#include <fcntl.h>

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static const char default_events[] = "cycles,instructions,task-clock,context-switches,page-faults";

/* Regions leave 1/RESERVED_DESCRIPTOR_DIVISOR of RLIMIT_NOFILE to the program. */
constexpr rlim_t RESERVED_DESCRIPTOR_DIVISOR = 8;

bool pmc__counters_parse(struct region_context *context, const char *events)
{
    struct requested_events *requested = &context->requested;

    requested->is_default = !events;
    if (events && strcasecmp(events, "none") == 0)
        return true;
    int result = pmc__event_list_parse(&requested->list, events ? events : default_events);
    if (result == PMC_ENOMEM)
        return false;
    if (result) {
        requested->list = (struct event_list){};
        pmc__log_warning(context, true, "regions count only calls and time: %s", pmc_last_error());
    }
    requested->kinds = calloc(requested->list.count + 1, sizeof *requested->kinds);
    return requested->kinds != nullptr;
}

/* Takes the reference to `event`. Returns its index in the report, or -1 if out of memory. */
static long register_event(struct region_context *context, json_t *event)
{
    pmc__results_lock_allocating();
    long index = event ? pmc__report_add_event(&context->report, event) : -1;
    pmc__results_unlock();

    json_decref(event);
    return index;
}

/* The report infers a package's domain from the event's columns. */
static const char *get_event_domain(const struct region_context *context, unsigned flags)
{
    if (flags & PMC_EVENT_PER_PACKAGE)
        return nullptr;
    if (flags & (PMC_EVENT_PER_HOST | PMC_EVENT_PER_DEVICE))
        return pmc__report_get_domain_name(flags & PMC_EVENT_PER_HOST ? REPORT_DOMAIN_HOST
                                                                      : REPORT_DOMAIN_DEVICE);
    return flags & PMC_EVENT_PER_PROCESS || context->counts_process
               ? pmc__report_get_domain_name(REPORT_DOMAIN_PROCESS)
               : nullptr;
}

/* Whether PMC_SCOPE=process widens the event, which would otherwise cover one thread. */
static bool is_widened(const struct region_context *context, const struct pmc_event_info *info)
{
    return context->counts_process &&
           !(info->flags & (PMC_EVENT_PER_PROCESS | PMC_EVENT_PER_PACKAGE | PMC_EVENT_PER_DEVICE |
                            PMC_EVENT_PER_HOST));
}

static json_t *make_label(const struct region_context *context, const struct pmc_event_info *info)
{
    json_t *label = json_from_string(info->label);

    if (!label || !is_widened(context, info))
        return label;
    json_t *scoped_label = json_sprintf("%s (%s)", json_string_value(label),
                                        pmc__report_get_scope_name(REPORT_DOMAIN_PROCESS));
    json_decref(label);
    return scoped_label;
}

static long register_counted_event(struct region_context *context,
                                   const struct pmc_event_info *info)
{
    bool is_gauge = info->flags & PMC_EVENT_GAUGE;
    bool includes_children = is_widened(context, info) && strcmp(info->component, "app") != 0;

    return register_event(
        context,
        json_pack("{so so ss ss ss ss* ss* so* so*}", "name", json_from_string(info->name), "label",
                  make_label(context, info), "unit", info->unit, "source", info->component, "modes",
                  info->modes, "domain", get_event_domain(context, info->flags), "kind",
                  is_gauge ? "gauge" : nullptr, "additive",
                  is_gauge && !(info->flags & PMC_EVENT_NOT_ADDITIVE) ? json_true() : nullptr,
                  "includes_children", includes_children ? json_true() : nullptr));
}

static bool is_permanent_error(int error)
{
    return error == PMC_ENAME || error == PMC_EINVAL || error == PMC_EUNAVAIL || error == PMC_EPERM;
}

/* Logs pmc_last_error(). A permanent error is the same on every rank, so only rank 0 prints it. */
static void log_event_failure(struct region_context *context, const char *name, int error)
{
    bool to_stderr = !is_permanent_error(error) ||
                     (!context->requested.is_default && get_process(context)->rank <= 0);

    if (error == PMC_EFILES)
        pmc__log_warning(context, true,
                         "some threads count only calls and time: they ran out of file "
                         "descriptors; raise the limit with ulimit -n");
    else if (strncmp(pmc_last_error(), name, strlen(name)) == 0)
        pmc__log_warning(context, to_stderr, "regions do not count %s", pmc_last_error());
    else
        pmc__log_warning(context, to_stderr, "regions do not count %s: %s", name, pmc_last_error());
}

static void mark_not_counted(struct region_context *context, size_t item, int error)
{
    const char *name = context->requested.list.items[item].text;

    if (is_permanent_error(error))
        context->requested.kinds[item] = ITEM_UNAVAILABLE;
    /* The user did not ask for the default events, so one that this machine lacks is omitted. */
    if (context->requested.is_default && is_permanent_error(error))
        return;
    register_event(context, json_pack("{soso}", "name", json_from_string(name), "reason",
                                      json_from_string(pmc_last_error())));
    log_event_failure(context, name, error);
}

static bool should_multiplex(const struct region_context *context, int error)
{
    return !context->requested.needs_multiplexing && (error == PMC_ENOFIT || error == PMC_EBUSY);
}

/* Adds the metric `name`, or those metrics of the group `name` that can be counted. */
static int add_metrics(pmc_set *set, const struct region_context *context, const char *name)
{
    const struct pmc_metric_group *group;
    size_t initial_count = pmc_set_metric_count(set);
    int result = 0;

    if (pmc_metric_group_find(&group, name) != 0)
        return pmc_set_add_metrics(set, name, PMC_METRIC_ADD_EVENTS);
    for (size_t i = 0; i < group->metric_count; i++) {
        result = pmc_set_add_metrics(set, group->metrics[i]->name, PMC_METRIC_ADD_EVENTS);
        if (should_multiplex(context, result) || result == PMC_EFILES)
            return result;
    }
    return pmc_set_metric_count(set) > initial_count ? 0 : result;
}

static bool is_metric_or_group(const char *name)
{
    const struct pmc_metric_group *group;
    const struct pmc_metric *metric;

    return pmc_metric_group_find(&group, name) == 0 || pmc_metric_find(&metric, name) == 0;
}

static bool has_event(const pmc_set *set, const char *name)
{
    for (size_t i = 0; i < pmc_set_size(set); i++)
        if (strcasecmp(pmc_set_event(set, i)->name, name) == 0)
            return true;
    return false;
}

/* Reading page-faults can cost a system call at every begin and end, so the default list includes
 * it only if there are no hardware counters. */
static bool should_add_item(const struct requested_events *requested, const pmc_set *set,
                            size_t item)
{
    const char *name = requested->list.items[item].text;

    if (requested->is_default && strcmp(name, "page-faults") == 0 &&
        requested->kinds[0] != ITEM_UNAVAILABLE)
        return false;
    return requested->kinds[item] != ITEM_UNAVAILABLE && !has_event(set, name);
}

/* Returns false if the set must be recreated with PMC_MULTIPLEX. */
static bool add_item(struct region_context *context, pmc_set *set, size_t item)
{
    enum item_kind *kind = &context->requested.kinds[item];
    const char *name = context->requested.list.items[item].text;
    int result = 0;

    if (*kind == ITEM_EVENT && (result = pmc_set_add(set, name)) == PMC_ENAME) {
        struct saved_error name_error;
        pmc__save_error(&name_error);
        if (is_metric_or_group(name))
            *kind = ITEM_METRICS;
        pmc__restore_error(&name_error);
    }
    if (*kind == ITEM_METRICS)
        result = add_metrics(set, context, name);
    if (should_multiplex(context, result))
        return false;
    if (result && *kind == ITEM_METRICS)
        log_event_failure(context, name, result);
    else if (result)
        mark_not_counted(context, item, result);
    return true;
}

/* If item `first` starts a {a,b} group, adds the group. On failure, the caller adds its events
 * individually. */
static void add_event_group(pmc_set *set, const struct event_list *list, size_t first)
{
    unsigned group_id = list->items[first].group_id;
    if (first + 1 == list->count || list->items[first + 1].group_id != group_id ||
        (first > 0 && list->items[first - 1].group_id == group_id))
        return;

    char *group_spec = nullptr;
    size_t size;
    FILE *stream = open_memstream(&group_spec, &size);
    if (!stream)
        return;
    for (size_t i = first; i < list->count && list->items[i].group_id == group_id; i++)
        fprintf(stream, "%c%s", i == first ? '{' : ',', list->items[i].text);
    fputc('}', stream);
    if (fclose(stream) == 0)
        pmc_set_add(set, group_spec);
    free(group_spec);
}

static bool add_requested_events(struct region_context *context, pmc_set *set)
{
    size_t registered_count = 0;

    for (size_t item = 0; item < context->requested.list.count; item++) {
        add_event_group(set, &context->requested.list, item);
        if (should_add_item(&context->requested, set, item) && !add_item(context, set, item))
            return false;
        /* Registering immediately keeps counted and failed events in the order of the list. */
        for (; registered_count < pmc_set_size(set); registered_count++)
            register_counted_event(context, pmc_set_event(set, registered_count));
    }
    return true;
}

static bool is_near_descriptor_limit(void)
{
    struct rlimit limit;
    int lowest_free = open("/", O_PATH | O_CLOEXEC);

    if (lowest_free < 0)
        return true;
    close(lowest_free);
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           (rlim_t)lowest_free >= limit.rlim_cur - limit.rlim_cur / RESERVED_DESCRIPTOR_DIVISOR;
}

/* Returns a running set, or null if no event can be counted. */
static pmc_set *open_set(struct region_context *context)
{
    pmc_set *set = nullptr;
    int result;

    for (;; context->requested.needs_multiplexing = true) {
        unsigned flags = context->requested.needs_multiplexing ? PMC_MULTIPLEX : 0;
        struct pmc_set_opts opts = {.size = sizeof opts,
                                    .scope = context->counts_process ? "process" : nullptr,
                                    .flags = flags};
        result = pmc_set_create(&set, &opts);
        if (result || add_requested_events(context, set))
            break;
        pmc_set_destroy(set);
    }
    if (result == 0 && pmc_set_size(set) > 0) {
        result = is_near_descriptor_limit() ? PMC_EFILES : pmc_set_start(set);
        if (result == 0)
            return set;
    }
    if (result)
        log_event_failure(context, "events on some threads", result);
    pmc_set_destroy(set);
    return nullptr;
}

struct source_search {
    struct region_context *context;
    struct recorder *recorder;
    const struct set_event *set_event;
    size_t event;
    bool failed;
};

static void add_source(struct source_search *search, int package)
{
    struct recorder *recorder = search->recorder;

    pmc__results_lock();
    long column = pmc__report_add_column(&search->context->report, search->event, package);
    pmc__results_unlock();

    for (size_t i = 0; i < recorder->source_count; i++)
        if ((long)recorder->sources[i].column == column)
            return;
    struct column_source *sources =
        column < 0 ? nullptr
                   : reallocarray(recorder->sources, recorder->source_count + 1, sizeof *sources);
    if (!sources) {
        search->failed = true;
        return;
    }
    recorder->sources = sources;
    sources[recorder->source_count++] =
        (struct column_source){search->set_event, package, (size_t)column};
}

/* A bucket_fn that selects no accumulator; it only visits the event's counters. */
static long add_package_source(const struct target *target,
                               const struct counter_descriptor *descriptor, void *argument)
{
    struct source_search *search = argument;
    int package = pmc__get_counter_package(search->set_event, target, descriptor);

    if (package != NO_PACKAGE)
        add_source(search, package);
    return -1;
}

static bool add_sources(struct region_context *context, struct recorder *recorder, size_t index)
{
    const struct pmc_event_info *info = pmc_set_event(recorder->set, index);
    long event = register_counted_event(context, info);
    struct source_search search = {context, recorder, pmc__set_get_event(recorder->set, index),
                                   (size_t)event, false};
    struct interval interval = {.to = recorder->base->raw_counts};
    struct accumulator unused = {};

    if (event < 0)
        return false;
    if (info->flags & (PMC_EVENT_PER_PACKAGE | PMC_EVENT_PER_DEVICE))
        pmc__set_event_accumulate(search.set_event, &interval, add_package_source, &search,
                                  &unused);
    else
        add_source(&search, NO_PACKAGE);
    return !search.failed;
}

static bool update_metrics(struct region_context *context)
{
    if (context->report.metric_column_count == context->report.column_count)
        return true;
    pmc_metric_at(0); /* loads the definitions, which is slow, before the lock is taken */
    pmc__results_lock_allocating();
    bool ok = pmc__report_file_add_metrics(&context->report);
    pmc__results_unlock();
    return ok;
}

struct recorder *pmc__counters_open(struct region_context *context)
{
    pmc_set *set = context->shared_set ?: open_set(context);

    if (context->counts_process)
        context->shared_set = set;
    struct recorder *recorder = pmc__recorder_create(set);
    bool ok = recorder != nullptr;

    context->is_summary_valid = false;
    for (size_t i = 0; ok && i < pmc_set_size(recorder->set); i++)
        ok = add_sources(context, recorder, i);
    if (ok && update_metrics(context))
        return recorder;
    pmc__recorder_destroy(recorder);
    return nullptr;
}
