/* A growable hash table for one writer, with open addressing and linear probing. It maps a hash to
 * the caller's entries; the caller owns the entries and compares their keys. */
#ifndef PMC_LIB_UTIL_HASH_TABLE_H
#define PMC_LIB_UTIL_HASH_TABLE_H

#include <stddef.h>
#include <stdint.h>

/* A slot is empty if its entry is null or its index is 0, so neither can be stored. */
struct hash_slot {
    uint32_t hash;
    union {
        void *entry;
        uintptr_t index; /* for entries in an array that may be reallocated */
    };
};

/* All zero is an empty table. Release it with free(table.slots). */
struct hash_table {
    struct hash_slot *slots;
    size_t capacity; /* 0, or a power of two that is at least twice `count` */
    size_t count;
};

static inline struct hash_slot *get_home_slot(const struct hash_table *table, uint32_t hash)
{
    return table->slots + (hash & (table->capacity - 1));
}

static inline struct hash_slot *get_next_slot(const struct hash_table *table,
                                              struct hash_slot *slot)
{
    return ++slot == table->slots + table->capacity ? table->slots : slot;
}

/* Runs the following statement with `slot` pointing at each slot that holds `key_hash`. */
#define FOR_EACH_HASH_MATCH(slot, table, key_hash)                                      \
    if ((table)->slots)                                                                 \
        for (struct hash_slot * (slot) = get_home_slot(table, key_hash); (slot)->index; \
             (slot) = get_next_slot(table, slot))                                       \
            if ((slot)->hash == (key_hash))

/* Does not check for an equal key. It allocates only when the table doubles, and then touches every
 * new page, so lookups cause no page fault. Returns false, with no change, if out of memory. */
[[nodiscard]] bool pmc__hash_table_insert(struct hash_table *table, struct hash_slot slot);

/* `slot` comes from FOR_EACH_HASH_MATCH, and that loop must not continue. */
void pmc__hash_table_remove(struct hash_table *table, struct hash_slot *slot);

#endif
