#define PMC_COUNTER_NO_INLINE

#include "app/counts.h"

#include "app/registry.h"
#include "util/compiler.h"
#include "util/error.h"
#include "util/fork.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

STATIC_TLS uint64_t *pmc_counter_counts;

static pthread_key_t block_key;
static struct segment *segment;
static struct count_block *blocks;
static bool has_lost_adds;

/* The parent goes on writing to the blocks that are in the segment. */
static void reset_in_child(void)
{
    if (!segment)
        return;
    pmc_counter_counts = nullptr;
    blocks = nullptr;
    pthread_setspecific(block_key, nullptr);
}

REGISTER_FORK_HANDLER(LOCK_RANK_COMPONENT, nullptr, reset_in_child);

void pmc__counts_release(struct count_block *block)
{
    __atomic_fetch_sub(&block->references, 1, __ATOMIC_RELEASE);
}

static void release_at_thread_exit(void *block)
{
    pmc_counter_counts = nullptr;
    pmc__counts_release(block);
}

int pmc__counts_init(struct segment *attached)
{
    int error = pthread_key_create(&block_key, release_at_thread_exit);

    if (error)
        return pmc__fail_errno(error, "pthread_key_create");
    segment = attached;
    return 0;
}

static struct count_block *reuse_block(void)
{
    struct count_block *block = __atomic_load_n(&blocks, __ATOMIC_ACQUIRE);

    for (; block; block = block->next) {
        unsigned unused = 0;
        if (__atomic_load_n(&block->references, __ATOMIC_RELAXED) == 0 &&
            __atomic_compare_exchange_n(&block->references, &unused, 1, false, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED))
            break;
    }
    return block;
}

/* It does not call malloc(), which may itself add to a counter. */
static struct count_block *create_block(void)
{
    struct count_block *block =
        mmap(nullptr, sizeof *block, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (block == MAP_FAILED)
        return nullptr;
    block->counts = segment ? pmc__segment_claim_counts(segment) : nullptr;
    if (block->counts)
        memcpy(block->storage, block->counts, sizeof block->storage);
    else
        block->counts = block->storage;
    block->references = 1;
    block->next = __atomic_load_n(&blocks, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(&blocks, &block->next, block, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
    return block;
}

static struct count_block *attach_thread(void)
{
    int saved_errno = errno;
    struct count_block *block = reuse_block() ?: create_block();

    if (block) {
        pmc_counter_counts = block->counts;
        pthread_setspecific(block_key, block); /* after a failure, the block is never reused */
    }
    errno = saved_errno;
    return block;
}

struct count_block *pmc__counts_acquire(void)
{
    struct count_block *block =
        pmc_counter_counts ? pthread_getspecific(block_key) : attach_thread();

    if (block)
        __atomic_fetch_add(&block->references, 1, __ATOMIC_RELAXED);
    return block;
}

uint64_t pmc__counts_sum(size_t index, uint64_t *flags)
{
    const struct count_block *block = __atomic_load_n(&blocks, __ATOMIC_ACQUIRE);
    uint64_t sum = 0;

    for (; block; block = block->next)
        sum += __atomic_load_n(&block->counts[index], __ATOMIC_RELAXED) -
               (block->counts == block->storage ? 0 : block->storage[index]);
    if (__atomic_load_n(&has_lost_adds, __ATOMIC_RELAXED))
        *flags |= COUNT_INCOMPLETE;
    return sum;
}

ALWAYS_INLINE void add_to_count(uint64_t *count, uint64_t n)
{
    __atomic_store_n(count, __atomic_load_n(count, __ATOMIC_RELAXED) + n, __ATOMIC_RELAXED);
}

[[gnu::noinline, gnu::cold]] static void add_first_count(const pmc_counter *counter, uint64_t n)
{
    if (attach_thread())
        add_to_count(&pmc_counter_counts[counter->index], n);
    else
        __atomic_store_n(&has_lost_adds, true, __ATOMIC_RELAXED);
}

[[gnu::aligned(64)]] void pmc_counter_add_call(pmc_counter *counter, uint64_t n)
{
    uint64_t *counts = pmc_counter_counts;

    if (unlikely(!counter))
        return;
    if (likely(counts))
        add_to_count(&counts[counter->index], n);
    else
        add_first_count(counter, n);
}

[[gnu::alias("pmc_counter_add_call")]] void pmc_counter_add(pmc_counter *counter, uint64_t n);
