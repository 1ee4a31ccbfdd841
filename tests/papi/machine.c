/* Timers, rates, and descriptions of the machine and the process. */
#include "helpers.h"

#include <grp.h>

TEST(real_time_passes_in_sleep_and_virtual_time_does_not)
{
    double ticks_per_ns = (double)pmc_ticks_hz() / 1e9;
    long long before[] = {PAPI_get_real_nsec(), PAPI_get_real_usec(), PAPI_get_real_cyc(),
                          PAPI_get_virt_nsec(), PAPI_get_virt_usec(), PAPI_get_virt_cyc()};

    usleep(100000);
    burn_cpu_ms(10);
    EXPECT_RANGE((double)(PAPI_get_virt_cyc() - before[5]) / ticks_per_ns, 9.9e6, 100e6);
    EXPECT_RANGE(PAPI_get_virt_usec() - before[4], 9.9e3, 100e3);
    EXPECT_RANGE(PAPI_get_virt_nsec() - before[3], 9.9e6, 100e6);

    double from_ticks = (double)(PAPI_get_real_cyc() - before[2]) / ticks_per_ns;
    double from_us = (double)(PAPI_get_real_usec() - before[1]) * 1e3;
    double ns = (double)(PAPI_get_real_nsec() - before[0]);
    EXPECT_RANGE(from_ticks, 109e6, ns * 1.001);
    EXPECT_RANGE(from_us, 109e6, ns * 1.001);
}

#ifdef __x86_64__
static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const long long *)a, *(const long long *)b);
}

/* Returns the median time of dependent loads that miss the caches, as `get_time` measures it. */
static long long time_cache_misses(long long (*get_time)(void), bool has_caller_fence)
{
    enum { ROUNDS = 1001, LOADS = 4, STRIDE = (1 << 13) + 72 };
    static void *chain[(LOADS + 1) * STRIDE];
    long long times[ROUNDS];

    for (size_t i = 0; i < LOADS; i++)
        chain[i * STRIDE] = &chain[(i + 1) * STRIDE];
    for (int round = 0; round < ROUNDS; round++) {
        void *next = chain;
        for (size_t i = 0; i < LOADS; i++)
            __builtin_ia32_clflush(&chain[i * STRIDE]);
        __builtin_ia32_mfence();
        __builtin_ia32_lfence();
        long long start_time = get_time();
        for (size_t i = 0; i < LOADS; i++)
            next = *(void *volatile *)next;
        if (has_caller_fence)
            __builtin_ia32_lfence();
        times[round] = get_time() - start_time;
    }
    qsort(times, ROUNDS, sizeof *times, compare_times);
    return times[ROUNDS / 2];
}

static int clock_set;

static long long read_clock_set(void)
{
    long long value = 0;

    PAPI_read(clock_set, &value);
    return value;
}

/* An emulated CPU executes in order. */
TEST_LOOP_IF(timers_and_reads_wait_for_earlier_loads, 3, !is_in_guest() && !SANITIZER_ENABLED)
{
    long long (*const timers[])(void) = {PAPI_get_real_cyc, PAPI_get_real_nsec, read_clock_set};

    clock_set = create_set("task-clock");
    OK(PAPI_start(clock_set));
    long long expected = time_cache_misses(timers[_i], true);
    ck_assert_int_ge(time_cache_misses(timers[_i], false), expected / 2);
}
#endif

TEST(rates_cover_the_time_since_the_previous_call)
{
    enum { ITERATIONS = 2000000 };
    float wall_s, cpu_s, ipc;
    long long count, cycles, reference;

    EXPECT_CODE(PAPI_rate_stop(), PAPI_ENOEVNT);
    EXPECT_CODE(PAPI_flops_rate(PAPI_TOT_INS, &wall_s, &cpu_s, &count, &ipc), PAPI_ENOEVNT);
    EXPECT_CODE(PAPI_ipc(&wall_s, &cpu_s, &count, &ipc), have_pmu() ? PAPI_OK : PAPI_ENOEVNT);
    skip_unless_pmu();
    ck_assert(count == 0 && wall_s == 0);
    for (int i = 0; i < 2; i++) {
        run_loop(ITERATIONS);
        OK(PAPI_ipc(&wall_s, &cpu_s, &count, &ipc));
        EXPECT_RANGE(count, ITERATIONS * LOOP_INSTRUCTIONS, ITERATIONS * LOOP_INSTRUCTIONS * 1.05);
        ck_assert(cpu_s > 0 && wall_s > cpu_s / 2 && ipc > 0.01);
    }

    int faults = get_event_code("page-faults");
    OK(PAPI_epc(faults, &wall_s, &cpu_s, &reference, &cycles, &count, &ipc));
    cause_page_faults(PAGE_COUNT);
    OK(PAPI_epc(faults, &wall_s, &cpu_s, &reference, &cycles, &count, &ipc));
    EXPECT_FAULTS(count, PAGE_COUNT);
    EXPECT_RANGE(ipc * (float)cycles, count - 1, count + 1);
    ck_assert_int_eq(reference == -1, PAPI_query_event(PAPI_REF_CYC) != PAPI_OK);
    OK(PAPI_rate_stop());
}

TEST(hardware_info_describes_a_synthetic_topology)
{
    setenv("PMC_SYSROOT", "/nonexistent", 1); /* sysfs would contradict the topology */
    setenv("HWLOC_SYNTHETIC", "pack:2 numa:1 l2:3(size=1048576) l1d:1(size=32768) core:1 pu:2", 1);
    init_papi();

    const PAPI_hw_info_t *info = PAPI_get_hardware_info();
    ck_assert(info->sockets == 2 && info->nnodes == 2 && info->cores == 3 && info->threads == 2);
    ck_assert(info->ncpu == 6 && info->totalcpus == 12 && info->cpu_max_mhz > 0);
    ck_assert_int_eq(info->mem_hierarchy.levels, 2);
    ck_assert_int_eq(info->mem_hierarchy.level[0].cache[0].type, PAPI_MH_TYPE_DATA);
    ck_assert_int_eq(info->mem_hierarchy.level[0].cache[0].size, 32768);

    void *device_type;
    unsigned number;
    OK(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__ALL, &device_type));
    ck_assert_int_ne(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__ALL, &device_type), PAPI_OK);
    OK(PAPI_get_dev_attr(device_type, 0, PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_SIZE, &number));
    ck_assert_uint_eq(number, 1048576);
    OK(PAPI_get_dev_attr(device_type, 7, PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY, &number));
    ck_assert_uint_eq(number, 1);
    EXPECT_CODE(PAPI_get_dev_attr(device_type, 0, PAPI_DEV_ATTR__CUDA_UINT_SM_COUNT, &number),
                PAPI_ENOSUPP);
}

static int in_data = 1;
static int in_bss;

#define IS_IN_SEGMENT(address, map, segment)                      \
    ((uintptr_t)(address) >= (uintptr_t)(map)->segment##_start && \
     (uintptr_t)(address) < (uintptr_t)(map)->segment##_end)

TEST(address_maps_contain_known_symbols)
{
    init_papi();

    const PAPI_address_map_t *map = &PAPI_get_executable_info()->address_info;
    EXPECT_CONTAINS(map->name, "check_papi");
    ck_assert(IS_IN_SEGMENT(run_loop, map, text));
    ck_assert(IS_IN_SEGMENT(&in_data, map, data));
    ck_assert(IS_IN_SEGMENT(&in_bss, map, bss));

    const PAPI_shlib_info_t *libraries = PAPI_get_shared_lib_info();
    int found = 0;
    for (map = libraries->map; map < libraries->map + libraries->count; map++)
        found += strstr(map->name, "/libc.so") && map->text_start < map->text_end;
    ck_assert_int_eq(found, 1);
}

TEST(memory_info_grows_by_what_is_mapped)
{
    PAPI_dmem_info_t before, after;

    init_papi();
    OK(PAPI_get_dmem_info(&before));
    cause_page_faults(4 * PAGE_COUNT);
    OK(PAPI_get_dmem_info(&after));
    ck_assert_int_eq(after.pagesize, getpagesize());

    long long kib = after.pagesize / 1024 * 4 * PAGE_COUNT;
    EXPECT_RANGE(after.size - before.size, kib, 2 * kib);
    ck_assert_int_gt(after.resident - before.resident, kib / 2);
    ck_assert(after.peak >= after.size && after.text > 0 && after.stack > 0 && after.shared > 0);
}

/* In /proc/self/status, the list of groups precedes the memory lines. */
TEST(memory_info_is_parsed_after_a_long_group_list)
{
    static gid_t groups[3000];
    PAPI_dmem_info_t memory;

    for (size_t count = 0; count < 3000; count += 50) {
        for (size_t i = 0; i < count; i++)
            groups[i] = (gid_t)(1000 + i);
        if (setgroups(count, groups) != 0)
            skip("needs root");
        OK(PAPI_get_dmem_info(&memory));
        ck_assert(memory.peak >= memory.size && memory.size > 0 && memory.text > 0 &&
                  memory.library > 0);
    }
}
