#include "region/report_file.h"

#include "clock/clock.h"
#include "report/trace_format.h"
#include "topology/cpuinfo.h"
#include "util/error.h"
#include "util/secrets.h"

#include <argz.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

/* The longest wait for the reader of a pipe. */
constexpr int TIMEOUT_MS = 30000;
constexpr int HANDLER_TIMEOUT_MS = 2000;

constexpr size_t PROCESS_ID_SIZE = 17;

static json_t *make_string(const char *string)
{
    return pmc__report_make_string(string, strlen(string));
}

static json_t *make_masked_array(char *const *argv)
{
    char **masked = pmc__mask_arguments(argv);
    json_t *array = masked ? json_array() : nullptr;

    for (size_t i = 0; array && masked[i]; i++)
        json_array_append_new(array, make_string(masked[i]));
    free(masked);
    return array;
}

static json_t *read_command_line(void)
{
    FILE *file = fopen("/proc/self/cmdline", "re");
    char *argument = nullptr, *arguments = nullptr;
    size_t capacity = 0, length = 0;

    while (file && getdelim(&argument, &capacity, '\0', file) > 0)
        argz_add(&arguments, &length, argument);
    if (file)
        fclose(file);
    if (length == 0)
        argz_add(&arguments, &length, program_invocation_name);

    char **argv = calloc(argz_count(arguments, length) + 1, sizeof *argv);
    if (argv)
        argz_extract(arguments, length, argv);
    json_t *command = argv ? make_masked_array(argv) : nullptr;
    free(argv);
    free(arguments);
    free(argument);
    return command;
}

static bool add_process(struct report *report, const struct run_identity *run, const char *id,
                        bool is_child)
{
    bool is_rank = run->rank != NO_RANK && !run->is_child && !run->is_forked;
    struct utsname system = {};
    struct cpuinfo cpu;
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    uname(&system);
    pmc__cpuinfo_read(&cpu);
    json_t *metadata = json_pack(
        "{sssosisIsIsososisoso*}", "id", id, "rank",
        is_rank ? json_integer(run->rank) : json_null(), "pid", (int)getpid(), "start_time",
        (json_int_t)now.tv_sec, "start_time_us",
        (json_int_t)now.tv_sec * 1000000 + now.tv_nsec / 1000, "host", make_string(system.nodename),
        "cpu", make_string(cpu.name), "cpu_count", get_nprocs(), "command", read_command_line(),
        "child", is_child ? json_true() : nullptr);
    bool ok = metadata && pmc__report_add_process(report, metadata) &&
              pmc__report_add_run(report, run->id);

    json_decref(metadata);
    report->ranks = is_rank ? run->rank_count : 0;
    return ok;
}

/* Returns a copy of `string` in which "%" is not a placeholder. */
static char *escape_percent(const char *string)
{
    char *copy = calloc(strlen(string) + 1, 2), *end = copy;

    for (; copy && *string; string++)
        end = *string == '%' ? stpcpy(end, "%%") : mempcpy(end, string, 1);
    return copy;
}

static char *make_unique_name(const char *directory, const char *process_id)
{
    char date[32], *name, *program = escape_percent(program_invocation_short_name);
    size_t length = strlen(directory);
    time_t now = time(nullptr);
    struct tm local_time;

    strftime(date, sizeof date, "%Y%m%d-%H%M%S", localtime_r(&now, &local_time));
    if (!program ||
        asprintf(&name, "%s%spmcapi-%.64s-%s-%.8s.json", directory,
                 length && directory[length - 1] != '/' ? "/" : "", program, date, process_id) < 0)
        name = nullptr;
    free(program);
    return name;
}

/* Frees `name`. The rank, and so the path, may change after the program has changed directory. */
static char *make_absolute(char *name)
{
    char *directory = name && *name != '/' ? getcwd(nullptr, 0) : nullptr, *path;

    if (!directory)
        return name;
    char *escaped = escape_percent(directory);
    if (!escaped || asprintf(&path, "%s/%s", escaped, name) < 0)
        path = nullptr;
    free(escaped);
    free(directory);
    free(name);
    return path;
}

static bool is_directory_name(struct report_file *file, const char *name)
{
    struct stat status;

    return !*name || name[strlen(name) - 1] == '/' ||
           (pmc__output_file_init(&file->output, name, &file->run, OUTPUT_EXACT) == 0 &&
            stat(file->output.path, &status) == 0 && S_ISDIR(status.st_mode));
}

bool pmc__report_file_init(struct report_file *file, struct report *report, const char *name,
                           bool is_forked, bool parent_has_regions)
{
    char id[PROCESS_ID_SIZE];

    snprintf(id, sizeof id, "%016" PRIx64, pmc__make_unique_number());
    pmc__run_identify(&file->run);
    file->run.is_forked = is_forked;
    bool is_directory = is_directory_name(file, name ?: "");
    file->name = make_absolute(is_directory ? make_unique_name(name ?: "", id) : strdup(name));
    if (!file->name)
        return false;

    unsigned flags = OUTPUT_JSON | (is_directory ? OUTPUT_MAKE_DIRECTORY : 0);
    file->name_error =
        pmc__output_file_init(&file->output, file->name, &file->run, flags)
            ?: pmc__output_file_init(&file->merged, file->name, &file->run, flags | OUTPUT_MERGED);
    return add_process(report, &file->run, id, file->run.is_child || parent_has_regions) &&
           (file->run.is_child || is_forked || pmc__run_export(&file->run, file->name));
}

static bool note_trace_path(const struct report_file *file, json_t *trace)
{
    return json_object_set_new(trace, "path", make_string(file->trace->path)) == 0;
}

/* Replaces ".json" in the report's name. A report that goes to a stream has no usable name. */
static char *make_trace_name(const struct report_file *file, const struct process *process)
{
    char *name = file->output.is_stream
                     ? make_absolute(make_unique_name("", get_json_string(process->metadata, "id")))
                     : strdup(file->name);
    const char *extension = name ? strrchr(name, '.') : nullptr;
    char *trace_name;

    if (!name ||
        asprintf(&trace_name, "%.*s" TRACE_EXTENSION,
                 (int)(extension && strcmp(extension, ".json") == 0 ? (size_t)(extension - name)
                                                                    : strlen(name)),
                 name) < 0)
        trace_name = nullptr;
    free(name);
    return trace_name;
}

int pmc__report_file_init_trace(struct report_file *file, struct report *report, uint64_t start_ns)
{
    json_t *metadata = report->processes->metadata;

    file->trace_name = make_trace_name(file, report->processes);
    if (!file->trace_name || !(file->trace = calloc(1, sizeof *file->trace)))
        return ENOMEM;
    int error = pmc__output_file_init(file->trace, file->trace_name, &file->run,
                                      file->output.flags & OUTPUT_MAKE_DIRECTORY);
    if (error)
        return error;

    uint64_t offset_ns = get_clock_ns(CLOCK_REALTIME) - get_clock_ns(CLOCK_MONOTONIC);
    json_t *trace = json_pack("{sIsI}", "start_ns", (json_int_t)start_ns, "realtime_offset_ns",
                              (json_int_t)offset_ns);
    bool ok =
        trace && note_trace_path(file, trace) && json_object_set(metadata, "trace", trace) == 0;
    json_decref(trace);
    return ok ? 0 : ENOMEM;
}

static void close_named_file(struct report_file *file)
{
    if (file->named)
        pmc__output_file_close(file->named);
    free(file->named);
    free(file->named_path);
}

void pmc__report_file_free(struct report_file *file)
{
    pmc__output_file_close(&file->output);
    pmc__output_file_close(&file->merged);
    close_named_file(file);
    free(file->trace);
    free(file->trace_name);
    free(file->name);
}

static bool add_metric(struct report *report, const struct pmc_metric *metric)
{
    char *formula = pmc_metric_export(metric);
    json_t *record = formula ? json_pack("{sososs so*}", "name", make_string(metric->name), "unit",
                                         make_string(metric->unit), "formula", formula, "parent",
                                         metric->parent ? make_string(metric->parent) : nullptr)
                             : nullptr;
    bool ok = record && pmc__report_add_metric(report, record) >= 0;

    json_decref(record);
    free(formula);
    return ok;
}

bool pmc__report_file_add_metrics(struct report *report)
{
    size_t count = report->column_count;

    if (count == report->metric_column_count)
        return true;

    const char **names = calloc(count + 1, sizeof *names);
    struct pmc_value *values = calloc(count + 1, sizeof *values);
    bool ok = names && values;
    const struct pmc_metric *metric;
    struct pmc_metric_value unused;
    struct saved_error saved_error;

    pmc__save_error(&saved_error);
    for (size_t i = 0; ok && i <= count; i++)
        names[i] = i < count ? pmc__report_get_event_name(report, report->columns[i].event)
                             : CALLS_OPERAND;
    for (size_t i = 0; ok && (metric = pmc_metric_at(i)); i++) {
        while (metric && pmc_metric_compute(metric, names, values, count + 1, 1, &unused) != 0)
            metric = metric->alternative;
        ok = !metric || add_metric(report, metric);
    }
    free(names);
    free(values);
    ok = pmc__report_compile_metrics(report) && ok;
    pmc__restore_error(&saved_error);
    report->metric_column_count = ok ? count : 0;
    return ok;
}

/* Selects the path of `output` again, for file->run. */
static bool update_path(struct report_file *file, struct output_file *output, const char *name)
{
    struct output_file *updated = malloc(sizeof *updated);

    if (!updated)
        return false;
    if (pmc__output_file_init(updated, name, &file->run, output->flags) == 0 &&
        strcmp(updated->path, output->path) != 0) {
        pmc__output_file_move(output, updated);
        *output = *updated;
    }
    free(updated);
    return true;
}

bool pmc__report_file_set_rank(struct report_file *file, struct report *report, int rank,
                               int rank_count)
{
    struct run_identity *run = &file->run;

    if (json_object_set_new(report->processes->metadata, "rank", json_integer(rank)) != 0)
        return false;
    report->processes->rank = rank;
    report->ranks = rank_count;
    if (rank_count == 1 || (run->rank == rank && !run->is_child && !run->is_forked))
        return true;
    /* The other ranks of an unknown launcher do not share the identity of this process. */
    if (run->rank == NO_RANK && !secure_getenv("PMC_RUN_ID") && !run->is_child) {
        *run->id = '\0';
        json_object_clear(report->runs);
    }
    run->rank = rank;
    run->is_child = run->is_forked = false;
    run->parent_output_hash = 0;
    json_t *trace = json_object_get(report->processes->metadata, "trace");
    return update_path(file, &file->output, file->name) &&
           update_path(file, &file->merged, file->name) &&
           (!trace ||
            (update_path(file, file->trace, file->trace_name) && note_trace_path(file, trace)));
}

/* Prints one line in one write, so that the lines of ranks do not interleave. `parts` ends with a
 * null pointer. A control character in a path becomes "?". */
static int print_line(int timeout_ms, const char *const *parts)
{
    static char line[PATH_MAX + 256]; /* the context lock protects it */
    char *end = stpcpy(line, "pmcapi: ");

    for (; *parts; parts++)
        for (const char *c = *parts; *c && end < line + sizeof line - 1; c++)
            *end++ = (unsigned char)*c < ' ' ? '?' : *c;
    *end++ = '\n';
    return pmc__write_all(STDERR_FILENO, line, (size_t)(end - line), timeout_ms);
}

#define PRINT_LINE(timeout_ms, ...) \
    print_line(timeout_ms, (const char *const[]){__VA_ARGS__, nullptr})

static void print_path(const struct output_file *output, const char *json, size_t length,
                       int timeout_ms)
{
    static const char key[] = "\"uncovered_ns\":";
    bool has_uncovered_work = memmem(json, length, key, strlen(key));

    PRINT_LINE(timeout_ms, "the report is in ", output->path,
               has_uncovered_work ? " (other threads did work that no region covers)" : "");
}

/* The program's buffered output precedes a report that goes to the same descriptor. */
static int flush_and_save(struct output_file *output, const char *json, size_t length)
{
    struct stat status;
    int fd =
        output->is_stream && stat(output->path, &status) == 0 ? pmc__find_standard_fd(&status) : -1;
    FILE *stream = fd == STDOUT_FILENO ? stdout : stderr;

    if (fd >= 0 && ftrylockfile(stream) == 0) {
        fflush(stream);
        funlockfile(stream);
    }
    return pmc__output_file_save(output, json, length, TIMEOUT_MS);
}

int pmc__report_file_save(struct report_file *file, const char *json, size_t length,
                          enum save_mode mode)
{
    struct output_file *output = &file->output;
    bool is_signal_safe = mode == SAVE_CHECKPOINT || mode == SAVE_IN_HANDLER;
    int timeout_ms = is_signal_safe ? HANDLER_TIMEOUT_MS : TIMEOUT_MS;

    if (mode == SAVE_CHECKPOINT && output->is_stream)
        return 0;
    int error = file->name_error
                    ?: is_signal_safe ? pmc__output_file_save(output, json, length, timeout_ms)
                                      : flush_and_save(output, json, length);
    if (mode == SAVE_CHECKPOINT || mode == SAVE_REQUESTED)
        return error;
    if (!error)
        print_path(output, json, length, timeout_ms);
    else if (PRINT_LINE(timeout_ms, "cannot write ", *output->path ? output->path : file->name,
                        ": ", strerrordesc_np(error) ?: "unknown error",
                        "; the report follows") == 0)
        pmc__write_all(STDERR_FILENO, json, length, timeout_ms);
    return error;
}

/* Returns the output that has the path of `requested`, and takes ownership of `requested`. The last
 * named file stays locked, so that another rank that passes the same name does not replace it. */
static struct output_file *select_output(struct report_file *file, struct output_file *requested)
{
    struct output_file *existing =
        strcmp(requested->path, file->output.path) == 0                      ? &file->output
        : file->named_path && strcmp(requested->path, file->named_path) == 0 ? file->named
                                                                             : nullptr;

    if (existing) {
        free(requested);
        return existing;
    }
    close_named_file(file);
    file->named_path = strdup(requested->path);
    return file->named = requested;
}

int pmc__report_file_save_as(struct report_file *file, const char *name, const char *json,
                             size_t length)
{
    struct output_file *output = malloc(sizeof *output);
    int error = output ? pmc__output_file_init(output, name, &file->run, OUTPUT_EXACT | OUTPUT_JSON)
                       : ENOMEM;

    if (error) {
        free(output);
        return pmc__fail_errno(error, name);
    }
    output = select_output(file, output);
    bool was_diverted = output->was_diverted;
    error = flush_and_save(output, json, length);
    if (!error && output->was_diverted && !was_diverted)
        PRINT_LINE(TIMEOUT_MS, "another process writes ", name, ", so the report is in ",
                   output->path);
    return error ? pmc__fail_errno(error, name) : 0;
}

int pmc__report_file_deliver(struct report_file *file, const char *json, size_t length)
{
    bool is_same_path = strcmp(file->merged.path, file->output.path) == 0;
    struct output_file *merged = is_same_path ? &file->output : &file->merged;

    if (json) {
        int error = file->name_error ?: flush_and_save(merged, json, length);
        if (error)
            return pmc__fail_errno(error, *merged->path ? merged->path : file->name);
        print_path(merged, json, length, TIMEOUT_MS);
    }
    if (!json || !is_same_path)
        pmc__output_file_remove(&file->output);
    return 0;
}
