/* Converts the metric entries of Linux's JSON tables, and derives their groups and the top-down
 * tree. */
#include "pmc_avail/import.h"
#include "util/compiler.h"

#include <ctype.h>
#include <math.h>

#define CHILD_GROUP_SUFFIX "_group"

constexpr unsigned TOPDOWN_LEVEL_COUNT = 6;

struct converter {
    const json_t *entries;
    const json_t *group_descriptions;
    json_t *metrics; /* the entries by get_metric_key() */
    json_t *groups;  /* by name in lower case: objects with a name, a description and members */
};

static const char *get_core_pmu(const json_t *entry)
{
    const char *unit = get_entry_string(entry, "Unit");

    return strncmp(unit, "cpu_", strlen("cpu_")) == 0 ? unit : "";
}

static char *get_metric_key(const json_t *entry, const char *name, size_t length)
{
    return tool_format("%.*s@%s", (int)length, name, get_core_pmu(entry));
}

/* Iterates over a list of groups. Returns the length of the group at *next, or 0 at the end. */
static size_t find_next_group(const char **next)
{
    *next += strspn(*next, "; ");
    return strcspn(*next, ";");
}

static bool is_level_one_group(const char *group, size_t length)
{
    static const char *const names[] = {"TopdownL1", "Topdown_L1", "PipelineL1"};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (length == strlen(names[i]) && strncasecmp(group, names[i], length) == 0)
            return true;
    return false;
}

/* The children of the top-down metric M are in the group M_group. Returns `entry` itself at level
 * 1, and null outside the tree. */
static const json_t *find_parent(const struct converter *converter, const json_t *entry)
{
    const size_t suffix_length = strlen(CHILD_GROUP_SUFFIX);
    const char *group = get_entry_string(entry, "MetricGroup");
    const json_t *parent = nullptr;

    for (size_t length; !parent && (length = find_next_group(&group)); group += length) {
        if (is_level_one_group(group, length))
            return entry;
        if (length <= suffix_length ||
            strncmp(group + length - suffix_length, CHILD_GROUP_SUFFIX, suffix_length) != 0)
            continue;
        char *key = get_metric_key(entry, group, length - suffix_length);
        parent = json_object_get(converter->metrics, key);
        parent = parent == entry ? nullptr : parent;
        free(key);
    }
    return parent;
}

/* Returns 0 outside the tree. */
static unsigned get_topdown_level(const struct converter *converter, const json_t *entry)
{
    for (unsigned level = 1; entry && level <= TOPDOWN_LEVEL_COUNT; level++) {
        const json_t *parent = find_parent(converter, entry);

        if (parent == entry)
            return level;
        entry = parent;
    }
    return 0;
}

static void add_member(const struct converter *converter, const char *group_name,
                       const char *description, const char *metric)
{
    char *key = tool_format("%s", group_name);

    for (char *character = key; *character; character++)
        *character = (char)tolower((unsigned char)*character);
    if (!json_object_get(converter->groups, key))
        json_object_set_new(converter->groups, key,
                            tool_check_alloc(json_pack("{sssss{}}", "name", group_name,
                                                       "description", description, "members")));
    json_object_set(json_object_get(json_object_get(converter->groups, key), "members"), metric,
                    json_null());
    free(key);
}

static void add_to_groups(const struct converter *converter, const json_t *entry)
{
    const char *metric = get_entry_string(entry, "MetricName");
    const char *group = get_entry_string(entry, "MetricGroup");

    for (size_t length; (length = find_next_group(&group)); group += length) {
        char *name = tool_format("%.*s", (int)length, group);

        if (is_valid_vendor_name(name))
            add_member(converter, name, get_entry_string(converter->group_descriptions, name),
                       metric);
        free(name);
    }
}

/* Higher levels come first, so that a set schedules their events together. */
static void add_topdown_groups(const struct converter *converter, const struct record_list *metrics,
                               const unsigned *levels)
{
    for (unsigned depth = 1; depth <= TOPDOWN_LEVEL_COUNT; depth++) {
        char *name = tool_format("topdown-l%u", depth);
        char *description = tool_format("The top-down tree to level %u", depth);

        for (unsigned level = 1; level <= depth; level++)
            for (size_t i = 0; i < metrics->count; i++)
                if (levels[i] == level)
                    add_member(converter, name, description, metrics->items[i].name);
        free(description);
        free(name);
    }
}

/* Whether the minus sign at `minus` is that of an exponent, as in 1e-9. */
static bool is_exponent_sign(const char *expression, const char *minus)
{
    const char *start = minus;

    if (minus - expression < 2 || tolower((unsigned char)minus[-1]) != 'e')
        return false;
    while (start > expression && (isalnum((unsigned char)start[-1]) || strchr("._", start[-1])))
        start--;
    return start + strspn(start, "0123456789.") == minus - 1 && start < minus - 1;
}

/* In perf, a-b is a difference and a\-b is a name. In a formula, both are names. */
static char *separate_minus_signs(const char *expression)
{
    char *result = TOOL_ALLOCATE(char, 2 * strlen(expression));
    char *end = result;

    for (const char *next = expression; *next; next++) {
        if (*next == '-' && next > expression && !strchr("\\ ", next[-1]) &&
            !is_exponent_sign(expression, next))
            *end++ = ' ';
        *end++ = *next;
    }
    return result;
}

/* Returns the level in the top-down tree, or 0. */
static unsigned convert_metric(struct record_list *metrics, const struct converter *converter,
                               const json_t *entry)
{
    const char *scale_unit = get_entry_string(entry, "ScaleUnit");
    char *unit;
    double factor = strtod(scale_unit, &unit);
    bool is_scaled = unit > scale_unit && factor != 1;
    bool is_percent = *unit == '%' || strncmp(unit, "percent", strlen("percent")) == 0;
    unsigned level = is_percent ? get_topdown_level(converter, entry) : 0;
    char *scale = tool_format("%.15g", factor);
    char *expression = separate_minus_signs(get_entry_string(entry, "MetricExpr"));

    record_list_append(
        metrics,
        &(union vendor_record){
            .name = get_entry_string(entry, "MetricName"),
            .pmu = get_core_pmu(entry),
            .definition = expression,
            .description = get_entry_string(entry, "BriefDescription"),
            .problem = isfinite(factor) ? "" : "its ScaleUnit in the vendor table is not finite",
            .scale = is_scaled ? scale : "",
            .unit = is_percent ? "%" : unit + strspn(unit, " "),
            .parent = level ? get_entry_string(find_parent(converter, entry), "MetricName") : "",
            .constraint = get_entry_string(entry, "MetricConstraint"),
        });
    add_to_groups(converter, entry);
    free(expression);
    free(scale);
    return level;
}

static void convert_group(struct record_list *groups, const json_t *group)
{
    char *members = nullptr;
    const char *member;
    json_t *unused;

    json_object_foreach (json_object_get(group, "members"), member, unused)
        tool_append_format(&members, "%s%s", members ? "," : "", member);
    record_list_append(
        groups, &(union vendor_record){.name = get_entry_string(group, "name"),
                                       .definition = members,
                                       .description = get_entry_string(group, "description")});
    free(members);
}

/* A few names in Linux's tables contain a space or a semicolon, which is invalid. */
static void repair_name(json_t *entry)
{
    char *name = tool_format("%s", get_entry_string(entry, "MetricName"));
    char *end = name;

    for (const char *next = name; *next; next++)
        if (*next != ' ')
            *end++ = *next == ';' ? '_' : *next;
    *end = '\0';
    if (*name)
        json_object_set_new(entry, "MetricName", json_string(name));
    free(name);
}

static size_t index_metrics(const struct converter *converter)
{
    size_t skipped_count = 0;
    json_t *entry;

    for (size_t i = 0; (entry = json_array_get(converter->entries, i)); i++) {
        repair_name(entry);
        const char *name = get_entry_string(entry, "MetricName");
        char *key = get_metric_key(entry, name, strlen(name));

        if (!is_valid_vendor_name(name))
            skipped_count += *name != '\0';
        else if (!json_object_get(converter->metrics, key))
            json_object_set(converter->metrics, key, entry);
        free(key);
    }
    return skipped_count;
}

size_t convert_metrics(struct record_list *metrics, struct record_list *groups,
                       const json_t *entries, const json_t *group_descriptions)
{
    struct converter converter = {entries, group_descriptions, tool_check_alloc(json_object()),
                                  tool_check_alloc(json_object())};
    size_t skipped_count = index_metrics(&converter);
    unsigned *levels = TOOL_ALLOCATE(unsigned, json_object_size(converter.metrics));
    const char *key;
    json_t *value;

    json_object_foreach (converter.metrics, key, value) {
        unsigned level = convert_metric(metrics, &converter, value);

        levels[metrics->count - 1] = level;
    }
    add_topdown_groups(&converter, metrics, levels);
    free(levels);
    json_object_foreach (converter.groups, key, value)
        convert_group(groups, value);
    json_decref(converter.metrics);
    json_decref(converter.groups);
    return skipped_count;
}
