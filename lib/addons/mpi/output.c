/* Writes the ranks' pieces of the merged report to one file.
 *
 * A small report is gathered along the tree, in windows of a fixed size. A large one is written to
 * a temporary file with one collective MPI-IO call. If that fails, or not all ranks can see the
 * file, it is gathered too. */
#include "tree.h"
#include "util/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pmcapi/region.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

constexpr uint64_t WINDOW_SIZE = 4 << 20;
/* MPI-IO has many blocking steps of its own, which take longer than a few windows. */
constexpr uint64_t MIN_COLLECTIVE_SIZE = 4 * WINDOW_SIZE;

/* A message is a sequence of these, each followed by its bytes. */
struct segment {
    uint32_t offset, length; /* in the window */
};

static void append_bytes(struct tree *tree, struct buffer *message, const void *data, size_t length)
{
    char *grown = tree->ok && length ? realloc(message->data, message->length + length) : nullptr;

    if (length && pmc__mpi_check_memory(tree, grown)) {
        memcpy(grown + message->length, data, length);
        *message = (struct buffer){grown, message->length + length};
    }
}

/* The first segment is empty, because an empty message means a failure. */
static struct buffer pack_segments(struct tree *tree, const struct pieces *pieces,
                                   uint64_t window_start, uint64_t window_end)
{
    struct buffer message = {};
    const char *data = pieces->data;

    append_bytes(tree, &message, &(struct segment){}, sizeof(struct segment));
    for (size_t i = 0; i < pieces->count; data += pieces->lengths[i++]) {
        uint64_t start = MAX(window_start, pieces->offsets[i]);
        uint64_t end = MIN(window_end, pieces->offsets[i] + pieces->lengths[i]);
        if (start >= end)
            continue;
        struct segment segment = {(uint32_t)(start - window_start), (uint32_t)(end - start)};
        append_bytes(tree, &message, &segment, sizeof segment);
        append_bytes(tree, &message, data + (start - pieces->offsets[i]), segment.length);
    }
    return message;
}

static void unpack_segments(struct buffer message, char *window)
{
    struct segment segment;

    for (size_t i = 0; i < message.length; i += sizeof segment + segment.length) {
        memcpy(&segment, message.data + i, sizeof segment);
        memcpy(window + segment.offset, message.data + i + sizeof segment, segment.length);
    }
}

/* Returns `length` bytes of the report on rank 0, unless that fails. The caller frees them. */
static char *gather_window(struct tree *tree, const struct pieces *pieces, uint64_t start,
                           size_t length)
{
    struct buffer message = pack_segments(tree, pieces, start, start + length);
    char *window = nullptr;

    for (int i = 0; i < tree->child_count; i++) {
        struct buffer received = pmc__mpi_receive(tree, get_child(tree, i), 0);
        append_bytes(tree, &message, received.data, received.length);
        free(received.data);
    }
    if (tree->rank != 0)
        pmc__mpi_send(tree, get_parent(tree), message.data, message.length);
    else if (tree->ok && (window = pmc__mpi_check_memory(tree, malloc(length))))
        unpack_segments(message, window);
    free(message.data);
    return window;
}

static void check_delivery(struct tree *tree, int result, const char **error)
{
    if (result < 0) {
        tree->ok = false;
        *error = pmc_last_error();
    }
}

static void check_errno(struct tree *tree, int number, const char **error)
{
    if (number) {
        tree->ok = false;
        *error = strerror(number);
    }
}

static bool create_file_type(const struct pieces *pieces, MPI_Datatype *type, int *size)
{
    int *lengths = calloc(pieces->count, sizeof *lengths), count = 0;
    MPI_Aint *offsets = calloc(pieces->count, sizeof *offsets);
    bool ok = lengths && offsets;

    *size = 0;
    for (size_t i = 0; ok && i < pieces->count; i++) {
        if (pieces->lengths[i] == 0)
            continue;
        ok = !__builtin_add_overflow(*size, pieces->lengths[i], size) &&
             !__builtin_add_overflow(pieces->offsets[i], 0, &offsets[count]);
        lengths[count++] = (int)pieces->lengths[i];
    }
    ok = ok && PMPI_Type_create_hindexed(count, lengths, offsets, MPI_BYTE, type) == MPI_SUCCESS &&
         PMPI_Type_commit(type) == MPI_SUCCESS;
    free(lengths);
    free(offsets);
    return ok;
}

static bool write_through_view(MPI_Comm comm, const char *path, const char *data, int size,
                               MPI_Datatype type)
{
    MPI_File file;
    MPI_Status status;
    int written = 0;

    PMPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    if (!pmc__mpi_agree(comm, PMPI_File_open(comm, path, MPI_MODE_RDWR, MPI_INFO_NULL, &file) ==
                                  MPI_SUCCESS))
        return false;
    bool ok = pmc__mpi_agree(comm, PMPI_File_set_view(file, 0, MPI_BYTE, type, "native",
                                                      MPI_INFO_NULL) == MPI_SUCCESS) &&
              PMPI_File_write_all(file, data, size, MPI_BYTE, &status) == MPI_SUCCESS &&
              PMPI_Get_count(&status, MPI_BYTE, &written) == MPI_SUCCESS && written == size;
    ok &= PMPI_File_sync(file) == MPI_SUCCESS;
    ok &= PMPI_File_close(&file) == MPI_SUCCESS;
    return pmc__mpi_agree(comm, ok);
}

/* The name of the temporary file is unique, so a rank that finds it shares the file system. */
static bool write_collectively(const struct tree *tree, const struct pieces *pieces,
                               const char *path)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    int size = 0;
    bool ok = pmc__mpi_agree(tree->comm,
                             access(path, W_OK) == 0 && create_file_type(pieces, &type, &size)) &&
              write_through_view(tree->comm, path, pieces->data, size, type);

    if (type != MPI_DATATYPE_NULL)
        PMPI_Type_free(&type);
    return ok;
}

/* Returns the descriptor of the temporary file. It reserves the space, because some MPI-IO
 * implementations do not report a full disk. */
static int create_file(struct tree *tree, struct buffer *path, uint64_t size, const char **error)
{
    check_delivery(tree, pmc_region_create_file(&path->data), error);
    if (!path->data)
        return -1;
    path->length = strlen(path->data) + 1;

    int fd = open(path->data, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || (fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)size) != 0 &&
                   (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)))
        check_errno(tree, errno, error);
    return fd;
}

static void write_large_report(struct tree *tree, const struct pieces *pieces, uint64_t size,
                               const char **error)
{
    struct buffer path = {};
    int fd = tree->rank == 0 ? create_file(tree, &path, size, error) : -1;

    /* The other ranks need the path only for MPI-IO. */
    bool is_collective = size > MIN_COLLECTIVE_SIZE;
    if (is_collective)
        pmc__mpi_broadcast(tree, &path);
    bool needs_gather = pmc__mpi_agree_on_success(tree) &&
                        (!is_collective || !write_collectively(tree, pieces, path.data));
    for (uint64_t start = 0; needs_gather && start < size; start += WINDOW_SIZE) {
        size_t length = (size_t)MIN(WINDOW_SIZE, size - start);
        char *window = gather_window(tree, pieces, start, length);
        if (window)
            check_errno(tree, pmc__write_all(fd, window, length, 0), error);
        free(window);
    }
    if (fd >= 0) {
        check_errno(tree, fdatasync(fd) != 0 && errno != EINVAL ? errno : 0, error);
        check_errno(tree, close(fd) != 0 ? errno : 0, error);
    }
    if (tree->rank == 0 && tree->ok)
        check_delivery(tree, pmc_region_deliver_file(path.data), error);
    else if (tree->rank == 0 && path.data)
        unlink(path.data);
    free(path.data);
}

bool pmc__mpi_write_pieces(struct tree *tree, const struct pieces *pieces, uint64_t size,
                           const char **error)
{
    MPI_Request request;
    int result = PMPI_Ibcast(&size, 1, MPI_UINT64_T, 0, tree->comm, &request);

    tree->ok &= pmc__mpi_wait(result, &request);
    if (!pmc__mpi_agree_on_success(tree))
        return false;
    if (size > WINDOW_SIZE) {
        write_large_report(tree, pieces, size, error);
    } else {
        char *json = gather_window(tree, pieces, 0, (size_t)size);
        if (json)
            check_delivery(tree, pmc_region_deliver(json, (size_t)size), error);
        free(json);
    }
    return pmc__mpi_agree_on_success(tree);
}
