/* Replaces an output file atomically, unless it belongs to another process.
 *
 * A file is another's if it has changed since pmc__output_file_init(), or if it is locked. A writer
 * keeps an flock() on its file for as long as it lives. The lock is held by a mapping, which is
 * never accessed, and not by a descriptor, which the program could close or pass to a child. */
#include "util/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr int MAX_LINK_COUNT = 40;
constexpr int MAX_NAME_ATTEMPTS = 8;
constexpr int OPEN_FLAGS = O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_NOFOLLOW;
constexpr size_t TEMP_NAME_SIZE = sizeof ".pmcapi-4294967295.tmp";

static char *append_number(char *end, uint32_t number)
{
    if (number >= 10)
        end = append_number(end, number / 10);
    *end++ = (char)('0' + number % 10);
    return end;
}

/* Selects STEM.PID.EXTENSION, and after that STEM.PID-RANDOM.EXTENSION. */
static void divert_path(struct output_file *file)
{
    char *end = file->path + file->stem_length;

    if (file->has_pid_suffix) {
        end = append_number(stpcpy(end, "-"), (uint32_t)pmc__make_unique_number());
    } else {
        end = append_number(stpcpy(end, "."), (uint32_t)getpid());
        file->stem_length = (size_t)(end - file->path);
    }
    stpcpy(end, file->extension);
    file->has_pid_suffix = file->was_diverted = true;
    file->is_written = false;
    file->expected = (struct stat){};
}

static void make_directories(char *path)
{
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (access(path, F_OK) != 0)
            mkdir(path, 0777);
        *slash = '/';
    }
}

/* Sets file->temp_path to the directory of file->target, and returns its end. */
static char *copy_directory(struct output_file *file)
{
    char *end =
        mempcpy(file->temp_path, file->target, (size_t)(basename(file->target) - file->target));

    *end = '\0';
    return end;
}

/* The kernel's protected_symlinks rule: in a directory such as /tmp, another user's link could
 * point at any of our files. */
static bool is_link_trusted(struct output_file *file, const struct stat *link)
{
    struct stat directory;

    stpcpy(copy_directory(file), ".");
    return link->st_uid == geteuid() ||
           (stat(file->temp_path, &directory) == 0 &&
            (link->st_uid == directory.st_uid || ~directory.st_mode & (S_ISVTX | S_IWOTH)));
}

/* Sets file->target to the end of the chain of links from file->path; it need not exist. */
static int resolve_target(struct output_file *file)
{
    struct stat status;

    if (!*file->path)
        return ENOENT;
    if (file->flags & OUTPUT_MAKE_DIRECTORY && !file->is_written)
        make_directories(file->path);
    stpcpy(file->target, file->path);
    for (int i = 0; lstat(file->target, &status) == 0 && S_ISLNK(status.st_mode); i++) {
        if (i == MAX_LINK_COUNT)
            return ELOOP;
        if (!is_link_trusted(file, &status))
            return EACCES;
        ssize_t length = readlink(file->target, file->temp_path, PATH_MAX);
        if (length < 0)
            return errno;
        char *start = *file->temp_path == '/' ? file->target : basename(file->target);
        if ((size_t)(start - file->target + length) + TEMP_NAME_SIZE >= PATH_MAX)
            return ENAMETOOLONG;
        *(char *)mempcpy(start, file->temp_path, (size_t)length) = '\0';
    }
    return 0;
}

static bool is_unchanged(const struct output_file *file)
{
    const struct stat *expected = &file->expected;
    struct stat actual;

    return S_ISREG(expected->st_mode) && lstat(file->target, &actual) == 0 &&
           actual.st_dev == expected->st_dev && actual.st_ino == expected->st_ino &&
           actual.st_mtim.tv_sec == expected->st_mtim.tv_sec &&
           actual.st_mtim.tv_nsec == expected->st_mtim.tv_nsec;
}

/* Returns false only if another process has the lock; some file systems have no locks. */
static bool try_lock(int fd)
{
    return flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

/* Returns a mapping that keeps the open file of `fd`, and so its lock, or nullptr. */
static void *map_lock(int fd)
{
    void *mapping = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, fd, 0);

    if (mapping == MAP_FAILED)
        return nullptr;
    madvise(mapping, 1, MADV_DONTFORK);
    return mapping;
}

static void unmap_lock(void *mapping)
{
    if (mapping)
        munmap(mapping, 1);
}

/* Notes that file->target is this process's, and that `lock_mapping` keeps it locked. */
static void set_written(struct output_file *file, void *lock_mapping)
{
    unmap_lock(file->lock_mapping);
    file->lock_mapping = lock_mapping;
    file->is_written = lstat(file->target, &file->expected) == 0;
}

static int rename_if_absent(const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno == EEXIST)
        return EEXIST;
    /* NFS has no RENAME_NOREPLACE, and FAT has no hard links. */
    if (link(from, to) == 0) {
        unlink(from);
        return 0;
    }
    if (errno == EEXIST || access(to, F_OK) == 0)
        return EEXIST;
    return rename(from, to) == 0 ? 0 : errno;
}

/* Renames `source` to file->target. Returns EEXIST if that file is another process's. Of several
 * processes that expect the same old file, only the one that locks it replaces it. */
static int install_file(struct output_file *file, const char *source)
{
    if (!is_unchanged(file))
        return rename_if_absent(source, file->target);

    /* On NFS, an exclusive lock needs write access. */
    int fd = file->is_written ? -1 : open(file->target, O_WRONLY | OPEN_FLAGS);
    if (fd < 0 && !file->is_written)
        fd = open(file->target, O_RDONLY | OPEN_FLAGS);
    int error = (fd >= 0 && !try_lock(fd)) || !is_unchanged(file) ? EEXIST
                : rename(source, file->target) == 0               ? 0
                                                                  : errno;
    if (fd >= 0)
        close(fd);
    return error == EPERM ? EEXIST : error; /* another user's file, in a sticky directory */
}

/* If the group cannot be kept, the new group gets no more access than other users had. */
static void copy_permissions(int fd, const struct stat *old)
{
    mode_t mode = old->st_mode & ACCESSPERMS;

    if (fchown(fd, old->st_uid, old->st_gid) != 0 && fchown(fd, (uid_t)-1, old->st_gid) != 0)
        mode &= (mode_t)~S_IRWXG | (mode & S_IRWXO) << 3;
    fchmod(fd, mode);
}

/* Creates file->temp_path beside the target, with its permissions. Returns a descriptor, or -1. */
static int create_temp_file(struct output_file *file)
{
    struct stat old;
    bool has_old = is_unchanged(file) && stat(file->target, &old) == 0;
    char *end = stpcpy(copy_directory(file), ".pmcapi-");

    stpcpy(append_number(end, (uint32_t)pmc__make_unique_number()), ".tmp");
    int fd = open(file->temp_path, O_RDWR | O_CREAT | O_EXCL | OPEN_FLAGS, has_old ? 0600 : 0666);
    if (fd >= 0 && has_old)
        copy_permissions(fd, &old);
    return fd;
}

/* Writes `data` and closes `fd`, which is locked. */
static int write_and_close(const struct output_file *file, int fd, const char *data, size_t length)
{
    int error = pmc__write_all(fd, data, length, 0);

    if (!error && file->flags & OUTPUT_MERGED && fdatasync(fd) != 0 && errno != EINVAL)
        error = errno;
    return close(fd) != 0 && !error ? errno : error;
}

static int replace_target(struct output_file *file, const char *data, size_t length)
{
    int fd = create_temp_file(file);

    if (fd < 0)
        return errno;
    void *lock_mapping = try_lock(fd) ? map_lock(fd) : nullptr;
    int error = write_and_close(file, fd, data, length) ?: install_file(file, file->temp_path);
    if (error) {
        unmap_lock(lock_mapping);
        unlink(file->temp_path);
    } else {
        set_written(file, lock_mapping);
    }
    return error;
}

/* The file may be writable although its directory is not, or it may be a mount point. */
static bool needs_overwrite(const struct output_file *file, int error)
{
    return (error == EACCES || error == EROFS || error == EBUSY) && is_unchanged(file);
}

/* Appends the part of `data` beyond the old size first, so that a full disk leaves the old file. */
static int overwrite_target(struct output_file *file, const char *data, size_t length)
{
    int fd = open(file->target, O_RDWR | OPEN_FLAGS);

    if (fd < 0)
        return errno;
    off_t old_size = lseek(fd, 0, SEEK_END);
    size_t head_length = old_size >= 0 && (uint64_t)old_size < length ? (size_t)old_size : length;
    if (!file->is_written && !try_lock(fd)) {
        close(fd);
        return EEXIST;
    }
    void *lock_mapping = file->is_written ? file->lock_mapping : map_lock(fd);
    file->lock_mapping = file->is_written ? nullptr : file->lock_mapping;
    int error = pmc__write_all(fd, data + head_length, length - head_length, 0);
    if ((ftruncate(fd, error ? old_size : (off_t)length) != 0 || lseek(fd, 0, SEEK_SET) != 0) &&
        !error)
        error = errno;
    int close_error = write_and_close(file, fd, data, error ? 0 : head_length);
    set_written(file, lock_mapping);
    return error ?: close_error;
}

int pmc__output_file_save(struct output_file *file, const char *data, size_t length, int timeout_ms)
{
    if (file->is_stream)
        return pmc__write_stream(file->path, data, length, timeout_ms);
    for (int attempt = 1;; attempt++) {
        int error = resolve_target(file);
        if (error)
            return error;
        error = replace_target(file, data, length);
        if (needs_overwrite(file, error))
            error = overwrite_target(file, data, length);
        if (error != EEXIST || attempt == MAX_NAME_ATTEMPTS)
            return error;
        divert_path(file);
    }
}

int pmc__output_file_check(struct output_file *file)
{
    if (file->is_stream)
        return access(file->path, W_OK) == 0 ? 0 : errno;

    int error = resolve_target(file);
    if (error)
        return error;
    if (strlen(basename(file->target)) > NAME_MAX)
        return ENAMETOOLONG;
    int fd = create_temp_file(file);
    if (fd < 0) {
        error = errno;
        return needs_overwrite(file, error) && access(file->target, W_OK) == 0 ? 0 : error;
    }
    close(fd);
    unlink(file->temp_path);
    return 0;
}

void pmc__output_file_move(struct output_file *from, struct output_file *to)
{
    if (from->is_written && is_unchanged(from) && !to->is_stream && resolve_target(to) == 0 &&
        install_file(to, from->target) == 0) {
        set_written(to, from->lock_mapping);
        from->lock_mapping = nullptr;
    }
    pmc__output_file_close(from);
}

void pmc__output_file_remove(struct output_file *file)
{
    bool is_ours = file->is_written && is_unchanged(file);

    /* NFS renames a file that is removed while it is mapped. */
    pmc__output_file_close(file);
    if (is_ours)
        unlink(file->target);
}

void pmc__output_file_close(struct output_file *file)
{
    unmap_lock(file->lock_mapping);
    file->lock_mapping = nullptr;
    file->is_written = false;
}
