#include "util/run_identity.h"

#include "util/compiler.h"
#include "util/hash.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

/* Its value is "RANK:PID:OUTPUT_HASH:ID". */
#define PARENT_VARIABLE "PMC_PARENT_RUN"

constexpr int MAX_ANCESTOR_COUNT = 16;
constexpr size_t MAX_RUN_VARIABLES = 5;

/* The names of a launcher's environment variables. */
struct launcher {
    const char *rank, *size;
    const char *required; /* without this variable, `rank` does not denote a rank */
    /* Their values are equal on all ranks of a run, and differ between runs. */
    const char *run[MAX_RUN_VARIABLES];
};

/* Inner launchers come first: mpiexec may run in a step of the batch system. */
static const struct launcher launchers[] = {
    {"RANK", "WORLD_SIZE", "TORCHELASTIC_RUN_ID"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
     .run = {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"}},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", .run = {"MPIRUN_ID"}},
    {"PMI_RANK", "PMI_SIZE",
     .run = {"I_MPI_HYDRA_UUID", "PMI_JOBID", "PALS_APID", "ALPS_APP_ID", "FLUX_JOB_ID"}},
    {"PMI_ID", "PMI_SIZE", "PMI_PORT"},
    {"PALS_RANKID", "PMI_SIZE", .run = {"PALS_APID"}},
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", .run = {"PMIX_NAMESPACE", "LSB_JOBID"}},
    {"PMIX_RANK", "OMPI_APP_CTX_NUM_PROCS", .run = {"PMIX_NAMESPACE"}},
    {"ALPS_APP_PE", "PMI_SIZE", .run = {"ALPS_APP_ID"}},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", .run = {"FLUX_JOB_ID"}},
    /* The shell of a batch script has SLURM_PROCID too. */
    {"SLURM_PROCID",
     "SLURM_STEP_NUM_TASKS",
     "SLURM_STEP_NUM_TASKS",
     {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"}},
};

static const char *const job_variables[] = {"SLURM_JOB_ID", "PBS_JOBID",    "LSB_JOBID",
                                            "FLUX_JOB_ID",  "COBALT_JOBID", "JOB_ID"};

uint64_t pmc__make_unique_number(void)
{
    uint64_t number;
    struct timespec now;

    if (getrandom(&number, sizeof number, GRND_NONBLOCK) == sizeof number)
        return number;
    clock_gettime(CLOCK_REALTIME, &now);
    return hash_mix(hash_mix((uint64_t)getpid(), (uint64_t)now.tv_sec), (uint64_t)now.tv_nsec);
}

/* It is chosen at load time, so that children that are forked before any region share it. */
static uint64_t program_number;

[[gnu::constructor(101)]] static void choose_program_number(void)
{
    program_number = program_number ?: pmc__make_unique_number();
}

static uint64_t hash_string(uint64_t hash, const char *string)
{
    do
        hash = hash_mix(hash, (unsigned char)*string + 1U);
    while (*string++);
    return hash;
}

/* Returns nullptr if the variable is unset or empty. */
static const char *get_variable(const char *name)
{
    const char *value = name ? secure_getenv(name) : nullptr;

    return value && *value ? value : nullptr;
}

/* Returns -1 unless the value is a number from 0 to MAX_RANK_COUNT. */
static int get_number_variable(const char *name)
{
    const char *value = get_variable(name);
    char *end;
    long number = value ? strtol(value, &end, 10) : -1;

    return number >= 0 && number <= MAX_RANK_COUNT && !*end ? (int)number : -1;
}

/* Returns false if the environment is not that of `launcher`. An unknown size is 0. */
static bool read_rank(const struct launcher *launcher, int *rank, int *size)
{
    *rank = get_number_variable(launcher->rank);
    *size = get_variable(launcher->size) ? get_number_variable(launcher->size) : 0;
    return *rank >= 0 && *rank < (*size ?: MAX_RANK_COUNT) &&
           (!launcher->required || get_variable(launcher->required));
}

/* Returns nullptr unless the process is one of several ranks. */
static const struct launcher *find_launcher(struct run_identity *run)
{
    const struct launcher *found = launchers, *end = launchers + ARRAY_SIZE(launchers);
    int rank, size;

    while (found < end && !read_rank(found, &rank, &size))
        found++;
    if (found == end || size == 1)
        return nullptr;
    run->rank = rank;
    run->rank_count = size;
    /* For example, srun with PMIx gives the size only in Slurm's variable. */
    for (const struct launcher *other = found + 1; !run->rank_count && other < end; other++)
        if (read_rank(other, &rank, &size) && rank == run->rank && size > 1)
            run->rank_count = size;
    return found;
}

/* Reads the start of /proc/PID/NAME into `buffer`, null-terminated. Returns its length. */
static size_t read_process_file(long pid, const char *name, char *buffer, size_t size)
{
    snprintf(buffer, size, "/proc/%ld/%s", pid, name);
    int fd = open(buffer, O_RDONLY | O_CLOEXEC);
    ssize_t result = fd < 0 ? 0 : read(fd, buffer, size - 1);
    size_t length = result > 0 ? (size_t)result : 0;

    if (fd >= 0)
        close(fd);
    buffer[length] = '\0';
    return length;
}

/* Hydra, the mpiexec of MPICH, puts no identity in the environment. The ranks descend from its
 * proxies, whose arguments include the address of mpiexec. Returns the hash of that, or 0. */
static uint64_t hash_hydra_address(void)
{
    static const char option[] = "--control-port";
    char buffer[1024];
    long pid = getppid();

    for (int i = 0; i < MAX_ANCESTOR_COUNT && pid > 1; i++) {
        size_t length = read_process_file(pid, "cmdline", buffer, sizeof buffer);
        const char *match = memmem(buffer, length, option, sizeof option);
        if (match && strstr(buffer, "pmi_proxy"))
            return hash_string(0, match + sizeof option);
        read_process_file(pid, "status", buffer, sizeof buffer);
        match = strstr(buffer, "\nPPid:");
        pid = match ? strtol(match + strlen("\nPPid:"), nullptr, 10) : 0;
    }
    return 0;
}

static void set_launcher_id(struct run_identity *run, const struct launcher *launcher)
{
    uint64_t hash = strncmp(launcher->rank, "PMI_", strlen("PMI_")) == 0 ? hash_hydra_address() : 0;
    bool is_hydra = hash != 0;

    for (size_t i = 0; !is_hydra && i < MAX_RUN_VARIABLES; i++)
        if (get_variable(launcher->run[i]))
            hash = hash_string(hash, get_variable(launcher->run[i]));
    if (hash)
        snprintf(run->id, RUN_STRING_SIZE, "%016" PRIx64, hash);
    else if (*run->job)
        snprintf(run->id, RUN_STRING_SIZE, JOB_RUN_PREFIX "%.60s", run->job);
}

/* Copies `value`, which may be null, with "_" for each character that is unsafe in a file name. */
static void copy_id(char id[RUN_STRING_SIZE], const char *value)
{
    snprintf(id, RUN_STRING_SIZE, "%s", value ?: "");
    for (char *c = id; *c; c++)
        if (!(isascii(*c) && isalnum(*c)) && *c != '-' && (*c != '.' || c == id))
            *c = '_';
}

/* Returns false if no parent has exported a run, or if a launcher has since started another. */
static bool inherit_run(struct run_identity *run)
{
    enum { RANK, PID, OUTPUT_HASH, FIELD_COUNT };
    char *position = secure_getenv(PARENT_VARIABLE);
    long long fields[FIELD_COUNT];

    for (size_t i = 0; i < FIELD_COUNT; i++) {
        fields[i] = position ? strtoll(position, &position, 10) : 0;
        if (!position || *position++ != ':')
            return false;
    }
    if (fields[RANK] != run->rank || (*run->id && strcmp(run->id, position) != 0))
        return false;
    copy_id(run->id, position);
    run->is_child = fields[PID] != getpid();
    run->parent_output_hash = (uint32_t)fields[OUTPUT_HASH];
    return true;
}

void pmc__run_identify(struct run_identity *run)
{
    *run = (struct run_identity){.rank = NO_RANK};
    const struct launcher *launcher = find_launcher(run);

    for (size_t i = 0; !*run->job && i < ARRAY_SIZE(job_variables); i++)
        copy_id(run->job, get_variable(job_variables[i]));
    copy_id(run->id, get_variable("PMC_RUN_ID"));
    if (launcher && !*run->id)
        set_launcher_id(run, launcher);
    if (!inherit_run(run) && !launcher && !*run->id) {
        choose_program_number(); /* the caller may be an earlier constructor */
        snprintf(run->id, RUN_STRING_SIZE, "%016" PRIx64, program_number);
    }
}

static uint32_t hash_output_name(const char *output_name)
{
    return (uint32_t)hash_string(0, output_name) | 1;
}

bool pmc__run_shares_output(const struct run_identity *run, const char *output_name)
{
    return run->is_forked || run->parent_output_hash == hash_output_name(output_name);
}

/* The last environment that pmc__run_export() installed. It is never freed. */
struct environment {
    struct environment *previous;
    char entry[sizeof PARENT_VARIABLE + 3 * sizeof "-2147483648:" + RUN_STRING_SIZE];
    char *entries[];
};
static struct environment *exported_environment;

/* setenv() could free the array while another thread's getenv() reads it, so this installs a copy.
 */
bool pmc__run_export(const struct run_identity *run, const char *output_name)
{
    char **entries = environ;
    size_t count = 0;

    while (entries && entries[count])
        count++;
    struct environment *copy = calloc(1, sizeof *copy + (count + 2) * sizeof(char *));
    if (!copy)
        return false;
    snprintf(copy->entry, sizeof copy->entry, PARENT_VARIABLE "=%d:%d:%" PRIu32 ":%s", run->rank,
             (int)getpid(), hash_output_name(output_name), run->id);

    char **end = copy->entries;
    for (size_t i = 0; i < count && entries[i]; i++)
        if (strncmp(entries[i], PARENT_VARIABLE "=", sizeof PARENT_VARIABLE) != 0)
            *end++ = entries[i];
    *end = copy->entry;
    copy->previous = __atomic_exchange_n(&exported_environment, copy, __ATOMIC_RELAXED);
    __atomic_store_n(&environ, copy->entries, __ATOMIC_RELEASE);
    return true;
}
