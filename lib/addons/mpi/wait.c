/* Waits for the other ranks, and detects one that does not have the add-on.
 *
 * Such a rank never joins the merge. A message cannot test for it, because the program might
 * receive that message. Instead each rank publishes a name in the launcher's name service. A rank
 * that waits looks up the name of the next rank; if that is absent, it publishes a second name,
 * which ends the wait of all ranks. Without a name service, the wait has a timeout. */
#include "mpi_add_on.h"
#include "util/run_identity.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

constexpr unsigned MIN_BACKOFF_US = 50;
constexpr unsigned MAX_BACKOFF_US = 1000;

constexpr double DEFAULT_TIMEOUT_SECONDS = 120;

/* The name service is one process. These bound its load at start-up and during a wait. */
constexpr int MAX_ANNOUNCED_RANKS = 4096;
constexpr double MIN_LOOKUP_INTERVAL_SECONDS = 1;
constexpr double LOOKUP_SECONDS_PER_RANK = 0.005;
/* The next rank may still be returning from MPI_Init at the first lookup. */
constexpr int MAX_MISSED_LOOKUPS = 2;

constexpr int ABANDONED = -1; /* stands for a rank in the second name */
constexpr size_t NAME_SIZE = RUN_STRING_SIZE + 32;

static struct {
    int rank, rank_count;
    struct run_identity run;
    bool is_announced, has_found_next, is_abandoned, has_all_ranks;
    int missed_lookup_count;
} state;

static char *format_name(char name[NAME_SIZE], int rank)
{
    snprintf(name, NAME_SIZE, "pmcapi-%s-%d", state.run.id, rank);
    return name;
}

static bool publish_name(int rank)
{
    char name[NAME_SIZE];

    return PMPI_Publish_name(format_name(name, rank), MPI_INFO_NULL, "1") == MPI_SUCCESS;
}

static bool has_name(int rank)
{
    char name[NAME_SIZE], port[MPI_MAX_PORT_NAME];

    return PMPI_Lookup_name(format_name(name, rank), MPI_INFO_NULL, port) == MPI_SUCCESS;
}

/* The launchers of MPICH and Open MPI have a name service. Others may block or print errors. */
static bool has_name_service(void)
{
    return secure_getenv("HYDI_CONTROL_FD") || secure_getenv("OMPI_COMM_WORLD_RANK");
}

void pmc__mpi_announce_rank(int rank, int rank_count)
{
    if (state.rank_count)
        return;
    state.rank = rank;
    state.rank_count = rank_count;
    if (rank_count == 1 || rank_count > MAX_ANNOUNCED_RANKS || !has_name_service())
        return;
    pmc__run_identify(&state.run);
    state.is_announced = publish_name(rank);
}

static double get_timeout_seconds(void)
{
    const char *value = secure_getenv("PMC_MPI_TIMEOUT");
    long seconds = value ? strtol(value, nullptr, 10) : 0;

    return seconds > 0 ? (double)seconds : state.is_announced ? 0 : DEFAULT_TIMEOUT_SECONDS;
}

static void abandon_merge(void)
{
    state.is_abandoned = true;
    if (state.is_announced)
        publish_name(ABANDONED);
}

static void check_next_rank(void)
{
    int next = (state.rank + 1) % state.rank_count;

    state.has_found_next = state.has_found_next || has_name(next);
    if (state.has_found_next || ++state.missed_lookup_count < MAX_MISSED_LOOKUPS)
        return;
    fprintf(stderr,
            "pmcapi: rank %d has not loaded libpmcapi_mpi, so each rank writes its own report\n",
            next);
    abandon_merge();
}

static void check_other_ranks(double waited_seconds)
{
    double timeout_seconds = get_timeout_seconds();

    state.is_abandoned = state.is_announced && has_name(ABANDONED);
    if (!state.is_abandoned && state.is_announced)
        check_next_rank();
    if (state.is_abandoned || timeout_seconds == 0 || waited_seconds < timeout_seconds)
        return;
    if (state.rank <= 1) /* rank 0 may be the one without the add-on */
        fprintf(stderr,
                "pmcapi: a rank has not loaded libpmcapi_mpi, or did not reach MPI_Finalize within "
                "%.0f s (PMC_MPI_TIMEOUT), so each rank writes its own report\n",
                timeout_seconds);
    abandon_merge();
}

void pmc__mpi_back_off(unsigned *poll_count)
{
    if (*poll_count >= MIN_BACKOFF_US)
        usleep(*poll_count);
    *poll_count += *poll_count < MAX_BACKOFF_US;
}

bool pmc__mpi_wait(int result, MPI_Request *request)
{
    double interval = MIN_LOOKUP_INTERVAL_SECONDS +
                      (state.is_announced ? LOOKUP_SECONDS_PER_RANK * state.rank_count : 0);
    double start = PMPI_Wtime(), last_check = start;
    int done = 0;

    for (unsigned poll_count = 0; result == MPI_SUCCESS && !done && !state.is_abandoned;) {
        pmc__mpi_back_off(&poll_count);
        result = PMPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (!done && !state.has_all_ranks && PMPI_Wtime() - last_check >= interval) {
            last_check = PMPI_Wtime();
            check_other_ranks(last_check - start);
        }
    }
    state.has_all_ranks |= done;
    return result == MPI_SUCCESS && done;
}

bool pmc__mpi_agree(MPI_Comm comm, bool is_true)
{
    static int local_value, all_values; /* an abandoned operation may access them later */
    MPI_Request request;

    local_value = is_true;
    int result = PMPI_Iallreduce(&local_value, &all_values, 1, MPI_INT, MPI_MIN, comm, &request);
    return pmc__mpi_wait(result, &request) && all_values;
}
