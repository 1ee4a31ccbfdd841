/* A small block has a power-of-two size, and is cut from a chunk. A large one is a mapping. */
#include "util/heap.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

/* The header of a block or a chunk. */
struct heap_block {
    alignas(max_align_t) size_t size; /* including the header */
    struct heap_block *next;          /* in a free list, or in the list of chunks */
};

constexpr size_t MIN_BLOCK_SIZE = 32;
constexpr size_t MAX_SMALL_SIZE = MIN_BLOCK_SIZE << (HEAP_CLASS_COUNT - 1);
constexpr size_t CHUNK_SIZE = 16 * MAX_SMALL_SIZE;

static unsigned get_size_class(size_t block_size)
{
    unsigned size_class = 0;

    while (MIN_BLOCK_SIZE << size_class < block_size)
        size_class++;
    return size_class;
}

static struct heap_block *init_mapping(struct heap_block *mapping, size_t size)
{
    if (mapping == MAP_FAILED)
        return nullptr;
    mapping->size = size;
    return mapping;
}

static struct heap_block *map_block(size_t size)
{
    return init_mapping(
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size);
}

static struct heap_block *allocate_small_block(struct heap *heap, unsigned size_class)
{
    struct heap_block *block = heap->free_lists[size_class];
    size_t size = MIN_BLOCK_SIZE << size_class;

    if (block) {
        heap->free_lists[size_class] = block->next;
        memset(block + 1, 0, size - sizeof *block);
        return block;
    }
    if (!heap->newest_chunk || CHUNK_SIZE - heap->chunk_offset < size) {
        struct heap_block *chunk = map_block(CHUNK_SIZE);
        if (!chunk)
            return nullptr;
        chunk->next = heap->newest_chunk;
        heap->newest_chunk = chunk;
        heap->chunk_offset = sizeof *chunk;
    }
    block = heap->newest_chunk + heap->chunk_offset / sizeof *block;
    block->size = size;
    heap->chunk_offset += size;
    return block;
}

void *pmc__heap_allocate(struct heap *heap, size_t size)
{
    if (!heap)
        return calloc(1, size);
    if (size > PTRDIFF_MAX)
        return nullptr;

    size += sizeof(struct heap_block);
    struct heap_block *block =
        size > MAX_SMALL_SIZE ? map_block(size) : allocate_small_block(heap, get_size_class(size));
    return block ? block + 1 : nullptr;
}

void *pmc__heap_reallocate(struct heap *heap, void *memory, size_t size)
{
    if (!heap)
        return realloc(memory, size);
    if (!memory || size > PTRDIFF_MAX)
        return pmc__heap_allocate(heap, size);

    struct heap_block *block = (struct heap_block *)memory - 1;
    size_t block_size = size + sizeof *block;
    if (block_size > MAX_SMALL_SIZE && block->size > MAX_SMALL_SIZE) {
        block = init_mapping(mremap(block, block->size, block_size, MREMAP_MAYMOVE), block_size);
        return block ? block + 1 : nullptr;
    }
    if (block_size <= block->size && block_size > block->size / 2)
        return memory;
    void *copy = pmc__heap_allocate(heap, size);
    if (copy) {
        memcpy(copy, memory, MIN(size, block->size - sizeof *block));
        pmc__heap_free(heap, memory);
    }
    return copy;
}

void pmc__heap_free(struct heap *heap, void *memory)
{
    if (!heap || !memory) {
        if (memory)
            free(memory);
        return;
    }

    struct heap_block *block = (struct heap_block *)memory - 1;
    if (block->size > MAX_SMALL_SIZE) {
        munmap(block, block->size);
        return;
    }
    struct heap_block **free_list = &heap->free_lists[get_size_class(block->size)];
    block->next = *free_list;
    *free_list = block;
}

void pmc__heap_destroy(struct heap *heap)
{
    for (struct heap_block *chunk = heap->newest_chunk, *next; chunk; chunk = next) {
        next = chunk->next;
        munmap(chunk, CHUNK_SIZE);
    }
    *heap = (struct heap){};
}

struct sort {
    char *base;
    size_t size;
    int (*compare)(const void *, const void *, void *);
    void *argument;
};

static bool is_less(const struct sort *sort, size_t a, size_t b)
{
    return sort->compare(sort->base + a * sort->size, sort->base + b * sort->size, sort->argument) <
           0;
}

static void swap_bytes(char *a, char *b, size_t length)
{
    uint64_t saved;

    memcpy(&saved, a, length);
    memcpy(a, b, length);
    memcpy(b, &saved, length);
}

static void swap_elements(const struct sort *sort, size_t a, size_t b)
{
    char *first = sort->base + a * sort->size, *second = sort->base + b * sort->size;
    size_t offset = 0;

    for (; offset + sizeof(uint64_t) <= sort->size; offset += sizeof(uint64_t))
        swap_bytes(first + offset, second + offset, sizeof(uint64_t));
    for (; offset < sort->size; offset++)
        swap_bytes(first + offset, second + offset, 1);
}

static void sift_down(const struct sort *sort, size_t parent, size_t count)
{
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && is_less(sort, child, child + 1);
        if (!is_less(sort, parent, child))
            return;
        swap_elements(sort, parent, child);
    }
}

void pmc__heap_sort(void *base, size_t count, size_t size,
                    int (*compare)(const void *, const void *, void *), void *argument)
{
    struct sort sort = {base, size, compare, argument};
    size_t sorted_count = 1;

    while (sorted_count < count && !is_less(&sort, sorted_count, sorted_count - 1))
        sorted_count++;
    if (sorted_count >= count)
        return;
    for (size_t parent = count / 2; parent-- > 0;)
        sift_down(&sort, parent, count);
    while (--count > 0) {
        swap_elements(&sort, 0, count);
        sift_down(&sort, 0, count);
    }
}
