#include "util/owned_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Markers are beyond the end of any sysfs file, and below the maximum offset of every file system.
 */
constexpr unsigned FIRST_MARKER = 1U << 30;

int pmc__owned_file_open(struct owned_file *file, const char *path)
{
    static unsigned open_count;
    off_t marker =
        FIRST_MARKER + __atomic_fetch_add(&open_count, 1, __ATOMIC_RELAXED) % FIRST_MARKER;
    struct stat64 status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    *file = (struct owned_file){};
    if (fd < 0)
        return -errno;
    if (fstat64(fd, &status) != 0 || lseek(fd, marker, SEEK_SET) < 0) {
        int error = errno;

        close(fd);
        return -error;
    }
    *file = (struct owned_file){fd, status.st_dev, status.st_ino, marker};
    return 0;
}

static bool has_same_inode(const struct owned_file *file)
{
    struct stat64 status;

    return file->marker && fstat64(file->fd, &status) == 0 && status.st_dev == file->device &&
           status.st_ino == file->inode;
}

bool pmc__owned_file_is_open(const struct owned_file *file)
{
    return has_same_inode(file) && lseek(file->fd, 0, SEEK_CUR) == file->marker;
}

/* Another open of the same inode has the same contents, and pread() does not affect its owner, so
 * the marker is not checked. */
ssize_t pmc__owned_file_read(const struct owned_file *file, void *buffer, size_t size, off_t offset)
{
    return has_same_inode(file) ? pread(file->fd, buffer, size, offset) : -1;
}

void pmc__owned_file_close(struct owned_file *file)
{
    if (pmc__owned_file_is_open(file))
        close(file->fd);
    *file = (struct owned_file){};
}
