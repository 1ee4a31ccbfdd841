/* Allocates a recorder, its nodes and its readings, and finds a node by its parent and name. */
#include "region/call.h"
#include "region/name.h"
#include "util/error.h"
#include "util/hash.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

constexpr size_t CACHE_LINE_SIZE = 64;
constexpr size_t MIN_BLOCK_SIZE = 1 << 12;
constexpr size_t MAX_BLOCK_SIZE = 1 << 20;

/* Nodes come from an arena, so that their page faults occur in a few bursts. After any fault, reads
 * of the page-faults event temporarily need a system call. */
struct arena_block {
    struct arena_block *older;
    size_t capacity, used; /* bytes */
    uint64_t words[];
};

/* Returns zeroed memory that is freed with the recorder. */
static void *allocate_from_arena(struct recorder *recorder, size_t size)
{
    struct arena_block *block = recorder->arena;

    size = roundup(size, sizeof *block->words);
    if (!block || block->capacity - block->used < size) {
        size_t capacity =
            size + (block ? MIN(2 * block->capacity, MAX_BLOCK_SIZE) : MIN_BLOCK_SIZE);
        if (!(block = malloc(sizeof *block + capacity)))
            return nullptr;
        /* calloc() would leave the pages untouched, and they would fault later, inside a region. */
        explicit_bzero(block->words, capacity);
        *block = (struct arena_block){.older = recorder->arena, .capacity = capacity};
        recorder->arena = block;
    }
    block->used += size;
    return (char *)block->words + block->used - size;
}

static void *allocate_reading(struct recorder *recorder)
{
    return allocate_from_arena(recorder, get_reading_size(recorder) + sizeof(struct start_trailer) +
                                             recorder->raw_count_size * sizeof(struct raw_count));
}

/* The start readings form a linked list with one element for each depth, beginning at the root. */
static uint64_t *get_child_start(struct recorder *recorder, const region_node *parent)
{
    uint64_t **next = &get_start_trailer(recorder, parent)->child_start;

    if (!*next)
        *next = allocate_reading(recorder);
    return *next;
}

static bool allocate_raw_reading(struct recorder *recorder, struct raw_reading **reading)
{
    return (*reading = allocate_from_arena(recorder, recorder->raw_reading_size)) != nullptr;
}

static bool allocate_scratch(struct recorder *recorder, struct scratch_readings *scratch)
{
    return allocate_raw_reading(recorder, &scratch->inclusive) &&
           allocate_raw_reading(recorder, &scratch->exclusive) &&
           allocate_raw_reading(recorder, &scratch->now) &&
           allocate_raw_reading(recorder, &scratch->zero) &&
           (scratch->start = allocate_reading(recorder));
}

/* The two banks of a node's totals must differ in one bit of their address. */
static region_node *allocate_node(struct recorder *recorder, size_t size)
{
    const uintptr_t alignment = 2 * NODE_SEQCOUNT_STEP;
    char *memory = allocate_from_arena(recorder, size + alignment - sizeof(uint64_t));

    return memory ? (void *)(memory + -((uintptr_t)memory + sizeof(region_node)) % alignment)
                  : nullptr;
}

static void destroy_own_set(pmc_set *set)
{
    if (!is_shared_set(set))
        pmc_set_destroy(set);
}

/* Returns false if out of memory. */
static bool list_gauges(struct recorder *recorder)
{
    bool *is_gauge = nullptr;

    for (size_t i = 0; recorder->set && i < recorder->raw_count_size; i++) {
        if (!pmc__set_is_gauge(recorder->set, i))
            continue;
        if (!is_gauge && !(is_gauge = allocate_from_arena(recorder, recorder->raw_count_size)))
            return false;
        is_gauge[i] = true;
    }
    recorder->is_gauge = is_gauge;
    return true;
}

struct recorder *pmc__recorder_create(pmc_set *set)
{
    struct recorder *recorder =
        aligned_alloc(CACHE_LINE_SIZE, roundup(sizeof *recorder, CACHE_LINE_SIZE));
    size_t raw_count_size = set ? pmc__set_get_raw_count_size(set) : 1;

    if (!recorder) {
        destroy_own_set(set);
        return nullptr;
    }
    *recorder = (struct recorder){
        .current = &recorder->root,
        .prediction = &recorder->root.predicted_child,
        /* No caller has the recorder's address, so the root matches no name. */
        .root = {.literal = (const char *)recorder,
                 .last_address = (const char *)recorder,
                 .predicted_child = &recorder->root,
                 .wait_name = (const char *)recorder},
        .newest = &recorder->root,
        .last_reported = &recorder->root,
        .set = set,
        .raw_count_size = raw_count_size,
        .later_pair_count = (raw_count_size - 1) / 2,
        .raw_reading_size = sizeof(struct raw_reading) + raw_count_size * sizeof(struct raw_count),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    if (!(recorder->now = allocate_reading(recorder)) ||
        !(recorder->root.start = allocate_reading(recorder)) ||
        !allocate_raw_reading(recorder, &recorder->base) ||
        !allocate_raw_reading(recorder, &recorder->saved_sum) ||
        !allocate_scratch(recorder, &recorder->query_scratch) ||
        !allocate_scratch(recorder, &recorder->report_scratch) || !list_gauges(recorder)) {
        pmc__recorder_destroy(recorder);
        return nullptr;
    }
    pmc__select_delta_routine(recorder);
    return recorder;
}

void pmc__recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    while (recorder->arena) {
        struct arena_block *block = recorder->arena;
        recorder->arena = block->older;
        free(block);
    }
    destroy_own_set(recorder->set);
    pthread_mutex_destroy(&recorder->mutex);
    free(recorder->nodes.slots);
    free(recorder->sources);
    free(recorder->trace);
    free(recorder);
}

region_node *pmc__recorder_find_child(const struct recorder *recorder, const region_node *parent,
                                      const char *name, size_t length)
{
    uint32_t hash = hash_child((uintptr_t)parent, name, length);

    FOR_EACH_HASH_MATCH (slot, &recorder->nodes, hash) {
        region_node *node = slot->entry;
        if (node->parent == parent && has_name_n(node, name, length))
            return node;
    }
    return nullptr;
}

static int check_limits(const struct recorder *recorder, const region_node *parent, size_t length)
{
    if (length > PMC_REGION_MAX_NAME)
        return pmc__fail(PMC_ELIMIT,
                         "pmc_region_begin: argument 'name' is longer than the limit of %d bytes",
                         PMC_REGION_MAX_NAME);
    if (parent->depth == PMC_REGION_MAX_DEPTH)
        return pmc__fail(PMC_ELIMIT,
                         "pmc_region_begin: regions nest deeper than the limit of %d; check for a "
                         "missing end in a loop",
                         PMC_REGION_MAX_DEPTH);
    if (recorder->nodes.count == PMC_REGION_MAX_REGIONS)
        return pmc__fail(
            PMC_ELIMIT,
            "pmc_region_begin: a thread has more than the limit of %d distinct regions; do not put "
            "loop indices in region names",
            PMC_REGION_MAX_REGIONS);
    return 0;
}

/* Makes `node` visible to other threads. Returns false if out of memory. */
static bool link_node(struct recorder *recorder, region_node *node)
{
    uint32_t hash = hash_child((uintptr_t)node->parent, node->name, node->name_length);

    pthread_mutex_lock(&recorder->mutex);
    bool ok = pmc__hash_table_insert(&recorder->nodes, (struct hash_slot){hash, .entry = node});
    pthread_mutex_unlock(&recorder->mutex);
    if (ok) {
        node->next_sibling = node->parent->first_child;
        node->older = recorder->newest;
        __atomic_store_n(&recorder->newest->newer, node, __ATOMIC_RELEASE);
        __atomic_store_n(&node->parent->first_child, node, __ATOMIC_RELEASE);
        recorder->newest = node;
    }
    return ok;
}

int pmc__recorder_add_child(struct recorder *recorder, region_node *parent, const char *name,
                            size_t length, region_node **child)
{
    int result = check_limits(recorder, parent, length);
    if (result)
        return result;

    bool is_overlapping = parent == &recorder->overlap_root;
    uint64_t *start =
        is_overlapping ? allocate_reading(recorder) : get_child_start(recorder, parent);
    size_t name_offset =
        sizeof(region_node) + get_totals_size(recorder) + recorder->raw_reading_size;
    region_node *node = start ? allocate_node(recorder, name_offset + length + 1) : nullptr;
    if (!node ||
        (is_overlapping && !(node->overlap = allocate_from_arena(recorder, sizeof *node->overlap))))
        return pmc__fail_memory();

    node->name = memcpy((char *)node + name_offset, name, length);
    node->literal = pmc__is_string_literal(name, length) ? name : node->name;
    node->predicted_child = node->predicted_sibling = &recorder->root;
    node->last_address = node->name;
    node->name_length = length;
    node->wait_name = (const char *)node;
    node->min_call_ticks = INT64_MAX;
    node->parent = parent;
    node->depth = (uint16_t)(node->parent->depth + 1);
    node->start = start;
    *child = node;
    return link_node(recorder, node) ? 0 : pmc__fail_memory();
}
