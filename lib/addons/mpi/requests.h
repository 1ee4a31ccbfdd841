/* Remembers the requests whose bytes are counted by a later call: receives at their completion,
 * and other persistent requests at each start. If memory runs out, those bytes are not counted. */
#ifndef PMC_LIB_ADDONS_MPI_REQUESTS_H
#define PMC_LIB_ADDONS_MPI_REQUESTS_H

#include "bytes.h"

constexpr int INLINE_REQUEST_COUNT = 32;

struct tracked_request {
    mpi_handle handle; /* 0 in an unused entry */
    bool is_receive;
    struct bytes start_bytes;
};

/* The state of one MPI_Wait or MPI_Test call. Its requests are out of the table during the call,
 * because MPI may give the handle of a completed request to another thread at once. */
struct completion {
    int request_count; /* 0 if no request is tracked */
    const MPI_Request *requests;
    struct tracked_request *tracked; /* parallel to `requests` */
    MPI_Status *allocated_statuses;
    struct tracked_request inline_tracked[INLINE_REQUEST_COUNT];
    MPI_Status inline_statuses[INLINE_REQUEST_COUNT];
};

/* Call it before recording begins, if several threads may be in MPI at once. */
void pmc__mpi_enable_request_locks(void);

/* These return zero bytes, which is what the call that created `request` transfers. */
struct bytes pmc__mpi_track_receive(MPI_Request request);
struct bytes pmc__mpi_track_persistent(MPI_Request request, struct bytes start_bytes);

void pmc__mpi_forget_request(const MPI_Request *request);
struct bytes pmc__mpi_measure_start(int request_count, const MPI_Request *requests);

/* Returns `statuses`, or an array of `request_count` if they are ignored but needed. */
MPI_Status *pmc__mpi_begin_completion(struct completion *completion, int request_count,
                                      const MPI_Request *requests, MPI_Status *statuses);

/* Returns the requests that still exist to the table. */
void pmc__mpi_restore_requests(struct completion *completion);

/* statuses[i] belongs to request indexes[i], or to request i if `indexes` is null. */
ALWAYS_INLINE struct bytes measure_completion(const struct completion *completion,
                                              int completed_count, const int *indexes,
                                              const MPI_Status *statuses)
{
    struct bytes total = {};

    for (int i = 0; completion->request_count && i < completed_count; i++)
        if (completion->tracked[indexes ? indexes[i] : i].is_receive)
            total.received += get_request_bytes(&statuses[i]);
    return total;
}

ALWAYS_INLINE void end_completion(struct completion *completion)
{
    if (completion->request_count)
        pmc__mpi_restore_requests(completion);
}

#endif
