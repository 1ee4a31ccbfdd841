/* Reads of hardware events: pmcapi beside libperf, PAPI and the lower bounds, all through shared
 * libraries. The argument, if any, is the path of libperf's. */
#include "bench.h"
#include "component/register.h"
#include "core_lower_bound.h"
#include "util/compiler.h"

#include <dlfcn.h>
#include <err.h>
#include <papi.h>
#include <pmcapi.h>
#include <sys/mman.h>

enum { MAX_EVENTS = BOUND_MAX_EVENTS };

/* The maximum instructions of a call with its arguments, without the timing loop. */
#ifdef __aarch64__
#define TARGET(arm64, x86) (arm64)
#else
#define TARGET(arm64, x86) (x86)
#endif

/* A workload is the first 1, 2 or 4 of these. PAPI accepts each event only once. */
static const struct {
    const char *name, *papi_name;
    uint64_t config;
    bool includes_kernel;
} events[MAX_EVENTS] = {
    {"instructions", "PAPI_TOT_INS", PERF_COUNT_HW_INSTRUCTIONS, false},
    {"cycles", "PAPI_TOT_CYC", PERF_COUNT_HW_CPU_CYCLES, false},
    {"instructions:uk", "perf::INSTRUCTIONS:u:k", PERF_COUNT_HW_INSTRUCTIONS, true},
    {"cycles:uk", "perf::CYCLES:u:k", PERF_COUNT_HW_CPU_CYCLES, true},
};

/* A way to read the events. `read` and `stop` store the counts since `start` in `values`. */
struct reader {
    const char *name;
    bool (*open)(size_t event_count);
    bench_fn *start, *read, *stop, *start_stop;
    void (*close)(void);
};

static uint64_t values[MAX_EVENTS];

/* Each loop keeps its handle in a register, as a program's would. */
#define HANDLE_LOOP(name, variable, statement)          \
    [[gnu::noinline]] static void name(long iterations) \
    {                                                   \
        auto handle = variable;                         \
        do {                                            \
            statement;                                  \
        } while (--iterations);                         \
    }

#define READER_LOOPS(prefix, variable, start, read, stop) \
    HANDLE_LOOP(prefix##_start, variable, start)          \
    HANDLE_LOOP(prefix##_read, variable, read)            \
    HANDLE_LOOP(prefix##_stop, variable, stop)            \
    HANDLE_LOOP(prefix##_start_stop, variable, start; stop)

#define LIST_LOOPS(prefix) prefix##_start, prefix##_read, prefix##_stop, prefix##_start_stop

static struct perf_event_attr make_attr(size_t index)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_HARDWARE,
                                   .config = events[index].config,
                                   .exclude_kernel = !events[index].includes_kernel};

    request_register_access(&attr);
    return attr;
}

static pmc_set *set;
static struct pmc_set_opts options = {.size = sizeof options};
static const char *preset; /* replaces the events, if not null */

READER_LOOPS(pmcapi, set, pmc_set_start(handle), pmc_set_read(handle, values, MAX_EVENTS),
             pmc_set_stop(handle, values, MAX_EVENTS))

static bool open_pmcapi(size_t event_count)
{
    bool ok = pmc_set_create(&set, &options) == 0;

    for (size_t i = 0; ok && i < (preset ? 1 : event_count); i++)
        ok = pmc_set_add(set, preset ? preset : events[i].name) == 0;
    return ok;
}

static void close_pmcapi(void)
{
    pmc_set_destroy(set);
}

static int papi_set = PAPI_NULL;

READER_LOOPS(papi, papi_set, PAPI_start(handle), PAPI_read(handle, (long long *)values),
             PAPI_stop(handle, (long long *)values))

static bool open_papi(size_t event_count)
{
    bool ok = PAPI_create_eventset(&papi_set) == PAPI_OK;

    for (size_t i = 0; ok && i < event_count; i++)
        ok = PAPI_add_named_event(papi_set, events[i].papi_name) == PAPI_OK;
    return ok;
}

static void close_papi(void)
{
    PAPI_cleanup_eventset(papi_set);
    PAPI_destroy_eventset(&papi_set);
}

/* Debian does not package libperf or its headers, so it is loaded at run time. */
static struct {
    void (*init)(void *print_callback);
    void *(*create_threads)(void);
    void (*set_thread)(void *threads, int index, pid_t tid);
    void *(*create)(struct perf_event_attr *attr);
    int (*open)(void *evsel, void *cpus, void *threads);
    int (*map)(void *evsel, int data_page_count);
    int (*read)(void *evsel, int cpu_index, int thread_index, uint64_t *counts);
    void (*unmap)(void *evsel), (*close)(void *evsel), (*destroy)(void *evsel);
} libperf;

enum { LIBPERF_COUNT_WORDS = 5 }; /* struct perf_counts_values; the count is its first word */

static void *libperf_threads, *evsels[MAX_EVENTS];
static size_t evsel_count;
static uint64_t libperf_origins[MAX_EVENTS][LIBPERF_COUNT_WORDS];
static uint64_t libperf_counts[MAX_EVENTS][LIBPERF_COUNT_WORDS];

static void *find_symbol(void *library, const char *name)
{
    void *symbol = library ? dlsym(library, name) : nullptr;

    if (!symbol)
        errx(EXIT_FAILURE, "%s", dlerror());
    return symbol;
}

static void load_libperf(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);

    libperf.init = find_symbol(library, "libperf_init");
    libperf.create_threads = find_symbol(library, "perf_thread_map__new_dummy");
    libperf.set_thread = find_symbol(library, "perf_thread_map__set_pid");
    libperf.create = find_symbol(library, "perf_evsel__new");
    libperf.open = find_symbol(library, "perf_evsel__open");
    libperf.map = find_symbol(library, "perf_evsel__mmap");
    libperf.read = find_symbol(library, "perf_evsel__read");
    libperf.unmap = find_symbol(library, "perf_evsel__munmap");
    libperf.close = find_symbol(library, "perf_evsel__close");
    libperf.destroy = find_symbol(library, "perf_evsel__delete");
    libperf.init(nullptr);
    libperf_threads = libperf.create_threads();
    libperf.set_thread(libperf_threads, 0, 0);
}

ALWAYS_INLINE void read_evsels(size_t count, uint64_t counts[][LIBPERF_COUNT_WORDS])
{
    for (size_t i = 0; i < count; i++)
        libperf.read(evsels[i], 0, 0, counts[i]);
}

ALWAYS_INLINE void stop_evsels(size_t count)
{
    read_evsels(count, libperf_counts);
    for (size_t i = 0; i < count; i++)
        values[i] = libperf_counts[i][0] - libperf_origins[i][0];
}

/* libperf is used in its cheapest way: the events stay enabled, a read subtracts nothing, and a
 * start and a stop are two reads. */
READER_LOOPS(libperf, evsel_count, read_evsels(handle, libperf_origins),
             read_evsels(handle, libperf_counts), stop_evsels(handle))

static bool open_libperf(size_t event_count)
{
    bool ok = libperf_threads;

    for (evsel_count = 0; ok && evsel_count < event_count; evsel_count++) {
        struct perf_event_attr attr = make_attr(evsel_count);
        void *evsel = evsels[evsel_count] = libperf.create(&attr);
        if (!evsel)
            return false;
        ok = libperf.open(evsel, nullptr, libperf_threads) == 0 && libperf.map(evsel, 0) == 0;
    }
    return ok;
}

static void close_libperf(void)
{
    for (size_t i = 0; i < evsel_count; i++) {
        libperf.unmap(evsels[i]);
        libperf.close(evsels[i]);
        libperf.destroy(evsels[i]);
    }
}

static struct bound_group *group;

READER_LOOPS(loop, group, bound_loop_start(handle), bound_loop_read(handle, values),
             bound_loop_read(handle, values))
READER_LOOPS(specialised, group, bound_specialised_start(handle),
             bound_specialised_read(handle, values), bound_specialised_read(handle, values))

static bool open_bound(size_t event_count)
{
    struct perf_event_attr attrs[MAX_EVENTS];

    for (size_t i = 0; i < event_count; i++)
        attrs[i] = make_attr(i);
    group = bound_open(attrs, event_count);
    return group != nullptr;
}

static void close_bound(void)
{
    if (group)
        bound_close(group);
}

static const struct reader readers[] = {
    {"pmcapi", open_pmcapi, LIST_LOOPS(pmcapi), close_pmcapi},
    {"libperf", open_libperf, LIST_LOOPS(libperf), close_libperf},
    {"PAPI", open_papi, LIST_LOOPS(papi), close_papi},
    {"loop", open_bound, LIST_LOOPS(loop), close_bound},
    {"specialised", open_bound, LIST_LOOPS(specialised), close_bound},
};

typedef double measure_fn(const struct reader *reader);

static double measure_read(const struct reader *reader)
{
    double costs[2];

    reader->start(1);
    bench_pair(reader->read, nullptr, costs);
    reader->stop(1);
    return costs[0];
}

static double measure_start_stop(const struct reader *reader)
{
    double costs[2];

    bench_pair(reader->start_stop, nullptr, costs);
    return costs[0];
}

/* The minimum, because an interrupt inside the interval sends a reader to its slow path. */
static double count_empty_interval(const struct reader *reader, long iterations, unsigned gap_us)
{
    enum { ATTEMPTS = 5 };
    uint64_t minimum = UINT64_MAX;

    for (int i = 0; i < ATTEMPTS; i++) {
        usleep(gap_us);
        reader->start_stop(iterations);
        minimum = values[0] < minimum ? values[0] : minimum;
    }
    return (double)minimum;
}

static double count_empty_in_loop(const struct reader *reader)
{
    return count_empty_interval(reader, 100, 0);
}

static double count_empty_isolated(const struct reader *reader)
{
    return count_empty_interval(reader, 1, 5000);
}

/* The cost of a reader means nothing unless it counts. The sleep makes it renew its page. */
static void check_known_loop(const struct reader *reader)
{
    enum { ITERATIONS = 100000, MAX_INSTRUCTIONS_PER_ITERATION = 4 };

    reader->start(1);
    bench_nothing(ITERATIONS / 2);
    usleep(1);
    bench_nothing(ITERATIONS / 2);
    reader->stop(1);
    if (values[0] < ITERATIONS || values[0] > MAX_INSTRUCTIONS_PER_ITERATION * ITERATIONS)
        errx(EXIT_FAILURE, "%s counted %llu instructions in a loop of %d iterations", reader->name,
             (unsigned long long)values[0], ITERATIONS);
}

/* Returns 0 if the reader cannot open the events. Only one reader has events open at a time. */
static double run_reader(const struct reader *reader, measure_fn *measure, size_t event_count)
{
    double cost = 0;

    if (reader->open(event_count)) {
        if (!preset)
            check_known_loop(reader);
        cost = measure(reader);
    }
    reader->close();
    return cost;
}

/* Measures the first `reader_count` readers, and returns pmcapi's cost. `target` may be 0. */
static double print_row(const char *label, measure_fn *measure, size_t event_count,
                        size_t reader_count, double target)
{
    double costs[ARRAY_SIZE(readers)] = {};

    printf("%-42s", label);
    for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
        if (i < reader_count && (costs[i] = run_reader(&readers[i], measure, event_count)) > 0)
            printf(" %11.1f", costs[i]);
        else
            printf(" %11s", "-");
    }
    if (target > 0 && bench_counts_instructions())
        printf("  <= %.0f %s", target, costs[0] > 0 && costs[0] < target + 0.5 ? "met" : "MISSED");
    printf("\n");
    return costs[0];
}

/* A preset may name each native event only once, so the last two are raw codes. */
static void load_presets(void)
{
    int fd = memfd_create("presets", 0);
    char path[32];

    dprintf(fd,
            "preset of1 = 2*instructions\n"
            "preset of2 = 2*instructions + cycles\n"
            "preset of4 = 2*instructions + cycles + %s\n",
            TARGET("4*r8 - r11", "4*rc4 - rc5"));
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (pmc_definitions_load(path) < 0)
        errx(EXIT_FAILURE, "%s", pmc_last_error());
    close(fd);
}

int main(int argc, char **argv)
{
    static const struct {
        size_t event_count;
        const char *description, *preset;
        double target;
    } workloads[] = {{1, "1 event", "of1", TARGET(38, 42)},
                     {2, "2 events", "of2", TARGET(43, 52)},
                     {4, "4 events", "of4", TARGET(54, 72)}};
    size_t all = ARRAY_SIZE(readers);
    char label[64];

    if (run_reader(&readers[0], measure_read, 1) == 0) {
        printf("Reads of hardware events are not measured here: %s\n", pmc_last_error());
        return 0;
    }
    if (argc > 1)
        load_libperf(argv[1]);
    PAPI_library_init(PAPI_VER_CURRENT);
    load_presets();
    printf("%-78s %23s\n%-42s", "", "lower bounds",
           bench_counts_instructions() ? "instructions" : "ns");
    for (size_t i = 0; i < all; i++)
        printf(" %11s", readers[i].name);
    printf("  target\n");
    for (size_t i = 0; i < ARRAY_SIZE(workloads); i++) {
        size_t event_count = workloads[i].event_count;
        snprintf(label, sizeof label, "read, %s", workloads[i].description);
        double cost = print_row(label, measure_read, event_count, all, workloads[i].target);
        options.flags = PMC_UNORDERED;
        print_row("  with PMC_UNORDERED", measure_read, event_count, 1, 0);
        options.flags = 0;
        preset = workloads[i].preset;
        print_row("  a preset of as many events", measure_read, event_count, 1, cost);
        preset = nullptr;
    }
    print_row("start + stop in a loop, 2 events", measure_start_stop, 2, all, TARGET(106, 126));
    options.flags = PMC_UNORDERED;
    print_row("  with PMC_UNORDERED", measure_start_stop, 2, 1, 0);
    options.flags = 0;
    print_row("instructions counted by an empty interval", count_empty_in_loop, 1, all,
              TARGET(40, 44));
    print_row("  outside a tight loop", count_empty_isolated, 1, all, 0);
    return 0;
}
