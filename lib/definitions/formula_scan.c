/* Splits a formula into tokens, and rewrites it token by token. */
#include "definitions/formula_private.h"
#include "util/compiler.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

static size_t get_number_length(const char *text)
{
    size_t length = strspn(text, DIGITS ".");

    if (text[length] != 'e' && text[length] != 'E')
        return length;
    size_t exponent = length + (text[length + 1] == '-' || text[length + 1] == '+' ? 2 : 1);
    size_t digits = strspn(text + exponent, DIGITS);
    return digits ? exponent + digits : length;
}

/* Hyphens belong to names, as in branch-misses, so a minus after a name needs a space. */
static size_t get_name_length(const char *text)
{
    size_t length = strspn(text, LETTERS DIGITS ".:@?-");

    while (text[length] == '\\' && text[length + 1] && strchr("-,=", text[length + 1]))
        length += 2 + strspn(text + length + 2, LETTERS DIGITS ".:@?-");
    if (text[length - 1] == ':' && text[length] == '=')
        length--;
    while (text[length - 1] == '-' && text[length - 2] != '\\')
        length--;
    return length;
}

bool pmc__token_equals(const struct token *token, const char *word)
{
    return token->length == strlen(word) && strncasecmp(token->text, word, token->length) == 0;
}

enum machine_constant pmc__formula_find_constant(const char *text)
{
    static const char *const names[NO_CONSTANT] = {
        [CONSTANT_SMT_ON] = "#smt_on",
        [CONSTANT_CORE_WIDE] = "#core_wide",
        [CONSTANT_HAS_PMEM] = "#has_pmem",
        [CONSTANT_NUM_CPUS] = "#num_cpus",
        [CONSTANT_NUM_CPUS_ONLINE] = "#num_cpus_online",
        [CONSTANT_NUM_CORES] = "#num_cores",
        [CONSTANT_NUM_DIES] = "#num_dies",
        [CONSTANT_NUM_PACKAGES] = "#num_packages",
        [CONSTANT_SLOTS] = "#slots",
        [CONSTANT_SYSTEM_TSC_FREQ] = "#system_tsc_freq",
        [CONSTANT_HAS_EVENT] = "has_event(",
        [CONSTANT_SOURCE_COUNT] = "source_count(",
        [CONSTANT_STRCMP_CPUID_STR] = "strcmp_cpuid_str(",
    };
    struct token prefix = {.text = text, .length = *text == '#'};

    prefix.length += strspn(text + prefix.length, LETTERS DIGITS);
    if (*text != '#' && text[prefix.length++] != '(')
        return NO_CONSTANT;
    for (enum machine_constant constant = 0; constant < NO_CONSTANT; constant++)
        if (pmc__token_equals(&prefix, names[constant]))
            return constant;
    return NO_CONSTANT;
}

static struct token scan_name(const char *text)
{
    size_t length = get_name_length(text);
    const char *close = text[length] == '(' && pmc__formula_find_constant(text) != NO_CONSTANT
                            ? strchr(text, ')')
                            : nullptr;

    return close ? (struct token){TOKEN_CONSTANT, text, (size_t)(close + 1 - text)}
                 : (struct token){TOKEN_NAME, text, length};
}

struct token pmc__formula_scan(const char *text)
{
    text += strspn(text, SPACES);
    if (!*text)
        return (struct token){TOKEN_END, text, 0};
    if (strchr(DIGITS ".", *text))
        return (struct token){TOKEN_NUMBER, text, get_number_length(text)};
    if (strchr(LETTERS, *text))
        return scan_name(text);
    if (*text == '#')
        return (struct token){pmc__formula_find_constant(text) == NO_CONSTANT ? TOKEN_OTHER
                                                                              : TOKEN_CONSTANT,
                              text, 1 + strspn(text + 1, LETTERS DIGITS)};
    const char *close = *text == '"' ? strchr(text + 1, '"') : nullptr;
    if (close)
        return (struct token){TOKEN_QUOTED, text, (size_t)(close + 1 - text)};
    return (struct token){TOKEN_OTHER, text, text[0] == ':' && text[1] == '=' ? 2 : 1};
}

enum operation pmc__token_get_operation(const struct token *name)
{
    static const struct {
        char name[sizeof "duration_time"];
        unsigned char length;
        enum operation operation;
    } keywords[] = {
#define KEYWORD(name, operation) {name, sizeof(name) - 1, operation}
        KEYWORD("seconds", SECONDS), KEYWORD("duration_time", SECONDS),
        KEYWORD("tsc_hz", TSC_HZ),   KEYWORD("calls", CALLS),
        KEYWORD("min", MINIMUM),     KEYWORD("max", MAXIMUM),
        KEYWORD("d_ratio", RATIO),   KEYWORD("nan", NUMBER),
        KEYWORD("if", SELECT),       KEYWORD("else", SELECT),
#undef KEYWORD
    };

    for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
        if (name->length == keywords[i].length && pmc__token_equals(name, keywords[i].name))
            return keywords[i].operation;
    return EVENT;
}

bool pmc__formula_is_keyword(const char *name)
{
    return pmc__token_get_operation(&(struct token){TOKEN_NAME, name, strlen(name)}) != EVENT;
}

bool pmc__formula_is_name(const char *text)
{
    struct token token = pmc__formula_scan(text);

    return token.kind == TOKEN_NAME && token.length == strlen(text) && !strpbrk(text, "\\?") &&
           !pmc__formula_is_keyword(text);
}

void pmc__formula_unescape_name(char *name)
{
    char *first = strchr(name, '@');
    char *second = first ? strchr(first + 1, '@') : nullptr;
    char *end = name;

    /* A single @ selects the core type of a preset. */
    if (second)
        *first = *second = '/';
    for (; *name; name++)
        if (*name != '\\')
            *end++ = *name;
    *end = '\0';
}

int pmc__formula_fail_too_long(void)
{
    return pmc__fail(PMC_ELIMIT,
                     "a formula, including the metrics that it uses, has at most %d bytes",
                     FORMULA_LIMIT - 1);
}

/* Appends a token or its replacement to the `*used` bytes of `buffer`. */
static int append_token(char buffer[FORMULA_LIMIT], size_t *used, const struct token *token,
                        replace_fn *replace, void *context)
{
    char *end = buffer + *used;
    char *replacement = nullptr;

    if (*used + token->length >= FORMULA_LIMIT)
        return pmc__formula_fail_too_long();
    *(char *)mempcpy(end, token->text, token->length) = '\0';
    int error = token->kind == TOKEN_NAME || token->kind == TOKEN_CONSTANT
                    ? replace(&replacement, end, context)
                    : 0;
    if (!error && replacement) {
        size_t length = strlen(replacement);
        /* After a minus, a single token could become part of the preceding name. */
        bool is_compound =
            pmc__formula_scan(replacement).length < length || (*used > 0 && end[-1] == '-');

        if (*used + length + (is_compound ? 2 : 0) >= FORMULA_LIMIT)
            error = pmc__formula_fail_too_long();
        else
            stpcpy(stpcpy(stpcpy(end, is_compound ? "(" : ""), replacement),
                   is_compound ? ")" : "");
    }
    free(replacement);
    *used += strlen(end);
    return error;
}

int pmc__formula_replace(char **result, const char *text, replace_fn *replace, void *context)
{
    /* One more byte, for the space before a token that does not fit. */
    char *buffer = malloc(FORMULA_LIMIT + 1);
    int error = buffer ? 0 : pmc__fail_memory();
    size_t used = 0;

    for (struct token token; !error && (token = pmc__formula_scan(text)).length;) {
        if (used > 0 && token.text > text && buffer[used - 1] != '(' && *token.text != ')')
            buffer[used++] = ' ';
        error = append_token(buffer, &used, &token, replace, context);
        text = token.text + token.length;
    }
    *result = error ? nullptr : strndup(buffer, used);
    free(buffer);
    return error || *result ? error : pmc__fail_memory();
}
