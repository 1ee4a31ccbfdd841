#include "output_file.h"

#include "common/text.h"
#include "common/tool.h"
#include "util/output_file.h"
#include "util/secrets.h"

#include <errno.h>
#include <string.h>

static const struct run_identity *get_run_identity(void)
{
    static struct run_identity run;
    static bool is_identified;

    if (!is_identified)
        pmc__run_identify(&run);
    is_identified = true;
    return &run;
}

static void check_write(int error, const char *name)
{
    if (error)
        tool_fail("cannot write %s: %s", name, strerror(error));
}

static void open_for_append(struct output *output)
{
    output->stream = fopen(output->file->path, "ae");
    check_write(output->stream ? 0 : errno, output->file->path);
}

struct output *output_open(const char *name)
{
    struct output *output = TOOL_ALLOCATE(struct output, 1);

    if (!name || strcmp(name, "-") == 0) {
        output->stream = name ? stdout : stderr;
        return output;
    }
    output->file = tool_check_alloc(calloc(1, sizeof *output->file));
    check_write(pmc__output_file_init(output->file, name, get_run_identity(), OUTPUT_OWN), name);
    if (output->file->is_stream) {
        open_for_append(output);
        return output;
    }
    check_write(pmc__output_file_check(output->file), name);
    output->stream = tool_check_alloc(open_memstream(&output->data, &output->length));
    output->is_in_memory = true;
    return output;
}

static void close_memory_stream(struct output *output, bool should_save)
{
    struct output_file *file = output->file;

    tool_flush(output->stream, file->path);
    if (should_save)
        check_write(pmc__output_file_save(file, output->data, output->length, 0), file->path);
    if (file->was_diverted)
        tool_warn("another process has written the output file, so this report is in %s",
                  file->path);
    fclose(output->stream);
    free(output->data);
    output->is_in_memory = false;
}

void output_flush(struct output *output)
{
    if (!output->is_in_memory) {
        fflush(output->stream); /* output_close() reports an error */
        return;
    }
    close_memory_stream(output, true);
    open_for_append(output);
}

void output_close(struct output *output, bool has_report)
{
    if (!output)
        return;
    if (output->is_in_memory) {
        close_memory_stream(output, has_report);
    } else if (output->file) {
        tool_flush(output->stream, output->file->path);
        check_write(fclose(output->stream) == 0 ? 0 : errno, output->file->path);
    } else {
        tool_flush(output->stream, output->stream == stdout ? "standard output" : "standard error");
    }
    if (output->file)
        pmc__output_file_close(output->file);
    free(output->file);
    free(output);
}

static char **mask_command(char *const *command)
{
    return command ? tool_check_alloc(pmc__mask_arguments(command)) : nullptr;
}

void output_put_command(struct json_writer *json, char *const *command)
{
    const struct run_identity *run = get_run_identity();
    char **masked = mask_command(command);

    pmc__json_put_strings(json, "command", (const char *const *)masked, SIZE_MAX);
    free(masked);
    if (run->rank != NO_RANK)
        pmc__json_put_int(json, "rank", run->rank);
    if (run->rank != NO_RANK && *run->id)
        pmc__json_put_string(json, "run", run->id);
}

void output_print_command(char *const *command, FILE *out)
{
    char **masked = mask_command(command);

    for (char **argument = masked; argument && *argument; argument++) {
        char *printable = escape_unprintable(*argument);

        fprintf(out, " %s", printable);
        free(printable);
    }
    free(masked);
}
