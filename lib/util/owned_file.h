/* A read-only file that stays open between calls. The host program may close any descriptor, as
 * daemons do, and its number may then be reused for another file. These functions never read or
 * close that other file. All but the open are async-signal-safe. */
#ifndef PMC_LIB_UTIL_OWNED_FILE_H
#define PMC_LIB_UTIL_OWNED_FILE_H

#include <sys/types.h>

/* Zero-initialised, it is closed. */
struct owned_file {
    int fd;
    dev_t device;
    ino64_t inode;
    off_t marker; /* the file offset, which is unique to this open; 0 if closed */
};

/* The file must be seekable. Returns 0 or -errno, and sets no error message. */
[[nodiscard]] int pmc__owned_file_open(struct owned_file *file, const char *path);

/* Whether the descriptor still refers to the open file description that was created for `file`. */
bool pmc__owned_file_is_open(const struct owned_file *file);

/* pread(), but it returns -1 if the descriptor no longer refers to the file. */
ssize_t pmc__owned_file_read(const struct owned_file *file, void *buffer, size_t size,
                             off_t offset);

void pmc__owned_file_close(struct owned_file *file);

#endif
