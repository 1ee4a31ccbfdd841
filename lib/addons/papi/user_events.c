#include "addons/papi/user_events.h"
#include "addons/papi/event.h"
#include "addons/papi/user_file.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LINE_SIZE = 4096, MAX_USER_EVENTS = 1024 };

struct reader {
    const char *path;
    unsigned line_number;
    bool is_section_selected;
    bool follows_cpu_line; /* consecutive CPU lines begin one section */
};

static const struct user_event *user_events;
static int user_event_count;
static char file_error[PAPI_HUGE_STR_LEN];

const struct user_event *pmc__papi_find_user_event(const char *name)
{
    const struct user_event *event = __atomic_load_n(&user_events, __ATOMIC_ACQUIRE);

    while (event && strcasecmp(event->name, name) != 0)
        event = event->next;
    return event;
}

const char *pmc__papi_get_user_file_error(void)
{
    return *file_error ? file_error : nullptr;
}

/* Writes the expression with libpmcapi's names, and copies their common scale to *result. */
static const char *write_formula(FILE *file, const struct user_line *line,
                                 struct translation *result)
{
    struct translation operand;

    for (char *cursor = (char *)line->expression; *cursor;) {
        if (*cursor != 'N') {
            fputc(*cursor++, file);
            continue;
        }
        const char *error =
            pmc__papi_translate_name(line->operands[strtoul(cursor + 1, &cursor, 10)], &operand);
        if (error)
            return error;
        if (result->scale != 0 && result->scale != operand.scale)
            return "the operands have different units";
        result->scale = operand.scale;
        result->unit = operand.unit;
        fprintf(file, "\"%s\"", operand.name);
    }
    return nullptr;
}

/* Returns null, or the cause of the failure. pmc_definitions_load() takes only a path. */
static const char *define_preset(const struct user_line *line, struct translation *result)
{
    char path[32];
    int fd = memfd_create("papi-user-event", MFD_CLOEXEC);
    FILE *file = fd < 0 ? nullptr : fdopen(fd, "w");

    if (!file) {
        if (fd >= 0)
            close(fd);
        return strerror(errno);
    }
    /* libpmcapi does not let a preset replace a generic event, such as PAPI_TOT_CYC. */
    snprintf(result->name, sizeof result->name, "%s%s",
             strncasecmp(line->name, "PAPI_", strlen("PAPI_")) == 0 ? "user-" : "", line->name);
    fprintf(file, "preset %s = ", result->name);
    const char *error = write_formula(file, line, result);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (!error && fflush(file) != 0)
        error = strerror(errno);
    else if (!error && pmc_definitions_load(path) != 0)
        error = pmc_last_error() + strcspn(pmc_last_error(), " "); /* after "PATH:LINE:" */
    fclose(file);
    return error ? error + (*error == ' ') : nullptr;
}

/* `error` is the result of parsing `line`. */
static int add_user_event(const struct reader *reader, const struct user_line *line,
                          const char *error)
{
    struct user_event *event = calloc(1, sizeof *event);

    if (!event)
        return PAPI_ENOMEM;
    error = error ?: define_preset(line, &event->translation);
    event->name = strdup(line->name);
    event->description = strdup(line->description);
    if (!event->name || !event->description ||
        (error &&
         asprintf(&event->reason, "%s:%u: %s", reader->path, reader->line_number, error) < 0)) {
        free(event->name);
        free(event->description);
        free(event);
        return PAPI_ENOMEM;
    }
    pmc__papi_lock();
    event->next = user_events;
    __atomic_store_n(&user_events, event, __ATOMIC_RELEASE);
    user_event_count++;
    pmc__papi_unlock();
    return pmc__papi_intern_user_event(event->name, event->description);
}

/* Returns null, or the cause for a line that defines no event. */
static const char *load_line(struct reader *reader, char *string)
{
    struct user_line line;
    const char *error = pmc__papi_parse_user_line(string, &line);

    if (!*line.name)
        return error;
    if (line.kind == LINE_CPU)
        reader->is_section_selected = (reader->follows_cpu_line && reader->is_section_selected) ||
                                      pmc__papi_has_pmu(line.name);
    reader->follows_cpu_line = line.kind == LINE_CPU;
    if (line.kind == LINE_CPU || !reader->is_section_selected)
        return nullptr;
    if (READ_ONCE(user_event_count) >= MAX_USER_EVENTS)
        return "at most 1024 events can be defined";
    if (strpbrk(line.name, "=;[#"))
        error = "the name of an event must not contain = ; [ or #";
    return add_user_event(reader, &line, error) ? "out of memory" : nullptr;
}

int pmc__papi_load_user_events(const char *path)
{
    struct reader reader = {.path = path, .is_section_selected = true};
    char string[LINE_SIZE];
    FILE *file = fopen(path, "re");
    bool is_complete = true;

    *file_error = '\0';
    while (file && is_complete && fgets(string, sizeof string, file)) {
        reader.line_number++;
        is_complete = strchr(string, '\n') || feof(file);

        const char *error = is_complete ? load_line(&reader, string)
                                        : "the line has a null byte, or more than 4094 bytes";
        if (error && !*file_error)
            snprintf(file_error, sizeof file_error, "%s:%u: %s", path, reader.line_number, error);
    }
    if (!file || ferror(file))
        snprintf(file_error, sizeof file_error, "%s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    return *file_error ? PAPI_EINVAL : PAPI_OK;
}

static void load_environment_file(void)
{
    const char *path = secure_getenv("PAPI_USER_EVENTS_FILE");

    if (path && *path)
        pmc__papi_load_user_events(path);
}

void pmc__papi_load_environment_file(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_environment_file);
}
