/* The parser that splits a definitions file into statements. */
#ifndef PMC_LIB_DEFINITIONS_STATEMENT_H
#define PMC_LIB_DEFINITIONS_STATEMENT_H

#include <stddef.h>

enum { DEFINED_NAME_LIMIT = 64 };

enum keyword : unsigned char {
    KEYWORD_PRESET,
    KEYWORD_METRIC,
    KEYWORD_ELSE,
    KEYWORD_GROUP,
    KEYWORD_CPU
};

/* KEYWORD NAME [UNIT] = BODY ; DESCRIPTION. A part that is omitted is "". */
struct statement {
    enum keyword keyword;
    unsigned line;
    const char *name, *unit, *description;
    char *body;
};

struct statements {
    struct statement *items;
    size_t count, capacity;
};

/* Splits `text` in place; the statements point into it. text[size] must be NUL. On failure, *line
 * is the line number of the error. The caller frees `items` in either case. */
[[nodiscard]] int pmc__statements_parse(struct statements *statements, char *text, size_t size,
                                        unsigned *line);

#endif
