/* main() of every suite. Check supports neither skipped nor inapplicable tests; both are here. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr int MAX_TESTS = 1024;
constexpr int TIMEOUT_SECONDS = 60;
constexpr int EXIT_SKIPPED = 77;

static const struct test *tests[MAX_TESTS];
static int test_count;
static struct {
    const char *file;
    test_condition_fn *condition;
} file_conditions[MAX_TESTS];
static int file_condition_count;
static enum { FILTERED_OUT, NOT_APPLICABLE, SELECTED } states[MAX_TESTS];
static int *skip_counts; /* for each test; shared with the child processes that run the tests */

void register_test(const struct test *test)
{
    if (test_count == MAX_TESTS)
        abort();
    tests[test_count++] = test;
}

void register_file_condition(const char *file, test_condition_fn *condition)
{
    if (file_condition_count == MAX_TESTS)
        abort();
    file_conditions[file_condition_count].file = file;
    file_conditions[file_condition_count++].condition = condition;
}

void skip(const char *reason)
{
    static bool is_skipping;

    while (__atomic_test_and_set(&is_skipping, __ATOMIC_ACQUIRE))
        pause(); /* another thread of this test is about to exit the process */
    printf("SKIP %s: %s\n", tcase_name(), reason);
    fflush(stdout);
    /* Names are compared by address, because two files may use the same test name. */
    for (int i = 0; i < test_count; i++)
        skip_counts[i] += tests[i]->check.name == tcase_name();
    _exit(0);
}

static bool is_applicable(const struct test *test)
{
    for (int i = 0; i < file_condition_count; i++)
        if (strcmp(file_conditions[i].file, test->check.file) == 0 &&
            !file_conditions[i].condition())
            return false;
    return test->condition();
}

/* Adds each applicable test that `name_filter` and CK_RUN_CASE select, with one TCase per file. */
static void add_tests(Suite *suite, const char *name_filter)
{
    static char case_names[MAX_TESTS][64];
    const char *case_filter = getenv("CK_RUN_CASE");
    const char *current_file = "";
    TCase *tcase = nullptr;

    for (int i = 0; i < test_count; i++) {
        const TTest *test = &tests[i]->check;
        const char *file_name = basename(test->file);

        snprintf(case_names[i], sizeof case_names[i], "%.*s", (int)strcspn(file_name, "."),
                 file_name);
        if (!strstr(test->name, name_filter) ||
            (case_filter && strcmp(case_filter, case_names[i]) != 0))
            continue;
        states[i] = is_applicable(tests[i]) ? SELECTED : NOT_APPLICABLE;
        if (states[i] != SELECTED)
            continue;
        if (strcmp(current_file, test->file) != 0) {
            current_file = test->file;
            tcase = tcase_create(case_names[i]);
            tcase_set_timeout(tcase, TIMEOUT_SECONDS);
            tcase_add_checked_fixture(tcase, restore_sysctls, nullptr);
            suite_add_tcase(suite, tcase);
        }
        tcase_add_loop_test(tcase, test, 0, tests[i]->iteration_count);
    }
}

/* Prints the lines from which scripts/check_skips.py finds tests that ran in no stage. */
static void list_cases(void)
{
    for (int i = 0; i < test_count; i++) {
        const char *file = tests[i]->check.file;
        bool has_run = states[i] == SELECTED && skip_counts[i] < tests[i]->iteration_count;

        /* Removes the source directory, whose path depends on the build directory. */
        for (const char *next; (next = strstr(file, "/tests/"));)
            file = next + 1;
        if (states[i] != FILTERED_OUT)
            printf("%s %s:%s\n", has_run ? "RAN" : "NOT-RUN", file, tests[i]->check.name);
    }
}

int main(int argc, char **argv)
{
    const char *suite_name = basename(argv[0]);
    Suite *suite = suite_create(suite_name);

    skip_counts = mmap(nullptr, MAX_TESTS * sizeof *skip_counts, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (skip_counts == MAP_FAILED)
        abort();
    add_tests(suite, argc > 1 ? argv[1] : "");

    SRunner *runner = srunner_create(suite);
    restore_sysctls();
    srunner_run_all(runner, CK_SILENT);
    restore_sysctls();

    int skipped = 0;
    for (int i = 0; i < test_count; i++)
        skipped += skip_counts[i];
    int failed = srunner_ntests_failed(runner);
    int passed = srunner_ntests_run(runner) - failed - skipped;
    if (failed)
        srunner_print(runner, CK_NORMAL);
    srunner_free(runner);
    if (getenv("PMC_LIST_CASES"))
        list_cases();
    printf("%s: %d passed, %d failed, %d skipped\n", suite_name, passed, failed, skipped);
    return failed ? EXIT_FAILURE : passed ? EXIT_SUCCESS : EXIT_SKIPPED;
}
