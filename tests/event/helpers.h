/* Helpers for the tests of event names. */
#ifndef PMC_TESTS_EVENT_HELPERS_H
#define PMC_TESTS_EVENT_HELPERS_H

#include "event/event.h"
#include "preset/fixture.h"

/* If `code` is an error, `text` is a substring of the message. If it is 0, `text` is the whole
 * encoding. */
struct expectation {
    const char *name;
    int code;
    const char *text;
};

void expect_all(const struct expectation *rows, int count);
#define EXPECT_ALL(rows) expect_all(rows, COUNT_OF(rows))

/* Creates one fake PMU from space-separated FILE=CONTENTS pairs. */
void create_fake_pmu_files(const char *pmu, const char *files);

#define X86_FORMAT "format/event=config:0-7 format/umask=config:8-15 format/edge=config:18 "

/* Returns "unit|aliases" of the enumerated entry with this name, or "" if there is none. */
const char *find_enumerated_entry(unsigned kinds, const char *name);

/* Counts `event` during one call of `work`, with a default set. */
uint64_t count_work(const char *event, void (*work)(void));

#endif
