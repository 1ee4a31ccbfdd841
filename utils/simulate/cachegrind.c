#include "cachegrind.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The columns that Cachegrind writes with both simulations on, as in enum cachegrind_column. */
static const char events_line[] = "events: Ir I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw Bc Bcm Bi Bim";

struct reader {
    char *function, *file;
    bool in_body, has_summary;
    struct cachegrind_counts sum;
    cachegrind_line_fn *on_line;
    void *context;
};

static const char *skip_prefix(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0 ? string + strlen(prefix) : nullptr;
}

static void add_counts(struct cachegrind_counts *sum, const struct cachegrind_counts *counts)
{
    for (int i = 0; i < CG_COLUMN_COUNT; i++)
        sum->values[i] += counts->values[i];
}

/* Trailing zeros may be omitted. */
static struct cachegrind_counts parse_counts(char *string)
{
    struct cachegrind_counts counts;

    for (int i = 0; i < CG_COLUMN_COUNT; i++)
        counts.values[i] = strtoull(string, &string, 10);
    return counts;
}

static const char *set_name(char **name, const char *string)
{
    free(*name);
    *name = nullptr;
    if (strcmp(string, "???") == 0)
        return nullptr;
    *name = strdup(string);
    return *name ? nullptr : "out of memory";
}

static void read_counts(struct reader *reader, char *string)
{
    struct cachegrind_line line = {.function = reader->function, .file = reader->file};

    line.number = (unsigned)strtoul(string, &string, 10);
    line.counts = parse_counts(string);
    add_counts(&reader->sum, &line.counts);
    if (reader->on_line)
        reader->on_line(&line, reader->context);
}

static const char *read_summary(struct reader *reader, char *string)
{
    struct cachegrind_counts summary = parse_counts(string + strlen("summary:"));

    reader->has_summary = true;
    return memcmp(&summary, &reader->sum, sizeof summary) == 0
               ? nullptr
               : "the sum of its lines differs from its summary";
}

/* The header quotes the command, which may contain newlines, so everything before the "events:"
 * line is ignored. */
static const char *read_line(struct reader *reader, char *string)
{
    if (!reader->in_body)
        reader->in_body = skip_prefix(string, events_line);
    else if (isdigit((unsigned char)*string))
        read_counts(reader, string);
    else if (skip_prefix(string, "fn="))
        return set_name(&reader->function, skip_prefix(string, "fn="));
    else if (skip_prefix(string, "fl="))
        return set_name(&reader->file, skip_prefix(string, "fl="));
    else if (skip_prefix(string, "summary:"))
        return read_summary(reader, string);
    return nullptr;
}

const char *cachegrind_read(FILE *file, struct cachegrind_counts *total,
                            cachegrind_line_fn *on_line, void *context)
{
    struct reader reader = {.on_line = on_line, .context = context};
    const char *error = nullptr;
    char *string = nullptr;
    size_t capacity = 0;

    while (!error && !reader.has_summary && getline(&string, &capacity, file) > 0) {
        string[strcspn(string, "\n")] = '\0';
        error = read_line(&reader, string);
    }
    free(string);
    free(reader.function);
    free(reader.file);
    if (error)
        return error;
    if (!reader.has_summary)
        return reader.in_body ? "it is truncated" : "it lacks the cache and branch columns";
    add_counts(total, &reader.sum);
    return nullptr;
}
