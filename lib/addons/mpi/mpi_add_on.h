/* The interfaces between the files of libpmcapi_mpi. */
#ifndef PMC_LIB_ADDONS_MPI_ADD_ON_H
#define PMC_LIB_ADDONS_MPI_ADD_ON_H

#include <mpi.h>
#include <stdint.h>

/* Holds a handle of either MPI family, an int or a pointer. An add-on that was built for the other
 * family can therefore forward it unchanged. */
typedef intptr_t mpi_handle;

/* interpose.c */

/* The process's position in MPI_COMM_WORLD, after MPI_Init. */
extern struct mpi_world {
    int rank, size;
} pmc__mpi_world;

/* Returns the next definition of the MPI function `name`: that of another tool, or of MPI. If there
 * is none, the result is a function that returns an error. */
void *pmc__mpi_find_next(const char *name);

/* wrappers.c */

/* With RECORDING_DEFERRED, MPI calls become regions only after the program's first region. */
enum recording { RECORDING_OFF, RECORDING_DEFERRED, RECORDING_ON };

void pmc__mpi_set_recording(enum recording value);

/* session.c */

/* These bracket the part of the run in which MPI calls become regions. */
void pmc__mpi_start_session(void);
void pmc__mpi_end_session(void);

/* wait.c. The error handlers of MPI_COMM_WORLD and MPI_COMM_SELF must be MPI_ERRORS_RETURN. */

/* Lets the other ranks find out that this one has the add-on. Call it after MPI_Init. */
void pmc__mpi_announce_rank(int rank, int rank_count);

/* Call it before each poll, with a counter that starts at 0. MPI's blocking calls busy-wait, which
 * starves a working rank on the same core. */
void pmc__mpi_back_off(unsigned *poll_count);

/* Waits for `request`; `result` is the return value of the call that started it. Returns false if
 * it failed. The first request must be a collective operation of all ranks; that wait also fails if
 * some rank does not take part. */
bool pmc__mpi_wait(int result, MPI_Request *request);

/* Returns the logical AND of `is_true` over all ranks. */
bool pmc__mpi_agree(MPI_Comm comm, bool is_true);

/* merge.c */

void pmc__mpi_merge_ranks(int rank, int rank_count);

#endif
