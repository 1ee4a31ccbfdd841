/* The counts that regions record. */
#include "fixture.h"

#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static void run_nested_regions(void)
{
    char *memory = map_fresh_pages(7);

    OK(pmc_region_begin("outer"));
    touch_pages(memory, 7);
    fault_in_region("inner", 30);
    fault_in_region("inner", 12);
    fault_in_region("other", 5);
    OK(pmc_region_end("outer"));
    fault_in_region("inner", 3);
}

TEST_LOOP(nested_regions_have_inclusive_and_exclusive_counts, 2)
{
    if (_i)
        block_syscall(SYS_perf_event_open, EPERM);
    run_in_child("page-faults,task-clock", run_nested_regions);
    const json_t *outer = REGION("outer"), *inner = REGION("outer", "inner");

    ck_assert_int_eq(get_integer(inner, "calls"), 2);
    ck_assert_str_eq(get_status(outer, "page-faults"), "exact");
    long long children_ns =
        get_integer(inner, "wall_ns") + get_integer(REGION("outer", "other"), "wall_ns");
    EXPECT_RANGE(get_integer(outer, "wall_ns") - get_integer(outer, "self_ns"), children_ns - 3,
                 children_ns + 3);
    ck_assert_int_eq(count_in_stderr("\n"), 1);
    ck_assert_int_eq(count_in_stderr("/run.json"), 1);
    EXPECT_FAULTS(get_count(outer, "page-faults"), 54);
    EXPECT_FAULTS(get_self_count(outer, "page-faults"), 7);
    EXPECT_FAULTS(get_count(inner, "page-faults"), 42);
    EXPECT_FAULTS(get_self_count(inner, "page-faults"), 42);
    EXPECT_FAULTS(get_count(REGION("inner"), "page-faults"), 3);
}

static void reuse_name_buffer(void)
{
    char name[32];

    for (int i = 0; i < 30; i++) {
        snprintf(name, sizeof name, "name %d", i * i % 3);
        OK(pmc_region_begin(name));
        char *copy = strdup(name);
        memset(name, 'x', sizeof name);
        OK(pmc_region_end(copy));
        free(copy);
    }
    OK(pmc_region_begin_n("name 0 and more", 6));
    OK(pmc_region_end("name 0"));
    OK(pmc_region_begin("name 1"));
    OK(pmc_region_end_n("name 1\0 and more", 16));
}

TEST(regions_are_identified_by_string_content)
{
    run_in_child("none", reuse_name_buffer);
    ck_assert_int_eq(get_array_size(get_report(), "regions"), 2);
    ck_assert_int_eq(get_integer(REGION("name 0"), "calls"), 11);
    ck_assert_int_eq(get_integer(REGION("name 1"), "calls"), 21);
}

static void use_literal_and_prefix(void)
{
    static const char literal[] = "solve all";

    for (int i = 0; i < 12; i++) {
        OK(i % 6 < 3 ? pmc_region_begin_n(literal, 5) : pmc_region_begin(literal));
        EXPECT_CODE(i % 6 < 3 ? pmc_region_end(literal) : pmc_region_end_n(literal, 5), PMC_ESTATE);
        OK(pmc_region_end(i % 6 < 3 ? "solve" : "solve all"));
    }
}

TEST(a_prefix_of_a_literal_is_a_different_name)
{
    run_in_child("none", use_literal_and_prefix);
    ck_assert_int_eq(get_integer(REGION("solve"), "calls"), 6);
    ck_assert_int_eq(get_integer(REGION("solve all"), "calls"), 6);
}

constexpr int MAX_NAME_LENGTH = 20;

/* Each name follows one that is a byte shorter or longer, or differs in its last byte. */
static void use_similar_names(void)
{
    static alignas(8) char buffer[MAX_NAME_LENGTH + 16];

    for (int round = 0; round < 2 * 8; round++) {
        char *name = buffer + round / 2;
        for (int i = 1; i <= 2 * MAX_NAME_LENGTH; i++) {
            int length = round % 2 ? MAX_NAME_LENGTH - (i - 1) / 2 : (i + 1) / 2;
            memset(buffer, 'a', sizeof buffer);
            name[length - 1] = i % 2 ? 'a' : 'b';
            name[length] = '\0';
            OK(pmc_region_begin(name));
            name[length + 1] = 'z';
            OK(pmc_region_end(name));
            /* Repeating the region makes it the prediction that the next name is compared with. */
            for (int repetition = 0; repetition < 2; repetition++) {
                OK(pmc_region_begin(name));
                OK(pmc_region_end(name));
            }
        }
    }
}

TEST(similar_names_are_distinguished_at_any_alignment)
{
    run_in_child("none", use_similar_names);
    ck_assert_int_eq(get_array_size(get_report(), "regions"), 2 * MAX_NAME_LENGTH);
    for (size_t i = 0; i < 2 * MAX_NAME_LENGTH; i++)
        ck_assert_int_eq(
            get_integer(json_array_get(json_object_get(get_report(), "regions"), i), "calls"),
            2 * 8 * 3);
}

static void repeat_region(void)
{
    fault_in_region("again", 0);
    size_t initial_heap_bytes = mallinfo2().uordblks;
    for (int i = 1; i < 10000; i++) {
        OK(pmc_region_begin("again"));
        OK(pmc_region_end("again"));
    }
    EXPECT(mallinfo2().uordblks == initial_heap_bytes, "the calls allocated memory");
}

/* Under a sanitizer, mallinfo2() does not report the allocator that is in use. */
TEST_IF(many_calls_make_one_record_in_constant_memory, !SANITIZER_ENABLED)
{
    run_in_child("task-clock", repeat_region);
    ck_assert_int_eq(get_array_size(get_report(), "regions"), 1);
    ck_assert_int_eq(get_integer(REGION("again"), "calls"), 10000);
}

/* The name ends at the last byte before an inaccessible page, at each alignment. The prediction is
 * a longer name with the same prefix, so comparing too many words would crash. */
static void use_names_at_page_end(void)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    char *page = map_fresh_pages(2);

    EXPECT(mprotect(page + page_size, page_size, PROT_NONE) == 0, "mprotect failed");
    memset(page, 'a', page_size - 1);
    for (size_t length = MAX_NAME_LENGTH; length > 0; length--) {
        const char *name = page + page_size - 1 - length;
        for (int repetition = 0; repetition < 3; repetition++)
            OK(pmc_region_begin(name) || pmc_region_end(name));
    }
}

TEST(a_name_comparison_does_not_read_the_next_page)
{
    run_in_child("none", use_names_at_page_end);
    ck_assert_int_eq(get_array_size(get_report(), "regions"), MAX_NAME_LENGTH);
    ck_assert_int_eq(get_integer(REGION("aaaaaaaaa"), "calls"), 3);
}

constexpr int EMPTY_REGION_COUNT = 5000;

static void begin_many_regions(void)
{
    static char names[EMPTY_REGION_COUNT][8];
    struct pmc_value faults;

    for (int i = 0; i < EMPTY_REGION_COUNT; i++)
        snprintf(names[i], sizeof names[i], "r%d", i);
    OK(pmc_region_begin("outer"));
    for (int i = 0; i < EMPTY_REGION_COUNT; i++) {
        OK(pmc_region_begin(names[i]));
        OK(pmc_region_end(names[i]));
    }
    OK(pmc_region_read(nullptr, 0, 0, nullptr, &faults, 1));
    OK(pmc_region_end("outer"));
    OK(pmc_region_read((const char *[]){"outer"}, 1, 0, nullptr, &faults, 1));
    EXPECT_RANGE(faults.value, 0, 0);
    _exit(EXIT_SUCCESS); /* writing the report would take seconds in a guest */
}

TEST_IF(node_allocation_is_excluded_from_the_enclosing_region, !SANITIZER_ENABLED)
{
    ck_assert_int_eq(run_in_child_with_output("run.json", "page-faults", begin_many_regions), 0);
}

static void pause_in_region(void)
{
    char *memory = map_fresh_pages(40), *unpaused_memory = map_fresh_pages(4);

    OK(pmc_region_begin("work"));
    OK(pmc_region_pause());
    OK(pmc_region_pause());
    EXPECT_CODE(pmc_region_begin("hidden"), PMC_ESTATE);
    EXPECT_CODE(pmc_region_end("hidden"), PMC_ESTATE);
    OK(pmc_region_resume());
    touch_pages(memory, 40);
    OK(pmc_region_write("paused.json"));
    OK(pmc_region_resume());
    touch_pages(unpaused_memory, 4);
    OK(pmc_region_end("work"));
    EXPECT_CODE(pmc_region_resume(), PMC_ESTATE);
}

TEST(a_pause_is_excluded)
{
    run_in_child("page-faults", pause_in_region);
    ck_assert_int_eq(get_array_size(get_report(), "regions"), 1);
    EXPECT_FAULTS(get_count(REGION("work"), "page-faults"), 4);
    load_report("paused.json");
    EXPECT_FAULTS(get_count(REGION("work"), "page-faults"), 0);
}

static void sleep_in_region(void)
{
    OK(pmc_region_begin("sleep"));
    sleep_repeatedly(20);
    OK(pmc_region_end("sleep"));
}

TEST(the_default_events_count_without_warnings)
{
    run_in_child(nullptr, sleep_in_region);
    const json_t *region = REGION("sleep");

    ck_assert_int_ge(get_count(region, "context-switches"), 20);
    ck_assert_int_ge(get_integer(region, "wall_ns"), 20000000);
    EXPECT_RANGE(get_count(region, "task-clock"), 1, get_integer(region, "wall_ns"));
    ck_assert_int_eq(count_in_stderr("\n"), 1);
    if (have_pmu())
        ck_assert_int_gt(get_count(region, "instructions"), 0);
    ck_assert(json_is_real(json_object_get(json_object_get(region, "metrics"), "cpu-utilisation")));
}

static void fault_once(void)
{
    fault_in_region("work", 9);
}

static void *fault_on_thread(void *unused)
{
    fault_once();
    return unused;
}

static void fault_on_threads(void)
{
    run_threads(3, fault_on_thread);
}

TEST(an_unknown_event_gets_one_warning_and_the_others_count)
{
    run_in_child("task-clok, page-faults,,page-faults", fault_on_threads);
    const json_t *region = REGION("work");

    ck_assert_str_eq(get_status(region, "task-clok"), "not-counted");
    ck_assert(json_is_null(json_object_get(json_object_get(region, "counts"), "task-clok")));
    ck_assert_int_eq(get_array_size(get_report(), "events"), 2);
    ck_assert_int_eq(count_in_stderr("\n"), 2);
    ck_assert_int_ge(count_in_stderr("task-clock"), 1);
    ck_assert(has_note("task-clok"));
    EXPECT_FAULTS(get_count(region, "page-faults"), 27);
}

TEST(a_malformed_event_list_still_records_calls_and_time)
{
    run_in_child("{task-clock", fault_once);
    ck_assert_int_eq(get_integer(REGION("work"), "calls"), 1);
    ck_assert_int_eq(count_in_stderr("only calls and time"), 1);
}

TEST(a_metric_adds_its_events)
{
    enter_temp_directory();
    setenv("PMC_EVENTS", "{page-faults,context-switches}, cpu-utilisation", 1);
    run_in_child(nullptr, fault_once);
    const json_t *region = REGION("work");
    double expected =
        (double)get_count(region, "task-clock") / (double)get_integer(region, "wall_ns");

    EXPECT_RANGE(
        json_real_value(json_object_get(json_object_get(region, "metrics"), "cpu-utilisation")),
        expected * 0.999999, expected * 1.000001);
    ck_assert_int_eq(count_in_stderr("\n"), 1);
    EXPECT_FAULTS(get_count(region, "page-faults"), 9);
}

static void run_two_loops(void)
{
    for (unsigned long iterations = 1000000; iterations <= 2000000; iterations += 1000000) {
        const char *name = iterations == 1000000 ? "short" : "twice";
        OK(pmc_region_begin(name));
        run_loop(iterations);
        OK(pmc_region_end(name));
    }
}

TEST_IF(a_loop_has_the_expected_instruction_count,
        have_pmu() && (!is_in_guest() || have_exact_instructions()))
{
    run_in_child("ipc", run_two_loops);
    EXPECT_RANGE(get_count(REGION("twice"), "instructions"), 2000000 * LOOP_INSTRUCTIONS,
                 2000000 * LOOP_INSTRUCTIONS * 1.01);
    ck_assert(json_is_real(json_object_get(json_object_get(REGION("twice"), "metrics"), "ipc")));
}

constexpr int MIXED_CALL_COUNT = 200;
constexpr int MIXED_CALL_ITERATIONS = 20000;

/* A sleep or a migration refreshes the set, so some calls are added in raw form and most are not.
 */
static void mix_fast_and_slow_calls(void)
{
    cpu_set_t allowed, next;

    sched_getaffinity(0, sizeof allowed, &allowed);
    OK(pmc_region_begin("outer"));
    for (size_t i = 0; i < MIXED_CALL_COUNT; i++) {
        OK(pmc_region_begin("step"));
        run_loop(MIXED_CALL_ITERATIONS);
        if (i % 20 == 3)
            usleep(100);
        if (i % 20 == 7) {
            OK(pmc_region_pause());
            run_loop(10UL * MIXED_CALL_ITERATIONS);
            OK(pmc_region_resume());
        }
        if (i % 20 == 11 && CPU_ISSET(i / 20 % 2, &allowed)) {
            CPU_ZERO(&next);
            CPU_SET(i / 20 % 2, &next);
            sched_setaffinity(0, sizeof next, &next);
        }
        OK(pmc_region_end("step"));
    }
    OK(pmc_region_end("outer"));
}

/* The event is the first or the third, because deltas are added in pairs. The PMU must exclude
 * kernel mode, or the system calls would be counted. */
TEST_LOOP_IF(calls_with_sleeps_pauses_and_migrations_add_up, 2,
             have_pmu() && !SANITIZER_ENABLED && KERNEL_MODE_TOLERANCE == 0)
{
    const long long expected =
        (long long)MIXED_CALL_COUNT * MIXED_CALL_ITERATIONS * LOOP_INSTRUCTIONS;

    run_in_child(_i ? "task-clock,context-switches,instructions:u" : "instructions:u",
                 mix_fast_and_slow_calls);
    const json_t *regions[] = {REGION("outer"), REGION("outer", "step")};
    for (size_t i = 0; i < ARRAY_SIZE(regions); i++) {
        ck_assert_str_eq(get_status(regions[i], "instructions:u"), "exact");
        EXPECT_RANGE(get_count(regions[i], "instructions:u"), expected, 1.1 * (double)expected);
    }
}

#if defined(__aarch64__) || defined(__arm__)
constexpr bool is_arm = true;
#else
constexpr bool is_arm = false;
#endif

static void run_long_loop(void)
{
    OK(pmc_region_begin("loop"));
    run_loop(40000000);
    OK(pmc_region_end("loop"));
}

/* The raw event codes are Arm's. */
TEST_IF(more_events_than_counters_are_multiplexed, is_arm &&have_pmu())
{
    run_in_child("r8,r08,r008,r0008,r00008,r000008,r0000008,r00000008,r000000008,instructions",
                 run_long_loop);
    const json_t *region = REGION("loop");

    ck_assert_int_eq(count_in_stderr("\n"), 1);
    ck_assert_str_eq(get_status(region, "instructions"), "estimated");
    EXPECT_RANGE(get_count(region, "instructions"), 7.6e7, 8.4e7);
    EXPECT_RANGE(json_real_value(json_object_get(json_object_get(region, "coverage"), "r8")), 0.1,
                 0.95);
}

/* For the child. Its test calls skip_unless_exact_faults(). */
static void expect_fault_value(struct pmc_value actual, uint64_t expected)
{
    if (!SANITIZER_ENABLED)
        EXPECT_RANGE(actual.value, expected, expected);
}

static void read_totals(void)
{
    const char *path[] = {"outer", "work"};
    struct pmc_region_totals totals;
    struct pmc_value values[2];

    EXPECT_CODE(pmc_region_read(path, 2, 0, &totals, values, 2), PMC_ENAME);
    EXPECT(pmc_region_event_count() == 2 && !pmc_region_event_name(2) &&
               strcmp(pmc_region_event_name(1), "page-faults") == 0,
           "the event list differs from the requested one");
    EXPECT_CODE(
        pmc_region_configure(&(struct pmc_region_opts){.size = sizeof(struct pmc_region_opts)}),
        PMC_ESTATE);
    EXPECT_CODE(pmc_region_read(nullptr, 0, 0, &totals, values, 2), PMC_ESTATE);

    OK(pmc_region_begin("outer"));
    fault_once();
    fault_once();
    OK(pmc_region_read(path, 2, 0, &totals, values, 2));
    EXPECT(totals.calls == 2 && totals.wall_ns > 0 && values[1].status == PMC_EXACT,
           "expected 2 calls, a positive wall time and an exact count");
    expect_fault_value(values[1], 18);
    OK(pmc_region_read(nullptr, 0, PMC_REGION_EXCLUSIVE, &totals, values, 2));
    expect_fault_value(values[1], 0);
    OK(pmc_region_read(path, 1, 0, nullptr, values, 2));
    expect_fault_value(values[1], 18);
    OK(pmc_region_end("outer"));

    run_threads(2, fault_on_thread);
    fault_once();
    OK(pmc_region_read(path + 1, 1, 0, &totals, values, 2));
    expect_fault_value(values[1], 9);
    OK(pmc_region_read(path + 1, 1, PMC_REGION_ALL_THREADS, &totals, values, 2));
    EXPECT(totals.calls == 3, "expected 3 calls over all threads");
    expect_fault_value(values[1], 27);
    EXPECT_CODE(pmc_region_read(path, 2, 0, &totals, values, 1), PMC_EINVAL);
    EXPECT_CODE(pmc_region_read(nullptr, 2, 0, &totals, values, 2), PMC_EINVAL);
}

TEST(a_program_reads_its_totals_while_it_runs)
{
    run_in_child("task-clock,page-faults", read_totals);
    skip_unless_exact_faults();
}

static void release_between_regions(void)
{
    fault_once();
    OK(pmc_region_begin("open"));
    EXPECT_CODE(pmc_region_release(), PMC_ESTATE);
    OK(pmc_region_end("open"));
    OK(pmc_region_release());
    OK(pmc_region_write(nullptr));
    fault_once();
    OK(pmc_region_release());
}

TEST(released_counters_restart_at_the_next_region)
{
    run_in_child("page-faults", release_between_regions);
    EXPECT_FAULTS(get_count(REGION("work"), "page-faults"), 18);
}

static void check_errno_is_preserved(void)
{
    errno = EDOM;
    pmc_region_begin("first");
    pmc_region_end("wrong");
    pmc_region_end("first");
    EXPECT(errno == EDOM, "errno became %d", errno);
}

TEST(markers_preserve_errno)
{
    run_in_child(nullptr, check_errno_is_preserved);
}

#define FAKE_ZONE "sys/class/powercap/intel-rapl:0/"

static void write_file(const char *path, const char *contents)
{
    FILE *file = fopen(path, "w");

    EXPECT(file && fputs(contents, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

/* The energy counter reads as `begin_uj` and then as `end_uj`. An empty string is a failed read. */
static void use_energy_in_region(const char *name, const char *begin_uj, const char *end_uj)
{
    write_file(FAKE_ZONE "energy_uj", begin_uj);
    OK(pmc_region_begin(name));
    write_file(FAKE_ZONE "energy_uj", end_uj);
    OK(pmc_region_end(name));
}

static void fail_energy_reads(void)
{
    use_energy_in_region("before", "1000000", "501000000");
    use_energy_in_region("failed begin", "", "502000000");
    use_energy_in_region("failed end", "502000000", "");
    use_energy_in_region("failed end", "503000000", "504000000");

    OK(pmc_region_begin("outer"));
    use_energy_in_region("inner", "504000000", "505000000");
    use_energy_in_region("inner", "", "507000000");
    OK(pmc_region_end("outer"));

    use_energy_in_region("after", "507000000", "509000000");
    write_file(FAKE_ZONE "energy_uj", ""); /* the counter is also unreadable at exit */
}

static void expect_exact_joules(const json_t *region, long long joules)
{
    ck_assert_str_eq(get_status(region, "energy-pkg"), "exact");
    ck_assert_int_eq(get_count(region, "energy-pkg"), joules * 1000000000);
}

TEST(a_failed_read_marks_only_its_own_region)
{
    static const char *const directories[] = {
        "sys",         "sys/class",          "sys/class/powercap",    FAKE_ZONE,
        "sys/devices", "sys/devices/system", "sys/devices/system/cpu"};

    enter_temp_directory();
    for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
        ck_assert_int_eq(mkdir(directories[i], 0700), 0);
    write_file("sys/devices/system/cpu/online", "0\n");
    write_file(FAKE_ZONE "name", "package-0\n");
    write_file(FAKE_ZONE "max_energy_range_uj", "65532610987\n");
    setenv("PMC_SYSROOT", ".", 1);
    setenv("HWLOC_SYNTHETIC", "pack:1 core:2 pu:1", 1);
    run_in_child("energy-pkg", fail_energy_reads);

    expect_exact_joules(REGION("before"), 500);
    expect_exact_joules(REGION("outer"), 3);
    expect_exact_joules(REGION("after"), 2);
    ck_assert_str_eq(get_status(REGION("failed begin"), "energy-pkg"), "not-counted");
    ck_assert_str_eq(get_status(REGION("failed end"), "energy-pkg"), "not-counted");
    ck_assert_str_eq(get_status(REGION("outer", "inner"), "energy-pkg"), "not-counted");
    ck_assert(json_is_null(
        json_object_get(json_object_get(REGION("outer"), "self_counts"), "energy-pkg")));
}

static void sleep_in_calls(void)
{
    for (int i = 0; i < 50; i++) {
        OK(pmc_region_begin("step"));
        if (i == 20) {
            usleep(10000);
            OK(pmc_region_pause());
            usleep(10000);
            OK(pmc_region_resume());
            usleep(10000);
        }
        OK(pmc_region_end("step"));
    }
    OK(pmc_region_begin("once"));
    OK(pmc_region_pause());
    usleep(5000);
    OK(pmc_region_resume());
    OK(pmc_region_end("once"));
}

TEST_LOOP(the_shortest_and_longest_calls_exclude_pauses, 2)
{
    run_in_child(_i ? "none" : "task-clock,context-switches", sleep_in_calls);
    const json_t *step = REGION("step"), *once = REGION("once");
    long long min_ns = get_integer(step, "min_call_ns"), wall_ns = get_integer(step, "wall_ns");

    EXPECT_RANGE(get_integer(step, "max_call_ns"), 19900000, wall_ns - 49 * min_ns);
    EXPECT_RANGE(49 * min_ns, 0, wall_ns - 19900000);
    ck_assert_int_eq(get_integer(once, "min_call_ns"), get_integer(once, "wall_ns"));
    ck_assert_int_eq(get_integer(once, "max_call_ns"), get_integer(once, "wall_ns"));
}

constexpr int MAX_TESTED_NAME_LENGTH = 52;

/* The predicted region was last seen at the same address, with one different byte. */
static void change_each_byte_in_place(void)
{
    static char name[MAX_TESTED_NAME_LENGTH + 2];

    for (int length = 1; length <= MAX_TESTED_NAME_LENGTH; length++) {
        for (int changed = 0; changed <= length; changed++) {
            memset(name, 0, sizeof name);
            memset(name, 'a', (size_t)length);
            for (int call = 0; call < 4; call++) {
                if (call == 3)
                    name[changed] = 'b';
                OK(pmc_region_begin(name));
                OK(pmc_region_end(name));
            }
        }
    }
}

TEST(a_name_that_changes_in_place_is_another_region)
{
    char name[MAX_TESTED_NAME_LENGTH + 1] = "";

    run_in_child("none", change_each_byte_in_place);
    for (int length = 1; length <= MAX_TESTED_NAME_LENGTH; length++) {
        name[length - 1] = 'a';
        ck_assert_int_eq(get_integer(REGION(name), "calls"), 3LL * (length + 1));
    }
}
