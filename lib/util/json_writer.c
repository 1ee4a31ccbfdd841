/* The static functions pass an output pointer, `out`, which stays in a register. After reserve()
 * they may write MAX_STEP_LENGTH bytes without checking the capacity. */
#include "util/json_writer.h"

#include "util/compiler.h"
#include "util/escape.h"

#include <jansson.h>
#include <math.h>
#include <stddef.h>

constexpr ptrdiff_t MAX_STEP_LENGTH = JSON_MIN_CAPACITY / 2;
constexpr int STRING_STEP_LENGTH = 16;
constexpr int MAX_UINT_DIGITS = 20;
constexpr int REAL_DIGITS = 12;
constexpr uint32_t LAST_CONTROL_CODE = 0x9f; /* a terminal interprets the C1 controls too */
constexpr size_t INITIAL_CAPACITY = 1024;
constexpr size_t FILE_BUFFER_SIZE = 1 << 16;

static void commit(struct json_writer *writer, const char *out)
{
    writer->length = (size_t)(out - writer->buffer);
}

/* After a failure the buffer is overwritten, so that the callers need no checks. */
[[gnu::noinline, gnu::cold]] static char *flush_buffer(struct json_writer *writer, const char *out)
{
    commit(writer, out);
    writer->failed = writer->failed || !writer->flush(writer);
    return writer->buffer + (writer->failed ? 0 : writer->length);
}

ALWAYS_INLINE char *reserve(struct json_writer *writer, char *out)
{
    return writer->buffer + writer->capacity - out < MAX_STEP_LENGTH ? flush_buffer(writer, out)
                                                                     : out;
}

/* Writes the first character of `*string`, escaped if necessary, and advances `*string`. */
[[gnu::noinline]] static char *write_character(char *out, const char **string)
{
    static constexpr char escape_letters[MAX_ASCII + 1] = {
        ['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
        ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};
    static constexpr char digits[] = "0123456789ABCDEF";
    const char *bytes = *string;
    uint32_t code;
    size_t length = decode_utf8(bytes, &code);

    *string += length ? length : 1;
    if (code > LAST_CONTROL_CODE && length > 1)
        return mempcpy(out, bytes, length);
    *out++ = '\\';
    if (length == 0)
        return format_hex_escape(out, (unsigned char)*bytes);
    if (code < MAX_ASCII && escape_letters[code])
        return mempcpy(out, &escape_letters[code], 1);
    return mempcpy(out, (char[]){'u', '0', '0', digits[code / 16], digits[code % 16]}, 5);
}

ALWAYS_INLINE char *write_string(struct json_writer *writer, char *out, const char *string)
{
    static constexpr bool is_literal[UINT8_MAX + 1] = {
        [' ' ... '!'] = true, ['#' ... '['] = true, [']' ... MAX_ASCII] = true};

    *out++ = '"';
    for (;;) {
        int length = 0;
#pragma GCC unroll 16
        for (; length < STRING_STEP_LENGTH && is_literal[(unsigned char)string[length]]; length++)
            out[length] = string[length];
        string += length;
        out = reserve(writer, out + length);
        if (!*string)
            return mempcpy(out, "\"", 1);
        if (length < STRING_STEP_LENGTH) {
            const char *next = string; /* a copy, so that `string` stays in a register */
            out = write_character(out, &next);
            string = next;
        }
    }
}

static char *write_indentation(struct json_writer *writer, char *out)
{
    *out++ = '\n';
    for (unsigned i = 0; i < writer->depth; i++)
        out = reserve(writer, mempcpy(out, "  ", 2));
    return out;
}

/* Writes everything that precedes a value: the comma, the whitespace and the key. */
static char *begin_value(struct json_writer *writer, const char *key)
{
    char *out = reserve(writer, writer->buffer + writer->length);

    if (writer->needs_comma)
        *out++ = ',';
    if (writer->line_break) {
        out = stpcpy(out, writer->line_break);
        writer->line_break = nullptr;
    } else if (writer->style == JSON_STYLE_SPACED && writer->needs_comma) {
        *out++ = ' ';
    } else if (writer->style == JSON_STYLE_INDENTED && writer->depth > 0) {
        out = write_indentation(writer, out);
    }
    writer->needs_comma = true;
    if (!key)
        return out;
    out = mempcpy(write_string(writer, out, key), ": ", 2);
    return out - (writer->style == JSON_STYLE_COMPACT);
}

static void begin_container(struct json_writer *writer, const char *key, char bracket)
{
    commit(writer, mempcpy(begin_value(writer, key), &bracket, 1));
    writer->needs_comma = false;
    writer->depth++;
}

static void end_container(struct json_writer *writer, char bracket)
{
    char *out = reserve(writer, writer->buffer + writer->length);

    writer->depth--;
    if (writer->style == JSON_STYLE_INDENTED && writer->needs_comma)
        out = write_indentation(writer, out);
    commit(writer, mempcpy(out, &bracket, 1));
    writer->needs_comma = true;
}

void pmc__json_begin_object(struct json_writer *writer, const char *key)
{
    begin_container(writer, key, '{');
}

void pmc__json_end_object(struct json_writer *writer)
{
    end_container(writer, '}');
}

void pmc__json_begin_array(struct json_writer *writer, const char *key)
{
    begin_container(writer, key, '[');
}

void pmc__json_end_array(struct json_writer *writer)
{
    end_container(writer, ']');
}

void pmc__json_put_null(struct json_writer *writer, const char *key)
{
    commit(writer, stpcpy(begin_value(writer, key), "null"));
}

void pmc__json_put_bool(struct json_writer *writer, const char *key, bool value)
{
    char *out = begin_value(writer, key);

    commit(writer, value ? stpcpy(out, "true") : stpcpy(out, "false"));
}

ALWAYS_INLINE char *write_uint(char *out, uint64_t value)
{
    static constexpr char digit_pairs[] =
        "00010203040506070809101112131415161718192021222324252627282930313233"
        "34353637383940414243444546474849505152535455565758596061626364656667"
        "6869707172737475767778798081828384858687888990919293949596979899";
    char digits[2 * MAX_UINT_DIGITS], *end = digits + MAX_UINT_DIGITS, *first = end;

    for (; value >= 100; value /= 100)
        first = memcpy(first - 2, &digit_pairs[value % 100 * 2], 2);
    first = (char *)memcpy(first - 2, &digit_pairs[value * 2], 2) + (value < 10);
    memcpy(out, first, MAX_UINT_DIGITS); /* a constant size is copied without a call */
    return out + (end - first);
}

void pmc__json_put_uint(struct json_writer *writer, const char *key, uint64_t value)
{
    commit(writer, write_uint(begin_value(writer, key), value));
}

void pmc__json_put_int(struct json_writer *writer, const char *key, int64_t value)
{
    char *out = begin_value(writer, key);

    if (value < 0)
        *out++ = '-';
    commit(writer, write_uint(out, value < 0 ? -(uint64_t)value : (uint64_t)value));
}

static uint64_t get_power_of_ten(int exponent)
{
    uint64_t power = 1;

    while (exponent-- > 0)
        power *= 10;
    return power;
}

/* Returns value * 10^exponent, rounded to the nearest integer with ties to even. */
static uint64_t scale_and_round(long double value, int exponent)
{
    for (int step, remaining = abs(exponent); remaining > 0; remaining -= step) {
        step = remaining < MAX_UINT_DIGITS ? remaining : MAX_UINT_DIGITS - 1;
        long double power = (long double)get_power_of_ten(step);
        value = exponent > 0 ? value * power : value / power;
    }
    uint64_t integer = (uint64_t)value;
    long double fraction = value - (long double)integer;
    return integer + (fraction > 0.5L || (fraction == 0.5L && integer % 2));
}

static char *write_positive_real(char *out, double value)
{
    int exponent = 0;
    double significand = value;

    while (significand >= 10 || significand < 1) {
        exponent += significand < 1 ? -1 : 1;
        significand = significand < 1 ? significand * 10 : significand / 10;
    }
    uint64_t digits = scale_and_round(value, REAL_DIGITS - 1 - exponent);
    if (digits == get_power_of_ten(REAL_DIGITS)) {
        digits /= 10;
        exponent++;
    }

    bool is_scientific = exponent < -4 || exponent >= REAL_DIGITS;
    uint64_t unit = get_power_of_ten(REAL_DIGITS - 1 - (is_scientific ? 0 : exponent));
    char *point = write_uint(out, digits / unit);
    /* Adding `unit` keeps the leading zeros of the fraction. The point replaces its digit 1. */
    out = write_uint(point, unit + digits % unit);
    *point = '.';
    while (out[-1] == '0')
        out--;
    if (out == point + 1)
        out = is_scientific ? point : stpcpy(out, "0");
    if (!is_scientific)
        return out;
    out = stpcpy(out, exponent < 0 ? "e-0" : "e+0") - (abs(exponent) >= 10);
    return write_uint(out, (uint64_t)abs(exponent));
}

void pmc__json_put_real(struct json_writer *writer, const char *key, double value)
{
    char *out = begin_value(writer, key);
    double magnitude = fabs(value);

    if (value < 0 && isfinite(value))
        *out++ = '-';
    if (!isfinite(value))
        commit(writer, stpcpy(out, "null"));
    else if (magnitude <= UINT32_MAX && magnitude == (uint32_t)magnitude)
        commit(writer, stpcpy(write_uint(out, (uint32_t)magnitude), ".0"));
    else
        commit(writer, write_positive_real(out, magnitude));
}

void pmc__json_put_string(struct json_writer *writer, const char *key, const char *value)
{
    char *out = begin_value(writer, key);

    commit(writer, value ? write_string(writer, out, value) : stpcpy(out, "null"));
}

void pmc__json_put_strings(struct json_writer *writer, const char *key, const char *const *values,
                           size_t max_count)
{
    pmc__json_begin_array(writer, key);
    for (size_t i = 0; values && i < max_count && values[i]; i++)
        pmc__json_put_string(writer, nullptr, values[i]);
    pmc__json_end_array(writer);
}

void pmc__json_put_members(struct json_writer *writer, const json_t *object)
{
    const char *key;
    json_t *value;

    writer->failed |= !object;
    json_object_foreach ((json_t *)object, key, value)
        pmc__json_put_tree(writer, key, value);
}

void pmc__json_put_tree(struct json_writer *writer, const char *key, const json_t *value)
{
    if (!value) {
        writer->failed = true;
    } else if (json_is_object(value)) {
        pmc__json_begin_object(writer, key);
        pmc__json_put_members(writer, value);
        pmc__json_end_object(writer);
    } else if (json_is_array(value)) {
        pmc__json_begin_array(writer, key);
        for (size_t i = 0; i < json_array_size(value); i++)
            pmc__json_put_tree(writer, nullptr, json_array_get(value, i));
        pmc__json_end_array(writer);
    } else if (json_is_integer(value)) {
        pmc__json_put_int(writer, key, json_integer_value(value));
    } else if (json_is_real(value)) {
        pmc__json_put_real(writer, key, json_real_value(value));
    } else if (json_is_boolean(value)) {
        pmc__json_put_bool(writer, key, json_is_true(value));
    } else {
        pmc__json_put_string(writer, key, json_string_value(value));
    }
}

/* Unlike open_memstream(), realloc() moves a large block without copying or clearing it. */
static bool flush_heap_buffer(struct json_writer *writer)
{
    if (writer->context && writer->length >= FILE_BUFFER_SIZE) {
        fwrite(writer->buffer, 1, writer->length, writer->context);
        writer->length = 0;
        return true;
    }
    size_t capacity = writer->capacity + writer->capacity / 2;
    char *buffer = realloc(writer->buffer, capacity);
    if (buffer) {
        writer->buffer = buffer;
        writer->capacity = capacity;
    }
    return buffer != nullptr;
}

/* Receives the output of the writers whose first allocation failed. */
static char discard_buffer[JSON_MIN_CAPACITY];

struct json_writer pmc__json_open(FILE *file, enum json_style style)
{
    char *buffer = malloc(INITIAL_CAPACITY);

    return (struct json_writer){.buffer = buffer ? buffer : discard_buffer,
                                .capacity = buffer ? INITIAL_CAPACITY : sizeof discard_buffer,
                                .flush = flush_heap_buffer,
                                .context = file,
                                .style = style,
                                .failed = !buffer};
}

bool pmc__json_end_document(struct json_writer *writer)
{
    commit(writer, stpcpy(reserve(writer, writer->buffer + writer->length), "\n"));
    return !writer->failed;
}

bool pmc__json_close(struct json_writer *writer)
{
    pmc__json_end_document(writer);
    if (!writer->context && !writer->failed)
        return true;
    if (!writer->failed)
        fwrite(writer->buffer, 1, writer->length, writer->context);
    if (writer->buffer != discard_buffer)
        free(writer->buffer);
    writer->buffer = nullptr;
    return !writer->failed;
}
