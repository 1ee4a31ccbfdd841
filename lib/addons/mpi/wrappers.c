/* Defines MPI_name and PMPI_name for each row of functions.h.
 *
 * Fortran bindings call PMPI_name, and so does another PMPI tool that precedes this library. A tool
 * that follows it is called by MPI_name. Only a thread's outermost call becomes a region, so no
 * call is counted twice, and calls inside MPI itself are not counted. */
#include "bytes.h"
#include "parameters.h"
#include "requests.h"

#include <pmcapi/region.h>

/* The first two are also the indexes of a function's next definitions. */
enum call_state { STATE_IDLE, STATE_ENTERED_BY_PMPI, STATE_IN_CALL };

STATIC_TLS static enum call_state call_state;
static enum recording recording;

void pmc__mpi_set_recording(enum recording value)
{
    __atomic_store_n(&recording, value, __ATOMIC_RELEASE);
}

[[gnu::cold, gnu::noinline]] static bool start_deferred_recording(void)
{
    if (__atomic_load_n(&recording, __ATOMIC_RELAXED) == RECORDING_OFF || !pmc_region_is_in_use())
        return false;
    pmc__mpi_set_recording(RECORDING_ON);
    return true;
}

ALWAYS_INLINE bool should_record(enum call_state state)
{
    return likely(state != STATE_IN_CALL) &&
           (likely(__atomic_load_n(&recording, __ATOMIC_RELAXED) == RECORDING_ON) ||
            start_deferred_recording());
}

/* `name` is that of the PMPI function. */
[[gnu::cold, gnu::noinline]] static void *resolve_next(void **next, const char *name, size_t index)
{
    void *function = pmc__mpi_find_next(index == STATE_IDLE ? name + 1 : name);

    __atomic_store_n(&next[index], function, __ATOMIC_RELAXED);
    return function;
}

ALWAYS_INLINE void *get_next(void **next, const char *name, size_t index)
{
    void *function = __atomic_load_n(&next[index], __ATOMIC_RELAXED);

    return likely(function) ? function : resolve_next(next, name, index);
}

#define NO_BYTES ((struct bytes){})

#define REQUIRE_STATUS(status) \
    MPI_Status own_status;     \
    (status) = (status) == MPI_STATUS_IGNORE ? &own_status : (status)

#define BEGIN_COMPLETION(request_count, requests, statuses)        \
    [[gnu::cleanup(end_completion)]] struct completion completion; \
    (statuses) = pmc__mpi_begin_completion(&completion, request_count, requests, statuses)

#define MEASURE_COMPLETION(completed_count, indexes, statuses) \
    measure_completion(&completion, completed_count, indexes, statuses)

#define DEFINE_WRAPPERS(name, parameters, setup, measure)                                    \
    static void *next_##name[2];                                                             \
    static const char name_##name[] = "PMPI_" #name;                                         \
    typedef int name##_fn(DECLARE_PARAMETERS parameters);                                    \
    static int record_##name(DECLARE_PARAMETERS parameters)                                  \
    {                                                                                        \
        enum call_state state = call_state;                                                  \
        if (unlikely(!should_record(state)))                                                 \
            return ((name##_fn *)get_next(next_##name, name_##name, STATE_IDLE))(            \
                UNPACK parameters);                                                          \
        name##_fn *next = get_next(next_##name, name_##name, state);                         \
        call_state = STATE_IN_CALL;                                                          \
        pmc_region_begin_wait(name_##name + 1, PMC_WAIT_MPI);                                \
        setup;                                                                               \
        int result = next parameters;                                                        \
        struct bytes total = likely(result == MPI_SUCCESS) ? (measure) : NO_BYTES;           \
        pmc_region_end_wait(name_##name + 1, total.sent, total.received);                    \
        call_state = STATE_IDLE;                                                             \
        return result;                                                                       \
    }                                                                                        \
    [[gnu::alias("record_" #name)]] PMC_API name##_fn mpi_##name __asm__("MPI_" #name);      \
    PMC_API name##_fn pmpi_##name __asm__("PMPI_" #name);                                    \
    int pmpi_##name(DECLARE_PARAMETERS parameters)                                           \
    {                                                                                        \
        if (!should_record(call_state))                                                      \
            return ((name##_fn *)get_next(next_##name, name_##name, STATE_ENTERED_BY_PMPI))( \
                UNPACK parameters);                                                          \
        call_state = STATE_ENTERED_BY_PMPI;                                                  \
        return record_##name parameters;                                                     \
    }

#define CHECK_PROTOTYPE(name, parameters, setup, measure)                                      \
    static_assert(                                                                             \
        __builtin_types_compatible_p(typeof(PMPI_##name), int(DECLARE_PARAMETERS parameters)), \
        "functions.h and mpi.h disagree about MPI_" #name);

/* Expands the arguments before ACTION pastes them. */
#define WRAP(...) ACTION(__VA_ARGS__)

#define LARGE_COUNT 0
#define COUNTED_NAME(name) name
#define COUNT_TYPE int
#define DISPLACEMENT_TYPE int
#define COUNTS_MEMBER .counts
#include "expand.h"

#if MPI_VERSION >= 4
#define LARGE_COUNT 1
#define COUNTED_NAME(name) name##_c
#define COUNT_TYPE MPI_Count
#define DISPLACEMENT_TYPE MPI_Aint
#define COUNTS_MEMBER .large_counts
#include "expand.h"
#endif
