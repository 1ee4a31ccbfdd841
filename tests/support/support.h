/* Shared by all Check suites: test registration, skips, capability probes and known workloads. */
#ifndef PMC_TESTS_SUPPORT_H
#define PMC_TESTS_SUPPORT_H

#include "util/compiler.h"

#include <check.h>
#include <pmcapi.h>

/* Defines and registers a test, which runs in its own process. The file name is the Check case:
 * CK_RUN_CASE=fork selects tests/core/fork.c, and argv[1] selects tests by a substring of `name`.
 */
#define TEST(name) TEST_LOOP_IF(name, 1, true)

/* Runs the test `count` times, with _i counting from 0. */
#define TEST_LOOP(name, count) TEST_LOOP_IF(name, count, true)

/* Where `condition` is false the test is not applicable: it is neither run nor counted. The runner
 * evaluates `condition` before it forks the tests, so it must not call libpmcapi. */
#define TEST_IF(name, condition) TEST_LOOP_IF(name, 1, condition)

#define TEST_LOOP_IF(name, count, condition)                                                     \
    static void name([[maybe_unused]] int _i);                                                   \
    static bool is_applicable_##name(void)                                                       \
    {                                                                                            \
        return condition;                                                                        \
    }                                                                                            \
    [[gnu::constructor]] static void register_##name(void)                                       \
    {                                                                                            \
        static const char test_name[] = #name;                                                   \
        static struct test test = {{test_name, name, __FILE__, __LINE__}, is_applicable_##name}; \
        test.iteration_count = count;                                                            \
        register_test(&test);                                                                    \
    }                                                                                            \
    static void name([[maybe_unused]] int _i)

/* Applies `condition` to every test of this source file, as TEST_IF does to one test. */
#define TEST_FILE_IF(condition)                                          \
    static bool is_test_file_applicable(void)                            \
    {                                                                    \
        return condition;                                                \
    }                                                                    \
    [[gnu::constructor]] static void register_test_file(void)            \
    {                                                                    \
        register_file_condition(__BASE_FILE__, is_test_file_applicable); \
    }                                                                    \
    static_assert(true, "consumes the semicolon")

typedef bool test_condition_fn(void);

struct test {
    TTest check;
    test_condition_fn *condition;
    int iteration_count;
};

void register_test(const struct test *test);
void register_file_condition(const char *file, test_condition_fn *condition);

/* Ends the test and counts it as skipped. Prefer TEST_IF if the condition is known beforehand. */
[[noreturn]] void skip(const char *reason);

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof(array)[0]))

/* Check's assertions make a system call even when they succeed. These do not, so they can be used
 * while counters are running. */
#define EXPECT(condition, ...)         \
    do {                               \
        if (!(condition))              \
            ck_abort_msg(__VA_ARGS__); \
    } while (0)

#define EXPECT_CODE(call, code)                                                             \
    do {                                                                                    \
        int result_ = (call);                                                               \
        EXPECT(result_ == (code), "%s returned %d, expected %s: %s", #call, result_, #code, \
               pmc_last_error());                                                           \
    } while (0)

#define OK(call) EXPECT_CODE(call, 0)

#define EXPECT_RANGE(value, low, high)                                              \
    do {                                                                            \
        double value_ = (double)(value);                                            \
        EXPECT(value_ >= (double)(low) && value_ <= (double)(high),                 \
               "%s is %.12g, expected %.12g..%.12g", #value, value_, (double)(low), \
               (double)(high));                                                     \
    } while (0)

#define EXPECT_ERROR_CONTAINS(substring)        \
    EXPECT(strstr(pmc_last_error(), substring), \
           "pmc_last_error() is \"%s\", expected \"%s\" in it", pmc_last_error(), substring)

/* These query the kernel, never libpmcapi, so that a bug in the library cannot become a skip. */
bool have_perf(void);               /* this user can count its own threads in user mode */
bool have_kernel_mode(void);        /* this user can also count kernel mode */
bool have_cpu_scope(void);          /* this user can count a whole CPU */
bool have_pmu(void);                /* the event `instructions` opens */
bool is_in_guest(void);             /* running under tests/guest/run */
bool is_guest_root(void);           /* root in a guest, where a test may change sysctls */
bool have_exact_instructions(void); /* a guest with one CPU under -icount shift=0 */

void skip_unless_perf(void);
void skip_unless_kernel_mode(void);
void skip_unless_pmu(void);
void skip_unless_guest_root(void);

/* Switches from root to the user nobody. Does nothing for any other user. */
void drop_privileges(void);

/* Makes system call `number` fail with errno `error`, as a container's seccomp filter does. */
void block_syscall(long number, int error);

/* Sets /proc/sys/kernel/`name`, or skips unless is_guest_root(). The runner restores the value. */
void set_sysctl(const char *name, int value);
void restore_sysctls(void);

int count_open_descriptors(void);
void pin_to_cpu(int cpu);

/* touch_pages() causes exactly one page fault for each newly mapped page, and no others. */
char *map_fresh_pages(size_t page_count);
void touch_pages(char *memory, size_t page_count);

/* Executes exactly LOOP_INSTRUCTIONS per iteration, including one branch, plus the call overhead.
 */
void run_loop(unsigned long iterations);
#ifdef __mips__
#define LOOP_INSTRUCTIONS 3
#else
#define LOOP_INSTRUCTIONS 2
#endif

/* Relative tolerance for QEMU's POWER PMU, which counts kernel mode even when it is excluded. */
#ifdef __powerpc__
#define KERNEL_MODE_TOLERANCE (is_in_guest() ? 0.05 : 0)
#else
#define KERNEL_MODE_TOLERANCE 0
#endif

void burn_cpu_ms(unsigned ms);    /* spins for `ms` of this thread's CPU time */
void sleep_repeatedly(int count); /* causes at least `count` context switches */

#endif
