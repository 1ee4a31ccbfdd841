#include "report/scan.h"

#include "util/compiler.h"

#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t INITIAL_CAPACITY = 64 * 1024;
constexpr ptrdiff_t MAX_SAFE_DIGITS = 18; /* they cannot exceed INT64_MAX */

static bool set_failed(struct scanner *scanner)
{
    scanner->failed = true;
    return false;
}

void pmc__scan_close(struct scanner *scanner)
{
    json_decref(scanner->decoded);
    free(scanner->buffer);
}

/* Appends input after `end`, and may move the bytes. Returns false if there is no more. */
static bool refill(struct scanner *scanner)
{
    const char *first = scanner->retained ?: scanner->next;
    size_t kept = (size_t)(scanner->end - first), consumed = (size_t)(scanner->next - first);

    scanner->is_exhausted = true;
    if (!scanner->file || scanner->error || feof_unlocked(scanner->file))
        return false;
    scanner->start_offset += (uint64_t)(first - scanner->start);
    if (kept)
        memmove(scanner->buffer, first, kept);
    if (kept >= scanner->capacity / 2) {
        size_t capacity = scanner->capacity ? 2 * scanner->capacity : INITIAL_CAPACITY;
        char *buffer = capacity > scanner->capacity ? realloc(scanner->buffer, capacity) : nullptr;
        if (buffer) {
            scanner->buffer = buffer;
            scanner->capacity = capacity;
        } else {
            scanner->error = ENOMEM;
        }
    }
    size_t length = scanner->error
                        ? 0
                        : fread(scanner->buffer + kept, 1, scanner->capacity - kept, scanner->file);
    if (ferror_unlocked(scanner->file))
        scanner->error = errno ?: EIO;
    scanner->failed |= scanner->error != 0;
    if (!scanner->buffer)
        return false;
    scanner->start = scanner->buffer;
    scanner->retained = scanner->retained ? scanner->start : nullptr;
    scanner->next = scanner->start + consumed;
    scanner->end = scanner->start + kept + length;
    scanner->is_exhausted = length == 0;
    return length > 0;
}

static bool has_byte(struct scanner *scanner)
{
    return likely(scanner->next != scanner->end) || refill(scanner);
}

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

int pmc__scan_peek(struct scanner *scanner)
{
    for (; has_byte(scanner); scanner->next++)
        if (!is_space(*scanner->next))
            return (unsigned char)*scanner->next;
    return EOF;
}

/* The state of a search for the end of a string, an array or an object. */
struct nesting {
    size_t depth;
    bool is_in_string, is_escaped;
};

/* Returns 0x80 in each byte of `word` that is zero, and 0 in the others. */
static uint64_t find_zero_bytes(uint64_t word)
{
    uint64_t low_bits = UINT64_MAX / 0xff * 0x7f;

    return ~(((word & low_bits) + low_bits) | word | low_bits);
}

/* Skips 8 bytes at a time while none is a bracket or a backslash. With bits 5 and 7 cleared, those
 * are the bytes from '[' to ']'. Only the parity of the skipped quotes matters. */
static const char *skip_plain_words(const char *next, const char *end, bool *is_in_string)
{
    uint64_t ones = UINT64_MAX / 0xff, quotes = 0, word;

    for (; end - next >= (ptrdiff_t)sizeof word; next += sizeof word) {
        memcpy(&word, next, sizeof word);
        uint64_t folded = word & 0x5f * ones;
        if ((folded + (0x80 - '[') * ones) & ~(folded + (0x80 - '^') * ones) & 0x80 * ones)
            break;
        quotes ^= find_zero_bytes(word ^ '"' * ones);
    }
    *is_in_string ^= __builtin_parityll(quotes);
    return next;
}

/* Returns whether `byte` ends the outermost value. */
static bool update_nesting(struct nesting *nesting, char byte)
{
    if (nesting->is_escaped) {
        nesting->is_escaped = false;
        return false;
    }
    nesting->is_in_string ^= byte == '"';
    nesting->is_escaped = byte == '\\';
    nesting->depth += !nesting->is_in_string & ((byte | 0x20) == '{');
    nesting->depth -= !nesting->is_in_string & ((byte | 0x20) == '}');
    return !nesting->depth && !nesting->is_in_string;
}

static bool skip_nested(struct scanner *scanner, struct nesting nesting)
{
    while (has_byte(scanner)) {
        const char *next = scanner->next, *end = scanner->end;
        if (nesting.depth && !nesting.is_escaped)
            next = skip_plain_words(next, end, &nesting.is_in_string);
        if (end - next > (ptrdiff_t)sizeof(uint64_t))
            end = next + sizeof(uint64_t);
        bool is_complete = false;
        while (next < end && !is_complete)
            is_complete = update_nesting(&nesting, *next++);
        scanner->next = next;
        if (is_complete)
            return true;
    }
    return set_failed(scanner);
}

bool pmc__scan_skip_members(struct scanner *scanner)
{
    return skip_nested(scanner, (struct nesting){.depth = 1});
}

static bool is_delimiter(char byte)
{
    return byte == ',' || byte == ']' || byte == '}' || is_space(byte);
}

bool pmc__scan_skip_value(struct scanner *scanner)
{
    int first = pmc__scan_peek(scanner);

    if (first == EOF || is_delimiter((char)first))
        return set_failed(scanner);
    scanner->next++;
    if (first == '"' || first == '[' || first == '{')
        return skip_nested(scanner, (struct nesting){first != '"', first == '"'});
    for (; has_byte(scanner); scanner->next++)
        if (is_delimiter(*scanner->next))
            return true;
    return set_failed(scanner);
}

bool pmc__scan_source(struct scanner *scanner, struct token *source)
{
    pmc__scan_peek(scanner);
    scanner->retained = scanner->next;
    bool ok = pmc__scan_skip_value(scanner);
    *source = (struct token){scanner->retained, (size_t)(scanner->next - scanner->retained)};
    scanner->retained = nullptr;
    return ok;
}

json_t *pmc__scan_value(struct scanner *scanner)
{
    struct token source;
    json_error_t error;

    if (!pmc__scan_source(scanner, &source))
        return nullptr;
    json_t *value = json_loadb(source.bytes, source.length, JSON_DECODE_ANY, &error);
    if (!value) {
        if (error.position >= 0 && (size_t)error.position < source.length)
            scanner->next = source.bytes + error.position;
        set_failed(scanner);
    }
    return value;
}

bool pmc__scan_count(struct scanner *scanner, uint64_t *count)
{
    const char *digit = scanner->next;
    uint64_t number = 0;

    if (likely(scanner->end - digit > MAX_SAFE_DIGITS + 1)) {
        const char *first = digit += *digit == ' ';
#pragma GCC unroll 18
        for (int i = 0; i < MAX_SAFE_DIGITS && *digit >= '0' && *digit <= '9'; i++)
            number = 10 * number + (uint64_t)(*digit++ - '0');
        if (likely(digit > first && is_delimiter(*digit))) {
            scanner->next = digit;
            *count = number;
            return true;
        }
    }
    json_t *value = pmc__scan_value(scanner);
    bool is_count = json_is_integer(value) && json_integer_value(value) >= 0;
    *count = is_count ? (uint64_t)json_integer_value(value) : 0;
    json_decref(value);
    return is_count;
}

/* Returns the closing quote if the next string is plain ASCII and in the buffer, with a byte after
 * it. Otherwise returns nullptr. It searches 8 bytes at a time for one that is not plain. */
static const char *find_plain_string_end(struct scanner *scanner)
{
    uint64_t ones = UINT64_MAX / 0xff, word;

    if (peek_byte(scanner) != '"')
        return nullptr;
    for (const char *next = scanner->next + 1; scanner->end - next > (ptrdiff_t)sizeof word;
         next += sizeof word) {
        memcpy(&word, next, sizeof word);
        word = le64toh(word);
        uint64_t special = find_zero_bytes(word ^ '"' * ones) |
                           find_zero_bytes(word ^ '\\' * ones) |
                           find_zero_bytes(word & 0xe0 * ones) | (word & 0x80 * ones);
        if (special) {
            next += __builtin_ctzll(special) / CHAR_BIT;
            return *next == '"' ? next : nullptr;
        }
    }
    return nullptr;
}

static bool decode_string(struct scanner *scanner, struct token *string)
{
    json_decref(scanner->decoded);
    scanner->decoded = pmc__scan_value(scanner);
    *string =
        (struct token){json_string_value(scanner->decoded), json_string_length(scanner->decoded)};
    return string->bytes;
}

static void take_plain_string(struct scanner *scanner, const char *quote, struct token *string)
{
    *string = (struct token){scanner->next + 1, (size_t)(quote - scanner->next - 1)};
    scanner->next = quote + 1;
}

bool pmc__scan_string(struct scanner *scanner, struct token *string)
{
    const char *quote = find_plain_string_end(scanner);

    if (!quote)
        return decode_string(scanner, string);
    take_plain_string(scanner, quote, string);
    return true;
}

/* A search for the colon could move the buffer, so a key that it does not follow is copied. */
bool pmc__scan_key(struct scanner *scanner, struct token *key)
{
    const char *quote = find_plain_string_end(scanner);

    if (quote && quote[1] == ':')
        take_plain_string(scanner, quote, key);
    else if (pmc__scan_peek(scanner) != '"' || !decode_string(scanner, key))
        return set_failed(scanner);
    return expect_byte(scanner, ':');
}

bool pmc__scan_accept_null(struct scanner *scanner)
{
    struct token source;

    if (peek_byte(scanner) != 'n')
        return false;
    return pmc__scan_source(scanner, &source) &&
           ((source.length == strlen("null") && memcmp(source.bytes, "null", source.length) == 0) ||
            set_failed(scanner));
}
