/* Resolves a preset to the terms of an event. */
#include "definitions/cpu.h"
#include "definitions/names.h"
#include "definitions/sum.h"
#include "event/catalog.h"
#include "event/resolve.h"
#include "util/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t OPERAND_SIZE = 128;

static bool is_hybrid(void)
{
    return pmc__get_core_type_count() > 1;
}

int pmc__append_formula_term(char **formula, int64_t weight, const char *operand)
{
    const char *sign = weight < 0 ? " - " : " + ";
    char factor[24] = "";

    if (!*formula && weight == 1)
        return pmc__replace_string(formula, operand);
    if (!*formula)
        sign = weight < 0 ? "-" : "";
    if (llabs(weight) != 1)
        snprintf(factor, sizeof factor, "%lld*", llabs(weight));
    return pmc__replace_printf(formula, "%s%s%s%s", *formula ? *formula : "", sign, factor,
                               operand);
}

static int add_generic_term(struct event *event, const struct table_term *term,
                            const struct core_type *core)
{
    struct event *operand;
    int error = pmc__event_create(&operand, term->name, MODE_DEFAULT);

    if (!error)
        error = pmc__get_core_event_ops()->resolve_generic(operand, term->name, core);
    if (!error && operand->scale != 1)
        error = pmc__fail(PMC_EUNAVAIL, "%s has a non-integer scale, so it cannot be part of a sum",
                          term->name);
    if (!error)
        error = pmc__event_add_terms(event, operand, term->weight);
    pmc__event_free(operand);
    return error;
}

/* Returns NO_MATCH if the core does not implement the term's event. */
static int add_term(struct event *event, const struct table_term *term, const struct cpu *cpu,
                    const struct core_type *core)
{
    const char *separator = is_hybrid() ? "@" : "";
    const char *pmu = is_hybrid() ? core->name : "";
    char operand[OPERAND_SIZE];
    int error;

    if (term->code == BY_NAME) {
        error = add_generic_term(event, term, core);
        snprintf(operand, sizeof operand, "%s%s%s", term->name, separator, pmu);
    } else {
        /* The CPU's ID decides, not the PMU's name, because Apple's PMUs use other codes. */
        bool is_arm_code = strncmp(cpu->id, "arm", strlen("arm")) == 0;

        error = pmc__get_core_event_ops()->add_raw_code(event, core, term->code, term->weight,
                                                        is_arm_code);
        snprintf(operand, sizeof operand, "%s[r%" PRIx64 "]%s%s", term->name, term->code, separator,
                 pmu);
    }
    return error ? error : pmc__append_formula_term(&event->formula, term->weight, operand);
}

static int add_note(struct event *event, const char *note, const struct core_type *core)
{
    if (!is_hybrid())
        return pmc__replace_printf(&event->description, "%s; %s", event->description, note);
    return pmc__replace_printf(&event->description, "%s; on %s, %s", event->description, core->name,
                               note);
}

/* On a hybrid CPU, the message also names a core type that can count the preset. */
static int fail_undefined(const char *preset, const struct cpu *cpu, const char *reason)
{
    struct sum sum;

    pmc__set_error("%s has no definition for %s: %s", preset,
                   cpu->table->name ? cpu->table->name : "this CPU", reason);
    for (size_t i = 0; is_hybrid() && i < pmc__get_core_type_count(); i++)
        if (pmc__get_cpu(i).table != cpu->table &&
            pmc__sum_flatten(&sum, pmc__get_cpu(i).table, preset))
            return pmc__fail(PMC_EUNAVAIL, "%s; %s@%s counts on those cores alone",
                             pmc_last_error(), preset, pmc__get_core_type(i)->name);
    return PMC_EUNAVAIL;
}

static const char *get_undefined_reason(const struct cpu *cpu, const struct sum *sum)
{
    if (sum->omission_reason)
        return sum->omission_reason;
    if (cpu->table->name)
        return "no event of this core counts exactly that quantity";
    return "the CPU has no table and the kernel has no generic event; define the preset in "
           "PMC_DEFINITIONS";
}

static int add_core_type(struct event *event, const char *preset, size_t core_type)
{
    const struct core_type *core = pmc__get_core_type(core_type);
    struct cpu cpu = pmc__get_cpu(core_type);
    struct sum sum;
    int error = 0;

    if (!pmc__sum_flatten(&sum, cpu.table, preset))
        return fail_undefined(preset, &cpu, get_undefined_reason(&cpu, &sum));
    for (size_t i = 0; !error && i < sum.term_count; i++) {
        struct sum common_sum;

        error = add_term(event, &sum.terms[i], &cpu, core);
        /* A preset of one generic event may serve where an optional Arm event is missing. */
        if (error == NO_MATCH && sum.term_count == 1 &&
            pmc__sum_flatten(&common_sum, &pmc__common_table, preset))
            error =
                add_term(event, &common_sum.terms[0], &cpu, core)
                    ?: add_note(
                           event,
                           "the kernel's generic event, which on Arm includes mispredicted paths",
                           core);
        if (error == NO_MATCH)
            return pmc__fail(PMC_EUNAVAIL, "%s needs %s, which the PMU %s does not have", preset,
                             sum.terms[i].name, core->name);
    }
    for (size_t i = 0; !error && i < sum.note_count; i++)
        error = add_note(event, sum.notes[i], core);
    if (!sum.validated)
        event->flags &= ~(unsigned)PMC_EVENT_VALIDATED;
    return error;
}

static int fail_unknown_core_type(const struct event *event)
{
    return pmc__fail(PMC_EUNAVAIL, "%s: no core of this machine has that PMU", event->name);
}

/* `pmu` selects one core type; null selects all of them. */
static int resolve_built_in(struct event *event, const struct preset_name *preset, const char *pmu)
{
    int error = pmc__event_set_names(event, preset->name, preset->description);

    if (!error && pmu)
        error = pmc__replace_printf(&event->canonical, "%s@%s", preset->name, pmu);
    if (!error)
        error = pmc__load_core_types();
    event->flags |= PMC_EVENT_PRESET | PMC_EVENT_VALIDATED;
    event->unit = pmc__get_preset_unit(preset);
    for (size_t i = 0; !error && i < pmc__get_core_type_count(); i++)
        if (!pmu || strcasecmp(pmu, pmc__get_core_type(i)->name) == 0)
            error = add_core_type(event, preset->name, i);
    if (!error && event->term_count == 0)
        error = fail_unknown_core_type(event);
    if (error)
        event->flags &= ~(unsigned)PMC_EVENT_VALIDATED;
    return error;
}

/* NAME@PMU, for a generic event that the core type's table may define. */
static int resolve_generic_on_core_type(struct event *event, const char *name, const char *pmu)
{
    int error = pmc__load_core_types();

    for (size_t i = 0; !error && i < pmc__get_core_type_count(); i++) {
        const struct table *table = pmc__get_cpu(i).table;
        struct sum sum;

        if (strcasecmp(pmu, pmc__get_core_type(i)->name) != 0)
            continue;
        error = pmc__get_core_event_ops()->resolve_generic(event, name, pmc__get_core_type(i));
        if (error || !(pmc__sum_flatten(&sum, table, name) || sum.omission_reason))
            return error ?: pmc__replace_printf(&event->canonical, "%s@%s", name, pmu);
        char description[OPERAND_SIZE];
        snprintf(description, sizeof description, "%s", event->description);
        event->term_count = 0;
        return resolve_built_in(event, &(struct preset_name){name, nullptr, description}, pmu);
    }
    return error ?: fail_unknown_core_type(event);
}

static int resolve_user_preset(struct event *event, const struct user_preset *preset)
{
    const struct event *source = preset->event;
    int error = pmc__event_set_names(event, source->name, source->description);

    if (!error)
        error = pmc__replace_string(&event->formula, source->formula);
    event->flags |= PMC_EVENT_PRESET;
    event->unit = source->unit;
    event->scale = source->scale;
    if (!error && preset->reason)
        return pmc__fail(preset->error, "%s: %s", source->name, preset->reason);
    return error ? error : pmc__event_add_terms(event, source, 1);
}

static int fail_papi_only(struct event *event, const char *name)
{
    int error = pmc__event_set_names(event, name, "");

    return error ? error
                 : pmc__fail(PMC_EUNAVAIL,
                             "%s is a PAPI preset with no definition here; use a native event "
                             "(pmc_avail --native), or define it in PMC_DEFINITIONS",
                             name);
}

int pmc__resolve_preset(struct event *event, const char *name)
{
    const char *at_sign = strchr(name, '@');
    char stem[OPERAND_SIZE];

    if (at_sign)
        snprintf(stem, sizeof stem, "%.*s", (int)(at_sign - name), name);
    const struct preset_name *built_in =
        pmc__find_preset_name(pmc__translate_papi_name(at_sign ? stem : name));
    if (built_in && !built_in->description) {
        struct preset_name fallback = {.name = built_in->name,
                                       .description = event->description ?: built_in->name};

        return at_sign ? resolve_generic_on_core_type(event, built_in->name, at_sign + 1)
                       : resolve_built_in(event, &fallback, nullptr);
    }

    const struct catalog *catalog;
    int error = pmc__get_user_catalog(&catalog);
    if (error)
        return error;
    const struct entry *entry = pmc__catalog_find(catalog, ENTRY_PRESET, name);
    if (entry)
        return resolve_user_preset(event, &entry->preset);
    if (built_in)
        return resolve_built_in(event, built_in, at_sign ? at_sign + 1 : nullptr);
    return pmc__is_papi_only_name(name) ? fail_papi_only(event, name) : NO_MATCH;
}

const struct event *pmc__get_next_user_preset(size_t *index)
{
    const struct catalog *catalog;
    const struct entry *entry;

    if (pmc__get_user_catalog(&catalog) != 0)
        return nullptr;
    while ((entry = pmc__catalog_get_entry(catalog, ENTRY_PRESET, (*index)++)))
        if (!pmc__find_preset_name(entry->name))
            return entry->preset.event;
    return nullptr;
}
