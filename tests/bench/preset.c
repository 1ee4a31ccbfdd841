/* Compares reading a metric with a detailed read, and times the loading of definitions. */
#include "bench.h"

#include <pmcapi.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_EVENTS = 2 };

static pmc_set *set;
static struct pmc_value details[MAX_EVENTS];
static struct pmc_metric_value metric;

BENCH_LOOP(read_details, pmc_set_read_detail(set, details, MAX_EVENTS))
BENCH_LOOP(read_metric, pmc_set_read_metrics(set, &metric, 1))

static void exit_on_error(int result)
{
    if (result < 0) {
        fprintf(stderr, "%s\n", pmc_last_error());
        exit(EXIT_FAILURE);
    }
}

/* Returns the cost for each definition. A third each are presets, metrics and groups. It runs in a
 * child process, because definitions cannot be unloaded. */
static double measure_load(int count)
{
    double *cost =
        mmap(nullptr, sizeof *cost, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status;

    if (cost != MAP_FAILED && fork() == 0) {
        int fd = memfd_create("definitions", 0);
        char path[32];

        for (int i = 0; i < count / 3; i++)
            dprintf(fd,
                    "preset p%d = %d*page-faults\nmetric m%d = p%d / task-clock\ngroup g%d = m%d, "
                    "ipc\n",
                    i, i + 1, i, i, i, i);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
        exit_on_error(pmc_definitions_load(nullptr));
        double begin = bench_get_time();
        exit_on_error(pmc_definitions_load(path));
        *cost = (bench_get_time() - begin) / count;
        _exit(0);
    }
    if (wait(&status) < 0 || status != 0)
        exit(EXIT_FAILURE);
    return *cost;
}

static double measure_cost(bench_fn *work, const char *events, const char *metrics)
{
    double costs[2];

    exit_on_error(pmc_set_create(&set, nullptr));
    exit_on_error(pmc_set_add(set, events));
    if (metrics)
        exit_on_error(pmc_set_add_metrics(set, metrics, 0));
    exit_on_error(pmc_set_start(set));
    bench_pair(work, nullptr, costs);
    exit_on_error(pmc_set_read_detail(set, details, MAX_EVENTS));
    pmc_set_destroy(set);
    return costs[0];
}

int main(void)
{
    bench_print_header("baseline");
    double small_file = measure_load(900);
    bench_print_row("loading 900 definitions, each", small_file, 0, 0);
    bench_print_row("loading 9,000 definitions, each, beside 900", measure_load(9000), small_file,
                    0.87);
    double detailed = measure_cost(read_details, "instructions,cycles", nullptr);
    bench_print_row("read of ipc, beside a detailed read",
                    measure_cost(read_metric, "instructions,cycles", "ipc"), detailed, 0);
    return 0;
}
