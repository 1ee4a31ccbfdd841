/* Sets across fork and exec. */
#include "helpers.h"

#include <fcntl.h>
#include <signal.h>

static pid_t fork_without_handlers(void)
{
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

static void misuse_the_parents_set(pmc_set *set)
{
    uint64_t values[2];

    EXPECT_CODE(pmc_set_read(set, values, 2), PMC_EFORKED);
    EXPECT_ERROR_CONTAINS("parent");
    EXPECT_CODE(pmc_set_reset(set), PMC_EFORKED);
    EXPECT_CODE(pmc_set_accumulate(set, values, 2), PMC_EFORKED);
    EXPECT_CODE(pmc_set_stop(set, values, 2), PMC_EFORKED);
    EXPECT_CODE(pmc_set_start(set), PMC_EFORKED);
    EXPECT_CODE(pmc_set_release(set), PMC_EFORKED);
    EXPECT_CODE(pmc_set_add(set, "page-faults"), PMC_EFORKED);
}

TEST_LOOP(a_child_cannot_touch_the_parents_set_and_can_make_its_own, 4)
{
    if ((_i & 1) && SANITIZER_ENABLED)
        skip("the sanitizer must see a fork");
    pmc_set *set = make_set(_i & 2 ? "task-clock,page-faults" : "task-clock,task-clock");
    uint64_t before[2], after[2];

    OK(pmc_set_start(set));
    burn_cpu_ms(1);
    OK(pmc_set_read(set, before, 2));
    pid_t child = _i & 1 ? fork_without_handlers() : fork();
    if (child == 0) {
        misuse_the_parents_set(set);
        pmc_set *own = make_set("page-faults");
        char *pages = map_fresh_pages(33);
        misuse_the_parents_set(set);
        pmc_set_destroy(set);
        /* After a fork, the first use of each page of this test's own code and data can fault. */
        OK(pmc_set_start(own));
        stop_one(own);
        OK(pmc_set_start(own));
        touch_pages(pages, 33);
        EXPECT_FAULTS(stop_one(own), 33);
        pmc_set_destroy(own);
        _exit(0);
    }
    expect_clean_exit(child);

    OK(pmc_set_read(set, before, 2));
    touch_pages(map_fresh_pages(50), 50);
    burn_cpu_ms(5);
    OK(pmc_set_stop(set, after, 2));
    ck_assert_uint_ge(after[0] - before[0], 4000000);
    ck_assert_uint_ge(after[1] - before[1], 50);
    pmc_set_destroy(set);
}

TEST(every_descriptor_closes_on_exec)
{
    enum { SEARCHED = 256 };
    bool was_open[SEARCHED];
    int found = 0;

    skip_unless_perf();
    for (int fd = 0; fd < SEARCHED; fd++)
        was_open[fd] = fcntl(fd, F_GETFD) >= 0;
    pmc_set *set = make_set("task-clock,page-faults");
    OK(pmc_set_start(set));
    for (int fd = 0; fd < SEARCHED; fd++)
        if (!was_open[fd] && fcntl(fd, F_GETFD) >= 0)
            found += fcntl(fd, F_GETFD) & FD_CLOEXEC ? 1 : 100;
    ck_assert_int_eq(found, 2);
    pmc_set_destroy(set);
}

static bool done;

static void *create_and_destroy_sets(void *unused)
{
    while (!__atomic_load_n(&done, __ATOMIC_RELAXED))
        pmc_set_destroy(make_set("task-clock"));
    return unused;
}

/* Reason for the condition: the sanitizer's allocator is not safe across such a fork. */
TEST_IF(a_fork_amid_other_threads_calls_leaves_no_lock_held, !SANITIZER_ENABLED)
{
    pthread_t thread;

    pthread_create(&thread, nullptr, create_and_destroy_sets, nullptr);
    for (int i = 0; i < (is_in_guest() ? 5 : 50); i++) {
        pid_t child = fork();
        if (child == 0) {
            pmc_set *set = make_set("task-clock");
            OK(pmc_set_start(set));
            _exit(0);
        }
        expect_clean_exit(child);
    }
    __atomic_store_n(&done, true, __ATOMIC_RELAXED);
    pthread_join(thread, nullptr);
}

static void *destroy_set(void *set)
{
    pmc_set_destroy(set);
    return nullptr;
}

TEST(any_thread_of_a_child_may_destroy_the_parents_set)
{
    pmc_set *set = make_set("task-clock");
    pid_t child = fork();

    if (child == 0) {
        run_in_thread(destroy_set, set);
        pmc_set *own = make_set("task-clock");
        pmc_set_add(own, "cycles"); /* walks this thread's sets, whether or not there is a PMU */
        OK(pmc_set_start(own));
        pmc_set_destroy(own);
        _exit(0);
    }
    expect_clean_exit(child);
    pmc_set_destroy(set);
}

TEST(os_does_not_call_a_total_exact_that_lacks_a_child)
{
    uint64_t value;
    pmc_set *set;

    OK(pmc_set_create(&set, &(struct pmc_set_opts){.scope = "process", .component = "os"}));
    OK(pmc_set_add(set, "page-faults"));
    OK(pmc_set_start(set));
    for (int ignored = 0; ignored < 2; ignored++) {
        signal(SIGCHLD, ignored ? SIG_IGN : SIG_DFL);
        if (fork() == 0) {
            touch_pages(map_fresh_pages(400), 400);
            _exit(0);
        }
        EXPECT_CODE(pmc_set_read(set, &value, 1), PMC_ESHARED);
        wait(nullptr);
        EXPECT_CODE(pmc_set_read(set, &value, 1), ignored ? PMC_ESHARED : 0);
        ck_assert_uint_ge(value, 400);
    }
    pmc_set_destroy(set);
}
