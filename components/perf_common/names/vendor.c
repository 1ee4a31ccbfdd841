/* The event names of the imported vendor tables. Each is rewritten to PMU/TERMS/. */
#include "perf_common/names/resolvers.h"
#include "topology/vendor_table.h"

#include <fnmatch.h>

#define UNCORE "uncore_"

/* A name of the form NAME, NAME/TERMS/ or PMU/NAME,TERMS/. */
struct request {
    const char *name;
    const char *pmu;   /* null unless the user has named one */
    const char *terms; /* further terms, which override those of the table; may be "" */
};

/* The record of one core type or uncore PMU. */
struct match {
    struct vendor_records records;
    const union vendor_record *record; /* null if there is none */
};

static bool is_core_record(const union vendor_record *record)
{
    return !*record->pmu || strncmp(record->pmu, "cpu_", strlen("cpu_")) == 0;
}

static bool applies_to_core(const union vendor_record *record, const struct core_type *core)
{
    return !*record->pmu || strcmp(record->pmu, core->name) == 0;
}

static const char *skip_uncore_prefix(const char *pmu)
{
    return pmu + (strncasecmp(pmu, UNCORE, strlen(UNCORE)) == 0 ? strlen(UNCORE) : 0);
}

/* `pmu` may be the record's PMU, one of its instances, or a pattern for them. */
static bool applies_to_uncore(const union vendor_record *record, const char *pmu)
{
    const char *family = skip_uncore_prefix(record->pmu);

    if (!pmu || is_core_record(record))
        return !is_core_record(record);
    pmu = skip_uncore_prefix(pmu);
    size_t length = strlen(family);
    return fnmatch(family, pmu, FNM_CASEFOLD) == 0 ||
           (strncasecmp(pmu, family, length) == 0 &&
            !pmu[length + strspn(pmu + length, "_*0123456789")]);
}

/* Selects the record for `core`, or for an uncore PMU if that is null. Names that differ only in
 * their separators share a key, and then only the table's own spelling is accepted. */
static int select_record(struct match *match, const struct request *request,
                         const struct core_type *core)
{
    const union vendor_record *other = nullptr;

    match->record = nullptr;
    for (size_t i = 0; i < match->records.count; i++) {
        const union vendor_record *record = &match->records.items[i];

        if (core ? !applies_to_core(record, core) : !applies_to_uncore(record, request->pmu))
            continue;
        if (strcasecmp(record->name, request->name) == 0) {
            match->record = record;
            return 0;
        }
        if (!match->record)
            match->record = record;
        else if (strcasecmp(record->name, match->record->name) != 0)
            other = record;
    }
    return other ? pmc__fail(PMC_EINVAL, "%s is ambiguous; write %s or %s", request->name,
                             match->record->name, other->name)
                 : 0;
}

static int add_record(struct event *event, const union vendor_record *record,
                      const struct request *request, const struct core_type *core)
{
    char text[EVENT_NAME_SIZE];
    int error =
        event->description ? 0 : pmc__event_set_names(event, record->name, record->description);

    if (error)
        return error;
    if (*record->problem)
        return pmc__fail(PMC_EUNAVAIL, "%s: %s", event->name, record->problem);
    int length = core ? snprintf(text, sizeof text, "%s,%s", record->definition, request->terms)
                      : snprintf(text, sizeof text, "%s/%s,%s/", request->pmu ?: record->pmu,
                                 record->definition, request->terms);
    if (length >= (int)sizeof text)
        return pmc__fail(PMC_ELIMIT, "%s: its terms have more than %zu bytes", event->name,
                         sizeof text - 1);
    error =
        core ? pmc__add_pmu_terms(event, core->name, text) : pmc__resolve_pmu_terms(event, text);
    /* The name is right, but this kernel's PMU lacks one of its fields. */
    if ((error == PMC_ENAME || error == PMC_EINVAL) && !*request->terms)
        error = PMC_EUNAVAIL;
    return error ? error : pmc__replace_string(&event->canonical, record->name);
}

/* A name without a PMU must be counted on every core type, or the count would be partial. */
static int fail_partial(struct event *event, const struct request *request,
                        const char *pmu_with_event, const char *pmu_without_event)
{
    event->term_count = 0;
    int result = pmc__resolve_sysfs_name(event, request->name);
    return result != NO_MATCH
               ? result
               : pmc__fail(PMC_EUNAVAIL,
                           "%s: the %s cores lack it; %s/%s/ counts on those that "
                           "have it",
                           event->name, pmu_without_event, pmu_with_event, request->name);
}

static int resolve_on_cores(struct event *event, const struct request *request,
                            const struct core_type *only, struct match *first)
{
    const char *pmu_with_event = nullptr;
    const char *pmu_without_event = nullptr;
    int error = 0;

    for (size_t i = 0; !error && i < pmc__get_core_type_count(); i++) {
        const struct core_type *core = pmc__get_core_type(i);
        struct match other = {};
        struct match *match = i == 0 ? first : &other;

        if (only && core != only)
            continue;
        if (i > 0)
            error = pmc__read_vendor_records(&other.records, i, VENDOR_EVENT, request->name);
        if (!error)
            error = select_record(match, request, core);
        if (!error && match->record)
            error = add_record(event, match->record, request, core);
        *(match->record ? &pmu_with_event : &pmu_without_event) = core->name;
        pmc__vendor_records_free(&other.records);
    }
    if (error || !pmu_with_event)
        return error ? error : NO_MATCH;
    return pmu_without_event ? fail_partial(event, request, pmu_with_event, pmu_without_event) : 0;
}

static int resolve_on_uncore(struct event *event, const struct request *request,
                             struct match *match)
{
    int error = select_record(match, request, nullptr);

    if (error || match->record)
        return error ? error : add_record(event, match->record, request, nullptr);
    if (request->pmu || match->records.count == 0)
        return NO_MATCH;
    return pmc__fail(PMC_EUNAVAIL, "%s: it is an event of the PMU %s, which this machine lacks",
                     event->name, match->records.items->pmu);
}

static int resolve_request(struct event *event, const struct request *request)
{
    const struct core_type *only = request->pmu ? pmc__find_core_type(request->pmu) : nullptr;
    bool is_core = only || (request->pmu && strcasecmp(request->pmu, "cpu") == 0);
    struct match match;
    int result = pmc__read_vendor_records(&match.records, 0, VENDOR_EVENT, request->name);

    if (!result)
        result =
            is_core || !request->pmu ? resolve_on_cores(event, request, only, &match) : NO_MATCH;
    if (result == NO_MATCH && !is_core)
        result = resolve_on_uncore(event, request, &match);
    pmc__vendor_records_free(&match.records);
    return result;
}

/* Tries PMU/TERMS/ with each term that has no value as the name. */
static int resolve_named_term(struct event *event, const char *pmu, const char *terms)
{
    char name[EVENT_NAME_SIZE];
    char other_terms[EVENT_NAME_SIZE];
    int result = NO_MATCH;

    for (const char *term = terms; result == NO_MATCH && *(term += strspn(term, ", "));) {
        int length = (int)strcspn(term, ", =");

        if (term[length] != '=') {
            snprintf(name, sizeof name, "%.*s", length, term);
            snprintf(other_terms, sizeof other_terms, "%.*s%s", (int)(term - terms), terms,
                     term + length);
            result = resolve_request(event, &(struct request){name, pmu, other_terms});
        }
        term += strcspn(term, ",");
    }
    return result;
}

static int resolve_with_terms(struct event *event, const char *name)
{
    char copy[EVENT_NAME_SIZE];
    char *rest = copy;

    snprintf(copy, sizeof copy, "%s", name);
    const char *prefix = strsep(&rest, "/");
    const char *terms = strsep(&rest, "/");
    if (!rest || *rest)
        return NO_MATCH;
    int result = resolve_named_term(event, prefix, terms);
    /* No table has an event that is named like a core PMU. */
    if (result == NO_MATCH && strcasecmp(prefix, "cpu") != 0 && !pmc__find_core_type(prefix))
        result = resolve_request(event, &(struct request){prefix, nullptr, terms});
    return result ? result : pmc__replace_string(&event->canonical, name);
}

int pmc__resolve_vendor_name(struct event *event, const char *name)
{
    int result = pmc__load_core_types();

    if (result)
        return result;
    return strchr(name, '/') ? resolve_with_terms(event, name)
                             : resolve_request(event, &(struct request){name, nullptr, ""});
}

static int enumerate_core_type(size_t core_type, pmc_event_fn *visit, void *user)
{
    const struct core_type *core = pmc__get_core_type(core_type);
    struct vendor_records records;
    int result = pmc__read_vendor_records(&records, core_type, VENDOR_EVENT, nullptr);

    for (size_t i = 0; !result && i < records.count; i++) {
        const union vendor_record *record = &records.items[i];
        struct pmc_event_entry entry = {record->name, "", record->description, "count",
                                        PMC_EVENTS_NATIVE};
        char qualified[EVENT_NAME_SIZE];

        if (is_core_record(record) ? !applies_to_core(record, core) : core_type > 0)
            continue;
        if (is_core_record(record) && core->cpus) {
            snprintf(qualified, sizeof qualified, "%s/%s/", core->name, record->name);
            entry.name = qualified;
        }
        result = visit(&entry, user);
    }
    pmc__vendor_records_free(&records);
    return result;
}

/* On a hybrid CPU, an event of a core is listed as PMU/NAME/ for each type that has it. */
int pmc__enumerate_vendor_events(pmc_event_fn *visit, void *user)
{
    int result = 0;

    for (size_t i = 0; !result && i < pmc__get_core_type_count(); i++)
        result = enumerate_core_type(i, visit, user);
    return result;
}
