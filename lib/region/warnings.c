/* Warnings about usage errors and failures. Each is printed once and stored for the report. */
#include "region/context.h"
#include "util/error.h"
#include "util/json_writer.h"

#include <stdarg.h>
#include <sys/param.h>
#include <unistd.h>

constexpr size_t MAX_QUOTED_LENGTH = 200;
constexpr size_t QUOTED_NAME_SIZE = 256 + JSON_MIN_CAPACITY;
constexpr int STDERR_TIMEOUT_MS = 2000;

#define PREFIX "pmcapi: "

static void store_warning(struct region_context *context, const char *message, bool to_stderr)
{
    size_t index = 0;

    while (index < context->warning_count && strcmp(context->warnings[index].text, message) != 0)
        index++;
    if (index >= MAX_WARNING_COUNT) {
        index = MAX_WARNING_COUNT;
        message = "there were more problems than can be listed";
    }
    if (index < context->warning_count) {
        context->warnings[index].times++;
        return;
    }
    char *line = pmc__heap_allocate(&context->heap, sizeof PREFIX + strlen(message));
    if (!line)
        return;
    char *text = stpcpy(line, PREFIX), *end = stpcpy(text, message);
    *end = '\n';
    if (to_stderr)
        pmc__write_all(STDERR_FILENO, line, (size_t)(end + 1 - line), STDERR_TIMEOUT_MS);
    *end = '\0';
    context->warnings[context->warning_count++] = (struct note){text, 1};
}

void pmc__log_warning_locked(struct region_context *context, const char *message)
{
    store_warning(context, message, true);
}

void pmc__log_warning(struct region_context *context, bool to_stderr, const char *format, ...)
{
    char message[MESSAGE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    pmc__results_lock();
    store_warning(context, message, to_stderr);
    pmc__results_unlock();
}

static bool refuse_flush(struct json_writer *)
{
    return false;
}

/* Formats `name` as a JSON string, so a message stays on one line whatever bytes it contains. */
static const char *quote_name(char buffer[QUOTED_NAME_SIZE], const char *name, size_t length)
{
    struct json_writer writer = {
        .buffer = buffer, .capacity = QUOTED_NAME_SIZE - 1, .flush = refuse_flush};
    char prefix[MAX_QUOTED_LENGTH + 1];

    *(char *)mempcpy(prefix, name, MIN(length, MAX_QUOTED_LENGTH)) = '\0';
    pmc__json_put_string(&writer, nullptr, prefix);
    if (writer.failed)
        return "with a long name";
    buffer[writer.length] = '\0';
    return buffer;
}

void pmc__log_open_regions(struct region_context *context, const char *event)
{
    const struct recorder *recorder = pmc__region_thread_get_recorder();
    char buffer[QUOTED_NAME_SIZE], message[2 * QUOTED_NAME_SIZE];

    if (!recorder)
        return;
    for (auto node = get_first_open_node(recorder); node;
         node = get_next_open_node(recorder, node)) {
        if (node->is_joined || get_node_state(node->seqcount) == NODE_CLOSED)
            continue;
        char *end =
            stpcpy(stpcpy(message, "region "), quote_name(buffer, node->name, node->name_length));
        stpcpy(stpcpy(stpcpy(end, " was still open when "), event),
               ", and is counted up to that point");
        store_warning(context, message, true);
    }
}

void pmc__log_marker_error(int error)
{
    struct region_context *context = pmc__context_get();

    if (context)
        pmc__log_warning(context, true, "%s%s", pmc_last_error(),
                         error == PMC_ELIMIT ? " (the work is counted in the enclosing region)"
                                             : "");
}

void pmc__log_region_state_error(const char *function, const char *name, size_t length,
                                 const char *state)
{
    char buffer[QUOTED_NAME_SIZE];

    pmc__set_error("%s: name %s was ignored: that region is %s on the calling thread", function,
                   quote_name(buffer, name, length), state);
    pmc__log_marker_error(PMC_ESTATE);
}

void pmc__log_mismatched_end(const char *name, size_t length, const region_node *innermost,
                             bool matches_outer)
{
    char ended_buffer[QUOTED_NAME_SIZE], open_buffer[QUOTED_NAME_SIZE];
    const char *ended_name = quote_name(ended_buffer, name, length);
    const char *open_name = innermost->parent
                                ? quote_name(open_buffer, innermost->name, innermost->name_length)
                                : nullptr;

    if (matches_outer)
        pmc__set_error("pmc_region_end: region %s was still open when region %s, which encloses "
                       "it, ended; both were ended",
                       open_name, ended_name);
    else if (open_name)
        pmc__set_error("pmc_region_end: name %s was ignored: the innermost open region is %s, "
                       "which stays open "
                       "until it ends or begins again",
                       ended_name, open_name);
    else
        pmc__set_error(
            "pmc_region_end: name %s was ignored: no region is open on the calling thread",
            ended_name);
    pmc__log_marker_error(PMC_ESTATE);
}
