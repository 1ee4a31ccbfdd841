/* Encodes the terms of PMU/TERMS/ with the PMU's format and event files in sysfs. */
#include "perf_common/names/resolvers.h"
#include "util/misspelling.h"
#include "util/suggestion.h"

#include <ctype.h>
#include <math.h>

enum { TERM_LIMIT = 64, FILE_SIZE = 256, WORD_BITS = 64 };

struct term_list {
    char buffer[EVENT_NAME_SIZE];
    size_t count;
    struct setting {
        char *key;
        const char *value; /* null if there is no '=' */
    } settings[TERM_LIMIT];
};

struct encoder {
    const char *event_name; /* for messages */
    const char *pmu;
    struct counter_descriptor descriptor;
};

static const struct unit {
    const char *sysfs_name, *name;
    double factor;
} units[] = {
    {"", "count", 1},         {"Joules", "nJ", 1e9},    {"mJ", "nJ", 1e6},
    {"uJ", "nJ", 1e3},        {"B", "bytes", 1},        {"Bytes", "bytes", 1},
    {"KiB", "bytes", 0x1p10}, {"MiB", "bytes", 0x1p20}, {"GiB", "bytes", 0x1p30},
    {"ns", "ns", 1},          {"us", "ns", 1e3},        {"ms", "ns", 1e6},
};

static int split_terms(struct term_list *list, const char *terms, const char *event_name)
{
    char *end = list->buffer;
    char *rest;

    for (; *terms && end < list->buffer + EVENT_NAME_SIZE - 1; terms++)
        if (!isspace((unsigned char)*terms))
            *end++ = *terms;
    *end = '\0';

    list->count = 0;
    for (char *key = strtok_r(list->buffer, ",", &rest); key; key = strtok_r(nullptr, ",", &rest)) {
        char *value = strchr(key, '=');

        if (list->count == TERM_LIMIT)
            return pmc__fail(PMC_ELIMIT, "%s: an event has at most %d terms", event_name,
                             TERM_LIMIT);
        if (value)
            *value++ = '\0';
        list->settings[list->count++] = (struct setting){key, value};
    }
    return 0;
}

static uint64_t *find_config_field(struct counter_descriptor *descriptor, const char *name)
{
    if (strcmp(name, "config") == 0)
        return &descriptor->config;
    if (strcmp(name, "config1") == 0)
        return &descriptor->config1;
    return strcmp(name, "config2") == 0 ? &descriptor->config2 : nullptr;
}

/* Deposits the low bits of *value into bit ranges such as "0-7,32-35" of *field, and leaves the
 * excess bits in *value. Returns false if `ranges` is malformed. */
static bool deposit_bits(uint64_t *field, const char *ranges, uint64_t *value)
{
    do {
        uint64_t first = 0;

        ranges = pmc__parse_uint64(ranges, &first);
        uint64_t last = first;
        if (ranges && *ranges == '-')
            ranges = pmc__parse_uint64(ranges + 1, &last);
        if (!ranges || last >= WORD_BITS)
            return false;
        for (uint64_t bit = first; bit <= last; bit++, *value >>= 1)
            *field = (*field & ~(UINT64_C(1) << bit)) | (*value & 1) << bit;
    } while (*ranges++ == ',');
    return true;
}

static void suggest_files(struct suggestion *suggestion, const char *pmu,
                          const char *directory_name)
{
    struct directory directory;

    pmc__directory_read(&directory, PMU_DIRECTORY "/%s/%s", pmu, directory_name);
    for (size_t i = 0; i < directory.count; i++)
        if (!strchr(pmc__directory_get_name(&directory, i), '.'))
            pmc__suggestion_add_name(suggestion, pmc__directory_get_name(&directory, i));
    pmc__directory_free(&directory);
}

static int fail_unknown_term(const struct encoder *encoder, const struct setting *setting)
{
    struct suggestion suggestion = {.requested.name = setting->key};
    const char *kind = setting->value ? "term" : "event or term";

    if (!*encoder->pmu)
        return pmc__fail(PMC_EUNAVAIL,
                         "%s: this machine has no PMU for its cores; in a virtual machine, enable "
                         "the virtual PMU",
                         encoder->event_name);
    if (!setting->value)
        suggest_files(&suggestion, encoder->pmu, "events");
    suggest_files(&suggestion, encoder->pmu, "format");
    if (pmc__is_misspelling(setting->key, suggestion.best))
        return pmc__fail(PMC_ENAME, "%s: %s has no %s \"%s\"; did you mean %s?",
                         encoder->event_name, encoder->pmu, kind, setting->key, suggestion.best);
    return pmc__fail(PMC_ENAME, "%s: %s has no %s \"%s\"; see " PMU_DIRECTORY "/%s",
                     encoder->event_name, encoder->pmu, kind, setting->key, encoder->pmu);
}

static int set_field(struct encoder *encoder, const struct setting *setting, uint64_t value)
{
    char format[FILE_SIZE];
    int error = pmc__sysfs_read(format, sizeof format, PMU_DIRECTORY "/%s/format/%s", encoder->pmu,
                                setting->key);

    if (pmc__is_resource_error(error))
        return pmc__fail_errno(-error, encoder->event_name);
    if (error)
        return fail_unknown_term(encoder, setting);

    char *ranges = format;
    uint64_t *field = find_config_field(&encoder->descriptor, strsep(&ranges, ":"));
    if (!field || !ranges || !deposit_bits(field, ranges, &value))
        return pmc__fail(PMC_EUNAVAIL, "%s: the term \"%s\" is outside config, config1 and config2",
                         encoder->event_name, setting->key);
    if (value != 0)
        return pmc__fail(PMC_EINVAL, "%s: the value of \"%s\" does not fit its bits (%s)",
                         encoder->event_name, setting->key, ranges);
    return 0;
}

static int apply_setting(struct encoder *encoder, const struct setting *setting)
{
    uint64_t *field = find_config_field(&encoder->descriptor, setting->key);
    uint64_t value = 1;

    const char *end = setting->value ? pmc__parse_uint64(setting->value, &value) : "";
    if (!end || *end)
        return pmc__fail(PMC_EINVAL, "%s: \"%s\" needs a number, decimal or with 0x",
                         encoder->event_name, setting->key);
    if (!field)
        return set_field(encoder, setting, value);
    *field = value;
    return 0;
}

static bool has_key(const struct term_list *list, const char *key)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->settings[i].key, key) == 0)
            return true;
    return false;
}

/* Applies the terms of a named event. The user's terms override them, which a parameter such as
 * "core=?" requires. */
static int apply_named_event(struct encoder *encoder, const char *name,
                             const struct term_list *user_terms)
{
    char buffer[EVENT_NAME_SIZE];
    struct term_list list;

    if (pmc__sysfs_read(buffer, sizeof buffer, PMU_DIRECTORY "/%s/events/%s.snapshot", encoder->pmu,
                        name) == 0)
        return pmc__fail(PMC_EUNAVAIL, "%s is a gauge, not a count", encoder->event_name);
    int error =
        pmc__sysfs_read(buffer, sizeof buffer, PMU_DIRECTORY "/%s/events/%s", encoder->pmu, name);
    if (error)
        return pmc__fail_errno(-error, encoder->event_name);

    error = split_terms(&list, buffer, encoder->event_name);
    for (size_t i = 0; !error && i < list.count; i++)
        if (!has_key(user_terms, list.settings[i].key))
            error = apply_setting(encoder, &list.settings[i]);
    return error;
}

/* Returns null for a unit that the library cannot convert. */
static const struct unit *find_unit(const char *pmu, const char *name)
{
    char buffer[FILE_SIZE];

    pmc__sysfs_read(buffer, sizeof buffer, PMU_DIRECTORY "/%s/events/%s.unit", pmu, name);
    for (size_t i = 0; i < ARRAY_SIZE(units); i++)
        if (strcasecmp(buffer, units[i].sysfs_name) == 0)
            return &units[i];
    return nullptr;
}

const char *pmc__get_pmu_event_unit(const char *pmu, const char *name)
{
    const struct unit *unit = find_unit(pmu, name);

    return unit ? unit->name : "count";
}

/* Returns NaN unless the file contains a positive number. */
static double read_scale(const char *pmu, const char *name)
{
    char buffer[FILE_SIZE];

    if (pmc__sysfs_read(buffer, sizeof buffer, PMU_DIRECTORY "/%s/events/%s.scale", pmu, name) ==
        -ENOENT)
        return 1;
    double scale;
    return pmc__parse_double(buffer, nullptr, &scale) && scale > 0 && isfinite(scale) ? scale : NAN;
}

/* An integer factor becomes the weight, which keeps sums exact and may differ between PMUs. */
static int add_scaled_term(struct event *event, const struct encoder *encoder, const char *name)
{
    const struct unit *unit = find_unit(encoder->pmu, name);
    double factor = unit ? unit->factor * read_scale(encoder->pmu, name) : 1;

    if (isnan(factor))
        return pmc__fail(PMC_ESYSTEM, "%s: cannot read the scale of %s/%s/", encoder->event_name,
                         encoder->pmu, name);
    bool is_integer = factor == floor(factor) && factor <= INT32_MAX;
    double scale = is_integer ? 1 : factor;
    if (event->term_count > 0 && event->scale != scale)
        return pmc__fail(PMC_EUNAVAIL, "%s: its PMUs count in different units; specify one of them",
                         encoder->event_name);
    event->scale = scale;
    event->unit = unit ? unit->name : "count";
    return pmc__add_checked_term(event, &encoder->descriptor, is_integer ? (int64_t)factor : 1);
}

/* sysfs has most names in lower case, and Arm's manuals have them in upper case. Converts the key
 * to lower case if it does not match as it is. */
static bool is_named_event(const char *pmu, struct setting *setting)
{
    if (setting->value)
        return false;
    if (pmc__pmu_has_event(pmu, setting->key))
        return true;
    for (char *character = setting->key; *character; character++)
        *character = (char)tolower((unsigned char)*character);
    return pmc__pmu_has_event(pmu, setting->key);
}

int pmc__add_pmu_terms(struct event *event, const char *pmu, const char *terms)
{
    struct encoder encoder = {.event_name = event->name, .pmu = pmu};
    const struct setting *named = nullptr;
    struct term_list list;
    int error = split_terms(&list, terms, event->name);

    if (!error && list.count == 0)
        return pmc__fail(PMC_EINVAL, "%s: there is no event between the slashes", event->name);
    if (!error)
        error = pmc__describe_pmu_counter(&encoder.descriptor, pmu);
    for (size_t i = 0; !error && !named && i < list.count; i++)
        if (is_named_event(pmu, &list.settings[i]))
            named = &list.settings[i];
    if (named)
        error = apply_named_event(&encoder, named->key, &list);
    for (size_t i = 0; !error && i < list.count; i++)
        if (&list.settings[i] != named)
            error = apply_setting(&encoder, &list.settings[i]);
    if (error)
        return error;
    return named ? add_scaled_term(event, &encoder, named->key)
                 : pmc__add_checked_term(event, &encoder.descriptor, 1);
}
