/* The emulated PMU itself, through perf_event_open and without the library. */
#include "../guest/pmu/geometry.h"
#include "cores.h"
#include "reference.h"
#include "support/support.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

TEST_FILE_IF(count_core_types() > 0);

enum { ITERATIONS = 1000000, SAMPLE_PERIOD = 20000, RING_PAGE_COUNT = 4 };

/* Instructions between two reads of a counter, outside the measured loop. */
enum { CALL_OVERHEAD = 200 };

struct counter {
    int fd;
    const struct perf_event_mmap_page *page;
};

/* A generic event of a hybrid CPU counts on the performance cores, such as CPU 0. */
static struct counter open_counter(struct perf_event_attr attr)
{
    pin_to_cpu(0);
    attr.size = sizeof attr;
    attr.exclude_kernel = !attr.exclude_user;

    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    EXPECT(fd >= 0, "perf_event_open of config %#llx failed", attr.config);
    void *page = mmap(nullptr, (size_t)(1 + RING_PAGE_COUNT) * GUEST_PAGE_SIZE,
                      PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    EXPECT(page != MAP_FAILED, "mmap of the perf page failed");
    return (struct counter){fd, page};
}

static uint64_t read_counter(struct counter counter)
{
    uint64_t value = 0;

    EXPECT(read(counter.fd, &value, sizeof value) == sizeof value, "read of the counter failed");
    return value;
}

static uint64_t count_loop(struct counter counter, unsigned long iterations)
{
    uint64_t start = read_counter(counter);

    run_loop(iterations);
    return read_counter(counter) - start;
}

TEST(nmi_watchdog_is_enabled)
{
    FILE *file = fopen("/proc/sys/kernel/nmi_watchdog", "r");

    ck_assert(file && fgetc(file) == '1');
    fclose(file);
}

TEST(perf_page_allows_user_reads_and_has_the_tsc_conversion)
{
    struct counter counter =
        open_counter((struct perf_event_attr){.config = PERF_COUNT_HW_INSTRUCTIONS});

    ck_assert(counter.page->cap_user_rdpmc && counter.page->cap_user_time);
    ck_assert_uint_ne(counter.page->index, 0);
    ck_assert_uint_eq(counter.page->pmc_width, COUNTER_WIDTH);
}

TEST(instructions_are_exact_across_timer_interrupts)
{
    struct counter counter =
        open_counter((struct perf_event_attr){.config = PERF_COUNT_HW_INSTRUCTIONS});
    static volatile unsigned long iterations[] = {1, 1, 1 + 10 * ITERATIONS};
    uint64_t counts[COUNT_OF(iterations)];

#pragma GCC unroll 1
    for (int i = 0; i < COUNT_OF(iterations); i++)
        counts[i] = count_loop(counter, iterations[i]);
    ck_assert_uint_eq(counts[2] - counts[1], 10UL * ITERATIONS * LOOP_INSTRUCTIONS);
}

/* The first pass faults on every page, in the middle of the REP instruction and at the INC. */
TEST(faulting_and_repeated_instructions_retire_once)
{
    enum { PAGE_PAIR_COUNT = 500, INSTRUCTIONS_PER_PAIR = 6 };
    struct counter counter =
        open_counter((struct perf_event_attr){.config = PERF_COUNT_HW_INSTRUCTIONS});
    char *memory = map_fresh_pages(2UL * PAGE_PAIR_COUNT);
    unsigned long pair_count = PAGE_PAIR_COUNT;

    count_loop(counter, 1);
    uint64_t start = read_counter(counter);
    __asm__ volatile("1: mov %2, %%ecx\n incb (%0)\n rep stosq\n nop\n dec %1\n jnz 1b"
                     : "+D"(memory), "+r"(pair_count)
                     : "i"(2 * GUEST_PAGE_SIZE / 8), "a"(0)
                     : "rcx", "cc", "memory");
    EXPECT_RANGE(read_counter(counter) - start, PAGE_PAIR_COUNT * INSTRUCTIONS_PER_PAIR,
                 PAGE_PAIR_COUNT * INSTRUCTIONS_PER_PAIR + CALL_OVERHEAD);
}

TEST_IF(user_and_kernel_mode_are_counted_separately, is_guest_root())
{
    enum { CALL_COUNT = 10000 };
    struct counter user =
        open_counter((struct perf_event_attr){.config = PERF_COUNT_HW_INSTRUCTIONS});
    struct counter kernel = open_counter(
        (struct perf_event_attr){.config = PERF_COUNT_HW_INSTRUCTIONS, .exclude_user = 1});

    EXPECT_RANGE(count_loop(kernel, ITERATIONS), 1, 0.25 * ITERATIONS);

    uint64_t user_start = read_counter(user);
    uint64_t kernel_start = read_counter(kernel);
    for (int i = 0; i < CALL_COUNT; i++)
        getppid();
    EXPECT_RANGE(read_counter(kernel) - kernel_start, 50 * CALL_COUNT, 1000 * CALL_COUNT);
    EXPECT_RANGE(read_counter(user) - user_start, 5 * CALL_COUNT, 20 * CALL_COUNT);
}

/* On Intel, `instructions` takes a fixed counter and `branches` a general one. */
TEST_LOOP(every_overflow_delivers_one_sample, 2)
{
    uint64_t config = _i ? PERF_COUNT_HW_BRANCH_INSTRUCTIONS : PERF_COUNT_HW_INSTRUCTIONS;
    struct counter counter = open_counter(
        (struct perf_event_attr){.config = config, .sample_period = 10 * SAMPLE_PERIOD});

    run_loop(10UL * ITERATIONS);
    /* With no sample_type, a sample record is only its header. */
    uint64_t sample_count = __atomic_load_n(&counter.page->data_head, __ATOMIC_ACQUIRE) /
                            sizeof(struct perf_event_header);
    ck_assert_uint_eq(sample_count, ITERATIONS * (_i ? 1 : LOOP_INSTRUCTIONS) / SAMPLE_PERIOD);
}

/* The kernel starts the register at -period. The interrupt arrives a few instructions after the
 * wrap. */
TEST(register_wraps_at_its_width)
{
    struct counter counter = open_counter((struct perf_event_attr){
        .config = PERF_COUNT_HW_INSTRUCTIONS, .sample_period = SAMPLE_PERIOD});
    uint64_t limit = UINT64_C(1) << COUNTER_WIDTH;
    uint64_t min_value = UINT64_MAX;
    uint64_t max_value = 0;

    for (int i = 0; i < SAMPLE_PERIOD; i++) {
        uint64_t value = __builtin_ia32_rdpmc((int)counter.page->index - 1);

        min_value = value < min_value ? value : min_value;
        max_value = value > max_value ? value : max_value;
    }
    ck_assert_uint_lt(min_value, CALL_OVERHEAD);
    ck_assert_uint_lt(max_value, limit);
    ck_assert_uint_gt(max_value, limit - CALL_OVERHEAD);
}

static uint64_t read_clock_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

TEST_IF(clock_measures_instructions, have_exact_instructions())
{
    enum { SHORT_ITERATIONS = 100000 };
    uint64_t min_ns = UINT64_MAX;

    for (int i = 0; i < 10; i++) {
        uint64_t start = read_clock_ns();
        run_loop(SHORT_ITERATIONS);
        uint64_t elapsed_ns = read_clock_ns() - start;
        min_ns = elapsed_ns < min_ns ? elapsed_ns : min_ns;
    }
    EXPECT_RANGE(min_ns, SHORT_ITERATIONS * LOOP_INSTRUCTIONS,
                 SHORT_ITERATIONS * LOOP_INSTRUCTIONS + CALL_OVERHEAD);
}

static void *run_other_thread(void *)
{
    run_loop(10UL * ITERATIONS);
    return nullptr;
}

TEST(reference_count_excludes_other_threads)
{
    pthread_t thread;

    pin_to_cpu(0);
    ck_assert_int_eq(pthread_create(&thread, nullptr, run_other_thread, nullptr), 0);
    uint64_t start = read_reference_count(REFERENCE_BRANCHES, ALL_CORES);
    run_loop(ITERATIONS);
    pthread_join(thread, nullptr);
    EXPECT_RANGE(read_reference_count(REFERENCE_BRANCHES, ALL_CORES) - start, ITERATIONS,
                 1.01 * ITERATIONS);
}

TEST_IF(reference_count_follows_migration_between_core_types, is_hybrid_guest())
{
    uint64_t performance_start = read_reference_count(REFERENCE_BRANCHES, PERFORMANCE_CORES);
    uint64_t efficiency_start = read_reference_count(REFERENCE_BRANCHES, EFFICIENCY_CORES);

    for (int i = 0; i < 2; i++) {
        select_core_type(i);
        run_loop((1UL + (unsigned)i) * ITERATIONS);
    }
    EXPECT_RANGE(read_reference_count(REFERENCE_BRANCHES, PERFORMANCE_CORES) - performance_start,
                 ITERATIONS, 1.01 * ITERATIONS);
    EXPECT_RANGE(read_reference_count(REFERENCE_BRANCHES, EFFICIENCY_CORES) - efficiency_start,
                 2 * ITERATIONS, 2.01 * ITERATIONS);
}
