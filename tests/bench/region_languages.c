/* The cost of each call of the C++ header and the Fortran module, compared with the C call and with
 * PAPI's C call. */
#include "region_languages.h"
#include "bench.h"

#include <papi.h>
#include <pmcapi.h>

constexpr int MAX_EVENT_COUNT = 10;

static const char *const names[MAX_EVENT_COUNT][2] = {
    {"task-clock", "perf::TASK-CLOCK"},
    {"context-switches", "perf::CONTEXT-SWITCHES"},
    {"cpu-migrations", "perf::CPU-MIGRATIONS"},
    {"cpu-clock", "perf::CPU-CLOCK"},
    {"page-faults", "perf::PAGE-FAULTS"},
    {"minor-faults", "perf::MINOR-FAULTS"},
    {"major-faults", "perf::MAJOR-FAULTS"},
    {"page-faults:u", "perf::PAGE-FAULTS:u=1:k=0"},
    {"minor-faults:u", "perf::MINOR-FAULTS:u=1:k=0"},
    {"major-faults:u", "perf::MAJOR-FAULTS:u=1:k=0"},
};

static char events[256];
static int event_count;
static pmc_set *set;
static uint64_t counts[MAX_EVENT_COUNT];
static struct pmc_value details[MAX_EVENT_COUNT];
static int papi_set = PAPI_NULL;
static long long papi_counts[MAX_EVENT_COUNT];
static volatile uint64_t result_sink;

/* Calls that fail would appear fast. */
static void exit_on_error(int result)
{
    if (result != 0) {
        fprintf(stderr, "a call returned %d: %s\n", result, pmc_last_error());
        _exit(EXIT_FAILURE);
    }
}

static pmc_set *create_set(void)
{
    pmc_set *created;

    exit_on_error(pmc_set_create(&created, nullptr) || pmc_set_add(created, events));
    return created;
}

static int create_papi_set(void)
{
    int created = PAPI_NULL;

    exit_on_error(PAPI_create_eventset(&created));
    for (int i = 0; i < event_count; i++)
        exit_on_error(PAPI_add_named_event(created, names[i][1]));
    return created;
}

static void destroy_papi_set(int created)
{
    exit_on_error(PAPI_cleanup_eventset(created) || PAPI_destroy_eventset(&created));
}

static void get_papi_event_name(void)
{
    char name[PAPI_MAX_STR_LEN];
    int code, count = 1;

    exit_on_error(PAPI_list_events(papi_set, &code, &count) || PAPI_event_code_to_name(code, name));
}

BENCH_LOOP(c_regions, pmc_region_begin("solve"); pmc_region_end("solve"))
BENCH_LOOP(papi_regions, PAPI_hl_region_begin("solve"); PAPI_hl_region_end("solve"))
BENCH_LOOP(c_pause, pmc_region_pause(); pmc_region_resume())
BENCH_LOOP(c_write, exit_on_error(pmc_region_write("/dev/null")))
BENCH_LOOP(c_start_stop,
           exit_on_error(pmc_set_start(set) || pmc_set_stop(set, counts, MAX_EVENT_COUNT)))
BENCH_LOOP(papi_start_stop, exit_on_error(PAPI_start(papi_set) || PAPI_stop(papi_set, papi_counts)))
BENCH_LOOP(c_read, exit_on_error(pmc_set_read(set, counts, MAX_EVENT_COUNT)))
BENCH_LOOP(papi_read, exit_on_error(PAPI_read(papi_set, papi_counts)))
BENCH_LOOP(c_details, exit_on_error(pmc_set_read_detail(set, details, MAX_EVENT_COUNT)))
BENCH_LOOP(c_accumulate, exit_on_error(pmc_set_accumulate(set, counts, MAX_EVENT_COUNT)))
BENCH_LOOP(papi_accumulate, exit_on_error(PAPI_accum(papi_set, papi_counts)))
BENCH_LOOP(c_reset, exit_on_error(pmc_set_reset(set)))
BENCH_LOOP(papi_reset, exit_on_error(PAPI_reset(papi_set)))
BENCH_LOOP(c_size, pmc_set_size(set))
BENCH_LOOP(papi_size, PAPI_num_events(papi_set))
BENCH_LOOP(c_label, pmc_set_event(set, 0))
BENCH_LOOP(papi_label, get_papi_event_name())
BENCH_LOOP(c_create_destroy, pmc_set_destroy(create_set()))
BENCH_LOOP(papi_create_destroy, destroy_papi_set(create_papi_set()))
BENCH_LOOP(c_ticks, result_sink = pmc_ticks())
BENCH_LOOP(papi_ticks, PAPI_get_real_cyc())
BENCH_LOOP(c_ticks_hz, result_sink = pmc_ticks_hz())
BENCH_LOOP(c_ticks_to_ns, result_sink = pmc_ticks_to_ns(counts[0]))
BENCH_LOOP(c_wall, pmc_wall_ns())
BENCH_LOOP(papi_wall, PAPI_get_real_nsec())
BENCH_LOOP(c_thread_cpu, pmc_thread_cpu_ns())
BENCH_LOOP(papi_thread_cpu, PAPI_get_virt_nsec())
BENCH_LOOP(c_error, pmc_last_error())

static void print_header(const char *title, const char *detail)
{
    printf("%s%s\n%-32s %10s %10s %10s %10s  PAPI to the slowest\n", title, detail, "ns", "C",
           "C++", "Fortran", "PAPI");
}

/* Every function except `c` may be null. */
static void compare_languages(const char *label, bench_fn *c, bench_fn *cxx, bench_fn *fortran,
                              bench_fn *papi)
{
    bench_fn *works[] = {c, cxx, fortran, papi};
    double costs[4] = {}, slowest = 0;

    bench_pair(c, cxx, costs);
    if (fortran)
        bench_pair(fortran, papi, costs + 2);
    printf("%-32s", label);
    for (int i = 0; i < 4; i++) {
        if (works[i])
            printf(" %10.1f", costs[i]);
        else
            printf(" %10s", "-");
        if (i < 3 && works[i] && costs[i] > slowest)
            slowest = costs[i];
    }
    if (papi)
        printf(" %7.1fx", costs[3] / slowest);
    printf("\n");
    fflush(stdout);
}

static void compare_sets(int size)
{
    size_t length = 0;

    for (event_count = 0; event_count < size; event_count++)
        length += (size_t)snprintf(events + length, sizeof events - length, "%s%s",
                                   event_count ? "," : "", names[event_count][0]);
    set = create_set();
    papi_set = create_papi_set();
    cxx_open(events);
    fortran_open(events, length);

    print_header("\nsets of ", events);
    compare_languages("create, add and destroy", c_create_destroy, cxx_create_destroy,
                      fortran_create_destroy, papi_create_destroy);
    compare_languages("size", c_size, cxx_size, fortran_size, papi_size);
    compare_languages("an event's name", c_label, cxx_label, fortran_label, papi_label);
    compare_languages("start + stop", c_start_stop, cxx_start_stop, fortran_start_stop,
                      papi_start_stop);
    exit_on_error(pmc_set_start(set) || PAPI_start(papi_set));
    cxx_run(true);
    fortran_run(true);
    compare_languages("read", c_read, cxx_read, fortran_read, papi_read);
    compare_languages("detailed read", c_details, cxx_details, fortran_details, papi_read);
    compare_languages("accumulate", c_accumulate, nullptr, fortran_accumulate, papi_accumulate);
    compare_languages("reset", c_reset, cxx_reset, fortran_reset, papi_reset);
    cxx_run(false);
    fortran_run(false);
    exit_on_error(PAPI_stop(papi_set, papi_counts));
    destroy_papi_set(papi_set);
    pmc_set_destroy(set);
}

int main(void)
{
    exit_on_error(pmc_region_begin("solve") || pmc_region_end("solve"));
    exit_on_error(PAPI_hl_region_begin("solve") || PAPI_hl_region_end("solve"));
    print_header("regions with ", getenv("PMC_EVENTS"));
    compare_languages("begin + end", c_regions, cxx_regions, fortran_regions, papi_regions);
    compare_languages("the same, named by a variable", c_regions, cxx_string_regions,
                      fortran_padded_regions, papi_regions);
    compare_languages("pause + resume", c_pause, nullptr, fortran_pause, nullptr);
    compare_languages("write to /dev/null", c_write, nullptr, fortran_write, nullptr);
    exit_on_error(PAPI_hl_stop());

    print_header("\nclocks and errors", "");
    compare_languages("ticks", c_ticks, nullptr, fortran_ticks, papi_ticks);
    compare_languages("their rate", c_ticks_hz, nullptr, fortran_ticks_hz, nullptr);
    compare_languages("ticks to ns", c_ticks_to_ns, nullptr, fortran_ticks_to_ns, nullptr);
    compare_languages("wall clock", c_wall, nullptr, fortran_wall, papi_wall);
    compare_languages("thread CPU time", c_thread_cpu, nullptr, fortran_thread_cpu,
                      papi_thread_cpu);
    pmc_region_resume(); /* fails, which sets the error message */
    compare_languages("the last error", c_error, nullptr, fortran_error, nullptr);

    compare_sets(1);
    compare_sets(MAX_EVENT_COUNT);
    _exit(EXIT_SUCCESS); /* skips PAPI's exit handler, which writes every call */
}
