/* The table of requests has shards, so that threads rarely contend. Each is a hash table with
 * linear probing that is at most half full. */
#include "requests.h"

#include <pthread.h>
#include <stdlib.h>

constexpr unsigned SHARD_BITS = 4;
constexpr size_t INITIAL_CAPACITY = 16;

struct shard {
    alignas(64) struct tracked_request *entries;
    size_t count, capacity;
    pthread_mutex_t mutex;
};

static struct shard shards[1 << SHARD_BITS];
static bool needs_locks;

void pmc__mpi_enable_request_locks(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(shards); i++)
        pthread_mutex_init(&shards[i].mutex, nullptr);
    needs_locks = true;
}

ALWAYS_INLINE uint32_t hash_handle(mpi_handle handle)
{
    return (uint32_t)((uint64_t)handle * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

ALWAYS_INLINE struct shard *lock_shard(mpi_handle handle)
{
    if (likely(!needs_locks))
        return shards;

    struct shard *shard = &shards[hash_handle(handle) >> (32 - SHARD_BITS)];
    pthread_mutex_lock(&shard->mutex);
    return shard;
}

ALWAYS_INLINE void unlock_shard(struct shard *shard)
{
    if (unlikely(needs_locks))
        pthread_mutex_unlock(&shard->mutex);
}

/* Returns the entry of `handle`, or else the unused entry for it. */
ALWAYS_INLINE struct tracked_request *find_entry(const struct shard *shard, mpi_handle handle)
{
    for (size_t i = hash_handle(handle);; i++) {
        struct tracked_request *entry = &shard->entries[i & (shard->capacity - 1)];
        if (entry->handle == handle || !entry->handle)
            return entry;
    }
}

[[gnu::cold, gnu::noinline]] static bool grow_shard(struct shard *shard)
{
    struct tracked_request *old = shard->entries;
    size_t old_capacity = shard->capacity, capacity = 2 * old_capacity ?: INITIAL_CAPACITY;
    struct tracked_request *entries = calloc(capacity, sizeof *entries);

    if (!entries)
        return false;
    shard->entries = entries;
    shard->capacity = capacity;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].handle)
            *find_entry(shard, old[i].handle) = old[i];
    free(old);
    return true;
}

ALWAYS_INLINE void insert_request(struct tracked_request request)
{
    struct shard *shard = lock_shard(request.handle);

    if (likely(2 * shard->count < shard->capacity) || grow_shard(shard)) {
        struct tracked_request *entry = find_entry(shard, request.handle);
        shard->count += !entry->handle;
        *entry = request;
    }
    unlock_shard(shard);
}

/* Moves later entries of the cluster back, so that no search ends at the gap. */
ALWAYS_INLINE void remove_entry(struct shard *shard, struct tracked_request *entry)
{
    size_t mask = shard->capacity - 1, gap = (size_t)(entry - shard->entries);

    for (size_t i = (gap + 1) & mask; shard->entries[i].handle; i = (i + 1) & mask) {
        if (((i - hash_handle(shard->entries[i].handle)) & mask) >= ((i - gap) & mask)) {
            shard->entries[gap] = shard->entries[i];
            gap = i;
        }
    }
    shard->entries[gap] = (struct tracked_request){};
    shard->count--;
}

/* Sets *found to the entry of `request`, or to zero. */
ALWAYS_INLINE void look_up_request(MPI_Request request, bool should_remove,
                                   struct tracked_request *found)
{
    struct shard *shard = lock_shard((mpi_handle)request);
    struct tracked_request *entry = shard->count ? find_entry(shard, (mpi_handle)request) : nullptr;

    *found = entry ? *entry : (struct tracked_request){};
    if (should_remove && found->handle)
        remove_entry(shard, entry);
    unlock_shard(shard);
}

struct bytes pmc__mpi_track_receive(MPI_Request request)
{
    insert_request((struct tracked_request){(mpi_handle)request, .is_receive = true});
    return (struct bytes){};
}

struct bytes pmc__mpi_track_persistent(MPI_Request request, struct bytes start_bytes)
{
    insert_request((struct tracked_request){(mpi_handle)request, .start_bytes = start_bytes});
    return (struct bytes){};
}

void pmc__mpi_forget_request(const MPI_Request *request)
{
    if (request)
        look_up_request(*request, true, &(struct tracked_request){});
}

struct bytes pmc__mpi_measure_start(int request_count, const MPI_Request *requests)
{
    struct bytes total = {};

    for (int i = 0; i < request_count; i++) {
        struct tracked_request found;
        look_up_request(requests[i], false, &found);
        total.sent += found.start_bytes.sent;
        total.received += found.start_bytes.received;
    }
    return total;
}

/* Returns whether any request is a receive. */
ALWAYS_INLINE bool remove_requests(struct completion *completion)
{
    bool has_receive = false;

    for (int i = 0; i < completion->request_count; i++) {
        look_up_request(completion->requests[i], true, &completion->tracked[i]);
        has_receive |= completion->tracked[i].is_receive;
    }
    return has_receive;
}

[[gnu::noinline]] static bool allocate_arrays(struct completion *completion, size_t count)
{
    completion->tracked = reallocarray(nullptr, count, sizeof *completion->tracked);
    completion->allocated_statuses = reallocarray(nullptr, count, sizeof(MPI_Status));
    if (completion->tracked && completion->allocated_statuses)
        return true;
    free(completion->tracked);
    free(completion->allocated_statuses);
    return false;
}

MPI_Status *pmc__mpi_begin_completion(struct completion *completion, int request_count,
                                      const MPI_Request *requests, MPI_Status *statuses)
{
    completion->request_count = 0;
    completion->tracked = completion->inline_tracked;
    completion->allocated_statuses = nullptr;
    if ((!needs_locks && shards->count == 0) || !requests || request_count <= 0 ||
        (request_count > INLINE_REQUEST_COUNT &&
         !allocate_arrays(completion, (size_t)request_count)))
        return statuses;
    completion->request_count = request_count;
    completion->requests = requests;
    /* NOLINTNEXTLINE(misc-redundant-expression): the standard allows the constants to differ */
    bool is_ignored = statuses == MPI_STATUS_IGNORE || statuses == MPI_STATUSES_IGNORE;
    if (!remove_requests(completion) || !is_ignored)
        return statuses;
    return completion->allocated_statuses ?: completion->inline_statuses;
}

void pmc__mpi_restore_requests(struct completion *completion)
{
    for (int i = 0; i < completion->request_count; i++)
        if (completion->requests[i] != MPI_REQUEST_NULL && completion->tracked[i].handle)
            insert_request(completion->tracked[i]);
    if (unlikely(completion->allocated_statuses)) {
        free(completion->tracked);
        free(completion->allocated_statuses);
    }
}
