#include "definitions/statement.h"

#include "definitions/formula.h"
#include "util/error.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define NO_BREAK_SPACE "\xc2\xa0"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static char *skip_blanks(char *text)
{
    return text + strspn(text, BLANKS);
}

static char *trim_blanks(char *text)
{
    text = skip_blanks(text);
    for (size_t length = strlen(text); length > 0 && strchr(BLANKS, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

/* Lines that are pasted from web pages often contain no-break spaces. */
static void replace_no_break_spaces(char *line)
{
    char *output = line = strstr(line, NO_BREAK_SPACE);

    if (!line)
        return;
    for (; *line; line++) {
        if (strncmp(line, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0)
            *++line = ' ';
        *output++ = *line;
    }
    *output = '\0';
}

/* Units and descriptions are written to JSON and to terminals, so they must be printable UTF-8. */
static int check_text(const char *text)
{
    bool is_ascii = true;

    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if (*byte < ' ' && *byte != '\t')
            return pmc__fail(PMC_EINVAL, "the line has the control character 0x%02x", *byte);
        is_ascii &= *byte < 0x80;
    }
    if (is_ascii)
        return 0;
    json_t *valid = json_string(text);
    json_decref(valid);
    return valid ? 0 : pmc__fail(PMC_EINVAL, "the line is not valid UTF-8; save the file as UTF-8");
}

/* Terminates the line before its comment or description, and returns the description. */
static const char *split_description(char *line)
{
    const char *start = line + strspn(line, BLANKS);
    char closing_delimiter = '\0';

    for (; *line; line++) {
        if (closing_delimiter) {
            if (*line == closing_delimiter)
                closing_delimiter = '\0';
        } else if (*line == '"' || *line == '[') {
            closing_delimiter = *line == '[' ? ']' : '"';
        } else if (*line == ';' || (*line == '#' && (line == start || pmc__formula_find_constant(
                                                                          line) == NO_CONSTANT))) {
            bool has_description = *line == ';';

            *line = '\0';
            return has_description ? trim_blanks(line + 1) : "";
        }
    }
    return "";
}

static int parse_keyword(enum keyword *keyword, char **line)
{
    static const char keywords[][sizeof "preset"] = {"preset", "metric", "else", "group", "cpu"};
    size_t length = strcspn(*line, BLANKS "[=");

    for (*keyword = KEYWORD_PRESET; *keyword <= KEYWORD_CPU; ++*keyword) {
        if (strlen(keywords[*keyword]) == length &&
            strncasecmp(*line, keywords[*keyword], length) == 0) {
            *line += length;
            return 0;
        }
    }
    return pmc__fail(PMC_EINVAL,
                     "a line starts with preset, metric, else, group, cpu or #, not with '%.*s'",
                     length > 0 && length < DEFINED_NAME_LIMIT ? (int)length : 16, *line);
}

static int parse_unit(struct statement *statement, char *head)
{
    char *open = strchr(head, '[');

    if (!open)
        return 0;
    char *close = head + strlen(head) - 1;
    if (*close != ']')
        return pmc__fail(PMC_EINVAL, "the unit needs a ']' before the '='");
    if (statement->keyword != KEYWORD_METRIC && statement->keyword != KEYWORD_ELSE)
        return pmc__fail(PMC_EINVAL, "only a metric has a unit");
    *open = *close = '\0';
    statement->unit = trim_blanks(open + 1);
    return 0;
}

static int check_name(const struct statement *statement)
{
    const char *name = statement->name;

    if (statement->keyword == KEYWORD_ELSE)
        return *name ? pmc__fail(PMC_EINVAL, "else takes no name: write else = FORMULA") : 0;
    if (strlen(name) >= DEFINED_NAME_LIMIT)
        return pmc__fail(PMC_ELIMIT, "a name has at most %d bytes", DEFINED_NAME_LIMIT - 1);
    if (!pmc__formula_is_name(name) || strpbrk(name, ":@"))
        return pmc__fail(
            PMC_EINVAL,
            "'%s' cannot be a name: a name is a letter followed by letters, digits and - _ . "
            "(but not seconds, tsc_hz, min or max)",
            name);
    return 0;
}

static int parse_definition(struct statement *statement, char *rest)
{
    char *equals = strchr(rest, '=');

    if (!equals)
        return pmc__fail(PMC_EINVAL, "expected '=' after the name");
    *equals = '\0';
    statement->body = trim_blanks(equals + 1);
    int error = parse_unit(statement, trim_blanks(rest));
    statement->name = trim_blanks(rest);
    return error ? error : check_name(statement);
}

/* Leaves `body` null for a blank line or a comment. */
static int parse_line(struct statement *statement, char *line)
{
    replace_no_break_spaces(line);
    statement->description = split_description(line);
    line = trim_blanks(line);
    if (!*line)
        return 0;
    int error = check_text(line);
    if (!error)
        error = check_text(statement->description);
    if (!error)
        error = parse_keyword(&statement->keyword, &line);
    if (error)
        return error;
    statement->body = skip_blanks(line);
    if (statement->keyword != KEYWORD_CPU)
        error = parse_definition(statement, line);
    if (!error && !*statement->body)
        error = pmc__fail(PMC_EINVAL, "nothing follows the %s",
                          statement->keyword == KEYWORD_CPU ? "word cpu" : "'='");
    return error;
}

static int append_statement(struct statements *statements, const struct statement *statement)
{
    if (statements->count == statements->capacity) {
        size_t capacity = statements->capacity ? 2 * statements->capacity : 128;
        void *items = reallocarray(statements->items, capacity, sizeof *statement);

        if (!items)
            return pmc__fail_memory();
        statements->items = items;
        statements->capacity = capacity;
    }
    statements->items[statements->count++] = *statement;
    return 0;
}

int pmc__statements_parse(struct statements *statements, char *text, size_t size, unsigned *line)
{
    const char *end = text + size;

    *statements = (struct statements){};
    for (*line = 1; text < end; ++*line) {
        struct statement statement = {.line = *line, .name = "", .unit = ""};
        char *line_end = text + strcspn(text, "\r\n");
        char *next = line_end + (strncmp(line_end, "\r\n", 2) == 0 ? 2 : 1);

        if (line_end < end && !*line_end)
            return pmc__fail(PMC_EINVAL, "the line has a NUL byte; save the file as UTF-8");
        *line_end = '\0';
        /* A byte order mark may start any line, because files may be concatenated. */
        if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            text += strlen(BYTE_ORDER_MARK);
        int error = parse_line(&statement, text);
        if (!error && statement.body)
            error = append_statement(statements, &statement);
        if (error)
            return error;
        text = next < end ? next : (char *)end;
    }
    return 0;
}
