/* Output and search functions that the views share. */
#include "pmc_avail/avail.h"

#include <stdarg.h>

constexpr int LABEL_WIDTH = 13;
constexpr int VALUE_WIDTH = 87;

bool matches_search_terms(const struct request *request, const char *const *strings)
{
    for (char *const *term = request->search_terms; *term; term++) {
        const char *const *string = strings;

        while (*string && !strcasestr(*string, *term))
            string++;
        if (!*string)
            return false;
    }
    return true;
}

/* Returns the length of the longest run of words that fits in VALUE_WIDTH, at least one word. */
static size_t get_line_length(const char *string)
{
    size_t length = strcspn(string, " ");

    while (string[length]) {
        size_t next_length = length + 1 + strcspn(string + length + 1, " ");

        if (next_length > VALUE_WIDTH)
            break;
        length = next_length;
    }
    return length;
}

void print_field(const char *label, const char *format, ...)
{
    va_list arguments;
    char *string;

    va_start(arguments);
    int size = vasprintf(&string, format, arguments);
    va_end(arguments);

    char *printable = escape_unprintable(tool_check_alloc(size < 0 ? nullptr : string));
    for (const char *line = printable; *line; label = "") {
        size_t length = get_line_length(line);

        printf("%-*s%.*s\n", LABEL_WIDTH, label, (int)length, line);
        line += length + strspn(line + length, " ");
    }
    free(printable);
    free(string);
}

char *strip_event_name(const char *name, const char *reason)
{
    const char *suffix = strncmp(reason, name, strlen(name)) == 0 ? reason + strlen(name) : "";

    if (suffix[0] == ' ')
        return tool_format("it%s", suffix);
    return tool_format("%s", strncmp(suffix, ": ", 2) == 0 ? suffix + 2 : reason);
}

const char *get_validation_label(const struct pmc_event_info *info)
{
    return info->flags & PMC_EVENT_VALIDATED ? "validated" : "unvalidated";
}

struct table *event_table_create(void)
{
    static const char *const titles[] = {"Name", "Unit", "Component", "Read", "Description"};
    struct table *table = table_create("lllll");

    for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
        table_add_cell(table, "%s", titles[i]);
    return table;
}

void event_table_add(struct table *table, const struct pmc_event_info *info, const char *aliases)
{
    table_add_cell(table, "%s", info->label);
    table_add_cell(table, "%s", info->unit);
    table_add_cell(table, "%s", info->component);
    table_add_cell(table, "%s", info->flags & PMC_EVENT_NO_SYSCALL ? "no syscall" : "syscall");
    table_add_cell(table, "%s%s%s%s", info->description, *aliases ? " (" : "", aliases,
                   *aliases ? ")" : "");
    if (*info->formula) {
        for (int i = 0; i < 4; i++)
            table_add_cell(table, "%s", "");
        table_add_cell(table, "= %s (%s)", info->formula, get_validation_label(info));
    }
}

/* Writes the items of `list` as an array of strings. */
static void write_list_json(struct json_writer *json, const char *key, const char *list,
                            const char *separator)
{
    pmc__json_begin_array(json, key);
    while (*list) {
        size_t length = strcspn(list, separator);
        char *item = tool_check_alloc(strndup(list, length));

        pmc__json_put_string(json, nullptr, item);
        free(item);
        list += length + (list[length] != '\0');
    }
    pmc__json_end_array(json);
}

void write_availability_json(struct json_writer *json, const char *reason)
{
    pmc__json_put_bool(json, "available", !reason);
    if (reason)
        pmc__json_put_string(json, "reason", reason);
}

void write_event_json(struct json_writer *json, const struct pmc_event_info *info,
                      const char *aliases, bool was_opened)
{
    pmc__json_begin_object(json, nullptr);
    pmc__json_put_string(json, "name", info->name);
    if (was_opened)
        pmc__json_put_bool(json, "available", !info->reason);
    else
        pmc__json_put_null(json, "available");
    pmc__json_put_string(json, "canonical", info->canonical);
    write_list_json(json, "aliases", aliases, ",");
    pmc__json_put_string(json, "unit", info->unit);
    pmc__json_put_string(json, "description", info->description);
    pmc__json_put_bool(json, "hardware", info->flags & PMC_EVENT_HARDWARE);
    pmc__json_put_bool(json, "per_package", info->flags & PMC_EVENT_PER_PACKAGE);
    pmc__json_put_bool(json, "per_process", info->flags & PMC_EVENT_PER_PROCESS);
    pmc__json_put_bool(json, "per_device", info->flags & PMC_EVENT_PER_DEVICE);
    pmc__json_put_bool(json, "per_host", info->flags & PMC_EVENT_PER_HOST);
    pmc__json_put_bool(json, "gauge", info->flags & PMC_EVENT_GAUGE);
    if (info->flags & PMC_EVENT_GAUGE)
        pmc__json_put_bool(json, "additive", !(info->flags & PMC_EVENT_NOT_ADDITIVE));
    if (info->update_period_ns > 0)
        pmc__json_put_uint(json, "update_period_ns", info->update_period_ns);
    if (info->reason) {
        pmc__json_put_string(json, "reason", info->reason);
    } else {
        pmc__json_put_string(json, "component", info->component);
        pmc__json_put_string(json, "modes", info->modes);
        pmc__json_put_bool(json, "no_syscall", info->flags & PMC_EVENT_NO_SYSCALL);
    }
    if (*info->formula) {
        pmc__json_put_string(json, "formula", info->formula);
        pmc__json_put_bool(json, "validated", info->flags & PMC_EVENT_VALIDATED);
    }
    if (info->encoding && *info->encoding)
        write_list_json(json, "encoding", info->encoding, "\n");
    pmc__json_end_object(json);
}
