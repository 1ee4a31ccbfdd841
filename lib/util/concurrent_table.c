#include "util/concurrent_table.h"

void pmc__concurrent_table_insert(struct concurrent_table *table, uint32_t hash,
                                  struct concurrent_table_link *link)
{
    struct concurrent_table_link **bucket = &table->buckets[hash % CONCURRENT_TABLE_BUCKET_COUNT];

    /* A failed exchange stores the current head in link->next. A successful one continues the
     * release sequence of earlier insertions, so a reader that acquires the head sees them all. */
    link->next = nullptr;
    while (!__atomic_compare_exchange_n(bucket, &link->next, link, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
}
