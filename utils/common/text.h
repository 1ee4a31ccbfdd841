/* Formats strings and counts for a terminal, CSV or JSON. These functions exit if out of memory. */
#ifndef PMC_UTILS_COMMON_TEXT_H
#define PMC_UTILS_COMMON_TEXT_H

#include "util/json_writer.h"

/* Returns a copy in which control characters and invalid UTF-8 are written as \xNN. The caller
 * frees it. */
char *escape_unprintable(const char *string);

/* Like escape_unprintable(), but keeps tabs, newlines and carriage returns. */
char *escape_control_characters(const char *string);

/* Returns the number of terminal columns that a printable string occupies. */
size_t get_display_width(const char *string);

/* Writes `count` to `buffer` with thousands separators, as in "1,234,567". Returns `buffer`. */
constexpr size_t COUNT_STRING_SIZE = sizeof "18,446,744,073,709,551,615";
char *format_count(char buffer[COUNT_STRING_SIZE], uint64_t count);

/* How values in an event's unit are shown: divided by `divisor`, with `digit_count` decimals. */
struct display_unit {
    const char *unit, *name;
    double divisor;
    int digit_count;
};

/* Returns nullptr if values in `unit` are shown unscaled. */
const struct display_unit *find_display_unit(const char *unit);

/* Returns a copy of `field`, which the caller frees. It is quoted if RFC 4180 requires it, and its
 * control characters are escaped as by escape_control_characters(). A field that a spreadsheet
 * would evaluate as a formula gets a leading apostrophe, so do not pass numbers. */
char *format_csv_field(const char *field);

/* Writes `prefix` unchanged, then the result of format_csv_field(). */
void write_csv_field(FILE *out, const char *prefix, const char *field);

/* Returns an indented writer in which the top-level object is open. */
struct json_writer begin_json_document(FILE *out);

/* Ends the top-level object and closes the writer. */
void end_json_document(struct json_writer *json);

#endif
