/* Compares the name of a node with the argument of a marker. */
#ifndef PMC_LIB_REGION_NAME_H
#define PMC_LIB_REGION_NAME_H

#include "region/recorder.h"

typedef uint64_t name_block [[gnu::vector_size(16)]];

constexpr uintptr_t MIN_PAGE_SIZE = 4096;

/* Every length above the limit is rejected, so strnlen() can stop here. */
constexpr size_t NAME_SCAN_LIMIT = PMC_REGION_MAX_NAME + 1;

/* The bits that differ between the `type` values at byte `offset` of `a` and `b`. */
#define XOR_AT(type, a, b, offset)                     \
    ({                                                 \
        type from_a, from_b;                           \
        memcpy(&from_a, (a) + (offset), sizeof(type)); \
        memcpy(&from_b, (b) + (offset), sizeof(type)); \
        from_a ^ from_b;                               \
    })
#define XOR_ENDS(type, a, b, size) \
    (XOR_AT(type, a, b, 0) | XOR_AT(type, a, b, (size) - sizeof(type)))

constexpr size_t MAX_INLINE_NAME_SIZE = 3 * sizeof(name_block);

/* Compares with a few overlapping loads. False if `size` is 0 or above MAX_INLINE_NAME_SIZE. */
ALWAYS_INLINE bool are_short_bytes_equal(const char *a, const char *b, size_t size)
{
    if (size - sizeof(name_block) <= MAX_INLINE_NAME_SIZE - sizeof(name_block)) {
        name_block difference = XOR_ENDS(name_block, a, b, size) |
                                XOR_AT(name_block, a, b, (size - sizeof(name_block)) / 2);
        return (difference[0] | difference[1]) == 0;
    }
    if (size - sizeof(uint32_t) <= sizeof(uint32_t))
        return XOR_ENDS(uint32_t, a, b, size) == 0;
    if (size - sizeof(uint64_t) <= sizeof(uint64_t))
        return XOR_ENDS(uint64_t, a, b, size) == 0;
    if (size - sizeof(uint16_t) <= sizeof(uint16_t))
        return XOR_ENDS(uint16_t, a, b, size) == 0;
    return size == 1 && *a == *b;
}

/* False for the root, and if `name` is null. */
ALWAYS_INLINE bool has_name_n(const region_node *node, const char *name, size_t length)
{
    if (node->name_length != length)
        return false;
    if (node->literal == name)
        return true;
    if (!name || !node->name)
        return false;
    return length - 1 < MAX_INLINE_NAME_SIZE ? are_short_bytes_equal(node->name, name, length)
                                             : memcmp(node->name, name, length) == 0;
}

/* Matches a literal by its address, and a short name that is where it was the last time by its
 * content. If a shorter string is there now, the loads extend past it, but not past its page. */
ALWAYS_INLINE bool has_name_at_known_address(const region_node *node, const char *name)
{
    return likely(node->literal == name) ||
           (likely(node->last_address == name) &&
            likely(are_short_bytes_equal(node->name, name, node->name_length + 1)));
}

/* Call it when `name` equals the node's name. A memory checker would report the loads past a
 * shorter string, and so would hardware that tags the top byte of pointers. */
ALWAYS_INLINE void remember_name_address(region_node *node, const char *name)
{
    uint64_t address = (uintptr_t)name;

    if (!SANITIZER_ENABLED && address % MIN_PAGE_SIZE + node->name_length < MIN_PAGE_SIZE &&
        address >> 56 == 0)
        node->last_address = name;
}

/* For a terminated name at any address. False for the root, and if `name` is null. */
ALWAYS_INLINE bool has_name(region_node *node, const char *name)
{
    if (!node->name || !name || strcmp(node->name, name) != 0)
        return false;
    remember_name_address(node, name);
    return true;
}

#endif
