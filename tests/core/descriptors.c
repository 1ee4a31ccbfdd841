/* The host program closes or disables the library's counters behind its back. */
#include "helpers.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

enum { FILE_COUNT = 16, FILE_BYTES = 4096, PAGE_COUNT = 100 };

static const char *const scopes[] = {"thread", "process"};
static const char *const event_lists[] = {"page-faults", "page-faults,minor-faults,task-clock"};

static pmc_set *start_set(int variant)
{
    pmc_set *set;

    OK(pmc_set_create(&set, &(struct pmc_set_opts){.scope = scopes[variant % 2]}));
    OK(pmc_set_add(set, event_lists[variant / 2]));
    OK(pmc_set_start(set));
    return set;
}

/* Replaces every perf descriptor with `replacement`, as closing them and opening files would. */
static int replace_descriptors(int replacement, int *replaced)
{
    int count = 0;

    for (int fd = 0; fd < 256 && count < FILE_COUNT; fd++) {
        char path[32], target[64] = "";
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
        if (fd != replacement && readlink(path, target, sizeof target - 1) > 0 &&
            strstr(target, "perf_event"))
            replaced[count++] = dup2(replacement, fd);
    }
    ck_assert_int_gt(count, 0);
    return count;
}

static int open_file_with_data(void)
{
    char data[FILE_BYTES];
    int fd = memfd_create("input", 0);

    memset(data, 'A', sizeof data);
    ck_assert(write(fd, data, sizeof data) == sizeof data && lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

static int open_empty_pipe(void)
{
    int fds[2];

    ck_assert_int_eq(pipe(fds), 0);
    return fds[0];
}

static int open_other_counter(void)
{
    return open_reference_counter(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, false, false);
}

static int (*const openers[])(void) = {open_file_with_data, open_empty_pipe, open_other_counter};

TEST_LOOP_IF(a_reused_descriptor_is_not_read_or_closed, 4 * COUNT_OF(openers), have_perf())
{
    pmc_set *set = start_set(_i % 4);
    int replacement = openers[_i / 4]();
    int replaced[FILE_COUNT];
    int count = replace_descriptors(replacement, replaced);
    struct pmc_value values[3];

    touch_pages(map_fresh_pages(PAGE_COUNT), PAGE_COUNT);
    EXPECT_CODE(pmc_set_read_detail(set, values, 3), PMC_ENOTCOUNTED);
    EXPECT_ERROR_CONTAINS("file descriptors");
    ck_assert(values[0].status == PMC_NOT_COUNTED && values[0].value == PMC_NO_VALUE);
    OK(pmc_set_stop(set, nullptr, 0));

    /* The next start opens new counters. */
    char *pages = map_fresh_pages(PAGE_COUNT);
    OK(pmc_set_start(set));
    touch_pages(pages, PAGE_COUNT);
    OK(pmc_set_read_detail(set, values, 3));
    EXPECT_RANGE(values[0].value, PAGE_COUNT,
                 SANITIZER_ENABLED ? 3 * PAGE_COUNT + 500 : PAGE_COUNT + 10);
    pmc_set_destroy(set);

    for (int i = 0; i < count; i++)
        ck_assert_int_ge(fcntl(replaced[i], F_GETFD), 0);
    if (openers[_i / 4] == open_file_with_data)
        ck_assert_int_eq(lseek(replacement, 0, SEEK_CUR), 0);
    if (openers[_i / 4] == open_other_counter) { /* it has not been disabled */
        uint64_t before = read_reference_counter(replacement);
        burn_cpu_ms(1);
        ck_assert_uint_gt(read_reference_counter(replacement), before);
    }
}

TEST_IF(a_stopped_set_keeps_its_counts_when_its_descriptors_are_closed, have_perf())
{
    pmc_set *set = start_set(0);
    int replaced[FILE_COUNT];

    touch_pages(map_fresh_pages(PAGE_COUNT), PAGE_COUNT);
    uint64_t final = stop_one(set);
    replace_descriptors(open_empty_pipe(), replaced);
    ck_assert_uint_eq(read_one(set), final);
    ck_assert_int_lt(pmc_set_add(set, "minor-faults"), 0);
    EXPECT_ERROR_CONTAINS("closed a file descriptor");
    pmc_set_destroy(set);
}

TEST_LOOP_IF(counts_that_prctl_interrupted_are_not_exact, 8, have_perf())
{
    pmc_set *set = start_set(_i % 4);
    char *pages = map_fresh_pages(2 * PAGE_COUNT);
    struct pmc_value values[3];

    for (int i = 0; i < 30; i++) /* arms the fault detector */
        OK(pmc_set_read_detail(set, values, 3));
    ck_assert_int_eq(prctl(PR_TASK_PERF_EVENTS_DISABLE), 0);
    touch_pages(pages, PAGE_COUNT);
    if (_i >= 4)
        ck_assert_int_eq(prctl(PR_TASK_PERF_EVENTS_ENABLE), 0);
    EXPECT_CODE(pmc_set_read_detail(set, values, 3), PMC_ESHARED);
    EXPECT_ERROR_CONTAINS("prctl()");
    ck_assert_int_eq(values[0].status, PMC_ESTIMATED);
    OK(pmc_set_stop(set, nullptr, 0));

    OK(pmc_set_start(set));
    touch_pages(pages + PAGE_COUNT * (size_t)getpagesize(), PAGE_COUNT);
    OK(pmc_set_read_detail(set, values, 3));
    EXPECT_RANGE(values[0].value, PAGE_COUNT,
                 SANITIZER_ENABLED ? 3 * PAGE_COUNT + 500 : PAGE_COUNT + 10);
    pmc_set_destroy(set);
}

TEST(other_prctl_requests_pass_through)
{
    char name[16] = "";

    ck_assert_int_eq(prctl(PR_SET_NAME, "renamed"), 0);
    ck_assert_int_eq(prctl(PR_GET_NAME, name), 0);
    ck_assert_str_eq(name, "renamed");
    ck_assert(prctl(-1) == -1 && errno == EINVAL);
}
