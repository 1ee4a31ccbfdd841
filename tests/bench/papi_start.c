/* The start-up cost of a PAPI program, in the output format of papi.c. Each row is the cost of a
 * new process minus that of an empty one, because the libraries divide their work differently
 * between loading, initialisation and first use. */
#include "bench.h"

#include <err.h>
#include <fcntl.h>
#include <math.h>
#include <papi.h>
#include <spawn.h>
#include <sys/wait.h>

static bool read_first_value(void)
{
    const char *name = bench_counts_instructions() ? "PAPI_TOT_INS" : "perf::TASK-CLOCK";
    int set = PAPI_NULL;
    long long value;

    return PAPI_create_eventset(&set) == PAPI_OK && PAPI_add_named_event(set, name) == PAPI_OK &&
           PAPI_start(set) == PAPI_OK && PAPI_read(set, &value) == PAPI_OK;
}

static bool get_hardware_info(void)
{
    return PAPI_get_hardware_info();
}

static bool get_component_info(void)
{
    return PAPI_get_component_info(0);
}

static bool describe_all(int code)
{
    static PAPI_event_info_t info;
    int modifier = PAPI_ENUM_FIRST;

    for (; PAPI_enum_event(&code, modifier) == PAPI_OK; modifier = PAPI_ENUM_EVENTS)
        PAPI_get_event_info(code, &info);
    return modifier != PAPI_ENUM_FIRST;
}

static bool describe_presets(void)
{
    return describe_all(PAPI_PRESET_MASK);
}

static bool describe_natives(void)
{
    return describe_all(PAPI_NATIVE_MASK);
}

static bool query_libpfm_name(void)
{
    return PAPI_query_named_event(bench_counts_instructions()
                                      ? "arm_ac57::INST_RETIRED"
                                      : "perf::PERF_COUNT_SW_TASK_CLOCK:mg=0:mh=1") == PAPI_OK;
}

static bool query_unknown_name(void)
{
    return PAPI_query_named_event("NO_SUCH_EVENT") != PAPI_OK;
}

/* PAPI keeps its readings until the exit. */
static bool read_region(void)
{
    int error = PAPI_hl_region_begin("work");

    for (int i = 0; i < 1000; i++)
        error |= PAPI_hl_read("work");
    return !(error | PAPI_hl_region_end("work"));
}

static const struct {
    const char *label;
    bool (*work)(void);
    const char *lower_bound; /* the argument for papi_start_lower_bound.c, or NULL */
} rows[] = {
    {"first read", read_first_value, nullptr},
    {"hardware info", get_hardware_info, nullptr},
    {"info of every preset", describe_presets, nullptr},
    {"1,000 hl_read, exit", read_region, "lines"},
    {"component info", get_component_info, "libpfm"},
    {"info of every native event", describe_natives, "libpfm"},
    {"query of a libpfm4 name", query_libpfm_name, "libpfm"},
    {"query of an unknown name", query_unknown_name, "libpfm"},
};

static double time_run(const char *program, const char *argument)
{
    char *const command[] = {(char *)program, (char *)argument, nullptr};
    posix_spawn_file_actions_t file_actions;
    double min_cost = INFINITY;

    posix_spawn_file_actions_init(&file_actions);
    posix_spawn_file_actions_addopen(&file_actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    for (int run = 0; run < (bench_counts_instructions() ? 2 : 15); run++) {
        double begin = bench_get_time();
        pid_t child;
        int status;

        if (posix_spawn(&child, program, &file_actions, nullptr, command, environ) != 0 ||
            waitpid(child, &status, 0) != child || status != 0)
            errx(EXIT_FAILURE, "%s %s failed", program, argument ? argument : "");
        double cost = bench_get_time() - begin;
        min_cost = cost < min_cost ? cost : min_cost;
    }
    posix_spawn_file_actions_destroy(&file_actions);
    return min_cost;
}

int main(int argc, char **argv)
{
    enum { ROWS = sizeof rows / sizeof *rows };

    for (int i = 0; argc > 1 && i < ROWS; i++)
        if (strcmp(argv[1], rows[i].label) == 0)
            return PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || !rows[i].work();

    bench_keep_perf_active();
    setenv("PAPI_EVENTS",
           bench_counts_instructions() ? "PAPI_TOT_INS,PAPI_TOT_CYC" : "perf::TASK-CLOCK", 1);
    double empty = time_run("./lower_bound", nullptr);
    for (int i = 0; i < ROWS; i++)
        printf("load, init, %s;%.0f;2;%.0f\n", rows[i].label,
               time_run(argv[0], rows[i].label) - empty,
               rows[i].lower_bound ? time_run("./lower_bound", rows[i].lower_bound) - empty : 0);
    return EXIT_SUCCESS;
}
