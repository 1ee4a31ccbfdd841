/* Usage errors, unusual names and limits: finished regions are kept, and the cause is logged. */
#include "fixture.h"

#include <locale.h>

static void leave_region_open(void)
{
    fault_in_region("finished", 5);
    OK(pmc_region_begin("forgotten"));
    fault_in_region("inside", 8);
}

TEST(an_unclosed_region_counts_until_exit)
{
    run_in_child("page-faults", leave_region_open);
    ck_assert_int_ge(get_count(REGION("forgotten"), "page-faults"), 8);
    ck_assert_int_eq(get_integer(REGION("forgotten"), "open"), 1);
    ck_assert(has_note("\"forgotten\" was still open"));
    ck_assert_int_eq(count_in_stderr("\"forgotten\" was still open"), 1);
    EXPECT_FAULTS(get_count(REGION("finished"), "page-faults"), 5);
    EXPECT_FAULTS(get_count(REGION("forgotten", "inside"), "page-faults"), 8);
}

static void misspell_end(void)
{
    EXPECT_CODE(pmc_region_end("stray"), PMC_ESTATE);
    EXPECT_CODE(pmc_region_end(""), PMC_ESTATE);
    OK(pmc_region_begin("solve"));
    for (int i = 0; i < 100; i++)
        EXPECT_CODE(pmc_region_end("slove"), PMC_ESTATE);
    EXPECT_ERROR_CONTAINS("\"slove\"");
    EXPECT_ERROR_CONTAINS("\"solve\"");
    OK(pmc_region_end("solve"));
    EXPECT_CODE(pmc_region_begin(nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_region_end(nullptr), PMC_EINVAL);
    fault_in_region("later", 4);
}

TEST(a_misspelled_end_is_logged_once)
{
    run_in_child("page-faults", misspell_end);
    ck_assert_int_eq(get_integer(REGION("solve"), "calls"), 1);
    ck_assert(has_note("\"slove\"") && has_note("\"stray\""));
    ck_assert_int_eq(count_in_stderr("\"slove\""), 1);
    EXPECT_FAULTS(get_count(REGION("later"), "page-faults"), 4);
}

static void misspell_end_in_loop(void)
{
    for (int i = 0; i < PMC_REGION_MAX_DEPTH + 10; i++) {
        OK(pmc_region_begin("step"));
        OK(pmc_region_begin("inner"));
        OK(pmc_region_end("inner"));
        EXPECT_CODE(pmc_region_end("Step"), PMC_ESTATE);
    }
}

TEST(a_misspelled_end_in_a_loop_does_not_nest)
{
    run_in_child("none", misspell_end_in_loop);
    ck_assert_int_eq(get_array_size(get_report(), "regions"), 2);
    ck_assert_int_eq(get_integer(REGION("step", "inner"), "calls"), PMC_REGION_MAX_DEPTH + 10);
    ck_assert_int_eq(count_in_stderr("\"Step\""), 1);
}

static void overlap_regions(void)
{
    OK(pmc_region_begin("a"));
    OK(pmc_region_begin("b"));
    fault_in_region("c", 6);
    EXPECT_CODE(pmc_region_end("a"), PMC_ESTATE);
    EXPECT_CODE(pmc_region_end("b"), PMC_ESTATE);
    fault_in_region("later", 4);
}

TEST(ending_an_outer_region_ends_the_inner_ones)
{
    run_in_child("page-faults", overlap_regions);
    ck_assert(has_note("\"b\" was still open when region \"a\""));
    EXPECT_FAULTS(get_count(REGION("a", "b"), "page-faults"), 6);
    EXPECT_FAULTS(get_count(REGION("later"), "page-faults"), 4);
}

static void make_many_errors(void)
{
    char name[16];

    fault_in_region("fine", 1);
    for (int i = 0; i < 500; i++) {
        snprintf(name, sizeof name, "%d", i);
        EXPECT_CODE(pmc_region_end(name), PMC_ESTATE);
    }
}

TEST(the_number_of_warnings_is_bounded)
{
    run_in_child("none", make_many_errors);
    ck_assert_int_eq(count_in_stderr("\n"),
                     32 + 2); /* plus the overflow warning and the report path */
    ck_assert(has_note("more problems"));
}

/* Each name, and its form in the report if that differs. */
static const char *const unusual_names[][2] = {
    {"a \"quoted\" name", nullptr},
    {"back\\slash", nullptr},
    {"new\nline\r\t\x01\x7f", nullptr},
    {"gr\xc3\xb6\xc3\x9f\xc3\xa9 \xe6\xb1\x82 \xf0\x9f\x98\x80", nullptr},
    {"%s%n</script>", nullptr},
    {"", nullptr},
    {"latin \xe9", "latin \\xe9"},
    {"latin \xe8", "latin \\xe8"},
    {"half \xed\xa0\x80", "half \\xed\\xa0\\x80"},
};

static void use_unusual_names(void)
{
    setlocale(LC_ALL, "C.UTF-8");
    for (int i = 0; i < COUNT_OF(unusual_names); i++) {
        fault_in_region(unusual_names[i][0], (size_t)i);
        EXPECT_CODE(pmc_region_end(unusual_names[i][0]), PMC_ESTATE);
    }
}

TEST(any_bytes_in_a_name_give_valid_json)
{
    run_in_child("page-faults", use_unusual_names);
    ck_assert_int_eq(count_in_stderr("\n"), COUNT_OF(unusual_names) + 1);
    for (int i = 0; i < COUNT_OF(unusual_names); i++) {
        const json_t *region = REGION(unusual_names[i][unusual_names[i][1] != nullptr]);
        EXPECT_FAULTS(get_count(region, "page-faults"), i);
    }
}

static int recursion_depth;

static void nest_recursively(void)
{
    for (int i = 0; i < recursion_depth; i++)
        OK(pmc_region_begin("f"));
    fault_in_region("leaf", 3);
    for (int i = 0; i < recursion_depth; i++)
        OK(pmc_region_end("f"));
}

TEST_LOOP(each_recursion_level_is_a_region, 2)
{
    recursion_depth = !_i ? 12 : is_in_guest() ? 100 : 1000; /* emulation is slow */
    run_in_child("page-faults", nest_recursively);

    const json_t *leaf =
        json_array_get(json_object_get(get_report(), "regions"), (size_t)recursion_depth);
    ck_assert_int_eq(get_array_size(leaf, "path"), recursion_depth + 1);
    ck_assert_int_eq(count_in_stderr("\n"), 1);
    EXPECT_FAULTS(get_count(leaf, "page-faults"), 3);
    EXPECT_FAULTS(get_count(REGION("f"), "page-faults"), 3);
}

static uint64_t read_call_count(const char *name)
{
    struct pmc_region_totals totals;

    OK(pmc_region_read(&name, 1, 0, &totals, nullptr, 0));
    return totals.calls;
}

static void exceed_limits(void)
{
    static char long_name[PMC_REGION_MAX_NAME + 2];

    for (int i = 0; i < PMC_REGION_MAX_DEPTH + 5; i++)
        EXPECT_CODE(pmc_region_begin("f"), i < PMC_REGION_MAX_DEPTH ? 0 : PMC_ELIMIT);
    for (int i = PMC_REGION_MAX_DEPTH + 5; i-- > 0;)
        EXPECT_CODE(pmc_region_end("f"), i < PMC_REGION_MAX_DEPTH ? 0 : PMC_ELIMIT);
    EXPECT(!pmc_region_here() && read_call_count("f") == 1, "the ends did not match the begins");

    memset(long_name, 'n', PMC_REGION_MAX_NAME + 1);
    EXPECT_CODE(pmc_region_begin(long_name), PMC_ELIMIT);
    EXPECT_ERROR_CONTAINS("4096 bytes");
    EXPECT_CODE(pmc_region_end(long_name), PMC_ELIMIT);
    OK(pmc_region_begin(long_name + 1));
    OK(pmc_region_end(long_name + 1));
    _exit(EXIT_SUCCESS);
}

TEST(regions_over_a_limit_are_rejected_and_others_continue)
{
    ck_assert_int_eq(run_in_child_with_output("run.json", "none", exceed_limits), 0);
    ck_assert_int_eq(count_in_stderr("deeper than the limit of 2048"), 1);
}

constexpr int LARGE_REGION_COUNT = 100000;

static void begin_many_regions(void)
{
    char name[16];

    for (int i = 0; i < LARGE_REGION_COUNT; i++) {
        snprintf(name, sizeof name, "%d", i);
        OK(pmc_region_begin(name));
        OK(pmc_region_end(name));
    }
}

/* Too slow under emulation or a sanitizer. */
TEST_IF(a_hundred_thousand_regions_are_written, !is_in_guest() && !SANITIZER_ENABLED)
{
    run_in_child("none", begin_many_regions);
    ck_assert_int_eq(get_array_size(get_report(), "regions"), LARGE_REGION_COUNT);
    ck_assert_int_eq(get_integer(REGION("99999"), "calls"), 1);
}

static void exceed_region_limit(void)
{
    char name[16];

    for (int i = 0; i <= PMC_REGION_MAX_REGIONS; i++) {
        snprintf(name, sizeof name, "%d", i);
        EXPECT_CODE(pmc_region_begin(name), i < PMC_REGION_MAX_REGIONS ? 0 : PMC_ELIMIT);
        pmc_region_end(name);
    }
    OK(pmc_region_begin("77777"));
    OK(pmc_region_end("77777"));
    EXPECT(read_call_count("77777") == 2 && read_call_count("999999") == 1, "a region was lost");
    _exit(EXIT_SUCCESS);
}

/* Too slow under emulation or a sanitizer. */
TEST_IF(a_million_regions_are_stored_and_one_more_is_rejected, !is_in_guest() && !SANITIZER_ENABLED)
{
    ck_assert_int_eq(run_in_child_with_output("run.json", "none", exceed_region_limit), 0);
    ck_assert_int_eq(count_in_stderr("limit of 1000000 distinct regions"), 1);
}
