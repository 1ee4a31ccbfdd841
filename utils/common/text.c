#include "common/text.h"

#include "common/tool.h"
#include "util/compiler.h"
#include "util/escape.h"

#include <locale.h>
#include <string.h>
#include <wchar.h>

constexpr uint32_t LAST_C1_CONTROL = 0x9f;

/* Returns the length of the first character, or 0 if it is a control character or invalid. */
static size_t get_printable_length(const char *string)
{
    uint32_t code;
    size_t length = decode_utf8(string, &code);

    return code < ' ' || (code >= MAX_ASCII && code <= LAST_C1_CONTROL) ? 0 : length;
}

static size_t count_printable_ascii(const char *string)
{
    size_t length = 0;

    while (string[length] >= ' ' && string[length] < MAX_ASCII)
        length++;
    return length;
}

char *escape_unprintable(const char *string)
{
    return tool_check_alloc(string[count_printable_ascii(string)]
                                ? escape_bytes(string, strlen(string), get_printable_length)
                                : strdup(string));
}

static size_t get_printable_or_space_length(const char *string)
{
    return *string && strchr("\t\n\r", *string) ? 1 : get_printable_length(string);
}

char *escape_control_characters(const char *string)
{
    return tool_check_alloc(escape_bytes(string, strlen(string), get_printable_or_space_length));
}

size_t get_display_width(const char *string)
{
    static locale_t utf8_locale; /* the output is UTF-8 whatever the user's locale is */
    size_t width = count_printable_ascii(string);

    if (!string[width])
        return width;
    if (!utf8_locale)
        utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    locale_t saved_locale = uselocale(utf8_locale);
    for (string += width; *string;) {
        uint32_t code;
        size_t length = decode_utf8(string, &code);

        width += length > 1 ? (size_t)abs(wcwidth((wchar_t)code)) : 1;
        string += length ? length : 1;
    }
    uselocale(saved_locale);
    return width;
}

char *format_count(char buffer[COUNT_STRING_SIZE], uint64_t count)
{
    char digits[COUNT_STRING_SIZE], *end = digits + sizeof digits, *first = end;

    *--first = '\0';
    do {
        if ((end - first) % 4 == 0)
            *--first = ',';
        *--first = (char)('0' + count % 10);
    } while (count /= 10);
    return memcpy(buffer, first, (size_t)(end - first));
}

/* A quick test that accepts most fields that need no quotes, escapes or apostrophe. */
static bool is_plain_field(const char *field)
{
    if (*field == '=' || *field == '-' || *field == '@')
        return false;
    while ((*field > ',' && *field < MAX_ASCII) || *field == ' ')
        field++;
    return !*field;
}

char *format_csv_field(const char *field)
{
    if (is_plain_field(field))
        return tool_check_alloc(strdup(field));

    char *escaped = escape_control_characters(field);
    char *string = tool_check_alloc(malloc(2 * strlen(escaped) + sizeof "\"'\"")), *end = string;
    bool needs_quotes = strpbrk(escaped, ",\"\r\n");

    if (needs_quotes)
        *end++ = '"';
    if (strchr("=+-@\t\r", *escaped))
        *end++ = '\'';
    for (const char *next = escaped; *next; *end++ = *next++)
        if (*next == '"')
            *end++ = '"';
    stpcpy(end, needs_quotes ? "\"" : "");
    free(escaped);
    return string;
}

void write_csv_field(FILE *out, const char *prefix, const char *field)
{
    for (; *prefix; prefix++)
        putc_unlocked(*prefix, out);
    if (is_plain_field(field)) {
        fputs_unlocked(field, out);
        return;
    }
    char *string = format_csv_field(field);
    fputs_unlocked(string, out);
    free(string);
}

struct json_writer begin_json_document(FILE *out)
{
    struct json_writer json = pmc__json_open(out, JSON_STYLE_INDENTED);

    pmc__json_begin_object(&json, nullptr);
    return json;
}

void end_json_document(struct json_writer *json)
{
    pmc__json_end_object(json);
    if (!pmc__json_close(json))
        tool_fail("out of memory");
}

const struct display_unit *find_display_unit(const char *unit)
{
    static const struct display_unit units[] = {
        {"ns", "ms", 1e6, 3},  {"nJ", "J", 1e9, 3},       {"mW", "W", 1e3, 1},
        {"Hz", "GHz", 1e9, 2}, {"mdegC", "degC", 1e3, 1},
    };

    for (size_t i = 0; i < ARRAY_SIZE(units); i++)
        if (strcmp(unit, units[i].unit) == 0)
            return &units[i];
    return nullptr;
}
