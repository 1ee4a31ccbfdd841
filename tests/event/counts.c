/* Each name syntax counts a workload whose count is known. */
#include "event/helpers.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { EVENT_COUNT = 100, ITERATIONS = 100000 };

static char *fresh_pages;

static void touch_next_pages(void)
{
    touch_pages(fresh_pages, EVENT_COUNT);
    fresh_pages += EVENT_COUNT * sysconf(_SC_PAGESIZE);
}

static void rename_thread(void)
{
    for (int i = 0; i < EVENT_COUNT; i++)
        prctl(PR_SET_NAME, "renamed");
}

static void run_known_loop(void)
{
    run_loop(ITERATIONS);
}

/* Reason for the condition: a sanitizer adds faults. */
TEST_IF(a_named_event_is_scaled_to_library_units, !SANITIZER_ENABLED)
{
    skip_unless_perf();
    fresh_pages = map_fresh_pages((size_t)8 * EVENT_COUNT); /* four events, two rounds each */
    use_fake_cpu("unknown");
    create_fake_pmu_files("soft",
                          "type=1 format/event=config:0-7 events/heat=event=2 "
                          "events/heat.scale=2.5e-9 events/heat.unit=Joules "
                          "events/paged=event=2 events/paged.scale=4 events/paged.unit=KiB");
    ck_assert_uint_eq(count_work("perf::PAGE-FAULTS:u=1:k=0", touch_next_pages), EVENT_COUNT);
    ck_assert_uint_eq(count_work("soft/event=2/u", touch_next_pages), EVENT_COUNT);
    ck_assert_uint_eq(count_work("paged:u", touch_next_pages), (uint64_t)EVENT_COUNT * 4096);
    ck_assert_uint_eq(count_work("soft/heat/u", touch_next_pages), EVENT_COUNT * 5 / 2);
}

TEST_IF(a_tracepoint_counts_its_calls, have_kernel_mode())
{
    if (access("/sys/kernel/tracing/events/task/task_rename/id", R_OK) != 0)
        skip("cannot read that tracepoint");
    ck_assert_uint_eq(count_work("task:task_rename", rename_thread), EVENT_COUNT);
}

TEST_IF(a_system_call_is_counted_or_refused, have_kernel_mode())
{
    if (access("/sys/kernel/tracing/events/syscalls/sys_enter_prctl/id", R_OK) != 0)
        skip("cannot read that tracepoint");
#ifdef __mips64
    expect_all(&(struct expectation){"syscalls:sys_enter_prctl", PMC_EUNAVAIL, "n32"}, 1);
#else
    ck_assert_uint_eq(count_work("syscalls:sys_enter_prctl", rename_thread), EVENT_COUNT);
#endif
}

TEST_IF(native_names_count_a_known_loop, have_pmu() && have_exact_instructions())
{
    static const char *const names[] = {"r8", "cpu/event=8/", "cpu/inst_retired/", "INST_RETIRED",
                                        "perf::INSTRUCTIONS"};
    if (!have_exact_instructions() || strncmp(pmc__get_core_type(0)->name, "armv", 4) != 0)
        skip("needs an Arm guest");
    for (int i = 0; i < COUNT_OF(names); i++)
        EXPECT_RANGE(count_work(names[i], run_known_loop), ITERATIONS * LOOP_INSTRUCTIONS,
                     ITERATIONS * LOOP_INSTRUCTIONS + 1000);
}

TEST_IF(a_libpfm4_name_counts_a_known_loop, have_pmu() && have_exact_instructions())
{
    const char *name = sizeof(long) == 8 ? "arm_ac57::INST_RETIRED" : "arm_ac15::INST_RETIRED";

    if (!have_exact_instructions() || !*find_enumerated_entry(PMC_EVENTS_NATIVE, name))
        skip("needs an Arm guest whose CPU libpfm4 knows");
    EXPECT_RANGE(count_work(name, run_known_loop), ITERATIONS * LOOP_INSTRUCTIONS,
                 ITERATIONS * LOOP_INSTRUCTIONS + 1000);
}
