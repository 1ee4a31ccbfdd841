/* Shortens region names, which may contain demangled C++ function names. */
#include "format.h"
#include "util/compiler.h"
#include "util/escape.h"

#include <ctype.h>
#include <string.h>

static const char openmp_prefix[] = "omp parallel ", short_openmp_prefix[] = "omp ";
static const char ellipsis[] = "...";
/* In a narrower column, many constructs would lose the word "parallel", so all do. */
constexpr size_t MIN_WIDTH_FOR_FULL_PREFIX = 64;

static bool has_prefix(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

struct location find_location(const char *name)
{
    size_t length = strlen(name);
    const char *plus = strrchr(name, '+'), *colon = strrchr(name, ':');
    char *end;

    if (colon && isdigit((unsigned char)colon[1])) {
        const char *parenthesis = memrchr(name, '(', (size_t)(colon - name));
        uint64_t line = strtoull(colon + 1, &end, 10);
        if (parenthesis && parenthesis > name && parenthesis[-1] == ' ' && strcmp(end, ")") == 0)
            return (struct location){(size_t)(parenthesis - 1 - name), (size_t)(colon + 1 - name),
                                     line};
    }
    if (plus && has_prefix(plus, "+0x")) {
        uint64_t address = strtoull(plus + 1, &end, 16);
        if (!*end)
            return (struct location){(size_t)(plus - name), (size_t)(plus + 1 - name), address};
    }
    return (struct location){length, length};
}

/* Returns the length of the name of an operator, as in "operator<<", or 0 if `string` is not one.
 */
static size_t get_operator_length(const char *string)
{
    size_t length = strlen("operator");

    if (!has_prefix(string, "operator"))
        return 0;
    if (has_prefix(string + length, "()"))
        return length + 2;
    return length + (string[length] == ' ' ? 1 : strspn(string + length, "<>=-"));
}

/* Returns the byte after the bracket that closes the one at `string`, or nullptr. */
static const char *skip_brackets(const char *string)
{
    char opening = *string, closing = opening == '<' ? '>' : opening == '(' ? ')' : ']';

    for (size_t depth = 0; *string; string++) {
        depth += *string == opening;
        if (*string == closing && --depth == 0)
            return string + 1;
    }
    return nullptr;
}

/* Returns the end of the part of a signature at `string` that is omitted, or `string`. */
static const char *skip_detail(const char *string, bool follows_name)
{
    static const char *const details[] = {"(anonymous namespace)::", "std::"};
    const char *end = nullptr;

    for (size_t i = 0; i < ARRAY_SIZE(details) && !follows_name; i++)
        if (has_prefix(string, details[i]))
            return string + strlen(details[i]);
    if (follows_name && (*string == '<' || *string == '(' || has_prefix(string, "[abi:")))
        end = skip_brackets(string);
    if (end && *string == '(' && has_prefix(end, " const"))
        end += strlen(" const");
    return end ?: string;
}

/* Only the name of a function template begins with its return type. */
static void remove_signature(char *function)
{
    char *output = function, *name = function;
    bool follows_name = false, is_template = false;

    for (const char *input = function; *input;) {
        const char *end = skip_detail(input, follows_name);
        size_t length = follows_name ? 0 : get_operator_length(input);
        is_template |= end != input && *input == '<';
        if (end != input) {
            input = end;
        } else if (length) {
            output = (char *)memmove(output, input, length) + length;
            input += length + has_prefix(input + length, " <");
            follows_name = true;
        } else {
            follows_name = *input != ' ' && *input != ':';
            name = *input == ' ' ? output + 1 : name;
            *output++ = *input++;
        }
    }
    *output = '\0';
    if (is_template && *name)
        memmove(function, name, strlen(name) + 1);
}

static size_t get_character_width(const char *character, size_t length)
{
    char copy[MAX_UTF8_LENGTH + 1] = {};

    return get_display_width(memcpy(copy, character, length));
}

/* Returns the end of the longest prefix of the printable `string` that fits in `width`. */
static const char *skip_width(const char *string, size_t width)
{
    uint32_t code;

    for (size_t length; *string && (length = decode_utf8(string, &code)); string += length) {
        size_t character_width = get_character_width(string, length);
        if (character_width > width)
            break;
        width -= character_width;
    }
    return string;
}

char *shorten_string(const char *string, size_t width)
{
    size_t full_width = get_display_width(string);

    if (full_width <= width || width <= strlen(ellipsis))
        return tool_format("%s", string);
    size_t tail_width = (width - strlen(ellipsis)) / 3;
    const char *head_end = skip_width(string, width - strlen(ellipsis) - tail_width);
    const char *tail = skip_width(string, full_width - tail_width);
    if (get_display_width(tail) > tail_width) /* a wide character is at the boundary */
        tail = skip_width(tail, 2);
    return tool_format("%.*s%s%s", (int)(head_end - string), string, ellipsis, tail);
}

struct name_parts {
    const char *prefix, *function;
    const char *location; /* as " (app.c:12)" */
};

static bool fits(const struct name_parts *parts, size_t width)
{
    return strlen(parts->prefix) + get_display_width(parts->function) +
               get_display_width(parts->location) <=
           width;
}

/* Omits the word "parallel", the outer scopes and the file name, in that order, until it fits. */
static void reduce_parts(struct name_parts *parts, const char *line_suffix, size_t width)
{
    if (*parts->prefix && (width < MIN_WIDTH_FOR_FULL_PREFIX || !fits(parts, width)))
        parts->prefix = short_openmp_prefix;
    for (const char *scope; !fits(parts, width) && (scope = strstr(parts->function, "::")) &&
                            !has_prefix(scope, "::{lambda") && !has_prefix(scope, "::operator");)
        parts->function = scope + 2;
    if (!fits(parts, width) && *parts->location == ' ')
        parts->location = line_suffix;
}

char *shorten_name(const char *name, size_t width)
{
    char *printable = escape_unprintable(name);
    bool is_openmp = has_prefix(printable, openmp_prefix);

    if (width == SIZE_MAX || (!is_openmp && get_display_width(printable) <= width))
        return printable;

    const char *rest = printable + (is_openmp ? strlen(openmp_prefix) : 0);
    struct location location = find_location(rest);
    char *function = tool_check_alloc(strndup(rest, location.offset));
    char *line_suffix = tool_format(":%llu", (unsigned long long)location.number);
    struct name_parts parts = {is_openmp ? openmp_prefix : "", function, rest + location.offset};

    remove_signature(function);
    reduce_parts(&parts, line_suffix, width);
    char *joined = tool_format("%s%s%s", parts.prefix, parts.function, parts.location);
    char *result = shorten_string(joined, width);
    free(joined);
    free(line_suffix);
    free(function);
    free(printable);
    return result;
}
