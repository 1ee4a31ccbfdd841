/* Communication along a binomial tree, in ceil(log2 P) steps. MPI's own collectives cannot combine
 * data of varying size, and some of their implementations are linear in P.
 *
 * The subtree of a rank is a range of ranks that starts at it. All ranks make the same calls, even
 * after a failure, which is passed on as an empty message. */
#ifndef PMC_LIB_ADDONS_MPI_TREE_H
#define PMC_LIB_ADDONS_MPI_TREE_H

#include "mpi_add_on.h"

#include <stddef.h>

constexpr int MAX_CHILD_COUNT = 31;

struct tree {
    MPI_Comm comm;
    int rank, child_count;
    bool ok; /* false after a failure on this rank, or on one that it has received from */
};

struct buffer {
    char *data; /* from malloc(), or null after a failure */
    size_t length;
};

/* tree.c */

struct tree pmc__mpi_make_tree(MPI_Comm comm);

static inline int get_parent(const struct tree *tree)
{
    return tree->rank & (tree->rank - 1);
}

/* Child `index` has at most 2^index ranks in its subtree. */
static inline int get_child(const struct tree *tree, int index)
{
    return tree->rank + (1 << index);
}

/* Sets tree->ok to false if `memory` is null, and returns `memory`. */
void *pmc__mpi_check_memory(struct tree *tree, void *memory);

/* `length` is not 0, unless tree->ok is false. */
void pmc__mpi_send(struct tree *tree, int destination, const void *data, size_t length);

/* Fails if `expected_length` is neither 0 nor the length of the message. */
struct buffer pmc__mpi_receive(struct tree *tree, int source, size_t expected_length);

/* Replaces *buffer by that of rank 0. */
void pmc__mpi_broadcast(struct tree *tree, struct buffer *buffer);

/* Adds the data of each child's subtree to `data`, in the order of the ranks, and sends the result
 * to the parent. `data` has the same `length` on all ranks. */
void pmc__mpi_reduce(struct tree *tree, void *data, size_t length,
                     void (*add)(void *into, const void *from, const void *context),
                     const void *context);

/* Replaces each of `count` values by its sum over the lower ranks, plus an offset. For the first
 * `consecutive_count` values that is the sum of all earlier values of all ranks; for the rest, 0.
 */
void pmc__mpi_scan(struct tree *tree, uint64_t *values, size_t count, size_t consecutive_count);

/* Whether tree->ok is true on all ranks. It sets tree->ok to the result. */
bool pmc__mpi_agree_on_success(struct tree *tree);

/* clock.c */

/* Rank 0's CLOCK_MONOTONIC is the caller's plus `offset_ns`, to within `error_ns`. */
struct clock_offset {
    int64_t offset_ns, error_ns;
};

struct clock_offset pmc__mpi_measure_clock_offset(struct tree *tree);

/* output.c */

/* The parts of the merged report that one rank has rendered. */
struct pieces {
    char *data; /* the pieces, without gaps */
    size_t count;
    const uint64_t *lengths, *offsets; /* the offsets are in the file, and ascend */
};

/* Writes the report, whose size rank 0 passes, and delivers it. Returns the same on all ranks. On
 * rank 0, a failure sets *error unless it is one of memory or MPI. */
bool pmc__mpi_write_pieces(struct tree *tree, const struct pieces *pieces, uint64_t size,
                           const char **error);

#endif
