#include "symbols/private.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A line is "ADDRESS TYPE NAME", optionally followed by a tab and a module name. */
static void add_line(struct range_table *table, char *line)
{
    char *rest;
    uint64_t address = strtoull(line, &rest, 16);

    if (!address || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
        return;
    rest[strcspn(rest, "\t")] = '\0';
    symbols__add_range(table, (struct address_range){.start = address, .name = rest + 3});
}

struct symbols *symbols_open_kernel(void)
{
    struct symbols *symbols = calloc(1, sizeof *symbols);
    FILE *file = symbols ? fopen("/proc/kallsyms", "re") : nullptr;
    char buffer[32768];
    size_t capacity = 0;

    if (file) {
        setvbuf(file, buffer, _IOFBF, sizeof buffer); /* the default for /proc is 1 KiB */
        if (getdelim(&symbols->image, &capacity, '\0', file) > 0)
            for (char *rest = symbols->image; rest;)
                add_line(&symbols->functions, strsep(&rest, "\n"));
        fclose(file);
    }
    if (!symbols || !symbols->functions.count) {
        symbols_close(symbols);
        return nullptr;
    }
    symbols__sort_ranges(&symbols->functions);
    return symbols;
}
