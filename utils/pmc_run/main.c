/* pmc_run sets the environment for the add-ons that a program needs, and then executes it. */
#include "common/tool.h"
#include "launch/launch.h"
#include "program.h"
#include "util/outer_region.h"

#include <dlfcn.h>
#include <errno.h>
#include <getopt.h>
#include <pmcapi/base.h>
#include <string.h>
#include <unistd.h>

enum {
    OPTION_TRACE_LIMIT = 256,
    OPTION_INTERVAL,
    OPTION_ALL_THREADS,
    OPTION_MPI,
    OPTION_NO_OPENMP,
};

static const char help[] =
    "Usage: pmc_run [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "   or: mpiexec -n N pmc_run [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "Runs an unmodified program, measures its MPI calls and OpenMP constructs as\n"
    "regions, and writes one report for pmc_report.\n"
    "\n"
    "  -e, --events LIST       events, metrics and groups to count\n"
    "  -o, --output PATH       the report's file or directory (default: a new file)\n"
    "  -t, --trace             also record a timeline\n"
    "      --trace-limit MIB   the memory for that timeline; implies --trace\n"
    "      --interval SECONDS  also write the report at this interval\n"
    "      --all-threads       count every thread of the process in each region\n"
    "      --mpi FAMILY        mpich, openmpi or none (default: detected)\n"
    "      --no-openmp         do not measure OpenMP constructs\n"
    "  -v, --verbose           print the add-ons that are loaded\n"
    "  -h, --help\n"
    "  -V, --version\n";

static const struct option long_options[] = {
    {"events", required_argument, nullptr, 'e'},
    {"output", required_argument, nullptr, 'o'},
    {"trace", no_argument, nullptr, 't'},
    {"trace-limit", required_argument, nullptr, OPTION_TRACE_LIMIT},
    {"interval", required_argument, nullptr, OPTION_INTERVAL},
    {"all-threads", no_argument, nullptr, OPTION_ALL_THREADS},
    {"mpi", required_argument, nullptr, OPTION_MPI},
    {"no-openmp", no_argument, nullptr, OPTION_NO_OPENMP},
    {"verbose", no_argument, nullptr, 'v'},
    {"help", no_argument, nullptr, 'h'},
    {"version", no_argument, nullptr, 'V'},
    {},
};

struct options {
    char *events;
    const char *mpi; /* nullptr selects detection */
    bool skips_openmp, is_verbose;
};

static void set_variable(const char *name, const char *value)
{
    if (setenv(name, value, true) != 0)
        tool_fail("cannot set %s: %s", name, strerror(errno));
}

/* `names` ends with a null pointer. */
static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names;
}

#define IS_ONE_OF(name, ...) is_one_of(name, (const char *const[]){__VA_ARGS__, nullptr})

static void parse_option(struct options *options, int option, const char *argument)
{
    switch (option) {
    case 'e':
        tool_append_format(&options->events, "%s%s", options->events ? "," : "", argument);
        set_variable("PMC_EVENTS", options->events);
        break;
    case 'o':
        set_variable("PMC_OUTPUT", argument);
        break;
    case OPTION_TRACE_LIMIT:
        set_variable("PMC_TRACE_LIMIT", argument);
        [[fallthrough]];
    case 't':
        set_variable("PMC_TRACE", "1");
        break;
    case OPTION_INTERVAL:
        set_variable("PMC_INTERVAL", argument);
        break;
    case OPTION_ALL_THREADS:
        set_variable("PMC_SCOPE", "process");
        break;
    case OPTION_MPI:
        if (!IS_ONE_OF(argument, "mpich", "openmpi", "none"))
            tool_fail_usage("--mpi requires mpich, openmpi or none, not \"%s\"", argument);
        options->mpi = argument;
        break;
    case OPTION_NO_OPENMP:
        options->skips_openmp = true;
        break;
    case 'v':
        options->is_verbose = true;
        break;
    default:
        tool_handle_common_option(option, help);
    }
}

static void check_command(const char *command)
{
    if (!command)
        tool_fail_usage("COMMAND is missing");

    const char *name = basename(command);
    if (strncmp(name, "mpiexec", strlen("mpiexec")) == 0 ||
        strncmp(name, "mpirun", strlen("mpirun")) == 0 ||
        IS_ONE_OF(name, "srun", "aprun", "jsrun", "orterun", "prterun"))
        tool_fail_usage("%s must come first: %s [OPTION]... pmc_run COMMAND", name, name);
    int status = launch_check(command);
    if (status)
        exit(status);
    if (launch_is_protected(command))
        tool_warn("%s is set-user-ID, set-group-ID or unreadable, so it may not load the add-ons",
                  command);
}

/* A script or an interpreter loads its MPI later, so the launcher decides. */
static const char *select_mpi_family(const struct options *options, const struct program *program)
{
    if (program->has_mpi_add_on) /* a second one would measure each call again */
        return nullptr;
    if (options->mpi)
        return strcmp(options->mpi, "none") == 0 ? nullptr : options->mpi;
    if (program->mpi_family || program->has_openmp)
        return program->mpi_family;
    return getenv("OMPI_COMM_WORLD_RANK") ? "openmpi" : getenv("PMI_RANK") ? "mpich" : nullptr;
}

/* Returns the path that libpmcapi_NAME has if it is installed: beside libpmcapi. */
static char *get_add_on_path(const char *name)
{
    Dl_info library;
    char *path = dladdr(pmc_version(), &library) ? realpath(library.dli_fname, nullptr) : nullptr;

    if (!path)
        tool_fail("cannot find the directory of libpmcapi");
    *basename(path) = '\0';
    tool_append_format(&path, "libpmcapi_%s.so.0", name);
    return path;
}

static void append_add_on(char **preload, const char *name)
{
    char *path = get_add_on_path(name);

    if (access(path, R_OK) != 0)
        tool_fail("the program needs the add-on %s: %s%s", path, strerror(errno),
                  strcmp(name, "omp") == 0   ? ". Install it, or give --no-openmp"
                  : strcmp(name, "run") != 0 ? ". Install it, or give --mpi none"
                                             : "");
    if (strpbrk(path, " :"))
        tool_fail("LD_PRELOAD cannot hold %s, which has a space or a colon", path);
    tool_append_format(preload, "%s%s", **preload ? ":" : "", path);
    free(path);
}

static void set_environment(const struct options *options, const struct program *program,
                            const char *command)
{
    const char *family = select_mpi_family(options, program);
    const char *existing = getenv("LD_PRELOAD") ?: "";
    bool needs_outer_region = !program->has_markers && (family || program->kind == PROGRAM_DYNAMIC);
    /* ASan's runtime must be the first library. */
    char *preload =
        program->asan_runtime && !strstr(existing, program->asan_runtime)
            ? tool_format("%s%s%s", program->asan_runtime, *existing ? ":" : "", existing)
            : tool_format("%s", existing);

    if (family) {
        char *name = tool_format("mpi%s%s", *family ? "_" : "", family);
        append_add_on(&preload, name);
        free(name);
    } else if (needs_outer_region) {
        append_add_on(&preload, "run");
    }
    /* The OpenMP add-on has no effect until a runtime calls it, and one may be loaded later. */
    if (!options->skips_openmp)
        append_add_on(&preload, "omp");
    if (needs_outer_region)
        set_variable(family ? MPI_OUTER_REGION_VARIABLE : OUTER_REGION_VARIABLE, basename(command));
    if (options->is_verbose)
        tool_warn("LD_PRELOAD=%s", preload);
    if (*preload)
        set_variable("LD_PRELOAD", preload);
    free(preload);
}

int main(int argc, char **argv)
{
    struct options options = {};

    for (int option; (option = getopt_long(argc, argv, "+e:o:tvhV", long_options, nullptr)) != -1;)
        parse_option(&options, option, optarg);
    free(options.events);

    char **command = argv + optind;
    check_command(*command);
    struct program program = inspect_program(*command);
    if (program.kind == PROGRAM_STATIC)
        tool_warn("%s is linked statically, so only its own regions are measured", *command);
    else
        set_environment(&options, &program, *command);
    free(program.asan_runtime);
    execvp(*command, command);

    int error = errno;
    tool_warn("cannot run %s: %s", *command, strerror(error));
    return error == ENOENT ? LAUNCH_NOT_FOUND : LAUNCH_CANNOT_RUN;
}
