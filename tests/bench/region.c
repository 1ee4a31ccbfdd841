/* The cost of begin and end, compared with PAPI's high-level API. With an argument, only the first
 * row is measured. */
#include "bench.h"

#include <papi.h>
#include <pmcapi.h>
#include <pthread.h>
#include <unistd.h>

constexpr int SMALL_COUNT = 100;
constexpr int MEDIUM_COUNT = 10000;
constexpr int LARGE_COUNT = 100000;

/* The targets for a guest include the loop's decrement and branch, which bench_pair() subtracts. */
constexpr int LOOP_INSTRUCTIONS = 2;
#ifdef __x86_64__
constexpr int LITERAL_INSTRUCTIONS = 200;
constexpr int VARIABLE_INSTRUCTIONS = 250;
#else
constexpr int LITERAL_INSTRUCTIONS = 170;
constexpr int VARIABLE_INSTRUCTIONS = 220;
#endif

#define LONG_NAME "assemble the stiffness matrix of level 3"

static char names[LARGE_COUNT][16];
static alignas(8) const char padded_literal[] = " sweep";
static alignas(8) char mutable_names[][48] = {"relax", " shift", LONG_NAME, "exchange x-y"};
static bool should_stop;

#define PAIR(name) (pmc_region_begin(name), pmc_region_end(name))
#define PAPI_PAIR(name) (PAPI_hl_region_begin(name), PAPI_hl_region_end(name))

BENCH_LOOP(run_literal, PAIR("solve"))
BENCH_LOOP(run_papi_literal, PAPI_PAIR("solve"))
BENCH_LOOP(run_unaligned_literal, PAIR(&padded_literal[1]))
BENCH_LOOP(run_long_literal, PAIR(LONG_NAME))
BENCH_LOOP(run_variable, PAIR(mutable_names[0]))
BENCH_LOOP(run_unaligned_variable, PAIR(&mutable_names[1][1]))
BENCH_LOOP(run_long_variable, PAIR(mutable_names[2]))
BENCH_LOOP(run_medium_variable, PAIR(mutable_names[3]))
BENCH_LOOP(run_papi_long_literal, PAPI_PAIR(LONG_NAME))

static const char *get_next_name(unsigned count)
{
    static unsigned next;

    if (++next >= count)
        next = 0;
    return names[next];
}

static const char *get_random_name(unsigned count)
{
    static uint32_t state = 1;

    state = state * 1664525 + 1013904223;
    return names[(uint64_t)state * count >> 32];
}

BENCH_LOOP(run_medium_sequence, const char *name = get_next_name(MEDIUM_COUNT); PAIR(name))
BENCH_LOOP(run_large_sequence, const char *name = get_next_name(LARGE_COUNT); PAIR(name))
BENCH_LOOP(run_medium_random, const char *name = get_random_name(MEDIUM_COUNT); PAIR(name))
BENCH_LOOP(run_small_random, const char *name = get_random_name(SMALL_COUNT); PAIR(name))

/* The comparison column is the cost of one region on one thread. */
static void compare_with_one_region(const char *label, bench_fn *work, long warm_up_count,
                                    bool has_target)
{
    double costs[2];

    pmc_region_begin(label);
    work(warm_up_count);
    bench_pair(work, run_literal, costs);
    pmc_region_end(label);
    bench_print_row(label, costs[0], costs[1], has_target ? 0.5 : 0);
}

static void *run_regions_until_stopped(void *unused)
{
    while (!__atomic_load_n(&should_stop, __ATOMIC_RELAXED))
        run_literal(1000);
    return unused;
}

static void compare_all_cores(void)
{
    size_t worker_count = (size_t)sysconf(_SC_NPROCESSORS_ONLN) - 1;
    pthread_t *threads = calloc(worker_count + 1, sizeof *threads);
    double idle_costs[2], busy_costs[2];

    bench_pair(run_literal, nullptr, idle_costs);
    for (size_t i = 0; i < worker_count; i++)
        pthread_create(&threads[i], nullptr, run_regions_until_stopped, nullptr);
    usleep(100000);
    bench_pair(run_literal, nullptr, busy_costs);
    __atomic_store_n(&should_stop, true, __ATOMIC_RELAXED);
    for (size_t i = 0; i < worker_count; i++)
        pthread_join(threads[i], nullptr);
    free(threads);
    bench_print_row("every core busy with regions", busy_costs[0], idle_costs[0], 0.5);
}

/* Calls that fail or count nothing would appear fast. */
static void check_library_counts(void)
{
    struct pmc_value values[8];
    bool is_counting = pmc_region_begin("solve") == 0 && pmc_region_end("solve") == 0 &&
                       pmc_region_read((const char *[]){"solve"}, 1, 0, nullptr, values, 8) == 0;

    for (size_t i = 0; i < pmc_region_event_count(); i++)
        is_counting &= values[i].status == PMC_EXACT;
    if (!is_counting) {
        fputs("pmcapi cannot count the events\n", stderr);
        _exit(EXIT_FAILURE);
    }
}

static void check_papi_counts(void)
{
    if (PAPI_hl_region_begin("solve") != PAPI_OK || PAPI_hl_region_end("solve") != PAPI_OK) {
        fputs("PAPI cannot count the events\n", stderr);
        _exit(EXIT_FAILURE);
    }
}

static const struct {
    const char *label;
    bench_fn *work, *papi_work;
    int max_instructions;
    double min_ratio;
} name_cases[] = {
    {"begin + end", run_literal, run_papi_literal, LITERAL_INSTRUCTIONS, 20},
    {"begin + end, a literal at an odd address", run_unaligned_literal, run_papi_literal,
     LITERAL_INSTRUCTIONS, 20},
    {"begin + end, a literal of 40 bytes", run_long_literal, run_papi_long_literal,
     LITERAL_INSTRUCTIONS, 20},
    {"begin + end, a variable", run_variable, run_papi_literal, VARIABLE_INSTRUCTIONS, 20},
    {"begin + end, a variable at an odd address", run_unaligned_variable, run_papi_literal,
     VARIABLE_INSTRUCTIONS},
    {"begin + end, a variable of 12 bytes", run_medium_variable, run_papi_literal,
     VARIABLE_INSTRUCTIONS},
    {"begin + end, a variable of 40 bytes", run_long_variable, run_papi_long_literal,
     VARIABLE_INSTRUCTIONS},
};

/* Instructions are counted before PAPI starts, because its events change which hardware counters
 * pmcapi gets, and on arm64 that selects the routine. Times come from alternating batches. */
static void compare_names(bool is_guest, bool is_brief)
{
    size_t case_count = is_brief ? 1 : sizeof name_cases / sizeof *name_cases;
    double own_costs[sizeof name_cases / sizeof *name_cases][2], costs[2];

    for (size_t i = 0; is_guest && i < case_count; i++)
        bench_pair(name_cases[i].work, nullptr, own_costs[i]);
    check_papi_counts();
    bench_print_header("PAPI");
    for (size_t i = 0; i < case_count; i++) {
        double target =
            is_guest ? LOOP_INSTRUCTIONS - name_cases[i].max_instructions : name_cases[i].min_ratio;
        bench_pair(name_cases[i].work, name_cases[i].papi_work, costs);
        bench_print_row(name_cases[i].label, is_guest ? own_costs[i][0] : costs[0], costs[1],
                        is_brief ? 0 : target);
    }
}

int main(int argc, char **)
{
    bool is_guest = bench_counts_instructions(), is_brief = argc > 1;

    for (unsigned i = 0; i < LARGE_COUNT; i++)
        snprintf(names[i], sizeof names[i], "region %u", i);
    check_library_counts();
    printf("regions with %s\n", getenv("PMC_EVENTS"));
    compare_names(is_guest, is_brief);
    if (is_brief)
        _exit(EXIT_SUCCESS);

    bench_print_header("one region");
    compare_with_one_region("10,000 regions in turn", run_medium_sequence, MEDIUM_COUNT, true);
    compare_with_one_region("100 regions at random", run_small_random, 20L * SMALL_COUNT, false);
    compare_with_one_region("10,000 regions at random", run_medium_random, 20L * MEDIUM_COUNT,
                            false);
    if (!is_guest) {
        compare_with_one_region("100,000 regions in turn", run_large_sequence, LARGE_COUNT, false);
        compare_all_cores();
    }
    _exit(EXIT_SUCCESS); /* skips PAPI's exit handler, which writes every call */
}
