/* Regions with gauges, the program's own counters, and the scope of the whole process. */
#include "fixture.h"
#include "sources/nvml_stand_in.h"

#include <dlfcn.h>
#include <limits.h>
#include <pmcapi/counter.h>

static const json_t *find_event(size_t index)
{
    return json_array_get(json_object_get(get_report(), "events"), index);
}

static uint64_t level;

static uint64_t read_level(void *)
{
    return __atomic_load_n(&level, __ATOMIC_RELAXED);
}

static void run_at_levels(const char *name, uint64_t begin_level, uint64_t end_level)
{
    __atomic_store_n(&level, begin_level, __ATOMIC_RELAXED);
    OK(pmc_region_begin(name));
    __atomic_store_n(&level, end_level, __ATOMIC_RELAXED);
    OK(pmc_region_end(name));
}

static void *run_at_low_level(void *)
{
    run_at_levels("rising", 10, 20);
    return nullptr;
}

static void change_levels(void)
{
    struct pmc_counter_opts opts = {
        .size = sizeof opts, .flags = PMC_COUNTER_GAUGE, .read = read_level};
    struct pmc_value values[2];
    pmc_counter *gauge;

    OK(pmc_counter_create(&gauge, "level", &opts));
    for (int i = 0; i < 3; i++) {
        run_at_levels("rising", 100, 300);
        run_at_levels("falling", 500, 200);
    }
    run_threads(1, run_at_low_level);
    OK(pmc_region_begin("outer") || pmc_region_begin("middle"));
    run_at_levels("inner", 20, 20);
    run_at_levels("inner", 20, 900);
    level = 30;
    OK(pmc_region_end("middle"));
    OK(pmc_region_read(nullptr, 0, 0, nullptr, values, 2));
    EXPECT_RANGE(values[0].value, 900, 900);
    OK(pmc_region_end("outer"));
}

TEST(a_gauge_is_the_highest_level_at_a_marker)
{
    run_in_child("app::level,task-clock", change_levels);
    ck_assert_str_eq(get_string(find_event(0), "kind"), "gauge");
    ck_assert_str_eq(get_string(find_event(0), "domain"), "process");
    ck_assert_int_eq(get_count(REGION("rising"), "app::level"), 300);
    ck_assert_int_eq(get_count(REGION("falling"), "app::level"), 500);
    ck_assert_str_eq(get_status(REGION("falling"), "app::level"), "exact");
    ck_assert_int_eq(get_count(REGION("outer"), "app::level"), 900);
    ck_assert_int_eq(get_self_count(REGION("outer"), "app::level"), 900);
}

static void *add_cells(void *)
{
    pmc_counter *cells;

    OK(pmc_region_begin("outer"));
    OK(pmc_counter_create(&cells, "cells", nullptr));
    for (int i = 0; i < 100; i++) {
        pmc_counter_add(cells, 1);
        OK(pmc_region_begin("inner"));
        pmc_counter_add(cells, 7);
        OK(pmc_region_end("inner"));
    }
    OK(pmc_region_end("outer"));
    return nullptr;
}

static void add_cells_on_two_threads(void)
{
    run_threads(2, add_cells);
}

TEST_LOOP(the_programs_counters_are_exact_in_regions, 2)
{
    run_in_child(_i ? "app::cells,task-clock" : "app::cells", add_cells_on_two_threads);
    ck_assert_int_eq(get_count(REGION("outer"), "app::cells"), 1600);
    ck_assert_int_eq(get_self_count(REGION("outer"), "app::cells"), 200);
    ck_assert_int_eq(get_count(REGION("outer", "inner"), "app::cells"), 1400);
    ck_assert_str_eq(get_status(REGION("outer", "inner"), "app::cells"), "exact");
}

constexpr int SHORT_CALL_COUNT = 2000;

/* The short calls together last more than 10 update periods. */
static void *run_long_and_short_calls(void *)
{
    OK(pmc_region_begin("long"));
    for (int i = 0; i < SHORT_CALL_COUNT; i++) {
        OK(pmc_region_begin("short"));
        usleep(600);
        OK(pmc_region_end("short"));
    }
    OK(pmc_region_end("long"));
    return nullptr;
}

static char stand_in_path[PATH_MAX];

static void run_with_stand_in_gpus(void)
{
    void *library = dlopen(stand_in_path, RTLD_NOW);

    EXPECT(library, "%s", dlerror());
    const struct nvml_stand_in *nvml = dlsym(library, "nvml_stand_in");
    setenv("CUDA_VISIBLE_DEVICES", "0,1", 1);
    run_threads(2, run_long_and_short_calls);
    EXPECT_RANGE(__atomic_load_n(&nvml->call_count, __ATOMIC_RELAXED), 1, SHORT_CALL_COUNT);
}

TEST_IF(a_slow_sensor_is_estimated_in_short_calls_and_counts_once, !is_in_guest())
{
    snprintf(stand_in_path, sizeof stand_in_path, "%s/tests/sources/.libs/libnvidia-ml.so.1",
             getenv("PMC_BUILDDIR") ?: ".");
    run_in_child("energy-gpu", run_with_stand_in_gpus);
    const json_t *thread = json_array_get(json_object_get(get_report_process(), "threads"), 0);
    const json_t *short_row = json_array_get(json_object_get(thread, "rows"), 1);
    double watts = (double)get_count(REGION("long"), "energy-gpu") /
                   (double)get_integer(REGION("long"), "max_call_ns");

    ck_assert_str_eq(get_string(find_event(0), "domain"), "device");
    ck_assert_int_eq(get_array_size(short_row, "status"), 2);
    ck_assert_str_eq(json_string_value(json_array_get(json_object_get(short_row, "status"), 0)),
                     "estimated");
    EXPECT_RANGE(watts, 0.6 * 11 * STAND_IN_WATTS, 1.4 * 11 * STAND_IN_WATTS);
}

constexpr size_t WORKER_PAGE_COUNT = 500;
/* The stacks of new threads also cause page faults. */
constexpr size_t FAULT_TOLERANCE = 100;

static pthread_barrier_t barrier;

static void *fault_without_markers(void *should_wait)
{
    if (should_wait)
        pthread_barrier_wait(&barrier);
    touch_pages(map_fresh_pages(WORKER_PAGE_COUNT), WORKER_PAGE_COUNT);
    burn_cpu_ms(10);
    return nullptr;
}

static void *call_library(void *)
{
    OK(pmc_region_begin("second"));
    pthread_join(start_thread(fault_without_markers, nullptr), nullptr);
    OK(pmc_region_end("second"));
    return nullptr;
}

static void run_unmarked_threads(void)
{
    setenv("PMC_SCOPE", "process", 1);
    pthread_barrier_init(&barrier, nullptr, 2);
    pthread_t existing_thread = start_thread(fault_without_markers, &barrier);
    OK(pmc_region_begin("first"));
    pthread_barrier_wait(&barrier);
    pthread_join(existing_thread, nullptr);
    pthread_join(start_thread(fault_without_markers, nullptr), nullptr);
    OK(pmc_region_end("first"));
    OK(pmc_region_release());
    for (int i = 0; i < 2; i++)
        run_threads(1, call_library);
}

TEST(the_process_scope_counts_threads_that_have_no_markers)
{
    run_in_child("page-faults", run_unmarked_threads);
    ck_assert_str_eq(get_string(find_event(0), "domain"), "process");
    ck_assert_ptr_nonnull(strstr(get_string(find_event(0), "label"), " (process-wide)"));
    ck_assert_int_eq(count_in_stderr("no region covers"), 0);
    skip_unless_exact_faults();
    EXPECT_RANGE(get_count(REGION("first"), "page-faults"), 2 * WORKER_PAGE_COUNT,
                 2 * WORKER_PAGE_COUNT + FAULT_TOLERANCE);
    /* The threads were in the region at different times, so the maximum is a lower bound. */
    EXPECT_RANGE(get_count(REGION("second"), "page-faults"), WORKER_PAGE_COUNT,
                 WORKER_PAGE_COUNT + FAULT_TOLERANCE);
    ck_assert_str_eq(get_status(REGION("second"), "page-faults"), "estimated");
}
