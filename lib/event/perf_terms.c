/* The terms that perf accepts between slashes after any event, as in "cycles/period=9,name=x/u".
 * They configure sampling or output, and do not change a count. */
#include "event/resolve.h"
#include "util/compiler.h"

#include <ctype.h>
#include <string.h>

#define WHITESPACE " \t\r\n"

/* Like strcspn(), but skips text in single quotes. */
static size_t get_unquoted_span(const char *text, const char *delimiters)
{
    const char *end = text;

    for (; *end && !strchr(delimiters, *end); end++)
        if (*end == '\'')
            end = strchr(end + 1, '\'') ?: end;
    return (size_t)(end - text);
}

bool pmc__find_terms(const char *text, const char *delimiters, const char **opening,
                     const char **closing)
{
    const char *slash = strchr(text, '/');

    /* In a breakpoint, the first slash may precede the length, and has no closing slash. */
    if (slash && isdigit((unsigned char)slash[1]) && strncasecmp(text, "mem:", 4) == 0)
        slash = strchr(slash + 1, '/');
    if (!slash || text + strcspn(text, delimiters) < slash)
        return false;
    *opening = slash;
    *closing = slash + 1 + get_unquoted_span(slash + 1, "/");
    return **closing == '/';
}

/* Returns the value of `term`, which is empty if it has none, or null if it has another key. */
static const char *match_key(const char *term, const char *key)
{
    term += strspn(term, WHITESPACE);
    if (strncmp(term, key, strlen(key)) != 0)
        return nullptr;
    term += strlen(key);
    term += strspn(term, WHITESPACE);
    if (*term == '=')
        return term + 1 + strspn(term + 1, WHITESPACE);
    return *term == ',' || *term == '/' ? term : nullptr;
}

static bool is_neutral_term(const char *term)
{
    static const char keys[][sizeof "aux-sample-size"] = {
        "name",       "period",          "freq",      "time",    "call-graph", "stack-size",
        "max-stack",  "branch_type",     "nr",        "inherit", "overwrite",  "no-overwrite",
        "aux-output", "aux-sample-size", "metric-id", "percore"};

    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (match_key(term, keys[i]))
            return true;
    return false;
}

const char *pmc__remove_neutral_terms(char buffer[EVENT_NAME_SIZE + 1], const char *text)
{
    const char *opening, *closing;
    bool is_changed = false;

    if (!pmc__find_terms(text, "", &opening, &closing))
        return text;
    char *const stem_end = mempcpy(buffer, text, (size_t)(opening - text));
    char *end = stem_end;
    for (const char *term = opening + 1; term <= closing; term++) {
        size_t length = get_unquoted_span(term, ",/");

        if (is_neutral_term(term)) {
            is_changed = true;
        } else if (length > 0) {
            *end = end == stem_end ? '/' : ',';
            end = mempcpy(end + 1, term, length);
        }
        term += length;
    }
    if (end > stem_end)
        *end++ = '/';
    else if (closing[1] && closing[1] != ':')
        *end++ = ':';
    stpcpy(end, closing + 1);
    return is_changed ? buffer : text;
}

char *pmc__copy_event_label(char *label, const char *name)
{
    const char *opening, *closing;

    if (!pmc__find_terms(name, "", &opening, &closing))
        return stpcpy(label, name);
    for (const char *term = opening + 1; term < closing;
         term += get_unquoted_span(term, ",/") + 1) {
        const char *value = match_key(term, "name");
        size_t length = value ? get_unquoted_span(value, ",/") : 0;

        while (length > 0 && strchr(WHITESPACE, value[length - 1]))
            length--;
        size_t quote_length = length >= 2 && value[0] == '\'' && value[length - 1] == '\'';
        if (length > 2 * quote_length)
            return stpcpy(mempcpy(label, value + quote_length, length - 2 * quote_length), "");
    }
    return stpcpy(label, name);
}
