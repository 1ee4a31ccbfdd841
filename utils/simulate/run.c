/* Runs Valgrind, and reads the files that the processes write to a temporary directory. */
#include "simulate.h"

#include "checkpoint.h"
#include "common/text.h"
#include "common/tool.h"
#include "util/compiler.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pmcapi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const fixed_arguments[] = {
    "valgrind",
    "--tool=cachegrind",
    "--command-line-only=yes", /* a .valgrindrc must not change the counts */
    "--vgdb=no",
    "--cache-sim=yes",
    "--branch-sim=yes",
    "--vex-guest-chase=no", /* otherwise branches are merged and skipped code is counted */
    "--I1=32768,8,64",
    "--D1=32768,8,64",
    "--LL=8388608,16,64",
    "--trace-children=yes",
};

constexpr size_t FIXED_COUNT = ARRAY_SIZE(fixed_arguments);

struct run {
    char directory[PATH_MAX];
    pid_t pid;      /* of the command */
    int inotify_fd; /* watches `directory`; -1 if that failed */
    struct process {
        long pid;
        unsigned log_open_count, exec_checkpoint_count;
    } *processes;
    size_t process_count;
    unsigned forked_count, unfinished_count;
    unsigned exec_count; /* processes that have called exec without a checkpoint */
    uint64_t forked_instructions;
};

static int make_directory(struct run *run)
{
    const char *parent = getenv("TMPDIR");
    char pattern[PATH_MAX];

    /* Valgrind would expand a '%' in the name. */
    if (!parent || !*parent || strchr(parent, '%'))
        parent = "/tmp";
    snprintf(pattern, sizeof pattern, "%s/pmc-simulate-XXXXXX", parent);
    /* Absolute, because the command may change its directory. */
    if (mkdtemp(pattern) && realpath(pattern, run->directory))
        return 0;
    tool_warn("cannot make a directory in %s (set TMPDIR to use another directory): %s", parent,
              strerror(errno));
    return EXIT_FAILURE;
}

/* Returns the module's path, which the caller frees, or null. It is beside libpmcapi in a build
 * tree, and in a subdirectory when installed. */
static char *find_checkpoint_module(void)
{
    static const char *const subdirectories[] = {"pmcapi/", ""};
    char directory[PATH_MAX];
    Dl_info library;

    /* An instrumented module cannot run under Valgrind, and LD_PRELOAD has no quoting. */
    if (SANITIZER_ENABLED || !dladdr(pmc_version(), &library) ||
        !realpath(library.dli_fname, directory) || strpbrk(directory, " :"))
        return nullptr;
    *basename(directory) = '\0';
    for (size_t i = 0; i < ARRAY_SIZE(subdirectories); i++) {
        char *path = tool_format("%s%s" CHECKPOINT_MODULE, directory, subdirectories[i]);

        if (access(path, R_OK) == 0)
            return path;
        free(path);
    }
    return nullptr;
}

/* Loading the module adds instructions, so a program that cannot need it does not get it. */
static void enable_checkpoints(const struct run *run, const char *command)
{
    char *module = launch_may_create_processes(command) ? find_checkpoint_module() : nullptr;
    const char *preload = getenv("LD_PRELOAD");

    if (!module)
        return;
    setenv(CHECKPOINT_DIRECTORY_VARIABLE, run->directory, 1);
    if (!preload || !strstr(preload, module)) {
        tool_append_format(&module, "%s%s", preload ? ":" : "", preload ?: "");
        setenv("LD_PRELOAD", module, 1);
    }
    free(module);
}

static int start_valgrind(struct run *run, struct launch *launch, char *const argv[])
{
    char output_option[PATH_MAX + 64], log_option[PATH_MAX + 64];
    const char *const last_arguments[] = {output_option, log_option, "--"};
    size_t last_count = ARRAY_SIZE(last_arguments), count = 0;

    while (argv[count])
        count++;
    char **arguments =
        tool_check_alloc(calloc(FIXED_COUNT + last_count + count + 1, sizeof(char *)));
    snprintf(output_option, sizeof output_option, "--cachegrind-out-file=%s/%%p.out",
             run->directory);
    snprintf(log_option, sizeof log_option, "--log-file=%s/%%p.log", run->directory);
    memcpy(arguments, fixed_arguments, sizeof fixed_arguments);
    memcpy(arguments + FIXED_COUNT, last_arguments, sizeof last_arguments);
    memcpy(arguments + FIXED_COUNT + last_count, argv, count * sizeof(char *));

    unsetenv("DEBUGINFOD_URLS"); /* otherwise Valgrind would download debug files */
    int status = launch_start(launch, arguments);
    free(arguments);
    run->pid = launch->pid;
    return status;
}

static FILE *open_file(const struct run *run, long pid, const char *suffix)
{
    char path[PATH_MAX + 32];

    snprintf(path, sizeof path, "%s/%ld%s", run->directory, pid, suffix);
    return fopen(path, "re");
}

static bool has_file(const struct run *run, long pid, const char *suffix)
{
    FILE *file = open_file(run, pid, suffix);

    return file && fclose(file) == 0;
}

/* Prints Valgrind's messages, except its banner and those about the host's caches, which are not
 * simulated. */
static void show_log(const struct run *run, long pid)
{
    FILE *file = open_file(run, pid, ".log");
    char line[1024];
    bool is_in_banner = true;

    if (!file)
        return;
    while (fgets(line, sizeof line, file)) {
        char *printable = escape_control_characters(line);

        if (!is_in_banner && !strstr(line, "cache") && !strstr(line, "== \n"))
            fputs(printable, stderr);
        is_in_banner &= !strstr(line, "Parent PID:");
        free(printable);
    }
    fclose(file);
}

/* A process opens its log when it starts or is forked, and again at each exec. Valgrind then writes
 * its banner. The writes are watched too, because inotify merges equal consecutive events. */
static void watch_logs(struct run *run)
{
    run->inotify_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (run->inotify_fd >= 0 &&
        inotify_add_watch(run->inotify_fd, run->directory, IN_OPEN | IN_MODIFY) < 0) {
        close(run->inotify_fd);
        run->inotify_fd = -1;
    }
}

static struct process *get_process(struct run *run, long pid)
{
    for (size_t i = run->process_count; i-- > 0;)
        if (run->processes[i].pid == pid)
            return &run->processes[i];
    TOOL_APPEND(run->processes, run->process_count, (struct process){pid});
    return &run->processes[run->process_count - 1];
}

static void count_log_opens(struct run *run)
{
    alignas(struct inotify_event) char buffer[4096];

    for (ssize_t length;
         run->inotify_fd >= 0 && (length = read(run->inotify_fd, buffer, sizeof buffer)) > 0;)
        for (const char *next = buffer; next < buffer + length;) {
            const struct inotify_event *event = (const void *)next;

            if (event->mask & IN_OPEN && event->len && strstr(event->name, ".log"))
                get_process(run, strtol(event->name, nullptr, 10))->log_open_count++;
            next = event->name + event->len;
        }
}

static bool has_called_exec(struct run *run, long pid)
{
    return get_process(run, pid)->log_open_count > 1;
}

static int read_counts(const struct run *run, long pid, const char *suffix,
                       struct cachegrind_counts *total, cachegrind_line_fn *on_line, void *context)
{
    FILE *file = open_file(run, pid, suffix);
    const char *error = file ? cachegrind_read(file, total, on_line, context) : strerror(errno);

    if (file)
        fclose(file);
    if (error)
        tool_warn("cannot use Cachegrind's output for process %ld: %s", pid, error);
    return error ? EXIT_FAILURE : 0;
}

static int subtract_inherited_counts(const struct run *run, long pid,
                                     struct cachegrind_counts *total)
{
    struct cachegrind_counts inherited = {};
    int status = read_counts(run, pid, INHERITED_SUFFIX, &inherited, nullptr, nullptr);

    for (int i = 0; i < CG_COLUMN_COUNT; i++)
        total->values[i] -= inherited.values[i];
    return status;
}

static int read_process(struct run *run, long pid, struct simulation *result,
                        cachegrind_line_fn *on_line, void *context)
{
    uint64_t previous_instructions = result->total.values[CG_FETCHES];
    int status = read_counts(run, pid, ".out", &result->total, on_line, context);

    if (status || pid == run->pid || has_called_exec(run, pid) ||
        has_file(run, pid, FIRST_EXEC_SUFFIX))
        return status;
    if (has_file(run, pid, INHERITED_SUFFIX))
        return subtract_inherited_counts(run, pid, &result->total);
    run->forked_count++;
    run->forked_instructions += result->total.values[CG_FETCHES] - previous_instructions;
    return 0;
}

static int read_exec_checkpoint(struct run *run, long pid, const char *suffix,
                                struct cachegrind_counts *total)
{
    int status = read_counts(run, pid, suffix, total, nullptr, nullptr);

    get_process(run, pid)->exec_checkpoint_count++;
    return status || strcmp(suffix, FIRST_EXEC_SUFFIX) != 0
               ? status
               : subtract_inherited_counts(run, pid, total);
}

static int read_all_processes(struct run *run, DIR *directory, struct simulation *result,
                              cachegrind_line_fn *on_line, void *context)
{
    int status = 0;

    for (struct dirent *entry; !status && (entry = readdir(directory));) {
        char *suffix;
        long pid = strtol(entry->d_name, &suffix, 10);

        if (strcmp(suffix, ".out") == 0)
            status = read_process(run, pid, result, on_line, context);
        else if (strcmp(suffix, ".log") == 0)
            run->unfinished_count += !has_file(run, pid, ".out");
        else if (strcmp(suffix, FIRST_EXEC_SUFFIX) == 0 ||
                 strncmp(suffix, EXEC_SUFFIX, strlen(EXEC_SUFFIX)) == 0)
            status = read_exec_checkpoint(run, pid, suffix, &result->total);
    }
    for (size_t i = 0; i < run->process_count; i++)
        run->exec_count +=
            run->processes[i].log_open_count > 1 + run->processes[i].exec_checkpoint_count;
    return status;
}

static int report_missing_counts(const struct run *run, const struct launch *launch)
{
    show_log(run, run->pid);
    if (WIFSIGNALED(launch->status)) {
        tool_warn("no counts: the command was ended by a signal (%s) before Cachegrind wrote them",
                  strsignal(WTERMSIG(launch->status)));
        return LAUNCH_KILLED_BY_SIGNAL + WTERMSIG(launch->status);
    }
    tool_warn("no counts: Valgrind could not run the command");
    return WEXITSTATUS(launch->status) ? WEXITSTATUS(launch->status) : EXIT_FAILURE;
}

/* Without a checkpoint, the counts that a child inherited cannot be separated from its own, and
 * those before an exec are gone. */
static void write_note(const struct run *run, struct simulation *result)
{
    char count[COUNT_STRING_SIZE], *note = nullptr;

    if (run->forked_count)
        tool_append_format(
            &note,
            " Processes forked without exec: %u. Cachegrind starts each with its parent's counts, "
            "so the work before each such fork is counted again. The other processes ran %s "
            "instructions.",
            run->forked_count,
            format_count(count, result->total.values[CG_FETCHES] - run->forked_instructions));
    if (run->exec_count)
        tool_append_format(&note,
                           " Processes that called exec: %u. Cachegrind discards the work of each "
                           "before the exec; simulate the program itself, not its launcher.",
                           run->exec_count);
    else if (run->inotify_fd < 0)
        tool_append_format(&note, " Work before an exec may be missing: inotify, which detects an "
                                  "exec, is not available.");
    if (run->unfinished_count)
        tool_append_format(
            &note, " Processes not counted, because they were killed or outlived the command: %u.",
            run->unfinished_count);
    if (run->forked_count)
        result->errors |= SIMULATION_OVERCOUNTED;
    if (run->exec_count || run->unfinished_count || run->inotify_fd < 0)
        result->errors |= SIMULATION_INCOMPLETE;
    snprintf(result->note, sizeof result->note, "%s", note ? note + 1 : "");
    free(note);
}

const char *simulate_get_status_name(unsigned errors)
{
    if (errors & SIMULATION_OVERCOUNTED)
        return "simulated-overcounted";
    return errors ? "simulated-incomplete" : pmc_status_name(PMC_SIMULATED);
}

static void remove_directory(const struct run *run, DIR *directory)
{
    int fd = dirfd(directory);

    rewinddir(directory);
    for (struct dirent *entry; fd >= 0 && (entry = readdir(directory));)
        unlinkat(fd, entry->d_name, 0);
    closedir(directory);
    rmdir(run->directory);
}

static int check_programs(const char *command)
{
    if (launch_exists(fixed_arguments[0]))
        return launch_check(command);
    tool_warn(
        "--simulate needs Valgrind, which is not on the PATH: install the package \"valgrind\" "
        "(Debian and Ubuntu: apt install valgrind)");
    return EXIT_FAILURE;
}

int simulate_run(struct simulation *result, struct launch *launch, char *const argv[],
                 cachegrind_line_fn *on_line, void *context)
{
    struct run run = {};
    int status = check_programs(argv[0]);

    *result = (struct simulation){};
    if (status || (status = make_directory(&run)))
        return status;
    DIR *directory = opendir(run.directory);
    if (!directory)
        tool_fail("%s: %s", run.directory, strerror(errno));

    if (!on_line)
        enable_checkpoints(&run, argv[0]);
    watch_logs(&run);
    status = start_valgrind(&run, launch, argv);
    if (!status) {
        while (!launch_wait(launch, run.inotify_fd, -1))
            count_log_opens(&run);
        count_log_opens(&run);
        status = has_file(&run, run.pid, ".out")
                     ? read_all_processes(&run, directory, result, on_line, context)
                     : report_missing_counts(&run, launch);
        write_note(&run, result);
    }
    if (run.inotify_fd >= 0)
        close(run.inotify_fd);
    free(run.processes);
    remove_directory(&run, directory);
    return status;
}
