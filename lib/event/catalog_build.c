/* Builds a catalog from the statements of a definitions file. A name must be defined before it is
 * used, so definitions cannot form a cycle. */
#include "definitions/cpu.h"
#include "definitions/names.h"
#include "definitions/statement.h"
#include "event/catalog.h"
#include "event/constants.h"
#include "event/resolve.h"
#include "util/error.h"
#include "util/hash.h"

#include <stdlib.h>
#include <string.h>

/* What the builder knows about one statement. */
struct statement_state {
    bool is_active; /* it applies to this CPU */
    /* Only for the first definition of a name: the first one in the latest section that has any. */
    const struct statement *first_in_section;
};

struct builder {
    struct catalog *catalog;
    struct statements statements;
    const struct statement *current;
    const struct statement *section; /* the first statement since the last `cpu` line */
    struct statement_state *states;  /* one for each statement */
    struct hash_table definitions;   /* the first active statement that defines each name */
    struct metric prototype;         /* of the metric that is being defined */
    struct metric *last_metric;      /* the metric to which an `else` adds an alternative */
};

static bool is_trusted(const struct builder *builder)
{
    return !builder->catalog->base;
}

/* The first statement that applies to this CPU and defines `name`, or null. */
static const struct statement *find_definition(const struct builder *builder, const char *name)
{
    name = pmc__translate_papi_name(name);
    uint32_t hash = hash_name(name);

    FOR_EACH_HASH_MATCH (slot, &builder->definitions, hash) {
        const struct statement *statement = slot->entry;

        if (strcasecmp(statement->name, name) == 0)
            return statement;
    }
    return nullptr;
}

/* The first statement of the current section that defines the same name as `statement`. */
static const struct statement *find_first_in_section(const struct builder *builder,
                                                     const struct statement *statement)
{
    struct statement_state *state =
        &builder->states[find_definition(builder, statement->name) - builder->statements.items];

    if (!state->first_in_section || state->first_in_section < builder->section)
        state->first_in_section = statement;
    return state->first_in_section;
}

static int check_defined_before_use(const struct builder *builder, const char *name,
                                    bool include_groups)
{
    const struct statement *first = is_trusted(builder) ? nullptr : find_definition(builder, name);

    if (!first || first < builder->current || (first->keyword == KEYWORD_GROUP && !include_groups))
        return 0;
    if (first == builder->current)
        return pmc__fail(PMC_EINVAL, "%s is defined in terms of itself", name);
    return pmc__fail(PMC_EINVAL,
                     "%s is used before line %u defines it; move that line up, unless the two "
                     "form a cycle",
                     name, first->line);
}

/* Presets and metrics share a namespace in formulas, and metrics and groups share one in lists. */
static int check_name_is_free(const struct builder *builder, const struct statement *statement)
{
    const struct catalog *catalog = builder->catalog;
    const char *name = statement->name;
    const struct statement *first = find_first_in_section(builder, statement);
    enum keyword keyword = statement->keyword;

    if (first < statement && (first->keyword == keyword || first->keyword == KEYWORD_METRIC))
        return pmc__fail(PMC_EINVAL, "%s is already defined on line %u", name, first->line);
    if (keyword != KEYWORD_METRIC && pmc__catalog_find(catalog, ENTRY_METRIC, name))
        return pmc__fail(PMC_EINVAL, "%s is the name of a metric; choose another", name);
    if (keyword != KEYWORD_GROUP && find_generic_name(name))
        return pmc__fail(PMC_EINVAL, "%s is the name of a generic perf event; choose another",
                         name);
    if (keyword != KEYWORD_METRIC)
        return 0;
    if (pmc__catalog_find(catalog, ENTRY_GROUP, name))
        return pmc__fail(PMC_EINVAL, "%s is the name of a group; choose another", name);
    if (pmc__find_preset_name(name) || pmc__catalog_find(catalog, ENTRY_PRESET, name))
        return pmc__fail(PMC_EINVAL, "%s is the name of a preset; choose another", name);
    return 0;
}

static int import_if_undefined(const struct builder *builder, const char *name)
{
    if (is_trusted(builder) || find_definition(builder, name) ||
        !pmc__catalog_may_import(builder->catalog, name))
        return 0;
    return pmc__catalog_import(builder->catalog, name);
}

static int expand_metric(char **replacement, const char *name, void *context)
{
    struct builder *builder = context;
    int error =
        check_defined_before_use(builder, name, false) ?: import_if_undefined(builder, name);
    const struct entry *entry = pmc__catalog_find(builder->catalog, ENTRY_METRIC, name);

    if (error || !entry)
        return error;
    if (entry->metric->reason)
        return pmc__fail(PMC_EUNAVAIL, "%s: %s", name, entry->metric->reason);
    builder->prototype.needs_all_packages |= entry->metric->needs_all_packages;
    return pmc__replace_string(replacement, entry->metric->info.formula);
}

/* The current statement's formula over events alone. The caller frees *text, also on failure. */
static int expand_formula(char **text, struct builder *builder)
{
    const char *body = builder->current->body;
    char *specialized = nullptr;
    int error = is_trusted(builder) && !strchr(body, '#')
                    ? 0
                    : pmc__specialize_formula(&specialized, body, 0, &builder->prototype);

    *text = nullptr;
    if (!error)
        error =
            pmc__formula_replace(text, specialized ? specialized : body, expand_metric, builder);
    free(specialized);
    return error;
}

static int check_event(const struct builder *builder, const char *text)
{
    char name[EVENT_NAME_SIZE];
    const struct event *event;
    struct event *owned;
    unsigned modes;

    if (pmc__split_modes(name, &modes, text) == 0 &&
        pmc__catalog_find(builder->catalog, ENTRY_PRESET, name))
        return 0;
    int error = pmc__event_resolve_cached(&event, &owned, text);
    pmc__event_free(owned);
    return pmc__is_unavailable_error(error) ? 0 : error;
}

/* Adds a hint for the most common cause of an unknown name: a minus sign without a space before it.
 */
static int add_minus_hint(int error, const struct formula *formula)
{
    char prefix[EVENT_NAME_SIZE];

    for (size_t i = 0; error == PMC_ENAME && i < formula->event_count; i++) {
        const char *name = formula->events[i];

        if (strlen(name) >= EVENT_NAME_SIZE || !strstr(pmc_last_error(), name))
            continue;
        for (const char *minus = name; (minus = strchr(minus + 1, '-'));) {
            *(char *)mempcpy(prefix, name, (size_t)(minus - name)) = '\0';
            if (find_generic_name(prefix) || pmc__find_preset_name(prefix))
                return pmc__fail(error, "%s (to subtract, put a space before the minus)",
                                 pmc_last_error());
        }
    }
    return error;
}

static int create_metric(struct metric **metric, struct builder *builder, const char *name,
                         const char *unit, const char *description)
{
    char *formula;

    builder->prototype = (struct metric){{name, unit, description}};
    int error = expand_formula(&formula, builder);
    builder->prototype.info.formula = error ? builder->current->body : formula;
    builder->prototype.reason = error ? pmc_last_error() : nullptr;
    if (!error || pmc__is_unavailable_error(error))
        error = pmc__metric_create(metric, &builder->prototype);
    free(formula);
    if (error)
        return error;
    for (size_t i = 0; !error && !is_trusted(builder) && i < (*metric)->info.event_count; i++)
        error = check_event(builder, (*metric)->info.events[i]);
    error = add_minus_hint(error, &(*metric)->formula);
    if (error)
        pmc_metric_destroy(&(*metric)->info);
    return error;
}

static int define_metric(struct builder *builder, const struct statement *statement)
{
    int error = create_metric(&builder->last_metric, builder, statement->name, statement->unit,
                              statement->description);

    return error ? error : pmc__catalog_put_metric(builder->catalog, builder->last_metric);
}

static int define_alternative(struct builder *builder, const struct statement *statement)
{
    struct pmc_metric *last = &builder->last_metric->info;
    int error = create_metric(&builder->last_metric, builder, last->name,
                              *statement->unit ? statement->unit : last->unit,
                              *statement->description ? statement->description : last->description);

    if (!error)
        last->alternative = &builder->last_metric->info;
    return error;
}

static int parse_sum(struct formula *formula, const char *text)
{
    int error = pmc__formula_parse(formula, text);

    if (error || pmc__formula_is_linear(formula))
        return error;
    pmc__formula_free(formula);
    return pmc__fail(PMC_EINVAL, "a preset is a sum such as a + 2*b - c; use a metric for more");
}

static int define_preset(struct builder *builder, const struct statement *statement)
{
    char *text;
    struct formula formula;
    struct user_preset preset;
    int error = expand_formula(&text, builder);

    if (!error)
        error = parse_sum(&formula, text);
    free(text);
    if (error)
        return error;
    error = pmc__user_preset_create(&preset, builder->catalog, statement->name,
                                    statement->description, &formula);
    error = add_minus_hint(error, &formula);
    pmc__formula_free(&formula);
    return error ? error : pmc__catalog_put_preset(builder->catalog, preset);
}

static int define_group(struct builder *builder, const struct statement *statement)
{
    struct metric_list list;
    char *rest = statement->body;
    const char *name;
    int error = 0;

    list.count = 0;
    while (!error && (name = strtok_r(rest, ", \t", &rest))) {
        error = check_defined_before_use(builder, name, true) ?: import_if_undefined(builder, name);
        if (!error)
            error = pmc__catalog_collect(builder->catalog, name, &list, nullptr);
    }
    if (!error && list.count == 0)
        error = pmc__fail(PMC_EINVAL, "a group needs at least one metric");
    struct pmc_metric_group group = {statement->name, statement->description, list.metrics,
                                     list.count};
    return error ? error : pmc__catalog_put_group(builder->catalog, &group, false);
}

/* A statement for another CPU may name events that this CPU lacks, but its syntax must be valid. */
static int check_syntax(const struct statement *statement)
{
    struct formula formula = {};
    int error = 0;

    if (statement->keyword == KEYWORD_PRESET)
        error = parse_sum(&formula, statement->body);
    else if (statement->keyword != KEYWORD_GROUP)
        error = pmc__formula_parse(&formula, statement->body);
    pmc__formula_free(&formula);
    return error;
}

static bool follows_metric(const struct builder *builder, size_t index)
{
    enum keyword previous = index > 0 ? builder->statements.items[index - 1].keyword : KEYWORD_CPU;

    return previous == KEYWORD_METRIC || previous == KEYWORD_ELSE;
}

static int apply_statement(struct builder *builder, size_t index)
{
    const struct statement *statement = &builder->statements.items[index];

    builder->current = statement;
    if (statement->keyword == KEYWORD_CPU) {
        builder->section = statement;
        return 0;
    }
    if (statement->keyword == KEYWORD_ELSE && !follows_metric(builder, index))
        return pmc__fail(PMC_EINVAL, "else must follow a metric");
    if (!builder->states[index].is_active)
        return is_trusted(builder) ? 0 : check_syntax(statement);
    if (statement->keyword == KEYWORD_ELSE)
        return define_alternative(builder, statement);

    int error = is_trusted(builder) ? 0 : check_name_is_free(builder, statement);
    if (error)
        return error;
    if (statement->keyword == KEYWORD_PRESET)
        return define_preset(builder, statement);
    return statement->keyword == KEYWORD_METRIC ? define_metric(builder, statement)
                                                : define_group(builder, statement);
}

/* Fills `states` and `definitions`. */
static int index_statements(struct builder *builder)
{
    bool matches_cpu = true;

    builder->states = calloc(builder->statements.count + 1, sizeof *builder->states);
    if (!builder->states)
        return pmc__fail_memory();
    for (size_t i = 0; i < builder->statements.count; i++) {
        struct statement *statement = &builder->statements.items[i];

        if (statement->keyword == KEYWORD_CPU)
            matches_cpu = pmc__cpu_matches(statement->body);
        builder->states[i].is_active = matches_cpu;
        statement->name = pmc__translate_papi_name(statement->name);
        if (matches_cpu && !is_trusted(builder) && !find_definition(builder, statement->name) &&
            !pmc__hash_table_insert(
                &builder->definitions,
                (struct hash_slot){.hash = hash_name(statement->name), .entry = statement}))
            return pmc__fail_memory();
    }
    return 0;
}

static int apply_statements(struct builder *builder, unsigned *line)
{
    int error = index_statements(builder);

    builder->section = builder->statements.items;
    for (size_t i = 0; !error && i < builder->statements.count; i++) {
        *line = builder->statements.items[i].line;
        error = apply_statement(builder, i);
    }
    return error ? error : pmc__catalog_finish(builder->catalog);
}

int pmc__catalog_build(struct catalog **catalog, const struct catalog *base, const char *file,
                       const char *text, size_t size)
{
    struct builder builder = {};
    char *copy = malloc(size + 1);
    unsigned line = 1;
    int error = copy ? pmc__catalog_create(&builder.catalog, base) : pmc__fail_memory();

    if (!error) {
        *(char *)mempcpy(copy, text, size) = '\0';
        error = pmc__statements_parse(&builder.statements, copy, size, &line);
    }
    if (!error)
        error = apply_statements(&builder, &line);
    free(builder.statements.items);
    free(builder.states);
    free(builder.definitions.slots);
    free(copy);
    if (error) {
        pmc__catalog_free(builder.catalog);
        return pmc__fail(error, "%s:%u: %s", file, line, pmc_last_error());
    }
    *catalog = builder.catalog;
    return 0;
}
