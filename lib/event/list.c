/* Parses a list of event names. */
#include "event/resolve.h"
#include "util/error.h"

#include <fnmatch.h>
#include <pmcapi/set.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WHITESPACE " \t\v\f\r\n"
#define NAME_DELIMITERS ",{}\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static size_t get_trimmed_length(const char *text, size_t length)
{
    while (length > 0 && strchr(WHITESPACE, text[length - 1]))
        length--;
    return length;
}

static size_t get_name_length(const char *text)
{
    const char *opening, *closing;
    const char *tail = pmc__find_terms(text, NAME_DELIMITERS, &opening, &closing) ? closing : text;

    return (size_t)(tail - text) + strcspn(tail, NAME_DELIMITERS);
}

static int append_item(struct event_list *list, const char *name, size_t length, unsigned group_id)
{
    if (list->count == PMC_MAX_EVENTS)
        return pmc__fail(PMC_ELIMIT, "a list holds at most %d events", PMC_MAX_EVENTS);
    struct event_list_item *items = reallocarray(list->items, list->count + 1, sizeof *items);
    if (!items)
        return pmc__fail_memory();
    list->items = items;

    char *text = strndup(name, get_trimmed_length(name, length));
    if (!text)
        return pmc__fail_memory();
    items[list->count++] = (struct event_list_item){text, group_id};
    return 0;
}

struct expansion {
    struct event_list *list;
    const char *pattern, *suffix; /* the suffix has the modifiers and terms */
    unsigned group_id;
    bool is_grouped;
};

static int append_if_matching(const struct pmc_event_entry *entry, void *context)
{
    struct expansion *expansion = context;
    char name[2 * EVENT_NAME_SIZE];

    if (fnmatch(expansion->pattern, entry->name, 0) != 0)
        return 0;
    snprintf(name, sizeof name, "%s%s", entry->name, expansion->suffix);
    int error = append_item(expansion->list, name, strlen(name), expansion->group_id);
    expansion->group_id += !expansion->is_grouped;
    return error;
}

/* Appends a name, or the tracepoints that it matches. A pattern that matches nothing is appended
 * itself, so that it fails like any other name, and not the whole list. */
static int append_matches(struct event_list *list, const char *name, size_t length,
                          unsigned group_id, bool is_grouped)
{
    char pattern[EVENT_NAME_SIZE], suffix[EVENT_NAME_SIZE];
    size_t previous_count = list->count, pattern_length = strcspn(name, ":/");

    length = get_trimmed_length(name, length);
    if (length >= EVENT_NAME_SIZE || pattern_length >= length || name[pattern_length] != ':')
        return append_item(list, name, length, group_id);
    snprintf(pattern, sizeof pattern, "%.*s", (int)length, name);
    pattern_length += 1 + strcspn(pattern + pattern_length + 1, ":/");
    stpcpy(suffix, pattern + pattern_length);
    pattern[pattern_length] = '\0';

    struct expansion expansion = {list, pattern, suffix, group_id, is_grouped};
    int error = strpbrk(pattern, WILDCARDS)
                    ? pmc_event_enumerate(PMC_EVENTS_TRACEPOINTS, append_if_matching, &expansion)
                    : 0;
    return list->count > previous_count ? error : append_item(list, name, length, group_id);
}

/* perf splits a weak group, "{a,b}:W", if it does not fit, so its events need not be one group. */
static void split_group(struct event_list *list, unsigned group_id)
{
    unsigned next_id = group_id;

    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].group_id == group_id)
            list->items[i].group_id = next_id++;
}

/* Appends `suffix` to each name of the group: "{a,b}:u" is equivalent to "{a:u,b:u}". */
static int add_suffix(struct event_list *list, unsigned group_id, const char *suffix, size_t length)
{
    int error = 0;

    if (length >= EVENT_NAME_SIZE)
        return pmc__fail(PMC_ELIMIT, "an event name has at most %zu bytes", EVENT_NAME_SIZE - 1);
    for (size_t i = list->count; !error && i-- > 0 && list->items[i].group_id == group_id;) {
        char **text = &list->items[i].text;

        error = pmc__replace_printf(text, "%s%.*s", *text, (int)get_trimmed_length(suffix, length),
                                    suffix);
    }
    if (memchr(suffix, 'W', length))
        split_group(list, group_id);
    return error;
}

static int parse_items(struct event_list *list, const char *text)
{
    unsigned group_id = 0;
    bool in_braces = false;
    int error = 0;

    for (const char *next = text; !error && *(next += strspn(next, WHITESPACE ","));) {
        size_t length = 1;

        if (*next == '{' || *next == '}') {
            if (in_braces == (*next == '{'))
                return pmc__fail(PMC_EINVAL, "%s in the event list \"%.200s\"",
                                 in_braces ? "braces inside braces" : "a } without its {", text);
            in_braces = !in_braces;
            if (!in_braces && next[1] == ':') {
                length = 1 + strcspn(next + 1, NAME_DELIMITERS);
                error = add_suffix(list, group_id, next + 1, length - 1);
            }
        } else {
            length = get_name_length(next);
            error = append_matches(list, next, length, group_id, in_braces);
        }
        if (!in_braces && list->count > 0)
            group_id = list->items[list->count - 1].group_id + 1;
        next += length;
    }
    if (!error && in_braces)
        return pmc__fail(PMC_EINVAL, "a { without its } in the event list \"%.200s\"", text);
    return error;
}

/* The range excludes white space, delimiters, wildcards and non-ASCII bytes. Most lists are one
 * such name, for which this loop is cheaper than the calls of strspn() in parse_items(). */
bool pmc__is_plain_event_name(const char *text)
{
    const unsigned char *end = (const unsigned char *)text;

    while (*end > ',' && *end < '{' && *end != '?' && *end != '[')
        end++;
    return *text && !*end;
}

int pmc__event_list_parse(struct event_list *list, const char *text)
{
    *list = (struct event_list){};
    if (!text)
        return pmc__fail_static(PMC_EINVAL, "the event list is NULL");
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);

    int error = pmc__is_plain_event_name(text) ? append_item(list, text, strlen(text), 0)
                                               : parse_items(list, text);
    if (!error && list->count == 0)
        error = pmc__fail_static(PMC_EINVAL, "the event list is empty; pmc_avail lists the names");
    if (error)
        pmc__event_list_free(list);
    return error;
}

void pmc__event_list_free(struct event_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].text);
    free(list->items);
    *list = (struct event_list){};
}
