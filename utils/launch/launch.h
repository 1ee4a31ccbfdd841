/* Runs the command that a tool measures. Signals that the tool receives are forwarded to the
 * command, and the tool exits with the status of the command. Only for single-threaded tools. */
#ifndef PMC_UTILS_LAUNCH_H
#define PMC_UTILS_LAUNCH_H

#include <signal.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

/* The exit statuses of a shell. The signal number is added to the last one. */
enum { LAUNCH_CANNOT_RUN = 126, LAUNCH_NOT_FOUND = 127, LAUNCH_KILLED_BY_SIGNAL = 128 };

struct launch {
    pid_t pid;           /* of the running command; 0 if there is none */
    int status;          /* of the last command that ended, as wait() gives it */
    struct rusage usage; /* of that command and the children that it waited for */
    bool interrupted;    /* a termination signal arrived, so no further command may start */

    /* Private. The saved_ fields are restored in the child before exec. */
    int signal_fd;
    sigset_t saved_mask;
    struct sigaction saved_sigchld;
    struct rlimit saved_file_limit;
};

/* Call it once, before opening counters. Afterwards no signal that can be blocked terminates the
 * tool; launch_wait() handles them. Raises RLIMIT_NOFILE to the hard limit. */
void launch_init(struct launch *launch);

/* Returns 0 once the exec has succeeded, or prints the error and returns 126 or 127. It may be
 * called again after the command has exited. */
int launch_start(struct launch *launch, char *const argv[]);

/* Returns 0 if launch_start() would find `command`, or else fails in the same way. */
int launch_check(const char *command);

/* Whether a program of this name is on the PATH. Prints nothing. */
bool launch_exists(const char *command);

/* Whether `command` is a script, or a program that names fork() or a function of the exec family.
 */
bool launch_may_create_processes(const char *command);

/* Whether `command` is unreadable, or is set-user-ID or set-group-ID to another user or group. The
 * kernel removes the perf events of a process that executes such a program. */
bool launch_is_protected(const char *command);

/* Waits for at most `timeout_ns` (negative: no timeout), or until `fd` is readable (-1: none).
 * Returns true if the command has exited or, without a command, if the tool was interrupted. */
bool launch_wait(struct launch *launch, int fd, int64_t timeout_ns);

/* Returns the exit status of the last command, or 0 if none ran. If a signal killed the command,
 * flushes all streams and terminates the tool with the same signal. */
int launch_exit_status(const struct launch *launch);

#endif
