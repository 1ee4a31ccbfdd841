/* The hash table of the resolution cache. */
#include "util/concurrent_table.h"
#include "support/support.h"

#include <pthread.h>

enum { THREAD_COUNT = 4, KEYS_PER_THREAD = 2000, HASH_COUNT = 7 /* to force collisions */ };

static struct concurrent_table table;
static struct table_item {
    struct concurrent_table_link link;
    uint32_t key;
} items[THREAD_COUNT * KEYS_PER_THREAD];

static bool has_key(const void *item, const void *key)
{
    return ((const struct table_item *)item)->key == *(const uint32_t *)key;
}

static struct table_item *find_item(uint32_t key)
{
    return concurrent_table_find(&table, key % HASH_COUNT, has_key, &key);
}

/* Returns null, or the first item that the table held before its insertion or lacked after it. */
static void *insert_items(void *argument)
{
    struct table_item *first = argument;

    for (struct table_item *item = first; item < first + KEYS_PER_THREAD; item++) {
        item->key = (uint32_t)(item - items);
        if (find_item(item->key))
            return item;
        pmc__concurrent_table_insert(&table, item->key % HASH_COUNT, &item->link);
        if (find_item(item->key) != item)
            return item;
    }
    return nullptr;
}

TEST(concurrent_insertions_lose_no_entry)
{
    pthread_t threads[THREAD_COUNT];
    void *failed_item;

    for (size_t i = 0; i < THREAD_COUNT; i++)
        OK(pthread_create(&threads[i], nullptr, insert_items, &items[i * KEYS_PER_THREAD]));
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        OK(pthread_join(threads[i], &failed_item));
        ck_assert_ptr_null(failed_item);
    }
    for (uint32_t key = 0; key < COUNT_OF(items); key++)
        EXPECT(find_item(key) == &items[key], "key %u was lost", key);
}
