#include "util/suggestion.h"

#include <string.h>

enum { WORD_BITS = 64 };

static unsigned get_char_class(char character)
{
    unsigned code = character == '_' ? '-' : (unsigned char)character;

    return (code >= 'a' && code <= 'z' ? code - 'a' + 'A' : code) % CHAR_CLASS_COUNT;
}

struct candidate pmc__make_candidate(const char *name)
{
    struct candidate candidate = {.name = name};

    for (; name[candidate.length]; candidate.length++)
        candidate.char_mask |= UINT64_C(1) << get_char_class(name[candidate.length]);
    return candidate;
}

static void init_suggestion(struct suggestion *suggestion)
{
    struct candidate requested = pmc__make_candidate(suggestion->requested.name);

    suggestion->requested = requested;
    suggestion->distance =
        requested.length > 0 && requested.length <= WORD_BITS ? 2 + requested.length / 3 : 0;
    for (size_t i = 0; i < requested.length && i < WORD_BITS; i++)
        suggestion->positions[get_char_class(requested.name[i])] |= UINT64_C(1) << i;
}

/* The Damerau distance (insertions, deletions, substitutions and transpositions), by Hyyro's
 * bit-vector algorithm. Each bit vector represents one column of the dynamic-programming matrix, as
 * the rows in which the value differs by +1 or -1 from its neighbour. */
static size_t get_edit_distance(const struct suggestion *suggestion, const char *name)
{
    uint64_t vertical_plus = UINT64_MAX, vertical_minus = 0, diagonal_zero = 0,
             previous_matches = 0;
    size_t distance = suggestion->requested.length;

    for (; *name; name++) {
        uint64_t matches = suggestion->positions[get_char_class(*name)];
        uint64_t transpositions = (~diagonal_zero & matches) << 1 & previous_matches;

        diagonal_zero = (((matches & vertical_plus) + vertical_plus) ^ vertical_plus) | matches |
                        vertical_minus | transpositions;
        uint64_t horizontal_plus = vertical_minus | ~(diagonal_zero | vertical_plus);
        uint64_t horizontal_minus = diagonal_zero & vertical_plus;
        distance += horizontal_plus >> (suggestion->requested.length - 1) & 1;
        distance -= horizontal_minus >> (suggestion->requested.length - 1) & 1;
        horizontal_plus = horizontal_plus << 1 | 1;
        vertical_plus = horizontal_minus << 1 | ~(diagonal_zero | horizontal_plus);
        vertical_minus = diagonal_zero & horizontal_plus;
        previous_matches = matches;
    }
    return distance;
}

/* A lower bound of the edit distance: each character class of `a` that `b` lacks needs one edit,
 * and so does each byte by which `b` is longer. */
static size_t get_min_distance(const struct candidate *a, const struct candidate *b)
{
    return (size_t)__builtin_popcountll(a->char_mask & ~b->char_mask) +
           (b->length > a->length ? b->length - a->length : 0);
}

static bool may_be_closer(const struct suggestion *suggestion, const struct candidate *candidate)
{
    return candidate->length < SUGGESTION_SIZE &&
           get_min_distance(&suggestion->requested, candidate) < suggestion->distance &&
           get_min_distance(candidate, &suggestion->requested) < suggestion->distance;
}

void pmc__suggestion_add_candidates(struct suggestion *suggestion,
                                    const struct candidate *candidates, size_t count)
{
    if (suggestion->requested.length == 0)
        init_suggestion(suggestion);
    for (size_t i = 0; i < count; i++) {
        if (!may_be_closer(suggestion, &candidates[i]))
            continue;
        size_t distance = get_edit_distance(suggestion, candidates[i].name);
        if (distance < suggestion->distance) {
            suggestion->distance = distance;
            memcpy(suggestion->best, candidates[i].name, candidates[i].length + 1);
        }
    }
}

void pmc__suggestion_add_name(struct suggestion *suggestion, const char *name)
{
    struct candidate candidate = pmc__make_candidate(name);

    pmc__suggestion_add_candidates(suggestion, &candidate, 1);
}
