/* A process writes its report when it exits, so each test runs its regions in a child process, in
 * an empty directory, and then checks the child's report and stderr. */
#ifndef PMC_TESTS_REGION_FIXTURE_H
#define PMC_TESTS_REGION_FIXTURE_H

#include "support/support.h"

#include <jansson.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void child_main_fn(void);

/* Runs `child_main` with `events` and the output "run.json", expects exit status 0, and loads the
 * report. */
void run_in_child(const char *events, child_main_fn *child_main);

/* Runs `child_main` and returns its wait status. A null `output` selects the default. */
int run_in_child_with_output(const char *output, const char *events, child_main_fn *child_main);

/* Changes to the test's temporary directory, which the first call creates. */
void enter_temp_directory(void);

/* The stderr output of the last child. */
const char *get_child_stderr(void);
int count_in_stderr(const char *substring);

/* Loads the report that the functions below examine. */
const json_t *load_report(const char *path);
const json_t *get_report(void);
const json_t *get_report_process(void);

/* `path` is null-terminated. If the region is absent, find_region() returns null and
 * expect_region() fails the test. */
const json_t *find_region(const char *const *path);
const json_t *expect_region(const char *const *path);
#define HAS_REGION(...) (find_region((const char *const[]){__VA_ARGS__, nullptr}) != nullptr)
#define REGION(...) expect_region((const char *const[]){__VA_ARGS__, nullptr})

/* These fail the test unless the value of `key` has the expected type. */
long long get_integer(const json_t *object, const char *key);
const char *get_string(const json_t *object, const char *key);
size_t get_array_size(const json_t *object, const char *key);

long long get_count(const json_t *region, const char *event);
long long get_self_count(const json_t *region, const char *event);
const char *get_status(const json_t *region, const char *event);
bool has_note(const char *substring);

/* Returns the number of files that match `pattern`, and copies the last to `name` unless it is
 * null. */
size_t count_files(const char *pattern, char name[256]);

/* A sanitizer causes additional page faults, so there EXPECT_FAULTS ends the test as skipped. Put
 * it after the test's other assertions, and do not use it in the child. */
void skip_unless_exact_faults(void);
#define EXPECT_FAULTS(actual, expected)           \
    do {                                          \
        skip_unless_exact_faults();               \
        EXPECT_RANGE(actual, expected, expected); \
    } while (0)

/* Begins `region`, causes exactly `page_count` page faults, and ends it. */
void fault_in_region(const char *region, size_t page_count);

pthread_t start_thread(void *(*thread_main)(void *), void *argument);
void run_threads(int count, void *(*thread_main)(void *));

#endif
