/* Helpers for the tests of the sources other than the CPU's counters. */
#ifndef PMC_TESTS_SOURCES_COMMON_H
#define PMC_TESTS_SOURCES_COMMON_H

#include "support/support.h"

#include <inttypes.h>

enum { MAX_VALUES = 8 };

#define EXPECT_EQUAL(actual, expected)                                                         \
    do {                                                                                       \
        uint64_t actual_ = (actual), expected_ = (expected);                                   \
        EXPECT(actual_ == expected_, "%s is %" PRIu64 ", expected %" PRIu64, #actual, actual_, \
               expected_);                                                                     \
    } while (0)

/* The set is destroyed when the test exits. A null `scope` is "thread". */
pmc_set *create_set(const char *events, const char *scope);
pmc_set *start_set(const char *events, const char *scope);

/* The value must be exact. */
uint64_t read_value(pmc_set *set, size_t index);

struct pmc_value read_detail(pmc_set *set, size_t index);

/* Returns the result of adding `events` to a new set. */
int try_add(const char *events, const char *scope);

bool is_enumerated(const char *name, unsigned kinds);

/* Writes a file of the fake root, which the first call creates and puts in PMC_SYSROOT. */
[[gnu::format(printf, 2, 3)]] void write_fake_file(const char *path, const char *format, ...);
void create_fake_link(const char *path, const char *target);

void run_on_thread(void *(*run)(void *), void *argument);
void wait_for_child(pid_t pid);

#endif
