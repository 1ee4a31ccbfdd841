/* The module that takes checkpoints at fork and exec. It runs under Valgrind, in the command. */
#include "checkpoint.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPORT [[gnu::visibility("default")]]

enum { PATH_SIZE = PATH_MAX + 64 };

static char directory[PATH_MAX];
static pid_t known_pid; /* differs from getpid() in a child whose fork was not intercepted */
static bool is_forked;  /* this process has inherited counts */

/* The next definitions. They are looked up now, because dlsym() is not safe after a fork. */
static pid_t (*next_fork)(void);
static int (*next_execve)(const char *, char *const[], char *const[]);
static int (*next_execvpe)(const char *, char *const[], char *const[]);

[[gnu::constructor]] static void init_module(void)
{
    const char *value = getenv(CHECKPOINT_DIRECTORY_VARIABLE);

    if (value && strlen(value) < sizeof directory)
        stpcpy(directory, value);
    known_pid = getpid();
    *(void **)&next_fork = dlsym(RTLD_NEXT, "fork");
    *(void **)&next_execve = dlsym(RTLD_NEXT, "execve");
    *(void **)&next_execvpe = dlsym(RTLD_NEXT, "execvpe");
}

/* Stores the counts so far in a file, and its name in `path`, which is "" on failure. The helper
 * process has no exit signal, so the program's own handlers and wait() calls do not see it. */
static void take_checkpoint(char path[PATH_SIZE], const char *suffix)
{
    char helper_path[PATH_SIZE];
    long helper = *directory ? syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L) : -1;

    *path = '\0';
    if (helper == 0)
        _exit(0);
    if (helper < 0)
        return;
    while (syscall(SYS_wait4, helper, nullptr, __WALL, nullptr) < 0 && errno == EINTR)
        continue;
    snprintf(helper_path, sizeof helper_path, "%s/%ld.log", directory, helper);
    unlink(helper_path);
    snprintf(helper_path, sizeof helper_path, "%s/%ld.out", directory, helper);
    snprintf(path, PATH_SIZE, "%s/%d%s%.0ld", directory, (int)getpid(), suffix,
             strcmp(suffix, EXEC_SUFFIX) == 0 ? helper : 0);
    if (rename(helper_path, path) != 0)
        *path = '\0';
}

EXPORT pid_t fork(void)
{
    char path[PATH_SIZE];

    if (!next_fork) /* another library's constructor runs before this one's */
        init_module();
    pid_t pid = next_fork();
    if (pid == 0) {
        int saved_errno = errno;

        take_checkpoint(path, INHERITED_SUFFIX);
        known_pid = *path ? getpid() : 0;
        is_forked = true;
        errno = saved_errno;
    }
    return pid;
}

/* Valgrind also turns this into a fork. */
EXPORT pid_t vfork(void)
{
    return fork();
}

static int execute(bool searches_path, const char *file, char *const argv[], char *const envp[])
{
    char path[PATH_SIZE] = "";

    if (!next_execve)
        init_module();
    /* A shell tries each directory of PATH, and a checkpoint takes milliseconds. */
    if (getpid() == known_pid && (searches_path || access(file, X_OK) == 0))
        take_checkpoint(path, is_forked ? FIRST_EXEC_SUFFIX : EXEC_SUFFIX);
    int result = (searches_path ? next_execvpe : next_execve)(file, argv, envp);
    int saved_errno = errno;
    if (*path)
        unlink(path);
    errno = saved_errno;
    return result;
}

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    return execute(false, path, argv, envp);
}

EXPORT int execv(const char *path, char *const argv[])
{
    return execute(false, path, argv, environ);
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return execute(true, file, argv, envp);
}

EXPORT int execvp(const char *file, char *const argv[])
{
    return execute(true, file, argv, environ);
}

static int execute_list(bool searches_path, bool has_envp, const char *file, const char *first,
                        va_list arguments)
{
    size_t count = 0;
    va_list copy;

    va_copy(copy, arguments);
    for (const char *argument = first; argument; argument = va_arg(copy, const char *))
        count++;
    va_end(copy);
    char *argv[count + 1];
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(arguments, char *);
    return execute(searches_path, file, argv, has_envp ? va_arg(arguments, char **) : environ);
}

#define DEFINE_LIST_FUNCTION(name, searches_path, has_envp)                       \
    EXPORT int name(const char *file, const char *arg, ...)                       \
    {                                                                             \
        va_list arguments;                                                        \
        va_start(arguments, arg);                                                 \
        int result = execute_list(searches_path, has_envp, file, arg, arguments); \
        va_end(arguments);                                                        \
        return result;                                                            \
    }

DEFINE_LIST_FUNCTION(execl, false, false)
DEFINE_LIST_FUNCTION(execle, false, true)
DEFINE_LIST_FUNCTION(execlp, true, false)
