#include "tree.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

constexpr int TREE_TAG = 1;

struct tree pmc__mpi_make_tree(MPI_Comm comm)
{
    struct tree tree = {.comm = comm, .ok = true};
    int size;

    PMPI_Comm_rank(comm, &tree.rank);
    PMPI_Comm_size(comm, &size);
    while (!(tree.rank >> tree.child_count & 1) && get_child(&tree, tree.child_count) < size)
        tree.child_count++;
    return tree;
}

void *pmc__mpi_check_memory(struct tree *tree, void *memory)
{
    tree->ok &= memory != nullptr;
    return memory;
}

/* A synchronous send keeps a rank from running ahead of its parent. */
void pmc__mpi_send(struct tree *tree, int destination, const void *data, size_t length)
{
    MPI_Request request;

    tree->ok &= length <= INT_MAX;
    int result = PMPI_Issend(data, tree->ok ? (int)length : 0, MPI_BYTE, destination, TREE_TAG,
                             tree->comm, &request);
    tree->ok &= pmc__mpi_wait(result, &request);
}

static int probe_length(const struct tree *tree, int source)
{
    MPI_Status status;
    int has_message = 0, length = 0;

    for (unsigned poll_count = 0; !has_message; pmc__mpi_back_off(&poll_count))
        if (PMPI_Iprobe(source, TREE_TAG, tree->comm, &has_message, &status) != MPI_SUCCESS)
            return 0;
    PMPI_Get_count(&status, MPI_BYTE, &length);
    return length;
}

/* Without memory, the message is truncated to nothing, so that its sender can continue. */
struct buffer pmc__mpi_receive(struct tree *tree, int source, size_t expected_length)
{
    int length = probe_length(tree, source);
    char *data = length > 0 ? malloc((size_t)length) : nullptr;
    MPI_Request request;
    int result =
        PMPI_Irecv(data, data ? length : 0, MPI_BYTE, source, TREE_TAG, tree->comm, &request);

    tree->ok &= pmc__mpi_wait(result, &request) && data &&
                (expected_length == 0 || expected_length == (size_t)length);
    if (tree->ok)
        return (struct buffer){data, (size_t)length};
    free(data);
    return (struct buffer){};
}

void pmc__mpi_broadcast(struct tree *tree, struct buffer *buffer)
{
    if (tree->rank != 0) {
        free(buffer->data);
        *buffer = pmc__mpi_receive(tree, get_parent(tree), 0);
    }
    for (int i = tree->child_count; i--;)
        pmc__mpi_send(tree, get_child(tree, i), buffer->data, buffer->length);
}

void pmc__mpi_reduce(struct tree *tree, void *data, size_t length,
                     void (*add)(void *into, const void *from, const void *context),
                     const void *context)
{
    for (int i = 0; i < tree->child_count; i++) {
        struct buffer received = pmc__mpi_receive(tree, get_child(tree, i), length);
        if (tree->ok)
            add(data, received.data, context);
        free(received.data);
    }
    if (tree->rank != 0)
        pmc__mpi_send(tree, get_parent(tree), data, length);
}

/* Replaces `sums`, those of a subtree, by those of the ranks before it, and adds them to `total`.
 */
static void exchange_sums(uint64_t *total, uint64_t *sums, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t preceding = total[i];
        total[i] += sums[i];
        sums[i] = preceding;
    }
}

/* Replaces `values`, the sums of the caller's subtree, by the result for the caller. */
static void receive_scan_result(struct tree *tree, uint64_t *values, size_t count,
                                size_t consecutive_count)
{
    size_t length = count * sizeof *values;

    if (tree->rank == 0) {
        uint64_t offset = 0;
        for (size_t i = 0; tree->ok && i < count; i++)
            if (i < consecutive_count)
                exchange_sums(&offset, &values[i], 1);
            else
                values[i] = 0;
        return;
    }
    pmc__mpi_send(tree, get_parent(tree), values, length);
    struct buffer received = pmc__mpi_receive(tree, get_parent(tree), length);
    if (received.data)
        memcpy(values, received.data, length);
    free(received.data);
}

void pmc__mpi_scan(struct tree *tree, uint64_t *values, size_t count, size_t consecutive_count)
{
    uint64_t *children[MAX_CHILD_COUNT] = {};
    size_t length = count * sizeof *values;

    for (int c = 0; c < tree->child_count; c++) {
        children[c] = (void *)pmc__mpi_receive(tree, get_child(tree, c), length).data;
        if (children[c])
            exchange_sums(values, children[c], count);
    }
    receive_scan_result(tree, values, count, consecutive_count);
    for (int c = tree->child_count; c--;) {
        for (size_t i = 0; tree->ok && children[c] && i < count; i++)
            children[c][i] += values[i];
        pmc__mpi_send(tree, get_child(tree, c), children[c], length);
        free(children[c]);
    }
}

bool pmc__mpi_agree_on_success(struct tree *tree)
{
    return tree->ok = pmc__mpi_agree(tree->comm, tree->ok);
}
