#include "report/report.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *merge_and_render(const char *input, size_t size, int copy_count, size_t *length)
{
    struct report report = {};
    bool ok = true;

    while (ok && copy_count--)
        ok = pmc__report_parse(&report, input, size);
    char *output = ok ? pmc__report_render(&report, length) : nullptr;
    if (ok ? !output : !*report.error)
        abort();
    pmc__report_free(&report);
    return output;
}

/* An input is either rejected with a message, or merges with itself into a report that parses. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t length;
    char *first = merge_and_render((const char *)data, size, 2, &length);
    char *second = first ? merge_and_render(first, length, 1, &length) : nullptr;

    if (first && !second)
        abort();
    free(first);
    free(second);
    return 0;
}
