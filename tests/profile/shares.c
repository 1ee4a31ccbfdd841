/* Runs pmc_profile on a workload with a known profile. With a PMU it samples cycles. */
#include "support/support.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

/* Returns a pipe from the command's standard output. */
static FILE *run_pmc_profile(const char *options, const char *workload)
{
    const char *build = getenv("PMC_BUILDDIR");
    char command[512];

    skip_unless_perf();
    if (!build || chdir(build) != 0 || access("pmc_profile", X_OK) != 0)
        skip("pmc_profile is not built");
    if (is_in_guest() && !have_exact_instructions())
        skip("this guest's clock also advances while the host runs other work");
    snprintf(command, sizeof command, "./pmc_profile %s tests/profile/workload %s", options,
             workload);
    return popen(command, "r"); // NOLINT(cert-env33-c)
}

/* Parses a number with thousands separators, such as "1,234". */
static long parse_grouped_number(const char *string)
{
    long number = 0;

    for (; isdigit((unsigned char)*string) || *string == ','; string++)
        if (*string != ',')
            number = 10 * number + (*string - '0');
    return number;
}

/* QEMU's POWER9 counts, but stops at an overflow and raises no interrupt. */
static bool pmu_lacks_interrupts(void)
{
#ifdef __powerpc__
    return is_in_guest();
#else
    return false;
#endif
}

/* The workload runs 5,000,000 iterations of at least two instructions, so a period of 100,000 gives
 * at least 100 samples, less a remainder on each CPU. */
constexpr long MIN_INSTRUCTIONS = 10000000;
constexpr long MIN_SAMPLES = 90;

/* Returns the number of samples in the text report. */
static long sample_loop(const char *event, char *report, size_t size)
{
    char options[64];

    snprintf(options, sizeof options, "-e %s -c 100000 -n 1 -o -", event);
    FILE *output = run_pmc_profile(options, "iterations 5000000");
    report[fread(report, 1, size - 1, output)] = '\0';
    ck_assert_int_eq(pclose(output), 0);
    EXPECT(strchr(report, '\n'), "the report has no second line: %s", report);
    return parse_grouped_number(strchr(report, '\n') + 1);
}

/* QEMU drops most interrupts for instructions on Arm, but there a cycle is one instruction. */
TEST_IF(a_hardware_event_gives_one_sample_per_period, have_pmu())
{
    char report[4096];

    if (pmu_lacks_interrupts())
        skip("the emulated PMU raises no interrupts");
    long sample_count =
        sample_loop(is_in_guest() ? "cycles" : "instructions", report, sizeof report);
    EXPECT(sample_count >= MIN_SAMPLES, "%s", report);
}

/* Reason for the condition: only an emulated PMU is known to drop interrupts. */
TEST_IF(missing_interrupts_are_reported_with_the_event_count, have_pmu() && is_in_guest())
{
    char report[4096];

    double sample_count = (double)sample_loop("instructions", report, sizeof report);
    if (sample_count == 0 || sample_count >= MIN_SAMPLES)
        skip("this emulated PMU delivers all of its interrupts, or none");
    const char *note = strstr(report, "Note: ");
    EXPECT(note && strstr(note, "events were counted, but most led to no sample"), "%s", report);
    EXPECT(parse_grouped_number(note + strlen("Note: ")) >= MIN_INSTRUCTIONS, "%s", report);
}

TEST(three_functions_get_their_shares)
{
    static const char *const names[] = {"seventy", "twenty", "ten"};
    static const int shares[] = {70, 20, 10};
    bool on_cycles = have_pmu() && !pmu_lacks_interrupts();
    FILE *output =
        run_pmc_profile(pmu_lacks_interrupts() ? "-e task-clock --json -o -" : "--json -o -",
                        is_in_guest() ? "iterations 60000000" : "time 400");
    json_t *report = json_loadf(output, 0, nullptr);
    const char *event = "", *name = "";
    double percents[3] = {}, sum = 0;

    ck_assert_int_eq(pclose(output), 0);
    json_unpack(report, "{s[{ss}]}", "events", "name", &event);
    ck_assert_str_eq(event, on_cycles ? "cycles" : "task-clock");
    for (size_t i = 0; i < 3; i++) {
        json_unpack(json_array_get(json_object_get(report, "functions"), i), "{ss sF}", "function",
                    &name, "percent", &percents[i]);
        ck_assert_str_eq(name, names[i]);
        sum += percents[i];
    }
    /* On a loaded machine the scheduler gets some of the samples, and so does a sanitizer's
     * start-up. */
    EXPECT_RANGE(sum, is_in_guest() ? 98 : 75, 100.01);
    for (size_t i = 0; i < 3; i++)
        EXPECT_RANGE(100 * percents[i] / sum, shares[i] - 3, shares[i] + 3);
    json_decref(report);
}

TEST(stacks_are_complete_without_frame_pointers)
{
#if !defined(__x86_64__) && !defined(__aarch64__)
    skip("stacks come from frame pointers here");
#endif
    FILE *output = run_pmc_profile("-e page-faults:u -c 25 --folded - -o /dev/null", "faults 1");
    static char stacks[1 << 20]; /* a sanitizer's start adds many stacks */

    ck_assert_uint_gt(fread(stacks, 1, sizeof stacks - 1, output), 0);
    ck_assert_int_eq(pclose(output), 0);
    const char *line = strstr(stacks, ";main;ninety;seventy ");
    EXPECT(line && strstr(stacks, ";main;ten ") && strstr(stacks, "workload;_start;"), "%.2000s",
           stacks);
    /* Each CPU keeps its own remainder of the period. */
    EXPECT_RANGE(strtol(strchr(line, ' '), nullptr, 10), 24, 32);
}
