/* A line of a PAPI_USER_EVENTS_FILE either fails, or gives an expression with valid operands. */
#include "addons/papi/user_file.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *string = strndup((const char *)data, size);
    struct user_line line;

    if (string && !pmc__papi_parse_user_line(string, &line)) {
        if (line.expression[strspn(line.expression, "N0123456789.+-*/() ")])
            abort();
        for (const char *cursor = line.expression; (cursor = strchr(cursor, 'N'));)
            if (strtoul(++cursor, nullptr, 10) >= line.operand_count)
                abort();
    }
    free(string);
    return 0;
}
