/* Times the scope, topology and metric functions, and PAPI's equivalents where they exist. */
#include "scope.h"

#include "core_system_calls.h"

#include <fcntl.h>
#include <malloc.h>
#include <papi.h>
#include <pmcapi.h>
#include <sched.h>
#include <signal.h>

#include <sys/mman.h>
#include <sys/wait.h>

enum { MAX_METRICS = 16, MAX_NAMES = 40 };

static pmc_set *measured;
static int papi_set = PAPI_NULL;
static uint64_t counts[EVENT_COUNT];
static long long papi_counts[EVENT_COUNT];

static void check_result(int result)
{
    if (result < 0)
        errx(EXIT_FAILURE, "%s", pmc_last_error());
}

static pmc_set *start_set(const char *scope)
{
    pmc_set *set;

    check_result(pmc_set_create(
        &set, &(struct pmc_set_opts){sizeof(struct pmc_set_opts), scope, nullptr, 0}));
    if (pmc_set_add(set, EVENTS) == 0 && pmc_set_start(set) == 0)
        return set;
    printf("%s: %s\n", scope, pmc_last_error());
    pmc_set_destroy(set);
    return nullptr;
}

static long get_read_call_count(void)
{
    char text[256] = "";
    int fd = open("/proc/thread-self/io", O_RDONLY);
    const char *field = read(fd, text, sizeof text - 1) > 0 ? strstr(text, "syscr:") : nullptr;

    close(fd);
    return field ? strtol(field + strlen("syscr:"), nullptr, 10) : 0;
}

static void count_system_calls(void)
{
    uint64_t values[EVENT_COUNT];
    pmc_set *set = start_set("system");
    long before = get_read_call_count();

    if (set) {
        check_result(pmc_set_read(set, values, EVENT_COUNT));
        bench_print_row("system calls a CPU, to read four events",
                        (double)(get_read_call_count() - before - 1) /
                            (double)sysconf(_SC_NPROCESSORS_ONLN),
                        0, -1);
    }
    pmc_set_destroy(set);
}

enum cost { SET_UP, READ, FIRST_BREAKDOWN, BREAKDOWN, BYTES, COST_COUNT };

static double get_heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();

    return (double)(heap.uordblks + heap.hblkhd);
}

/* The work for 1,000 threads exceeds a time slice, so wall time would include other processes. */
static double get_thread_cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void measure_process(double samples[COST_COUNT][ROUNDS], int round)
{
    uint64_t values[EVENT_COUNT];
    pmc_breakdown *parts;
    double heap = get_heap_bytes();
    double begin = get_thread_cpu_ns();
    pmc_set *set = start_set("process");

    if (!set)
        exit(EXIT_FAILURE);
    samples[SET_UP][round] = get_thread_cpu_ns() - begin;
    samples[BYTES][round] = get_heap_bytes() - heap;
    begin = get_thread_cpu_ns();
    check_result(pmc_set_read(set, values, EVENT_COUNT));
    samples[READ][round] = get_thread_cpu_ns() - begin;
    for (int cost = FIRST_BREAKDOWN; cost <= BREAKDOWN; cost++) {
        begin = get_thread_cpu_ns();
        check_result(pmc_set_breakdown(set, PMC_LEVEL_THREAD, &parts));
        samples[cost][round] = get_thread_cpu_ns() - begin;
        pmc_breakdown_destroy(parts);
    }
    pmc_set_destroy(set);
}

/* Growth is linear if a thread among 1,000 costs at most twice what one among 10 does. */
static void show_growth(void)
{
    static const char *const names[] = {"set-up, CPU ns", "read, CPU ns",
                                        "first breakdown, with names, CPU ns", "breakdown, CPU ns",
                                        "heap, bytes"};
    static const int sizes[] = {10, 100, 1000};
    double costs[COST_COUNT][3];

    for (int size = 0; size < 3; size++) {
        double samples[COST_COUNT][ROUNDS];

        grow_thread_count(sizes[size]);
        for (int round = 0; round < ROUNDS; round++)
            measure_process(samples, round);
        for (int cost = 0; cost < COST_COUNT; cost++)
            costs[cost][size] = get_minimum(samples[cost], ROUNDS) / sizes[size];
    }
    printf("\n%-41s %10d %10d %10d  target\n", "for each thread of a process with", sizes[0],
           sizes[1], sizes[2]);
    for (int cost = 0; cost < COST_COUNT; cost++)
        printf("%-41s %10.0f %10.0f %10.0f  linear %s\n", names[cost], costs[cost][0],
               costs[cost][1], costs[cost][2],
               costs[cost][2] <= 2 * costs[cost][0] ? "met" : "MISSED");
    printf("\n");
}

/* `target_id` is a thread for PAPI_ATTACH, a CPU for PAPI_CPU_ATTACH, and otherwise unused. */
static bool start_papi(int option, unsigned target_id, const char *events)
{
    char list[sizeof EVENTS], *rest = list;
    bool ok = PAPI_create_eventset(&papi_set) == PAPI_OK &&
              PAPI_assign_eventset_component(papi_set, 0) == PAPI_OK;

    if (ok && option == PAPI_ATTACH)
        ok = PAPI_attach(papi_set, target_id) == PAPI_OK;
    if (ok && option == PAPI_CPU_ATTACH)
        ok = PAPI_set_opt(option, &(PAPI_option_t){.cpu = {papi_set, target_id}}) == PAPI_OK;
    snprintf(list, sizeof list, "%s", events);
    while (ok && rest)
        ok = PAPI_add_named_event(papi_set, strsep(&rest, ",")) == PAPI_OK;
    return ok && PAPI_start(papi_set) == PAPI_OK;
}

static void end_papi(void)
{
    PAPI_stop(papi_set, papi_counts);
    PAPI_cleanup_eventset(papi_set);
    PAPI_destroy_eventset(&papi_set);
}

BENCH_LOOP(read_pmcapi, check_result(pmc_set_read(measured, counts, EVENT_COUNT)))
BENCH_LOOP(read_papi, PAPI_read(papi_set, papi_counts))

static double measure_cost(bench_fn *work)
{
    double costs[2];

    bench_pair(work, nullptr, costs);
    return costs[0];
}

/* Only one group is open at a time, so that none adds to the cost of another. */
static void compare_scope(const char *label, const char *keyword, int option, unsigned target_id)
{
    char scope[32];

    snprintf(scope, sizeof scope, "%s:%u", keyword, target_id);
    if (!(measured = start_set(scope)))
        return;
    double cost = measure_cost(read_pmcapi);
    pmc_set_destroy(measured);
    double papi_cost = start_papi(option, target_id, EVENTS) ? measure_cost(read_papi) : 0;
    end_papi();
    print_bounded_row(label, cost, papi_cost,
                      option == PAPI_ATTACH ? measure_read_bound(EVENTS, (pid_t)target_id, -1)
                                            : measure_read_bound(EVENTS, -1, (int)target_id));
}

static void compare_scopes(void)
{
    pid_t child = fork();

    if (child == 0)
        _exit(pause());
    compare_scope("read of 4 events of another process's thread", "tid", PAPI_ATTACH,
                  (unsigned)child);
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    compare_scope("read of 4 events of a CPU", "cpu", PAPI_CPU_ATTACH, (unsigned)sched_getcpu());
}

static const struct pmc_object *const *objects, *object;
static size_t object_count;
static char online_cpus[64];

BENCH_LOOP(list_cores, check_result(pmc_topology_list(PMC_LEVEL_CORE, &objects, &object_count)))
BENCH_LOOP(find_core, check_result(pmc_topology_find(PMC_LEVEL_CORE, 0, &object)))
BENCH_LOOP(get_cache, pmc_topology_cache(0, 0))
BENCH_LOOP(query_papi, PAPI_get_hardware_info())

/* PAPI reads the topology only once, so it does not track CPU hotplug. */
BENCH_LOOP(read_online, int fd = open("/sys/devices/system/cpu/online", O_RDONLY);
           syscall(SYS_read, fd, online_cpus, sizeof online_cpus); close(fd))

static void list_once(void)
{
    list_cores(1);
}

static void query_papi_once(void)
{
    PAPI_library_init(PAPI_VER_CURRENT);
    query_papi(1);
}

static void find_once(void)
{
    const struct pmc_metric *found;

    check_result(pmc_metric_find(&found, "ipc"));
}

static char definitions[sizeof "/proc/self/fd/2147483647"];

static void load_once(void)
{
    check_result(pmc_definitions_load(definitions));
}

/* Times `call` in new child processes, in which neither library has been used yet. */
static double time_first_call(void (*call)(void))
{
    double *times = mmap(nullptr, ROUNDS * sizeof *times, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    for (int round = 0; round < ROUNDS; round++) {
        if (fork() == 0) {
            double begin = bench_get_time();
            call();
            times[round] = bench_get_time() - begin;
            _exit(0);
        }
        wait(nullptr);
    }
    return get_minimum(times, ROUNDS);
}

static void time_definitions(const char *label, int count)
{
    int fd = memfd_create("definitions", 0);

    for (int i = 0; i < count; i++)
        dprintf(fd, "metric rate%d [1/s] = %d * page-faults / seconds\n", i, i);
    snprintf(definitions, sizeof definitions, "/proc/self/fd/%d", fd);
    bench_print_row(label, time_first_call(load_once), 0, 0);
    close(fd);
}

static const struct pmc_metric *metric;
static const struct pmc_metric_group *group;
static struct pmc_metric *custom_metric;
static struct pmc_metric_value results[MAX_METRICS];
static pmc_snapshot *snapshot;
static const char *names[MAX_NAMES];
static struct pmc_value input_values[MAX_NAMES];
static size_t name_count;
static volatile double utilisation;

/* The equivalent code for a user of PAPI, which has no such metric. */
BENCH_LOOP(divide_papi, PAPI_read(papi_set, papi_counts);
           utilisation = (double)papi_counts[0] / (double)PAPI_get_real_nsec())
BENCH_LOOP(read_metrics, check_result(pmc_set_read_metrics(measured, results, MAX_METRICS)))
BENCH_LOOP(snapshot_metrics,
           check_result(pmc_snapshot_metrics(nullptr, snapshot, results, MAX_METRICS)))
BENCH_LOOP(list_metrics, for (size_t i = 0; pmc_metric_at(i); i++) continue)
BENCH_LOOP(find_metric, check_result(pmc_metric_find(&metric, "ipc")))
BENCH_LOOP(find_group, check_result(pmc_metric_group_find(&group, "cache")))
BENCH_LOOP(compute_metric,
           check_result(pmc_metric_compute(metric, names, input_values, name_count, 1, results)))
BENCH_LOOP(export_metric, free(pmc_metric_export(metric)))
BENCH_LOOP(create_metric,
           check_result(pmc_metric_create(&custom_metric, "m", nullptr, "100 * a / (a + b)"));
           pmc_metric_destroy(custom_metric))

static void start_metrics(void)
{
    check_result(pmc_set_create(&measured, nullptr));
    check_result(pmc_set_add_metrics(measured, "cpu-utilisation", 0));
    check_result(pmc_set_start(measured));
}

BENCH_LOOP(add_metrics, start_metrics(); pmc_set_destroy(measured))
BENCH_LOOP(add_papi, start_papi(0, 0, "task-clock"); end_papi())

static void time_compute(const char *label, size_t count, const char *first, const char *second)
{
    for (size_t i = 0; i < count; i++) {
        names[i] = i == count - 2 ? first : i == count - 1 ? second : "page-faults";
        input_values[i] = (struct pmc_value){.value = 1 + i, .coverage = 1};
    }
    name_count = count;
    bench_compare(label, compute_metric, nullptr, 0);
}

static void compare_metrics(void)
{
    bench_compare("create, pmc_set_add_metrics, start and destroy", add_metrics, add_papi, 0);
    start_metrics();
    bench_compare("pmc_set_read_metrics of cpu-utilisation", read_metrics,
                  start_papi(0, 0, "task-clock") ? divide_papi : nullptr, 2);
    check_result(pmc_snapshot_create(&snapshot, measured));
    check_result(pmc_snapshot_take(snapshot));
    bench_compare("pmc_snapshot_metrics", snapshot_metrics, nullptr, 0);
    pmc_snapshot_destroy(snapshot);
    end_papi();
    pmc_set_destroy(measured);
    bench_compare("pmc_metric_at of every metric", list_metrics, nullptr, 0);
    bench_compare("pmc_metric_find", find_metric, nullptr, 0);
    bench_compare("pmc_metric_group_find", find_group, nullptr, 0);
    time_compute("pmc_metric_compute among 4 counts", 4, "instructions", "cycles");
    time_compute("  among 40", MAX_NAMES, "instructions", "cycles");
    time_compute("  among 4, by other names", 4, "PAPI_TOT_INS", "cycles:u");
    time_compute("  among 40, by other names", MAX_NAMES, "PAPI_TOT_INS", "cycles:u");
    bench_compare("pmc_metric_export", export_metric, nullptr, 0);
    bench_compare("pmc_metric_create + pmc_metric_destroy", create_metric, nullptr, 0);
}

int main(void)
{
    raise_file_limit();
    bench_keep_perf_active();
    bench_print_header("PAPI");
    if (bench_counts_instructions()) { /* PAPI attaches only where there is a PMU */
        PAPI_library_init(PAPI_VER_CURRENT);
        compare_scopes();
        return 0;
    }
    bench_print_row("first pmc_topology_list; init and hardware info", time_first_call(list_once),
                    time_first_call(query_papi_once), 2);
    bench_print_row("first pmc_metric_find", time_first_call(find_once), 0, 0);
    time_definitions("pmc_definitions_load of 90 metrics", 90);
    time_definitions("  of 900", 900);
    PAPI_library_init(PAPI_VER_CURRENT);
    bench_compare("pmc_topology_list", list_cores, query_papi, 0);
    bench_compare("  lower bound: reading which CPUs are online", read_online, query_papi, 0);
    bench_compare("pmc_topology_find", find_core, nullptr, 0);
    bench_compare("pmc_topology_cache", get_cache, nullptr, 0);
    compare_metrics();
    compare_scopes();
    count_system_calls();
    show_growth();
    return 0;
}
