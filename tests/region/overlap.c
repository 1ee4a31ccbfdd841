/* The regions of pmc_region_start() and pmc_region_stop(). */
#include "fixture.h"

static void run_overlapping_regions(void)
{
    const size_t page_size = (size_t)getpagesize();
    char *pages = map_fresh_pages(127);

    OK(pmc_region_start("a"));
    touch_pages(pages, 1);
    OK(pmc_region_begin("nested"));
    touch_pages(pages + page_size, 2);
    OK(pmc_region_start("b"));
    touch_pages(pages + 3 * page_size, 4);
    OK(pmc_region_stop("a"));
    touch_pages(pages + 7 * page_size, 8);
    OK(pmc_region_end("nested"));
    OK(pmc_region_pause());
    touch_pages(pages + 15 * page_size, 16);
    OK(pmc_region_resume());
    touch_pages(pages + 31 * page_size, 32);
    OK(pmc_region_stop("b"));
    touch_pages(pages + 63 * page_size, 64);
}

TEST(started_regions_overlap_each_other_and_nested_regions)
{
    run_in_child("page-faults", run_overlapping_regions);
    ck_assert_int_eq(get_array_size(get_report(), "regions"), 3);
    ck_assert_int_eq(get_integer(REGION("b"), "calls"), 1);
    ck_assert_int_eq(count_in_stderr("pmcapi: "), 1);
    EXPECT_FAULTS(get_count(REGION("a"), "page-faults"), 1 + 2 + 4);
    EXPECT_FAULTS(get_count(REGION("nested"), "page-faults"), 2 + 4 + 8);
    EXPECT_FAULTS(get_count(REGION("b"), "page-faults"), 4 + 8 + 32);
}

/* Each sleep invalidates the delta form in which both regions started. */
static void sleep_in_started_regions(void)
{
    for (int i = 0; i < 3; i++) {
        OK(pmc_region_start("a") || pmc_region_start("b"));
        burn_cpu_ms(2);
        sleep_repeatedly(2);
        OK(pmc_region_stop("a"));
        burn_cpu_ms(2);
        OK(pmc_region_stop("b"));
    }
}

TEST(started_regions_keep_their_counts_across_context_switches)
{
    run_in_child("task-clock", sleep_in_started_regions);
    EXPECT_RANGE(get_count(REGION("a"), "task-clock"), 5e6,
                 1.05 * (double)get_integer(REGION("a"), "wall_ns"));
    EXPECT_RANGE(get_count(REGION("b"), "task-clock"),
                 get_count(REGION("a"), "task-clock") + 4000000,
                 1.05 * (double)get_integer(REGION("b"), "wall_ns"));
}

static uint64_t read_calls(const char *name)
{
    struct pmc_region_totals totals;

    OK(pmc_region_read(&name, 1, 0, &totals, nullptr, 0));
    return totals.calls;
}

static void fault_in_started_region(size_t page_count)
{
    char *pages = map_fresh_pages(page_count);

    OK(pmc_region_start("a"));
    touch_pages(pages, page_count);
    OK(pmc_region_stop("a"));
}

static void reset_between_calls(void)
{
    fault_in_started_region(8);
    fault_in_started_region(8);
    EXPECT_RANGE(read_calls("a"), 2, 2);
    OK(pmc_region_reset("a"));
    EXPECT_RANGE(read_calls("a"), 0, 0);
    fault_in_started_region(1);
    fault_in_region("a", 2);
    EXPECT_RANGE(read_calls("a"), 2, 2);
}

TEST(a_reset_discards_totals_and_both_kinds_of_marker_share_a_name)
{
    run_in_child("page-faults", reset_between_calls);
    ck_assert_int_eq(get_integer(REGION("a"), "calls"), 2);
    EXPECT_FAULTS(get_count(REGION("a"), "page-faults"), 3);
}

static void misuse_started_regions(void)
{
    EXPECT_CODE(pmc_region_start(nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_region_stop("a"), PMC_ESTATE);
    EXPECT_CODE(pmc_region_reset("a"), PMC_ENAME);
    OK(pmc_region_start("a"));
    EXPECT_CODE(pmc_region_start("a"), PMC_ESTATE);
    EXPECT_CODE(pmc_region_reset("a"), PMC_ESTATE);
    EXPECT_CODE(pmc_region_release(), PMC_ESTATE);
}

TEST(a_started_region_in_the_wrong_state_is_reported_and_kept)
{
    run_in_child("none", misuse_started_regions);
    ck_assert(has_note("pmc_region_stop: name \"a\" was ignored: that region is not started"));
    ck_assert(has_note("pmc_region_start: name \"a\" was ignored: that region is already started"));
    ck_assert(has_note("region \"a\" was still open when the program ended"));
    ck_assert_int_eq(get_integer(REGION("a"), "calls"), 1);
    ck_assert_int_eq(get_integer(REGION("a"), "open"), 1);
}
