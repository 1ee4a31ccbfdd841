/* Metrics that are computed from the caller's counts. */
#include "definitions/formula.h"
#include "preset/fixture.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const names[] = {"a",    "b-c",       "msr/tsc/",        "zero",
                                    "lost", "estimated", "cpu/x,cmask=1/k", "calls"};
static const struct pmc_value counts[] = {
    {.value = 12},
    {.value = 3},
    {.value = 5},
    {.value = 0},
    {.value = PMC_NO_VALUE, .status = PMC_NOT_COUNTED},
    {.value = 8, .coverage = 0.25, .status = PMC_ESTIMATED},
    {.value = 7},
    {.value = 4},
};

static struct pmc_metric_value compute_formula(const char *formula, uint64_t elapsed_ns)
{
    struct pmc_metric_value value;
    struct pmc_metric *metric;

    OK(pmc_metric_create(&metric, "m", nullptr, formula));
    OK(pmc_metric_compute(metric, names, counts, COUNT_OF(counts), elapsed_ns, &value));
    pmc_metric_destroy(metric);
    return value;
}

TEST(formulas_follow_arithmetic)
{
    static const struct {
        const char *formula;
        double value;
    } cases[] = {
        {"a + b-c * 2", 18},
        {"(a + b-c) * 2", 30},
        {"a - b-c - 1", 8},
        {"a- b-c", 9},
        {"a / b-c / 2", 2},
        {"-a - -b-c", -9},
        {"2-1", 1},
        {"A*A", 144},
        {"a / seconds", 6},
        {"1.5e1 + .5 + 5e-1", 16},
        {"\"msr/tsc/\"/2", 2.5},
        {"MIN(a, b-c)", 3},
        {"max(0, b-c - a)", 0},
        {"\ta\r\n", 12},
        {"a / calls", 3},
        {"a / duration_time", 6},
        {"b\\-c + msr@tsc@ + cpu@x\\,cmask\\=1@k", 15},
        {"d_ratio(a, b-c) + d_ratio(a, zero)", 4},
        {"a % 5", 2},
        {"(a > b-c) + 2 * (a < b-c)", 1},
        {"1 + 1 > 1 & 3 < 4", 1},
        {"1 | 0 & 0", 1},
        {"1 | 1 ^ 1", 1},
        {"1 ^ 1 & 0", 1},
        {"2 ^ 3", 0},
        {"a / zero if zero > 0 else 5", 5},
        {"1 if zero else 2 if a else 3", 2},
        {"1 + 1 if a else 3 + 4", 2},
        {"max(a if zero else 1, 0)", 1},
        {"(x := a + 1) * x", 169},
        {"(1 if a else (x:=2)) + x + (X := 3) + x", 9},
    };

    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct pmc_metric_value value = compute_formula(cases[i].formula, 2000000000);

        EXPECT(value.value == cases[i].value && value.status == PMC_EXACT && value.coverage == 1,
               "%s gave %g", cases[i].formula, value.value);
    }
}

TEST(a_metric_has_the_status_of_its_events)
{
    static const char *const undefined[] = {
        "a / zero",      "max(1, zero / zero)",  "0 * lost", "a / seconds",
        "1e300 * 1e300", "1 if a / zero else 2", "NaN > 1",  "a % 0.5"};
    struct pmc_metric_value value = compute_formula("a / estimated", 0);

    EXPECT(value.value == 1.5 && value.status == PMC_ESTIMATED && value.coverage == 0.25,
           "not an estimate");
    for (int i = 0; i < COUNT_OF(undefined); i++) {
        value = compute_formula(undefined[i], 0);
        EXPECT(isnan(value.value) && value.status == PMC_NOT_COUNTED, "%s gave %g", undefined[i],
               value.value);
    }
}

TEST(bad_formulas_are_refused)
{
    static const char *const cases[][2] = {
        {"", "at the end"},
        {"a +", "at the end"},
        {"(a", "')'"},
        {"a)", "not ')'"},
        {"a b", "not 'b'"},
        {"1.2.3", "1.2.3"},
        {"0x10", "0x10"},
        {"1e999", "finite"},
        {"\"a", "not closed"},
        {"\"\"", "name"},
        {"min(a)", "','"},
        {"max + 1", "'('"},
        {"a if b", "'else'"},
        {"if", "not 'if'"},
        {"(min := 1)", "'('"},
        {"#smt_on", "definitions file"},
        {"#other", "'#other'"},
        {"a / msr/tsc/", "quotes"},
        {"cpu/event=1/", "quotes"},
        {"a \xc3\x97 b", "ASCII"},
    };
    struct pmc_metric *metric;

    for (int i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_CODE(pmc_metric_create(&metric, "m", "", cases[i][0]), PMC_EINVAL);
        EXPECT_ERROR_CONTAINS(cases[i][1]);
    }
    EXPECT_CODE(pmc_metric_create(&metric, "m", "", nullptr), PMC_EINVAL);
    pmc_metric_destroy(nullptr);
}

/* Builds a formula in which each nesting level leaves the maximum number of values on the stack. */
static const char *build_nested_formula(int depth)
{
    static char text[4096];
    char *end = text;

    for (int i = 0; i < depth; i++)
        end = stpcpy(end, "1 + 1 * max(0, ");
    end = stpcpy(end, "1 + 1 * a");
    for (int i = 0; i < depth; i++)
        end = stpcpy(end, ")");
    return text;
}

TEST(limits_are_enforced)
{
    struct pmc_metric *metric;
    char text[FORMULA_LIMIT + 1] = "0";

    EXPECT(compute_formula(build_nested_formula(63), 0).value == 76, "wrong at the limit");
    EXPECT_CODE(pmc_metric_create(&metric, "m", "", build_nested_formula(64)), PMC_ELIMIT);
    for (int i = 0; i <= 128; i++)
        snprintf(text + strlen(text), 16, "+e%d", i);
    EXPECT_CODE(pmc_metric_create(&metric, "m", "", text), PMC_ELIMIT);
    memset(text, '1', sizeof text - 1);
    EXPECT_CODE(pmc_metric_create(&metric, "m", "", text), PMC_ELIMIT);
}

TEST(many_pending_operands_do_not_overflow_the_stack)
{
    struct pmc_metric *metric;
    char text[4096];
    char *end = text;

    for (int i = 0; i < 40; i++)
        end = stpcpy(end, "1 if 1 | 1 ^ 1 & 1 < 1 + 1 * (");
    end = stpcpy(end, "1");
    for (int i = 0; i < 40; i++)
        end = stpcpy(end, ") else 1");
    EXPECT_CODE(pmc_metric_create(&metric, "m", "", text), PMC_ELIMIT);
}

TEST(calls_is_unknown_without_its_count)
{
    struct pmc_metric_value value;
    struct pmc_metric *metric;

    OK(pmc_metric_create(&metric, "m", nullptr, "a / calls"));
    EXPECT(metric->event_count == 1, "event_count is %zu", metric->event_count);
    OK(pmc_metric_compute(metric, names, counts, 1, 1, &value));
    EXPECT(value.status == PMC_NOT_COUNTED, "the value is %g", value.value);
    pmc_metric_destroy(metric);
}

TEST(events_match_under_their_aliases)
{
    static const char *const aliases[] = {"cpu-cycles:u", "papi_tot_ins"};
    static const char *const other_mode[] = {"cycles:k", "instructions"};
    const struct pmc_value values[] = {{.value = 4}, {.value = 10}};
    const struct pmc_metric *ipc;
    struct pmc_metric_value value;

    OK(pmc_metric_find(&ipc, "IPC"));
    OK(pmc_metric_compute(ipc, aliases, values, 2, 0, &value));
    EXPECT(value.value == 2.5, "it is %g", value.value);
    EXPECT_CODE(pmc_metric_compute(ipc, other_mode, values, 2, 0, &value), PMC_ENAME);
    EXPECT_ERROR_CONTAINS("cycles");
    EXPECT(isnan(value.value), "the value is not NaN after a failure");
}

TEST(an_exported_formula_is_machine_independent)
{
    struct pmc_metric *metric;

    OK(pmc_metric_create(&metric, "m", "Hz", "a * tsc_hz / b-c"));
    char *text = pmc_metric_export(metric);
    pmc_metric_destroy(metric);
    if (strcmp(pmc_ticks_describe()->source, "tsc") != 0) {
        EXPECT(!text, "it gave %s with no TSC", text);
        EXPECT_ERROR_CONTAINS("TSC");
        return;
    }
    EXPECT(text && !strstr(text, "tsc_hz"), "the constant was not written out");
    EXPECT(compute_formula(text, 0).value == 4 * (double)pmc_ticks_hz(), "%s is wrong", text);
    free(text);
}
