/* libpmcapi_mpi interposes MPI_Init, MPI_Abort and MPI_Finalize, in C and in Fortran. A Fortran
 * binding may or may not call the C function, so each action runs only once. */
#include "mpi_add_on.h"

#include <dlfcn.h>
#include <pmcapi/region.h>
#include <stdio.h>
#include <string.h>

constexpr size_t MAX_VERSION_LENGTH = 8192; /* of any MPI implementation */

#ifdef OPEN_MPI
constexpr bool IS_BUILT_FOR_OPEN_MPI = true;
#else
constexpr bool IS_BUILT_FOR_OPEN_MPI = false;
#endif

struct mpi_world pmc__mpi_world;

/* A region that ends before MPI_Init must not create a checkpoint file on every rank. */
[[gnu::constructor]] static void declare_merge(void)
{
    pmc_region_expect_merge(-1, 0);
}

/* Open MPI and the MPICH family have incompatible handle types, and a mismatch would crash. */
static bool check_mpi_family(bool should_warn)
{
    static char version[MAX_VERSION_LENGTH + MPI_MAX_LIBRARY_VERSION_STRING];
    int length;

    PMPI_Get_library_version(version, &length);
    bool is_open_mpi = strstr(version, "Open MPI") != nullptr;
    if (is_open_mpi != IS_BUILT_FOR_OPEN_MPI && should_warn)
        fprintf(stderr,
                "pmcapi: this libpmcapi_mpi was built for another MPI, so MPI calls are not "
                "measured and each rank writes its own report; use libpmcapi_mpi_%s\n",
                is_open_mpi ? "openmpi" : "mpich");
    return is_open_mpi == IS_BUILT_FOR_OPEN_MPI;
}

/* Calls `action` with MPI errors returned instead of fatal. */
static void run_with_errors_returned(void (*action)(int rank, int rank_count))
{
    MPI_Errhandler world_handler, self_handler;
    int rank, rank_count;

    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    PMPI_Comm_get_errhandler(MPI_COMM_WORLD, &world_handler);
    PMPI_Comm_get_errhandler(MPI_COMM_SELF, &self_handler);
    PMPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    PMPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    action(rank, rank_count);
    PMPI_Comm_set_errhandler(MPI_COMM_WORLD, world_handler);
    PMPI_Comm_set_errhandler(MPI_COMM_SELF, self_handler);
    PMPI_Errhandler_free(&world_handler);
    PMPI_Errhandler_free(&self_handler);
}

/* Returns true for the first call with `has_run` between MPI_Init and MPI_Finalize. */
static bool is_first_call(bool *has_run)
{
    int initialized = 0, finalized = 0;

    PMPI_Initialized(&initialized);
    PMPI_Finalized(&finalized);
    if (*has_run || !initialized || finalized)
        return false;
    return *has_run = true;
}

static void register_rank(int rank, int rank_count)
{
    pmc__mpi_world = (struct mpi_world){rank, rank_count};
    pmc_region_expect_merge(rank, rank_count);
    pmc__mpi_announce_rank(rank, rank_count);
}

static void handle_init(void)
{
    static bool has_run;

    if (!is_first_call(&has_run) || !check_mpi_family(false))
        return;
    run_with_errors_returned(register_rank);
    pmc__mpi_start_session();
}

static void handle_abort(void)
{
    static bool has_run;

    if (!__atomic_exchange_n(&has_run, true, __ATOMIC_RELAXED))
        pmc_region_abort();
}

/* The program has finished communicating, so the merge can use MPI_COMM_WORLD. */
static void handle_finalize(void)
{
    static bool has_run;

    handle_init(); /* in case another library intercepted MPI_Init */
    if (!is_first_call(&has_run) || !check_mpi_family(true))
        return;
    pmc__mpi_end_session();
    run_with_errors_returned(pmc__mpi_merge_ranks);
}

static int fail_unsupported(void)
{
    return MPI_ERR_UNSUPPORTED_OPERATION;
}

void *pmc__mpi_find_next(const char *name)
{
    return dlsym(RTLD_NEXT, name) ?: (void *)fail_unsupported;
}

#define FIND_NEXT(name) ((typeof(&(name)))pmc__mpi_find_next(#name))

/* A tool that precedes this library calls the PMPI functions. */
#define DEFINE_C_FUNCTIONS(prefix)                                                           \
    PMC_API int prefix##_Init(int *argc, char ***argv)                                       \
    {                                                                                        \
        int result = FIND_NEXT(prefix##_Init)(argc, argv);                                   \
        handle_init();                                                                       \
        return result;                                                                       \
    }                                                                                        \
    PMC_API int prefix##_Init_thread(int *argc, char ***argv, int required, int *provided)   \
    {                                                                                        \
        int result = FIND_NEXT(prefix##_Init_thread)(argc, argv, required, provided);        \
        handle_init();                                                                       \
        return result;                                                                       \
    }                                                                                        \
    PMC_API int prefix##_Finalize(void)                                                      \
    {                                                                                        \
        handle_finalize();                                                                   \
        return FIND_NEXT(prefix##_Finalize)();                                               \
    }                                                                                        \
    PMC_API int prefix##_abort_job(mpi_handle comm, int code) __asm__(#prefix "_Abort");     \
    int prefix##_abort_job(mpi_handle comm, int code)                                        \
    {                                                                                        \
        handle_abort();                                                                      \
        return ((int (*)(mpi_handle, int))pmc__mpi_find_next(#prefix "_Abort"))(comm, code); \
    }

DEFINE_C_FUNCTIONS(MPI)
DEFINE_C_FUNCTIONS(PMPI)

/* With mpi_f08, `error` is optional and may be null. */
static void set_error(MPI_Fint *error, int result)
{
    if (error)
        *error = result;
}

static void init_from_fortran(const char *name, MPI_Fint *error)
{
    void (*next)(MPI_Fint *) = dlsym(RTLD_NEXT, name);

    if (next)
        next(error);
    else
        set_error(error, PMPI_Init(nullptr, nullptr));
    handle_init();
}

static void init_thread_from_fortran(const char *name, MPI_Fint *required, MPI_Fint *provided,
                                     MPI_Fint *error)
{
    void (*next)(MPI_Fint *, MPI_Fint *, MPI_Fint *) = dlsym(RTLD_NEXT, name);

    if (next)
        next(required, provided, error);
    else
        set_error(error, PMPI_Init_thread(nullptr, nullptr, *required, provided));
    handle_init();
}

static void abort_from_fortran(const char *name, MPI_Fint *communicator, MPI_Fint *code,
                               MPI_Fint *error)
{
    void (*next)(MPI_Fint *, MPI_Fint *, MPI_Fint *) = dlsym(RTLD_NEXT, name);

    handle_abort();
    if (next)
        next(communicator, code, error);
    else
        set_error(error, PMPI_abort_job((mpi_handle)MPI_COMM_WORLD, *code));
}

static void finalize_from_fortran(const char *name, MPI_Fint *error)
{
    void (*next)(MPI_Fint *) = dlsym(RTLD_NEXT, name);

    handle_finalize();
    if (next)
        next(error);
    else
        set_error(error, PMPI_Finalize());
}

#define DEFINE_WITH_1_ARGUMENT(name, function) \
    PMC_API void name(MPI_Fint *error);        \
    void name(MPI_Fint *error)                 \
    {                                          \
        function(#name, error);                \
    }

#define DEFINE_WITH_3_ARGUMENTS(name, function)                            \
    PMC_API void name(MPI_Fint *first, MPI_Fint *second, MPI_Fint *error); \
    void name(MPI_Fint *first, MPI_Fint *second, MPI_Fint *error)          \
    {                                                                      \
        function(#name, first, second, error);                             \
    }

/* Defines each symbol that Fortran compilers use for a subroutine. */
/* clang-format off */
#define DEFINE_FORTRAN(DEFINE, name, upper_case_name, function) \
    DEFINE(name, function)                                      \
    DEFINE(name##_, function)                                   \
    DEFINE(name##__, function)                                  \
    DEFINE(name##_f08_, function)                               \
    DEFINE(upper_case_name, function)
/* clang-format on */

DEFINE_FORTRAN(DEFINE_WITH_1_ARGUMENT, mpi_init, MPI_INIT, init_from_fortran)
DEFINE_FORTRAN(DEFINE_WITH_3_ARGUMENTS, mpi_init_thread, MPI_INIT_THREAD, init_thread_from_fortran)
DEFINE_FORTRAN(DEFINE_WITH_3_ARGUMENTS, mpi_abort, MPI_ABORT, abort_from_fortran)
DEFINE_FORTRAN(DEFINE_WITH_1_ARGUMENT, mpi_finalize, MPI_FINALIZE, finalize_from_fortran)
