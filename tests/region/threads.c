/* Thread creation and exit, descriptor exhaustion, work outside all regions, and fork(). */
#include "fixture.h"
#include "soak.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void *fault_twice(void *unused)
{
    fault_in_region("work", 2);
    return unused;
}

static int total_thread_count;

static void run_short_lived_threads(void)
{
    int initial_count = count_open_descriptors();

    for (int i = 0; i < total_thread_count / 4; i++)
        run_threads(4, fault_twice);
    EXPECT(count_open_descriptors() == initial_count, "descriptors leaked");
}

TEST(exited_threads_keep_their_counts_and_leak_no_descriptor)
{
    total_thread_count = is_in_guest() ? 40 : 1100;
    run_in_child("page-faults,task-clock", run_short_lived_threads);

    ck_assert_int_eq(get_integer(REGION("work"), "calls"), total_thread_count);
    /* After the listed threads come the sum of the others, and the slowest if it is among them. */
    EXPECT_RANGE(get_array_size(get_report_process(), "threads"), is_in_guest() ? 40 : 1025,
                 is_in_guest() ? 40 : 1026);
    EXPECT_FAULTS(get_count(REGION("work"), "page-faults"), 2 * total_thread_count);
}

static void run_small_soak(void)
{
    struct soak soak = {.thread_count = 256, .batch_count = 10, .iterations = 20};
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max < 1024 ? limit.rlim_max : 1024;
    setrlimit(RLIMIT_NOFILE, &limit);
    const char *error = run_soak(&soak);
    EXPECT(!error, "%s (heap %ld, then %ld)", error, soak.heap_bytes[0], soak.heap_bytes[1]);
}

/* Too slow under emulation. */
TEST_IF(a_small_soak_ends_with_exact_totals_and_constant_memory, !is_in_guest())
{
    run_in_child(SANITIZER_ENABLED ? "task-clock" : "task-clock,page-faults", run_small_soak);
    ck_assert_int_eq(get_integer(REGION("iteration", "compute"), "calls"), 256 * 10 * 20);
    skip_unless_exact_faults(); /* under a sanitizer, the soak checks neither faults nor the heap */
}

constexpr int CONCURRENT_THREAD_COUNT = 64;
static pthread_barrier_t barrier;

static void *fault_and_wait(void *unused)
{
    fault_in_region("work", 2);
    if (pthread_barrier_wait(&barrier) != 0)
        EXPECT(open("/dev/null", O_RDONLY) >= 0, "no descriptor was left for the program");
    pthread_barrier_wait(&barrier);
    return unused;
}

static void run_more_threads_than_descriptors(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){CONCURRENT_THREAD_COUNT, CONCURRENT_THREAD_COUNT});
    pthread_barrier_init(&barrier, nullptr, CONCURRENT_THREAD_COUNT);
    run_threads(CONCURRENT_THREAD_COUNT, fault_and_wait);
}

TEST_IF(threads_without_descriptors_keep_calls_and_time, have_perf())
{
    run_in_child("page-faults,task-clock", run_more_threads_than_descriptors);
    const json_t *threads = json_object_get(get_report_process(), "threads"),
                 *work = REGION("work");
    int counted_threads = 0;

    for (size_t t = 0; t < CONCURRENT_THREAD_COUNT; t++) {
        const json_t *row = json_array_get(json_object_get(json_array_get(threads, t), "rows"), 0);
        ck_assert(get_integer(row, "calls") == 1 && get_integer(row, "wall_ns") > 0);
        if (json_is_integer(json_array_get(json_object_get(row, "counts"), 0)))
            counted_threads++;
        else
            ck_assert_str_eq(json_string_value(json_array_get(json_object_get(row, "status"), 0)),
                             "not-counted");
    }
    EXPECT_RANGE(counted_threads, 1, CONCURRENT_THREAD_COUNT - 1);
    ck_assert_str_eq(get_status(work, "page-faults"), "estimated");
    ck_assert(json_is_true(json_object_get(json_object_get(work, "partial"), "page-faults")));
    ck_assert_int_eq(count_in_stderr("ulimit -n"), 1);
    EXPECT_FAULTS(get_count(work, "page-faults"), 2 * counted_threads);
}

static int free_descriptor_count;

static void exhaust_descriptors(void)
{
    int last_fd = -1;

    setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32});
    for (int fd; (fd = open("/dev/null", O_RDONLY)) >= 0;)
        last_fd = fd;
    if (free_descriptor_count)
        close(last_fd);
    fault_in_region("work", 2);
}

/* A sanitizer needs descriptors itself. */
TEST_LOOP_IF(one_free_descriptor_or_none_loses_no_result, 2, !SANITIZER_ENABLED)
{
    free_descriptor_count = _i;
    ck_assert_int_eq(run_in_child_with_output("run.json", nullptr, exhaust_descriptors), 0);
    if (free_descriptor_count) {
        load_report("run.json");
        ck_assert_int_eq(get_integer(REGION("work"), "calls"), 1);
    } else {
        ck_assert_int_eq(count_in_stderr("{\"path\":[\"work\"],\"calls\":1,"), 1);
    }
}

static const pmc_region_place *joined_region;

static void *join_and_work(void *unused)
{
    int joined = pmc_region_join(joined_region);

    fault_in_region("part", 5);
    /* The warning needs a tenth of the total CPU time, and emulation makes thread creation
     * expensive. */
    burn_cpu_ms(is_in_guest() && !have_exact_instructions() ? 300 : 30);
    OK(pmc_region_leave(joined));
    return unused;
}

static bool should_workers_join;

static void wrap_parallel_block(void)
{
    OK(pmc_region_begin("outer"));
    OK(pmc_region_begin("solve"));
    joined_region = should_workers_join ? pmc_region_here() : nullptr;
    run_threads(2, join_and_work);
    OK(pmc_region_end("solve"));
    OK(pmc_region_end("outer"));
}

TEST(work_that_no_region_covers_gets_a_warning)
{
    run_in_child("task-clock", wrap_parallel_block);
    ck_assert_int_ge(get_integer(get_report_process(), "uncovered_ns"), 10000000);
    ck_assert(has_note("no region covers") && has_note("inside the parallel block"));
    ck_assert_int_eq(count_in_stderr("no region covers"), 1);
}

TEST(workers_that_join_count_towards_the_region)
{
    should_workers_join = true;
    run_in_child("task-clock,page-faults", wrap_parallel_block);
    const json_t *solve = REGION("outer", "solve");

    ck_assert_int_eq(get_integer(solve, "calls"), 1);
    ck_assert_int_eq(get_integer(json_object_get(solve, "threads"), "count"), 1);
    ck_assert_int_ge(get_count(solve, "task-clock"), 50000000);
    EXPECT_FAULTS(get_count(REGION("outer", "solve", "part"), "page-faults"), 10);
    ck_assert(!has_note("no region covers"));
}

/* The first join creates the nodes on this thread, and the second finds them. */
static void *fault_in_and_between_joins(void *unused)
{
    for (int i = 0; i < 2; i++) {
        char *outside = map_fresh_pages(3), *inside = map_fresh_pages(5);
        touch_pages(outside, 3);
        int joined = pmc_region_join(joined_region);
        touch_pages(inside, 5);
        OK(pmc_region_leave(joined));
    }
    return unused;
}

static void share_nested_region(void)
{
    /* The dynamic linker may fault when it binds these. */
    OK(pmc_region_leave(pmc_region_join(pmc_region_here())));
    OK(pmc_region_begin("a") || pmc_region_begin("b") || pmc_region_begin("c"));
    const pmc_region_place *region = pmc_region_here();
    OK(pmc_region_leave(3));
    joined_region =
        region; /* written outside the regions, because after fork() this write faults */
    run_threads(1, fault_in_and_between_joins);
}

TEST(a_join_has_equal_counts_at_every_depth)
{
    run_in_child("page-faults", share_nested_region);
    EXPECT_FAULTS(get_count(REGION("a"), "page-faults"), 10);
    EXPECT_FAULTS(get_count(REGION("a", "b"), "page-faults"), 10);
    EXPECT_FAULTS(get_count(REGION("a", "b", "c"), "page-faults"), 10);
}

/* SYS_exit bypasses the thread's destructors, so the library still counts it as attached.
 * PMC_REGION_MAX_THREADS live threads could exhaust the machine's process ids. */
static void *exit_without_detaching(void *unused)
{
    OK(pmc_region_begin("work") || pmc_region_end("work"));
    syscall(SYS_exit, 0);
    return unused;
}

static void *stay_attached_at_limit(void *unused)
{
    OK(pmc_region_begin("work") || pmc_region_end("work"));
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void exceed_thread_limit(void)
{
    struct pmc_region_totals totals;

    for (int i = 1; i < PMC_REGION_MAX_THREADS; i++)
        run_threads(1, exit_without_detaching);
    pthread_barrier_init(&barrier, nullptr, 2);
    pthread_t last_fd = start_thread(stay_attached_at_limit, nullptr);
    pthread_barrier_wait(&barrier);
    EXPECT_CODE(pmc_region_begin("work"), PMC_ELIMIT);
    EXPECT_CODE(pmc_region_end("work"), PMC_ELIMIT);
    pthread_barrier_wait(&barrier);
    pthread_join(last_fd, nullptr);

    OK(pmc_region_begin("work") || pmc_region_end("work"));
    OK(pmc_region_read((const char *[]){"work"}, 1, PMC_REGION_ALL_THREADS, &totals, nullptr, 0));
    EXPECT(totals.calls == PMC_REGION_MAX_THREADS + 1, "calls were lost");
    _exit(EXIT_SUCCESS);
}

/* Too slow under emulation or a sanitizer. */
TEST_IF(a_thread_over_the_limit_is_rejected_until_another_exits,
        !is_in_guest() && !SANITIZER_ENABLED)
{
    ck_assert_int_eq(run_in_child_with_output("run.json", "none", exceed_thread_limit), 0);
    ck_assert_int_eq(count_in_stderr("limit of 16384 threads"), 1);
}

static void *loop_in_open_region(void *unused)
{
    OK(pmc_region_begin("waiting"));
    fault_in_region("work", 6);
    OK(pmc_region_begin("spin") || pmc_region_end("spin"));
    pthread_barrier_wait(&barrier);
    for (;;) {
        OK(pmc_region_begin("spin"));
        OK(pmc_region_end("spin"));
        if (is_in_guest())
            usleep(100);
    }
    return unused;
}

/* The "spin" region ends concurrently with these reads. A torn sum would contain an absolute tick
 * count, and break the order spin <= waiting <= elapsed time. */
static void read_running_thread_and_exit(void)
{
    const char *const path[] = {"waiting", "spin"};
    struct pmc_region_totals spin = {}, waiting;
    uint64_t start_ns = pmc_wall_ns();

    pthread_barrier_init(&barrier, nullptr, 2);
    pthread_detach(start_thread(loop_in_open_region, nullptr));
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 200; i++) {
        uint64_t previous_calls = spin.calls;
        OK(pmc_region_read(path, 2, PMC_REGION_ALL_THREADS, &spin, nullptr, 0));
        OK(pmc_region_read(path, 1, PMC_REGION_ALL_THREADS, &waiting, nullptr, 0));
        EXPECT(spin.calls >= previous_calls && waiting.calls == 1, "a call count is wrong");
        /* The tick rate is estimated anew for each read. */
        EXPECT_RANGE(waiting.wall_ns, 0.99 * (double)spin.wall_ns,
                     1.01 * (double)(pmc_wall_ns() - start_ns));
    }
}

TEST_LOOP(a_running_thread_is_reported_with_its_open_regions, 2)
{
    if (_i)
        block_syscall(SYS_perf_event_open, EPERM);
    run_in_child("page-faults,task-clock", read_running_thread_and_exit);
    ck_assert_int_eq(get_integer(REGION("waiting"), "open"), 1);
    ck_assert_int_ge(get_count(REGION("waiting"), "page-faults"), 6);
    EXPECT_FAULTS(get_count(REGION("waiting", "work"), "page-faults"), 6);
}

static void fork_in_region(void)
{
    fault_in_region("before", 3);
    OK(pmc_region_begin("outer"));
    for (int i = 0; i < 2; i++) {
        if (fork() == 0) {
            if (i == 0)
                exit(EXIT_SUCCESS);
            fault_in_region("child", 5);
            OK(pmc_region_end("outer"));
            exit(EXIT_SUCCESS);
        }
        int status;
        EXPECT(wait(&status) > 0 && status == 0, "the child failed");
    }
    OK(pmc_region_end("outer"));
    fault_in_region("after", 7);
}

TEST(a_forked_child_writes_a_separate_report)
{
    char name[256], expected[256];

    run_in_child("page-faults", fork_in_region);
    long long after_faults = get_count(REGION("after"), "page-faults");
    ck_assert(!HAS_REGION("outer", "child"));
    ck_assert_int_eq(count_files("run.*.json", name), 1);
    ck_assert_int_eq(count_in_stderr("\n"), 2);

    load_report(name);
    snprintf(expected, sizeof expected, "run.%lld.json", get_integer(get_report_process(), "pid"));
    ck_assert_str_eq(name, expected);
    ck_assert(!HAS_REGION("before"));
    EXPECT_FAULTS(get_count(REGION("outer", "child"), "page-faults"), 5);
    /* After fork(), the first write to any page also faults. */
    EXPECT_RANGE(after_faults, 7, 10);
}

static void exit_main_thread(void)
{
    fault_in_region("work", 1);
    pthread_exit(nullptr);
}

/* A sanitizer has background threads. */
TEST_IF(the_interval_writer_does_not_keep_the_process_alive, !SANITIZER_ENABLED)
{
    if (!dlopen("libgcc_s.so.1", RTLD_LAZY))
        skip("pthread_exit needs libgcc_s");
    enter_temp_directory();
    setenv("PMC_INTERVAL", "0.05", 1);
    run_in_child("none", exit_main_thread);
    ck_assert_int_eq(get_integer(REGION("work"), "calls"), 1);
}

static bool should_block_signals;

static void work_in_child_before_marker(void)
{
    sigset_t signals;
    int status;

    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    if (should_block_signals)
        sigprocmask(SIG_BLOCK, &signals, nullptr);
    OK(pmc_region_begin("job") || pmc_region_begin("step"));
    if (fork() == 0) {
        touch_pages(map_fresh_pages(1000), 1000);
        usleep(20000);
        OK(pmc_region_end("step") || pmc_region_end("job"));
        exit(EXIT_SUCCESS);
    }
    EXPECT(wait(&status) > 0 && status == 0, "the child failed");
    OK(pmc_region_end("step") || pmc_region_end("job"));
}

/* With a blocked signal, the fork might be in a handler, where counters cannot be opened. */
TEST_LOOP(a_forked_child_counts_from_the_fork_or_is_not_exact, 2)
{
    char name[256];

    should_block_signals = _i;
    run_in_child("page-faults", work_in_child_before_marker);
    ck_assert_int_eq(count_files("run.*.json", name), 1);
    load_report(name);
    const json_t *regions[] = {REGION("job"), REGION("job", "step")};
    for (size_t i = 0; i < ARRAY_SIZE(regions); i++) {
        ck_assert_int_ge(get_integer(regions[i], "wall_ns"), 19900000);
        ck_assert_str_eq(get_status(regions[i], "page-faults"), _i ? "estimated" : "exact");
        /* After fork(), the first access to each page of code and data faults too. */
        if (!should_block_signals)
            EXPECT_RANGE(get_count(regions[i], "page-faults"), 1000,
                         SANITIZER_ENABLED ? 10000 : 1060);
    }
}

static void close_all_descriptors_between_regions(void)
{
    fault_in_region("before", 3);
    for (int fd = STDERR_FILENO + 1; fd < 256; fd++)
        close(fd);
    for (int i = 0; i < 8; i++)
        EXPECT(open("/dev/zero", O_RDONLY) >= 0, "cannot open /dev/zero");
    fault_in_region("after", 5);
}

TEST(regions_keep_their_counts_if_the_program_closes_the_descriptors)
{
    run_in_child("page-faults", close_all_descriptors_between_regions);
    ck_assert_str_eq(get_status(REGION("before"), "page-faults"), "exact");
    ck_assert_int_eq(get_integer(REGION("after"), "calls"), 1);
    EXPECT_FAULTS(get_count(REGION("before"), "page-faults"), 3);
    if (strcmp(get_status(REGION("after"), "page-faults"), "not-counted") != 0)
        EXPECT_FAULTS(get_count(REGION("after"), "page-faults"), 5);
}

constexpr int MANY_THREAD_COUNT = 1100;
constexpr int SLOW_THREAD_INDEX = 1050;

static void *run_numbered_job(void *index)
{
    char name[16];

    OK(pmc_region_begin("task"));
    if (*(int *)index == SLOW_THREAD_INDEX)
        usleep(200000);
    OK(pmc_region_end("task"));
    snprintf(name, sizeof name, "job %d", *(int *)index);
    OK(pmc_region_begin(name) || pmc_region_end(name));
    return nullptr;
}

static void run_jobs_in_turn(void)
{
    struct pmc_region_totals totals;

    for (int i = 0; i < MANY_THREAD_COUNT; i++)
        pthread_join(start_thread(run_numbered_job, &i), nullptr);
    OK(pmc_region_read((const char *[]){"task"}, 1, PMC_REGION_ALL_THREADS, &totals, nullptr, 0));
    EXPECT(totals.calls == MANY_THREAD_COUNT, "pmc_region_read lost calls");
}

/* Too slow under emulation or a sanitizer. */
TEST_IF(the_slowest_thread_is_listed_however_late_it_exits, !is_in_guest() && !SANITIZER_ENABLED)
{
    run_in_child("none", run_jobs_in_turn);
    const json_t *times = json_object_get(json_object_get(REGION("task"), "threads"), "wall_ns");

    ck_assert_int_eq(get_integer(REGION("task"), "calls"), MANY_THREAD_COUNT);
    ck_assert_int_ge(get_integer(times, "max"), 199000000);
    ck_assert_int_eq(get_integer(times, "max"), get_integer(REGION("task"), "max_call_ns"));
    ck_assert_int_eq(get_array_size(get_report(), "regions"), 1 + MANY_THREAD_COUNT);
    ck_assert_int_eq(get_integer(REGION("job 1099"), "calls"), 1);
}
