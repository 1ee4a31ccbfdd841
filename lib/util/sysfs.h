/* Reads sysfs and procfs. The environment variable PMC_SYSROOT names a directory that replaces "/",
 * so that tests can provide a fake sysfs. */
#ifndef PMC_LIB_UTIL_SYSFS_H
#define PMC_LIB_UTIL_SYSFS_H

#include <errno.h>
#include <limits.h>
#include <stddef.h>

/* Formats an absolute path under the root. Returns `path`. */
[[gnu::format(printf, 2, 3)]] char *pmc__sysfs_format_path(char path[PATH_MAX], const char *format,
                                                           ...);

/* Reads the file as a string without its last newline. Returns 0 or -errno, with no message. */
[[gnu::format(printf, 3, 4)]] int pmc__sysfs_read(char *text, size_t size, const char *format, ...);

/* The number in the file, or `absent`. */
long pmc__sysfs_read_number(const char *path, long absent);

/* The names in a directory, in natural order; none if it cannot be read. */
struct directory {
    struct dirent **entries;
    size_t count;
};

/* Returns 0 or -errno, with no message. */
[[gnu::format(printf, 2, 3)]] int pmc__directory_read(struct directory *directory,
                                                      const char *format, ...);
const char *pmc__directory_get_name(const struct directory *directory, size_t index);
void pmc__directory_free(struct directory *directory);

/* Whether -errno is a shortage of descriptors or memory, which must not be taken for a missing
 * file. */
static inline bool pmc__is_resource_error(int error)
{
    return error == -EMFILE || error == -ENFILE || error == -ENOMEM;
}

#endif
