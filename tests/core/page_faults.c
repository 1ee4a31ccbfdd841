/* Page faults are read without a system call for as long as none happens, and none is missed. */
#include "helpers.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

enum { MAX_EVENTS = 4 };

static uint64_t values[MAX_EVENTS];

/* Enough reads that the next ones rely on the fault detector. */
static void arm_fault_detector(pmc_set *set)
{
    for (int i = 0; i < 20; i++)
        OK(pmc_set_read(set, values, MAX_EVENTS));
}

static pmc_set *start_with_armed_detector(const char *events)
{
    pmc_set *set = make_set_with(events, "rdpmc", 0);

    sleep_repeatedly(1);
    OK(pmc_set_start(set));
    arm_fault_detector(set);
    OK(pmc_set_reset(set));
    return set;
}

TEST_LOOP(reads_between_faults_need_no_system_call, 2)
{
    enum { ITERATIONS = 20000 };

    skip_unless_kernel_mode();
    if (SANITIZER_ENABLED || (is_in_guest() && !have_exact_instructions()))
        skip("read() is too slow here to anchor a clock");
    pmc_set *set = start_with_armed_detector(
        _i ? "task-clock,page-faults,context-switches,major-faults" : "page-faults");
    long before = count_read_calls();
    for (int i = 0; i < ITERATIONS; i++) {
        OK(pmc_set_read(set, values, MAX_EVENTS));
        OK(pmc_set_stop(set, values, MAX_EVENTS));
        OK(pmc_set_start(set));
    }
    EXPECT_RANGE(count_read_calls() - before, 0, 0.1 * ITERATIONS);
    pmc_set_destroy(set);
}

TEST(a_read_after_a_fault_takes_one_system_call)
{
    enum { ITERATIONS = 2000 };
    char *pages = map_fresh_pages(ITERATIONS);

    skip_unless_kernel_mode();
    if (SANITIZER_ENABLED || (is_in_guest() && !have_exact_instructions()))
        skip("read() is too slow here to anchor a clock");
    pmc_set *set =
        start_with_armed_detector("task-clock,page-faults,context-switches,minor-faults");
    long before = count_read_calls();
    for (size_t i = 0; i < ITERATIONS; i++) {
        touch_pages(pages + i * (size_t)getpagesize(), 1);
        OK(pmc_set_read(set, values, MAX_EVENTS));
    }
    EXPECT_RANGE(count_read_calls() - before, ITERATIONS, 1.2 * ITERATIONS);
    pmc_set_destroy(set);
}

/* The faults come after any number of unchanged reads, with and without a sleep before them. */
static void expect_every_fault(const char *events)
{
    enum { ROUNDS = 96, PAGES = 2 * ROUNDS };
    char *pages = map_fresh_pages(PAGES);
    pmc_set *set = start_with_armed_detector(events);
    size_t touched = 0;
    uint64_t before = 0;

    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < round / 4; i++)
            OK(pmc_set_read(set, values, MAX_EVENTS));
        if (round & 1)
            sleep_repeatedly(1);
        size_t more = round & 2 ? 3 : 1;
        touch_pages(pages + touched * (size_t)getpagesize(), more);
        touched += more;
        OK(pmc_set_read(set, values, MAX_EVENTS));
        EXPECT_FAULTS(values[0] - before, more);
        before = values[0];
    }
    pmc_set_destroy(set);
}

TEST_LOOP(no_fault_is_missed, 4)
{
    static const char *const lists[] = {"page-faults", "minor-faults,major-faults,task-clock"};

    if (_i & 2)
        drop_privileges();
    expect_every_fault(lists[_i & 1]);
}

TEST_IF(the_lowest_sample_rate_throttles_nothing, is_guest_root())
{
    set_sysctl("perf_event_max_sample_rate", 1);
    expect_every_fault("page-faults");
}

TEST_IF(a_fault_inside_a_system_call_is_seen, have_kernel_mode())
{
    char *pages = map_fresh_pages(1);
    int pipe_ends[2];

    ck_assert(pipe(pipe_ends) == 0 && write(pipe_ends[1], "ab", 2) == 2 &&
              read(pipe_ends[0], values, 1) == 1);
    pmc_set *set = start_with_armed_detector("page-faults");
    arm_fault_detector(set);
    EXPECT(read(pipe_ends[0], pages, 1) == 1, "the pipe is empty");
    EXPECT_FAULTS(read_one(set), 1);
    pmc_set_destroy(set);
}

static sigjmp_buf after_violation;

static void leave_violation(int signal)
{
    (void)signal;
    siglongjmp(after_violation, 1);
}

static void violate(char *page)
{
    if (!sigsetjmp(after_violation, 1))
        touch_pages(page, 1);
}

/* Whether such a fault counts differs between architectures, so the kernel is asked. */
/* Reason for the condition: the sanitizer owns SIGSEGV. */
TEST_IF(a_fault_that_ends_in_a_signal_counts_as_the_kernel_counts_it, !SANITIZER_ENABLED)
{
    skip_unless_perf();
    int reference_fd =
        open_reference_counter(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, false, false);
    char *page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = leave_violation}, nullptr);
    violate(page);
    read_reference_counter(reference_fd);
    pmc_set *set = start_with_armed_detector("page-faults:u");
    uint64_t before = read_reference_counter(reference_fd);
    for (int i = 0; i < 5; i++) {
        arm_fault_detector(set);
        violate(page);
        uint64_t expected = read_reference_counter(reference_fd) - before;
        EXPECT_RANGE(read_one(set), expected, expected);
    }
    pmc_set_destroy(set);
}

/* Simulates a kernel that accepts PERF_EVENT_IOC_PERIOD but ignores it. */
TEST(a_fault_detector_that_does_not_fire_is_not_used)
{
    pmc_set *set;

    skip_unless_perf();
    block_syscall(SYS_ioctl, 0);
    OK(pmc_set_create(&set, &(struct pmc_set_opts){.component = "rdpmc"}));
    EXPECT_CODE(pmc_set_add(set, "page-faults"), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS("no sign of a page fault");
    pmc_set_destroy(set);
    set = make_set("page-faults");
    EXPECT(strcmp(pmc_set_event(set, 0)->component, "perf_event") == 0, "not perf_event");
    pmc_set_destroy(set);
}
