#include "util/misspelling.h"

#include "util/suggestion.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define SEPARATORS "-_.:/"

enum { MIN_WORD_LENGTH = 3, LONG_WORD_LENGTH = 7 };

static bool differ_only_in_separators(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, SEPARATORS);
        b += strspn(b, SEPARATORS);
        if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return !*a && !*b;
    }
}

static size_t read_word(char word[SUGGESTION_SIZE], const char **cursor)
{
    size_t length = strcspn(*cursor, SEPARATORS);

    snprintf(word, SUGGESTION_SIZE, "%.*s", (int)length, *cursor);
    *cursor += length;
    *cursor += strspn(*cursor, SEPARATORS);
    return length;
}

/* A digit, a word of two letters and the first letter of a word often select the kind, as in l1d,
 * sp and itlb. */
static bool is_misspelt_word(const char *a, const char *b, size_t max_length)
{
    struct suggestion suggestion = {.requested.name = a};

    if (strcasecmp(a, b) == 0)
        return true;
    if (!*a || !*b || max_length < MIN_WORD_LENGTH || strpbrk(a, "0123456789") ||
        strpbrk(b, "0123456789"))
        return false;
    bool is_transposed = strncasecmp(a, b + 1, 1) == 0 && strncasecmp(a + 1, b, 1) == 0;
    if (strncasecmp(a, b, 1) != 0 && !is_transposed && max_length < LONG_WORD_LENGTH)
        return false;
    bool is_singular = strncasecmp(a, b, strlen(a)) == 0 && strcasecmp(b + strlen(a), "es") == 0;
    size_t max_distance = max_length >= LONG_WORD_LENGTH && strncasecmp(a, b, 1) == 0 ? 2 : 1;
    pmc__suggestion_add_name(&suggestion, b);
    return is_singular || (suggestion.best[0] && suggestion.distance <= max_distance);
}

bool pmc__is_misspelling(const char *requested, const char *candidate)
{
    char a[SUGGESTION_SIZE], b[SUGGESTION_SIZE];

    if (!*candidate || differ_only_in_separators(requested, candidate))
        return *candidate;
    while (*requested || *candidate) {
        size_t a_length = read_word(a, &requested), b_length = read_word(b, &candidate);

        if (!is_misspelt_word(a, b, a_length > b_length ? a_length : b_length))
            return false;
    }
    return true;
}
