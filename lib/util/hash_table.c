#include "util/hash_table.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t INITIAL_CAPACITY = 8;

/* Stores at the home slot and shifts the cluster, so the newest entry needs one probe. */
static void store_slot(struct hash_table *table, struct hash_slot slot)
{
    for (struct hash_slot *target = get_home_slot(table, slot.hash); slot.index;
         target = get_next_slot(table, target)) {
        struct hash_slot displaced = *target;

        *target = slot;
        slot = displaced;
    }
    table->count++;
}

static bool grow_table(struct hash_table *table)
{
    struct hash_table grown = {.capacity = table->slots ? 2 * table->capacity : INITIAL_CAPACITY};

    grown.slots = reallocarray(nullptr, grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    explicit_bzero(grown.slots, grown.capacity * sizeof *grown.slots);
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].index)
            store_slot(&grown, table->slots[i]);
    free(table->slots);
    *table = grown;
    return true;
}

bool pmc__hash_table_insert(struct hash_table *table, struct hash_slot slot)
{
    if (2 * table->count >= table->capacity && !grow_table(table))
        return false;
    store_slot(table, slot);
    return true;
}

/* A probe stops at an empty slot, so the rest of the cluster is inserted again. */
void pmc__hash_table_remove(struct hash_table *table, struct hash_slot *slot)
{
    slot->index = 0;
    table->count--;
    while ((slot = get_next_slot(table, slot))->index) {
        struct hash_slot displaced = *slot;

        slot->index = 0;
        table->count--;
        store_slot(table, displaced);
    }
}
