/* Reads procfs and sysfs while counters run. The reads are recorded as the library's own I/O. All
 * functions but the open and the close are async-signal-safe. */
#ifndef PMC_COMPONENTS_OS_PROCFS_H
#define PMC_COMPONENTS_OS_PROCFS_H

#include "util/owned_file.h"

#include <stdint.h>

enum { PROC_PATH_SIZE = 64 };

/* Writes the digits and a NUL, and returns the end of the string. */
char *pmc__append_decimal(char *end, unsigned number);

/* Writes "/proc/PID/NAME", or "/proc/PID/task/TID/NAME" if `tid` is not 0. A `pid` of 0 is the
 * calling process. Returns `path`. */
char *pmc__format_proc_path(char path[PROC_PATH_SIZE], pid_t pid, pid_t tid, const char *name);

/* Reads the start of a file as a string. Returns its length, or -1 with errno set. */
ssize_t pmc__read_file(const char *path, char *string, size_t size);

/* Calls `visit` for each piece of the file that ends with `separator`, as a string without it.
 * Returns false if the file cannot be read, or a piece has MAX_PIECE_SIZE bytes or more. */
enum { MAX_PIECE_SIZE = 512 };
typedef void piece_fn(char *piece, void *context);
bool pmc__read_pieces(const char *path, char separator, piece_fn *visit, void *context);

/* Parses the number that follows `index` fields, which blanks separate. `fields` may be null. */
bool pmc__parse_field(const char *fields, unsigned index, uint64_t *number);

/* A file that stays open, because that halves the cost of a read. If the program closes the
 * descriptor, each read opens the path. */
struct cached_file {
    struct owned_file file;
    char *path;
};

/* Messages begin with `event_name`. Close the file also after an error. */
[[nodiscard]] int pmc__cached_file_open(struct cached_file *file, const char *path,
                                        const char *event_name);
ssize_t pmc__cached_file_read(const struct cached_file *file, char *string, size_t size);
bool pmc__cached_file_read_number(const struct cached_file *file, unsigned index, uint64_t *number);

/* As pmc__read_pieces(), for lines. */
bool pmc__cached_file_read_lines(const struct cached_file *file, piece_fn *visit, void *context);

void pmc__cached_file_close(struct cached_file *file);

typedef void task_fn(pid_t id, void *context);

/* These return false if the list is incomplete. A `pid` of 0 is the calling process. */
bool pmc__visit_threads(pid_t pid, task_fn *visit, void *context);
bool pmc__visit_descendants(pid_t pid, task_fn *visit, void *context);

#endif
