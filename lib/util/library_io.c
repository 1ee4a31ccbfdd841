#include "util/library_io.h"

#include "util/fork.h"
#include "util/parse.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

unsigned pmc__library_io_user_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct read_total *totals;
static uint64_t process_bytes;

/* Another thread may have released it, after which it may belong to a third. */
STATIC_TLS static struct read_total *thread_total;

STATIC_TLS static uint64_t thread_bytes;

REGISTER_FORK_HANDLER(LOCK_RANK_COMPONENT, &lock);

static struct read_total *get_thread_total(void)
{
    struct read_total *total = thread_total;

    return total && __atomic_load_n(&total->owner, __ATOMIC_RELAXED) == &thread_total ? total
                                                                                      : nullptr;
}

void pmc__record_library_read(long result)
{
    struct read_total *total = get_thread_total();

    if (result <= 0)
        return;
    __atomic_fetch_add(&thread_bytes, (uint64_t)result, __ATOMIC_RELAXED);
    __atomic_fetch_add(&process_bytes, (uint64_t)result, __ATOMIC_RELAXED);
    if (total)
        __atomic_fetch_add(&total->bytes, (uint64_t)result, __ATOMIC_RELAXED);
}

uint64_t pmc__measure_unrecorded_reads(void)
{
    char first_line[sizeof "rchar: 18446744073709551615"] = "";
    uint64_t recorded_bytes = __atomic_load_n(&thread_bytes, __ATOMIC_RELAXED), bytes;
    int saved_errno = errno;
    int fd = open("/proc/thread-self/io", O_RDONLY | O_CLOEXEC);

    if (fd >= 0) {
        pmc__record_library_read(read(fd, first_line, sizeof first_line - 1));
        close(fd);
    }
    errno = saved_errno;
    return parse_decimal(first_line + strlen("rchar: "), &bytes) ? bytes - recorded_bytes
                                                                 : READS_NOT_MEASURED;
}

void pmc__record_reads_since(uint64_t unrecorded_bytes)
{
    uint64_t now = pmc__measure_unrecorded_reads();

    if (now != READS_NOT_MEASURED)
        pmc__record_library_read((long)(now - unrecorded_bytes));
}

static struct read_total *find_unused_total(void)
{
    struct read_total *total = totals;

    while (total && total->references > 0)
        total = total->next;
    if (!total && (total = calloc(1, sizeof *total))) {
        total->next = totals;
        totals = total;
    }
    return total;
}

struct read_total *pmc__library_io_acquire(void)
{
    pthread_mutex_lock(&lock);
    struct read_total *total = thread_total = get_thread_total() ?: find_unused_total();
    if (total) {
        total->references++;
        __atomic_store_n(&total->owner, (void *)&thread_total, __ATOMIC_RELAXED);
        __atomic_fetch_add(&pmc__library_io_user_count, 1, __ATOMIC_RELAXED);
    }
    pthread_mutex_unlock(&lock);
    return total;
}

void pmc__library_io_release(struct read_total *total)
{
    pthread_mutex_lock(&lock);
    if (--total->references == 0)
        __atomic_store_n(&total->owner, nullptr, __ATOMIC_RELAXED);
    __atomic_fetch_sub(&pmc__library_io_user_count, 1, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&lock);
}

uint64_t pmc__library_io_get_process_bytes(void)
{
    return __atomic_load_n(&process_bytes, __ATOMIC_RELAXED);
}
