/* Bytes of I/O, from /proc/PID/io. A process's file includes its exited threads, and the children
 * that it has waited for. */
#include "component/plain.h"
#include "os/task_files.h"
#include "os/usage.h"
#include "util/error.h"
#include "util/library_io.h"
#include "util/seqlock.h"

#include <unistd.h>

enum io_field : unsigned { IO_READ, IO_WRITE, IO_STORAGE_READ, IO_STORAGE_WRITE, IO_FIELD_COUNT };
static_assert(+IO_FIELD_COUNT <= PLAIN_CACHE_FIELDS);

enum { IO_FILE_SIZE = 256, MAX_READ_ATTEMPTS = 8 };

struct io_handle {
    struct task_files files;
    struct read_total *library_reads; /* of the thread that opened it */
    /* The last complete sample, for the time after an exit. Accessed atomically. */
    uint64_t last_fields[IO_FIELD_COUNT];
    bool has_thread_exited; /* so `last_fields` is final */
};

/* Adds `sign` times each field. */
static bool add_fields(uint64_t *sums, const char *contents, int sign)
{
    /* "rchar: N\nwchar: N\nsyscr: N\nsyscw: N\nread_bytes: N\nwrite_bytes: N\n" */
    static const unsigned indices[IO_FIELD_COUNT] = {1, 3, 9, 11};
    uint64_t number;

    for (size_t i = 0; i < IO_FIELD_COUNT; i++) {
        if (!pmc__parse_field(contents, indices[i], &number))
            return false;
        sums[i] += number * (uint64_t)sign;
    }
    return true;
}

static ssize_t add_task(uint64_t *sums, pid_t pid, pid_t tid, int sign)
{
    char path[PROC_PATH_SIZE], contents[IO_FILE_SIZE];
    ssize_t length =
        pmc__read_file(pmc__format_proc_path(path, pid, tid, "io"), contents, sizeof contents);

    return add_fields(sums, contents, sign) ? length : -1;
}

static uint64_t get_library_bytes(const struct io_handle *io, enum scope_kind scope)
{
    return scope == SCOPE_THREAD ? __atomic_load_n(&io->library_reads->bytes, __ATOMIC_RELAXED)
                                 : pmc__library_io_get_process_bytes();
}

/* A file shows the bytes before its own read. If the library has read anything else meanwhile, it
 * is unknown whether the file includes that, so this tries again. */
static bool add_own_file(const struct io_handle *io, const struct cached_file *file,
                         enum scope_kind scope, uint64_t *sums)
{
    char contents[IO_FILE_SIZE];
    uint64_t library_bytes = 0;

    for (int attempt = 0; attempt < MAX_READ_ATTEMPTS; attempt++) {
        library_bytes = get_library_bytes(io, scope);
        ssize_t length = pmc__cached_file_read(file, contents, sizeof contents);
        uint64_t growth = get_library_bytes(io, scope) - library_bytes;
        if (growth == 0 || growth == (uint64_t)length)
            break;
    }
    sums[IO_READ] -= library_bytes;
    return add_fields(sums, contents, 1);
}

static bool add_file(const struct cached_file *file, uint64_t *sums)
{
    char contents[IO_FILE_SIZE];

    pmc__cached_file_read(file, contents, sizeof contents);
    return add_fields(sums, contents, 1);
}

static void subtract_other_thread(pid_t tid, void *sums)
{
    if (tid != gettid())
        add_task(sums, 0, tid, -1);
}

/* The children that have been waited for: the process less its threads. */
static bool add_exited_children(const struct cached_file *process_file, uint64_t *sums)
{
    ssize_t length = add_task(sums, 0, gettid(), -1);

    sums[IO_READ] -= (uint64_t)length;
    return length > 0 && add_file(process_file, sums) &&
           pmc__visit_threads(0, subtract_other_thread, sums);
}

/* A descendant may be waited for between the reads of two files, so the sum is not exact. */
static void add_descendant(pid_t pid, void *context)
{
    struct plain_pass *pass = context;

    add_task(pass->fields, pid, 0, 1);
    pass->flags |= COUNT_INCOMPLETE;
}

static bool add_item(const struct io_handle *io, const struct task_file *item,
                     enum scope_kind scope, struct plain_pass *pass)
{
    bool ok = scope == SCOPE_COMMANDS ? add_exited_children(&item->file, pass->fields)
              : item->pid == 0 && scope != SCOPE_TIDS
                  ? add_own_file(io, &item->file, scope, pass->fields)
                  : add_file(&item->file, pass->fields);

    if (!ok || scope == SCOPE_THREAD || scope == SCOPE_TIDS)
        return ok;
    if (item->pid != 0) {
        pmc__visit_descendants(item->pid, add_descendant, pass);
    } else if (pmc__usage_misses_children()) {
        pmc__visit_descendants(0, add_descendant, pass);
        pass->flags |= COUNT_INCOMPLETE;
    }
    return true;
}

static bool take_sample(struct io_handle *io, enum scope_kind scope, struct plain_pass *pass)
{
    bool ok = !__atomic_load_n(&io->has_thread_exited, __ATOMIC_ACQUIRE);

    for (size_t i = 0; ok && i < io->files.count; i++)
        ok = add_item(io, &io->files.items[i], scope, pass);
    if (!ok && !__atomic_load_n(&io->has_thread_exited, __ATOMIC_ACQUIRE))
        pass->flags |= COUNT_INCOMPLETE;
    for (size_t i = 0; i < IO_FIELD_COUNT; i++) {
        if (ok)
            __atomic_store_n(&io->last_fields[i], pass->fields[i], __ATOMIC_RELAXED);
        else
            pass->fields[i] = __atomic_load_n(&io->last_fields[i], __ATOMIC_RELAXED);
    }
    pass->is_cached = true;
    return ok;
}

static int open_counter(void *handle, struct counter *counter)
{
    struct io_handle *io = handle;

    if (!(io->library_reads = pmc__library_io_acquire()))
        return pmc__fail_memory();
    int error = pmc__task_files_open(&io->files, counter, "io", true);
    if (!error && !take_sample(io, counter->scope, &(struct plain_pass){}))
        return pmc__fail(PMC_EPERM,
                         "%s: this user may not read /proc/PID/io of the scope; run as its owner",
                         counter->name);
    return error;
}

static struct raw_count read_counter(void *handle, const struct counter *counter,
                                     const struct target *, struct plain_pass *pass)
{
    if (!pass->is_cached)
        take_sample(handle, counter->scope, pass);
    return make_plain_count(pass, pass->fields[get_plain_event(counter)->field], pass->flags);
}

static void close_counter(void *handle, bool)
{
    struct io_handle *io = handle;

    pmc__task_files_close(&io->files);
    if (io->library_reads)
        pmc__library_io_release(io->library_reads);
}

static void save_at_thread_exit(void *handle, const struct counter *counter)
{
    struct io_handle *io = handle;

    if (counter->scope == SCOPE_THREAD && take_sample(io, SCOPE_THREAD, &(struct plain_pass){}))
        __atomic_store_n(&io->has_thread_exited, true, __ATOMIC_RELEASE);
}

static const struct plain_ops ops = {sizeof(struct io_handle), open_counter, read_counter,
                                     close_counter, save_at_thread_exit};
static const struct counter_class io_class = PLAIN_CLASS(ops);

static const struct plain_event events[] = {
    {"io-read-bytes", "Bytes that read() and similar calls returned", "bytes", &io_class,
     "/proc/PID/io rchar", IO_READ},
    {"io-write-bytes", "Bytes that write() and similar calls accepted", "bytes", &io_class,
     "/proc/PID/io wchar", IO_WRITE},
    {"io-storage-read-bytes", "Bytes fetched from block devices", "bytes", &io_class,
     "/proc/PID/io read_bytes", IO_STORAGE_READ},
    {"io-storage-write-bytes", "Bytes sent or queued to storage", "bytes", &io_class,
     "/proc/PID/io write_bytes", IO_STORAGE_WRITE},
    {},
};

static const struct plain_names names = {events};

DEFINE_PLAIN_EVENT_SOURCE(event_source, names);
DEFINE_PLAIN_COMPONENT(pmc__io_component, ops, .name = "os", .event_source = &event_source,
                       .on_thread_exit = pmc__plain_on_thread_exit);
