/* PAPI's high-level functions, implemented with regions that PAPI's environment variables
 * configure. */
#include "addons/papi/hl_output.h"
#include "addons/papi/user_events.h"
#include "util/escape.h"
#include "util/json_writer.h"
#include "util/output_file.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLANKS " \t\r\n"
#define READ_LOG_SUFFIX ".jsonl"

static char *read_log_template; /* for mkostemps() */
STATIC_TLS static bool thread_has_begun;

static const char *get_nonblank_env(const char *name)
{
    const char *value = secure_getenv(name);

    return value && value[strspn(value, BLANKS)] ? value : nullptr;
}

static void remove_substring(char *string, const char *substring)
{
    size_t length = strlen(substring);

    while ((string = strcasestr(string, substring)))
        memmove(string, string + length, strlen(string + length) + 1);
}

static bool is_gauge(const char *name)
{
    struct pmc_event_info *info = nullptr;
    bool result = pmc_event_describe(&info, name, nullptr) == 0 && info->flags & PMC_EVENT_GAUGE;

    pmc_event_info_destroy(info);
    return result;
}

/* The strings are the user's, so control characters are not sent to the terminal. */
static void print_warning(const char *subject, const char *cause)
{
    char line[2 * PAPI_HUGE_STR_LEN];

    snprintf(line, sizeof line, "pmcapi: %s: %s", subject, cause);
    for (char *cursor = line; *cursor; cursor++)
        if ((unsigned char)*cursor < ' ' || *cursor == '\x7f')
            *cursor = '?';
    dprintf(STDERR_FILENO, "%s\n", line);
}

/* A name without an equivalent is written unchanged, so that the report lists it as unknown. That
 * includes "=instant" on an event that is not a gauge. */
static void write_event(FILE *list, char *name)
{
    struct translation translation;
    char *instant = strcasestr(name, "=instant");

    if (instant)
        *instant = '\0';
    const char *reason = pmc__papi_translate_name(name, &translation);
    if (reason)
        print_warning(name, reason);
    bool is_valid = !reason && (!instant || is_gauge(translation.name));
    if (is_valid && strcmp(name, translation.name) != 0)
        pmc__papi_add_output_name(name, &translation);
    fprintf(list, "%s%s", is_valid ? translation.name : name,
            instant && !is_valid ? "=instant" : "");
}

/* Returns PAPI_EVENTS in libpmcapi's syntax, or null for the default events. */
static char *get_event_list(void)
{
    const char *value = get_nonblank_env("PAPI_EVENTS");
    char *names = value ? strdup(value) : nullptr, *cursor = names, *list = nullptr;
    size_t size;
    FILE *stream = names ? open_memstream(&list, &size) : nullptr;

    if (stream) {
        remove_substring(names, "\"");
        remove_substring(names, "=delta");
        for (char *name; (name = strsep(&cursor, ","));) {
            name += strspn(name, BLANKS);
            for (size_t length = strlen(name); length > 0 && strchr(BLANKS, name[length - 1]);)
                name[--length] = '\0';
            write_event(stream, name);
            fputs(cursor ? "," : "", stream);
        }
        fclose(stream);
    }
    free(names);
    return list;
}

static void print_report(void)
{
    fflush(stdout);
    pmc_region_write("/proc/self/fd/1"); /* a minimal /dev has no stdout */
}

/* If the program has already called a pmc_region_ function, the earlier configuration stays. */
static void configure_regions(void)
{
    const char *parent = get_nonblank_env("PAPI_OUTPUT_DIRECTORY");
    const char *report = get_nonblank_env("PAPI_REPORT");
    char *events = get_event_list();

    if (pmc__papi_get_user_file_error())
        print_warning("PAPI_USER_EVENTS_FILE", pmc__papi_get_user_file_error());
    if (asprintf(&read_log_template, "%s/papi_hl_reads-XXXXXX" READ_LOG_SUFFIX, parent ?: ".") < 0)
        read_log_template = nullptr;
    if (parent || !get_nonblank_env("PMC_OUTPUT"))
        pmc__papi_configure_output(events, parent ?: "");
    else
        pmc_region_configure(
            &(struct pmc_region_opts){.size = sizeof(struct pmc_region_opts), .events = events});
    free(events);
    if (report && *report != '0')
        atexit(print_report);
}

SLOW_PATH static int fail_region(int pmc_error)
{
    if (pmc_error == PMC_ESTATE)
        return pmc__papi_fail(PAPI_ENOTRUN, pmc_last_error());
    return pmc__papi_fail_pmc(pmc_error);
}

static void configure_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pmc__papi_load_environment_file();
    pthread_once(&once, configure_regions);
}

SLOW_PATH static void prepare_thread(void)
{

    PAPI_library_init(PAPI_VER_CURRENT);
    __atomic_fetch_or(&pmc__papi_init_level, PAPI_HIGH_LEVEL_INITED, __ATOMIC_RELEASE);
    configure_once();
    thread_has_begun = true;
}

static int is_add_on(struct dl_phdr_info *object, size_t, void *)
{
    return strstr(object->dlpi_name, "libpmcapi_mpi") || strstr(object->dlpi_name, "libpmcapi_omp");
}

/* The MPI and OpenMP add-ons can begin a region before the program does, which fixes the events. */
[[gnu::constructor]] static void configure_before_add_ons(void)
{
    if (get_nonblank_env("PAPI_EVENTS") && dl_iterate_phdr(is_add_on, nullptr))
        configure_once();
}

int PAPI_hl_region_begin(const char *name)
{
    if (unlikely(!thread_has_begun))
        prepare_thread();

    int error = pmc_region_begin(name);
    return unlikely(error) ? fail_region(error) : PAPI_OK;
}

int PAPI_hl_region_end(const char *name)
{
    if (unlikely(!thread_has_begun))
        prepare_thread();

    int error = pmc_region_end(name);
    return unlikely(error) ? fail_region(error) : PAPI_OK;
}

int PAPI_hl_stop(void)
{
    if (!thread_has_begun)
        return pmc__papi_record_error(PAPI_ENOEVNT,
                                      "PAPI_hl_stop: this thread has begun no region");

    int error = pmc_region_release();
    if (error)
        return pmc__papi_fail(PAPI_EISRUN, pmc_last_error());
    thread_has_begun = false;
    return PAPI_OK;
}

/* Returns the descriptor of the log, or -1. If the program has closed it, this creates a new log,
 * because the number may now belong to one of the program's files. */
static int get_read_log_fd(void)
{

    static int log_fd = -1;
    static struct stat log_status;
    struct stat status;
    char path[PATH_MAX];

    pmc__papi_lock();
    if (log_fd >= 0 && (fstat(log_fd, &status) != 0 || status.st_dev != log_status.st_dev ||
                        status.st_ino != log_status.st_ino))
        log_fd = -1;
    if (log_fd < 0 && read_log_template && COPY_STRING(path, read_log_template)) {
        pmc__papi_make_directories(path);
        log_fd = mkostemps(path, sizeof READ_LOG_SUFFIX - 1, O_APPEND | O_CLOEXEC);
        if (log_fd >= 0)
            fstat(log_fd, &log_status);
    }
    int fd = log_fd;
    pmc__papi_unlock();
    return fd;
}

/* Thread cancellation is disabled, so that the caller is not cancelled with the lock held. */
static bool append_to_read_log(const char *line, size_t length)
{
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int fd = get_read_log_fd();
    bool is_written = fd >= 0 && pmc__write_all(fd, line, length, 0) == 0;
    pthread_setcancelstate(cancel_state, nullptr);
    return is_written;
}

/* The report has one record for each region, so PAPI_hl_read() appends to a separate file. Each
 * line of JSON is one write(), so that threads and forked children can share that file. */
static int log_reading(const char *name, const struct pmc_region_totals *totals,
                       const struct pmc_value *values, size_t value_count)
{
    struct json_writer json = pmc__json_open(nullptr, JSON_STYLE_SPACED);

    pmc__json_begin_object(&json, nullptr);
    pmc__json_put_string(&json, "region", name);
    pmc__json_put_int(&json, "tid", gettid());
    pmc__json_put_uint(&json, "calls", totals->calls);
    pmc__json_put_uint(&json, "wall_ns", totals->wall_ns);
    pmc__json_begin_array(&json, "events");
    for (size_t i = 0; i < value_count; i++) {
        pmc__json_begin_object(&json, nullptr);
        pmc__json_put_string(&json, "name", pmc_region_event_name(i));
        if (values[i].status == PMC_NOT_COUNTED)
            pmc__json_put_null(&json, "value");
        else
            pmc__json_put_uint(&json, "value", values[i].value);
        pmc__json_put_string(&json, "status", pmc_status_name(values[i].status));
        pmc__json_end_object(&json);
    }
    pmc__json_end_array(&json);
    pmc__json_end_object(&json);
    if (!pmc__json_close(&json))
        return pmc__papi_fail(PAPI_ENOMEM, nullptr);

    bool written = append_to_read_log(json.buffer, json.length);
    free(json.buffer);
    return written ? PAPI_OK : pmc__papi_fail(PAPI_ESYS, "cannot write papi_hl_reads-*.jsonl");
}

static bool is_valid_utf8(const char *string)
{
    uint32_t code_point;
    size_t length = 1;

    for (; *string && length > 0; string += length)
        length = decode_utf8(string, &code_point);
    return length > 0;
}

int PAPI_hl_read(const char *name)
{
    if (!name)
        return FAIL_NULL(name);
    if (!thread_has_begun || !pmc_region_here())
        return pmc__papi_fail(PAPI_ENOTRUN, "PAPI_hl_read: this thread has no open region");
    if (!is_valid_utf8(name))
        return pmc__papi_fail(PAPI_EINVAL, "PAPI_hl_read: argument 'name' is not valid UTF-8");

    size_t value_count = pmc_region_event_count();
    struct pmc_value values[value_count + 1];
    struct pmc_region_totals totals;
    int error = pmc_region_read(&name, 1, PMC_REGION_OPEN, &totals, values, value_count);
    if (error == PMC_ENAME) /* `name` only labels a reading of the innermost region */
        error = pmc_region_read(nullptr, 0, 0, &totals, values, value_count);
    if (error && error != PMC_ESHARED && error != PMC_ENOTCOUNTED)
        return fail_region(error);
    pmc_region_pause();
    error = log_reading(name, &totals, values, value_count);
    pmc_region_resume();
    return error;
}
