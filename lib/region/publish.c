/* Writes the report on request and periodically, and hands it to a program that merges ranks. */
#include "region/context.h"
#include "util/error.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static int fail_to_save(const struct region_context *context, int error)
{
    return pmc__fail_errno(error, *context->file.output.path ? context->file.output.path
                                                             : context->file.name);
}

/* Returns false when no thread has a recorder, so the writer never keeps the process alive. */
static bool write_at_interval(struct region_context *context, uint64_t *cpu_ns)
{
    pmc__results_lock();
    bool has_ended = context->end != END_RUNNING;
    int error = has_ended ? 0 : pmc__save_report(context, END_RUNNING, 0, SAVE_REQUESTED, 0);
    uint64_t now_ns = get_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    context->cpu_accounted_ns += now_ns - *cpu_ns;
    *cpu_ns = now_ns;
    pmc__results_unlock();

    pmc__context_lock(false);
    if (error) {
        fail_to_save(context, error);
        pmc__log_warning(context, true, "cannot write %s", pmc_last_error());
    }
    bool should_continue = context->is_writer_running = !has_ended && context->recorder_count > 0;
    pmc__context_unlock();
    return should_continue;
}

static void *run_writer(void *argument)
{
    double seconds = ((const struct region_context *)argument)->interval_seconds;
    struct timespec interval = {.tv_sec = (time_t)seconds};
    uint64_t cpu_ns = 0;

    interval.tv_nsec = (long)((seconds - (double)interval.tv_sec) * 1e9);
    do
        nanosleep(&interval, nullptr);
    while (write_at_interval(argument, &cpu_ns));
    return nullptr;
}

void pmc__publish_start_writer(struct region_context *context)
{
    sigset_t all_signals, saved_mask;
    pthread_t writer;

    if (context->interval_seconds == 0 || context->is_writer_running)
        return;
    /* The writer must not receive the program's signals. */
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &saved_mask);
    int error = pthread_create(&writer, nullptr, run_writer, context);
    pthread_sigmask(SIG_SETMASK, &saved_mask, nullptr);
    context->is_writer_running = error == 0;
    if (error == 0) {
        pthread_detach(writer);
        return;
    }
    pmc__fail_errno(error, "cannot start the thread for PMC_INTERVAL");
    pmc__log_warning(context, true, "%s", pmc_last_error());
}

static int write_report(struct region_context *context, const char *file)
{
    size_t length;

    pmc__results_lock();
    if (!file)
        pmc__trace_save(context);
    char *json = pmc__render_report(context, context->end, 0, &length);
    int error = 0;
    if (json && !file) {
        if (context->file.output.is_stream)
            pmc__results_unblock_signals();
        error = pmc__report_file_save(&context->file, json, length, SAVE_REQUESTED);
    }
    pmc__results_unlock();
    if (!json)
        return pmc__fail_memory();

    int result = error ? fail_to_save(context, error) : 0;
    pmc__results_lock_allocating();
    if (file)
        result = pmc__report_file_save_as(&context->file, file, json, length);
    pmc__heap_free(&context->heap, json);
    pmc__results_unlock();
    return result;
}

int pmc_region_write(const char *file)
{
    struct region_context *context = pmc__context_lock(true);
    int result = context ? write_report(context, file) : PMC_ENOMEM;

    pmc__context_unlock();
    return result;
}

static int export_as_rank(struct region_context *context, int rank, int ranks, char **json,
                          size_t *length)
{
    pmc__results_lock_allocating();
    bool ok = pmc__report_file_set_rank(&context->file, &context->report, rank, ranks);
    pmc__results_unlock();

    pmc__results_lock();
    uint64_t calls = pmc__count_calls(context);
    char *rendered = ok ? pmc__render_report(context, END_MPI_FINALIZE, 0, length) : nullptr;
    pmc__results_unlock();

    *json = rendered ? strndup(rendered, *length) : nullptr;
    pmc__results_lock();
    pmc__heap_free(&context->heap, rendered);
    context->exported_calls = *json ? calls : 0;
    pmc__results_unlock();
    return *json ? 0 : pmc__fail_memory();
}

int pmc_region_export(int rank, int ranks, char **json, size_t *length)
{
    if (!json || !length)
        return pmc__fail(PMC_EINVAL, "pmc_region_export: argument '%s' is NULL",
                         json ? "length" : "json");
    if (rank < 0 || rank >= ranks || ranks > REPORT_MAX_RANKS)
        return pmc__fail(PMC_EINVAL, "%s: expected 0 <= rank (%d) < ranks (%d) <= %d", __func__,
                         rank, ranks, REPORT_MAX_RANKS);

    *json = nullptr;
    *length = 0;
    struct region_context *context = pmc__context_lock(true);
    int result = context ? export_as_rank(context, rank, ranks, json, length) : PMC_ENOMEM;
    pmc__context_unlock();
    return result;
}

int pmc_region_is_in_use(void)
{
    return pmc__context_get() != nullptr;
}

static int check_exported(const struct region_context *context, const char *function)
{
    return context && get_process(context)->rank != NO_RANK
               ? 0
               : pmc__fail(PMC_ESTATE, "%s: call pmc_region_export first", function);
}

static int deliver_report(struct region_context *context, const char *json, size_t length)
{
    pmc__results_lock_allocating();
    int result = pmc__report_file_deliver(&context->file, json, length);
    if (result == 0)
        context->delivered_calls = context->exported_calls;
    pmc__results_unlock();
    return result;
}

int pmc_region_deliver(const char *json, size_t length)
{
    struct region_context *context = pmc__context_lock(false);
    int result = check_exported(context, __func__) ?: deliver_report(context, json, length);

    pmc__context_unlock();
    return result;
}

/* The file is beside the merged report and has its permissions, so that a rename suffices. */
static int create_temp_file(struct output_file *merged, char **path)
{
    int error = pmc__output_file_check(merged);
    if (error)
        return pmc__fail_errno(error, merged->path);

    const char *beside = merged->is_stream ? "/tmp/" : merged->target;
    bool has_old = S_ISREG(merged->expected.st_mode);
    if (asprintf(path, "%.*s.pmcapi-%" PRIx64 ".tmp", (int)(basename(beside) - beside), beside,
                 pmc__make_unique_number()) < 0)
        return pmc__fail_memory();
    int fd = open(*path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                  has_old || merged->is_stream ? 0600 : 0666);
    if (fd < 0) {
        int result = pmc__fail_errno(errno, *path);
        free(*path);
        return result;
    }
    if (has_old && fchown(fd, (uid_t)-1, merged->expected.st_gid) == 0)
        fchmod(fd, (merged->expected.st_mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
    close(fd);
    return 0;
}

int pmc_region_create_file(char **path)
{
    if (!path)
        return pmc__fail_static(PMC_EINVAL, "pmc_region_create_file: argument 'path' is NULL");

    struct region_context *context = pmc__context_lock(false);
    int result = check_exported(context, __func__);
    if (result == 0) {
        pmc__results_lock_allocating();
        result = context->file.name_error ? fail_to_save(context, context->file.name_error)
                                          : create_temp_file(&context->file.merged, path);
        pmc__results_unlock();
    }
    pmc__context_unlock();
    if (result)
        *path = nullptr;
    return result;
}

/* Fails if the merged report is a stream, a mount point, another process's, or also this process's
 * own file. */
static bool rename_to_merged(struct report_file *file, const char *path)
{
    struct output_file *source = calloc(1, sizeof *source);

    if (source && strlen(path) < sizeof source->target && lstat(path, &source->expected) == 0 &&
        strcmp(file->merged.path, file->output.path) != 0) {
        stpcpy(source->target, path);
        source->is_written = true;
        pmc__output_file_move(source, &file->merged);
    }
    free(source);
    return access(path, F_OK) != 0 && file->merged.is_written;
}

static int copy_to_merged(struct region_context *context, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    void *json = fd >= 0 && fstat(fd, &status) == 0
                     ? mmap(nullptr, (size_t)status.st_size, PROT_READ, MAP_SHARED, fd, 0)
                     : MAP_FAILED;
    int result = json == MAP_FAILED ? pmc__fail_errno(errno, path)
                                    : deliver_report(context, json, (size_t)status.st_size);

    if (json != MAP_FAILED)
        munmap(json, (size_t)status.st_size);
    if (fd >= 0)
        close(fd);
    unlink(path);
    return result;
}

static int deliver_file(struct region_context *context, const char *path)
{
    pmc__results_lock_allocating();
    bool is_renamed = rename_to_merged(&context->file, path);
    pmc__results_unlock();
    if (!is_renamed)
        return copy_to_merged(context, path);
    dprintf(STDERR_FILENO, "pmcapi: the report is in %s\n", context->file.merged.path);
    return deliver_report(context, nullptr, 0);
}

int pmc_region_deliver_file(const char *path)
{
    if (!path)
        return pmc__fail_static(PMC_EINVAL, "pmc_region_deliver_file: argument 'path' is NULL");

    struct region_context *context = pmc__context_lock(false);
    int result = check_exported(context, __func__) ?: deliver_file(context, path);
    pmc__context_unlock();
    return result;
}
