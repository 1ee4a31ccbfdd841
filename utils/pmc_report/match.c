/* Matches the regions of two versions of a program. An edit changes the line numbers and addresses
 * in the names of OpenMP constructs, but rarely their order. So siblings whose names are equal but
 * for that number are matched in order, even if a number of one version also occurs in the other.
 */
#include "series.h"
#include "util/compiler.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* Larger groups of unequal size are matched by their full names. */
constexpr size_t MAX_ALIGNMENT_CELLS = 1'000'000;

struct sibling {
    const struct series *series;
    uint32_t region;
    const char *name;
    struct location location;
};

struct siblings {
    struct sibling *items;
    size_t count;
};

/* Compares the names without their numbers. */
static int compare_stems(const struct sibling *first, const struct sibling *second)
{
    size_t length = first->location.number_offset;

    return COMPARE(length, second->location.number_offset)
               ?: memcmp(first->name, second->name, length)
                      ?: COMPARE(!first->name[length], !second->name[length]);
}

static int compare_siblings(const void *a, const void *b)
{
    const struct sibling *first = a, *second = b;

    return compare_stems(first, second)
               ?: COMPARE(first->location.number, second->location.number)
                      ?: strcmp(first->name, second->name);
}

static struct siblings list_children(const struct series *series, uint32_t parent)
{
    const struct region *regions = series->tree.regions;
    struct siblings children = {};

    for (uint32_t r = regions[parent].first_child; r; r = regions[r].next_sibling)
        TOOL_APPEND(children.items, children.count,
                    (struct sibling){series, r, regions[r].name, find_location(regions[r].name)});
    if (children.count)
        qsort(children.items, children.count, sizeof *children.items, compare_siblings);
    return children;
}

/* Removes and returns the leading siblings of `rest` that have the stem of `model`. */
static struct siblings pop_stem(struct siblings *rest, const struct sibling *model)
{
    struct siblings group = {rest->items};

    for (; rest->count && compare_stems(rest->items, model) == 0; rest->count--, rest->items++)
        group.count++;
    return group;
}

static double get_log_ratio(struct sample first, struct sample second)
{
    return fabs(log(((double)first.mean + 1) / ((double)second.mean + 1)));
}

static double get_distance(const struct sibling *first, const struct sibling *second)
{
    const struct series_region *a = &first->series->regions[first->region];
    const struct series_region *b = &second->series->regions[second->region];

    return get_log_ratio(a->calls, b->calls) +
           get_log_ratio(a->values[TIME_QUANTITY], b->values[TIME_QUANTITY]) +
           (first->location.number != second->location.number ? 0.1 : 0);
}

/* Sets partners[i] to the index in `longer` for shorter.items[i]. The order is preserved, and the
 * sum of the distances is minimal. */
static void align_groups(struct siblings shorter, struct siblings longer, size_t *partners)
{
    size_t width = longer.count - shorter.count + 1;
    /* costs[i * width + s] is that of the first i siblings, if at most s others are skipped. */
    double *costs = TOOL_ALLOCATE(double, (shorter.count + 1) * width);

    for (size_t i = 1; i <= shorter.count; i++)
        for (size_t s = 0; s < width; s++) {
            double cost = costs[(i - 1) * width + s] +
                          get_distance(&shorter.items[i - 1], &longer.items[i - 1 + s]);
            costs[i * width + s] = s ? MIN(cost, costs[i * width + s - 1]) : cost;
        }
    for (size_t i = shorter.count, s = width - 1; i > 0; i--) {
        while (s > 0 && costs[i * width + s - 1] <= costs[i * width + s])
            s--;
        partners[i - 1] = i - 1 + s;
    }
    free(costs);
}

static void match_groups(struct siblings group, struct siblings other, uint32_t *matches)
{
    bool is_shorter = group.count <= other.count;
    size_t count = MIN(group.count, other.count);

    if (count && MAX(group.count, other.count) - count > MAX_ALIGNMENT_CELLS / count) {
        for (size_t i = 0; i < group.count; i++) {
            const struct sibling *match = bsearch(&group.items[i], other.items, other.count,
                                                  sizeof *other.items, compare_siblings);
            matches[group.items[i].region] = match ? match->region : 0;
        }
        return;
    }
    size_t *partners = TOOL_ALLOCATE(size_t, count);
    align_groups(is_shorter ? group : other, is_shorter ? other : group, partners);
    for (size_t i = 0; i < count; i++)
        matches[group.items[is_shorter ? i : partners[i]].region] =
            other.items[is_shorter ? partners[i] : i].region;
    free(partners);
}

static void match_children(struct siblings children, struct siblings others, uint32_t *matches)
{
    while (children.count && others.count) {
        const struct sibling *model =
            compare_stems(children.items, others.items) <= 0 ? children.items : others.items;
        struct siblings group = pop_stem(&children, model);
        match_groups(group, pop_stem(&others, model), matches);
    }
}

/* Returns the only top-level region whose element of `partners` is 0, or 0 if there is not one. */
static uint32_t find_only_unmatched(const struct report *tree, const uint32_t *partners)
{
    uint32_t found = 0;

    for (uint32_t r = tree->regions->first_child; r; r = tree->regions[r].next_sibling) {
        if (!partners[r] && found)
            return 0;
        found = partners[r] ? found : r;
    }
    return found;
}

/* pmc_run names the outermost region after the executable, which may differ between versions. So a
 * single unmatched top-level region on each side is a pair if they have a child in common. */
static void match_programs(const struct report *tree, const struct report *other, uint32_t *matches)
{
    uint32_t *inverse = TOOL_ALLOCATE(uint32_t, other->region_count);

    for (uint32_t r = tree->regions->first_child; r; r = tree->regions[r].next_sibling)
        inverse[matches[r]] = r;
    uint32_t program = find_only_unmatched(tree, matches);
    uint32_t other_program = find_only_unmatched(other, inverse);
    free(inverse);
    if (!program || !other_program)
        return;
    for (uint32_t r = tree->regions[program].first_child; r; r = tree->regions[r].next_sibling)
        if (pmc__report_lookup_region(other, other_program, tree->regions[r].name) > 0)
            matches[program] = other_program;
}

/* A parent has a lower index than its children. */
uint32_t *match_regions(const struct series *series, const struct series *other)
{
    uint32_t *matches = TOOL_ALLOCATE(uint32_t, series->region_count);

    for (uint32_t r = 0; r < series->region_count && other->region_count; r++) {
        if (r && !matches[r])
            continue;
        struct siblings children = list_children(series, r),
                        others = list_children(other, matches[r]);
        match_children(children, others, matches);
        if (r == 0)
            match_programs(&series->tree, &other->tree, matches);
        free(children.items);
        free(others.items);
    }
    return matches;
}
