#include "util/sysfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

[[gnu::format(printf, 2, 0)]] static void format_path(char path[PATH_MAX], const char *format,
                                                      va_list arguments)
{
    const char *root = secure_getenv("PMC_SYSROOT");
    size_t length = root ? (size_t)snprintf(path, PATH_MAX, "%.*s", PATH_MAX / 2, root) : 0;

    vsnprintf(path + length, PATH_MAX - length, format, arguments);
}

char *pmc__sysfs_format_path(char path[PATH_MAX], const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    format_path(path, format, arguments);
    va_end(arguments);
    return path;
}

int pmc__sysfs_read(char *text, size_t size, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    format_path(path, format, arguments);
    va_end(arguments);

    text[0] = '\0';
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    ssize_t length = read(fd, text, size - 1);
    int error = errno;
    close(fd);
    if (length < 0)
        return -error;
    if (length > 0 && text[length - 1] == '\n')
        length--;
    text[length] = '\0';
    return 0;
}

long pmc__sysfs_read_number(const char *path, long absent)
{
    char text[32];
    char *end;

    if (pmc__sysfs_read(text, sizeof text, "%s", path) != 0)
        return absent;
    long number = strtol(text, &end, 0);
    return end == text ? absent : number;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

int pmc__directory_read(struct directory *directory, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    format_path(path, format, arguments);
    va_end(arguments);

    *directory = (struct directory){};
    int count = scandir(path, &directory->entries, is_visible, versionsort);
    if (count < 0)
        return -errno;
    directory->count = (size_t)count;
    return 0;
}

const char *pmc__directory_get_name(const struct directory *directory, size_t index)
{
    return directory->entries[index]->d_name;
}

void pmc__directory_free(struct directory *directory)
{
    for (size_t i = 0; i < directory->count; i++)
        free(directory->entries[i]);
    free((void *)directory->entries);
}
