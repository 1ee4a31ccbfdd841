#include "program.h"

#include "common/tool.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <link.h>
#include <spawn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The first match applies. Intel MPI, MVAPICH and Cray MPICH have the MPICH ABI. */
static const struct {
    const char *pattern, *family;
} mpi_libraries[] = {
    {"libmpich.so*", "mpich"},      {"libmpi.so.12", "mpich"}, {"libmpi_*.so.12", "mpich"},
    {"libmpi.so.[24]0", "openmpi"}, {"libmpi.so*", ""},        {},
};

static bool is_executable_file(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* The result has a slash, so the dynamic loader does not search for it again. */
static char *find_executable(const char *command)
{
    if (strchr(command, '/'))
        return tool_format("%s", command);
    for (const char *start = getenv("PATH") ?: "/bin:/usr/bin", *end;; start = end + 1) {
        end = strchrnul(start, ':');
        char *path = end == start ? tool_format("./%s", command)
                                  : tool_format("%.*s/%s", (int)(end - start), start, command);
        if (is_executable_file(path) || !*end)
            return path;
        free(path);
    }
}

static enum program_kind read_program_kind(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;

    if (fd < 0)
        return PROGRAM_OTHER;
    bool is_native = read(fd, &header, sizeof header) == sizeof header &&
                     memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
                     header.e_phentsize == sizeof segment;
    enum program_kind kind = is_native ? PROGRAM_STATIC : PROGRAM_OTHER;
    for (size_t i = 0; kind == PROGRAM_STATIC && i < header.e_phnum; i++) {
        if (pread(fd, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) !=
            sizeof segment)
            kind = PROGRAM_OTHER;
        else if (segment.p_type == PT_INTERP)
            kind = PROGRAM_DYNAMIC;
    }
    close(fd);
    return kind;
}

static bool matches(const char *name, const char *pattern)
{
    return fnmatch(pattern, name, 0) == 0;
}

/* `line` is "\tNAME => PATH (ADDRESS)" or "\tPATH (ADDRESS)". */
static void add_library(struct program *program, char *line)
{
    char *address = strstr(line, " (0x"), *arrow = strstr(line, " => ");

    if (address)
        *address = '\0';
    if (arrow)
        *arrow = '\0';
    const char *first = line + strspn(line, "\t"), *name = basename(first);
    for (size_t i = 0; !program->mpi_family && mpi_libraries[i].pattern; i++)
        if (matches(name, mpi_libraries[i].pattern))
            program->mpi_family = mpi_libraries[i].family;
    program->has_openmp |=
        matches(name, "libgomp[.-]*") || matches(name, "libomp[.-]*") || matches(name, "libiomp5*");
    program->has_mpi_add_on |= matches(name, "libpmcapi_mpi*");
    program->has_markers |= matches(name, "libpmcapi.so*");
    if (address && !program->asan_runtime &&
        (matches(name, "libasan.so*") || matches(name, "libclang_rt.asan*")))
        program->asan_runtime = tool_format("%s", arrow ? arrow + strlen(" => ") : first);
}

/* Asks the dynamic loader, as ldd does, so that indirect dependencies are found too. */
static bool list_libraries(struct program *program, char *path)
{
    Dl_info loader;
    posix_spawn_file_actions_t actions;
    int pipe_fds[2];
    pid_t pid;

    if (!dladdr((void *)getauxval(AT_BASE), &loader) || pipe2(pipe_fds, O_CLOEXEC) != 0)
        return false;
    char *argv[] = {(char *)loader.dli_fname, (char[]){"--list"}, path, nullptr};
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, pipe_fds[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int error = posix_spawn(&pid, argv[0], &actions, nullptr, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(pipe_fds[1]);

    FILE *output = tool_check_alloc(fdopen(pipe_fds[0], "r"));
    char *line = nullptr;
    bool has_output = false;
    for (size_t capacity = 0; getline(&line, &capacity, output) > 0; has_output = true)
        add_library(program, line);
    fclose(output);
    free(line);
    if (!error)
        waitpid(pid, nullptr, 0);
    return has_output;
}

struct program inspect_program(const char *command)
{
    char *path = find_executable(command);
    struct program program = {.kind = read_program_kind(path)};

    if (program.kind == PROGRAM_DYNAMIC && !list_libraries(&program, path))
        program.kind = PROGRAM_OTHER;
    free(path);
    return program;
}
