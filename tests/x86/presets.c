/* Every preset of the emulated CPUs counts what the manual says, and a wrong one would not. */
#include "../guest/pmu/geometry.h"
#include "expectations.h"
#include "support/support.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

TEST_FILE_IF(count_core_types() > 0);

enum { ITERATIONS = 1024, MAX_TERM_COUNT = 8, STRING_SIZE = 512 };

/* A context switch empties the emulated caches, and so can spoil one measurement. */
enum { ATTEMPT_COUNT = 3 };

/* For one iteration. The library's own misses differ a little between measurements. The smallest
 * effect of a wrong weight or unit mask is 1. */
constexpr double TOLERANCE = 0.25;

/* Returns NaN for a negative sum, which the library reports as an estimate of 0. */
static double read_total(pmc_set *set)
{
    uint64_t values[2];
    int result = pmc_set_read(set, values, 2);
    EXPECT(result == 0 || result == PMC_ESHARED, "pmc_set_read: %s", pmc_last_error());
    return result == 0 ? (double)values[0] : NAN;
}

static double measure_run(pmc_set *set, const struct workload *workload, unsigned long iterations)
{
    double start = read_total(set);

    run_workload(workload, iterations);
    return read_total(set) - start;
}

/* The difference between a long and a short run cancels the cost of the calls. */
static double measure_iteration(pmc_set *set, const struct workload *workload)
{
    measure_run(set, workload, ITERATIONS / 16);
    double short_count = measure_run(set, workload, ITERATIONS / 16);
    double long_count = measure_run(set, workload, ITERATIONS / 16 + ITERATIONS);
    return (long_count - short_count) / ITERATIONS;
}

static bool can_run(const struct core_type *core, const struct workload *workload)
{
    return core->has_avx512_events || !workload->needs_avx512;
}

static pmc_set *start_event(const struct core_type *core, const char *event, const char *meaning)
{
    pmc_set *set;

    OK(pmc_set_create(&set, nullptr));
    OK(pmc_set_add(set, event));
    if (!strcmp(meaning, "cycles") || !strcmp(meaning, "ref-cycles") ||
        !strcmp(meaning, "pipeline-slots"))
        OK(pmc_set_add(set, core->stall_event));
    OK(pmc_set_start(set));
    return set;
}

/* Returns null if `event` counts what the preset `meaning` must count, else the first mismatch. */
static const char *find_mismatch(const struct core_type *core, const char *event,
                                 const char *meaning)
{
    static char message[STRING_SIZE];
    pmc_set *set = start_event(core, event, meaning);
    double tolerance = strstr(meaning, "-bytes") ? LINE_SIZE * TOLERANCE : TOLERANCE;
    bool matches = true;

    for (size_t i = 0; i < workload_count && matches; i++) {
        const struct workload *workload = &workloads[i];
        double expected = get_expected_count(meaning, core, workload);
        double counted = expected;

        for (int attempt = 0; can_run(core, workload) && attempt < ATTEMPT_COUNT; attempt++) {
            counted = measure_iteration(set, workload);
            if (fabs(counted - expected) <= tolerance)
                break;
            OK(pmc_set_reset(set)); /* an estimate would otherwise persist */
        }
        matches = fabs(counted - expected) <= tolerance;
        if (!matches)
            snprintf(message, sizeof message, "%s counts %.2f for each of the %s %s, expected %g",
                     event, counted, workload->name,
                     workload->pattern ? workload->pattern->name : "", expected);
    }
    pmc_set_destroy(set);
    return matches ? nullptr : message;
}

struct preset_visitor {
    const struct core_type *core;
    void (*visit)(struct preset_visitor *visitor, const char *name,
                  const struct pmc_event_info *info);
    int preset_count, failure_count;
};

/* A core preset that has no expectation is a failure, so that none goes unchecked. */
static int visit_portable_event(const struct pmc_event_entry *entry, void *user)
{
    struct preset_visitor *visitor = user;
    bool has_expectation = !isnan(get_expected_count(entry->name, visitor->core, workloads));
    struct pmc_event_info *info;
    char name[STRING_SIZE];

    /* Generic cache events take no suffix of a core type. */
    snprintf(name, sizeof name, "%s@%s", entry->name, visitor->core->pmu);
    if (strncmp(entry->name, "mutant", strlen("mutant")) == 0 || !is_emulated_preset(entry->name))
        return 0;
    if (!is_hybrid_guest() || pmc_event_describe(&info, name, nullptr) < 0)
        OK(pmc_event_describe(&info, entry->name, nullptr));
    if (!info->reason && info->flags & PMC_EVENT_HARDWARE) {
        EXPECT(has_expectation || !(info->flags & PMC_EVENT_PRESET),
               "the preset %s has no entry in expectations.c", info->name);
        if (has_expectation) {
            visitor->visit(visitor, entry->name, info);
            visitor->preset_count++;
        }
    }
    pmc_event_info_destroy(info);
    return 0;
}

static void visit_presets(struct preset_visitor visitor)
{
    /* The events that docs/presets.md lists, less those that each core lacks. */
    static const int min_preset_counts[] = {
        [SKYLAKE_SERVER] = 36, [GOLDEN_COVE] = 38, [GRACEMONT] = 31, [ZEN5] = 40};

    prepare_workloads();
    for (int i = 0; i < count_core_types(); i++) {
        visitor.core = select_core_type(i);
        visitor.preset_count = 0;
        OK(pmc_event_enumerate(PMC_EVENTS_PORTABLE, visit_portable_event, &visitor));
        EXPECT_RANGE(visitor.preset_count, min_preset_counts[visitor.core->microarchitecture],
                     INFINITY);
    }
    EXPECT(visitor.failure_count == 0, "%d failures are listed above", visitor.failure_count);
}

static void check_preset(struct preset_visitor *visitor, const char *name,
                         const struct pmc_event_info *info)
{
    const char *mismatch = find_mismatch(visitor->core, info->name, name);

    if (mismatch) {
        fprintf(stderr, "%s\n", mismatch);
        visitor->failure_count++;
    }
}

TEST(every_preset_counts_the_known_workloads)
{
    visit_presets((struct preset_visitor){.visit = check_preset});
}

struct formula {
    int term_count;
    struct term {
        long weight;
        bool is_generic;
        uint64_t config;
    } terms[MAX_TERM_COUNT];
};

static struct formula parse_encoding(const char *encoding)
{
    struct formula formula = {};

    for (const char *line = encoding; line; line = strchr(line + 1, '\n')) {
        const char *weight = strstr(line, "times=");
        bool has_weight = weight && weight < strchrnul(line + 1, '\n');

        EXPECT(formula.term_count < MAX_TERM_COUNT, "too many terms in %s", encoding);
        formula.terms[formula.term_count++] = (struct term){
            .weight = has_weight ? strtol(weight + strlen("times="), nullptr, 10) : 1,
            .is_generic =
                strtol(strstr(line, "type=") + strlen("type="), nullptr, 10) == PERF_TYPE_HARDWARE,
            .config = strtoull(strstr(line, "config=") + strlen("config="), nullptr, 16)};
    }
    return formula;
}

static void write_term(FILE *file, const char *pmu, const struct term *term, bool is_first)
{
    static const char *const generic_names[PERF_COUNT_HW_MAX] = {
        [PERF_COUNT_HW_CPU_CYCLES] = "cpu-cycles",
        [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "branch-instructions",
        [PERF_COUNT_HW_BRANCH_MISSES] = "branch-misses"};

    fprintf(file, " %s %ld * ", term->weight < 0 ? "-" : is_first ? "" : "+", labs(term->weight));
    if (term->is_generic)
        fprintf(file, "\"%s/%s/\"", pmu, generic_names[(uint32_t)term->config]);
    else
        fprintf(file, "\"%s/config=%#" PRIx64 "/\"", pmu, term->config);
}

/* Defines `formula` as a user preset, and returns whether it counts what `meaning` must count. */
static bool passes_as_preset(const struct core_type *core, const struct formula *formula,
                             const char *meaning)
{
    static int definition_count;
    static const char path[] = "/tmp/mutant.pmc";
    FILE *file = fopen(path, "w");
    char name[32];

    EXPECT(file, "cannot create %s", path);
    snprintf(name, sizeof name, "mutant%d", definition_count++);
    fprintf(file, "preset %s =", name);
    for (int i = 0; i < formula->term_count; i++)
        write_term(file, core->pmu, &formula->terms[i], i == 0);
    fclose(file);
    int result = pmc_definitions_load(path);
    unlink(path);
    if (result < 0) /* two terms cancel */
        return false;

    struct pmc_event_info *info;
    OK(pmc_event_describe(&info, name, nullptr));
    bool is_available = !info->reason;
    pmc_event_info_destroy(info);
    return is_available && !find_mismatch(core, name, meaning);
}

static void expect_rejection(struct preset_visitor *visitor, const char *name,
                             struct formula formula, int term_index, struct term wrong_term)
{
    formula.terms[term_index] = wrong_term;
    if (passes_as_preset(visitor->core, &formula, name)) {
        fprintf(stderr, "%s passes with %ld * r%" PRIx64 " as term %d\n", name, wrong_term.weight,
                wrong_term.config, term_index);
        visitor->failure_count++;
    }
}

/* Shifts the unit mask by one bit. The masks 0 and 0xff, which mean "all", become 4. */
static uint64_t mutate_umask(uint64_t config)
{
    uint64_t umask = config >> 8 & 0xff;

    umask = umask == 0 || umask == 0xff ? 4 : (umask << 1 | umask >> 7) & 0xff;
    return (config & ~UINT64_C(0xff00)) | umask << 8;
}

static void check_mutants(struct preset_visitor *visitor, const char *name,
                          const struct pmc_event_info *info)
{
    /* INT_MISC.UOP_DROPPING never occurs in the emulator, so it cannot be checked. */
    enum { UOP_DROPPING = 0x10ad };

    /* The presets with only a PAPI name, and those in bytes, mostly have the terms of others. */
    if (!(info->flags & PMC_EVENT_PRESET) || strncmp(name, "PAPI_", strlen("PAPI_")) == 0 ||
        strstr(name, "-bytes"))
        return;
    struct formula formula = parse_encoding(info->encoding);
    EXPECT(passes_as_preset(visitor->core, &formula, name), "an unchanged copy of %s fails", name);
    for (int i = 0; i < formula.term_count; i++) {
        struct term term = formula.terms[i];

        if (term.config == UOP_DROPPING)
            continue;
        expect_rejection(
            visitor, name, formula, i,
            (struct term){term.weight + (term.weight < 0 ? -1 : 1), term.is_generic, term.config});
        if (!term.is_generic)
            expect_rejection(visitor, name, formula, i,
                             (struct term){term.weight, false, mutate_umask(term.config)});
    }
}

TEST(a_wrong_weight_or_umask_in_any_term_of_any_preset_is_detected)
{
    visit_presets((struct preset_visitor){.visit = check_mutants});
}

static double measure_metric(const char *name, const struct workload *workload)
{
    struct pmc_metric_value values[2];
    pmc_set *set;

    OK(pmc_set_create(&set, nullptr));
    OK(pmc_set_add_metrics(set, name, 0));
    if (strcmp(name, "retiring") == 0) /* its own events do not turn on the stall penalties */
        OK(pmc_set_add_metrics(set, "frontend-bound", 0));
    OK(pmc_set_start(set));
    run_workload(workload, 100UL * ITERATIONS);
    OK(pmc_set_read_metrics(set, values, 2));
    pmc_set_destroy(set);
    return values[0].value;
}

/* On Skylake these metrics have their own raw events and weights, which no preset covers. */
TEST_LOOP_IF(topdown_metric_is_its_share_of_the_slots, 4, !is_hybrid_guest())
{
    static const char *const metrics[] = {"retiring", "bad-speculation", "frontend-bound",
                                          "backend-bound"};
    const struct core_type *core = select_core_type(0);
    char slots[STRING_SIZE];

    prepare_workloads();
    snprintf(slots, sizeof slots, "%s-slots", metrics[_i]);
    for (const struct workload *workload = workloads; workload < workloads + workload_count;
         workload++) {
        if (workload->mispredictions == 0 &&
            !(workload->pattern && workload->pattern->missed_cache_levels == 1))
            continue;
        double expected = 100 * get_expected_count(slots, core, workload) /
                          get_expected_count("pipeline-slots", core, workload);
        EXPECT_RANGE(measure_metric(metrics[_i], workload), expected - 1, expected + 1);
    }
}
