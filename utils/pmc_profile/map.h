/* A hash map from byte strings to values. It owns both and never moves them. A zeroed struct
 * hash_table is an empty map. These functions exit if out of memory. */
#ifndef PMC_PROFILE_MAP_H
#define PMC_PROFILE_MAP_H

#include "util/hash_table.h"

/* Returns null if `key` is absent. */
void *map_find(const struct hash_table *map, const void *key, size_t key_size);

/* Adds a zeroed value of `value_size` bytes if `key` is absent. */
[[gnu::returns_nonnull]] void *map_find_or_add(struct hash_table *map, const void *key,
                                               size_t key_size, size_t value_size);

/* Returns the map's copy of the key of `value`, aligned for a pointer. `key_size` may be null. */
const void *map_get_key(const void *value, size_t *key_size);

void map_remove(struct hash_table *map, void *value);

/* Returns the values, unordered, in a null-terminated array that the caller frees. */
void **map_list_values(const struct hash_table *map);

/* Calls `release` on each value first, unless it is null. */
void map_free(struct hash_table *map, void (*release)(void *value));

/* Returns the one permanent copy of `string`, so equal strings are equal pointers. Accepts null. */
const char *intern_string(const char *string);

#endif
