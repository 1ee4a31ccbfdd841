/* Counts the bytes that the library itself reads, which io-read-bytes leaves out. */
#ifndef PMC_LIB_UTIL_LIBRARY_IO_H
#define PMC_LIB_UTIL_LIBRARY_IO_H

#include "util/compiler.h"

#include <stdint.h>

/* The number of I/O events that are open. Nothing is recorded while it is 0. */
[[gnu::visibility("hidden")]] extern unsigned pmc__library_io_user_count;

[[gnu::cold]] void pmc__record_library_read(long result);

/* Call it with the result of each read() or pread(), which it returns. Async-signal-safe. */
static inline long record_library_read(long result)
{
    if (unlikely(__atomic_load_n(&pmc__library_io_user_count, __ATOMIC_RELAXED)))
        pmc__record_library_read(result);
    return result;
}

constexpr uint64_t READS_NOT_MEASURED = UINT64_MAX;

/* The bytes that the calling thread has read, less those recorded; or READS_NOT_MEASURED. */
[[gnu::cold]] uint64_t pmc__measure_unrecorded_reads(void);
[[gnu::cold]] void pmc__record_reads_since(uint64_t unrecorded_bytes);

static inline void record_reads_since(const uint64_t *unrecorded_bytes)
{
    if (unlikely(*unrecorded_bytes != READS_NOT_MEASURED))
        pmc__record_reads_since(*unrecorded_bytes);
}

/* Records all that the thread reads until the end of the block. It is for set-up, which reads
 * through stdio, hwloc and libpfm4. */
#define RECORD_ALL_READS()                                                               \
    [[gnu::cleanup(record_reads_since), maybe_unused]] const uint64_t unrecorded_bytes = \
        unlikely(__atomic_load_n(&pmc__library_io_user_count, __ATOMIC_RELAXED))         \
            ? pmc__measure_unrecorded_reads()                                            \
            : READS_NOT_MEASURED

/* The total of one thread. It is never freed, so any thread may read it. */
struct read_total {
    uint64_t bytes;
    const void *owner; /* an address in its thread's TLS, or null */
    unsigned references;
    struct read_total *next;
};

/* Starts the recording, and returns the total of the calling thread. Null if out of memory. */
struct read_total *pmc__library_io_acquire(void);
void pmc__library_io_release(struct read_total *total);

/* The total of all threads. Async-signal-safe. */
uint64_t pmc__library_io_get_process_bytes(void);

#endif
