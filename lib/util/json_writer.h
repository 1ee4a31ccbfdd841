/* A streaming JSON writer. It inserts the commas, the whitespace and the escapes.
 *
 * Only pmc__json_open() and pmc__json_close() use malloc and stdio, and nothing uses the locale. A
 * writer that is initialized with the caller's own `buffer`, `capacity` and `flush` is therefore
 * async-signal-safe if `flush` is.
 *
 * Each value is written with its `key`, which is nullptr in an array and at the top level. */
#ifndef PMC_LIB_UTIL_JSON_WRITER_H
#define PMC_LIB_UTIL_JSON_WRITER_H

#include <stdint.h>
#include <stdio.h>

struct json_t;

constexpr size_t JSON_MIN_CAPACITY = 128;

enum json_style : uint8_t {
    JSON_STYLE_COMPACT,  /* {"a":1,"b":2} */
    JSON_STYLE_SPACED,   /* {"a": 1, "b": 2} */
    JSON_STYLE_INDENTED, /* one value on each line, and two spaces for each level of nesting */
};

struct json_writer {
    char *buffer;
    size_t length, capacity; /* `capacity` is at least JSON_MIN_CAPACITY */
    /* Called when `buffer` is nearly full. It either consumes the bytes and resets `length`, or
     * enlarges `buffer` by at least half. It returns false on failure, and is then not called
     * again. */
    bool (*flush)(struct json_writer *writer);
    void *context; /* for `flush` */
    /* The caller may set this to at most 16 bytes of whitespace, which precede the next value only.
     */
    const char *line_break;
    unsigned depth;
    enum json_style style;
    bool needs_comma;
    bool failed; /* the output is incomplete */
};

/* Returns a writer with a heap buffer. If `file` is nullptr, the whole document stays in `buffer`.
 * Otherwise it goes to `file`, in one fwrite() if it is shorter than 64 KiB. */
struct json_writer pmc__json_open(FILE *file, enum json_style style);

/* Appends a newline and a NUL, for a writer with the caller's own buffer. Returns false if failed.
 */
bool pmc__json_end_document(struct json_writer *writer);

/* Ends the document with a newline. With a file, it writes and frees `buffer`, and the caller
 * checks ferror(). Without one, the caller frees `buffer`, which holds `length` bytes and a NUL.
 * Returns false if out of memory; `buffer` is then nullptr. */
bool pmc__json_close(struct json_writer *writer);

void pmc__json_begin_object(struct json_writer *writer, const char *key);
void pmc__json_end_object(struct json_writer *writer);
void pmc__json_begin_array(struct json_writer *writer, const char *key);
void pmc__json_end_array(struct json_writer *writer);

void pmc__json_put_null(struct json_writer *writer, const char *key);
void pmc__json_put_bool(struct json_writer *writer, const char *key, bool value);
void pmc__json_put_int(struct json_writer *writer, const char *key, int64_t value);
void pmc__json_put_uint(struct json_writer *writer, const char *key, uint64_t value);

/* Formats like "%.12g", and appends ".0" to an integer. NaN and the infinities become null. Where
 * long double is no wider than double, the twelfth digit can differ from that of printf(). */
void pmc__json_put_real(struct json_writer *writer, const char *key, double value);

/* nullptr becomes null. In values and keys, a byte that is invalid UTF-8 becomes the text \xNN. */
void pmc__json_put_string(struct json_writer *writer, const char *key, const char *value);

/* Writes an array of the `values` before the first nullptr, at most `max_count` of them. `values`
 * itself may be nullptr. */
void pmc__json_put_strings(struct json_writer *writer, const char *key, const char *const *values,
                           size_t max_count);

/* Writes a Jansson value, or the members of a Jansson object into the open object. The caller
 * keeps its reference. nullptr is the result of a failed allocation, so it sets `failed`. */
void pmc__json_put_tree(struct json_writer *writer, const char *key, const struct json_t *value);
void pmc__json_put_members(struct json_writer *writer, const struct json_t *object);

#endif
