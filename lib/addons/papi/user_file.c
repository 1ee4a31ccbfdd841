#include "addons/papi/user_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"

static const char too_long[] = "the formula is longer than 1023 bytes";

/* Returns the next non-empty field without blanks and quotes, or "" at the end of the line. */
static char *read_field(char **cursor)
{
    char *field = *cursor + strspn(*cursor, BLANKS ",");
    char *end = *field == '"' || *field == '\'' ? strchr(field + 1, *field) : nullptr;

    if (end) {
        *cursor = end + 1;
        *end = '\0';
        return field + 1;
    }
    end = strchrnul(field, ',');
    *cursor = end + (*end == ',');
    while (end > field && strchr(BLANKS, end[-1]))
        end--;
    *end = '\0';
    return field;
}

static bool is_keyword(const char *field, const char *keyword)
{
    return strcasecmp(field, keyword) == 0;
}

static const char *read_operands(char *cursor, struct user_line *line)
{
    for (const char *field; *(field = read_field(&cursor));) {
        if (is_keyword(field, "LDESC") || is_keyword(field, "SDESC") || is_keyword(field, "NOTE")) {
            const char *value = read_field(&cursor);

            if (is_keyword(field, "LDESC") || (is_keyword(field, "SDESC") && !*line->description))
                line->description = value;
        } else if (line->operand_count == MAX_OPERANDS) {
            return "an event has at most 32 operands";
        } else if (strchr(field, '"')) {
            return "the name of an operand contains a double quote";
        } else {
            line->operands[line->operand_count++] = field;
        }
    }
    return line->operand_count > 0 ? nullptr : "expected an operand after the derived type";
}

/* Returns the length of the number or of the valid "Ni" at `token`, or 0. */
static size_t get_value_length(const char *token, const struct user_line *line)
{
    if (*token != 'N' && *token != 'n')
        return strspn(token, DIGITS ".");

    size_t length = strspn(token + 1, DIGITS);
    return length > 0 && strtoul(token + 1, nullptr, 10) < line->operand_count ? length + 1 : 0;
}

/* Inserts `length` bytes of `token` at `offset` of `expression`. Returns false if it is full. */
static bool insert_token(char expression[EXPRESSION_SIZE], size_t offset, const char *token,
                         size_t length)
{
    size_t old_length = strlen(expression);

    if (old_length + length >= EXPRESSION_SIZE)
        return false;
    memmove(expression + offset + length, expression + offset, old_length - offset + 1);
    memcpy(expression + offset, token, length);
    if (*token == 'n')
        expression[offset] = 'N';
    return true;
}

static bool append_token(char expression[EXPRESSION_SIZE], const char *token, size_t length)
{
    return insert_token(expression, strlen(expression), token, length);
}

/* The grammar is checked later, when libpmcapi compiles the expression. */
static const char *convert_infix(const char *formula, struct user_line *line)
{
    for (size_t length; *(formula += strspn(formula, BLANKS)); formula += length) {
        length = strchr("+-*/()", *formula) ? 1 : get_value_length(formula, line);
        if (length == 0)
            return "expected a number, an operator, or Ni with i less than the operand count";
        if (!append_token(line->expression, formula, length) ||
            !append_token(line->expression, " ", 1))
            return too_long;
    }
    return nullptr;
}

/* The stack's subexpressions are consecutive in line->expression, and `offsets` has their starts.
 */
static const char *convert_postfix(const char *formula, struct user_line *line)
{
    char *expression = line->expression;
    unsigned short offsets[EXPRESSION_SIZE];
    size_t depth = 0;

    for (size_t length; *(formula += strspn(formula, BLANKS "|")); formula += length) {
        bool fits;

        if ((length = get_value_length(formula, line)) > 0) {
            offsets[depth++] = (unsigned short)strlen(expression);
            fits = append_token(expression, formula, length);
        } else if (strchr("+-*/", *formula) && depth >= 2) {
            length = 1;
            depth--;
            fits = insert_token(expression, offsets[depth], (char[]){' ', *formula, ' '}, 3) &&
                   insert_token(expression, offsets[depth - 1], "(", 1) &&
                   append_token(expression, ")", 1);
        } else {
            return "expected a number, Ni with i less than the operand count, or an operator "
                   "after two values";
        }
        if (!fits)
            return too_long;
    }
    return depth == 1 ? nullptr : "the postfix formula must leave exactly one value";
}

static void join_operands(struct user_line *line, char sign, size_t count)
{
    char *end = stpcpy(line->expression, "N0");

    for (size_t i = 1; i < count; i++)
        end += sprintf(end, " %c N%zu", sign, i);
}

static const char *parse_definition(char *cursor, struct user_line *line)
{
    const char *type = read_field(&cursor);
    bool is_postfix = is_keyword(type, "DERIVED_POSTFIX");
    const char *formula =
        is_postfix || is_keyword(type, "DERIVED_INFIX") ? read_field(&cursor) : nullptr;
    const char *error = read_operands(cursor, line);

    if (error)
        return error;
    if (formula)
        return is_postfix ? convert_postfix(formula, line) : convert_infix(formula, line);
    if (is_keyword(type, "DERIVED_ADD") || is_keyword(type, "DERIVED_SUB"))
        join_operands(line, is_keyword(type, "DERIVED_ADD") ? '+' : '-', line->operand_count);
    else if (is_keyword(type, "NOT_DERIVED") || is_keyword(type, "DERIVED_CMPD"))
        join_operands(line, '+', 1);
    else
        return "expected NOT_DERIVED or DERIVED_{ADD,SUB,CMPD,POSTFIX,INFIX} as the type; define a "
               "rate as a metric in PMC_DEFINITIONS";
    return nullptr;
}

const char *pmc__papi_parse_user_line(char *string, struct user_line *line)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";

    *line = (struct user_line){.name = "", .description = ""};
    if (strncmp(string, byte_order_mark, strlen(byte_order_mark)) == 0)
        string += strlen(byte_order_mark);

    const char *line_end = strchrnul(string, '\r');
    if (line_end[strspn(line_end, BLANKS)])
        return "expected LF or CRLF, not CR, at the end of a line";

    const char *keyword = read_field(&string);
    if (!*keyword || *keyword == '#')
        return nullptr;
    if (is_keyword(keyword, "EVENT") || is_keyword(keyword, "PRESET"))
        line->kind = LINE_EVENT;
    else if (strncasecmp(keyword, "CPU", 3) == 0 && strchr(BLANKS, keyword[3]))
        line->kind = LINE_CPU;
    else
        return "expected CPU, EVENT or PRESET as the first field";

    /* PAPI also accepts "CPU NAME". */
    line->name = line->kind == LINE_CPU && keyword[3] ? keyword + 3 + strspn(keyword + 3, BLANKS)
                                                      : read_field(&string);
    if (!*line->name)
        return "expected a name as the second field";
    return line->kind == LINE_EVENT ? parse_definition(string, line) : nullptr;
}
