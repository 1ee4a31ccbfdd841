#include "util/hash_table.h"

#include "support/support.h"

#include <stdlib.h>

constexpr uintptr_t ENTRY_COUNT = 1000;

/* Only 16 distinct hashes, at the end of every table, so that clusters collide and wrap around. */
static uint32_t hash_index(uintptr_t index)
{
    return UINT32_MAX - (uint32_t)index % 16;
}

static struct hash_slot *find_index(const struct hash_table *table, uintptr_t index)
{
    FOR_EACH_HASH_MATCH (slot, table, hash_index(index))
        if (slot->index == index)
            return slot;
    return nullptr;
}

TEST(colliding_entries_survive_growth_and_the_removal_of_others)
{
    struct hash_table table = {};

    ck_assert_ptr_null(find_index(&table, 1));
    for (uintptr_t i = 1; i <= ENTRY_COUNT; i++)
        ck_assert(pmc__hash_table_insert(&table, (struct hash_slot){hash_index(i), .index = i}));
    for (uintptr_t i = 3; i <= ENTRY_COUNT; i += 3)
        pmc__hash_table_remove(&table, find_index(&table, i));

    ck_assert_uint_eq(table.count, ENTRY_COUNT - ENTRY_COUNT / 3);
    for (uintptr_t i = 1; i <= ENTRY_COUNT; i++)
        ck_assert_int_eq(find_index(&table, i) != nullptr, i % 3 != 0);
    free(table.slots);
}
