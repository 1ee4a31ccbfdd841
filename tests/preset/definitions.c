/* User-defined presets, metrics and groups. */
#include "event/resolve.h"
#include "preset/fixture.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static const struct pmc_metric *find_metric(const char *name)
{
    const struct pmc_metric *metric;

    OK(pmc_metric_find(&metric, name));
    return metric;
}

static void expect_sample(void)
{
    const struct pmc_metric_group *group;
    struct event *event;

    OK(pmc__event_resolve(&event, "Twice"));
    EXPECT_TEXT(event->formula, "2*page-faults - major-faults");
    EXPECT(event->term_count == 2 && event->terms[1].weight == -1, "wrong terms");
    pmc__event_free(event);
    EXPECT_TEXT(find_metric("rate")->unit, "#/\xc2\xb5s");
    EXPECT_TEXT(find_metric("rate")->description, "Faults; twice");
    OK(pmc_metric_group_find(&group, "mine"));
    EXPECT(group->metric_count == 3 && group->metrics[0] == find_metric("rate"), "wrong group");
}

static const char *const samples[] = {
    "preset twice = 2*page-faults - major-faults\n"
    "metric rate [#/\xc2\xb5s] = twice / seconds ; Faults; twice\n"
    "group mine = rate, branch\n",

    "\xef\xbb\xbf# caf\xe9\r\n\r\n \t\r\n\tPRESET\ttwice=page-faults*2-major-faults # why\r\n"
    "Metric\xc2\xa0rate[ #/\xc2\xb5s ]\t= TWICE/seconds;Faults; twice \r\n"
    "group mine=RATE branch,rate,",

    "preset twice = -(major-faults - page-faults) + page-faults\r"
    "preset twice2 = twice\rcpu *\rpreset twice = (4 * page-faults - 2 * major-faults) / 2\r"
    "metric rate [#/\xc2\xb5s] = twice / seconds ; Faults; twice\rgroup mine = rate, branch\r",
};

TEST_LOOP(formatting_does_not_change_a_definition, COUNT_OF(samples))
{
    DEFINE(samples[_i]);
    expect_sample();
}

TEST(the_environment_names_a_file)
{
    bool listed = false;

    setenv("PMC_DEFINITIONS", write_definitions_file(samples[0]), 1);
    expect_sample();
    const struct event *preset;
    for (size_t index = 0; (preset = pmc__get_next_user_preset(&index));)
        listed |= strcmp(preset->name, "twice") == 0;
    EXPECT(listed, "the preset is not listed");
}

TEST(an_error_in_the_environment_file_is_always_reported)
{
    struct event *event;

    setenv("PMC_DEFINITIONS", write_definitions_file("preset a = l1d-misses\npreset b = ?"), 1);
    for (int i = 0; i < 2; i++) {
        EXPECT_CODE(pmc__event_resolve(&event, "l1d-misses"), PMC_EINVAL);
        EXPECT_ERROR_CONTAINS("my.pmc:2: ");
    }
    EXPECT_CODE(pmc_definitions_load(nullptr), PMC_EINVAL);
    EXPECT_ERROR_CONTAINS("PMC_DEFINITIONS");
    OK(pmc__event_resolve(&event, "instructions"));
    pmc__event_free(event);
}

TEST(errors_have_a_line_number_and_change_nothing)
{
    static const struct {
        const char *line, *message;
    } cases[] = {
        {"metrik a = 1", "'metrik'"},
        {"a = cycles", "starts with"},
        {"metric a cycles", "'='"},
        {"metric a =  # none", "nothing follows"},
        {"metric 2a = 1", "cannot be a name"},
        {"metric a b = 1", "cannot be a name"},
        {"metric seconds = 1", "cannot be a name"},
        {"metric a [s = 1", "']'"},
        {"metric a = 1 ; caf\xe9", "UTF-8"},
        {"metric a = 1 ; \x1b[1m", "control"},
        {"metric a = cylces", "cycles"},
        {"metric a = cycles-instructions", "space before the minus"},
        {"metric a = a + 1", "itself"},
        {"metric a = b\nmetric b = a", "line 4"},
        {"preset a = b\npreset b = a", "cycle"},
        {"group g = h\ngroup h = g", "cycle"},
        {"metric good = 2", "line 1"},
        {"metric cycles = 1", "perf"},
        {"metric loads = 1", "preset"},
        {"metric topdown = 1", "group"},
        {"preset PAPI_TOT_INS = cycles", "perf"},
        {"preset ipc = cycles", "metric"},
        {"preset a [s] = cycles", "unit"},
        {"preset a = cycles / instructions", "a sum"},
        {"preset a = cycles * cycles", "a sum"},
        {"preset a = cycles + 1", "a sum"},
        {"preset a = cycles / seconds", "a sum"},
        {"preset a = cycles / 2", "non-zero integer"},
        {"preset a = cycles - cycles", "non-zero integer"},
        {"preset a = 1e7 * cycles", "above"},
        {"preset a = cycles:k", "modes"},
        {"preset a = task-clock + page-faults", "unit"},
        {"group g = ,", "at least one"},
        {"group g = ipx", "ipc"},
        {"else = 1", "must follow"},
        {"cpu", "nothing follows"},
    };
    const struct pmc_metric *metric;
    char text[256];

    for (int i = 0; i < COUNT_OF(cases); i++) {
        snprintf(text, sizeof text, "metric good = 1\r\ngroup fine = good\n%s\n", cases[i].line);
        EXPECT(pmc_definitions_load(write_definitions_file(text)) < 0, "%s was accepted",
               cases[i].line);
        EXPECT_ERROR_CONTAINS("my.pmc:3: ");
        EXPECT_ERROR_CONTAINS(cases[i].message);
    }
    EXPECT_CODE(pmc_metric_find(&metric, "good"), PMC_ENAME);
    EXPECT_CODE(pmc_definitions_load("/no/such/file"), PMC_EINVAL);
    EXPECT_CODE(pmc_definitions_load("/tmp"), PMC_EINVAL);
    EXPECT_CODE(pmc_definitions_load("/dev/zero"), PMC_ELIMIT);
}

TEST_LOOP(exponential_expansion_is_refused, 3)
{
    static const char *const kinds[][2] = {{"metric", "+ 1"}, {"metric", "+"}, {"preset", "+"}};
    const char *keyword = kinds[_i][0];
    char text[4096];
    int length = snprintf(text, sizeof text, "%s m0 = page-faults\n", keyword);

    for (int i = 1; i < 80; i++) {
        length += snprintf(text + length, 32, "%s m%d = m%d", keyword, i, i - 1);
        length += !kinds[_i][1][1] ? snprintf(text + length, 32, " + m%d\n", i - 1)
                                   : snprintf(text + length, 32, " %s\n", kinds[_i][1]);
    }
    EXPECT_CODE(pmc_definitions_load(write_definitions_file(text)), PMC_ELIMIT);
}

TEST_LOOP(a_machine_constant_selects_the_events, 2)
{
    use_fake_cpu("intel-6-55");
    write_fake_file("sys/devices/system/cpu/smt/active", _i ? "1\n" : "0\n");
    DEFINE("#smt_on starts this comment\n"
           "metric m = r1 / 2 if #SMT_on else r2 #smt_online is a comment\n"
           "metric n = r3 if has_event(no\\-such) else r4 if has_event(page\\-faults) else r5\n"
           "metric slots-per-cycle = #slots\n"
           "cpu power9\nmetric other = #num_packages\n");
    EXPECT_TEXT(find_metric("m")->formula, _i ? "r1 / 2" : "r2");
    EXPECT_TEXT(find_metric("n")->formula, "r4");
    EXPECT(!pmc_metric_export(find_metric("slots-per-cycle")), "#slots has a value");
    EXPECT_ERROR_CONTAINS("#slots");
}

TEST(a_section_applies_only_to_its_cpus)
{
    struct event *event;

    use_fake_cpu("amd-19-11");
    DEFINE("metric m = 1\ncpu zen3 ZEN4\nmetric m = 2\ncpu intel-*\nmetric m = NO_SUCH.EVENT\n"
           "cpu amd-19-1?\npreset PAPI_DP_OPS = r1f03\npreset PAPI_FMA_INS = r803\n");
    EXPECT_TEXT(find_metric("m")->formula, "2");
    OK(pmc__event_resolve(&event, "flops-dp"));
    EXPECT_TEXT(event->formula, "r1f03");
    pmc__event_free(event);
    OK(pmc__event_resolve(&event, "PAPI_FMA_INS"));
    pmc__event_free(event);
    EXPECT_CODE(pmc_definitions_load(write_definitions_file("cpu power9\nmetric m = (1")),
                PMC_EINVAL);
}

TEST(an_unavailable_event_is_not_a_load_error)
{
    struct event *event;

    use_fake_cpu("intel-6-3c");
    DEFINE("preset a = flops + loads\npreset b = a\nmetric m = flops / b");
    EXPECT_CODE(pmc__event_resolve(&event, "b"), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS("Haswell");
}

TEST(a_new_definition_replaces_the_old_in_its_groups)
{
    const struct pmc_metric *old = find_metric("ipc");
    const struct pmc_metric_group *group;

    DEFINE("metric half = cpi / 2\nmetric ipc = instructions:uk / cycles:uk\nelse [x] = 1 / half");
    OK(pmc_metric_group_find(&group, "cpu"));
    EXPECT(group->metrics[2] == find_metric("ipc") && group->metrics[2] != old,
           "the group still has the old metric");
    EXPECT_TEXT(old->formula, "instructions / cycles");
    EXPECT_TEXT(find_metric("ipc")->alternative->formula, "1 / ((cycles / instructions) / 2)");
}

TEST(thousands_of_definitions_keep_their_order_and_are_found_in_any_case)
{
    enum { METRIC_COUNT = 1100 };
    const struct pmc_metric_group *group;
    size_t built_in_count = 0, size;
    char *text;
    FILE *stream = open_memstream(&text, &size);

    while (pmc_metric_at(built_in_count))
        built_in_count++;
    for (int i = 0; i < METRIC_COUNT; i++)
        fprintf(stream, "metric m%d = %d\ngroup g%d = m%d, m0\n", i, i, i, i);
    fputs("cpu *\nmetric M0 = 7\ngroup both = g1, m0\n", stream);
    fflush(stream);
    DEFINE(text);
    EXPECT_TEXT(pmc_metric_at(built_in_count)->formula, "7");
    EXPECT_TEXT(pmc_metric_at(built_in_count + METRIC_COUNT - 1)->formula, "1099");
    ck_assert_ptr_null(pmc_metric_at(built_in_count + METRIC_COUNT));
    OK(pmc_metric_group_find(&group, "G1099"));
    ck_assert(group->metrics[0] == find_metric("M1099") && group->metrics[1] == find_metric("m0"));
    OK(pmc_metric_group_find(&group, "both"));
    ck_assert_uint_eq(group->metric_count, 2);

    fputs("group all =", stream);
    for (int i = 0; i < METRIC_COUNT; i++)
        fprintf(stream, " m%d", i);
    fclose(stream);
    EXPECT_CODE(pmc_definitions_load(write_definitions_file(text)), PMC_ELIMIT);
    EXPECT_ERROR_CONTAINS("a group has at most 1024 metrics");
    free(text);
}

static void expect_cached_formula(const char *name, const char *expected)
{
    const struct event *event;
    struct event *owned;

    OK(pmc__event_resolve_cached(&event, &owned, name));
    EXPECT_TEXT(event->formula, expected);
    pmc__event_free(owned);
}

TEST(a_cached_preset_is_shared_until_it_is_redefined)
{
    const struct event *first, *second;
    struct event *owned;

    unsetenv("PMC_CPU");
    DEFINE("preset p = page-faults");
    OK(pmc__event_resolve_cached(&first, &owned, "p"));
    OK(pmc__event_resolve_cached(&second, &owned, "p"));
    ck_assert(first == second && !owned);
    DEFINE("preset p = 2*page-faults");
    expect_cached_formula("p", "2*page-faults");
    EXPECT_TEXT(first->formula, "page-faults");
}

static void *load_and_find(void *path)
{
    const struct pmc_metric *metric;

    return pmc_definitions_load(path) == 0 && pmc_metric_find(&metric, "rate") == 0 ? path
                                                                                    : nullptr;
}

TEST(threads_may_load_concurrently)
{
    void *path = (void *)write_definitions_file(samples[0]);
    pthread_t threads[4];
    void *result;

    setenv("PMC_DEFINITIONS", path, 1);
    for (int i = 0; i < COUNT_OF(threads); i++)
        EXPECT(pthread_create(&threads[i], nullptr, load_and_find, path) == 0, "no thread");
    for (int i = 0; i < COUNT_OF(threads); i++)
        EXPECT(pthread_join(threads[i], &result) == 0 && result, "thread %d failed", i);
    expect_sample();
}
