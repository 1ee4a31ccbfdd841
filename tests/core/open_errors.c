/* Each error message names the real cause and a fix. */
#include "helpers.h"

#include <errno.h>
#include <sys/resource.h>

static int try_add(const char *events, const char *component)
{
    pmc_set *set;

    OK(pmc_set_create(&set, &(struct pmc_set_opts){.component = component}));
    int result = pmc_set_add(set, events);
    pmc_set_destroy(set);
    return result;
}

static void limit_descriptors(int free_ones)
{
    struct rlimit limit;
    int fd = -1;

    for (int i = 0; i <= free_ones; i++)
        fd = dup(0 <= fd ? fd : 2);
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = (rlim_t)fd + 1;
    EXPECT(setrlimit(RLIMIT_NOFILE, &limit) == 0, "setrlimit");
    for (int i = 0; i < free_ones; i++)
        close(fd - i);
}

static void lift_descriptor_limit(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = 1024;
    setrlimit(RLIMIT_NOFILE, &limit);
}

TEST_LOOP_IF(no_pmu, 2, !have_pmu() && !is_in_guest())
{
    if (access("/sys/bus/event_source/devices/software", F_OK) != 0 || !have_perf() || have_pmu() ||
        is_in_guest())
        skip("needs a machine with no PMU");
    if (_i)
        drop_privileges();
    EXPECT_CODE(try_add(_i ? "cycles:k" : "cycles", nullptr), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS("no PMU");
    EXPECT_ERROR_CONTAINS("task-clock");
}

TEST_LOOP(seccomp, 2)
{
    block_syscall(SYS_perf_event_open, _i ? ENOSYS : EPERM);
    EXPECT_CODE(try_add("cpu-migrations", nullptr), PMC_EPERM);
    EXPECT_ERROR_CONTAINS("seccomp");
}

TEST_LOOP_IF(each_paranoid_level, 5, is_guest_root())
{
    int level = _i - 1;
    uint64_t values[2];

    set_sysctl("perf_event_paranoid", level);
    bool pmu = have_pmu();
    drop_privileges();
    EXPECT_CODE(try_add("cpu-migrations", nullptr), level <= 1 ? 0 : PMC_EPERM);
    if (level > 1)
        EXPECT_ERROR_CONTAINS("kernel.perf_event_paranoid=1");
    if (pmu) {
        EXPECT_CODE(try_add("instructions:k", nullptr), level <= 1 ? 0 : PMC_EPERM);
        EXPECT_CODE(try_add("instructions", nullptr), level <= 2 ? 0 : PMC_EPERM);
        if (level > 2)
            EXPECT_ERROR_CONTAINS("kernel.perf_event_paranoid=2");
    }

    char *pages = map_fresh_pages(12);
    pmc_set *set = make_set(pmu && level <= 2 ? "page-faults,instructions" : "page-faults");
    ck_assert_str_eq(pmc_set_event(set, 0)->label, level <= 1   ? "page-faults"
                                                   : level == 2 ? "page-faults:u"
                                                                : "page-faults (os)");
    run_loop(1);
    OK(pmc_set_start(set));
    touch_pages(pages, 12);
    run_loop(1000000);
    OK(pmc_set_stop(set, values, 2));
    EXPECT_FAULTS(values[0], 12);
    if (pmc_set_size(set) == 2)
        EXPECT_RANGE(values[1], 1000000 * LOOP_INSTRUCTIONS,
                     (1.01 + KERNEL_MODE_TOLERANCE) * 1000000 * LOOP_INSTRUCTIONS);
    pmc_set_destroy(set);
}

static void *add_what_is_refused(void *set)
{
    EXPECT_CODE(pmc_set_add(set, "context-switches:u"), PMC_EUNAVAIL);
    return nullptr;
}

TEST_LOOP(a_refused_event_leaves_the_final_counts, 4)
{
    static const char *const scopes[] = {"thread", "process"};
    char *pages = map_fresh_pages(12);
    pmc_set *set;

    OK(pmc_set_create(&set, &(struct pmc_set_opts){.scope = scopes[_i & 1]}));
    OK(pmc_set_add(set, "page-faults"));
    OK(pmc_set_start(set));
    touch_pages(pages, 12);
    uint64_t faults = stop_one(set);
    ck_assert_uint_ge(faults, 12);
    if (_i & 2)
        run_in_thread(add_what_is_refused, set);
    else
        add_what_is_refused(set);
    EXPECT_RANGE(read_one(set), faults, faults);

    OK(pmc_set_add(set, "task-clock"));
    EXPECT_CODE(pmc_set_read(set, (uint64_t[2]){}, 2), PMC_ESTATE);
    pmc_set_destroy(set);
}

TEST(a_named_component_says_why_not)
{
    skip_unless_perf();
    EXPECT_CODE(try_add("alignment-faults", "rdpmc"), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS("system call");
    EXPECT_CODE(try_add("cpu-migrations", "os"), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS("\"os\"");
}

TEST(one_free_descriptor)
{
    pmc_set *set;

    skip_unless_perf();
    limit_descriptors(1);
    OK(pmc_set_create(&set, nullptr));
    EXPECT_CODE(pmc_set_add(set, "task-clock,page-faults"), PMC_EFILES);
    EXPECT_ERROR_CONTAINS("ulimit -n");
    OK(pmc_set_add(set, "task-clock"));
    OK(pmc_set_start(set));
    burn_cpu_ms(2);
    EXPECT_RANGE(stop_one(set), 1e6, 1e9);
    pmc_set_destroy(set);
    lift_descriptor_limit();
}

enum { THREADS = 64, FREE_DESCRIPTORS = 40 };
static pthread_barrier_t attempt_barrier;

static void *count_or_fail(void *unused)
{
    pmc_set *set;

    OK(pmc_set_create(&set, nullptr));
    int result = pmc_set_add(set, "page-faults");
    pthread_barrier_wait(&attempt_barrier);
    if (result == 0) {
        char *pages = map_fresh_pages(5);
        OK(pmc_set_start(set));
        touch_pages(pages, 5);
        EXPECT_RANGE(stop_one(set), 5, SANITIZER_ENABLED ? 500 : 10);
    } else {
        EXPECT_CODE(result, PMC_EFILES);
    }
    pmc_set_destroy(set);
    return result == 0 ? &attempt_barrier : unused;
}

TEST(more_threads_than_descriptors)
{
    pthread_t threads[THREADS];
    int counted = 0;

    skip_unless_perf();
    pthread_barrier_init(&attempt_barrier, nullptr, THREADS);
    limit_descriptors(FREE_DESCRIPTORS);
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_create(&threads[i], nullptr, count_or_fail, nullptr) == 0, "no thread");
    for (int i = 0; i < THREADS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        counted += result != nullptr;
    }
    lift_descriptor_limit();
    EXPECT_RANGE(counted, FREE_DESCRIPTORS - 4, FREE_DESCRIPTORS + 4);
}
