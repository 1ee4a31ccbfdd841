/* Pairs the regions of two series of runs, and checks the regression thresholds. */
#include "compare.h"

#include "util/compiler.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* A time below this in the new run is noise, and never exceeds a threshold. */
constexpr uint64_t MIN_CHECKED_NS = 1'000'000;
constexpr size_t MAX_LISTED_UNMATCHED = 10;

static void list_quantities(struct comparison *comparison)
{
    const struct series *old = &comparison->sides[OLD], *new = &comparison->sides[NEW];

    for (size_t q = 0; q < new->quantity_count; q++) {
        const struct series_quantity *quantity = &new->quantities[q];
        size_t old_index = find_series_quantity(old, quantity->name);
        if (old_index == old->quantity_count)
            continue;
        if (strcasecmp(old->quantities[old_index].label, quantity->label) != 0)
            tool_warn("the old run counted %s, and the new one %s",
                      old->quantities[old_index].label, quantity->label);
        TOOL_APPEND(comparison->quantities, comparison->quantity_count,
                    (struct quantity){quantity->name,
                                      {old_index, q},
                                      strcmp(quantity->unit, "ns") == 0,
                                      quantity->is_sum && old->process_count != new->process_count,
                                      INFINITY});
    }
    if (old->process_count != new->process_count)
        tool_warn("the old run has %zu processes and the new one %zu, so counts are per process",
                  old->process_count, new->process_count);
}

static struct quantity *find_quantity(struct comparison *comparison, const char *name)
{
    for (size_t q = 0; q < comparison->quantity_count; q++)
        if (strcasecmp(comparison->quantities[q].name, name) == 0)
            return &comparison->quantities[q];
    tool_fail("--threshold: \"%s\" was not counted in both runs", name);
}

static void list_pairs(struct comparison *comparison)
{
    const struct series *old = &comparison->sides[OLD], *new = &comparison->sides[NEW];
    uint32_t *matches = match_regions(new, old);
    bool *is_matched = TOOL_ALLOCATE(bool, old->region_count);

    comparison->pairs = TOOL_ALLOCATE(struct region_pair, old->region_count + new->region_count);
    for (uint32_t r = 0; (r = pmc__report_next_region(&new->tree, r));) {
        is_matched[matches[r]] = true;
        comparison->pairs[comparison->pair_count++] = (struct region_pair){{matches[r], r}};
    }
    for (uint32_t r = 0; (r = pmc__report_next_region(&old->tree, r));)
        if (!is_matched[r])
            comparison->pairs[comparison->pair_count++] = (struct region_pair){{r, 0}};
    free(matches);
    free(is_matched);
}

/* The 97.5% quantile of Student's t distribution. The series is within 0.5% beyond the table. */
static double get_t_quantile(uint32_t degrees_of_freedom)
{
    static const double quantiles[] = {12.706, 4.303, 3.182, 2.776, 2.571};
    double n = degrees_of_freedom;

    return degrees_of_freedom <= ARRAY_SIZE(quantiles) ? quantiles[degrees_of_freedom - 1]
                                                       : 1.96 + 2.372 / n + 2.823 / (n * n);
}

/* It pools the variances, so that one side may have a single run. */
static double compute_noise(const struct sample samples[SIDE_COUNT])
{
    uint32_t degrees_of_freedom = samples[OLD].count + samples[NEW].count - 2;

    if (degrees_of_freedom == 0)
        return NAN;
    double variance =
        (samples[OLD].squared_deviations + samples[NEW].squared_deviations) / degrees_of_freedom;
    return get_t_quantile(degrees_of_freedom) *
           sqrt(variance / samples[OLD].count + variance / samples[NEW].count);
}

static bool exceeds_threshold(const struct change *change, const struct quantity *quantity)
{
    return change->percent > quantity->max_percent &&
           (!quantity->is_time || change->values[NEW].value >= MIN_CHECKED_NS);
}

static struct change compare_samples(const struct sample samples[SIDE_COUNT],
                                     const struct quantity *quantity)
{
    struct change change = {.percent = NAN, .noise_percent = NAN};

    for (enum side side = OLD; side < SIDE_COUNT; side++)
        change.values[side] =
            (struct count_value){(uint64_t)MIN(roundl(samples[side].mean), (long double)INT64_MAX),
                                 samples[side].count ? samples[side].status : PMC_NOT_COUNTED};
    if (!samples[OLD].count || !samples[NEW].count)
        return change;

    double old = (double)samples[OLD].mean;
    double growth = (double)(samples[NEW].mean - samples[OLD].mean);
    change.percent = old > 0 ? 100 * growth / old : growth > 0 ? (double)INFINITY : 0;
    if (old > 0)
        change.noise_percent = 100 * compute_noise(samples) / old;
    change.is_over_threshold =
        exceeds_threshold(&change, quantity) && !(change.percent <= change.noise_percent);
    return change;
}

static struct sample get_normalized_sample(const struct comparison *comparison, enum side side,
                                           uint32_t region, const struct quantity *quantity)
{
    const struct series *series = &comparison->sides[side];
    struct sample sample = get_sample(series, region, quantity->indexes[side]);
    double divisor = quantity->is_per_process ? (double)MAX(series->process_count, 1) : 1;

    sample.mean /= divisor;
    sample.squared_deviations /= divisor * divisor;
    return sample;
}

struct change compute_change(const struct comparison *comparison, struct region_pair pair,
                             const struct quantity *quantity)
{
    struct sample samples[SIDE_COUNT];

    for (enum side side = OLD; side < SIDE_COUNT; side++)
        samples[side] = get_normalized_sample(comparison, side, pair.regions[side], quantity);
    return compare_samples(samples, quantity);
}

struct change compute_elapsed_change(const struct comparison *comparison)
{
    return compare_samples(
        (struct sample[]){comparison->sides[OLD].elapsed_ns, comparison->sides[NEW].elapsed_ns},
        &comparison->quantities[TIME_QUANTITY]);
}

char *format_pair_path(const struct comparison *comparison, struct region_pair pair)
{
    enum side side = get_named_side(pair);

    return format_path(&comparison->sides[side].tree, pair.regions[side]);
}

static void check_pair(struct comparison *comparison, struct region_pair pair,
                       const struct quantity *quantity)
{
    struct change change = compute_change(comparison, pair, quantity);
    char *path = format_pair_path(comparison, pair);

    comparison->check_count += isnan(change.percent) ? 0 : 1;
    comparison->failure_count += change.is_over_threshold;
    if (change.is_over_threshold)
        tool_warn("%s: %s grew by %.1f%%, more than %g%%", path, quantity->name, change.percent,
                  quantity->max_percent);
    else if (exceeds_threshold(&change, quantity))
        tool_warn("%s: %s grew by %.1f%%, but the noise is %.1f%%; more runs would decide it", path,
                  quantity->name, change.percent, change.noise_percent);
    else if (isnan(change.percent))
        tool_warn("%s: %s was not counted in both runs, so its threshold is not checked", path,
                  quantity->name);
    free(path);
}

/* Returns the sum over the children of `parent` for which `is_skipped` is false. */
static struct sample sum_children(const struct comparison *comparison, enum side side,
                                  uint32_t parent, const bool *is_skipped,
                                  const struct quantity *quantity)
{
    const struct region *regions = comparison->sides[side].tree.regions;
    struct sample sum = {};

    for (uint32_t r = regions[parent].first_child; r; r = regions[r].next_sibling) {
        struct sample sample = get_normalized_sample(comparison, side, r, quantity);
        if (is_skipped && is_skipped[r])
            continue;
        sum.mean += sample.mean;
        sum.squared_deviations += sample.squared_deviations;
        sum.count = MAX(sum.count, sample.count);
    }
    return sum;
}

/* The new children of a matched region are checked together: against those that are gone, which
 * they may replace, or if there are none, as the growth of all its children. An inclusive check of
 * the parent already covers that growth. */
static void check_new_children(struct comparison *comparison, struct region_pair parent,
                               bool *const is_matched[SIDE_COUNT], const struct quantity *quantity)
{
    struct sample sums[SIDE_COUNT];

    for (enum side side = OLD; side < SIDE_COUNT; side++)
        sums[side] =
            sum_children(comparison, side, parent.regions[side], is_matched[side], quantity);
    bool has_gone = sums[OLD].count > 0;
    if (!sums[NEW].count || (quantity->is_time && sums[NEW].mean < MIN_CHECKED_NS) ||
        (!has_gone && parent.regions[NEW] && !comparison->view->exclusive))
        return;
    if (!has_gone) {
        sums[OLD] = parent.regions[OLD]
                        ? get_normalized_sample(comparison, OLD, parent.regions[OLD], quantity)
                        : sum_children(comparison, OLD, 0, nullptr, quantity);
        sums[NEW].mean += sums[OLD].mean;
    }
    struct change change = compare_samples(sums, quantity);
    if (!change.is_over_threshold)
        return;
    char *path = parent.regions[NEW] ? format_pair_path(comparison, parent) : nullptr;
    comparison->failure_count++;
    tool_warn("%s: the new regions add %.1f%% to the %s of %s, more than %g%%", path ?: "top level",
              change.percent, quantity->name,
              has_gone ? "those that are gone"
              : path   ? "their parent"
                       : "the old ones",
              quantity->max_percent);
    free(path);
}

static bool is_matched_pair(struct region_pair pair)
{
    return pair.regions[OLD] && pair.regions[NEW];
}

/* Regions inside an unmatched region are not listed. */
static void warn_unmatched(const struct comparison *comparison, bool *const is_matched[SIDE_COUNT])
{
    size_t count = 0;

    for (size_t i = 0; i < comparison->pair_count; i++) {
        struct region_pair pair = comparison->pairs[i];
        enum side side = get_named_side(pair);
        uint32_t parent = comparison->sides[side].tree.regions[pair.regions[side]].parent;
        if (is_matched_pair(pair) || (parent && !is_matched[side][parent]) ||
            ++count > MAX_LISTED_UNMATCHED)
            continue;
        char *path = format_pair_path(comparison, pair);
        tool_warn("%s: it is only in the %s run, so it has no threshold of its own", path,
                  side == NEW ? "new" : "old");
        free(path);
    }
    if (count > MAX_LISTED_UNMATCHED)
        tool_warn("%zu more regions are in only one run", count - MAX_LISTED_UNMATCHED);
}

static void check_thresholds(struct comparison *comparison)
{
    bool *is_matched[SIDE_COUNT];

    for (enum side side = OLD; side < SIDE_COUNT; side++) {
        is_matched[side] = TOOL_ALLOCATE(bool, comparison->sides[side].region_count);
        for (size_t i = 0; i < comparison->pair_count; i++)
            is_matched[side][comparison->pairs[i].regions[side]] |=
                is_matched_pair(comparison->pairs[i]);
    }
    warn_unmatched(comparison, is_matched);
    for (size_t q = 0; q < comparison->quantity_count; q++) {
        const struct quantity *quantity = &comparison->quantities[q];
        if (isinf(quantity->max_percent))
            continue;
        for (size_t i = 0; i < comparison->pair_count; i++) {
            if (!is_matched_pair(comparison->pairs[i]))
                continue;
            check_pair(comparison, comparison->pairs[i], quantity);
            check_new_children(comparison, comparison->pairs[i], is_matched, quantity);
        }
        if (comparison->sides[OLD].region_count && comparison->sides[NEW].region_count)
            check_new_children(comparison, (struct region_pair){}, is_matched, quantity);
    }
    free(is_matched[OLD]);
    free(is_matched[NEW]);
    if (!comparison->check_count && !comparison->failure_count)
        tool_fail("--threshold: no region has a value in both runs");

    struct change elapsed = compute_elapsed_change(comparison);
    if (elapsed.is_over_threshold && !comparison->failure_count)
        tool_warn("the elapsed time grew by %.1f%%, but a threshold applies only to regions",
                  elapsed.percent);
}

struct side_loader {
    struct comparison *comparison;
    enum side side;
};

static void add_run(struct run *run, void *context)
{
    const struct side_loader *loader = context;

    warn_notes(run, loader->side == OLD ? "old run: " : "new run: ");
    add_run_to_series(&loader->comparison->sides[loader->side], run, loader->comparison->view);
}

bool print_comparison(const struct source *old, const struct source *new, const struct view *view,
                      const struct threshold *thresholds, size_t threshold_count)
{
    struct comparison comparison = {.view = view};

    visit_runs(old, add_run, &(struct side_loader){&comparison, OLD});
    visit_runs(new, add_run, &(struct side_loader){&comparison, NEW});
    list_quantities(&comparison);
    list_pairs(&comparison);
    for (size_t i = 0; i < threshold_count; i++)
        find_quantity(&comparison, thresholds[i].quantity)->max_percent = thresholds[i].percent;
    if (threshold_count)
        check_thresholds(&comparison);
    print_changes(&comparison);
    free(comparison.quantities);
    free(comparison.pairs);
    free_series(&comparison.sides[OLD]);
    free_series(&comparison.sides[NEW]);
    return comparison.failure_count == 0;
}
