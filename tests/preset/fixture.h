/* A fake sysfs tree and definitions files, in a temporary directory that is removed on exit. */
#ifndef PMC_TESTS_PRESET_FIXTURE_H
#define PMC_TESTS_PRESET_FIXTURE_H

#include "support/support.h"

#include <string.h>

/* Selects the fake sysfs tree, which initially has no PMU, and this CPU ID. */
void use_fake_cpu(const char *id);
void write_fake_file(const char *path, const char *text);
void create_fake_pmu(const char *name, int type, const char *cpus);

/* Creates an Arm PMU that lists the common events of the Neoverse cores. */
void create_fake_arm_pmu(const char *name, int type, const char *cpus);

/* Writes a definitions file and returns its path. Each call overwrites the same file. */
const char *write_definitions_file(const char *text);

#define DEFINE(text) OK(pmc_definitions_load(write_definitions_file(text)))

#define EXPECT_TEXT(text, expected) \
    EXPECT(strcmp(text, expected) == 0, "\"%s\" is not \"%s\"", text, expected)

#endif
