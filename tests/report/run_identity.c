/* Ranks and run identities, from the environments that launchers set. */
#include "util/run_identity.h"

#include "support/support.h"
#include "util/compiler.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* `variables` is a list of NAME=VALUE, with spaces between. */
static void set_variables(const char *variables)
{
    char *copy = strdup(variables);

    for (char *rest = copy, *value; (value = strsep(&rest, " ")) && *value;) {
        const char *name = strsep(&value, "=");
        setenv(name, value, 1);
    }
    free(copy);
}

static struct run_identity identify_with(const char *variables)
{
    struct run_identity run;

    clearenv();
    set_variables(variables);
    pmc__run_identify(&run);
    return run;
}

TEST(each_launcher_gives_the_rank)
{
    static const struct {
        const char *variables;
        int rank, rank_count;
    } cases[] = {
        {"", NO_RANK},
        {"PMI_RANK=2", 2},
        {"PMI_ID=2 PMI_PORT=a:1", 2},
        {"PALS_RANKID=0", 0},
        {"PMIX_RANK=2", 2},
        {"ALPS_APP_PE=2", 2},
        {"JSM_NAMESPACE_RANK=2 JSM_NAMESPACE_SIZE=3", 2, 3},
        {"MV2_COMM_WORLD_RANK=2 MV2_COMM_WORLD_SIZE=3", 2, 3},
        {"FLUX_TASK_RANK=2 FLUX_JOB_SIZE=3", 2, 3},
        {"PMIX_RANK=2 SLURM_PROCID=2 SLURM_STEP_NUM_TASKS=8", 2, 8},
        {"OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=8", 2,
         3},
        {"RANK=2 WORLD_SIZE=3 TORCHELASTIC_RUN_ID=none", 2, 3},
        {"RANK=2 WORLD_SIZE=3", NO_RANK},
        {"SLURM_PROCID=0", NO_RANK},
        {"PMIX_RANK=0 OMPI_APP_CTX_NUM_PROCS=1", NO_RANK}, /* Open MPI without mpiexec */
        {"PMI_RANK=3 PMI_SIZE=3", NO_RANK},
        {"PMI_RANK=2x", NO_RANK},
        {"PMI_RANK=99999999999", NO_RANK},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct run_identity run = identify_with(cases[i].variables);
        EXPECT(run.rank == cases[i].rank && run.rank_count == cases[i].rank_count,
               "%s: rank %d of %d", cases[i].variables, run.rank, run.rank_count);
    }
}

TEST(ranks_share_an_identity_and_runs_do_not)
{
    /* Two ranks of one run, and a rank of another. */
    static const char *const cases[][3] = {
        {"PMIX_RANK=0 PMIX_NAMESPACE=a", "PMIX_RANK=1 PMIX_NAMESPACE=a",
         "PMIX_RANK=0 PMIX_NAMESPACE=b"},
        {"PALS_RANKID=0 PALS_APID=a", "PALS_RANKID=1 PALS_APID=a PBS_JOBID=1",
         "PALS_RANKID=0 PALS_APID=b"},
        {"SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 SLURM_JOB_ID=1 SLURM_STEP_ID=11",
         "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_JOB_ID=1 SLURM_STEP_ID=11",
         "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 SLURM_JOB_ID=11 SLURM_STEP_ID=1"},
        {"PMI_RANK=0 PBS_JOBID=1.a", "PMI_RANK=1 PBS_JOBID=1.a", "PMI_RANK=0 PBS_JOBID=2.a"},
        {"PMC_RUN_ID=a", "PMC_RUN_ID=a PMIX_RANK=1 PMIX_NAMESPACE=b", ""},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct run_identity first = identify_with(cases[i][0]), second = identify_with(cases[i][1]);
        struct run_identity other = identify_with(cases[i][2]);
        ck_assert_str_eq(first.id, second.id);
        ck_assert_str_ne(first.id, other.id);
    }
    struct run_identity unknown = identify_with("PMI_RANK=1"),
                        unsafe = identify_with("PMC_RUN_ID=../\x1b");
    ck_assert_str_eq(unknown.id, "");
    ck_assert_str_eq(unsafe.id, "_.__");
}

TEST(a_child_inherits_the_run_until_a_launcher_starts_another)
{
    struct run_identity parent = identify_with("PMC_RUN_ID=parent"), run;
    int status;

    ck_assert(pmc__run_export(&parent, "run.json"));
    unsetenv("PMC_RUN_ID");
    pmc__run_identify(&run); /* as after exec */
    ck_assert(strcmp(run.id, "parent") == 0 && !run.is_child);
    ck_assert(pmc__run_shares_output(&run, "run.json") &&
              !pmc__run_shares_output(&run, "other.json"));
    if (fork() == 0) {
        pmc__run_identify(&run);
        _exit(strcmp(run.id, "parent") != 0 || !run.is_child);
    }
    ck_assert(wait(&status) > 0 && status == 0);
    set_variables("PMIX_RANK=0 PMIX_NAMESPACE=a");
    pmc__run_identify(&run);
    ck_assert(strcmp(run.id, "parent") != 0 && !pmc__run_shares_output(&run, "run.json"));
}
