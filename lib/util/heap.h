/* A private heap on mmap(), for memory that a signal handler allocates. Its functions are
 * async-signal-safe, and the caller serializes them. A null `heap` selects malloc() instead. */
#ifndef PMC_LIB_UTIL_HEAP_H
#define PMC_LIB_UTIL_HEAP_H

#include <stddef.h>

constexpr unsigned HEAP_CLASS_COUNT = 12;

/* All zero is an empty heap. Leak checkers do not find pointers that are stored in it. */
struct heap {
    struct heap_block *free_lists[HEAP_CLASS_COUNT];
    struct heap_block *newest_chunk;
    size_t chunk_offset; /* of the unused part of `newest_chunk` */
};

/* Like calloc(), realloc() and free(). */
[[nodiscard]] void *pmc__heap_allocate(struct heap *heap, size_t size);
[[nodiscard]] void *pmc__heap_reallocate(struct heap *heap, void *memory, size_t size);
void pmc__heap_free(struct heap *heap, void *memory);

/* Unmaps the heap. All of its allocations must have been freed. */
void pmc__heap_destroy(struct heap *heap);

/* Like qsort_r(), which may call malloc(). It leaves a sorted array unchanged. */
void pmc__heap_sort(void *base, size_t count, size_t size,
                    int (*compare)(const void *, const void *, void *), void *argument);

#endif
