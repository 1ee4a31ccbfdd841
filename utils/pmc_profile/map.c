#include "map.h"

#include "common/tool.h"
#include "util/hash.h"

#include <stdlib.h>
#include <sys/param.h>

/* One allocation holds this header, the value and the key. The table points to the value. */
struct entry_header {
    alignas(uint64_t) uint32_t key_offset; /* from the value */
    uint32_t key_size;
};

static struct entry_header *get_header(const void *value)
{
    return (struct entry_header *)value - 1;
}

const void *map_get_key(const void *value, size_t *key_size)
{
    if (key_size)
        *key_size = get_header(value)->key_size;
    return (const char *)value + get_header(value)->key_offset;
}

static struct hash_slot *find_slot(const struct hash_table *map, const void *key, size_t key_size)
{
    uint32_t hash = hash_child(0, key, key_size);

    FOR_EACH_HASH_MATCH (slot, map, hash)
        if (get_header(slot->entry)->key_size == key_size &&
            memcmp(map_get_key(slot->entry, nullptr), key, key_size) == 0)
            return slot;
    return nullptr;
}

void *map_find(const struct hash_table *map, const void *key, size_t key_size)
{
    const struct hash_slot *slot = find_slot(map, key, key_size);

    return slot ? slot->entry : nullptr;
}

void *map_find_or_add(struct hash_table *map, const void *key, size_t key_size, size_t value_size)
{
    void *value = map_find(map, key, key_size);

    if (value)
        return value;
    size_t key_offset = roundup(value_size, sizeof(uint64_t));
    struct entry_header *header =
        tool_check_alloc(calloc(1, sizeof *header + key_offset + key_size));
    *header = (struct entry_header){(uint32_t)key_offset, (uint32_t)key_size};
    value = header + 1;
    memcpy((char *)value + key_offset, key, key_size);
    if (!pmc__hash_table_insert(map, (struct hash_slot){hash_child(0, key, key_size), {value}}))
        tool_fail("out of memory");
    return value;
}

void map_remove(struct hash_table *map, void *value)
{
    const void *key = map_get_key(value, nullptr);

    pmc__hash_table_remove(map, find_slot(map, key, get_header(value)->key_size));
    free(get_header(value));
}

void **map_list_values(const struct hash_table *map)
{
    void **values = tool_check_alloc(calloc(map->count + 1, sizeof(void *))), **next = values;

    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].entry)
            *next++ = map->slots[i].entry;
    return values;
}

void map_free(struct hash_table *map, void (*release)(void *value))
{
    for (size_t i = 0; i < map->capacity; i++) {
        if (!map->slots[i].entry)
            continue;
        if (release)
            release(map->slots[i].entry);
        free(get_header(map->slots[i].entry));
    }
    free(map->slots);
}

const char *intern_string(const char *string)
{
    static struct hash_table strings;

    return string ? map_find_or_add(&strings, string, strlen(string) + 1, 0) : nullptr;
}
