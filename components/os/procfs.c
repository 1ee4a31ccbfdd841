#include "os/procfs.h"

#include "util/error.h"
#include "util/library_io.h"
#include "util/parse.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BLANKS " \t\n"

/* Each level takes about 1.5 KiB of a stack that may be a signal handler's. */
enum { MAX_PROCESS_DEPTH = 16 };

char *pmc__append_decimal(char *end, unsigned number)
{
    unsigned divisor = 1;

    while (number / divisor >= 10)
        divisor *= 10;
    for (; divisor; divisor /= 10)
        *end++ = (char)('0' + number / divisor % 10);
    *end = '\0';
    return end;
}

char *pmc__format_proc_path(char path[PROC_PATH_SIZE], pid_t pid, pid_t tid, const char *name)
{
    char *end = stpcpy(path, "/proc/");

    end = pid ? pmc__append_decimal(end, (unsigned)pid) : stpcpy(end, "self");
    if (tid)
        end = pmc__append_decimal(stpcpy(end, "/task/"), (unsigned)tid);
    stpcpy(stpcpy(end, "/"), name);
    return path;
}

/* Unlike open(), read() and close(), syscall() is not a cancellation point. */
static int open_file(const char *path)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

static ssize_t read_bytes(int fd, char *buffer, size_t size)
{
    return record_library_read(syscall(SYS_read, fd, buffer, size));
}

static void close_file(int fd)
{
    if (fd >= 0)
        syscall(SYS_close, fd);
}

static ssize_t terminate_string(char *string, ssize_t length)
{
    string[length > 0 ? length : 0] = '\0';
    return length;
}

ssize_t pmc__read_file(const char *path, char *string, size_t size)
{
    int fd = open_file(path);
    ssize_t length = fd < 0 ? -1 : read_bytes(fd, string, size - 1);

    close_file(fd);
    return terminate_string(string, length);
}

/* Returns the start of the piece that has no separator yet. */
static char *visit_pieces(char *piece, const char *end, char separator, piece_fn *visit,
                          void *context)
{
    for (char *next; (next = memchr(piece, separator, (size_t)(end - piece))); piece = next + 1) {
        *next = '\0';
        visit(piece, context);
    }
    return piece;
}

bool pmc__read_pieces(const char *path, char separator, piece_fn *visit, void *context)
{
    char buffer[MAX_PIECE_SIZE];
    size_t pending = 0;
    ssize_t length = -1;
    int fd = open_file(path);

    while (fd >= 0 && pending < sizeof buffer &&
           (length = read_bytes(fd, buffer + pending, sizeof buffer - pending)) > 0) {
        char *end = buffer + pending + length;
        const char *rest = visit_pieces(buffer, end, separator, visit, context);
        pending = (size_t)(end - rest);
        memmove(buffer, rest, pending);
    }
    close_file(fd);
    return length == 0;
}

bool pmc__parse_field(const char *fields, unsigned index, uint64_t *number)
{
    if (!fields)
        return false;
    for (fields += strspn(fields, BLANKS); index > 0; index--) {
        fields += strcspn(fields, BLANKS);
        fields += strspn(fields, BLANKS);
    }
    return parse_decimal(fields, number);
}

int pmc__cached_file_open(struct cached_file *file, const char *path, const char *event_name)
{
    int error = -pmc__owned_file_open(&file->file, path);

    if (error == EACCES || error == EPERM)
        return pmc__fail(PMC_EPERM, "%s: this user may not read %s", event_name, path);
    if (error == EMFILE || error == ENFILE || error == ENOMEM)
        return pmc__fail_errno(error, event_name);
    if (error)
        return pmc__fail(PMC_EUNAVAIL, "%s: cannot read %s: %s", event_name, path, strerror(error));
    return (file->path = strdup(path)) ? 0 : pmc__fail_memory();
}

ssize_t pmc__cached_file_read(const struct cached_file *file, char *string, size_t size)
{
    ssize_t length = record_library_read(pmc__owned_file_read(&file->file, string, size - 1, 0));

    return length < 0 && !pmc__owned_file_is_open(&file->file)
               ? pmc__read_file(file->path, string, size)
               : terminate_string(string, length);
}

bool pmc__cached_file_read_number(const struct cached_file *file, unsigned index, uint64_t *number)
{
    char string[128];

    return pmc__cached_file_read(file, string, sizeof string) > 0 &&
           pmc__parse_field(string, index, number);
}

/* The kernel returns whole lines, and stops when the next does not fit in a page. */
bool pmc__cached_file_read_lines(const struct cached_file *file, piece_fn *visit, void *context)
{
    char contents[4096];
    ssize_t length = pmc__cached_file_read(file, contents, sizeof contents);

    if (length < 0 || (size_t)length + MAX_PIECE_SIZE >= sizeof contents)
        return pmc__read_pieces(file->path, '\n', visit, context);
    visit_pieces(contents, contents + length, '\n', visit, context);
    return true;
}

void pmc__cached_file_close(struct cached_file *file)
{
    pmc__owned_file_close(&file->file);
    free(file->path);
}

bool pmc__visit_threads(pid_t pid, task_fn *visit, void *context)
{
    alignas(struct dirent64) char buffer[512];
    int fd = open_file(pmc__format_proc_path(buffer, pid, 0, "task"));
    ssize_t length = -1;

    while (fd >= 0 && (length = getdents64(fd, buffer, sizeof buffer)) > 0) {
        for (const char *next = buffer; next < buffer + length;) {
            const struct dirent64 *entry = (const void *)next;
            uint64_t tid;
            if (parse_decimal(entry->d_name, &tid))
                visit((pid_t)tid, context);
            next += entry->d_reclen;
        }
    }
    close_file(fd);
    return length == 0;
}

struct process_walk {
    task_fn *visit;
    void *context;
    pid_t pid;
    unsigned depth;
    bool *is_complete;
};

static void visit_children_of_thread(pid_t tid, void *context);

static void visit_child(char *piece, void *context)
{
    struct process_walk walk = *(struct process_walk *)context;
    uint64_t pid;

    if (!parse_decimal(piece, &pid))
        return;
    walk.pid = (pid_t)pid;
    walk.visit(walk.pid, walk.context);
    if (++walk.depth < MAX_PROCESS_DEPTH)
        pmc__visit_threads(walk.pid, visit_children_of_thread, &walk);
    else
        *walk.is_complete = false;
}

/* A thread that has just exited has no list, and no children. */
static void visit_children_of_thread(pid_t tid, void *context)
{
    struct process_walk *walk = context;
    char path[PROC_PATH_SIZE];

    if (!pmc__read_pieces(pmc__format_proc_path(path, walk->pid, tid, "children"), ' ', visit_child,
                          walk) &&
        access(pmc__format_proc_path(path, walk->pid, tid, ""), F_OK) == 0)
        *walk->is_complete = false;
}

bool pmc__visit_descendants(pid_t pid, task_fn *visit, void *context)
{
    bool is_complete = true;
    struct process_walk walk = {visit, context, pid, 0, &is_complete};

    return pmc__visit_threads(pid, visit_children_of_thread, &walk) && is_complete;
}
