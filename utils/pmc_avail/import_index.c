/* Builds the index of lib/util/vendor_index.h in memory. */
#include "pmc_avail/import.h"
#include "util/compiler.h"

#include <endian.h>

static void *reserve(void *array, size_t *capacity, size_t count, size_t element_size)
{
    if (count <= *capacity)
        return array;
    *capacity = 2 * count;
    return tool_check_alloc(reallocarray(array, *capacity, element_size));
}

void record_list_append(struct record_list *list, const union vendor_record *record)
{
    list->items = reserve(list->items, &list->capacity, list->count + 1, sizeof *record);
    for (size_t i = 0; i < ARRAY_SIZE(record->fields); i++)
        list->items[list->count].fields[i] = tool_check_alloc(strdup(record->fields[i] ?: ""));
    list->count++;
}

void record_list_free(struct record_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        for (size_t j = 0; j < ARRAY_SIZE(list->items->fields); j++)
            free((void *)list->items[i].fields[j]);
    free(list->items);
    *list = (struct record_list){};
}

static int compare_names(const char *a, const char *b)
{
    while (*a && fold_vendor_character(*a) == fold_vendor_character(*b))
        a++, b++;
    return fold_vendor_character(*a) - fold_vendor_character(*b);
}

static int compare_records(const void *left, const void *right)
{
    const union vendor_record *a = *(const union vendor_record *const *)left;
    const union vendor_record *b = *(const union vendor_record *const *)right;

    return compare_names(a->name, b->name) ?: COMPARE(a, b);
}

static void append_string(struct index_builder *builder, const char *string)
{
    size_t size = strlen(string) + 1;

    builder->strings =
        reserve(builder->strings, &builder->strings_capacity, builder->strings_size + size, 1);
    memcpy(builder->strings + builder->strings_size, string, size);
    builder->strings_size += size;
}

/* Adds the range from `start` to the current end of the strings. */
static void add_range(struct index_builder *builder, uint64_t key, size_t start)
{
    builder->ranges = reserve(builder->ranges, &builder->range_capacity, builder->range_count + 1,
                              sizeof *builder->ranges);
    builder->ranges[builder->range_count++] =
        (struct vendor_index_slot){key, (uint32_t)start, (uint32_t)(builder->strings_size - start)};
}

bool index_add_records(struct index_builder *builder, enum vendor_kind kind, const char *model,
                       const struct record_list *records)
{
    auto sorted = TOOL_ALLOCATE(const union vendor_record *, records->count);
    size_t first = builder->strings_size;
    size_t start = first;

    for (size_t i = 0; i < records->count; i++)
        sorted[i] = &records->items[i];
    qsort((void *)sorted, records->count, sizeof(void *), compare_records);
    for (size_t i = 0; i < records->count; i++) {
        for (size_t field = 0; field < get_vendor_field_count(kind); field++)
            append_string(builder, sorted[i]->fields[field]);
        if (i + 1 < records->count && compare_names(sorted[i]->name, sorted[i + 1]->name) == 0)
            continue;
        add_range(builder, make_vendor_key(kind, model, sorted[i]->name), start);
        start = builder->strings_size;
    }
    if (records->count > 0)
        add_range(builder, make_vendor_key(kind, model, ""), first);
    free((void *)sorted);
    return builder->strings_size - first <= VENDOR_RANGE_LIMIT;
}

char *index_finish(struct index_builder *builder, size_t *size)
{
    size_t slot_count = 2 * builder->range_count + 1;
    size_t strings_offset =
        sizeof(struct vendor_index_header) + slot_count * sizeof(struct vendor_index_slot);

    *size = strings_offset + builder->strings_size;
    struct vendor_index_header *header = tool_check_alloc(calloc(1, *size));
    struct vendor_index_slot *slots = (void *)(header + 1);

    *header = (struct vendor_index_header){VENDOR_INDEX_MAGIC, htole32((uint32_t)slot_count),
                                           htole32((uint32_t)*size)};
    for (size_t i = 0; i < builder->range_count; i++) {
        const struct vendor_index_slot *range = &builder->ranges[i];
        size_t index = (size_t)(range->key % slot_count);

        while (slots[index].offset != 0)
            index = (index + 1) % slot_count;
        slots[index] = (struct vendor_index_slot){htole64(range->key),
                                                  htole32((uint32_t)strings_offset + range->offset),
                                                  htole32(range->size)};
    }
    if (builder->strings)
        memcpy((char *)header + strings_offset, builder->strings, builder->strings_size);
    free(builder->strings);
    free(builder->ranges);
    return (char *)header;
}
