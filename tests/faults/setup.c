/* Each allocation and each system call of set-up fails in turn. */
#include "hooks.h"

#include <errno.h>
#include <sys/mman.h>

static const struct scenario {
    const char *scope, *component, *more;
    unsigned flags;
    bool metrics, callback;
} scenarios[] = {
    {.more = "task-clock,context-switches"},
    {.more = "task-clock", .component = "os"},
    {.more = "task-clock", .scope = "process"},
    {.more = "task-clock", .flags = PMC_BY_CPU},
    {.more = "{instructions,cycles}", .flags = PMC_MULTIPLEX},
    {.more = "task-clock", .metrics = true},
    {.more = "task-clock", .callback = true},
    {.more = "app::cells,rss-bytes"},
    {.more = "io-read-bytes,net::lo:rx-bytes"},
};

static void ignore(const struct pmc_overflow *overflow)
{
    (void)overflow;
}

static int failures;

/* A step that fails must report the cause, and succeed when it is repeated. */
#define STEP(call)                                                                              \
    do {                                                                                        \
        if ((call) != 0) {                                                                      \
            EXPECT(!hooks.allocations_left && !hooks.syscalls_left, "%s failed unprovoked: %s", \
                   #call, pmc_last_error());                                                    \
            EXPECT(pmc_last_error()[0], "%s gave no message", #call);                           \
            failures++;                                                                         \
            OK(call);                                                                           \
        }                                                                                       \
    } while (0)

/* Returns whether the injected failure occurred. */
static bool set_up_and_count(const struct scenario *scenario, char *pages)
{
    struct pmc_set_opts opts = {sizeof opts, scenario->scope, scenario->component, scenario->flags};
    pmc_snapshot *snapshot;
    uint64_t values[8];
    pmc_set *set;

    STEP(pmc_set_create(&set, &opts));
    STEP(pmc_set_add(set, "minor-faults,page-faults"));
    STEP(pmc_set_remove(set, "minor-faults"));
    STEP(pmc_set_add(set, scenario->more));
    if (scenario->metrics)
        STEP(pmc_set_add_metrics(set, "cpu-utilisation", 0));
    if (scenario->callback)
        STEP(pmc_set_overflow(set, 0, 1000, ignore, nullptr));
    STEP(pmc_snapshot_create(&snapshot, set));
    STEP(pmc_set_start(set));
    bool was_injected = !hooks.allocations_left && !hooks.syscalls_left;
    hooks.allocations_left = hooks.syscalls_left = 0;

    touch_pages(pages, 16);
    OK(pmc_set_stop(set, values, 8));
    EXPECT_RANGE(values[0], 16, 20);
    pmc_snapshot_destroy(snapshot);
    pmc_set_destroy(set);
    return was_injected;
}

static void fail_each_in_turn(const struct scenario *scenario, volatile long *countdown)
{
    skip_unless_hooks();
    if (!scenario->component)
        skip_unless_perf();
    if (strstr(scenario->more, "instructions"))
        skip_unless_pmu();
    if (strstr(scenario->more, "io-read") && access("/proc/self/io", R_OK) != 0)
        skip("the kernel has no I/O accounting");
    /* Trigger the one-time initialisation of the process and the thread. */
    set_up_and_count(scenario, map_fresh_pages(16));
    pmc_set_create(&(pmc_set *){nullptr}, &(struct pmc_set_opts){.component = "none"});

    int descriptors = count_open_descriptors();
    for (long nth = 1;; nth++) {
        char *pages = map_fresh_pages(16);
        long blocks = hooks.live_blocks;
        long mappings = hooks.live_pages;
        *countdown = nth;
        bool was_injected = set_up_and_count(scenario, pages);
        EXPECT(hooks.live_blocks == blocks && hooks.live_pages == mappings &&
                   count_open_descriptors() == descriptors,
               "failure %ld leaked %ld blocks, %ld mappings and %d descriptors", nth,
               hooks.live_blocks - blocks, hooks.live_pages - mappings,
               count_open_descriptors() - descriptors);
        if (!was_injected)
            break;
    }
}

TEST_LOOP_IF(each_allocation, COUNT_OF(scenarios), !SANITIZER_ENABLED)
{
    fail_each_in_turn(&scenarios[_i], &hooks.allocations_left);
    ck_assert_int_gt(failures, 20);
}

TEST_LOOP(each_system_call, 2 * COUNT_OF(scenarios))
{
    const struct scenario *scenario = &scenarios[_i / 2];

    hooks.error = _i % 2 ? EMFILE : EIO;
    fail_each_in_turn(scenario, &hooks.syscalls_left);
    ck_assert_int_ge(failures, scenario->component ? 0 : 4);
}

/* The fault detector is tested once for each process, so the cases above never see that fail. */
TEST_IF(each_system_call_of_the_first_page_fault_event, !SANITIZER_ENABLED)
{
    skip_unless_hooks();
    skip_unless_perf();
    pmc_set_destroy(make_set("task-clock"));
    int descriptors = count_open_descriptors();
    long mappings = hooks.live_pages;
    long nth = 0;
    bool was_injected;

    hooks.error = EPERM;
    do {
        char *pages = map_fresh_pages(16);
        hooks.syscalls_left = ++nth;
        pmc_set *set = make_set("page-faults");
        was_injected = !hooks.syscalls_left;
        hooks.syscalls_left = 0;
        OK(pmc_set_start(set));
        touch_pages(pages, 16);
        EXPECT_RANGE(stop_one(set), 16, 20);
        pmc_set_destroy(set);
        munmap(pages, 16 * (size_t)getpagesize());
        EXPECT(hooks.live_pages == mappings && count_open_descriptors() == descriptors,
               "failure %ld leaked", nth);
    } while (was_injected);
    ck_assert_int_gt(nth, 6);
}

TEST_LOOP_IF(counting_allocates_nothing, 3, !SANITIZER_ENABLED)
{
    skip_unless_hooks();
    pmc_set *set = make_set_with(repeat_name("task-clock,page-faults", _i == 2 ? 30 : 1),
                                 _i == 1 ? "os" : nullptr, 0);
    struct pmc_value details[60];
    uint64_t values[60] = {};
    long before = hooks.allocations;

    for (int i = 0; i < 3; i++) {
        OK(pmc_set_start(set));
        sleep_repeatedly(1);
        OK(pmc_set_read(set, values, 60));
        OK(pmc_set_read_detail(set, details, 60));
        OK(pmc_set_reset(set));
        OK(pmc_set_accumulate(set, values, 60));
        EXPECT_CODE(pmc_set_read(set, values, 1), PMC_EINVAL);
        OK(pmc_set_stop(set, values, 60));
    }
    EXPECT_RANGE(hooks.allocations, before, before);
    pmc_set_destroy(set);
}

/* As on the Cortex-A8 and A9. */
TEST_IF(a_pmu_that_cannot_filter_counts_all_modes_and_says_so,
        !SANITIZER_ENABLED && have_kernel_mode())
{
    skip_unless_hooks();
    hooks.cannot_filter = true;
    pmc_set *set = make_set("cycles");
    ck_assert_str_eq(pmc_set_event(set, 0)->label, "cycles:uk");
    EXPECT_CODE(pmc_set_add(set, "cycles:u"), PMC_EUNAVAIL);
    OK(pmc_set_start(set));
    burn_cpu_ms(2);
    ck_assert_uint_gt(stop_one(set), 1000000);
    pmc_set_destroy(set);
}
