/* The vendors' names for native events, which libpfm4 encodes. */
#include "perf_common/names/pfm_loader.h"
#include "perf_common/names/resolvers.h"

struct encoding {
    struct perf_event_attr attr;
    int index; /* of the event in libpfm4 */
};

/* libpfm4's tables are constant, so their strings stay valid outside the lock. */
static bool get_pmu_info(pfm_pmu_info_t *pmu, int id)
{
    *pmu = (pfm_pmu_info_t){.size = sizeof *pmu};
    return CALL_PFM(get_pmu_info, (pfm_pmu_t)id, pmu) == PFM_SUCCESS && pmu->is_present &&
           pmu->type != PFM_PMU_TYPE_OS_GENERIC;
}

static bool get_event_info(pfm_event_info_t *event, int index)
{
    *event = (pfm_event_info_t){.size = sizeof *event};
    return CALL_PFM(get_event_info, index, PFM_OS_NONE, event) == PFM_SUCCESS;
}

/* An event's unit masks come before its modifiers. */
static bool get_mask_info(pfm_event_attr_info_t *mask, const pfm_event_info_t *event, int index)
{
    *mask = (pfm_event_attr_info_t){.size = sizeof *mask};
    return CALL_PFM(get_event_attr_info, event->idx, index, PFM_OS_NONE, mask) == PFM_SUCCESS &&
           mask->type == PFM_ATTR_UMASK;
}

/* The part of `name` after the event itself: its unit masks and modifiers. */
static const char *find_attributes(const char *name)
{
    const char *prefix_end = strstr(name, "::");

    name = prefix_end ? prefix_end + 2 : name;
    return name + strcspn(name, ":.");
}

static int encode_as(pfm_os_t interface, void *argument, const char *name)
{
    return CALL_PFM(get_os_event_encoding, name, PFM_PLM0 | PFM_PLM3, interface, argument);
}

/* Versions after 4.13 look up an Arm PMU in sysfs under the name of its core. Virtual machines and
 * ACPI systems give the PMU a generic name, but the encoding of an Arm event is just its number. */
static bool encode_for_arm(struct encoding *encoding, const char *name)
{
    uint64_t codes[2];
    pfm_pmu_encode_arg_t argument = {
        .codes = codes, .count = ARRAY_SIZE(codes), .size = sizeof argument};
    pfm_event_info_t event;
    pfm_pmu_info_t pmu;

    if (pmc__get_core_type_count() != 1 || *find_attributes(name) ||
        encode_as(PFM_OS_NONE, &argument, name) != PFM_SUCCESS ||
        !get_event_info(&event, argument.idx) || !get_pmu_info(&pmu, (int)event.pmu) ||
        pmu.type != PFM_PMU_TYPE_CORE || strncmp(pmu.name, "arm", 3) != 0)
        return false;
    *encoding = (struct encoding){{.type = PERF_TYPE_RAW, .config = event.code}, argument.idx};
    return true;
}

/* The names that libpfm4 4.13 encodes differently from Intel's lists. The wrong code is compared,
 * so other versions and CPUs are not affected. */
static const struct correction {
    const char *pmus; /* the names of its PMUs in libpfm4 */
    const char *event, *mask;
    uint16_t wrong_code, code;
    uint8_t wrong_cmask, cmask;
    uint8_t config1;
} corrections[] = {
    {"spr icx icl", "TOPDOWN", "BACKEND_BOUND_SLOTS", 0x0200, 0x02a4},
    {"spr", "TOPDOWN", "BAD_SPEC_SLOTS", 0x0400, 0x04a4},
    {"spr", "TOPDOWN", "BR_MISPREDICT_SLOTS", 0x0800, 0x08a4},
    {"spr", "TOPDOWN", "MEMORY_BOUND_SLOTS", 0x1000, 0x10a4},
    {"spr", "INT_MISC", "UNKNOWN_BRANCH_CYCLES", 0x07ad, 0x40ad, .config1 = 7},
    {"spr", "ARITH", "IDIV_ACTIVE", 0x08b0, 0x08b0, 0, 1},
    {"spr", "UOPS_RETIRED", "MS", 0x08c2, 0x04c2, .config1 = 8},
    {"spr", "MEM_TRANS_RETIRED", "STORE_SAMPLE", 0x03cd, 0x02cd},
    {"icx icl", "MEM_LOAD_MISC_RETIRED", "UC", 0x04c4, 0x04d4},
    {"skl skx clx", "UOPS_RETIRED", "STALL_CYCLES", 0x01c2, 0x02c2},
    {"skl skx clx", "UOPS_RETIRED", "TOTAL_CYCLES", 0x01c2, 0x02c2, 10, 16},
};

static void correct_encoding(struct encoding *encoding, const char *name)
{
    enum { CMASK_SHIFT = 24 };
    auto config = &encoding->attr.config;
    pfm_event_info_t event;
    pfm_pmu_info_t pmu;

    for (const struct correction *fix = corrections; fix < corrections + ARRAY_SIZE(corrections);
         fix++) {
        if ((uint16_t)*config != fix->wrong_code || !strcasestr(find_attributes(name), fix->mask) ||
            !get_event_info(&event, encoding->index) || strcmp(event.name, fix->event) != 0 ||
            !get_pmu_info(&pmu, (int)event.pmu) || !strstr(fix->pmus, pmu.name))
            continue;
        *config ^= (uint64_t)(fix->wrong_code ^ fix->code);
        if ((uint8_t)(*config >> CMASK_SHIFT) == fix->wrong_cmask)
            *config ^= (uint64_t)(fix->wrong_cmask ^ fix->cmask) << CMASK_SHIFT;
        encoding->attr.config1 |= fix->config1;
        return;
    }
}

static int encode_for_perf(struct encoding *encoding, const char *name)
{
    pfm_perf_encode_arg_t argument = {.attr = &encoding->attr, .size = sizeof argument};

    encoding->attr = (struct perf_event_attr){.size = sizeof encoding->attr};
    int result = encode_as(PFM_OS_PERF_EVENT, &argument, name);
    encoding->index = argument.idx;
    if (result == PFM_SUCCESS)
        correct_encoding(encoding, name);
    return result == PFM_ERR_NOTSUPP && encode_for_arm(encoding, name) ? PFM_SUCCESS : result;
}

static int fail_encoding(const char *name, int result)
{
    switch (result) {
    case PFM_ERR_NOMEM:
        return pmc__fail_memory();
    case PFM_ERR_NOTSUPP:
        return pmc__fail(PMC_EUNAVAIL, "%s: the kernel does not offer its PMU", name);
    case PFM_ERR_UMASK:
        return pmc__fail(PMC_EINVAL, "%s needs a unit mask; pmc_avail --native %s lists them", name,
                         name);
    case PFM_ERR_ATTR:
        if (strcasestr(find_attributes(name), ":cpu="))
            return pmc__fail(PMC_EINVAL, "%s: cpu= takes the number of one CPU, once", name);
        return NO_MATCH; /* a misspelt unit mask, which gets a suggestion */
    case PFM_ERR_NOTFOUND:
    case PFM_ERR_INVAL:
        return NO_MATCH;
    default:
        return pmc__fail(PMC_EINVAL, "%s: %s", name, pmc__pfm.strerror(result));
    }
}

static int set_description(struct event *event, const char *name, int index)
{
    const char *attributes = find_attributes(name);
    pfm_event_attr_info_t mask;
    pfm_event_info_t info;

    if (!get_event_info(&info, index))
        return 0;
    for (int i = 0; *attributes && i < info.nattrs && get_mask_info(&mask, &info, i); i++)
        if (strcspn(attributes + 1, ":.") == strlen(mask.name) &&
            strncasecmp(attributes + 1, mask.name, strlen(mask.name)) == 0)
            return pmc__replace_printf(&event->description, "%s: %s", info.desc, mask.desc);
    return pmc__replace_string(&event->description, info.desc);
}

/* On Arm, libpfm4 describes the first CPU and returns PERF_TYPE_RAW, whatever the PMU's type is. */
static const struct core_type *get_core_type(const struct encoding *encoding)
{
    for (size_t i = 0; i < pmc__get_core_type_count(); i++)
        if (pmc__get_core_type(i)->type == encoding->attr.type)
            return pmc__get_core_type(i);
    return encoding->attr.type == PERF_TYPE_RAW ? pmc__get_core_type(0) : nullptr;
}

static int find_other_pmu(struct counter_descriptor *descriptor, uint32_t type, const char *name)
{
    struct directory pmus;
    bool found = false;
    int error = pmc__pmu_list(&pmus);

    for (size_t i = 0; !error && !found && i < pmus.count; i++) {
        const char *pmu = pmc__directory_get_name(&pmus, i);

        error = pmc__describe_pmu_counter(descriptor, pmu);
        found = !error && descriptor->type == type;
        /* libpfm4 would select the first instance, whose count would be mistaken for the total. */
        if (found && !strstr(name, "::") && pmc__pmu_get_family_length(pmu) < strlen(pmu))
            error = pmc__fail(PMC_EINVAL,
                              "%s: its PMU has several instances; write it with its PMU:: as "
                              "pmc_avail --native does, or sum them with %.*s/TERMS/",
                              name, (int)pmc__pmu_get_family_length(pmu), pmu);
    }
    pmc__directory_free(&pmus);
    return error || found ? error : fail_encoding(name, PFM_ERR_NOTSUPP);
}

static int add_encoding(struct event *event, const struct encoding *encoding,
                        const struct core_type *core)
{
    struct counter_descriptor descriptor = {};
    int error = 0;

    if (core)
        descriptor = pmc__describe_core_counter(core);
    else
        error = find_other_pmu(&descriptor, encoding->attr.type, event->name);
    descriptor.config = encoding->attr.config;
    descriptor.config1 = encoding->attr.config1;
    descriptor.config2 = encoding->attr.config2;
    return error ? error : pmc__add_checked_term(event, &descriptor, 1);
}

static bool encode_for_core(struct encoding *encoding, const char *name,
                            const struct core_type *core)
{
    char qualified[2 * EVENT_NAME_SIZE];
    pfm_pmu_info_t pmu;

    for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        if (!get_pmu_info(&pmu, id) || pmu.type != PFM_PMU_TYPE_CORE)
            continue;
        snprintf(qualified, sizeof qualified, "%s::%s", pmu.name, name);
        if (encode_for_perf(encoding, qualified) == PFM_SUCCESS && get_core_type(encoding) == core)
            return true;
    }
    return false;
}

/* A name without a PMU prefix must be counted on every core type, or the count would be partial. */
static int add_on_hybrid(struct event *event, const char *name)
{
    struct encoding encoding;
    int error = 0;

    for (size_t i = 0; !error && i < pmc__get_core_type_count(); i++) {
        const struct core_type *core = pmc__get_core_type(i);

        if (!encode_for_core(&encoding, name, core))
            return pmc__fail(PMC_EUNAVAIL,
                             "%s: libpfm4 lacks it for the %s cores; to count on the others alone, "
                             "write it with its PMU:: as pmc_avail --native does",
                             name, core->name);
        error = add_encoding(event, &encoding, core);
    }
    return error;
}

static int resolve_name(struct event *event, const char *name)
{
    struct encoding encoding;
    int result = encode_for_perf(&encoding, name);

    if (result != PFM_SUCCESS)
        return fail_encoding(name, result);
    if (encoding.attr.exclude_user || encoding.attr.exclude_host)
        return pmc__fail(PMC_EINVAL, "%s: the only modes are :u, :k and :uk", name);
    const char *generic_name =
        pmc__find_generic_name_by_code(encoding.attr.type, encoding.attr.config);
    if (generic_name)
        return pmc__resolve_generic(event, generic_name, nullptr);
    if (encoding.attr.type < PERF_TYPE_RAW)
        return NO_MATCH;

    result = set_description(event, name, encoding.index);
    if (result)
        return result;
    const struct core_type *core = get_core_type(&encoding);
    if (core && core->cpus && !strstr(name, "::"))
        return add_on_hybrid(event, name);
    return add_encoding(event, &encoding, core);
}

int pmc__resolve_pfm(struct event *event, const char *name)
{
    int result = pmc__load_core_types();

    if (result)
        return result;
    result = pmc__pfm_ref();
    if (result == PMC_EUNAVAIL)
        return NO_MATCH;
    if (result)
        return pmc__fail(result, "%s: only libpfm4 could know this name: %s", name,
                         pmc_last_error());
    result = resolve_name(event, name);
    pmc__pfm_unref();
    return result;
}

static int enumerate_masks(const char *pmu, const pfm_event_info_t *event, pmc_event_fn *visit,
                           void *user)
{
    char name[EVENT_NAME_SIZE];
    char description[4 * EVENT_NAME_SIZE];
    struct pmc_event_entry entry = {name, "", description, "count", PMC_EVENTS_NATIVE};
    pfm_event_attr_info_t mask;
    bool has_masks = false;
    int result = 0;

    for (int i = 0; !result && i < event->nattrs && get_mask_info(&mask, event, i); i++) {
        has_masks = true;
        snprintf(name, sizeof name, "%s::%s:%s", pmu, event->name, mask.name);
        snprintf(description, sizeof description, "%s: %s", event->desc, mask.desc);
        result = visit(&entry, user);
    }
    if (has_masks)
        return result;
    snprintf(name, sizeof name, "%s::%s", pmu, event->name);
    entry.description = event->desc;
    return visit(&entry, user);
}

int pmc__enumerate_pfm(pmc_event_fn *visit, void *user)
{
    pfm_event_info_t event;
    pfm_pmu_info_t pmu;
    int result = pmc__pfm_ref();

    if (result)
        return result == PMC_EUNAVAIL ? 0 : result;
    for (int id = PFM_PMU_NONE; !result && id < PFM_PMU_MAX; id++) {
        if (!get_pmu_info(&pmu, id))
            continue;
        for (int i = pmu.first_event; !result && i != -1; i = CALL_PFM(get_event_next, i))
            if (get_event_info(&event, i))
                result = enumerate_masks(pmu.name, &event, visit, user);
    }
    pmc__pfm_unref();
    return result;
}

static int stop_at_first_entry(const struct pmc_event_entry *, void *)
{
    return 1;
}

bool pmc__pfm_lacks_cpu(void)
{
    static int cached = -1; /* the result of the enumeration; errors are not cached */
    int result = __atomic_load_n(&cached, __ATOMIC_RELAXED);

    if (result < 0)
        result = pmc__enumerate_pfm(stop_at_first_entry, nullptr);
    __atomic_store_n(&cached, result, __ATOMIC_RELAXED);
    return result == 0;
}
