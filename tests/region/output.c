/* The path of the report, and its metadata. */
#include "fixture.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>

static void run_region(void)
{
    fault_in_region("work", 1);
}

static void do_nothing(void)
{
}

TEST(the_report_describes_the_run)
{
    struct utsname system;

    run_in_child("page-faults", run_region);
    uname(&system);
    ck_assert_str_eq(get_string(get_report(), "format"), "pmcapi-regions");
    ck_assert_int_eq(get_integer(get_report(), "version"), 1);
    ck_assert_str_eq(get_string(get_report_process(), "host"), system.nodename);
    ck_assert_str_ne(get_string(get_report_process(), "cpu"), "");
    ck_assert_int_eq(get_integer(get_report_process(), "cpu_count"), sysconf(_SC_NPROCESSORS_ONLN));
    ck_assert(strstr(
        json_string_value(json_array_get(json_object_get(get_report_process(), "command"), 0)),
        "check_region"));
    ck_assert_int_eq(get_array_size(get_report_process(), "threads"), 1);
    ck_assert_int_eq(count_files(".pmcapi*", nullptr), 0);
}

TEST(without_regions_there_is_no_file_and_no_message)
{
    ck_assert_int_eq(run_in_child_with_output("run.json", nullptr, do_nothing), 0);
    ck_assert_int_eq(count_files("*", nullptr), 0);
    ck_assert_str_eq(get_child_stderr(), "");
}

TEST(three_runs_within_a_second_leave_three_reports)
{
    char name[256];

    for (int i = 0; i < 3; i++)
        run_in_child_with_output(nullptr, "none", run_region);
    ck_assert_int_eq(count_files("pmcapi-*check_region-*.json", name), 3);
    load_report(name);
    for (int i = 0; i < 2; i++)
        run_in_child_with_output(i ? "new" : "new/", "none", run_region);
    ck_assert_int_eq(count_files("new/pmcapi-*.json", nullptr), 2);
}

static void run_region_and_chdir(void)
{
    run_region();
    EXPECT(chdir("/") == 0, "chdir failed");
}

TEST(a_later_run_replaces_the_report_in_its_initial_directory)
{
    run_in_child("none", run_region);
    long long first_pid = get_integer(get_report_process(), "pid");
    run_in_child("none", run_region_and_chdir);
    ck_assert_int_ne(get_integer(get_report_process(), "pid"), first_pid);
    ck_assert_int_eq(count_files("*", nullptr), 1);
}

static void write_competing_report(void)
{
    run_region();
    unlink("run.json"); /* the checkpoint */
    FILE *competing_file = fopen("run.json", "w");
    EXPECT(competing_file, "cannot create run.json");
    fputs("{\"of\": \"another process\"}", competing_file);
    fclose(competing_file);
}

TEST(a_report_that_another_process_wrote_meanwhile_is_kept)
{
    char name[256];

    run_in_child("none", write_competing_report);
    ck_assert_str_eq(get_string(get_report(), "of"), "another process");
    ck_assert_int_eq(count_files("run.*.json", name), 1);
    ck_assert_int_eq(count_in_stderr(name), 1);
}

TEST_LOOP(results_go_to_stderr_if_the_file_cannot_be_written, 2)
{
    const char *output = _i ? "/dev/full" : "absent/run.json";

    ck_assert_int_eq(run_in_child_with_output(output, "page-faults", run_region), 0);
    ck_assert_int_eq(count_in_stderr(_i ? "/dev/full: No space" : "absent/run.json: No such"), 1);
    json_t *report = json_loads(strchr(get_child_stderr(), '\n'), 0, nullptr);
    ck_assert_int_eq(get_array_size(report, "regions"), 1);
    json_decref(report);
}

TEST(a_link_or_a_pipe_is_written_through)
{
    struct stat file;
    char contents[32] = "";

    enter_temp_directory();
    ck_assert(symlink("target.json", "run.json") == 0 && close(creat("target.json", 0600)) == 0);
    run_in_child("none", run_region);
    ck_assert(lstat("run.json", &file) == 0 && S_ISLNK(file.st_mode));

    ck_assert(mkfifo("pipe", 0600) == 0);
    int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    run_in_child_with_output("pipe", "none", run_region);
    ck_assert(read(reader, contents, sizeof contents - 1) > 0 &&
              strstr(contents, "pmcapi-regions"));
}

static void die_after_periodic_write(void)
{
    OK(pmc_region_begin("main loop"));
    fault_in_region("step", 4);
    /* The second write started after the step had ended. */
    for (int file_count = 0; file_count < 2; usleep(1000))
        file_count += unlink("run.json") == 0;
    while (access("run.json", F_OK) != 0)
        usleep(1000);
    raise(SIGKILL);
}

TEST(a_killed_process_leaves_its_last_periodic_report)
{
    enter_temp_directory();
    setenv("PMC_INTERVAL", "0.02", 1);
    ck_assert_int_eq(
        WTERMSIG(run_in_child_with_output("run.json", "page-faults", die_after_periodic_write)),
        SIGKILL);
    load_report("run.json");
    ck_assert_int_eq(get_integer(REGION("main loop"), "open"), 1);
    ck_assert_int_ge(get_integer(REGION("main loop"), "wall_ns"), 20000000);
    EXPECT_FAULTS(get_count(REGION("main loop", "step"), "page-faults"), 4);
}

TEST(an_invalid_interval_is_reported)
{
    enter_temp_directory();
    setenv("PMC_INTERVAL", "soon", 1);
    run_in_child("none", run_region);
    ck_assert_int_eq(count_in_stderr("PMC_INTERVAL=soon"), 1);
    EXPECT_CODE(pmc_region_configure(&(struct pmc_region_opts){
                    .size = sizeof(struct pmc_region_opts), .interval = -1}),
                PMC_EINVAL);
}

static void write_twice(void)
{
    run_region();
    OK(pmc_region_write("early.json"));
    OK(pmc_region_write(nullptr));
    EXPECT_CODE(pmc_region_write("absent/early.json"), PMC_ESYSTEM);
    EXPECT_ERROR_CONTAINS("absent/early.json");
    run_region();
}

TEST(a_program_writes_the_report_while_it_runs)
{
    run_in_child("none", write_twice);
    ck_assert_int_eq(get_integer(REGION("work"), "calls"), 2);
    load_report("early.json");
    ck_assert_int_eq(get_integer(REGION("work"), "calls"), 1);
    ck_assert_int_eq(count_files("*", nullptr), 2);
}

TEST(a_rank_writes_to_a_suffixed_path)
{
    enter_temp_directory();
    setenv("SLURM_PROCID", "3", 1);
    run_in_child(
        "none", run_region); /* a batch script's shell has SLURM_PROCID, but is not in a job step */
    setenv("SLURM_STEP_NUM_TASKS", "8", 1);
    run_in_child_with_output("run.json", "none", run_region);
    load_report("run.3.json");
    ck_assert_int_eq(get_integer(get_report_process(), "rank"), 3);
    ck_assert_int_eq(get_integer(get_report(), "ranks"), 8);
}

TEST(placeholders_work_in_files_and_directories)
{
    enter_temp_directory();
    setenv("PALS_RANKID", "2", 1);
    setenv("SLURM_JOB_ID", "77", 1);
    run_in_child_with_output("%j/rank-%r.json", "none", run_region);
    load_report("77/rank-2.json");
    ck_assert_int_eq(get_integer(get_report_process(), "rank"), 2);
    ck_assert_str_eq(get_string(get_report(), "run"), "job-77");
    run_in_child_with_output("%j", "none", run_region);
    ck_assert_int_eq(count_files("77/pmcapi-*.2.json", nullptr), 1);
}

static void write_to_closed_pipe(void)
{
    int pipe_fds[2];

    run_region();
    EXPECT(pipe(pipe_fds) == 0 && close(pipe_fds[0]) == 0, "pipe failed");
    dup2(pipe_fds[1], STDERR_FILENO);
    signal(SIGPIPE, SIG_DFL);
}

TEST(a_closed_stderr_pipe_does_not_kill_the_program)
{
    ck_assert_int_eq(run_in_child_with_output("/dev/stderr", "none", write_to_closed_pipe), 0);
}

static void deliver_to_unwritable_path(void)
{
    char *json;
    size_t length;

    run_region();
    OK(pmc_region_export(0, 2, &json, &length));
    OK(pmc_region_write(nullptr));
    EXPECT(unlink("run.json") != 0 && symlink("absent/run.json", "run.json") == 0,
           "run.json was not renamed");
    EXPECT_CODE(pmc_region_deliver(json, length), PMC_ESYSTEM);
    EXPECT(access("run.0.json", F_OK) == 0, "the rank's file was removed");
    free(json);
}

TEST(a_failed_delivery_removes_nothing)
{
    ck_assert_int_eq(run_in_child_with_output("run.json", "none", deliver_to_unwritable_path), 0);
    load_report("run.0.json");
    ck_assert_str_eq(get_string(get_report_process(), "end"), "exit");
}

static bool has_region_after_delivery;

static void export_and_deliver(void)
{
    char *json;
    size_t length;

    EXPECT_CODE(pmc_region_deliver(nullptr, 0), PMC_ESTATE);
    run_region();
    OK(pmc_region_write(nullptr));
    EXPECT_CODE(pmc_region_export(2, 2, &json, &length), PMC_EINVAL);
    OK(pmc_region_export(0, 2, &json, &length));
    OK(pmc_region_deliver(json, length));
    free(json);
    if (has_region_after_delivery)
        run_region();
}

TEST_LOOP(after_delivery_only_new_regions_make_another_file, 2)
{
    has_region_after_delivery = _i;
    run_in_child("none", export_and_deliver);
    ck_assert_int_eq(get_integer(REGION("work"), "calls"), 1);
    ck_assert_int_eq(count_files("*", nullptr), 1 + _i);
    if (_i) {
        load_report("run.0.json");
        ck_assert_int_eq(get_integer(REGION("work"), "calls"), 2);
    }
}
