/* The region tree of a report. */
#include "report/report.h"
#include "util/escape.h"
#include "util/hash.h"

#include <sys/param.h>

/* A name as it is stored: UTF-8, without a null byte. */
struct name {
    const char *bytes;
    size_t length;
    char *copy; /* owns `bytes` if they had to be escaped */
};

static bool is_utf8(const char *bytes, size_t length)
{
    for (size_t offset = 0, step; offset < length; offset += step) {
        char character[MAX_UTF8_LENGTH + 1] = {bytes[offset]};
        uint32_t code;
        if ((unsigned char)*character > MAX_ASCII)
            memcpy(character, bytes + offset, MIN(length - offset, MAX_UTF8_LENGTH));
        step = decode_utf8(character, &code);
        if (step == 0 || code == 0)
            return false;
    }
    return true;
}

/* The result's `bytes` is nullptr if out of memory. */
static struct name encode_name(struct heap *heap, const char *bytes, size_t length)
{
    if (is_utf8(bytes, length))
        return (struct name){bytes, length};

    char *copy = pmc__heap_allocate(heap, length * HEX_ESCAPE_LENGTH), *end = copy;
    for (size_t i = 0; copy && i < length; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        end = byte && byte <= MAX_ASCII ? mempcpy(end, &byte, 1) : format_hex_escape(end, byte);
    }
    return (struct name){copy, (size_t)(end - copy), copy};
}

static long find_name(const struct report *report, uint32_t parent, struct name name, uint32_t hash)
{
    FOR_EACH_HASH_MATCH (slot, &report->region_table, hash) {
        const struct region *region = &report->regions[slot->index];
        if (region->parent == parent && strncmp(region->name, name.bytes, name.length) == 0 &&
            !region->name[name.length])
            return (long)slot->index;
    }
    return -1;
}

/* Grows the table in the report's heap, so that pmc__hash_table_insert() does not call malloc(). */
static bool reserve_slot(struct report *report)
{
    struct hash_table *table = &report->region_table;
    struct hash_table grown = {.capacity = table->slots ? 2 * table->capacity : 2};

    if (2 * table->count < table->capacity)
        return true;
    grown.slots = pmc__heap_allocate(report->heap, grown.capacity * sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].index && !pmc__hash_table_insert(&grown, table->slots[i]))
            return false;
    pmc__heap_free(report->heap, table->slots);
    *table = grown;
    return true;
}

/* The first region must be the root. */
static long append_region(struct report *report, uint32_t parent, struct name name)
{
    uint32_t index = (uint32_t)report->region_count;
    struct region *regions = pmc__report_reserve(report, report->regions, index, sizeof *regions);

    if (!regions)
        return -1;
    report->regions = regions;
    char *copy = pmc__heap_allocate(report->heap, name.length + 1);
    if (!copy)
        return -1;
    regions[report->region_count++] =
        (struct region){memcpy(copy, name.bytes, name.length), parent};
    if (index == 0)
        return 0;

    regions[index].depth = regions[parent].depth + 1;
    if (regions[parent].last_child)
        regions[regions[parent].last_child].next_sibling = index;
    else
        regions[parent].first_child = index;
    regions[parent].last_child = index;
    return (long)index;
}

static long find_or_add_name(struct report *report, uint32_t parent, struct name name)
{
    uint32_t hash = hash_child(parent, name.bytes, name.length);
    long index = find_name(report, parent, name, hash);

    if (index >= 0)
        return index;
    if (!reserve_slot(report) ||
        (report->region_count == 0 && append_region(report, 0, (struct name){""}) < 0))
        return -1;
    index = append_region(report, parent, name);
    struct hash_slot slot = {hash, .index = (uintptr_t)index};
    return index > 0 && pmc__hash_table_insert(&report->region_table, slot) ? index : -1;
}

long pmc__report_intern_region(struct report *report, uint32_t parent, const char *bytes,
                               size_t length)
{
    struct name name = encode_name(report->heap, bytes, length);
    long index = name.bytes ? find_or_add_name(report, parent, name) : -1;

    pmc__heap_free(report->heap, name.copy);
    if (index < 0)
        pmc__report_fail_memory(report);
    return index;
}

long pmc__report_lookup_region(const struct report *report, uint32_t parent, const char *string)
{
    struct name name = encode_name(nullptr, string, strlen(string));
    long index = name.bytes
                     ? find_name(report, parent, name, hash_child(parent, name.bytes, name.length))
                     : -1;

    free(name.copy);
    return index;
}

const char *pmc__report_get_kind_name(enum region_kind kind)
{
    static const char *const names[REGION_KIND_LIMIT] = {
        [REGION_USER] = "user",     [REGION_OVERLAPPING] = "overlapping",
        [REGION_OPENMP] = "openmp", [REGION_OPENMP_WAIT] = "openmp-wait",
        [REGION_MPI] = "mpi",
    };

    return names[kind];
}

uint32_t pmc__report_next_region(const struct report *report, uint32_t region)
{
    if (report->region_count == 0)
        return 0;
    if (report->regions[region].first_child)
        return report->regions[region].first_child;
    while (region && !report->regions[region].next_sibling)
        region = report->regions[region].parent;
    return report->regions[region].next_sibling;
}
