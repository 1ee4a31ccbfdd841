#include "perf_map.h"

#include <ctype.h>
#include <errno.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

/* Returns false at the end of the file. */
static bool read_line(FILE *file, char line[PERF_MAP_MAX_LINE + 1])
{
    size_t length = 0;
    int byte;

    while ((byte = getc_unlocked(file)) != EOF && byte != '\n')
        if (length < PERF_MAP_MAX_LINE)
            line[length++] = (char)byte;
    line[length - (length > 0 && line[length - 1] == '\r')] = '\0';
    return byte != EOF;
}

/* Advances *position over the number and the blanks that must follow it. */
static bool parse_hexadecimal(char **position, uint64_t *value)
{
    if (!isxdigit((unsigned char)**position))
        return false;
    errno = 0;
    *value = strtoull(*position, position, 16);
    size_t blank_count = strspn(*position, " \t");
    *position += blank_count;
    return errno == 0 && blank_count > 0;
}

void perf_map_read(FILE *file, void visit(const struct perf_map_entry *entry, void *context),
                   void *context)
{
    char line[PERF_MAP_MAX_LINE + 1];

    while (read_line(file, line)) {
        char *position = line + strspn(line, " \t");
        struct perf_map_entry entry;
        uint64_t size;

        if (!parse_hexadecimal(&position, &entry.start) || !parse_hexadecimal(&position, &size) ||
            size == 0 || ckd_add(&entry.end, entry.start, size) || !*position)
            continue;
        entry.name = position;
        visit(&entry, context);
    }
}
