/* All threads run each benchmark for the same short interval, and their rates are added, so cores
 * of different speeds all stay busy. The result is the best of several intervals, which are spread
 * over the run so that a brief disturbance spoils few of them. */
#include "pmc_avail/roofline_measure.h"

#include "common/tool.h"
#include "util/compiler.h"

#include <errno.h>
#include <pmcapi.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

constexpr unsigned ROUND_COUNT = 8;
constexpr uint64_t SAMPLE_NS = 5'000'000;
/* The work between two reads of the clock. */
constexpr size_t COMPUTE_ITERATIONS = 8192;
constexpr size_t BATCH_BYTES = 1 << 20;
constexpr uint64_t MIN_MEMORY_BYTES = 512 << 20;
/* A sample is undisturbed if the threads were on their CPUs for this fraction of it. */
constexpr double MIN_CPU_FRACTION = 0.95;

/* Which pattern is fastest depends on the level and the CPU. In place, a store hits the line that
 * was just loaded, so the hardware moves no more bytes than the program does. */
static const struct pattern {
    enum memory_kernel kernel;
    unsigned access_count;
    unsigned array_count;
    unsigned arrays[3]; /* the indices of a, b and c */
} patterns[] = {
    {KERNEL_LOAD, 2, 2, {0, 0, 1}},  {KERNEL_COPY, 2, 2, {0, 1, 1}},
    {KERNEL_TRIAD, 3, 3, {0, 1, 2}}, {KERNEL_COPY, 2, 1, {0, 0, 0}},
    {KERNEL_TRIAD, 3, 2, {0, 0, 1}}, {KERNEL_STREAMING_TRIAD, 3, 3, {0, 1, 2}},
};

struct sample {
    double work; /* FLOPs or bytes */
    uint64_t start_ns, end_ns, cpu_ns;
};

struct worker {
    struct team *team;
    pthread_t thread;
    uint64_t sizes[LEVEL_COUNT];
    char *memory;
    size_t memory_offset; /* where the next sample of memory continues in each array */
    struct sample sample;
};

struct team {
    const struct vector_kernels *kernels;
    struct worker *workers;
    size_t worker_count;
    pthread_barrier_t barrier;
    size_t arrival_count;
    double best_rates[PRECISION_COUNT + LEVEL_COUNT];
    bool has_clean_sample[PRECISION_COUNT + LEVEL_COUNT];
};

void choose_working_sets(const uint64_t capacities[LEVEL_MEMORY], uint64_t min_memory_bytes,
                         uint64_t sizes[LEVEL_COUNT])
{
    uint64_t inner_bytes = 0;

    for (size_t level = 0; level < LEVEL_MEMORY; level++) {
        /* Twice the inner caches, so that few accesses hit them, and at most half of this one. A
         * last-level cache that is about as large as the inner ones is a victim cache. */
        uint64_t size = MAX(2 * inner_bytes, MIN(capacities[level] / 2, 4 * inner_bytes));

        if (inner_bytes == 0)
            size = capacities[level] / 2;
        sizes[level] =
            size <= capacities[level] + inner_bytes && size >= 3 * KERNEL_BLOCK_BYTES ? size : 0;
        inner_bytes += capacities[level];
    }
    sizes[LEVEL_MEMORY] = MAX(8 * inner_bytes, min_memory_bytes);
}

static const struct pmc_object *find_l3(int cpu)
{
    const struct pmc_object *l3;

    return pmc_topology_find(PMC_LEVEL_L3, cpu, &l3) == 0 ? l3 : nullptr;
}

static void set_working_sets(struct worker *worker, int cpu, const int *cpus, size_t cpu_count)
{
    uint64_t capacities[LEVEL_MEMORY] = {};
    const struct pmc_object *l3 = find_l3(cpu);
    const struct pmc_cache *cache;
    size_t sharer_count = 0;

    for (size_t i = 0; (cache = pmc_topology_cache(cpu, i)); i++) {
        if (cache->kind != PMC_CACHE_INSTRUCTION && cache->level <= LEVEL_MEMORY)
            capacities[cache->level - 1] = cache->bytes;
    }
    for (size_t i = 0; i < cpu_count; i++)
        sharer_count += find_l3(cpus[i]) == l3;
    /* Without an L3 the L2 is the shared cache. */
    capacities[l3 ? 2 : 1] /= MAX(sharer_count, 1);
    choose_working_sets(capacities, MIN_MEMORY_BYTES / cpu_count, worker->sizes);

    uint64_t limit = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize() / 2 / cpu_count;
    worker->sizes[LEVEL_MEMORY] = MIN(worker->sizes[LEVEL_MEMORY], limit);
}

/* The barrier wakes threads at different times, so they then spin until all are running. */
static void begin_sample(struct worker *worker)
{
    struct team *team = worker->team;

    pthread_barrier_wait(&team->barrier);
    __atomic_add_fetch(&team->arrival_count, 1, __ATOMIC_RELAXED);
    while (__atomic_load_n(&team->arrival_count, __ATOMIC_RELAXED) % team->worker_count != 0)
        continue;
    worker->sample = (struct sample){.cpu_ns = pmc_thread_cpu_ns(), .start_ns = pmc_wall_ns()};
}

static bool continue_sample(struct worker *worker, double work)
{
    worker->sample.work += work;
    worker->sample.end_ns = pmc_wall_ns();
    return worker->sample.end_ns - worker->sample.start_ns < SAMPLE_NS;
}

static void end_sample(struct worker *worker, size_t rate_index)
{
    struct team *team = worker->team;
    struct sample total = {.start_ns = UINT64_MAX};

    worker->sample.cpu_ns = pmc_thread_cpu_ns() - worker->sample.cpu_ns;
    pthread_barrier_wait(&team->barrier);
    if (worker != team->workers)
        return;
    for (size_t i = 0; i < team->worker_count; i++) {
        const struct sample *sample = &team->workers[i].sample;

        total.work += sample->work;
        total.cpu_ns += sample->cpu_ns;
        total.start_ns = MIN(total.start_ns, sample->start_ns);
        total.end_ns = MAX(total.end_ns, sample->end_ns);
    }

    double elapsed_ns = (double)(total.end_ns - total.start_ns);
    team->best_rates[rate_index] = MAX(team->best_rates[rate_index], 1e9 * total.work / elapsed_ns);
    team->has_clean_sample[rate_index] |=
        (double)total.cpu_ns >= MIN_CPU_FRACTION * elapsed_ns * (double)team->worker_count;
}

static void sample_compute(struct worker *worker, enum precision precision)
{
    const struct vector_kernels *kernels = worker->team->kernels;

    begin_sample(worker);
    do
        kernels->compute[precision](COMPUTE_ITERATIONS);
    while (
        continue_sample(worker, COMPUTE_ITERATIONS * get_flops_per_iteration(kernels, precision)));
    end_sample(worker, precision);
}

/* Moves about BATCH_BYTES of each array, from `*offset` on and cyclically. Returns the bytes. */
static double move_batch(const struct worker *worker, const struct pattern *pattern,
                         size_t array_bytes, size_t *offset)
{
    size_t total = 0;

    while (total < BATCH_BYTES) {
        size_t length = MIN(array_bytes - *offset, BATCH_BYTES);
        char *base = worker->memory + *offset;

        worker->team->kernels->move[pattern->kernel](
            base + pattern->arrays[0] * array_bytes, base + pattern->arrays[1] * array_bytes,
            base + pattern->arrays[2] * array_bytes, length);
        *offset = *offset + length == array_bytes ? 0 : *offset + length;
        total += length;
    }
    return (double)(total * pattern->access_count);
}

static void sample_bandwidth(struct worker *worker, size_t level, const struct pattern *pattern)
{
    /* In memory, all patterns use the same three arrays and continue at the same offset, so that no
     * sample finds lines that an earlier one left in a cache. */
    bool is_memory = level == LEVEL_MEMORY;
    size_t array_bytes = (size_t)worker->sizes[level] / (is_memory ? 3 : pattern->array_count) /
                         KERNEL_BLOCK_BYTES * KERNEL_BLOCK_BYTES;
    size_t cache_offset = 0;
    size_t *offset = is_memory ? &worker->memory_offset : &cache_offset;

    /* Fills the cache with the working set, or for memory replaces most of its lines. */
    for (size_t done = 0; done < (is_memory ? array_bytes / 8 : 2 * array_bytes);
         done += BATCH_BYTES)
        move_batch(worker, pattern, array_bytes, offset);
    begin_sample(worker);
    while (array_bytes && continue_sample(worker, move_batch(worker, pattern, array_bytes, offset)))
        continue;
    end_sample(worker, PRECISION_COUNT + level);
}

static void *run_worker(void *argument)
{
    struct worker *worker = argument;
    size_t size = (size_t)worker->sizes[LEVEL_MEMORY];

    /* The first touch allocates the pages on this thread's NUMA node. Some CPUs do not write lines
     * of zeros back to memory. */
    madvise(worker->memory, size, MADV_HUGEPAGE);
    memset(worker->memory, 0x3f, size);
    for (unsigned round = 0; round < ROUND_COUNT; round++) {
        for (enum precision precision = 0; precision < PRECISION_COUNT; precision++)
            sample_compute(worker, precision);
        for (size_t level = 0; level < LEVEL_COUNT; level++) {
            /* The first thread decides, because all threads must take the same samples. */
            if (!worker->team->workers[0].sizes[level])
                continue;
            for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
                if (level == LEVEL_MEMORY || patterns[i].kernel != KERNEL_STREAMING_TRIAD)
                    sample_bandwidth(worker, level, &patterns[i]);
            }
        }
    }
    munmap(worker->memory, size);
    return nullptr;
}

static void start_worker(struct worker *worker, int cpu)
{
    size_t size = (size_t)worker->sizes[LEVEL_MEMORY];
    cpu_set_t *mask = tool_check_alloc(CPU_ALLOC((size_t)cpu + 1));
    size_t mask_size = CPU_ALLOC_SIZE((size_t)cpu + 1);
    pthread_attr_t attributes;

    worker->memory =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (worker->memory == MAP_FAILED)
        tool_fail("cannot allocate %zu MiB for CPU %d: %s", size >> 20, cpu, strerror(errno));
    CPU_ZERO_S(mask_size, mask);
    CPU_SET_S((size_t)cpu, mask_size, mask);
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, mask_size, mask);

    int error = pthread_create(&worker->thread, &attributes, run_worker, worker);
    if (error)
        tool_fail("cannot start a thread on CPU %d: %s", cpu, strerror(error));
    pthread_attr_destroy(&attributes);
    CPU_FREE(mask);
}

struct roof measure_roof(const struct vector_kernels *kernels, const int *cpus, size_t cpu_count)
{
    struct team team = {kernels, TOOL_ALLOCATE(struct worker, cpu_count), cpu_count};
    struct roof roof = {.core_count = cpu_count};

    pthread_barrier_init(&team.barrier, nullptr, (unsigned)cpu_count);
    for (size_t i = 0; i < cpu_count; i++) {
        team.workers[i].team = &team;
        set_working_sets(&team.workers[i], cpus[i], cpus, cpu_count);
    }
    for (size_t i = 0; i < cpu_count; i++)
        start_worker(&team.workers[i], cpus[i]);
    for (size_t i = 0; i < cpu_count; i++)
        pthread_join(team.workers[i].thread, nullptr);

    memcpy(roof.flops_per_second, team.best_rates, sizeof roof.flops_per_second);
    memcpy(roof.bytes_per_second, team.best_rates + PRECISION_COUNT, sizeof roof.bytes_per_second);
    for (size_t i = 0; i < ARRAY_SIZE(team.best_rates); i++)
        roof.is_disturbed |= team.best_rates[i] > 0 && !team.has_clean_sample[i];
    pthread_barrier_destroy(&team.barrier);
    free(team.workers);
    return roof;
}
