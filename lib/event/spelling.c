/* perf's alternative spellings of generic cache events: CACHE[-OPERATION][-RESULT], in which each
 * part has several names and the last two may be swapped. */
#include "event/resolve.h"
#include "util/compiler.h"

#include <stdio.h>
#include <string.h>

enum { SPELLINGS_SIZE = 64 };

/* Each row has the spellings of one part, separated by spaces, and begins with the canonical one.
 * perf also accepts "L2" for "LLC", which is another cache on most CPUs. */
static const char caches[][SPELLINGS_SIZE] = {
    "L1-dcache l1-d l1d L1-data", "L1-icache l1-i l1i L1-instruction", "LLC", "dTLB d-tlb Data-TLB",
    "iTLB i-tlb Instruction-TLB", "branch branches bpu btb bpc",       "node"};
static const char operations[][SPELLINGS_SIZE] = {
    "load loads read", "store stores write",
    "prefetch prefetches speculative-read speculative-load"};
static const char results[][SPELLINGS_SIZE] = {"refs Reference ops access", "misses miss"};

/* If *cursor is at a spelling in `rows`, skips it and the next hyphen, and returns its row. */
static const char *accept_part(const char **cursor, const char (*rows)[SPELLINGS_SIZE],
                               size_t row_count)
{
    for (size_t i = 0; i < row_count; i++) {
        for (const char *word = rows[i]; *word; word += strspn(word, " ")) {
            size_t length = strcspn(word, " ");

            if (strncasecmp(*cursor, word, length) == 0 && strchr("-", (*cursor)[length])) {
                *cursor += length + ((*cursor)[length] && (*cursor)[length + 1]);
                return rows[i];
            }
            word += length;
        }
    }
    return nullptr;
}

const char *pmc__find_alternative_spelling(const char *name)
{
    const char *cache = accept_part(&name, caches, ARRAY_SIZE(caches));
    char canonical[SPELLINGS_SIZE];

    if (!cache)
        return nullptr;
    const char *result = accept_part(&name, results, ARRAY_SIZE(results));
    const char *operation = accept_part(&name, operations, ARRAY_SIZE(operations)) ?: operations[0];
    if (!result)
        result = accept_part(&name, results, ARRAY_SIZE(results));
    const char *plural_suffix = operation == operations[2] ? "es" : "s";
    snprintf(canonical, sizeof canonical, "%.*s-%.*s%s", (int)strcspn(cache, " "), cache,
             (int)strcspn(operation, " "), operation,
             result == results[1] ? "-misses" : plural_suffix);
    return *name ? nullptr : find_generic_name(canonical);
}
