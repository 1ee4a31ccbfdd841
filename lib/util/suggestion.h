/* Spelling suggestions by edit distance. Letter case is ignored, and '-' equals '_'. */
#ifndef PMC_LIB_UTIL_SUGGESTION_H
#define PMC_LIB_UTIL_SUGGESTION_H

#include <stddef.h>
#include <stdint.h>

enum { SUGGESTION_SIZE = 160, CHAR_CLASS_COUNT = 64 };

/* A name with precomputed values that reject most comparisons early. */
struct candidate {
    const char *name;
    size_t length;
    uint64_t char_mask; /* one bit for each character class that occurs in `name` */
};

/* Initialise with `{.requested.name = name}`. `best` stays "" while no candidate is close enough,
 * and always if the requested name is longer than 64 bytes. */
struct suggestion {
    struct candidate requested;
    size_t distance; /* between the requested name and `best` */
    char best[SUGGESTION_SIZE];
    uint64_t
        positions[CHAR_CLASS_COUNT]; /* for each class, a bit mask of its indices in the name */
};

struct candidate pmc__make_candidate(const char *name);

/* Of several candidates at the same distance, the first one added is the best. */
void pmc__suggestion_add_name(struct suggestion *suggestion, const char *name);
void pmc__suggestion_add_candidates(struct suggestion *suggestion,
                                    const struct candidate *candidates, size_t count);

#endif
