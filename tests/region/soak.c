#include "soak.h"

#include <dirent.h>
#include <malloc.h>
#include <pmcapi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr size_t PAGE_COUNT = 3;
constexpr size_t MAX_EVENT_COUNT = 8;
constexpr size_t STACK_BYTES = 2 << 20;

static const char *const step_names[] = {"gather", "compute", "scatter"};
static pthread_barrier_t start_barrier;
static int failure_count;

static void check_condition(bool condition)
{
    if (!condition)
        __atomic_add_fetch(&failure_count, 1, __ATOMIC_RELAXED);
}

static void touch_in_region(void)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    volatile char *memory = mmap(nullptr, PAGE_COUNT * page_size, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise((void *)memory, PAGE_COUNT * page_size, MADV_NOHUGEPAGE);
    check_condition(pmc_region_begin("touch") == 0);
    for (size_t i = 0; i < PAGE_COUNT; i++)
        memory[i * page_size] = 1;
    check_condition(pmc_region_end("touch") == 0);
    munmap((void *)memory, PAGE_COUNT * page_size);
}

static void *run_worker(void *argument)
{
    const struct soak *soak = argument;

    touch_in_region();
    pthread_barrier_wait(&start_barrier);
    for (long iteration = 0; iteration < soak->iterations; iteration++) {
        check_condition(pmc_region_begin("iteration") == 0);
        for (int i = 0; i < 3; i++)
            check_condition(pmc_region_begin(step_names[i]) == 0 &&
                            pmc_region_end(step_names[i]) == 0);
        check_condition(pmc_region_end("iteration") == 0);
    }
    return nullptr;
}

static uint64_t read_total_calls(void)
{
    struct pmc_region_totals totals;
    uint64_t calls = 0;

    for (int i = 0; i <= 3; i++)
        if (pmc_region_read((const char *[]){"iteration", step_names[i % 3]}, i < 3 ? 2 : 1,
                            PMC_REGION_ALL_THREADS, &totals, nullptr, 0) == 0)
            calls += totals.calls;
    return calls;
}

static void run_batch(struct soak *soak, pthread_t *threads)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    for (int i = 0; i < soak->thread_count; i++)
        if (pthread_create(&threads[i], &attributes, run_worker, soak) != 0)
            abort();
    pthread_attr_destroy(&attributes);
    pthread_barrier_wait(&start_barrier);

    uint64_t calls = read_total_calls();
    check_condition(calls >= soak->calls);
    for (int i = 0; i < soak->thread_count; i++)
        pthread_join(threads[i], nullptr);
    soak->calls = read_total_calls();
    check_condition(soak->calls >= calls);
}

static void measure_memory(struct soak *soak, int index)
{
    FILE *file = fopen("/proc/self/statm", "r");
    long pages = 0;

    check_condition(file && fscanf(file, "%*d %ld", &pages) == 1);
    if (file)
        fclose(file);
    soak->resident_kib[index] = pages * (sysconf(_SC_PAGESIZE) / 1024);
    soak->heap_bytes[index] = (long)mallinfo2().uordblks;
}

static int count_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    int count = 0;

    while (directory && readdir(directory))
        count++;
    if (directory)
        closedir(directory);
    return count;
}

static bool are_counts_exact(uint64_t thread_count)
{
    struct pmc_value values[MAX_EVENT_COUNT];

    if (pmc_region_read((const char *[]){"touch"}, 1, PMC_REGION_ALL_THREADS, nullptr, values,
                        MAX_EVENT_COUNT) != 0)
        return false;
    for (size_t i = 0; i < pmc_region_event_count(); i++)
        if (values[i].status != PMC_EXACT ||
            (strcmp(pmc_region_event_name(i), "page-faults") == 0 &&
             values[i].value != thread_count * PAGE_COUNT))
            return false;
    return true;
}

const char *run_soak(struct soak *soak)
{
    pthread_t *threads = calloc((size_t)soak->thread_count, sizeof *threads);
    uint64_t total_threads = (uint64_t)soak->thread_count * (uint64_t)soak->batch_count;

    pthread_barrier_init(&start_barrier, nullptr, (unsigned)soak->thread_count + 1);
    soak->descriptor_counts[0] = count_descriptors();
    for (int batch = 0; batch < soak->batch_count; batch++) {
        run_batch(soak, threads);
        if (batch <= soak->batch_count / 2)
            measure_memory(soak, 0);
    }
    measure_memory(soak, 1);
    soak->descriptor_counts[1] = count_descriptors();
    free(threads);

    if (failure_count)
        return "a call failed, or a total decreased";
    if (soak->calls != total_threads * (uint64_t)soak->iterations * 4)
        return "the total call count is wrong";
    if (!are_counts_exact(total_threads))
        return "a count is not exact";
    if (soak->descriptor_counts[1] != soak->descriptor_counts[0])
        return "descriptors leaked";
    /* malloc counts some cached free blocks as used, but fewer bytes than a leak of 16 bytes in
     * each thread of the second half would take. */
    if (soak->heap_bytes[1] - soak->heap_bytes[0] > 16 * (long)total_threads / 2)
        return "the heap grew";
    return nullptr;
}
