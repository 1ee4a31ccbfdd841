/* Parses one line of a PAPI_USER_EVENTS_FILE. */
#ifndef PMC_LIB_ADDONS_PAPI_USER_FILE_H
#define PMC_LIB_ADDONS_PAPI_USER_FILE_H

#include <stddef.h>

enum { MAX_OPERANDS = 32, EXPRESSION_SIZE = 1024 };

struct user_line {
    enum { LINE_BLANK, LINE_CPU, LINE_EVENT } kind;
    const char *name;        /* of the PMU or the event; "" if the line has none */
    const char *description; /* may be "" */
    const char *operands[MAX_OPERANDS];
    size_t operand_count;
    /* Infix, with only numbers, parentheses, + - * / and Ni for operands[i]. */
    char expression[EXPRESSION_SIZE];
};

/* Returns null, or a static description of the error. The strings of *line point into `string`,
 * which this function changes. */
[[nodiscard]] const char *pmc__papi_parse_user_line(char *string, struct user_line *line);

#endif
