/* Expands the patterns of mapfile.csv to CPU IDs, so that the library compiles no regular
 * expression. */
#include "pmc_avail/import.h"
#include "util/compiler.h"
#include "util/cpu_id_format.h"

#include <regex.h>

/* Each repetition operator can multiply the size of a compiled expression. */
constexpr size_t MAX_PATTERN_LENGTH = 128;
constexpr size_t MAX_REPETITIONS = 3;
enum : unsigned { FAMILY_COUNT = 64, MODEL_COUNT = 256, STEPPING_COUNT = 16 };

static const char bad_pattern[] = "the CPU pattern is not a simple regular expression";

enum x86_field : unsigned char { VENDOR, FAMILY, MODEL, STEPPING, X86_FIELD_COUNT };

const char *get_architecture_name(enum architecture architecture)
{
    static const char *const names[ARCH_COUNT] = {"x86", "arm64", "powerpc"};

    return names[architecture];
}

static bool compile_pattern(regex_t *regex, const char *pattern, size_t length)
{
    size_t repetition_count = 0;

    for (size_t i = 0; i < length; i++) {
        repetition_count += strchr("*+{", pattern[i]) != nullptr;
        if (strchr("\\^$", pattern[i]) ||
            (pattern[i] == '{' && (!pattern[i + 1] || pattern[i + 2] != '}')))
            return false;
    }
    char *anchored = tool_format("^(%.*s)$", (int)length, pattern);
    bool ok = length <= MAX_PATTERN_LENGTH && repetition_count <= MAX_REPETITIONS &&
              regcomp(regex, anchored, REG_EXTENDED | REG_NOSUB) == 0;
    free(anchored);
    return ok;
}

static bool matches_string(const regex_t *regex, const char *string)
{
    return regexec(regex, string, 0, nullptr, 0) == 0;
}

static bool matches_number(const regex_t *regex, unsigned number, bool is_hexadecimal)
{
    char text[16];

    snprintf(text, sizeof text, is_hexadecimal ? "%X" : "%u", number);
    return matches_string(regex, text);
}

static void add_cpu(struct record_list *cpus, const char *id, const char *model)
{
    record_list_append(cpus, &(union vendor_record){.name = id, .definition = model});
}

/* The length up to the first '-' outside brackets and parentheses. */
static size_t get_field_length(const char *pattern)
{
    size_t length = 0;

    for (int depth = 0; pattern[length] && (depth > 0 || pattern[length] != '-'); length++)
        depth +=
            (strchr("[(", pattern[length]) != nullptr) - (strchr("])", pattern[length]) != nullptr);
    return length;
}

static void add_x86_family(struct record_list *cpus, const regex_t *fields, size_t field_count,
                           const char *vendor, unsigned family, const char *model)
{
    char id[CPU_ID_SIZE];

    for (unsigned number = 0; number < MODEL_COUNT; number++) {
        if (!matches_number(&fields[MODEL], number, true))
            continue;
        format_x86_cpu_id(id, vendor, family, number);
        add_cpu(cpus, id, model);
        for (unsigned stepping = 0; field_count > STEPPING && stepping < STEPPING_COUNT;
             stepping++) {
            char *full_id = tool_format("%s-%x", id, stepping);

            if (matches_number(&fields[STEPPING], stepping, true))
                add_cpu(cpus, full_id, model);
            free(full_id);
        }
    }
}

/* VENDOR-FAMILY-MODEL[-STEPPING], with the family in decimal. */
static const char *add_x86_cpus(struct record_list *cpus, const char *pattern, const char *model)
{
    static const char *const vendors[][2] = {
        {"GenuineIntel", "intel"}, {"AuthenticAMD", "amd"}, {"HygonGenuine", "hygon"}};
    regex_t fields[X86_FIELD_COUNT];
    size_t count = 0;

    for (; *pattern && count < X86_FIELD_COUNT; count++) {
        size_t length = get_field_length(pattern);

        if (!compile_pattern(&fields[count], pattern, length))
            break;
        pattern += length + (pattern[length] == '-');
    }
    bool is_valid = !*pattern && count > MODEL;
    for (size_t i = 0; is_valid && i < ARRAY_SIZE(vendors); i++)
        for (unsigned family = 0; family < FAMILY_COUNT; family++)
            if (matches_number(&fields[FAMILY], family, false) &&
                matches_string(&fields[VENDOR], vendors[i][0]))
                add_x86_family(cpus, fields, count, vendors[i][1], family, model);
    while (count > 0)
        regfree(&fields[--count]);
    return is_valid ? nullptr : bad_pattern;
}

static const char *add_arm_cpu(struct record_list *cpus, const char *pattern, const char *model)
{
    char id[CPU_ID_SIZE];
    char *end;
    unsigned midr = (unsigned)strtoull(pattern, &end, 16);

    if (*end || end == pattern)
        return "the CPU pattern is not a hexadecimal MIDR";
    format_arm_cpu_id(id, midr);
    add_cpu(cpus, id, model);
    return nullptr;
}

/* The pattern matches the processor version register. */
static const char *add_power_cpus(struct record_list *cpus, const char *pattern, const char *model)
{
    static const char *const versions[][2] = {{"0x004d0200", "power8"},
                                              {"0x004e1202", "power9"},
                                              {"0x00800200", "power10"},
                                              {"0x00820200", "power11"}};
    regex_t regex;

    if (!compile_pattern(&regex, pattern, strlen(pattern)))
        return bad_pattern;
    for (size_t i = 0; i < ARRAY_SIZE(versions); i++)
        if (matches_string(&regex, versions[i][0]))
            add_cpu(cpus, versions[i][1], model);
    regfree(&regex);
    return nullptr;
}

const char *convert_map_line(struct record_list *cpus, enum architecture architecture, char *line)
{
    char model[VENDOR_MODEL_SIZE];

    line[strcspn(line, "\r\n")] = '\0';
    const char *pattern = strsep(&line, ",");
    if (*pattern == '#' || (!*pattern && !line) || strcmp(pattern, "Family-model") == 0)
        return nullptr;
    strsep(&line, ",");
    const char *directory = strsep(&line, ",");
    if (!line || !*directory)
        return "expected PATTERN,VERSION,DIRECTORY,TYPE";
    if (snprintf(model, sizeof model, "%s/%s", get_architecture_name(architecture), directory) >=
        (int)sizeof model)
        return "the name of the directory is too long";
    if (architecture == ARCH_X86)
        return add_x86_cpus(cpus, pattern, model);
    return (architecture == ARCH_ARM64 ? add_arm_cpu : add_power_cpus)(cpus, pattern, model);
}
