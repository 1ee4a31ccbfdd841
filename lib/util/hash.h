/* Hash functions for names. */
#ifndef PMC_LIB_UTIL_HASH_H
#define PMC_LIB_UTIL_HASH_H

#include <stdint.h>
#include <string.h>

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

/* Equal for names that differ only in the case of ASCII letters. */
static inline uint32_t hash_name(const char *name)
{
    uint64_t hash = 0;

    for (; *name; name++)
        hash = hash * 131 + ((unsigned char)*name | ('a' - 'A'));
    return (uint32_t)hash_mix(hash, 0);
}

/* The hash by which a region is found under its parent. */
static inline uint32_t hash_child(uintptr_t parent, const char *name, size_t length)
{
    uint64_t hash = hash_mix(parent, length), word = 0;
    size_t done = 0;

    if (length < sizeof word) {
        while (done < length)
            word = word << 8 | (unsigned char)name[done++];
    } else {
        for (; done + sizeof word < length; done += sizeof word) {
            memcpy(&word, name + done, sizeof word);
            hash = hash_mix(hash, word);
        }
        memcpy(&word, name + length - sizeof word, sizeof word);
    }
    return (uint32_t)hash_mix(hash_mix(hash, word), 0);
}

#endif
