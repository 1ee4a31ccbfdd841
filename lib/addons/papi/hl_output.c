/* The region layer writes the report under PAPI's file name. After its last write, an exit handler
 * appends the members that papi_hl_output_writer.py reads. No key is in both formats. */
#include "addons/papi/hl_output.h"
#include "util/json_writer.h"
#include "util/output_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

constexpr unsigned CHILD_TIMEOUT_S = 5;

static char *directory;   /* absolute; null unless regions write there */
static int rank;          /* NO_RANK unless this process is a rank */
static char padding[8];   /* the zeros before `rank` in the file name */
static json_t *event_map; /* maps a name of libpmcapi to {"name", "scale"} */

void pmc__papi_make_directories(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, ACCESSPERMS);
        *slash = '/';
    }
}

void pmc__papi_add_output_name(const char *papi_name, const struct translation *translation)
{
    event_map = event_map ?: json_object();
    json_object_set_new(event_map, translation->name,
                        json_pack("{sssf}", "name", papi_name, "scale", translation->scale));
}

/* Opens any report in `directory`, or returns -1. */
static int open_any_report(void)
{
    DIR *stream = opendir(directory);
    char path[PATH_MAX];
    int fd = -1;

    for (const struct dirent *entry; stream && fd < 0 && (entry = readdir(stream));)
        if (strcmp(strrchr(entry->d_name, '.') ?: "", ".json") == 0 &&
            snprintf(path, sizeof path, "%s/%s", directory, entry->d_name) < PATH_MAX)
            fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (stream)
        closedir(stream);
    return fd;
}

static void format_own_path(char path[PATH_MAX], pid_t pid)
{
    snprintf(path, PATH_MAX, "%s/rank_%s%d.json", directory, padding, rank == NO_RANK ? pid : rank);
}

/* If the launcher gives the run no identity of its own, only this rank's file shows an older run.
 */
static bool is_from_earlier_run(int fd, const struct run_identity *run)
{
    static const char run_key[] = "\"run\":";
    char buffer[PATH_MAX] = "", quoted_id[RUN_STRING_SIZE + 2];

    if (!*run->id || strncmp(run->id, JOB_RUN_PREFIX, strlen(JOB_RUN_PREFIX)) == 0) {
        format_own_path(buffer, getpid());
        return access(buffer, F_OK) == 0;
    }
    snprintf(quoted_id, sizeof quoted_id, "\"%s\"", run->id);
    if (read(fd, buffer, sizeof buffer - 1) <= 0)
        return false;

    const char *key = strstr(buffer, run_key);
    const char *value = key ? strchrnul(key + strlen(run_key), '"') : "";
    return strncmp(value, quoted_id, strlen(quoted_id)) != 0;
}

/* PAPI's script adds up all files in the directory, so like PAPI this renames that of an earlier
 * run. All ranks derive the same new name from the old directory, so only one rename() succeeds. */
static void rename_earlier_output(const struct run_identity *run)
{
    char date[32], new_path[PATH_MAX];
    struct stat status;
    struct tm time;

    if (stat(directory, &status) != 0)
        return;

    int fd = open_any_report();
    if (fd < 0)
        return;
    struct stat current_status;
    if (is_from_earlier_run(fd, run) && stat(directory, &current_status) == 0 &&
        current_status.st_ino == status.st_ino) {
        strftime(date, sizeof date, "%Y%m%d-%H%M%S", localtime_r(&status.st_mtime, &time));
        snprintf(new_path, sizeof new_path, "%s-%s-%ju", directory, date, (uintmax_t)status.st_ino);
        rename(directory, new_path);
    }
    close(fd);
}

/* `buffer` has twice the size of `directory`. Returns the end of the string. */
static char *escape_directory(char *buffer)
{
    for (const char *cursor = directory; *cursor; cursor++)
        buffer = *cursor == '%' ? stpcpy(buffer, "%%") : mempcpy(buffer, cursor, 1);
    return buffer;
}

void pmc__papi_configure_output(const char *events, const char *parent)
{
    char output[2 * PATH_MAX + 32];
    struct pmc_region_opts opts = {.size = sizeof opts, .events = events, .output = output};
    struct run_identity run;
    char *working_directory = *parent == '/' ? nullptr : getcwd(nullptr, 0);

    if (asprintf(&directory, "%s%s%s%spapi_hl_output", working_directory ?: "",
                 working_directory ? "/" : "", parent, *parent ? "/" : "") < 0)
        directory = nullptr;
    free(working_directory);
    pmc__run_identify(&run);
    rank = run.is_child ? NO_RANK : run.rank;
    for (int limit = 100'000, i = 0; rank != NO_RANK && limit > 1 && rank < limit; limit /= 10)
        padding[i++] = '0';
    if (directory && strlen(directory) < PATH_MAX)
        sprintf(escape_directory(output), "/rank_%s%%%c.json", padding,
                rank == NO_RANK ? 'p' : 'r');
    else
        opts.output = nullptr;
    if (pmc_region_configure(&opts) != 0 || !opts.output) {
        free(directory);
        directory = nullptr;
        return;
    }
    rename_earlier_output(&run);
    snprintf(output, sizeof output, "%s/", directory);
    pmc__papi_make_directories(output); /* the region layer reports a failure */
}

static json_int_t get_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static const char *get_string(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

/* The script derives its metrics from PAPI's names, and reserves the key "cycles". */
static const char *get_papi_name(const char *name)
{
    static const char *const default_names[][2] = {{"task-clock", "perf::TASK-CLOCK"},
                                                   {"cycles", "PAPI_TOT_CYC"},
                                                   {"instructions", "PAPI_TOT_INS"}};
    const json_t *mapping = json_object_get(event_map, name);

    for (size_t i = 0; i < ARRAY_SIZE(default_names); i++)
        if (strcmp(name, default_names[i][0]) == 0)
            return default_names[i][1];
    return mapping ? get_string(mapping, "name") : name;
}

static bool is_gauge(const json_t *event)
{
    return strcmp(get_string(event, "kind"), "gauge") == 0;
}

static void put_number(struct json_writer *json, const char *key, long long value)
{
    char digits[24];

    snprintf(digits, sizeof digits, "%lld", value);
    pmc__json_put_string(json, key, digits);
}

static void begin_numbered_object(struct json_writer *json, size_t number)
{
    char digits[24];

    snprintf(digits, sizeof digits, "%zu", number);
    pmc__json_begin_object(json, digits);
}

/* Omits an event that was not counted, and a gauge that has several packages or devices. */
static void put_count(struct json_writer *json, const json_t *event, const json_t *columns,
                      const json_t *counts)
{
    const char *name = get_string(event, "name");
    const json_t *scale = json_object_get(json_object_get(event_map, name), "scale");
    long long sum = 0;
    size_t column_count = 0;

    for (size_t i = 0; i < json_array_size(counts); i++) {
        if (json_is_integer(json_array_get(counts, i)) &&
            strcmp(get_string(json_array_get(columns, i), "event"), name) == 0) {
            sum += json_integer_value(json_array_get(counts, i));
            column_count++;
        }
    }
    if (column_count == 1 || (column_count > 1 && !is_gauge(event)))
        put_number(json, get_papi_name(name), scale_value(sum, scale ? json_real_value(scale) : 1));
}

static const json_t *get_path(const json_t *report, const json_t *row)
{
    return json_object_get(
        json_array_get(json_object_get(report, "regions"), (size_t)get_integer(row, "region")),
        "path");
}

/* `ids` maps the serialized path of each earlier row to its index. Adds the row `index`, and
 * returns the index of its parent, or -1. */
static long long find_parent(json_t *ids, const json_t *path, size_t index)
{
    json_t *parent_path = json_copy((json_t *)path);

    json_array_remove(parent_path, json_array_size(path) - 1);
    char *key = json_dumps(path, 0), *parent_key = json_dumps(parent_path, 0);
    const json_t *parent = json_object_get(ids, parent_key);
    json_object_set_new(ids, key, json_integer((json_int_t)index));
    free(key);
    free(parent_key);
    json_decref(parent_path);
    return parent ? json_integer_value(parent) : -1;
}

static void put_regions(struct json_writer *json, const json_t *report, const json_t *rows)
{
    const json_t *events = json_object_get(report, "events");
    double ticks_per_ns = (double)pmc_ticks_hz() / 1e9;
    json_t *ids = json_object();

    pmc__json_begin_object(json, "regions");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i), *path = get_path(report, row);

        begin_numbered_object(json, i);
        pmc__json_put_string(json, "name",
                             json_string_value(json_array_get(path, json_array_size(path) - 1)));
        put_number(json, "parent_region_id", find_parent(ids, path, i));
        put_number(json, "region_count", get_integer(row, "calls"));
        put_number(json, "cycles", scale_value(get_integer(row, "wall_ns"), ticks_per_ns));
        put_number(json, "real_time_nsec", get_integer(row, "wall_ns"));
        for (size_t event = 0; event < json_array_size(events); event++)
            put_count(json, json_array_get(events, event), json_object_get(report, "columns"),
                      json_object_get(row, "counts"));
        pmc__json_end_object(json);
    }
    pmc__json_end_object(json);
    json_decref(ids);
}

static void put_event_definitions(struct json_writer *json, const json_t *events)
{
    pmc__json_begin_object(json, "event_definitions");
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        const char *name = get_papi_name(get_string(event, "name"));

        if (!json_object_get(event, "source"))
            continue;
        pmc__json_begin_object(json, name);
        pmc__json_put_string(json, "component",
                             pmc__papi_get_component_name(pmc__papi_get_name_component(name)));
        pmc__json_put_string(json, "type", is_gauge(event) ? "instant" : "delta");
        pmc__json_end_object(json);
    }
    pmc__json_end_object(json);
}

/* A report that the MPI add-on has merged has several processes. */
static void put_papi_members(struct json_writer *json, const json_t *report)
{
    const json_t *processes = json_object_get(report, "processes");
    long long mhz = (long long)(pmc_ticks_hz() / 1'000'000);
    size_t thread_number = 0;

    pmc__json_put_string(json, "papi_version", "7.2.0.0");
    pmc__json_put_string(json, "cpu_info", get_string(json_array_get(processes, 0), "cpu"));
    put_number(json, "max_cpu_rate_mhz", mhz);
    put_number(json, "min_cpu_rate_mhz", mhz);
    put_event_definitions(json, json_object_get(report, "events"));
    pmc__json_begin_object(json, "threads");
    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *threads = json_object_get(json_array_get(processes, i), "threads");

        for (size_t thread = 0; thread < json_array_size(threads); thread++) {
            begin_numbered_object(json, thread_number++);
            put_regions(json, report, json_object_get(json_array_get(threads, thread), "rows"));
            pmc__json_end_object(json);
        }
    }
    pmc__json_end_object(json);
}

/* Overwrites the final "}\n" of the file `fd`, and restores it if the write fails. */
static void append_papi_members(int fd, const json_t *report)
{
    struct json_writer json = pmc__json_open(nullptr, JSON_STYLE_INDENTED);
    off_t offset = lseek(fd, -2, SEEK_END);
    char ending[2];

    pmc__json_begin_object(&json, nullptr);
    put_papi_members(&json, report);
    pmc__json_end_object(&json);
    if (pmc__json_close(&json) && pread(fd, ending, sizeof ending, offset) == sizeof ending &&
        *ending == '}') {
        *json.buffer = ',';
        if (pmc__write_all(fd, json.buffer, json.length, 0) != 0 &&
            ftruncate(fd, offset + (off_t)sizeof ending) == 0 &&
            lseek(fd, offset, SEEK_SET) == offset)
            pmc__write_all(fd, ending, sizeof ending, 0);
    }
    free(json.buffer);
}

/* Returns false unless `path` is the report of the process `pid`, and lacks PAPI's keys. */
static bool extend_report(const char *path, pid_t pid)
{
    FILE *file = fopen(path, "r+e");

    if (!file)
        return false;

    json_t *report = json_loadf(file, 0, nullptr);
    bool is_own =
        get_integer(json_array_get(json_object_get(report, "processes"), 0), "pid") == pid &&
        !json_object_get(report, "threads");

    if (is_own)
        append_papi_members(fileno(file), report);
    json_decref(report);
    fclose(file);
    return is_own;
}

/* The name has a suffix in a forked child of a rank and after a clash, and "all" after a merge. */
static void extend_own_report(pid_t pid)
{
    char path[PATH_MAX];
    glob_t matches = {};

    format_own_path(path, pid);
    if (extend_report(path, pid))
        return;

    snprintf(path, sizeof path, "%s/rank_%sall.json", directory, padding);
    if (rank == 0 && extend_report(path, pid))
        return;
    snprintf(path, sizeof path, "%s/rank_*.%d[.-]*json", directory, pid);
    if (glob(path, GLOB_NOSORT, nullptr, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc && !extend_report(matches.gl_pathv[i], pid); i++)
            ;
    globfree(&matches);
}

/* A handler runs with its signal blocked. */
static bool may_be_in_signal_handler(void)
{
    struct sigaction action;
    sigset_t mask;

    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    for (int signal = 1; signal < NSIG; signal++)
        if (sigismember(&mask, signal) == 1 && sigaction(signal, nullptr, &action) == 0 &&
            action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
            return true;
    return false;
}

/* A handler that calls exit() may have interrupted malloc(). The work is then done in a child
 * process, whose deadlock or crash does not affect the program. */
static void handle_exit(int, void *)
{
    pid_t pid = getpid();
    sigset_t mask;

    if (!may_be_in_signal_handler()) {
        extend_own_report(pid);
        return;
    }
    pid_t child = _Fork();
    if (child == 0) {
        signal(SIGALRM, SIG_DFL);
        sigfillset(&mask);
        sigdelset(&mask, SIGALRM);
        pthread_sigmask(SIG_SETMASK, &mask, nullptr);
        alarm(CHILD_TIMEOUT_S);
        extend_own_report(pid);
        _exit(EXIT_SUCCESS);
    }
    while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR)
        ;
}

/* exit() calls a handler that a destructor registers after all destructors, and after the handler
 * that libpmcapi's later destructor registers. */
[[gnu::destructor]] static void register_exit_handler(void)
{
    if (directory)
        on_exit(handle_exit, nullptr);
}
