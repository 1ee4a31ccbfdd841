/* PAPI_get_event_info(): converts a pmc_event_info to a PAPI_event_info_t. */
#include "addons/papi/component.h"
#include "addons/papi/event.h"
#include "addons/papi/sde.h"

#include <ctype.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

struct derived_definition {
    unsigned count;
    const struct event *natives[PAPI_MAX_INFO_TERMS];
    bool has_subtraction, has_weights;
    char derived[sizeof "DERIVED_POSTFIX"];
    char postfix[sizeof((PAPI_event_info_t *)0)->postfix];
};

[[gnu::format(printf, 2, 3)]] static void append_postfix(struct derived_definition *definition,
                                                         const char *format, ...)
{
    size_t length = strlen(definition->postfix);
    va_list arguments;

    va_start(arguments);
    vsnprintf(definition->postfix + length, sizeof definition->postfix - length, format, arguments);
    va_end(arguments);
}

/* `term` is "NAME" or "WEIGHT*NAME". If a vendor's NAME is followed by "[CODE]", CODE is used,
 * because only it can be resolved. */
static int add_term(struct derived_definition *definition, char sign, char *term)
{
    const char *star = isdigit((unsigned char)*term) ? strchr(term, '*') : nullptr;
    const char *bracket = strchr(term, '[');
    unsigned index = definition->count++;
    struct event *native;

    term[strcspn(term, "]@")] = '\0';
    int error = pmc__papi_intern_name(bracket ? bracket + 1 : star ? star + 1 : term, &native);
    definition->natives[index] = native;
    append_postfix(definition, "N%u|", index);
    if (star)
        append_postfix(definition, "%.*s|*|", (int)(star - term), term);
    if (index > 0)
        append_postfix(definition, "%c|", sign);
    definition->has_subtraction |= sign == '-';
    definition->has_weights |= star != nullptr;
    return error;
}

/* A formula has the form "A + 2*B - C". On a hybrid CPU each term ends with "@PMU", and only the
 * terms of the first core type are used. */
static int parse_formula(struct derived_definition *definition, const char *formula)
{
    char buffer[PAPI_MAX_INFO_TERMS * PAPI_2MAX_STR_LEN];
    const char *first_pmu = strchrnul(formula, '@');
    size_t pmu_length = strcspn(first_pmu, " ");
    char sign = '+';
    char *saveptr;
    int error = PAPI_OK;

    COPY_STRING(buffer, formula);
    for (char *token = strtok_r(buffer, " ", &saveptr);
         !error && token && definition->count < PAPI_MAX_INFO_TERMS;
         token = strtok_r(nullptr, " ", &saveptr)) {
        const char *pmu = strchrnul(token, '@');

        if (token[1] == '\0' && (*token == '+' || *token == '-'))
            sign = *token;
        else if (!*pmu || (strlen(pmu) == pmu_length && memcmp(pmu, first_pmu, pmu_length) == 0))
            error = add_term(definition, sign, token);
    }
    return error;
}

static const char *get_derived_type(const struct derived_definition *definition)
{
    if (definition->has_weights || (definition->has_subtraction && definition->count > 2))
        return "DERIVED_POSTFIX";
    if (definition->count <= 1)
        return "NOT_DERIVED";
    return definition->has_subtraction ? "DERIVED_SUB" : "DERIVED_ADD";
}

SLOW_PATH static int create_definition(struct event *preset, const struct pmc_event_info *pmc_info)
{
    struct derived_definition *definition = calloc(1, sizeof *definition);

    if (!definition)
        return pmc__papi_fail(PAPI_ENOMEM, nullptr);

    int error =
        parse_formula(definition, *pmc_info->formula ? pmc_info->formula : pmc_info->canonical);
    COPY_STRING(definition->derived, get_derived_type(definition));
    if (error || !PUBLISH_IF_NULL(preset->definition, definition))
        free(definition);
    return error;
}

static void fill_terms(PAPI_event_info_t *info, const struct derived_definition *definition)
{
    info->count = definition->count;
    for (unsigned i = 0; i < definition->count; i++) {
        info->code[i] = (unsigned)definition->natives[i]->code;
        COPY_STRING(info->name[i], definition->natives[i]->name);
    }
    memcpy(info->postfix, definition->postfix, sizeof definition->postfix);
    memcpy(info->derived, definition->derived, sizeof definition->derived);
}

static void fill_descriptions(PAPI_event_info_t *info, const char *description)
{
    COPY_STRING(info->short_descr, description);
    COPY_STRING(info->long_descr, description);
}

static int fill_preset(PAPI_event_info_t *info, struct event *preset)
{
    const struct pmc_event_info *pmc_info;
    const char *reason;
    int error = pmc__papi_describe_event(preset, &pmc_info, &reason);

    if (error && error != PMC_ENAME)
        return pmc__papi_fail_pmc(error);

    fill_descriptions(info, preset->description);
    info->event_type = preset->categories;
    if (reason) {
        COPY_STRING(info->derived, "NOT_DERIVED");
        COPY_STRING(info->note, reason);
        return PAPI_OK;
    }
    if (!__atomic_load_n(&preset->definition, __ATOMIC_ACQUIRE))
        error = create_definition(preset, pmc_info);
    if (!error)
        fill_terms(info, READ_ONCE(preset->definition));
    return error;
}

/* An enumerated event already has its description, and is not opened: there may be thousands. */
static int fill_native(PAPI_event_info_t *info, struct event *native)
{
    pmc__papi_lock();
    const char *description = native->description;
    const char *unit = native->unit;
    pmc__papi_unlock();

    if (!description) {
        const struct pmc_event_info *pmc_info;
        const char *reason;
        struct translation translation;
        int error = pmc__papi_describe_event(native, &pmc_info, &reason);

        if (error || (reason = pmc__papi_translate_name(native->name, &translation)))
            return error && error != PMC_ENAME ? pmc__papi_fail_pmc(error)
                                               : pmc__papi_fail(PAPI_ENOEVNT, reason);
        if (native->component == COMPONENT_SDE)
            description = pmc__papi_get_sde_description(native->name + SDE_PREFIX_LENGTH);
        description = description ?: pmc_info->description;
        unit = translation.unit ?: pmc_info->unit;
        info->value_type = pmc_info->flags & PMC_EVENT_GAUGE ? PAPI_VALUETYPE_ABSOLUTE : 0;
        info->timescope = pmc_info->flags & PMC_EVENT_GAUGE ? PAPI_TIMESCOPE_POINT : 0;
    }
    fill_descriptions(info, description);
    if (strcmp(unit, "count") != 0)
        COPY_STRING(info->units, unit);
    return PAPI_OK;
}

/* Clears only the first byte of each string, because strings make up most of the 22 KiB. */
static void clear_info(PAPI_event_info_t *info)
{
    memset(&info->location, 0,
           offsetof(PAPI_event_info_t, name) - offsetof(PAPI_event_info_t, location));
    info->num_quals = 0;
    info->units[0] = info->note[0] = '\0';
    for (size_t i = 0; i < PAPI_MAX_INFO_TERMS; i++)
        info->name[i][0] = '\0';
    for (size_t i = 0; i < PAPI_MAX_COMP_QUALS; i++)
        info->quals[i][0] = info->quals_descrs[i][0] = '\0';
}

int PAPI_get_event_info(int code, PAPI_event_info_t *info)
{
    struct event *event = pmc__papi_find_code(code);

    if (!pmc__papi_is_initialized())
        return pmc__papi_fail_no_init();
    if (!info)
        return FAIL_NULL(info);
    if (!event)
        return pmc__papi_record_error(code & PAPI_UE_MASK ? PAPI_ENOEVNT : PAPI_ENOTPRESET,
                                      nullptr);
    clear_info(info);
    info->event_code = (unsigned)code;
    info->component_index = event->component;
    COPY_STRING(info->symbol, event->name);
    return IS_NATIVE(code) ? fill_native(info, event) : fill_preset(info, event);
}
