/* Event sets and clocks beside PAPI, both through their shared libraries. core_reads.c has the
 * reads, and the start and stop in a loop, of hardware events. */
#include "bench.h"
#include "core_system_calls.h"
#include "util/compiler.h"

#include <err.h>
#include <malloc.h>
#include <papi.h>
#include <pmcapi.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_EVENTS = 128 };

static pmc_set *set;
static struct pmc_set_opts options = {.size = sizeof options};
static pmc_snapshot *snapshot;
static int papi_set = PAPI_NULL;
static bool have_papi;
static uint64_t values[MAX_EVENTS];
static struct pmc_value details[MAX_EVENTS];
static long long papi_values[MAX_EVENTS];
static const char *pmcapi_events, *papi_events;
static volatile uint64_t sink;

static void check_result(int result)
{
    if (result != 0)
        errx(EXIT_FAILURE, "%s", pmc_last_error());
}

static bool open_papi(const char *events)
{
    char list[1024];
    bool added = PAPI_create_eventset(&papi_set) == PAPI_OK;

    snprintf(list, sizeof list, "%s", events);
    for (char *name = strtok(list, ","); added && name; name = strtok(nullptr, ","))
        added = PAPI_add_named_event(papi_set, name) == PAPI_OK;
    return added;
}

static void open_pmcapi(const char *events)
{
    check_result(pmc_set_create(&set, &options));
    check_result(pmc_set_add(set, events));
}

static void close_pmcapi(void)
{
    pmc_set_destroy(set);
}

static void close_papi(void)
{
    PAPI_cleanup_eventset(papi_set);
    PAPI_destroy_eventset(&papi_set);
}

static void open_both(const char *pmcapi_names, const char *papi_names)
{
    open_pmcapi(pmcapi_events = pmcapi_names);
    have_papi = open_papi(papi_events = papi_names);
}

static void close_both(void)
{
    close_pmcapi();
    close_papi();
}

BENCH_LOOP(pmcapi_read, pmc_set_read(set, values, MAX_EVENTS))
BENCH_LOOP(pmcapi_detail, pmc_set_read_detail(set, details, MAX_EVENTS))
BENCH_LOOP(pmcapi_reset, pmc_set_reset(set))
BENCH_LOOP(pmcapi_accumulate, pmc_set_accumulate(set, values, MAX_EVENTS))
BENCH_LOOP(pmcapi_start_stop, pmc_set_start(set); pmc_set_stop(set, values, MAX_EVENTS))
BENCH_LOOP(pmcapi_snapshot, pmc_snapshot_take(snapshot);
           pmc_snapshot_values(nullptr, snapshot, details, MAX_EVENTS))
BENCH_LOOP(papi_read, PAPI_read(papi_set, papi_values))
BENCH_LOOP(papi_reset, PAPI_reset(papi_set))
BENCH_LOOP(papi_accumulate, PAPI_accum(papi_set, papi_values))
BENCH_LOOP(papi_start_stop, PAPI_start(papi_set); PAPI_stop(papi_set, papi_values))
BENCH_LOOP(pmcapi_lifecycle, open_pmcapi(pmcapi_events); pmc_set_start(set);
           pmc_set_stop(set, values, MAX_EVENTS); close_pmcapi())
BENCH_LOOP(papi_lifecycle, open_papi(papi_events); PAPI_start(papi_set);
           PAPI_stop(papi_set, papi_values); close_papi())
BENCH_LOOP(pmcapi_add_remove, pmc_set_add(set, "cpu-clock"); pmc_set_remove(set, "cpu-clock"))
BENCH_LOOP(papi_add_remove, PAPI_add_named_event(papi_set, "perf::CPU-CLOCK");
           PAPI_remove_named_event(papi_set, "perf::CPU-CLOCK"))
BENCH_LOOP(pmcapi_ticks, sink = pmc_ticks())
BENCH_LOOP(raw_ticks, sink = pmc_ticks_register())
BENCH_LOOP(pmcapi_wall, sink = pmc_wall_ns())
BENCH_LOOP(papi_wall, sink = (uint64_t)PAPI_get_real_nsec())
BENCH_LOOP(pmcapi_cpu, sink = pmc_thread_cpu_ns())
BENCH_LOOP(papi_cpu, sink = (uint64_t)PAPI_get_virt_nsec())

struct workload {
    const char *description, *events, *papi_events;
    double read_ratio, start_stop_ratio, reset_ratio; /* targets, or 0 */
};

static bool is_hardware(void)
{
    return pmc_set_event(set, 0)->flags & PMC_EVENT_HARDWARE;
}

static void start_pmcapi(bool running)
{
    check_result(running ? pmc_set_start(set) : 0);
}

static void stop_pmcapi(bool running)
{
    check_result(running ? pmc_set_stop(set, values, MAX_EVENTS) : 0);
    check_result(pmc_set_release(set));
}

/* Stores the costs of pmcapi and PAPI. Their batches alternate, unless the sets would compete for
 * counters. */
static void measure_both(bool running, bench_fn *pmcapi_work, bench_fn *papi_work, double costs[2])
{
    bool is_separate = is_hardware() || !have_papi;
    double papi_first[2] = {};

    if (is_separate) {
        start_pmcapi(running);
        bench_pair(pmcapi_work, nullptr, costs);
        stop_pmcapi(running);
    }
    if (have_papi) {
        if (running)
            PAPI_start(papi_set);
        start_pmcapi(running && !is_separate);
        bench_pair(papi_work, is_separate ? nullptr : pmcapi_work, papi_first);
        stop_pmcapi(running && !is_separate);
        if (running)
            PAPI_stop(papi_set, papi_values);
    }
    if (!is_separate)
        costs[0] = papi_first[1];
    costs[1] = papi_first[0];
}

static const char *format_label(const char *call, const struct workload *workload)
{
    static char label[128];

    snprintf(label, sizeof label, "%s, %s", call, workload->description);
    return label;
}

static void compare_call(const char *call, const struct workload *workload, bool running,
                         bench_fn *pmcapi_work, bench_fn *papi_work, double target)
{
    double costs[2];

    measure_both(running, pmcapi_work, papi_work, costs);
    bench_print_row(format_label(call, workload), costs[0], costs[1], target);
}

static void measure_lifecycle(const struct workload *workload)
{
    bench_fn *papi_work = have_papi ? papi_lifecycle : nullptr;
    double costs[2];

    bench_pair(pmcapi_lifecycle, papi_work, costs);
    print_bounded_row(format_label("create to destroy", workload), costs[0],
                      have_papi ? costs[1] : 0, measure_lifecycle_bound(workload->events));
    if (bench_counts_instructions())
        bench_print_row("  pmcapi's instructions in user mode",
                        count_user_instructions(pmcapi_lifecycle), 0, 0);
    options.component = "perf_event";
    bench_compare("  with the component perf_event", pmcapi_lifecycle, papi_work, 0);
    options.component = nullptr;
}

/* PMC_RELEASE_ON_STOP makes every start and stop what they are by default outside a tight loop. */
static void measure_enable_disable(const struct workload *workload)
{
    double costs[2];

    options.flags = PMC_RELEASE_ON_STOP;
    open_both(workload->events, workload->papi_events);
    options.flags = 0;
    measure_both(false, pmcapi_start_stop, papi_start_stop, costs);
    close_both();
    print_bounded_row(format_label("start + stop that disables", workload), costs[0], costs[1],
                      measure_start_stop_bound(workload->events));
}

static void measure_workload(const struct workload *workload)
{
    open_both(workload->events, workload->papi_events);
    if (!is_hardware()) {
        compare_call("start + stop in a loop", workload, false, pmcapi_start_stop, papi_start_stop,
                     workload->start_stop_ratio);
        compare_call("read", workload, true, pmcapi_read, papi_read, workload->read_ratio);
    }
    compare_call("detailed read", workload, true, pmcapi_detail, papi_read, 0);
    compare_call("reset", workload, true, pmcapi_reset, papi_reset, workload->reset_ratio);
    compare_call("accumulate", workload, true, pmcapi_accumulate, papi_accumulate, 0);
    check_result(pmc_snapshot_create(&snapshot, set));
    compare_call("snapshot", workload, true, pmcapi_snapshot, papi_read, 0);
    pmc_snapshot_destroy(snapshot);
    close_both();
    measure_enable_disable(workload);
    measure_lifecycle(workload);
}

/* The median of single calls, each after a page fault that is not timed. */
static double time_after_fault(bench_fn *call)
{
    enum { CALL_COUNT = 5001 };
    static double times[CALL_COUNT];
    size_t bytes = CALL_COUNT * (size_t)getpagesize();
    char *pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(pages, bytes, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < CALL_COUNT; i++) {
        *(volatile char *)&pages[i * (size_t)getpagesize()] = 1;
        times[i] = bench_batch(call, 1);
    }
    munmap(pages, bytes);
    return bench_median(times, CALL_COUNT);
}

static void measure_after_fault(const struct workload *workload)
{
    double timer_cost = time_after_fault(bench_nothing);

    open_both(workload->events, workload->papi_events);
    check_result(pmc_set_start(set));
    PAPI_start(papi_set);
    open_raw_events("page-faults");
    double cost = time_after_fault(pmcapi_read) - timer_cost;
    bench_print_row("read after each fault, 4 software events", cost,
                    have_papi ? time_after_fault(papi_read) - timer_cost : 0, 0);
    bench_print_row("  lower bound: its system calls",
                    time_after_fault(read_raw_events) - timer_cost, 0, 0);
    close_raw_events();
    PAPI_stop(papi_set, papi_values);
    close_both();
}

/* PAPI takes an event only once. */
static void measure_many(const char *events, int repeat_count)
{
    char label[128];

    open_pmcapi(events);
    for (int i = 1; i < repeat_count; i++)
        check_result(pmc_set_add(set, events));
    check_result(pmc_set_start(set));
    snprintf(label, sizeof label, "read, %zu software events", pmc_set_size(set));
    bench_compare(label, pmcapi_read, nullptr, 0);
    close_pmcapi();
}

static double time_first_read(bool papi)
{
    static double *elapsed;

    if (!elapsed)
        elapsed = mmap(nullptr, sizeof *elapsed, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                       -1, 0);
    *elapsed = 0;
    if (fork() == 0) {
        double begin = bench_get_time();
        if (!papi) {
            open_pmcapi("task-clock,page-faults");
            check_result(pmc_set_start(set));
            check_result(pmc_set_read(set, values, MAX_EVENTS));
        } else if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
                   !open_papi("perf::TASK-CLOCK,perf::PAGE-FAULTS") || PAPI_start(papi_set) ||
                   PAPI_read(papi_set, papi_values)) {
            _exit(1);
        }
        *elapsed = bench_get_time() - begin;
        _exit(0);
    }
    wait(nullptr);
    return *elapsed;
}

/* The kernel switches its perf hooks off a second after the last event closes, and switching them
 * on again waits for RCU. */
static void measure_first_read(const char *label, unsigned delay_us, size_t run_count,
                               double target)
{
    double times[2][BENCH_BATCHES];

    for (size_t run = 0; run < run_count; run++)
        for (int papi = 0; papi < 2; papi++) {
            usleep(delay_us);
            times[papi][run] = time_first_read(papi);
        }
    bench_print_row(label, bench_median(times[0], run_count), bench_median(times[1], run_count),
                    target);
}

static long count_mapped_pages(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    long count = 0;

    if (!maps)
        err(EXIT_FAILURE, "/proc/self/maps");
    while (fgets(line, sizeof line, maps)) {
        char *dash;
        unsigned long begin = strtoul(line, &dash, 16);
        if (strstr(line, "[perf_event]"))
            count += (long)(strtoul(dash + 1, nullptr, 16) - begin) / getpagesize();
    }
    fclose(maps);
    return count;
}

static void measure_memory(const char *events)
{
    enum { SET_COUNT = 20 };
    pmc_set *sets[SET_COUNT];
    double page = (double)sysconf(_SC_PAGESIZE);
    size_t heap = mallinfo2().uordblks;

    for (int i = 0; i < SET_COUNT; i++) {
        open_pmcapi(events);
        pmcapi_start_stop(1);
        sets[i] = set;
    }
    double bytes = (double)(mallinfo2().uordblks - heap) + (double)count_mapped_pages() * page;
    bench_print_row("bytes of a set of 4 events", bytes / SET_COUNT, 0, -(4 * page + 8192));
    for (int i = 0; i < SET_COUNT; i++)
        pmc_set_destroy(sets[i]);
}

#define PAPI_THREE_EVENTS "perf::TASK-CLOCK,perf::CONTEXT-SWITCHES,perf::CPU-MIGRATIONS"

static void measure_software(void)
{
    static const struct workload workloads[] = {
        {"task-clock", "task-clock", "perf::TASK-CLOCK", 30, 30, 25},
        {"3 software events", "task-clock,context-switches,cpu-migrations", PAPI_THREE_EVENTS, 30,
         0, 0},
        {"4 software events", "task-clock,context-switches,cpu-migrations,page-faults",
         PAPI_THREE_EVENTS ",perf::PAGE-FAULTS", 30, 0, 0},
        {"7 software events",
         "task-clock,context-switches,cpu-migrations,page-faults,cpu-clock,minor-faults,major-"
         "faults",
         PAPI_THREE_EVENTS
         ",perf::PAGE-FAULTS,perf::CPU-CLOCK,perf::MINOR-FAULTS,perf::MAJOR-FAULTS",
         2, 0, 0},
    };

    for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
        measure_workload(&workloads[i]);
    measure_after_fault(&workloads[2]);
    measure_many(workloads[3].events, 10);
    open_both(workloads[1].events, workloads[1].papi_events);
    bench_compare("add + remove, beside 3 events", pmcapi_add_remove,
                  have_papi ? papi_add_remove : nullptr, 0);
    close_both();
    measure_memory(workloads[2].events);
}

static void measure_hardware(void)
{
    static const struct workload workloads[] = {
        {"1 hardware event", "instructions", "PAPI_TOT_INS"},
        {"2 hardware events", "instructions,cycles", "PAPI_TOT_INS,PAPI_TOT_CYC"},
        {"4 hardware events", "instructions,cycles,instructions:uk,cycles:uk",
         "PAPI_TOT_INS,PAPI_TOT_CYC,perf::INSTRUCTIONS:u:k,perf::CYCLES:u:k"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
        measure_workload(&workloads[i]);

    measure_memory(workloads[2].events);
}

int main(void)
{
    bool is_guest = bench_counts_instructions();

    bench_print_header("PAPI");
    if (!is_guest) {
        measure_first_read("first call to first read, cold", 1300000, 3, 0);
        bench_keep_perf_active();
        measure_first_read("first call to first read", 0, BENCH_BATCHES, 5);
    }
    PAPI_library_init(PAPI_VER_CURRENT);
    if (!is_guest)
        measure_software();

    check_result(pmc_set_create(&set, nullptr));
    bool have_pmu = pmc_set_add(set, "instructions") == 0;
    close_pmcapi();
    if (have_pmu)
        measure_hardware();

    bench_compare("pmc_ticks (peer: the instruction alone)", pmcapi_ticks, raw_ticks, 0);
    bench_compare("wall clock", pmcapi_wall, papi_wall, is_guest ? 0 : 10);
    bench_compare("thread CPU time", pmcapi_cpu, papi_cpu, 0);
    bench_compare("  lower bound: its system call", read_raw_thread_cpu_time, nullptr, 0);
    return 0;
}
