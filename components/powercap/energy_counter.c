/* A zone's counter wraps around within minutes, with no notification. While any counter is open,
 * one polling thread therefore samples each of them several times per minimum wraparound period. */
#include "powercap/energy_counter.h"

#include "powercap/energy_sample.h"
#include "util/error.h"
#include "util/fork.h"
#include "util/internal_thread.h"
#include "util/library_io.h"
#include "util/owned_file.h"
#include "util/parse.h"
#include "util/seqlock.h"
#include "util/sysfs.h"

#include <stdckdint.h>
#include <stdlib.h>

constexpr uint64_t NS_PER_SECOND = 1'000'000'000;
constexpr uint64_t MIN_WRAP_NS = 2 * NS_PER_SECOND;
constexpr uint64_t MAX_WRAP_NS = 80 * NS_PER_SECOND; /* limits the delay of the thread's exit */
constexpr uint64_t MAX_WATTS = 2000;
constexpr uint64_t SAMPLES_PER_WRAP = 8;
constexpr size_t NUMBER_SIZE = 32;

struct energy_counter {
    struct owned_file file;
    uint64_t range_uj, wrap_ns, open_time_ns;
    /* The latest sample is slots[seqcount % 2]. A writer fills the other slot, so a reader in a
     * signal handler never waits for the writer that it interrupted. */
    struct energy_sample slots[2];
    seqcount_t seqcount;
    bool is_writing;
    struct energy_counter *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t counter_added;
static struct energy_counter *counters;
static bool is_polling;

static void reset_in_child(void)
{
    counters = nullptr;
    is_polling = false;
}

REGISTER_FORK_HANDLER(LOCK_RANK_COMPONENT, &lock, reset_in_child);

static uint64_t get_time_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* CLOCK_BOOTTIME is ahead of CLOCK_MONOTONIC by the total time in suspend. The order in which the
 * two are read makes their difference an upper or a lower bound of that time. */
static bool take_sample(const struct energy_counter *counter, struct energy_sample *sample)
{
    char string[NUMBER_SIZE] = "";
    uint64_t monotonic_ns = get_time_ns(CLOCK_MONOTONIC);

    *sample = (struct energy_sample){};
    sample->max_suspended_before_ns = (int64_t)(get_time_ns(CLOCK_BOOTTIME) - monotonic_ns);
    ssize_t length =
        record_library_read(pmc__owned_file_read(&counter->file, string, sizeof string - 1, 0));
    uint64_t boot_ns = get_time_ns(CLOCK_BOOTTIME);
    sample->time_ns = get_time_ns(CLOCK_MONOTONIC);
    sample->min_suspended_after_ns = (int64_t)(boot_ns - sample->time_ns);
    return length > 0 && parse_decimal(string, &sample->energy_uj) &&
           sample->energy_uj <= counter->range_uj;
}

static seqcount_t load_sample(const struct energy_counter *counter, struct energy_sample *sample)
{
    seqcount_t sequence;

    do {
        sequence = seqcount_read_begin(&counter->seqcount);
        const struct energy_sample *slot = &counter->slots[sequence % 2];
        *sample = (struct energy_sample){READ_ONCE(slot->energy_uj), READ_ONCE(slot->time_ns),
                                         READ_ONCE(slot->total_uj), READ_ONCE(slot->running_ns),
                                         READ_ONCE(slot->max_suspended_before_ns)};
    } while (seqcount_read_end(&counter->seqcount) != sequence);
    return sequence;
}

/* Does nothing if another writer is active, or has stored a sample since `sequence` was read. */
static void try_store_sample(struct energy_counter *counter, seqcount_t sequence,
                             const struct energy_sample *sample)
{
    if (__atomic_test_and_set(&counter->is_writing, __ATOMIC_ACQUIRE))
        return;
    if (READ_ONCE(counter->seqcount) == sequence) {
        struct energy_sample *slot = &counter->slots[(sequence + 1) % 2];

        /* The count stays the same until the end, because readers use the other slot. */
        seqcount_write_begin(&counter->seqcount, sequence);
        WRITE_ONCE(slot->energy_uj, sample->energy_uj);
        WRITE_ONCE(slot->time_ns, sample->time_ns);
        WRITE_ONCE(slot->total_uj, sample->total_uj);
        WRITE_ONCE(slot->running_ns, sample->running_ns);
        WRITE_ONCE(slot->max_suspended_before_ns, sample->max_suspended_before_ns);
        seqcount_write_end(&counter->seqcount, sequence + 1);
    }
    __atomic_clear(&counter->is_writing, __ATOMIC_RELEASE);
}

struct raw_count pmc__energy_counter_read(struct energy_counter *counter)
{
    struct energy_sample previous, sample;
    /* Loaded before the file is read, so that it is the older of the two samples. */
    seqcount_t sequence = load_sample(counter, &previous);

    if (!take_sample(counter, &sample))
        return (struct raw_count){.flags = COUNT_LOST};
    accumulate_energy(&sample, &previous, counter->range_uj, counter->wrap_ns);
    try_store_sample(counter, sequence, &sample);
    return (struct raw_count){sample.total_uj, sample.time_ns - counter->open_time_ns,
                              sample.running_ns, 0};
}

/* The thread exits one polling interval after the last counter is closed. A set that counts this
 * process reopens its counters whenever it finds a new thread, so a thread that exited at once
 * would be replaced on every attempt. */
static void *poll_counters(void *)
{
    pthread_mutex_lock(&lock);
    while (counters) {
        uint64_t wrap_ns = MAX_WRAP_NS;
        struct timespec deadline;

        for (struct energy_counter *counter = counters; counter; counter = counter->next) {
            pmc__energy_counter_read(counter);
            if (counter->wrap_ns < wrap_ns)
                wrap_ns = counter->wrap_ns;
        }
        clock_gettime(CLOCK_MONOTONIC, &deadline);
        uint64_t ns = (uint64_t)deadline.tv_nsec + wrap_ns / SAMPLES_PER_WRAP;
        deadline.tv_sec += (time_t)(ns / NS_PER_SECOND);
        deadline.tv_nsec = (long)(ns % NS_PER_SECOND);
        pthread_cond_timedwait(&counter_added, &lock, &deadline);
    }
    is_polling = false;
    pthread_mutex_unlock(&lock);
    return nullptr;
}

static int start_polling(void)
{
    pthread_condattr_t attributes;
    pthread_t thread;

    /* No thread waits on the condition now, but in a forked child it has the parent's state. */
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&counter_added, &attributes);
    pthread_condattr_destroy(&attributes);

    int error = create_internal_thread(&thread, poll_counters, nullptr);
    if (error)
        return pmc__fail_errno(error, "cannot start the thread that polls the energy counters");
    pthread_setname_np(thread, "pmc-energy");
    pthread_detach(thread);
    is_polling = true;
    return 0;
}

static int register_counter(struct energy_counter *counter)
{
    pthread_mutex_lock(&lock);
    int error = is_polling ? 0 : start_polling();
    if (!error) {
        counter->next = counters;
        counters = counter;
        pthread_cond_signal(&counter_added);
    }
    pthread_mutex_unlock(&lock);
    return error;
}

static int read_range(struct energy_counter *counter, const char *zone, const char *name)
{
    char string[NUMBER_SIZE];
    int error =
        pmc__sysfs_read(string, sizeof string, POWERCAP_DIRECTORY "/%s/max_energy_range_uj", zone);

    if (error == -EMFILE || error == -ENFILE)
        return pmc__fail_errno(-error, name);
    if (!parse_decimal(string, &counter->range_uj) || counter->range_uj == 0)
        return pmc__fail(PMC_EUNAVAIL, "%s: powercap zone %s has no valid max_energy_range_uj",
                         name, zone);

    /* Microjoules divided by watts are microseconds. */
    if (ckd_mul(&counter->wrap_ns, counter->range_uj / MAX_WATTS, 1000))
        counter->wrap_ns = UINT64_MAX;
    if (counter->wrap_ns < MIN_WRAP_NS)
        counter->wrap_ns = MIN_WRAP_NS;
    return 0;
}

static int open_energy_file(struct energy_counter *counter, const char *zone, const char *name)
{
    char path[PATH_MAX];
    int error = pmc__owned_file_open(
        &counter->file, pmc__sysfs_format_path(path, POWERCAP_DIRECTORY "/%s/energy_uj", zone));

    if (error == -EACCES || error == -EPERM)
        return pmc__fail(PMC_EPERM,
                         "%s: this user may not read %s; run as root, or have it made readable",
                         name, path);
    if (error && error != -ENOENT)
        return pmc__fail_errno(-error, name);
    if (!take_sample(counter, &counter->slots[0]))
        return pmc__fail(PMC_EUNAVAIL, "%s: %s does not contain a valid counter value", name, path);
    counter->open_time_ns = counter->slots[0].time_ns;
    return 0;
}

int pmc__energy_counter_open(struct energy_counter **result, const char *zone, const char *name)
{
    struct energy_counter *counter = calloc(1, sizeof *counter);

    if (!counter)
        return pmc__fail_memory();
    int error = read_range(counter, zone, name);
    if (!error)
        error = open_energy_file(counter, zone, name);
    if (!error)
        error = register_counter(counter);
    if (error)
        pmc__energy_counter_close(counter);
    else
        *result = counter;
    return error;
}

void pmc__energy_counter_close(struct energy_counter *counter)
{
    pthread_mutex_lock(&lock);
    struct energy_counter **link = &counters;
    while (*link && *link != counter)
        link = &(*link)->next;
    if (*link)
        *link = counter->next;
    pthread_mutex_unlock(&lock);

    pmc__owned_file_close(&counter->file);
    free(counter);
}
