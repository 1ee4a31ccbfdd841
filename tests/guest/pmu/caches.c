#include "caches.h"

/* Makes `tag` the most recently used of its set, and returns whether it was present. */
static bool access_set(uint64_t *tags, unsigned tag_count, uint64_t tag)
{
    uint64_t *set = tags + tag % (tag_count / WAY_COUNT) * WAY_COUNT;
    uint64_t displaced = tag;

    for (unsigned way = 0; way < WAY_COUNT; way++) {
        uint64_t previous = set[way];

        set[way] = displaced;
        if (previous == tag)
            return true;
        displaced = previous;
    }
    return false;
}

enum level access_cache(struct caches *caches, enum requester requester, uint64_t address)
{
    uint64_t *l1 = requester == REQUESTER_FETCH ? caches->l1_code : caches->l1_data;
    uint64_t line = address / LINE_SIZE;

    if (access_set(l1, L1_LINE_COUNT, line))
        return LEVEL_1;
    if (access_set(caches->l2, L2_LINE_COUNT, line))
        return LEVEL_2;
    return access_set(caches->l3, L3_LINE_COUNT, line) ? LEVEL_3 : LEVEL_MEMORY;
}

enum level access_tlb(struct caches *caches, enum requester requester, uint64_t address)
{
    uint64_t *l1 = requester == REQUESTER_FETCH ? caches->code_tlb : caches->data_tlb;
    uint64_t page = address / GUEST_PAGE_SIZE;

    if (access_set(l1, L1_TLB_ENTRY_COUNT, page))
        return LEVEL_1;
    return access_set(caches->l2_tlb, L2_TLB_ENTRY_COUNT, page) ? LEVEL_2 : LEVEL_MEMORY;
}
