#include "app/segment.h"

#include "clock/clock.h"
#include "util/error.h"
#include "util/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pmcapi/counter.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEGMENT_VARIABLE "PMC_COUNTER_SEGMENT"

enum { MAX_BLOCKS = 4096, VARIABLE_SIZE = 80 };
constexpr int SEALS = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;

/* The layout is the same for 32-bit and 64-bit processes. Only the pages in use take memory. */
struct segment {
    uint64_t token; /* tells it from the segment of a later process with the same ID */
    uint32_t block_count, is_incomplete;
    uint64_t name_hashes[PMC_MAX_COUNTERS]; /* 0 is unused */
    uint8_t is_lost[PMC_MAX_COUNTERS];
    int32_t block_owners[MAX_BLOCKS]; /* process IDs; 0 is unused */
    alignas(128) uint64_t blocks[MAX_BLOCKS][PMC_MAX_COUNTERS];
};

static struct segment *exported;
static int exported_fd;

static struct segment *map_segment(int fd)
{
    void *memory = mmap(nullptr, sizeof(struct segment), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    return memory == MAP_FAILED ? nullptr : memory;
}

static int create_segment(void)
{
    int fd = memfd_create("pmcapi-counters", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (fd < 0 || ftruncate(fd, sizeof *exported) != 0 || fcntl(fd, F_ADD_SEALS, SEALS) != 0 ||
        !(exported = map_segment(fd))) {
        int error = pmc__fail_errno(errno, "cannot create the shared memory for app:: counters");
        if (fd >= 0)
            close(fd);
        return error;
    }
    exported->token = get_raw_ns();
    exported_fd = fd;
    return 0;
}

/* The program may have closed the descriptor, and reused its number. */
static bool has_token(int fd, uint64_t token)
{
    struct stat64 status;

    if (fcntl(fd, F_GET_SEALS) < 0 || fstat64(fd, &status) != 0 ||
        status.st_size != sizeof(struct segment))
        return false;
    /* It is mapped, because a read() would be counted as I/O. */
    const uint64_t *first_word = mmap(nullptr, sizeof token, PROT_READ, MAP_SHARED, fd, 0);
    if (first_word == MAP_FAILED)
        return false;
    bool matches = *first_word == token;
    munmap((void *)first_word, sizeof token);
    return matches;
}

int pmc__segment_export(struct segment **segment)
{
    char value[VARIABLE_SIZE];
    int error = exported && has_token(exported_fd, exported->token) ? 0 : create_segment();

    if (error)
        return error;
    /* A path, because launchers such as mpiexec close inherited descriptors. */
    snprintf(value, sizeof value, "%" PRIu64 ":/proc/%d/fd/%d", exported->token, (int)getpid(),
             exported_fd);
    const char *current = getenv(SEGMENT_VARIABLE);
    if ((!current || strcmp(current, value) != 0) && setenv(SEGMENT_VARIABLE, value, 1) != 0)
        return pmc__fail_memory();
    *segment = exported;
    return 0;
}

void pmc__segment_forget_export(void)
{
    exported = nullptr;
}

struct segment *pmc__segment_attach(void)
{
    const char *value = secure_getenv(SEGMENT_VARIABLE);
    struct stat64 status;
    char *end;

    if (!value)
        return nullptr;
    uint64_t token = strtoull(value, &end, 10);
    /* The variable may have outlived its process, and opening a device has side effects. */
    if (*end != ':' || stat64(end + 1, &status) != 0 || status.st_size != sizeof(struct segment))
        return nullptr;
    int fd = open(end + 1, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return nullptr;
    struct segment *segment = has_token(fd, token) ? map_segment(fd) : nullptr;
    close(fd);
    return segment;
}

bool pmc__segment_get_index(struct segment *segment, const char *name, size_t *index)
{
    uint64_t hash = 0;

    while (*name)
        hash = hash_mix(hash, (unsigned char)*name++);
    hash |= 1;
    for (*index = 0; *index < PMC_MAX_COUNTERS; ++*index) {
        uint64_t existing = 0;
        if (__atomic_compare_exchange_n(&segment->name_hashes[*index], &existing, hash, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED) ||
            existing == hash)
            return true;
    }
    return false;
}

static bool try_claim_block(struct segment *segment, size_t block, int32_t previous_owner)
{
    return __atomic_compare_exchange_n(&segment->block_owners[block], &previous_owner, getpid(),
                                       false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

uint64_t *pmc__segment_claim_counts(struct segment *segment)
{
    if (__atomic_load_n(&segment->block_count, __ATOMIC_RELAXED) < MAX_BLOCKS) {
        uint32_t block = __atomic_fetch_add(&segment->block_count, 1, __ATOMIC_RELAXED);
        if (block < MAX_BLOCKS && try_claim_block(segment, block, 0))
            return segment->blocks[block];
    }
    for (size_t block = 0; block < MAX_BLOCKS; block++) {
        int32_t owner = __atomic_load_n(&segment->block_owners[block], __ATOMIC_RELAXED);
        if (owner > 0 && kill(owner, 0) != 0 && errno == ESRCH &&
            try_claim_block(segment, block, owner))
            return segment->blocks[block];
    }
    __atomic_store_n(&segment->is_incomplete, 1, __ATOMIC_RELAXED);
    return nullptr;
}

void pmc__segment_mark_lost(struct segment *segment, size_t index)
{
    __atomic_store_n(&segment->is_lost[index], 1, __ATOMIC_RELAXED);
}

uint64_t pmc__segment_sum(const struct segment *segment, size_t index, uint64_t *flags)
{
    uint32_t block_count = __atomic_load_n(&segment->block_count, __ATOMIC_RELAXED);
    uint64_t sum = 0;

    for (size_t block = 0; block < block_count && block < MAX_BLOCKS; block++)
        sum += __atomic_load_n(&segment->blocks[block][index], __ATOMIC_RELAXED);
    if (__atomic_load_n(&segment->is_incomplete, __ATOMIC_RELAXED))
        *flags |= COUNT_INCOMPLETE;
    if (__atomic_load_n(&segment->is_lost[index], __ATOMIC_RELAXED))
        *flags |= COUNT_LOST;
    return sum;
}
