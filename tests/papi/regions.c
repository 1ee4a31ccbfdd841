/* The high-level functions and their output files. */
#include "helpers.h"

#include <fcntl.h>
#include <glob.h>
#include <jansson.h>
#include <sys/stat.h>

static void run_regions(void)
{
    char *memory = map_fresh_pages(3 * PAGE_COUNT);
    size_t step = (size_t)getpagesize() * PAGE_COUNT;

    EXPECT_CODE(PAPI_hl_stop(), PAPI_ENOEVNT);
    EXPECT_CODE(PAPI_hl_read("solve"), PAPI_ENOTRUN);
    for (size_t i = 0; i < 3; i++) {
        OK(PAPI_hl_region_begin("solve"));
        touch_pages(memory + i * step, PAGE_COUNT);
        OK(i == 0 ? PAPI_hl_read("\"half\"\n") : 0);
        EXPECT_CODE(PAPI_hl_read("\xff"), PAPI_EINVAL);
        OK(PAPI_hl_region_end("solve"));
        OK(i == 1 ? PAPI_hl_stop() : 0);
    }
    ck_assert(PAPI_is_initialized() & PAPI_HIGH_LEVEL_INITED);
    EXPECT_CODE(PAPI_hl_region_end("other"), PAPI_ENOTRUN);
    EXPECT_CODE(PAPI_hl_region_begin(nullptr), PAPI_EINVAL);

    struct pmc_region_totals totals;
    struct pmc_value values[2];
    OK(pmc_region_read((const char *[]){"solve"}, 1, 0, &totals, values, 2));
    EXPECT_CODE((int)totals.calls, 3);
    EXPECT_RANGE(values[1].value, 3 * PAGE_COUNT, 3 * PAGE_COUNT + 3 * FAULT_TOLERANCE);
}

/* Loads and removes the only file that matches `pattern`. */
static json_t *load_and_remove_file(const char *pattern)
{
    glob_t found;

    OK(glob(pattern, 0, nullptr, &found));
    ck_assert_uint_eq(found.gl_pathc, 1);
    json_t *json = json_load_file(found.gl_pathv[0], 0, nullptr);
    ck_assert_ptr_nonnull(json);
    OK(unlink(found.gl_pathv[0]));
    globfree(&found);
    return json;
}

TEST(regions_follow_papis_variables)
{
    enter_temp_directory();
    setenv("PAPI_OUTPUT_DIRECTORY", "new", 1);
    setenv("PAPI_EVENTS", "\"perf::TASK-CLOCK, perf::PAGE-FAULTS=delta\"", 1);
    pid_t child = fork();
    if (child == 0) {
        if (!freopen("/dev/null", "w", stderr))
            _exit(EXIT_FAILURE);
        run_regions();
        exit(0);
    }
    expect_exit(child, 0);

    json_t *report = load_and_remove_file("new/papi_hl_output/*.json");
    char *text = json_dumps(report, 0);
    EXPECT_CONTAINS(text, "\"solve\"");
    EXPECT_CONTAINS(text, "\"perf::PAGE-FAULTS\"");

    json_t *reading = load_and_remove_file("new/papi_hl_reads-*.jsonl");
    json_int_t faults = 0;
    OK(json_unpack(reading, "{s[{}{sI}]}", "events", "value", &faults));
    EXPECT_RANGE(faults, PAGE_COUNT, PAGE_COUNT + 3 * FAULT_TOLERANCE);
    ck_assert_str_eq(json_string_value(json_object_get(reading, "region")), "\"half\"\n");

    free(text);
    json_decref(report);
    json_decref(reading);
    remove_temp_directory();
}

/* Runs `function` in a child that has a new working directory, and whose stdout is the file
 * "stdout" there. */
static void run_in_new_directory(void (*function)(void))
{
    enter_temp_directory();
    setenv("PAPI_EVENTS", "perf::PAGE-FAULTS", 1);
    unsetenv("PMC_OUTPUT");
    pid_t child = fork();
    if (child == 0) {
        if (!freopen("/dev/null", "w", stderr) || !freopen("stdout", "w", stdout))
            _exit(EXIT_FAILURE);
        function();
        exit(0);
    }
    expect_exit(child, 0);
}

static void read_outer_region(void)
{
    OK(PAPI_hl_region_begin("outer"));
    cause_page_faults(10 * PAGE_COUNT);
    OK(PAPI_hl_region_begin("inner"));
    cause_page_faults(PAGE_COUNT);
    OK(PAPI_hl_read("outer"));
    OK(PAPI_hl_region_end("inner"));
    OK(PAPI_hl_region_end("outer"));
}

TEST(hl_read_logs_the_region_that_it_names)
{
    json_int_t faults = 0;

    run_in_new_directory(read_outer_region);
    json_t *reading = load_and_remove_file("papi_hl_reads-*.jsonl");
    OK(json_unpack(reading, "{s[{sI}]}", "events", "value", &faults));
    EXPECT_RANGE(faults, 11 * PAGE_COUNT, 12 * PAGE_COUNT + 3 * FAULT_TOLERANCE);
    json_decref(reading);
    remove_temp_directory();
}

static void replace_log_descriptor(void)
{
    OK(PAPI_hl_region_begin("solve"));
    int log_fd = dup(STDOUT_FILENO);
    OK(log_fd < 0 ? log_fd : close(log_fd));
    OK(PAPI_hl_read("solve"));
    int flags = fcntl(log_fd, F_GETFL);
    EXPECT(flags >= 0 && (flags & O_APPEND) && dup2(STDOUT_FILENO, log_fd) == log_fd,
           "descriptor %d is not the log", log_fd);
    OK(PAPI_hl_read("solve"));
    OK(PAPI_hl_region_end("solve"));
}

TEST(hl_read_never_writes_to_a_reused_descriptor)
{
    struct stat status;
    glob_t found;

    run_in_new_directory(replace_log_descriptor);
    OK(stat("stdout", &status));
    ck_assert_int_eq(status.st_size, 0);
    OK(glob("papi_hl_reads-*.jsonl", 0, nullptr, &found));
    ck_assert_uint_eq(found.gl_pathc, 2);
    globfree(&found);
    remove_temp_directory();
}

static void run_as_third_rank(void)
{
    setenv("PAPI_REPORT", "1", 1);
    setenv("OMPI_COMM_WORLD_RANK", "2", 1);
    setenv("OMPI_COMM_WORLD_SIZE", "4", 1);
    fputs("#", stdout);
    OK(PAPI_hl_region_begin("solve"));
    OK(PAPI_hl_region_end("solve"));
}

static void expect_third_rank(json_t *report)
{
    int rank = 0, rank_count = 0;

    OK(json_unpack(report, "{sis[{si}]}", "ranks", &rank_count, "processes", "rank", &rank));
    ck_assert(rank == 2 && rank_count == 4);
    json_decref(report);
}

TEST(papi_report_prints_and_saves_the_rank_of_the_process)
{
    run_in_new_directory(run_as_third_rank);
    expect_third_rank(load_and_remove_file("papi_hl_output/rank_000002.json"));

    FILE *output = fopen("stdout", "r");
    ck_assert_ptr_nonnull(output);
    ck_assert_int_eq(fgetc(output), '#');
    expect_third_rank(json_loadf(output, 0, nullptr));
    fclose(output);
    remove_temp_directory();
}
