/* Finds the PMUs that an event name refers to: PMU/TERMS/, where PMU may be a family of instances,
 * or the name of a sysfs event without its PMU. */
#include "perf_common/names/resolvers.h"
#include "util/misspelling.h"
#include "util/suggestion.h"

#include <ctype.h>
#include <fnmatch.h>

#define UNCORE "uncore_"
#define DESCRIPTION "Event of the %.*s PMU"

static int set_description(struct event *event, const char *pmu, size_t length)
{
    return pmc__replace_printf(&event->description, DESCRIPTION, (int)length, pmu);
}

/* As in perf, "cpu_core/cycles/" and "cpu_atom/r3c/" count on that core type alone. */
static int add_on_core(struct event *event, const struct core_type *core, const char *terms)
{
    int result = pmc__resolve_generic(event, terms, core);

    if (result == NO_MATCH)
        result = pmc__resolve_raw(event, terms, core);
    return result == NO_MATCH ? pmc__add_pmu_terms(event, core->name, terms) : result;
}

static int add_on_cores(struct event *event, const char *terms, const struct core_type *only)
{
    int error = 0;

    for (size_t i = 0; !error && i < pmc__get_core_type_count(); i++)
        if (!only || only == pmc__get_core_type(i))
            error = add_on_core(event, pmc__get_core_type(i), terms);
    return error;
}

/* "uncore_imc", "imc" and "uncore_imc_*" all match every instance. */
static bool matches_pmu(const char *pmu, const char *pattern)
{
    if (fnmatch(pattern, pmu, FNM_CASEFOLD) == 0 ||
        pmc__pmu_is_in_family(pmu, pattern, strlen(pattern)))
        return true;
    if (strncmp(pmu, UNCORE, strlen(UNCORE)) != 0)
        return false;
    pmu += strlen(UNCORE);
    return strcasecmp(pmu, pattern) == 0 || pmc__pmu_is_in_family(pmu, pattern, strlen(pattern));
}

static int fail_unknown_pmu(const struct event *event, const struct directory *pmus,
                            const char *pattern)
{
    struct suggestion suggestion = {.requested.name = pattern};

    pmc__suggestion_add_name(&suggestion, "cpu");
    for (size_t i = 0; i < pmus->count; i++)
        pmc__suggestion_add_name(&suggestion, pmc__directory_get_name(pmus, i));
    if (pmc__is_misspelling(pattern, suggestion.best))
        return pmc__fail(PMC_EUNAVAIL, "%s: this machine has no PMU \"%s\"; did you mean %s?",
                         event->name, pattern, suggestion.best);
    return pmc__fail(PMC_EUNAVAIL, "%s: this machine has no PMU \"%s\"; see " PMU_DIRECTORY,
                     event->name, pattern);
}

static int add_on_matching_pmus(struct event *event, const char *pattern, const char *terms)
{
    struct directory pmus;
    int error = pmc__pmu_list(&pmus);

    for (size_t i = 0; !error && i < pmus.count; i++)
        if (matches_pmu(pmc__directory_get_name(&pmus, i), pattern))
            error = pmc__add_pmu_terms(event, pmc__directory_get_name(&pmus, i), terms);
    if (!error && event->term_count == 0)
        error = fail_unknown_pmu(event, &pmus, pattern);
    pmc__directory_free(&pmus);
    return error;
}

int pmc__resolve_pmu_terms(struct event *event, const char *name)
{
    char copy[EVENT_NAME_SIZE];
    char *rest = copy;

    if (!strchr(name, '/'))
        return NO_MATCH;
    snprintf(copy, sizeof copy, "%s", name);
    const char *pmu = strsep(&rest, "/");
    const char *terms = strsep(&rest, "/");
    if (!*pmu || !rest || *rest)
        return pmc__fail(
            PMC_EINVAL,
            "%s: expected PMU/EVENT/ or PMU/TERM=VALUE,.../, optionally followed by u, k or uk",
            event->name);

    int error = pmc__load_core_types();
    if (error)
        return error;
    const struct core_type *core = pmc__find_core_type(pmu);
    if (core || strcasecmp(pmu, "cpu") == 0)
        error = add_on_cores(event, terms, core);
    else
        error = add_on_matching_pmus(event, pmu, terms);
    if (error)
        return error;

    /* The canonical name keeps the PMU, to distinguish "cpu_core/cycles/" from "cycles". */
    error = pmc__replace_string(&event->canonical, name);
    return error || event->description ? error : set_description(event, pmu, strlen(pmu));
}

static bool has_event_in_any_case(const char *pmu, const char *name)
{
    char lower[EVENT_NAME_SIZE];
    size_t length = 0;

    for (; name[length] && length < sizeof lower - 1; length++)
        lower[length] = (char)tolower((unsigned char)name[length]);
    lower[length] = '\0';
    return pmc__pmu_has_event(pmu, lower) ||
           (strcmp(lower, name) != 0 && pmc__pmu_has_event(pmu, name));
}

static int resolve_core_name(struct event *event, const char *name)
{
    const char *pmu_with_event = nullptr;
    const char *pmu_without_event = nullptr;

    for (size_t i = 0; i < pmc__get_core_type_count(); i++) {
        const char *pmu = pmc__get_core_type(i)->name;

        *(has_event_in_any_case(pmu, name) ? &pmu_with_event : &pmu_without_event) = pmu;
    }
    if (!pmu_with_event)
        return NO_MATCH;
    if (pmu_without_event)
        return pmc__fail(PMC_EUNAVAIL,
                         "%s: the %s cores lack it; %s/%s/ counts on those that have it", name,
                         pmu_without_event, pmu_with_event, name);
    int error = add_on_cores(event, name, nullptr);
    return error ? error : pmc__replace_string(&event->description, "Event of the core's PMU");
}

static int resolve_other_name(struct event *event, const char *name)
{
    struct directory pmus;
    const char *first = nullptr;
    int error = pmc__pmu_list(&pmus);

    for (size_t i = 0; !error && i < pmus.count; i++) {
        const char *pmu = pmc__directory_get_name(&pmus, i);

        if (pmc__pmu_is_software(pmu) || pmc__find_core_type(pmu) ||
            !has_event_in_any_case(pmu, name))
            continue;
        if (!first)
            first = pmu;
        if (pmc__pmu_is_in_family(pmu, first, pmc__pmu_get_family_length(first)))
            error = pmc__add_pmu_terms(event, pmu, name);
        else
            error = pmc__fail(PMC_EINVAL,
                              "%s: several PMUs have this event; specify one, as in %.*s/%s/", name,
                              (int)pmc__pmu_get_family_length(pmu), pmu, name);
    }
    if (!error)
        error = first ? set_description(event, first, pmc__pmu_get_family_length(first)) : NO_MATCH;
    pmc__directory_free(&pmus);
    return error;
}

int pmc__resolve_sysfs_name(struct event *event, const char *name)
{
    if (strchr(name, ':'))
        return NO_MATCH;
    int result = pmc__load_core_types();
    if (!result)
        result = resolve_core_name(event, name);
    return result == NO_MATCH ? resolve_other_name(event, name) : result;
}

static int enumerate_pmu(const char *pmu, size_t length, pmc_event_fn *visit, void *user)
{
    char name[EVENT_NAME_SIZE];
    char description[EVENT_NAME_SIZE];
    struct directory events;
    int result = pmc__directory_read(&events, PMU_DIRECTORY "/%s/events", pmu);

    result =
        pmc__is_resource_error(result) ? pmc__fail_errno(-result, "reading " PMU_DIRECTORY) : 0;
    snprintf(description, sizeof description, DESCRIPTION, (int)length, pmu);
    for (size_t i = 0; !result && i < events.count; i++) {
        const char *file = pmc__directory_get_name(&events, i);

        if (strchr(file, '.'))
            continue;
        snprintf(name, sizeof name, "%.*s/%s/", (int)length, pmu, file);
        result =
            visit(&(struct pmc_event_entry){name, "", description,
                                            pmc__get_pmu_event_unit(pmu, file), PMC_EVENTS_NATIVE},
                  user);
    }
    pmc__directory_free(&events);
    return result;
}

/* A family of instances is listed once, under the name that resolves to their sum. */
int pmc__enumerate_sysfs(pmc_event_fn *visit, void *user)
{
    struct directory pmus;
    const char *previous = "";
    int result = pmc__pmu_list(&pmus);

    for (size_t i = 0; !result && i < pmus.count; i++) {
        const char *pmu = pmc__directory_get_name(&pmus, i);
        bool is_core = pmc__find_core_type(pmu);
        size_t length = is_core ? strlen(pmu) : pmc__pmu_get_family_length(pmu);

        if (is_core ||
            (!pmc__pmu_is_software(pmu) && !pmc__pmu_is_in_family(previous, pmu, length)))
            result = enumerate_pmu(pmu, length, visit, user);
        previous = pmu;
    }
    pmc__directory_free(&pmus);
    return result;
}
