/* The event source of perf_event: it tries the resolvers in names/, the cheapest first. */
#include "perf_common/names/resolvers.h"
#include "topology/vendor_table.h"
#include "util/suggestion.h"

/* libpfm4's names for the events that the kernel defines have the same meaning without a prefix. */
static const char *skip_prefix(const char *name)
{
    static const char *const prefixes[] = {"perf::", "perf_raw::"};

    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
        if (strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return name + strlen(prefixes[i]);
    return name;
}

/* These resolvers read files or call libpfm4, so their results are cached. */
static int resolve_and_cache(struct event *event, const char *name)
{
    static resolve_fn *const resolvers[] = {pmc__resolve_vendor_name, pmc__resolve_pmu_terms,
                                            pmc__resolve_sysfs_name, pmc__resolve_tracepoint,
                                            pmc__resolve_pfm};
    int result = NO_MATCH;

    for (size_t i = 0; result == NO_MATCH && i < ARRAY_SIZE(resolvers); i++)
        result = resolvers[i](event, name);
    if (result == 0)
        pmc__resolve_cache_insert(event, name);
    return result;
}

static int resolve_name(struct event *event, const char *name)
{
    const struct package_event *package_event = pmc__find_package_event(name);

    if (package_event)
        return pmc__resolve_package_event(event, package_event);
    int result = pmc__resolve_raw(event, name, nullptr);
    if (result == NO_MATCH)
        result = pmc__resolve_breakpoint(event, name);
    if (result == NO_MATCH)
        result = pmc__resolve_cache_lookup(event, name);
    return result == NO_MATCH ? resolve_and_cache(event, name) : result;
}

static int enumerate_native(pmc_event_fn *visit, void *user)
{
    return pmc__enumerate_sysfs(visit, user) ?: pmc__enumerate_vendor_events(visit, user) ?: pmc__enumerate_pfm(visit, user);
}

/* For a name with the syntax of a vendor's name. Returns 0 if the vendor table is imported. */
static int diagnose_vendor_name(const char *name, const struct suggestion *suggestion)
{
    const char *hint = pmc__get_vendor_import_hint();

    if (!hint)
        return 0;
    if (suggestion->best[0])
        return pmc__fail(PMC_ENAME, "no event is called \"%s\"; did you mean %s? If not: %s", name,
                         suggestion->best, hint);
    return pmc__fail(
        PMC_ENAME, "no event is called \"%s\"%s; %s", name,
        pmc__pfm_lacks_cpu() ? ", and libpfm4 does not know this CPU's native names" : "", hint);
}

static int diagnose_unknown(const char *name, struct suggestion *suggestion)
{
    enum { MAX_TYPO_DISTANCE = 2 };

    if (strcasecmp(name, "slots") == 0 ||
        (strncasecmp(name, "topdown-", strlen("topdown-")) == 0 &&
         !pmc__pmu_has_event(pmc__get_core_type(0)->name, "topdown-retiring")))
        return pmc__fail(PMC_EUNAVAIL, "%s: the kernel lists no such top-down event for this CPU",
                         name);
    pmc__suggest_tracepoints(suggestion);

    /* An unreadable tracefs is a more likely cause than a misspelling at a large edit distance. */
    bool is_typo = suggestion->best[0] && suggestion->distance <= MAX_TYPO_DISTANCE;
    int error = is_typo ? 0 : pmc__check_tracefs(name);
    return error || !strpbrk(name, "_:.") ? error : diagnose_vendor_name(name, suggestion);
}

static const struct core_event_ops core_ops = {
    .skip_prefix = skip_prefix,
    .find_generic_name = pmc__find_generic_name,
    .resolve_generic = pmc__resolve_generic,
    .enumerate_generic = pmc__enumerate_generic,
    .add_raw_code = pmc__add_raw_code,
};

const struct event_source pmc__perf_event_source = {
    .resolve = resolve_name,
    .enumerate_portable = pmc__enumerate_package_events,
    .enumerate_native = enumerate_native,
    .enumerate_tracepoints = pmc__enumerate_tracepoints,
    .diagnose_unknown = diagnose_unknown,
    .core_ops = &core_ops,
};
