#include "util/suggestion.h"
/* The bit-vector edit distance, compared with the dynamic-programming algorithm. */
#include "event/helpers.h"

#include <stdlib.h>

enum { MAX_LENGTH = 64 };

static size_t get_minimum(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t get_reference_distance(const char *a, const char *b)
{
    size_t table[MAX_LENGTH + 2][MAX_LENGTH + 2] = {{0}};

    for (size_t i = 0; i <= strlen(a); i++) {
        for (size_t j = 0; j <= strlen(b); j++) {
            table[i][j] = i == 0 || j == 0
                              ? i + j
                              : get_minimum(get_minimum(table[i - 1][j], table[i][j - 1]) + 1,
                                            table[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                table[i][j] = get_minimum(table[i][j], table[i - 2][j - 2] + 1);
        }
    }
    return table[strlen(a)][strlen(b)];
}

static void generate_word(char *word, long length, unsigned short seed[3])
{
    for (long i = 0; i < length; i++)
        word[i] = (char)('a' + nrand48(seed) % 2);
    word[length] = '\0';
}

TEST(edit_distance_matches_the_reference)
{
    unsigned short seed[3] = {1, 2, 3};
    char requested[MAX_LENGTH + 1], candidate[MAX_LENGTH + 2];
    int match_count = 0;

    for (int round = 0; round < 256; round++) {
        struct suggestion suggestion = {.requested.name = requested};

        generate_word(requested, 1 + round % MAX_LENGTH, seed);
        generate_word(candidate, 1 + round % MAX_LENGTH + round / MAX_LENGTH % 2, seed);
        pmc__suggestion_add_name(&suggestion, candidate);
        size_t distance = get_reference_distance(requested, candidate);
        bool is_match = distance < 2 + strlen(requested) / 3;
        EXPECT(is_match == !!*suggestion.best && (!is_match || suggestion.distance == distance),
               "%s and %s are %zu apart, not %zu", requested, candidate, distance,
               suggestion.distance);
        match_count += is_match;
    }
    ck_assert_int_gt(match_count, 64);
}
