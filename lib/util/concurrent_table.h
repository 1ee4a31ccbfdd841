/* An insert-only hash table with a fixed number of buckets. Lookups and insertions are lock-free,
 * so any thread may call them at any time, and fork() cannot leave the table inconsistent.
 * A zero-initialised table is empty. The caller allocates the entries and never frees them. */
#ifndef PMC_LIB_UTIL_CONCURRENT_TABLE_H
#define PMC_LIB_UTIL_CONCURRENT_TABLE_H

#include "util/compiler.h"

#include <stdint.h>

constexpr uint32_t CONCURRENT_TABLE_BUCKET_COUNT = 1024;

/* The first member of every entry. */
struct concurrent_table_link {
    struct concurrent_table_link *next;
};

struct concurrent_table {
    struct concurrent_table_link *buckets[CONCURRENT_TABLE_BUCKET_COUNT];
};

/* Returns the most recently inserted entry for which has_key(entry, key) is true, or null. The low
 * bits of `hash` select the bucket. A static `has_key` is inlined into the caller. */
ALWAYS_INLINE void *concurrent_table_find(const struct concurrent_table *table, uint32_t hash,
                                          bool (*has_key)(const void *entry, const void *key),
                                          const void *key)
{
    struct concurrent_table_link *link =
        __atomic_load_n(&table->buckets[hash % CONCURRENT_TABLE_BUCKET_COUNT], __ATOMIC_ACQUIRE);

    while (link && !has_key(link, key))
        link = link->next;
    return link;
}

/* Publishes an entry that the caller has initialised. It does not check for duplicates: threads
 * that insert the same key concurrently add one entry each, unless the caller holds a lock. */
void pmc__concurrent_table_insert(struct concurrent_table *table, uint32_t hash,
                                  struct concurrent_table_link *link);

#endif
