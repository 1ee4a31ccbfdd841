/* What the scanner, the parser and the evaluator of formulas share. */
#ifndef PMC_LIB_DEFINITIONS_FORMULA_PRIVATE_H
#define PMC_LIB_DEFINITIONS_FORMULA_PRIVATE_H

#include "definitions/formula.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

constexpr size_t FORMULA_STACK_LIMIT = 3 * (FORMULA_DEPTH_LIMIT + 1);

enum operation : unsigned char {
    /* These push a value. */
    NUMBER,
    EVENT,
    VARIABLE,
    SECONDS,
    TSC_HZ,
    CALLS,
    /* Copies the top of the stack to a variable. */
    ASSIGN,
    /* Pops the three operands of "A if CONDITION else B". */
    SELECT,
    /* The remaining operations are binary. */
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    REMAINDER,
    RATIO,
    MINIMUM,
    MAXIMUM,
    LESS,
    GREATER,
    AND,
    OR,
    XOR
};

struct step {
    enum operation operation;
    unsigned index; /* of an event or a variable */
    double number;
};

struct token {
    enum { TOKEN_END, TOKEN_NUMBER, TOKEN_NAME, TOKEN_QUOTED, TOKEN_CONSTANT, TOKEN_OTHER } kind;
    const char *text;
    size_t length;
};

/* The first token of `text`. */
struct token pmc__formula_scan(const char *text);
bool pmc__token_equals(const struct token *token, const char *word);

/* The operation of a keyword, SELECT for `if` and `else`, and EVENT for any other name. */
enum operation pmc__token_get_operation(const struct token *name);

[[nodiscard]] int pmc__formula_fail_too_long(void);

#endif
