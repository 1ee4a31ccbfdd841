/* UTF-8 decoding, and the \xNN notation for bytes that cannot be output unchanged. */
#ifndef PMC_LIB_UTIL_ESCAPE_H
#define PMC_LIB_UTIL_ESCAPE_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

constexpr int MAX_ASCII = 0x7f;
constexpr size_t MAX_UTF8_LENGTH = 4;
constexpr size_t HEX_ESCAPE_LENGTH = sizeof "\\xff" - 1;

/* Returns the length of the first character of the NUL-terminated `string`, and stores it in
 * `code_point`. Returns 0 for invalid UTF-8, which includes overlong forms and surrogates. */
static inline size_t decode_utf8(const char *string, uint32_t *code_point)
{
    static constexpr uint32_t min_code_points[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    uint32_t code = *code_point = (unsigned char)*string;
    size_t length = code < 0xc0 ? 0 : code < 0xe0 ? 2 : code < 0xf0 ? 3 : code < 0xf8 ? 4 : 0;

    if (length == 0)
        return code <= MAX_ASCII;
    code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((string[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (string[i] & 0x3f);
    }
    *code_point = code;
    return code < min_code_points[length] || code > 0x10ffff || code >> 11 == 0x1b ? 0 : length;
}

/* Writes HEX_ESCAPE_LENGTH bytes without a terminator, and returns their end. */
static inline char *format_hex_escape(char *output, unsigned char byte)
{
    const char escape[] = {'\\', 'x', "0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};

    return mempcpy(output, escape, sizeof escape);
}

/* Returns a copy of `bytes` that the caller frees, or nullptr if out of memory.
 * `get_literal_length` returns how many leading bytes to copy unchanged, or 0 to escape one. */
static inline char *escape_bytes(const char *bytes, size_t length,
                                 size_t (*get_literal_length)(const char *bytes))
{
    char *copy = calloc(length + 1, HEX_ESCAPE_LENGTH), *end = copy;

    for (size_t offset = 0; copy && offset < length;) {
        size_t literal_length = get_literal_length(bytes + offset);
        end = literal_length ? mempcpy(end, bytes + offset, literal_length)
                             : format_hex_escape(end, (unsigned char)bytes[offset]);
        offset += literal_length ? literal_length : 1;
    }
    return copy;
}

#endif
