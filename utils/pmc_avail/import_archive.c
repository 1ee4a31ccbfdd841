/* Unpacks the vendor tables of a Linux source tarball with GNU tar. */
#include "pmc_avail/import.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static char *temp_directory;
static sigset_t original_mask;

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

void remove_unpacked_tables(void)
{
    enum { MAX_OPEN_DIRECTORIES = 8 };

    if (!temp_directory)
        return;
    nftw(temp_directory, remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
    free(temp_directory);
    temp_directory = nullptr;
    sigprocmask(SIG_SETMASK, &original_mask, nullptr);
}

/* Termination signals stay pending until the directory has been removed. */
static void create_temp_directory(void)
{
    const char *parent = getenv("TMPDIR");
    char *path = tool_format("%s/pmc-import-XXXXXX", parent && *parent ? parent : "/tmp");
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, &original_mask);
    if (!mkdtemp(path))
        tool_fail("cannot create the directory %s: %s", path, strerror(errno));
    temp_directory = path;
    atexit(remove_unpacked_tables);
}

const char *unpack_tables(const char *archive)
{
    posix_spawnattr_t attributes;
    pid_t child;
    int status;

    create_temp_directory();
    const char *const arguments[] = {
        "tar",           "--extract",       "--file",      archive,
        "--directory",   temp_directory,    "--transform", "s,.*pmu-events/arch/,,",
        "--force-local", "--no-same-owner", "--wildcards", "*pmu-events/arch/*",
        nullptr};
    setenv("XZ_OPT", "--threads=0", 0);
    signal(SIGCHLD, SIG_DFL);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &original_mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int error =
        posix_spawnp(&child, "tar", nullptr, &attributes, (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    if (error)
        tool_fail("cannot run tar to unpack %s: %s", archive, strerror(error));
    if (waitpid(child, &status, 0) != child || status != 0)
        tool_fail("%s: tar could not unpack tools/perf/pmu-events from it; give a tarball of "
                  "Linux's source, or the unpacked directory",
                  archive);
    return temp_directory;
}
