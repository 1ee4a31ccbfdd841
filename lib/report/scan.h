/* A streaming JSON tokenizer. A file with thousands of ranks is never in memory as a whole, and
 * Jansson parses only the values that are kept as trees, and strings that are not plain ASCII. The
 * buffer holds one such value, so only memory limits its size. Jansson limits its depth to 2048. */
#ifndef PMC_LIB_REPORT_SCAN_H
#define PMC_LIB_REPORT_SCAN_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

/* `start`, `next` and `end` are initially a string, which may be empty. `file` follows it, unless
 * it is nullptr. */
struct scanner {
    FILE *file;
    const char *start, *next, *end;
    const char *retained; /* a refill keeps the bytes from here; nullptr means `next` */
    char *buffer;
    size_t capacity;
    uint64_t start_offset; /* of `start` in the input */
    json_t *decoded;       /* owns the last string that Jansson decoded */
    int error;             /* the errno of a failed read or allocation */
    bool is_exhausted;     /* a byte past the end of the input was requested */
    bool failed;           /* a syntax error occurred, or `error` is set */
};

/* Valid until the next call with the same scanner. It is not NUL-terminated. */
struct token {
    const char *bytes;
    size_t length;
};

void pmc__scan_close(struct scanner *scanner);

static inline uint64_t get_scan_offset(const struct scanner *scanner)
{
    return scanner->start_offset + (uint64_t)(scanner->next - scanner->start);
}

/* These skip whitespace, and return the next byte without consuming it, or EOF. The second is
 * faster if there is no whitespace. */
int pmc__scan_peek(struct scanner *scanner);

static inline int peek_byte(struct scanner *scanner)
{
    return scanner->next != scanner->end && *scanner->next > ' ' ? *scanner->next
                                                                 : pmc__scan_peek(scanner);
}

/* These skip whitespace, and consume `byte` if it is next. If it is not, they return false, and the
 * second sets `failed`. */
static inline bool accept_byte(struct scanner *scanner, unsigned char byte)
{
    int next = peek_byte(scanner);

    scanner->next += next == byte;
    return next == byte;
}

static inline bool expect_byte(struct scanner *scanner, unsigned char byte)
{
    if (accept_byte(scanner, byte))
        return true;
    scanner->failed = true;
    return false;
}

/* These consume a value of any type, and return false if it has another type or is invalid. A count
 * is an integer from 0 to INT64_MAX. */
bool pmc__scan_count(struct scanner *scanner, uint64_t *count);
bool pmc__scan_string(struct scanner *scanner, struct token *string);

/* Consumes a key and its colon. */
bool pmc__scan_key(struct scanner *scanner, struct token *key);

/* Consumes the next value only if it is null. */
bool pmc__scan_accept_null(struct scanner *scanner);

/* The caller owns the result, which is nullptr on failure. */
json_t *pmc__scan_value(struct scanner *scanner);

/* These check only that the brackets are balanced. The first returns the value's JSON, and the last
 * skips to the end of the current object. */
bool pmc__scan_source(struct scanner *scanner, struct token *source);
bool pmc__scan_skip_value(struct scanner *scanner);
bool pmc__scan_skip_members(struct scanner *scanner);

#endif
