#include "launch.h"

#include "common/tool.h"
#include "util/compiler.h"

#include <elf.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int64_t NS_PER_SECOND = 1'000'000'000;

/* Job control keeps its default actions, so that the tool stops and continues with the command. */
static sigset_t get_watched_signals(void)
{
    static const int job_control_signals[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    sigset_t set;

    sigfillset(&set);
    for (size_t i = 0; i < ARRAY_SIZE(job_control_signals); i++)
        sigdelset(&set, job_control_signals[i]);
    return set;
}

void launch_init(struct launch *launch)
{
    sigset_t watched = get_watched_signals();

    *launch = (struct launch){.signal_fd = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK)};
    if (launch->signal_fd < 0)
        err(EXIT_FAILURE, "cannot watch for signals");
    sigprocmask(SIG_BLOCK, &watched, &launch->saved_mask);
    /* With SIGCHLD ignored, the kernel would discard the exit status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &launch->saved_sigchld);
    getrlimit(RLIMIT_NOFILE, &launch->saved_file_limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){launch->saved_file_limit.rlim_max,
                                              launch->saved_file_limit.rlim_max});
}

static int report_exec_error(const char *command, int error)
{
    if (error == ENOENT || error == ENOTDIR) {
        tool_warn("%s: command not found", command);
        return LAUNCH_NOT_FOUND;
    }
    tool_warn("cannot run %s: %s", command, strerror(error));
    return LAUNCH_CANNOT_RUN;
}

[[noreturn]] static void exec_command(const struct launch *launch, char *const argv[],
                                      volatile int *error)
{
    sigaction(SIGCHLD, &launch->saved_sigchld, nullptr);
    setrlimit(RLIMIT_NOFILE, &launch->saved_file_limit);
    sigprocmask(SIG_SETMASK, &launch->saved_mask, nullptr);
    execvp(argv[0], argv);
    *error = errno;
    _exit(errno == ENOENT ? LAUNCH_NOT_FOUND : LAUNCH_CANNOT_RUN);
}

int launch_start(struct launch *launch, char *const argv[])
{
    volatile int error = 0;

    fflush(nullptr);
    /* posix_spawn can restore neither a limit nor an ignored signal, and refuses a script that has
     * no "#!" line. The tools have no signal handlers that could run on the shared stack. */
    pid_t pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (pid == 0)
        exec_command(launch, argv, &error); // NOLINT(clang-analyzer-unix.Vfork)
    if (pid < 0)
        return report_exec_error(argv[0], errno);
    if (error) {
        waitpid(pid, nullptr, 0);
        return report_exec_error(argv[0], error);
    }
    launch->pid = pid;
    return 0;
}

static int check_file(const char *path)
{
    struct stat file;

    if (stat(path, &file) != 0)
        return errno;
    return S_ISREG(file.st_mode) && access(path, X_OK) == 0 ? 0 : EACCES;
}

/* Stores the file name in `path`. Returns 0, or the errno that execvp() would set for `command`. */
static int search_path(const char *command, char path[PATH_MAX])
{
    const char *directory = getenv("PATH");
    int error = ENOENT;

    snprintf(path, PATH_MAX, "%s", command);
    if (!*command || strchr(command, '/'))
        return check_file(command);
    if (!directory)
        directory = "/bin:/usr/bin";
    do {
        int length = (int)strcspn(directory, ":");

        snprintf(path, PATH_MAX, "%.*s%s%s", length, directory, length ? "/" : "", command);
        if (access(path, F_OK) == 0)
            error = check_file(path);
        directory += length;
    } while (error && *directory++);
    return error;
}

int launch_check(const char *command)
{
    char path[PATH_MAX];
    int error = search_path(command, path);

    return error ? report_exec_error(command, error) : 0;
}

bool launch_exists(const char *command)
{
    char path[PATH_MAX];

    return search_path(command, path) == 0;
}

bool launch_may_create_processes(const char *command)
{
    static const char symbols[][sizeof "execv"] = {"fork", "execv", "execl"};
    char path[PATH_MAX];
    struct stat file;
    int fd = search_path(command, path) == 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    size_t size = fd >= 0 && fstat(fd, &file) == 0 ? (size_t)file.st_size : 0;
    void *contents = size ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;

    if (fd >= 0)
        close(fd);
    if (contents == MAP_FAILED)
        return false;
    bool found = size < SELFMAG || memcmp(contents, ELFMAG, SELFMAG) != 0;
    for (size_t i = 0; !found && i < sizeof symbols / sizeof *symbols; i++)
        found = memmem(contents, size, symbols[i], sizeof *symbols - 1) != nullptr;
    munmap(contents, size);
    return found;
}

bool launch_is_protected(const char *command)
{
    char path[PATH_MAX];
    struct stat file;

    if (search_path(command, path) != 0 || stat(path, &file) != 0)
        return false;
    return access(path, R_OK) != 0 || (file.st_mode & S_ISUID && file.st_uid != geteuid()) ||
           (file.st_mode & S_ISGID && file.st_gid != getegid());
}

static void unblock_and_raise(int signal_number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, signal_number);
    sigprocmask(SIG_UNBLOCK, &set, nullptr);
    raise(signal_number);
}

/* Whether the signal ends a series of runs, or a measurement that has no command. */
static bool is_termination_request(int signal_number)
{
    struct sigaction action;

    switch (signal_number) {
    case SIGINT:
    case SIGQUIT:
    case SIGTERM:
        return true; /* also if ignored, as the first two are in a shell's background job */
    case SIGUSR1:
    case SIGUSR2:
    case SIGURG:
    case SIGWINCH:
        return false;
    default: /* A blocked signal is queued even if it is ignored, as SIGHUP is under nohup. */
        return sigaction(signal_number, nullptr, &action) != 0 || action.sa_handler != SIG_IGN;
    }
}

static void forward_signals(struct launch *launch)
{
    struct signalfd_siginfo info;

    while (read(launch->signal_fd, &info, sizeof info) == sizeof info) {
        int signal_number = (int)info.ssi_signo;
        /* The terminal has sent these to the command too. */
        bool is_from_terminal =
            info.ssi_code == SI_KERNEL &&
            (signal_number == SIGINT || signal_number == SIGQUIT || signal_number == SIGWINCH);
        /* SIGPIPE or SIGXFSZ, from a write of the tool's own output. */
        bool is_from_tool = info.ssi_code == SI_USER && (pid_t)info.ssi_pid == getpid();

        if (is_from_tool && signal_number == SIGPIPE)
            unblock_and_raise(SIGPIPE);
        if (signal_number == SIGCHLD || is_from_tool)
            continue;
        launch->interrupted |= is_termination_request(signal_number);
        if (launch->pid && !is_from_terminal)
            kill(launch->pid, signal_number);
    }
}

bool launch_wait(struct launch *launch, int fd, int64_t timeout_ns)
{
    struct pollfd watched[] = {{launch->signal_fd, POLLIN, 0}, {fd, POLLIN, 0}};
    struct timespec timeout = {(time_t)(timeout_ns / NS_PER_SECOND),
                               (long)(timeout_ns % NS_PER_SECOND)};

    ppoll(watched, 2, timeout_ns < 0 ? nullptr : &timeout, nullptr);
    if (!watched[0].revents)
        return false;
    forward_signals(launch);
    if (!launch->pid)
        return launch->interrupted;
    if (wait4(launch->pid, &launch->status, WNOHANG, &launch->usage) == 0)
        return false;
    launch->pid = 0;
    return true;
}

int launch_exit_status(const struct launch *launch)
{
    if (!WIFSIGNALED(launch->status))
        return WEXITSTATUS(launch->status);

    /* A shell aborts its loop on Ctrl-C only if the job was terminated by the signal. */
    int signal_number = WTERMSIG(launch->status);

    fflush(nullptr);
    prctl(PR_SET_DUMPABLE, 0); /* do not overwrite the command's core file */
    signal(signal_number, SIG_DFL);
    unblock_and_raise(signal_number);
    return LAUNCH_KILLED_BY_SIGNAL + signal_number;
}
