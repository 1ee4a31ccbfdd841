/* The output of a tool. A file follows the same rules as a report of regions: placeholders and the
 * rank go into its name, and it is replaced atomically. These functions exit on failure. */
#ifndef PMC_UTILS_LAUNCH_OUTPUT_FILE_H
#define PMC_UTILS_LAUNCH_OUTPUT_FILE_H

#include "util/json_writer.h"

#include <stdio.h>

struct output {
    FILE *stream; /* output_flush() may replace it */

    /* Private. */
    struct output_file *file; /* nullptr for standard output and standard error */
    bool is_in_memory;        /* `stream` writes to `data`, and the old file is still in place */
    char *data;
    size_t length;
};

/* A null `name` means standard error, which leaves standard output to the command, and "-" means
 * standard output. Call it before the run, so that an unwritable path is reported before a long
 * measurement. */
struct output *output_open(const char *name);

/* Makes what has been printed visible to readers. The first call replaces the old file. */
void output_flush(struct output *output);

/* Flushes and frees `output`, which may be nullptr. Without `has_report`, an old file is kept. */
void output_close(struct output *output, bool has_report);

/* Writes the members "command", with secrets masked, and for one of several ranks "rank" and "run".
 * `command` may be nullptr. */
void output_put_command(struct json_writer *json, char *const *command);

/* Prints each argument after a space, with secrets masked and control characters escaped. */
void output_print_command(char *const *command, FILE *out);

#endif
