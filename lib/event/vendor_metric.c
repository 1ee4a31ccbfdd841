#include "event/vendor_metric.h"

#include "event/constants.h"
#include "event/resolve.h"
#include "util/error.h"
#include "util/sysfs.h"

#include <string.h>

/* A longer metric is assigned to a variable where a formula first uses it. Otherwise some of
 * Intel's would expand to more than 100 kB. */
constexpr size_t MAX_INLINE_LENGTH = 80;

struct expansion {
    const struct vendor_context *context;
    struct metric *metric;
    const union vendor_record *stack[FORMULA_DEPTH_LIMIT]; /* the metrics being expanded */
    size_t depth;
    char *variables[FORMULA_VARIABLE_LIMIT];
    size_t variable_count;
    bool uses_kernel_mode, uses_msr;
    bool counts_all_modes; /* core events without a modifier get "uk" */
};

static bool is_core_event(const char *name)
{
    char pmu[NAME_MAX + 1];

    if (!strchr(name, '/'))
        return strncasecmp(name, "UNC_", strlen("UNC_")) != 0;
    snprintf(pmu, sizeof pmu, "%.*s", (int)strcspn(name, "/"), name);
    return strcmp(pmu, "cpu") == 0 || pmc__find_core_type(pmu);
}

static int check_event_is_supported(const char *name, const char *modifiers)
{
    if (strchr(name, '?'))
        return pmc__fail(PMC_EUNAVAIL, "%s needs the number of a chip or a core in place of '?'",
                         name);
    if (strchr(modifiers, 'R'))
        return pmc__fail(PMC_EUNAVAIL, "the retirement latency of %s can only be sampled", name);
    if (strncmp(name, "power/", strlen("power/")) == 0)
        return pmc__fail(PMC_EUNAVAIL, "it assumes another unit for %s; use the group power", name);
    return 0;
}

static int replace_event(char **replacement, const char *token, struct expansion *expansion)
{
    const char *pmu = expansion->context->pmu;
    char name[EVENT_NAME_SIZE];
    char modifiers[EVENT_NAME_SIZE];

    snprintf(name, sizeof name, "%s", strcmp(token, "TSC") == 0 ? "msr@tsc@" : token);
    pmc__formula_unescape_name(name);
    char *last_slash = strrchr(name, '/');
    char *end = last_slash ? last_slash + 1 : strchrnul(name, ':');
    stpcpy(modifiers, end + (*end == ':'));
    *end = '\0';

    bool is_core = is_core_event(name);
    expansion->uses_kernel_mode |= strcmp(modifiers, "k") == 0;
    expansion->uses_msr |= strncmp(name, "msr/", strlen("msr/")) == 0;
    if (is_core && !*modifiers && expansion->counts_all_modes)
        stpcpy(modifiers, "uk");
    int error = check_event_is_supported(name, modifiers);
    if (error)
        return error;
    if (last_slash)
        return pmc__replace_printf(replacement, "\"%s%s\"", name, modifiers);
    if (is_core && pmu)
        return pmc__replace_printf(replacement, "\"%s/%s/%s\"", pmu, name, modifiers);
    const char *quote = pmc__formula_is_name(name) ? "" : "\"";
    return pmc__replace_printf(replacement, "%s%s%s%s%s", quote, name, *modifiers ? ":" : "",
                               modifiers, quote);
}

static bool is_variable(const struct expansion *expansion, const char *name)
{
    for (size_t i = 0; i < expansion->variable_count; i++)
        if (strcasecmp(expansion->variables[i], name) == 0)
            return true;
    return false;
}

static int assign_variable(char **text, const char *name, struct expansion *expansion)
{
    if (expansion->variable_count == FORMULA_VARIABLE_LIMIT)
        return 0;
    char **variable = &expansion->variables[expansion->variable_count++];
    *variable = nullptr;
    return pmc__replace_string(variable, name)
               ?: pmc__replace_printf(text, "%s := %s", name, *text);
}

/* Inside a metric's own expression, its name means the event of that name. */
static const union vendor_record *find_operand_metric(const struct vendor_records *records,
                                                      const char *name,
                                                      const struct expansion *expansion)
{
    for (size_t i = 0; i < expansion->depth; i++)
        if (strcasecmp(expansion->stack[i]->name, name) == 0)
            return nullptr;
    for (size_t i = 0; i < records->count; i++) {
        const union vendor_record *record = &records->items[i];

        if (strcasecmp(record->name, name) == 0 &&
            (!*record->pmu || strcmp(record->pmu, expansion->stack[0]->pmu) == 0))
            return record;
    }
    return nullptr;
}

static replace_fn replace_name;

/* The caller frees *text, also on failure. */
static int expand_record(char **text, const union vendor_record *record,
                         struct expansion *expansion)
{
    char *specialized;

    if (*record->problem)
        return pmc__fail(PMC_EUNAVAIL, "%s", record->problem);
    if (expansion->depth == FORMULA_DEPTH_LIMIT)
        return pmc__fail(PMC_ELIMIT, "its metrics nest more than %d deep", FORMULA_DEPTH_LIMIT);
    expansion->stack[expansion->depth++] = record;
    int error = pmc__specialize_formula(&specialized, record->definition,
                                        expansion->context->core_type, expansion->metric);
    if (!error)
        error = pmc__formula_replace(text, specialized, replace_name, expansion);
    expansion->depth--;
    free(specialized);
    return error;
}

static int replace_name(char **replacement, const char *token, void *context)
{
    struct expansion *expansion = context;
    struct vendor_records records;

    if (pmc__formula_is_keyword(token) || is_variable(expansion, token))
        return 0;
    int error = pmc__vendor_table_read(&records, &expansion->context->table, VENDOR_METRIC, token);
    const union vendor_record *record = find_operand_metric(&records, token, expansion);
    if (!error)
        error = record ? expand_record(replacement, record, expansion)
                       : replace_event(replacement, token, expansion);
    if (!error && record && strlen(*replacement) > MAX_INLINE_LENGTH)
        error = assign_variable(replacement, token, expansion);
    pmc__vendor_records_free(&records);
    return error;
}

static int expand_metric(char **text, const union vendor_record *record,
                         struct expansion *expansion)
{
    free(*text);
    *text = nullptr;
    int error = expand_record(text, record, expansion);
    while (expansion->variable_count > 0)
        free(expansion->variables[--expansion->variable_count]);
    if (error || !*record->scale)
        return error;
    return pmc__replace_printf(text, "%s * (%s)", record->scale, *text);
}

/* The tables assume that an event counts in all modes. User mode alone is consistent too, unless it
 * is compared with kernel mode or with the TSC. Top-down metrics keep the mode of their parents. */
static int build_formula(char **text, const union vendor_record *record,
                         struct expansion *expansion)
{
    int error = expand_metric(text, record, expansion);

    expansion->counts_all_modes =
        expansion->uses_kernel_mode || (expansion->uses_msr && !*record->parent);
    return error || !expansion->counts_all_modes ? error : expand_metric(text, record, expansion);
}

static bool forbids_grouping(const char *constraint)
{
    if (strcmp(constraint, "NO_GROUP_EVENTS_SMT") == 0)
        return pmc__sysfs_read_number("/sys/devices/system/cpu/smt/active", 0) > 0;
    if (strcmp(constraint, "NO_GROUP_EVENTS_NMI") == 0 ||
        strcmp(constraint, "NO_NMI_WATCHDOG") == 0)
        return pmc__sysfs_read_number("/proc/sys/kernel/nmi_watchdog", 0) > 0;
    return strcmp(constraint, "NO_GROUP_EVENTS") == 0;
}

static int create_available(struct metric **metric, struct metric *prototype,
                            const struct vendor_context *context, const union vendor_record *record)
{
    struct expansion expansion = {context, prototype};
    char *text = nullptr;
    int error = build_formula(&text, record, &expansion);

    prototype->info.formula = text;
    if (!error)
        error = pmc__metric_create(metric, prototype);
    /* The tables write "... if has_event(E) else 0", which would be a silent zero. */
    if (!error && (*metric)->info.event_count == 0 && strstr(record->definition, "else")) {
        pmc_metric_destroy(&(*metric)->info);
        error = pmc__fail(PMC_EUNAVAIL, "this machine lacks the feature that it measures");
    }
    prototype->info.formula = record->definition;
    free(text);
    return error;
}

int pmc__vendor_metric_create(struct metric **metric, const struct vendor_context *context,
                              const union vendor_record *record, const char *name,
                              const char *parent)
{
    struct metric prototype = {.info = {name, record->unit, record->description, .parent = parent},
                               .is_imported = true,
                               .is_ungrouped = forbids_grouping(record->constraint)};
    struct saved_error saved_error;

    pmc__save_error(&saved_error);
    int error = create_available(metric, &prototype, context, record);
    if (!error || error == PMC_ENOMEM || error == PMC_EFILES)
        return error;
    prototype.reason = pmc_last_error();
    error = pmc__metric_create(metric, &prototype);
    if (!error)
        pmc__restore_error(&saved_error);
    return error;
}
