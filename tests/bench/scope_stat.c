/* Times each mode of pmc_stat against perf stat. pmc_stat and scope_lower_bound must be on the
 * PATH. */
#include "scope.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#define FOUR_EVENTS "-e " EVENTS
#define TWENTY_EVENTS FOUR_EVENTS " " FOUR_EVENTS " " FOUR_EVENTS " " FOUR_EVENTS " " FOUR_EVENTS

enum { MAX_ARGUMENTS = 64, LINE_SIZE = 1024, LONG_ROUNDS = 5 };

/* A tool that waits for intervals to pass is measured by its CPU time. */
enum clock { WALL, CPU };

static double convert_to_us(struct timeval time)
{
    return (double)time.tv_sec * 1e6 + (double)time.tv_usec;
}

/* Returns microseconds, or 0 if the command fails. "%d" in `line` is replaced by this PID. */
static double time_command(const char *line, enum clock clock)
{
    const char *placeholder = strstr(line, "%d");
    char command[LINE_SIZE], *rest = command, *argv[MAX_ARGUMENTS] = {};
    posix_spawn_file_actions_t file_actions;
    struct rusage usage = {};
    pid_t pid;
    int status = 1;

    if (placeholder)
        snprintf(command, sizeof command, "%.*s%d%s", (int)(placeholder - line), line, getpid(),
                 placeholder + 2);
    else
        snprintf(command, sizeof command, "%s", line);
    for (size_t i = 0; rest && i < MAX_ARGUMENTS - 1; i++)
        argv[i] = strsep(&rest, " ");
    posix_spawn_file_actions_init(&file_actions);
    posix_spawn_file_actions_addopen(&file_actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    double begin = bench_get_time();
    if (posix_spawnp(&pid, command, &file_actions, nullptr, argv, environ) == 0)
        wait4(pid, &status, 0, &usage);
    double wall = (bench_get_time() - begin) / 1000;
    posix_spawn_file_actions_destroy(&file_actions);
    return status != 0     ? 0
           : clock == WALL ? wall
                           : convert_to_us(usage.ru_utime) + convert_to_us(usage.ru_stime);
}

/* `lower_bound` may be nullptr. */
static void compare_tools(const char *label, enum clock clock, const char *pmc_command,
                          const char *perf_command, const char *lower_bound, double target)
{
    const char *lines[] = {pmc_command, perf_command, lower_bound};
    size_t rounds = clock == CPU ? LONG_ROUNDS : ROUNDS;
    double times[3][ROUNDS] = {{0}};

    for (size_t round = 0; round < rounds; round++)
        for (size_t i = 0; i < 3 && lines[i]; i++)
            times[i][round] = time_command(lines[i], clock);
    if (get_minimum(times[0], rounds) == 0) {
        printf("%s: cannot run here\n", label);
        return;
    }
    bench_print_row(label, get_minimum(times[0], rounds), get_minimum(times[1], rounds), target);
    if (lower_bound)
        bench_print_row("  lower bound: the system calls alone", get_minimum(times[2], rounds),
                        get_minimum(times[1], rounds), 0);
}

static void compare_commands(void)
{
    static const struct {
        const char *label, *pmc_command, *perf_command;
        double target;
    } rows[] = {
        {"true, four software events", FOUR_EVENTS, FOUR_EVENTS, 3},
        {"true, default events", "--", "--", 3},
        {"true, twenty events", TWENTY_EVENTS, TWENTY_EVENTS, 2},
        {"true, a metric", "-g cpu-utilisation", "-e task-clock", 2},
        {"true, JSON", "--json " FOUR_EVENTS, "-j " FOUR_EVENTS, 2},
        {"true, CSV", "--csv " FOUR_EVENTS, "-x, " FOUR_EVENTS, 2},
        {"true, the system by socket", "--scope system --by socket " FOUR_EVENTS,
         "-a --per-socket " FOUR_EVENTS, 2},
        {"true, the system by CPU", "--scope system --by cpu " FOUR_EVENTS, "-a -A " FOUR_EVENTS,
         2},
        {"true, 10 runs", "-r 10 " FOUR_EVENTS, "-r 10 " FOUR_EVENTS, 2},
        {"true, 100 runs", "-r 100 " FOUR_EVENTS, "-r 100 " FOUR_EVENTS, 2},
    };
    char pmc_command[LINE_SIZE], perf_command[LINE_SIZE];

    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        snprintf(pmc_command, sizeof pmc_command, "pmc_stat %s true", rows[i].pmc_command);
        snprintf(perf_command, sizeof perf_command, "perf stat %s true", rows[i].perf_command);
        compare_tools(rows[i].label, WALL, pmc_command, perf_command, nullptr, rows[i].target);
    }
    compare_tools("CPU time of 30 intervals, the system by CPU", CPU,
                  "pmc_stat --scope system --by cpu -I 10 " FOUR_EVENTS " sleep 0.3",
                  "perf stat -a -A -I 10 " FOUR_EVENTS " sleep 0.3", nullptr, 2);
    compare_tools("  of 300", CPU,
                  "pmc_stat --scope system --by cpu -I 1 " FOUR_EVENTS " sleep 0.3",
                  "perf stat -a -A -I 1 " FOUR_EVENTS " sleep 0.3", nullptr, 2);
}

#define ATTACH_PMC_STAT(options) "pmc_stat --scope pid:%d " FOUR_EVENTS " " options
#define ATTACH_PERF(options) "perf stat -p %d " FOUR_EVENTS " " options

static void compare_attach(int thread_count)
{
    char label[64];

    grow_thread_count(thread_count);
    snprintf(label, sizeof label, "attach to %d threads and report", thread_count);
    compare_tools(label, WALL, ATTACH_PMC_STAT("true"), ATTACH_PERF("true"),
                  "scope_lower_bound %d true", 0);
    compare_tools("  by thread", WALL, ATTACH_PMC_STAT("--by thread true"),
                  ATTACH_PERF("--per-thread true"), nullptr, 0);
    compare_tools("  by thread, JSON", WALL, ATTACH_PMC_STAT("--by thread --json true"),
                  ATTACH_PERF("--per-thread -j true"), nullptr, 0);
    compare_tools("  by thread, CSV", WALL, ATTACH_PMC_STAT("--by thread --csv true"),
                  ATTACH_PERF("--per-thread -x, true"), nullptr, 0);
    compare_tools("  CPU time of 10 intervals", CPU, ATTACH_PMC_STAT("-I 100 sleep 1"),
                  ATTACH_PERF("-I 100 sleep 1"), nullptr, 0);
    compare_tools("  the same by thread", CPU, ATTACH_PMC_STAT("--by thread -I 100 sleep 1"),
                  ATTACH_PERF("--per-thread -I 100 sleep 1"), nullptr, 0);
    compare_tools("  the same in JSON", CPU, ATTACH_PMC_STAT("--by thread --json -I 100 sleep 1"),
                  ATTACH_PERF("--per-thread -j -I 100 sleep 1"), nullptr, 0);
}

int main(void)
{
    raise_file_limit();
    bench_keep_perf_active();
    printf("%-52s %10s %10s %8s  %s\n", "us", "pmc_stat", "perf stat", "ratio", "target");
    compare_commands();
    compare_attach(100);
    compare_attach(1000);
    return 0;
}
