/* The output files of regions and tools: their names, and their atomic replacement. The rules are
 * in docs/report-files.md. Functions that return int return 0 or an errno value. All but
 * pmc__output_file_init() are async-signal-safe; they may change errno. */
#ifndef PMC_LIB_UTIL_OUTPUT_FILE_H
#define PMC_LIB_UTIL_OUTPUT_FILE_H

#include "util/run_identity.h"

#include <limits.h>
#include <stddef.h>
#include <sys/stat.h>

enum output_flag : unsigned {
    OUTPUT_OWN = 0, /* a rank or a child gets a suffix, unless a placeholder has that effect */
    OUTPUT_EXACT = 1 << 0,  /* no suffix */
    OUTPUT_MERGED = 1 << 1, /* of all ranks: no suffix, %r is "all", and a save syncs the data */
    OUTPUT_JSON = 1 << 2,   /* a name with a suffix always ends in .json */
    OUTPUT_MAKE_DIRECTORY = 1 << 3, /* implied by a placeholder in the directory */
};

struct output_file {
    char path[PATH_MAX]; /* absolute; a save may change it */
    bool is_stream;      /* a pipe, a device, stdout or stderr, which is appended to */
    bool was_diverted;   /* another process had the requested path, so `path` has the PID added */

    unsigned flags;
    size_t stem_length; /* a suffix is inserted at this offset of `path` */
    char extension[16];
    bool has_pid_suffix;
    bool is_written;
    struct stat expected; /* of the file at `path` that may be replaced; st_mode is 0 if none */
    void *lock_mapping;   /* keeps the written file locked */
    char target[PATH_MAX], temp_path[PATH_MAX]; /* not on the stack, which is small in a handler */
};

/* Expands %r, %h, %p, %j and %% in `name`, and notes which file has that path now. */
[[nodiscard]] int pmc__output_file_init(struct output_file *file, const char *name,
                                        const struct run_identity *run, unsigned flags);

/* Tests that a save could succeed, and changes no file. */
[[nodiscard]] int pmc__output_file_check(struct output_file *file);

/* Replaces the file by `data`, or appends to a stream. `timeout_ms` bounds the wait for a stream's
 * reader. No other process replaces the file until this one ends or calls pmc__output_file_close().
 */
[[nodiscard]] int pmc__output_file_save(struct output_file *file, const char *data, size_t length,
                                        int timeout_ms);

/* Renames the file that `from` has saved, if any, to the path of `to`, and closes `from`. */
void pmc__output_file_move(struct output_file *from, struct output_file *to);

/* Removes the file that was saved, unless another process has replaced it. */
void pmc__output_file_remove(struct output_file *file);

void pmc__output_file_close(struct output_file *file);

/* Writes all of `data`, and raises neither SIGPIPE nor SIGXFSZ. */
int pmc__write_all(int fd, const char *data, size_t length, int timeout_ms);

/* output_stream.c */

/* Returns the descriptor, 1 or 2, that refers to `status`, or -1. */
int pmc__find_standard_fd(const struct stat *status);
bool pmc__is_stream(const char *path);
[[nodiscard]] int pmc__write_stream(const char *path, const char *data, size_t length,
                                    int timeout_ms);

#endif
