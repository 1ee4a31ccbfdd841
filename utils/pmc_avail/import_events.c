/* Converts the event entries of Linux's JSON tables to the terms of a PMU, as perf does. */
#include "pmc_avail/import.h"
#include "util/compiler.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

constexpr size_t MAX_NAME_LENGTH = 180;

struct conversion {
    const json_t *entry;
    char *terms;
    char *problem; /* the first one, or null */
};

const char *get_entry_string(const json_t *entry, const char *key)
{
    return json_string_value(json_object_get(entry, key)) ?: "";
}

bool is_valid_vendor_name(const char *name)
{
    size_t length = strspn(name, WORD_CHARACTERS ".-%");

    return length > 0 && length <= MAX_NAME_LENGTH && !name[length];
}

static const json_t *find_standard_entry(const json_t *standard_entries, const char *name)
{
    const json_t *entry;

    for (size_t i = 0; (entry = json_array_get(standard_entries, i)); i++)
        if (strcasecmp(get_entry_string(entry, "EventName"), name) == 0 ||
            strcasecmp(get_entry_string(entry, "MetricName"), name) == 0)
            return entry;
    return nullptr;
}

void merge_standard_entries(json_t *entries, const json_t *standard_entries)
{
    json_t *entry;

    for (size_t i = 0; (entry = json_array_get(entries, i)); i++) {
        const char *name = get_entry_string(entry, "ArchStdEvent");
        const json_t *standard = *name ? find_standard_entry(standard_entries, name) : nullptr;

        if (standard)
            json_object_update_missing(entry, (json_t *)standard);
        else if (*name) /* an event without a code, which is refused with a reason */
            json_object_set(entry, "EventName", json_object_get(entry, "ArchStdEvent"));
    }
}

static void report_bad_field(struct conversion *conversion, const char *key)
{
    if (!conversion->problem)
        conversion->problem = tool_format("its %s in the vendor table, \"%.40s\", is not supported",
                                          key, get_entry_string(conversion->entry, key));
}

/* Returns 0 for a missing key, and the first number of a list of alternatives. */
static uint64_t get_number(struct conversion *conversion, const char *key)
{
    const json_t *value = json_object_get(conversion->entry, key);
    const char *text = json_string_value(value) ?: "?";
    char *end;

    if (json_is_integer(value) || !value || !*text)
        return (uint64_t)json_integer_value(value);
    errno = 0;
    uint64_t number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (errno || !isdigit((unsigned char)*text) || !strchr(", ", *end))
        report_bad_field(conversion, key);
    return number;
}

static void append_term(struct conversion *conversion, const char *term, uint64_t value)
{
    tool_append_format(&conversion->terms, "%s%s=%#" PRIx64, conversion->terms ? "," : "", term,
                       value);
}

static void append_code(struct conversion *conversion)
{
    const json_t *entry = conversion->entry;

    if (json_object_get(entry, "ConfigCode"))
        append_term(conversion, "config", get_number(conversion, "ConfigCode"));
    else if (json_object_get(entry, "EventidCode"))
        append_term(conversion, "eventid", get_number(conversion, "EventidCode"));
    else
        append_term(conversion, "event",
                    get_number(conversion, "EventCode") | get_number(conversion, "ExtSel") << 8);
    if (json_object_get(entry, "ArchStdEvent") && !json_object_get(entry, "EventCode"))
        report_bad_field(conversion, "ArchStdEvent");
}

static void append_fields(struct conversion *conversion)
{
    static const char *const fields[][2] = {
        {"UMask", "umask"},       {"CounterMask", "cmask"},     {"EdgeDetect", "edge"},
        {"Invert", "inv"},        {"AnyThread", "any"},         {"Equal", "eq"},
        {"PortMask", "ch_mask"},  {"FCMask", "fc_mask"},        {"NodeType", "type"},
        {"RdWrMask", "rdwrmask"}, {"EnAllCores", "enallcores"}, {"EnAllSlices", "enallslices"},
        {"SliceId", "sliceid"},   {"ThreadMask", "threadmask"},
    };
    const char *filter = get_entry_string(conversion->entry, "Filter");

    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        uint64_t value = get_number(conversion, fields[i][0]);

        if (value != 0)
            append_term(conversion, fields[i][1], value);
    }
    if (filter[strspn(filter, WORD_CHARACTERS "=,")])
        report_bad_field(conversion, "Filter");
    else if (*filter)
        tool_append_format(&conversion->terms, ",%s", filter);
}

static void append_msr(struct conversion *conversion)
{
    static const struct {
        uint64_t index;
        const char *term;
    } registers[] = {
        {0x1a6, "offcore_rsp"}, {0x1a7, "offcore_rsp"}, {0x3f6, "ldlat"}, {0x3f7, "frontend"}};
    uint64_t index = get_number(conversion, "MSRIndex");

    for (size_t i = 0; i < ARRAY_SIZE(registers); i++) {
        if (registers[i].index == index) {
            append_term(conversion, registers[i].term, get_number(conversion, "MSRValue"));
            return;
        }
    }
    if (index != 0)
        report_bad_field(conversion, "MSRIndex");
}

/* The tables give the events of Intel's fixed counters codes that the kernel does not accept. */
static const char *find_fixed_terms(const char *name)
{
    static const char *const events[][2] = {
        {"INST_RETIRED.ANY", "event=0xc0"},
        {"INST_RETIRED.ANY_P", "event=0xc0"},
        {"CPU_CLK_UNHALTED.THREAD", "event=0x3c"},
        {"CPU_CLK_UNHALTED.CORE", "event=0x3c"},
        {"CPU_CLK_UNHALTED.THREAD_ANY", "event=0x3c,any=1"},
        {"CPU_CLK_UNHALTED.REF", "event=0,umask=0x3"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(events); i++)
        if (strcasecmp(name, events[i][0]) == 0)
            return events[i][1];
    return nullptr;
}

/* The name of the PMU in sysfs, or a pattern for it. The caller frees it. */
static char *get_pmu_name(struct conversion *conversion)
{
    static const char *const units[][2] = {
        {"", ""},
        {"core", ""},
        {"cpu", ""},
        {"CBO", "uncore_cbox"},
        {"SBO", "uncore_sbox"},
        {"QPI LL", "uncore_qpi"},
        {"UPI LL", "uncore_upi"},
        {"iMPH-U", "uncore_arb"},
        {"L3PMC", "amd_l3"},
        {"DFPMC", "amd_df"},
        {"UMCPMC", "amd_umc"},
    };
    const char *unit = get_entry_string(conversion->entry, "Unit");
    const char *comma = strchr(unit, ',');

    for (size_t i = 0; i < ARRAY_SIZE(units); i++)
        if (strcmp(unit, units[i][0]) == 0)
            return tool_format("%s", units[i][1]);
    if (unit[strspn(unit, WORD_CHARACTERS ",")])
        report_bad_field(conversion, "Unit");
    /* HiSilicon numbers both parts, as in hisi_sccl1_ddrc0. */
    if (comma)
        return tool_format("%.*s*_%s*", (int)(comma - unit), unit, comma + 1);
    char *pmu = tool_format("%s%s", strncmp(unit, "cpu_", 4) == 0 ? "" : "uncore_", unit);
    for (char *character = pmu; *character; character++)
        *character = (char)tolower((unsigned char)*character);
    return pmu;
}

static char *get_description(const json_t *entry)
{
    const char *brief = get_entry_string(entry, "BriefDescription");
    char *description =
        tool_format("%s", *brief ? brief : get_entry_string(entry, "PublicDescription"));

    if (*get_entry_string(entry, "ScaleUnit"))
        tool_append_format(&description, "%s(one count is %s)", *description ? " " : "",
                           get_entry_string(entry, "ScaleUnit"));
    if (*get_entry_string(entry, "Errata"))
        tool_append_format(&description, "%s(errata: %s)", *description ? " " : "",
                           get_entry_string(entry, "Errata"));
    return description;
}

static void convert_event(struct record_list *events, const json_t *entry, const char *name)
{
    struct conversion conversion = {entry};
    char *pmu = get_pmu_name(&conversion);
    char *description = get_description(entry);

    append_code(&conversion);
    append_fields(&conversion);
    append_msr(&conversion);
    record_list_append(events, &(union vendor_record){
                                   .name = name,
                                   .pmu = pmu,
                                   .definition = find_fixed_terms(name) ?: conversion.terms,
                                   .description = description,
                                   .problem = conversion.problem,
                               });
    free(conversion.terms);
    free(conversion.problem);
    free(description);
    free(pmu);
}

size_t convert_events(struct record_list *events, const json_t *entries)
{
    const json_t *entry;
    size_t skipped_count = 0;

    for (size_t i = 0; (entry = json_array_get(entries, i)); i++) {
        const char *name = get_entry_string(entry, "EventName");

        if (is_valid_vendor_name(name))
            convert_event(events, entry, name);
        else
            skipped_count += *name != '\0';
    }
    return skipped_count;
}
