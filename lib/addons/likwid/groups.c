#include "addons/likwid/groups.h"
#include "util/compiler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *likwid, *pmc;
} groups[] = {
    {"BRANCH", "branch"},
    {"CACHE", "cache"},
    {"CACHES", "cache"},
    {"CLOCK", "cpu"},
    {"CPI", "cpu"},
    {"CYCLE_STALLS", "stalls"},
    {"DATA", "loads,stores"},
    {"ENERGY", "power"},
    {"FLOPS_DP", "flop-rate-dp"},
    {"FLOPS_SP", "flop-rate-sp"},
    {"ICACHE", "l1i-mpki"},
    {"L2", "l2"},
    {"L2CACHE", "l2-miss-ratio"},
    {"L3", "l3"},
    {"L3CACHE", "llc-miss-ratio"},
    {"MEM", "memory"},
    {"MEM_DP", "memory,flop-rate-dp"},
    {"MEM_SP", "memory,flop-rate-sp"},
    {"NUMA", "numa"},
    {"TLB", "tlb"},
    {"TLB_DATA", "dtlb-mpki"},
    {"TLB_INSTR", "itlb-mpki"},
    {"TMA", "topdown"},
};

/* Only upper case matches, so that pmcapi's own names keep their meaning. */
static const char *find_group(const char *name, size_t length)
{
    while (length > 0 && name[length - 1] == ' ')
        length--;
    for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
        if (strlen(groups[i].likwid) == length && memcmp(groups[i].likwid, name, length) == 0)
            return groups[i].pmc;
    return nullptr;
}

char *pmc__likwid_translate_groups(const char *list)
{
    char *result = nullptr;
    size_t size;
    FILE *stream = open_memstream(&result, &size);

    if (!stream)
        return nullptr;
    for (const char *end;; list = end + 1) {
        list += strspn(list, " ");
        end = list + strcspn(list, ",|");

        const char *group = find_group(list, (size_t)(end - list));
        if (group)
            fputs(group, stream);
        else
            fwrite(list, 1, (size_t)(end - list), stream);
        if (!*end)
            break;
        fputc(',', stream);
    }
    if (fclose(stream) == 0)
        return result;
    free(result);
    return nullptr;
}
