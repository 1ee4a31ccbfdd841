/* Compares reads through the kernel module with perf_event. Runs as root in a guest that has loaded
 * pmcapi.ko and lower_bound.ko. The variants run sequentially, because the PMU cannot hold all
 * their counters at once. */
#include "bench.h"
#include "kmod/module/pmcapi_ioctl.h"
#include "kmod_lower_bound/lower_bound.h"

#include <err.h>
#include <fcntl.h>
#include <pmcapi.h>
#include <sys/ioctl.h>

static int device;
static pmc_set *set;
static uint64_t values[LOWER_BOUND_EVENTS];
static struct pmcapi_sample samples[LOWER_BOUND_CPUS * LOWER_BOUND_EVENTS];

static void require_success(bool succeeded)
{
    if (!succeeded)
        err(1, "%s", pmc_last_error());
}

BENCH_LOOP(read_module, require_success(ioctl(device, PMCAPI_READ, samples) == 0))
BENCH_LOOP(read_lower_bound, require_success(ioctl(device, LOWER_BOUND_READ, samples) == 0))
BENCH_LOOP(call_rejected_ioctl, ioctl(device, PMCAPI_ENABLE, 2))
BENCH_LOOP(read_set, require_success(pmc_set_read(set, values, LOWER_BOUND_EVENTS) == 0))

static double measure_cost(bench_fn *work)
{
    double costs[2];

    bench_pair(work, nullptr, costs);
    return costs[0];
}

static double measure_set_read(const char *component, int event_count, int cpu_count)
{
    struct pmc_set_opts opts = {sizeof opts, cpu_count > 1 ? "system" : nullptr, component, 0};

    require_success(pmc_set_create(&set, &opts) == 0);
    for (int i = 0; i < event_count; i++)
        require_success(pmc_set_add(set, "cycles") == 0);
    require_success(pmc_set_start(set) == 0);
    double cost = measure_cost(read_set);
    pmc_set_destroy(set);
    return cost;
}

static double measure_module_ioctl(int event_count, int cpu_count)
{
    device = open(PMCAPI_DEVICE, O_RDWR);
    for (int slot = 0; slot < event_count * cpu_count; slot++) {
        struct pmcapi_add cycles = {.event.modes = PMCAPI_MODE_USER,
                                    .tid = cpu_count > 1 ? -1 : 0,
                                    .cpu = cpu_count > 1 ? slot % cpu_count : -1,
                                    .slot = (uint32_t)slot};

        require_success(ioctl(device, PMCAPI_ADD, &cycles) == 0);
    }
    require_success(ioctl(device, PMCAPI_ENABLE, 1) == 0);
    double cost = measure_cost(read_module);
    close(device);
    return cost;
}

static double measure_lower_bound(int event_count)
{
    device = open("/dev/" LOWER_BOUND_NAME, O_RDWR);
    require_success(ioctl(device, LOWER_BOUND_OPEN, event_count) == 0);
    double cost = measure_cost(read_lower_bound);
    close(device);
    return cost;
}

static void compare_read_costs(int event_count, int cpu_count)
{
    double baseline = measure_set_read("perf_event", event_count, cpu_count);
    char label[64];

    if (cpu_count > 1)
        snprintf(label, sizeof label, "pmc_set_read of %d events on %d CPUs", event_count,
                 cpu_count);
    else
        snprintf(label, sizeof label, "a thread's pmc_set_read, %d event%s", event_count,
                 event_count > 1 ? "s" : "");
    bench_print_row(label, measure_set_read("kmod", event_count, cpu_count), baseline, 0);
    bench_print_row("  the module's ioctl alone", measure_module_ioctl(event_count, cpu_count),
                    baseline, 0);
    bench_print_row("  lower bound: only the call of the PMU's driver",
                    measure_lower_bound(event_count), baseline, 0);
}

int main(void)
{
    int cpu_count = (int)sysconf(_SC_NPROCESSORS_ONLN);

    bench_print_header("perf_event");
    if (cpu_count == 1) {
        device = open(PMCAPI_DEVICE, O_RDWR);
        bench_compare("an ioctl that is rejected immediately, for reference", call_rejected_ioctl,
                      nullptr, 0);
        close(device);
        compare_read_costs(1, cpu_count);
    }
    compare_read_costs(LOWER_BOUND_EVENTS, cpu_count);
    return 0;
}
